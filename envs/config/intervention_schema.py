"""An entry of a scenario's `interventions`."""

from typing import Annotated, Self

from pydantic import Field, field_validator, model_validator

from ...core.errors import suggest
from ...core.settings import Settings
from .placement import Point

MAX_INTERVENTIONS = 8000  # so that a run's scenario.toml stays small enough to be read
STEERED_ACTIONS = ("speed", "turn", "call", "pitch")
FOR_SPEAKERS = ("position_m", "present")


class Intervention(Settings):
    """A change that is made to every world at one time."""

    time_s: float = Field(ge=0, le=1e9)
    """When, to the nearest tick."""
    who: Annotated[int, Field(ge=0)] | str = Field(union_mode="left_to_right")
    """An animal's number, or the name of a group or a speaker."""
    position_m: Point | None = None
    """Put it here."""
    present: bool | None = None
    """Take it out of the world, or put it back."""
    activation_hz: float | None = Field(None, ge=0.01)
    """Its activation rate from now on."""
    deaf: bool | None = None
    """Stop its ears, or unstop them."""
    steer: dict[str, Annotated[float, Field(ge=-1, le=1)]] | bool | None = None
    """Actions that replace its own, such as {speed = 1, turn = -0.5, call = 1}, until false gives
    them back. Those left out are at rest. Its reflexes still work."""

    @field_validator("steer")
    @classmethod
    def _actions_exist(cls, steer: dict | bool | None) -> dict | bool | None:
        if steer is True:
            raise ValueError("give its actions, such as {speed = 1}, or false")
        for name in steer or ():
            if name not in STEERED_ACTIONS:
                raise ValueError(f"unknown action '{name}'; {suggest(name, STEERED_ACTIONS)}")
        return steer

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if not self.changes:
            raise ValueError("give position_m, present, activation_hz, deaf or steer")
        return self

    @property
    def changes(self) -> list[str]:
        return [key for key, value in self if value is not None and key not in ("time_s", "who")]
