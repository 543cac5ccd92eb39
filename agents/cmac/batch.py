"""The kernels over many samples."""

import numpy as np

from ...core.jit import entry
from ...core.lanes import aligned_zeros, peek
from .kernels import Tiling, learn_pair, locate, recall_pair

_CHUNK = 2048  # samples whose cells stay in the cache


def paired(weights: np.ndarray) -> np.ndarray:
    """(weights, outputs) as the kernels' tables, one for each two outputs."""
    size, outputs = weights.shape
    tables = aligned_zeros((-(-outputs // 2), size, 2))
    tables[:, :, 0], tables[: outputs // 2, :, 1] = weights[:, ::2].T, weights[:, 1::2].T
    return tables


def unscaled(y: np.ndarray) -> np.ndarray:
    """The `units` for tables that hold `y` as it is."""
    return np.repeat([[0.0], [1.0]], y.shape[1], axis=1)


@entry
def _room(tiling: Tiling, rows: int) -> tuple[np.ndarray, np.ndarray]:
    shape = (rows, len(tiling.starts))
    return np.empty(shape, np.int32), np.empty(shape, np.float32)


@entry
def sweep(
    tiling: Tiling, tables: np.ndarray, units: np.ndarray, x: np.ndarray, y: np.ndarray, rate: float
) -> np.ndarray:
    """The outputs for each row in turn, before it learns `y`. At rate 0, `y` is not read.

    An output is `units[0]` plus `units[1]` times what its table holds.
    """
    count = units.shape[1]
    cells, shares = _room(tiling, min(len(x), 8))  # a few at a time, which overlaps their work
    outputs = np.empty((len(x), count))
    for first in range(0, len(x), max(len(cells), 1)):
        stop = min(first + len(cells), len(x))
        for row in range(first, stop):
            locate(tiling, x, row, cells, shares, row - first)
        for table in range(len(tables)):
            a, b = np.uintp(2 * table), np.uintp(min(2 * table + 1, count - 1))
            for row in range(first, stop):
                one, other = recall_pair(tables, table, cells, shares, row - first)
                outputs[np.uintp(row), b] = units[0, b] + units[1, b] * other
                outputs[np.uintp(row), a] = units[0, a] + units[1, a] * one
                if rate > 0:
                    step = rate * ((peek(y, (row, a)) - units[0, a]) / units[1, a] - one)
                    other_step = rate * ((peek(y, (row, b)) - units[0, b]) / units[1, b] - other)
                    learn_pair(tables, table, cells, shares, row - first, step, other_step)
    return outputs


@entry
def locate_all(tiling: Tiling, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    cells, shares = _room(tiling, len(x))
    for row in range(len(x)):
        locate(tiling, x, row, cells, shares, row)
    return cells, shares


def normal_equations(
    tiling: Tiling, size: int, x: np.ndarray, y: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A'A and A'y, where a row of A has a sample's shares."""
    half, moments = np.zeros((size, size)), np.zeros((y.shape[1], size))
    for first in range(0, len(x), _CHUNK):
        cells, shares = locate_all(tiling, x[first : first + _CHUNK])
        _add_products(cells, shares, tiling.overlays, y[first : first + _CHUNK], half, moments)
    return half + half.T, moments.T


@entry
def _add_products(
    cells: np.ndarray,
    shares: np.ndarray,
    overlays: int,
    y: np.ndarray,
    half: np.ndarray,
    moments: np.ndarray,
) -> None:
    for one in range(overlays):  # outermost, so that one overlay's rows stay in cache
        for row in range(len(cells)):
            cell, share = np.uint32(peek(cells, (row, one))), np.float64(peek(shares, (row, one)))
            for output in range(len(moments)):
                moments[np.uintp(output), cell] += share * peek(y, (row, output))
            half[cell, cell] += 0.5 * share * share
            for other in range(one + 1, overlays):
                partner = np.uint32(peek(cells, (row, other)))
                half[cell, partner] += share * peek(shares, (row, other))
