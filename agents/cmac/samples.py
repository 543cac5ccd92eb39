"""The ranges, scales and spacing of samples."""

import numpy as np

from ..array_checks import ends_of
from .layout import checked_ranges

_STRETCHES = 32
_ENOUGH = 20_000  # samples, to tell that a column has no levels
_DECIMALS = 6  # of the range: closer values are one level of a grid


def spans(x: np.ndarray) -> np.ndarray:
    """(inputs, 2): each column's range. A constant column gets one around its value."""
    low, high = ends_of(x)
    room = np.where(varies(x), 0, np.maximum(np.abs(low), 1) / 2)
    return checked_ranges(np.column_stack((low - room, high + room)))


def varies(x: np.ndarray) -> np.ndarray:
    """For each column, whether it changes by more than rounding."""
    low, high = ends_of(x)
    return high - low > 4 * np.spacing(np.maximum(-low, high))


def standardised(y: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each column at zero mean and unit variance, then the means and the deviations."""
    mean, span = y.mean(0), np.where(varies(y), np.ptp(y, axis=0), np.inf)
    spread = ((y - mean) / span).std(0)  # dividing first, so that no square overflows
    scale = np.multiply(spread, span, out=np.ones_like(mean), where=spread > 0)
    return np.where(spread > 0, (y - mean) / scale, 0.0), mean, scale


def gaps(u: np.ndarray) -> np.ndarray:
    """For each column of samples in the unit box, how many gaps lie between its distinct values."""
    return np.array([len(np.unique(column.round(_DECIMALS))) - 1 for column in u.T])


def set_apart(x: np.ndarray) -> np.ndarray:
    """Rows to leave out together, where a good fit to every sample says nothing about the gaps.

    On a grid these are whole levels, and along a trajectory whole stretches. Scattered samples
    need none.
    """
    apart = np.zeros(len(x), bool)
    (low, high), varying = ends_of(x), varies(x)
    u = (x[:, varying] - low[varying]) / (high - low)[varying]
    on_grid = False
    for column in u.T:
        if len(np.unique(column[:_ENOUGH].round(_DECIMALS))) > 0.9 * _ENOUGH:
            continue
        levels, level = np.unique(column.round(_DECIMALS), return_inverse=True)
        if 4 <= len(levels) <= len(x) / 2:
            period = min(len(levels), 4 * u.shape[1] + 1)
            apart |= (level % period == period // 2) & (level < len(levels) - 1)
            on_grid = True
    if u.shape[1] > 1 and not on_grid and all(np.abs(np.diff(k)).mean() < k.std() / 2 for k in u.T):
        apart = np.arange(len(x)) * _STRETCHES // len(x) % 4 == 1
    return apart & (apart.mean() <= 0.75)
