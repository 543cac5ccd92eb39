"""Patches of a recording: what one band and its neighbours do for about a second.

The net's pattern describes all bands at once, so a mixture of two species is like neither. A patch
mostly holds one caller. Every constant is a modelling choice.
"""

import functools
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...agents.nets.recogniser import BANDS, TICK_HZ
from ...audio.ear import Ear
from ...audio.levels import to_power
from ...core.jit import entry, reordering_kernel
from .listening import LOUDEST_DB, STEP_TICKS, Piece, smoothed
from .network import SETTLE_TICKS, noise_power, wind_db
from .patter import pattering

_STEPS = 4  # in a patch
PATCH_TICKS = _STEPS * STEP_TICKS
_RATES_HZ = np.geomspace(1, 85, 14)
_NEIGHBOURS = np.array([-8, -5, -3, -2, -1, 1, 2, 3, 5, 8])
_PEAKS = 4  # the most patches at one time
_FAINTEST = 0.1  # of the usual peak of salience
_SHALLOW = 0.03  # a depth of modulation that chance can give
_RISE_LAGS, _SWEEP_LAGS = (2, 10), (4, 16)  # ticks
_SHAPES = 1 + len(_RISE_LAGS) + len(_SWEEP_LAGS)

# How many features of each kind: band, rhythm, depth, the neighbours' part in it, and shape.
KINDS = (1, len(_RATES_HZ), 1, len(_NEIGHBOURS), _SHAPES)
FEATURES = sum(KINDS)

_TAPER = np.sqrt(np.hanning(PATCH_TICKS + 2)[1:-1]).astype(np.float32)
_WEIGHTS = _TAPER**2 / (_TAPER @ _TAPER)


class Patches(NamedTuple):
    """One row for each patch."""

    features: np.ndarray
    salience: np.ndarray  # 1 at the piece's usual peak
    steps: np.ndarray  # of `STEP_TICKS`, from the start of the piece's own part
    bands: np.ndarray
    patter: np.ndarray  # how surely its band holds only rain, all through the piece

    def where(self, chosen: np.ndarray) -> "Patches":
        return Patches(*(column[chosen] for column in self))


def patches_of(piece: Piece, ear: Ear) -> Patches:
    """At each step, those of the bands that vary more than their neighbours, and than noise.

    What came before the piece's own part helps to judge its salience, and whether it is rain.
    """
    envelopes, first_step = _envelopes(piece)
    means, variances = _moments(envelopes)
    noise_rhythms, noise_variances, gains = _noise(ear)
    salience = gains * np.sqrt(np.maximum(variances - noise_variances * means**2, 0))
    steps, bands, salient = _peaks(salience)
    patter = pattering(envelopes, np.bincount(bands, prominence(salient), BANDS))
    own = steps >= -first_step
    steps, bands, salient = steps[own], bands[own], salient[own]

    changes = np.empty((len(steps), PATCH_TICKS), np.float32)
    together, shapes = (np.empty((len(steps), count), np.float32) for count in KINDS[-2:])
    _describe(envelopes, means, variances, steps, bands, changes, together, shapes)
    excess = np.maximum(_rhythms(changes) - noise_rhythms[bands], 0)
    total = excess.sum(axis=1, keepdims=True)
    rhythm, depth = np.sqrt(excess / (total + _SHALLOW**2)), np.log(np.sqrt(total) + _SHALLOW)
    features = bands[:, None] / (BANDS - 1), rhythm, depth, together, np.tanh(shapes)
    joined = np.concatenate(features, axis=1, dtype=np.float32)
    return Patches(joined, salient, steps + first_step, bands, patter[bands])


def usual_peak(salience: np.ndarray) -> float:
    """What a tenth of the moments reach. It is never 0."""
    return max(float(np.sort(salience)[len(salience) * 9 // 10]), 1e-30) if len(salience) else 1.0


def prominence(salience: np.ndarray) -> np.ndarray:
    """A weight for each patch, which leaves little to any but the loudest callers."""
    return np.minimum(salience, 1) ** 3


def _envelopes(piece: Piece) -> tuple[np.ndarray, int]:
    """(bands, ticks), compressed, with a patch about each audible step; and the first of those."""
    power, loudest = piece.power, smoothed(piece.power, STEP_TICKS // 6).max()
    floor = loudest / float(to_power(LOUDEST_DB))
    audible = np.flatnonzero(power @ np.ones(BANDS, np.float32) > floor)
    start, stop = (audible[0], audible[-1] + 1) if loudest else (0, 0)
    first = (start - SETTLE_TICKS) // STEP_TICKS
    count = -((SETTLE_TICKS - min(stop, piece.own.stop)) // STEP_TICKS) - first
    if count <= 0 or not loudest:
        return np.zeros((BANDS, 0), np.float32), 0
    sound = np.sqrt(np.sqrt((power[start:stop] + floor) / loudest))
    begin = SETTLE_TICKS + first * STEP_TICKS - (PATCH_TICKS - STEP_TICKS) // 2 - start
    ticks = np.arange(begin, begin + (count + _STEPS - 1) * STEP_TICKS)
    # Silence at either end would seem to start a call, and mirroring a short clip would add a beat.
    if len(sound) < PATCH_TICKS:
        sound = np.vstack([sound, np.sort(sound, axis=0)[len(sound) // 4]])
        ticks = ticks.clip(-1, len(sound) - 1)
    else:
        ticks = np.minimum(abs(ticks), 2 * len(sound) - 1 - ticks)
    return sound.take(ticks, axis=0).T.copy(), first


def _moments(envelopes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(bands, steps): the mean and variance within each patch."""

    def mean(values: np.ndarray) -> np.ndarray:
        parts = values.reshape(-1, STEP_TICKS) @ _WEIGHTS.reshape(_STEPS, STEP_TICKS).T
        parts = parts.reshape(BANDS, len(parts) // BANDS, _STEPS)
        return np.add.reduce([parts[:, k : k + count, k] for k in range(_STEPS)])

    count = max(envelopes.shape[1] // STEP_TICKS - _STEPS + 1, 0)
    means = mean(envelopes)
    return means, mean(envelopes * envelopes) - means**2


def _peaks(salience: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The steps and bands of the highest in (bands, steps), and their shares of the usual one."""
    peaks = salience.copy()
    peaks[1:] *= salience[1:] >= salience[:-1]
    peaks[:-1] *= salience[:-1] >= salience[1:]
    ranked = np.sort(peaks, axis=0)
    usual = usual_peak(ranked[-1])
    steps, bands = np.nonzero(((peaks >= ranked[-_PEAKS]) & (peaks > _FAINTEST * usual)).T)
    return steps, bands, peaks[bands, steps] / usual


@entry
def _describe(
    envelopes: np.ndarray,
    means: np.ndarray,
    variances: np.ndarray,
    steps: np.ndarray,
    bands: np.ndarray,
    changes: np.ndarray,
    together: np.ndarray,
    shapes: np.ndarray,
) -> None:
    """Fill a row for each patch: its `changes` as shares of its mean; how much each neighbour
    varies `together` with it; and whether it is brief, starts faster than it ends, and rises.
    """
    own, upward = np.empty(PATCH_TICKS, np.float32), np.empty(PATCH_TICKS, np.float32)
    rise, ones = np.empty(PATCH_TICKS, np.float32), np.ones(PATCH_TICKS, np.float32)
    for row in range(len(steps)):
        step, band, start = steps[row], bands[row], steps[row] * STEP_TICKS
        mean, spread = means[band, step], np.sqrt(variances[band, step])
        below, above = max(band - 1, 0), min(band + 1, BANDS - 1)
        for tick in range(PATCH_TICKS):
            change = envelopes[band, start + tick] - mean
            changes[row, tick], own[tick] = change / mean, change / spread
            tilt = envelopes[above, start + tick] - envelopes[below, start + tick]
            upward[tick] = (tilt - means[above, step] + means[below, step]) / spread
        for k in range(len(_NEIGHBOURS)):
            beside = envelopes[min(max(band + _NEIGHBOURS[k], 0), BANDS - 1), start:]
            together[row, k] = min(max(_summed(own, _WEIGHTS, beside) / spread, -0.3), 1.2)
        for tick in range(PATCH_TICKS):
            rise[tick] = own[tick] * _WEIGHTS[tick]
        shapes[row, 0] = _summed(own, own, rise) / 2
        for k, lag in enumerate(_RISE_LAGS):
            for tick in range(PATCH_TICKS - lag):
                rise[tick] = own[tick + lag] - own[tick]
            rises = rise[: PATCH_TICKS - lag]
            squares = _summed(rises, rises, ones) / PATCH_TICKS + 1e-6
            shapes[row, 1 + k] = _summed(rises, rises, rises) / PATCH_TICKS / squares**1.5
        for k, lag in enumerate(_SWEEP_LAGS):
            sweep = _summed(upward[lag:], own, ones) - _summed(own[lag:], upward, ones)
            shapes[row, 1 + len(_RISE_LAGS) + k] = 2 * sweep / PATCH_TICKS


@reordering_kernel
def _summed(a: np.ndarray, b: np.ndarray, c: np.ndarray) -> float:
    """Their product, over the length of the first."""
    total = np.float32(0)
    for k in range(len(a)):
        total += a[k] * b[k] * c[k]
    return total  # type: ignore[return-value]


def _rhythms(changes: np.ndarray) -> np.ndarray:
    """The variance at each of the rates, along the last axis."""
    from scipy.fft import rfft

    spectra = rfft(changes * _TAPER)
    return (spectra.real**2 + spectra.imag**2) @ _rate_filters()


@functools.cache
def _rate_filters() -> np.ndarray:
    hz = np.fft.rfftfreq(PATCH_TICKS, 1 / TICK_HZ)[1:, None]
    widths = np.maximum(np.log(_RATES_HZ[1] / _RATES_HZ[0]), hz[0] / _RATES_HZ)
    triangles = np.pad(np.maximum(0, 1 - abs(np.log(hz / _RATES_HZ)) / widths), [(1, 0), (0, 0)])
    return (triangles * 2 / (_TAPER @ _TAPER) / PATCH_TICKS).astype(np.float32)


@functools.lru_cache(4)
def _noise(ear: Ear) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """By band: steady noise's rhythms and variance at a mean of 1, and a gain against wind."""
    windows = sliding_window_view(noise_power(ear).T ** 0.25, PATCH_TICKS, axis=1)[:, ::PATCH_TICKS]
    changes = windows / (windows @ _WEIGHTS)[..., None] - 1
    variances = (changes**2 @ _WEIGHTS).mean(axis=1, keepdims=True)
    return _rhythms(changes).mean(axis=1), variances, to_power(-wind_db(ear) / 4)[:, None]
