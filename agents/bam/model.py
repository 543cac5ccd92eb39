"""A bidirectional associative memory of two or more layers, on arrays."""

from collections.abc import Callable
from itertools import combinations
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ...core.errors import InputError, suggest
from ...core.jit import entry
from ..array_checks import numbers
from .kernels import match
from .rules import RULES, familiarity

MAX_WEIGHTS = 10**8
_SWEEPS = 100  # only the pseudo-inverse can cycle


class BAM:
    """Stores patterns that belong together, and recalls all of them from any one.

    >>> memory = BAM().fit(calls, places)
    >>> call, place = memory.recall(noisy_call, None)

    Patterns are rows of 0/1 or of -1/+1, and come back as they were stored. `rule` is "margin",
    which copes with similar keys, "kosko" (the sum of outer products), "multiple" (which repeats
    unstable pairs) or "pseudo-inverse".
    """

    def __init__(self, rule: str = "margin") -> None:
        if rule not in RULES:
            raise InputError(f"unknown rule {rule!r}; {suggest(str(rule), RULES)}")
        self.rule = rule
        self._stored: list[np.ndarray] = []
        self._binary: list[bool] = []
        self._repeats = np.zeros(0)
        self._links: dict[tuple[int, int], np.ndarray] = {}  # for layers i < j

    def fit(self, *layers: ArrayLike, repeats: ArrayLike = 1) -> Self:
        """Forget everything, and store row m of every layer together, `repeats[m]` times."""
        vars(self).update(vars(type(self)(self.rule).partial_fit(*layers, repeats=repeats)))
        return self

    def partial_fit(self, *layers: ArrayLike, repeats: ArrayLike = 1) -> Self:
        """Store more patterns. The result is that of one `fit` on all so far."""
        if len(layers) < 2 or any(layer is None for layer in layers):
            raise InputError("give the patterns of two or more layers, as in fit(keys, values)")
        given = [rows for rows in self._checked(layers) if rows is not None]
        if sum(a.shape[1] * b.shape[1] for a, b in combinations(given, 2)) > MAX_WEIGHTS:
            raise InputError(f"these layers need more than the limit of {MAX_WEIGHTS:,} weights")
        amounts = numbers("repeats", repeats).ravel()
        if len(amounts) not in (1, len(given[0])) or not ((amounts > 0) & (amounts < 1e9)).all():
            raise InputError("repeats should be one positive number, or one for each pattern")
        stored = self._stored or [rows[:0] for rows in given]
        stored = [np.vstack(both) for both in zip(stored, given, strict=True)]
        for number, rows in enumerate(stored):
            if (rows == 0).any() and (rows < 0).any():
                raise InputError(f"layer {number} has both 0 and -1: use 0/1 or -1/+1")
        anywhere = not any((rows < 0).any() for rows in stored)
        self._stored, self._binary = stored, [anywhere or (rows == 0).any() for rows in stored]
        self._repeats = np.append(self._repeats, np.broadcast_to(amounts, len(given[0])))
        signs = self._signs(*stored)
        self._links = {
            (i, j): RULES[self.rule](signs[i], signs[j], self._repeats)
            for i, j in combinations(range(len(signs)), 2)
        }
        return self

    def recall(self, *cues: ArrayLike | None) -> tuple[np.ndarray, ...]:
        """Every layer, once nothing changes. Give a pattern, rows of them, or None for each.

        Unknown layers move first. In a -1/+1 cue, 0 marks an unknown unit.
        """
        states = self._signs(*cues)
        order = sorted(range(len(cues)), key=lambda layer: cues[layer] is not None)
        moving, own = np.arange(len(states[0])), states
        for _ in range(_SWEEPS):
            before, own = own, list(own)
            for layer in order:
                own[layer] = np.sign(self._drive(own, layer))
                np.copyto(own[layer], before[layer], where=own[layer] == 0)
            moved = np.logical_or.reduce(
                [(a != b).any(1) for a, b in zip(own, before, strict=True)]
            )
            if not moved.any():
                break
            moving, own = moving[moved], [rows[moved] for rows in own]
            for state, rows in zip(states, own, strict=True):
                state[moving] = rows
        patterns = [
            (state > 0).astype(int) if binary else 2 * (state > 0) - 1
            for state, binary in zip(states, self._binary, strict=True)
        ]
        return tuple(rows[0] if _single(cues) else rows for rows in patterns)

    def forward(self, keys: ArrayLike) -> np.ndarray:
        """The last layer, recalled from the first."""
        return self.recall(keys, *[None] * (len(self._stored) - 1))[-1]

    def backward(self, values: ArrayLike) -> np.ndarray:
        """The first layer, recalled from the last."""
        return self.recall(*[None] * (len(self._stored) - 1), values)[0]

    def energy(self, *layers: ArrayLike) -> np.ndarray:
        """-aWb, summed over pairs of layers. Only with the pseudo-inverse can recall raise it."""
        states = self._signs(*layers)
        energy = (
            -sum((self._drive(states, i) * states[i]).sum(1, float) for i in range(len(states))) / 2
        )
        return np.asarray(energy)[0 if _single(layers) else slice(None)]

    def match(self, *layers: ArrayLike) -> np.ndarray:
        """aWb/(np), for the worst pair of layers: about 1 if stored, and about 0 if unrelated."""
        return self._score(layers, _match)

    def familiarity(self, *layers: ArrayLike) -> np.ndarray:
        """The worst overlap between a layer and what another recalls of it: 1 if stable."""
        return self._score(layers, familiarity)

    @property
    def weights(self) -> np.ndarray:
        """A copy of W, (n, p), from the first layer to the second."""
        self._need_patterns()
        return self._links[0, 1][0].copy()

    def _drive(self, states: list[np.ndarray], layer: int) -> np.ndarray:
        inputs = [
            states[i] @ link[0] if j == layer else states[j] @ link[-1].T
            for (i, j), link in self._links.items()
            if layer in (i, j)
        ]
        return sum(inputs[1:], inputs[0])

    def _score(self, layers: tuple[ArrayLike, ...], score: Callable[..., np.ndarray]) -> np.ndarray:
        states = self._signs(*layers)
        scores = [score(link, states[i], states[j]) for (i, j), link in self._links.items()]
        return np.min(scores, 0)[0 if _single(layers) else slice(None)]

    def _need_patterns(self) -> None:
        if not self._stored:
            raise InputError("this memory is empty: call fit first")

    def _signs(self, *layers: ArrayLike | None) -> list[np.ndarray]:
        """Each layer as rows of -1/+1, and 0 where unknown."""
        self._need_patterns()
        given = self._checked(layers)
        count = next(len(rows) for rows in given if rows is not None)
        signs = []
        for rows, stored, binary in zip(given, self._stored, self._binary, strict=True):
            if rows is None:
                rows = np.zeros((count, stored.shape[1]))
            elif binary and not (rows < 0).any():
                rows = 2 * rows - 1
            signs.append(np.array(rows, np.float32, order="C"))
        return signs

    def _checked(self, layers: tuple[ArrayLike | None, ...]) -> list[np.ndarray | None]:
        if self._stored and len(layers) != len(self._stored):
            raise InputError(
                f"this memory has {len(self._stored)} layers, not {len(layers)}: "
                "give a pattern for each, or in recall None for an unknown one"
            )
        given = [None if rows is None else _patterns(i, rows) for i, rows in enumerate(layers)]
        for number, (rows, stored) in enumerate(zip(given, self._stored, strict=False)):
            if rows is not None and rows.shape[1] != stored.shape[1]:
                raise InputError(f"layer {number} has {stored.shape[1]} units, not {rows.shape[1]}")
        counts = [len(rows) for rows in given if rows is not None]
        if not counts:
            raise InputError("every layer is None: give a pattern for at least one")
        if len(set(counts)) > 1:
            raise InputError(f"the layers have {counts} patterns: give the same number for each")
        return given


def _patterns(layer: int, values: ArrayLike) -> np.ndarray:
    rows = numbers(f"layer {layer}", values, np.float32)
    if rows.ndim not in (1, 2) or not rows.size:
        raise InputError(f"layer {layer} has shape {rows.shape}: give (patterns, units)")
    if (strays := rows != np.sign(rows)).any():
        raise InputError(f"layer {layer} holds {rows[strays][0]:g}: use 0/1 or -1/+1")
    return rows if rows.ndim == 2 else rows[None]


def _single(layers: tuple[ArrayLike | None, ...]) -> bool:
    return all(layer is None or np.ndim(layer) == 1 for layer in layers)


@entry
def _match(link: np.ndarray, keys: np.ndarray, values: np.ndarray) -> np.ndarray:
    scores = np.empty(len(keys))
    for row in range(len(keys)):
        scores[row] = match(link, 0, keys, values, row)
    return scores
