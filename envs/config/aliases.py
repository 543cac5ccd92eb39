"""The tables `caller`, `chooser` and `territory`, which are other names for a group's settings."""

from typing import Any

from ...agents.behaviours.base import parameters_of
from ...agents.behaviours.built_in.excitable import Excitable

DEFENDS = "defends"  # not a setting: it picks the territorial form of a behaviour
_TABLES = ("caller", "chooser", "territory")
_ELSEWHERE = {
    "chooser.carrier_hz": "attention.carrier_hz",
    "chooser.ornament_hz": "attention.ornament_hz",
    "chooser.wait_s": "body.wait_s",
    "territory.defends": DEFENDS,
}
_TERRITORIAL = {"resetter": "territorial", "oscillator": "territorial-oscillator"}


def usual_key(key: str) -> str:
    """The dotted key of a scenario that another stands for, or itself."""
    kind, *rest = key.split(".")
    if kind != "animals" or len(rest) < 3 or rest[1] not in _TABLES:
        return key
    moved = _ELSEWHERE.get(f"{rest[1]}.{rest[2]}", f"parameters.{rest[2]}")
    return ".".join([kind, rest[0], moved, *rest[3:]])


def resolve_aliases(group: dict[str, Any]) -> None:
    """In the table of a group or a species. A saved one gives all three, whatever it reads."""
    is_saved = all(table in group for table in _TABLES)
    for table in (table for table in _TABLES if isinstance(group.get(table), dict)):
        for name, value in group.pop(table).items():
            holder, _, last = usual_key(f"animals.any.{table}.{name}")[12:].rpartition(".")
            if is_saved and holder in ("attention", "body") and group.get("behaviour") != "chooser":
                continue
            if isinstance(place := group.setdefault(holder, {}) if holder else group, dict):
                place.setdefault(last, value)
    if is_saved and isinstance(own := group.get("parameters"), dict):
        # Those were saved before there was excitement, which their species may since have gained.
        for name, usual in parameters_of(Excitable).items():
            own.setdefault(name, usual.default)


def apply_defends(group: dict[str, Any]) -> str | None:
    """Once a group has its species' settings. Returns what is wrong, if anything."""
    defends, behaviour = group.pop(DEFENDS, None), str(group.get("behaviour"))
    forms = _TERRITORIAL if defends else {own: plain for plain, own in _TERRITORIAL.items()}
    if defends is not None and not isinstance(defends, bool):
        return "territory.defends should be true or false"
    if defends is not None and behaviour in forms:
        group["behaviour"] = forms[behaviour]
    elif defends and behaviour not in _TERRITORIAL.values():
        return "territory.defends needs the behaviour 'resetter' or 'oscillator'"
    return None
