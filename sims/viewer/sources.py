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
from .speakers import with_spare_speakers


class Show(NamedTuple):
    name: str
    scenario: Scenario
    policy: Policy | None = None
    saved: Checkpoint | None = None  # to go on from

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
    if show.scenario.task.cues:
        return show  # its question is timed by its length
    more = load_scenario(show.scenario, {} if seconds is None else {"run.seconds": seconds})
    end_s = min(show.began_s + more.run.seconds, FOR_EVER_S)
    return show._replace(scenario=load_scenario(show.scenario, {"run.seconds": end_s}))
