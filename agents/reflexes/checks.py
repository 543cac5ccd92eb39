"""What in a reflex can have no effect."""

from collections.abc import Iterator

import numpy as np

from ..body.dynamics import FULL_PUSH
from ..fuzzy import FuzzyController
from ..fuzzy.definition import Proposition, Term, Variable
from ..fuzzy.machine import TOLERANCE
from ..fuzzy.terms import shape_of

_LOUDEST = 10.0  # 300 dB above the threshold
_RANGES = {  # of the senses that are not switches
    "loudness": (0.0, _LOUDEST),
    "side": (-10 * _LOUDEST, 10 * _LOUDEST),
    "speed": (-FULL_PUSH, FULL_PUSH),
    "energy": (0.0, 1.0),
    "edge": (0.0, 1.0),
    "edge_side": (-1.0, 1.0),
    "threat": (0.0, 1.0),
    "threat_side": (-1.0, 1.0),
}


def idle_parts(reflex: FuzzyController) -> Iterator[str]:
    """Each remark reads on from the file's name."""
    definition = reflex.definition
    if not definition.rules:
        yield " has no rules, so it does nothing"
    conditions = [part for rule in definition.rules for part in rule.condition]
    used = {(part.variable, part.term) for part in conditions if isinstance(part, Proposition)}
    for name, variable in definition.inputs.items():
        for term in variable.terms.values():
            if (name, term.name) in used and _never_holds(variable, term):
                values = "from {:g} to {:g}".format(*_RANGES[name]) if name in _RANGES else "0 or 1"
                locked = ", and is locked to its range" * variable.lock_range
                yield (
                    f", line {term.line}: '{name} is {term.name}' never holds, because {name} is"
                    f" {values}{locked}; move the term"
                )


def _never_holds(variable: Variable, term: Term) -> bool:
    if term.shape in ("Linear", "Function"):
        return False
    values = np.array([0.0, 1.0])
    if variable.name in _RANGES:
        # A term is highest at one of its own places, between two, or at an end of the range.
        ends = _RANGES[variable.name]
        places = np.clip([*ends, *term.numbers], *ends)
        values = np.add.outer(places, places).ravel() / 2 if len(places) < 20 else places
    if variable.lock_range:
        values = values.clip(variable.low, variable.high)
    shape = shape_of(term.shape, len(term.numbers))
    with np.errstate(all="ignore"):
        degrees = shape.membership(values, *map(np.float64, term.numbers)) * term.height
    return bool(np.all(degrees < TOLERANCE))
