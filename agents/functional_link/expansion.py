"""Functional-link expansions: fixed nonlinear terms, for a linear layer to weigh.

The terms lie in one row: the operands themselves, their products by rising order, sines and
cosines, then random-vector terms. `plan_terms` lists them as runs that `expand` computes.
"""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field

from ...core.jit import kernel
from ...core.lanemath import clip, sin_turns, tanh
from ...core.lanes import WIDTH, Lanes, load, padded, peek, store
from ...core.random import MAX_SEED, spawn_seeds
from ...core.records import Record, record
from ...core.settings import Settings

MAX_TERMS = 5_000
MAX_VALUE = 1e6  # of any unit or weight, so that no sum of products overflows

_SCALED, _PAIRED, _SINE, _COSINE, _RANDOM = range(5)

# `count` terms from column `to` on, made from those at `source`. `other` is a product's second
# column, a wave's harmonic, or the number of operands of random terms, whose constants are at `at`.
TERM = record(kind="i4", to="i4", count="i4", source="i4", other="i4", at="i4")


class Expansion(Settings):
    """Which terms join the operands. Waves and random terms expect operands within +-1."""

    order: int = Field(2, ge=1, le=100)
    """Products of up to this many operands. 1 adds none."""
    repeats: bool = False
    """Whether an operand may multiply itself, which makes a full polynomial."""
    products: Literal["all", "taps"] = "all"
    """Multiply "all" operands with each other, or only each input's own delay "taps"."""
    harmonics: int = Field(0, ge=0, le=100)
    """sin(j pi x) and cos(j pi x) of each operand, for j from 1 to this."""
    random_terms: int = Field(0, ge=0, le=MAX_TERMS)
    """Terms tanh(v . (x - c)), with v and c drawn once and c within +-1."""
    random_scale: float = Field(3.0, gt=0, le=1000)
    """Each part of v is uniform within +- this. Raise it for sharp targets and few operands."""
    seed: int = Field(0, ge=0, le=MAX_SEED)
    """Fixes the random terms."""

    def count(self, operands: int, taps: int = 1) -> int:
        """The number of terms, operands included. They come as `taps` groups of equal size."""
        factors, width = self._factors(operands, taps)
        products = sum(self._monomials(factors, order) for order in range(1, self.order + 1))
        terms = products * width + 2 * self.harmonics * operands + self.random_terms
        if terms > MAX_TERMS:
            raise ValueError(
                f"expanding {operands} values makes more than the limit of {MAX_TERMS:,} terms;"
                " lower order, harmonics or random_terms, or multiply only each input's own taps"
            )
        return terms

    def _factors(self, operands: int, taps: int) -> tuple[int, int]:
        """How many things are multiplied together, and how many values each of them is."""
        return (taps, operands // taps) if self.products == "taps" else (operands, 1)

    def _monomials(self, factors: int, order: int) -> int:
        return math.comb(factors + (order - 1) * self.repeats, order)


class Terms(NamedTuple):
    """An expansion made ready for `expand`."""

    runs: np.ndarray
    constants: np.ndarray
    names: list[str]


def plan_terms(
    expansion: Expansion, operands: Sequence[str], taps: int = 1, column: int = 0, at: int = 0
) -> Terms:
    """The terms for a row with its operands at `column`, and their constants kept at `at`."""
    names, n = list(operands), len(operands)
    runs: list[tuple[int, ...]] = []

    def add(kind: int, source: int, other: int, new: list[str]) -> None:
        if new:
            runs.append((kind, column + len(names), len(new), column + source, other, at))
            names.extend(new)

    # Products are sorted by their last factor, so those that factor i extends come first.
    factors, width = expansion._factors(n, taps)
    lower = 0
    for order in range(1, expansion.order):
        lower, shorter = len(names), lower
        for i in range(factors):
            stop = shorter + width * expansion._monomials(i + expansion.repeats, order)
            if width == 1:
                add(_SCALED, shorter, column + i, [f"{a}*{names[i]}" for a in names[shorter:stop]])
                continue
            for first in range(shorter, stop, width):
                new = [f"{names[first + k]}*{names[i * width + k]}" for k in range(width)]
                add(_PAIRED, first, column + i * width, new)
    for j in range(1, expansion.harmonics + 1):
        add(_SINE, 0, j, [f"sin({j} pi {name})" for name in operands])
        add(_COSINE, 0, j, [f"cos({j} pi {name})" for name in operands])
    add(_RANDOM, 0, n, [f"random{k}" for k in range(expansion.random_terms)])
    return Terms(np.array(runs, TERM), _random_constants(expansion, n), names)


def random_vectors(expansion: Expansion, operands: int) -> tuple[np.ndarray, np.ndarray]:
    """v and c, each (random_terms, operands). Saved brains rely on this stream never changing."""
    draws = spawn_seeds(expansion.seed, expansion.random_terms * 2 * operands) / 2.0**62 - 1
    slopes, centres = draws.reshape(-1, 2, operands).transpose(1, 0, 2)
    return slopes * expansion.random_scale, centres


def _random_constants(expansion: Expansion, operands: int) -> np.ndarray:
    """For each sixteen terms: their offsets, then their slopes for each operand."""
    slopes, centres = random_vectors(expansion, operands)
    table = np.zeros((padded(len(slopes)), 1 + operands), np.float32)
    table[: len(slopes)] = np.column_stack([-(slopes * centres).sum(1), slopes])
    return table.reshape(-1, WIDTH, 1 + operands).transpose(0, 2, 1).ravel()


@kernel
def _random_terms(
    values: np.ndarray, row: int, run: Record, done: int, constants: np.ndarray, owner: int
) -> Lanes:
    at = run.at + done * (1 + run.other)
    drive = load(constants, (owner, at))
    for k in range(run.other):
        slopes = load(constants, (owner, at + (1 + k) * WIDTH))
        drive += slopes * peek(values, (row, run.source + k))
    return tanh(drive)


@kernel
def expand(values: np.ndarray, row: int, run: Record, constants: np.ndarray, owner: int) -> None:
    """Compute one run of terms in `values[row]`, spilling up to 15 finite values after it."""
    for done in range(0, run.count, WIDTH):
        if run.kind == _RANDOM:
            terms = _random_terms(values, row, run, done, constants, owner)
        else:
            terms = load(values, (row, run.source + done))
            if run.kind == _SCALED:
                terms *= peek(values, (row, run.other))
            elif run.kind == _PAIRED:
                terms *= load(values, (row, run.other + done))
            else:
                terms = sin_turns(terms * (0.5 * run.other) + 0.25 * (run.kind == _COSINE))
        store(values, (row, run.to + done), clip(terms, -MAX_VALUE, MAX_VALUE))
