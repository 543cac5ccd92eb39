"""The same calls as another male, another place and another microphone might have given them.

The sizes of these changes are modelling choices.
"""

import numpy as np

from ...agents.nets.recogniser import BANDS, TICK_HZ
from ...audio.ear import Ear
from ...audio.levels import to_power
from .listening import AFTER_TICKS, Piece
from .network import SETTLE_TICKS, noise_power

LOUDEST_DB = (30.0, 70.0)  # above the threshold: far callers and near ones

_EXCERPT_TICKS = round(10 * TICK_HZ)
_RAIN_TICKS = round(5 * TICK_HZ)
_TEMPO_SD, _PITCH_SD_OCTAVES = 0.1, 0.08
_MICROPHONE_SD_DB, _NOISE_COLOUR_SD_DB, _GUST_SD_DB = 3.0, 8.0, 5.0
_ABOVE_NOISE_DB = (0.0, 30.0)
_NOISY_SHARE = 0.75


def varied(
    piece: Piece, centre: int, ear: Ear, rng: np.random.Generator
) -> tuple[Piece, np.ndarray]:
    """An excerpt around the tick `centre`, and the tick of `piece` that each of its own is from."""
    audible = np.flatnonzero(piece.power.any(axis=1))
    tempo = np.exp(rng.normal(0, _TEMPO_SD))
    reach = min(_EXCERPT_TICKS * tempo, audible[-1] + 1 - audible[0])
    first = np.clip(centre - reach / 2, audible[0], audible[-1] + 1 - reach)
    sources = (first + np.arange(max(int(reach / tempo), 1)) * tempo).astype(int)
    bands = np.arange(BANDS)
    shift = rng.normal(0, _PITCH_SD_OCTAVES) * (BANDS - 1) / np.log2(ear.high_hz / ear.low_hz)
    moved = np.maximum(0, 1 - abs(bands[:, None] - np.clip(bands + shift, 0, BANDS - 1)))
    power = piece.power[sources] / piece.power.max() @ (moved * _colour(rng, _MICROPHONE_SD_DB))
    if rng.random() < _NOISY_SHARE:
        noise = _noise(len(power), ear, rng)
        power += noise * (power.sum() / noise.sum() / to_power(rng.uniform(*_ABOVE_NOISE_DB)))
    return alone(power), sources


def background(ear: Ear, rng: np.random.Generator) -> Piece:
    """Noise with no call in it: unbroken, a short clip, a click or burst, or with a hum."""
    power, kind = _noise(_EXCERPT_TICKS // 2, ear, rng), rng.integers(4)
    if kind == 1:
        power = power[: round(_log_uniform(rng, 0.3, 3) * TICK_HZ)]
    elif kind == 2:
        ticks = round(_log_uniform(rng, 0.005, 5) * TICK_HZ)
        power[rng.integers(len(power) // 2) :][:ticks] *= to_power(rng.uniform(10, 50))
    elif kind == 3:
        hum = ear.tone_response(_log_uniform(rng, ear.low_hz / 2, ear.high_hz))
        power += hum * power.mean() * to_power(rng.uniform(20, 50))
    return alone(power)


def rain(ear: Ear, rng: np.random.Generator) -> Piece:
    """Drops at random times and distances, on a few things that each splash or ring."""
    from scipy.signal import oaconvolve

    sr = max(round(2.5 * ear.high_hz), 1000)
    count, per_s = round(sr * _RAIN_TICKS / TICK_HZ), _log_uniform(rng, 2, 500)
    y, things = np.zeros(count, np.float32), round(_log_uniform(rng, 2, 24))
    middle_hz = _log_uniform(rng, ear.high_hz / 12, ear.high_hz)
    spread, ringing = rng.uniform(0.3, 1.5), rng.choice([0, 0.5, 1])
    for _ in range(things):
        hz = np.clip(middle_hz * 2 ** rng.normal(0, spread), ear.low_hz, 0.45 * sr)
        cycles = _log_uniform(rng, *((3, 50) if rng.random() < ringing else (0.1, 1)))
        t = np.arange(min(round(5 * sr * cycles / hz) + 2, count)) / sr
        drop = np.exp(-t * hz / cycles) * np.cos(2 * np.pi * hz * t)
        if cycles < 1:  # a splash is many small impacts
            splash = np.arange(round(sr * _log_uniform(rng, 0.002, 0.05)) + 1)
            drop = oaconvolve(drop, rng.normal(size=len(splash)) * 0.01 ** (splash / len(splash)))
        hits, drops = np.zeros(count, np.float32), rng.poisson(per_s * count / sr / things) + 1
        hits[rng.integers(count, size=drops)] = rng.lognormal(0, rng.uniform(0.3, 1.3), drops)
        y += oaconvolve(hits, (drop / np.linalg.norm(drop)).astype(np.float32))[:count]
    power = ear.power(y, sr)
    noise = _noise(len(power), ear, rng)
    return alone(power + noise * power.sum() / noise.sum() / to_power(rng.uniform(-5, 25)))


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return low * (high / low) ** rng.random()


def alone(power: np.ndarray) -> Piece:
    return Piece(0, np.pad(power.astype(np.float32), [(SETTLE_TICKS, AFTER_TICKS), (0, 0)]))


def _colour(rng: np.random.Generator, sd_db: float) -> np.ndarray:
    knots = np.linspace(0, BANDS - 1, 5)
    return to_power(np.interp(np.arange(BANDS), knots, rng.normal(0, sd_db, len(knots))))


def _noise(ticks: int, ear: Ear, rng: np.random.Generator) -> np.ndarray:
    """Steady noise of any colour, half of the time with gusts of wind."""

    def steady() -> np.ndarray:
        rows = rng.integers(len(noise_power(ear))) + np.arange(ticks)
        return noise_power(ear).take(rows, axis=0, mode="wrap") * _colour(rng, _NOISE_COLOUR_SD_DB)

    power = steady()
    if rng.random() < 0.5:
        gusts = np.arange(ticks) / (rng.uniform(0.1, 1) * TICK_HZ)
        gusts_db = np.interp(gusts, np.arange(ticks), rng.normal(0, _GUST_SD_DB, ticks))
        slope_db = 5 - rng.uniform(0, 2) * np.arange(BANDS)
        power += steady() * to_power(gusts_db)[:, None] * to_power(slope_db)
    return power
