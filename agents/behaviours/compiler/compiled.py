"""Compiling a behaviour with Numba, and saying in the user's terms why it can't be."""

import functools
import hashlib
import re
import warnings
from types import CellType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba import types
from numba.core.errors import NumbaWarning
from numba.extending import intrinsic, overload_method, register_jitable

from ....core.errors import InputError
from ....core.jit import callback
from ..base import BUILT_IN, Behaviour, fields_of, inherited
from ..usage import is_behaviour, is_plain_function, methods_of, names_in, reachable, surroundings
from . import random_draws
from .layout import PITCH_IN_HZ, Layout
from .views import View, view_type

# No fused arithmetic, so that it rounds as Python does.
_OPTIONS = {"boundscheck": True, "no_cfunc_wrapper": True}
_PLACE = re.compile(r'File "([^"\n]+)", line (\d+)|\b(?:at|Raised from) ([^\n]+?) \((\d+)\)')
_PREAMBLE = re.compile(r"Failed in |raised from|During:|File \"|Rejected as|^[-=<]|^$|^Internal")
_MENDS = {  # for the commonest mistakes, by what Numba says of them
    r">>> [gs]etitem\(.*array\([^)]*\), float64": (
        "an index must be a whole number; declare its field as in `k: int = 0`, or use int(...)"
    ),
    r">>> [gs]etitem\((self|senses|actions)\[": "write a dot and the name, as in senses.time_s",
    r"Invalid use of (float64|int64|bool) with": "a number is called; leave out its brackets",
    r">>> .*BoundFunction.*'(uniform|normal)'": "a draw needs its brackets, as in senses.uniform()",
}
_compiled: dict[tuple[type, str], Any] = {}


def _run(frame: int) -> int:
    """The template of every behaviour's function. A C function can't raise, so it returns 1."""
    senses = _senses(frame)  # type: ignore[name-defined]  # noqa: F821
    own, actions = _self(frame), _actions(frame)  # type: ignore[name-defined]  # noqa: F821
    try:
        if senses._starting:
            own.start(senses, actions)
        else:
            own.step(senses, actions)
    except Exception:
        return 1
    return int(actions.pitch >= PITCH_IN_HZ)


def compiled_address(kind: type[Behaviour], layout: Layout) -> int:
    """Of a C function that takes a frame's address. Built-in ones are cached on disk."""
    functions = reachable(kind)
    constants = [_frozen(value) for each in functions for value in surroundings(each).values()]
    version = hashlib.sha256(f"{layout.described}{constants}".encode()).hexdigest()[:12]
    if (kind, version) not in _compiled:
        is_ours = kind in BUILT_IN.values()
        name = f"{kind.__name__}_{version}" + ("" if is_ours else f"_{id(kind):x}")
        run = FunctionType(_run.__code__, globals() | _view_makers(kind, layout, name))
        run.__qualname__ = name
        try:
            with warnings.catch_warnings(action="ignore", category=NumbaWarning):
                _compiled[kind, version] = callback(run, kind.__module__ if is_ours else None)
        except Exception as error:  # Numba lets some of Python's own through
            if is_ours or isinstance(error, OSError):
                raise
            raise InputError(_explained(str(error), functions)) from None
    return _compiled[kind, version].address


def _frozen(value: Any) -> Any:
    """Numba takes globals for constants, so a change to one needs another compilation."""
    if isinstance(value, np.ndarray):
        return value.tobytes()
    if isinstance(value, FunctionType):
        return value.__code__.co_code
    return value if isinstance(value, int | float | tuple) else None


def _view_makers(kind: type[Behaviour], layout: Layout, name: str) -> dict[str, Any]:
    copies: dict[FunctionType, FunctionType] = {}
    used = reachable(kind)
    methods: dict[str, dict[str, Any]] = {
        "self": {key: method for key, method in methods_of(kind).items() if method in used},
        "senses": {"uniform": random_draws.uniform, "normal": random_draws.normal},
        "actions": {},
    }
    makers = {}
    for role, places in layout.places.items():
        view = view_type(name, role, places, set(methods[role]))
        for key, method in methods[role].items():
            _attach(view, key, _compilable(method, copies))
        makers[f"_{role}"] = _maker(view)
    return makers


def _attach(view: View, name: str, method: FunctionType) -> None:
    attaching = overload_method(type(view), name, strict=False, jit_options=_OPTIONS)
    attaching(functools.wraps(method)(lambda *arguments, **keywords: method))


def _maker(view: View) -> Any:
    @intrinsic
    def make(_: Any, frame: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.inttoptr(args[0], context.get_value_type(view))

        return view(types.int64), emit

    return make


def _compilable(function: FunctionType, copies: dict[FunctionType, FunctionType]) -> FunctionType:
    """A copy that Numba can call, as it can all the functions that the copy names."""
    if function in copies:
        return copies[function]
    code, around = function.__code__, surroundings(function)
    cells = {name: CellType() for name in code.co_freevars}
    outer = dict(function.__globals__)
    copy = FunctionType(code, outer, None, function.__defaults__, tuple(cells.values()))
    copies[function] = register_jitable(**_OPTIONS)(copy)
    for name, value in around.items():
        if is_plain_function(value):
            value = _compilable(value, copies)
        elif is_behaviour(value):  # as in Resetter.step(self, senses, actions)
            methods, fields = inherited(value, "_methods"), fields_of(value)
            constants = {key: getattr(value, key) for key in fields if not fields[key].parameter}
            vars(value := ModuleType(name)).update(constants)
            for key in methods.keys() & names_in(function):
                setattr(value, key, _compilable(methods[key], copies))
        if name in cells:
            cells[name].cell_contents = value
        else:
            outer[name] = value
    return copy


def _explained(trace: str, functions: list[FunctionType]) -> str:
    """Numba's message nests each caller's round its callee's, so the first place is the fault's."""
    theirs = [each.__code__ for each in functions if not each.__module__.startswith("tungara.")]
    codes = theirs or [functions[1].__code__]
    place, before = f"{codes[0].co_filename}, line {codes[0].co_firstlineno}", trace
    for found in _PLACE.finditer(trace):
        file, line = found[1] or found[3], found[2] or found[4]
        if own := [c.co_filename for c in codes if _last_part(c.co_filename) == _last_part(file)]:
            place, before = f"{own[0]}, line {line}", trace[: found.start()]
            break
    for pattern, mend in _MENDS.items():
        if re.search(pattern, before):
            return f"{place}: {mend}"
    lines = [line.strip() for line in before.rpartition("Failed in nopython mode")[2].splitlines()]
    causes = [line for line in lines[len(lines) > 1 :] if not _PREAMBLE.search(line)]
    cause = (
        re.sub(r"\[\w+_[0-9a-f]{12}\w*\]|[:.]$", "", causes[0]) if causes else "unsupported code"
    )
    return (
        f"{place}: this can't be compiled: {cause:.200}. Keep to numbers, arrays, math and NumPy, "
        "or put `compiled = False` in the class"
    )


def _last_part(path: str) -> str:
    return re.split(r"[\\/]", path)[-1]
