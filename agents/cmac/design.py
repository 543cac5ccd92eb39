"""From samples to a layout: the spectrum, then the widths and displacement that suit it."""

from contextlib import AbstractContextManager
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...core.errors import InputError, suggest
from ...core.random import MAX_SEED
from ..array_checks import whole_number
from .layout import MAX_OVERLAYS, MAX_WEIGHTS, Layout
from .samples import spans, varies
from .search import Search
from .spectrum import Spectrum, by_pilot, direct

MIN_SAMPLES = 8
ESTIMATORS = {"direct": direct, "pilot": by_pilot}


class Design(NamedTuple):
    layout: Layout
    spectrum: Spectrum
    ridge: float


def design(
    x: np.ndarray,
    y: np.ndarray,
    max_weights: int,
    overlays: int | None,
    online: bool,
    estimator: str,
    seed: int,
) -> Design:
    """`y` is at zero mean and unit variance. `CMAC.design` explains the rest."""
    if estimator not in ESTIMATORS:
        raise InputError(f"unknown spectrum {estimator!r}; {suggest(str(estimator), ESTIMATORS)}")
    if overlays is not None:
        overlays = whole_number("overlays", overlays, 1, MAX_OVERLAYS)
    max_weights = whole_number("max_weights", max_weights, 2 * (overlays or 2), MAX_WEIGHTS)
    rng = np.random.default_rng(whole_number("seed", seed, 0, MAX_SEED))
    if len(x) < MIN_SAMPLES:
        raise InputError(
            f"x has shape {x.shape}: a design needs at least {MIN_SAMPLES} samples, one to a row"
        )
    ranges, varying = spans(x), varies(x)
    if not varying.any():
        raise InputError("every row of x is the same: give samples across the inputs' range")
    u = (x - ranges[:, 0]) / np.ptp(ranges, axis=1) * varying
    with _one_thread():
        lines = ESTIMATORS[estimator](u.compress(varying, 1), y, rng)
        spectrum = Spectrum(lines.frequencies @ np.eye(len(varying))[varying], lines.power)
        best = Search(u, y, spectrum, max_weights, overlays, online, rng).run()
    layout = replace(best.layout, ranges=tuple((low, high) for low, high in ranges.tolist()))
    return Design(layout, spectrum, best.ridge)


def _one_thread() -> AbstractContextManager:
    """NumPy's and SciPy's BLAS threads spin against each other between small calls."""
    import scipy.linalg  # noqa: F401  (only libraries that are already loaded get the limit)
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1, "blas")
