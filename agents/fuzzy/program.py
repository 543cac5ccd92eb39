"""Turns formulae written with NumPy into steps for the machine, by running them on symbols.

A formula meets three kinds of value. Plain numbers and arrays are worked out at once, which is
how output terms get tabulated. A `Derived` value depends only on parameters that can evolve: it
is worked out in float64 whenever they are set. A `Row` depends on the inputs, and costs a step.
"""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from .definition import Refusal
from .machine import TOLERANCE, Op

MAX_STEPS = 100_000
MAX_WORK = 10_000_000  # steps, counted once for each sample of an output that they run on

Value: TypeAlias = Any  # a number, an array over an output's samples, or a Symbol


class Earlier(NamedTuple):
    """In a recipe, the result of another one. The first results are the parameters."""

    number: int


class Symbol(NDArrayOperatorsMixin):
    """A value that is not known yet. NumPy hands operations on it to its program."""

    program: "Program"

    def __array_ufunc__(self, ufunc: Any, method: Any, *operands: Any, **_: Any) -> Value:
        return self.program.apply(ufunc, *operands)

    def __array_function__(self, function: Any, kinds: Any, operands: Any, _: Any) -> Value:
        return self.program.apply(function, *operands)


class Derived(Symbol):
    def __init__(self, program: "Program", number: int) -> None:
        self.program, self.number = program, number


class Row(Symbol):
    complement: Callable[[], Value] | None = None  # 1 less it, where subtracting would lose digits

    def __init__(self, program: "Program", row: int, rest: int | None = None) -> None:
        self.program, self.row, self.rest = program, row, rest


class Program:
    """The steps of one controller, and the rows and tables that they use."""

    def __init__(self, inputs: int, parameters: int) -> None:
        self.steps: list[tuple[int, ...]] = []
        self.tables: list[np.ndarray] = []
        self.initial = [0.0] * (2 * inputs)  # each row's value before the first run
        self._parameters = parameters
        self._recipes: list[tuple[Callable[..., Any], list[Any]]] = []
        self._derived_rows: dict[tuple[int, bool], int] = {}
        self._constant_rows: dict[tuple[float, bool], int] = {}
        self._tabulated = self._work = 0
        self._turns = 1

    def apply(self, function: Callable[..., Any], *operands: Value) -> Value:
        if any(isinstance(value, Row) or _is_table(value) for value in operands):
            spelling = _SPELLINGS[function]
            return self.step(spelling, *operands) if type(spelling) is Op else spelling(*operands)
        known = [Earlier(v.number) if isinstance(v, Derived) else v for v in operands]
        self.spend(1)
        self._recipes.append((function, known))
        return Derived(self, self._parameters + len(self._recipes) - 1)

    def step(self, op: Op, *operands: Value, to: Row | None = None, **table: int) -> Row:
        """Add a step. It writes a new row, unless `to` is given."""
        return self._add(op, [self.row(value) for value in operands], to, **table)

    def compare(self, op: Op, x: Value, *places: Value, slope: Value = 0.0) -> Row:
        """Add a step that takes `x` and `places` in full precision: GAP, RAMP or LOCK."""
        rest = x.rest if isinstance(x, Row) and x.rest is not None else self.row(0.0)
        rows = [self.row(x), rest, *(self.row(place, with_rest=True) for place in places)]
        if op != Op.LOCK:
            return self._add(op, [*rows, self.row(slope)], None)
        locked = self.reserve(2)
        return self._add(op, rows, Row(self, locked.row, locked.row + 1))

    def _add(self, op: Op, rows: list[int], to: Row | None, start: int = 0, count: int = 0) -> Row:
        self.spend(self._turns)
        to = self.reserve() if to is None else to
        self.steps.append((op, to.row, *(*rows, 0, 0, 0, 0)[:4], start, count))
        return to

    def spend(self, work: int) -> None:
        self._work += work
        if len(self.steps) + len(self._recipes) > MAX_STEPS or self._work > MAX_WORK:
            raise Refusal(
                f"the controller passes the limit of {MAX_STEPS:,} steps, or {MAX_WORK:,} over all"
                " samples; use fewer rules and terms, or a lower resolution"
            )

    def reserve(self, count: int = 1, initial: float = 0.0) -> Row:
        """The first of `count` new rows."""
        self.initial += [initial] * count
        return Row(self, len(self.initial) - count)

    def copy(self, value: Value, to: Row | None = None) -> Row:
        return self.step(Op.OR_ELSE, value, value, to=to)

    def placed(self, value: Value) -> Row:
        """`value` in a row, so that what is done with it becomes steps."""
        return value if isinstance(value, Row) else Row(self, self.row(value))

    def row(self, value: Value, with_rest: bool = False) -> int:
        """The row that holds `value`. With `with_rest`, the next holds what float32 leaves out."""
        if isinstance(value, Row):
            return value.row
        if _is_table(value):
            return self.step(Op.SAMPLE, start=self.tabulate(value)).row
        if isinstance(value, Derived):
            if (value.number, with_rest) not in self._derived_rows:
                self._derived_rows[value.number, with_rest] = self.reserve(1 + with_rest).row
            return self._derived_rows[value.number, with_rest]
        key = (float(value), with_rest)
        if key not in self._constant_rows:
            self._constant_rows[key] = len(self.initial)
            self.initial += map(float, _split(key[0])) if with_rest else [key[0]]
        return self._constant_rows[key]

    def tabulate(self, values: np.ndarray) -> int:
        """Where `values` start among the tables."""
        self.spend(len(values))
        self.tables.append(values)
        self._tabulated += len(values)
        return self._tabulated - len(values)

    @contextlib.contextmanager
    def repeating(self, turns: int) -> Iterator[None]:
        """Steps added inside run `turns` times, and an array gives its next value each time."""
        start, self._turns = len(self.steps), turns
        yield
        self.step(Op.REPEAT, start=start, count=turns)
        self._turns = 1

    def derive(self, parameters: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        """Each row that depends on `parameters` (..., parameters), with its values (...)."""
        results = list(np.moveaxis(parameters, -1, 0))
        with np.errstate(all="ignore"):
            for function, operands in self._recipes:
                known = (results[v.number] if isinstance(v, Earlier) else v for v in operands)
                results.append(function(*known))
            split = [_split(results[number]) for number, _ in self._derived_rows]
        for ((_, with_rest), row), parts in zip(self._derived_rows.items(), split, strict=True):
            yield from enumerate(parts[: 1 + with_rest], row)


def _is_table(value: Value) -> bool:
    return isinstance(value, np.ndarray) and value.ndim > 0


def _split(value: Value) -> tuple[np.ndarray, np.ndarray]:
    """The nearest float32, and the rest."""
    nearest = np.asarray(value, np.float32)
    return nearest, np.where(np.isfinite(nearest), np.asarray(value, float) - nearest, 0.0)


def _program(*operands: Value) -> Program:
    return next(value.program for value in operands if isinstance(value, Symbol))


def _is(value: Value, number: float) -> bool:
    return not isinstance(value, Symbol) and not _is_table(value) and value == number


def _add(a: Value, b: Value) -> Value:
    return b if _is(a, 0) else a if _is(b, 0) else _program(a, b).step(Op.ADD, a, b)


def _multiply(a: Value, b: Value) -> Value:
    return b if _is(a, 1) else a if _is(b, 1) else _program(a, b).step(Op.MULTIPLY, a, b)


def _subtract(a: Value, b: Value) -> Value:
    if _is(b, 0):
        return a
    if _is(a, 1) and isinstance(b, Row) and b.complement:
        return b.complement()
    if isinstance(a, Row) and a.rest is not None and not isinstance(b, Row) and not _is_table(b):
        return a.program.compare(Op.GAP, a, b)
    return _program(a, b).step(Op.SUBTRACT, a, b)


_SPELLINGS: dict[Callable[..., Any], Any] = {
    np.add: _add,
    np.subtract: _subtract,
    np.multiply: _multiply,
    np.negative: lambda a: a * -1.0,
    np.square: lambda a: a * a,
    np.greater: lambda a, b: np.less(b, a),
    np.less: Op.LESS,
    np.where: Op.CHOOSE,
    np.divide: Op.DIVIDE,
    np.minimum: Op.MINIMUM,
    np.maximum: Op.MAXIMUM,
    np.clip: Op.CLIP,
    np.absolute: Op.ABSOLUTE,
    np.sqrt: Op.SQRT,
    np.floor: Op.FLOOR,
    np.exp2: Op.EXP2,
    np.log2: Op.LOG2,
    np.power: Op.POWER,
    np.log: Op.LOG,
    np.sin: Op.SIN,
    np.cos: Op.COS,
    np.arctan2: Op.ATAN2,
}


def _one_step(spelling: Any) -> Callable[[Callable[..., Value]], Callable[..., Value]]:
    """Marks a function of plain numbers that the machine has a step for."""

    def decorate(on_numbers: Callable[..., Value]) -> Callable[..., Value]:
        @functools.wraps(on_numbers)
        def function(*operands: Value) -> Value:
            if any(isinstance(value, Symbol) for value in operands):
                return _program(*operands).apply(function, *operands)
            return on_numbers(*operands)

        _SPELLINGS[function] = spelling
        return function

    return decorate


@_one_step(lambda x, foot, slope: _program(x, foot).compare(Op.RAMP, x, foot, slope=slope))
def ramp(x: Value, foot: Value, slope: Value) -> Value:
    return np.clip((x - foot) * slope, 0.0, 1.0)


def saturating(odds: Value) -> Value:
    """1 / (1 + odds), which remembers how far it is from 1."""
    degree = 1.0 / (1.0 + odds)
    if isinstance(degree, Row):
        degree.complement = lambda: 1.0 / (1.0 + 1.0 / odds)
    return degree


def _fire(degree: Value, gain: Value) -> Row:
    strength: Value = _program(degree, gain).step(Op.FIRE, degree, gain)
    if _is(gain, 1) and isinstance(degree, Row) and degree.complement:
        strength.complement = lambda: np.where(strength, 1.0 - degree, 1.0)
    return strength


@_one_step(_fire)
def fire(degree: Value, gain: Value) -> Value:
    return np.where(degree * gain >= TOLERANCE, degree * gain, 0.0)


@_one_step(Op.MULTIPLY_ADD)
def multiply_add(a: Value, b: Value, c: Value) -> Value:
    return a * b + c


@_one_step(Op.OR_ELSE)
def or_else(value: Value, fallback: Value) -> Value:
    return np.where(np.isnan(value), fallback, value)


@_one_step(Op.SIN_TURNS)
def sin_turns(turns: Value) -> Value:
    return np.sin(2 * np.pi * turns)
