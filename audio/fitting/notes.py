"""From a run of like sounds to one note."""

from typing import Any, NamedTuple

import numpy as np

from ..calls import Note
from ..levels import sounding_rms, to_db
from ..pulses import ENVELOPE_HZ, pulse_rate, smooth
from ..recordings import resample
from ..synthesis import synthesize
from .envelope import Shape, fewest_points, fit_shape
from .pitch import Line, along, fitted_pitch, fundamental_line, strongest_line, tone_of
from .segments import Run, Sound, alike
from .spectra import db, frames_of, hann, spectrogram

FASTEST_PULSE_HZ = 600.0

_MOST_UNPULSED = 3  # more like sounds than this are pulses
_OWN_SWEEP, _SLOWER_THAN_SWEEPS_HZ = 0.02, 100.0  # octaves in a pulse; faster ones have no room
_NEAR = 1.35  # the ratio of two pulse rates that one male could have
_STEEPER = 1.5, 2.5, 4
_SLOTS = 24  # of time, in a pulse's period
_STACK_LEAD = 0.15  # a stack may leave this much more noise, since its lines are real
_UNEXPLAINED = 0.1  # with more noise than this, the line may have been one of many
_LEAST_NOISE, _NOISE_RANGE_DB, _NOISE_CLOSE_DB = 0.02, 45.0, 2.5
_EDGE, _EDGE_IN_ECHO = 0.035, 0.12  # shares of the peak amplitude at which a note starts and ends


class Measured(NamedTuple):
    """A note's keys, less those that place it in a call."""

    keys: dict[str, Any]
    start_s: float
    level_db: float
    repeated: bool  # whether it is one of the run's sounds, rather than all of them


def measure_run(run: Run, opens_call: bool) -> Measured:
    if 1 < len(run) <= _MOST_UNPULSED and _is_regular(run) and alike(run[0], run[-1]):
        place = int(np.argsort([sound.peak for sound in run])[len(run) * 2 // 3])
        one = _measure(run[place], _EDGE_IN_ECHO, None)
        return one._replace(start_s=one.start_s - place * spacing_s(run), repeated=True)
    whole = run[0]._replace(end_s=run[-1].end_s)
    beats_s = np.array([sound.peak_s - whole.start_s for sound in run])
    # A trill may speed up or slow down, but not from one pulse to the next.
    changes = abs(np.diff(np.log(np.diff(beats_s))))
    is_trill = len(run) > _MOST_UNPULSED and np.mean(changes < 0.2) >= 0.75
    return _measure(whole, _EDGE if opens_call else _EDGE_IN_ECHO, beats_s if is_trill else None)


def measure_pulsed(run: Run, pulse_hz: float) -> Measured:
    """As one note, which is known to pulse at about this rate."""
    whole = run[0]._replace(end_s=run[-1].end_s)
    return _along(whole, strongest_line(whole.y.real, whole.sr), False, _EDGE, None, pulse_hz)


def is_near(pulse_hz: float | None, known_hz: float) -> bool:
    return pulse_hz is not None and 1 / _NEAR < pulse_hz / known_hz < _NEAR


def _is_regular(run: Run) -> bool:
    """Whether most of its sounds are of about one length, and evenly spaced."""

    def mostly_within(values: np.ndarray, reach: float) -> bool:
        return bool(np.mean(abs(np.log(values / np.median(values))) < reach) >= 0.7)

    lengths_s, centres_s = np.transpose([(sound.duration_s, sound.peak_s) for sound in run])
    return mostly_within(lengths_s, 0.45) and mostly_within(np.diff(centres_s), 0.2)


def spacing_s(run: Run) -> float:
    steps_s = np.diff([sound.peak_s for sound in run])
    return float(
        steps_s[abs(steps_s - np.quantile(steps_s, 0.5, method="lower")) < 0.2 * steps_s].mean()
    )


def _measure(sound: Sound, edge: float, beats_s: np.ndarray | None) -> Measured:
    """`beats_s` are the times of its parts, if they make a trill."""
    y, sr = sound.y.real, sound.sr
    note = _along(sound, strongest_line(y, sr), False, edge, beats_s)
    if note.keys.get("noise", 0) > _UNEXPLAINED and (line := fundamental_line(y, sr)):
        stack = _along(sound, line, True, edge, beats_s)
        if stack.keys.get("noise", 0) < note.keys["noise"] + _STACK_LEAD:
            return stack
    return note


def _along(
    sound: Sound,
    line: Line,
    is_fundamental: bool,
    edge: float,
    beats_s: np.ndarray | None,
    known_hz: float = 0,
) -> Measured:
    y, sr = sound.y, sound.sr
    hz = along(line, len(y), sr)
    tone = tone_of(y, sr, hz, is_fundamental, known_hz)
    fundamental_hz = float(np.average(line.hz, weights=line.weights)) / tone.number
    # Harmonics beat at the fundamental, which is pitch and not loudness.
    power = smooth(abs(y) ** 2, 2 * sr / fundamental_hz)
    fine = np.sqrt(np.maximum(resample(power, sr, ENVELOPE_HZ), 0))
    pulse_hz = pulse_rate(fine, min(FASTEST_PULSE_HZ, fundamental_hz / 2))
    if known_hz and not is_near(pulse_hz, known_hz):
        pulse_hz = known_hz
    if beats_s is not None:
        beat_hz = 1 / float(np.median(np.diff(beats_s)))
        if pulse_hz and pulse_hz > 1.7 * beat_hz:
            beats_s = None  # the parts are themselves pulsed, and are left to the envelope
        else:
            pulse_hz = beat_hz
    calm_s = 0.1 / pulse_hz if pulse_hz else min(sound.duration_s / 15, 0.015)
    amplitude = abs(smooth(fine, calm_s * ENVELOPE_HZ))
    # Calming spreads a sudden start or end outward, so the fine envelope must pass the edge too.
    edge = max(edge, min(2 * sound.residue / amplitude.max(), _EDGE_IN_ECHO))
    inside = np.minimum(amplitude, fine) >= edge * min(amplitude.max(), fine.max())
    shape = fit_shape(amplitude, inside, ENVELOPE_HZ, pulse_hz, beats_s, 2 / fundamental_hz)
    keys = shape.keys
    if pulse_hz and pulse_hz < _SLOWER_THAN_SWEEPS_HZ and not is_fundamental:
        octaves, offset, bent_hz = _pulse_sweep(y, sr, hz, tone.number, pulse_hz, shape)
        if abs(octaves) > _OWN_SWEEP:
            line, tone = (
                line._replace(hz=line.hz * 2**offset),
                tone_of(y, sr, bent_hz, False, known_hz),
            )
            keys = keys | {"pulse_sweep": round(octaves, 2)}
    line = line._replace(times_s=line.times_s - shape.start_s, hz=line.hz / tone.number)
    pitch = fitted_pitch(line, keys["duration_s"])
    keys = {"duration_s": 0} | pitch | {"harmonics": tone.harmonics} | keys
    level_db = float(to_db(sounding_rms(amplitude, ENVELOPE_HZ) ** 2))
    # An echo flattens the sweep that is measured, and leaves what it covered to the noise.
    sweep = keys.get("pulse_sweep", 0)
    sweeps = [round(k * sweep, 2) for k in _STEEPER if 0 < abs(k * sweep) <= 1]
    trials = [keys, *(keys | {"pulse_sweep": each} for each in sweeps)]
    trials = [each | _noise(y.real, sr, Note.model_construct(**each)) for each in trials]
    keys = min(trials, key=lambda each: each.get("noise", 0))
    return Measured(keys, sound.start_s + shape.start_s, level_db, False)


def _pulse_sweep(
    y: np.ndarray, sr: int, hz: np.ndarray, number: int, pulse_hz: float, shape: Shape
) -> tuple[float, float, np.ndarray]:
    """The octaves that each pulse rises, those by which its middle is above `hz`, and `hz` so bent.

    They come from one spectrogram of all the pulses laid over one another. An echo is much the same
    throughout that, and is taken away.
    """
    assert shape.in_pulse is not None
    level = y * np.exp(-2j * np.pi * np.cumsum(hz) / sr)
    level = resample(np.c_[level.real, level.imag], sr, ENVELOPE_HZ) @ [1, 1j]
    window = round(np.clip(0.3 / pulse_hz, 0.004, 0.008) * ENVELOPE_HZ)
    frames = frames_of(level, window, 1)[: len(shape.in_pulse)]
    octaves = np.linspace(-1, 1, 41) * min(0.5, 0.7 / number)
    turns = np.outer(np.arange(window), hz.mean() * (2**octaves - 1) / ENVELOPE_HZ)
    power = abs(frames @ (hann(window)[:, None] * np.exp(-2j * np.pi * turns))) ** 2
    slots = (shape.in_pulse[: len(power)] * shape.keys["pulse_duty"] * _SLOTS).astype(int)
    folded = np.array(
        [power[slots == slot].sum(axis=0) / max((slots == slot).sum(), 1) for slot in range(_SLOTS)]
    )
    where = (np.arange(_SLOTS) + 0.5) / _SLOTS / shape.keys["pulse_duty"] - 0.5
    direct = (folded - folded.min(axis=0)) / folded.max()
    loud = (where < 0.5) & (direct.max(axis=1) > direct.max() / 3)
    if loud.sum() < 3:
        return 0.0, 0.0, hz
    middles = direct[loud] ** 4 @ octaves / (direct[loud] ** 4).sum(axis=1)
    rise, offset = np.polyfit(where[loud], middles, 1, w=direct[loud].max(axis=1) ** 0.5)
    rise = np.clip(rise, -1, 1)
    coarse_s = (np.arange(len(shape.in_pulse)) + 0.5) / ENVELOPE_HZ
    through = np.interp(np.arange(len(y)) / sr, coarse_s, np.minimum(shape.in_pulse, 1)) - 0.5
    return float(rise), float(offset), hz * np.exp2(offset + rise * through)


def _noise(y: np.ndarray, sr: int, note: Note) -> dict[str, Any]:
    """The keys of a noise that fills in what the harmonics leave out of the real spectrum."""
    from scipy.ndimage import gaussian_filter1d, grey_closing

    # Real pulses keep no phase from one to the next, so their sidebands are not compared.
    window_s = np.clip(0.5 / note.pulse_hz, 0.008, 0.03) if note.pulse_hz else 0.03
    made = synthesize(note, sr, 1, 1)
    (real, hz), (pure, _) = (spectrogram(each, sr, window_s, window_s / 3) for each in (y, made))
    totals = real.sum(axis=0)
    loud = totals > 0.1 * np.quantile(totals, 0.9)
    # Noise stays where a sweep only passes. In noise, power is exponentially distributed.
    lasting = np.quantile(real[:, loud] / totals[loud], 0.4, axis=1) / -np.log(0.6)
    real, pure = (power.sum(axis=1) / max(power.sum(), 1e-30) for power in (real, pure))
    left = np.minimum(np.maximum(real - np.minimum(real, pure).sum() * pure, 0), lasting)
    share = min(left.sum(), 1)
    # A faint band counts too, if the harmonics put nothing near it.
    bare = (left > 10 * gaussian_filter1d(pure, 4)) & (left > 1e-3 * real.max())
    if share < _LEAST_NOISE and not bare.any():
        return {}
    left = gaussian_filter1d(grey_closing(left, 5), 1)[1:-1]
    levels_db = db(left / left.max())
    heard = np.flatnonzero(levels_db > -_NOISE_RANGE_DB)
    span = slice(max(heard[0] - 1, 0), heard[-1] + 2)
    hz, levels_db = hz[1:-1][span], np.maximum(levels_db[span], -_NOISE_RANGE_DB - 10)
    kept = fewest_points(hz, levels_db, _NOISE_CLOSE_DB, 40)
    points = [(round(hz[k]), round(levels_db[k])) for k in kept]
    return {"noise": float(f"{share:.2g}"), "noise_spectrum": points}
