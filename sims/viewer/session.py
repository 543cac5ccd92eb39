"""A run that someone is watching: it is recorded like any other, and can be meddled with."""

import contextlib
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ...core.errors import InputError
from ...envs import Scenario, World
from ...envs.config.intervention_schema import MAX_INTERVENTIONS, Intervention
from ...envs.config.saving import save_scenario
from ...envs.config.schema import CROWD, Speaker
from ...envs.playback import fit_speaker
from ...envs.results import Results, joined
from ..brains import brain_of
from ..runs.recorder import Recorder
from .history import Chronicle, Probes
from .speakers import SPARES, spare_speakers

_WRITE_S = 0.25  # of the run, gathered before it is written
_MOST_LOOKS = 4  # inside the animals, in one advance
_MOST_PROBED = 300  # in a larger world, an animal's history starts when it is selected


class Refusal(Exception):
    """Why what was asked for can't be done now. It is shown, and the run goes on."""


class Session:
    def __init__(self, world: World, name: str, selected: int | None = None) -> None:
        self.world, self.name, self.recorder = world, name, Recorder(world)
        self.end_tick, self.chronicle = world.scenario.ticks, Chronicle(world)
        sources = world.sources.shape[1]
        self.probes = Probes(world, slice(0, sources if sources <= _MOST_PROBED else 0))
        self._unwritten: list[Results] = []
        self._written_tick = world.tick
        self.select(selected)

    @property
    def finished(self) -> bool:
        return self.world.tick >= self.end_tick

    @property
    def can_change_length(self) -> bool:
        """A task's question is timed by the episode's length."""
        return not self.world.scenario.task.cues

    def id_of(self, number: int) -> int:
        """Whoever is in a slot, as the run's tables name it."""
        ecology = self.world.ecology if number < self.world.n_animals else None
        return int(ecology.individuals["id"][0, number]) if ecology else number

    def save_brain(self, number: int) -> Path:
        path = self.recorder.folder / f"brain-{self.id_of(number)}.npz"
        try:
            brain_of(self.world, number).save(path)
        except InputError as error:
            raise Refusal(str(error)) from None
        return path

    def select(self, number: int | None) -> None:
        self.selected, probed = number, self.probes.numbers
        self._selected_id = None if number is None else self.id_of(number)
        if number is not None and not probed.start <= number < probed.stop:
            self.probes = Probes(self.world, slice(number, number + 1))

    @contextlib.contextmanager
    def recording(self, folder: Path) -> Iterator[None]:
        try:
            with self.recorder.writing(folder):
                try:
                    yield
                finally:
                    self._write()
        finally:
            self.world.scenario = self._as_it_went()
            save_scenario(self.world.scenario, folder)
            if not self.world.scenario.speakers:
                (folder / "playbacks.csv").unlink(missing_ok=True)

    def advance(self, ticks: int) -> np.ndarray:
        """Go on by `ticks`, or to the end. Returns their (ticks, sources) frames."""
        world, stop = self.world, min(self.world.tick + ticks, self.end_tick)
        step = max(self.probes.ticks_per_look, math.ceil(ticks / _MOST_LOOKS))
        parts: list[Results] = []
        while world.tick < stop or not parts:
            parts.append(world.advance(min(step, stop - world.tick)))
            self.probes.look(parts[-1].trace[0])
        stretch = joined(parts)
        self.chronicle.add(stretch)
        if self.selected is not None and self.id_of(self.selected) != self._selected_id:
            self.select(None)  # it has died, and a newborn has its slot
        self._unwritten.append(stretch)
        if world.tick - self._written_tick >= _WRITE_S * world.ear.tick_hz:
            self._write()
        return stretch.trace[0]

    def intervene(self, number: int, **change: Any) -> None:
        world = self.world
        if len(world.interventions) >= MAX_INTERVENTIONS:
            raise Refusal(f"A run holds at most {MAX_INTERVENTIONS:,} interventions")
        name = list(world.cohorts)[world.sources["group"][0, number]]
        who = number if number < world.n_animals else name
        world.intervene(Intervention(time_s=world.tick / world.ear.tick_hz, who=who, **change))

    def drop(self, speaker: Speaker, position_m: tuple[float, float]) -> None:
        if not (spares := spare_speakers(self.world.scenario)):
            raise Refusal(f"No speaker is spare: a world of up to {CROWD} animals has {SPARES}")
        fit_speaker(self.world, spares[0], speaker.model_copy(update={"position_m": position_m}))
        self.intervene(self.world.cohorts[spares[0]].first, present=True)

    def _write(self) -> None:
        if self._unwritten:
            self.recorder.add(joined(self._unwritten), self.world.tick)
        self._unwritten, self._written_tick = [], self.world.tick

    def _as_it_went(self) -> Scenario:
        """The scenario that repeats this run."""
        world, scenario = self.world, self.world.scenario
        spares, run = spare_speakers(scenario), scenario.run
        if self.can_change_length and world.tick not in (0, scenario.ticks):
            run = run.model_copy(update={"seconds": world.tick / world.ear.tick_hz})
        speakers = {name: each for name, each in scenario.speakers.items() if name not in spares}
        return scenario.model_copy(
            update={"speakers": speakers, "interventions": tuple(world.interventions), "run": run}
        )
