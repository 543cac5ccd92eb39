"""The user's Python: telling whether it was edited between two goes, and sending it to workers."""

import contextlib
import dis
import functools
import hashlib
import importlib.util
import re
import sys
import sysconfig
from collections.abc import Collection, Iterator, Mapping, Set
from pathlib import Path, PurePath
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from ...agents.behaviours.base import fields_of
from ...agents.behaviours.usage import codes_in, reachable
from ...core.errors import InputError
from ...envs import Scenario
from ...envs.config.plugin_files import plugins_of

_PLAIN = type(None), type(...), bool, int, float, complex, str, bytes, range, slice, PurePath
_WEIGHTS_FILE = re.compile(r"^(?:\w+Path\()?'(.{1,250}\.(?:np[yz]|pth?|zip|onnx|safetensors))'\)?$")


def code_digest(code: Any) -> str:
    """Of a file; or of what a function, a class or a callable object does.

    That is its bytecode, with the values, functions and modules of the user's that it names. So
    comments, and the rest of a script or a notebook, may change. Libraries count by name alone.
    """
    if isinstance(code, Path):
        return hashlib.sha256(code.read_bytes()).hexdigest()[:16]
    return hashlib.sha256("\0".join(_parts(code, (), (), set())).encode()).hexdigest()[:16]


def policy_digest(policy: Any) -> str:
    """A `code_digest` that also covers the files of weights which the code names."""
    parts = _parts(policy, (), (), set())
    files = (Path(found[1]) for part in parts if (found := _WEIGHTS_FILE.search(part)))
    return code_digest([policy, *(code_digest(file) for file in files if file.is_file())])


def behaviour_digests(scenario: Scenario) -> dict[str, str]:
    """For `Output`'s inputs. Traits' defaults count, since they decide what a scenario means."""
    return {
        f"the behaviour {name}": code_digest(
            [reachable(kind), {k: (f.first, repr(f.parameter)) for k, f in fields_of(kind).items()}]
        )
        for name, kind in plugins_of(scenario).items()
    }


def _parts(
    thing: Any, names: Collection[str], within: tuple[int, ...], defined: set[Any]
) -> Iterator[str]:
    """`names` are the attributes that the code at hand may read."""
    if isinstance(thing, FunctionType | type):
        if thing in defined:
            yield thing.__qualname__
            return
        defined.add(thing)
    if isinstance(thing, FunctionType):
        names = {*names, *(name for each in codes_in(thing.__code__) for name in each.co_names)}
    if isinstance(thing, _PLAIN):
        yield repr(thing)
    elif id(thing) not in within:
        yield type(thing).__name__
        for part in _contents(thing, names):
            yield from _parts(part, names, (*within, id(thing)), defined)


def _contents(thing: Any, names: Collection[str]) -> Collection[Any]:
    match thing:
        case CodeType():
            return thing.co_code, thing.co_names, thing.co_consts
        case Mapping():
            return list(thing.items())
        case Set():
            return sorted(map(code_digest, thing))
        case list() | tuple():
            return thing
        case functools.partial():
            return thing.func, thing.args, thing.keywords
        case MethodType():
            return thing.__func__, thing.__self__
        case property():
            return [thing.fget]
        case FunctionType() if _is_users(thing.__code__.co_filename):
            return _function_contents(thing)
        case ModuleType() if not _is_users(vars(thing).get("__file__")):
            return [thing.__name__]
        case type() if _is_users_class(thing):
            own = {k: v for k, v in vars(thing).items() if callable(v) or not k.startswith("__")}
            return thing.__bases__, own
        case type():
            return [thing.__qualname__]
    if hasattr(type(thing), "__array__"):
        with contextlib.suppress(TypeError, RuntimeError):
            array = np.asarray(thing.detach().cpu() if hasattr(thing, "detach") else thing)
            return array.shape, array.tolist() if array.dtype.hasobject else array.tobytes()
    if _is_users_class(type(thing)):
        return type(thing), object.__getstate__(thing)
    attributes = getattr(thing, "__dict__", {})
    named = {key: attributes[key] for key in sorted(names) if key in attributes}
    if hasattr(type(thing), "state_dict"):  # a net of torch's
        return repr(thing), thing.state_dict()
    if hasattr(type(thing), "get_parameters"):  # a model of Stable-Baselines3's
        return [thing.get_parameters()]
    # Decorators, Numba's among them, keep what they wrap.
    return getattr(thing, "__name__", None), getattr(thing, "__wrapped__", None), named


def _function_contents(function: FunctionType) -> Collection[Any]:
    used = [each for code in codes_in(function.__code__) for each in dis.get_instructions(code)]
    read = {each.argval for each in used if each.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    contents: list[Any] = [function.__code__, function.__defaults__, function.__kwdefaults__]
    contents += [vars(function), {name: function.__globals__.get(name) for name in sorted(read)}]
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):  # it has no value yet
            contents.append(cell.cell_contents)
    for module in (each.argval for each in used if each.opname == "IMPORT_NAME"):
        with contextlib.suppress(ImportError, ValueError):
            if (found := importlib.util.find_spec(module)) and _is_users(found.origin):
                contents.append(code_digest(Path(str(found.origin))))
    return contents


def _is_users_class(kind: type) -> bool:
    module = sys.modules.get(kind.__module__)
    return kind.__module__ == "__main__" or _is_users(getattr(module, "__file__", None))


def _is_users(file: str | None) -> bool:
    """Not Python's own, an installed library's, or tungara's."""
    if not file or file.startswith(("<frozen", "built-in", "frozen")):
        return False
    ours = (
        Path(__file__).parents[2] / part for part in ("core", "audio", "agents", "envs", "sims")
    )
    installed = [Path(sysconfig.get_path("stdlib")), *ours]
    return "-packages" not in file and not any(map(Path(file).is_relative_to, installed))


def pickled(holder: Any, function: Any, option: str) -> bytes:
    """`holder`, for a worker that can't import the user's modules beside its `function`."""
    import cloudpickle

    file = getattr(sys.modules.get(getattr(function, "__module__", "")), "__file__", None)
    file = file or getattr(function, "_file", None)  # a plug-in is in no module
    folders = [Path.cwd(), *([Path(file).parent] if file else [])]
    modules = [
        module
        for name, module in list(sys.modules.items())
        if isinstance(module, ModuleType) and vars(module).get("__name__") == name
        if _is_users(own := vars(module).get("__file__"))
        if any(map(Path(str(own)).is_relative_to, folders))
    ]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        return cloudpickle.dumps(holder)
    except Exception as error:
        raise InputError(f"{option}: the function can't be sent to workers: {error}") from None
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
