"""Units in the names of columns, as in `start_s`, `Onset (ms)` or `x [cm]`."""

import functools
import re
from typing import NamedTuple

from .errors import InputError


class Unit(NamedTuple):
    symbol: str
    quantity: str
    size: float


_SPELLINGS = {
    ("time", 1e-6): "us μs usec microsecond",
    ("time", 1e-3): "ms msec millisecond millis",
    ("time", 1.0): "s sec second seg segundo seconde sek sekunde sekunden",
    ("time", 60.0): "min minute",
    ("time", 3600.0): "h hr hour",
    ("length", 1e-3): "mm millimetre millimeter",
    ("length", 1e-2): "cm centimetre centimeter",
    ("length", 0.3048): "ft foot feet",
    ("length", 1.0): "m metre meter metro",
    ("length", 1e3): "km kilometre kilometer",
    ("frequency", 1.0): "hz hertz",
    ("frequency", 1e3): "khz kilohertz",
    ("", 0.0): "sample frame tick px pixel",  # whose size a table does not give
}
_UNITS = {
    word + plural: Unit(words.split()[0], *kind)
    for kind, words in _SPELLINGS.items()
    for word in words.split()
    for plural in ("", "s" * (len(word) > 2 or word == "hr"))
}
_BRACKETED = re.compile(r"(.+?)[(\[{] *(?:in )?([^()\[\]{}]+?)[. ]*[)\]}]\s*")
_LAST_WORD = re.compile(r"(.+?)(?:[\W_]in[\W_]|[\W_]|(?<=[a-z])(?=[A-Z]))([^\W\d_]+)\W*")
_LONGEST_NAME = 100


@functools.lru_cache(1000)
def split_unit(name: str) -> tuple[str, Unit | None]:
    """A name without its unit, and the unit. Whatever is in closing brackets counts as one."""
    if len(name) <= _LONGEST_NAME:
        if found := _BRACKETED.fullmatch(name):
            return found[1], _UNITS.get(found[2].casefold(), Unit(found[2], "", 0.0))
        if (found := _LAST_WORD.fullmatch(name)) and found[2].casefold() in _UNITS:
            return found[1], _UNITS[found[2].casefold()]
    return name, None


def unit_factor(column: str, *spellings: str) -> float:
    """What turns a user's `column` into the unit of the first of `spellings` that has one."""
    given, wanted = split_unit(column)[1], wanted_unit(*spellings)
    if given is None or wanted is None:
        return 1.0
    if given.quantity != wanted.quantity:
        known = dict.fromkeys(u.symbol for u in _UNITS.values() if u.quantity == wanted.quantity)
        raise InputError(
            f"the unit of the column {column!r:.60} can't be converted; "
            f"give it in one of: {', '.join(known)}"
        )
    return given.size / wanted.size


def wanted_unit(*spellings: str) -> Unit | None:
    return next((u for _, u in map(split_unit, spellings) if u and u.quantity), None)
