"""Hearing rhythm: the rate of the pulses within a call, and the rate of a caller's calls."""

import math
from typing import Any

import numpy as np

from ..base import Behaviour, trait

OCTAVES = 2  # the pulse rates that it can measure, either side of its best
FASTEST = 0.45  # of its activation rate; a faster pulse would pass for a slower one
READINGS_PER_PULSE = 5  # enough to tell its best pulse rate from twice that

_PER_OCTAVE = 6
_FILTERS = 2 * OCTAVES * _PER_OCTAVE + 1
_SHARPNESS = 5.0  # a filter's rate over its bandwidth
_FLANK = _PER_OCTAVE // 2  # a peak stands out from the filters within half an octave
_PROMINENT = 1.6  # by this ratio of power
_FUNDAMENTAL = 0.4  # of the strongest peak's power, for a slower one to be preferred
_FEWEST_PULSES = 3.0  # the outline of a single note has a ripple of fewer
_POLE_X, _POLE_Y, _X, _Y, _POWER = range(5)

_RECENT = 8  # calls
_TIME, _SINE, _LEVEL = range(3)
_SAME_SINE, _SAME_DB = 0.25, 4.0  # between two calls that it takes for one caller's
_STILL_DEG, _STILL_M = 5.0, 0.05


class RhythmListener(Behaviour):
    """Measures pulse rate with a bank of resonators on the level at its ears, and call rate from
    the times of calls that come from one side at one level."""

    best_pulse_hz: float = trait(0.0, low=0, high=1000)
    """The pulse rate that it prefers, or 0 for none. `activation_hz` should be 5 times this."""
    pulse_depth: float = trait(0.05, low=0, high=1)
    """The shallowest pulsing that it takes for pulses: the RMS of the ripple over that of the
    whole. A sine that falls to silence has 0.58."""

    _amplitude: float = 0.0  # at the last reading
    _energy: float = 0.0
    _filters: np.ndarray = np.zeros((5, _FILTERS))
    _recent: np.ndarray = np.zeros((3, _RECENT))
    _faced_deg: float = 0.0  # at the last call, with its odometer
    _gone_m: float = 0.0

    def filter_hz(self, number: float) -> float:
        return self.best_pulse_hz * 2.0 ** (number / _PER_OCTAVE - OCTAVES)

    def follow_pulses(self, senses: Any) -> None:
        """Once an activation, from a call's beginning until it has ended."""
        bank = self._filters
        if senses.call_began:
            self._amplitude = self._energy = 0.0
            for k in range(_FILTERS):
                angle = math.tau * min(self.filter_hz(k) * senses.step_s, 0.5)
                radius = math.exp(-angle / (2 * _SHARPNESS))
                bank[_POLE_X, k] = radius * math.cos(angle)
                bank[_POLE_Y, k] = radius * math.sin(angle)
                bank[_X, k] = bank[_Y, k] = bank[_POWER, k] = 0.0
        amplitude = 10.0 ** (senses.level_db / 20)
        change, self._amplitude = amplitude - self._amplitude, amplitude
        self._energy += amplitude**2
        for k in range(_FILTERS):
            x = bank[_POLE_X, k] * bank[_X, k] - bank[_POLE_Y, k] * bank[_Y, k] + change
            y = bank[_POLE_Y, k] * bank[_X, k] + bank[_POLE_X, k] * bank[_Y, k]
            bank[_X, k], bank[_Y, k] = x, y
            bank[_POWER, k] += x * x + y * y

    def _share(self, k: int, step_s: float) -> float:
        """Of the call's power, the share that pulses at one filter's rate."""
        bank, angle = self._filters, math.tau * min(self.filter_hz(k) * step_s, 0.5)
        radius = math.exp(-angle / (2 * _SHARPNESS))
        ringing = (bank[_X, k] ** 2 + bank[_Y, k] ** 2) * radius**2 / (1 - radius**2)
        gain = 2 * math.sin(angle / 2) / (1 - radius)
        return 2 * (bank[_POWER, k] + ringing) / gain**2 / max(self._energy, 1e-30)

    def _peak(self, k: int, senses: Any) -> float:
        """That share, if the filter stands out from those around it, or else 0."""
        hz, own = self.filter_hz(k), self._share(k, senses.step_s)
        if hz * senses.step_s > FASTEST or hz * senses.call_length_s < _FEWEST_PULSES:
            return 0.0
        for way in (-1, 1):
            least = own
            for apart in range(1, _FLANK + 1):
                other = self._share(min(max(k + way * apart, 0), _FILTERS - 1), senses.step_s)
                if other > own:
                    return 0.0
                least = min(least, other)
            if own < _PROMINENT * least:
                return 0.0
        return own

    def pulse_rate(self, senses: Any) -> tuple[float, float]:
        """Pulses a second in the call so far, or 0 if it can follow none; and their depth."""
        found, strongest = 0, 0.0
        for k in range(_FILTERS - 2, 0, -1):
            share = self._peak(k, senses)
            if share > max(_FUNDAMENTAL * strongest, self.pulse_depth**2):
                found, strongest = k, max(strongest, share)
        if not found:
            return 0.0, 0.0
        below = math.log(self._share(found - 1, senses.step_s))
        at = math.log(self._share(found, senses.step_s))
        above = math.log(self._share(found + 1, senses.step_s))
        shift = 0.5 * (above - below) / max(2 * at - above - below, 1e-9)
        return self.filter_hz(found + shift), math.exp(at / 2)

    def call_rate(self, senses: Any, began_s: float, direction_deg: float, db: float) -> float:
        """Calls a second, from the last one like this; or 0 if it has moved since that."""
        recent, sine = self._recent, math.sin(math.radians(direction_deg))
        turned = abs(senses.heading_deg - self._faced_deg) > _STILL_DEG
        moved, oldest, last_s = turned or senses.distance_m > self._gone_m + _STILL_M, 0, 0.0
        for k in range(_RECENT):
            if moved:
                recent[_TIME, k] = 0.0
            if recent[_TIME, k] < recent[_TIME, oldest]:
                oldest = k
            alike = abs(recent[_SINE, k] - sine) < _SAME_SINE
            if alike and abs(recent[_LEVEL, k] - db) < _SAME_DB and recent[_TIME, k] < began_s:
                last_s = max(last_s, recent[_TIME, k])
        recent[_TIME, oldest], recent[_SINE, oldest], recent[_LEVEL, oldest] = began_s, sine, db
        self._faced_deg, self._gone_m = senses.heading_deg, senses.distance_m
        return 1 / (began_s - last_s) if last_s > 0 else 0.0

    def is_same_side(self, senses: Any, bearing_deg: float) -> bool:
        """Whether the call could come from this compass bearing, for all that two ears can tell."""
        expected = math.sin(math.radians(bearing_deg - senses.heading_deg))
        return abs(math.sin(math.radians(senses.call_direction_deg)) - expected) < _SAME_SINE
