"""A bidirectional associative memory, one pair at a time.

The caller owns the arrays, all float32: `weights` is (owners, n, p), `keys` is (rows, n) and
`values` is (rows, p). A pair is one row of both. Units are +1 or -1, and 0 where unknown.
"""

import numpy as np

from ...core.jit import kernel
from ...core.lanes import WIDTH, load, peek, splat, total


@kernel
def _known(patterns: np.ndarray, row: int) -> float:
    """The number of known units, and at least 1."""
    count = 0.0
    for unit in range(patterns.shape[1]):
        count += peek(patterns, (row, unit)) ** 2
    return max(count, 1.0)


@kernel
def backward_input(
    weights: np.ndarray, owner: int, values: np.ndarray, row: int, unit: int
) -> float:
    """What a value sends to one unit of the key."""
    sums, whole = splat(0.0), weights.shape[2] & -WIDTH
    for j in range(0, whole, WIDTH):
        sums += load(values, (row, j)) * load(weights, (owner, unit, j))
    summed = np.float64(total(sums))
    for j in range(whole, weights.shape[2]):
        summed += peek(values, (row, j)) * peek(weights, (owner, unit, j))
    return summed


@kernel
def store_pair(
    weights: np.ndarray, owner: int, keys: np.ndarray, values: np.ndarray, row: int, amount: float
) -> None:
    """Kosko's rule: add `amount` times the pair's outer product. A negative amount forgets."""
    for i in range(weights.shape[1]):
        scaled = np.float32(amount) * peek(keys, (row, i))
        for j in range(weights.shape[2]):
            weights[owner, i, j] += scaled * peek(values, (row, j))


@kernel
def match(weights: np.ndarray, owner: int, keys: np.ndarray, values: np.ndarray, row: int) -> float:
    """aWb/(np): about 1 for a stored pair, and about 0 for an unrelated one."""
    summed = 0.0
    for i in range(weights.shape[1]):
        summed += peek(keys, (row, i)) * backward_input(weights, owner, values, row, i)
    return summed / (_known(keys, row) * _known(values, row))
