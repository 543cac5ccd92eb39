"""The files of a fitted male."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ...agents.perception.call_detection import AttentionSettings
from ...audio.calls import Call
from ...audio.fitting import VoiceFit
from ...core.files import replacing
from ...envs.config.saving import toml_value

_GAP_S = 0.25  # between calls in the sound file, so that it can be listened to
_REST = 1.15  # the least period, in lengths of a call


def write_takes(path: Path, fit: VoiceFit) -> list[tuple[float, float]]:
    """The real calls as one sound file. Returns where each is in it."""
    import soundfile

    parts, spans_s, start_ms = [], [], 0
    for take in fit.takes:
        end_ms = start_ms + max(round(1000 * len(take.clean) / fit.sr), 2)
        spans_s.append((start_ms / 1000, end_ms / 1000))
        next_ms = end_ms + round(1000 * _GAP_S)
        room = round(next_ms * fit.sr / 1000) - round(start_ms * fit.sr / 1000) - len(take.clean)
        parts.append(np.pad(0.9 * take.clean / abs(take.clean).max(), (0, room)))
        start_ms = next_ms
    with replacing(path) as draft:
        soundfile.write(draft, np.concatenate(parts), fit.sr, "PCM_16")
    return spans_s


def period_s(fit: VoiceFit, call: Call) -> tuple[float, str]:
    """With where it comes from."""
    call_s = float(np.median([call.duration_s(variant) for variant, _ in call.variants()]))
    measured_s = fit.measures.period_s
    if fit.unbroken:
        return call_s / _REST, "the song never pauses, so each piece is due before the last ends"
    if measured_s is None:
        return call_s + max(1.5, call_s / 2), "assumed: there was only one call"
    if measured_s < _REST * call_s:
        return _REST * call_s, "assumed: the calls ran into one another"
    return measured_s, f"measured: the median over {fit.measures.calls} calls"


def male_lines(fit: VoiceFit, call: Call, source: str) -> Iterator[str]:
    source = "".join(letter if letter.isprintable() else "?" for letter in source)
    measures, (usual_s, why) = fit.measures, period_s(fit, call)
    yield f"description = {toml_value(f'Fitted to {source}')}"
    yield 'behaviour = "resetter"  # assumed'
    yield f"period_s = {usual_s:.4g}  # {why}"
    yield ""
    yield "# Between males. Assumed: a recording says neither how loud he was nor how they differ."
    yield "level_db = { mean = 85, sd = 2 }"
    yield "size = { mean = 1, sd = 0.02 }  # pitch falls with size"
    yield "tempo = { mean = 1, sd = 0.03 }"
    yield ""
    yield f"# Measured: {summary(fit)}."
    yield "[call]"
    for key, value in call.model_dump(exclude={"notes"}, exclude_none=True).items():
        yield f"{key} = {toml_value(value)}"
    yield ""
    for name, words in describe(call):
        yield f"[call.notes.{name}]  # {words}"
        for key, value in call.notes[name].model_dump(exclude_unset=True).items():
            yield f"{key} = {toml_value(value)}"
        yield ""
    if measures.jitter is not None and not fit.unbroken:
        yield "[parameters]"
        yield f"jitter = {min(measures.jitter, 0.3):.2f}  # measured, up to 0.3"
        yield ""
    yield "[variation]  # between his calls; assumed"
    yield from ("pitch_sd = 0.01", "tempo_sd = 0.02", "level_sd_db = 1", "")
    yield "[ears]"
    yield f"listen_hz = {toml_value(measures.band_hz)}  # his own band"
    yield ""
    yield "[attention]"
    yield f"bridge_s = {bridge_s(fit):.3g}  # long enough to hear this call as one"


def bridge_s(fit: VoiceFit) -> float:
    """Longer than any silence within a call."""
    least_s = AttentionSettings.model_fields["bridge_s"].default
    return max(least_s, 1.5 * fit.measures.pause_s)


def summary(fit: VoiceFit) -> str:
    measures = fit.measures
    length = "unbroken" if fit.unbroken else f"{measures.duration_s:g} s long"
    pulses = f", {measures.pulse_hz:g} pulses a second" if measures.pulse_hz else ""
    return f"{length}, strongest at {measures.frequency_hz:,.0f} Hz{pulses}"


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
