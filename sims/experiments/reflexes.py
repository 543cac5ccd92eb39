"""Males with four kinds of escape reflex share a chorus, and a bat hunts them."""

import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ...agents.reflexes import REFLEX_FOLDER, read_reflex
from ...core.errors import InputError
from ...core.files import find, read_text
from ...envs import Scenario, World, load_scenario
from ..figures import COLOURS, dots, panels
from ..statistics import Estimate, Table, grouped, mean_interval, where
from .study import Plan, Row, Study

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PONDS = 8  # for each seed
KINDS = {
    "reflex": "reflex",
    "none": "no reflex",
    "always": "always fleeing",
    "shuffled": "shuffled rules",
}
BATS = ("hearing", "deaf")
ALWAYS_FLEEING = Path(__file__).with_name("always-fleeing.fll")
_CONCLUSIONS = re.compile(r"^(\s*rule\s*:[^#\n]*?\bthen\b)(.*)$", re.MULTILINE)
_SHARE = (0.0, 1.0)


def shuffled_rules(text: str, rng: np.random.Generator) -> str:
    """A rule file in which every rule has the conclusions of another."""
    conclusions = [then for _, then in _CONCLUSIONS.findall(text)]
    order = own = np.arange(len(conclusions))
    while len(own) > 1 and (order == own).any():
        order = rng.permutation(own)
    dealt = iter(order)
    return _CONCLUSIONS.sub(lambda rule: rule[1] + conclusions[next(dealt)], text)


def _reflexes_by_kind(own: tuple[str, ...], seed: int, scratch: Path) -> dict[str, tuple[str, ...]]:
    escapes = [name for name in own if "threat" in read_reflex(name).inputs]
    if not escapes:
        raise InputError("animals.males.reflexes: none reads the sense 'threat'; add one that does")
    rng, swapped = np.random.default_rng(seed), {}
    for number, name in enumerate(escapes):
        text = read_text(find(name, REFLEX_FOLDER, "reflex", ".fll"))
        if len(_CONCLUSIONS.findall(text)) < 2:
            raise InputError(f"{name}: shuffling needs at least two rules; add one, or split one")
        swapped[name] = str(path := scratch / f"{seed}-{number}.fll")
        path.write_text(shuffled_rules(text, rng), encoding="utf-8")
    return {
        "reflex": own,
        "none": tuple(name for name in own if name not in escapes),
        "always": (*own, str(ALWAYS_FLEEING)),
        "shuffled": tuple(swapped.get(name, name) for name in own),
    }


def _divided(scenario: Scenario, reflexes: dict[str, tuple[str, ...]]) -> Scenario:
    """The scenario with its males split into equal groups, one for each kind."""
    others = dict(scenario.animals)
    males = others.pop("males")
    if not (males.scattered and males.count and males.count % len(KINDS) == 0):
        raise InputError(f"animals.males: give a random layout, and a multiple of {len(KINDS)}")
    count = males.count // len(KINDS)
    kinds = {k: males.model_copy(update={"count": count, "reflexes": reflexes[k]}) for k in KINDS}
    others["bats"] = others["bats"].model_copy(update={"reaches": tuple(KINDS)})
    task = scenario.task.model_copy(update={"groups": tuple(KINDS)})
    return scenario.model_copy(update={"animals": kinds | others, "task": task})


def _night(scenario: Scenario, threads: int) -> Iterator[Row]:
    world = World(scenario, threads=threads)
    world.advance(scenario.ticks)
    bats = world.tallies[:, world.cohorts["bats"].numbers]
    per_100_m = 100 * bats["catches"].sum() / (bats["distance_m"].sum() or np.nan)
    for kind in KINDS:
        males = world.tallies[:, world.cohorts[kind].numbers]
        yield {
            "males": kind,
            "survival": 1 - males["caught"].mean(),
            "matings": males["chosen"].mean(),
            "calls": males["calls"].mean(),
            "bat_catches": bats["catches"].sum() / PONDS,
            "bat_catches_per_100_m": per_100_m,
        }


def _rows(plan: Plan) -> Iterator[Row]:
    given = plan.scenario("bats", {"run.worlds": PONDS, "animals.bats.deaf": False})
    with tempfile.TemporaryDirectory() as scratch:
        for seed in plan.seeds:
            reflexes = _reflexes_by_kind(given.animals["males"].reflexes, seed, Path(scratch))
            for bat in BATS:
                night = load_scenario(given, {"run.seed": seed, "animals.bats.deaf": bat == "deaf"})
                for row in _night(_divided(night, reflexes), plan.threads):
                    yield {"bat": bat, "seed": seed, **row}


def _headlines(table: Table) -> dict[str, Estimate]:
    found = {}
    for measure, bounds in ("survival", _SHARE), ("matings", (0.0, np.inf)):
        by_kind = grouped(where(table, bat="hearing"), measure, "males")
        for kind in KINDS:
            found[f"{measure}.{kind}"] = mean_interval(by_kind[kind], bounds)
        for kind in list(KINDS)[1:]:
            gain = by_kind["reflex"] - by_kind[kind]
            found[f"{measure}.reflex_minus_{kind}"] = mean_interval(gain)
    for measure in "catches", "catches_per_100_m":
        for bat, values in grouped(where(table, males="reflex"), f"bat_{measure}", "bat").items():
            found[f"{bat}_bat.{measure}"] = mean_interval(values, (0.0, np.inf))
    return found


def _draw(figure: "Figure", table: Table) -> None:
    survival, matings, hunt = panels(figure, 3)
    rows = {name: where(table, bat="hearing", males=kind) for kind, name in KINDS.items()}
    alive = {name: 100 * each["survival"] for name, each in rows.items()}
    dots(survival, alive, "Males alive at the end (%)", bounds=(0, 100))
    dots(matings, {name: each["matings"] for name, each in rows.items()}, "Matings per male")
    catches = grouped(where(table, males="reflex"), "bat_catches_per_100_m", "bat")
    dots(hunt, catches, "Catches per 100 m flown", colours=COLOURS[4:])
    survival.set(title="Survival, with a hearing bat", ylim=(0, 103))
    matings.set(title="Matings, with a hearing bat", ylim=(0, None))
    hunt.set(title="The bat", ylim=(0, None))


STUDY = Study(
    rows=_rows,
    columns={"bat": None, "males": None, "seed": 0}
    | dict.fromkeys(["survival", "matings", "calls", "bat_catches", "bat_catches_per_100_m"], 4),
    conditions=len(BATS) * len(KINDS),
    headlines=_headlines,
    draw=_draw,
    takes=("set", "threads"),
)
