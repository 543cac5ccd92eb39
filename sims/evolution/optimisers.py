"""Optimisers that are asked for vectors and told their fitness. They never see a world.

Randomness comes in with each `ask`, so all their state is a few arrays.
"""

import functools
from collections.abc import Callable, Mapping
from typing import Protocol

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...envs.config.evolve_schema import Evolve

_FULL_COVARIANCE_GENES = 100
# Changes (parents, young, rng) further, in place, once the young have had the usual mutations.
Vary = Callable[[np.ndarray, np.ndarray, np.random.Generator], None]


class Optimiser(Protocol):
    def ask(self, rng: np.random.Generator) -> np.ndarray:
        """The next generation, as (population, genes) of float32."""

    def tell(self, vectors: np.ndarray, fitness: np.ndarray, niches: np.ndarray | None) -> None:
        """Higher is fitter. Those in different `niches` need not compete."""

    def shortlist(self) -> np.ndarray:
        """The vectors that a champion should be chosen from."""

    def state(self) -> dict[str, np.ndarray]: ...

    def restore(self, state: Mapping[str, np.ndarray]) -> None: ...


def make_optimiser(settings: Evolve, founders: np.ndarray, vary: Vary | None = None) -> Optimiser:
    if settings.optimiser == "ga":
        return GeneticAlgorithm(settings, founders, vary)
    return CovarianceAdaptation(settings, founders)


@functools.lru_cache(4)
def _mutations(genes: int, rate: float, step: float) -> np.ndarray:
    """(many, genes): every window on one long row of mutations, which is drawn once.

    Drawing each child's own would take longer than all else that only one core can do.
    """
    rng, count = np.random.default_rng(0), genes + int(np.clip(1024 / rate, 2**17, 2**22))
    steps = step * rng.standard_normal(count, np.float32) * (rng.random(count, np.float32) < rate)
    return sliding_window_view(np.concatenate([steps, -steps]), genes)


class GeneticAlgorithm:
    """Truncation selection and Gaussian mutation, with elites and no crossover."""

    def __init__(self, settings: Evolve, founders: np.ndarray, vary: Vary | None = None) -> None:
        self.settings, self.parents, self.elites = settings, founders, len(founders)
        genes, self._vary = founders.shape[1], vary
        self._mutations = _mutations(genes, max(settings.mutation_rate, 1 / genes), settings.step)

    def ask(self, rng: np.random.Generator) -> np.ndarray:
        draws = rng.integers(2**62, size=(2, self.settings.population))
        bred, elites = draws[0] % len(self.parents), self.elites
        bred[:elites] = range(elites)
        vectors = self.parents[bred]
        vectors[elites:] += self._mutations[draws[1, elites:] % len(self._mutations)]
        if self._vary:
            self._vary(self.parents[bred[elites:]], vectors[elites:], rng)
        return vectors

    def tell(self, vectors: np.ndarray, fitness: np.ndarray, niches: np.ndarray | None) -> None:
        # Of equals the newer wins, so that genes drift where fitness is flat.
        order = np.argsort(fitness, kind="stable")[::-1]
        self.elites = round(self.settings.elite_share * len(order))
        if niches is not None:  # every niche's best, then every niche's second, and so on
            _, niche = np.unique(niches[order], return_inverse=True)
            rank = np.cumsum(niche[:, None] == np.arange(niche.max() + 1), axis=0)
            order = order[np.argsort(rank[np.arange(len(order)), niche], kind="stable")]
            self.elites = max(self.elites, min(int(niche.max()) + 1, len(order) // 2))
        count = max(round(self.settings.parent_share * len(order)), self.elites, 1)
        self.parents = vectors[order[:count]]

    def shortlist(self) -> np.ndarray:
        return self.parents

    def state(self) -> dict[str, np.ndarray]:
        return {"parents": self.parents, "elites": np.array(self.elites)}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        self.parents, self.elites = state["parents"], int(state["elites"])


class CovarianceAdaptation:
    """CMA-ES from the `cmaes` library, around the first founder."""

    def __init__(self, settings: Evolve, founders: np.ndarray) -> None:
        from cmaes import CMA, SepCMA
        from threadpoolctl import ThreadpoolController

        kind = CMA if founders.shape[1] <= _FULL_COVARIANCE_GENES else SepCMA
        mean, size = founders[0].astype(float), settings.population
        self.search = kind(mean, settings.step, population_size=size)
        self.best = founders[:0]
        self._blas = ThreadpoolController()  # whose rounding would depend on its threads

    def ask(self, rng: np.random.Generator) -> np.ndarray:
        self.search.reseed_rng(int(rng.integers(2**32)))
        with self._blas.limit(limits=1):
            vectors = np.array([self.search.ask() for _ in range(self.search.population_size)])
        return vectors.clip(-1e6, 1e6).astype(np.float32)

    def tell(self, vectors: np.ndarray, fitness: np.ndarray, niches: np.ndarray | None) -> None:
        with self._blas.limit(limits=1):
            self.search.tell(list(zip(vectors.astype(float), -fitness, strict=True)))
        self.best = vectors[np.argsort(-fitness, kind="stable")[: len(vectors) // 4]]

    def shortlist(self) -> np.ndarray:
        return np.vstack([self.search.mean, self.best], dtype=np.float32)

    def state(self) -> dict[str, np.ndarray]:
        """The library keeps its state in attributes, which are numbers and arrays."""
        arrays = {name: np.asarray(value) for name, value in vars(self.search).items()}
        arrays["best"] = self.best
        return {name: array for name, array in arrays.items() if array.dtype != object}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        self.best = state["best"]
        for name in vars(self.search).keys() & state.keys():
            setattr(self.search, name, state[name] if state[name].ndim else state[name].item())
