"""Fitting both readouts to examples, and finding their thresholds by leaving examples out."""

import dataclasses
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ...agents.nets.recogniser import NONE
from .examples import Example, Sample, joined
from .mixtures import Mixed
from .patch_readout import PatchReadout, fit_patches
from .patches import Patches, prominence
from .presence import FIRST, Scores, Thresholds, calibrated, pooled
from .readout import Readout, fit_readout
from .validation import FOLDS, SPLITS, Validation, cross_validate

_UNTAUGHT_FOLDS = 12
MOST_FITS = FOLDS * SPLITS + _UNTAUGHT_FOLDS


class Material(NamedTuple):
    """All that there is to learn from."""

    examples: Sequence[Example]
    mixed: Sequence[Mixed]
    background: Sample

    def fit_net(self, rng: np.random.Generator) -> Readout:
        classes = self._classes(self.examples)
        return fit_readout([[each.patterns for each in own] for own in classes], rng)

    def fit_patches(self, taught: Iterable[int], rng: np.random.Generator) -> PatchReadout:
        """To the examples with these numbers, among which there must be a species."""
        patches = {number: [self.examples[number].calls.patches] for number in taught}
        for mixed in self.mixed:
            if mixed.own in patches and mixed.other in patches:
                patches[mixed.own] += [mixed.patches] * 2
        examples = [
            (e := self.examples[number])._replace(calls=Sample(e.calls.patterns, np.vstack(own)))
            for number, own in patches.items()
        ]
        features = [[each.patches for each in own] for own in self._classes(examples)]
        pattering = [_patters([e for e in examples if e.label == k]) for k in labels_of(examples)]
        return fit_patches(features, pattering, rng)

    def _classes(self, examples: Sequence[Example]) -> list[list[Sample]]:
        """For each label and then for none, a sample from each of its sources."""
        *calls, recorded = (
            [example.calls for example in examples if example.label == label]
            for label in (*labels_of(examples), NONE)
        )
        recorded.append(joined(example.quiet for example in examples))
        # Made-up sound stays half of the background, however much of it the recordings bring.
        return [*calls, [*recorded, *[self.background] * len(recorded)]]


def labels_of(examples: Iterable[Example]) -> list[str]:
    return sorted({example.label for example in examples} - {NONE}, key=str.casefold)


def validated(
    material: Material, seed: int, each: Callable, begun: Callable[[], None]
) -> tuple[Validation | None, Thresholds]:
    """`each` maps a function over the folds, and `begun` is called as each one starts."""
    examples = material.examples
    held_out: list[tuple[Example, list[str], Scores]] = []

    def tried(taught: list[int], asked: list[int]) -> list[tuple[Example, list[str], Scores]]:
        begun()
        if not (labels := labels_of(examples[i] for i in taught)):
            return []
        readout = material.fit_patches(taught, np.random.default_rng([seed, 0, *asked]))
        return [(examples[i], labels, _scores(readout, examples[i].trial)) for i in asked]

    def answer(taught: list[int], asked: list[int]) -> list[str]:
        held_out.extend(found := tried(taught, asked))
        return [_nearest(labels, scores) for _, labels, scores in found] or [NONE] * len(asked)

    def untaught_scores(labels: list[str]) -> list[float]:
        left_out = np.array([example.label in labels for example in examples])
        found = tried(np.flatnonzero(~left_out).tolist(), np.flatnonzero(left_out).tolist())
        # A species that is also in the recording is no false name.
        return [_best_other(e, names, scores.labels) for e, names, scores in found]

    columns = zip(*((str(e.entry.path), e.label, e.entry.group) for e in examples), strict=True)
    files, truths, groups = columns
    validation = cross_validate(files, truths, groups, answer, seed, each)
    labels = labels_of(examples)
    folds = [labels[k::_UNTAUGHT_FOLDS] for k in range(min(len(labels), _UNTAUGHT_FOLDS))]
    untaught = [score for scores in each(untaught_scores, folds) for score in scores]
    right = [(e, n, s) for e, n, s in held_out if _nearest(n, s) == e.label != NONE]
    thresholds = calibrated(
        untaught,
        [scores.labels.max() for *_, scores in right],
        [_best_other(example, names, scores.labels) for example, names, scores in right],
    )
    if validation:
        kept = defaultdict(list)
        for example, names, scores in held_out:
            named = _nearest(names, scores) == example.label
            sure = scores.labels.max() >= thresholds.first
            kept[example.label].append(named and sure != (example.label == NONE))
        validation = dataclasses.replace(
            validation,
            kept_accuracy=float(np.mean([np.mean(kept[label]) for label in sorted(kept)])),
            untaught_named=float(np.mean(np.array(untaught) >= thresholds.first))
            if untaught
            else None,
        )
    return validation, thresholds


def _scores(readout: PatchReadout, patches: Patches) -> Scores:
    return pooled(readout.opinions(patches, 1 + patches.steps.max(initial=0)))


def _patters(examples: Sequence[Example]) -> bool:
    """Whether half of them or more would be taken for rain."""
    each = (example.trial for example in examples)
    return bool(np.mean([(p.patter - 0.5) @ prominence(p.salience) > 0 for p in each]) >= 0.5)


def _nearest(labels: list[str], scores: Scores) -> str:
    return (
        labels[scores.labels.argmax()]
        if scores.calling or scores.labels.max() >= FIRST[0]
        else NONE
    )


def _best_other(example: Example, labels: list[str], scores: np.ndarray) -> float:
    return float(scores[~np.isin(labels, example.entry.labels)].max(initial=0))
