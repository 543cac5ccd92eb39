"""The sound at each agent's two ears, in place of their bands."""

import dataclasses
import math
from typing import Any

import numpy as np

from ...agents.perception.senses import SENSES
from ...audio.frames import MICROPHONE, SILENT
from ...audio.mixer import HIGHEST_SR, LOWEST_SR, Mixer
from ...core.errors import InputError
from ...core.memory import check_memory
from ..build.outdoors import heights_of
from ..mixing import mixer_of
from .controls import Controls
from .ledger import OBSERVATION_LIMIT

_SIDES = np.array([1, -1])  # left, right


class Waveforms:
    """Each agent has a mixer of its own, since its own voice and a muted channel are its own."""

    def __init__(self, controls: Controls, sr: int) -> None:
        world, self._controls, self._sr = controls.world, controls, sr
        if not isinstance(sr, int | np.integer) or not LOWEST_SR <= sr <= HIGHEST_SR:
            raise InputError(
                f"waveform_hz should be a whole number from {LOWEST_SR} to {HIGHEST_SR}, "
                f"not {sr!r:.60}"
            )
        if world.replays:
            raise InputError('waveform_hz can\'t play the replayed channel; use channel="muted"')
        if world.scenario.world.tick_hz / controls.activation_hz >= world.buffered_ticks:
            raise InputError("waveform_hz: a step has too many ticks to mix; raise activation_hz")
        samples, self._senses = round(sr / controls.activation_hz), {}
        check_memory(16 * samples * controls.rows, "the waveforms", "use fewer worlds")
        for name, role in controls.roles.items():
            was = role.interface
            if 0 not in was.taps_s:
                raise InputError("waveform_hz needs the present senses; put 0 in taps_s")
            senses = tuple(each for each in was.inputs if each in SENSES)
            stop = (was.taps_s.index(0) + 1) * len(was.inputs)
            self._senses[name] = slice(stop - len(senses), stop)
            own = samples if senses != was.inputs else 0
            interface = dataclasses.replace(was, inputs=senses, taps_s=(0.0,), samples=own)
            controls.roles[name] = role._replace(interface=interface)
        self._width = max(role.interface.size for role in controls.roles.values())
        self._pascals = np.zeros((controls.rows, 2, samples), np.float32)
        self._mixed_ticks = np.zeros(controls.n_worlds, np.int64)
        self._mixers: dict[int, Mixer] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_mixers": {}}  # their streams of noise can't be copied

    def apply(self, observations: np.ndarray, restarted: np.ndarray) -> np.ndarray:
        """Mix the ticks since the last time. Returns observations with those samples."""
        controls = self._controls
        self._mixed_ticks[restarted] = 0
        for index in range(controls.n_worlds):
            self._mix(index)
        made = np.zeros((controls.rows, self._width), np.float32)
        heard = self._pascals.reshape(controls.rows, -1).clip(-OBSERVATION_LIMIT, OBSERVATION_LIMIT)
        works = controls.world.sources["ear"]["works"][:, controls.ledger.numbers].ravel()
        heard[~(controls.ledger.awake & works)] = 0
        for name, role in controls.roles.items():
            own, at = controls.part(made, role), 2 * role.interface.samples
            own[..., :at] = controls.part(heard, role)[..., :at]
            senses = controls.part(observations, role)[..., self._senses[name]]
            own[..., at : role.interface.size] = senses
        return made

    def _mix(self, index: int) -> None:
        controls, world = self._controls, self._controls.world
        first, frames = int(self._mixed_ticks[index]), self._new_frames(index)
        self._mixed_ticks[index] += len(frames)
        for agent, interface in enumerate(controls.interfaces if len(frames) else ()):
            row, number = index * controls.n_agents + agent, controls.ledger.numbers[agent]
            if not interface.samples:
                continue
            animal = world.sources[index, number]
            if not first or row not in self._mixers:
                heights_m, seed = [heights_of(world.scenario)[number]] * 2, int(animal["key"])
                self._mixers[row] = mixer_of(
                    world, heights_m, self._sr, first, index=index, seed=seed % 2**62
                )
                self._pascals[row] = 0
            weights = world.state.air.audible[animal["group"], : frames.shape[1]].copy()
            weights[number], own = animal["ear"]["own_weight"], frames.copy()
            own["power"] *= weights
            own["sound"][:, weights == 0] = SILENT
            mixed = self._mixers[row].mix(own, self._ears(frames[:, number], animal))
            self._pascals[row] = np.c_[self._pascals[row], mixed.T][:, -interface.samples :]

    def _new_frames(self, index: int) -> np.ndarray:
        world = self._controls.world
        clock, tape = world.state.worlds[index], world.state.trace.frames[index]
        if clock["over"]:  # the ticks since its end were never run, and nobody is left to hear
            return tape[:0]
        return tape[
            np.arange(self._mixed_ticks[index], clock["tick"] + clock["waiting"]) % len(tape)
        ]

    def _ears(self, path: np.ndarray, animal: np.void) -> np.ndarray:
        """(ticks, 2) microphones, half a body length apart: a modelling choice."""
        group = list(self._controls.world.scenario.animals.values())[animal["group"]]
        ears, out_m = np.zeros((len(path), 2), MICROPHONE), group.look.length_m / 4
        ears["facing"] = np.nan_to_num(path["heading"])[:, None] + _SIDES * math.pi / 2
        ears["x_m"] = path["x_m"][:, None] + out_m * np.cos(ears["facing"])
        ears["y_m"] = path["y_m"][:, None] + out_m * np.sin(ears["facing"])
        ears["directionality"] = animal["ear"]["directionality"]
        return ears
