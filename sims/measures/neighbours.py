"""Who is next to whom."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

TIE = 1.05  # a caller up to this much farther than the nearest is a neighbour too
MOST_NEIGHBOURS = 64
_SLANT = np.exp(1j)  # callers are sorted along a slant, on which no row or column bunches up


class Company(NamedTuple):
    """Among whom each caller's neighbours are sought."""

    worlds: np.ndarray
    kinds: np.ndarray  # equal for callers of one kind in one world
    mixes: np.ndarray  # whether its neighbours may be of any kind

    @classmethod
    def of(cls, worlds: np.ndarray, species: np.ndarray, groups: np.ndarray) -> "Company":
        """A caller's kind is its species, or its group where that is "".

        Then the only one of its group, as in a duet, has the other groups for company.
        """
        _, kinds = np.unique(species.astype(str), return_inverse=True)
        kinds = np.where(species == "", groups, groups.max(initial=0) + 1 + kinds)
        _, kinds, sizes = np.unique(worlds + 1j * kinds, return_inverse=True, return_counts=True)
        return cls(worlds, kinds, (species == "") & (sizes[kinds] == 1))

    def pairs(self, callers: np.ndarray, places: np.ndarray) -> np.ndarray:
        """(caller or neighbour, pairs), as places in `callers`."""
        found, mixes = np.stack(neighbours(self.kinds[callers], places)), self.mixes[callers]
        if not mixes.any():
            return found
        mixed = np.stack(neighbours(self.worlds[callers], places))
        return np.hstack([found[:, ~mixes[found[0]]], mixed[:, mixes[mixed[0]]]])

    def in_words(self, placed: np.ndarray) -> str:
        """`placed` says whether each caller's world has positions."""
        several = len(np.unique(self.kinds)) > len(np.unique(self.worlds))
        kind = " of its own kind" * (several and not self.mixes.all())
        nearest, every = f"the nearest caller{kind}", f"every other caller{kind}"
        words = nearest if placed.all() else f"{every}, as there are no positions"
        if placed.any() and not placed.all():
            words = f"{nearest}; in recordings without positions, {every}"
        if kind and self.mixes.any():
            words += "; of any kind, for a caller that is alone in its group"
        return words


def neighbours(worlds: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every (caller, neighbour) pair, as two arrays. `places` are complex: x + iy."""
    turned = places * _SLANT
    order = np.lexsort((turned.real, worlds))
    worlds, turned = worlds[order], turned[order]
    reach = np.full(len(order), np.inf)
    for callers, _, distances in _outward(worlds, turned, reach):
        reach[callers] = np.minimum(reach[callers], distances)
    reach = reach * TIE + 1e-9
    found, pairs = np.zeros(len(order), int), [np.zeros((2, 0), int)]
    for callers, others, distances in _outward(worlds, turned, reach):
        pairs.append(np.stack([callers, others])[:, distances < reach[callers]])
        found[pairs[-1][0]] += 1
        reach[callers[found[callers] == MOST_NEIGHBOURS]] = 0
    callers, others = order[np.concatenate(pairs, axis=1)]
    by_caller = np.lexsort((others, callers))
    return callers[by_caller], others[by_caller]


def _outward(
    worlds: np.ndarray, places: np.ndarray, reach: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Each caller with the next along the slant, then the next but one, while within `reach`.

    The reach may shrink on the way.
    """
    searching = {side: np.arange(len(places)) for side in (1, -1)}
    for step in range(1, len(places)):
        for side, callers in searching.items():
            callers = callers[(callers + side * step >= 0) & (callers + side * step < len(places))]
            others = callers + side * step
            gaps = places[others] - places[callers]
            near = (worlds[others] == worlds[callers]) & (abs(gaps.real) < reach[callers])
            searching[side] = callers[near]
            yield callers[near], others[near], abs(gaps[near])
        if not any(map(len, searching.values())):
            return
