"""`classify`: a label for each recording, and its calls in time."""

import itertools
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...agents.nets.brain import Brain
from ...agents.nets.recogniser import NONE, Recogniser
from ...agents.nets.step_sparse import SparseNet
from ...audio.annotations import Detection
from ...audio.recordings import sample_rate, sound_files
from ...core.errors import InputError
from ...core.threads import thread_count
from .detections import detect, joined
from .listening import listen, pieces, read_power
from .verdict import evidence, verdict


@dataclass(frozen=True)
class Classification:
    """What one file holds. If it could not be read, `fault` says why and `label` is empty."""

    file: Path
    label: str
    score: float
    """The best label's mean output, from 0 to 1. It is not a probability."""
    detections: tuple[Detection, ...] = ()
    fault: str | None = None


def classify(
    brain: str | Path | Brain,
    files: str | Path | Iterable[str | Path],
    *,
    detections: bool = False,
    threads: int | None = None,
) -> list[Classification]:
    """Name each file's species with a brain from `train`, or call it "none".

    A folder stands for all the sound files under it. With `detections`, calls are listed too.
    """
    recogniser = Recogniser.load(brain)
    return list(classify_each(recogniser, sound_files(files), detections, threads))


def classify_each(
    recogniser: Recogniser, files: Iterable[Path], detections: bool, threads: int | None
) -> Iterator[Classification]:
    """In the order of `files`, each as soon as it is done."""
    judge = judge_with(recogniser, detections)

    def one(file: Path) -> Classification:
        try:
            top_hz = _highest_held_hz(file, recogniser)
            label, score, calls = judge(read_power(file, recogniser.ear))
            held = (c._replace(high_hz=min(c.high_hz, top_hz)) for c in calls if c.low_hz < top_hz)
            return Classification(file, label, score, tuple(held))
        except InputError as error:
            return Classification(file, "", float("nan"), fault=str(error))

    with ThreadPoolExecutor(thread_count(threads)) as pool:
        yield from pool.map(one, files)


def _highest_held_hz(file: Path, recogniser: Recogniser) -> float:
    """A file that can't hold a label's calls must not pass for one in which they are absent."""
    sr = sample_rate(file)
    if lost := [*itertools.compress(recogniser.labels, recogniser.ranges_hz[:, 0] >= sr // 2)]:
        fault = f"{file}: its sample rate, {sr:,} Hz, is too low for calls of {', '.join(lost)}"
        if len(lost) == len(recogniser.labels):
            raise InputError(f"{fault}; record at {2 * recogniser.ranges_hz.max():,.0f} Hz or more")
        warnings.warn(fault, stacklevel=1)
    return sr // 2


def judge_with(
    recogniser: Recogniser, detections: bool
) -> Callable[[Iterable[np.ndarray]], tuple[str, float, tuple[Detection, ...]]]:
    """A function from blocks of band power to their label, score and calls."""
    net, labels = SparseNet(recogniser.brain), [*recogniser.labels, NONE]

    def judge(blocks: Iterable[np.ndarray]) -> tuple[str, float, tuple[Detection, ...]]:
        summed, calls = np.zeros(len(labels) + 1), []
        for piece in pieces(blocks):
            heard = listen(net, recogniser.ear, piece)
            summed += evidence(heard.outputs[:, :-1], heard.outputs[:, -1])
            calls += detect(heard, recogniser) if detections else []
        winner, score = verdict(summed)
        return labels[winner], score, tuple(joined(calls))

    return judge
