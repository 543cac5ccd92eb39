"""The panels' parts for groups that are born and die: numbers and traits over time, and kin."""

import numpy as np

from ...agents.genome import SPAN, Range
from ...envs import World
from ...envs.build.groups import Cohort
from ...envs.drawing.colours import GOLD, GOOD, LOVE, QUIET, TEXT, WELL, Colour
from ...envs.ecology.state import NOBODY
from .column import Column, curve
from .session import Session

_MOST_TRAITS, _GUTTER, _ROW = 3, 104, 27


def draw_population(column: Column, session: Session) -> None:
    """Of the first group that has a life."""
    world, history = session.world, session.chronicle.population
    if not (world.ecology and history) or column.room < 150:
        return
    now, cohort = world.ecology.census()[0], world.cohorts[history.name]
    generation = f"generation {now['generation']:.0f}" if now["alive"] else "died out"
    minutes = (world.tick / world.ear.tick_hz - history.since_s) / 60
    column.heading(f"The last {minutes:,.1f} minutes", f"{history.name}, {generation}")
    for key, label, colour in ("alive", "alive", GOOD), ("founder_lines", "founders' lines", LOVE):
        values = np.append(history.of(key), now[key])
        _draw_course(column, label, values / max(values.max(), 1), colour, f"{now[key]}")
    for trait in list(cohort.heritable)[:_MOST_TRAITS]:
        values = np.append(history.of(trait), now["traits"][trait])
        known = values[~np.isnan(values)]
        if len(known) and column.room > 90:
            shares = (values - known.min() + 1e-9) / (np.ptp(known) + 2e-9)
            _draw_course(column, f"mean {trait}", shares, GOLD, f"{known[-1]:.3g}")


def _draw_course(column: Column, label: str, shares: np.ndarray, ink: Colour, now: str) -> None:
    pen, place = column.pen, column.take(_ROW, _GUTTER + 14)
    at, room = (column.area.left, place.centery), pen.px(_GUTTER + 12)
    pen.text(label, at, 11, QUIET, anchor="midleft", room=room)
    pen.text(now, place.midright, 12, TEXT, anchor="midright")
    place.width -= pen.px(38)
    pen.canvas.fill(WELL, place)
    curve(pen, place, shares, ink)
    column.take(3)


def draw_kin(column: Column, world: World, cohort: Cohort, number: int) -> None:
    if not (world.ecology and cohort.life):
        return
    who, animal = world.ecology.individuals[0, number], world.animals[0, number]
    column.heading(f"Generation {who['generation']}", "B saves its brain")
    parents = " and ".join(str(who[k]) for k in ("mother", "father") if who[k] != NOBODY)
    origin = (
        f"Born to {parents}, in the line of founder {who['founder']}" if parents else "A founder"
    )
    column.paragraph(f"{origin}. It has borne {animal['tallies']['offspring']:.0f} young.", most=2)
    age_s = animal["tallies"]["alive_s"]
    column.meter("Age", age_s / cohort.life.lifespan_s, GOOD, f"{age_s:.0f} s")
    others = [trait for trait in cohort.heritable if trait != "activation_hz"]  # that has its meter
    for trait in others[:_MOST_TRAITS]:
        value = animal["traits"][trait]
        share = Range.of_trait(trait, *cohort.heritable[trait]).encode(value) / SPAN
        column.meter(trait, share, GOLD, f"{value:.3g}")
