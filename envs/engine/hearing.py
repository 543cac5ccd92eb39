"""Sound reaches the ears, and each animal reads them by its own clock."""

import numpy as np

from ...agents.animal import ACTIVE
from ...agents.nets.state import input_row
from ...agents.perception.ears import Ears, code_bands, read_ears, sum_bands
from ...agents.perception.senses import Purpose, chance
from ...core.jit import kernel
from ...core.lanes import peek
from ...core.records import Record, field
from .air import SPAN, gather, noise_row_at
from .state import Mind, State, ends_motor_step, has_net

_ON_TIME = 1 - 1e-7  # so that rounding never puts an activation a tick late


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


@kernel
def listen(state: State, world: int, first: int, stop: int) -> int:
    """Sound reaches the ears, and each animal's clock moves on.

    Returns how many are activated. They are listed in `state.due`, from the range's first slot on.
    """
    setup, clock = state.setup[0], state.worlds[world]
    tick, span = clock.tick, 1 if ends_motor_step(setup, clock) else SPAN
    noise_row, first_slot = noise_row_at(state.air, clock), world * setup.sources
    begin = end = first_slot + first
    for slot in range(begin, first_slot + stop):
        animal = state.animals[np.uintp(slot)]
        if animal.status == ACTIVE:
            strikes, ear = clock_strikes(animal), animal.ear
            if strikes:
                state.due[np.uintp(end)] = slot
                end += 1
            if ear.works:
                ticks = ear.ungathered + 1
                if strikes or ticks >= span:
                    gathered = state.ears.gathered
                    gather(state.air, gathered, world, first_slot, slot, tick, ticks, noise_row)
                    ear.ticks, ticks = ear.ticks + ticks, 0
                ear.ungathered = ticks
    return end - begin


@kernel
def hear(state: State, world: int, first: int, count: int) -> None:
    """Those that `listen` listed read their ears."""
    setup, tick = state.setup[0], state.worlds[world].tick
    begin = world * setup.sources + first
    end = begin + count
    # Short loops let the processor overlap one animal's long chains of arithmetic with the next's.
    for listed in range(begin, end):
        slot = peek(state.due, listed)
        animal = state.animals[np.uintp(slot)]
        if animal.ear.works:
            read_ears(state.ears, slot, animal, chance(animal, tick, Purpose.EARS))
    for listed in range(begin, end):
        slot = peek(state.due, listed)
        animal = state.animals[np.uintp(slot)]
        group = state.groups[np.uintp(animal.group)]
        if group.sums_bands:
            sum_bands(state.ears, slot, animal)
        if has_net(group):
            row = input_row(state.nets, slot)
            write_inputs(state.ears, slot, animal, group, setup.bands, state.nets.units, row)
            if group.mind == Mind.POLICY:
                state.worlds[world].waiting = True
