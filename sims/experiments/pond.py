"""Does the pond last, do its late animals beat their ancestors, and does hearing matter to them?

Each seed runs one pond. Its survivors, and its founders, then each settle the same fresh worlds.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from ...core.errors import InputError
from ...core.random import spawn_seeds
from ...envs import Scenario, World, load_scenario
from ...envs.ecology.population import Stock
from ..figures import COLOURS, GREY, dots, panels
from ..runs.lineages import summed_tallies
from ..statistics import Estimate, Table, grouped, mean_interval, share_interval, where
from .study import Plan, Row, Study

if TYPE_CHECKING:
    from matplotlib.figure import Figure

GROUP = "critters"
GENERATIONS = 50
TRIALS, SETTLERS, TRIAL_S = 4, 48, 120
# Replayed, they hear as much sound as ever, but it comes from another world's animals.
CONDITIONS: dict[str, dict[str, Any]] = {
    "ancestors": {},
    "late": {},
    "deafened": {"deaf": True},
    "replayed": {"channel": "replayed"},
}
_LOOKS, _POOLED = 108, 4  # counts of a pond, and how many of them make one mean wait


def _rows(plan: Plan) -> Iterator[Row]:
    scenario = load_scenario(plan.scenario("pond"), {"run.worlds": 1})
    if GROUP not in scenario.living or not scenario.animals[GROUP].founders:
        raise InputError(f"animals.{GROUP}: the experiment needs some founders; raise their count")
    for seed in plan.seeds:
        founders, survivors, about = _live(load_scenario(scenario, {"run.seed": seed}))
        for condition, changes in CONDITIONS.items():
            stock = founders if condition == "ancestors" else survivors
            trial = _settle(scenario, stock, changes, seed, plan.threads)
            yield {"condition": condition, "seed": seed, **about, **trial}


def _live(scenario: Scenario) -> tuple[Stock, Stock, dict[str, Any]]:
    """The pond that `tungara run pond --seed` gives."""
    world = World(scenario, threads=1)
    assert world.ecology
    founders, looks = world.ecology.stock(GROUP), []
    for tick in np.linspace(0, scenario.ticks, _LOOKS + 1).round().astype(int).tolist():
        world.advance(tick - world.tick)
        census = world.ecology.census()[list(scenario.living).index(GROUP)]
        sums, _ = summed_tallies(world, GROUP)
        looks.append((census["alive"], census["generation"], *sums["ready_s"], *sums["matings"]))
    alive, generations, ready_s, matings = np.transpose(looks)
    met = np.diff(matings[::_POOLED])
    about = {
        "generations": np.nanmax(generations),
        "alive": alive[-1],
        "fewest": alive.min(),
        "activation_hz": census["traits"]["activation_hz"],
        "level_db": census["traits"]["level_db"],
        "course.time_s": np.linspace(0, scenario.run.seconds, _LOOKS + 1),
        "course.alive": alive,
        "course.wait_s": np.diff(ready_s[::_POOLED]) / np.where(met, met, np.nan),
    }
    return founders, world.ecology.stock(GROUP), about


def _settle(
    scenario: Scenario, stock: Stock, changes: dict[str, Any], seed: int, threads: int
) -> dict[str, float]:
    """Young born for each settler, and the time from being ready to mating, in fresh worlds."""
    if not len(stock.traits):
        return {"young": np.nan, "wait_s": np.nan}
    settlers = min(SETTLERS, scenario.animals[GROUP].count)
    own = {
        f"animals.{GROUP}.{key}": x for key, x in (changes | {"life.founders": settlers}).items()
    }
    world = World(load_scenario(scenario, own | {"run.worlds": TRIALS}), threads=threads)
    order = np.random.default_rng(seed).permutation(len(stock.traits))
    for each in filter(None, (world, world.twin)):
        assert each.ecology
        each.ecology.founders[GROUP] = Stock(stock.genes[order], stock.traits[order])
    world.reset(spawn_seeds(seed, TRIALS, stream=1))
    world.advance(round(TRIAL_S * scenario.world.tick_hz))
    sums = {key: values.sum() for key, values in summed_tallies(world, GROUP)[0].items()}
    return {
        "young": sums["offspring"] / (TRIALS * settlers),
        "wait_s": sums["ready_s"] / (sums["matings"] or np.nan),
    }


def _headlines(table: Table) -> dict[str, Estimate]:
    late, young = where(table, condition="late"), grouped(table, "young", "condition")
    lasted = (late["generations"] >= GENERATIONS) & (late["alive"] > 0)
    found = {
        f"survived_{GENERATIONS}_generations": share_interval(int(lasted.sum()), len(lasted)),
        "generations": mean_interval(late["generations"]),
    }
    for control in (name for name in young if name != "late" and "late" in young):
        seeds = min(len(young["late"]), len(young[control]))  # Ctrl-C can leave the last one short
        others = young[control][:seeds]
        found[f"late_over_{control}"] = mean_interval(
            young["late"][:seeds] / np.where(others, others, np.nan)
        )
    for condition, values in grouped(table, "wait_s", "condition").items():
        found[f"wait_s.{condition}"] = mean_interval(values, (0, np.inf))
    return found


def _draw(figure: "Figure", table: Table) -> None:
    numbers, waits, young, trial_waits = panels(figure, 2, 2)
    ponds = where(table, condition="ancestors")
    minutes = ponds["course.time_s"][0] / 60
    numbers.plot(minutes, ponds["course.alive"].T, color=COLOURS[0], alpha=0.5, linewidth=0.9)
    numbers.set(xlabel="Time (min)", ylabel="Alive", ylim=(0, None), title="Each seed's pond")
    middles = minutes[_POOLED // 2 :: _POOLED]
    waits.plot(middles, ponds["course.wait_s"].T, color=COLOURS[0], alpha=0.5, linewidth=0.9)
    waits.set(xlabel="Time (min)", ylabel="From ready to mated (s)", ylim=(0, None))
    colours = (GREY, *COLOURS)
    for axes, column, label in (
        (young, "young", f"Young born in {TRIAL_S} s, for each settler"),
        (trial_waits, "wait_s", "From ready to mated (s)"),
    ):
        dots(axes, grouped(table, column, "condition"), label, colours=colours)
        axes.set_ylim(0, None)
    young.set_title("Founders or survivors, settled in the same fresh worlds")


STUDY = Study(
    rows=_rows,
    columns={"condition": None, "seed": 0, "young": 3, "wait_s": 2, "generations": 1}
    | {"alive": 0, "fewest": 0, "activation_hz": 2, "level_db": 1},
    conditions=len(CONDITIONS),
    headlines=_headlines,
    draw=_draw,
    takes=("set", "threads"),
)
