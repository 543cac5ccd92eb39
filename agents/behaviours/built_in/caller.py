"""What the classic callers share: a timer that triggers one call in each cycle."""

from typing import Any

from ..base import Behaviour, trait


class Caller(Behaviour):
    """Calls every `period_s`. A rule moves `due_s`, and then calls `trigger_if_due`."""

    jitter: float = trait(0.05, low=0, high=0.3)
    """The standard deviation of its period from call to call, as a share of the period."""
    effector_s: float = trait(0.05, low=0, high=10)
    """The delay from triggering a call to its start. A triggered call always goes out."""

    last_s: float = 0.0  # the start of its latest call
    due_s: float = 0.0
    cycle_s: float = 0.0  # the free period of the cycle under way

    def start(self, senses: Any, actions: Any) -> None:
        self.cycle_s = self.period_s
        self.due_s = senses.time_s + self.period_s * senses.uniform()
        self.last_s = self.due_s - self.period_s

    def free_period_s(self) -> float:
        return self.period_s

    def trigger_if_due(self, senses: Any, actions: Any) -> None:
        """Commit to the next call if waiting one more activation would make it late."""
        now_s = senses.time_s
        if now_s >= self.last_s and now_s + senses.step_s + self.effector_s > self.due_s:
            self.last_s = max(self.due_s, now_s + senses.tick_s)
            actions.call, actions.call_at_s = 1, self.last_s
            wobble = min(max(senses.normal(), -3.0), 3.0)
            self.cycle_s = self.free_period_s() * (1 + self.jitter * wobble)
            self.due_s = self.last_s + self.cycle_s
