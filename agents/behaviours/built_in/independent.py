"""A caller that ignores its neighbours: the control for every rule that doesn't."""

import math
from typing import Any

from ..base import Behaviour, trait


class Independent(Behaviour):
    """Calls in bouts, by its own clock alone. The defaults are modelling choices."""

    jitter: float = trait(0.05, low=0, high=1)
    """The standard deviation of the log of its interval. The median interval is `period_s`."""
    rest_chance: float = trait(0.0, low=0, high=1)
    """The chance that a call ends its bout. Bouts have one over this many calls, on average."""
    rest_s: float = trait(10.0, low=0, high=86_400)
    """The mean rest between bouts. None is shorter than half of this."""

    last_s: float = 0.0  # the start of its latest call
    due_s: float = 0.0
    spent_until_s: float = 0.0

    def start(self, senses: Any, actions: Any) -> None:
        cycle_s = self.period_s + self.rest_chance * self.rest_s
        self.due_s = senses.time_s + cycle_s * senses.uniform()

    def step(self, senses: Any, actions: Any) -> None:
        now_s = senses.time_s
        if now_s < self.last_s or now_s + senses.step_s <= self.due_s:
            return
        self.last_s = max(self.due_s, now_s + senses.tick_s)
        actions.call, actions.call_at_s = 1, self.last_s
        interval_s = self.period_s * math.exp(self.jitter * senses.normal())
        self.due_s = self.last_s + max(interval_s, senses.own_call_s + senses.step_s)
        if senses.uniform() < self.rest_chance:
            self.spent_until_s = self.last_s + self.rest_s / 2
            self.due_s += self.rest_s / 2 * (1 - math.log(1 - senses.uniform()))
