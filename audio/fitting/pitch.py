"""A note's pitch curve and harmonics.

The strongest line of the spectrogram is followed first, since a frog's fundamental is often too
faint to follow. Stretching time until that line is level then shows which harmonic it is.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..calls import Note
from ..pulses import smooth
from ..synthesis import pitch_curve
from .spectra import frames_of, hann

LOWEST_HZ = 50.0

_STEPS_PER_OCTAVE = 48
_MOST_FRAMES = 300
_CLOSE = 0.006  # a simple curve is kept if its relative error is under this,
_NEARLY_AS_GOOD = 1.3  # or under this many times that of a free one
_MOST_HARMONICS, _HIGHEST_STRONGEST = 64, 30
_WEAKEST = 0.008  # of the strongest harmonic's amplitude
_STACK_HZ, _LAGS_HZ = (70.0, 500.0), 96_000  # a stack's fundamental; and how finely it is sought
_LEAST_STACK = 0.08
_STANDS_OUT = 8.0  # a line's power over that of the troughs beside it


class Line(NamedTuple):
    """Points along the strongest line."""

    times_s: np.ndarray
    hz: np.ndarray
    weights: np.ndarray


class Tone(NamedTuple):
    number: int  # which harmonic the line is
    harmonics: list[float]


class _Spectrum(NamedTuple):
    """Of a note whose line has been made level. Frequencies are in units of the line's."""

    ratios: np.ndarray
    power: np.ndarray
    sharp: float  # half the width of a pure line

    def near(self, centres: np.ndarray, reach: float) -> np.ndarray:
        summed = np.cumsum(self.power) * self.ratios[1]
        low, high = np.interp([centres - reach, centres + reach], self.ratios, summed)
        return high - low

    def comb(self, number: int, reach: float) -> tuple[np.ndarray, np.ndarray]:
        """The power on each harmonic, if the line is this one; and the power beside it."""
        centres = np.arange(1, _MOST_HARMONICS + 1) / number
        aside = min(0.5 / number, 4 * reach)
        below, on, above = (self.near(centres + k * aside, reach) for k in (-1, 0, 1))
        return on, (below + above) / 2


def along(line: Line, count: int, sr: int) -> np.ndarray:
    """The line's frequency at each sample, on the simplest curve that follows it."""
    note = Note.model_construct(duration_s=count / sr, **fitted_pitch(line, count / sr))
    return np.clip(pitch_curve(note, np.arange(count) / sr), LOWEST_HZ / 2, sr / 2)


def tone_of(
    clear: np.ndarray, sr: int, hz: np.ndarray, is_fundamental: bool = False, pulse_hz: float = 0
) -> Tone:
    """Of an analytic signal whose strongest line, or fundamental, has these frequencies.

    If it is known to pulse, the sidebands of that rate are not taken for harmonics.
    """
    turns = np.cumsum(hz) / sr
    spectrum, mean_hz = _levelled(clear.real, sr, hz), hz.mean()
    if is_fundamental:
        return Tone(1, _amplitudes(spectrum, 1))
    shifted = clear * np.exp(-2j * np.pi * turns)
    # A pulsed tone keeps its phase, where a stack of harmonics doesn't.
    nearby = smooth(shifted, 3.5 * sr / mean_hz)
    steady = abs(smooth(nearby, 0.03 * sr)).sum() > 0.85 * abs(nearby).sum()
    most = 3 if steady or pulse_hz else min(_HIGHEST_STRONGEST, int(turns[-1] / 3))
    number = _harmonic_number(spectrum, min(most, int(mean_hz / max(LOWEST_HZ, 4 * pulse_hz))))
    return Tone(number, _amplitudes(spectrum, number))


def fitted_pitch(line: Line, duration_s: float) -> dict[str, Any]:
    """The simplest of a note's ways of giving pitch that follows the line."""
    from scipy.optimize import least_squares

    def fitted(keys: Callable[[np.ndarray], dict], guess: list[float]) -> tuple[float, dict]:
        def errors(logs: np.ndarray) -> np.ndarray:
            note = Note.model_construct(duration_s=duration_s, **keys(np.exp(logs)))
            misses = np.log(pitch_curve(note, line.times_s) / line.hz) * weights
            # Points that the line does not reach stay near their guesses.
            return np.r_[misses, 0.01 * (logs - np.log(guess))]

        bounds = np.log(guess) - 1.5, np.log(guess) + 1.5
        best = least_squares(
            errors, np.log(guess), bounds=bounds, loss="soft_l1", f_scale=0.01, max_nfev=30
        )
        return float(np.sqrt(2 * best.cost / len(weights))), keys(np.exp(best.x))

    weights = np.sqrt(line.weights / line.weights.mean())
    shares = np.linspace(0, 1, int(np.clip(duration_s / 0.03, 3, 12)))
    away = abs(line.times_s / duration_s - shares[:, None]) * len(shares)
    nearness = line.weights / (1 + away) ** 4
    course = (nearness @ line.hz / nearness.sum(axis=1)).tolist()
    ends = [course[0], course[-1]]
    curves = [
        [fitted(lambda p: {"pitch_hz": p[0]}, [float(np.average(line.hz, weights=line.weights))])],
        [
            fitted(lambda p: {"pitch_hz": p[0], "end_hz": p[1]}, ends),
            fitted(lambda p: {"pitch_hz": p[0], "end_hz": p[1], "sweep": "linear"}, ends),
        ],
        [
            fitted(
                lambda p: {"pitch_hz": p[0], "end_hz": p[1], "time_constant_s": p[2]},
                [*ends, duration_s / 2],
            )
        ],
        [fitted(lambda p: {"pitch_hz": tuple(zip(shares, p, strict=True))}, course)],
    ]
    best = [min(kind, key=lambda curve: curve[0]) for kind in curves]
    enough = max(_CLOSE, _NEARLY_AS_GOOD * best[-1][0])
    return next(keys for error, keys in best if error <= enough)


def strongest_line(y: np.ndarray, sr: int) -> Line:
    """The smoothest loud path through a reassigned spectrogram."""
    window = round(np.clip(len(y) / sr / 2.2, 0.006, 0.04) * sr)
    size, hop = 2 ** int(np.log2(window) + 2), max(window // 8, len(y) // _MOST_FRAMES, 1)
    frames, taper = frames_of(y, window, hop), hann(window)
    tapers = taper, np.gradient(taper), taper * (np.arange(window) - window // 2)
    plain, sloped, timed = (np.fft.rfft(frames * each, size) for each in tapers)
    amplitudes = abs(plain)
    steps = np.arange(np.log2(0.48 * sr / LOWEST_HZ) * _STEPS_PER_OCTAVE)
    bins = np.unique((LOWEST_HZ * 2 ** (steps / _STEPS_PER_OCTAVE) * size / sr).round().astype(int))
    strengths = np.maximum.reduceat(amplitudes, bins, axis=1)
    places = np.log2(np.maximum(bins, 1) + 2 * size / window) * _STEPS_PER_OCTAVE
    moves = abs(places[:, None] - places) * min(1.0, window / 8 / hop)
    path = _best_path(np.sqrt(strengths / strengths.max()), 0.04 * moves + 0.002 * moves**2)
    at = np.arange(len(frames)), bins[path]
    loud = amplitudes[at] >= 0.05 * amplitudes[at].max()
    at = at[0][loud], at[1][loud]
    hz = (at[1] / size - (sloped[at] / plain[at]).imag / (2 * np.pi)) * sr
    times_s = (at[0] * hop + (timed[at] / plain[at]).real) / sr
    points = np.array([times_s, np.clip(hz, LOWEST_HZ, sr / 2), amplitudes[at]])
    return Line(*points[:, np.argsort(times_s)])


def fundamental_line(y: np.ndarray, sr: int) -> Line | None:
    """The spacing of a stack of close harmonics, if there is one.

    None of them need stay the strongest. The period is the lag at which the sound, with its broad
    peaks flattened, is like itself as it is at no shorter lag.
    """
    from scipy.ndimage import maximum_filter1d, uniform_filter1d

    window = round(min(len(y) / sr / 1.5, 0.05) * sr)
    size, hop = 2 ** int(np.log2(window) + 2), max(window // 4, len(y) // _MOST_FRAMES, 1)
    amplitudes = abs(np.fft.rfft(frames_of(y, window, hop) * hann(window), size))
    broad = uniform_filter1d(amplitudes, round(_STACK_HZ[1] * size / sr), axis=1) + 1e-12
    fine = 2 ** max(round(np.log2(_LAGS_HZ / sr)), 0)
    alike = np.fft.ifft(amplitudes / broad**0.5, fine * size)
    shortest, longest = (round(fine * sr / hz) for hz in _STACK_HZ[::-1])
    lags = np.arange(shortest, min(longest, fine * window // 3))
    if len(lags) < 3:
        return None
    weights = alike[:, 0].real
    alike = alike[:, : lags[-1] + 1] / weights[:, None]
    earlier = np.zeros((len(alike), len(lags)))
    for part in np.array_split(np.arange(len(lags)), min(30, len(lags))):
        lag = lags[part].mean()
        earlier[:, part] = abs(alike[:, round(lag / 4) : round(lag * 0.75)]).max(axis=1)[:, None]
    scores = alike[:, lags].real - earlier
    pool = 1 + len(lags) // 250
    pooled = maximum_filter1d(scores, pool, axis=1)[:, ::pool]
    places = np.log2(lags[::pool]) * _STEPS_PER_OCTAVE
    weights = (weights / weights.max()) ** 2
    path = pool * _best_path(pooled * weights[:, None], 0.03 * abs(places[:, None] - places))
    near = np.clip(path[:, None] + np.arange(-pool, pool + 1), 0, len(lags) - 1)
    frames = np.arange(len(path))
    best = near[frames, np.take_along_axis(scores, near, 1).argmax(axis=1)]
    if np.average(scores[frames, best], weights=weights) < _LEAST_STACK:
        return None
    loud = weights > 0.05
    return Line(frames[loud] * hop / sr, fine * sr / lags[best[loud]], weights[loud])


def _best_path(gains: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Viterbi's, through (frames, states) of gains, with (to, from) of costs."""
    totals, sources = gains[0], []
    for gain in gains[1:]:
        options = totals - costs
        sources.append(options.argmax(axis=1))
        totals = gain + options[np.arange(len(gain)), sources[-1]]
    path = [int(totals.argmax())]
    for source in reversed(sources):
        path.append(source[path[-1]])
    return np.array(path[::-1])


def _levelled(y: np.ndarray, sr: int, hz: np.ndarray) -> _Spectrum:
    from scipy.fft import next_fast_len
    from scipy.interpolate import CubicSpline
    from scipy.signal import periodogram

    turns = np.cumsum(hz) / sr
    at = np.interp(np.linspace(turns[0], turns[-1], 2 * len(y)), turns, np.arange(len(y)))
    levelled = CubicSpline(np.arange(len(y)), y * np.sqrt(hz.mean() / hz))(at)
    size = next_fast_len(min(4 * len(at), len(at) + sr))
    ratios, power = periodogram(levelled, len(at) / turns[-1], ("tukey", 0.25), size)
    kept = ratios * hz.mean() < sr / 2
    return _Spectrum(ratios[kept], power[kept], 1.5 / turns[-1] + 0.002)


def _harmonic_number(spectrum: _Spectrum, most: int) -> int:
    """The comb with most on its teeth and least between them; or a finer one with real lines."""
    combs = [spectrum.comb(number, 0.15 / number) for number in range(1, max(most, 1) + 1)]
    scores = np.array([(on - off).sum() for on, off in combs])
    number = 1 + int(np.argmax(scores >= scores.max() - 0.1 * abs(scores.max())))
    if number > 3 and combs[number - 1][0].sum() < 3 * combs[number - 1][1].sum():
        number = 1 + int(scores[:3].argmax())
    for finer in range(2 * number, min(most, 4) + 1, number):
        # A real voice wavers, so its lines may be broad.
        for reach in min(spectrum.sharp, 0.15 / finer), 0.1 / finer:
            on, off = spectrum.comb(finer, reach)
            new = np.arange(1, len(on) + 1) % (finer // number) > 0
            if ((on > _STANDS_OUT * off) & (on > _WEAKEST**2 * on.max()) & new)[: 2 * finer].any():
                return finer
    return number


def _amplitudes(spectrum: _Spectrum, number: int) -> list[float]:
    powers = np.maximum(spectrum.near(np.arange(1, _MOST_HARMONICS + 1) / number, 0.35 / number), 0)
    powers[number - 1] = max(powers[number - 1], 1e-20)
    amplitudes = np.sqrt(powers / powers.max()).round(3)
    amplitudes[amplitudes < _WEAKEST] = 0
    return np.trim_zeros(amplitudes, "b").tolist()
