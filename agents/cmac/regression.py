"""Ridge regression on a layout's shares, and how good a fit that is.

A ridge is a share of the normal matrix's mean diagonal.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...core.memory import check_memory
from .batch import locate_all, normal_equations, paired, sweep, unscaled
from .layout import Layout
from .samples import set_apart

DENSE_LIMIT = 3000  # weights; past it the normal equations are solved by iteration
RIDGES = (1e-9, 10.0)  # the least and the most
_APART_SHARE = 0.1  # small, because the gaps that it leaves are wider than the true ones
_HELD_OUT = 8  # one sample in this many
_PLENTY = 5  # scattered samples for each weight, past which residuals choose the better ridge


class Verdict(NamedTuple):
    error: float  # a mean square, which compares only with those of the same kind of regression
    left_out: float  # the error expected on a new sample, from the residuals alone
    ridge: float
    next_ridge: float  # where the evidence points (MacKay's update)


def predicted(layout: Layout, weights: np.ndarray, x: np.ndarray) -> np.ndarray:
    return sweep(layout.tiling(), paired(weights), unscaled(weights), x, x, 0.0)


class Exact:
    """By the normal equations, so that only making them takes longer with more samples."""

    def __init__(self, layout: Layout, x: np.ndarray, y: np.ndarray) -> None:
        self.size, self.samples, self.squares = layout.n_weights, len(y), float(np.vdot(y, y))
        self.normal, self.moments = normal_equations(layout.tiling(), self.size, x, y)
        self.diagonal = self.normal.trace() / self.size

    def weights(self, ridge: float) -> np.ndarray:
        return self._solve(ridge)[0]

    def judge(self, ridge: float) -> Verdict:
        """The evidence for Gaussian weights and noise, as the variance that would be as likely.

        It is the error of predicting each sample from those before it, which varies less by chance
        than that of leaving out one at a time.
        """
        from scipy.linalg.lapack import dtrtri

        weights, factor = self._solve(ridge)
        penalty, size = ridge * self.diagonal, float(np.vdot(weights, weights))
        cost = max(self.squares - float(np.vdot(weights, self.moments)), 1e-14 * self.squares)
        complexity = 2 * np.log(factor.diagonal()).sum() - self.size * math.log(penalty)
        inverse = dtrtri(factor, lower=True, overwrite_c=True)[0].T
        freedom = self.size - penalty * float(np.vdot(inverse, inverse))
        spare = max(self.samples - freedom, 1e-9)
        noise = max(cost - penalty * size, 0) / spare
        wanted = freedom * noise / (size + 1e-300) / self.diagonal
        error = cost / weights.shape[1] / self.samples * math.exp(complexity / self.samples)
        left_out = noise * self.samples / spare / weights.shape[1]  # generalised cross-validation
        return Verdict(error, left_out, ridge, min(max(wanted, RIDGES[0]), RIDGES[1]))

    def _solve(self, ridge: float) -> tuple[np.ndarray, np.ndarray]:
        from scipy.linalg import cho_solve, cholesky

        matrix = self.normal.copy()
        matrix.flat[:: self.size + 1] += ridge * self.diagonal
        factor = cholesky(matrix.T, lower=True, overwrite_a=True, check_finite=False)
        return cho_solve((factor, True), self.moments, check_finite=False), factor


class Iterated:
    """By LSMR on the sparse matrix of shares, for tables of any size."""

    def __init__(self, layout: Layout, x: np.ndarray, y: np.ndarray) -> None:
        from scipy.sparse import csr_array

        mend = "fit fewer samples, or learn them by partial_fit"
        check_memory(32 * len(x) * layout.overlays, f"fitting {len(x):,} samples", mend)
        cells, shares = (rows[:, : layout.overlays] for rows in locate_all(layout.tiling(), x))
        starts, values = np.arange(0, cells.size + 1, layout.overlays), shares.astype(float).ravel()
        self.matrix = csr_array((values, cells.ravel(), starts), (len(x), layout.n_weights))
        self.y, self.diagonal = y, float(values @ values) / layout.n_weights

    def weights(self, ridge: float, rows: np.ndarray | None = None) -> np.ndarray:
        from scipy.sparse.linalg import lsmr

        matrix, y = (self.matrix, self.y) if rows is None else (self.matrix[rows], self.y[rows])
        options = {"damp": (ridge * self.diagonal) ** 0.5, "atol": 1e-7, "btol": 1e-7}
        return np.column_stack([lsmr(matrix, each, **options, maxiter=500)[0] for each in y.T])

    def judge(self, ridge: float) -> Verdict:
        """The error on samples held out."""
        out = np.random.default_rng(0).permutation(len(self.y)) % _HELD_OUT == 0
        misses = self.y[out] - self.matrix[out] @ self.weights(ridge, ~out)
        error = float(np.mean(misses**2))
        return Verdict(error, error, ridge, ridge)


class Problem:
    """A regression that is also judged on the rows `apart`, by a fit to the rest."""

    def __init__(
        self,
        kind: type[Exact | Iterated],
        layout: Layout,
        x: np.ndarray,
        y: np.ndarray,
        apart: np.ndarray,
    ) -> None:
        self.whole = kind(layout, x, y)
        self.rest = kind(layout, x[~apart], y[~apart]) if apart.any() else None
        self.layout, self.x, self.y = layout, x[apart], y[apart]

    def judge(self, ridge: float) -> Verdict:
        verdict = self.whole.judge(ridge)
        if self.rest is None:
            return verdict
        misses = self.y - predicted(self.layout, self.rest.weights(ridge), self.x)
        return verdict._replace(error=verdict.error + _APART_SHARE * float(np.mean(misses**2)))


def best_weights(
    layout: Layout, x: np.ndarray, y: np.ndarray, start: float = 1e-3, ridge: float | None = None
) -> np.ndarray:
    """(weights, outputs), with the given `ridge`, or else the best near `start`."""
    kind = Exact if layout.n_weights <= DENSE_LIMIT else Iterated
    if ridge is not None:
        return kind(layout, x, y).weights(ridge)
    problem = Problem(kind, layout, x, y, set_apart(x))
    plenty = problem.rest is None and len(x) > _PLENTY * layout.n_weights

    def error(ridge: float) -> float:
        verdict = problem.judge(ridge)
        return verdict.left_out if plenty else verdict.error

    return problem.whole.weights(_walk(error, start))


def _walk(error: Callable[[float], float], start: float) -> float:
    """By factors of ten, for as long as the error falls."""
    best, least = start, error(start)
    for factor in (10.0, 0.1):
        while RIDGES[0] <= best * factor <= RIDGES[1] and (tried := error(best * factor)) < least:
            best, least = best * factor, tried
        if best != start:
            break
    return best
