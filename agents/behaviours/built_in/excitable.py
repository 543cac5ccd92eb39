"""Excitement: among rivals a male calls sooner, and ornaments his call."""

from typing import Any

from ..base import trait
from .caller import Caller


class Excitable(Caller):
    """A caller whom each call that he hears excites, if a rule calls `get_excited`."""

    excitability: float = trait(0.0, low=0, high=1)
    """The share of the way to full excitement that each call heard takes it. 0 keeps it calm."""
    calm_s: float = trait(20.0, low=0.1, high=3600)
    """The time constant with which excitement fades. A modelling choice."""
    hurry: float = trait(0.0, low=0, high=0.9)
    """The share by which full excitement shortens its period."""
    calm_bias: float = trait(0.0, low=-10, high=10)
    """Its `repeats_bias` when calm: below 0, it gives fewer repeats than its call's weights say."""
    excited_bias: float = trait(0.0, low=-10, high=10)
    """The same, when fully excited."""

    excitement: float = 0.0  # from 0 to 1

    def get_excited(self, senses: Any, actions: Any) -> None:
        self.excitement *= max(1 - senses.step_s / self.calm_s, 0.0)
        if senses.call_began:
            self.excitement += self.excitability * (1 - self.excitement)
        actions.repeats_bias = self.calm_bias + self.excitement * (
            self.excited_bias - self.calm_bias
        )

    def free_period_s(self) -> float:
        return self.period_s * (1 - self.hurry * self.excitement)
