"""A receiver that weighs each call it hears, and makes for the best: a female, or a bat."""

import math
from typing import Annotated

from ...core.jit import kernel
from ...core.random import normal
from ...core.records import Record, record
from ...core.settings import Settings
from ..perception.ears import Frequency
from ..perception.senses import Purpose, chance
from ..traits import Trait, Within

_TURN_S = 0.5  # it asks for the turn that would face the goal in this time
_SHARE_OF_WAY = 0.7  # of the guessed distance, covered for one call
_LEAST_REACHES = 2.0  # the least that it covers, or a very loud call would always seem at hand
_RECEDING_DB = 1.5  # a call this much quieter after approaching it is taken to be behind
_TRACE_S = 0.008  # an ornament shorter than this counts for less than a whole one

CHOOSER = record(
    best="f4",  # the worth of the call that it is following, fading
    level_db="f4",  # of that call, with the next one
    ornament_s="f4",
    waited_s="f4",
    goal="f4",  # a heading
    stop_at_m="f4",  # on its own odometer
    set_out_m="f4",
)


class ChooserSettings(Settings):
    """What a `chooser` listens for. The defaults are modelling choices.

    A call's worth, in dB, is its carrier's peak level plus noise. It turns to a call that is worth
    more than the one it is following, after their ornaments have been compared by ratio.
    """

    carrier_hz: tuple[Frequency, Frequency] = (10.0, 100_000.0)
    """The range in which a call must have sound."""
    respond_db: Annotated[Trait, Within(0, 140)] = 40.0
    """The quietest carrier that it approaches, in dB SPL."""
    shortest_s: Annotated[Trait, Within(0, 1)] = 0.0
    """The shortest carrier that it approaches. Each moment counts by its relative amplitude."""
    sweep: Annotated[Trait, Within(-20, 20)] = 0.0
    """If not 0, the carrier must fall (negative) or rise at least this many octaves a second."""
    ornament_hz: tuple[Frequency, Frequency] = (10.0, 100_000.0)
    """The range of an ornament, such as the túngara's chuck. Its size is the time for which it
    stands out from the rest of the carrier's range, times the share that `ears.tuning` lets in."""
    ornament_db: Annotated[Trait, Within(-100, 100)] = 0.0
    """The advantage of a call with an ornament over a plain one. Of two with ornaments, the larger
    has this times (1 - smaller / larger)."""
    whim_db: Annotated[Trait, Within(0, 100)] = 2.0
    """The standard deviation of the noise in a call's worth."""
    forget_db_per_s: Annotated[Trait, Within(0, 1000)] = 1.5
    """How fast the worth of the call that it is following fades."""
    aim_error_deg: Annotated[Trait, Within(0, 180)] = 20.0
    """The standard deviation of its aim. 20 gives the mean miss of green treefrogs, 16."""
    expect_db: Annotated[Trait, Within(0, 140)] = 84.0
    """The peak level at 0.5 m that it expects of a caller, from which it guesses the distance."""
    bout_m: Annotated[Trait, Within(0.01, 1000)] = 0.8
    """The farthest that it moves for one call."""
    cruise: Annotated[Trait, Within(0, 1)] = 0.0
    """The share of its top speed that it keeps up with no call to follow."""
    wait_s: Annotated[Trait, Within(0, 86_400)] = 0.0
    """How long it listens before it may first move, as under the funnel of a playback test."""


@kernel
def weigh(animal: Record, octaves_per_band: float, tick: int) -> None:
    """Judge the call that has ended, and set out for it if it beats the one remembered."""
    mind, call, traits = animal.chooser, animal.impression, animal.traits
    level_db = 10.0 * math.log10(call.peak) + traits.threshold_db
    spread = call.weight * call.time_squared - call.time**2
    slope = (call.weight * call.time_band - call.time * call.band) / max(spread, 1e-12)
    if level_db < traits.respond_db or slope * octaves_per_band * traits.sweep < traits.sweep**2:
        return
    if call.weight < traits.shortest_s * traits.activation_hz * math.sqrt(call.peak):
        return
    worth = level_db + traits.whim_db * normal(chance(animal, tick, Purpose.TASTE))
    larger_s = max(call.ornament_s, mind.ornament_s, _TRACE_S)
    if worth + traits.ornament_db * (call.ornament_s - mind.ornament_s) / larger_s < mind.best:
        return
    heading, walked_m = animal.body.heading, animal.tallies.distance_m
    bearing = math.atan2(call.north, call.east)
    if walked_m > mind.set_out_m and level_db < mind.level_db - _RECEDING_DB:
        bearing = 2 * heading + math.pi - bearing  # two ears can't tell front from back
    guess_m = 0.5 * 10.0 ** ((traits.expect_db - level_db) / 20.0)
    miss = math.radians(traits.aim_error_deg) * normal(chance(animal, tick, Purpose.AIM))
    mind.best, mind.level_db, mind.goal = worth, level_db, bearing + miss
    mind.ornament_s, mind.set_out_m = call.ornament_s, walked_m
    way_m = max(_SHARE_OF_WAY * guess_m, _LEAST_REACHES * traits.reach_m)
    mind.stop_at_m = walked_m + min(way_m, traits.bout_m)


@kernel
def approach(animal: Record, step_s: float) -> None:
    """Turn toward the goal, and go once facing it."""
    mind, traits = animal.chooser, animal.traits
    mind.best -= traits.forget_db_per_s * step_s
    way_m = mind.stop_at_m - animal.tallies.distance_m
    pace, turn = 0.0, 0.0
    if mind.waited_s < traits.wait_s:
        mind.waited_s += step_s
        animal.actions.speed, animal.actions.turn = -1.0, 0.0
        return
    if way_m > 0:
        off = (mind.goal - animal.body.heading + math.pi) % (2 * math.pi) - math.pi
        turn = min(max(off / _TURN_S / math.radians(traits.turn_deg_per_s), -1.0), 1.0)
        pace = max(0.0, 1 - abs(off) / 0.6) * min(1.0, 0.2 + way_m / _TURN_S / traits.speed_m_per_s)
    animal.actions.speed = 2 * max(pace, traits.cruise) - 1
    animal.actions.turn = turn
