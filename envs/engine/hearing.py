"""Sound reaches the ears, and each animal reads them by its own clock."""

import math

import numpy as np

from ...agents.animal import ACTIVE
from ...agents.draws import Purpose, chance
from ...agents.nets.recogniser import READOUT_TICKS, recognises, step_recogniser
from ...agents.nets.state import input_row
from ...agents.perception.call_detection import attend
from ...agents.perception.call_features import describe, is_complete, take_in
from ...agents.perception.ears import (
    Ears,
    code_bands,
    code_levels,
    read_ears,
    sum_bands,
    write_spectra,
)
from ...core.jit import intp, kernel, routine
from ...core.lanes import peek
from ...core.random import uniform
from ...core.records import Record, clear, field
from .air import SPAN, are_paths_fleeting, gather, noise_row_at, sum_ticks, trace_paths
from .state import Mind, State, begins_motor_step, ends_motor_step, has_net, recogniser_row

_ON_TIME = 1 - 1e-7  # so that rounding never puts an activation a tick late
_NEARLY_ON_TIME = _ON_TIME - 1e-9  # for a forecast, which rounds differently


@kernel
def clock_strikes(animal: Record) -> bool:
    """Move an animal's own clock on by one tick. True if it is activated."""
    animal.clock += animal.clock_step
    if animal.clock < _ON_TIME:
        return False
    animal.clock -= 1.0
    return True


@kernel
def write_inputs(
    ears: Ears, slot: int, animal: Record, group: Record, bands: int, units: np.ndarray, row: int
) -> None:
    bands *= group.hears_bands
    code_bands(ears, slot, bands, units, row)
    animal.senses.calling = animal.voice.calling
    for k in range(group.n_senses):
        value = field(animal.senses, peek(group.senses, k))
        units[np.uintp(row), np.uintp(2 * bands + k)] = value


@routine
def listen(state: State, world: int, first: int, stop: int, idle: int) -> tuple[int, int]:
    """Sound reaches the ears, and each animal's clock moves on, by this tick and the `idle` ones.

    Returns how many are activated, and through how many more ticks none will need attention.
    Those activated are listed in `state.due`, from the range's first slot on.
    """
    setup, clock, air = state.setup[0], state.worlds[world], state.air
    span = 1 if ends_motor_step(setup, clock) else SPAN
    noise_row, first_slot = noise_row_at(air, clock), world * setup.sources
    traces = begins_motor_step(clock) and air.paths.size > 0
    all_change = setup.voices_move or clock.disturbed or are_paths_fleeting(setup)
    begin = end = first_slot + first
    spare, is_summed = SPAN - 1 if span > 1 else 0, not len(air.summed_until)
    for slot in range(begin, first_slot + stop):
        animal = state.animals[np.uintp(slot)]
        if animal.status != ACTIVE:
            continue
        for _ in range(idle):
            animal.clock += animal.clock_step
        strikes, ear = clock_strikes(animal), animal.ear
        if strikes:
            state.due[np.uintp(end)] = slot
            end += 1
        while spare and animal.clock + spare * animal.clock_step > _NEARLY_ON_TIME:
            spare -= 1
        row = first_slot if are_paths_fleeting(setup) else slot
        group = state.groups[np.uintp(animal.group)]
        if traces and group.hears and (all_change or group.moves):
            trace_paths(state, world, slot - first_slot, animal, row)
        if ear.works:
            ticks = ear.ungathered + idle + 1
            if strikes or ticks >= span:
                if ticks == SPAN and not is_summed:
                    sum_ticks(state, world)
                    is_summed = True
                gather(state, world, slot, row, ticks, noise_row)
                ear.ticks, ticks = ear.ticks + ticks, 0
            ear.ungathered, spare = ticks, min(spare, SPAN - 1 - ticks)
    return end - begin, spare


@routine
def _describe_call(state: State, world: int, slot: int, animal: Record, group: Record) -> None:
    setup, nets, recogniser = state.setup[0], state.recognisers, group.recogniser
    senses = state.behaviours.frames[np.uintp(slot)].senses
    row = recogniser_row(setup, group, world, slot - world * setup.sources)
    if animal.attention.hearing:
        take_in(state.ears, slot, animal, senses.step_s, setup.octaves_per_band)
    senses.call_described = is_complete(animal)
    judging = senses.call_described or animal.senses.call_began
    if recogniser.steps:
        code_levels(state.ears, slot, setup.bands, nets.units, row)
        is_due = int(animal.tallies.activations) % READOUT_TICKS == 0
        step_recogniser(nets, row, recogniser, judging or is_due)
    if judging:
        describe(animal, senses, state.behaviours.bands_hz[0], setup.octaves_per_band)
        senses.call_recognised = not recogniser.steps or recognises(nets, row, recogniser)
    if senses.call_described:
        clear(animal.impression)


@kernel
def _perceive(state: State, world: int, slot: int, animal: Record, group: Record) -> None:
    """The senses that come from a reading of the ears, as far as the group has them."""
    tick, threshold_db = state.worlds[world].tick, animal.traits.threshold_db
    now_s = tick * state.setup[0].tick_s
    if group.attends:
        attend(animal, now_s, 1.0 / animal.traits.activation_hz)
    if 0 <= (state.setup[0].judge_tick - 1 - tick) * animal.clock_step < _ON_TIME:
        animal.senses.asked = 1.0  # however slow it is, it knows its last chance to answer
    if group.tosses:
        share = uniform(chance(animal, tick, Purpose.CHANCE)) + 2.0**-54
        animal.senses.chance = math.log(share / (1 - share)) / 10
    if group.mind == Mind.BEHAVIOUR:
        senses = state.behaviours.frames[np.uintp(slot)].senses
        senses.level_db = animal.ear.level_db + threshold_db
        senses.background_db = animal.attention.background_db + threshold_db
        senses.since_own_call_s = now_s - animal.attention.own_until_s
        if group.describes_calls:
            _describe_call(state, world, slot, animal, group)
        if group.reads_bands:
            write_spectra(state.ears, slot, animal, state.behaviours.spectra)


@routine
def hear(state: State, world: int, first: int, count: int) -> None:
    """Those that `listen` listed read their ears."""
    setup, tick = state.setup[0], state.worlds[world].tick
    begin = world * setup.sources + first
    end = begin + count
    # Short loops let the processor overlap one animal's long chains of arithmetic with the next's.
    for listed in range(begin, end):
        slot = intp(peek(state.due, listed))
        animal = state.animals[np.uintp(slot)]
        if animal.ear.works:
            read_ears(state.ears, slot, animal, chance(animal, tick, Purpose.EARS))
    for listed in range(begin, end):
        slot = intp(peek(state.due, listed))
        animal = state.animals[np.uintp(slot)]
        if state.groups[np.uintp(animal.group)].sums_bands:
            sum_bands(state.ears, slot, animal)
    for listed in range(begin, end):
        slot = intp(peek(state.due, listed))
        animal = state.animals[np.uintp(slot)]
        group = state.groups[np.uintp(animal.group)]
        _perceive(state, world, slot, animal, group)
        if has_net(group):
            row = input_row(state.nets, slot)
            write_inputs(state.ears, slot, animal, group, setup.bands, state.nets.units, row)
            if group.mind == Mind.POLICY:
                state.worlds[world].waiting = True
