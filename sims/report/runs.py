"""The figures of a run. All but the phases are of world 0."""

from collections.abc import Iterator
from typing import TYPE_CHECKING
from xml.etree.ElementTree import Element

import numpy as np

from ..figures import GREY
from .charts import chart, coloured, line_figure, strokes
from .folder import Folder
from .markup import clipped, counted, figure
from .sound import Range, sound_figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes

EXCERPT_S = 15.0
_MOST_ROWS, _MOST_BARS, _MOST_GROUPS = 40, 4000, 4
_MOST_TRACKS, _MOST_POINTS = 400, 12_000
_LAND, _WATER = "#e9eddc", "#dcebf3"


def sound(folder: Folder) -> Iterator[Element]:
    span_s = _excerpt(folder)
    if folder.has("audio.wav") and span_s[1] > span_s[0]:
        high_hz, of = folder.scenario["world"]["high_hz"], _of(folder, span_s)
        yield sound_figure(folder.path / "audio.wav", span_s, high_hz, of)


def raster(folder: Folder) -> Iterator[Element]:
    span_s = _excerpt(folder)
    rows: list[tuple] = []
    for file, who, group in (
        ("playbacks.csv", "speaker", "speaker"),
        ("calls.csv", "animal", "group"),
    ):
        if excerpt := folder.rows(file):
            calls = excerpt.columns
            shown = (calls["end_s"] > span_s[0]) & (calls["start_s"] < span_s[1])
            for caller in np.unique(calls[who][shown]):
                own = shown & (calls[who] == caller) if len(rows) < _MOST_ROWS else slice(0)
                rows.append((caller, calls[group][own], calls["start_s"][own], calls["end_s"][own]))
    if not rows or span_s[1] <= span_s[0]:
        return
    callers, rows = len(rows), rows[:_MOST_ROWS]
    colours, most = _colours(folder), _MOST_BARS // len(rows)
    pitch, least_s = np.clip(280 // len(rows), 13, 34), (span_s[1] - span_s[0]) / 1000
    with chart(("time (s)", "caller"), wide=True, height=len(rows) * pitch) as (axes, svg):
        for place, (_, groups, start_s, end_s) in enumerate(rows):
            bars = np.c_[start_s, np.maximum(end_s, start_s + least_s)][:most]
            style = {"c": colours.get(str(groups[0]), GREY), "solid_capstyle": "butt"}
            strokes(axes, [(bar, (place, place)) for bar in bars], lw=0.7 * pitch, **style)
        axes.set_yticks(range(len(rows)), [clipped(str(row[0]), 11) for row in rows])
        axes.set(xlim=span_s, ylim=(len(rows) - 0.4, -0.6))
    caption = f"{_of(folder, span_s)}, as timed at each caller."
    if callers > len(rows):
        caption += f" These are the first {len(rows)} of {callers:,} callers."
    if any(len(row[2]) > most for row in rows):
        caption += f" Only each one's first {most} calls are drawn."
    if not folder.has("audio.wav"):
        caption += " Run with --audio for the sound and its spectrogram."
    legend = {str(row[1][0]): colours.get(str(row[1][0]), GREY) for row in rows}
    yield figure("Who called when", svg, caption=caption, legend=legend, wide=True)


def phases(folder: Folder) -> Iterator[Element]:
    for name, counts in list(folder.summary.get("phase_counts", {}).items())[:_MOST_GROUPS]:
        shares, step = 100 * np.append(counts, counts[0]) / sum(counts), 360 / len(counts)
        with chart(("phase in the neighbour's cycle", "share of calls (%)")) as (axes, svg):
            colour, chance = _colours(folder).get(name, GREY), 100 / len(counts)
            axes.bar(step * np.arange(len(shares)), shares, 0.9 * step, color=colour)
            axes.axhline(chance, c=GREY, ls="--", lw=1)
            axes.set_xticks(angles := range(0, 361, 90), [f"{angle}°" for angle in angles])
            axes.set(xlim=(0, 360), ylim=(0, 1.06 * max(*shares, 1.5 * chance)))
        caption = "0° is synchrony and 180° alternation; the dashed line is chance. "
        caption += f"{counted(sum(counts), 'phase')}, of all worlds."
        yield figure(f"Phase between neighbours: {name}", svg, caption=caption)


def call_rates(folder: Folder) -> Iterator[Element]:
    calls, until_s = folder.rows("calls.csv"), _listed_until(folder, "calls.csv", "start_s")
    if not calls or (bins := min(len(calls.columns["start_s"]) // 30, 60)) < 3 or not until_s:
        return
    edges, lines = np.linspace(0, until_s, bins + 1), {}
    for name, group in folder.scenario["animals"].items():
        starts = calls.columns["start_s"][calls.columns["group"] == name]
        if len(starts) and "life" not in group:
            rates = np.histogram(starts, edges)[0] / edges[1] / group["count"]
            lines[name] = np.repeat(edges, 2)[1:-1], np.repeat(rates, 2)
    caption = f"{_of(folder, (0, until_s))}, in steps of {edges[1]:.3g} s."
    labels, colours = ("time (s)", "calls a second, each"), _colours(folder)
    if lines:
        yield line_figure(
            "Call rate", lines, labels, caption, from_zero=True, colours=colours, wide=True
        )


def tracks(folder: Folder) -> Iterator[Element]:
    if folder.has("population.csv") and not folder.has("tracks.csv"):
        return  # they were born at all times, so there is no start to show
    if not (animals := folder.rows("animals.csv")):
        return
    colours, legend = _colours(folder), {}
    starts, taken = animals.columns, folder.rows("tracks.csv")
    places = taken.columns if taken else starts
    # At random, since every nth animal of a grid would make stripes.
    chosen = np.sort(np.random.default_rng(0).permutation(len(starts["animal"]))[:_MOST_TRACKS])
    most, until_s = _MOST_POINTS // len(chosen), np.inf
    paths: dict[tuple[bool, str], list[tuple]] = {}  # by whether they stayed, and their colour
    for animal, group in zip(starts["animal"][chosen], starts["group"][chosen], strict=True):
        own = np.flatnonzero(places["animal"] == animal)
        own = own[np.diff(places["x_m"][own] + 1j * places["y_m"][own], prepend=np.nan) != 0]
        if len(own) > most:
            until_s = min(until_s, places["time_s"][own[most]])
        x, y = places["x_m"][own[:most]], places["y_m"][own[:most]]
        legend[str(group)] = colour = colours.get(str(group), GREY)
        paths.setdefault((len(own) == 1, colour), []).append((x, y))
    width, height = folder.scenario["world"]["size_m"]
    with chart(("x (m)", "y (m)"), height=np.clip(400 * height / width, 120, 280)) as (axes, svg):
        _ground(axes, folder.scenario["world"])
        # One that stayed goes on top, and smaller, so that it shows among those that came to it.
        for (stayed, colour), lines in sorted(paths.items()):
            strokes(axes, lines, c=colour, lw=1.1, zorder=1)
            size = (7 if stayed else 11) * (1 if len(chosen) < 100 else 0.45)
            ends = np.transpose([(x[-1], y[-1]) for x, y in lines])
            axes.plot(*ends, "o", c=colour, ms=size, mew=0, clip_on=False)
        if played := folder.rows("playbacks.csv"):
            for name, row in zip(*np.unique(played.columns["speaker"], True), strict=True):
                legend[str(name)] = colour = colours.get(str(name), GREY)
                place = played.columns["x_m"][row], played.columns["y_m"][row]
                axes.plot(*place, "o", c=colour, mfc="white", ms=10, mew=4.5, clip_on=False)
    until_s = min(until_s, _listed_until(folder, "tracks.csv", "time_s"))
    caption = f"{_of(folder, (0, until_s))}. Dots are where they ended" if taken else "At the start"
    caption += ", and rings are speakers." if played else "."
    if len(chosen) < len(starts["animal"]):
        caption += f" These are {len(chosen)} of the animals."
    yield figure("Tracks" if taken else "Places", svg, caption=caption, legend=legend)


def _ground(axes: "Axes", world: dict) -> None:
    """To one scale both ways."""
    (width, height), bank = world["size_m"], world["bank_m"]
    axes.set(xlim=(0, width), ylim=(0, height), aspect="equal", anchor="S", facecolor=_LAND)
    axes.grid(False)
    if world["ground"] == "water" and 2 * bank < min(width, height):
        axes.fill_between((bank, width - bank), bank, height - bank, fc=_WATER, zorder=0)


def _colours(folder: Folder) -> dict[str, str]:
    return coloured([*folder.scenario.get("animals", ()), *folder.scenario.get("speakers", ())])


def _listed_until(folder: Folder, name: str, column: str) -> float:
    """The time up to which the excerpt of a table is whole."""
    rows = folder.rows(name)
    return rows.columns[column][-1] if rows and not rows.whole else folder.summary.get("seconds", 0)


def _excerpt(folder: Folder) -> Range:
    """From the second in which anything first sounds."""
    tables = [rows for name in ("calls.csv", "playbacks.csv") if (rows := folder.rows(name))]
    first_s = min((rows.columns["start_s"].min() for rows in tables), default=0)
    until_s = _listed_until(folder, "calls.csv", "start_s") or folder.summary.get("seconds", 0)
    start_s = max(0, min(np.floor(first_s), until_s - EXCERPT_S))
    return start_s, min(start_s + EXCERPT_S, until_s)


def _of(folder: Folder, span_s: Range) -> str:
    """Says how much of the run is shown."""
    seconds, worlds = folder.summary["seconds"], folder.summary.get("worlds", 1)
    part = f"From {span_s[0]:,.6g} to {span_s[1]:,.6g} s of {seconds:,.6g} s"
    whole = span_s[1] - span_s[0] >= seconds
    return ("The whole run" if whole else part) + (", in world 0" if worlds > 1 else "")
