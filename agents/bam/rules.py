"""The ways to make one link of a bidirectional associative memory.

Keys and values are float32 rows of -1 and +1. A link is (1, n, p), or (2, n, p) if the weights
backward are not the same as those forward.
"""

import numpy as np

from ...core.jit import entry, kernel
from .kernels import backward_input, store_pair

_STEP = 0.25  # of a Hebbian term


def familiarity(link: np.ndarray, keys: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The worse overlap between one side and what the other recalls in one pass."""
    sides = (values, keys @ link[0]), (keys, values @ link[-1].T)
    overlaps = [
        (known * np.sign(drive)).sum(1) / np.maximum(np.count_nonzero(known, axis=1), 1)
        for known, drive in sides
    ]
    return np.minimum(*overlaps)


def kosko(keys: np.ndarray, values: np.ndarray, repeats: np.ndarray) -> np.ndarray:
    link = np.zeros((1, keys.shape[1], values.shape[1]), np.float32)
    _store(link, keys, values, repeats)
    return link


def margin(keys: np.ndarray, values: np.ndarray, repeats: np.ndarray) -> np.ndarray:
    link = kosko(keys, values, repeats)
    for _ in range(200):
        if not _reinforce(link, keys, values):
            break
    return link


def multiple(keys: np.ndarray, values: np.ndarray, repeats: np.ndarray) -> np.ndarray:
    link = kosko(keys, values, repeats)
    for _ in range(100):
        unstable = familiarity(link, keys, values) < 1
        if not unstable.any():
            break
        _store(link, keys[unstable], values[unstable], np.full(unstable.sum(), _STEP))
    return link


def pseudo_inverse(keys: np.ndarray, values: np.ndarray, _: np.ndarray) -> np.ndarray:
    a, b = keys.astype(float), values.astype(float)
    # Scaled so that a stored pair's input is as large as under the other rules.
    forward = np.linalg.pinv(a, rtol=1e-10) @ b * a.shape[1]
    backward = np.linalg.pinv(b, rtol=1e-10) @ a * b.shape[1]
    return np.array([forward, backward.T], np.float32, order="C")


RULES = {"margin": margin, "kosko": kosko, "multiple": multiple, "pseudo-inverse": pseudo_inverse}


@entry
def _store(link: np.ndarray, keys: np.ndarray, values: np.ndarray, amounts: np.ndarray) -> None:
    for row in range(len(keys)):
        store_pair(link, 0, keys, values, row, amounts[row])


@entry
def _reinforce(link: np.ndarray, keys: np.ndarray, values: np.ndarray) -> bool:
    """One round of margin learning. Returns whether any unit was not yet firm.

    A unit is firm when its input has its sign and is as large as its pair alone would make it.
    """
    _, n, p = link.shape
    weights, step, weak = link[0], np.float32(_STEP), False
    drive, change = np.empty(p, np.float32), np.empty(p, np.float32)
    for row in range(len(keys)):
        drive[:] = 0
        for i in range(n):
            _add_times(drive, keys[row, i], weights[i])
        for j in range(p):
            change[j] = step * values[row, j] if values[row, j] * drive[j] < n else 0
        forward = bool(change.any())
        weak |= forward
        for i in range(n):
            if forward:
                _add_times(weights[i], keys[row, i], change)
            if keys[row, i] * backward_input(link, 0, values, row, i) < p:
                _add_times(weights[i], step * keys[row, i], values[row])
                weak = True
    return weak


@kernel
def _add_times(target: np.ndarray, factor: float, source: np.ndarray) -> None:
    for j in range(len(target)):
        target[j] += factor * source[j]
