"""`train`: from labelled recordings to a recogniser."""

import dataclasses
import itertools
import warnings
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...agents.nets.brain import Brain
from ...agents.nets.recogniser import BANDS, NONE, SALIENCE, recogniser_ear
from ...audio.ear import HIGHEST_HZ, LOWEST_HZ, Ear
from ...core.errors import InputError
from ...core.random import MAX_SEED
from ...core.threads import thread_count
from ..outputs import check_new
from ..progress import progress_bar
from .ear_range import ear_range
from .examples import Example, examples_of, made_up_background
from .fitting import MOST_FITS, Material, labels_of, validated
from .labels import Entry, read_labels
from .mixtures import mixtures
from .network import RATES_HZ, add_news, fixed_layers, pattern_net
from .patch_readout import PatchReadout
from .presence import Thresholds
from .readout import Readout, fitting_on_threads
from .validation import Validation

_ALL_VARIATIONS = 500  # shared among the recordings
_VARIATIONS = (4, 24)  # the least and most for one
_BACKGROUNDS = 160
_RANGE_SHARE = 0.3  # of a label's strongest band: those above it are its range


@dataclass(frozen=True)
class TrainResult:
    brain: Brain
    labels: tuple[str, ...]
    recordings: int
    validation: Validation | None
    """None if no label is in two recordings or groups."""
    faults: tuple[str, ...]
    """What was wrong with each file that was left out."""
    range_hz: tuple[float, float]
    """The ear's lowest and highest band."""


def train(
    labels: str | Path,
    *,
    out: str | Path | None = None,
    force: bool = False,
    low_hz: float | None = None,
    high_hz: float | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: bool = False,
) -> TrainResult:
    """Learn the labels of a CSV table's recordings, and cross-validate.

    The table has the columns `file` and `label`, and perhaps `group` and `annotations`. The brain
    is saved as `out`, an .npz file, which only `force` lets it replace. The ear's range is taken
    from the recordings, unless `low_hz` and `high_hz` give it.
    """
    if out is not None:
        check_new(out, ".npz", force)
    if not 0 <= seed <= MAX_SEED:
        raise InputError(f"seed is {seed}: give 0 to {MAX_SEED}")
    entries, faults = read_labels(labels)
    with fitting_on_threads(), ThreadPoolExecutor(thread_count(threads)) as pool:
        ear = _ear(entries, low_hz, high_hz, pool)
        examples: list[Example] = []
        with progress_bar("Listening", len(entries), progress) as report:
            for done, found in enumerate(_gather(entries, ear, seed, pool), 1):
                if isinstance(found, str):
                    faults.append(found)
                else:
                    examples += found
                report(done)
        examples = _clearest(examples)
        if not (names := labels_of(examples)):
            raise InputError(f"{labels}: no call could be learned. {' '.join(faults[:1])}".strip())
        rng = np.random.default_rng(seed)
        background = made_up_background(ear, _BACKGROUNDS, rng)
        material = Material(examples, mixtures(examples, ear, seed, pool.map), background)
        readout, begun = pool.submit(material.fit_net, rng), itertools.count()
        with progress_bar("Cross-validating", MOST_FITS, progress) as report:
            validation, thresholds = validated(
                material, seed, pool.map, lambda: report(next(begun))
            )
        net = readout.result()
        patches = material.fit_patches(range(len(examples)), rng)
        brain = _brain(examples, net, patches, thresholds, ear)
    if out is not None:
        brain.save(out)
    recordings = len({example.entry.path for example in examples})
    return TrainResult(
        brain, tuple(names), recordings, validation, tuple(faults), (ear.low_hz, ear.high_hz)
    )


def _ear(
    entries: Sequence[Entry], low_hz: float | None, high_hz: float | None, pool: Executor
) -> Ear:
    if low_hz is None or high_hz is None:
        low, high = ear_range(entries, pool.map)
        if low_hz is None:
            low_hz = low if high_hz is None else max(min(low, high_hz / 4), LOWEST_HZ)
        if high_hz is None:
            high_hz = min(max(high, 2 * low_hz), HIGHEST_HZ)
    if not LOWEST_HZ <= low_hz <= high_hz / 2:
        raise InputError(f"low_hz should be {LOWEST_HZ:g} or more, and high_hz at least twice that")
    return recogniser_ear(float(low_hz), float(high_hz))


def _gather(
    entries: Sequence[Entry], ear: Ear, seed: int, pool: Executor
) -> Iterable[list[Example] | str]:
    """Each recording's examples, or its fault."""
    count = sum(len(entry.labels) for entry in entries)
    variations = int(np.clip(_ALL_VARIATIONS // max(count, 1), *_VARIATIONS))

    def one(number: int) -> list[Example] | str:
        try:
            rng = np.random.default_rng([seed, number + 1])
            return examples_of(entries[number], ear, variations, rng)
        except InputError as error:
            return str(error)

    pattern_net(ear)  # made once, before the threads want it
    return pool.map(one, range(len(entries)))


def _clearest(examples: Sequence[Example]) -> list[Example]:
    """Without marks, a recording of several species can't show which call is whose."""
    mixed = [not e.entry.marks and len(e.entry.labels) > 1 for e in examples]
    clear = {e.label for e, unclear in zip(examples, mixed, strict=True) if not unclear}
    if paths := dict.fromkeys(e.entry.path for e in itertools.compress(examples, mixed)):
        warnings.warn(
            f"recordings with several species and no marks ({len(paths)}, such as {min(paths)}) "
            "teach only the species that have no other",
            stacklevel=3,
        )
    return [
        e for e, unclear in zip(examples, mixed, strict=True) if not (unclear and e.label in clear)
    ]


def _brain(
    examples: Sequence[Example],
    readout: Readout,
    patches: PatchReadout,
    thresholds: Thresholds,
    ear: Ear,
) -> Brain:
    circuit, pattern, salience = fixed_layers(ear)
    names = labels_of(examples)
    outputs = readout.add_to(circuit, pattern)
    add_news(circuit, outputs, salience)
    brain = circuit.brain(outputs, salience, names=[*names, NONE, SALIENCE])
    ranges_hz = [_range_hz([e for e in examples if e.label == name], ear) for name in names]
    extras = {"low_hz": ear.low_hz, "high_hz": ear.high_hz, "ranges_hz": ranges_hz}
    extras |= {"thresholds": np.array(thresholds), **patches.extras()}
    return dataclasses.replace(brain, extras=extras)


def _range_hz(examples: Sequence[Example], ear: Ear) -> np.ndarray:
    rhythms = np.mean([example.calls.patterns.mean(axis=0) for example in examples], axis=0)
    strengths = (
        (np.maximum(rhythms[: len(RATES_HZ) * BANDS], 0) ** 2).reshape(-1, BANDS).sum(axis=0)
    )
    strong = np.flatnonzero(strengths >= _RANGE_SHARE * strengths.max())
    half_band = (ear.high_hz / ear.low_hz) ** (0.5 / (BANDS - 1))
    return ear.centres_hz[strong[[0, -1]]] * [1 / half_band, half_band]
