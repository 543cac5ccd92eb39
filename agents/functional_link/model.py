"""A linear unit on fixed nonlinear terms, alone on arrays."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from ...core.errors import InputError
from ...core.memory import check_memory
from ...core.settings import Settings, validate
from ..array_checks import ends_of, numbers, pairs, rows
from .batch import Expander, centred_products, sweep, write_terms
from .expansion import Expansion, plan_terms

_FAR_OUT = 10.0  # an online input beyond this is surely not meant to lie within +-1


class _Options(Settings):
    taps: int = Field(ge=1)
    ridge: float = Field(ge=0)
    rate: float = Field(gt=0, lt=2)


class FunctionalLinkNet:
    """Expands its inputs into terms, and learns one weight for each term and output.

    >>> x, y = [[-1, -1], [-1, 1], [1, -1], [1, 1]], [-1, 1, 1, -1]
    >>> FunctionalLinkNet(order=2).fit(x, y).predict(x).round(5)
    array([-1.,  1.,  1., -1.])

    Args:
        order: products of up to this many inputs; 1 adds none.
        repeats: whether an input may multiply itself, which makes a full polynomial.
        harmonics: adds sin(j pi x) and cos(j pi x) of each input, for j from 1 to this.
        random_terms: adds this many terms tanh(v . (x - c)), with v and c drawn from `seed`.
        random_scale: each part of v is uniform within +- this.
        taps: above 1, the columns are this many equal groups, the same inputs at different
            delays, and only each input's own taps are multiplied.
        input_range: (low, high), or one such pair for each input, which is mapped onto +-1.
            Without it `fit` maps each column's own range, unless that already fills most of +-1.
        ridge: `fit`'s penalty on the squared weights. Raise it for few or noisy samples.
        rate: the share of each error that `partial_fit` removes, from 0 to 2.

    Once trained it has `weights` (terms, outputs), `bias` (outputs,) and `term_names`.
    """

    def __init__(
        self,
        order: int = 2,
        *,
        repeats: bool = False,
        harmonics: int = 0,
        random_terms: int = 0,
        random_scale: float = 3.0,
        seed: int = 0,
        taps: int = 1,
        input_range: ArrayLike | None = None,
        ridge: float = 1e-6,
        rate: float = 0.5,
    ) -> None:
        source = type(self).__name__
        self._options = validate(_Options, {"taps": taps, "ridge": ridge, "rate": rate}, source)
        terms = {"order": order, "repeats": repeats, "harmonics": harmonics, "seed": seed}
        random = {"random_terms": random_terms, "random_scale": random_scale}
        products = {"products": "taps" if self._options.taps > 1 else "all"}
        self.expansion = validate(Expansion, terms | random | products, source)
        self._given_range = None if input_range is None else rows("input_range", input_range, 2)
        if self._given_range is not None and not (np.diff(self._given_range) > 0).all():
            raise InputError("input_range should be (low, high), with the lower end first")
        self._expander: Expander | None = None
        self._names: list[str] = []
        self.weights: np.ndarray = np.zeros((0, 0))
        self.bias, self._flat = np.zeros(0), True

    @property
    def term_names(self) -> list[str]:
        """Such as "x1*x2", in the order of `weights` and of `expand`'s columns."""
        self._trained()
        return list(self._names)

    @property
    def n_terms(self) -> int:
        return self._trained().terms

    def expand(self, x: ArrayLike) -> np.ndarray:
        """(samples, inputs) -> (samples, terms), in float32. This needs no training."""
        x = rows("x", x, len(self._expander.scaling) if self._expander else None)
        expander = self._expander or self._plan(x.shape[1])[0]
        check_memory(4 * len(x) * expander.terms, "the terms")
        terms = np.empty((len(x), expander.terms), np.float32)
        write_terms(*expander, x, terms)
        return terms

    def fit(self, x: ArrayLike, y: ArrayLike) -> Self:
        """Learn afresh by ridge regression. `y` is (samples,) or (samples, outputs)."""
        x, targets = pairs(x, y)
        expander, names = self._plan(x.shape[1], x)
        mean, products = centred_products(expander, x, targets)
        count = expander.terms
        gram, moments = products[:count, :count], products[:count, count:]
        # The floor keeps terms that repeat one another from making the matrix singular.
        gram[np.diag_indices(count)] += max(self._options.ridge, 1e-15 * gram.trace(), 1e-30)
        self.weights = np.linalg.solve(gram, moments)
        self.bias = mean[count:] - mean[:count] @ self.weights
        self._expander, self._names = expander, names
        self._flat = np.ndim(y) < 2 and targets.shape[1] == 1
        return self

    def partial_fit(self, x: ArrayLike, y: ArrayLike) -> Self:
        """Learn from each sample in turn by normalised least mean squares, going on from before."""
        if self._expander is None:
            one_sample = np.ndim(x) == 1 and np.ndim(y) == 0
            table, targets = pairs(np.atleast_2d(x) if one_sample else x, y)
            if self._given_range is None and np.abs(table).max() > _FAR_OUT:
                raise InputError("x is far outside +-1: give input_range to learn online")
            self._expander, self._names = self._plan(table.shape[1])
            self.weights = np.zeros((self.n_terms, targets.shape[1]))
            self.bias = np.zeros(targets.shape[1])
            self._flat = np.ndim(y) < 2 and targets.shape[1] == 1
        table, targets = pairs(x, y, len(self._expander.scaling), len(self.bias))
        weights, bias = (each.copy() for each in self._readout())
        sweep(*self._expander, weights, bias, table, targets, self._options.rate)
        self.weights, self.bias = weights.T, bias
        return self

    def predict(self, x: ArrayLike) -> np.ndarray:
        """(samples, inputs) -> (samples, outputs), or (samples,) if `y` was."""
        expander = self._trained()
        x = rows("x", x, len(expander.scaling))
        y = sweep(*expander, *self._readout(), x, x, 0.0)
        return y[:, 0] if self._flat else y

    def _readout(self) -> tuple[np.ndarray, np.ndarray]:
        """The weights, one output to a row, and the bias. Users may have replaced either."""
        weights, bias = numbers("weights", np.transpose(self.weights)), numbers("bias", self.bias)
        if bias.ndim != 1 or weights.shape != (len(bias), self.n_terms):
            raise InputError(f"weights should be {self.n_terms, bias.size}, not {weights.T.shape}")
        return weights, bias

    def _trained(self) -> Expander:
        if self._expander is None:
            raise InputError("this net has not learned yet: call fit or partial_fit first")
        return self._expander

    def _plan(self, inputs: int, samples: np.ndarray | None = None) -> tuple[Expander, list[str]]:
        taps, ends = self._options.taps, self._given_range
        if inputs % taps:
            raise InputError(f"x has {inputs} columns, which is not a multiple of {taps} taps")
        try:
            self.expansion.count(inputs, taps)
        except ValueError as error:
            raise InputError(str(error)) from None
        if ends is None:
            ends = np.array([[-1.0, 1.0]]) if samples is None else _own_ranges(samples)
        if len(ends) not in (1, inputs):
            raise InputError(f"input_range has {len(ends)} pairs, but x has {inputs} columns")
        terms = plan_terms(self.expansion, [f"x{i + 1}" for i in range(inputs)], taps)
        low, high = np.broadcast_to(ends, (inputs, 2)).T / 2
        scaling = np.column_stack([low + high, high - low])
        return Expander(scaling, terms.runs, terms.constants[None], len(terms.names)), terms.names


def _own_ranges(x: np.ndarray) -> np.ndarray:
    low, high = ends_of(x)
    fits = (low >= -1) & (high <= 1) & (high - low > 1)
    room = (low == high) * np.maximum(np.abs(low), 1)
    return np.where(fits[:, None], [-1.0, 1.0], np.column_stack([low - room, high + room]))
