"""From a name or a file, and any changes to it, to a checked `Scenario`."""

import copy
import itertools
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...agents.nets.brain import Brain, load_brains
from ...core.errors import InputError, suggest
from ...core.files import find
from ...core.settings import check_limits, read_toml
from .aliases import resolve_aliases
from .brain_files import check_fit, check_recogniser, refuse_recogniser
from .changes import apply_changes
from .defaults import retuned_groups, with_defaults
from .hints import misplaced_key, wrong_kind_of_file
from .notes import scenario_notes
from .overlays import (
    over_species,
    recogniser_of,
)
from .paths import anchored
from .plugin_files import with_kept_copy
from .scenario import Scenario
from .tables import Table, dotted, named_tables
from .unused import no_effect, why_idle

SCENARIO_FOLDER = Path(__file__).parents[1] / "scenarios"
_FIRST_WORLD_KEYS = {
    *("size_m", "tick_hz", "motor_hz", "life_hz", "temperature_c", "humidity_percent", "ground"),
    *("bank_m", "noise_db", "noise_weighting", "bands", "low_hz", "high_hz", "exact"),
}


def load_scenario(
    source: str | Path | Scenario,
    settings: Mapping[str, Any] | None = None,
    *,
    brain: str | Path | None = None,
) -> Scenario:
    """A built-in scenario by name, or a TOML file, with `settings` changed by their dotted keys.

    None, or the word "none", unsets an optional setting. The key "level" picks one of its `levels`.
    `brain` is a brain file: for the groups in which it evolved, or else for those of the task.

    >>> load_scenario("chorus", {"animals.males.count": 4}).animals["males"].count
    4
    """
    table = _with_its_noise(read_scenario(source))
    label = "scenario" if isinstance(source, Scenario) else str(source)
    changes = dict(settings or {})
    check_limits(changes, label)
    if (level := changes.pop("level", None)) is not None:
        changes = _take_level(table, level, label) | changes
    if brain is not None:
        takers = _takers(_checked(copy.deepcopy(table), changes, label), str(brain), label)
        changes = {f"animals.{name}.brain.file": str(brain) for name in takers} | changes
    try:
        scenario = _checked(table, changes, label)
    except InputError as error:
        raise with_kept_copy(error, Path(label)) from None
    for name, group in scenario.animals.items():
        if group.brain.file:
            check_fit(scenario, name, Brain.load(group.brain.file, name), group.brain.file)
        if group.recogniser:
            check_recogniser(scenario, name, group.recogniser.file)
    # A scenario may keep the shape of a brain that its file replaces, but changing it is in vain.
    for key in (key for key in changes if ".brain." in key):
        if (why := why_idle(scenario, key)) and key not in "".join(scenario_notes(scenario)):
            warnings.warn(no_effect([key], why), stacklevel=2)
    return scenario


def _take_level(table: Table, level: Any, label: str) -> Table:
    """Its changes. The other levels go, since they are changes to the scenario as it was."""
    levels, name = (
        named_tables(table, "levels"),
        f"{level:g}" if type(level) is float else str(level),
    )
    if name not in levels:
        mend = suggest("", levels) if levels else "it has no table such as [levels.2]"
        raise InputError(f"{label}: there is no level {level!r:.60}; {mend}")
    table["levels"] = {name: levels[name]}
    return dotted(levels[name])


def _with_its_noise(table: Table) -> Table:
    """A run saved before noise had a range of its own keeps the one that it had: the bands'."""
    world = table.get("world")
    if isinstance(world, dict) and world.keys() - {"noise_file"} == _FIRST_WORLD_KEYS:
        world |= {"noise_hz": [world["low_hz"], world["high_hz"]], "noise_edges": "sharp"}
    return table


def _takers(scenario: Scenario, file: str, label: str) -> list[str]:
    """The groups that get a brain file. A misfit is named before its traits can cause others."""
    brains = load_brains(file)
    refuse_recogniser(brains[0], file)
    names = [str(brain.extras.get("group")) for brain in brains]
    if not set(names) <= set(scenario.animals):
        if len(names) > 1:
            raise InputError(f"{label}: {file} needs groups named {' and '.join(names)}")
        is_net = bool(brains[0].architecture.outputs)
        groups = scenario.animals
        names = [n for n in scenario.task_groups if (groups[n].behaviour == "net") == is_net]
        if not names:
            kind = 'has behaviour = "net"' if is_net else "follows a rule"
            raise InputError(f"{label}: no group of its task {kind}, as {file} needs")
    for name, brain in zip(names, itertools.cycle(brains)):
        check_fit(scenario, name, brain, file)
    return names


def read_scenario(source: str | Path | Scenario) -> Table:
    """The settings that a scenario itself gives, with the paths of files made absolute."""
    if isinstance(source, Scenario):
        table = source.model_dump(mode="json", exclude_none=True)
        for name, group in source.animals.items():
            table["animals"][name]["behaviour"] = group.behaviour  # with its class
        return table
    path = find(source, SCENARIO_FOLDER, "scenario")
    table = read_toml(path)
    for own in named_tables(table, "animals").values():
        resolve_aliases(own)
    if fault := wrong_kind_of_file(table, str(source)) or misplaced_key(table):
        raise InputError(f"{source}: {fault}")
    return anchored(table, path.parent)


def _checked(table: Table, changes: Table, label: str) -> Scenario:
    apply_changes(table, changes, label)
    anchored(table, Path.cwd())
    for group in named_tables(table, "animals").values():
        resolve_aliases(group)
    retuned = retuned_groups(table)
    for kind in "animals", "speakers":
        for name, own in named_tables(table, kind).items():
            try:
                table[kind][name] = over_species(own, kind, name)
            except InputError as error:
                raise InputError(f"{label}: {kind}.{name}: {error}") from None
    for group in named_tables(table, "animals").values():
        if (found := recogniser_of(group)) and isinstance(table.setdefault("world", {}), dict):
            table["world"] = found[0].world_settings() | table["world"]
    return with_defaults(table, retuned, label)
