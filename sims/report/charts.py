"""Small charts as inline SVG. Importing matplotlib would take longer than a short run."""

import itertools
import math
from collections.abc import Iterable, Mapping
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
from numpy.typing import ArrayLike

from ..figures import COLOURS, GREY
from .markup import element, figure

HALF, WIDE = 480, 1000  # widths at which text has its nominal size
WIDE_LEFT = 96  # room for names, and the same in all wide charts so that their axes line up
_RIGHT, _TOP, _BOTTOM = 16, 10, 42
Range = tuple[float, float]


class Chart:
    """Axes to draw on, in the data's units. `svg` is the result.

    Ticks are round numbers, unless given as a label for each place. Points with a NaN are left out.
    """

    def __init__(
        self,
        x: Range,
        y: Range,
        labels: tuple[str, str],
        *,
        size: tuple[float, float] = (HALF, 290),
        left: float = 62,
        x_ticks: Mapping[Any, str] | None = None,
        y_ticks: Mapping[Any, str] | None = None,
        grid: bool = True,
    ) -> None:
        self._x, self._y, (width, height) = x, y, size
        self._box = left, right, top, bottom = left, width - _RIGHT, _TOP, height - _BOTTOM
        self.svg = element(
            "svg", viewBox=f"0 0 {width:g} {height:g}", role="img", aria_label=" and ".join(labels)
        )
        for place, text in (_round_ticks(y, height / 55) if y_ticks is None else y_ticks).items():
            level = self._ys(place)
            self._add("text", text, x=left - 7, y=f"{level + 4:.1f}", text_anchor="end")
            if grid:
                self._add("path", d=f"M{left} {level:.1f}H{right}", class_="grid")
        for place, text in (_round_ticks(x, width / 85) if x_ticks is None else x_ticks).items():
            across = f"{self._xs(place):.1f}"
            self._add("text", text, x=across, y=bottom + 18, text_anchor="middle")
            self._add("path", d=f"M{across} {bottom}v4", class_="axis")
        self._add("path", d=f"M{left} {bottom}H{right}", class_="axis")
        self._add("text", labels[0], x=(left + right) / 2, y=height - 5, text_anchor="middle")
        turned = f"translate(11 {(top + bottom) / 2}) rotate(-90)"
        self._add("text", labels[1], transform=turned, text_anchor="middle")

    def line(self, x: ArrayLike, y: ArrayLike, colour: str, width: float = 1.8) -> None:
        points = [point for point, _ in itertools.groupby(self._points(x, y))]
        if len(points) > 1:
            self._stroke("M" + " ".join(points), colour, width)

    def dots(self, x: ArrayLike, y: ArrayLike, colour: str, size: float, alpha: float = 1) -> None:
        self._stroke("".join(f"M{p}h0" for p in self._points(x, y)), colour, size, opacity=alpha)

    def boxes(self, x: tuple[Any, Any], y: tuple[Any, Any], colour: str) -> None:
        """Rectangles from x[0] to x[1] and y[0] to y[1], cut to the axes but never to nothing."""
        left, right = (self._xs(np.clip(edge, *self._x)) for edge in x)
        edges = np.broadcast(left, np.maximum(right, left + 0.8), *map(self._ys, y))
        path = "".join(f"M{a:.1f} {c:.1f}H{b:.1f}V{d:.1f}H{a:.1f}z" for a, b, c, d in edges)
        self._add("path", d=path, fill=colour)

    def image(self, address: str) -> None:
        """A picture that fills the axes."""
        left, right, top, bottom = self._box
        shape = {"width": right - left, "height": bottom - top, "preserveAspectRatio": "none"}
        self._add("image", href=address, x=left, y=top, **shape)

    def level(self, y: float, label: str) -> None:
        """A dashed, named level, such as chance."""
        left, right, at = *self._box[:2], self._ys(y)
        self._stroke(f"M{left} {at:.1f}H{right}", GREY, 1, stroke_dasharray="5 4")
        self._add("text", label, x=right, y=f"{at - 5:.1f}", text_anchor="end", class_="halo")

    def _xs(self, x: Any) -> Any:
        return self._box[0] + (self._box[1] - self._box[0]) * _share(x, self._x)

    def _ys(self, y: Any) -> Any:
        return self._box[3] - (self._box[3] - self._box[2]) * _share(y, self._y)

    def _points(self, x: ArrayLike, y: ArrayLike) -> list[str]:
        pairs = np.broadcast(self._xs(x), self._ys(y))
        return [f"{a:.1f} {b:.1f}" for a, b in pairs if math.isfinite(a + b)]

    def _stroke(self, path: str, colour: str, width: float, **more: Any) -> None:
        if path:
            self._add("path", d=path, stroke=colour, stroke_width=width, class_="ink", **more)

    def _add(self, tag: str, *text: str, **attributes: Any) -> None:
        self.svg.append(element(tag, *text, **attributes))


def line_figure(
    title: str,
    lines: Mapping[str, tuple[ArrayLike, ArrayLike]],
    labels: tuple[str, str],
    caption: str = "",
    *,
    from_zero: bool = False,
    colours: Mapping[str, str] | None = None,
    wide: bool = False,
) -> Element:
    """A whole panel of named (x, y) curves."""
    xs, ys = zip(*lines.values(), strict=True)
    y_range = extent([*ys, 0] if from_zero else ys, from_zero=from_zero)
    size, left = ((WIDE, 190), WIDE_LEFT) if wide else ((HALF, 290), 62)
    chart = Chart(extent(xs, margin=0), y_range, labels, size=size, left=left)
    colours = {name: (colours or coloured(lines))[name] for name in lines}
    for name, (x, y) in lines.items():
        chart.line(x, y, colours[name])
        if np.size(x) <= 20:
            chart.dots(x, y, colours[name], 5)
    return figure(
        title, chart.svg, caption=caption, legend=colours if any(lines) else None, wide=wide
    )


def coloured(names: Iterable[str]) -> dict[str, str]:
    return dict(zip(names, itertools.cycle(COLOURS)))


def extent(arrays: Iterable[ArrayLike], margin: float = 0.06, from_zero: bool = False) -> Range:
    """A range that holds every finite value, and is never empty."""
    values = np.concatenate([np.ravel(each) for each in arrays], dtype=float)
    values = values[np.isfinite(values)]
    low, high = (values.min(), values.max()) if len(values) else (0, 0)
    room = margin * (high - low) if high - low > 1e-9 * abs(high) else abs(high) / 10 or 1
    return (low if from_zero else low - room), high + room


def _share(values: Any, limits: Range) -> Any:
    return (np.asarray(values, float) - limits[0]) / (limits[1] - limits[0])


def _round_ticks(limits: Range, most: float) -> dict[float, str]:
    low, high = limits
    rough = (high - low) / max(most, 2)
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if 1.3 * power * factor >= rough)
    counts = range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
    return {count * step: f"{count * step:,.10g}" for count in counts}
