"""Which species are present: a readout's outputs, pooled over time and held to thresholds.

Every constant is a modelling choice.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from ...agents.nets.recogniser import TICK_HZ
from ...core.errors import InputError
from .listening import STEP_TICKS
from .patches import PATCH_TICKS

_FULLY_HEEDED = np.array([0.4, 0.8], np.float32)  # of the usual peak of salience
_RIVALRY = 0.5  # so much of the best other output is taken from each label's
_CALLING = 0.5
_BEST_SHARE = 0.4  # of the time in which anything calls, since species may take turns
_BEST_STEPS = PATCH_TICKS // STEP_TICKS, round(8 * TICK_HZ / STEP_TICKS)  # its least and most
_ONE_CALL = 0.55  # what the best second counts for, however much else calls
_UNTAUGHT_NAMED, _FURTHER_NAMED, _TAUGHT_LOST = 0.25, 0.25, 0.1  # shares of recordings
FIRST, _FURTHER = (0.3, 0.55), (0.2, 0.3)  # thresholds stay within these, however odd the data


class Scores(NamedTuple):
    """Of one stretch of time."""

    labels: np.ndarray  # from 0 to 1
    calling: bool  # whether anything in it is unlike background


class Thresholds(NamedTuple):
    """What the best label's score must reach, and then each further label's."""

    first: float
    further: float

    @classmethod
    def load(cls, extras: Mapping[str, Any]) -> Self:
        saved = np.asarray(extras["thresholds"])
        if (saved.shape, saved.dtype.kind) != ((2,), "f"):
            raise InputError("the recogniser is damaged; make it again with `tungara train`")
        return cls(*saved.tolist())

    def listed(self, scores: np.ndarray) -> np.ndarray:
        """Whether each label is present."""
        return (scores >= min(self.further, best := scores.max())) & (best >= self.first)


def heed(salience: np.ndarray, labels: int) -> np.ndarray:
    """(rows, labels and then any call): shares that play down faint sound."""
    return np.minimum(salience[:, None] / np.repeat(_FULLY_HEEDED, [labels, 1]), 1)


def opinions(outputs: np.ndarray, heeded: np.ndarray, steps: np.ndarray, count: int) -> np.ndarray:
    """(`count` steps, labels and then any call), from (rows, labels and none) outputs.

    Each row is `heeded` by a share, and each of the `steps` has the best of its own rows.
    """
    found = np.zeros((count, outputs.shape[1]), np.float32)
    ranked = np.sort(outputs, axis=1)
    second, best = ranked[:, -2:-1], ranked[:, -1:]
    each = outputs - _RIVALRY * np.maximum(np.where(outputs >= best, second, best), 0)
    each[:, -1] = 1 - outputs[:, -1]
    np.maximum.at(found, steps, np.minimum(each, 1) * heeded)
    return found


def pooled(found: np.ndarray) -> Scores:
    """Each label is judged by its best moments, so that a few calls decide a long recording."""
    least, most = _BEST_STEPS
    count = min(max(round(_BEST_SHARE * np.count_nonzero(found[:, -1] > _CALLING)), least), most)
    ranked = np.sort(found, axis=0)
    best = np.maximum(ranked[-count:].mean(axis=0), _ONE_CALL * ranked[-least:].mean(axis=0))
    return Scores(best[:-1], bool(best[-1] > _CALLING))


def calibrated(
    untaught: Sequence[float], taught: Sequence[float], further: Sequence[float]
) -> Thresholds:
    """From the best scores of recordings whose label was left out; the scores of those that were
    held out and named rightly; and the highest score of a wrong label in those.
    """
    first = np.quantile(untaught, 1 - _UNTAUGHT_NAMED) if len(untaught) else np.mean(FIRST)
    if len(taught):  # where there is room, it is shared with strangers more alike than these
        first = max(first, (first + np.quantile(taught, _TAUGHT_LOST)) / 2)
    second = np.quantile(further, 1 - _FURTHER_NAMED) if len(further) else np.mean(_FURTHER)
    return Thresholds(float(np.clip(first, *FIRST)), float(np.clip(second, *_FURTHER)))
