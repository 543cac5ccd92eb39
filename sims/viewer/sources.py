"""From what `watch` is given to a world: a scenario, an id or a folder, and any policy."""

import dataclasses
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ...core.errors import InputError
from ...envs import Scenario, World, load_scenario
from ...envs.config.schema import FOR_EVER_S
from ..runs.checkpoints import Checkpoint, read_checkpoint
from ..runs.policies import Policy
from ..runs.recorder import recording_needs
from ..runs.repeating import folder_of, source_of
from ..runs.running import seeded
from .question import loops, usual_ticks
from .speakers import with_spare_speakers


class Show(NamedTuple):
    name: str
    scenario: Scenario
    policy: Policy | None = None
    saved: Checkpoint | None = None  # to go on from
    seconds: float | None = None  # for how long to loop through a task's episodes

    def world(self, live: bool) -> World:
        """A `live` one has room for what someone at the window may do to it."""
        needs = dataclasses.replace(recording_needs(self.scenario), traced=1, any_rate=live)
        if self.policy:
            needs = self.policy.needs(needs)
        # Spare speakers would move the slots of a saved world's stand-ins.
        replays = any(group.channel == "replayed" for group in self.scenario.animals.values())
        spare = live and not (self.saved and replays)
        scenario = with_spare_speakers(self.scenario, needs) if spare else self.scenario
        world = World(scenario, needs, threads=1)
        if self.saved:
            self.saved.restore(world, roomier=True)
        if self.policy:
            self.policy.drive(world)
        return world

    @property
    def began_s(self) -> float:
        return self.saved.tick / self.scenario.world.tick_hz if self.saved else 0.0

    @property
    def end_tick(self) -> int:
        if not loops(self.scenario):
            return self.scenario.ticks
        if self.seconds is None:
            return usual_ticks(self.scenario)
        return max(round((self.began_s + self.seconds) * self.scenario.world.tick_hz), 1)

    def lasting(self, seconds: float) -> "Show":
        """That much longer. Looped episodes keep their length, which times their question."""
        if not 0 < seconds <= FOR_EVER_S:
            raise InputError(f"seconds is {seconds:g}: give a number above 0, up to {FOR_EVER_S:g}")
        if loops(self.scenario):
            return self._replace(seconds=seconds)
        end_s = min(self.began_s + seconds, FOR_EVER_S)
        return self._replace(scenario=load_scenario(self.scenario, {"run.seconds": end_s}))

    def note_policy(self, folder: Path) -> None:
        if self.policy:
            self.policy.note_in(folder)


def prepare(
    source: str | Path | Scenario,
    changes: Mapping[str, Any],
    brain: str | Path | None,
    policy: str | Callable | None,
) -> Show:
    scenario, driving = (given := source_of(source, brain, policy)).load(changes)
    if (worlds := scenario.run.worlds) > 1:
        warnings.warn(f"showing only the first of {worlds:,} worlds", stacklevel=3)
        scenario = load_scenario(scenario, {"run.worlds": 1})
    return Show(given.name, seeded(scenario), driving)


def prepare_copy(source: str | Path | Scenario, seconds: float | None) -> Show:
    """World 0 of a run as it was last saved, to go on for `seconds` or for the run's length."""
    if not (folder := folder_of(source)):
        raise InputError("--live opens a saved run; give its folder, such as runs/pond-001")
    saved, show = read_checkpoint(folder), prepare(folder, {"record.audio": False}, None, None)
    show = show._replace(saved=saved)
    if show.scenario.task.cues and (seconds is None or show.scenario.living):
        return show  # its question is timed by its length
    return show.lasting(show.scenario.run.seconds if seconds is None else seconds)
