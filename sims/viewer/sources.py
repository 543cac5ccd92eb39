"""From what `watch` is given to a world: a scenario, an id or a folder, and any policy."""

import dataclasses
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import tomlkit

from ...core.errors import InputError
from ...core.files import write_text
from ...core.settings import read_toml
from ...envs import Scenario, World, load_scenario
from ...envs.config.schema import FOR_EVER_S
from ..folders import POLICY
from ..runs.checkpoints import Checkpoint, read_checkpoint
from ..runs.recorder import recording_needs
from ..runs.repeating import folder_of, source_of
from ..runs.running import seeded
from .policies import Explained, imported, with_options_of
from .speakers import with_spare_speakers


class Show(NamedTuple):
    name: str
    scenario: Scenario
    policy: Callable | None = None
    roles: Mapping[str, Any] = {}  # the policy's name, and what the scenario can't say of it
    saved: Checkpoint | None = None  # to go on from

    def world(self, live: bool) -> World:
        """A `live` one has room for what someone at the window may do to it."""
        needs = dataclasses.replace(recording_needs(self.scenario), traced=1, any_rate=live)
        if self.policy:
            groups, taps_s = self.roles["groups"], self.roles["taps_s"]
            needs = dataclasses.replace(needs, policy=groups, taps_s=taps_s)
        # Spare speakers would move the slots of a saved world's stand-ins.
        replays = any(group.channel == "replayed" for group in self.scenario.animals.values())
        spare = live and not (self.saved and replays)
        scenario = with_spare_speakers(self.scenario, needs) if spare else self.scenario
        world = World(scenario, needs, threads=1)
        if self.saved:
            self.saved.restore(world, roomier=True)
        if self.policy:
            from ...envs.rl.driving import Driver

            Driver(world, Explained(self.policy, self.roles["taps_s"]), self.roles["discrete"])
        return world

    @property
    def began_s(self) -> float:
        return self.saved.tick / self.scenario.world.tick_hz if self.saved else 0.0

    def note_policy(self, folder: Path) -> None:
        if self.policy:
            heading = (
                "# A policy drove this run. To repeat it: tungara watch FOLDER --policy NAME\n"
            )
            write_text(folder / POLICY, heading + tomlkit.dumps(self.roles))


def prepare(
    source: str | Path | Scenario,
    changes: Mapping[str, Any],
    brain: str | Path | None,
    policy: str | Callable | None,
) -> Show:
    name, source, brain, policy_file = source_of(source, brain)
    function, ids = imported(policy) if isinstance(policy, str) else (policy, [])
    source, settings, options = with_options_of(source, [] if policy_file else ids, function)
    if policy_file:
        options = read_toml(policy_file)
        used = options.pop("name", "MODULE:NAME")
        if not policy:  # code is never imported on a file's word
            raise InputError(f"a policy drove the run in {policy_file.parent}; add --policy {used}")
    scenario = seeded(load_scenario(source, {**settings, **changes}, brain=brain))
    if (worlds := scenario.run.worlds) > 1:
        warnings.warn(f"showing only the first of {worlds:,} worlds", stacklevel=3)
        scenario = load_scenario(scenario, {"run.worlds": 1})
    label = policy if isinstance(policy, str) else "MODULE:NAME"
    return (
        _with_policy(name, scenario, function, label, options) if function else Show(name, scenario)
    )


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


def _with_policy(
    name: str, scenario: Scenario, function: Callable, label: str, options: dict[str, Any]
) -> Show:
    from ...envs.rl.options import cast_policy

    options = options | getattr(function, "options", {})
    alone = bool(options.pop("alone", False))
    scenario, groups, chosen, _ = cast_policy(scenario, None, options, alone=alone)
    roles = {
        "name": label,
        "groups": groups,
        "taps_s": chosen.taps_s,
        "discrete": chosen.discrete,
    }
    return Show(name, scenario, function, roles)
