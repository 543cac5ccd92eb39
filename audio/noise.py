"""Backgrounds that are the same everywhere. Each is made for a stated level of 0 dB."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

import numpy as np

from ..core.errors import InputError
from .ear import Ear
from .filters import tick_starts
from .levels import REFERENCE_PA, to_power
from .recordings import resample
from .sounds import read_centred

_SEAM_S = 0.01  # the crossfade where a loop starts again
_SKIRT = 4  # the power of frequency with which soft edges fall: 12 dB an octave
_METER_SR, _METER_S = 32_000, 20  # of the noise that is weighed; a loop is weighed whole


class Noise(Protocol):
    """A background that is the same everywhere. Its level is its long-run RMS."""

    def bands(self, ear: Ear) -> np.ndarray:
        """(ticks, bands) of float32 power, to be repeated for ever."""

    def blocks(
        self, sr: int, tick_hz: float, channels: int, seed: int, start: int = 0
    ) -> Iterator[np.ndarray]:
        """The endless waveform from tick `start`, as (samples, channels) of float32 pascals."""


class NoiseReader:
    """An endless waveform, in pieces of any length."""

    def __init__(self, blocks: Iterator[np.ndarray], level_db: float) -> None:
        self._blocks, self._gain = blocks, math.sqrt(to_power(level_db))
        self._left = np.zeros((0, 1), np.float32)

    def add_to(self, y: np.ndarray) -> None:
        while len(y):
            if not len(self._left):
                self._left = next(self._blocks)
            part, self._left = self._left[: len(y)], self._left[len(y) :]
            y[: len(part)] += part * self._gain
            y = y[len(part) :]


class SteadyNoise(Noise):
    """Noise with a fixed spectrum, independent at each microphone."""

    def shares(self, edges_hz: np.ndarray) -> np.ndarray:
        """Of its power, between each frequency and the next."""
        raise NotImplementedError

    def span_hz(self, ear: Ear) -> tuple[float, float]:
        """The range that holds all that an ear can get of it."""
        return 1.0, ear.sr / 2

    def draw(self, rng: np.random.Generator, bins: int, size: int, sr: int) -> np.ndarray:
        """The first `bins` of a spectrum of `size` white samples, with a mean power of 2."""
        return rng.standard_normal(2 * bins, np.float32).view(np.complex64)

    def bands(self, ear: Ear) -> np.ndarray:
        edges_hz = np.geomspace(*self.span_hz(ear), 2049)
        response = ear.tone_response(np.sqrt(edges_hz[1:] * edges_hz[:-1]))
        return np.einsum("f,fb", self.shares(edges_hz), response)[None].astype(np.float32)

    def blocks(
        self, sr: int, tick_hz: float, channels: int, seed: int, start: int = 0
    ) -> Iterator[np.ndarray]:
        half = 2 ** math.ceil(math.log2(sr / 8))
        shares = self.shares(np.maximum(np.arange(half + 2) - 0.5, 0) * sr / (2 * half))
        shares = shares[: 1 + np.flatnonzero(shares).max(initial=0)]
        amplitudes = (REFERENCE_PA * half * np.sqrt(shares)).astype(np.float32)
        # Halves of a sine window overlap to a steady power.
        window = np.sin(np.pi * (np.arange(2 * half, dtype=np.float32) + 0.5) / (2 * half))
        streams = np.random.default_rng(seed).spawn(channels)

        def burst() -> np.ndarray:
            draws = np.stack([self.draw(rng, len(amplitudes), 2 * half, sr) for rng in streams])
            return (np.fft.irfft(draws * amplitudes, 2 * half) * window).T

        for earlier, later in itertools.pairwise(burst() for _ in itertools.count()):
            yield earlier[half:] + later[:half]


@dataclass(frozen=True)
class PinkNoise(SteadyNoise):
    """Equal power in each octave from `low_hz` to `high_hz`.

    `soft` edges are 3 dB down at those two and fall on from there. They only move power from just
    inside the range to just outside it, so its middle is as loud with either kind.
    """

    low_hz: float
    high_hz: float
    soft: bool = False

    def __post_init__(self) -> None:
        if not 0 < self.low_hz < self.high_hz < math.inf:
            raise InputError(
                f"noise from {self.low_hz} to {self.high_hz} Hz: give 0 < low_hz < high_hz"
            )

    def span_hz(self, ear: Ear) -> tuple[float, float]:
        return super().span_hz(ear) if self.soft else (self.low_hz, self.high_hz)

    def shares(self, edges_hz: np.ndarray) -> np.ndarray:
        if self.soft:
            over_low, over_high = ((edges_hz / hz) ** _SKIRT for hz in (self.low_hz, self.high_hz))
            below = (np.log1p(over_low) - np.log1p(over_high)) / _SKIRT
        else:
            below = np.log(np.clip(edges_hz, self.low_hz, self.high_hz))
        return np.maximum(np.diff(below), 0) / math.log(self.high_hz / self.low_hz)


class LoopedRecording(Noise):
    """A sound file, repeated for ever and the same at each microphone.

    The loop is cut to whole ticks, so that its bands and its waveform never drift apart.
    """

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self._y, self._sr, _ = read_centred(path)

    def ticks(self, tick_hz: float) -> int:
        """The length of the loop."""
        return max(1, math.floor(len(self._y) / self._sr * tick_hz + 1e-6))

    def bands(self, ear: Ear) -> np.ndarray:
        ticks = self.ticks(ear.tick_hz)
        stream, passes = ear.stream(ear.sr, exact=True), self.blocks(ear.sr, ear.tick_hz, 1, 0)
        for _ in range(math.ceil(ear.ringing_s * ear.tick_hz / ticks)):
            stream.feed(next(passes))  # the loop's end rings on into its start
        return stream.feed(next(passes))

    def blocks(
        self, sr: int, tick_hz: float, channels: int, seed: int, start: int = 0
    ) -> Iterator[np.ndarray]:
        ticks = self.ticks(tick_hz)
        length = int(tick_starts(ticks, sr, tick_hz))
        y = np.resize(resample(self._y, self._sr, sr), length)
        seam = min(round(_SEAM_S * sr), length // 4)
        # The start takes over from the end's reflection, which continues it without a step.
        rising = np.sin(np.pi / 2 * (np.arange(seam) + 0.5) / max(seam, 1))
        y[:seam] = y[:seam] * rising + y[::-1][:seam] * rising[::-1]
        if rms := math.sqrt(np.einsum("i,i", y, y, dtype=float) / length):
            y *= REFERENCE_PA / rms
        for first in itertools.count(-(start % ticks), ticks):
            begin, end = tick_starts([first, first + ticks], sr, tick_hz)
            one_pass = (y if end - begin == length else np.resize(y, end - begin))[max(-begin, 0) :]
            yield np.broadcast_to(one_pass[:, None], (len(one_pass), channels))


class WeightedNoise(Noise):
    """`noise`, scaled so that its A- or C-weighted level is 0 dB."""

    def __init__(self, noise: Noise, weighting: Literal["A", "C"], tick_hz: float) -> None:
        from librosa import frequency_weighting

        blocks = noise.blocks(_METER_SR, tick_hz, 1, 0)
        first = next(blocks)
        y = np.concatenate([first, *itertools.islice(blocks, _METER_S * _METER_SR // len(first))])[
            :, 0
        ]
        power, hz = abs(np.fft.rfft(y)[1:]) ** 2, np.fft.rfftfreq(len(y), 1 / _METER_SR)[1:]
        weights = 10 ** (frequency_weighting(hz, kind=weighting) / 10)
        self._noise, self._gain = noise, 1 / float(np.average(weights, weights=power))

    def bands(self, ear: Ear) -> np.ndarray:
        return self._noise.bands(ear) * self._gain

    def blocks(
        self, sr: int, tick_hz: float, channels: int, seed: int, start: int = 0
    ) -> Iterator[np.ndarray]:
        for block in self._noise.blocks(sr, tick_hz, channels, seed, start):
            yield block * math.sqrt(self._gain)


class MixedNoise(Noise):
    """Several noises, each at a level in dB. The longest loop must be a multiple of the others."""

    def __init__(self, parts: list[tuple[Noise, float]]) -> None:
        self._parts = parts

    def bands(self, ear: Ear) -> np.ndarray:
        parts = [noise.bands(ear) * to_power(level_db) for noise, level_db in self._parts]
        shape = max(part.shape for part in parts)
        return np.array([np.resize(part, shape) for part in parts], np.float32).sum(axis=0)

    def blocks(
        self, sr: int, tick_hz: float, channels: int, seed: int, start: int = 0
    ) -> Iterator[np.ndarray]:
        readers = [
            NoiseReader(noise.blocks(sr, tick_hz, channels, seed + k, start), level_db)
            for k, (noise, level_db) in enumerate(self._parts)
        ]
        while True:
            y = np.zeros((sr // 8, channels), np.float32)
            for reader in readers:
                reader.add_to(y)
            yield y
