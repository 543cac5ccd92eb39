"""The figures of a run. All but the phases are of world 0."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

import numpy as np

from ..figures import GREY
from .charts import HALF, WIDE, WIDE_LEFT, Chart, Range, coloured, extent, line_figure
from .folder import Folder
from .markup import clipped, counted, figure
from .sound import sound_figure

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
    names = {place: clipped(str(row[0]), 11) for place, row in enumerate(rows)}
    size = WIDE, 52 + len(rows) * np.clip(280 // len(rows), 13, 34)
    chart = Chart(
        span_s,
        (len(rows) - 0.4, -0.6),
        ("time (s)", "caller"),
        size=size,
        left=WIDE_LEFT,
        y_ticks=names,
    )
    colours, most = _colours(folder), _MOST_BARS // len(rows)
    for place, (_, groups, start_s, end_s) in enumerate(rows):
        colour = colours.get(str(groups[0]), GREY)
        chart.boxes((start_s[:most], end_s[:most]), (place - 0.36, place + 0.36), colour)
    caption = f"{_of(folder, span_s)}, as timed at each caller."
    if callers > len(rows):
        caption += f" These are the first {len(rows)} of {callers:,} callers."
    if any(len(row[2]) > most for row in rows):
        caption += f" Only each one's first {most} calls are drawn."
    if not folder.has("audio.wav"):
        caption += " Run with --audio for the sound and its spectrogram."
    legend = {str(row[1][0]): colours.get(str(row[1][0]), GREY) for row in rows}
    yield figure("Who called when", chart.svg, caption=caption, legend=legend, wide=True)


def phases(folder: Folder) -> Iterator[Element]:
    for name, counts in list(folder.summary.get("phase_counts", {}).items())[:_MOST_GROUPS]:
        shares, step = 100 * np.append(counts, counts[0]) / sum(counts), 360 / len(counts)
        middles, chance = step * np.arange(len(shares)), 100 / len(counts)
        chart = Chart(
            (0, 360),
            extent([shares, 0, 1.5 * chance], from_zero=True),
            ("phase in the neighbour's cycle", "share of calls (%)"),
            x_ticks={angle: f"{angle}°" for angle in range(0, 361, 90)},
        )
        edges = middles - 0.45 * step, middles + 0.45 * step
        chart.boxes(edges, (0, shares), _colours(folder).get(name, GREY))
        chart.level(chance, "")
        caption = "0° is synchrony and 180° alternation; the dashed line is chance. "
        caption += f"{counted(sum(counts), 'phase')}, of all worlds."
        yield figure(f"Phase between neighbours: {name}", chart.svg, caption=caption)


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
    chart, colours, legend = _map(folder.scenario["world"]), _colours(folder), {}
    starts, taken = animals.columns, folder.rows("tracks.csv")
    places = taken.columns if taken else starts
    # At random, since every nth animal of a grid would make stripes.
    chosen = np.sort(np.random.default_rng(0).permutation(len(starts["animal"]))[:_MOST_TRACKS])
    most, until_s = _MOST_POINTS // len(chosen), np.inf
    ends: list[tuple] = []
    for animal, group in zip(starts["animal"][chosen], starts["group"][chosen], strict=True):
        own = np.flatnonzero(places["animal"] == animal)
        own = own[np.diff(places["x_m"][own] + 1j * places["y_m"][own], prepend=np.nan) != 0]
        if len(own) > most:
            until_s = min(until_s, places["time_s"][own[most]])
        x, y = places["x_m"][own[:most]], places["y_m"][own[:most]]
        legend[str(group)] = colour = colours.get(str(group), GREY)
        chart.line(x, y, colour, 1.1)
        ends.append((len(own) == 1, x[-1:], y[-1:], colour))
    # One that stayed goes on top, and smaller, so that it shows among those that came to it.
    for stayed, x, y, colour in sorted(ends, key=lambda end: end[0]):
        chart.dots(x, y, colour, (7 if stayed else 11) * (1 if len(chosen) < 100 else 0.45))
    if played := folder.rows("playbacks.csv"):
        for name, row in zip(*np.unique(played.columns["speaker"], True), strict=True):
            legend[str(name)] = colour = colours.get(str(name), GREY)
            for ink, size in (colour, 15), ("white", 6):
                chart.dots(played.columns["x_m"][row], played.columns["y_m"][row], ink, size)
    until_s = min(until_s, _listed_until(folder, "tracks.csv", "time_s"))
    caption = f"{_of(folder, (0, until_s))}. Dots are where they ended" if taken else "At the start"
    caption += ", and rings are speakers." if played else "."
    if len(chosen) < len(starts["animal"]):
        caption += f" These are {len(chosen)} of the animals."
    yield figure("Tracks" if taken else "Places", chart.svg, caption=caption, legend=legend)


def _map(world: dict) -> Chart:
    """The ground, to one scale both ways."""
    (width, height), bank = world["size_m"], world["bank_m"]
    across, tall = HALF - 78, float(np.clip((HALF - 78) * height / width, 120, 280))
    per_m = min(across / width, tall / height)
    x, y = (
        (side / 2 - room / per_m / 2, side / 2 + room / per_m / 2)
        for side, room in ((width, across), (height, tall))
    )
    chart = Chart(x, y, ("x (m)", "y (m)"), size=(HALF, tall + 52), grid=False)
    chart.boxes((0, width), (0, height), _LAND)
    if world["ground"] == "water" and 2 * bank < min(width, height):
        chart.boxes((bank, width - bank), (bank, height - bank), _WATER)
    return chart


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
