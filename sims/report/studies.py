"""The figures of evolutions, experiments and sweeps."""

import itertools
import math
from collections.abc import Iterator
from xml.etree.ElementTree import Element

import numpy as np

from ..figures import COLOURS
from ..folders import cell_name
from ..statistics import Estimate, Table, where
from .charts import Chart, coloured, extent, line_figure
from .folder import Folder
from .markup import clipped, counted, element, embedded, figure, table
from .sound import player, read_excerpt

_SOUND_S = 10
_MOST_PANELS, _MOST_LEVELS, _MOST_DOTS, _MOST_PICTURE_BYTES = 8, 16, 1000, 3_000_000
_TELLING = (  # the ends of metrics' names, most telling first
    *("score", "muted_score", "mating_success", "overlap_ratio", "call_rate_hz", "synchrony"),
    *("right", "choices", "right_choices", "food_s", "catches", "challenges", "mated_share"),
    *("distance_m", "activation_hz", "activations", "spent_j"),
)


def evolution(folder: Folder) -> Iterator[Element]:
    if not (history := folder.curves("history.csv")):
        return
    x = history.pop("generation")
    thinned = "" if x[-1] <= len(x) else f" These are {len(x)} of the generations, evenly spaced."
    fitness = [name for name in history if name.rpartition(".")[2] in ("best", "mean")]
    caption = f"On each generation's own episodes, so the best is partly luck.{thinned}"
    lines = {name: (x, history[name]) for name in fitness}
    yield line_figure("Fitness", lines, ("generation", "fitness"), caption)
    for name in [name for name in history if name not in (*fitness, "score")][:_MOST_PANELS]:
        is_rate, steady = name.endswith("activation_hz"), np.ptp(history[name]) == 0
        caption = "It did not change." if steady else "The population's median."
        title = "Activation rate" if name == "activation_hz" else name
        labels = "generation", "activations a second" if is_rate else name.rpartition(".")[2]
        yield line_figure(title, {"": (x, history[name])}, labels, caption, from_zero=is_rate)


def pictures(folder: Folder) -> Iterator[Element]:
    """The figures that an experiment drew for itself."""
    for path in sorted(folder.path.glob("*.png"))[:_MOST_PANELS]:
        if path.stat().st_size < _MOST_PICTURE_BYTES:
            title = "Results" if path.stem == "figure" else path.stem
            image = element("img", src=embedded("image/png", path.read_bytes()), alt=title)
            yield figure(title, image, wide=True)


def sounds(folder: Folder) -> Iterator[Element]:
    """The sounds that an experiment wrote."""
    for path in sorted(folder.path.glob("*.wav"))[:_MOST_PANELS]:
        y, sr = read_excerpt(path, (0, _SOUND_S))
        caption = f"Its first {_SOUND_S} s at most." if len(y) >= _SOUND_S * sr else ""
        yield figure(path.name, player(y, sr), caption=caption)


def sweep(folder: Folder) -> Iterator[Element]:
    """The setting with the most values runs along each panel, and the others make its colours."""
    vary = folder.summary["vary"] or {"scenario": ["as given"]}
    along = max(vary, key=lambda key: len(vary[key]))
    series = _series(vary, along)
    shown = sorted(itertools.chain(*series.values()))
    if not (means := folder.rows("means.csv", shown)):
        return
    results = folder.rows("results.csv", shown)
    dotted = results and results.whole and len(results.columns["seed"]) <= _MOST_DOTS
    caption = f"Means with 95% intervals{'; each small dot is a replicate' * bool(dotted)}."
    if len(shown) < (conditions := math.prod(map(len, vary.values()))):
        caption += f" These are {len(shown)} of {conditions:,} conditions; means.csv has them all."
    measures, legend = _telling(means.columns), coloured(series) if len(vary) > 1 else None
    for measure in measures:
        own = where(means.columns, measure=measure)
        replicates = results.columns if results and dotted else None
        chart = _panel(own, replicates, measure, series, along, vary[along][:_MOST_LEVELS])
        yield figure(measure, chart.svg, caption=caption * (measure == measures[0]), legend=legend)
    yield from _histories(folder, vary)
    rows = _rows(means.columns, vary, shown, measures[:4])
    listed = table(["condition", *vary, "n", *measures[:4]], rows)
    yield figure("Means and 95% intervals", listed, wide=True)


def failures(folder: Folder) -> Iterator[Element]:
    if failed := folder.summary.get("failures"):
        header = ["condition", "replicate", "seed", "error"]
        listed = table(header, ([str(each[key]) for key in header] for each in failed[:20]))
        title = f"{counted(folder.summary['failed'], 'cell')} failed"
        caption = "They are left out of the means. failures.csv lists them all."
        yield figure(title, listed, caption=caption, wide=True)


def _conditions(vary: dict[str, list[str]]) -> dict[int, dict[str, str]]:
    grid = itertools.product(*vary.values())
    return {n: dict(zip(vary, labels, strict=True)) for n, labels in enumerate(grid, 1)}


def _named(labels: dict[str, str]) -> str:
    short = {key.rpartition(".")[2]: label for key, label in labels.items()}
    return ", ".join(
        f"{k} {v}" for k, v in (short if len(short) == len(labels) else labels).items()
    )


def _series(vary: dict[str, list[str]], along: str) -> dict[str, list[int]]:
    """The conditions of each colour, as far as there are colours and room."""
    series: dict[str, list[int]] = {}
    for condition, labels in _conditions(vary).items():
        del labels[along]
        series.setdefault(_named(labels), []).append(condition)
    return {name: series[name][:_MOST_LEVELS] for name in list(series)[: len(COLOURS)]}


def _telling(means: Table) -> list[str]:
    names = list(dict.fromkeys(means["measure"].tolist()))
    ranked = [name for end in _TELLING for name in names if name.rpartition(".")[2] == end]
    distinct: dict[tuple, str] = {}
    for name in ranked:
        values = tuple(where(means, measure=name)["mean"])
        if distinct.get(values, "score") == "score":  # any other name says more
            distinct[values] = name
    moving = [name for values, name in distinct.items() if len(set(values)) > 1]
    return (moving or ranked)[:_MOST_PANELS]


def _panel(
    means: Table,
    replicates: Table | None,
    measure: str,
    series: dict[str, list[int]],
    along: str,
    levels: list[str],
) -> Chart:
    values = [means["mean"], means["ci_low"], means["ci_high"]]
    values += [replicates[measure]] if replicates else []
    against_chance = measure.endswith(".overlap_ratio")
    y = extent([*values, 1] if against_chance else values)
    ticks = {float(i): _short(level, 56 // len(levels)) for i, level in enumerate(levels)}
    chart = Chart((-0.5, len(levels) - 0.5), y, (along, ""), left=52, x_ticks=ticks)
    if against_chance:
        chart.level(1, "chance")
    ordered = all(level.lstrip("-").replace(".", "").isdigit() for level in levels)
    room = 0.6 / len(series)
    for index, (conditions, colour) in enumerate(zip(series.values(), COLOURS, strict=False)):
        own = np.isin(means["condition"], conditions)
        offset = room * (index - (len(series) - 1) / 2)
        x = np.searchsorted(conditions, means["condition"][own]) + offset
        if replicates:
            rows = np.isin(replicates["condition"], conditions)
            spread = (replicates["replicate"][rows] * 0.618 % 1 - 0.5) * room * 0.6
            places = np.searchsorted(conditions, replicates["condition"][rows]) + offset + spread
            chart.dots(places, replicates[measure][rows], colour, 4, 0.35)
        if ordered:
            chart.line(x, means["mean"][own], colour, 1.2)
        chart.whiskers(x, means["ci_low"][own], means["ci_high"][own], colour)
        chart.dots(x, means["mean"][own], colour, 8)
    return chart


def _short(label: str, most: int) -> str:
    """A path is known by its end."""
    return clipped(label if len(label) <= most else label.rpartition("/")[2], max(most, 4))


def _histories(folder: Folder, vary: dict[str, list[str]]) -> Iterator[Element]:
    conditions = list(_conditions(vary).items())[: len(COLOURS)]
    found = {_named(own): folder.curves(f"{cell_name(n, 1)}/history.csv") for n, own in conditions}
    which = "each condition" if len(found) < len(COLOURS) else "each of the first conditions"
    caption = f"The first replicate of {which}."
    for title, column in ("Mean fitness", "mean"), ("Activation rate", "activation_hz"):
        if lines := {name: (h["generation"], h[column]) for name, h in found.items() if h}:
            yield line_figure(title, lines, ("generation", column), caption)


def _rows(
    means: Table, vary: dict[str, list[str]], shown: list[int], measures: list[str]
) -> Iterator[list[str]]:
    conditions = _conditions(vary)
    for condition in shown:
        own = where(means, condition=condition)
        ends = zip(own["measure"], own["mean"], own["ci_low"], own["ci_high"], strict=True)
        found = {name: str(Estimate(*estimate)) for name, *estimate in ends}
        about = str(condition), *conditions[condition].values(), str(own["n"].max(initial=0))
        yield [*about, *(found.get(name, "") for name in measures)]
