"""Looking up and learning, for one input at a time, with the overlays in the lanes.

The caller owns the arrays. `weights` is float32 (tables, weights, 2). `cells` (int32) and
`shares` (float32) are (rows, lanes); a row of zeros recalls zero and learns nothing.
"""

from typing import NamedTuple

import numpy as np

from ...core.jit import kernel
from ...core.lanemath import clip, sin_turns
from ...core.lanes import (
    WIDTH,
    add_pairs,
    floor,
    gather_pairs,
    lane_numbers,
    load,
    maximum,
    minimum,
    peek,
    splat,
    store,
    total,
    where,
)
from ...core.random import scramble

LOW, PER_UNIT, WARP = range(3)  # the columns of Tiling.ranges
SCALE, OFFSET, COUNT = range(3)  # the rows of Tiling.grid, for each input
_FAINTEST = 1e-6  # keeps the shares' sum above zero where all fields end at once


class Tiling(NamedTuple):
    """A CMAC's addressing. Make one with `Layout.tiling`."""

    ranges: np.ndarray  # float64, for each input: the low end, one over the span, and any warp
    grid: np.ndarray  # float32 (inputs, 3, lanes): fields in the span, offset in fields, cells
    starts: np.ndarray  # float32 (lanes,): each overlay's first address, or its seed for hashing
    overlays: int
    smoothness: int
    hashed_size: int  # 0 when every cell has a weight of its own


@kernel
def _warped(ranges: np.ndarray, axis: int, part: float) -> float:
    gaps = ranges.shape[1] - WARP - 1
    place = min(part, 1.0) * gaps if part > 0 else 0.0
    gap = min(int(place), gaps - 1)
    before, after = peek(ranges, (axis, WARP + gap)), peek(ranges, (axis, WARP + gap + 1))
    return before + (place - gap) * (after - before)


@kernel
def locate(
    tiling: Tiling, x: np.ndarray, row: int, cells: np.ndarray, shares: np.ndarray, at: int
) -> None:
    """Write the active cells of `x[row]`, and their shares, which sum to 1, into row `at`.

    Inputs are held within their ranges. NaN counts as the low end.
    """
    ranges, grid, size = tiling.ranges, tiling.grid, tiling.hashed_size
    summed = splat(0.0)
    for first in range(0, grid.shape[2], WIDTH):
        start = load(tiling.starts, first)
        address, height = start if size else splat(0.0), splat(1.0)
        for axis in range(grid.shape[0]):
            above = peek(x, (row, axis)) - peek(ranges, (axis, LOW))
            part = above * peek(ranges, (axis, PER_UNIT))
            if ranges.shape[1] > WARP:
                part = _warped(ranges, axis, part)
            along = clip(splat(part), 0.0, 1.0)
            position = along * load(grid, (axis, SCALE, first)) + load(grid, (axis, OFFSET, first))
            count = load(grid, (axis, COUNT, first))
            cell = minimum(floor(position), count - 1.0)
            address = scramble(address, cell) if size else address * count + cell
            height *= sin_turns(0.5 * (position - cell))
        address = minimum(address * size, size - 1) if size else address + start
        height = maximum(height, _FAINTEST)
        share = where(lane_numbers() < tiling.overlays - first, 1.0, 0.0)
        for _ in range(tiling.smoothness):
            share *= height
        store(cells, (at, first), address)
        store(shares, (at, first), share)
        summed += share
    whole = total(summed)
    for first in range(0, grid.shape[2], WIDTH):
        store(shares, (at, first), load(shares, (at, first)) / whole)


@kernel
def recall_pair(
    weights: np.ndarray, table: int, cells: np.ndarray, shares: np.ndarray, at: int
) -> tuple[float, float]:
    """Both outputs of a table, for the input that was located in row `at`."""
    one = other = splat(0.0)
    for first in range(0, cells.shape[1], WIDTH):
        ones, others = gather_pairs(weights, table, cells, (at, first))
        one += ones * load(shares, (at, first))
        other += others * load(shares, (at, first))
    return total(one), total(other)


@kernel
def _gain(shares: np.ndarray, at: int) -> np.float32:
    """One over the sum of the squared shares."""
    squares = splat(1e-20)
    for first in range(0, shares.shape[1], WIDTH):
        share = load(shares, (at, first))
        squares += share * share
    return np.float32(1.0) / total(squares)


@kernel
def learn_pair(
    weights: np.ndarray,
    table: int,
    cells: np.ndarray,
    shares: np.ndarray,
    at: int,
    step: float,
    other_step: float,
) -> None:
    """Move both outputs at the input in row `at`: NLMS, if a step is rate times error."""
    gain = _gain(shares, at)
    one, other = np.float32(step) * gain, np.float32(other_step) * gain
    for first in range(0, cells.shape[1], WIDTH):
        share = load(shares, (at, first))
        add_pairs(weights, table, cells, (at, first), one * share, other * share)
