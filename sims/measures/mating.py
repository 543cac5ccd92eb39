"""Who was chosen, and how unevenly."""

import math
from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from .reading import Source, keys_of, numbered, read_columns, respelled

_NOBODY = ("", "na", "n/a", "none", "-")


class MatingSuccess(NamedTuple):
    matings: dict[Any, int]
    """For each male; keyed by (world, animal) if the tables have worlds."""
    mean: float
    mated_share: float
    """The share of males with at least one."""
    selection_opportunity: float
    """The variance in matings over their mean squared: the mean of the worlds that had any."""


def mating_success(choices: Source, males: Source) -> MatingSuccess:
    """Count the column `choice`, which is empty where a female chose nobody.

    `males` is a table whose column `animal` names everyone who could be chosen, such as the calls,
    so that those who never were count too.

    >>> mating_success({"choice": ["a", "a", ""]}, {"animal": ["a", "b"]}).matings
    {'a': 2, 'b': 0}
    """
    chosen, rivals = read_columns(choices, ["choice"], ()), read_columns(males, ["animal"], ())
    ours, theirs = rivals.recording_columns(), chosen.recording_columns()
    pairs = [(name, name) for name in ours if name in chosen.values]
    worlds = pairs or ([(ours[0], theirs[0])] if len(ours) == len(theirs) == 1 else [])
    columns = [(rivals.values[a], chosen.values[b]) for a, b in (*worlds, ("animal", "choice"))]
    names, _ = numbered(keys_of([known for known, _ in columns]))
    picks = keys_of([respelled(named, known) for known, named in columns])
    known, counted = set(names), Counter(picks)
    for row, (pick, name) in enumerate(zip(picks, chosen.values["choice"], strict=True)):
        if pick not in known and name.lower() not in _NOBODY:
            raise chosen.error(row, f"the choice {pick!r:.60} is not among the males; add it there")
    matings = {name: counted[name] for name in names}
    _, places = numbered([name[:-1] if worlds else () for name in names])
    return MatingSuccess(matings, *spread_of(np.array([*matings.values()]), places))


def spread_of(matings: np.ndarray, worlds: np.ndarray) -> tuple[float, float, float]:
    """`MatingSuccess`'s figures, from each male's matings and the number of his world."""
    if not len(matings):
        return math.nan, math.nan, math.nan
    males, sums, squares = (np.bincount(worlds, matings**power) for power in range(3))
    opportunities = (males * squares)[sums > 0] / sums[sums > 0] ** 2 - 1
    opportunity = float(opportunities.mean()) if len(opportunities) else math.nan
    return float(matings.mean()), float((matings > 0).mean()), opportunity
