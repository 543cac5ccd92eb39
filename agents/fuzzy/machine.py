"""The kernel: it runs a controller's steps on sixteen cases at once, one in each lane.

A step reads rows of the workspace and writes one. Terms, norms and defuzzifiers are all spelled
in these steps beforehand, so the kernel stays small whatever a rule file uses.

Inputs and the places that they are compared with are each the sum of two rows: the nearest
float32, and the rest. That keeps edges exact, and narrow terms far from zero.
"""

import math
from enum import IntEnum, auto
from typing import NamedTuple

import numpy as np

from ...core.jit import kernel
from ...core.lanemath import exp2, log2, sin_turns
from ...core.lanes import (
    Lanes,
    absolute,
    floor,
    load,
    maximum,
    minimum,
    peek,
    splat,
    sqrt,
    store,
    where,
)
from ...core.records import Record, record

TOLERANCE = 1e-6  # fuzzylite takes numbers closer than this to be equal
_NEARLY_ONE = 1.0 - 3e-7  # what rounding can leave of the top of a ramp
_LOG2_E = math.log2(math.e)


class Op(IntEnum):
    """What a step does with its operands a, b, c and d. They are rows, unless said otherwise."""

    ADD = 0
    SUBTRACT = auto()
    MULTIPLY = auto()
    DIVIDE = auto()
    MULTIPLY_ADD = auto()
    MINIMUM = auto()
    MAXIMUM = auto()
    LESS = auto()  # 1 or 0
    CHOOSE = auto()  # b where a is positive, else c
    OR_ELSE = auto()  # a, or b where a is NaN
    CLIP = auto()
    FIRE = auto()  # a b, or 0 where that is under the tolerance
    ABSOLUTE = auto()
    SQRT = auto()
    FLOOR = auto()
    EXP2 = auto()
    LOG2 = auto()
    SIN_TURNS = auto()
    GAP = auto()  # a, whose rest is b, less the place c
    RAMP = auto()  # that gap times d, held within 0 and 1
    LOCK = auto()  # a, whose rest is b, held between the places c and d; writes two rows
    SAMPLE = auto()  # this turn's value from the table at `start`
    PICK = auto()  # this turn's row, counting from a
    REPEAT = auto()  # go back to step `start`, until there have been `count` turns
    SHADE = auto()  # raise `count` rows to min(a, b times the table at `start`)
    MOMENTS = auto()  # the area and the moment of `count` rows from a, which it clears
    POWER = auto()  # from here on, the C library's functions
    LOG = auto()
    SIN = auto()
    COS = auto()
    ATAN2 = auto()


STEP = record(**dict.fromkeys(("op", "to", "a", "b", "c", "d", "start", "count"), np.int32))
EXTENT = record(**dict.fromkeys(("first_step", "steps", "tables", "initial", "rows"), np.int64))


class Rules(NamedTuple):
    """Any number of controllers, as `infer` takes them."""

    extents: np.ndarray  # EXTENT, where each controller lies in the other two
    steps: np.ndarray  # STEP
    numbers: np.ndarray  # float32: tabulated terms, and each row's initial value

    @property
    def rows(self) -> int:
        """How many rows a block of the workspace needs, for any of the controllers."""
        return int(self.extents["rows"].max(initial=0))

    def initialise(self, controller: int, blocks: np.ndarray) -> None:
        """Make `blocks`, a view of the workspace shaped (..., rows, 16), ready for a controller."""
        first, rows = self.extents[["initial", "rows"]][controller]
        blocks[..., np.arange(rows), :] = self.numbers[first : first + rows, None]


@kernel
def infer(rules: Rules, controller: int, work: np.ndarray, block: int) -> None:
    """Run a controller on one block of `work`, float32 (blocks, rows, 16), initialised for it.

    Input k is row k. The controller's `output_rows` and `strength_rows` then hold the results.
    """
    extent = rules.extents[controller]
    at = first = extent.first_step
    stop = first + extent.steps
    turn = 0
    while at < stop:
        step = rules.steps[np.uint64(at)]
        at += 1
        if step.op < Op.LOCK:
            store(work, (block, step.to, 0), _calculate(step, work, block))
        elif step.op == Op.LOCK:
            _lock(step, work, block)
        elif step.op == Op.SAMPLE:
            sample = peek(rules.numbers, extent.tables + step.start + turn)
            store(work, (block, step.to, 0), splat(sample))
        elif step.op == Op.PICK:
            store(work, (block, step.to, 0), load(work, (block, step.a + turn, 0)))
        elif step.op == Op.REPEAT:
            turn += 1
            if turn < step.count:
                at = first + step.start
            else:
                turn = 0
        elif step.op == Op.SHADE:
            _shade(step, work, block, rules.numbers, extent.tables + step.start)
        elif step.op == Op.MOMENTS:
            _moments(step, work, block)
        else:
            _call_library(step, work, block)


@kernel
def _calculate(step: Record, work: np.ndarray, block: int) -> Lanes:
    op = step.op
    a, b = load(work, (block, step.a, 0)), load(work, (block, step.b, 0))
    c = load(work, (block, step.c, 0))
    if op == Op.ADD:
        return a + b
    if op == Op.SUBTRACT:
        return a - b
    if op == Op.MULTIPLY:
        return a * b
    if op == Op.DIVIDE:
        return a / b
    if op == Op.MULTIPLY_ADD:
        return a * b + c
    if op == Op.MINIMUM:
        return minimum(a, b)
    if op == Op.MAXIMUM:
        return maximum(a, b)
    if op == Op.LESS:
        return where(a < b, 1.0, 0.0)
    if op == Op.CHOOSE:
        return where(a > 0.0, b, c)
    if op == Op.OR_ELSE:
        return where(a == a, a, b)
    if op == Op.CLIP:
        return minimum(c, maximum(b, a))  # in this order, NaN stays NaN
    if op == Op.FIRE:
        return where(a * b >= TOLERANCE, a * b, 0.0)
    if op == Op.ABSOLUTE:
        return absolute(a)
    if op == Op.SQRT:
        return sqrt(a)
    if op == Op.FLOOR:
        return floor(a)
    if op == Op.EXP2:
        return exp2(a)
    if op == Op.LOG2:
        rough = log2(a)
        return rough + (a * exp2(-rough) - 1.0) * _LOG2_E  # one step of Newton's method
    if op == Op.SIN_TURNS:
        return sin_turns(a)
    gap = (a - c) + (b - load(work, (block, step.c + 1, 0)))
    if op == Op.GAP:
        return gap
    level = gap * load(work, (block, step.d, 0))
    return where(level > _NEARLY_ONE, 1.0, maximum(level, 0.0))


@kernel
def _lock(step: Record, work: np.ndarray, block: int) -> None:
    x, rest = load(work, (block, step.a, 0)), load(work, (block, step.b, 0))
    low, low_rest = load(work, (block, step.c, 0)), load(work, (block, step.c + 1, 0))
    high, high_rest = load(work, (block, step.d, 0)), load(work, (block, step.d + 1, 0))
    below, above = x - low < low_rest - rest, x - high > high_rest - rest
    store(work, (block, step.to, 0), where(below, low, where(above, high, x)))
    store(work, (block, step.to + 1, 0), where(below, low_rest, where(above, high_rest, rest)))


@kernel
def _shade(step: Record, work: np.ndarray, block: int, numbers: np.ndarray, table: int) -> None:
    cap, gain = load(work, (block, step.a, 0)), load(work, (block, step.b, 0))
    first = step.to
    for i in range(step.count):
        level = minimum(cap, gain * peek(numbers, table + i))
        store(work, (block, first + i, 0), maximum(level, load(work, (block, first + i, 0))))


@kernel
def _moments(step: Record, work: np.ndarray, block: int) -> None:
    """The moment is about the row after the last, where it is a sum of the running area."""
    area = moment = zero = splat(0.0)
    for row in range(step.a, step.a + step.count):
        area += load(work, (block, row, 0))
        moment += area
        store(work, (block, row, 0), zero)
    store(work, (block, step.to, 0), area)
    store(work, (block, step.to + 1, 0), moment)


@kernel
def _call_library(step: Record, work: np.ndarray, block: int) -> None:
    """Function terms need these over their whole domain, which lanemath does not cover."""
    for lane in range(work.shape[2]):
        a, b = peek(work, (block, step.a, lane)), peek(work, (block, step.b, lane))
        if step.op == Op.POWER:
            result = math.pow(a, b)
        elif step.op == Op.LOG:
            result = math.log(a)
        elif step.op == Op.SIN:
            result = math.sin(a)
        elif step.op == Op.COS:
            result = math.cos(a)
        else:
            result = math.atan2(a, b)
        work[block, step.to, lane] = result
