"""Noise whose level is stated as a sound level meter reads it."""

import itertools
import math
from collections.abc import Iterator
from typing import Literal

import numpy as np

from .ear import Ear
from .sounds import Noise

_SR, _LEAST_S = 32_000, 20  # of the noise that is measured; a loop is measured whole


class WeightedNoise(Noise):
    """`noise`, scaled so that its A- or C-weighted level is 0 dB."""

    def __init__(self, noise: Noise, weighting: Literal["A", "C"], tick_hz: float) -> None:
        from librosa import frequency_weighting

        blocks = noise.blocks(_SR, tick_hz, 1, 0)
        first = next(blocks)
        y = np.concatenate([first, *itertools.islice(blocks, _LEAST_S * _SR // len(first))])[:, 0]
        power, hz = abs(np.fft.rfft(y)[1:]) ** 2, np.fft.rfftfreq(len(y), 1 / _SR)[1:]
        weights = 10 ** (frequency_weighting(hz, kind=weighting) / 10)
        self._noise, self._gain = noise, 1 / float(np.average(weights, weights=power))

    def bands(self, ear: Ear) -> np.ndarray:
        return self._noise.bands(ear) * self._gain

    def blocks(self, sr: int, tick_hz: float, channels: int, seed: int) -> Iterator[np.ndarray]:
        for block in self._noise.blocks(sr, tick_hz, channels, seed):
            yield block * math.sqrt(self._gain)
