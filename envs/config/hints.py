"""What was probably meant, where the schema's own message would not say."""

from typing import Any

from pydantic import BaseModel

from ...agents.behaviours.base import known_behaviours, parameters_of
from ...agents.species import Species
from .aliases import DEFENDS
from .scenario import Scenario
from .schema import Group


def wrong_kind_of_file(table: dict[str, Any], name: str) -> str | None:
    """What to do with a file that was given as a scenario, and is something else."""
    if not table.keys() & (Scenario.model_fields.keys() - {"description"}):
        if table.keys() & {"nodes", "links"}:
            return f"this is a brain, not a scenario; try: tungara run critters --brain {name}"
        if table.keys() & (Species.model_fields.keys() - {"description"}):
            return (
                "this is a species, not a scenario; "
                f"try: tungara run chorus --set animals.males.species={name}"
            )
    animals = table.get("animals")
    unnamed = isinstance(animals, dict) and any(
        key in Group.model_fields and not isinstance(value, dict) for key, value in animals.items()
    )
    if unnamed or isinstance(animals, list):
        return "animals: each group needs a name; head it like [animals.males]"
    return None


def misplaced_key(table: dict[str, Any]) -> str | None:
    """Where a key belongs, if a scenario's file has it under the wrong heading."""
    animals = table["animals"] if isinstance(table.get("animals"), dict) else {}
    places: list[tuple[str, Any, Any]] = [("", table, Scenario)]
    places += [(f"animals.{name}.", own, Group) for name, own in animals.items()]
    places += [(f"{n}.", table.get(n), f.annotation) for n, f in Scenario.model_fields.items()]
    for path, own, kind in places:
        known = getattr(kind, "model_fields", None)
        for key in (
            (k for k in own if k not in (*known, DEFENDS))
            if known and isinstance(own, dict)
            else ()
        ):
            meant = full_key(path + key, []) if kind is Group else None
            if key not in animals and (meant := meant or full_key(key, list(animals))):
                return f"{path}{key} is misplaced; put it under [{meant.rpartition('.')[0]}]"
    return None


def full_key(key: str, groups: list[str]) -> str | None:
    """The dotted key that a change most likely means, if it leaves out a table."""
    first, *rest = key.split(".")
    if first == "animals" and len(rest) > 1 and rest[1] not in Group.model_fields:
        table = _table_with(rest[1], Group)
        return table and ".".join([first, rest[0], table, *rest[1:]])
    if first in Scenario.model_fields:
        return None
    if first in groups:
        return full_key(f"animals.{key}", groups) or f"animals.{key}"
    if table := _table_with(first, Scenario):
        return f"{table}.{key}"
    if groups and (first in Group.model_fields or _table_with(first, Group)):
        return full_key(f"{groups[0]}.{key}", groups)
    return None


def _table_with(key: str, kind: type[BaseModel]) -> str | None:
    for name, field in kind.model_fields.items():
        if key in getattr(field.annotation, "model_fields", ()):
            return name
    is_trait = any(key in parameters_of(each) for each in known_behaviours().values())
    return "parameters" if kind is Group and is_trait else None
