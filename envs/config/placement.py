"""Where a group starts."""

import math
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from ...agents.traits import Distribution, Trait, Within
from ...core.settings import Settings

Point = tuple[float, float]
MAX_COUNT = 1_000_000
_PACKING = 0.4  # random placement can't keep its spacing much beyond this many per square of it


class Placement(Settings):
    count: int = Field(1, ge=0, le=MAX_COUNT)
    """How many there are in each world."""
    positions_m: tuple[Point, ...] | None = None
    """Where each starts, as [[x, y], ...]. Or give a layout."""
    layout: Literal["random", "row", "ring", "grid"] = "random"
    """How they are set out. Random places differ between worlds."""
    spacing_m: float | None = Field(None, gt=0, le=10_000)
    """The distance between neighbours: 1 m if not given. At random, the least distance from
    any speaker or animal already placed, or as near to that as there is room for."""
    centre_m: Point | None = None
    """The middle of the layout. By default, the world's."""
    area_m: tuple[Annotated[float, Field(ge=0)], Annotated[float, Field(ge=0)]] | None = None
    """The width and height of a random layout. By default, the world's."""
    heading_deg: Annotated[Trait, Within(-360, 360)] = Field(
        default_factory=lambda: Distribution(low=-180, high=180)
    )
    """Which way each faces: 0 is along +x, 90 along +y."""

    @model_validator(mode="before")
    @classmethod
    def _count_positions(cls, table: Any) -> Any:
        if isinstance(table, dict) and isinstance(table.get("positions_m"), list | tuple):
            return {"count": len(table["positions_m"])} | table
        return table

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        if self.positions_m is not None:
            if len(self.positions_m) != self.count:
                raise ValueError(
                    f"count is {self.count} but positions_m lists {len(self.positions_m)}"
                )
            if self.layout != "random" or self.spacing_m or self.centre_m or self.area_m:
                raise ValueError("give positions_m or a layout with its spacing, not both")
        if self.area_m and self.layout != "random":
            raise ValueError(f"area_m is for a random layout; a {self.layout} takes spacing_m")
        return self

    @property
    def scattered(self) -> bool:
        return self.layout == "random" and self.positions_m is None

    def bounds(self, size_m: Point) -> tuple[np.ndarray, np.ndarray]:
        """Each individual's lowest and highest [x, y]. They are equal unless it is scattered."""
        centre = np.array(self.centre_m or np.divide(size_m, 2))
        if self.scattered:
            half = np.divide(self.area_m or size_m, 2)
            low, high = centre - half, centre + half
            if not self.area_m:
                low, high = np.maximum(low, 0), np.minimum(high, size_m)
            return np.tile(low, (self.count, 1)), np.tile(high, (self.count, 1))
        points = np.reshape(self.positions_m or (), (-1, 2))
        if self.positions_m is None:
            points = centre + self._pattern() * (self.spacing_m or 1.0)
        return points, points

    def _pattern(self) -> np.ndarray:
        """Points around [0, 0], with neighbours 1 apart."""
        index = np.arange(self.count)
        if self.count < 2:
            return np.zeros((self.count, 2))
        if self.layout == "ring":
            angle = 2 * np.pi * index / self.count
            return np.c_[np.cos(angle), np.sin(angle)] / (2 * math.sin(math.pi / self.count))
        columns = self.count if self.layout == "row" else math.ceil(math.sqrt(self.count))
        points = np.c_[index % columns, index // columns]
        return points - points.max(axis=0) / 2

    def misfit(self, size_m: Point) -> str | None:
        """Why the group doesn't fit a world of this size, if it doesn't."""
        low, high = self.bounds(size_m)
        beyond = (np.minimum(low, high) < -1e-9) | (np.maximum(low, high) > np.add(size_m, 1e-9))
        if beyond.any():
            row = beyond.any(axis=1).argmax()
            x, y = np.where(low[row] < 0, low[row], high[row])
            return (
                f"it reaches [{x:g}, {y:g}], outside the world of {size_m[0]:g} by {size_m[1]:g} m;"
                " place them closer or raise world.size_m"
            )
        if self.scattered and self.spacing_m and self.count > 1:
            room = np.prod(high[0] - low[0] + self.spacing_m) / self.spacing_m**2
            if self.count > _PACKING * room:
                return f"{self.count} don't fit at random {self.spacing_m:g} m apart; use a grid"
        return None
