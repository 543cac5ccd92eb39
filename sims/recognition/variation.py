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
    return _alone(power), sources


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
    return _alone(power)


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return low * (high / low) ** rng.random()


def _alone(power: np.ndarray) -> Piece:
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
