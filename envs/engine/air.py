"""Sound on its way from voices to ears.

Ears only sum what they get between readings, and paths hold for a motor step. So the sound of
several ticks is gathered in one pass over the paths. Where many listen, each voice's ticks are
added up beforehand, once for all of them.
"""

import numpy as np

from ...agents.body.voice import Bank, ring_on, spectrum
from ...agents.perception.ears import integrate
from ...audio.propagation import NEAREST_M, REFERENCE_M
from ...core.jit import intp, kernel, routine, trailing_zeros
from ...core.lanes import (
    WIDTH,
    Lanes,
    floor,
    lane_numbers,
    load,
    maximum,
    minimum,
    peek,
    poke,
    splat,
    sqrt,
    store,
    total,
    where,
)
from ...core.records import Record
from .state import TABLE, Air, State, X, Y

SPAN = 4  # the most ticks that are gathered at once
UNSUMMED = -(2**40)  # in `Air.summed_until`
_FADED = 1e-6  # of a voice's full power: the end of its reverberation


@kernel
def ring_ticks(rings: np.ndarray) -> int:
    return (rings.shape[2] >> 4) - 1


@kernel
def prompt_vectors(air: Air) -> int:
    """How many of the air's vectors come before those of reverberation."""
    return air.emitted.shape[0] - (len(air.fading) >> 4)


@kernel
def silence(air: Air, slot: int, voice: Record) -> None:
    voice.quiet_ticks = voice.prompt_quiet_ticks = ring_ticks(air.emitted)
    if len(air.summed_until):
        air.summed_until[slot] = UNSUMMED
    for vector in range(air.emitted.shape[0]):
        for at in range(0, air.emitted.shape[2], WIDTH):
            store(air.emitted, (vector, slot, at), splat(0.0))


@kernel
def put(rings: np.ndarray, vector: int, slot: int, tick: int, power: Lanes) -> None:
    row = tick & (ring_ticks(rings) - 1)
    store(rings, (vector, slot, (row + 1) * WIDTH), power)
    if row == ring_ticks(rings) - 1:
        store(rings, (vector, slot, 0), power)


@kernel
def emitted_at(rings: np.ndarray, vector: int, slot: int, tick: int) -> Lanes:
    return load(rings, (vector, slot, ((tick & (ring_ticks(rings) - 1)) + 1) * WIDTH))


@kernel
def _reverberate(air: Air, slot: int, tick: int, least: float) -> bool:
    """Follow a voice with its tail, which ends when its power is down to `least`."""
    vectors, late, left = len(air.fading) >> 4, prompt_vectors(air), splat(0.0)
    for vector in range(vectors):
        fed = splat(1e-20)  # lest the tail turn denormal
        prompt = vector
        while prompt < late:
            fed += emitted_at(air.emitted, prompt, slot, tick - air.tail_ticks)
            prompt += vectors
        tail = emitted_at(air.emitted, late + vector, slot, tick - 1)
        tail += (fed - tail) * load(air.fading, vector * WIDTH)
        put(air.emitted, late + vector, slot, tick, tail)
        left += tail
    if total(left) > least:
        return True
    for vector in range(vectors):
        put(air.emitted, late + vector, slot, tick, splat(0.0))
    return False


@kernel
def emit(air: Air, bank: Bank, slot: int, voice: Record, tick: int) -> None:
    """Put this tick of a voice into the air."""
    sounds, ring = ring_on(voice, bank), ring_ticks(air.emitted)
    if not sounds and voice.quiet_ticks >= ring:
        return
    if sounds or voice.prompt_quiet_ticks < ring:
        for vector in range(prompt_vectors(air)):
            power = spectrum(voice, bank, vector * WIDTH) if sounds else splat(0.0)
            put(air.emitted, vector, slot, tick, power)
        voice.prompt_quiet_ticks = 0 if sounds else voice.prompt_quiet_ticks + 1
    if len(air.fading):
        sounds |= _reverberate(air, slot, tick, 0.0 if sounds else _FADED * voice.full_power)
    voice.quiet_ticks = 0 if sounds else voice.quiet_ticks + 1


@kernel
def aim(
    rings: np.ndarray,
    setup: Record,
    paths: Record,
    east: Lanes,
    north: Lanes,
    up: Lanes,
    weight: Lanes,
    table: Lanes,
    cos: float,
    sin: float,
) -> None:
    """Find the delay, spreading, loss and bearing of sixteen sources, for a listener's heading."""
    metres = sqrt(east * east + north * north + up * up)
    nearness = 1.0 / maximum(metres, NEAREST_M)
    gain = nearness * nearness * (weight * REFERENCE_M**2)
    delay = minimum(metres * setup.ticks_per_m, ring_ticks(rings) - SPAN - 0.01)
    late = delay - floor(delay)
    row = minimum(sqrt(metres) * setup.rows_per_root_m + 0.5, setup.last_row)
    store(paths.newer, 0, gain * (1.0 - late))
    store(paths.older, 0, gain * late)
    store(paths.sine, 0, (north * cos - east * sin) * nearness)
    store(paths.lag, 0, floor(delay) * WIDTH)
    store(paths.loss, 0, floor(row) * WIDTH + table)


@kernel
def ear_table(air: Air, number: int) -> int:
    return air.tables[np.uintp(number)].ear if len(air.tables) else 0


@kernel
def voice_table(air: Air, number: int, source: Record) -> int:
    """Where a source's loss tables start, if there are several."""
    own = air.tables[np.uintp(number)]
    return peek(air.sound_tables, source.voice.first_sound) if own.by_sound else own.voice


@kernel
def _sent(
    rings: np.ndarray, vector: int, source: int, then: int, ticks: int
) -> tuple[Lanes, Lanes]:
    """The sum of the `ticks` that end just after the value `then` in a ring, and just at it."""
    wrap = (ring_ticks(rings) - 1) * WIDTH
    newer, older = load(rings, (vector, source, then + WIDTH)), load(rings, (vector, source, then))
    if ticks > 1:
        between, older = older, load(rings, (vector, source, (then - WIDTH) & wrap))
        if ticks > 2:
            between += older
            older = load(rings, (vector, source, (then - 2 * WIDTH) & wrap))
            if ticks > 3:
                between += older
                older = load(rings, (vector, source, (then - 3 * WIDTH) & wrap))
        newer, older = newer + between, older + between
    return newer, older


@kernel
def arriving(
    air: Air,
    rings: np.ndarray,
    vector: int,
    source: int,
    paths: Record,
    k: int,
    tick: int,
    ticks: int,
) -> Lanes:
    """What comes from the ring `source` along path `k` in the last `ticks`, in sixteen bands."""
    then = (tick * WIDTH - peek(paths.lag, k)) & (ring_ticks(rings) - 1) * WIDTH
    newer, older = _sent(rings, vector, source, then, ticks)
    power = older * peek(paths.older, k) + newer * peek(paths.newer, k)
    return power * load(air.kept, (vector, peek(paths.loss, k)))


@kernel
def voiced_blocks(state: State) -> int:
    """Of sixteen sources, up to the last that can sound."""
    return min(state.air.paths.shape[1], (state.setup[0].voiced + WIDTH - 1) >> 4)


@routine
def trace_paths(state: State, world: int, number: int, animal: Record, row: int) -> None:
    """Put the paths from every source to one listener in a row of `air.paths`. A crowd has none."""
    setup, air, places = state.setup[0], state.air, state.places
    for block in range(voiced_blocks(state)):
        if are_paths_fleeting(setup) and not peek(air.sounding, (world, block)):
            continue
        first, paths = block * WIDTH, air.paths[np.uintp(row), np.uintp(block)]
        east = load(places, (world, X, first)) - peek(places, (world, X, number))
        north = load(places, (world, Y, first)) - peek(places, (world, Y, number))
        up = load(air.heights_m, first) - peek(air.heights_m, number)
        source, weight = lane_numbers() + first, load(air.audible, (animal.group, first))
        weight = where(source == setup.replayed + number, 0.0, weight)  # its own stand-in
        weight = where(source == number, animal.ear.own_weight, weight)
        table, body = splat(0.0), animal.body
        if len(air.tables):
            table = load(air.voices, (world, TABLE, first)) + ear_table(air, number)
        aim(air.emitted, setup, paths, east, north, up, weight, table, body.cos, body.sin)


@routine
def sum_ticks(state: State, world: int) -> None:
    """Bring `air.summed` up to date for all who have sound in the air."""
    air, tick, first = state.air, state.worlds[world].tick, world * state.setup[0].sources
    for number in range(state.setup[0].voiced):
        if not peek(air.sounding, (world, number >> 4)) >> (WIDTH + number % WIDTH) & 1:
            continue
        slot = first + number
        since = max(peek(air.summed_until, slot), tick + SPAN - ring_ticks(air.summed) - 1)
        for vector in range(air.summed.shape[0]):
            for then in range(since + 1, tick + 1):
                power = splat(0.0)
                for back in range(SPAN):
                    power += emitted_at(air.emitted, vector, slot, then - back)
                put(air.summed, vector, slot, then, power)
        poke(air.summed_until, slot, tick)


@kernel
def are_paths_fleeting(setup: Record) -> bool:
    """Whether they serve for one tick alone, so that a world's listeners can share one row."""
    return setup.moves and setup.motor_ticks == 1


@kernel
def noise_row_at(air: Air, clock: Record) -> int:
    return (clock.tick + clock.loop_ticks) % air.noise.shape[0]


@kernel
def receive(
    air: Air, gathered: np.ndarray, row: int, vector: int, both: Lanes, lean: Lanes
) -> None:
    """Add one of the air's vectors to some ears. Reverberation comes from no side."""
    band = vector * WIDTH
    if band >= gathered.shape[2]:
        if vector >= prompt_vectors(air):
            lean = splat(0.0)
        while band >= gathered.shape[2]:
            band -= gathered.shape[2]
    integrate(gathered, row, band, both, lean)


@kernel
def _gather_vector(
    state: State, rings: np.ndarray, world: int, row: int, ticks: int, vector: int
) -> tuple[Lanes, Lanes]:
    air, tick = state.air, state.worlds[np.uintp(world)].tick
    both = lean = splat(0.0)
    first, late = world * state.setup[0].sources, vector >= prompt_vectors(air)
    for block in range(voiced_blocks(state)):
        paths = air.paths[np.uintp(row), np.uintp(block)]
        waiting = (peek(air.sounding, (world, block)) >> (WIDTH * late)) & 0xFFFF
        while waiting:
            k = trailing_zeros(waiting)
            waiting &= waiting - 1
            power = arriving(air, rings, vector, first + k, paths, k, tick, ticks)
            both += power
            lean += power * peek(paths.sine, k)
        first += WIDTH
    return both, lean


@kernel
def _background(air: Air, noise_row: int, ticks: int, vector: int) -> Lanes:
    power = splat(0.0)
    for _ in range(ticks if vector * WIDTH < air.noise.shape[1] else 0):
        power += load(air.noise, (noise_row, vector * WIDTH))
        noise_row = (noise_row or len(air.noise)) - 1
    return power


@routine
def _gather_one(
    state: State, world: int, slot: int, row: int, ticks: int, noise_row: int, vector: int
) -> None:
    # With the number of ticks as a constant, the commonest cases have the shortest loops.
    air = state.air
    if ticks == 1:
        both, lean = _gather_vector(state, air.emitted, world, row, intp(1), vector)
    elif ticks < SPAN:
        both, lean = _gather_vector(state, air.emitted, world, row, 2 + (ticks > 2), vector)
    elif len(air.summed_until):
        both, lean = _gather_vector(state, air.summed, world, row, intp(1), vector)
    else:
        both, lean = _gather_vector(state, air.emitted, world, row, intp(SPAN), vector)
    both += _background(air, noise_row, ticks, vector)
    receive(air, state.ears.gathered, slot, vector, both, lean)


@kernel
def gather(state: State, world: int, slot: int, row: int, ticks: int, noise_row: int) -> None:
    """Add the last `ticks` of noise, and of the sound on a `row` of paths, to a listener's ears."""
    for vector in range(state.air.emitted.shape[0]):
        _gather_one(state, world, slot, row, ticks, noise_row, vector)
