"""What the experiments on evolution share."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...agents.nets.brain import save_brains
from ...envs import Needs, Scenario, World, load_scenario
from ..evolution import Population
from ..evolution.population import Champion, Trial
from .study import Plan


class Bred(NamedTuple):
    population: Population
    champion: Champion
    history: dict[str, np.ndarray]

    def test(self, settings: Mapping[str, Any] | None = None) -> Trial:
        return self.population.test(self.champion, settings)

    def world(self, settings: Mapping[str, Any], needs: Needs | None = None) -> World:
        """Worlds of the champion, as `tungara run --brain` would make them."""
        population = self.population
        with tempfile.TemporaryDirectory() as folder:
            save_brains(file := Path(folder, "champion.npz"), population.brains(self.champion))
            scenario = load_scenario(population.scenario, settings, brain=file)
            return World(scenario, needs, threads=population.threads)


def breed(plan: Plan, scenario: Scenario, seed: int) -> Bred:
    """One whole evolution, as `tungara evolve` with this seed would run it."""
    population = Population(load_scenario(scenario, {"run.seed": seed}), threads=plan.threads)
    rows = [population.step() for _ in range(scenario.evolve.generations)]
    history = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    return Bred(population, population.champion(), history)
