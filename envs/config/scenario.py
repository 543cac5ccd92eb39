"""A whole scenario, and the faults that lie between its tables: in names, places and rates."""

import math
import re
from collections.abc import Iterator
from typing import Any, Self

from pydantic import Field, model_validator

from ...agents.species.life_history import LifeSettings
from ...agents.traits import check_ranges, stated_values
from ...core.errors import suggest
from ...core.settings import Settings
from .evolve_schema import Evolve
from .intervention_schema import FOR_SPEAKERS, MAX_INTERVENTIONS, Intervention
from .placement import Point
from .schema import (
    Food,
    Group,
    Microphone,
    RecordSettings,
    RunSettings,
    Speaker,
    Task,
    WorldSettings,
)

FORMAT = 1
MAX_GROUPS = 64
_NAME = re.compile(r"[^\W\d][\w-]{0,63}")


class Scenario(Settings):
    """A world, who is in it, and what is asked of them."""

    format: int = FORMAT
    """The version of this file format."""
    description: str = ""
    """One line, for `tungara list`."""
    world: WorldSettings = Field(default_factory=WorldSettings)
    animals: dict[str, Group] = Field({}, max_length=MAX_GROUPS)
    speakers: dict[str, Speaker] = Field({}, max_length=MAX_GROUPS)
    microphones: dict[str, Microphone] = Field({}, max_length=MAX_GROUPS)
    food: Food = Field(default_factory=Food)
    task: Task = Field(default_factory=Task)
    interventions: tuple[Intervention, ...] = Field((), max_length=MAX_INTERVENTIONS)
    """Timed changes, such as {time_s = 20, who = "males", deaf = true}."""
    run: RunSettings = Field(default_factory=RunSettings)
    record: RecordSettings = Field(default_factory=RecordSettings)
    evolve: Evolve = Field(default_factory=Evolve)
    levels: dict[str, dict[str, Any]] | None = None
    """A ladder of difficulty. `[levels.2]` holds changes, such as `world.noise_db = 50`, that are
    made when `level` is set to 2."""

    @property
    def ticks(self) -> int:
        return max(1, round(self.run.seconds * self.world.tick_hz))

    @property
    def living(self) -> dict[str, LifeSettings]:
        """The life of each group that is born and dies."""
        return {name: g.life for name, g in self.animals.items() if g.life and g.count}

    @property
    def task_groups(self) -> tuple[str, ...]:
        nets = tuple(name for name, group in self.animals.items() if group.behaviour == "net")
        usual = self.task.groups or nets or self.animals
        return tuple(dict.fromkeys([*usual, *(self.task.rewards or ())]))

    @property
    def helpers(self) -> tuple[str, ...]:
        """Those who evolve or learn for the task's sake, and are paid its mean score."""
        return tuple(name for name in self.evolve.groups or () if name not in self.task_groups)

    @property
    def scored_groups(self) -> tuple[str, ...]:
        """In evolution: the task's, and any other with a reward of its own."""
        return tuple(dict.fromkeys([*self.task_groups, *(self.evolve.rewards or ())]))

    @property
    def evolving_groups(self) -> tuple[str, ...]:
        return self.evolve.groups or self.scored_groups

    def reached_by(self, name: str) -> tuple[str, ...]:
        """The groups and speakers that one group can choose or catch."""
        seeker = self.animals[name]
        others = {n: group for n, group in self.animals.items() if not group.predator and n != name}
        if seeker.reaches is not None:
            return seeker.reaches
        if seeker.predator:
            return tuple(others)
        if seeker.chooses:
            callers = [
                n
                for n, group in others.items()
                if group.call or group.behaviour == "net" or "calls" in group.effects
            ]
            return (*callers, *(n for n, each in self.speakers.items() if not each.landmark))
        return ()

    @model_validator(mode="after")
    def _parts_fit_together(self) -> Self:
        for fault in _faults_in(self):
            raise ValueError(fault)
        return self


def _faults_in(scenario: Scenario) -> Iterator[str]:
    yield from _name_faults(scenario)
    yield from _place_faults(scenario)
    yield from _time_faults(scenario)
    yield from _gene_faults(scenario)
    for place, change in enumerate(scenario.interventions, 1):
        for fault in intervention_faults(scenario, change):
            yield f"interventions[{place}].{fault}"


def intervention_faults(scenario: Scenario, change: Intervention) -> Iterator[str]:
    who, world = change.who, scenario.world
    if isinstance(who, int) and (fault := _missing_animal(scenario, who)):
        yield f"who: {fault}"
    if isinstance(who, str) and who not in (names := [*scenario.animals, *scenario.speakers]):
        yield f"who: there is no group or speaker '{who}'; {suggest(who, names)}"
    for key in change.changes:
        if who in scenario.speakers and key not in FOR_SPEAKERS:
            yield f"{key}: '{who}' is a speaker, which takes {' and '.join(FOR_SPEAKERS)}"
    if fault := _outside(scenario, change.position_m):
        yield fault
    if (change.activation_hz or 0) > world.tick_hz:
        yield _too_fast(scenario, "activation_hz", change.activation_hz or 0)


def _missing_animal(scenario: Scenario, number: int) -> str | None:
    animals = sum(group.count for group in scenario.animals.values())
    if number < animals:
        return None
    return f"there is no animal {number}; there are {animals}, numbered from 0"


def _outside(scenario: Scenario, position_m: Point | None) -> str | None:
    (x, y), (width, height) = position_m or (0, 0), scenario.world.size_m
    if 0 <= x <= width and 0 <= y <= height:
        return None
    return (
        f"position_m: [{x:g}, {y:g}] is outside the world of {width:g} by {height:g} m; "
        "move it or raise world.size_m"
    )


def _too_fast(scenario: Scenario, key: str, hz: float) -> str:
    return (
        f"{key}: {hz:g} is above the tick rate of {scenario.world.tick_hz:g}; "
        "lower it or raise world.tick_hz"
    )


def _name_faults(scenario: Scenario) -> Iterator[str]:
    if scenario.format != FORMAT:
        yield f"format: this version of tungara reads format {FORMAT}, not {scenario.format}"
    names = [*scenario.animals, *scenario.speakers]
    for name in [*names, *scenario.microphones]:
        if not _NAME.fullmatch(name):
            yield f"the name '{name}' should start with a letter and hold no spaces or signs"
        if names.count(name) > 1:
            yield f"'{name}' names both a group of animals and a speaker; rename one"
    references = [("task.groups", scenario.task.groups, list(scenario.animals))]
    references.append(("evolve.groups", scenario.evolve.groups, list(scenario.animals)))
    references.append(("task.ends_with", scenario.task.ends_with, list(scenario.animals)))
    for table, rewards in ("task", scenario.task.rewards), ("evolve", scenario.evolve.rewards):
        for name, reward in (rewards or {}).items():
            others = tuple(key.rpartition(".")[0] for key in reward if "." in key)
            references.append((f"{table}.rewards", (name, *others), list(scenario.animals)))
    for name in (scenario.task.rewards or {}).keys() & scenario.living.keys():
        yield f"task.rewards: {name} have a life, and so are paid by task.reward alone"
    for name, group in scenario.animals.items():
        references.append((f"animals.{name}.reaches", group.reaches, names))
        references.append((f"animals.{name}.wants", group.wants, list(scenario.reached_by(name))))
    for name, speaker in scenario.speakers.items():
        key, trigger = f"speakers.{name}.trigger", speaker.trigger
        if isinstance(trigger, str):
            references.append((key, (trigger,), list(scenario.animals)))
        elif trigger is not None and (fault := _missing_animal(scenario, trigger)):
            yield f"{key}: {fault}"
    for key, given, known in references:
        for name in given or ():
            if name not in known:
                yield f"{key}: '{name}' is not one that it can name; {suggest(name, known)}"
    for name, speaker in scenario.speakers.items():
        if (speaker.cue or 0) > len(scenario.task.cues):
            yield f"speakers.{name}.cue: task.cues has only {len(scenario.task.cues)}"


def _place_faults(scenario: Scenario) -> Iterator[str]:
    width, height = scenario.world.size_m
    for name, group in scenario.animals.items():
        if fault := group.misfit(scenario.world.size_m):
            yield f"animals.{name}: {fault}"
    for table in "speakers", "microphones":
        for name, thing in getattr(scenario, table).items():
            if fault := _outside(scenario, thing.position_m):
                yield f"{table}.{name}.{fault}"
    if scenario.food.patches * math.pi * scenario.food.radius_m**2 > 0.6 * width * height:
        yield "food: the patches would cover most of the world; make them fewer or smaller"


def _time_faults(scenario: Scenario) -> Iterator[str]:
    tick_hz = scenario.world.tick_hz
    rates = {f"animals.{n}.activation_hz": g.activation_hz for n, g in scenario.animals.items()}
    for name, life in scenario.living.items():
        key = f"animals.{name}.life.traits.activation_hz"
        rates[key] = max(life.traits.get("activation_hz", [0]))
    for key, rate in (rates | {"record.tracks_hz": scenario.record.tracks_hz}).items():
        if (fastest := max(stated_values(rate))) > tick_hz:
            yield _too_fast(scenario, key, fastest)
    if scenario.task.cues and round(scenario.task.answer_s[0] * tick_hz) >= scenario.ticks:
        yield "task.answer_s: it starts after the episode ends; raise run.seconds"


def _gene_faults(scenario: Scenario) -> Iterator[str]:
    """An evolving trait must be one that some behaviour has, and stay within each one's limits."""
    for name in scenario.evolving_groups if scenario.evolve.traits else ():
        group = scenario.animals[name]
        ranges = {group.trait_name(trait): ends for trait, ends in scenario.evolve.traits.items()}
        try:
            check_ranges(ranges, group.trait_keys())
        except ValueError as error:
            yield f"evolve.traits: {error}"
