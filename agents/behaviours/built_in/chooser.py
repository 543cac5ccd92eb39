"""A receiver that weighs each call it hears, and makes for the best: a female, or a bat."""

import math
from typing import Any

from ..base import Behaviour, trait

_TURN_S = 0.5  # it asks for the turn that would face the goal in this time
_FACING_DEG = math.degrees(0.6)  # it sets off once it is this near to facing the goal
_SHARE_OF_WAY = 0.7  # of the guessed distance, covered for one call
_LEAST_REACHES = 2.0  # the least that it covers, or a very loud call would always seem at hand
_RECEDING_DB = 1.5  # a call this much quieter after approaching it is taken to be behind
_TRACE_S = 0.008  # an ornament shorter than this counts for less than a whole one
_TASTE, _AIM = 1, 2  # streams of draws


class Chooser(Behaviour):
    """Weighs the calls that it hears, and approaches the best.

    A call's appeal, in dB, is its carrier's peak level plus noise. It turns to a call that appeals
    more than the one it is following, after their ornaments have been compared by ratio.
    """

    chooses = True

    respond_db: float = trait(40.0, low=0, high=140)
    """The quietest carrier that it approaches, in dB SPL."""
    shortest_s: float = trait(0.0, low=0, high=1)
    """The shortest carrier that it approaches. Each moment counts by its relative amplitude."""
    sweep: float = trait(0.0, low=-20, high=20)
    """If not 0, the carrier must fall (negative) or rise at least this many octaves a second."""
    ornament_db: float = trait(0.0, low=-100, high=100)
    """The advantage of a call with an ornament over a plain one. Of two with ornaments, the larger
    has this times (1 - smaller / larger)."""
    whim_db: float = trait(2.0, low=0, high=100)
    """The standard deviation of the noise in a call's appeal."""
    forget_db_per_s: float = trait(1.5, low=0, high=1000)
    """How fast the appeal of the call that it is following fades."""
    aim_error_deg: float = trait(20.0, low=0, high=180)
    """The standard deviation of its aim. 20 gives the mean miss of green treefrogs, 16."""
    expect_db: float = trait(84.0, low=0, high=140)
    """The peak level at 0.5 m that it expects of a caller, from which it guesses the distance."""
    bout_m: float = trait(0.8, low=0.01, high=1000)
    """The farthest that it moves for one call."""
    cruise: float = trait(0.0, low=0, high=1)
    """The share of its top speed that it keeps up with no call to follow."""

    appeal_db: float = 0.0  # of the call that it is following, fading
    followed_db: float = 0.0  # that call's level
    ornament_s: float = 0.0
    goal_deg: float = 0.0
    set_out_m: float = 0.0  # with the next, on its own odometer
    stop_at_m: float = 0.0

    def step(self, senses: Any, actions: Any) -> None:
        if senses.call_described and self.accepts(senses):
            self.weigh(senses)
        self.appeal_db -= self.forget_db_per_s * senses.step_s
        self.approach(senses, actions)

    def accepts(self, senses: Any) -> bool:
        return (
            senses.call_recognised > 0
            and senses.call_level_db >= self.respond_db
            and senses.call_sweep * self.sweep >= self.sweep**2
            and senses.call_weighted_s >= self.shortest_s
        )

    def weigh(self, senses: Any) -> None:
        """Set out for the call that has ended, if it beats the one remembered."""
        level_db, ornament_s = senses.call_level_db, senses.call_ornament_s
        appeal_db = level_db + self.whim_db * senses.normal(_TASTE)
        larger_s = max(ornament_s, self.ornament_s, _TRACE_S)
        if (
            appeal_db + self.ornament_db * (ornament_s - self.ornament_s) / larger_s
            < self.appeal_db
        ):
            return
        bearing_deg = senses.call_direction_deg
        if senses.distance_m > self.set_out_m and level_db < self.followed_db - _RECEDING_DB:
            bearing_deg = 180 - bearing_deg  # two ears can't tell front from back
        self.goal_deg = senses.heading_deg + bearing_deg + self.aim_error_deg * senses.normal(_AIM)
        self.appeal_db, self.followed_db, self.ornament_s = appeal_db, level_db, ornament_s
        guess_m = 0.5 * 10.0 ** ((self.expect_db - level_db) / 20.0)
        way_m = max(_SHARE_OF_WAY * guess_m, _LEAST_REACHES * self.reach_m)
        self.set_out_m = senses.distance_m
        self.stop_at_m = senses.distance_m + min(way_m, self.bout_m)

    def approach(self, senses: Any, actions: Any) -> None:
        """Turn toward the goal, and go once facing it."""
        way_m = self.stop_at_m - senses.distance_m
        pace, actions.turn = 0.0, 0.0
        if way_m > 0:
            off_deg = (self.goal_deg - senses.heading_deg + 180) % 360 - 180
            actions.turn = off_deg / _TURN_S / self.turn_deg_per_s
            braking = min(1.0, 0.2 + way_m / _TURN_S / self.speed_m_per_s)
            pace = max(0.0, 1 - abs(off_deg) / _FACING_DEG) * braking
        actions.speed = max(pace, self.cruise)
