"""`voice`: from a recording to a species file."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from ..agents.perception.call_detection import AttentionSettings
from ..audio.calls import Call
from ..audio.fitting import CallFit, fit_call
from ..audio.fitting.foreground import spectrogram
from ..audio.levels import to_db
from ..audio.recordings import read_header, stream_mono
from ..core.errors import InputError
from ..core.files import write_text
from ..envs.config.saving import toml_value
from .figures import figure_file, panels
from .outputs import check_new

MAX_SECONDS = 120.0
LOW_HZ = 60.0
_HIGHEST_SR = 48_000
_SHOWN_DB = 55
_MEND = "choose one clear caller with --start-s and --end-s, or --low-hz and --high-hz"


@dataclass(frozen=True)
class VoiceResult:
    file: Path
    """The species file."""
    figure: Path
    """The real and the synthetic spectrogram."""
    fit: CallFit


def voice(
    recording: str | Path,
    *,
    out: str | Path | None = None,
    force: bool = False,
    start_s: float = 0.0,
    end_s: float | None = None,
    low_hz: float = LOW_HZ,
    high_hz: float | None = None,
    pause_s: float | None = None,
) -> VoiceResult:
    """Fit a species file to a recording's loudest caller, and draw both calls beside it as a PNG.

    `out` is by default the recording's name with .toml, in the current folder. Only `force` lets
    either file be replaced. A silence longer than `pause_s` ends a call.
    """
    recording = Path(recording)
    file = Path(f"{recording.stem}.toml" if out is None else out)
    check_new(file, ".toml", force)
    check_new(figure := file.with_suffix(".png"), ".png", force)
    high_hz = np.inf if high_hz is None else high_hz
    if not 10 <= low_hz < min(high_hz, _HIGHEST_SR / 2):
        raise InputError(f"low_hz should be from 10 to {_HIGHEST_SR // 2}, and below high_hz")
    if pause_s is not None and not pause_s > 0:
        raise InputError(f"pause_s is {pause_s:g}: give more than 0")
    y, sr = _excerpt(recording, start_s, end_s)
    try:
        fit = fit_call(y, sr, low_hz=low_hz, high_hz=high_hz, pause_s=pause_s)
    except InputError as error:
        roomy = len(y) > sr / 10 and y.min() < y.max()
        raise InputError(f"{recording}: {error}{f'; {_MEND}' * bool(roomy)}") from None
    _draw(figure, fit, recording.name, start_s)
    write_text(file, "\n".join(_species_lines(fit, recording.name, start_s)) + "\n")
    return VoiceResult(file, figure, fit)


def describe(call: Call) -> Iterator[tuple[str, str]]:
    """Each note's name, and its main measures in words."""
    for name, note in call.notes.items():
        pitches = np.atleast_2d(note.pitch_hz)[:, -1].tolist()
        ends = dict.fromkeys(f"{hz:.0f}" for hz in (pitches[0], note.end_hz or pitches[-1]))
        words = [f"{1000 * note.duration_s:.0f} ms", f"{' to '.join(ends)} Hz"]
        if note.time_constant_s:
            words[-1] = words[-1].replace(" to ", " toward ")
        if (strongest := 1 + int(np.argmax(note.harmonics))) > 1:
            words.append(f"strongest in harmonic {strongest}")
        if note.pulse_hz:
            words.append(f"{note.pulse_hz:.1f} pulses a second")
        if isinstance(note.repeats, tuple):
            counts = np.flatnonzero(note.repeats)
            words.append(f"{counts[0]} to {counts[-1]} times")
        elif note.repeats > 1:
            words.append(
                f"{note.repeats} times, at {1 / (note.duration_s + note.gap_s):.1f} a second"
            )
        yield name, ", ".join(words)


def _excerpt(path: Path, start_s: float, end_s: float | None) -> tuple[np.ndarray, int]:
    header = read_header(path)
    end_s = header.duration_s if end_s is None else min(end_s, header.duration_s)
    if header.duration_s and not 0 <= start_s < end_s:
        raise InputError(
            f"{path}: it lasts {header.duration_s:.3g} s; start_s should be within that, "
            "and before end_s"
        )
    if end_s - start_s > MAX_SECONDS:
        raise InputError(
            f"{path}: {end_s - start_s:,.0f} s is over the limit of {MAX_SECONDS:.0f}; "
            "choose a part with --start-s and --end-s"
        )
    sr, blocks, done = min(header.sr, _HIGHEST_SR), [], 0
    for block in stream_mono(path, sr):
        if done + len(block) >= start_s * sr:
            blocks.append(block[max(round(start_s * sr) - done, 0) : round(end_s * sr) - done])
        if (done := done + len(block)) >= round(end_s * sr):
            break
    return np.concatenate([np.zeros(0, np.float32), *blocks]), sr


def _species_lines(fit: CallFit, source: str, offset_s: float) -> Iterator[str]:
    source = "".join(letter if letter.isprintable() else "?" for letter in source)
    longest = fit.call.variants()[-1][0]
    period_s = fit.period_s or max(2.0, 2 * fit.call.duration_s(longest))
    yield f"description = {toml_value(f'Fitted to {source}')}"
    yield 'behaviour = "resetter"  # assumed'
    yield "level_db = 85  # assumed: a recording doesn't say how loud its caller was"
    yield f"period_s = {period_s:.4g}  # " + (
        f"measured: the median over {fit.calls} calls"
        if fit.period_s
        else "assumed: there was only one call"
    )
    yield ""
    yield f"# Measured from the call at {offset_s + fit.start_s:.2f} s. Match: {fit.match:.2f}."
    for name, words in describe(fit.call):
        yield f"[call.notes.{name}]  # {words}"
        for key, value in fit.call.notes[name].model_dump(exclude_unset=True).items():
            yield f"{key} = {toml_value(value)}"
        yield ""
    gaps_s = [b[0] - a[0] - a[1].duration_s for a, b in pairwise(fit.call.sequence(longest))]
    gaps_s += [(1 - n.pulse_duty) / n.pulse_hz for n in fit.call.notes.values() if n.pulse_hz]
    usual_s = AttentionSettings.model_fields["bridge_s"].default
    yield "[attention]"
    bridge_s = min(max([usual_s, *(2 * gap for gap in gaps_s)]), 10)
    yield f"bridge_s = {bridge_s:.3g}  # long enough to hear this call as one"


def _draw(path: Path, fit: CallFit, source: str, offset_s: float) -> None:
    duration_s = len(fit.real) / fit.sr
    window_s = float(np.clip(duration_s / 20, 0.006, 0.025))
    real, hz = spectrogram(fit.real, fit.sr, window_s, duration_s / 600)
    synthetic, _ = spectrogram(fit.synthetic, fit.sr, window_s, duration_s / 600)
    loudest = synthetic.max()
    top_hz = min(1.3 * hz[synthetic.max(axis=1) > loudest * 1e-3].max() + 300, hz[-1])
    titles = (
        f"{source[-40:]}, at {offset_s + fit.start_s:.2f} s",
        f"Synthetic: match {fit.match:.2f}",
    )
    times_s = np.arange(len(fit.real)) / fit.sr
    with figure_file(path) as figure:
        axes = panels(figure, 2, 2, sharex=True, sharey="row", height_ratios=[4, 1])
        figure.set_figheight(5)
        for k, (power, y) in enumerate([(real, fit.real), (synthetic, fit.synthetic)]):
            image = axes[k].imshow(
                to_db(power / loudest),
                origin="lower",
                aspect="auto",
                extent=(0, duration_s, -hz[1] / 2, hz[-1] + hz[1] / 2),
                cmap="magma",
                vmin=-_SHOWN_DB,
                vmax=0,
            )
            axes[k].set(title=titles[k], ylim=(0, top_hz))
            axes[2 + k].plot(times_s, y, linewidth=0.4)
            axes[2 + k].set(xlabel="Time (s)", yticks=[])
        axes[0].set_ylabel("Frequency (Hz)")
        figure.colorbar(image, ax=axes[1], label="dB")
