"""Births, deaths and food that runs out, as Python sees them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from ...agents.animal import TRAITS
from ...agents.genome import Range
from ...agents.traits import usual_value
from ...core.memory import check_memory
from ...core.records import record
from ..build.batch import Batch
from ..build.genomes import gene_places, genes_of, give_brains
from .state import (
    BREED,
    CALENDAR,
    ECOLOGY,
    FATES,
    INDIVIDUAL,
    LIFE_EVENT,
    LOGS_PER_STEP,
    NOBODY,
    PATCH,
    RANGE,
    TOTALS,
    Lives,
)
from .step import step_lives

CENSUS = record(
    tick="i8",
    world="i8",
    group="i8",
    alive="i8",
    fates=("i8", (len(FATES),)),  # since the start; the founders count as born
    unborn="i8",
    founder_lines="i8",  # how many founders have a living descendant by way of mothers alone
    generation="f8",  # means over the living, with the next two
    energy="f8",
    traits=TRAITS,
)
NO_LIVES, NO_CENSUS = np.zeros(0, LIFE_EVENT), np.zeros(0, CENSUS)


class Stock(NamedTuple):
    """What some individuals of a group would pass on. Each array has a row for each."""

    genes: np.ndarray  # of their net's architecture
    traits: np.ndarray  # as `State.inherited`


class Ecology:
    """The life step's arrays for one batch of worlds.

    `founders` may give a group a `Stock`, from which its next reset takes them in turn.
    """

    def __init__(self, world: Batch) -> None:
        self.world, self.founders = world, dict[str, Stock]()
        scenario, motor_ticks = world.scenario, int(world.state.setup[0]["motor_ticks"])
        tick_hz = scenario.world.tick_hz
        self.step_ticks = motor_ticks * max(
            round(tick_hz / motor_ticks / scenario.world.life_hz), 1
        )
        steps = max(round(scenario.record.census_s * tick_hz / self.step_ticks), 1)
        self.census_ticks = steps * self.step_ticks
        self.lives = _make_lives(world, self.step_ticks)
        self._logs: list[np.ndarray] = []
        self._censuses: list[np.ndarray] = []

    @property
    def individuals(self) -> np.ndarray:
        """(worlds, animals) of INDIVIDUAL: who is in each slot, or was last."""
        return self.lives.individuals

    def clear(self, chosen: np.ndarray) -> None:
        """Before the chosen worlds are reset, with their new seeds: back to the founders."""
        world, lives = self.world, self.lives
        self.forget_logs()
        for array in lives.calendars, lives.individuals, lives.totals, lives.patches:
            array[chosen] = 0
        lives.calendars["next_id"][chosen] = world.n_animals
        for field in "id", "founder":
            lives.individuals[field][chosen] = np.arange(world.n_animals)
        lives.individuals["mother"][chosen] = lives.individuals["father"][chosen] = NOBODY
        for name in world.scenario.living:
            cohort, stock = (
                world.cohorts[name],
                self.founders.get(name) or _first_stock(world, name),
            )
            turns = np.arange(cohort.count) % len(stock.traits) if stock else None
            genomes = world.animals["genome"][chosen, cohort.numbers]
            world.state.inherited[genomes] = stock.traits[turns] if stock else np.nan
            give_brains(world, name, chosen, stock.genes[turns] if stock else None)

    def step(self) -> None:
        """Take the life step in the worlds where it is due."""
        world, lives = self.world, self.lives
        logged = step_lives(world.state, lives)
        if logged and logged + LOGS_PER_STEP * world.n_animals > lives.log.shape[1]:
            self._empty_log()
        if world.needs.events and world.scenario.living and not world.tick % self.census_ticks:
            self._censuses.append(self.census().view(CENSUS))

    def interleave(self, run: Callable[[int], None], ticks: int) -> None:
        """Have `run` advance the worlds by `ticks` in all, stopping for each life step."""
        tick = self.world.tick
        stop = tick + ticks
        for due in range(
            tick + self.step_ticks - tick % self.step_ticks, stop + 1, self.step_ticks
        ):
            run(due - tick)
            self.step()
            tick = due
        if tick < stop or not ticks:
            run(stop - tick)

    def take_logs(self) -> tuple[np.ndarray, np.ndarray]:
        """The births and deaths, and the censuses, since this was last called."""
        self._empty_log()
        events = np.concatenate([NO_LIVES, *self._logs])
        census = np.concatenate([NO_CENSUS, *self._censuses])
        self.forget_logs()
        events = events[np.argsort(events["tick"], kind="stable")]
        return self.world.named(events), self.world.named(census)

    def forget_logs(self) -> None:
        self._logs, self._censuses = [], []

    def census(self) -> np.ndarray:
        """A row of CENSUS for each world and each group that has a life, as of now."""
        world, names = self.world, list(self.world.scenario.living)
        census = np.zeros((world.n_worlds, len(names)), CENSUS)
        census["tick"], census["world"] = world.tick, np.arange(world.n_worlds)[:, None]
        for name, rows in zip(names, census.T, strict=True):
            numbers, index = world.cohorts[name].numbers, list(world.cohorts).index(name)
            animals, who = world.animals[:, numbers], self.individuals[:, numbers]
            rows["group"], rows["alive"] = index, who["alive"].sum(axis=1)
            for field in "fates", "unborn":
                rows[field] = self.lives.totals[field][:, index]
            lines = np.sort(np.where(who["alive"], who["founder"], NOBODY), axis=1)
            rows["founder_lines"] = np.count_nonzero(np.diff(lines, prepend=NOBODY), axis=1)
            shares = who["alive"] / np.where(rows["alive"], rows["alive"], np.nan)[:, None]
            rows["generation"] = (shares * who["generation"]).sum(axis=1)
            rows["energy"] = (shares * animals["senses"]["energy"]).sum(axis=1)
            means = (shares[..., None] * structured_to_unstructured(animals["traits"])).sum(axis=1)
            rows["traits"] = means.view(TRAITS)[:, 0]
        return world.named(census.ravel())

    def stock(self, name: str, index: int = 0) -> Stock:
        """The living of a group, in one world."""
        world, cohort = self.world, self.world.cohorts[name]
        alive = self.individuals["alive"][index, cohort.numbers]
        genomes = world.animals["genome"][index, cohort.numbers][alive]
        return Stock(genes_of(world, cohort, genomes), world.state.inherited[genomes])

    def _empty_log(self) -> None:
        logged = self.lives.calendars["logged"]
        self._logs.append(self.lives.log[np.arange(self.lives.log.shape[1]) < logged[:, None]])
        logged[:] = 0


def _first_stock(world: Batch, name: str) -> Stock | None:
    """With a brain file, every founder has that brain."""
    cohort = world.cohorts[name]
    if not cohort.brain or name in world.needs.policy:
        return None
    return Stock(cohort.brain.genes[None], np.full((1, len(world.trait_names)), np.nan))


def _make_lives(world: Batch, step_ticks: int) -> Lives:
    scenario, cohorts = world.scenario, list(world.cohorts.values())
    worlds, tick_hz = world.n_worlds, scenario.world.tick_hz
    capacity = 2 * LOGS_PER_STEP * world.n_animals * bool(world.needs.events and scenario.living)
    check_memory(worlds * capacity * LIFE_EVENT.itemsize, "the log of births", "use fewer worlds")
    breeds, ranges = (
        np.zeros(len(cohorts), BREED),
        np.zeros((len(cohorts), len(world.trait_names)), RANGE),
    )
    places = np.zeros((len(cohorts), max(map(len, map(gene_places, cohorts)), default=0)), np.int32)
    for cohort, breed, own_ranges, own_places in zip(cohorts, breeds, ranges, places, strict=True):
        if not cohort.life:
            continue
        for key, value in cohort.life:
            if key.endswith("_s"):
                breed[f"{key[:-2]}_ticks"] = round(value * tick_hz)
            elif key in (BREED.names or ()):
                breed[key] = value
        breed["lives"], breed["usual_level_db"] = True, usual_value(cohort.settings.level_db)
        if cohort.architecture:
            weights = gene_places(cohort)[cohort.architecture.slices["weights"]]
            breed["weights"], own_places[: len(weights)] = len(weights), weights
        for name, ends in cohort.heritable.items():
            by_ratio = Range.of_trait(name, *ends).offset is not None
            own_ranges[world.trait_names.index(name)] = (*ends, by_ratio)
    holds_j = (scenario.food.holds_j or 0) if scenario.food.patches else 0
    return Lives(
        np.array([(step_ticks, holds_j, scenario.food.regrow_s * tick_hz)], ECOLOGY),
        breeds,
        ranges,
        places,
        np.zeros(worlds, CALENDAR),
        np.zeros((worlds, world.n_animals), INDIVIDUAL),
        np.zeros((worlds, len(cohorts)), TOTALS),
        np.zeros((worlds, scenario.food.patches), PATCH),
        np.zeros((worlds, capacity), LIFE_EVENT),
    )
