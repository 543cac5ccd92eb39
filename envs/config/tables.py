"""Scenarios as nested tables, before they are validated, and laying one table over another."""

from typing import Any

from ...core.errors import InputError

Table = dict[str, Any]
# A change to one of these keys removes the scenario's own settings that would contradict it.
DISPLACES = {
    "positions_m": ("count", "layout", "spacing_m", "centre_m", "area_m"),
    "layout": ("positions_m", "area_m"),
    "file": ("species", "call"),
    "species": ("file", "calls_s"),
    "trigger": ("period_s",),
    "taps": ("taps_s",),
    "taps_s": ("taps",),
}


def named_tables(table: Table, kind: str) -> dict[str, Table]:
    """The well-formed tables under `kind`. Validation reports the others."""
    tables = table.get(kind)
    tables = tables if isinstance(tables, dict) else {}
    return {name: each for name, each in tables.items() if isinstance(each, dict)}


def source_tables(table: Table) -> list[Table]:
    return [*named_tables(table, "animals").values(), *named_tables(table, "speakers").values()]


def dotted(table: Table) -> Table:
    """Nested tables as changes by dotted keys."""
    changes: Table = {}
    for key, value in table.items():
        if isinstance(value, dict) and value and not _is_whole_trait(value):
            changes |= {f"{key}.{inner}": each for inner, each in dotted(value).items()}
        else:
            changes[key] = value
    return changes


def nested(key: str, value: Any) -> Table:
    first, _, rest = key.partition(".")
    return {first: nested(rest, value) if rest else value}


def merge(under: Table, over: Table) -> Table:
    displaced = {key for given in over for key in DISPLACES.get(given, ())}
    merged = {key: value for key, value in under.items() if key not in displaced}
    for key, value in over.items():
        old = under.get(key)
        if value is None and old is not None:  # it would be back once saved and read again
            raise InputError(
                f"{key} can't be none, since its species gives it; use a species file without it"
            )
        if isinstance(value, dict) and set(value) == {"sd"} and isinstance(old, int | float):
            old = {"mean": old}
        if isinstance(old, dict) and isinstance(value, dict) and not _is_whole_trait(value):
            value = merge(old, value)
        merged[key] = value
    return merged


def difference(own: Table, usual: Table) -> Table:
    """What `merge` must lay over `usual` to give `own`."""
    unlike = {key: value for key, value in own.items() if value != usual.get(key)}
    for key, value in unlike.items():
        old = usual.get(key)
        if isinstance(value, dict) and isinstance(old, dict) and not _is_whole_trait(value):
            unlike[key] = difference(value, old)
    return unlike


def _is_whole_trait(table: Table) -> bool:
    keys = set(table)
    return "each" in keys or keys >= {"mean", "sd"} or keys == {"low", "high"}
