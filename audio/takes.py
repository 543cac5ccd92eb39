"""Real calls, played at another pitch or tempo.

Pitch is changed by resampling, and time by waveform-similarity overlap-add (Verhelst and Roelands
1993): short grains are laid down at the new pace, each shifted a little to continue the last.
"""

import functools
from pathlib import Path

import numpy as np

from ..core.errors import InputError
from .levels import REFERENCE_PA, sounding_rms
from .pulses import amplitude_of, pulse_rate
from .recordings import read_mono, resample
from .synthesis import fade_edges

_HOP_S = 0.01  # half a grain, which keeps the pitch of anything over about 80 Hz
_HOPS_IN_PULSE = 4  # a grain that spanned two pulses would keep their rate too
_MOST_CYCLES = 40  # from grain to grain, or a bat's short calls would fall between grains
_FASTEST_PULSE_HZ = 100.0  # faster ones are heard as pitch


def play_take(
    file: str, span_s: tuple[float, float], sr: int, pitch: float, tempo: float
) -> np.ndarray:
    """Part of a sound file in float32 pascals, for a stated level of 0 dB."""
    y, own_sr, pulse_s = _take(file, _stamp(file), span_s)
    # At the file's own rate, so that the ear and the mixer get one sound.
    y = stretched(y, own_sr, tempo / pitch, pulse_s)
    y = y * np.float32(REFERENCE_PA / sounding_rms(y, own_sr * pitch))
    return resample(y, own_sr * pitch, sr)


def pulse_period_s(y: np.ndarray, sr: int) -> float:
    """Infinite if there are no pulses."""
    pulse_hz = pulse_rate(amplitude_of(y, sr), _FASTEST_PULSE_HZ)
    return 1 / pulse_hz if pulse_hz else np.inf


def stretched(y: np.ndarray, sr: int, speed: float, pulse_s: float) -> np.ndarray:
    """`speed` times as fast at the same pitch, pulses included."""
    if speed == 1:
        return y
    cycle = 2 * np.pi * y.std() / max(np.diff(y).std(), 1e-30)  # samples, at its RMS frequency
    stride = min(sr * pulse_s / _HOPS_IN_PULSE, _MOST_CYCLES * cycle)
    hop = max(round(min(sr * _HOP_S, stride / max(speed, 1))), 2)
    count, reach = max(round(len(y) / speed), 1), round(0.6 * hop)
    grains = count // hop + 2
    margin = hop + reach
    padded = np.pad(y, (margin, margin + round(hop * (3 + 2 * speed))))
    window = np.hanning(2 * hop + 1)[:-1].astype(y.dtype)
    out = np.zeros((grains + 1) * hop, y.dtype)
    at = reach
    for grain in range(grains):
        if grain:
            onward = padded[at + hop : at + 3 * hop]  # what would continue the last grain
            first = round(grain * hop * speed)
            near = padded[first : first + 2 * (hop + reach)]
            energy = np.cumsum(np.square(near, dtype=float))
            energy = energy[2 * hop - 1 :] - np.r_[0, energy[: -2 * hop]]
            fits = np.correlate(near, onward) / np.sqrt(np.maximum(energy, 0) + 1e-12)
            at = first + (int(fits.argmax()) if fits.any() else reach)
        out[grain * hop :][: 2 * hop] += padded[at : at + 2 * hop] * window
    return out[hop : hop + count]


def _stamp(file: str) -> tuple[int, int] | None:
    """What tells a file from the one that it replaced. Reading explains a missing one."""
    path = Path(file)
    return (path.stat().st_mtime_ns, path.stat().st_size) if path.is_file() else None


@functools.lru_cache(4)
def _whole(file: str, stamp: object) -> tuple[np.ndarray, int]:
    return read_mono(file)


@functools.lru_cache(64)
def _take(file: str, stamp: object, span_s: tuple[float, float]) -> tuple[np.ndarray, int, float]:
    """Its samples, their rate, and the period of its pulses."""
    whole, sr = _whole(file, stamp)
    first, stop = (round(time_s * sr) for time_s in span_s)
    place = f"{file}: call.spans_s has {span_s[0]:g} to {span_s[1]:g} s"
    if stop > len(whole) + 0.001 * sr:
        raise InputError(f"{place}, and the file lasts {len(whole) / sr:.3f} s")
    y = whole[first:stop]
    if len(y) < 2 or y.min() == y.max():
        raise InputError(f"{place}, where the file is silent")
    y = y - y.mean()
    y /= abs(y).max()
    fade_edges(y, sr)
    return y, sr, pulse_period_s(y, sr)
