"""What the tick writes down for others to read: events, and frames."""

import numpy as np

from ...agents.animal import ABSENT
from ...agents.body.voice import write_frame
from ...core.jit import kernel
from ...core.records import Record, record
from .state import Tape, X, Y

CALL, TONE_CALL, CHOICE, CATCH, CHALLENGE, TOLERANCE = range(6)
EVENTS_PER_TICK = 3  # the most for one animal: a call, a judgement, and reaching someone

EVENT = record(
    tick="i8",  # when it was logged: the start of a species' call, the end of a tone
    since_tick="i8",  # the start of a call, or of the search that ended in a choice or a catch
    kind="i4",
    other="i4",  # the sound of a call, or the number of whoever was reached or judged
    x_m="f4",
    y_m="f4",
    power="f4",
    tone_step="f4",
    tempo="f4",
)


@kernel
def log(
    events: np.ndarray,
    places: np.ndarray,
    world: int,
    number: int,
    slot: int,
    animal: Record,
    tick: int,
    kind: int,
    other: int,
) -> None:
    """Add to an animal's log, if logs are kept. `World` empties them before they can fill."""
    if animal.events < events.shape[0]:
        event, voice = events[animal.events, slot], animal.voice
        animal.events += 1
        event.tick, event.kind, event.other, event.since_tick = tick, kind, other, animal.since_tick
        event.x_m, event.y_m = places[world, X, number], places[world, Y, number]
        event.power, event.tempo = voice.power, voice.tempo
        if kind <= TONE_CALL:
            event.since_tick = voice.began_tick
        if kind == TONE_CALL:
            event.power = voice.power_sum / (tick - voice.began_tick)
            event.tone_step = voice.step_sum / (tick - voice.began_tick)


@kernel
def frames_before(per_tick: float, tick: int) -> int:
    return int(np.ceil(tick * per_tick - 1e-6))


@kernel
def tape_world(
    tape: Tape,
    animals: np.ndarray,
    places: np.ndarray,
    world: int,
    first_slot: int,
    first: int,
    stop: int,
    tick: int,
) -> None:
    """Take a frame of a taped world, if one is due. An absent source's heading is NaN."""
    if world >= tape.frames.shape[0]:
        return
    taken = frames_before(tape.per_tick, tick)
    if frames_before(tape.per_tick, tick + 1) > taken:
        for number in range(first, min(stop, tape.frames.shape[2])):
            animal = animals[first_slot + number]
            frame = tape.frames[world, taken % tape.frames.shape[1], number]
            frame.x_m, frame.y_m = places[world, X, number], places[world, Y, number]
            frame.heading = np.nan if animal.status == ABSENT else animal.body.heading
            write_frame(animal.voice, frame)
