"""What an experimenter does to a running world, by script or by hand in the viewer."""

import numpy as np

from ..agents.animal import ABSENT, ACTIVE
from ..agents.body.voice import NEVER
from ..agents.nets.state import Nets, retime_net
from ..audio.frames import SILENT
from ..core.jit import entry
from .build.batch import EVERY, Batch
from .config.intervention_schema import STEERED_ACTIONS, Intervention
from .engine.state import VX, VY, Mind


def carry_out(world: Batch, change: Intervention, worlds: slice = EVERY) -> None:
    numbers = range(world.sources.shape[1])
    who = change.who
    for number in numbers[world.cohorts[who].numbers] if isinstance(who, str) else [who]:
        if change.position_m is not None:
            world.place(number, change.position_m, worlds)
        group = _group(world, number)
        is_spare = isinstance(who, str) and number >= group["stop"] - group["vacant"]
        if change.present is False:
            _take_out(world, worlds, number)
        elif change.present and not is_spare:  # a group comes back as large as it was founded
            _bring_in(world, worlds, number)
        if change.activation_hz is not None:
            _set_rate(world, worlds, number, change.activation_hz)
        if change.deaf is not None:
            _set_hearing(world, worlds, number, works=not change.deaf)
        if change.steer is not None:
            _steer(world, worlds, number, change.steer)


def _slots(world: Batch, worlds: slice, number: int) -> np.ndarray:
    return np.arange(world.n_worlds)[worlds] * world.state.setup[0]["sources"] + number


def _group(world: Batch, number: int) -> np.void:
    return world.state.groups[world.sources["group"][0, number]]


def _take_out(world: Batch, worlds: slice, number: int) -> None:
    source = world.sources[worlds, number]
    source["status"], source["voice"]["next_tick"], source["body"]["speed"] = ABSENT, NEVER, 0
    source["actions"]["call"] = 0
    if number >= world.n_animals:  # an animal ends the call that it has begun
        source["voice"]["sound"], source["voice"]["calling"] = SILENT, False
    world.state.places[worlds, VX : VY + 1, number] = 0


def _bring_in(world: Batch, worlds: slice, number: int) -> None:
    source, traits = world.sources[worlds, number], world.sources["traits"][worlds, number]
    absent = source["status"] == ABSENT
    source["status"][absent] = ACTIVE
    world.place(number, world.positions_m[worlds, number], worlds)
    if number < world.n_animals:
        return
    # A speaker makes up no missed plays, and waits until its sound's paths have been found.
    ready_s = world.state.worlds["next_motor_tick"][worlds] / world.ear.tick_hz
    earliest_s = ready_s - source["plays"] * traits["period_s"]
    traits["start_s"][absent] = np.maximum(traits["start_s"], earliest_s)[absent]


@entry
def _retime(nets: Nets, slots: np.ndarray, activation_hz: float) -> None:
    for slot in slots:
        retime_net(nets, slot, activation_hz)


def _set_rate(world: Batch, worlds: slice, number: int, activation_hz: float) -> None:
    animal = world.sources[worlds, number]
    animal["traits"]["activation_hz"] = activation_hz
    animal["clock_step"] = activation_hz * world.state.setup[0]["tick_s"]
    if _group(world, number)["mind"] <= Mind.POLICY:
        _retime(world.state.nets, _slots(world, worlds, number), activation_hz)


def _set_hearing(world: Batch, worlds: slice, number: int, works: bool) -> None:
    animal = world.sources[worlds, number]
    animal["ear"]["works"] = works and _group(world, number)["hears"]
    if not works:
        world.state.ears.levels[_slots(world, worlds, number)] = 0


def _steer(world: Batch, worlds: slice, number: int, steer: dict[str, float] | bool) -> None:
    animal = world.sources[worlds, number]
    voice = animal["voice"]
    voice["next_tick"][~animal["steered"]] = NEVER  # the call that it had in mind
    animal["steered"] = steer is not False
    actions = dict.fromkeys(STEERED_ACTIONS, 0.0) | {"speed": -1.0}
    if isinstance(steer, dict):
        actions |= steer
    active = animal["status"] == ACTIVE
    for name, value in actions.items():
        animal["actions"][name][active] = value
    if _group(world, number)["repertoire"]["first_sound"] >= 0:
        starts = active & ~voice["calling"] & (actions["call"] > 0)
        voice["next_tick"][starts] = world.state.worlds["tick"][worlds][starts]
