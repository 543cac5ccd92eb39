"""An output folder, given in place of a scenario."""

import contextlib
import json
import os
import re
import shlex
from pathlib import Path
from typing import NamedTuple

from ...core.errors import InputError
from ...core.files import built_in, read_text
from ...core.settings import read_toml
from ...envs import Scenario
from ...envs.config.loading import SCENARIO_FOLDER
from ...envs.config.saving import SCENARIO
from ..folders import CELLS, PLAN, POLICY, RECEIPT, condition_name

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
        usual = f"has no {SCENARIO}; give the folder of a run or an evolution"
        raise InputError(f"{folder} {_part_of_sweep(folder) or usual}")
    return folder


def _part_of_sweep(folder: Path) -> str | None:
    """What to give in place of a sweep's folder, or of a cell's."""

    def scenario(sweep: Path, condition: str) -> str:
        return shlex.quote(os.path.relpath(sweep / condition_name(condition)))

    place = folder.resolve()
    if (place / PLAN).is_file():
        return (
            f"holds a sweep; to repeat one of its cells, give {scenario(place, 'N')} --seed S in "
            "its place, with a row's condition and seed from results.csv. To go on with the "
            "sweep, give its first command again"
        )
    if place.parent.name == CELLS:
        with contextlib.suppress(ValueError, LookupError, TypeError):
            seed = int(json.loads(read_text(place / RECEIPT))["seed"])
            own = scenario(place.parents[1], place.name.partition("-")[0])
            return f"is a cell of a sweep; to repeat it, give {own} --seed {seed} in its place"
    return None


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
