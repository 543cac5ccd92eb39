"""What choosers make of one speaker, when it plays alone and they are held still."""

from typing import Any, NamedTuple

import numpy as np

from ...envs import Scenario, World, load_scenario
from ...envs.checks.choosers import why_refused

_LISTENERS = 24
_LOOK_S = 0.04  # how often to see whether they have judged another call
_LONGEST_S = 150.0


class Audition(NamedTuple):
    calls: np.ndarray  # a chooser's state, for each call that one of them heard
    refusal: str | None  # why they accepted none


def audition(scenario: Scenario, speaker: str) -> Audition:
    """`scenario` is an arena. They listen for two of the speaker's periods."""
    changes: dict[str, Any] = {
        f"speakers.{name}.present": name == speaker for name in scenario.speakers
    }
    changes |= {"animals.females.body.wait_s": 86_400, "run.worlds": _LISTENERS, "run.seed": 0}
    world = World(load_scenario(scenario, changes), threads=1)
    traits = world.sources["traits"][:, world.cohorts[speaker].first]
    # Spread out, so that each meets the calls at another phase of her own clock.
    traits["start_s"] = 0.5 + np.linspace(0, 0.1, _LISTENERS)
    state, ticks = world.behaviour_state("females")[:, 0], round(_LOOK_S * world.ear.tick_hz) or 1
    names: Any = [name for name in state.dtype.names or () if not state.dtype[name].shape]
    scalars = state[names]
    seconds = min(1 + 2 * traits["period_s"].max(), _LONGEST_S)
    calls, judged = [scalars[:0].copy()], state["_calls"].copy()
    while world.tick < seconds * world.ear.tick_hz:
        world.advance(ticks)
        if (new := state["_calls"] > judged).any():
            calls.append(scalars[new])
            judged = state["_calls"].copy()
    return Audition(np.concatenate(calls), why_refused(world, "females"))
