"""The one tick that runs, evolution, the RL faces and the viewer all advance.

    voices -> air -> ears -> net, behaviour or policy -> reflexes -> CMAC -> body

A phase that takes a range of animals reads the others only as the phase before left them, so
`parallel_tick.py` can share these same phases among threads.

Most ticks are idle: nobody is activated, takes a motor step or is taped. The clock passes over up
to three of them, and the next tick does their little work in the same visit to each animal.
"""

import numpy as np

from ...agents.reflexes import react
from ...core.bundles import bundled
from ...core.jit import entry, intp, keep_loops_short, kernel, routine
from .air import SPAN
from .decisions import decide
from .emission import sound_voices
from .encounters import meet, seek
from .events import frames_before, tape_world
from .fetching import fetch_world
from .hearing import hear, listen
from .movement import glide, work_bodies
from .sensing import look_around
from .state import State, begins_motor_step, ends_motor_step
from .task import observe


@kernel
def open_tick(state: State, world: int, first: int, stop: int, idle: int) -> None:
    """Sources sound, and animals take in all but sound."""
    sound_voices(state, world, first, stop, idle)
    if begins_motor_step(state.worlds[world]):
        look_around(state, world, first, min(stop, state.setup[0].animals))


@kernel
def take_frames(state: State, world: int, first: int, stop: int) -> None:
    """Both before a wait for a policy, which may end the episode, and after, as users intervene."""
    first_slot, tick = world * state.setup[0].sources, state.worlds[world].tick
    for tape in (state.tracks, state.trace):
        tape_world(tape, state.animals, state.places, world, first_slot, first, stop, tick)


@routine
def _react(state: State, world: int, first: int, stop: int) -> None:
    first_slot, afresh = world * state.setup[0].sources, state.worlds[world].motor_step == 0
    react(state.reflexes, state.animals, world, first_slot, first, stop, afresh)


@kernel
def act(state: State, world: int, first: int, stop: int, due: int) -> None:
    """From what the ears have read to each body's velocity. `due` is what `listen` returned."""
    if due:
        decide(state, world, first, due)
    if begins_motor_step(state.worlds[world]):
        _react(state, world, first, stop)
        work_bodies(state, world, first, stop)


@kernel
def idle_ticks(state: State, world: int, spare: int, stop_tick: int) -> int:
    """How many of the ticks after this one are idle. `spare` is what `listen` returned."""
    setup, clock = state.setup[0], state.worlds[world]
    if not spare or setup.triggers or setup.ask_tick - SPAN < clock.tick < setup.judge_tick:
        return 0
    motor_tick = clock.next_motor_tick + setup.motor_ticks * begins_motor_step(clock)
    idle = min(spare, min(motor_tick, stop_tick) - clock.tick - 2)
    for tape in (state.tracks, state.trace):
        if world < len(tape.frames):
            taken = frames_before(tape.per_tick, clock.tick + 1)
            while idle > 0 and frames_before(tape.per_tick, clock.tick + 1 + idle) > taken:
                idle -= 1
    return max(idle, 0)


@kernel
def close_tick(state: State, world: int, idle: int) -> None:
    """Those who have reached someone meet them, and the clock moves on."""
    setup, clock = state.setup[0], state.worlds[world]
    if ends_motor_step(setup, clock):
        meet(state, world)
    if begins_motor_step(clock):
        clock.next_motor_tick += setup.motor_ticks
        clock.motor_step += 1
    clock.tick += 1 + idle


@kernel
def advance_world(state: State, world: int, stop_tick: int) -> None:
    """Run until `stop_tick`, or until a policy must act. The next call goes on from there."""
    setup, clock = state.setup[0], state.worlds[world]
    first = intp(0)  # not a literal, for which Numba would compile the helpers again
    idle = spare = first
    while clock.tick < stop_tick:
        if clock.over:
            clock.tick = stop_tick
            return
        resumes, clock.waiting = clock.waiting, False
        if not resumes:
            open_tick(state, world, first, setup.sources, idle)
            glide(setup, state.places, world, first, setup.animals, idle)
            clock.due, spare = listen(state, world, first, setup.animals, idle)
            clock.disturbed &= not begins_motor_step(clock)
            if clock.due:
                hear(state, world, first, clock.due)
        take_frames(state, world, first, setup.sources)
        if clock.waiting:
            return
        act(state, world, first, setup.animals, clock.due)
        observe(state, world, first, setup.animals, clock.due)
        glide(setup, state.places, world, first, setup.animals, first + 1)
        if ends_motor_step(setup, clock):
            seek(state, world, first, setup.animals)
        idle = idle_ticks(state, world, spare, stop_tick)
        close_tick(state, world, idle)


@entry
def advance_worlds(state: State, first: int, stop: int, stop_ticks: np.ndarray) -> None:
    """One world at a time for many ticks, while its weights are in the cache."""
    keep_loops_short()
    state = bundled(state)
    for world in range(first, stop):
        fetch_world(state, world + 1)
        advance_world(state, world, stop_ticks[world])
