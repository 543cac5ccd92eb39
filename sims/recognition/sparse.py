"""Running a recogniser's brain over a recording, without the work that changes no output.

It gives what `RecurrentNet.run` would. But most of a recogniser's weights are zero, since a unit
mostly reads its own band; and most of the others are in layers with no memory, which matter only
when the outputs are read.
"""

import numpy as np

from ...agents.activation import hold_back, respond
from ...agents.brain import Brain
from ...agents.expansion import expand
from ...agents.layout import EXPANSION
from ...core.jit import entry, keep_loops_short, kernel
from ...core.lanes import WIDTH, Lanes, aligned_zeros, load, peek, splat, store
from ...core.records import Record
from .program import BIAS, KEPT, NEIGHBOURS, PRODUCT, Program, program_of


class SparseNet:
    """Threads may share one."""

    def __init__(self, brain: Brain) -> None:
        self._program = program_of(brain)

    def run(self, levels: np.ndarray, ticks: np.ndarray) -> np.ndarray:
        """From the start over (ticks, bands), and the outputs at these rising `ticks`."""
        program = self._program
        ring = aligned_zeros((program.rows, len(program.starts)))
        ring[:] = program.starts
        y = np.empty((len(ticks), len(program.outputs)), np.float32)
        _run(program, ring, ring.reshape(-1), np.ascontiguousarray(levels, "f4"), ticks, y)
        return y


@kernel
def _neighbours(ring: np.ndarray, now: int, place: int) -> Lanes:
    return load(ring, (now + place) & (len(ring) - 1))


@kernel
def _spread(program: Program, ring: np.ndarray, now: int, k: int) -> Lanes:
    source = peek(ring, (now + peek(program.sources, k)) & (len(ring) - 1))
    return load(program.weights, k * WIDTH) * source


@kernel
def _drive(program: Program, step: Record, at: int, ring: np.ndarray, now: int) -> Lanes:
    own, places = program.own, step.places
    a = load(own, at + BIAS)
    a += load(own, at + NEIGHBOURS) * _neighbours(ring, now, places[0])
    a += load(own, at + NEIGHBOURS + WIDTH) * _neighbours(ring, now, places[1])
    a += load(own, at + NEIGHBOURS + 2 * WIDTH) * _neighbours(ring, now, places[2])
    if step.first == step.stop:
        return a
    b = c = d = splat(0.0)
    for k in range(np.intp(step.first), np.intp(step.stop), 4):
        a += _spread(program, ring, now, k)
        b += _spread(program, ring, now, k + 1)
        c += _spread(program, ring, now, k + 2)
        d += _spread(program, ring, now, k + 3)
    return (a + b) + (c + d)


@entry
def _run(
    program: Program,
    rows: np.ndarray,
    ring: np.ndarray,
    levels: np.ndarray,
    ticks: np.ndarray,
    y: np.ndarray,
) -> None:
    """`ring` is `rows`, flat."""
    keep_loops_short()
    frame, width = 0, rows.shape[1]
    for tick in range(len(levels)):
        if frame == len(ticks):
            break
        row, is_read = tick & (len(rows) - 1), tick == ticks[frame]
        now = row * width
        for band in range(0, levels.shape[1], WIDTH):
            store(ring, now + WIDTH + band, load(levels, (tick, band)))
        for number in range(len(program.steps) if is_read else program.every_tick):
            step = program.steps[np.uintp(number)]
            if step.kind == PRODUCT:
                new = _neighbours(ring, now, step.places[0]) * _neighbours(
                    ring, now, step.places[1]
                )
                new = respond(new, PRODUCT)
            elif step.kind == EXPANSION:
                expand(rows, row, program.runs[step.first], program.constants, 0)
                continue
            else:
                new = respond(_drive(program, step, step.own_at, ring, now), step.kind)
                if step.leaky:
                    before = _neighbours(ring, now, step.column - width)
                    new = hold_back(new, before, load(program.own, step.own_at + KEPT))
            store(ring, now + step.column, new)
        if is_read:
            for k in range(y.shape[1]):
                y[frame, k] = peek(ring, now + program.outputs[k])
            frame += 1
