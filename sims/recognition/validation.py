"""Cross-validation that never splits a recording, or a group of them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

FOLDS, SPLITS = 4, 3


@dataclass(frozen=True)
class Validation:
    """How each recording was named by nets that had heard neither it nor its group."""

    files: tuple[str, ...]
    """A recording with several marked labels is here once for each."""
    truths: tuple[str, ...]
    answers: tuple[tuple[str, ...], ...]
    """For each split, the nearest label for each of `files`, however low its score."""
    untested: tuple[str, ...]
    """The labels that are in only one recording or group, and so can't be held out."""
    kept_accuracy: float | None = None
    """The balanced accuracy when a low score is `unknown`, as it is for `classify`."""
    untaught_named: float | None = None
    """The share of recordings that get another label, when their own is not taught."""

    @property
    def labels(self) -> list[str]:
        """The rows of `confusion`."""
        return list(dict.fromkeys(self.truths))

    @property
    def answered(self) -> list[str]:
        """Its columns: the same labels, and any others that were given as answers."""
        return list(dict.fromkeys([*self.truths, *(a for split in self.answers for a in split)]))

    @property
    def confusion(self) -> np.ndarray:
        """Counts, summed over the splits."""
        rows, columns = self.labels, self.answered
        counts = np.zeros((len(rows), len(columns)), int)
        for split in self.answers:
            for truth, answer in zip(self.truths, split, strict=True):
                counts[rows.index(truth), columns.index(answer)] += 1
        return counts

    @property
    def accuracies(self) -> list[float]:
        """For each split, the mean over labels of the share named rightly."""
        truths = np.array(self.truths)
        return [
            float(np.mean([np.mean(np.array(split)[truths == k] == k) for k in self.labels]))
            for split in self.answers
        ]

    @property
    def balanced_accuracy(self) -> float:
        return float(np.mean(self.accuracies))


def cross_validate(
    files: Sequence[str],
    labels: Sequence[str],
    groups: Sequence[str],
    answer: Callable[[list[int], list[int]], Sequence[str]],
    seed: int,
    each: Callable[..., Iterator[Sequence[str]]] = map,
) -> Validation | None:
    """`answer(taught, asked)` learns from some examples and names others. None if none can be.

    `each` maps it over the folds.
    """
    homes: dict[str, set[str]] = {label: set() for label in labels}
    for label, group in zip(labels, groups, strict=True):
        homes[label].add(group)
    tested = [i for i, label in enumerate(labels) if len(homes[label]) > 1]
    if not tested:
        return None
    tests = [
        (split, np.flatnonzero(folds != fold).tolist(), asked)
        for split, folds in enumerate(splits(labels, groups, seed))
        for fold in range(FOLDS)
        if (asked := [i for i in tested if folds[i] == fold])
    ]
    numbers, taught, held_out = zip(*tests, strict=True)
    named: list[dict[int, str]] = [{} for _ in range(SPLITS)]
    for split, own, given in zip(numbers, held_out, each(answer, taught, held_out), strict=True):
        named[split] |= zip(own, given, strict=True)
    answers = [tuple(split[i] for i in tested) for split in named]
    untested = tuple(label for label, own in homes.items() if len(own) == 1)
    return Validation(
        tuple(files[i] for i in tested), tuple(labels[i] for i in tested), tuple(answers), untested
    )


def splits(labels: Sequence[str], groups: Sequence[str], seed: int) -> Iterator[np.ndarray]:
    """Each example's fold, for each split. Whole groups go where their labels are fewest."""
    rng = np.random.default_rng(seed)
    kinds, numbers = (np.unique(each, return_inverse=True)[1] for each in (labels, groups))
    holds = np.zeros((numbers.max() + 1, kinds.max() + 1), int)
    np.add.at(holds, (numbers, kinds), 1)
    for _ in range(SPLITS):
        filled, folds = np.zeros((FOLDS, holds.shape[1]), int), np.zeros(len(holds), int)
        for group in sorted(rng.permutation(len(holds)), key=lambda g: -holds[g].sum()):
            crowding = rng.random(FOLDS), filled.sum(axis=1), filled @ holds[group]
            folds[group] = np.lexsort(crowding)[0]
            filled[folds[group]] += holds[group]
        yield folds[numbers]
