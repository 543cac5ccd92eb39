"""Numba has no `super()`, so `super().step(...)` is rewritten as a call of a method of `self`."""

import ast
import inspect
from types import FunctionType

from ...core.errors import InputError

AFTER = "_after_"  # _after_Owner_step is the `step` that comes after Owner's


class _Rewriter(ast.NodeTransformer):
    def __init__(self, owner: str, own: str) -> None:
        self.owner, self.own = owner, own

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        match node.value:
            case ast.Call(ast.Name("super")):
                node.value = ast.copy_location(ast.Name(self.own, ast.Load()), node.value)
                node.attr = f"{AFTER}{self.owner}_{node.attr}"
        return self.generic_visit(node)


def without_super(method: FunctionType, owner: str) -> FunctionType:
    """The method with the same file and lines. `owner` is the name of its class."""
    code = method.__code__
    if "super" not in code.co_names:
        return method
    try:
        lines, first = inspect.getsourcelines(code)
    except OSError:
        raise InputError(
            f"{code.co_filename}, line {code.co_firstlineno}: super() needs a class that is in a "
            f"file; or name the base class, as in Resetter.{code.co_name}(self, senses, actions)"
        ) from None
    cells = dict(zip(code.co_freevars, method.__closure__ or (), strict=True))
    # Inside a function it keeps its indentation and its free variables.
    tree = ast.parse(f"def outer({', '.join(cells)}):\n{''.join(lines)}")
    ast.increment_lineno(_Rewriter(owner, code.co_varnames[0]).visit(tree), first - 2)
    outer = compile(tree, code.co_filename, "exec").co_consts[0]
    (inner,) = (each for each in outer.co_consts if getattr(each, "co_name", "") == code.co_name)
    closure = tuple(cells[name] for name in inner.co_freevars)
    return FunctionType(inner, method.__globals__, None, method.__defaults__, closure)
