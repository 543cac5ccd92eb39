"""A note's pulses, and the rise and fall of its loudness."""

from typing import Any, NamedTuple

import numpy as np

from ..calls import SHORTEST_RAMP_S, Note
from ..pulses import smooth
from ..synthesis import envelope_of

_CLOSE = 0.06  # ramps alone are kept if they miss by less than this share of the peak
_ECHO = 0.2  # the SD of the amplitude between pulses, over its mean
_MOST_POINTS = 100
_LEAST_TO_DRIFT, _EVEN = 4, 0.08  # pulses; and a change of rate that is too small to keep


class Shape(NamedTuple):
    start_s: float
    keys: dict[str, Any]  # of a note
    in_pulse: np.ndarray | None = None  # at each sample, how far through its pulse it is


def fit_shape(
    amplitude: np.ndarray,
    inside: np.ndarray,
    sr: float,
    pulse_hz: float | None,
    beats_s: np.ndarray | None,
    blur_s: float,
) -> Shape:
    """The square of `amplitude` has been smoothed over `blur_s`. The note spans all `inside`.

    `beats_s` are the times of its pulses, where they are known.
    """
    amplitude = amplitude / amplitude.max()
    times_s = (np.arange(len(amplitude)) + 0.5) / sr
    start_s, end_s = times_s[np.flatnonzero(inside)[[0, -1]]].tolist()
    end_s = max(end_s, start_s + 0.002)
    if pulse_hz:
        return _pulsed(times_s, amplitude, sr, pulse_hz, beats_s, start_s, end_s)
    ramp_s = (end_s - start_s) / 5
    names = "duration_s", "attack_s", "decay_s"
    guess = [start_s, end_s - start_s, ramp_s, ramp_s]
    # Slow ramps go on under the noise, before and after what was heard.
    low, high = [-ramp_s, 0.0005, SHORTEST_RAMP_S, SHORTEST_RAMP_S], [1.3 * times_s[-1]] * 4
    miss, start, keys = _fitted(times_s, amplitude, {}, names, guess, (low, high), blur_s * sr)
    duration_s, ends_s = end_s - start_s, np.array([start_s, end_s])
    over = envelope_of(Note.model_construct(**keys), ends_s - start)
    over -= np.interp(ends_s, times_s, amplitude)
    outlasts = keys["duration_s"] > 1.2 * duration_s and over.max() > _CLOSE  # a call that stops
    crossing = keys["attack_s"] + keys["decay_s"] >= 1.2 * keys["duration_s"]
    if miss < _CLOSE and not (outlasts or crossing):
        return Shape(start, keys)
    edge_s = min(0.003, duration_s / 10)
    points = _points(times_s - start_s, amplitude, duration_s)
    return Shape(
        start_s, {"duration_s": duration_s, "attack_s": edge_s, "decay_s": edge_s} | points
    )


def _fitted(
    times_s: np.ndarray,
    amplitude: np.ndarray,
    fixed: dict[str, Any],
    names: tuple[str, ...],
    guess: list[float],
    bounds: tuple[list[float], list[float]],
    blur: float = 0,
) -> tuple[float, float, dict[str, Any]]:
    """The RMS error, the start and the named keys of a note. `guess` has the start first."""
    from scipy.optimize import least_squares

    def errors(values: np.ndarray) -> np.ndarray:
        note = Note.model_construct(**fixed, **dict(zip(names, values[1:], strict=True)))
        model = np.sqrt(abs(smooth(envelope_of(note, times_s - values[0]) ** 2, blur)))
        return model * (model @ amplitude / max(model @ model, 1e-30)) - amplitude

    best = least_squares(errors, np.clip(guess, *bounds), bounds=bounds, x_scale="jac", max_nfev=40)
    keys = dict(zip(names, best.x[1:].tolist(), strict=True))
    return float(np.sqrt(np.mean(best.fun**2))), float(best.x[0]), keys


def fewest_points(x: np.ndarray, y: np.ndarray, close: float, most: int) -> list[int]:
    """The corners of a curve: a point is added where it is furthest off, until it is close."""
    kept = [0, len(x) - 1]
    while len(kept) < most:
        misses = abs(np.interp(x, x[kept], y[kept]) - y)
        if misses.max() < close:
            break
        kept = sorted([*kept, int(misses.argmax())])
    return kept


def _points(times_s: np.ndarray, amplitude: np.ndarray, duration_s: float) -> dict[str, Any]:
    """An envelope, unless it is nearly level."""
    inside = (times_s >= 0) & (times_s <= duration_s)
    shares, values = times_s[inside] / duration_s, amplitude[inside] / amplitude[inside].max()
    step = 1 + len(shares) // 900  # so that no two shares round to one
    shares, values = shares[::step], values[::step]
    kept = fewest_points(shares, values, 1.5 * _CLOSE, _MOST_POINTS)
    points = {round(float(shares[k]), 3): round(float(values[k]), 2) for k in kept}
    return {"envelope": tuple(points.items())} if min(points.values()) < 0.85 else {}


def _pulsed(
    times_s: np.ndarray,
    amplitude: np.ndarray,
    sr: float,
    pulse_hz: float,
    beats_s: np.ndarray | None,
    start_s: float,
    end_s: float,
) -> Shape:
    from scipy.ndimage import maximum_filter1d

    period_s = 1 / pulse_hz
    amplitude = amplitude + 1e-6
    highest = maximum_filter1d(amplitude, round(sr * period_s) + 1)
    crests = smooth(highest, 2 * sr * period_s) / smooth(np.ones(len(highest)), 2 * sr * period_s)
    # One pulse's shape, from all of them laid over one another with their troughs at the start.
    inside = (times_s >= start_s) & (times_s <= end_s)
    if beats_s is None:
        beats_s = _beats_s(times_s[inside], (amplitude / crests)[inside], sr, pulse_hz)
    turns, rate = _counted(times_s, beats_s, np.interp(beats_s, times_s, crests), start_s, end_s)
    phases = turns[inside] % 1
    slots = (phases * (count := int(np.clip(sr * period_s / 2, 4, 40)))).astype(int)
    own, full = (np.bincount(slots, (x * crests)[inside], count) for x in (amplitude, crests))
    pulse = own / np.maximum(full, 1e-30)
    trough = (amplitude / crests)[inside][slots == pulse.argmin()]
    if echoes := len(trough) and trough.std() > _ECHO * trough.mean():
        # What fills the gaps differs from one to the next, so it is an echo and no part of him.
        pulse = np.sqrt(pulse**2 - pulse.min() ** 2) + 1e-6
    low = pulse < pulse.min() + 0.1 * np.ptp(pulse)
    rise = (
        max(k for k in range(int(pulse.argmax()) - count, int(pulse.argmax())) if low[k])
        if low.any()
        else 0
    )
    names = "pulse_duty", "pulse_attack", "pulse_decay", "pulse_depth"
    fixed = {"duration_s": 1e3, "attack_s": 1e-9, "decay_s": 1e-9, "pulse_hz": pulse_hz}
    folded_s = (3 + (np.arange(count) + 0.5) / count) * period_s
    guess = [(rise % count + 0.5) / count * period_s, 1.05 - low.mean(), 0.3, 0.3, 0.9]
    bounds = [-period_s, 0.01, 0, 0, 0], [2 * period_s, 1, 1, 1, 1]
    _, phase_s, keys = _fitted(folded_s, pulse / pulse.max(), fixed, names, guess, bounds)
    keys |= {"pulse_depth": 1.0} if echoes else {}
    turns -= phase_s * pulse_hz
    into = np.interp(start_s, times_s, turns)
    start_s -= float(into - np.round(into)) * period_s
    duration_s = end_s - start_s
    edge_s = max(min(0.003, period_s / 10), SHORTEST_RAMP_S)
    whole = {"duration_s": duration_s, "attack_s": edge_s, "decay_s": edge_s}
    points = _points(times_s - start_s, crests, duration_s)
    return Shape(start_s, whole | points | rate | keys, turns % 1 / keys["pulse_duty"])


def _beats_s(times_s: np.ndarray, amplitude: np.ndarray, sr: float, pulse_hz: float) -> np.ndarray:
    """A time in each pulse, by the phase of their beat, since real ones drift."""
    turns = (times_s - times_s[0]) * pulse_hz
    inner = (turns > 1.5) & (turns < turns[-1] - 1.5)
    if turns[-1] < 3 + _LEAST_TO_DRIFT:
        return times_s[0] + np.arange(2) / pulse_hz
    beat = smooth(amplitude * np.exp(-2j * np.pi * turns), 3 * sr / pulse_hz)[inner]
    turns = np.maximum.accumulate(turns[inner] + np.unwrap(np.angle(beat)) / (2 * np.pi))
    count = max(int(turns[-1] - turns[0]), 1)
    return np.interp(
        np.linspace(turns[0], min(turns[0] + count, turns[-1]), count + 1), turns, times_s[inner]
    )


def _counted(
    times_s: np.ndarray, beats_s: np.ndarray, weights: np.ndarray, start_s: float, end_s: float
) -> tuple[np.ndarray, dict[str, float]]:
    """How many pulses have gone by at each time, and the keys of their rate."""
    counts = np.arange(len(beats_s))
    curve = np.polyfit(beats_s, counts, 2 if len(counts) > _LEAST_TO_DRIFT else 1, w=weights)
    mean_hz = counts[-1] / np.ptp(beats_s)
    first_hz, last_hz = np.polyval(np.polyder(curve), [start_s, end_s]).clip(
        mean_hz / 3, 3 * mean_hz
    )
    turns = np.interp(times_s, beats_s, counts)
    turns += np.minimum(times_s - beats_s[0], 0) * first_hz
    turns += np.maximum(times_s - beats_s[-1], 0) * last_hz
    rate = {"pulse_hz": float(first_hz + last_hz) / 2}
    if abs(np.log(last_hz / first_hz)) > _EVEN:
        rate["pulse_speedup"] = round(float(last_hz / first_hz), 2)
    return turns, rate
