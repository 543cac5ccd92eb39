"""A note's pulses, and the rise and fall of its loudness."""

from typing import Any, NamedTuple

import numpy as np

from ..calls import SHORTEST_RAMP_S, Note
from ..synthesis import envelope_of
from .foreground import smooth

_SLOWEST_HZ, _FASTEST_HZ, _LEAST_PULSES = 3.0, 600.0, 3.5
_REGULAR = 0.4  # the envelope's correlation with itself, one pulse later
_SHALLOWEST = 0.08  # the RMS of the pulsing, as a share of the mean amplitude
_CLOSE = 0.06  # ramps alone are kept if they miss by less than this share of the peak
_MOST_POINTS = 100


class Shape(NamedTuple):
    start_s: float
    keys: dict[str, Any]  # of a note


def pulse_rate(amplitude: np.ndarray, sr: float, carrier_hz: float) -> float | None:
    """Pulses a second, if they are regular and deep enough to hear."""
    import librosa
    from scipy.signal import find_peaks

    slowest_hz = max(_SLOWEST_HZ, _LEAST_PULSES * sr / len(amplitude))
    fastest_hz = min(_FASTEST_HZ, carrier_hz / 2)
    trend = smooth(amplitude, 2 * sr / slowest_hz)
    trend *= amplitude @ trend / max(trend @ trend, 1e-30)
    ripple = amplitude - trend
    if ripple.std() < _SHALLOWEST * amplitude.mean():
        return None
    alike = librosa.autocorrelate(ripple, max_size=round(sr / slowest_hz) + 2)
    lags, found = find_peaks(alike / alike[0], _REGULAR, prominence=_REGULAR)
    slow_enough = lags >= sr / fastest_hz
    if not slow_enough.any():
        return None
    lags, prominences = lags[slow_enough], found["prominences"][slow_enough]
    lag = lags[np.argmax(prominences > 0.7 * prominences.max())]
    # The spectrum's peak is the sharper measure.
    size = 2 ** int(np.log2(len(ripple)) + 5)
    hz, spectrum = np.fft.rfftfreq(size, 1 / sr), abs(np.fft.rfft(ripple, size))
    return float(hz[np.argmax(spectrum * (abs(hz * lag / sr - 1) < 0.15))])


def fit_shape(
    amplitude: np.ndarray, inside: np.ndarray, sr: float, pulse_hz: float | None, blur_s: float
) -> Shape:
    """The square of `amplitude` has been smoothed over `blur_s`. The note spans all `inside`."""
    amplitude = amplitude / amplitude.max()
    times_s = (np.arange(len(amplitude)) + 0.5) / sr
    start_s, end_s = times_s[np.flatnonzero(inside)[[0, -1]]].tolist()
    end_s = max(end_s, start_s + 0.002)
    if pulse_hz:
        return _pulsed(times_s, amplitude, sr, pulse_hz, start_s, end_s)
    ramp_s = (end_s - start_s) / 5
    names = "duration_s", "attack_s", "decay_s"
    guess = [start_s, end_s - start_s, ramp_s, ramp_s]
    # Slow ramps go on under the noise, before and after what was heard.
    low, high = [-ramp_s, 0.0005, SHORTEST_RAMP_S, SHORTEST_RAMP_S], [1.3 * times_s[-1]] * 4
    miss, start, keys = _fitted(times_s, amplitude, {}, names, guess, (low, high), blur_s * sr)
    if miss < _CLOSE and keys["attack_s"] + keys["decay_s"] < 1.2 * keys["duration_s"]:
        return Shape(start, keys)
    duration_s = end_s - start_s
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
) -> tuple[float, float, dict[str, float]]:
    """The RMS error, the start and the named keys of a note. `guess` has the start first."""
    from scipy.optimize import least_squares

    def errors(values: np.ndarray) -> np.ndarray:
        note = Note.model_construct(**fixed, **dict(zip(names, values[1:], strict=True)))
        model = np.sqrt(abs(smooth(envelope_of(note, times_s - values[0]) ** 2, blur)))
        return model * (model @ amplitude / max(model @ model, 1e-30)) - amplitude

    best = least_squares(errors, np.clip(guess, *bounds), bounds=bounds, x_scale="jac", max_nfev=40)
    keys = dict(zip(names, best.x[1:].tolist(), strict=True))
    return float(np.sqrt(np.mean(best.fun**2))), float(best.x[0]), keys


def _points(times_s: np.ndarray, amplitude: np.ndarray, duration_s: float) -> dict[str, Any]:
    """An envelope with a point added where it is furthest off, until it is close."""
    inside = (times_s >= 0) & (times_s <= duration_s)
    shares, values = times_s[inside] / duration_s, amplitude[inside] / amplitude[inside].max()
    step = 1 + len(shares) // 900  # so that no two shares round to one
    shares, values = shares[::step], values[::step]
    kept = [0, len(shares) - 1]
    while len(kept) < _MOST_POINTS:
        misses = abs(np.interp(shares, shares[kept], values[kept]) - values)
        if misses.max() < 1.5 * _CLOSE:
            break
        kept = sorted([*kept, int(misses.argmax())])
    points = {round(float(shares[k]), 3): round(float(values[k]), 2) for k in kept}
    return {"envelope": tuple(points.items())} if min(points.values()) < 0.85 else {}


def _pulsed(
    times_s: np.ndarray,
    amplitude: np.ndarray,
    sr: float,
    pulse_hz: float,
    start_s: float,
    end_s: float,
) -> Shape:
    from scipy.ndimage import maximum_filter1d

    period_s = 1 / pulse_hz
    highest = maximum_filter1d(amplitude, round(sr * period_s) + 1)
    crests = smooth(highest, 2 * sr * period_s) / smooth(np.ones(len(highest)), 2 * sr * period_s)
    # One pulse's shape, from all of them laid over one another with their troughs at the start.
    inside = (times_s >= start_s) & (times_s <= end_s)
    phases = (times_s[inside] - start_s) * pulse_hz % 1
    slots = (phases * (count := int(np.clip(sr * period_s / 2, 4, 40)))).astype(int)
    own, full = (np.bincount(slots, (x * crests)[inside], count) for x in (amplitude, crests))
    pulse = own / np.maximum(full, 1e-30)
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
    start_s += (phase_s + period_s / 2) % period_s - period_s / 2
    duration_s = end_s - start_s
    edge_s = max(min(0.003, period_s / 10), SHORTEST_RAMP_S)
    whole = {"duration_s": duration_s, "attack_s": edge_s, "decay_s": edge_s}
    points = _points(times_s - start_s, crests, duration_s)
    return Shape(start_s, whole | points | {"pulse_hz": pulse_hz} | keys)
