"""Bullfrogs get used to their neighbours. Then one moves, or a stranger comes."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from ...core.errors import InputError
from ...envs import Needs, Scenario, World, load_scenario
from ...envs.config.intervention_schema import Intervention
from ...envs.engine.events import CHALLENGE, TOLERANCE
from ..figures import dots, panels, reference
from ..statistics import Estimate, Table, grouped, mean_interval, where
from .study import Plan, Row, Study

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PONDS = 16  # for each seed
SETTLE_S, TEST_S = 120, 60
MEMORIES: dict[str, dict[str, float]] = {
    "intact": {},
    "off": {"animals.males.parameters.habituation": 0},
    "shuffled": {"animals.males.parameters.shuffled": True},
}
CALLERS = {
    "home": "neighbour at home",
    "moved": "neighbour moved",
    "stranger": "stranger, new place",
    "usurper": "stranger, taking over",
}
_CLEAR_M = 2.0  # a new place is at least this far from every home
_UNDER_WAY_S = 1.0  # calls that end this soon after the change may have begun before it
_SHARE = (0.0, 1.0)


def _with_stranger(scenario: Scenario) -> Scenario:
    """One more male from the same population, numbered last."""
    males = scenario.animals["males"]
    if males.count < 2:
        raise InputError(f"animals.males.count is {males.count}: neighbours need at least 2")
    stranger = males.model_copy(update={"count": 1, "positions_m": ((0.0, 0.0),)})
    return scenario.model_copy(update={"animals": {"males": males, "stranger": stranger}})


def _new_places(world: World) -> np.ndarray:
    """For each pond, the first random place that is clear of every home, or else the clearest."""
    rng, homes = np.random.default_rng(world.seed), world.positions_m[:, None, :-1]
    tries = rng.uniform(0, world.scenario.world.size_m, (PONDS, 50, 2))
    room_m = np.linalg.norm(tries[:, :, None] - homes, axis=-1).min(-1)
    return tries[np.arange(PONDS), np.minimum(room_m, _CLEAR_M).argmax(1)]


def _change(world: World, caller: str) -> int:
    """Make the change. Returns the number of the male whose calls are now in question."""
    number = 0 if caller in ("home", "moved") else world.n_animals - 1
    world.intervene(Intervention(time_s=SETTLE_S, who=number, present=True))
    if caller == "usurper":
        world.intervene(Intervention(time_s=SETTLE_S, who=0, present=False))
        world.place(number, world.positions_m[:, 0])
    elif caller != "home":
        world.place(number, _new_places(world))
    return number


def _trial(scenario: Scenario, caller: str, threads: int) -> dict[str, float]:
    world, tick_hz = World(scenario, Needs(events=True), threads=threads), scenario.world.tick_hz
    world.intervene(Intervention(time_s=0, who="stranger", present=False))
    world.advance(round(SETTLE_S * tick_hz))
    number = _change(world, caller)
    events, ponds, listeners, *_ = world.advance(round(TEST_S * tick_hz))
    residents = world.n_animals - 1
    counted = np.isin(events["kind"], (CHALLENGE, TOLERANCE)) & (events["other"] == number)
    counted &= (listeners < residents) & (listeners > 0)
    counted &= events["tick"] > (SETTLE_S + _UNDER_WAY_S) * tick_hz
    challenged = events["kind"][counted] == CHALLENGE
    _, firsts = np.unique((ponds * residents + listeners)[counted], return_index=True)
    pairs = PONDS * (residents - 1)
    return {
        "challenged": challenged[firsts].sum() / pairs,
        "judged": len(firsts) / pairs,
        "calls_challenged": challenged.mean() if len(challenged) else np.nan,
    }


def _rows(plan: Plan) -> Iterator[Row]:
    fixed = {"speakers": {}, "run.worlds": PONDS, "run.seconds": SETTLE_S + TEST_S}
    given = plan.scenario("territory", fixed | {"animals.males.territory.defends": True})
    for seed in plan.seeds:
        for memory, settings in MEMORIES.items():
            scenario = _with_stranger(load_scenario(given, {"run.seed": seed, **settings}))
            for caller in CALLERS:
                found = _trial(scenario, caller, plan.threads)
                yield {"memory": memory, "caller": caller, "seed": seed, **found}


def _headlines(table: Table) -> dict[str, Estimate]:
    found = {
        f"{memory}.{caller}": mean_interval(shares, _SHARE)
        for memory in MEMORIES
        for caller, shares in grouped(where(table, memory=memory), "challenged", "caller").items()
    }
    at_home = where(table, memory="intact", caller="home")["calls_challenged"]
    return found | {"intact.home_every_call": mean_interval(at_home, _SHARE)}


def _draw(figure: "Figure", table: Table) -> None:
    for memory, axes in zip(MEMORIES, panels(figure, len(MEMORIES), sharey=True), strict=True):
        shares = grouped(where(table, memory=memory), "challenged", "caller")
        percents = {CALLERS[caller]: 100 * each for caller, each in shares.items()}
        dots(axes, percents, "Males that challenge his first call (%)", bounds=(0, 100))
        axes.set(title=f"Memory {memory}", ylim=(-3, 103))
        for target in 15, 75:
            reference(axes, target, f"{target}%")
        axes.label_outer()


STUDY = Study(
    rows=_rows,
    columns={"memory": None, "caller": None, "seed": 0}
    | dict.fromkeys(["challenged", "judged", "calls_challenged"], 4),
    conditions=len(MEMORIES) * len(CALLERS),
    headlines=_headlines,
    draw=_draw,
    takes=("set", "threads"),
)
