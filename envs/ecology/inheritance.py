"""What a newborn gets from its parents: each gene from one of them, with mutation."""

import math

from ...agents.genome import SPAN
from ...agents.nets.growth import grow
from ...core.jit import kernel
from ...core.random import branch, normal, uniform
from ...core.records import Record
from ..engine.state import State
from .state import Lives


@kernel
def place_within(ends: Record, value: float) -> float:
    """From 0 at the low end of a range to 1 at the high end."""
    low, high = ends.low + ends.offset, ends.high + ends.offset
    value = min(max(value + ends.offset, low), high)
    if ends.by_ratio:
        return math.log(value / low) / math.log(high / low)
    return (value - low) / (high - low)


@kernel
def _value_at(ends: Record, place: float) -> float:
    low, high = ends.low + ends.offset, ends.high + ends.offset
    value = low * (high / low) ** place if ends.by_ratio else low + (high - low) * place
    return min(max(value - ends.offset, ends.low), ends.high)


@kernel
def _reflected(place: float) -> float:
    return abs((place + 1.0) % 2.0 - 1.0)


@kernel
def _moved(ends: Record, value: float, share: float) -> float:
    return _value_at(ends, _reflected(place_within(ends, value) + share))


@kernel
def _inherit_net(
    state: State, lives: Lives, young: Record, mother: Record, father: Record, key: int
) -> None:
    breed, weights = lives.breeds[mother.group], state.nets.weights
    growth = state.groups[mother.group].growth
    for number in range(breed.genes):
        gene, own = lives.genes[mother.group, number], branch(key, number)
        paternal = uniform(branch(key, gene.linkage)) < breed.crossover
        value = weights[father.genome if paternal else mother.genome, gene.place]
        if gene.mutates and uniform(branch(own, 1)) < breed.mutation_rate:
            step = breed.weight_step * normal(branch(own, 2))
            if number >= breed.weights:
                value = _moved(gene.range, value, step / SPAN)
            elif value or not growth.links:
                limit = max(breed.largest_weight, abs(value))
                value = min(max(value + step, -limit), limit)
        weights[young.genome, gene.place] = value
    if growth.links:
        grow(growth, state.links, mother.group, weights, young.genome, branch(key, -1))


@kernel
def conceive(
    state: State, lives: Lives, young: Record, mother: Record, father: Record, key: int
) -> None:
    """Fill the genome of the slot `young`."""
    breed = lives.breeds[mother.group]
    _inherit_net(state, lives, young, mother, father, key)
    for trait in range(lives.ranges.shape[1]):
        ends, place = lives.ranges[mother.group, trait], 0.0
        for locus in range(ends.loci):
            own = branch(key, state.spreads[0, trait].key + breed.weights + (locus << 32))
            parent = father.genome if uniform(own) < breed.crossover else mother.genome
            share = breed.trait_step * math.sqrt(ends.loci) * normal(branch(own, 1))
            if ends.loci > 1:
                allele = _reflected(lives.alleles[parent, ends.first_locus + locus] + share)
                lives.alleles[young.genome, ends.first_locus + locus] = allele
            else:
                allele = _reflected(place_within(ends, state.inherited[parent, trait]) + share)
            place += allele / ends.loci
        if ends.loci:
            state.inherited[young.genome, trait] = _value_at(ends, place)
