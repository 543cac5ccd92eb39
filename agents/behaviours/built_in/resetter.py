"""Greenfield's inhibitory resetting (doi 10.1098/rspb.1997.0188)."""

from typing import Any

from ..base import trait
from .excitable import Excitable


class Resetter(Excitable):
    """Keeps time; a neighbour's call holds up its own."""

    reset_slope: float = trait(0.2, low=0, high=1)
    """s in T' = T + s d + (h - c), for a call of length h heard d after its own, of length c. Low
    values alternate."""

    rebound_s: float = 0.0  # from the end of the heard call to its own next

    def step(self, senses: Any, actions: Any) -> None:
        self.get_excited(senses, actions)
        now_s = senses.time_s
        if not senses.hearing_call:  # however late its call is, it waits for a gap
            self.trigger_if_due(senses, actions)
        elif now_s >= self.last_s:
            if senses.call_began:
                head_start_s = (1 - self.reset_slope) * (now_s - self.last_s)
                self.rebound_s = self.cycle_s - senses.own_call_s - head_start_s
            self.due_s = now_s + max(self.rebound_s, self.effector_s)
