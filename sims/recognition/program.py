"""A brain's non-zero weights, as a list of steps for `sparse.py`.

The units lie in a ring of rows, one row for each tick. A place is counted from the start of the
present row, so it is negative for a unit's past.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ...agents.architecture import INPUTS, Layer, Link
from ...agents.brain import Brain
from ...agents.expansion import TERM, Expansion, plan_terms
from ...agents.layout import EXPANSION, LINEAR, TANH
from ...agents.recogniser import TICK_HZ
from ...core.lanes import WIDTH, aligned, padded
from ...core.memory import check_memory
from ...core.records import record

PRODUCT = 3  # a kind of step, besides those of layers
BIAS, KEPT, NEIGHBOURS = 0, WIDTH, 2 * WIDTH  # in a step's own values

_PLACES = 3
_SQUARES, _PAIRS = Expansion(products="taps", repeats=True), Expansion(products="taps")

# Sixteen units. They weigh the sixteen neighbours at each of `places`, unit by unit, and then the
# single sources from `first` to `stop`, which come in fours. A product multiplies the neighbours at
# two places, and an expansion computes the run of terms numbered `first`.
_STEP = record(
    kind="u2", leaky="u2", column="u4", places=("i4", _PLACES), own_at="u4", first="u4", stop="u4"
)


class Program(NamedTuple):
    steps: np.ndarray
    every_tick: int  # so many of the steps. The others run only when the outputs are read
    own: np.ndarray
    sources: np.ndarray  # places
    weights: np.ndarray  # sixteen for each source
    runs: np.ndarray
    constants: np.ndarray  # of the runs
    outputs: np.ndarray  # places
    starts: np.ndarray  # a row, whose width is a power of two
    rows: int  # also a power of two


def program_of(brain: Brain) -> Program:
    plan, net = _Plan(brain), brain.architecture
    needed = plan.feeding(layer for layer, _ in net.output_units)
    lagged = {link.source for link in net.links if link.target in needed and plan.lags[link.name]}
    leaky = {layer.name for layer in net.weighted_layers if plan.kept(layer).any()}
    plan.add_layers(remembering := plan.feeding(lagged | (leaky & needed)))
    every_tick = len(plan.steps)
    plan.add_layers(needed - remembering)
    return Program(
        np.array(plan.steps, _STEP),
        every_tick,
        aligned(np.ravel(plan.own)),
        np.array(plan.sources, np.int32),
        aligned(np.ravel(plan.weights)),
        np.array(plan.runs, TERM),
        np.array([plan.constants], np.float32),
        np.array([plan.columns[layer] + unit for layer, unit in net.output_units]),
        plan.starts,
        plan.rows,
    )


class _Plan:
    def __init__(self, brain: Brain) -> None:
        self.brain, self.net = brain, brain.architecture
        self.links = {layer.name: self.net.links_into(layer) for layer in self.net.layers}
        self.lags = {link.name: self.net.least_lag(link) for link in self.net.links}
        self.unread = {layer.name: self.unread_operands(layer) for layer in self.net.layers}
        # Loads may overhang a layer on either side, and an expansion spills past its end.
        self.columns, edge = {INPUTS: WIDTH}, WIDTH + padded(len(self.net.inputs))
        for layer in self.net.layers:
            skipped = self.unread[layer.name]
            spills = not (isinstance(layer.kind, str) or skipped)
            self.columns[layer.name] = edge - skipped
            edge += padded(layer.size - skipped) + WIDTH * spills
        self.starts = np.zeros(1 << (edge + WIDTH).bit_length(), np.float32)
        self.rows = 1 << max([1, *self.lags.values()]).bit_length()
        check_memory(self.rows * self.starts.nbytes, "this brain's delays", "train it again")
        self.steps: list[tuple] = []
        self.own: list[np.ndarray] = []
        self.sources: list[int] = []
        self.weights: list[np.ndarray] = []
        self.runs: list[tuple[int, ...]] = []
        self.constants: list[float] = []

    def unread_operands(self, layer: Layer) -> int:
        """Those of a layer that only multiplies neighbours by neighbours need no copying."""
        links = self.links[layer.name]
        if (layer.kind, len(links)) not in ((_SQUARES, 1), (_PAIRS, 2)):
            return 0
        if any((np.diff(self.net.sources(link)) != 1).any() for link in links):
            return 0
        read = [min(self.net.sources(link)) for link in self.net.links if link.source == layer.name]
        read += [unit for name, unit in self.net.output_units if name == layer.name]
        count = layer.size // (len(links) + 1) * len(links)
        return count if min(read, default=count) >= count else 0

    def feeding(self, names: Iterable[str]) -> set[str]:
        """These layers, and all on which they depend."""
        found, new = set[str](), set(names)
        while new := new - found - {INPUTS}:
            found |= new
            new = {link.source for name in new for link in self.links[name]}
        return found

    def kept(self, layer: Layer) -> np.ndarray:
        ticks = self.brain[f"{layer.name}.time_constant_s"].astype(float) * TICK_HZ
        return np.exp(-1 / np.maximum(ticks, 1e-3))

    def places(self, link: Link) -> np.ndarray:
        first = self.columns[link.source] - self.lags[link.name] * len(self.starts)
        return first + np.asarray(self.net.sources(link))

    def add_layers(self, names: set[str]) -> None:
        for layer in (layer for layer in self.net.layers if layer.name in names):
            name, column, links = layer.name, self.columns[layer.name], self.links[layer.name]
            places = [self.places(link) for link in links]
            if isinstance(layer.kind, str):
                self.starts[column : column + layer.size] = self.brain[f"{name}.start"]
                own = np.array([self.brain[f"{name}.bias"], self.kept(layer)])
                weights = [self.brain[f"{link.name}.weights"] for link in links]
                kind = TANH if layer.kind == "tanh" else LINEAR
                self.add_sums(kind, column, own, list(zip(places, weights, strict=True)))
            elif skipped := self.unread[name]:
                for k in range(0, layer.size - skipped, WIDTH):
                    factors = places[0][k], places[-1][k], 0
                    self.steps.append((PRODUCT, 0, column + skipped + k, factors, 0, 0, 0))
            else:
                self.add_terms(layer.kind, column, np.concatenate(places), len(links))

    def add_terms(self, expansion: Expansion, column: int, operands: np.ndarray, taps: int) -> None:
        count = len(operands)
        self.add_sums(LINEAR, column, np.zeros((2, count)), [(operands, np.eye(count))])
        terms = plan_terms(expansion, [""] * count, taps, column, len(self.constants))
        self.constants += terms.constants.tolist()
        for run in terms.runs.tolist():
            self.steps.append((EXPANSION, 0, 0, 0, 0, len(self.runs), 0))
            self.runs.append(run)

    def add_sums(
        self, kind: int, column: int, own: np.ndarray, links: list[tuple[np.ndarray, np.ndarray]]
    ) -> None:
        """`own` has the biases and the shares kept. A link is places, and the weights on them."""
        own, links = aligned(own), [(places, aligned(weights)) for places, weights in links]
        for done in range(0, own.shape[1], WIDTH):
            values, starts, first = np.zeros((2 + _PLACES, WIDTH)), list[int](), len(self.sources)
            values[:2] = own[:, done : done + WIDTH]
            for places, weights in links:
                rows, lanes = np.nonzero(part := weights[:, done : done + WIDTH])
                if len(starts) < _PLACES and len(set((places[rows] - lanes).tolist())) == 1:
                    np.add.at(values[2 + len(starts)], lanes, part[rows, lanes])
                    starts.append(places[rows[0]] - lanes[0])
                else:
                    self.sources += places[used := part.any(axis=1)].tolist()
                    self.weights += list(part[used])
            self.weights += [np.zeros(WIDTH)] * (blanks := -len(self.sources) % 4)
            self.sources += [WIDTH] * blanks
            starts += [WIDTH] * (_PLACES - len(starts))
            spans = len(self.own) * values.size, first, len(self.sources)
            self.steps.append((kind, values[1].any(), column + done, starts, *spans))
            self.own.append(values)
