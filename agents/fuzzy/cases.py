"""One controller over an array of cases."""

import numpy as np

from ...core.jit import entry
from ...core.lanes import WIDTH, peek, splat, store
from .machine import Rules, infer
from .words import MAX_NUMBER

_LINE = 4 * WIDTH  # bytes


@entry
def infer_cases(
    extents: np.ndarray,
    steps: np.ndarray,
    numbers: np.ndarray,
    cases: np.ndarray,
    lanes: int,
    wanted: np.ndarray,
    results: np.ndarray,
) -> bool:
    """Run float64 `cases`, `lanes` at a time, and keep some rows. Returns if all were in bounds.

    The parts of `Rules` come one by one, which is quicker than as a tuple.
    """
    rules, (count, inputs) = Rules(extents, steps, numbers), cases.shape
    only = len(extents) - 1  # not a literal 0, which would give `infer` a second signature
    size = extents[only].rows * WIDTH
    room = np.empty(size + WIDTH, np.float32)
    work = room[-np.intp(room.ctypes.data) % _LINE // 4 :][:size].reshape(1, -1, WIDTH)
    for row in range(work.shape[1]):
        store(work, (0, row, 0), splat(peek(numbers, extents[only].initial + row)))
    for start in range(0, count, lanes):
        used = min(lanes, count - start, WIDTH)
        for k in range(inputs):
            for lane in range(used):
                value = peek(cases, (start + lane, k))
                if not abs(value) <= MAX_NUMBER:
                    return False
                work[0, np.uintp(k), np.uintp(lane)] = value
                work[0, np.uintp(inputs + k), np.uintp(lane)] = value - np.float32(value)
        infer(rules, only, work, only)
        for k in range(len(wanted)):
            for lane in range(used):
                results[np.uintp(start + lane), k] = peek(work, (0, peek(wanted, k), lane))
    return True
