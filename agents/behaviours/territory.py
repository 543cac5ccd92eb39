"""Dear enemies: a male ties each call that he hears to its place, in an associative memory.

A call's pitch and length become one pattern of +1 and -1, and its direction and loudness another.
Similar values give similar patterns, and values further apart than his acuity give unrelated ones.
He challenges a pair that the memory doesn't hold, and every hearing stores it a little more.
"""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np

from ...core.jit import kernel
from ...core.random import branch, normal, uniform
from ...core.records import Record, record
from ...core.settings import Settings
from ..bam.kernels import match, store_pair
from ..perception.call_features import bearing_of
from ..traits import Trait, Within

CALL_UNITS, PLACE_UNITS = 64, 32
_OWN_TAIL_S = 0.1  # a sound that begins this soon after his own call is only the end of one

TERRITORY = record(last_direction="f4", last_level_db="f4")


class TerritorySettings(Settings):
    """A classic caller's memory of his neighbours. The defaults are modelling choices."""

    defends: bool = False
    """Whether he judges the calls that he hears. A challenge is logged, and costs energy."""
    habituation: Annotated[Trait, Within(0, 1)] = 0.5
    """The share of a pair's unfamiliarity that one hearing removes. 0 switches the memory off."""
    tolerance: Annotated[Trait, Within(-1, 1)] = 0.65
    """He challenges a call whose match with his memory is below this."""
    pitch_acuity: Annotated[Trait, Within(0.001, 10)] = 0.035
    """The relative difference in pitch that halves the match of two calls."""
    length_acuity: Annotated[Trait, Within(0.001, 10)] = 0.07
    """The same, for their lengths."""
    direction_acuity_deg: Annotated[Trait, Within(0.1, 360)] = 12.0
    """The same, for directions."""
    level_acuity_db: Annotated[Trait, Within(0.1, 1000)] = 3.0
    """The same, for loudness, which is all that tells him distance."""
    waver_db: Annotated[Trait, Within(0, 100)] = 0.4
    """If the difference between his ears varies more than this in a call, he takes it for two
    callers at once and lets it pass. It should be above what `ears.jitter_db` alone causes."""
    shuffled: bool = False
    """A control: he stores each call with the place of the one before it."""


class Memories(NamedTuple):
    associations: np.ndarray  # (slots, CALL_UNITS, PLACE_UNITS)
    calls: np.ndarray  # (slots, CALL_UNITS) the pair being judged
    sites: np.ndarray  # (slots, PLACE_UNITS)


def memory_shapes(slots: int) -> dict[str, tuple[tuple[int, ...], Any]]:
    return {
        "associations": ((slots, CALL_UNITS, PLACE_UNITS), np.float32),
        "calls": ((slots, CALL_UNITS), np.float32),
        "sites": ((slots, PLACE_UNITS), np.float32),
    }


@kernel
def forget(memories: Memories, slot: int) -> None:
    for i in range(CALL_UNITS):
        for j in range(PLACE_UNITS):
            memories.associations[slot, i, j] = 0.0


@kernel
def _encode(patterns: np.ndarray, slot: int, key: int, values: tuple[float, float, float]) -> None:
    """Each unit is a square wave along a random direction in the space of the values."""
    for unit in range(patterns.shape[1]):
        own, phase = branch(key, unit), 0.0
        for axis in range(len(values)):
            phase += values[axis] * normal(branch(own, 1 + axis))
        patterns[slot, unit] = 1.0 if (phase / (2 * math.pi) + uniform(own)) % 1.0 < 0.5 else -1.0


@kernel
def is_clear(animal: Record, now_s: float) -> bool:
    """Whether he heard the whole of the call that has ended, and from one direction."""
    call = animal.impression
    if now_s - call.seconds < animal.attention.own_until_s + _OWN_TAIL_S:
        return False
    variance = call.side_squared / call.weight - (call.side / call.weight) ** 2
    return variance <= animal.traits.waver_db**2


@kernel
def judge(
    memories: Memories, slot: int, animal: Record, octaves_per_band: float, shuffled: bool
) -> bool:
    """Whether he challenges the call that has ended. Either way he gets more used to it."""
    call, traits, mind = animal.impression, animal.traits, animal.territory
    pitch = call.band / call.weight * octaves_per_band * math.log(2) / traits.pitch_acuity
    length = math.log(call.seconds) / traits.length_acuity
    _encode(memories.calls, slot, animal.key, (pitch, length, 0.0))
    direction = bearing_of(animal, call.side / call.weight)
    level_db = 10.0 * math.log10(call.carrier / call.seconds)
    radius, amount, strange = 1 / math.radians(traits.direction_acuity_deg), 0.0, False
    for again in range(1 + shuffled):
        angle = mind.last_direction if again else direction
        nearness = (mind.last_level_db if again else level_db) / traits.level_acuity_db
        place = (radius * math.cos(angle), radius * math.sin(angle), nearness)
        _encode(memories.sites, slot, ~animal.key, place)
        known = match(memories.associations, slot, memories.calls, memories.sites, slot)
        amount = traits.habituation * (1 - known)
        strange = strange if again else known < traits.tolerance
    store_pair(memories.associations, slot, memories.calls, memories.sites, slot, amount)
    mind.last_direction, mind.last_level_db = direction, level_db
    animal.tallies.judged += 1
    animal.tallies.challenges += strange
    return strange
