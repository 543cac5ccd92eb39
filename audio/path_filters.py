"""The short filters that give a path its delay and its loss, tabulated by distance."""

import math
from enum import Enum

import numpy as np

from ..core.lanes import WIDTH, aligned, aligned_zeros, padded
from ..core.memory import check_memory
from .propagation import NEAREST_M, Medium
from .synthesis import ramp

FRACTIONS = 32  # filters for each sample of delay
DISTANCE_STEP = 1.1  # the ratio between one tabulated distance and the next

_FILTER_S, _FEWEST_TAPS, _MOST_TAPS = 0.001, 48, 1024
_FAR_M = 50.0  # beyond this, the air's loss bends too sharply for a filter of that length
_PASSBAND = 0.85  # of the Nyquist frequency; no short filter can delay what lies at the very top
_RINGING_S, _LEAST_RINGING_S, _MOST_RINGING_S = 0.012, 0.004, 0.025  # the ground's, at 100 m
_NEGLIGIBLE = 0.003  # of pressure

Way = Enum("Way", "STRAIGHT REFLECTED SCATTERED")


def design(
    medium: Medium, sr: int, reach_m: float, way: Way, heights_m: np.ndarray, reflects: bool
) -> tuple[np.ndarray, int]:
    """(distances, kinds and fractions, taps), and how many of the taps read ahead of the delay.

    `heights_m` is each kind's source and microphone.
    """
    filter_s = _FILTER_S * min(max(reach_m / _FAR_M, 1), 4)
    taps = min(max(_FEWEST_TAPS, padded(round(filter_s * sr))), _MOST_TAPS)
    ahead, rings = taps // 2, reflects and way != Way.SCATTERED
    if rings:
        ringing_s = _RINGING_S * math.sqrt(reach_m / 100)
        taps += padded(round(np.clip(ringing_s, _LEAST_RINGING_S, _MOST_RINGING_S) * sr))
    steps = math.ceil(math.log(reach_m / NEAREST_M, DISTANCE_STEP)) + 2
    distance_m = NEAREST_M * DISTANCE_STEP ** np.arange(steps)[:, None]
    cycles = np.fft.rfftfreq(4 * taps)
    fraction = np.linspace(0, 1, FRACTIONS + 1)[:, None]
    delays = np.exp(2j * np.pi * cycles * fraction) * ramp((1 - 2 * cycles) / (1 - _PASSBAND))
    around = np.arange(taps) + ahead - taps
    # A near path's filter is cut shorter than its delay, so that it never reads the future.
    before = np.minimum(ahead, distance_m / DISTANCE_STEP * sr / medium.speed_m_per_s)[..., None]
    width = np.where(rings & (around + fraction < 0), taps - ahead, before)
    windows = ramp(1.5 * (1 - abs(around + fraction) / width))
    shape = steps, len(heights_m), FRACTIONS + 1, taps
    what = f"audio between {len(heights_m)} pairs of heights"
    check_memory(4 * math.prod(shape), what, "use fewer different heights, or a lower sample rate")
    filters = aligned_zeros(shape)
    for kind, (source_m, microphone_m) in enumerate(heights_m):
        gains = _gains(medium, way, distance_m, cycles * sr, source_m, microphone_m)
        if rings:
            gains = (
                gains * _minimum_phase(medium.at_reference(cycles * sr, source_m) ** -0.5).conj()
            )
        for step, (gain, window) in enumerate(zip(gains, windows, strict=True)):
            cut = np.fft.irfft(gain * delays)[:, around] * window
            if not rings:
                cut *= gain[0].real / np.maximum(cut.sum(axis=1, keepdims=True), 1e-30)
            filters[step, kind] = np.where(abs(cut) < 1e-12, 0, cut)  # lest products be denormal
    filters = filters.reshape(steps, -1, taps)
    return _trimmed(filters) if rings else filters, ahead


def _trimmed(filters: np.ndarray) -> np.ndarray:
    """Without the oldest taps, so far as no filter has anything to speak of there."""
    left_out = np.cumsum(abs(filters[:, :: FRACTIONS // 2]), axis=2).max(axis=(0, 1))
    first = min(int(np.searchsorted(left_out, _NEGLIGIBLE)), len(left_out) - _FEWEST_TAPS)
    return aligned(filters[..., first // WIDTH * WIDTH :])


def _gains(
    medium: Medium, way: Way, path_m: np.ndarray, f_hz: np.ndarray, source_m: float, other_m: float
) -> np.ndarray:
    """(distances, frequencies) of pressure apart from spreading. A positive phase is a lag."""
    if way == Way.SCATTERED:
        return np.sqrt(medium.late(path_m, f_hz))
    if way == Way.REFLECTED:
        return medium.reflected(path_m, f_hz, source_m + other_m)
    return np.sqrt(medium.unscattered(path_m, f_hz))


def _minimum_phase(gain: np.ndarray) -> np.ndarray:
    """The response of that size which rings only after a sound, and not before it."""
    cepstrum = np.fft.irfft(np.log(gain))
    cepstrum[1 : len(gain) - 1] *= 2
    cepstrum[len(gain) :] = 0
    return np.exp(np.fft.rfft(cepstrum))
