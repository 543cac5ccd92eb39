"""An animal's random draws."""

from enum import IntEnum

from ..core.jit import kernel
from ..core.random import branch
from ..core.records import Record


class Purpose(IntEnum):
    """What a random draw is for. Numbers are never reused, so that seeds keep their meaning."""

    EARS = 0
    REPEATS = 1
    HUSH = 3
    WANDER = 4
    PLACE = 7
    TRAITS = 8
    BIRTH = 9
    CHANCE = 11
    FOOD = 19
    VARIATION = 20
    LATENESS = 23


STREAMS = (32 + 2, 5, 6, 10)  # the purposes of a behaviour's draws; the first is of the next tick


@kernel
def draw_key(key: int, tick: int, purpose: int) -> int:
    return branch(key, tick * 32 + purpose)


@kernel
def chance(animal: Record, tick: int, purpose: Purpose) -> int:
    """The random key for this animal, tick and purpose."""
    return draw_key(animal.key, tick, purpose.value)
