"""The figures of the groups that are born and die, in world 0."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from ..figures import COLOURS, GREY
from ..statistics import Table, where
from .charts import chart, line_figure, strokes
from .folder import Folder, thinned
from .markup import counted, figure

_MOST_GROUPS, _MOST_TRAITS = 3, 4
_MOST_DOTS, _MOST_LINKS, _RATE_BINS = 2500, 3000, 60
_CAUSES = ("starved", "aged", "eaten", "removed")


def living_groups(folder: Folder) -> dict[str, dict]:
    groups = folder.scenario.get("animals", {})
    return {name: group["life"] for name, group in groups.items() if "life" in group}


def census_of(folder: Path, name: str) -> Table | None:
    """One group's rows of population.csv, thinned. A run that is still going may end in mid-row."""
    own = re.compile(rf"0,[^,]*,{re.escape(name)},.*\n")
    return thinned(folder / "population.csv", lambda row: bool(own.match(row)))


def populations(folder: Folder) -> Iterator[Element]:
    for name, life in list(living_groups(folder).items())[:_MOST_GROUPS]:
        if not (census := census_of(folder.path, name)):
            continue
        time_s, traits = census["time_s"], list(life.get("traits", ()))[:_MOST_TRAITS]
        lines = {"alive": census["alive"], "founders' lines left": census["founder_lines"]}
        yield line_figure(
            f"Numbers: {name}",
            {label: (time_s, values) for label, values in lines.items()},
            ("time (s)", "number"),
            "In world 0. A founder's line is its descendants by way of mothers alone.",
            from_zero=True,
        )
        yield from _deaths(name, census)
        if lives := folder.last_rows("lineages.csv"):
            own = where(lives.columns, group=name)
            yield from (_family_tree(name, own, trait) for trait in traits[:2] if len(own["group"]))
        for trait in traits:
            curve = {"": (time_s, census[trait])}
            caption = "The mean of the living, in world 0."
            yield line_figure(f"{trait}: {name}", curve, ("time (s)", trait), caption)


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


def _family_tree(name: str, lives: Table, trait: str) -> Element:
    """Everyone by birth and trait, and the survivors' lines of mothers back through them."""
    birth_s, values = lives["birth_s"], lives[trait]
    rows = {animal: row for row, animal in enumerate(lives["animal"].tolist())}
    survivors = np.flatnonzero(np.isnan(lives["death_s"]))
    every, lines = -(-len(values) // _MOST_DOTS), []
    drawn: set[int] = set()
    for survivor in survivors.tolist():
        line = [survivor]
        while line[-1] not in drawn and len(drawn) < _MOST_LINKS:
            drawn.add(line[-1])
            if (mother := rows.get(lives["mother"][line[-1]])) is not None:
                line.append(mother)
        lines.append((birth_s[line], values[line]))
    with chart(("time of birth (s)", trait), wide=True) as (axes, svg):
        dot: Any = {"marker": "o", "ls": "", "mew": 0, "rasterized": True}
        axes.plot(birth_s[::every], values[::every], c=GREY, ms=3, alpha=0.25, **dot)
        strokes(axes, lines, c=COLOURS[0], lw=1.1)
        axes.plot(birth_s[survivors], values[survivors], c=COLOURS[1], ms=4, **dot)
        axes.set_xmargin(0.005)
    caption = f"The last {counted(len(values), 'individual')} of world 0"
    caption += f"; one in {every} of the dead is drawn." if every > 1 else "."
    legend = {"alive at the end": COLOURS[1], "their lines of mothers": COLOURS[0], "others": GREY}
    title = f"Lineages and {trait}: {name}"
    return figure(title, svg, caption=caption, legend=legend, wide=True)
