"""A fuzzy controller, alone on arrays or packed for a world."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ...core.errors import InputError
from ...core.files import MAX_TEXT_BYTES, read_text
from ...core.lanes import WIDTH
from ..array_checks import numbers
from .cases import infer_cases
from .definition import Refusal
from .fll import DEFAULT_RESOLUTION, read_fll
from .machine import EXTENT, STEP, Rules
from .parameters import Parameters
from .translation import translate
from .words import MAX_NUMBER


class FuzzyController:
    """Mamdani, Takagi-Sugeno or Tsukamoto rules in the FuzzyLite Language.

    >>> reflex = FuzzyController.from_file("escape.fll")
    >>> reflex.evaluate([[0.8, 2.0]])  # (rows, inputs) -> (rows, outputs)

    Attributes:
        inputs, outputs: the variables' names, in the order of the file and of the columns.
        rules: each rule's text, in the order of the file and of `strengths`.
        text: the rule file.
        definition: all that the file says, such as ranges and defaults, with line numbers.
        output_rows, strength_rows: where `infer` leaves its results in a block of a workspace.
    """

    def __init__(
        self, text: str, source: str = "rules", resolution: int = DEFAULT_RESOLUTION
    ) -> None:
        try:
            if len(text) > MAX_TEXT_BYTES:
                raise Refusal(f"the text is longer than the limit of {MAX_TEXT_BYTES:,} characters")
            self.definition = read_fll(text, resolution)
            self._parameters = Parameters(self.definition)
            self._translated = translate(self.definition, self._parameters)
        except Refusal as refusal:
            line = f", line {refusal.line}" if refusal.line else ""
            raise InputError(f"{source}{line}: {refusal}") from None
        for variable in self.definition.variables.values():
            for term in variable.shadowed[:1]:
                warnings.warn(
                    f"{source}, line {term.line}: {variable.name} already has a term named"
                    f" '{term.name}', and rules use only the first",
                    stacklevel=3,
                )
        self.text, self.source, self._resolution = text, source, resolution
        self.inputs = tuple(self.definition.inputs)
        self.outputs = tuple(self.definition.outputs)
        self.rules = tuple(rule.text for rule in self.definition.rules)
        self.output_rows = tuple(self._translated.output_rows)
        self.strength_rows = tuple(self._translated.strength_rows)
        self._alone = pack_rules([self])
        remembers = any(output.lock_previous for output in self.definition.outputs.values())
        self._lanes = 1 if remembers else WIDTH
        self._offset_rows = np.array(self._translated.offset_rows, np.int64)

    @classmethod
    def from_file(
        cls, path: str | Path, *, resolution: int = DEFAULT_RESOLUTION
    ) -> "FuzzyController":
        """Read an FLL file. `resolution` is for defuzzifiers that state none."""
        return cls(read_text(path), str(path), resolution)

    @classmethod
    def from_text(
        cls, text: str, *, source: str = "rules", resolution: int = DEFAULT_RESOLUTION
    ) -> "FuzzyController":
        """Read FLL from a string. Messages call it `source`."""
        return cls(text, source, resolution)

    def __repr__(self) -> str:
        ends = f"{', '.join(self.inputs)} -> {', '.join(self.outputs)}"
        return f"<FuzzyController {ends}, {len(self.rules)} rules>"

    def evaluate(self, rows: ArrayLike) -> np.ndarray:
        """(rows, inputs) -> (rows, outputs), or one row -> one row.

        With `lock-previous`, the rows of one call are a sequence in time.
        """
        results = self._run(rows, self._offset_rows)
        if any(self._translated.origins):
            results += self._translated.origins
        return results

    def strengths(self, rows: ArrayLike) -> np.ndarray:
        """(rows, inputs) -> (rows, rules): how strongly each rule fires, after its weight."""
        return self._run(rows, np.array(self.strength_rows, np.int64))

    def _run(self, rows: ArrayLike, wanted: np.ndarray) -> np.ndarray:
        cases, count = numbers("rows", rows), len(self.inputs)
        if cases.ndim not in (1, 2) or cases.shape[-1] != count:
            raise InputError(
                f"{self.source}: give rows of {count} ({', '.join(self.inputs)}),"
                f" not an array shaped {cases.shape}"
            )
        table = cases if cases.ndim == 2 else cases[None]
        results = np.empty((len(table), len(wanted)))
        if not infer_cases(*self._alone, table, self._lanes, wanted, results):
            row, column = np.argwhere(~(np.abs(table) <= MAX_NUMBER))[0]
            raise InputError(
                f"{self.source}: {self.inputs[column]} is {table[row, column]} in row {row};"
                f" inputs must be numbers within +-{MAX_NUMBER:g}"
            )
        return results if cases.ndim == 2 else results[0]

    @property
    def parameters(self) -> np.ndarray:
        """The input terms' numbers and the Sugeno constants, as one vector that can evolve."""
        return self._parameters.values.copy()

    @property
    def parameter_names(self) -> tuple[str, ...]:
        """Such as `looming.fast.start`."""
        return tuple(self._parameters.names)

    @property
    def parameter_scales(self) -> np.ndarray:
        """A size of mutation for each: a tenth of the range, or of a width or a slope."""
        return self._parameters.scales.copy()

    def with_parameters(self, vector: ArrayLike) -> "FuzzyController":
        """A controller with these parameters, repaired. Its `text` is the changed rule file."""
        repaired = self._parameters.repair(vector)
        if repaired.ndim != 1:
            raise InputError(f"give one vector of parameters, not an array shaped {repaired.shape}")
        text = self._parameters.rewrite(self.text, repaired)
        return FuzzyController(text, self.source, self._resolution)

    def write_parameters(self, blocks: np.ndarray, vectors: ArrayLike) -> None:
        """Give each lane of initialised `blocks` (..., rows, 16) its own parameters, repaired.

        `vectors` is shaped (..., 16, parameters), or broadcasts to that.
        """
        for row, values in self._translated.program.derive(self._parameters.repair(vectors)):
            blocks[..., row, :] = values


def pack_rules(controllers: Sequence[FuzzyController]) -> Rules:
    """The controllers as arrays for `infer`, which knows each by its place in the sequence."""
    extents: list[tuple[int, ...]] = []
    steps: list[tuple[int, ...]] = []
    parts = [np.zeros(0)]
    for controller in controllers:
        program = controller._translated.program
        initial = np.array(program.initial)
        for row, value in program.derive(controller.parameters):
            initial[row] = value
        first = sum(map(len, parts))
        extents.append((len(steps), len(program.steps), first + len(initial), first, len(initial)))
        steps += program.steps
        parts += [initial, *program.tables]
    with np.errstate(over="ignore"):
        packed = np.concatenate(parts, dtype=np.float32)
    return Rules(np.array(extents, EXTENT), np.array(steps, STEP), packed)
