"""Naming patches by kernel ridge regression. One that is like none it has met gets no name."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from ...core.errors import InputError
from .patches import FEATURES, KINDS, Patches
from .presence import heed, opinions
from .readout import centres_of, drawn_evenly

_BAND_WEIGHT = 5.0  # pitch is one feature among dozens, and the best single clue
_RIDGE = 0.003  # of a term's mean square
_CENTRES, _ALL_CENTRES = 30, 500  # for one label, and for all
_PATCHES, _ALL_PATCHES = 720, 10_000
_BACKGROUND = 3  # it is as varied as this many labels
_SAVED = "patch_"


class PatchReadout(NamedTuple):
    """Its outputs are one for each label and one for none."""

    whitening: np.ndarray  # (features, features)
    centres: np.ndarray  # (centres, features), whitened
    weights: np.ndarray  # (centres, outputs)
    pattering: np.ndarray  # for each label, 1 if its own calls are timed like rain, or else 0

    def opinions(self, patches: Patches, steps: int) -> np.ndarray:
        """Rain counts for nothing, unless a label's own calls are timed like it."""
        outputs = _likeness(patches.features @ self.whitening, self.centres) @ self.weights
        dry = 1 - patches.patter[:, None] * np.append(1 - self.pattering, np.float32(1))
        heeded = heed(patches.salience, len(self.pattering)) * dry
        return opinions(outputs, heeded, patches.steps, steps)

    def extras(self) -> dict[str, np.ndarray]:
        """To be saved with a brain."""
        return {_SAVED + name: array for name, array in self._asdict().items()}

    @classmethod
    def load(cls, extras: Any, outputs: int) -> Self:
        arrays = [np.asarray(extras.get(_SAVED + name)) for name in cls._fields]
        count = arrays[1].size // FEATURES
        shapes = (FEATURES, FEATURES), (count, FEATURES), (count, outputs), (outputs - 1,)
        if any((a.shape, a.dtype.kind) != (s, "f") for a, s in zip(arrays, shapes, strict=True)):
            raise InputError("the recogniser is damaged; make it again with `tungara train`")
        return cls(*(array.astype(np.float32) for array in arrays))


def fit_patches(
    classes: Sequence[Sequence[np.ndarray]], pattering: Sequence[bool], rng: np.random.Generator
) -> PatchReadout:
    """`classes` has, for each label and then for none, the features from each of its sources."""
    shares = np.r_[[1] * (len(classes) - 1), _BACKGROUND]
    counts = shares * min(_PATCHES, _ALL_PATCHES // shares.sum())
    drawn = [drawn_evenly(*each, rng) for each in zip(classes, counts, strict=True)]
    whitening = _whitening(drawn)
    drawn = [features @ whitening for features in drawn]
    centres = np.concatenate(
        [*map(centres_of, drawn, shares * min(_CENTRES, _ALL_CENTRES // shares.sum()))]
    )
    terms = _likeness(np.concatenate(drawn), centres)
    wanted = np.repeat(np.eye(len(classes), dtype=np.float32), counts, axis=0)
    gram = (terms.T @ terms).astype(float)
    gram += _RIDGE * gram.diagonal().mean() * np.eye(len(gram))
    weights = np.linalg.solve(gram, terms.T @ wanted)
    return PatchReadout(
        whitening, centres, weights.astype(np.float32), np.array(pattering, np.float32)
    )


def _whitening(classes: Sequence[np.ndarray]) -> np.ndarray:
    """Plays down what varies within a class, whose spread it makes 1."""
    kinds = np.repeat(np.arange(len(KINDS)), KINDS)
    scales = (np.bincount(kinds, np.concatenate(classes).std(axis=0)) / KINDS)[kinds]
    scales[0] /= _BAND_WEIGHT
    within = np.mean([np.cov((features / scales).T) for features in classes], axis=0)
    variances, axes = np.linalg.eigh(within)
    shrunk = variances + variances.mean()
    whitening = axes / np.sqrt(shrunk * np.sum(variances / shrunk)) / scales[:, None]
    return whitening.astype(np.float32)


def _likeness(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    closeness = points @ (2 * centres.T)
    closeness -= (centres**2).sum(axis=1)
    closeness -= (points**2).sum(axis=1, keepdims=True)
    return np.exp(np.maximum(closeness, -20, out=closeness), out=closeness)  # never subnormal
