"""A real call beside the two voices that copy it."""

from pathlib import Path

import numpy as np

from ...audio.fitting import VoiceFit
from ...audio.fitting.spectra import db, spectrogram
from ..figures import figure_file, panels

_SHOWN_DB, _SHOWN_S = 55, 3.0


def draw(path: Path, fit: VoiceFit, source: str, of_notes: bool) -> None:
    take, sr = fit.takes[0], fit.sr
    notes = fit.notes_copy.example
    sounds = [take.raw, take.clean, notes * take.clean.std() / notes.std()]
    starts_s = 0, 0, fit.notes_copy.example_match.delay_s
    used = [" (used)" * (of_notes == kind) for kind in (False, True)]
    titles = (
        f"{source[-40:]}, at {take.span.start_s:.2f} s",
        f"Real calls{used[0]}: match {fit.takes_copy.match:.2f}",
        f"Notes{used[1]}: match {fit.notes_copy.match:.2f}",
    )
    shown_s = min(max(map(len, sounds)) / sr, _SHOWN_S)
    window_s = float(np.clip(shown_s / 20, 0.004, 0.025))
    if fit.measures.pulse_hz and fit.measures.pulse_hz < 100:
        window_s = min(window_s, 0.6 / fit.measures.pulse_hz)
    sounds = [y[: round(shown_s * sr)] for y in sounds]
    pictures = [spectrogram(y, sr, window_s, shown_s / 600) for y in sounds]
    clean, hz = pictures[1]
    top_hz = min(1.3 * hz[clean.max(axis=1) > clean.max() * 1e-3].max() + 300, hz[-1])
    with figure_file(path) as figure:
        axes = panels(figure, 3, 2, sharex=True, sharey="row", height_ratios=[4, 1])
        figure.set_size_inches(12, 4.6)
        for k, ((power, _), y, start_s) in enumerate(zip(pictures, sounds, starts_s, strict=True)):
            image = axes[k].imshow(
                db(power / clean.max()),
                origin="lower",
                aspect="auto",
                extent=(start_s, start_s + len(y) / sr, -hz[1] / 2, hz[-1] + hz[1] / 2),
                cmap="magma",
                vmin=-_SHOWN_DB,
                vmax=0,
            )
            axes[k].set(title=titles[k], ylim=(0, top_hz), facecolor="black")
            axes[3 + k].plot(start_s + np.arange(len(y)) / sr, y, linewidth=0.4)
            axes[3 + k].set(xlabel="Time (s)", yticks=[], xlim=(0, shown_s))
        axes[0].set_ylabel("Frequency (Hz)")
        figure.colorbar(image, ax=axes[2], label="dB")
