"""Traits: settings that may differ between individuals."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from pydantic import BaseModel, Field, model_validator
from pydantic_core import core_schema

from ..core.errors import suggest
from ..core.jit import kernel
from ..core.random import branch, normal, uniform
from ..core.records import Record, record
from ..core.settings import Settings

TAIL_SDS = 3.0
# Normal if sd > 0, else uniform. The key comes from the trait's name.
SPREAD = record(mean="f8", sd="f8", low="f8", high="f8", key="i8")


class Distribution(Settings):
    """How a trait varies over individuals."""

    mean: float | None = None
    """With `sd`, a normal distribution. It is cut at three sd and at the trait's limits."""
    sd: float | None = Field(None, ge=0)
    """The standard deviation."""
    low: float | None = None
    """With `high`, a uniform distribution. Beside `mean`, a lower cut."""
    high: float | None = None
    """With `low`, a uniform distribution. Beside `mean`, an upper cut."""
    each: tuple[float, ...] | None = Field(None, min_length=1)
    """One value for each individual in turn, starting over if there are more individuals."""

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        given = {key for key, value in self if value is not None}
        if given not in ({"each"}, {"low", "high"}) and given - {"low", "high"} != {"mean", "sd"}:
            raise ValueError("give a number, {mean, sd}, {low, high} or {each = [...]}")
        ordered = [value for value in (self.low, self.mean, self.high) if value is not None]
        if ordered != sorted(ordered):
            raise ValueError("low, mean and high should be in rising order")
        return self


Trait = float | Distribution


def stated_values(trait: Trait) -> list[float]:
    """The values of the trait that the user wrote down."""
    if not isinstance(trait, Distribution):
        return [trait]
    return [v for v in (trait.low, trait.mean, trait.high, *(trait.each or ())) if v is not None]


def usual_value(trait: Trait) -> float:
    if isinstance(trait, Distribution) and trait.mean is not None:
        return trait.mean
    return float(np.mean(stated_values(trait)))


@dataclass(frozen=True)
class Within:
    """Marks a field as a trait, and gives its limits: `Annotated[Trait, Within(0, 1)]`."""

    low: float
    high: float

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        return core_schema.no_info_after_validator_function(self.check, handler(source))

    def check(self, trait: Trait | None) -> Trait | None:
        for value in () if trait is None else stated_values(trait):
            if not self.low <= value <= self.high:
                raise ValueError(f"should be from {self.low:g} to {self.high:g}, not {value:g}")
        return trait

    def spreads(self, trait: Trait, count: int) -> np.ndarray:
        """What `draw_trait` needs for each of `count` individuals."""
        spreads = np.zeros(count, SPREAD)
        if not isinstance(trait, Distribution) or trait.each:
            values = stated_values(trait)
            spreads["low"] = spreads["high"] = np.resize(values, count) if values[1:] else values[0]
            return spreads
        low = self.low if trait.low is None else trait.low
        high = self.high if trait.high is None else trait.high
        mean, sd = trait.mean or 0.0, trait.sd or 0.0
        if trait.mean is not None:
            low, high = max(low, mean - TAIL_SDS * sd), min(high, mean + TAIL_SDS * sd)
        spreads[:] = (mean, sd, low, high, 0)
        return spreads


@functools.cache
def _limits(kind: type[BaseModel]) -> dict[str, Within | None]:
    """For each field. Only a trait has any."""
    return {
        name: next((note for note in field.metadata if isinstance(note, Within)), None)
        for name, field in kind.model_fields.items()
    }


@functools.cache
def trait_keys(kind: type[BaseModel], path: str = "") -> dict[str, tuple[str, Within]]:
    """The dotted key and limits of each trait of a kind of table and of those it always has."""
    found = {}
    for name, field in kind.model_fields.items():
        if limits := _limits(kind)[name]:
            found[name] = path + name, limits
        elif isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel):
            found |= trait_keys(field.annotation, f"{path}{name}.")
    return found


def check_ranges(
    ranges: dict[str, tuple[float, float]], known: dict[str, tuple[str, Within]]
) -> None:
    """For a validator: the ranges within which some of the `known` traits may evolve."""
    for name, (low, high) in ranges.items():
        if name not in known:
            raise ValueError(f"unknown trait '{name}'; {suggest(name, known)}")
        limits = known[name][1]
        if not limits.low <= low < high <= limits.high:
            raise ValueError(
                f"give {name} a rising range within {limits.low:g} to {limits.high:g}, "
                f"not [{low:g}, {high:g}]"
            )


def traits_of(settings: BaseModel) -> Iterator[tuple[str, Trait, Within]]:
    """The name, value and limits of every trait that is set, in a table and those inside it."""
    for name, limits in _limits(type(settings)).items():
        value = getattr(settings, name)
        if limits and value is not None:
            yield name, value, limits
        elif isinstance(value, BaseModel):
            yield from traits_of(value)


@kernel
def draw_trait(spread: Record, key: int) -> float:
    if spread.sd > 0:
        for attempt in range(20):
            value = spread.mean + spread.sd * normal(branch(key, attempt))
            if spread.low <= value <= spread.high:
                return value
    return spread.low + (spread.high - spread.low) * uniform(key)
