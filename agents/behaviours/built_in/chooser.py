"""A receiver that weighs each call it hears, and makes for the best: a female, or a bat."""

import math
from typing import Any

from ..base import trait
from .rhythm import RhythmListener

_TURN_S = 0.5  # it asks for the turn that would face the goal in this time
_FACING_DEG = math.degrees(0.6)  # it sets off once it is this near to facing the goal
_SHARE_OF_WAY = 0.7  # of the guessed distance, covered for one call
_LEAST_REACHES = 2.0  # the least that it covers, or a very loud call would always seem at hand
_RECEDING_DB = 1.5  # a call this much quieter after approaching it is taken to be behind
_TRACE_S = 0.008  # an ornament shorter than this counts for less than a whole one
_TASTE, _AIM = 1, 2  # streams of draws
BRIDGE_S = 0.2  # its `attention.bridge_s` unless one is given, so that a slow trill is one call
_WIDTH_DB = 6.0  # what a call loses one width from the best
_TAIL_DB = 6.0  # a piece of a long call that is this much quieter is only its fading end

# Verdicts on a call, in the order of the tests
UNHEARD, QUIET, UNRECOGNISED, SHORT, SWEEP, PITCH, PULSES, ACCEPTED = range(8)


def shortfall_db(heard: float, best: float, width_oct: float) -> float:
    """A preference function: a parabola in octaves, or flat if nothing is `best`."""
    if best <= 0:
        return 0.0
    return _WIDTH_DB * (math.log2(max(heard, 1e-9) / best) / width_oct) ** 2


class Chooser(RhythmListener):
    """Weighs the calls that it hears, and approaches the best.

    A call's appeal, in dB, is its carrier's peak level plus noise, less what it loses by each
    preference function and by following another. It turns to a call that appeals more than the one
    it is following, after their ornaments and their callers' rates have been compared.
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
    best_pitch_hz: float = trait(0.0, low=0, high=100_000)
    """The centre of the carrier's power that it prefers, or 0 for none."""
    pitch_width_oct: float = trait(0.25, low=0.01, high=100)
    """How many octaves from that a call loses 6 dB. It loses 24 dB at twice as many."""
    pulse_width_oct: float = trait(0.4, low=0.01, high=100)
    """The same for `best_pulse_hz`."""
    best_length_s: float = trait(0.0, low=0, high=1000)
    """The call length that it prefers, or 0 for none. One over the natural range favours length."""
    length_width_oct: float = trait(0.6, low=0.01, high=100)
    """How many octaves from that a call loses 6 dB."""
    best_rate_hz: float = trait(0.0, low=0, high=100)
    """The calls a second that it prefers, or 0 for none. It times them only while it sits still."""
    rate_width_oct: float = trait(2.0, low=0.01, high=100)
    """How many octaves from that a caller loses 6 dB."""
    refuse_db: float = trait(24.0, low=0, high=1000)
    """It ignores a call that loses more than this by its pitch and pulse rate."""
    lead_db: float = trait(3.0, low=-100, high=100)
    """What a call loses by beginning just after one from another side."""
    lead_s: float = trait(0.3, low=0.001, high=100)
    """The time constant with which that fades with the lag."""
    join_s: float = trait(0.25, low=0, high=10)
    """Sounds from one side with shorter gaps share one draw of noise, so that a call gains nothing
    by coming in pieces."""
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
    near_m: float = trait(1.5, low=0.01, high=1e6)
    """It passes by any caller that it meets while it guesses its own to be farther than this."""
    cruise: float = trait(0.0, low=0, high=1)
    """The share of its top speed that it keeps up with no call to follow."""

    appeal_db: float = 0.0  # of the call that it is following, fading
    followed_db: float = 0.0  # that call's level
    ornament_s: float = 0.0
    goal_deg: float = 0.0
    set_out_m: float = 0.0  # with the next, on its own odometer
    stop_at_m: float = 0.0
    pitch_hz: float = 0.0  # of the last call that it heard, with the next three
    pulse_hz: float = 0.0
    length_s: float = 0.0
    rate_hz: float = 0.0

    _near_at_m: float = 0.0  # on its odometer
    _calls: int = 0  # that it has judged
    _verdict: int = UNHEARD  # the best so far, which explains a failure to choose
    _failing: float = 0.0  # the measure on which that call failed
    _accepted_s: float = -1e9  # when the last call that it accepted began, and where
    _accepted_deg: float = 0.0
    _followed_hz: float = 0.0  # the call rate of the one that it is following, if it is known
    _rival_hz: float = 0.0  # and of the last that lost to it
    _began_s: float = 0.0  # of the last call, with all that follows
    _ended_s: float = -1e9
    _level_db: float = 0.0
    _bearing_deg: float = 0.0
    _weighted_s: float = 0.0
    _ornament_s: float = 0.0
    _depth: float = 0.0
    _whole: bool = False
    _judged: int = UNHEARD
    _noise_db: float = 0.0
    _lag_s: float = 1e9
    _pieces: int = 0

    def step(self, senses: Any, actions: Any) -> None:
        if senses.call_began:
            self._began_s, self._pieces = senses.time_s, 0
        if self.best_pulse_hz > 0 and (senses.hearing_call or senses.call_ended):
            self.follow_pulses(senses)
        if senses.call_described:
            self.measure(senses)
            if self.accepts(senses):
                self.weigh(senses)
        self.appeal_db -= self.forget_db_per_s * senses.step_s
        self.approach(senses, actions)

    def measure(self, senses: Any) -> None:
        """Take in the call that has ended, or the latest piece of a long one."""
        gap_s = max(self._began_s - self._ended_s, 0.0)
        joined = gap_s < self.join_s and (
            self._pieces > 0 or self.is_same_side(senses, self._bearing_deg)
        )
        if not joined:
            self._noise_db = self.whim_db * senses.normal(_TASTE)
            follows = not self.is_same_side(senses, self._accepted_deg)
            self._lag_s = self._began_s - self._accepted_s if follows else 1e9
        # Only the last piece has the call's whole length, however little sound is left in it.
        is_tail = self._pieces > 0 and senses.call_level_db < self._level_db - _TAIL_DB
        if not (is_tail and self.best_length_s > 0):
            self._level_db, self.pitch_hz = senses.call_level_db, senses.call_pitch_hz
            self._bearing_deg = senses.heading_deg + senses.call_direction_deg
            self._weighted_s, self._ornament_s = senses.call_weighted_s, senses.call_ornament_s
        if self.best_pulse_hz > 0:
            self.pulse_hz, self._depth = self.pulse_rate(senses)
        if self.best_rate_hz > 0 and self._pieces == 0:
            direction_deg = senses.call_direction_deg
            self.rate_hz = self.call_rate(senses, self._began_s, direction_deg, self._level_db)
            if self.rate_hz == 0:  # having moved, it takes a louder call for the one it went to
                is_nearer = self._level_db >= self.followed_db
                self.rate_hz = self._followed_hz if is_nearer else self._rival_hz
        self.length_s, self._whole = senses.call_length_s, senses.hearing_call == 0
        self._ended_s = self._began_s + self.length_s
        self._calls += 1
        self._pieces += 1

    def pitch_and_pulses_db(self) -> tuple[float, float]:
        return (
            shortfall_db(self.pitch_hz, self.best_pitch_hz, self.pitch_width_oct),
            shortfall_db(self.pulse_hz, self.best_pulse_hz, self.pulse_width_oct),
        )

    def accepts(self, senses: Any) -> bool:
        pitch_db, pulses_db = self.pitch_and_pulses_db()
        verdict, measure = ACCEPTED, 0.0
        if self._level_db < self.respond_db:
            verdict, measure = QUIET, self._level_db
        elif senses.call_recognised <= 0:
            verdict = UNRECOGNISED
        elif self._weighted_s < self.shortest_s:
            verdict, measure = SHORT, self._weighted_s
        elif senses.call_sweep * self.sweep < self.sweep**2:
            verdict, measure = SWEEP, senses.call_sweep
        elif pitch_db + pulses_db > self.refuse_db:
            verdict = PITCH if pitch_db > min(pulses_db, self.refuse_db) else PULSES
            measure = self.pitch_hz if verdict == PITCH else self.pulse_hz
        if verdict > self._verdict or (verdict == self._verdict and measure > self._failing):
            self._verdict, self._failing = verdict, measure
        self._judged = verdict
        return verdict == ACCEPTED

    def appeal(self) -> float:
        pitch_db, pulses_db = self.pitch_and_pulses_db()
        length_db = shortfall_db(self.length_s, self.best_length_s, self.length_width_oct)
        if not self._whole:  # it may yet go on, or be a chorus that never pauses
            length_db = min(length_db, 2 * _WIDTH_DB)
        late_db = self.lead_db * math.exp(-self._lag_s / self.lead_s)
        return self._level_db + self._noise_db - pitch_db - pulses_db - length_db - late_db

    def advantage(self) -> float:
        """What the call gains by comparison with the one that it is following, in dB."""
        larger_s = max(self._ornament_s, self.ornament_s, _TRACE_S)
        gain_db = self.ornament_db * (self._ornament_s - self.ornament_s) / larger_s
        if self.rate_hz > 0 and self._followed_hz > 0:
            gain_db += shortfall_db(self._followed_hz, self.best_rate_hz, self.rate_width_oct)
            gain_db -= shortfall_db(self.rate_hz, self.best_rate_hz, self.rate_width_oct)
        return gain_db

    def weigh(self, senses: Any) -> None:
        """Set out for the call, if it beats the one remembered."""
        level_db, appeal_db = self._level_db, self.appeal()
        self._accepted_s, self._accepted_deg = self._began_s, self._bearing_deg
        if appeal_db + self.advantage() < self.appeal_db:
            self._rival_hz = self.rate_hz
            return
        bearing_deg = self._bearing_deg
        if senses.distance_m > self.set_out_m and level_db < self.followed_db - _RECEDING_DB:
            bearing_deg = 2 * senses.heading_deg + 180 - bearing_deg  # front and back sound alike
        self.goal_deg = bearing_deg + self.aim_error_deg * senses.normal(_AIM)
        self.appeal_db, self.followed_db = appeal_db, level_db
        self.ornament_s, self._followed_hz = self._ornament_s, self.rate_hz
        guess_m = 0.5 * 10.0 ** ((self.expect_db - level_db) / 20.0)
        way_m = max(_SHARE_OF_WAY * guess_m, _LEAST_REACHES * self.reach_m)
        self.set_out_m = senses.distance_m
        self._near_at_m = senses.distance_m + guess_m - self.near_m
        self.stop_at_m = senses.distance_m + min(way_m, self.bout_m)

    def approach(self, senses: Any, actions: Any) -> None:
        """Turn toward the goal, and go once facing it."""
        way_m = self.stop_at_m - senses.distance_m
        pace, actions.turn = 0.0, 0.0
        if way_m > 0:
            off_deg = self.goal_deg - senses.heading_deg + 180
            off_deg = off_deg - 360 * math.floor(off_deg / 360) - 180  # quicker than %
            actions.turn = off_deg / _TURN_S / self.turn_deg_per_s
            braking = min(1.0, 0.2 + way_m / _TURN_S / self.speed_m_per_s)
            pace = max(0.0, 1 - abs(off_deg) / _FACING_DEG) * braking
        # Under a high perch her caller seems far, so she passes by only those whom she bumps into.
        actions.pass_by = 0.5 if senses.distance_m < self._near_at_m else 0.0
        actions.speed = max(pace, self.cruise)
