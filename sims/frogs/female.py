"""Making the net female's brain: she learns to hear, evolves to arrive, and is fitted to choose."""

import dataclasses
import functools
import math
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from ...agents.genome import Phenotypes
from ...agents.nets.brain import Brain
from ...agents.species import SPECIES_FOLDER, Species
from ...audio import Ear
from ...core.settings import read_toml
from ...envs import Needs, World, load_scenario
from ...envs.build.genomes import put_phenotypes
from ..choice.staging import stage
from ..choice.trials import A, B, run_trials
from ..progress import progress_bar
from .female_hearing import STEPS, learn_hearing
from .female_steering import Gains, wire

SPECIES = "tungara-net-female"
# The share of real females that chose the first number of chucks over the second (James et al.
# 2025, doi 10.1101/2025.06.26.661759). One gain is fitted to these.
REAL_SHARES = {(1, 0): 0.84, (2, 1): 0.60, (3, 1): 0.76}

_GENERATIONS, _POPULATION, _STEP = 20, 12, 0.3  # a step in the logarithm of each gain
_EPISODE_S = 60.0
_S_PER_M = 15.0  # what travel costs, beside time. If it were free, she would rush about until lucky
_SEARCHES = {  # where she has to find a male
    "chorus": {"run.worlds": 3, "animals.females.count": 16},
    "arena": {"run.worlds": 24, "speakers.b.call.notes.chuck.repeats": 1},
}
_FITTING_ROUNDS, _TRIALS = 3, 1500

Wiring = Callable[[Gains], Brain]


def make_female(seed: int, progress: bool = False, effort: float = 1.0) -> Brain:
    """The brain of `tungara-net-female`. `effort` scales the work of each stage."""
    rng, ear = np.random.default_rng(seed), Ear()
    ears = Species.model_validate(read_toml(SPECIES_FOLDER / f"{SPECIES}.toml")).ears
    steps, generations, trials = (math.ceil(effort * n) for n in (STEPS, _GENERATIONS, _TRIALS))
    with progress_bar("Learning whines", steps, progress) as report:
        hearing = learn_hearing(rng, ear, ears, steps, lambda step, loss: report(step))
    wired = functools.partial(wire, hearing, ear=ear, ears=ears)
    with tempfile.TemporaryDirectory() as scratch:
        with progress_bar("Evolving to arrive", generations, progress) as report:
            gains = _evolve_gains(rng, wired, generations, Path(scratch), report)
        with progress_bar("Fitting the pull of chucks", _FITTING_ROUNDS, progress) as report:
            gains = _fit_chucks(rng, wired, gains, trials, Path(scratch), report)
    extras = {"group": "females", "species": SPECIES, "low_hz": ear.low_hz, "high_hz": ear.high_hz}
    extras |= {f"gain.{name}": value for name, value in gains._asdict().items()}
    return dataclasses.replace(wired(gains), extras=extras)


def _settings(brain: Path) -> dict[str, Any]:
    return {"animals.females.species": SPECIES, "animals.females.brain.file": str(brain)}


def _evolve_gains(
    rng: np.random.Generator, wired: Wiring, generations: int, scratch: Path, report: Callable
) -> Gains:
    """CMA-ES for the cheapest search. The pull of chucks, which only delays her, is left out."""
    from cmaes import CMA

    wired(Gains()).save(file := scratch / "first.npz")
    worlds = [
        World(load_scenario(name, own | _settings(file)), Needs(awaited=("females",)), threads=1)
        for name, own in _SEARCHES.items()
    ]
    search = CMA(
        np.log(Gains()[:-1]), _STEP, population_size=_POPULATION, seed=int(rng.integers(2**32))
    )
    for generation in range(generations):
        seed, tried = int(rng.integers(2**32)), [search.ask() for _ in range(_POPULATION)]
        brains = [wired(Gains(*np.exp(logs))) for logs in tried]
        costs = [sum(_search_s(world, brain, seed) for world in worlds) for brain in brains]
        search.tell(list(zip(tried, costs, strict=True)))
        report(generation + 1)
    return Gains(*np.exp(search.mean).tolist())


def _search_s(world: World, brain: Brain, seed: int) -> float:
    """The mean cost of a choice. One that is never made takes two episodes."""
    put_phenotypes(world, "females", Phenotypes(brain.genes[None], {}, []))
    world.restart(seed)
    world.advance(round(_EPISODE_S * world.ear.tick_hz))
    females = world.animals[:, world.cohorts["females"].numbers]
    took_s = females["tallies"]["activations"] / females["traits"]["activation_hz"]
    took_s = np.where(females["tallies"]["choices"], took_s, 2 * _EPISODE_S)
    return float(np.mean(took_s + _S_PER_M * females["tallies"]["distance_m"]))


def _fit_chucks(
    rng: np.random.Generator,
    wired: Wiring,
    gains: Gains,
    trials: int,
    scratch: Path,
    report: Callable,
) -> Gains:
    """The log odds of each choice are nearly in proportion to the gain, so scale that."""
    real = np.array([*REAL_SHARES.values()])
    weights = (real * (1 - real)) ** 2  # so that the squared errors are those of shares
    for done in range(_FITTING_ROUNDS):
        wired(gains).save(file := scratch / f"fit-{done}.npz")
        found = np.array([_log_odds(rng, file, pair, trials) for pair in REAL_SHARES])
        ratio = (weights @ found**2) / max(weights @ (found * np.log(real / (1 - real))), 1e-9)
        gains = gains._replace(chuck=gains.chuck / float(np.clip(ratio, 0.5, 2)) ** 0.8)
        report(done + 1)
    return gains


def _log_odds(rng: np.random.Generator, brain: Path, chucks: tuple[int, int], trials: int) -> float:
    """Of choosing the first of two synthetic calls with these numbers of chucks."""
    calls = {f"{k}.call.notes.chuck.repeats": n for k, n in zip("ab", chucks, strict=True)}
    arena = stage(("tungara-male", "tungara-male"), calls | _settings(brain), brain.parent)
    test = run_trials(arena, trials, int(rng.integers(2**32)))
    return math.log((test.tally(A) + 0.5) / (test.tally(B) + 0.5))
