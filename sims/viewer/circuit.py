"""One net's wiring, cut down to what fits in a picture. A weight of 0 is no link."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...agents.functional_link.expansion import plan_terms
from ...agents.nets.architecture import INPUTS, Architecture, Layer
from ...agents.nets.layout import lay_out

BIAS, TIMES = "always", " \N{MULTIPLICATION SIGN} "
_MOST_HIDDEN_COLUMNS = 4


class Node(NamedTuple):
    """A value in the net, or a run of like ones. `BIAS` has no cells."""

    name: str
    depth: int  # 0 for what the net senses, and highest for its outputs
    cells: tuple[int, ...] = ()  # columns of the net's rows
    lag: int = 0  # in activations
    time_constant_s: float = 0.0


class Edge(NamedTuple):
    """A link, or the strongest of those between two runs."""

    source: Node
    target: Node
    weight: float  # NaN into terms, which have none
    cell: int  # the column that it reads, or -1 for a bias
    lag: int
    loops: bool


class Circuit(NamedTuple):
    nodes: list[Node]
    edges: list[Edge]  # the weakest first
    links: int  # in the whole net


def circuit_of(
    net: Architecture,
    genes: np.ndarray,
    lags: Sequence[int],
    activation_hz: float,
    most_rows: int,
    most_edges: int,
) -> Circuit:
    """`lags` has each link's, in activations. No column has more than `most_rows` nodes.

    What doesn't fit is first gathered into runs, and then the weakest is left out.
    """
    parts = _Parts(net, genes, lags, activation_hz, most_rows)
    edges = list(parts.edges(runs=False))
    if len({edge.source for edge in edges if not edge.source.depth}) > most_rows:
        edges = list(parts.edges(runs=True))
    edges.sort(key=lambda edge: -np.nan_to_num(abs(edge.weight), nan=np.inf))
    columns: dict[int, set[Node]] = defaultdict(set, {parts.last: set(parts.outputs[:most_rows])})
    # So that no node looks cut off, each one's strongest link in comes first, and then that out.
    arriving = set({edge.target: edge for edge in reversed(edges)}.values())
    leaving = set({edge.source: edge for edge in reversed(edges) if not edge.loops}.values())
    kept: dict[tuple[Node, Node, int], Edge] = {}
    for edge in sorted(edges, key=lambda edge: (edge not in arriving, edge not in leaving)):
        ends = edge.source, edge.target
        if len(kept) < most_edges and all(len(columns[k.depth] | {k}) <= most_rows for k in ends):
            kept.setdefault((*ends, edge.lag), edge)
            for node in ends:
                columns[node.depth].add(node)
    nodes = sorted(set().union(*columns.values()), key=lambda k: (k.depth, k.lag, k.cells))
    shown = sorted(kept.values(), key=lambda edge: np.nan_to_num(abs(edge.weight)))
    return Circuit(nodes, shown, int(np.count_nonzero(genes[net.slices["weights"]])))


def seconds(time_s: float) -> str:
    return f"{time_s:.2g} s" if time_s >= 0.1 or not time_s else f"{1000 * time_s:.2g} ms"


class _Parts:
    def __init__(
        self, net: Architecture, genes: np.ndarray, lags: Sequence[int], hz: float, most_rows: int
    ) -> None:
        self._net, self._genes, self._hz, self._first = net, genes, hz, lay_out(net).columns
        self._lags = {link.name: lag for link, lag in zip(net.links, lags, strict=True)}
        self._sensed = {INPUTS: net.inputs} | {
            layer.name: self._terms(layer)
            for layer in net.layers
            if not isinstance(layer.kind, str)
            and all(link.source == INPUTS for link in net.links_into(layer))
        }
        self._layers = [layer for layer in net.layers if layer.name not in self._sensed]
        depths = dict.fromkeys(self._sensed, 0)
        for layer in self._layers:
            before = (depths.get(link.source, 0) for link in net.links_into(layer))
            depths[layer.name] = min(1 + max(before, default=0), _MOST_HIDDEN_COLUMNS)
        self.last = _MOST_HIDDEN_COLUMNS + 1
        self._units = {k.name: self._nodes(k, depths[k.name], most_rows) for k in self._layers}
        self.outputs = [self._units[name][unit] for name, unit in net.output_units]

    def edges(self, runs: bool) -> Iterator[Edge]:
        """With `runs`, inputs that differ only in their numbers share a node."""
        net, order = self._net, list(self._net.sizes)
        for layer in self._layers:
            targets, weighted = self._units[layer.name], isinstance(layer.kind, str)
            if weighted:
                biases = net.view(self._genes, f"{layer.name}.bias")[None]
                for _, unit in _strongest(biases, [bias := Node(BIAS, 0)], targets):
                    yield Edge(bias, targets[unit], float(biases[0, unit]), -1, 0, False)
            for link in net.links_into(layer):
                units, lag = net.sources(link), self._lags[link.name]
                every = self._units.get(link.source) or self._senses(link.source, link.name, runs)
                sources = [every[unit] for unit in units]
                weights = np.full((len(units), 1), np.nan)
                if weighted:
                    weights = net.view(self._genes, f"{link.name}.weights")
                loops = order.index(link.source) >= order.index(link.target)
                for row, unit in _strongest(weights, sources, targets[: weights.shape[1]]):
                    weight, cell = float(weights[row, unit]), self._first[link.source] + units[row]
                    yield Edge(sources[row], targets[unit], weight, cell, lag, loops)

    def _delay(self, name: str) -> str:
        link = next(link for link in self._net.links if link.name == name)
        is_tap = link.delay_s is not None or link.lag
        return f" ({seconds(self._lags[name] / self._hz)})" if is_tap else ""

    def _terms(self, layer: Layer) -> tuple[str, ...]:
        assert not isinstance(layer.kind, str)
        net, links = self._net, self._net.links_into(layer)
        names = [net.inputs[unit] + self._delay(k.name) for k in links for unit in net.sources(k)]
        terms = plan_terms(layer.kind, names, len(links)).names
        return tuple(name.replace("*", TIMES) for name in terms)

    def _senses(self, source: str, link: str, runs: bool) -> list[Node]:
        names, delay, lag = self._sensed[source], self._delay(link), self._lags[link]
        cells, nodes = defaultdict(list), dict[int, Node]()
        for unit, name in enumerate(names):
            kind = re.sub(r"(?<=_)\d+|(?<=random)\d+", "n", name) if runs else name
            cells[kind, kind == name and unit].append(unit)
        for (kind, _), units in cells.items():
            name = kind if len(units) > 1 else names[units[0]]
            own = tuple(self._first[source] + unit for unit in units)
            nodes |= dict.fromkeys(units, Node(name + delay, 0, own, lag))
        return [nodes[unit] for unit in range(len(names))]

    def _nodes(self, layer: Layer, depth: int, most_rows: int) -> list[Node]:
        """Each unit's. Terms share one, and so do neighbours in a layer that is too large."""
        net, first = self._net, self._first[layer.name]
        if not isinstance(layer.kind, str):
            return [Node("terms", depth, tuple(range(first, first + layer.size)))] * layer.size
        slow_s = net.view(self._genes, f"{layer.name}.time_constant_s").tolist()
        slow_s = [each if each * self._hz > 0.5 else 0.0 for each in slow_s]  # or it hardly lasts
        name, nodes = layer.name if layer.size == 1 else "", []
        for run in np.array_split(np.arange(layer.size), min(layer.size, most_rows)):
            cells = tuple((first + run).tolist())
            nodes += [Node(name, depth, cells, 0, slow_s[run[0]] * (len(run) == 1))] * len(run)
        for output, (own, unit) in zip(net.outputs, net.output_units, strict=True):
            if own == layer.name:
                nodes[unit] = Node(output, self.last, (first + unit,), 0, slow_s[unit])
        return nodes


def _strongest(
    weights: np.ndarray, sources: list[Node], targets: list[Node]
) -> Iterator[tuple[int, int]]:
    """Where the largest weight between each pair of nodes is, unless it is 0."""
    rows, columns = (np.unique([*map(id, k)], return_inverse=True)[1] for k in (sources, targets))
    order = np.argsort(-abs(weights), axis=None, kind="stable")[: np.count_nonzero(weights)]
    _, firsts = np.unique(np.add.outer(rows * len(targets), columns).flat[order], return_index=True)
    return (divmod(place, len(targets)) for place in order[np.sort(firsts)].tolist())
