"""Waveforms from sources to microphones. One short filter gives a path's delay and its loss."""

import math
from typing import NamedTuple

import numpy as np

from ..core.jit import entry, kernel
from ..core.lanes import (
    WIDTH,
    aligned,
    aligned_zeros,
    lane_numbers,
    load,
    padded,
    store,
    where,
)
from ..core.records import Record, record
from .filters import convolved
from .frames import SILENT
from .levels import to_power
from .propagation import NEAREST_M, REFERENCE_M, Medium
from .synthesis import ramp

_FILTER_S, _FEWEST_TAPS, _MOST_TAPS = 0.001, 48, 1024
_FAR_M = 50.0  # beyond this, the air's loss bends too sharply for a filter of that length
_PASSBAND = 0.85  # of the Nyquist frequency; no short filter can delay what lies at the very top
_FRACTIONS = 32  # filters for each sample of delay
_SLIP = 0.1  # samples of delay, across which one filter may fade into another
_DISTANCE_STEP = 1.1  # the ratio between one tabulated distance and the next

_PATH = record(distance_m="f8", gain="f8")  # as the last tick left it; distance 0 before the first


class Paths(NamedTuple):
    """Every path from a source to a microphone."""

    filters: np.ndarray  # (distances, fractions of a sample, taps)
    taps: np.ndarray  # the filter in use
    next_taps: np.ndarray  # and the one into which a moving path fades
    last: np.ndarray  # (channels, sources) of _PATH
    sounded: np.ndarray  # (sources,): a sample after which each has been silent
    samples_per_m: float
    reach_m: float

    @property
    def history(self) -> int:
        """How many samples back a path can read."""
        return math.ceil(self.reach_m * self.samples_per_m) + len(self.taps)


def make_paths(medium: Medium, sr: int, sources: int, channels: int, reach_m: float) -> Paths:
    reach_m = max(float(reach_m), NEAREST_M)
    filters = _design(medium, sr, reach_m)
    return Paths(
        filters=filters,
        taps=aligned_zeros(filters.shape[2]),
        next_taps=aligned_zeros(filters.shape[2]),
        last=np.zeros((channels, sources), _PATH),
        sounded=np.full(sources, -(2**62)),
        samples_per_m=sr / medium.speed_m_per_s,
        reach_m=reach_m,
    )


def _design(medium: Medium, sr: int, reach_m: float) -> np.ndarray:
    filter_s = _FILTER_S * min(max(reach_m / _FAR_M, 1), 4)
    taps = min(max(_FEWEST_TAPS, padded(round(filter_s * sr))), _MOST_TAPS)
    steps = math.ceil(math.log(reach_m / NEAREST_M, _DISTANCE_STEP)) + 2
    distance_m = NEAREST_M * _DISTANCE_STEP ** np.arange(steps)
    cycles = np.fft.rfftfreq(4 * taps)
    gain = np.sqrt(to_power(-medium.loss_db(distance_m, cycles * sr)))
    gain *= ramp((1 - 2 * cycles) / (1 - _PASSBAND))
    fraction = np.linspace(0, 1, _FRACTIONS + 1)[:, None]
    around = np.arange(taps) - taps // 2
    filters = np.fft.irfft(gain[:, None] * np.exp(2j * np.pi * cycles * fraction))[..., around]
    # A near path's filter is cut shorter than its delay, so that it never reads the future.
    width = np.minimum(taps // 2, distance_m / _DISTANCE_STEP * sr / medium.speed_m_per_s)
    filters *= ramp(1.5 * (1 - abs(around + fraction) / width[:, None, None]))
    filters *= (gain[:, :1] / filters.sum(axis=2))[..., None]
    filters[abs(filters) < 1e-12] = 0  # their products would be denormal
    return aligned(filters)


@kernel
def _arrival(source: Record, microphone: Record, reach_m: float) -> tuple[float, float]:
    """A path's length, held within the table, and its gain in pressure."""
    dx, dy = np.float64(source.x_m) - microphone.x_m, np.float64(source.y_m) - microphone.y_m
    distance_m = math.sqrt(dx * dx + dy * dy)
    hearing = 1.0
    if microphone.directionality != 0 and distance_m > 0:
        ahead_m = dx * math.cos(microphone.facing) + dy * math.sin(microphone.facing)
        hearing = math.sqrt(max(1 + microphone.directionality * ahead_m / distance_m, 0.0))
    distance_m = max(distance_m, NEAREST_M)
    return min(distance_m, reach_m), hearing * REFERENCE_M / distance_m


@kernel
def _tune(paths: Paths, taps: np.ndarray, distance_m: float) -> int:
    """Set `taps` for a distance. Returns how many samples back the first tap reads."""
    delay = distance_m * paths.samples_per_m
    farness = max(math.log(distance_m / NEAREST_M) / math.log(_DISTANCE_STEP), 0.0)
    lateness = (delay - int(delay)) * _FRACTIONS
    step, fraction = int(farness), int(lateness)
    farther, later = farness - step, lateness - fraction
    for tap in range(0, len(taps), WIDTH):
        near = load(paths.filters, (step, fraction, tap))
        near += later * (load(paths.filters, (step, fraction + 1, tap)) - near)
        far = load(paths.filters, (step + 1, fraction, tap))
        far += later * (load(paths.filters, (step + 1, fraction + 1, tap)) - far)
        store(taps, tap, near + farther * (far - near))
    return int(delay) + len(taps) // 2


@entry
def carry(
    paths: Paths,
    frames: np.ndarray,
    microphones: np.ndarray,
    edges: np.ndarray,
    fade: int,
    emitted: np.ndarray,
    origin: int,
    out: np.ndarray,
) -> None:
    """Add to `out` (channels, samples) what arrives of `emitted`, which starts at `origin`.

    Over a tick, each path moves steadily from its last length and gain to its new ones.
    """
    for tick in range(len(frames)):
        now, count = edges[tick], edges[tick + 1] - edges[tick]
        for source in range(frames.shape[1]):
            frame = frames[tick, source]
            if frame.sound != SILENT:
                paths.sounded[source] = now + 2 * count + fade  # a tone takes a tick to die
            for channel in range(len(out)):
                path = paths.last[channel, source]
                to_m, to_gain = _arrival(frame, microphones[tick, channel], paths.reach_m)
                from_m, gain = (path.distance_m, path.gain) if path.distance_m else (to_m, to_gain)
                path.distance_m, path.gain = to_m, to_gain
                longest = max(from_m, to_m) * paths.samples_per_m + len(paths.taps)
                if now - longest > paths.sounded[source]:
                    continue
                slips = abs(to_m - from_m) * paths.samples_per_m / _SLIP
                stride = WIDTH * (1 + int(count / WIDTH / max(slips, 1.0)))
                for start in range(0, count, stride):
                    size, way_m = min(stride, count - start), (to_m - from_m) / count
                    back = ahead = _tune(paths, paths.taps, from_m + way_m * start)
                    if to_m != from_m:
                        ahead = _tune(paths, paths.next_taps, from_m + way_m * (start + size))
                    for done in range(start, start + size, WIDTH):
                        first, samples = now - origin + done, done + lane_numbers()
                        y = convolved(paths.taps, emitted, source, first - back)
                        if to_m != from_m:
                            moved = convolved(paths.next_taps, emitted, source, first - ahead)
                            y += (moved - y) * ((samples - start) * (1 / size))
                        y *= gain + (to_gain - gain) / count * samples
                        at = channel, now - edges[0] + done
                        store(out, at, load(out, at) + where(samples < count, y, 0.0))
