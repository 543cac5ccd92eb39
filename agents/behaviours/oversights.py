"""Parts of a user's behaviour that are valid Python, and that do nothing."""

import dis
from collections.abc import Iterator
from types import CodeType

from ..body.actions import BEHAVIOUR_ACTIONS
from .base import Behaviour, fields_of, per_class
from .usage import names_in, reachable


@per_class
def oversights_of(kind: type[Behaviour]) -> list[str]:
    """A subclass need not use all that it inherits, so only its own members count."""
    if kind.__module__.startswith("tungara."):
        return []
    running = reachable(kind)
    named = {"start", "step", *(name for function in running for name in names_in(function))}
    found = [
        f"{_place(method.__code__)}: nothing calls {name}; tungara calls only start and step"
        for name, method in kind._methods.items()
        if name not in named
    ]
    if "__init__" in vars(kind) and "__dataclass_fields__" not in vars(kind):
        found.append(
            f"{_place(kind.__init__.__code__)}: nothing calls __init__; give first values in the "
            "class, or in start(self, senses, actions)"
        )
    earlier = {name for base in kind.__mro__[1:] for name in vars(base)}
    if unused := [name for name in kind._fields if name not in named | earlier]:
        found.append(
            f"{kind.__name__} declares {', '.join(unused)}, which its code never uses; check the "
            "spelling, or give an animal's setting in the scenario"
        )
    for function in running:
        if not function.__module__.startswith("tungara."):
            found += _lost_values(function.__code__, kind)
    return found


def _lost_values(code: CodeType, kind: type[Behaviour]) -> Iterator[str]:
    """Where `self.` or `actions.` was left out, so that a local is set and never read."""
    owners = dict.fromkeys(BEHAVIOUR_ACTIONS, "actions") | dict.fromkeys(fields_of(kind), "self")
    lines, read = dict[str, int | None](), set[str]()
    for each in dis.get_instructions(code):
        # From Python 3.13 one instruction can do two things, as STORE_FAST_LOAD_FAST does.
        names = each.argval if isinstance(each.argval, tuple) else (each.argval,)
        for verb, name in zip(each.opname.split("_FAST")[:-1], names, strict=False):
            if verb.endswith("STORE"):
                lines.setdefault(name, each.positions and each.positions.lineno)
            else:
                read.add(name)
    for name, line in lines.items():
        if name in owners and name not in read:
            yield f"{_place(code, line)}: {name} is set and never read; write {owners[name]}.{name}"


def _place(code: CodeType, line: int | None = None) -> str:
    return f"{code.co_filename}, line {line or code.co_firstlineno}"
