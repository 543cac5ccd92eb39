"""What a compiled function may depend on: its module's source, and all that it imports."""

import dis
import functools
import hashlib
from collections.abc import Iterator
from importlib.machinery import SourceFileLoader
from importlib.util import resolve_name
from modulefinder import ModuleFinder
from pathlib import Path
from types import CodeType

_IMPORT_NAME = dis.opmap["IMPORT_NAME"]


def _imports(code: CodeType) -> Iterator[str]:
    """Every module that compiled source names in an import, at any depth, with its leading dots.

    `from a import b` gives both `a` and `a.b`, since `b` may be a module. Bytecode is cached, so
    this is several times quicker than parsing.
    """
    if _IMPORT_NAME in code.co_code[::2]:
        for kind, found in ModuleFinder().scan_opcodes(code):
            if kind != "store":
                *level, names, module = found
                module = "." * sum(level) + module
                yield module
                yield from (module + "." * (module[-1] != ".") + name for name in names or ())
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _imports(constant)


@functools.cache
def _source(root: Path, module: str) -> tuple[str, list[str]]:
    """The hash of a module of the package in `root`, and its imports. Nothing for any other."""
    top, *parts = module.split(".")
    path, package = root.joinpath(*parts, "__init__.py"), module
    if not path.is_file():
        path, package = path.parent.with_suffix(".py"), module.rpartition(".")[0]
    if not path.is_file():
        return "", []
    code = SourceFileLoader(module, str(path)).get_code(module)
    names = [resolve_name(name, package) for name in _imports(code)] if code else []
    ours = [name for name in names if name.startswith(f"{top}.")]
    return hashlib.sha256(path.read_bytes()).hexdigest(), ours


def source_hashes(root: Path, module: str) -> dict[str, str]:
    """The hash of a module and of all that it imports from its package, whose folder is `root`."""
    hashes: dict[str, str] = {}
    waiting = [module]
    while waiting:
        if (name := waiting.pop()) not in hashes:
            hashes[name], imports = _source(root, name)
            waiting += imports
    return {name: digest for name, digest in sorted(hashes.items()) if digest}
