"""Dear enemies: a male ties each call that he hears to its place, in an associative memory.

A call's pitch and length become one pattern of +1 and -1, and its direction and loudness another.
Similar values give similar patterns, and values further apart than his acuity give unrelated ones.
He challenges a pair that the memory doesn't hold, and every hearing stores it a little more.
"""

import math
from typing import Any

import numpy as np

from ....core.jit import entry
from ....core.random import branch, normal, uniform
from ...bam.kernels import match, store_pair
from ..base import Behaviour, trait
from .oscillator import Oscillator
from .resetter import Resetter

CALL_UNITS, PLACE_UNITS = 64, 32
_OWN_TAIL_S = 0.1  # a sound that begins this soon after his own call is only the end of one


@entry
def _encode(pattern: np.ndarray, code: int, values: tuple[float, float, float]) -> None:
    """Each unit is a square wave along a random direction in the space of the values."""
    for unit in range(pattern.shape[1]):
        own, phase = branch(code, unit), 0.0
        for axis in range(len(values)):
            phase += values[axis] * normal(branch(own, 1 + axis))
        pattern[0, unit] = 1.0 if (phase / (2 * math.pi) + uniform(own)) % 1.0 < 0.5 else -1.0


@entry
def _recall(memory: np.ndarray, call: np.ndarray, place: np.ndarray, habituation: float) -> float:
    """How well the memory held the pair, which it then holds better."""
    known = match(memory, 0, call, place, 0)
    store_pair(memory, 0, call, place, 0, habituation * (1 - known))
    return known


class Defender(Behaviour):
    """Judges each call that he hears, whatever the rule by which he calls."""

    habituation: float = trait(0.5, low=0, high=1)
    """The share of a pair's unfamiliarity that one hearing removes. 0 switches the memory off."""
    tolerance: float = trait(0.65, low=-1, high=1)
    """He challenges a call whose match with his memory is below this."""
    pitch_acuity: float = trait(0.035, low=0.001, high=10)
    """The relative difference in pitch that halves the match of two calls."""
    length_acuity: float = trait(0.07, low=0.001, high=10)
    """The same, for their lengths."""
    direction_acuity_deg: float = trait(12.0, low=0.1, high=360)
    """The same, for directions."""
    level_acuity_db: float = trait(3.0, low=0.1, high=1000)
    """The same, for loudness, which is all that tells him distance."""
    waver_db: float = trait(0.4, low=0, high=100)
    """If the difference between his ears varies more than this in a call, he takes it for two
    callers at once and lets it pass. It should be above what `ears.jitter_db` alone causes."""
    shuffled: bool = trait(False, low=0, high=1)
    """A control: he stores each call with the place of the one before it."""

    last_direction_deg: float = 0.0
    last_level_db: float = 0.0
    _code: int = 0  # of his own patterns
    _call = np.zeros((1, CALL_UNITS), np.float32)
    _place = np.zeros((1, PLACE_UNITS), np.float32)
    _memory = np.zeros((1, CALL_UNITS, PLACE_UNITS), np.float32)

    def start(self, senses: Any, actions: Any) -> None:
        self._code = int(senses.uniform(3) * 2**53)
        super().start(senses, actions)

    def step(self, senses: Any, actions: Any) -> None:
        if senses.call_described:
            length_s = senses.call_length_s + self.bridge_s  # until he knew that it was over
            whole = senses.since_own_call_s >= length_s + _OWN_TAIL_S
            if whole and senses.call_waver_db <= self.waver_db:
                actions.challenge = 1 if self.is_strange(senses, length_s) else -1
        super().step(senses, actions)

    def is_strange(self, senses: Any, length_s: float) -> bool:
        """Either way he gets more used to it."""
        pitch = math.log(senses.call_pitch_hz / senses.bands_hz[0]) / self.pitch_acuity
        _encode(self._call, self._code, (pitch, math.log(length_s) / self.length_acuity, 0.0))
        direction_deg = senses.heading_deg + senses.call_mean_direction_deg
        level_db = senses.call_mean_db - self.threshold_db
        known = self.recall(direction_deg, level_db, 0.0 if self.shuffled else self.habituation)
        if self.shuffled:
            self.recall(self.last_direction_deg, self.last_level_db, self.habituation)
        self.last_direction_deg, self.last_level_db = direction_deg, level_db
        return known < self.tolerance

    def recall(self, direction_deg: float, level_db: float, habituation: float) -> float:
        angle, radius = math.radians(direction_deg), 1 / math.radians(self.direction_acuity_deg)
        place = radius * math.cos(angle), radius * math.sin(angle), level_db / self.level_acuity_db
        _encode(self._place, ~self._code, place)
        return _recall(self._memory, self._call, self._place, habituation)


class Territorial(Defender, Resetter):
    """A resetter who learns his neighbours, and challenges strange calls."""


class TerritorialOscillator(Defender, Oscillator):
    """An oscillator who learns his neighbours, and challenges strange calls."""
