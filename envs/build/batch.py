"""The arrays of a batch of worlds, with views of them by world and by animal."""

import dataclasses
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...agents.animal import COMMON_TRAITS, with_own_traits
from ...agents.behaviours.base import fields_of
from ...core.errors import InputError
from ...core.random import fresh_seed
from ...core.threads import thread_count
from ..config.scenario import Scenario
from ..engine.state import X, Y
from .allocate import Needs, buffered_ticks, build_state, genome_ranges
from .behaviours import Links, own_view
from .groups import cohorts_of, trait_names
from .scoring import score_terms
from .sound_bank import ear_of

EVERY = slice(None)  # of the worlds


class Batch:
    """What `World` advances."""

    def __init__(self, scenario: Scenario, needs: Needs, threads: int | None) -> None:
        if any(change.activation_hz for change in scenario.interventions):
            needs = dataclasses.replace(needs, any_rate=True)
        self.scenario, self.needs, self.threads = scenario, needs, thread_count(threads)
        self.seed = fresh_seed() if scenario.run.seed is None else scenario.run.seed
        self.n_worlds = scenario.run.worlds
        self.cohorts = cohorts_of(scenario, needs.policy, max(needs.taps_s))
        self.ear = ear_of(scenario.world)
        self.replays = any(group.channel == "replayed" for group in scenario.animals.values())
        self.state, self.sounds = build_state(
            scenario, self.cohorts, self.n_worlds, needs, self.replays
        )
        setup = self.state.setup[0]
        self.n_animals = int(setup["animals"])
        self.buffered_ticks = buffered_ticks(self.n_worlds * int(setup["replayed"]))
        self.genomes = genome_ranges(self.cohorts, self.n_worlds, needs.genomes)
        self.trait_names = trait_names(self.cohorts)
        self.links = Links(self.state, self.cohorts)
        if not all(each.behaviour.compiled for each in self.cohorts.values() if each.behaviour):
            self.threads = 1  # for pdb, and so that what is printed comes in order

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "links"}

    def named(self, records: np.ndarray) -> np.ndarray:
        """A view of records that have `traits`, in which the behaviours' own have their names."""
        own = self.trait_names[len(COMMON_TRAITS) :]
        return records.view(with_own_traits(records.dtype, own)) if own else records

    def behaviour_state(self, group: str) -> np.ndarray:
        """A (worlds, animals) view of a group, with each field of its behaviour's state."""
        cohort = self.cohorts[group]
        if not (kind := cohort.behaviour):
            raise InputError(f"{cohort.key} follow no behaviour; a net or a policy decides")
        names = [name for name, field in fields_of(kind).items() if not field.parameter]
        rows = own_view(self.state, kind).reshape(self.n_worlds, -1)[:, cohort.numbers]
        return rows[names] if names else np.zeros(rows.shape, [])

    @property
    def tick(self) -> int:
        return int(self.state.worlds["tick"][0])

    @cached_property
    def _record(self) -> np.dtype:
        return self.named(self.state.animals).dtype

    @property
    def sources(self) -> np.ndarray:
        """A (worlds, animals then speakers) view of the records of `agents.animal.ANIMAL`."""
        setup = self.state.setup[0]
        # Not by `view`, whose check of so large a record takes longer than most uses of it.
        slots = np.ndarray((self.n_worlds, setup["sources"]), self._record, self.state.animals)
        return slots[:, : setup["replayed"]]

    @property
    def animals(self) -> np.ndarray:
        return self.sources[:, : self.n_animals]

    @property
    def groups(self) -> np.ndarray:
        """What each group's or speaker's members share, by the index in their `group` field."""
        return self.state.groups

    @property
    def seeds(self) -> np.ndarray:
        """(worlds,): those of the present episodes."""
        return self.state.worlds["seed"].copy()

    @property
    def cues(self) -> np.ndarray:
        """(worlds,): each episode's cue, from 1; or 0 in a task with none."""
        return self.state.worlds["cue"]

    @property
    def answer_ticks(self) -> slice:
        """When the task wants an answer."""
        return slice(int(self.state.setup[0]["ask_tick"]), int(self.state.setup[0]["judge_tick"]))

    @property
    def answering(self) -> np.ndarray:
        """The numbers of the task's animals that answer its question. None, if it has no cues."""
        answers = self.groups["answers"][self.animals["group"][0]] & bool(self.scenario.task.cues)
        return np.flatnonzero(answers & self.in_task)

    @property
    def picks(self) -> np.ndarray:
        """(worlds, animals): the cue that each has named so far; or 1 for yes and 0 for no."""
        task, pooled = self.scenario.task, self.animals["pooled"]
        if task.yes_to or not task.cues:
            return (pooled[..., 0] > 0).astype(int)
        return 1 + pooled[..., 1 : len(task.cues) + 1].argmax(axis=-1)

    @property
    def played_ticks(self) -> np.ndarray:
        """(worlds,): how long each ran. One stops early once all in `Needs.awaited` are done."""
        return np.minimum(self.state.worlds["next_motor_tick"], self.tick)

    @property
    def loop_ticks(self) -> np.ndarray:
        """(worlds,): how far into a looped recording each began."""
        return self.state.worlds["loop_ticks"]

    @property
    def sound_table(self) -> np.ndarray:
        """A record for each of `sounds`, with its `duration_s` and `repeats`."""
        return self.state.bank.sounds

    @property
    def tallies(self) -> np.ndarray:
        """A (worlds, animals) view, with a field for each tally."""
        return self.animals["tallies"]

    @property
    def positions_m(self) -> np.ndarray:
        """A (worlds, animals then speakers, x or y) view. To change them, call `place`."""
        return self.state.places[:, X : Y + 1, : self.sources.shape[1]].transpose(0, 2, 1)

    @property
    def above_threshold_db(self) -> np.ndarray:
        """A (worlds, animals then speakers, left or right, bands) view of the last readings."""
        levels = self.state.ears.levels
        levels = levels.reshape(self.n_worlds, -1, *levels.shape[1:])
        return levels[:, : self.sources.shape[1], :, : self.ear.bands]

    @property
    def ears_db(self) -> np.ndarray:
        """(worlds, animals, left or right, bands): the last reading in dB SPL, or the threshold."""
        animals = self.animals
        tuning_db = self.state.ears.tuning_db[animals["group"], : self.ear.bands]
        threshold_db = tuning_db + animals["traits"]["threshold_db"][..., None]
        return self.above_threshold_db[:, : self.n_animals] + threshold_db[:, :, None]

    @property
    def scores(self) -> np.ndarray:
        """(worlds, animals): each one's tallies, weighted by the task's reward."""
        task, tallies = self.scenario.task, self.tallies
        scores = np.zeros(tallies.shape)
        for name in self.scenario.animals:
            own = self.cohorts[name].numbers
            for weight, tally, pooled in score_terms(self.scenario, self.cohorts, name):
                values = tallies[tally][:, pooled.numbers if pooled else own]
                scores[:, own] += weight * (values.sum(axis=1, keepdims=True) if pooled else values)
        return scores / (max(self.tick, 1) / self.ear.tick_hz if task.per_second else 1)

    @property
    def in_task(self) -> np.ndarray:
        """(animals,): whose score counts."""
        counted = np.zeros(self.n_animals, bool)
        for name in self.scenario.task_groups:
            counted[self.cohorts[name].numbers] = True
        return counted

    def place(self, number: int, position_m: ArrayLike, worlds: slice = EVERY) -> None:
        """Put an animal or a speaker somewhere: one [x, y], or one for each world."""
        self.positions_m[worlds, number] = np.clip(position_m, 0, self.scenario.world.size_m)
        self.state.worlds["disturbed"][worlds] = True
