"""Deciding: by a net, by a classic rule, or by a policy outside."""

import numpy as np

from ...agents.behaviours.callers import reset_ramp, shift_phase, trigger_if_due
from ...agents.behaviours.chooser import approach, weigh
from ...agents.behaviours.territory import is_clear, judge
from ...agents.body.voice import NEVER
from ...agents.nets.recogniser import recognises
from ...agents.nets.state import Nets, output, step_nets
from ...agents.nets.step_sparse import step_sparse
from ...agents.perception.call_detection import attend
from ...agents.perception.call_features import is_complete, take_in
from ...agents.perception.ears import code_levels
from ...audio.frames import SILENT
from ...core.jit import kernel
from ...core.lanes import peek
from ...core.records import Record, clear, set_field
from .events import CHALLENGE, TOLERANCE, log
from .state import Mind, State, X, Y, has_net, recogniser_row


@kernel
def _loudest_caller(state: State, world: int, slot: int) -> int:
    first_slot, places, loudest, most = world * state.setup[0].sources, state.places, -1, 0.0
    x, y = places[world, X, slot - first_slot], places[world, Y, slot - first_slot]
    for number in range(state.setup[0].replayed):
        voice = state.animals[first_slot + number].voice
        if voice.sound != SILENT and first_slot + number != slot:
            squared = (places[world, X, number] - x) ** 2 + (places[world, Y, number] - y) ** 2
            if voice.power > most * squared:
                loudest, most = number, voice.power / squared
    return loudest


@kernel
def _judge_calls(
    state: State, world: int, slot: int, animal: Record, group: Record, step_s: float
) -> None:
    setup, tick = state.setup[0], state.worlds[world].tick
    if animal.attention.hearing:
        take_in(state.ears, slot, animal, step_s)
        if group.defends and animal.attention.began:
            animal.caller_heard = _loudest_caller(state, world, slot)
    if is_complete(animal):
        number = slot - world * setup.sources
        if not group.defends:
            row = recogniser_row(setup, group, world, number)
            if not group.recogniser.steps or recognises(state.recognisers, row, group.recogniser):
                weigh(animal, setup.octaves_per_band, tick)
        elif is_clear(animal, tick * setup.tick_s):
            strange = judge(state.memories, slot, animal, setup.octaves_per_band, group.shuffles)
            kind = CHALLENGE if strange else TOLERANCE
            log(
                state.events,
                state.places,
                world,
                number,
                slot,
                animal,
                tick,
                kind,
                animal.caller_heard,
            )
        clear(animal.impression)


@kernel
def _follow_rule(state: State, world: int, slot: int, animal: Record, group: Record) -> None:
    setup, tick = state.setup[0], state.worlds[world].tick
    now_s, step_s = tick * setup.tick_s, 1.0 / animal.traits.activation_hz
    attend(animal, now_s, step_s)
    if group.mind == Mind.CHOOSER or group.defends:
        _judge_calls(state, world, slot, animal, group, step_s)
    if group.mind == Mind.CHOOSER:
        approach(animal, step_s)
        return
    if group.mind == Mind.RESETTER:
        reset_ramp(animal, now_s, group.call_s / animal.traits.tempo)
        if animal.attention.hearing:  # however late its call is, it waits for a gap
            return
    else:
        shift_phase(animal, now_s)
    trigger_if_due(animal, tick, setup.tick_s, step_s)


@kernel
def _take_outputs(nets: Nets, slot: int, animal: Record, group: Record, tick: int) -> None:
    for k in range(group.n_actions if group.mind == Mind.NET else 0):
        value = min(max(output(nets, slot, k), np.float32(-1.0)), np.float32(1.0))
        set_field(animal.actions, peek(group.actions, k), value)
    if group.repertoire.first_sound >= 0:
        starts = animal.actions.call > 0 and not animal.voice.calling
        animal.voice.next_tick = tick + 1 if starts else NEVER


@kernel
def _step_recognisers(state: State, world: int, group: Record, begin: int, end: int) -> None:
    setup, nets = state.setup[0], state.recognisers
    for listed in range(begin, end):
        slot = peek(state.due, listed)
        row = recogniser_row(setup, group, world, slot - world * setup.sources)
        code_levels(state.ears, slot, setup.bands, nets.units, row)
        step_sparse(nets, row, group.recogniser.program, group.recogniser.steps)


@kernel
def decide(state: State, world: int, first: int, count: int) -> None:
    """Those that `listen` listed set their actions, which hold until they next do."""
    first_slot, tick = world * state.setup[0].sources, state.worlds[world].tick
    begin, stop = first_slot + first, first_slot + first + count
    while begin < stop:
        group, end = state.groups[state.animals[state.due[begin]].group], begin
        while end < stop and peek(state.due, end) < first_slot + group.stop:
            end += 1
        if has_net(group):
            step_nets(state.nets, state.due, begin, end)
        elif group.recogniser.steps:
            _step_recognisers(state, world, group, begin, end)
        for listed in range(begin, end):
            slot = peek(state.due, listed)
            animal = state.animals[np.uintp(slot)]
            animal.tallies.activations += 1
            if animal.steered:
                continue
            if group.mind <= Mind.POLICY:
                _take_outputs(state.nets, slot, animal, group, tick)
            else:
                _follow_rule(state, world, slot, animal, group)
        begin = end
