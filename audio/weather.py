"""The noise of wind and rain. Its levels and spectra are modelling choices, not measurements."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .ear import Ear
from .levels import to_power
from .noise import Noise, PinkNoise, SteadyNoise

_RUMBLE, _RUSTLE = PinkNoise(20, 250, soft=True), PinkNoise(500, 5000, soft=True)
_RUSTLE_SHARE = {False: 0.03, True: 0.35}  # of wind's power: in the open, and among leaves
_WIND_DB, _WIND_DB_PER_DECADE = 55.0, 36.0  # at 5 m/s; and for ten times the speed
_GUST_SD_DB, _GUST_HZ = 4.0, 0.1  # a quarter of the speed; and where gusts begin to weaken
_GUSTS_S, _GUST_POINTS_HZ = 300.0, 20.0  # they repeat after this long, at the least

_HISS = PinkNoise(700, 10_000, soft=True)
_RAIN_DB, _RAIN_DB_PER_DECADE = 42.0, 12.0  # at 1 mm/h; and for ten times as much
_NEAR_SHARE = 0.4  # of rain's power: that of the drops which are near enough to be told apart
_NEAR_DROPS_HZ = 8.0  # of each pitch, at 1 mm/h
_DROP_PITCHES_HZ = (800.0, 1600.0, 3200.0, 6400.0, 12_800.0)


def wind_db(speed_m_per_s: float) -> float:
    return _WIND_DB + _WIND_DB_PER_DECADE * math.log10(speed_m_per_s / 5)


def rain_db(mm_per_h: float) -> float:
    return _RAIN_DB + _RAIN_DB_PER_DECADE * math.log10(mm_per_h)


@dataclass(frozen=True)
class Wind(SteadyNoise):
    """A rumble and a rustle, without their gusts."""

    leafy: bool

    def shares(self, edges_hz: np.ndarray) -> np.ndarray:
        rustle = _RUSTLE_SHARE[self.leafy]
        return (1 - rustle) * _RUMBLE.shares(edges_hz) + rustle * _RUSTLE.shares(edges_hz)


@dataclass(frozen=True)
class Gusts(Noise):
    """A steady noise that swells and dies down, everywhere at once. It repeats after `ticks`."""

    noise: SteadyNoise
    ticks: int
    tick_hz: float

    @classmethod
    def beside(cls, noise: SteadyNoise, loop_ticks: int, tick_hz: float) -> "Gusts":
        """Gusts that repeat together with another loop."""
        return cls(noise, loop_ticks * math.ceil(_GUSTS_S * tick_hz / loop_ticks), tick_hz)

    @cached_property
    def _points(self) -> np.ndarray:
        """Power through one loop, with a mean of 1. The last point is the first again."""
        count = round(self.ticks / self.tick_hz * _GUST_POINTS_HZ)
        hz = np.fft.rfftfreq(count, 1 / _GUST_POINTS_HZ)
        turns = np.random.default_rng(0).random(len(hz))
        level = np.fft.irfft(np.exp(2j * np.pi * turns) / np.hypot(_GUST_HZ, hz) ** 1.2, count)
        power = to_power(_GUST_SD_DB * level / level.std())
        return np.append(power, power[0]) / power.mean()

    def _power(self, ticks: np.ndarray) -> np.ndarray:
        at = ticks % self.ticks / self.ticks * (len(self._points) - 1)
        return np.interp(at, np.arange(len(self._points)), self._points).astype(np.float32)

    def bands(self, ear: Ear) -> np.ndarray:
        return self.noise.bands(ear) * self._power(np.arange(self.ticks) + 0.5)[:, None]

    def blocks(
        self, sr: int, tick_hz: float, channels: int, seed: int, start: int = 0
    ) -> Iterator[np.ndarray]:
        done = 0
        for block in self.noise.blocks(sr, tick_hz, channels, seed):
            ticks = start + (done + np.arange(len(block))) * tick_hz / sr
            done += len(block)
            yield block * np.sqrt(self._power(ticks))[:, None]


@dataclass(frozen=True)
class Rain(SteadyNoise):
    """A hiss, and the ticks of near drops. Ears in a world get the mean of them."""

    mm_per_h: float

    def shares(self, edges_hz: np.ndarray) -> np.ndarray:
        return _HISS.shares(edges_hz)

    def draw(self, rng: np.random.Generator, bins: int, size: int, sr: int) -> np.ndarray:
        expected = _NEAR_DROPS_HZ * math.sqrt(self.mm_per_h) * size / sr
        drops = np.zeros((len(_DROP_PITCHES_HZ), size), np.float32)
        for row in drops:
            count = rng.poisson(expected)
            row[rng.integers(size, size=count)] = rng.laplace(size=count)  # of variance 2
        octaves = np.log2(np.arange(0.5, bins) * sr / size / np.c_[list(_DROP_PITCHES_HZ)])
        colours = 1 / (1 + (2 * octaves) ** 2) ** 2
        colours *= _NEAR_SHARE / expected / colours.sum(axis=0)
        near = (np.fft.rfft(drops)[:, :bins] * np.sqrt(colours, dtype=np.float32)).sum(axis=0)
        return near + math.sqrt(1 - _NEAR_SHARE) * super().draw(rng, bins, size, sr)
