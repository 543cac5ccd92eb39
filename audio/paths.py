"""Waveforms from sources to microphones. One short filter gives a path's delay and its loss."""

import math
from typing import NamedTuple

import numpy as np

from ..core.jit import entry, kernel
from ..core.lanes import (
    WIDTH,
    aligned_zeros,
    lane_numbers,
    load,
    store,
    where,
)
from ..core.records import Record, record
from .filters import convolved
from .frames import SILENT
from .path_filters import DISTANCE_STEP, FRACTIONS, Way, design
from .propagation import NEAREST_M, REFERENCE_M, Medium

_SLIP = 0.1  # samples of delay, across which one filter may fade into another

_PATH = record(
    distance_m="f8",  # as the last tick left it, with the gain; 0 before the first
    gain="f8",
    rise_m="f8",  # from the microphone, or its image in the ground, to the source
    kind="i8",  # of filters
)


class Paths(NamedTuple):
    """Every path of one `Way` from a source to a microphone."""

    filters: np.ndarray  # (distances, kinds and fractions of a sample, taps)
    taps: np.ndarray  # the filter in use
    next_taps: np.ndarray  # and the one into which a moving path fades
    behind: int  # how many of them read what came before the path's delay
    last: np.ndarray  # (channels, sources) of _PATH
    sounded: np.ndarray  # (sources,): a sample after which each has been silent
    samples_per_m: float
    reach_m: float
    diffuse: bool  # it comes from no direction

    @property
    def history(self) -> int:
        """How many samples back a path can read."""
        return math.ceil(self.reach_m * self.samples_per_m) + len(self.taps)


def make_paths(
    medium: Medium, sr: int, heights_m: np.ndarray, microphones_m: np.ndarray, reach_m: float
) -> list[Paths]:
    """One set for each way in which sound arrives, for sources at `heights_m`.

    `microphones_m` is, for each channel, the height at which it stands.
    """
    reach_m = max(float(reach_m), NEAREST_M)
    heights_m, microphones_m = medium.raised(heights_m), medium.raised(microphones_m)
    reach_m = math.hypot(reach_m, heights_m.max(initial=0) + microphones_m.max())
    pairs_m = np.stack(np.broadcast_arrays(heights_m, microphones_m[:, None]), axis=-1)
    reflects = medium.reflects(heights_m)
    ways = [Way.STRAIGHT, *[Way.REFLECTED] * reflects]
    ways += [Way.SCATTERED] * bool(medium.plants.reverberation_s)
    made = []
    for way in ways:
        # Only these heights bear on a way's filters.
        keys = pairs_m * (reflects and way != Way.SCATTERED, way == Way.REFLECTED)
        kinds_m, kinds = np.unique(keys.reshape(-1, 2), axis=0, return_inverse=True)
        filters, ahead = design(medium, sr, reach_m, way, kinds_m, reflects)
        last = np.zeros(pairs_m.shape[:2], _PATH)
        last["kind"] = kinds.reshape(last.shape)
        last["rise_m"] = pairs_m[..., 0] + pairs_m[..., 1] * (1 if way == Way.REFLECTED else -1)
        taps = filters.shape[2]
        made.append(
            Paths(
                filters=filters,
                taps=aligned_zeros(taps),
                next_taps=aligned_zeros(taps),
                behind=taps - ahead,
                last=last,
                sounded=np.full(len(heights_m), -(2**62)),
                samples_per_m=sr / medium.speed_m_per_s,
                reach_m=reach_m,
                diffuse=way == Way.SCATTERED,
            )
        )
    return made


@kernel
def _arrival(paths: Paths, path: Record, source: Record, microphone: Record) -> tuple[float, float]:
    """A path's length, held within the table, and its gain in pressure."""
    dx, dy = np.float64(source.x_m) - microphone.x_m, np.float64(source.y_m) - microphone.y_m
    distance_m = math.sqrt(dx * dx + dy * dy + path.rise_m * path.rise_m)
    hearing = 1.0
    if microphone.directionality != 0 and distance_m > 0 and not paths.diffuse:
        ahead_m = dx * math.cos(microphone.facing) + dy * math.sin(microphone.facing)
        hearing = math.sqrt(max(1 + microphone.directionality * ahead_m / distance_m, 0.0))
    distance_m = max(distance_m, NEAREST_M)
    return min(distance_m, paths.reach_m), hearing * REFERENCE_M / distance_m


@kernel
def _tune(paths: Paths, taps: np.ndarray, kind: int, distance_m: float) -> int:
    """Set `taps` for a distance. Returns how many samples back the first tap reads."""
    delay = distance_m * paths.samples_per_m
    farness = max(math.log(distance_m / NEAREST_M) / math.log(DISTANCE_STEP), 0.0)
    lateness = (delay - int(delay)) * FRACTIONS
    step, fraction = int(farness), int(lateness)
    farther, later = farness - step, lateness - fraction
    fraction += kind * (FRACTIONS + 1)
    for tap in range(0, len(taps), WIDTH):
        near = load(paths.filters, (step, fraction, tap))
        near += later * (load(paths.filters, (step, fraction + 1, tap)) - near)
        far = load(paths.filters, (step + 1, fraction, tap))
        far += later * (load(paths.filters, (step + 1, fraction + 1, tap)) - far)
        store(taps, tap, near + farther * (far - near))
    return int(delay) + paths.behind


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
                to_m, to_gain = _arrival(paths, path, frame, microphones[tick, channel])
                from_m, gain = (path.distance_m, path.gain) if path.distance_m else (to_m, to_gain)
                path.distance_m, path.gain = to_m, to_gain
                longest = max(from_m, to_m) * paths.samples_per_m + len(paths.taps)
                if now - longest > paths.sounded[source]:
                    continue
                slips = abs(to_m - from_m) * paths.samples_per_m / _SLIP
                stride = WIDTH * (1 + int(count / WIDTH / max(slips, 1.0)))
                for start in range(0, count, stride):
                    size, way_m = min(stride, count - start), (to_m - from_m) / count
                    back = ahead = _tune(paths, paths.taps, path.kind, from_m + way_m * start)
                    if to_m != from_m:
                        ahead = _tune(
                            paths, paths.next_taps, path.kind, from_m + way_m * (start + size)
                        )
                    for done in range(start, start + size, WIDTH):
                        first, samples = now - origin + done, done + lane_numbers()
                        y = convolved(paths.taps, emitted, source, first - back)
                        if to_m != from_m:
                            moved = convolved(paths.next_taps, emitted, source, first - ahead)
                            y += (moved - y) * ((samples - start) * (1 / size))
                        y *= gain + (to_gain - gain) / count * samples
                        at = channel, now - edges[0] + done
                        store(out, at, load(out, at) + where(samples < count, y, 0.0))
