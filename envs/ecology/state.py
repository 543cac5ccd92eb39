"""Who lives in each slot, what food is left, and the log of births and deaths."""

from typing import NamedTuple

import numpy as np

from ...agents.animal import ANIMAL, TRAITS
from ...core.jit import kernel
from ...core.records import Record, record

FATES = ("born", "starved", "aged", "eaten", "removed")
BORN, STARVED, AGED, EATEN, REMOVED = range(len(FATES))
NOBODY = -1
LOGS_PER_STEP = 2  # the most for one slot: an arrival from outside, and a death
TALLY_VALUES = ANIMAL["tallies"]

BREED = record(  # a group's `LifeSettings`
    lives="?",
    mates="?",
    mature_ticks="i8",
    lifespan_ticks="i8",
    recover_ticks="i8",
    clutch="i8",
    genes="i8",  # of its net
    weights="i8",  # the first of them
    ready_share="f8",
    birth_share="f8",
    dispersal_m="f8",
    catch_j="f8",
    crossover="f8",
    mutation_rate="f8",
    weight_step="f8",
    largest_weight="f8",
    trait_step="f8",
    usual_level_db="f8",  # at which calling costs `voice_w`
)
# As `agents.genome.Range`. A trait is inherited if it has loci; several lie in `Lives.alleles`.
RANGE = record(low="f8", high="f8", offset="f8", by_ratio="?", loci="i8", first_locus="i8")
# Genes of equal linkage come from one parent.
GENE = record(place="i8", linkage="i8", mutates="?", range=RANGE)

INDIVIDUAL = record(
    id="i8",  # a founder's is its number; the later ones count on from the world's animals
    mother="i8",
    father="i8",
    founder="i8",  # at the head of its line of mothers
    generation="i8",  # along that line
    born_tick="i8",
    ready_tick="i8",  # the first in which it may breed
    alive="?",
    just_died="?",  # its slot stays empty for a step, so that every reader sees the death
    food_s="f8",  # its tallies, as of the last life step
    catches="f8",
)
TOTALS = record(  # of one group in one world, since the start
    fates=("i8", (len(FATES),)),
    unborn="i8",  # young for whom there was no slot
    tallies=TALLY_VALUES,  # of the dead
)
CALENDAR = record(next_tick="i8", next_id="i8", logged="i8")
PATCH = record(eaten_j="f8", back_tick="i8")  # while it is gone, back_tick is above 0
ECOLOGY = record(step_ticks="i8", holds_j="f8", regrow_ticks="f8")

LIFE_EVENT = record(
    tick="i8",
    world="i8",
    number="i8",
    fate="i8",
    individual=INDIVIDUAL,
    traits=TRAITS,
    tallies=TALLY_VALUES,
)


class Lives(NamedTuple):
    rules: np.ndarray  # (1,) ECOLOGY
    breeds: np.ndarray  # (groups,) BREED
    ranges: np.ndarray  # (groups, traits) RANGE
    genes: np.ndarray  # (groups, genes) GENE
    alleles: np.ndarray  # (genomes, loci) each from 0 to 1; their mean is the trait's place
    calendars: np.ndarray  # (worlds,) CALENDAR
    individuals: np.ndarray  # (worlds, animals) INDIVIDUAL
    totals: np.ndarray  # (worlds, groups) TOTALS
    patches: np.ndarray  # (worlds, patches) PATCH
    log: np.ndarray  # (worlds, capacity) LIFE_EVENT


@kernel
def log_life(lives: Lives, world: int, number: int, animal: Record, tick: int, fate: int) -> None:
    """Count a birth or a death, and log it if logs are kept. They are emptied before they fill."""
    calendar = lives.calendars[world]
    lives.totals[world, animal.group].fates[fate] += 1
    if calendar.logged < lives.log.shape[1]:
        event = lives.log[world, calendar.logged]
        calendar.logged += 1
        event.tick, event.world, event.number, event.fate = tick, world, number, fate
        event.individual = lives.individuals[world, number]
        event.traits, event.tallies = animal.traits, animal.tallies
