"""Where a CMAC's fields lie, as plain numbers, and how many weights that takes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...core.errors import InputError
from ...core.lanes import aligned
from ..array_checks import numbers, whole_number
from .kernels import COUNT, OFFSET, SCALE, Tiling

MAX_WEIGHTS = 2**24  # addresses are computed in float32
MAX_CELLS = 2**20  # along one axis; float32 then still places an input within its cell
MAX_OVERLAYS = 1024
MAX_INPUTS = 32
MAX_SMOOTHNESS = 6


class Lattice(NamedTuple):
    """Shifted copies of one grid. Overlay j is moved by j * displacement / period fields."""

    fields: tuple[float, ...]  # the range over the field width; 0 ignores that input
    displacement: tuple[int, ...]
    overlays: int
    periods: tuple[int, ...] | None = None  # the integer form's; otherwise `overlays`

    def offsets(self) -> np.ndarray:
        """(overlays, inputs), in field widths."""
        periods = np.array(self.periods or self.overlays)
        shifts = np.outer(np.arange(self.overlays), self.displacement) % periods / periods
        return np.where(np.array(self.fields) > 0, shifts, 0.5)

    def counts(self) -> np.ndarray:
        """(overlays, inputs): the cells that the range touches."""
        return np.maximum(np.ceil(self.offsets() + self.fields - 1e-9), 1)

    def size(self) -> float:
        return float(self.counts().prod(1).sum())


def largest_fit(lattices: Sequence[Lattice], budget: int) -> tuple[Lattice, ...]:
    """The lattices with all their widths scaled alike, as narrow as `budget` weights allow."""
    offsets = np.vstack([each.offsets() for each in lattices]) - 1e-9
    fields = np.repeat([each.fields for each in lattices], [e.overlays for e in lattices], 0)
    most = fields.max() or 1.0
    low, high = 0.5 / len(offsets) / most, min(budget, MAX_CELLS) / most
    for _ in range(24):
        middle = math.sqrt(low * high)
        fits = np.maximum(np.ceil(offsets + fields * middle), 1).prod(1).sum() <= budget
        low, high = (middle, high) if fits else (low, middle)
    low *= 1 - 1e-6  # clear of the next cell, however the widths are rounded
    return tuple(each._replace(fields=tuple(low * f for f in each.fields)) for each in lattices)


@dataclass(frozen=True)
class Layout:
    """One or more lattices over a box of inputs. Their outputs add up."""

    ranges: tuple[tuple[float, float], ...]
    lattices: tuple[Lattice, ...]
    smoothness: int
    max_weights: int = MAX_WEIGHTS
    warps: tuple[tuple[float, ...], ...] = ()  # where evenly spaced points of each range are moved

    @classmethod
    def checked(
        cls,
        ranges: Any,
        widths: Any,
        displacement: Any,
        overlays: Any,
        smoothness: int,
        max_weights: int | None,
        integer: bool,
        warps: Any,
    ) -> "Layout":
        """From the arguments of `CMAC`."""
        box = checked_ranges(ranges)
        widths = _per_input("widths", widths, len(box))
        if not (widths > 0).all():
            raise InputError("widths should be above zero, or inf to ignore an input")
        fields = (box[:, 1:] - box[:, :1]).T / widths
        if fields.max() > MAX_CELLS:
            raise InputError(f"widths are too narrow: the limit is {MAX_CELLS:,} to a range")
        if displacement is None:
            displacement = 1 if integer else 2 * np.arange(len(box)) + 1
        steps = _whole_numbers("displacement", _per_input("displacement", displacement, len(box)))
        periods = _whole_numbers("widths", widths) if integer else None
        if overlays is None:
            overlays = 16 if periods is None else periods.max(1).tolist()
        counts = [whole_number("overlays", k, 1, MAX_OVERLAYS) for k in np.ravel(overlays).tolist()]
        if not {len(steps), len(counts)} <= {1, len(widths)}:
            raise InputError("give one displacement and one overlay count for each row of widths")
        lattices = tuple(
            Lattice(
                tuple(fields[i].tolist()),
                tuple(steps[i % len(steps)].tolist()),
                counts[i % len(counts)],
                None if periods is None else tuple(periods[i].tolist()),
            )
            for i in range(len(widths))
        )
        total = whole_number("overlays", sum(each.overlays for each in lattices), 1, MAX_OVERLAYS)
        layout = cls(
            tuple((low, high) for low, high in box.tolist()),
            lattices,
            whole_number("smoothness", smoothness, 0, MAX_SMOOTHNESS),
            MAX_WEIGHTS
            if max_weights is None
            else whole_number("max_weights", max_weights, total, MAX_WEIGHTS),
            () if warps is None else _checked_warps(warps, len(box)),
        )
        if max_weights is None and layout.n_cells > MAX_WEIGHTS:
            raise InputError(
                f"these fields need {layout.n_cells:.3g} weights, and the limit is "
                f"{MAX_WEIGHTS:,}: widen them, or give max_weights to hash them into fewer"
            )
        return layout

    @property
    def n_cells(self) -> float:
        return sum(each.size() for each in self.lattices)

    @property
    def n_weights(self) -> int:
        return int(min(self.n_cells, self.max_weights))

    @property
    def overlays(self) -> int:
        return sum(each.overlays for each in self.lattices)

    def widths(self) -> np.ndarray:
        """(lattices, inputs), in the inputs' units."""
        with np.errstate(divide="ignore"):
            widths = np.ptp(self.ranges, axis=1) / [each.fields for each in self.lattices]
        return widths.round() if self.lattices[0].periods else widths

    def tiling(self) -> Tiling:
        low, high = np.transpose(self.ranges)
        counts = np.vstack([each.counts() for each in self.lattices])
        grid = np.empty((len(low), 3, len(counts)))
        grid[:, SCALE].T[:] = [each.fields for each in self.lattices for _ in range(each.overlays)]
        grid[:, OFFSET] = np.vstack([each.offsets() for each in self.lattices]).T
        grid[:, COUNT] = counts.T
        grid = aligned(grid)
        grid[:, COUNT, len(counts) :] = 1  # spare lanes point at the first weight, with no share
        sizes = counts.prod(1)
        hashed = sizes.sum() > self.max_weights
        return Tiling(
            np.column_stack((low, 1 / (high - low), *np.transpose(self.warps))),
            grid,
            aligned(np.arange(len(sizes)) if hashed else sizes.cumsum() - sizes),
            len(sizes),
            self.smoothness,
            self.max_weights if hashed else 0,
        )


def checked_ranges(ranges: Any) -> np.ndarray:
    box = np.atleast_2d(numbers("ranges", ranges))
    if box.ndim != 2 or box.shape[1] != 2 or not 1 <= len(box) <= MAX_INPUTS:
        raise InputError(f"ranges should be a (low, high) for each of 1 to {MAX_INPUTS} inputs")
    for number, (low, high) in enumerate(box.tolist()):
        if not 1e-300 < high - low < math.inf:
            raise InputError(
                f"the range of input {number} is {low:g} to {high:g}: "
                "give finite ends, the lower one first"
            )
    return box


def _checked_warps(warps: Any, inputs: int) -> tuple[tuple[float, ...], ...]:
    rows = np.atleast_2d(numbers("warps", warps))
    fits = rows.ndim == 2 and len(rows) == inputs and rows.size
    if not (fits and (rows[:, [0, -1]] == (0, 1)).all() and (np.diff(rows) >= 0).all()):
        raise InputError(f"warps should be {inputs} rows of one length, each rising from 0 to 1")
    return tuple(map(tuple, rows.tolist()))


def _per_input(name: str, values: Any, inputs: int) -> np.ndarray:
    """(lattices, inputs), from one number, one row or several rows."""
    rows = np.atleast_2d(numbers(name, values))
    if rows.ndim != 2 or not rows.size or rows.shape[1] not in (1, inputs):
        raise InputError(f"{name} should have one number for each of the {inputs} inputs")
    return np.broadcast_to(rows, (len(rows), inputs))


def _whole_numbers(name: str, values: np.ndarray) -> np.ndarray:
    if not (np.abs(values) < 2**31).all() or (values % 1).any():
        raise InputError(f"{name} should be whole numbers, not {values.tolist()}")
    return values.astype(int)
