"""The CMAC as people use it, on arrays."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ...core.errors import InputError
from ..array_checks import numbers, pairs, rows, whole_number
from .batch import paired, sweep
from .design import design
from .layout import MAX_OVERLAYS, MAX_WEIGHTS, Lattice, Layout, largest_fit
from .plot import plot_spectrum
from .regression import RIDGES, best_weights
from .samples import spans, standardised, varies
from .spectrum import Spectrum

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class CMAC:
    """A function learned as a sum of weights, one from each of several shifted grids.

    >>> cmac = CMAC.design(x, y, max_weights=800).fit(x, y)
    >>> cmac.predict(x)

    `ranges` has a (low, high) for each input; inputs outside are held at the ends. `widths` are
    the fields' widths in the inputs' units, and `inf` ignores an input. Overlay j is moved by
    `j * displacement / overlays` widths; the defaults are the odd numbers and 16. Several rows of
    widths and displacements make several lattices, whose outputs add up. A field is a half-sine
    to the power `smoothness`: 0 is binary and 2 is Hann's window. Cells that outnumber
    `max_weights` are hashed into that many. `warps` has a row for each input, rising from 0 to 1:
    where evenly spaced points of its range are moved to. Fields are narrower where it is steep.
    """

    def __init__(
        self,
        ranges: ArrayLike,
        widths: ArrayLike,
        displacement: ArrayLike | None = None,
        overlays: ArrayLike | None = None,
        *,
        smoothness: int = 1,
        max_weights: int | None = None,
        integer: bool = False,
        warps: ArrayLike | None = None,
    ) -> None:
        self.layout = Layout.checked(
            ranges, widths, displacement, overlays, smoothness, max_weights, integer, warps
        )
        self.tiling = self.layout.tiling()
        self.n_weights = self.layout.n_weights  # for each output
        self.spectrum: Spectrum | None = None  # what `design` found
        self._ridge = 1e-3  # where `fit` starts its search
        self._outputs: int | None = None
        self._start(np.zeros(1), np.ones(1), flat=True)

    @classmethod
    def design(
        cls,
        x: ArrayLike,
        y: ArrayLike,
        max_weights: int = 800,
        *,
        overlays: int | None = None,
        online: bool = False,
        spectrum: str = "direct",
        seed: int = 0,
    ) -> Self:
        """The CMAC of at most `max_weights` for each output that suits these samples.

        It is untrained, and outputs the mean of `y`. `overlays` fixes the cost of a lookup, and
        keeps to one lattice. `online` designs for `partial_fit` alone. `spectrum` is estimated
        "direct" from the samples, or through a "pilot" CMAC.
        """
        inputs, targets = pairs(x, y)
        targets, mean, scale = standardised(targets)
        found = design(inputs, targets, max_weights, overlays, online, spectrum, seed)
        cmac = cls(**_recipe(found.layout))
        cmac.spectrum, cmac._ridge, cmac._outputs = found.spectrum, found.ridge, len(mean)
        cmac._start(mean, scale, flat=np.ndim(y) < 2)
        return cmac

    @classmethod
    def albus(cls, x: ArrayLike, max_weights: int = 800, *, overlays: int = 16) -> Self:
        """Albus's form over the range of `x`, with as many levels as `max_weights` allows.

        Its fields are binary cubes, displaced along the diagonal.
        """
        x = rows("x", x)
        if not len(x):
            raise InputError("x has no samples: give at least the corners of its range")
        overlays = whole_number("overlays", overlays, 1, MAX_OVERLAYS)
        budget = whole_number("max_weights", max_weights, overlays, MAX_WEIGHTS)
        ranges, used = spans(x), varies(x)
        (fitted,) = largest_fit([Lattice(tuple(used * 1.0), (1,) * len(used), overlays)], budget)
        levels = max(round(max(fitted.fields) * overlays), 1)
        widths = np.where(used, np.ptp(ranges, axis=1) * overlays / levels, np.inf)
        return cls(ranges, widths, 1, overlays, smoothness=0)

    @classmethod
    def integer(
        cls,
        levels: ArrayLike,
        generalisation: ArrayLike,
        displacement: ArrayLike | None = None,
        *,
        smoothness: int = 0,
        max_weights: int | None = None,
    ) -> Self:
        """The integer form: input i takes the values 0 to `levels[i] - 1`.

        Fields are `generalisation[i]` levels wide, and the widest sets the number of overlays.
        Overlay j is moved by `j * displacement[i] % generalisation[i]` levels.
        """
        counts = numbers("levels", levels).ravel()
        if not (np.isfinite(counts) & (counts >= 1) & (counts == counts.round())).all():
            raise InputError(f"levels should be whole numbers from 1 up, not {counts.tolist()}")
        return cls(
            [(-0.5, count - 0.5) for count in counts],
            generalisation,
            displacement,
            smoothness=smoothness,
            max_weights=max_weights,
            integer=True,
        )

    @property
    def recipe(self) -> dict[str, Any]:
        """The plain numbers from which `CMAC(**recipe)` makes this one again, untrained."""
        return _recipe(self.layout)

    def fit(self, x: ArrayLike, y: ArrayLike, *, ridge: float | None = None) -> Self:
        """Replace the weights by ridge least squares.

        `ridge` is a share of the normal matrix's mean diagonal, and pulls toward the mean of `y`.
        By default it is chosen from the samples.
        """
        if ridge is not None and not RIDGES[0] <= ridge < np.inf:
            raise InputError(f"ridge is {ridge}: give {RIDGES[0]} or more, or None to choose it")
        inputs, targets = pairs(x, y, len(self.layout.ranges))
        targets, mean, scale = standardised(targets)
        weights = best_weights(self.layout, inputs, targets, self._ridge, ridge)
        self._start(mean, scale, flat=np.ndim(y) < 2)
        self._tables, self._outputs = paired(weights), len(mean)
        return self

    def partial_fit(self, x: ArrayLike, y: ArrayLike, *, rate: float = 0.5) -> Self:
        """Learn each sample once, in order, removing the share `rate` of its error (NLMS)."""
        if not 0 < rate < 2:
            raise InputError(f"rate is {rate}: learning is stable only between 0 and 2")
        inputs, targets = pairs(x, y, len(self.layout.ranges), self._outputs)
        if self._outputs is None:
            self._outputs = targets.shape[1]
            self._start(np.zeros(self._outputs), np.ones(self._outputs), flat=np.ndim(y) < 2)
        sweep(self.tiling, self._tables, self._units, inputs, targets, float(rate))
        return self

    def predict(self, x: ArrayLike) -> np.ndarray:
        """(samples, outputs), or (samples,) if `y` was 1-D."""
        inputs = rows("x", x, len(self.layout.ranges))
        outputs = sweep(self.tiling, self._tables, self._units, inputs, inputs, 0.0)
        return outputs[:, 0] if self._flat else outputs

    @property
    def weights(self) -> np.ndarray:
        """A copy, (weights, outputs), in the units of `y`."""
        mean, scale = self._units
        return np.hstack(list(self._tables))[:, : len(mean)] * scale + mean

    def plot_spectrum(self) -> "Figure":
        """A matplotlib figure of the target's spectrum and its replicas."""
        if self.spectrum is None:
            raise InputError("only a CMAC from CMAC.design has a spectrum to plot")
        return plot_spectrum(self.spectrum, self.layout)

    def __repr__(self) -> str:
        return f"CMAC({', '.join(f'{key}={value}' for key, value in self.recipe.items())})"

    def _start(self, mean: np.ndarray, scale: np.ndarray, flat: bool) -> None:
        """Output `mean` everywhere. The float32 tables hold departures from it, in `scale`s."""
        self._units, self._flat = np.array([mean, scale]), flat and len(mean) == 1
        self._tables = paired(np.zeros((self.n_weights, len(mean)), np.float32))


def _recipe(layout: Layout) -> dict[str, Any]:
    each = {
        "widths": layout.widths().tolist(),
        "displacement": [list(lattice.displacement) for lattice in layout.lattices],
        "overlays": [lattice.overlays for lattice in layout.lattices],
    }
    recipe: dict[str, Any] = {"ranges": [list(ends) for ends in layout.ranges]}
    recipe |= {key: values[0] if len(values) == 1 else values for key, values in each.items()}
    recipe["smoothness"] = layout.smoothness
    if layout.n_cells > layout.max_weights:
        recipe["max_weights"] = layout.max_weights
    if layout.warps:
        recipe["warps"] = [list(warp) for warp in layout.warps]
    if layout.lattices[0].periods:
        recipe["integer"] = True
    return recipe
