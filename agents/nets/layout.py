"""An architecture as tables for the kernel in `state.py`.

A ring's row holds the inputs and then each layer, every one starting on a multiple of four columns.
A genome's row holds, in the order of use, tiles of four units by four sources, one to a vector.
So a layer of 12 units wastes nothing, and each source is loaded once for up to 16 units.
"""

import functools
import itertools
import math
from typing import NamedTuple

import numpy as np

from ...core.lanes import WIDTH, padded
from ...core.quads import QUAD
from ...core.records import record
from ..functional_link.expansion import TERM, Expansion, plan_terms
from .architecture import INPUTS, Architecture, Layer

TANH, LINEAR, EXPANSION = range(3)
# A slot's cursors are rows of its ring: for the next, latest and previous activation, then for the
# one that each link reads.
NEXT, NOW, BEFORE, FIRST_LINK = range(4)

# Up to four `quads` of a layer's units, with their tiles at `weights_at`; or a whole expansion.
BLOCK = record(
    kind="i4",
    column="i4",
    quads="i4",
    weights_at="i4",
    first_read="i4",
    stop_read="i4",
    first_term="i4",
    stop_term="i4",
)
# Neighbouring columns that a link reads. An output is a read of one column.
READ = record(column="i4", count="i4", cursor="i4")


class Layout(NamedTuple):
    """Where everything lies. Reads and terms are numbered within this one architecture."""

    columns: dict[str, int]  # of each layer's first unit
    width: int
    blocks: np.ndarray
    reads: np.ndarray  # the outputs come first
    terms: np.ndarray
    blank: np.ndarray  # a genome's row with its constants, but no genes yet
    places: np.ndarray  # of each gene in that row
    low: np.ndarray
    high: np.ndarray
    delays_at: int  # seconds, for each link
    lags_at: int  # the least activations, for each link
    time_constants_at: int  # for each column
    starts_at: int  # for each column


def _quads(count: int) -> int:
    return -(-count // QUAD)


class _Builder:
    def __init__(self, architecture: Architecture) -> None:
        self.architecture = architecture
        edges = np.cumsum([0, *(QUAD * _quads(size) for size in architecture.sizes.values())])
        self.columns = dict(zip(architecture.sizes, edges.tolist(), strict=False))
        # Inputs, expansions and their operands move as whole vectors, which may overhang them.
        expansions = [k.name for k in architecture.layers if not isinstance(k.kind, str)]
        operands = [link.source for link in architecture.links if link.target in expansions]
        spilling = [INPUTS, *expansions, *operands]
        ends = [self.columns[name] + architecture.sizes[name] + WIDTH - 1 for name in spilling]
        self.width = padded(max(int(edges[-1]) + QUAD - 1, *ends))
        self.blocks: list[tuple[int, ...]] = []
        self.reads = [(self.columns[k] + unit, 1, NOW) for k, unit in architecture.output_units]
        self.terms: list[tuple[int, ...]] = []
        self.constants: list[tuple[int, np.ndarray]] = []
        self.places = np.zeros(architecture.n_genes, np.uint32)
        self.cursors = {link.name: i for i, link in enumerate(architecture.links, FIRST_LINK)}
        self.used = 0

    def reserve(self, count: int) -> int:
        at, self.used = self.used, self.used + padded(count)
        return at

    def place(self, parameter: str) -> np.ndarray:
        return self.architecture.view(self.places, parameter)

    def add_reads(self, layer: Layer) -> tuple[list[np.ndarray], int]:
        """Returns each link's sources' positions once reads are padded to quads, and the quads."""
        positions, quads = [], 0
        for link in self.architecture.links_into(layer):
            units = np.asarray(self.architecture.sources(link))
            found = []
            for run in np.split(units, np.flatnonzero(np.diff(units) != 1) + 1):
                column = self.columns[link.source] + int(run[0])
                self.reads.append((column, len(run), self.cursors[link.name]))
                found.append(quads * QUAD + np.arange(len(run)))
                quads += _quads(len(run))
            positions.append(np.concatenate(found))
        return positions, quads

    def add_weighted(self, layers: list[Layer]) -> None:
        """Neighbouring layers that read the same values, as if they were one."""
        first_read, column = len(self.reads), self.columns[layers[0].name]
        positions, source_quads = self.add_reads(layers[0])
        kind = TANH if layers[0].kind == "tanh" else LINEAR
        all_quads = sum(_quads(layer.size) for layer in layers)
        biases: list[int] = []  # where each unit's lies
        strides: list[int] = []  # from one of its tiles to the next
        for first in range(0, all_quads, QUAD):
            quads = min(QUAD, all_quads - first)
            at = self.reserve((1 + source_quads) * quads * WIDTH)
            reads = first_read, len(self.reads)
            self.blocks.append((kind, column + first * QUAD, quads, at, *reads, 0, 0))
            biases += range(at, at + quads * WIDTH, QUAD)
            strides += [quads * WIDTH] * (quads * QUAD)
        for layer in layers:
            own = slice(first := self.columns[layer.name] - column, first + layer.size)
            self.place(f"{layer.name}.bias")[:] = biases[own]
            for link, sources in zip(self.architecture.links_into(layer), positions, strict=True):
                tiles, lanes = np.divmod(sources[:, None], QUAD)
                self.place(f"{link.name}.weights")[:] = (
                    (1 + tiles) * strides[own] + lanes + biases[own]
                )

    def shared_work(self, layer: Layer) -> object:
        """Equal for layers that can be computed together."""
        links = self.architecture.links_into(layer)
        if not isinstance(layer.kind, str) or any(link.delay_s is not None for link in links):
            return layer.name
        return layer.kind, [(k.source, k.units, self.architecture.least_lag(k)) for k in links]

    def add_expansion(self, layer: Layer, expansion: Expansion) -> None:
        first_read, first_term, column = len(self.reads), len(self.terms), self.columns[layer.name]
        positions, _ = self.add_reads(layer)
        operands = [""] * sum(map(len, positions))
        terms = plan_terms(expansion, operands, len(positions), column, self.used)
        self.constants.append((self.reserve(len(terms.constants)), terms.constants))
        self.terms += terms.runs.tolist()
        spans = (first_read, len(self.reads), first_term, len(self.terms))
        self.blocks.append((EXPANSION, column, 0, 0, *spans))

    def add_timing(self) -> tuple[int, int]:
        links = self.architecture.links
        delays_at, lags_at = self.reserve(len(links)), self.reserve(len(links))
        self.constants.append((lags_at, np.array([*map(self.architecture.least_lag, links)])))
        for number, link in enumerate(links):
            if link.delay_s is not None:
                self.place(f"{link.name}.delay_s")[...] = delays_at + number
        return delays_at, lags_at

    def add_for_each_unit(self, what: str) -> int:
        at = self.reserve(self.width)
        for layer in self.architecture.weighted_layers:
            first = at + self.columns[layer.name]
            self.place(f"{layer.name}.{what}")[:] = range(first, first + layer.size)
        return at


@functools.lru_cache(64)
def lay_out(architecture: Architecture) -> Layout:
    builder = _Builder(architecture)
    for _, group in itertools.groupby(architecture.layers, builder.shared_work):
        layers = list(group)
        if isinstance(layers[0].kind, str):
            builder.add_weighted(layers)
        else:
            builder.add_expansion(layers[0], layers[0].kind)
    timing = builder.add_timing()
    units = builder.add_for_each_unit("time_constant_s"), builder.add_for_each_unit("start")
    blank = np.zeros(builder.used, np.float32)
    for at, constants in builder.constants:
        blank[at : at + len(constants)] = constants
    return Layout(
        builder.columns,
        builder.width,
        np.array(builder.blocks, BLOCK),
        np.array(builder.reads, READ),
        np.array(builder.terms, TERM),
        blank,
        builder.places,
        *architecture.gene_bounds(),
        *timing,
        *units,
    )


def longest_lag(architecture: Architecture, activation_hz: float) -> int:
    """How many activations back any genome of this architecture can read."""
    timed = not architecture.layers or any(k.delay_s is not None for k in architecture.links)
    in_seconds = math.floor(architecture.longest_delay_s * activation_hz + 0.6) if timed else 0
    return max(1, in_seconds, *(link.lag for link in architecture.links))
