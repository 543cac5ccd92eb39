"""Checks on the numbers and arrays that users hand to the classes of this folder."""

import math
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..core.errors import InputError

_FEW = 32  # values, which Python sums sooner than NumPy starts
_NARROW = 8  # columns, which NumPy reduces sooner one by one than all at once


def whole_number(name: str, value: Any, low: int, high: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise InputError(f"{name} is {value!r}: give a whole number from {low:,} to {high:,}")
    return int(value)


def numbers(name: str, values: Any, dtype: DTypeLike = np.float64) -> np.ndarray:
    """`values` as the contiguous, writable array that kernels are compiled for."""
    try:
        array = np.asarray(values)
        if array.dtype == dtype:
            return array if array.flags.carray else array.copy()
        if array.dtype.kind in "biufO":
            return _cast(array, dtype)
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"{name} should hold only real numbers, in rows of one length")


@np.errstate(over="ignore")
def _cast(array: np.ndarray, dtype: DTypeLike) -> np.ndarray:
    return array.astype(dtype, order="C")


def all_finite(array: np.ndarray) -> bool:
    if array.size <= _FEW and math.isfinite(sum(array.ravel().tolist())):
        return True
    return bool(np.isfinite(array).all())


def finite_floats(name: str, values: Any) -> np.ndarray:
    """`numbers` in float32."""
    if not all_finite(array := numbers(name, values, np.float32)):
        raise InputError(f"{name} has NaN or infinite values")
    return array


def rows(name: str, values: Any, columns: int | None = None) -> np.ndarray:
    """Finite float64 (samples, columns). A 1-D array is one column, or else one sample."""
    table = numbers(name, values)
    shape = table.shape
    if table.ndim < 2:
        table = table.reshape((-1, 1) if columns in (None, 1) else (1, -1))
    if table.ndim != 2 or not table.shape[1] or columns not in (None, table.shape[1]):
        raise InputError(f"{name} has shape {shape}: give (samples, {columns or 'columns'})")
    if not all_finite(table):
        row, column = np.argwhere(~np.isfinite(table))[0]
        raise InputError(
            f"{name} is {table[row, column]} in row {row}, column {column}: "
            "drop that sample or fill it in"
        )
    return table


def ends_of(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's least and greatest value."""
    if table.shape[1] > _NARROW:
        return table.min(0), table.max(0)
    return np.array([k.min() for k in table.T]), np.array([k.max() for k in table.T])


def pairs(
    x: Any, y: Any, inputs: int | None = None, outputs: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Inputs and their targets, with at least one row."""
    x, targets = rows("x", x, inputs), rows("y", y, outputs)
    if outputs is None and len(x) == 1 and np.ndim(y) == 1:
        targets = targets.reshape(1, -1)
    if len(x) != len(targets) or not len(x):
        raise InputError(
            f"x has {len(x)} samples and y has {len(targets)}: "
            "give one row of each for every sample, and at least one"
        )
    return x, targets
