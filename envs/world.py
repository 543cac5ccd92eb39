"""A batch of worlds, as Python sees it."""

import bisect
import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..agents.body.voice import NEVER
from ..core.errors import InputError
from ..core.lanes import aligned_zeros
from ..core.random import spawn_seeds
from ..core.threads import split
from .build.allocate import Needs, is_crowd
from .build.batch import Batch
from .build.behaviours import Links
from .build.genomes import draw_brains, fill_genomes, tune_reflexes
from .config.intervention_schema import Intervention
from .config.scenario import Scenario, intervention_faults
from .ecology.population import Ecology
from .engine.parallel_tick import advance_crowds, make_crowd
from .engine.reset import reset_worlds
from .engine.tick import advance_worlds
from .interventions import carry_out
from .results import Results, frames_between, joined, take_events

REPLAY_SEED = 0x5DEECE66D  # flipped in a world's seed to give that of the world it replays


class World(Batch):
    """`scenario.run.worlds` independent worlds that advance together.

    World k's course depends on the seed and on k, and not on the batch's size or on `threads`.

    >>> world = World(load_scenario("chorus", {"run.seed": 1}))
    >>> _ = world.advance(200)
    >>> world.ears_db.shape  # worlds, animals, left and right, bands
    (1, 24, 2, 16)
    """

    def __init__(
        self, scenario: Scenario, needs: Needs | None = None, *, threads: int | None = None
    ) -> None:
        super().__init__(scenario, needs or Needs(), threads)
        self.interventions = sorted(scenario.interventions, key=self.tick_of)
        self.driver: Callable[[int], None] | None = None  # runs the worlds to a tick, by a policy
        self.crowd = make_crowd(self.state) if is_crowd(scenario, self.needs) else None
        self.ecology = Ecology(self) if scenario.living or scenario.food.holds_j else None
        self.twin = self._make_twin() if self.replays and self.needs.twin else None
        fill_genomes(self)
        self.restart(self.seed)

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        """Pickling and copying move arrays off their cache lines."""
        vars(self).update(attributes)
        self.state = _realigned(self.state, {})
        self.links = Links(self.state, self.cohorts)
        if self.twin:
            self._link(self.twin)

    def restart(self, seed: int) -> None:
        """Start again, as if made with this `run.seed`."""
        self.seed = seed
        self.reset(spawn_seeds(seed, self.n_worlds), new_brains=True)

    def reset(self, seeds: ArrayLike, cues: ArrayLike = 0, *, new_brains: bool = False) -> None:
        """Start new episodes, one seed for each world. A cue of 0 is drawn.

        The genomes stay, unless `new_brains` draws the untrained ones again from these seeds.
        A group that has a life always starts again from its founders.
        """
        self.state.worlds["seed"], self.intervened = seeds, 0
        self.state.worlds["given_cue"] = np.clip(cues, 0, len(self.scenario.task.cues))
        if new_brains:
            draw_brains(self, np.ones(self.n_worlds, bool))
        if self.ecology:
            self.ecology.clear(np.ones(self.n_worlds, bool))
        split(lambda first, stop: reset_worlds(self.state, first, stop), *self._shares)
        if self.ecology:
            self.ecology.step()
        self.links.check()
        if self.twin:
            if not self.needs.policy:
                self.twin.sources["genome"] = self.sources["genome"]
            self.twin.reset(self.state.worlds["seed"] ^ REPLAY_SEED)

    def halt(self, worlds: np.ndarray) -> None:
        """These worlds stand still, and cost nothing, until the next `reset`."""
        self.state.worlds["over"][worlds] = True

    def tune_reflexes(self, name: str, parameters: Sequence[np.ndarray]) -> None:
        """Give each animal of a group its own (worlds, count, parameters), for each reflex."""
        for world in filter(None, (self, self.twin)):
            tune_reflexes(world, name, parameters)

    def tick_of(self, change: Intervention) -> int:
        return round(change.time_s * self.scenario.world.tick_hz)

    def intervene(self, change: Intervention) -> None:
        """Add to `interventions`. One whose time has come is carried out at once."""
        for fault in intervention_faults(self.scenario, change):
            raise InputError(fault)
        if change.activation_hz and not self.needs.any_rate:
            raise InputError("to change activation rates, make the World with Needs(any_rate=True)")
        self._catch_up()
        bisect.insort(self.interventions, change, lo=self.intervened, key=self.tick_of)
        self._catch_up()

    def advance(self, ticks: int) -> Results:
        """Run every world on by `ticks`."""
        recorded = self.needs.events or self.needs.tracks_hz or self.needs.traced or self.twin
        most = self.buffered_ticks if recorded else max(ticks, 1)
        parts = [] if ticks else [self._advance(0)]
        while ticks > 0:
            span = min(most, ticks, self._catch_up())
            parts.append(self._advance(span))
            ticks -= span
        return joined(parts)

    @property
    def _shares(self) -> tuple[int, int]:
        return self.n_worlds, self.threads

    def _catch_up(self) -> int:
        """Carry out the interventions that are due. Returns the ticks until the next."""
        while self.intervened < len(self.interventions):
            change = self.interventions[self.intervened]
            if (wait := self.tick_of(change) - self.tick) > 0:
                return wait
            for world in filter(None, (self, self.twin)):
                carry_out(world, change)
            self.intervened += 1
        return NEVER

    def _advance(self, ticks: int) -> Results:
        state, began = self.state, self.tick
        if self.twin:
            self.twin._advance(ticks)
        if self.ecology:
            self.ecology.interleave(self._run, ticks)
        else:
            self._run(ticks)
        self.links.check()
        tracks, track_ticks = frames_between(state.tracks, began, began + ticks)
        trace, _ = frames_between(state.trace, began, began + ticks)
        lives = self.ecology.take_logs() if self.ecology else ()
        return Results(*take_events(state, self.needs.events), tracks, track_ticks, trace, *lives)

    def _run(self, ticks: int) -> None:
        state, stops = self.state, self.state.worlds["tick"] + ticks
        if self.driver:
            self.driver(self.tick + ticks)
        elif self.crowd:
            advance_crowds(state, self.crowd, stops, self.threads)
        else:
            split(lambda first, stop: advance_worlds(state, first, stop, stops), *self._shares)

    def _make_twin(self) -> "World":
        """The same animals in other, intact worlds, whose frames the stand-ins replay.

        There, a policy's groups are run by their own brains.
        """
        needs = dataclasses.replace(
            self.needs, events=False, tracks_hz=0.0, traced=self.n_worlds, policy=(), awaited=()
        )
        twin = World(intact(self.scenario), needs, threads=self.threads)
        self._link(twin)
        return twin

    def _link(self, twin: "World") -> None:
        if not (self.needs.policy or self.scenario.living):
            twin.state = twin.state._replace(
                nets=twin.state.nets._replace(weights=self.state.nets.weights),
                inherited=self.state.inherited,
            )
        self.state = self.state._replace(replay=twin.state.trace)


def intact(scenario: Scenario) -> Scenario:
    """The scenario with no channel muted or replayed."""
    animals = {
        name: group.model_copy(update={"channel": "intact"})
        for name, group in scenario.animals.items()
    }
    return scenario.model_copy(update={"animals": animals})


def _realigned(part: Any, copies: dict[int, np.ndarray]) -> Any:
    """Nested tuples of arrays that start on cache lines. One that appears twice is copied once."""
    if isinstance(part, np.ndarray):
        if id(part) not in copies:
            copies[id(part)] = aligned_zeros(part.shape, part.dtype)
            copies[id(part)][...] = part
        return copies[id(part)]
    if hasattr(part, "_fields"):
        return type(part)(*(_realigned(each, copies) for each in part))
    return part
