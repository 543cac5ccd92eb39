"""Mutual excitation, as among moss frogs: one call sets off another, and so a bout spreads."""

import math
from typing import Any

from ..base import trait
from .independent import Independent


class Exciter(Independent):
    """Calls in bouts, and answers the calls that it hears. The defaults are modelling choices."""

    rest_chance: float = 0.1
    answer_chance: float = trait(0.8, low=0, high=1)
    """The chance that a call that it hears brings its own next call forward."""
    latency_s: float = trait(0.15, low=0, high=86_400)
    """The median time from hearing that call begin to its answer."""
    latency_jitter: float = trait(0.3, low=0, high=1)
    """The standard deviation of the log of that time."""
    refractory_s: float = trait(1.0, low=0, high=86_400)
    """It answers no call this soon after the start of its own, nor early in a rest."""

    def step(self, senses: Any, actions: Any) -> None:
        ready_s = max(self.last_s + self.refractory_s, self.spent_until_s)
        if senses.call_began and senses.time_s >= ready_s and senses.uniform() < self.answer_chance:
            latency_s = self.latency_s * math.exp(self.latency_jitter * senses.normal())
            self.due_s = min(self.due_s, senses.time_s + latency_s)
        super().step(senses, actions)
