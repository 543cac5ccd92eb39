"""Patches of one species heard through another, from sums of their recordings."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ...agents.nets.recogniser import BANDS, NONE
from ...audio.ear import Ear
from ...audio.levels import to_power
from .examples import Example, weighted_draw
from .listening import STEP_TICKS
from .patches import PATCH_TICKS, patches_of, prominence
from .variation import alone

_PAIRS, _ALL_PAIRS = 28, 500  # for each label, and for all
_LEVEL_SD_DB = 3.0
_PATCHES = 12  # for each side of a pair


class Mixed(NamedTuple):
    """Patches of one example, in a mixture with another. Both are given by number."""

    own: int
    other: int
    patches: np.ndarray


def mixtures(examples: Sequence[Example], ear: Ear, seed: int, each: Callable = map) -> list[Mixed]:
    """Marked recordings are not mixed, since their excerpts may hold other species."""
    by_label, rng = defaultdict(list), np.random.default_rng(seed)
    for number, example in enumerate(examples):
        if example.label != NONE and not example.entry.marks and len(example.entry.labels) == 1:
            by_label[example.label].append(number)
    if len(labels := list(by_label.values())) < 2:
        return []
    pairs = [
        (rng.choice(own), rng.choice(labels[(k + rng.integers(1, len(labels))) % len(labels)]))
        for k, own in enumerate(labels)
        for _ in range(min(_PAIRS, _ALL_PAIRS // len(labels)))
    ]

    def mix(turn: int) -> list[Mixed]:
        one, other = pairs[turn]
        rng = np.random.default_rng([seed, 0, 0, turn])
        found = _shared_out(examples[one].excerpt, examples[other].excerpt, ear, rng)
        return [Mixed(one, other, found[0]), Mixed(other, one, found[1])]

    return [mixed for both in each(mix, range(len(pairs))) for mixed in both]


def _shared_out(
    one: np.ndarray, other: np.ndarray, ear: Ear, rng: np.random.Generator
) -> list[np.ndarray]:
    """Each gets the patches of their sum in which it is prominent by itself, and varies more."""
    ticks = max(min(len(one), len(other)), PATCH_TICKS)
    sides = [np.resize(np.roll(p, rng.integers(len(p)), 0), (ticks, BANDS)) for p in (one, other)]
    sides = [
        side * to_power(rng.normal(0, _LEVEL_SD_DB)) / max(side.sum(), 1e-30) for side in sides
    ]
    both = patches_of(alone(sides[0] + sides[1]), ear)
    starts = both.steps * STEP_TICKS - (PATCH_TICKS - STEP_TICKS) // 2
    places = np.clip(starts[:, None] + np.arange(PATCH_TICKS), 0, ticks - 1), both.bands[:, None]
    spreads = [np.sqrt(side[places]).std(axis=1) for side in sides]
    found = []
    for side, spread, rival in zip(sides, spreads, spreads[::-1], strict=True):
        piece = alone(side)
        own, grid = patches_of(piece, ear), np.zeros((piece.steps, BANDS + 2))
        grid[own.steps, own.bands + 1] = prominence(own.salience)
        weights = np.max([grid[both.steps, both.bands + k] for k in range(3)], axis=0)
        weights *= spread > rival
        found.append(weighted_draw(both.features, weights * (weights.sum() > 0.5), _PATCHES, rng))
    return found
