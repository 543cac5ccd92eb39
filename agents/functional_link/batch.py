"""A functional-link expansion over many samples, by the kernel that brains use."""

from typing import Any, NamedTuple

import numpy as np

from ...core.jit import entry, kernel, reordering_kernel
from ...core.lanes import WIDTH, peek
from .expansion import MAX_VALUE, expand

_CHUNK_VALUES = 2**16  # terms held at once, so that memory does not grow with the samples
_LEAST_CHUNK = 1024  # samples, so that adding up the products costs little beside making them
_TOGETHER = 32  # samples that take each step in turn, so that none waits for its own last one


class Expander(NamedTuple):
    """The entries take these one by one, which is quicker than as a tuple."""

    scaling: np.ndarray  # (inputs, 2): the middle of each one's range, and half of its width
    runs: Any
    constants: np.ndarray
    terms: int


def centred_products(
    expander: Expander, x: np.ndarray, y: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Of the terms and then the targets: their means, and the sums of products about those."""
    size = expander.terms + y.shape[1]
    step = min(max(_CHUNK_VALUES // size, _LEAST_CHUNK), len(x))
    table, products = np.ones((step, 1 + size)), np.zeros((1 + size, 1 + size))
    few = min(_LEAST_CHUNK, step)
    _write_rows(*expander, x[:few], y[:few], np.zeros(size), table)
    origin = table[:few, 1:].mean(0)  # near the means, so that little cancels at the end
    for first in range(0, len(x), step):
        _write_rows(*expander, x[first : first + step], y[first : first + step], origin, table)
        own = table[: len(x) - first]
        products += own.T @ own
    offsets = products[0, 1:] / len(x)
    return origin + offsets, products[1:, 1:] - len(x) * np.outer(offsets, offsets)


@kernel
def _expand_some(
    values: np.ndarray, scaling: np.ndarray, runs: Any, constants: np.ndarray, x: Any, first: int
) -> int:
    """Fill the rows of `values` with the terms of samples from `first` on. Returns how many."""
    rows = min(len(values), len(x) - first)
    for k in range(len(scaling)):
        middle, per_reach = peek(scaling, (k, 0)), min(1 / peek(scaling, (k, 1)), 1e308)
        for row in range(rows):
            scaled = (peek(x, (first + row, k)) - middle) * per_reach
            values[np.uintp(row), np.uintp(k)] = min(max(scaled, -MAX_VALUE), MAX_VALUE)
    for i in range(len(runs)):
        run = runs[i]
        for row in range(rows):
            expand(values, row, run, constants, 0)
    return rows


@entry
def write_terms(
    scaling: np.ndarray, runs: Any, constants: np.ndarray, count: int, x: np.ndarray, terms: Any
) -> None:
    values = np.zeros((min(len(x), _TOGETHER), count + WIDTH), np.float32)
    for first in range(0, len(x), _TOGETHER):
        for row in range(_expand_some(values, scaling, runs, constants, x, first)):
            for k in range(count):
                terms[np.uintp(first + row), np.uintp(k)] = peek(values, (row, k))


@entry
def _write_rows(
    scaling: np.ndarray,
    runs: Any,
    constants: np.ndarray,
    count: int,
    x: np.ndarray,
    y: np.ndarray,
    origin: np.ndarray,
    table: np.ndarray,
) -> None:
    """After its first column: each sample's terms and targets, less the `origin`."""
    values = np.zeros((min(len(x), _TOGETHER), count + WIDTH), np.float32)
    for first in range(0, len(x), _TOGETHER):
        for row in range(_expand_some(values, scaling, runs, constants, x, first)):
            sample = np.uintp(first + row)
            for k in range(count):
                table[sample, np.uintp(1 + k)] = peek(values, (row, k)) - peek(origin, k)
            for k in range(count, len(origin)):
                table[sample, np.uintp(1 + k)] = peek(y, (sample, k - count)) - peek(origin, k)


@entry
def sweep(
    scaling: np.ndarray,
    runs: Any,
    constants: np.ndarray,
    count: int,
    weights: np.ndarray,
    bias: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    rate: float,
) -> np.ndarray:
    """The outputs for each sample in turn, before it learns `y`. At rate 0, `y` is not read."""
    values = np.zeros((min(len(x), _TOGETHER), count + WIDTH), np.float32)
    outputs = np.empty((len(x), len(bias)))
    for first in range(0, len(x), _TOGETHER):
        for row in range(_expand_some(values, scaling, runs, constants, x, first)):
            sample = np.uintp(first + row)
            gain = rate / (1 + _dot(values, row, values, row, count)) if rate > 0 else 0.0
            for output in range(len(bias)):
                value = bias[output] + _dot(values, row, weights, output, count)
                outputs[sample, np.uintp(output)] = value
                if rate > 0:
                    step = gain * (peek(y, (sample, output)) - value)
                    bias[output] += step  # its term is 1
                    for k in range(count):
                        weights[np.uintp(output), np.uintp(k)] += step * peek(values, (row, k))
    return outputs


@reordering_kernel
def _dot(a: np.ndarray, a_row: int, b: np.ndarray, b_row: int, count: int) -> float:
    """In float64, and in whatever order fills the vectors."""
    summed = 0.0
    for k in range(count):
        summed += np.float64(peek(a, (a_row, k))) * peek(b, (b_row, k))
    return summed
