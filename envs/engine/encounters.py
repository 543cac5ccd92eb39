"""Reaching someone: a chooser's choice, or a predator's catch."""

import math

import numpy as np

from ...agents.animal import ABSENT, ACTIVE, RESTING
from ...agents.body.voice import NEVER
from ...core.jit import kernel, routine
from ...core.lanes import peek
from ...core.records import Record, clear
from .events import CATCH, CHOICE, log
from .kdtree import is_leaf
from .reset import set_out
from .state import VX, VY, Mind, State, X, Y, landmark_cue, under_perch_m

WANTED = 2  # in State.targets
_NOBODY, _RESTED = -1, -2  # in place of whom it has reached
_CLIMB = 1.25  # radii of the ground under a perch. One who passes gains a radius at most
_SLIP = 0.25  # of each step that it takes elsewhere, which it loses again


@kernel
def stand_down(places: np.ndarray, world: int, number: int, animal: Record, status: int) -> None:
    animal.status, animal.voice.next_tick, animal.body.speed = status, NEVER, 0.0
    clear(animal.actions)
    places[world, VX, number] = places[world, VY, number] = 0.0


@kernel
def _is_wanted(state: State, world: int, animal: Record, other: int) -> bool:
    cue = landmark_cue(state.setup[0], other)
    in_season = cue <= 0 or cue == state.worlds[world].cue
    return in_season and peek(state.targets, (animal.group, other)) == WANTED


@kernel
def _perch_m(state: State, number: int, other: int) -> float:
    return under_perch_m(peek(state.air.heights_m, number), peek(state.air.heights_m, other))


@kernel
def _climbs(state: State, number: int, animal: Record, perch: int, nearer_m: float) -> bool:
    """Whether it has come toward one perch for so far, while under it, that it must have turned
    back to it. `nearer_m` is this step's gain."""
    so_far_m = animal.climbed_m if perch == animal.perch else 0.0
    animal.perch, animal.climbed_m = perch, so_far_m + max(nearer_m, 0.0)
    return animal.climbed_m > _CLIMB * _perch_m(state, number, perch)


@kernel
def _pass_by(state: State, slot: int, animal: Record, group: Record) -> float:
    if group.mind != Mind.BEHAVIOUR or group.predator or animal.steered:
        return 0.0
    return state.behaviours.frames[slot].actions.pass_by


@kernel
def _reached(state: State, world: int, number: int, animal: Record, group: Record) -> int:
    """Tally its approach. Returns the nearest target that it passes in reach of, or climbs to."""
    setup, places, nodes = state.setup[0], state.places, state.everyone.nodes
    x, y = peek(places, (world, X, number)), peek(places, (world, Y, number))
    step_x = peek(places, (world, VX, number)) * setup.motor_s
    step_y = peek(places, (world, VY, number)) * setup.motor_s
    # A crowd is searched only as far as a target could matter; `goal_m` is 0 when unknown.
    far_m = animal.goal_m + 3 * setup.stride_m if animal.goal_m > 0 else math.inf
    reach_m = max(animal.traits.reach_m, group.widest_perch_m) + abs(step_x) + abs(step_y)
    reached, nearest, goal, index = _NOBODY, math.inf, far_m**2, 0
    perch, most_overhead = _NOBODY, math.inf
    while index < nodes.shape[1]:
        first, stop = group.first_target, group.stop_target  # a lone leaf is in order
        if nodes.shape[1] > 1:
            node = nodes[np.uintp(world), np.uintp(index)]
            gap_m = math.sqrt((node.x_m - x) ** 2 + (node.y_m - y) ** 2) - node.radius_m
            gap_m -= setup.stride_m
            if gap_m > reach_m and gap_m * gap_m > goal:
                index = node.skip
                continue
            first, stop = node.first, node.stop if is_leaf(node, index) else node.first
        for at in range(first, stop):
            other = peek(state.everyone.order, (world, at))
            east, north = peek(places, (world, X, other)) - x, peek(places, (world, Y, other)) - y
            squared = east * east + north * north
            is_near = squared <= (1.01 * reach_m) ** 2
            is_goal = squared < goal and _is_wanted(state, world, animal, other)
            if not (is_goal or (is_near and peek(state.targets, (animal.group, other)))):
                continue
            if other == number or state.animals[world * setup.sources + other].status == ABSENT:
                continue
            if is_goal:
                goal = squared
            if is_near:
                back = -(east * step_x + north * step_y) / (step_x**2 + step_y**2 + 1e-12)
                back = min(max(back, 0.0), 1.0)
                missed = (east + back * step_x) ** 2 + (north + back * step_y) ** 2
                if missed <= min(nearest, animal.traits.reach_m**2):
                    reached, nearest = other, missed
                if squared < min(most_overhead, _perch_m(state, number, other) ** 2):
                    perch, most_overhead = other, squared
        index += 1
    slot = world * setup.sources + number
    if reached != _NOBODY and _pass_by(state, slot, animal, group) > 0:
        reached = _NOBODY
    if perch != _NOBODY and reached == _NOBODY and not group.predator:
        east, north = peek(places, (world, X, perch)) - x, peek(places, (world, Y, perch)) - y
        nearer_m = math.sqrt((east + step_x) ** 2 + (north + step_y) ** 2) - most_overhead**0.5
        climbs = _climbs(state, number, animal, perch, nearer_m)
        reached = perch if climbs and _pass_by(state, slot, animal, group) < 1 else _NOBODY
    elif perch == _NOBODY and animal.climbed_m:  # or passing it twice would count
        animal.climbed_m = max(animal.climbed_m - _SLIP * math.sqrt(step_x**2 + step_y**2), 0.0)
    goal_m = math.sqrt(goal) if goal < far_m**2 else 0.0
    if goal_m and animal.goal_m:
        animal.tallies.approach_m += animal.goal_m - goal_m
    animal.goal_m = goal_m
    return reached


@kernel
def _all_done(state: State, world: int) -> bool:
    """Whether some animals are awaited, and none of them will act again."""
    awaited = False
    for index in range(state.groups.shape[0]):
        group = state.groups[index]
        for number in range(group.first, group.stop if group.awaited else 0):
            animal, awaited = state.animals[world * state.setup[0].sources + number], True
            if animal.status == ACTIVE or (animal.status == RESTING and animal.since_tick != NEVER):
                return False
    return awaited


@routine
def _arrive(state: State, world: int, number: int, other: int, tick: int) -> None:
    setup = state.setup[0]
    slot = world * setup.sources + number
    animal, reached = state.animals[slot], state.animals[world * setup.sources + other]
    group = state.groups[animal.group]
    kind = CATCH if group.predator else CHOICE
    log(state.events, state.places, world, number, slot, animal, tick, kind, other)
    if group.predator:
        animal.tallies.catches += 1
        reached.tallies.caught += 1
        stand_down(state.places, world, other, reached, ABSENT)
    else:
        animal.tallies.choices += 1
        animal.tallies.right_choices += _is_wanted(state, world, animal, other)
        reached.tallies.chosen += 1
    stand_down(state.places, world, number, animal, RESTING)
    animal.since_tick = tick + round(animal.traits.again_s / setup.tick_s) if group.again else NEVER
    state.worlds[world].over = _all_done(state, world)


@routine
def seek(state: State, world: int, first: int, stop: int) -> None:
    """At the end of a motor step, note in `state.due` whom each seeker has reached."""
    first_slot, tick = world * state.setup[0].sources, state.worlds[world].tick + 1
    for index in range(state.groups.shape[0]):
        group = state.groups[index]
        if group.first >= stop:
            break
        for number in range(max(first, group.first), min(stop, group.stop) if group.seeks else 0):
            animal, found = state.animals[np.uintp(first_slot + number)], _NOBODY
            if animal.status == ACTIVE:
                found = _reached(state, world, number, animal, group)
            elif animal.status == RESTING and tick >= animal.since_tick:
                found = _RESTED
            state.due[np.uintp(first_slot + number)] = found


@kernel
def meet(state: State, world: int) -> None:
    """After `seek`, in order of number: it is the one phase that changes others."""
    first_slot, tick = world * state.setup[0].sources, state.worlds[world].tick + 1
    for index in range(state.groups.shape[0]):
        group = state.groups[index]
        if group.first >= state.setup[0].animals:
            break
        for number in range(group.first, group.stop if group.seeks else 0):
            found = peek(state.due, first_slot + number)
            if found == _NOBODY or state.animals[first_slot + number].status == ABSENT:
                continue
            if found == _RESTED:
                set_out(state, world, number, tick)
            elif state.animals[first_slot + found].status != ABSENT:
                _arrive(state, world, number, found, tick)
