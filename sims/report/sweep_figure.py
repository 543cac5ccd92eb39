"""A sweep's figure: a panel for each measure, with one varied setting along it."""

import itertools
import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ...core.errors import InputError, suggest
from ..figures import COLOURS, figure_file, log_scale, panels, reference
from ..folders import scored_groups
from ..statistics import Table, where
from .markup import clipped
from .wording import condition_label, measure_label, setting_label

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_USUAL_PANELS, _MOST_PANELS = 6, 12
_MOST_LEVELS, _MOST_TICKS = 100, 8
_LOGARITHMIC = 50  # the ratio of the largest value to the smallest
_MARKERS, _DODGE_POINTS, _PANEL_INCHES = "os^Dv<>", 6, (3.7, 3.1)
_TELLING = (  # the ends of metrics' names, most telling first
    *("score", "muted_score", "call_rate_hz", "overlap_ratio", "synchrony", "chose_share"),
    *("choice_latency_s", "mating_success", "mated_share", "alive", "right", "food_s", "catches"),
    *("challenges", "activation_hz", "choices", "distance_m", "spent_j"),
)


class Layout(NamedTuple):
    """As much of a grid as there are colours and room for."""

    along: str
    levels: list[str]
    series: dict[str, list[int]]  # each colour's name, and its condition at each level

    @property
    def conditions(self) -> list[int]:
        return sorted(itertools.chain(*self.series.values()))


def conditions_of(vary: dict[str, list[str]]) -> dict[int, dict[str, str]]:
    grid = itertools.product(*vary.values())
    return {n: dict(zip(vary, labels, strict=True)) for n, labels in enumerate(grid, 1)}


def layout_of(vary: dict[str, list[str]], along: str | None) -> Layout:
    """By default, along the setting with the most values. The others make the colours."""
    keys = _named(along, list(vary), "--along") if along else list(vary)
    along = max(keys, key=lambda key: len(vary[key]))
    series: dict[str, list[int]] = {}
    for condition, labels in conditions_of(vary).items():
        del labels[along]
        series.setdefault(condition_label(labels), []).append(condition)
    shown = {name: series[name][:_MOST_LEVELS] for name in list(series)[: len(COLOURS)]}
    return Layout(along, vary[along][:_MOST_LEVELS], shown)


def measures_of(means: Table, wanted: Sequence[str]) -> list[str]:
    """Those `wanted`; or else the most telling, less any that is flat or repeats another."""
    names = list(dict.fromkeys(means["measure"].tolist()))
    if wanted:
        chosen = dict.fromkeys(name for end in wanted for name in _named(end, names, "--measures"))
        if len(chosen) > _MOST_PANELS:
            raise InputError(f"--measures: that is {len(chosen)}, and {_MOST_PANELS} can be drawn")
        return list(chosen)
    if scored_groups(names) != [""]:
        names = [name for name in names if name not in ("score", "muted_score")]
    ranked = [name for end in _TELLING for name in names if name.rpartition(".")[2] == end]
    distinct: dict[tuple, str] = {}
    for name in ranked:
        if np.ptp(values := where(means, measure=name)["mean"]):
            # Any two measures that take one value besides 0 are proportional.
            scale = np.abs(values).max() if len(set(values) - {0}) > 1 else 1
            shape = tuple((values / scale).round(4))
            if distinct.get(shape, "score") == "score":  # any other name says more
                distinct[shape] = name
    moving = [name for name in ranked if name in distinct.values()]
    present = [name for name in ranked if where(means, measure=name)["mean"].any()]
    shown = moving or present or ranked
    ends = [name.rpartition(".")[2] for name in shown]
    # Or two kinds of males would take every panel, and leave none for their females.
    turns = [0 if end == "score" else ends[:k].count(end) for k, end in enumerate(ends)]
    return [shown[k] for k in sorted(np.argsort(turns, kind="stable")[:_USUAL_PANELS])]


def _named(word: str, names: list[str], option: str) -> list[str]:
    """A name stands for itself; and its end, for all that end so."""
    if found := [word] if word in names else [name for name in names if name.endswith(f".{word}")]:
        return found
    raise InputError(f"{option}: this sweep has no '{word}'; {suggest(word, names)}")


def draw(
    path: Path, layout: Layout, measures: list[str], means: Table, replicates: Table | None
) -> None:
    """Means with their intervals, and any `replicates` as small dots."""
    rows = math.ceil(len(measures) / 3)
    columns = math.ceil(len(measures) / rows)
    with figure_file(path) as figure:
        grid = panels(figure, columns, rows)
        for axes, measure in zip(grid, measures, strict=False):
            _panel(axes, layout, measure, where(means, measure=measure), replicates)
        for axes in grid[len(measures) :]:
            axes.remove()
        legend_rows = 0
        if len(layout.series) > 1:
            handles, names = grid[0].get_legend_handles_labels()
            across = max(int(columns * 56 / (max(map(len, names)) + 8)), 1)
            legend_rows = math.ceil(len(names) / across)
            across = math.ceil(len(names) / legend_rows)
            figure.legend(handles, names, loc="outside lower center", ncols=across)
        width, height = _PANEL_INCHES
        figure.set_size_inches(width * max(columns, 1.3), height * rows + 0.25 * legend_rows)
        figure.set_dpi(200)


def _panel(
    axes: "Axes", layout: Layout, measure: str, means: Table, replicates: Table | None
) -> None:
    from matplotlib.transforms import ScaledTranslation

    def shifted(points: float) -> Any:
        return axes.transData + ScaledTranslation(points / 72, 0, axes.figure.dpi_scale_trans)

    places, ordered = _x_axis(axes, layout)
    for index, (name, conditions) in enumerate(layout.series.items()):
        aside = _DODGE_POINTS * (index - (len(layout.series) - 1) / 2)
        style: Any = {"color": COLOURS[index], "transform": shifted(aside)}
        if replicates:
            own = np.isin(replicates["condition"], conditions)
            x = places[np.searchsorted(conditions, replicates["condition"][own])]
            y = replicates[measure][own]
            beside = style | {"transform": shifted(aside - _DODGE_POINTS / 2)}
            axes.plot(x, y, "o", alpha=0.35, markersize=2.5, mew=0, zorder=1, **beside)
            axes.update_datalim(np.column_stack([x, y]))
        own = np.isin(means["condition"], conditions)
        x = places[np.searchsorted(conditions, means["condition"][own])]
        order = np.argsort(x)
        x, (mean, *ends) = x[order], (means[k][own][order] for k in ("mean", "ci_low", "ci_high"))
        line = _MARKERS[index] + "-" * ordered
        axes.plot(x, mean, line, markersize=5, linewidth=1.2, label=clipped(name, 70), **style)
        gaps = np.full(len(x), np.nan)  # one line with gaps is far quicker than many
        axes.plot(np.repeat(x, 3), np.column_stack([*ends, gaps]).ravel(), linewidth=1.4, **style)
        for y in mean, *ends:  # a dodged line leaves the limits as they were
            axes.update_datalim(np.column_stack([x, y]))
    if measure.endswith(".overlap_ratio"):
        reference(axes, 1, "")
        axes.update_datalim([(places[0], 1.05)])
    axes.autoscale_view()
    owner, label = measure_label(measure)
    axes.set(title=owner, ylabel=label)


def _x_axis(axes: "Axes", layout: Layout) -> tuple[np.ndarray, bool]:
    """Each level's place, and whether the levels are numbers."""
    axes.set_xlabel(setting_label(layout.along))
    levels = layout.levels
    try:
        places = np.array(levels, float)
    except ValueError:
        names = [clipped(level.rpartition("/")[2], 24) for level in levels]
        names = names if len(set(names)) == len(names) else [f"…{each[-23:]}" for each in levels]
        crowded = len(names) * max(map(len, names)) > 40
        slant: Any = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
        axes.set_xticks(range(len(names)), names, **slant)
        axes.set_xlim(-0.5, len(names) - 0.5)
        return np.arange(len(names)), False
    if len(places) > 2 and 0 < _LOGARITHMIC * places.min() <= places.max():
        log_scale(axes, "x")
    if len(places) <= _MOST_TICKS:
        axes.set_xticks(places, levels)
    axes.set_xmargin(0.06 + 0.015 * len(layout.series))
    return places, True
