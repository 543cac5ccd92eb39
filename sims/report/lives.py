"""The figures of the groups that are born and die, in world 0."""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from ...agents.nets.growth import COUNTS
from ..figures import COLOURS
from ..folders.names import LINEAGES, VOICE_SOUND, VOICES
from ..statistics import Table, number
from .charts import chart, line_figure
from .family import Genealogy, family
from .folder import Excerpt, Folder, thinned
from .markup import figure

_MOST_GROUPS, _MOST_TRAITS = 3, 8
_RATE_BINS, _TIME_BINS, _VALUE_BINS, _LEAST_IN_BIN = 60, 120, 60, 30
_COUNTED = {
    "links": "links in its net",
    "units": "hidden units",
    "taps": "delay taps",
    "loops": "links that feed back",
}
_CAUSES = ("starved", "aged", "eaten", "removed")


def living_groups(folder: Folder) -> dict[str, dict]:
    groups = folder.scenario.get("animals", {})
    return {name: group["life"] for name, group in groups.items() if "life" in group}


def census_of(folder: Path, name: str) -> Table | None:
    """One group's rows of population.csv, thinned. A run that is still going may end in mid-row."""
    own = re.compile(rf"0,[^,]*,{re.escape(name)},.*\n")
    return thinned(folder / "population.csv", lambda row: bool(own.match(row)))


def populations(folder: Folder) -> Iterator[Element]:
    if not (names := list(living_groups(folder))[:_MOST_GROUPS]):
        return
    sample = folder.spread_rows(LINEAGES)
    genealogy = Genealogy(folder) if sample else None
    voices = folder.rows(VOICES) if folder.has(VOICE_SOUND) else None
    for name in names:
        if not (census := census_of(folder.path, name)):
            continue
        traits = _evolving(folder.scenario["animals"][name], census)
        yield from family(folder, genealogy, name, traits, _of_group(voices, name))
        yield from (_cloud(name, trait, census, _of_group(sample, name)) for trait in traits)
        lines = {"alive": census["alive"], "founders' lines left": census["founder_lines"]}
        yield line_figure(
            f"Numbers: {name}",
            {label: (census["time_s"], values) for label, values in lines.items()},
            ("time (s)", "number"),
            "In world 0. A founder's line is its descendants by way of mothers alone.",
            from_zero=True,
        )
        yield from _deaths(name, census)


def _of_group(excerpt: Excerpt | None, name: str) -> Table | None:
    if not (excerpt and (rows := excerpt.columns["group"].astype(str) == name).any()):
        return None
    return {key: values[rows] for key, values in excerpt.columns.items()}


def _evolving(group: dict, census: Table) -> list[str]:
    """The columns of its inherited traits, and of the size of its net if that can grow."""
    named = (key for k in group["life"].get("traits", ()) for key in (k, f"parameters.{k}"))
    traits = [trait for trait in named if trait in census][:_MOST_TRAITS]
    return traits + [count for count in COUNTS if "growth" in group and count in census]


def _deaths(name: str, census: Table) -> Iterator[Element]:
    rows = np.unique(np.linspace(0, len(census["time_s"]) - 1, _RATE_BINS).round().astype(int))
    time_s = census["time_s"][rows]
    rates = {
        cause: ((time_s[1:] + time_s[:-1]) / 2, 60 * np.diff(census[cause][rows]) / np.diff(time_s))
        for cause in _CAUSES
        if census[cause][-1] > census[cause][0]
    }
    if rates:
        labels = "time (s)", "deaths a minute"
        yield line_figure(f"Deaths: {name}", rates, labels, "In world 0.", from_zero=True)


def _cloud(name: str, trait: str, census: Table, lives: Table | None) -> Element:
    """How a trait was spread among those born at each time, under the mean of the living."""
    from matplotlib.colors import to_rgba

    stop = np.flatnonzero(census["alive"]).max(initial=0) + 2  # they may have died out
    time_s, means = census["time_s"][:stop], census[trait][:stop]
    with chart(("time (s)", _COUNTED.get(trait, trait)), height=190) as (axes, svg):
        if lives and trait in lives and time_s[-1] > time_s[0]:
            values = lives[trait]
            low, high = np.quantile(values, [0.001, 0.999], method="nearest")
            if trait in COUNTS:
                edges = np.arange(low - 0.5, high + 1)
                axes.locator_params("y", integer=True, min_n_ticks=1)
            else:
                edges = np.histogram_bin_edges(values, _VALUE_BINS, (low, high))
            columns = int(np.clip(len(values) // _LEAST_IN_BIN, 1, _TIME_BINS))
            times_s = np.linspace(time_s[0], time_s[-1], columns + 1)
            counts, _, _ = np.histogram2d(values, lives["birth_s"], (edges, times_s))
            shades = (counts / counts.max(axis=0).clip(1)) ** 0.7
            colours = np.ones((*shades.shape, 4)) * to_rgba(COLOURS[0])
            colours[..., 3] = shades.round(1)
            extent = times_s[0], times_s[-1], edges[0], edges[-1]
            axes.imshow(colours[::-1], extent=extent, aspect="auto", interpolation="none")
            axes.use_sticky_edges = False
            axes.autoscale()
        axes.grid(False)
        axes.plot(time_s, means, c=COLOURS[1], lw=1.2)
    known = means[~np.isnan(means)]
    caption = f"The mean went from {number(known[0])} to {number(known[-1])}." if len(known) else ""
    legend = {"those born then": COLOURS[0]} if lives else {}
    legend |= {"the mean of the living, in world 0": COLOURS[1]}
    return figure(f"{trait}: {name}", svg, caption=caption, legend=legend)
