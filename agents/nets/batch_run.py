"""Runs on arrays of inputs, sixteen abreast: trials of one net, or the same trial of many nets."""

from typing import NamedTuple

import numpy as np

from ...core.jit import entry, kernel
from ...core.lanemath import clip
from ...core.lanes import WIDTH, Lanes, load, padded, peek, splat, store, total
from ...core.transposing import load_columns, store_within_row
from ..functional_link.expansion import MAX_VALUE
from .architecture import Architecture
from .state import Nets, start_net
from .step_batch import TRIALS, Trials, input_at, latest_at, start_nets, start_trials, step_trials
from .step_dense import intp

_FIRST_CACHE, _SECOND_CACHE = 700, 7000  # the most genes for which sixteen nets fit in each
_STEPS_TO_START = 8  # what filling the lanes costs

Rows = tuple[int, int, int]  # first, step and last, as `load_columns` takes them


class Job(NamedTuple):
    """A run is one trial of one net, and each net's runs are neighbours."""

    x: np.ndarray  # (sequences, steps * inputs), which the runs go round
    y: np.ndarray  # (runs, kept steps * columns)
    columns: np.ndarray
    inputs: int
    steps: int
    trials: int
    rate: float


def advantages(
    architecture: Architecture, genes: np.ndarray, trials: int, steps: int
) -> tuple[float, float]:
    """About how many times faster than in slots it is to run trials abreast, and nets abreast."""
    if not 0 < len(architecture.layers) == len(architecture.weighted_layers):
        return 0.0, 0.0
    nets, size = genes.shape
    delays = genes[:, architecture.slices["delays_s"]]
    of_trials = 2.5 if size < _SECOND_CACHE else 1.5
    of_nets = 2.2 if size < _FIRST_CACHE else 1.3 if size < _SECOND_CACHE else 0.0
    of_nets *= steps / (steps + _STEPS_TO_START) * (delays == delays[0]).all()
    return of_trials * trials / padded(trials), of_nets * nets / padded(nets)


def batch_count(job: Job, nets_differ: bool) -> int:
    nets = len(job.y) // job.trials
    return (padded(nets) * job.trials if nets_differ else nets * padded(job.trials)) // TRIALS


@entry
def run_trials(
    nets: Nets, slot: int, trials: Trials, waiting: np.ndarray, job: Job, first: int, stop: int
) -> bool:
    """Some batches, each of one net's trials. Returns whether x was finite."""
    faults, per_net = splat(0.0), -(-job.trials // TRIALS)
    for batch in range(first, stop):
        genome, trial = batch // per_net, batch % per_net * TRIALS
        start_net(nets, slot, intp(0), genome, job.rate)
        start_trials(nets, slot, trials)
        run = genome * job.trials + trial
        runs = run, intp(1), run + min(TRIALS, job.trials - trial) - 1
        faults += _run(nets, slot, trials, waiting, job, runs, intp(0))
    return total(faults) == 0


@entry
def run_nets(
    nets: Nets, slot: int, trials: Trials, waiting: np.ndarray, job: Job, first: int, stop: int
) -> bool:
    """The same for batches of nets, which use sixteen slots from `slot` on."""
    faults = splat(0.0)
    for batch in range(first, stop):
        genome, trial = batch // job.trials * TRIALS, batch % job.trials
        count = min(TRIALS, len(nets.weights) - genome)
        for lane in range(count):
            start_net(nets, slot + lane, intp(0), genome + lane, job.rate)
        start_nets(nets, slot, slot + count - 1, trials)
        run = genome * job.trials + trial
        runs = run, job.trials, run + (count - 1) * job.trials
        faults += _run(nets, slot, trials, waiting, job, runs, intp(1))
    return total(faults) == 0


@kernel
def _run(
    nets: Nets, slot: int, trials: Trials, waiting: np.ndarray, job: Job, runs: Rows, differ: int
) -> Lanes:
    """Results wait in the rows of `waiting` until there is a vector of them for each run."""
    sequences = runs[0] % len(job.x), runs[1], runs[2] % len(job.x)
    skipped, done, faults = job.steps - job.y.shape[1] // len(job.columns), 0, splat(0.0)
    for step in range(job.steps):
        faults += _feed(trials.ring, input_at(nets, slot, trials), job, sequences, step)
        step_trials(nets, slot, trials, step >= skipped, differ)
        for k in range(len(job.columns) if step >= skipped else 0):
            at = latest_at(nets, slot, trials) + peek(job.columns, k) * TRIALS
            store(waiting, (done & (WIDTH - 1), 0), load(trials.ring, at))
            done += 1
            if done & (WIDTH - 1) == 0 or done == job.y.shape[1]:
                _deliver(waiting, job.y, runs, (done - 1) & -WIDTH)
    return faults


@kernel
def _feed(ring: np.ndarray, to: int, job: Job, sequences: Rows, step: int) -> Lanes:
    """Returns NaN if any input is not finite, and else zero."""
    faults, first = splat(0.0), step * job.inputs
    if sequences[0] == sequences[2]:
        for k in range(job.inputs):
            value = splat(peek(job.x, (sequences[0], first + k)))
            faults += value - value
            store(ring, to + k * TRIALS, clip(value, -MAX_VALUE, MAX_VALUE))
        return faults
    for done in range(0, job.inputs, WIDTH):
        values = load_columns(job.x, sequences, first + done)
        for k in range(WIDTH):
            faults += values[k] - values[k]
            store(ring, to + (done + k) * TRIALS, clip(values[k], -MAX_VALUE, MAX_VALUE))
    return faults


@kernel
def _deliver(waiting: np.ndarray, y: np.ndarray, runs: Rows, column: int) -> None:
    values = load_columns(waiting, (intp(0), intp(1), intp(WIDTH - 1)), intp(0))
    for lane in range(WIDTH):
        store_within_row(y, min(runs[0] + lane * runs[1], runs[2]), column, values[lane])
