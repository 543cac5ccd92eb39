"""A scenario's `life` tables, as the arrays that the life step reads."""

from collections.abc import Collection

import numpy as np

from ...agents.genome import NET_GENES, Range, range_of_kind
from ...agents.nets.architecture import Architecture
from ...agents.nets.growth import anatomy_of
from ...agents.traits import usual_value
from ...core.memory import check_memory
from ..build.batch import Batch
from ..build.genomes import gene_places
from ..build.groups import Cohort
from .state import (
    BREED,
    CALENDAR,
    ECOLOGY,
    GENE,
    INDIVIDUAL,
    LIFE_EVENT,
    LOGS_PER_STEP,
    PATCH,
    RANGE,
    TOTALS,
    Lives,
)


def make_lives(world: Batch, step_ticks: int) -> Lives:
    scenario, cohorts = world.scenario, list(world.cohorts.values())
    worlds, tick_hz = world.n_worlds, scenario.world.tick_hz
    capacity = 2 * LOGS_PER_STEP * world.n_animals * bool(world.needs.events and scenario.living)
    check_memory(worlds * capacity * LIFE_EVENT.itemsize, "the log of births", "use fewer worlds")
    breeds = np.zeros(len(cohorts), BREED)
    ranges = np.zeros((len(cohorts), len(world.trait_names)), RANGE)
    genes = np.zeros((len(cohorts), max(map(len, map(gene_places, cohorts)), default=0)), GENE)
    for cohort, breed, own_ranges, own_genes in zip(cohorts, breeds, ranges, genes, strict=True):
        if not cohort.life:
            continue
        for key, value in cohort.life:
            if (ticks := key.removesuffix("_s") + "_ticks") in (BREED.names or ()):
                breed[ticks] = round(value * tick_hz)
            elif key in (BREED.names or ()):
                breed[key] = value
        breed["lives"], breed["usual_level_db"] = True, usual_value(cohort.settings.level_db)
        if net := cohort.architecture:
            breed["weights"], breed["genes"] = net.slices["weights"].stop, net.n_genes
            _describe_genes(cohort, net, cohort.life.mutating, own_genes[: net.n_genes])
        loci_of = {key.removeprefix("parameters."): n for key, n in cohort.life.loci.items()}
        for name, ends in cohort.heritable.items():
            loci = loci_of.get(name.removeprefix("parameters."), 1)
            own_ranges[world.trait_names.index(name)] = _row(Range.of_trait(name, *ends), loci)
    several = np.where(ranges["loci"] > 1, ranges["loci"], 0)
    ranges["first_locus"] = several.cumsum(axis=1) - several
    holds_j = (scenario.food.holds_j or 0) if scenario.food.patches else 0
    return Lives(
        np.array([(step_ticks, holds_j, scenario.food.regrow_s * tick_hz)], ECOLOGY),
        breeds,
        ranges,
        genes,
        np.zeros((len(world.state.inherited), several.sum(axis=1).max(initial=0))),
        np.zeros(worlds, CALENDAR),
        np.zeros((worlds, world.n_animals), INDIVIDUAL),
        np.zeros((worlds, len(cohorts)), TOTALS),
        np.zeros((worlds, scenario.food.patches), PATCH),
        np.zeros((worlds, capacity), LIFE_EVENT),
    )


def _row(limits: Range, loci: int = 1) -> tuple[float, float, float, bool, int, int]:
    return limits.low, limits.high, limits.offset or 0.0, limits.offset is not None, loci, 0


def _describe_genes(
    cohort: Cohort, net: Architecture, mutating: Collection[str], genes: np.ndarray
) -> None:
    genes["place"], genes["linkage"] = gene_places(cohort), range(len(genes))
    if cohort.growth:  # a new unit or tap would seldom survive being split between two parents
        parts = anatomy_of(net).parts
        genes["linkage"] = np.where(parts, ~parts, genes["linkage"])
    first = cohort.brain.genes if cohort.brain else net.blank_genes()
    for key, kind in NET_GENES.items():
        own = genes[net.slices[kind]]
        own["mutates"] = key in mutating
        if limits := range_of_kind(kind, net, first):
            own["range"] = _row(limits)
