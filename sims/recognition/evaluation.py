"""Precision and recall of a recogniser, against recordings whose species or calls are known."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...agents.nets.brain import Brain
from ...agents.nets.recogniser import NONE
from ...audio.annotations import Detection, Mark
from .classifying import classify_each, judge_of
from .labels import label_key, read_labels

ALL = "(all)"
_NEAR_S = 0.1  # a mark and a detection this far apart still meet


class Agreement(NamedTuple):
    """For one label, or `ALL`, counted in "recordings" or in "calls"."""

    label: str
    unit: str
    precision: float
    """The share of those found that are marked; NaN if none was found."""
    recall: float
    """The share of those marked that were found; NaN if none is marked."""
    found: int
    marked: int


@dataclass(frozen=True)
class Evaluation:
    rows: tuple[Agreement, ...]
    faults: tuple[str, ...]
    """What was wrong with each file that was left out."""


def evaluate(
    brain: str | Path | Brain, labels: str | Path, *, threads: int | None = None
) -> Evaluation:
    """Compare `classify` with a table like `train`'s, of recordings that the brain has not heard.

    Calls are counted in the recordings that have annotations.
    """
    entries, faults = read_labels(labels)
    judge = judge_of(brain, any(entry.marks is not None for entry in entries), None)
    taught = {label_key(label): label for label in judge.recogniser.labels}
    counts = defaultdict[tuple[str, str], np.ndarray](lambda: np.zeros(4, int))
    each = classify_each(judge, [entry.path for entry in entries], threads)
    for found, entry in zip(each, entries, strict=True):
        if found.fault:
            faults.append(found.fault)
            continue
        for key, label in taught.items():
            listed = any(named.label == label for named in found.present)
            there = key in map(label_key, entry.labels)
            # A mark that was left with no label may be of any species.
            unsure = not there and any(not mark.label for mark in entry.marks or ())
            both = listed and there
            counts[label, "recordings"] += both, both, listed and not unsure, there
            if entry.marks is not None:
                calls = [call for call in found.detections if call.label == label]
                counts[label, "calls"] += _calls(calls, entry.marks, key)
    untaught = {label for e in entries for label in e.labels if label_key(label) not in taught}
    if untaught := untaught - {NONE}:
        warnings.warn(f"not taught, so not counted: {', '.join(sorted(untaught))}", stacklevel=2)
    rows = []
    for unit in "recordings", "calls":
        own = {label: count for (label, kind), count in counts.items() if kind == unit}
        for label, count in (own | {ALL: sum(own.values())} if own else {}).items():
            right, met, found_count, marked = np.asarray(count).tolist()
            shares = _share(right, found_count), _share(met, marked)
            rows.append(Agreement(label, unit, *shares, found_count, marked))
    return Evaluation(tuple(rows), tuple(faults))


def _calls(calls: Sequence[Detection], marks: Sequence[Mark], key: str) -> tuple[int, ...]:
    """How many detections meet a mark, how many marks meet a detection, and how many of each."""
    own = [mark for mark in marks if label_key(mark.label) == key]
    right, unsure = _meet(calls, own), _meet(calls, [mark for mark in marks if not mark.label])
    return right.sum(), _meet(own, calls).sum(), (right | ~unsure).sum(), len(own)


def _meet(spans: Sequence[Mark | Detection], others: Sequence[Mark | Detection]) -> np.ndarray:
    """For each span, whether any of the others overlaps it."""
    starts_s, ends_s = (np.sort([other[k] for other in others]) for k in (0, 1))
    begun = np.searchsorted(starts_s, [span.end_s + _NEAR_S for span in spans], "right")
    return begun > np.searchsorted(ends_s, [span.start_s - _NEAR_S for span in spans])


def _share(part: int, whole: int) -> float:
    return part / whole if whole else float("nan")
