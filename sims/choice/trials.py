"""Trials in the arena: one female in each world."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...agents.animal import ACTIVE
from ...envs import Needs, World, load_scenario
from ..statistics import Estimate, share_interval
from .staging import SPEAKERS, Stage

A, B, NEITHER = range(3)
_LOOK_S = 4.0  # how often to see whether everyone has chosen


class Trials(NamedTuple):
    """One value for each trial."""

    a_on_left: np.ndarray
    a_leads: np.ndarray
    choice: np.ndarray  # A, B or NEITHER
    latency_s: np.ndarray  # from her release; NaN with no choice

    @property
    def median_latency_s(self) -> float:
        """When half of all the females had chosen; NaN if so many never did."""
        median_s = float(np.median(np.where(self.choice == NEITHER, np.inf, self.latency_s)))
        return median_s if median_s < np.inf else np.nan

    def tally(self, outcome: int) -> int:
        return int(np.sum(self.choice == outcome))

    def share(self, outcome: int) -> Estimate:
        """A or B among the females that chose, as the field reports it; NEITHER among all."""
        left_out = 0 if outcome == NEITHER else self.tally(NEITHER)
        return share_interval(self.tally(outcome), len(self.choice) - left_out)


def run_trials(
    stage: Stage,
    trials: int,
    seed: int,
    threads: int | None = None,
    report: Callable[[float], None] = lambda share: None,
) -> Trials:
    """Sides swap from each trial to the next, and who starts swaps after every two."""
    scenario = load_scenario(stage.scenario, {"run.worlds": trials, "run.seed": seed})
    world = World(scenario, Needs(awaited=("females",)), threads=threads)
    female = world.sources[:, world.cohorts["females"].first]
    speakers = [world.sources[:, world.cohorts[name].first] for name in SPEAKERS]
    number = np.arange(trials)
    _mirror(world, number % 2 == 1)
    starts_s = np.array([speaker["traits"]["start_s"] for speaker in speakers])
    if stage.alternates:
        starts_s = np.where(number // 2 % 2, starts_s[::-1], starts_s)
    # Otherwise every female would meet the calls at one phase of her own clock.
    late_s = np.random.default_rng(seed).uniform(0, 1, trials)
    for speaker, start_s in zip(speakers, starts_s, strict=True):
        speaker["traits"]["start_s"] = start_s + late_s
    female["traits"]["wait_s"] += late_s
    held_s = female["traits"]["wait_s"]
    a_x, b_x = (world.positions_m[:, world.cohorts[name].first, 0].copy() for name in SPEAKERS)

    tick_hz = scenario.world.tick_hz
    last_tick = (held_s.max() + stage.limit_s) * tick_hz
    while world.tick < last_tick and (searching := np.mean(female["status"] == ACTIVE)):
        report(max(1 - searching, world.tick / last_tick))
        world.advance(round(_LOOK_S * tick_hz))

    # She stops thinking when she arrives.
    latency_s = female["tallies"]["activations"] / female["traits"]["activation_hz"] - held_s
    reached = [each["tallies"]["chosen"] + each["tallies"]["caught"] > 0 for each in speakers]
    choice = np.select(reached, [A, B], NEITHER)
    choice[latency_s > stage.limit_s] = NEITHER
    latency_s[choice == NEITHER] = np.nan
    return Trials(a_x < b_x, starts_s[0] <= starts_s[1], choice, latency_s)


def _mirror(world: World, which: np.ndarray) -> None:
    """Swap left and right in some worlds. Every distance stays as it was."""
    for number in range(world.sources.shape[1]):
        places_m = world.positions_m[:, number].copy()
        places_m[which, 0] = world.scenario.world.size_m[0] - places_m[which, 0]
        world.place(number, places_m)
