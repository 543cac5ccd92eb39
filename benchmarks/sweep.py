"""What runs and sweeps add to the simulation in them: start-up, measures, tables and the report."""

import gc
import itertools
import tempfile
import time

from timing import Row, rates, show

from tungara.envs import World, load_scenario
from tungara.sims import run, sweep

GRID = {"animals.males.count": [4, 8, 16], "world.noise_db": [30, 45, 60, 75]}
REPLICATES, SECONDS = 30, 60
CELLS = 12 * REPLICATES
RUNS = (1, 1, 3600), (17, 1, 1200), (17, 256, 15), (1000, 1, 15)  # males, worlds, seconds


def swept() -> float:
    with tempfile.TemporaryDirectory() as out:
        result = sweep("chorus", GRID, replicates=REPLICATES, seconds=SECONDS, seed=1, out=out)
    return result.summary["finished"]


def bare_sweep() -> float:
    """The same worlds, as one batch for each condition, with nothing measured or written."""
    for values in itertools.product(*GRID.values()):
        settings = {"run.worlds": REPLICATES, "run.seconds": SECONDS, "run.seed": 1}
        scenario = load_scenario("chorus", settings | dict(zip(GRID, values, strict=True)))
        World(scenario).advance(scenario.ticks)
    return CELLS


def run_row(males: int, worlds: int, seconds: float) -> Row:
    settings = {"animals.males.count": males, "animals.males.layout": "grid"}
    settings |= {"animals.females.count": 0, "world.size_m": [4 + 2 * males**0.5] * 2}
    settings |= {"run.worlds": worlds, "run.seconds": seconds, "run.seed": 1, "task.reward": {}}
    scenario = load_scenario("chorus", settings)

    def recorded() -> float:
        with tempfile.TemporaryDirectory() as out:
            return run(scenario, out=out).summary["animal_ticks"]

    def bare() -> float:
        World(scenario).advance(scenario.ticks)
        return males * worlds * scenario.ticks

    ours, theirs = rates(recorded, bare, rounds=2, clock=time.perf_counter)
    work = f"run of {worlds} x {males:,} frogs for {seconds:,} s, all cores"
    return Row(work, "animal-ticks/s", ours, "the bare tick", theirs)


def measure() -> list[Row]:
    gc.freeze()  # as the command does
    ours, theirs = rates(swept, bare_sweep, rounds=1, clock=time.perf_counter)
    return [
        *itertools.starmap(run_row, RUNS),
        Row(f"sweep of {SECONDS} s choruses, all cores", "cells/s", ours, "the bare tick", theirs),
    ]


if __name__ == "__main__":
    show(measure())
