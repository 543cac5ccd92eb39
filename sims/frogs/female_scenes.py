"""Mixtures of calls and other sounds as the female hears them, with what she should report."""

from typing import NamedTuple

import numpy as np

from ...agents.perception.ears import LEVEL_UNIT_DB, EarSettings
from ...agents.traits import usual_value
from ...audio import Ear, to_db, to_power
from ...envs.build.parameters import share_within
from .female_sounds import Example, Rng

ACTIVATION_HZ = 50.0
CHUCK_HZ = (1800.0, 3600.0)
# She reports each this long after the moment in question, having heard what followed.
WHINE_LATE_S, CHUCK_LATE_S = 0.14, 0.06
WHINE_S = (0.02, 0.16)  # the part of a whine that she reports: its loudest
CHUCK_S = 0.04  # the length of her report of any chuck, so that it counts them

_SCENE_S = 4.0


class Scenes(NamedTuple):
    levels: np.ndarray  # (scenes, activations, bands), as a net's inputs
    wanted: np.ndarray  # (scenes, activations, whine or chuck), from 0 to 1


def draw_scenes(
    rng: Rng, ear: Ear, ears: EarSettings, calls: list[Example], foils: list[Example], count: int
) -> Scenes:
    """From quiet playback rooms to dense choruses, some of them noisy and some reverberant."""
    ranges = np.stack([share_within(ear, *hz) for hz in (ears.listen_hz, CHUCK_HZ)], axis=1)
    tuning = to_power(-ears.tuning_db(ear.centres_hz)).astype(np.float32)
    ranges = (ranges * tuning[:, None]).astype(np.float32)
    scenes = [_scene(rng, ear, ranges, calls, foils) for _ in range(count)]
    power, wanted = (np.stack(part) for part in zip(*scenes, strict=True))
    levels_db = to_db(power * tuning) - usual_value(ears.threshold_db)
    jitter_db = usual_value(ears.jitter_db) / 2**0.5  # of the mean of two ears
    levels_db += jitter_db * rng.standard_normal(power.shape, np.float32)
    return Scenes((np.maximum(levels_db, 0) / LEVEL_UNIT_DB).astype(np.float32), wanted)


def _scene(
    rng: Rng, ear: Ear, ranges: np.ndarray, calls: list[Example], foils: list[Example]
) -> tuple[np.ndarray, np.ndarray]:
    ticks = round(_SCENE_S * ear.tick_hz)
    power = np.zeros((ticks, ear.bands), np.float32)
    # While there is something to report: the power that is its own, and 1.
    own, due = np.zeros((2, ticks, 2), np.float32)
    usual_db, crowded = rng.uniform(62, 104), rng.random() < 0.3
    for example, first in _playlist(rng, ear, calls, foils, crowded):
        level_db = usual_db + rng.normal(-4, 7) if crowded else usual_db + rng.normal(0, 5)
        colour_db = _colour_db(rng, ear.bands, 1.2)
        sound = example.power[: ticks - first] * to_power(level_db + colour_db).astype(np.float32)
        span = slice(first, first + len(sound))
        power[span] += sound
        if example.whine:
            reported = _reported(example, ear)[: len(sound)]
            own[span] += reported * (sound @ ranges)
            due[span] = np.maximum(due[span], reported)
    if rng.random() < 0.3:
        power += _reverberation(rng, ear, power)
    noise_db = usual_db - rng.uniform(15, 40) if rng.random() < 0.35 else rng.uniform(10, 35)
    power += to_power(noise_db - 6 + _colour_db(rng, ear.bands, 2.5))
    power, own, due = (_per_activation(each, ear) for each in (power, own, due))
    # A sound is to be reported only where it stands out, since only there is its bearing heard.
    share = own / np.maximum(due, 1e-6) / (power @ ranges)
    wanted = due * np.clip((share - [0.35, 0.15]) / 0.3, 0, 1)
    for k, late_s in enumerate((WHINE_LATE_S, CHUCK_LATE_S)):
        late = round(late_s * ACTIVATION_HZ)
        wanted[:, k] = np.r_[np.zeros(late), wanted[:-late, k]]
    return power, wanted.astype(np.float32)


def _playlist(
    rng: Rng, ear: Ear, calls: list[Example], foils: list[Example], crowded: bool
) -> list[tuple[Example, int]]:
    """Sounds and their first ticks: in turn, or in a crowd on top of each other."""
    chance = rng.choice([0.0, 0.6, 1.0], p=[0.2, 0.4, 0.4]) if crowded else 0.4
    playlist, first = [], int(rng.integers(round(0.3 * ear.tick_hz)))
    gap_s = rng.uniform(0.12, 0.5) if crowded else 0.2
    while first < _SCENE_S * ear.tick_hz:
        pool = calls if rng.random() < chance else foils
        playlist.append((example := pool[rng.integers(len(pool))], first))
        first += round(rng.exponential(gap_s) * ear.tick_hz) + (not crowded) * len(example.power)
    return playlist


def _reported(call: Example, ear: Ear) -> np.ndarray:
    """(ticks, whine or chuck): 1 in the moments that are to be reported."""
    time_s = (np.arange(len(call.power)) + 0.5) / ear.tick_hz
    whine = (time_s > WHINE_S[0]) & (time_s < WHINE_S[1])
    chuck = (abs(time_s[:, None] - call.chucks_s) < CHUCK_S / 2).any(axis=1)
    return np.stack([whine, chuck], axis=1)


def _colour_db(rng: Rng, bands: int, step_db: float) -> np.ndarray:
    """What the ground, plants or a loudspeaker do to a spectrum. It is 0 in the whine's range."""
    walk_db = np.cumsum(rng.normal(0, step_db, bands))
    return walk_db - walk_db[bands // 3]


def _reverberation(rng: Rng, ear: Ear, power: np.ndarray) -> np.ndarray:
    from scipy.signal import lfilter

    kept = to_power(-60 / (rng.uniform(0.1, 1.3) * ear.tick_hz))
    return to_power(rng.uniform(-25, -3)) * lfilter([0, 1 - kept], [1, -kept], power, axis=0)


def _per_activation(ticks: np.ndarray, ear: Ear) -> np.ndarray:
    return ticks.reshape(-1, round(ear.tick_hz / ACTIVATION_HZ), ticks.shape[1]).mean(axis=1)
