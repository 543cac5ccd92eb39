"""A net at work: its wiring, lit by what passes along it. A policy shows only what it is given."""

import functools
import itertools
from collections import Counter

import numpy as np
import pygame

from ...agents.body.actions import ACTIONS
from ...agents.nets.architecture import Architecture
from ...envs import World
from ...envs.build.genomes import genes_of
from ...envs.build.groups import Cohort
from ...envs.drawing.colours import GOLD, PANEL, QUIET, TEXT, WELL, Colour, blend, ramp
from ...envs.drawing.pen import Pen, new_canvas
from ...envs.inspection import remembered
from .circuit import TIMES, Edge, Node, circuit_of, seconds
from .column import Column, fill_bar, heat_map

_SIGNED = ramp((110, 200, 255), (40, 90, 160), WELL, (190, 104, 40), (255, 220, 130))
_EXCITES, _INHIBITS = (255, 170, 70), (90, 180, 255)
_GUTTER, _MOST_ACTIONS = 62, 5
_ROW, _TWO_LINES, _ROOMY_ROW, _RADIUS, _RUN_WIDTH, _MARGIN = 13, 23, 32, 5, 26, 10  # in points
_MOST_EDGES, _FEW_EDGES, _MOST_WEIGHTS = 64, 30, 14
_FINE = 2  # the wires are drawn this much larger and then shrunk, which smooths them
_SELF_LOOP = (24, 14), (24, -20)
_ALONG = np.linspace(0, 1, 17)[:, None]


def draw_brain(column: Column, world: World, cohort: Cohort, number: int, height: float) -> None:
    """It takes at most `height`, with its heading."""
    assert cohort.architecture
    pen, net, animal = column.pen, cohort.architecture, world.animals[0, number]
    values, lags = remembered(world, cohort, number)
    values, hz = np.nan_to_num(values), float(animal["traits"]["activation_hz"])
    if cohort.name in world.needs.policy:
        _draw_policy(column, world, animal, values[:, : len(net.inputs)], lags)
        return
    genes = genes_of(world, cohort, animal["genome"][None]).tobytes()
    diagram = _diagram(pen, net, genes, tuple(lags), hz, column.area.width, int(height) - 48)
    column.heading("Its net", diagram.extent)
    diagram.draw(column.take(diagram.height), values)
    key = column.take(16)
    x = key.left
    for words, ink in ("excites", _EXCITES), ("inhibits", _INHIBITS), ("lit: in use", TEXT):
        x = pen.text(words, (x, key.top), 10, ink).right + pen.px(9)
    pen.text("(how long ago)   τ: how slow", key.topright, 10, QUIET, anchor="topright")


class _Diagram:
    """Where everything lies, in pixels from its corner. Signals run from left to right."""

    def __init__(
        self,
        pen: Pen,
        net: Architecture,
        genes: bytes,
        lags: tuple[int, ...],
        hz: float,
        width: int,
        height: int,
    ) -> None:
        rows = max((height - 2 * _MARGIN) // _ROW, 4)
        nodes, self._edges, links = circuit_of(
            net, np.frombuffer(genes, np.float32), lags, hz, rows, _MOST_EDGES
        )
        shown = sum(not np.isnan(edge.weight) for edge in self._edges)
        self.extent = (
            f"showing {shown} of " * (shown < links) + f"{links:,} link{'s' * (links != 1)}"
        )
        tallest = max(Counter(node.depth for node in nodes).values(), default=1)
        self.height = min(_ROW * rows, _ROOMY_ROW * (tallest + 1)) + 2 * _MARGIN
        self._pen, self._size = pen, (width, pen.px(self.height))
        self._boxes: dict[Node, pygame.Rect] = {}
        self._labels: list[tuple[str, pygame.Rect, Colour, bool]] = []  # True: it needs a backing
        self._place(_untangled(nodes, self._edges))
        self._paths = [self._path(edge) for edge in self._edges]
        self._strongest = float(np.nanmax([1e-9, *(abs(edge.weight) for edge in self._edges)]))
        self._label_edges(hz)
        self._wires = self._draw_wires()

    def draw(self, place: pygame.Rect, values: np.ndarray) -> None:
        """`values` is (activations ago, columns)."""
        pen, canvas = self._pen, self._pen.canvas
        canvas.blit(self._wires, place)
        for edge, path in zip(self._edges, self._paths, strict=True):
            signal = 1.0 if edge.cell < 0 else float(values[edge.lag, edge.cell])
            if (flow := abs(signal * edge.weight) / self._strongest) > 0.03:
                lit = _lit(edge.weight > 0, round(8 * min(flow, 1) ** 0.5))
                pygame.draw.aalines(canvas, lit, False, (path + place.topleft).tolist())
        shades = (128 + 127 * np.clip(values, -1, 1)).astype(int)
        for node, own in self._boxes.items():
            box = own.move(place.topleft)
            if len(node.cells) > 1:
                heat_map(pen, box, shades[node.lag, node.cells, None], _SIGNED)
                pygame.draw.rect(canvas, QUIET, box, 1)
            else:
                ink = _SIGNED[shades[node.lag, node.cells[0]] if node.cells else -1].tolist()
                pygame.draw.aacircle(canvas, QUIET, box.center, box.height / 2 + 1)
                pygame.draw.aacircle(canvas, ink, box.center, box.height / 2)
        for words, own, ink, backed in self._labels:
            box = own.move(place.topleft)
            if backed:
                canvas.fill(PANEL, box)
            pen.text(words, box.midleft, 10, ink, anchor="midleft", room=box.width)

    def _place(self, nodes: list[Node]) -> None:
        pen, (width, height) = self._pen, self._size
        columns = [list(each) for _, each in itertools.groupby(nodes, lambda node: node.depth)]
        if not columns:
            return
        roomy = len(columns[0]) * pen.px(_TWO_LINES) < height  # so products leave the wires more
        lines = {k: k.name.replace(TIMES, f"{TIMES}\n", roomy).split("\n", 1) for k in nodes}
        names = [
            max(pen.width(line.strip(), 10) for node in columns[end] for line in lines[node])
            for end in (0, -1)
        ]
        left, right = min(names[0], width * 0.48), min(names[1], width * 0.2)
        half = max(self._width(node) for node in columns[0]) / 2
        xs = np.linspace(left + pen.px(5) + half, width - right - pen.px(18), max(len(columns), 2))
        xs[-1] -= pen.px(14) * any(edge.source in columns[-1] for edge in self._edges)
        for own, x in zip(columns, xs[-len(columns) :], strict=True):
            ys = pen.px(_MARGIN) + (np.arange(len(own)) + 0.5) / len(own) * (
                height - 2 * pen.px(_MARGIN)
            )
            for node, y in zip(own, ys, strict=True):
                self._boxes[node] = box = pygame.Rect(0, 0, self._width(node), 2 * pen.px(_RADIUS))
                box.center = round(x), round(y)
                slow = f"τ {seconds(node.time_constant_s)}" * (node.time_constant_s > 0)
                if own is columns[-1]:
                    self._label(node.name, TEXT, right, midleft=(width - right, y))
                elif node.depth:
                    self._label(node.name, TEXT, pen.px(60), True, midtop=(x, box.bottom + 2))
                    slow *= not node.name or len(own) * pen.px(40) < height
                else:
                    for row, line in enumerate(lines[node]):
                        down = pen.px(10) * (row - (len(lines[node]) - 1) / 2)
                        self._label(line.strip(), TEXT, left, midright=(left, y + down))
                if len(own) * pen.px(_ROOMY_ROW) < height:
                    below = box.bottom + pen.px(14 if node.name and own is not columns[-1] else 2)
                    self._label(slow, QUIET, pen.px(60), True, midtop=(x, below))

    def _width(self, node: Node) -> int:
        return self._pen.px(_RUN_WIDTH if len(node.cells) > 1 else 2 * _RADIUS)

    def _label(
        self, words: str, ink: Colour, room: float, backed: bool = False, **at: tuple[float, float]
    ) -> bool:
        """One with a backing is left out if it would cover anything."""
        size = min(self._pen.width(words, 10), room), self._pen.px(11)
        box = pygame.Rect((0, 0), size).move_to(**at)
        taken = [*self._boxes.values(), *(label[1] for label in self._labels)]
        if not words or (backed and box.inflate(2, 0).collidelist(taken) >= 0):
            return False
        self._labels.append((words, box, ink, backed))
        return True

    def _path(self, edge: Edge) -> np.ndarray:
        """It swings out of the way of nodes, and so does any that doesn't lead to the right."""
        start, end = (np.array(self._boxes[k].center, float) for k in (edge.source, edge.target))
        unit, (across, down) = self._pen.unit, end - start
        start[0], apart = self._boxes[edge.source].right, unit * 9 * bool(edge.lag)
        if across > 0:  # a delayed one parts from any prompt one between the same two
            end[0] = self._boxes[edge.target].left
            pulls = np.array([(0.45, 0), (-0.45, 0)]) * (end[0] - start[0])
            pulls[:, 1] += apart * bool(edge.source.depth)
            others = [v for k, v in self._boxes.items() if k not in (edge.source, edge.target)]
            for swing in (0, -20, 20) if len(self._edges) <= _FEW_EDGES else ():
                path = _curve(start, end, pulls + np.array([0, unit * swing]))
                steps = itertools.pairwise(path.tolist())
                if not any(box.inflate(4, 4).clipline(*step) for step in steps for box in others):
                    return path
        elif across < 0:
            start[0], end[0] = self._boxes[edge.source].left, self._boxes[edge.target].right
            pulls = unit * np.array([(-22, -22), (22, -22)])
        else:
            end[0], out = start[0], unit * (13 if down < 0 else 22)
            pulls = np.array([(out, 0), (out, 0)]) if down else unit * np.array(_SELF_LOOP)
        return _curve(start, end, pulls)

    def _label_edges(self, hz: float) -> None:
        """The strongest get their weights, and any delay that their source's name doesn't tell."""
        pairs = list(zip(self._edges, self._paths, strict=True))[::-1]
        for rank, (edge, path) in enumerate(pairs):
            delayed = edge.source.depth and edge.lag > edge.loops
            told = rank < _MOST_WEIGHTS or len(pairs) <= _FEW_EDGES
            weight = f"{edge.weight:.2g}" * (told and abs(edge.weight) > self._strongest / 20)
            words = f"{weight} {f'({seconds(edge.lag / hz)})' * bool(delayed)}".strip()
            forks = sum(other.source == edge.source for other in self._edges) > 1
            spots = path[[8, 6, 10, 4] if edge.source.depth else [5, 6, 4, 8] if forks else [2, 4]]
            if edge.source == edge.target:
                spots = path[:1] - (self._pen.px(12), self._pen.px(17))
            for spot in spots.tolist() if rank < _FEW_EDGES else ():
                if self._label(words, _ink(edge), self._size[0], True, center=spot):
                    break

    def _draw_wires(self) -> pygame.Surface:
        sheet = new_canvas((_FINE * self._size[0], _FINE * self._size[1]))
        sheet.fill(PANEL)
        unit = _FINE * self._pen.unit
        for edge, path in zip(self._edges, self._paths, strict=True):
            share = np.nan_to_num(abs(edge.weight)) / self._strongest
            ink, points = blend(PANEL, _ink(edge), 0.25 + 0.25 * share), _FINE * (path + 0.5)
            pygame.draw.lines(sheet, ink, False, points.tolist(), round(unit * (0.8 + 3.4 * share)))
            if path[-1, 0] <= path[0, 0]:  # an arrow's head, where the direction isn't plain
                tip, back = complex(*points[-1]), complex(*(points[-2] - points[-1]))
                head = tip + 7 * unit * back / abs(back) * np.array([0, 1 + 0.45j, 1 - 0.45j])
                pygame.draw.polygon(sheet, _ink(edge), np.c_[head.real, head.imag].tolist())
        return pygame.transform.smoothscale(sheet, self._size)


_diagram = functools.lru_cache(2)(_Diagram)


def _untangled(nodes: list[Node], edges: list[Edge]) -> list[Node]:
    """With each column in the order of where its links lead, so that few cross."""
    heights: dict[Node, float] = {}
    columns = [list(each) for _, each in itertools.groupby(nodes, lambda node: node.depth)]

    def pull(node: Node) -> float:
        ahead = [edge for edge in edges if edge.source == node and edge.target in heights]
        weights = np.nan_to_num([edge.weight**2 for edge in ahead]) + 1e-9
        return float(weights @ [heights[k.target] for k in ahead] / weights.sum()) if ahead else 1.0

    for own in reversed(columns):
        own.sort(key=lambda node: round(pull(node), 3))
        heights |= {node: (row + 0.5) / len(own) for row, node in enumerate(own)}
    return [node for own in columns for node in own]


def _curve(start: np.ndarray, end: np.ndarray, pulls: np.ndarray) -> np.ndarray:
    """A cubic Bézier's points."""
    a, b, t = start + pulls[0], end + pulls[1], _ALONG
    return (1 - t) ** 3 * start + 3 * t * (1 - t) * ((1 - t) * a + t * b) + t**3 * end


def _ink(edge: Edge) -> Colour:
    return QUIET if np.isnan(edge.weight) else _EXCITES if edge.weight > 0 else _INHIBITS


@functools.cache
def _lit(excites: bool, eighths: int) -> Colour:
    ink = blend(_EXCITES if excites else _INHIBITS, TEXT, eighths / 16)
    return blend(PANEL, ink, 0.4 + 0.6 * eighths / 8)


def _draw_policy(
    column: Column, world: World, animal: np.void, inputs: np.ndarray, taps: list[int]
) -> None:
    pen, reach_s = column.pen, (len(inputs) - 1) / animal["traits"]["activation_hz"]
    column.heading("Its policy", f"▲ taps, up to {1000 * reach_s:.0f} ms ago")
    if inputs.size:
        place, marks = column.take(44, _GUTTER), column.take(12)
        pen.text("delay line", (column.area.left, place.centery), 11, QUIET, anchor="midleft")
        heat_map(pen, place, 128 + 127 * inputs[::-1, ::-1], _SIGNED)
        for lag in set(taps):
            x = place.right - (lag + 0.5) * place.width / len(inputs)
            pen.text("▲", (x, marks.top - 1), 9, GOLD, anchor="midtop")
    group, place = world.groups[animal["group"]], column.take(24, _GUTTER)
    names = [list(ACTIONS)[k] for k in group["actions"][: min(group["n_actions"], _MOST_ACTIONS)]]
    pen.text("actions", (column.area.left, place.top - 1), 11, QUIET)
    for k, name in enumerate(names):
        width = place.width // len(names)
        bar = pygame.Rect(place.left + k * width, place.top + 2, width - pen.px(6), pen.px(8))
        fill_bar(pen, bar, 0.5, 0.5 + float(animal["actions"][name]) / 2, GOLD)
        pen.text(name, bar.midbottom, 11, QUIET, anchor="midtop")
