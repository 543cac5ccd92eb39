"""How each kind of work gains from all the machine's cores, through the calls that users make.

`python benchmarks/cores.py 4 16` gives a row for each of those thread counts.
"""

import functools
import sys
import tempfile
import time

from timing import Row, rates, show

from tungara.core.threads import thread_count
from tungara.envs import shared_policy_env
from tungara.sims import evolve, run


def scattered(males, females=0):
    """One male to every 4 square metres."""
    return {
        "world.size_m": [2 * males**0.5] * 2,
        "animals.males.count": males,
        "animals.males.layout": "random",
        "animals.males.spacing_m": None,
        "animals.females.count": females,
        "task.reward.chosen": int(females > 0),
    }


def ran(threads, scenario, **options):
    with tempfile.TemporaryDirectory() as out:
        return run(scenario, seed=0, threads=threads, out=out, **options).summary["animal_ticks"]


def evolved(threads):
    with tempfile.TemporaryDirectory() as out:
        result = evolve("forage", generations=15, seed=0, threads=threads, out=out)
    return result.summary["animal_ticks"]


@functools.cache
def _env(threads):
    env = shared_policy_env("forage", num_worlds=4096, threads=threads)
    env.reset(seed=0)
    return env, env.action_space.sample()


def stepped(threads, steps=100):
    env, actions = _env(threads)
    for _ in range(steps):
        env.step(actions)
    return steps * env.num_envs


QUIET = {"record.calls": False, "record.tracks_hz": 0}
TICKS = "animal-ticks/s"
WORK = {
    "256 worlds of `critters`, no tables of calls or tracks": (
        TICKS,
        functools.partial(ran, scenario="critters", worlds=256, seconds=60, settings=QUIET),
    ),
    "256 worlds of `chorus`": (TICKS, functools.partial(ran, scenario="chorus", worlds=256)),
    "One chorus of 10,000 males and 1,000 females": (
        TICKS,
        functools.partial(ran, scenario="chorus", seconds=10, settings=scattered(10_000, 1000)),
    ),
    "`evolve forage`": (TICKS, evolved),
    "`shared_policy_env`, 4,096 worlds": ("agent-steps/s", stepped),
}


def measure(name, counts) -> list[Row]:
    unit, work = WORK[name]
    runs = [functools.partial(work, threads) for threads in (1, *counts)]
    one, *many = rates(*runs, rounds=1, clock=time.perf_counter)
    return [
        Row(f"{name}, {n} cores", unit, r, "one core", one)
        for n, r in zip(counts, many, strict=True)
    ]


if __name__ == "__main__":
    for name in WORK:
        show(measure(name, [*map(int, sys.argv[1:])] or [thread_count(None)]))
