"""Sound on its way from voices to ears.

Ears only sum what they get between readings, and paths hold for a motor step. So the sound of
several ticks is gathered in one pass over the paths, at little more than the cost of one.
"""

import numpy as np

from ...agents.body.voice import Bank, ring_on, spectrum
from ...agents.perception.ears import integrate
from ...audio.propagation import NEAREST_M, REFERENCE_M
from ...core.jit import kernel, trailing_zeros
from ...core.lanes import (
    WIDTH,
    Lanes,
    floor,
    lane_numbers,
    load,
    maximum,
    minimum,
    peek,
    splat,
    sqrt,
    store,
    total,
    where,
)
from ...core.records import Record
from .state import Air, X, Y

SPAN = 4  # the most ticks that are gathered at once
_FADED = 1e-6  # of a voice's full power: the end of its reverberation


@kernel
def ring_ticks(air: Air) -> int:
    return air.emitted.shape[2] // WIDTH - 1


@kernel
def silence(air: Air, slot: int, voice: Record) -> None:
    voice.quiet_ticks = ring_ticks(air)
    for vector in range(air.emitted.shape[0]):
        for at in range(0, air.emitted.shape[2], WIDTH):
            store(air.emitted, (vector, slot, at), splat(0.0))


@kernel
def put(air: Air, vector: int, slot: int, tick: int, power: Lanes) -> None:
    row = tick & (ring_ticks(air) - 1)
    store(air.emitted, (vector, slot, (row + 1) * WIDTH), power)
    if row == ring_ticks(air) - 1:
        store(air.emitted, (vector, slot, 0), power)


@kernel
def emitted_at(air: Air, vector: int, slot: int, tick: int) -> Lanes:
    return load(air.emitted, (vector, slot, ((tick & (ring_ticks(air) - 1)) + 1) * WIDTH))


@kernel
def _reverberate(air: Air, slot: int, tick: int, least: float) -> bool:
    """Follow a voice with its tail, which ends when its power is down to `least`."""
    vectors, left = len(air.fading) // WIDTH, splat(0.0)
    late = air.emitted.shape[0] - vectors
    for vector in range(vectors):
        fed = splat(1e-20)  # lest the tail turn denormal
        for prompt in range(vector, late, vectors):
            fed += emitted_at(air, prompt, slot, tick - air.tail_ticks)
        tail = emitted_at(air, late + vector, slot, tick - 1)
        tail += (fed - tail) * load(air.fading, vector * WIDTH)
        put(air, late + vector, slot, tick, tail)
        left += tail
    if total(left) > least:
        return True
    for vector in range(vectors):
        put(air, late + vector, slot, tick, splat(0.0))
    return False


@kernel
def emit(air: Air, bank: Bank, slot: int, voice: Record, tick: int) -> bool:
    """Put this tick of a voice into the air. False once nothing of it is left there."""
    sounds = ring_on(voice, bank)
    if not sounds and voice.quiet_ticks >= ring_ticks(air):
        return False
    for vector in range(air.emitted.shape[0] - len(air.fading) // WIDTH):
        put(
            air, vector, slot, tick, spectrum(voice, bank, vector * WIDTH) if sounds else splat(0.0)
        )
    if len(air.fading):
        sounds |= _reverberate(air, slot, tick, 0.0 if sounds else _FADED * voice.full_power)
    voice.quiet_ticks = 0 if sounds else voice.quiet_ticks + 1
    return True


@kernel
def aim(
    air: Air,
    setup: Record,
    paths: Record,
    east: Lanes,
    north: Lanes,
    up: Lanes,
    weight: Lanes,
    cos: float,
    sin: float,
) -> None:
    """Find the delay, spreading, loss and bearing of sixteen sources, for a listener's heading."""
    metres = sqrt(east * east + north * north + up * up)
    nearness = 1.0 / maximum(metres, NEAREST_M)
    gain = nearness * nearness * (weight * REFERENCE_M**2)
    delay = minimum(metres * setup.ticks_per_m, ring_ticks(air) - SPAN - 0.01)
    late = delay - floor(delay)
    row = minimum(sqrt(metres) * setup.rows_per_root_m + 0.5, setup.last_row)
    store(paths.newer, 0, gain * (1.0 - late))
    store(paths.older, 0, gain * late)
    store(paths.sine, 0, (north * cos - east * sin) * nearness)
    store(paths.lag, 0, floor(delay) * WIDTH)
    store(paths.loss, 0, floor(row) * WIDTH)


@kernel
def voice_table(air: Air, number: int, source: Record) -> int:
    """Where a source's loss tables start, if there are several."""
    own = air.tables[np.uintp(number)]
    return peek(air.sound_tables, source.voice.first_sound) if own.by_sound else own.voice


@kernel
def arriving(
    air: Air, vector: int, source: int, paths: Record, k: int, tick: int, ticks: int
) -> Lanes:
    """What comes from the slot `source` along path `k` in the last `ticks`, in sixteen bands."""
    wrap = (ring_ticks(air) - 1) * WIDTH
    then = (tick * WIDTH - peek(paths.lag, k)) & wrap
    newer = load(air.emitted, (vector, source, then + WIDTH))
    older = load(air.emitted, (vector, source, then))
    if ticks > 1:
        between, older = older, load(air.emitted, (vector, source, (then - WIDTH) & wrap))
        if ticks > 2:
            between += older
            older = load(air.emitted, (vector, source, (then - 2 * WIDTH) & wrap))
            if ticks > 3:
                between += older
                older = load(air.emitted, (vector, source, (then - 3 * WIDTH) & wrap))
        newer, older = newer + between, older + between
    power = older * peek(paths.older, k) + newer * peek(paths.newer, k)
    return power * load(air.kept, (vector, peek(paths.loss, k)))


@kernel
def trace_paths(
    air: Air, setup: Record, places: np.ndarray, animals: np.ndarray, world: int, number: int
) -> None:
    """Keep the paths from every source to one listener. A crowd keeps none."""
    first_slot = world * setup.sources
    animal = animals[np.uintp(first_slot + number)]
    is_fleeting = setup.moves and setup.motor_ticks == 1  # they serve for this tick alone
    for block in range(air.paths.shape[1]):
        if is_fleeting and not peek(air.sounding, (world, block)):
            continue
        first, paths = block * WIDTH, air.paths[np.uintp(first_slot + number), block]
        east = load(places, (world, X, first)) - peek(places, (world, X, number))
        north = load(places, (world, Y, first)) - peek(places, (world, Y, number))
        up = load(air.heights_m, first) - peek(air.heights_m, number)
        source, weight = lane_numbers() + first, load(air.audible, (animal.group, first))
        weight = where(source == setup.replayed + number, 0.0, weight)  # its own stand-in
        weight = where(source == number, animal.ear.own_weight, weight)
        aim(air, setup, paths, east, north, up, weight, animal.body.cos, animal.body.sin)
        for k in range(min(WIDTH, setup.sources - first) if len(air.tables) else 0):
            table = voice_table(air, first + k, animals[np.uintp(first_slot + first + k)])
            paths.loss[np.uintp(k)] += air.tables[np.uintp(number)].ear + table


@kernel
def receive(
    air: Air, gathered: np.ndarray, row: int, vector: int, both: Lanes, lean: Lanes
) -> None:
    """Add one of the air's vectors to some ears. Reverberation comes from no side."""
    band = vector * WIDTH
    if band >= gathered.shape[2]:
        if band >= air.emitted.shape[0] * WIDTH - len(air.fading):
            lean = splat(0.0)
        while band >= gathered.shape[2]:
            band -= gathered.shape[2]
    integrate(gathered, row, band, both, lean)


@kernel
def noise_row_at(air: Air, clock: Record) -> int:
    return (clock.tick + clock.loop_ticks) % air.noise.shape[0]


@kernel
def gather(
    air: Air,
    gathered: np.ndarray,
    world: int,
    first_slot: int,
    slot: int,
    tick: int,
    ticks: int,
    noise_row: int,
) -> None:
    """Add the last `ticks` of noise, and of the sound on its kept paths, to a listener's ears."""
    for vector in range(air.emitted.shape[0]):
        band = vector * WIDTH
        both = lean = splat(0.0)
        if band < gathered.shape[2]:
            both, row = load(air.noise, (noise_row, band)), noise_row
            for _ in range(1, ticks):
                row = (row or len(air.noise)) - 1
                both += load(air.noise, (row, band))
        for block in range(air.paths.shape[1]):
            paths = air.paths[np.uintp(slot), block]
            waiting = np.int64(peek(air.sounding, (world, block)))
            while waiting:
                k = trailing_zeros(waiting)
                waiting &= waiting - 1
                power = arriving(air, vector, first_slot + block * WIDTH + k, paths, k, tick, ticks)
                both += power
                lean += power * peek(paths.sine, k)
        receive(air, gathered, slot, vector, both, lean)
