"""An evolved or hand-written brain as a policy."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...agents.nets.brain import Brain
from ...agents.nets.layout import lay_out
from ...agents.nets.runner import CONTINUE, START, Runner
from ...core.errors import InputError, suggest
from ..config.brain_files import check_fit
from .interface import Interface


class BrainPolicy:
    """Gives the actions that `brain` would take inside the world. It has memory: see `reset`.

    `env` is any of tungara's environments. Inputs and actions go by name. `group` is the controlled
    group that it plays, if there are several.

    >>> policy = BrainPolicy("champion.npz", env)
    >>> action = policy(observation)  # one observation, or a row for each slot
    """

    def __init__(self, brain: Brain | str | Path, env: Any, group: str | None = None) -> None:
        if not hasattr(inner := getattr(env, "unwrapped", env), "episodes"):
            raise InputError(f"env should be one of tungara's own environments, not {env!r:.60}")
        label = "the brain" if isinstance(brain, Brain) else str(brain)
        episodes, groups = inner.episodes, inner.world.needs.policy
        if (group := group or groups[0]) not in groups:
            raise InputError(f"'{group}' is not a controlled group; {suggest(group, groups)}")
        self.brain = brain if isinstance(brain, Brain) else Brain.load(brain, group)
        check_fit(inner.world.scenario, group, self.brain, label)
        interface: Interface = episodes.roles[group].interface
        if interface.own_size or interface.samples:
            raise InputError(f"{label} needs the usual observations, not observe= or waveform_hz=")
        self.interface, net = interface, self.brain.architecture
        if 0 not in interface.taps_s:
            raise InputError(f"{label} needs the present senses; put 0 in taps_s")
        for name in sorted(net.inputs_read, key=net.inputs.index):
            if name not in interface.inputs:
                hint = suggest(name, interface.inputs)
                raise InputError(f"{label} needs the input '{name}', which is not observed; {hint}")
        now = interface.taps_s.index(0) * len(interface.inputs)
        place = {name: now + k for k, name in enumerate(interface.inputs)}
        self._inputs = np.array([place.get(n, 0) for n in net.inputs], np.intp)  # 0 if unread
        given = [name for name in interface.actions if name in net.outputs]
        if not given:
            raise InputError(f"{label} has none of the actions {', '.join(interface.actions)}")
        self._actions = [interface.actions.index(name) for name in given]
        self._columns = lay_out(net).reads["column"][[net.outputs.index(name) for name in given]]
        self._idle = np.array([-(name == "speed") for name in interface.actions], np.float32)
        self._runner: Runner | None = None
        self._slots = 0

    def reset(self, ended: ArrayLike | None = None) -> None:
        """Forget the past, in every slot or where `ended` is true, before a first observation."""
        if ended is None or self._runner is None or np.all(ended):
            self._runner = None
            return
        for slot in np.flatnonzero(ended).tolist():
            self._run(np.zeros((1, 0, len(self._inputs)), np.float32), slot % self._slots, START)

    def __call__(self, observations: ArrayLike) -> np.ndarray:
        seen = np.asarray(observations, np.float32)
        if seen.ndim not in (1, 2) or seen.shape[-1] != self.interface.size:
            raise InputError(
                f"observations should be ({self.interface.size},) or rows of that, not {seen.shape}"
            )
        x = np.ascontiguousarray(np.atleast_2d(seen)[:, None, self._inputs])
        fresh = self._runner is None or self._slots != len(x)
        if fresh:
            self._slots = len(x)
            self._runner = Runner(self.brain.architecture, 1, len(x), self.interface.activation_hz)
            self._runner.update(self.brain.genes[None])
        actions = np.tile(self._idle, (len(x), 1))
        actions[:, self._actions] = self._run(x, 0, START if fresh else CONTINUE)[:, 0].clip(-1, 1)
        actions = self.interface.encode(actions)
        return actions if seen.ndim == 2 else actions[0]

    def _run(self, x: np.ndarray, first_slot: int, mode: int) -> np.ndarray:
        assert self._runner
        y = np.empty((*x.shape[:2], len(self._columns)), np.float32)
        self._runner.run(x, len(x), y, self._columns, 0, len(x), first_slot, len(x), mode)
        return y
