"""Which genes a scenario's `[evolve]` table gives each group."""

from typing import Any

import numpy as np

from ...agents.behaviours.base import BUILT_IN, parameters_of
from ...agents.genome import (
    NET_GENES,
    RATE,
    Genome,
    Range,
    no_net,
    reflex_extras,
    trait_extras,
    traits_in,
)
from ...agents.nets.brain import Brain
from ...agents.species import Species
from ...agents.traits import trait_keys, usual_value
from ...core.errors import InputError
from ...envs import Scenario, load_scenario
from ...envs.build.genomes import untrained_genes
from ...envs.build.groups import Cohort, cohorts_of, name_key
from ...envs.config.schema import Group

_LEVEL_REACH_DB = 12.0
_CALL_REACH = {"pitch": 1.25, "tempo": 1.5, "period_s": 2.0}  # factors either way

Ranges = dict[str, tuple[float, float]]


def genomes_of(scenario: Scenario, seed: int) -> dict[str, Genome]:
    """One for each group that has anything to evolve."""
    settings, cohorts = scenario.evolve, cohorts_of(scenario)
    genomes = {}
    for name in scenario.evolving_groups:
        if not cohorts[name].count:
            raise InputError(f"animals.{name}.count: it is 0, so they can't evolve; raise it")
        if len(genome := _genome(scenario, cohorts[name], seed)):
            genomes[name] = genome
    if not genomes:
        raise InputError(
            "evolve: no group has a gene to evolve; switch on some of evolve.genes, name some "
            "evolve.traits, or choose other evolve.groups"
        )
    if settings.genes.reflexes and not any(genome.reflexes for genome in genomes.values()):
        raise InputError("evolve.genes.reflexes: no group that evolves has any reflexes")
    if settings.genes.voice and not any("level_db" in each.ranges for each in genomes.values()):
        raise InputError("evolve.genes.voice: no group that evolves has a voice")
    return genomes


def with_room(scenario: Scenario, genomes: dict[str, Genome]) -> Scenario:
    """With each evolving trait spread over its range, so that a world is built for all of it."""
    spreads = {
        f"animals.{name}.{scenario.animals[name].trait_keys()[trait][0]}": {
            "low": each.low,
            "high": each.high,
        }
        for name, genome in genomes.items()
        for trait, each in genome.ranges.items()
    }
    return load_scenario(scenario, spreads) if spreads else scenario


def _genome(scenario: Scenario, cohort: Cohort, seed: int) -> Genome:
    settings, group = scenario.evolve, scenario.animals[cohort.name]
    if group.recogniser:
        raise InputError(f"{cohort.key}: a group with a recogniser can't evolve; evolve another")
    usual = {name: usual_value(trait) for name, trait, _ in group.traits()}
    is_plugin = bool(cohort.behaviour) and group.behaviour not in BUILT_IN
    voice, own = settings.genes.voice, settings.genes.behaviour
    if own is None:
        own = is_plugin and bool(group.own_traits) and not settings.traits
    if voice is None:
        voice = not (cohort.architecture or settings.traits or own)
    ranges = _voice_ranges(cohort, group, usual) if voice else {}
    ranges |= _behaviour_ranges(group) if own else {}
    tick_hz = scenario.world.tick_hz
    if settings.genes.activation_rate:
        ranges[RATE] = min(1.0, usual[RATE], tick_hz / 2), tick_hz
    ranges |= {group.trait_name(name): ends for name, ends in settings.traits.items()}
    if RATE in ranges and ranges[RATE][1] > tick_hz:
        raise InputError(
            f"evolve.traits.{RATE}: it goes above the tick rate of {tick_hz:g}; lower it"
        )
    traits = {k: (Range.of_trait(k, *ends), usual.get(k, ends[0])) for k, ends in ranges.items()}
    kinds = [kind for key, kind in NET_GENES.items() if getattr(settings.genes, key)]
    reflexes = cohort.reflexes if settings.genes.reflexes else []
    if cohort.growth and (settings.optimiser != "ga" or not settings.genes.weights):
        raise InputError(
            f'{cohort.key}.growth needs evolve.optimiser = "ga" and evolve.genes.weights = true'
        )
    return Genome(_ancestor(cohort, group, usual, seed), kinds, traits, reflexes, cohort.growth)


def _ancestor(cohort: Cohort, group: Group, usual: dict[str, float], seed: int) -> Brain:
    """The group's brain, with what an earlier champion brought as the scenario now has it."""
    earlier = cohort.brain or no_net()
    extras: dict[str, Any] = trait_extras(
        {k: usual[k] for k in traits_in(earlier) if k != RATE and k in usual}
    )
    if "reflex_names" in earlier.extras:
        extras |= reflex_extras(cohort.reflexes)
    extras |= {"group": cohort.name, "low_hz": cohort.world.low_hz, "high_hz": cohort.world.high_hz}
    architecture, genes = cohort.architecture or earlier.architecture, earlier.genes
    if cohort.architecture and not cohort.brain:
        genes = untrained_genes(cohort, np.random.default_rng([seed, name_key(cohort.name)]), 1)[0]
    has_rate = cohort.architecture or earlier.activation_hz
    rate = group.activation_hz if has_rate and isinstance(group.activation_hz, float) else None
    return Brain(architecture, genes, rate, extras)


def _behaviour_ranges(group: Group) -> Ranges:
    ranges = {}
    for name, each in parameters_of(group.behaviour.kind).items():
        if not each.is_bounded:
            raise InputError(
                f"{group.behaviour}.{name} has no range to evolve in; give its trait() a low and "
                "a high, or name the traits that evolve in evolve.traits"
            )
        ranges[group.trait_name(name)] = each.low, each.high
    return ranges


def _voice_ranges(cohort: Cohort, group: Group, usual: dict[str, float]) -> Ranges:
    if "calls" not in cohort.effects:
        return {}
    level_db = usual["level_db"]
    ranges = {"level_db": (level_db - _LEVEL_REACH_DB, level_db + _LEVEL_REACH_DB)}
    if group.call:
        names = [name for name in _CALL_REACH if name != "period_s" or group.reads(name)]
        ranges |= {k: (usual[k] / _CALL_REACH[k], usual[k] * _CALL_REACH[k]) for k in names}
    else:
        ranges |= dict.fromkeys(("low_hz", "high_hz"), (cohort.world.low_hz, cohort.world.high_hz))
    limits = {name: within for name, (_, within) in trait_keys(Species).items()}
    return {k: (max(a, limits[k].low), min(b, limits[k].high)) for k, (a, b) in ranges.items()}
