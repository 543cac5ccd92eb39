"""What a newborn gets from its parents: each weight and trait from one of them, with mutation."""

import math

from ...core.jit import kernel
from ...core.random import branch, normal, uniform
from ...core.records import Record
from ..engine.state import State
from .state import Lives


@kernel
def _mutated(value: float, ends: Record, share: float) -> float:
    """A trait moved by a share of its range, and reflected at the ends."""
    low, high = ends.low, ends.high
    value = min(max(value, low), high)
    if ends.by_ratio:
        place = math.log(value / low) / math.log(high / low)
    else:
        place = (value - low) / (high - low)
    place = abs((place + share + 1.0) % 2.0 - 1.0)
    value = low * (high / low) ** place if ends.by_ratio else low + (high - low) * place
    return min(max(value, low), high)


@kernel
def conceive(
    state: State, lives: Lives, young: Record, mother: Record, father: Record, key: int
) -> None:
    """Fill the genome of the slot `young`."""
    breed, weights = lives.breeds[mother.group], state.nets.weights
    for gene in range(breed.weights):
        own, at = branch(key, gene), lives.weight_places[mother.group, gene]
        weight = weights[father.genome if uniform(own) < breed.crossover else mother.genome, at]
        if uniform(branch(own, 1)) < breed.mutation_rate:
            limit = max(breed.largest_weight, abs(weight))
            weight = min(max(weight + breed.weight_step * normal(branch(own, 2)), -limit), limit)
        weights[young.genome, at] = weight
    for trait in range(lives.ranges.shape[1]):
        ends = lives.ranges[mother.group, trait]
        if ends.low < ends.high:
            own = branch(key, state.spreads[0, trait].key + breed.weights)
            parent = father.genome if uniform(own) < breed.crossover else mother.genome
            share = breed.trait_step * normal(branch(own, 1))
            state.inherited[young.genome, trait] = _mutated(
                state.inherited[parent, trait], ends, share
            )
