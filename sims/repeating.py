"""An output folder, given in place of a scenario."""

import re
from pathlib import Path
from typing import NamedTuple

from ..core.errors import InputError
from ..core.files import built_in
from ..core.settings import read_toml
from ..envs import Scenario
from ..envs.loading import SCENARIO_FOLDER
from ..envs.saving import SCENARIO
from .resuming import POLICY

CHAMPION = "champion.npz"


class Source(NamedTuple):
    name: str  # for a new folder
    scenario: str | Path | Scenario
    brain: str | Path | None
    policy_file: Path | None = None  # if a policy drove the run, and no brain takes its place


def source_of(given: str | Path | Scenario, brain: str | Path | None) -> Source:
    """A folder stands for its scenario and any champion."""
    name = name_of(given)
    if folder := folder_of(given):
        name, given = re.sub(r"(?<=.)-\d{3,}$", "", folder.resolve().name), folder / SCENARIO
        if not brain and (folder / CHAMPION).is_file():
            brain = folder / CHAMPION
    if isinstance(given, Scenario) or Path(given).name != SCENARIO or brain:
        return Source(name, given, brain)
    policy_file = Path(given).with_name(POLICY)
    return Source(name, given, brain, policy_file if policy_file.is_file() else None)


def folder_of(given: str | Path | Scenario) -> Path | None:
    """A built-in scenario's name comes before a folder's."""
    if isinstance(given, Scenario) or given in built_in(SCENARIO_FOLDER):
        return None
    if not (folder := Path(given)).is_dir():
        return None
    if not (folder / SCENARIO).is_file():
        raise InputError(f"{folder} has no {SCENARIO}; give the folder of a run or an evolution")
    return folder


def headless_source(given: str | Path | Scenario, brain: str | Path | None) -> Source:
    """Without its policy, a run would be repeated by untrained brains."""
    source = source_of(given, brain)
    if file := source.policy_file:
        policy = read_toml(file).get("name", "MODULE:NAME")
        raise InputError(
            f"a policy drove the run in {file.parent}; give --brain in its place, or repeat it "
            f"with: tungara watch {file.parent} --policy {policy}"
        )
    return source


def name_of(scenario: str | Path | Scenario) -> str:
    return "scenario" if isinstance(scenario, Scenario) else Path(scenario).stem
