"""Starting an episode. All that is drawn comes from the world's seed."""

import math

from ...agents.animal import ABSENT, ACTIVE, TRAITS
from ...agents.body.dynamics import face
from ...agents.body.motor import halt, inherit
from ...agents.body.voice import start_voice
from ...agents.draws import Purpose, chance
from ...agents.nets.growth import count_parts
from ...agents.nets.state import start_net
from ...agents.nets.step_sparse import start_sparse
from ...agents.perception.ears import start_ears
from ...agents.reflexes import leave_call_alone
from ...agents.traits import draw_trait
from ...core.bundles import bundled
from ...core.jit import entry, kernel, routine
from ...core.lanes import WIDTH, bits, load, peek
from ...core.random import branch, uniform
from ...core.records import Record, clear, set_field
from .air import silence
from .behaviours import start_behaviour
from .sensing import on_food, show_cue
from .state import (
    IDEAL,
    LEARNED,
    NO_LANDMARK,
    VX,
    VY,
    Mind,
    State,
    X,
    Y,
    has_net,
    landmark_cue,
    recogniser_row,
    spread_of,
)

_X, _Y, _HEADING = (list(TRAITS.fields or ()).index(name) for name in ("x_m", "y_m", "heading_deg"))
_ATTEMPTS = 1000  # at finding a free place. Through as many again, the spacing shrinks to nothing


@kernel
def _is_free(state: State, world: int, number: int, x: float, y: float, spacing_m: float) -> bool:
    setup = state.setup[0]
    for first in range(0, setup.replayed if spacing_m > 0 else 0, WIDTH):
        east = load(state.places, (world, X, first)) - x
        north = load(state.places, (world, Y, first)) - y
        # Sixteen at a time, roughly; then exactly.
        if not bits(east * east + north * north < (spacing_m + 1e-6 * (x + y + spacing_m)) ** 2):
            continue
        for other in range(first, min(first + WIDTH, setup.replayed)):
            to_x = peek(state.places, (world, X, other)) - x
            to_y = peek(state.places, (world, Y, other)) - y
            near = to_x * to_x + to_y * to_y < spacing_m**2 and other != number
            if near and state.animals[world * setup.sources + other].status != ABSENT:
                return False
    return not on_food(state.food, setup.food_m, world, x, y)


@routine
def set_out(state: State, world: int, number: int, tick: int) -> None:
    """Put an animal or a speaker at a newly drawn place, with nothing in mind."""
    slot = world * state.setup[0].sources + number
    animal, key = state.animals[slot], chance(state.animals[slot], tick, Purpose.PLACE)
    across, along = spread_of(state, number, _X), spread_of(state, number, _Y)
    x, y = across.low, along.low
    for attempt in range(2 * _ATTEMPTS if x < across.high or y < along.high else 0):
        x = across.low + (across.high - across.low) * uniform(branch(key, 2 * attempt + 1))
        y = along.low + (along.high - along.low) * uniform(branch(key, 2 * attempt + 2))
        spacing_m = state.groups[animal.group].spacing_m * min(2 - attempt / _ATTEMPTS, 1.0)
        if _is_free(state, world, number, x, y, spacing_m):
            break
    state.places[world, X, number], state.places[world, Y, number] = x, y
    state.places[world, VX, number] = state.places[world, VY, number] = 0.0
    animal.status = ACTIVE
    if landmark_cue(state.setup[0], number) != NO_LANDMARK:
        return
    clear(animal.body)
    clear(animal.attention)
    clear(animal.impression)
    animal.attention.own_calls = animal.tallies.calls
    if state.groups[animal.group].control != IDEAL:
        halt(state.motors, slot, animal)
    face(animal.body, math.radians(draw_trait(spread_of(state, number, _HEADING), branch(key, 0))))
    animal.body.left_strength = animal.body.right_strength = 1.0
    animal.body.hop_phase = uniform(key)
    animal.actions.speed = -1.0
    animal.since_tick, animal.goal_m, animal.climbed_m = tick, 0.0, 0.0
    if state.groups[animal.group].mind == Mind.BEHAVIOUR:
        start_behaviour(state, slot, animal, state.groups[animal.group], tick)


@kernel
def place_patch(state: State, world: int, patch: int, key: int) -> None:
    setup = state.setup[0]
    for axis in range(2):
        length_m = setup.width_m if axis == X else setup.height_m
        margin_m = min(setup.food_m, length_m / 2)
        along = uniform(branch(key, 2 * patch + axis))
        state.food[world, patch, axis] = margin_m + along * (length_m - 2 * margin_m)


@kernel
def _draw_episode(state: State, world: int) -> None:
    setup, clock = state.setup[0], state.worlds[world]
    seed, given = clock.seed, clock.given_cue
    clear(clock)
    clock.cue = clock.given_cue = given
    clock.seed, clock.disturbed, key = seed, True, branch(seed, -1)
    clock.loop_ticks = branch(seed, -2) & (2**31 - 1)
    while (not given and clock.cue < setup.cues) and (
        clock.cue == 0 or uniform(key) >= setup.cue_shares[clock.cue - 1]
    ):
        clock.cue += 1
    for patch in range(state.food.shape[1]):
        place_patch(state, world, patch, key)


@kernel
def drawn_trait(spread: Record, animal: Record) -> float:
    """What an individual is born with, unless it inherits the trait."""
    if spread.low == spread.high:
        return spread.low
    return draw_trait(spread, branch(chance(animal, 0, Purpose.TRAITS), spread.key))


@kernel
def give_birth(state: State, world: int, number: int, serial: int) -> None:
    """Fill a slot with a new individual of its group. It is absent until it sets out.

    `serial` tells it from the slot's others, and is 0 for the first.
    """
    setup, clock = state.setup[0], state.worlds[world]
    slot = world * setup.sources + number
    animal = state.animals[slot]
    index, genome = animal.group, animal.genome
    group, traits = state.groups[index], animal.traits
    key = branch(branch(clock.seed, group.name_key), number - group.first + (serial << 24))
    if landmark_cue(setup, number) != NO_LANDMARK and animal.key:  # no more of it ever changes
        animal.key, animal.tallies.chosen, animal.tallies.caught = key, 0, 0
        return
    clear(animal)
    animal.group, animal.genome, animal.key = index, genome, key
    for trait in range(state.spreads.shape[1]):
        set_field(traits, trait, drawn_trait(spread_of(state, number, trait), animal))
        if group.inherits and not math.isnan(state.inherited[genome, trait]):
            set_field(traits, trait, state.inherited[genome, trait])
    traits.period_s *= group.period_factor
    weights = state.nets.weights
    traits.activation_j += count_parts(group.growth, state.links, index, weights, genome, traits)
    animal.clock_step = traits.activation_hz * setup.tick_s
    animal.reserve_j, animal.senses.energy = traits.reserve_j, 1.0
    show_cue(animal, clock.cue, True)
    start_voice(animal, group.repertoire, setup.tick_s)
    leave_call_alone(animal.command)
    if group.control == LEARNED:
        inherit(state.motors, slot)
    animal.ear.works = group.hears
    start_ears(state.ears, slot, animal, setup.first_band_hz, setup.octaves_per_band)
    silence(state.air, slot, animal.voice)
    if has_net(group):
        start_net(state.nets, slot, group.architecture, genome, traits.activation_hz)
    elif group.recogniser.steps:
        row = recogniser_row(setup, group, world, number)
        start_sparse(state.recognisers, row, group.recogniser.program)


@kernel
def reset_world(state: State, world: int) -> None:
    setup, clock = state.setup[0], state.worlds[world]
    _draw_episode(state, world)
    for number in range(setup.sources):
        give_birth(state, world, number, 0)
    for turn in range(setup.replayed):
        number = (turn + setup.animals) % setup.replayed  # speakers first: animals keep clear
        animal = state.animals[world * setup.sources + number]
        set_out(state, world, number, 0)
        animal.traits.x_m = state.places[world, X, number]
        animal.traits.y_m = state.places[world, Y, number]
        animal.traits.heading_deg = math.degrees(animal.body.heading)
        group = state.groups[animal.group]
        if group.cue not in (0, clock.cue) or number >= group.stop - group.vacant:
            animal.status = ABSENT


@entry
def reset_worlds(state: State, first: int, stop: int) -> None:
    state = bundled(state)
    for world in range(first, stop):
        reset_world(state, world)
