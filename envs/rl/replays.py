"""The `replayed` channel of an environment: each world hears its own previous episode.

One tape serves both ways. A tick plays the frame that an earlier episode left there, and then
records over it. A seeded reset wipes the past, so it fills the tape from a rehearsal.
"""

import numpy as np

from ...audio.frames import FRAME
from ...core.memory import check_memory
from ..build.allocate import Needs
from ..config.loading import load_scenario
from ..engine.state import Tape
from ..world import REPLAY_SEED, World, intact


class Replays:
    def __init__(self, world: World) -> None:
        scenario = world.scenario
        shape = (world.n_worlds, scenario.ticks + 1, world.sources.shape[1])
        size = np.prod(shape, dtype=float) * FRAME.itemsize
        check_memory(size, "the replayed episodes", "use fewer worlds or shorter episodes")
        tape = Tape(np.zeros(shape, FRAME), 1.0)
        world.state = world.state._replace(trace=tape, replay=tape)
        one = intact(load_scenario(scenario, {"run.worlds": 1}))
        self._world, self._stage = world, World(one, Needs(traced=1), threads=1)

    def rehearse(self, index: int) -> None:
        """Tape an unrelated, intact episode, in which the scenario's own brains decide."""
        state, stage = self._world.state, self._stage
        stage.reset(state.worlds["seed"][index] ^ REPLAY_SEED, new_brains=True)
        state.replay.frames[index] = stage.advance(state.replay.frames.shape[1]).trace[0]
