"""How a species is drawn. It changes nothing that the animals do."""

import re
from typing import Literal

from pydantic import Field, field_validator

from ...core.settings import Settings


class Look(Settings):
    """How the viewer draws it."""

    shape: Literal["frog", "cricket", "bat", "critter"] | None = None
    """By default a flier is a bat, one that hops or has a call a frog, and others critters."""
    length_m: float = Field(0.03, ge=0.001, le=10)
    """Its usual length. Animals are drawn enlarged, and the small ones most."""
    colour: str | None = None
    """Of its back, as "#rrggbb". By default each group gets its own."""
    marks: Literal["none", "warts", "spots", "blotches", "stripe", "cross"] = "none"
    """The pattern on its back."""
    marks_colour: str | None = None
    """By default, a darker shade of its back."""
    sac: float = Field(1.0, ge=0, le=2)
    """The size of its swollen vocal sac. At 1 that is a little wider than its head."""
    sac_colour: str | None = None
    """By default, cream."""

    @field_validator("colour", "marks_colour", "sac_colour")
    @classmethod
    def _is_hex(cls, colour: str | None) -> str | None:
        if colour is not None and not re.fullmatch("#[0-9a-fA-F]{6}", colour):
            raise ValueError(f'write a colour as "#rrggbb", such as "#6fae45", not {colour!r:.40}')
        return colour
