"""Aihara's phase oscillator (PMC5384602), with its coupling applied once for each call heard."""

import math
from typing import Any

from ..base import trait
from .excitable import Excitable


class Oscillator(Excitable):
    """Shifts its rhythm with every call that it hears."""

    coupling: float = trait(0.4, low=-1, high=1)
    """K in the shift K (sin p - gamma sin 2p) that a call heard at phase p gives."""
    gamma: float = trait(0.25, low=0, high=1)
    """From 1/6 to 1/2, three callers settle in thirds or two against one."""

    def step(self, senses: Any, actions: Any) -> None:
        self.get_excited(senses, actions)
        if senses.call_began and senses.time_s >= self.last_s:
            phase = 2 * math.pi * (1 - (self.due_s - senses.time_s) / self.cycle_s)
            shift = self.coupling * (math.sin(phase) - self.gamma * math.sin(2 * phase))
            self.due_s -= shift / (2 * math.pi) * self.cycle_s
        self.trigger_if_due(senses, actions)
