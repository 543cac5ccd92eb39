"""Changing a scenario's table by dotted keys, as `--set` does."""

import copy
import warnings
from pathlib import Path
from typing import Any

from ...agents.behaviours.base import (
    named_if_behaviour,
    parameters_of,
)
from ...agents.species import Sounding, Species
from ...agents.traits import Distribution
from ...core.errors import InputError, suggest
from .aliases import DEFENDS, usual_key
from .hints import full_key
from .overlays import (
    PLAYED_BY_SPEAKERS,
    brought_by,
    kind_of,
    read_species,
    species_settings,
)
from .tables import DISPLACES, Table, difference, merge, named_tables, nested

NONE = "none"  # as a change, it unsets a setting, as None does
# A change may add a named table only by giving one of these, so that a misspelling can't.
_DEFINED_BY = {
    "animals": ("species",),
    "speakers": ("file", "species", "landmark"),
    "microphones": ("position_m",),
}


def apply_changes(table: Table, changes: Table, label: str) -> None:
    changes = {usual_key(key): _plain(value) for key, value in changes.items()}
    # A look's marks have a "none" of their own.
    changes |= {k: None for k, v in changes.items() if v == NONE and not k.endswith(".marks")}
    for key in changes:
        if meant := full_key(key, list(named_tables(table, "animals"))):
            raise InputError(f"{label}: unknown key '{key}'; did you mean '{meant}'?")
        _shed_species(table, key, changes[key])
    for key in changes:
        _change(table, key, changes, label)


def _plain(value: Any) -> Any:
    """Paths and NumPy values as TOML would give them."""
    if isinstance(value, Path):
        return str(value)
    value = named_if_behaviour(value)
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return value.tolist() if hasattr(value, "tolist") else copy.deepcopy(value)


def _change(table: Table, key: str, changes: Table, label: str) -> None:
    *path, last = key.split(".")
    if (
        len(path) > 1
        and path[0] in _DEFINED_BY
        and path[1] not in (known := named_tables(table, path[0]))
    ):
        needed = _DEFINED_BY[path[0]]
        if not any(f"{path[0]}.{path[1]}.{each}" in changes for each in needed):
            raise InputError(
                f"{label}: {key}: there is no {path[0]}.{path[1]}; {suggest(path[1], known)} "
                f"(to add one, set its {' or '.join(needed)})"
            )
    holders = [table]
    for depth, step in enumerate(path):
        if not isinstance(holders[-1].setdefault(step, {}), dict):
            if last not in Distribution.model_fields or depth < len(path) - 1:
                raise InputError(f"{label}: {key}: {'.'.join(path[: depth + 1])} is not a table")
            holders[-1][step] = {"mean": holders[-1][step]} if last == "sd" else {}
        holders.append(holders[-1][step])
    for other in DISPLACES.get(last, ()) if changes[key] is not None else ():
        if ".".join([*path, other]) not in changes:
            holders[-1].pop(other, None)
    if path[::2] == ["animals", "brain"] and last == "file":
        for trait, value in brought_by(changes[key], path[1]).items():
            if f"animals.{path[1]}.{trait}" not in changes:
                holders[-2].update(merge(holders[-2], nested(trait, value)))
    if path[:1] == ["animals"] and len(path) == 2 and last == "behaviour":
        _shed_behaviour(holders[-1], changes[key], [k.split(".")[2:] for k in changes])
    old, new = holders[-1].get(last), changes[key]
    if key == "world" and isinstance(old, dict) and isinstance(new, dict) and old.keys() - new:
        lost = ", ".join(sorted(old.keys() - new))
        warnings.warn(f"{label}: a table for world resets {lost}; give world.KEY", stacklevel=2)
    holders[-1][last] = changes[key]


def _shed_behaviour(group: Table, behaviour: Any, changed: list[list[str]]) -> None:
    """A saved scenario spells out the old behaviour's traits, which a new one may not know."""
    if group.get("behaviour") not in (None, behaviour) and not kind_of(group["behaviour"]):
        kept = parameters_of(kind_of(behaviour))
        for name in [*group["parameters"]] if isinstance(group.get("parameters"), dict) else ():
            if name not in kept and ["parameters", name] not in [key[:2] for key in changed]:
                del group["parameters"][name]
    if group.get(DEFENDS) is False and [DEFENDS] not in changed:
        del group[DEFENDS]


def _shed_species(table: Table, key: str, species: Any) -> None:
    """A saved scenario spells out each species' settings, which would mask those of a new one."""
    kind, name, last = [*key.split(".", 2), "", ""][:3]
    own = named_tables(table, kind).get(name, {})
    if last != "species" or own.get(last) in (None, species):
        return
    brought = PLAYED_BY_SPEAKERS if kind == "speakers" else Species.model_fields
    schema = Sounding if kind == "speakers" else Species
    if all(each in own for each, default in schema() if default is not None):
        old = species_settings(read_species(str(own[last])), "species")
        usual = old.model_dump(mode="json", exclude_none=True, include=set(brought))
        if old.call and old.call.file and isinstance(own.get("call"), dict):
            usual["call"]["file"] = own["call"].get("file")  # saving moved it
        table[kind][name] = difference(own, usual)
