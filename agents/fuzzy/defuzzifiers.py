"""From the conclusions about an output to one number.

Those that sample the range work on the midpoints of its equal slices, and return a position
counted in slices from its low end.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from .machine import TOLERANCE, Op
from .norms import S_NORMS, T_NORMS, equal, exceeds
from .program import Program, Row, Value, multiply_add

WEIGHTED = ("WeightedAverage", "WeightedSum")
WEIGHTINGS = ("Automatic", "TakagiSugeno", "Tsukamoto", "InverseTsukamoto")
MONOTONIC_IMPLICATIONS = ("Minimum", "AlgebraicProduct")
_RUN = 256  # samples that float32 can add up plainly
_ROUNDING = 2e-7  # of an area, from its float32 samples


class Layer(NamedTuple):
    """One conclusion's part of an output's fuzzy set."""

    membership: Callable[[], Value]  # over the samples
    degree: Value
    implication: str


class FuzzySet(NamedTuple):
    program: Program
    layers: list[Layer]
    aggregation: str
    samples: int
    tabulated: bool  # whether no term reads a variable
    canvas: Row | None = None  # the first of a row for each sample, once it is drawn

    @property
    def positions(self) -> np.ndarray:
        return np.arange(self.samples) + 0.5

    def level(self) -> Value:
        """The set's membership at this turn's sample."""
        if self.canvas is not None:
            return self.program.step(Op.PICK, self.canvas)
        level: Value = 0.0
        for membership, degree, implication in self.layers:
            term = self.program.placed(membership())
            implied = np.where(np.abs(degree), T_NORMS[implication](term, degree), 0.0)
            level = S_NORMS[self.aggregation](level, implied)
        return level


class _Sum:
    """Kahan's sum over the samples."""

    def __init__(self, program: Program) -> None:
        self.total, self._excess = program.copy(0.0), program.copy(0.0)

    def add(self, value: Value) -> None:
        program = self.total.program
        corrected = value - self._excess
        total = self.total + corrected
        program.step(Op.SUBTRACT, total - self.total, corrected, to=self._excess)
        program.copy(total, self.total)


def defuzzify(method: str, fuzzy: FuzzySet) -> Value:
    """In the usual case the set is drawn first, which takes far fewer steps."""
    usual = all(layer.implication in MONOTONIC_IMPLICATIONS for layer in fuzzy.layers)
    if not (usual and fuzzy.tabulated and fuzzy.aggregation == "Maximum"):
        return SAMPLED[method](fuzzy)
    canvas = _draw(fuzzy)
    position = None if method == "Centroid" else SAMPLED[method](fuzzy._replace(canvas=canvas))
    centroid = _wipe(canvas, fuzzy.samples)
    return centroid if position is None else position


def _centroid(fuzzy: FuzzySet) -> Value:
    area, moment = _Sum(fuzzy.program), _Sum(fuzzy.program)
    with fuzzy.program.repeating(fuzzy.samples):
        level = fuzzy.level()
        area.add(level)
        moment.add(level * fuzzy.positions)
    return moment.total / area.total


def _draw(fuzzy: FuzzySet) -> Row:
    """Each term is drawn only where it is not zero."""
    program = fuzzy.program
    program.spend(fuzzy.samples)
    canvas = program.reserve(fuzzy.samples).row
    for membership, degree, implication in fuzzy.layers:
        table = np.broadcast_to(membership(), fuzzy.samples)
        (support,) = np.nonzero(table > 1e-20)
        if len(support):
            first, stop = support[0], support[-1] + 1
            cap, gain = (degree, 1.0) if implication == "Minimum" else (np.inf, degree)
            start = program.tabulate(table[first:stop])
            to = Row(program, canvas + first)
            program.step(Op.SHADE, cap, gain, to=to, start=start, count=stop - first)
    return Row(program, canvas)


def _wipe(canvas: Row, samples: int) -> Value:
    """Clear a drawing for the next case, and return its centroid."""
    program = canvas.program
    area: Value = 0.0
    moment: Value = 0.0
    for first in range(0, samples, _RUN):
        count = min(_RUN, samples - first)
        part = program.reserve(2)
        program.step(Op.MOMENTS, Row(program, canvas.row + first), to=part, count=count)
        area = area + part
        moment = moment + (part * (first + count + 0.5) - Row(program, part.row + 1))
    return moment / area


def _bisector(fuzzy: FuzzySet) -> Value:
    """fuzzylite walks in from both ends, always on the side with less area so far.

    That gives a sample to the left side exactly when no more area lies before it than after it,
    which every lane can decide in step.
    """
    program = fuzzy.program
    whole, before = _Sum(program), _Sum(program)
    with program.repeating(fuzzy.samples):
        whole.add(fuzzy.level())
    limit = multiply_add(whole.total, 1.0 + _ROUNDING, TOLERANCE)
    left_area, left_end = program.copy(0.0), program.copy(0.0)
    with program.repeating(fuzzy.samples):
        level = fuzzy.level()
        on_left = multiply_add(before.total, 2.0, level) < limit
        before.add(level)
        program.step(Op.CHOOSE, on_left, before.total, left_area, to=left_area)
        program.step(Op.CHOOSE, on_left, fuzzy.positions, left_end, to=left_end)
    right_end = np.minimum(left_end + 1.0, fuzzy.samples)
    return multiply_add(right_end - left_end, left_area / whole.total, left_end)


def _largest_of_maximum(fuzzy: FuzzySet) -> Value:
    program = fuzzy.program
    peak, last = program.copy(-1.0), program.copy(fuzzy.samples)
    with program.repeating(fuzzy.samples):
        level = fuzzy.level()
        lower = exceeds(peak, level)
        program.step(Op.CHOOSE, lower, peak, level, to=peak)
        program.step(Op.CHOOSE, lower, last, fuzzy.positions, to=last)
    return last


def _first_plateau(fuzzy: FuzzySet, along: float) -> Value:
    """A point on the first of the highest plateaus. fuzzylite overlooks any later one."""
    program = fuzzy.program
    peak, first, last, on_plateau = (program.copy(value) for value in (-1.0, 0.0, 0.0, 0.0))
    with program.repeating(fuzzy.samples):
        level, position = fuzzy.level(), program.placed(fuzzy.positions)
        higher = exceeds(level, peak)
        program.step(Op.MAXIMUM, higher, on_plateau * equal(level, peak), to=on_plateau)
        program.step(Op.CHOOSE, higher, level, peak, to=peak)
        program.step(Op.CHOOSE, higher, position, first, to=first)
        program.step(Op.CHOOSE, on_plateau, position, last, to=last)
    return multiply_add(last - first, along, first)


SAMPLED: dict[str, Callable[[FuzzySet], Value]] = {
    "Bisector": _bisector,
    "Centroid": _centroid,
    "LargestOfMaximum": _largest_of_maximum,
    "MeanOfMaximum": partial(_first_plateau, along=0.5),
    "SmallestOfMaximum": partial(_first_plateau, along=0.0),
}
