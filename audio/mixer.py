"""What the sources did, as a waveform for people."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ..core.errors import InputError
from ..core.lanes import WIDTH
from ..core.random import spawn_seeds
from .filters import tick_starts
from .frames import FRAME, MICROPHONE, TONE
from .noise import Noise, NoiseReader
from .paths import carry, make_paths
from .propagation import Medium
from .reverberation import Tail
from .sounds import Sound
from .voices import FADE_S, Voices

LOWEST_SR, HIGHEST_SR = 8000, 768_000
MAX_BUFFER_BYTES = 2_000_000_000

_BLOCK_VALUES = 1 << 19  # samples times sources, mixed at a time
_LIMITS = {"at_ticks": (0, 1e9), "tempo": (0.01, 100), "power": (0, 1e30), "pitch_hz": (0, 1e9)}


class Mixer:
    """Turns frames into pascals at each microphone, in flat memory.

    The samples are the same however the ticks are cut into calls of `mix`. `reach_m` is the
    longest path along the ground: one that is longer still spreads, but has that one's delay and
    loss. Heights are one for all, or one for each. `noise_start` is the tick of a looped noise at
    which to begin.
    """

    def __init__(
        self,
        sounds: Sequence[Sound],
        medium: Medium,
        *,
        tick_hz: float,
        sr: int,
        sources: int,
        channels: int,
        reach_m: float,
        heights_m: ArrayLike = 0.0,
        microphone_heights_m: ArrayLike = 0.0,
        noise: Noise | None = None,
        noise_db: float = 0.0,
        noise_start: int = 0,
        seed: int = 0,
    ) -> None:
        lowest = max(LOWEST_SR, tick_hz)
        if not lowest <= sr <= HIGHEST_SR:
            raise InputError(f"the sample rate is {sr}: give {lowest:,.0f} to {HIGHEST_SR:,} Hz")
        if not (tick_hz >= 1 and sources >= 0 and channels >= 1 and 0 <= reach_m < 1e6):
            raise InputError("a mixer needs tick_hz >= 1, a channel, and a reach under 1,000 km")
        self.sounds, self.tick_hz, self.sr = sounds, tick_hz, sr
        self.sources, self.channels = sources, channels
        voice_seed, noise_seed, tail_seed = spawn_seeds(seed, 3).tolist()
        self._voices = Voices(sounds, sources, sr, tick_hz, voice_seed)
        heights_m = np.broadcast_to(heights_m, sources)
        self._ways = make_paths(
            medium, sr, heights_m, np.broadcast_to(microphone_heights_m, channels), reach_m
        )
        self._history = max(paths.history for paths in self._ways)
        self._tail = Tail(medium, sr, channels, tail_seed) if self._ways[-1].diffuse else None
        self._noise = noise and NoiseReader(
            noise.blocks(sr, tick_hz, channels, noise_seed, noise_start), noise_db
        )
        self._ticks = 0

        self._block_ticks = math.ceil(_BLOCK_VALUES / max(sources, 16) * tick_hz / sr)
        self._fade = math.ceil(FADE_S * sr) + 1
        self._ahead = self._fade + len(self._ways[0].taps) + WIDTH  # touched past a block's end
        block = math.ceil(self._block_ticks * sr / tick_hz) + 1
        length = self._history + block + self._ahead
        if (size := 2 * 4 * sources * length) > MAX_BUFFER_BYTES:
            raise InputError(
                f"mixing {sources:,} sources over {reach_m:,.0f} m needs {size / 1e9:.1f} GB, and "
                f"the limit is {MAX_BUFFER_BYTES / 1e9:g}; use fewer, or a lower sample rate"
            )
        self._tape, self._slid = np.zeros((2 * sources + 1) * length, np.float32), 0
        self._length = length
        self._origin = -self._history  # the sample in `_emitted`'s first column

    @property
    def _emitted(self) -> np.ndarray:
        """Each source's recent samples, as a row."""
        size = self.sources * self._length
        return self._tape[self._slid :][:size].reshape(self.sources, self._length)

    def mix(self, frames: np.ndarray, microphones: np.ndarray) -> np.ndarray:
        """The next ticks, as (samples, channels) of float32.

        `frames` is (ticks, sources) of `FRAME`. `microphones` is (channels,) of `MICROPHONE`, or
        (ticks, channels) for ones that move.
        """
        frames, microphones = self._checked(frames, microphones)
        edges = tick_starts(self._ticks + np.arange(len(frames) + 1), self.sr, self.tick_hz)
        self._ticks += len(frames)
        y = np.empty((edges[-1] - edges[0], self.channels), np.float32)
        for first in range(0, len(frames), self._block_ticks):
            ticks = slice(first, first + self._block_ticks)
            bounds = edges[first : ticks.stop + 1]
            block = self._mix_block(frames[ticks], microphones[ticks], bounds)
            y[bounds[0] - edges[0] : bounds[-1] - edges[0]] = block
        if self._noise:
            self._noise.add_to(y)
        return y

    def _mix_block(
        self, frames: np.ndarray, microphones: np.ndarray, edges: np.ndarray
    ) -> np.ndarray:
        start, stop = int(edges[0]), int(edges[-1])
        if stop + self._ahead - self._origin > self._length:
            self._forget_before(start - self._history)
        self._voices.emit(frames, edges, self._emitted, self._origin)
        out = np.zeros((self.channels, stop - start + WIDTH), np.float32)
        for paths in self._ways:
            into = np.zeros_like(out) if paths.diffuse else out
            carry(paths, frames, microphones, edges, self._fade, self._emitted, self._origin, into)
        if self._tail:
            out[:, :-WIDTH] += self._tail.feed(into[:, :-WIDTH])
        return out[:, :-WIDTH].T

    def _forget_before(self, sample: int) -> None:
        """The rows slide along one tape, so the start of each becomes the end of the one before."""
        by, size = sample - self._origin, self._emitted.size
        self._emitted[self._ways[0].sounded >= self._origin, :by] = 0
        if self._slid + by + size > len(self._tape):
            self._tape[:size], self._slid = self._emitted.ravel(), 0
        self._tape[self._slid + size :][:by] = 0
        self._slid, self._origin = self._slid + by, sample

    def _checked(
        self, frames: np.ndarray, microphones: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Both as the kernels take them: the kernels' indices come from these values."""
        if frames.dtype != FRAME or frames.shape[1:] != (self.sources,):
            raise InputError(f"frames must be (ticks, {self.sources}) of FRAME")
        shape = (len(frames), self.channels)
        if microphones.dtype != MICROPHONE or microphones.shape not in (shape, shape[1:]):
            raise InputError(f"microphones must be {shape[1:]} or {shape} of MICROPHONE")
        places = [frames["x_m"], frames["y_m"], *(microphones[n] for n in MICROPHONE.names or ())]
        if not all(np.isfinite(values).all() for values in places):
            raise InputError("a source or a microphone has a NaN or infinite position")
        sound = frames["sound"]
        if ((sound < TONE) | (sound >= len(self.sounds))).any():
            raise InputError(f"a frame's sound is not SILENT, TONE or under {len(self.sounds)}")
        played, sung = sound >= 0, sound == TONE
        used = {"at_ticks": played, "tempo": played, "power": played | sung, "pitch_hz": sung}
        for name, (low, high) in _LIMITS.items():
            if (used[name] & ~((frames[name] >= low) & (frames[name] <= high))).any():
                raise InputError(f"a frame's {name} is outside {low:g} to {high:g}")
        return np.require(frames, FRAME, ["C", "W", "A"]), np.broadcast_to(
            microphones, shape
        ).copy()
