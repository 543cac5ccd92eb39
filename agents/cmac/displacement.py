"""Design, step 3: the displacement whose spectral replicas do the least harm.

The centres of a lattice sample the target, so its spectrum recurs at k / width for whole vectors
k. The overlays cancel a replica unless k . displacement is a multiple of their number.
"""

import functools
from collections.abc import Callable
from itertools import product

import numpy as np

from .layout import Lattice
from .spectrum import Spectrum

_REPLICAS = 2500
_POPULATION, _GENERATIONS, _ELITES, _TOURNAMENT = 40, 25, 2, 3


def response(frequency: np.ndarray, smoothness: int) -> np.ndarray:
    """The transform of one axis of a field, at cycles per field width. It is 1 at zero."""
    from scipy.special import gamma, rgamma

    middle, frequency = 1 + smoothness / 2, np.minimum(np.abs(frequency), 100)
    return gamma(middle) ** 2 * rgamma(middle + frequency) * rgamma(middle - frequency)


@functools.cache
def replicas(inputs: int) -> np.ndarray:
    """The shortest nonzero whole vectors k, as rows."""
    steps = np.arange(-16 if inputs > 1 else -64, 17 if inputs > 1 else 65)
    found = np.zeros((1, 0), int)
    for _ in range(inputs):
        found = np.column_stack((found.repeat(len(steps), 0), np.tile(steps, len(found))))
        found = found[np.argsort(np.sum(found**2, 1), kind="stable")[: _REPLICAS + 1]]
    return found[1:]


def survives(k: np.ndarray, displacements: np.ndarray, overlays: int) -> np.ndarray:
    """(replicas, displacements): whether the overlays leave each replica whole."""
    turns = k.astype(np.float32) @ displacements.T.astype(np.float32) / np.float32(overlays)
    return turns == np.rint(turns)


class AliasCost:
    """The share of the target's variance that a lattice's replicas are predicted to lose."""

    def __init__(self, spectrum: Spectrum, lattice: Lattice, smoothness: int) -> None:
        self.axes = np.flatnonzero(lattice.fields)
        self.overlays, self.power = lattice.overlays, spectrum.power
        self.k = replicas(len(self.axes))
        lines = spectrum.frequencies[:, self.axes] / np.array(lattice.fields)[self.axes]
        lines = np.vstack((lines, np.zeros(len(self.axes))))
        reach = np.abs(self.k).max()
        table = response(lines[:, :, None] + np.arange(-reach, reach + 1), smoothness)
        passed = np.prod(table[:, :, reach], 1, keepdims=True)
        leaked = np.prod([table[:, i, k + reach] for i, k in enumerate(self.k.T)], 0)
        # Dividing by the fields' sum takes away whatever a constant would leak.
        relative = leaked[:-1] / np.where(np.abs(passed) > 1e-9, passed, 1e-9)[:-1] - leaked[-1]
        self.aliases = (relative**2).astype(np.float32)

    def __call__(self, displacements: np.ndarray) -> np.ndarray:
        """One cost for each row, which has a number for each input that the lattice uses."""
        aliases = self.aliases @ survives(self.k, displacements, self.overlays).astype(np.float32)
        return self.power @ (aliases / (1 + aliases))


def best_displacement(
    spectrum: Spectrum, lattice: Lattice, smoothness: int, rng: np.random.Generator, rank: int = 0
) -> Lattice:
    """`lattice` with the cheapest displacement: of all if they are few, or else evolved.

    A `rank` above 0 asks for a runner-up. Evolution gives another each time anyway.
    """
    inputs, overlays = int(np.count_nonzero(lattice.fields)), lattice.overlays
    if inputs < 2 or overlays < 2:
        return lattice._replace(displacement=(1,) * len(lattice.fields))
    cost = AliasCost(spectrum, lattice, smoothness)
    if (overlays - 1) ** (inputs - 1) <= _POPULATION * _GENERATIONS:
        # Multiplying by a number coprime to the overlays only renumbers them. So starting with 1
        # misses only those whose first number shares a factor with the overlays.
        every = np.array(list(product([1], *[range(1, overlays)] * (inputs - 1))))
        best = every[np.argsort(cost(every), kind="stable")[rank % len(every)]]
    else:
        best = evolve(cost, inputs, overlays, rng)
    displacement = np.ones(len(lattice.fields), int)
    displacement[cost.axes] = best
    return lattice._replace(displacement=tuple(displacement.tolist()))


def evolve(
    cost: Callable[[np.ndarray], np.ndarray], genes: int, overlays: int, rng: np.random.Generator
) -> np.ndarray:
    """An integer genetic algorithm, then a climb from its best, one gene at a time."""
    shape = (_POPULATION, genes)
    people = rng.integers(1, overlays, shape)
    # Good lattices are common among the powers of one number (Korobov's rule).
    bases = rng.permutation(np.arange(1, overlays))[: _POPULATION // 2].tolist()
    people[: len(bases)] = [[pow(a, i, overlays) or 1 for i in range(genes)] for a in bases]
    people[-1] = np.maximum((2 * np.arange(genes) + 1) % overlays, 1)
    for _ in range(_GENERATIONS):
        people = people[np.argsort(cost(people), kind="stable")]
        mothers, fathers = people[
            rng.integers(_POPULATION, size=(2, _POPULATION, _TOURNAMENT)).min(2)
        ]
        children = np.where(rng.random(shape) < 0.5, mothers, fathers)
        children = np.where(
            rng.random(shape) < 1 / genes, rng.integers(1, overlays, shape), children
        )
        people[_ELITES:] = children[_ELITES:]
    best = people[np.argmin(cost(people))]
    for gene in range(genes):
        variants = np.tile(best, (overlays - 1, 1))
        variants[:, gene] = np.arange(1, overlays)
        best = variants[np.argmin(cost(variants))]
    return best
