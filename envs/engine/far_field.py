"""Hearing in a crowd, at a cost that grows with its size and not with the square of it.

Each node of a tree of the callers sounds as one source (`pooling.py`), and its sound takes time to
travel like any other. For a leaf of listeners, a node that is small for its distance is heard as
that one source, once for the whole leaf. In a dense crowd each listener also hears, as one source,
the leaves that are small for their distance from it. The callers that are left, and all speakers,
are heard one by one, exactly.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ...agents.animal import ACTIVE
from ...agents.perception.ears import SIDEWAYS, TOTAL, integrate
from ...core.jit import bit_length, intp, kernel, routine, trailing_zeros
from ...core.lanes import (
    WIDTH,
    Lanes,
    aligned_zeros,
    bits,
    lane,
    lane_numbers,
    load,
    minimum,
    padded,
    peek,
    poke,
    splat,
    sqrt,
    store,
    where,
)
from ...core.records import Record, record
from .air import SPAN, aim, arriving, ear_table, prompt_vectors, receive, ring_ticks
from .fetching import fetch_listener, fetch_losses, fetch_sound
from .kdtree import Tree, is_leaf
from .pooling import (
    HEIGHT_M,
    LEAST_SMALL,
    LIST_ROWS,
    RING,
    WEIGHT,
    X_M,
    Y_M,
    Callers,
    node_ring,
    speaker_ring,
)
from .state import PATHS, PROMPT_QUIET, QUIET, TABLE, Air, State, X, Y

# What each listener hears: callers; callers of whom only reverberation is left; and speakers and
# nearby leaves. Then the nodes that a whole leaf hears, and the leaves that each listener judges.
CALLERS, RINGING, NEARBY, NODES, FULL, _LISTS = range(6)
_WAITING, _POOLED, _OPENED = range(3)  # rows of `Lists.nodes`

_SPARSE = 0.15  # of the callers, sounding at once
_FULL = 4  # callers of a leaf, sounding at once
_TIGHT_TICKS = 1.5  # for sound to cross its radius. A wider one's calls would come at wrong times
_CROSSING_TICKS = 24
_JUDGED = record(**dict.fromkeys(("x_m", "y_m", "radius_m", "quiet_ticks"), ("f4", (WIDTH,))))


class Lists(NamedTuple):
    """One thread's scratch."""

    counts: np.ndarray  # (lists,)
    sources: np.ndarray  # (lists, LIST_ROWS, sources)
    rings: np.ndarray  # (lists, sources) the row RING, as integers
    nodes: np.ndarray  # (3, nodes) their indices
    judged: np.ndarray  # (1,) sixteen of them
    paths: np.ndarray  # (sources / 16,) PATHS, to one listener
    afar: np.ndarray  # (facing east or north, TOTAL or SIDEWAYS, bands) at the leaf's centre


def make_lists(state: State, callers: Tree) -> Lists:
    room = padded(int(state.setup[0]["sources"]) + WIDTH) | WIDTH  # odd, for the cache's sake
    return Lists(
        np.zeros(_LISTS, np.int64),
        aligned_zeros((_LISTS, LIST_ROWS, room)),
        aligned_zeros((_LISTS, room), np.int32),
        np.zeros((3, callers.nodes.shape[1] + 2), np.int32),
        aligned_zeros(1, _JUDGED),
        aligned_zeros(room // WIDTH, PATHS),
        aligned_zeros((2, *state.ears.gathered.shape[1:])),
    )


@routine
def _sort_nodes(
    state: State, tree: Tree, world: int, leaf: Record, small: float, lists: Lists
) -> tuple[int, int]:
    """Find the nodes that a leaf hears as one source, and the leaves that it hears singly.

    Sixteen are judged at once. Which way each goes can't be guessed, so it is written to every
    row, and counted in one.
    """
    air, ticks_per_m, last = state.air, state.setup[0].ticks_per_m, tree.nodes.shape[1] - 1
    near, longest, found = ring_ticks(air.emitted), ring_ticks(air.pooled), lists.nodes
    kept_m = (near - SPAN) / ticks_per_m if near < longest else math.inf
    beyond = small or LEAST_SMALL  # however few are calling, their own rings reach no farther
    done, waiting, pooled, opened, found[_WAITING, 0] = 0, 1, 0, 0, 0
    while done < waiting:
        count, judged = min(WIDTH, waiting - done), lists.judged[0]
        for k in range(count):
            node = tree.nodes[np.uintp(world), np.uintp(peek(found, (_WAITING, done + k)))]
            at = np.uintp(k)
            judged.x_m[at], judged.y_m[at] = node.x_m, node.y_m
            judged.radius_m[at], judged.quiet_ticks[at] = node.radius_m, node.quiet_ticks
        east, north = load(judged.x_m, 0) - leaf.x_m, load(judged.y_m, 0) - leaf.y_m
        metres, radii_m = (
            sqrt(east * east + north * north),
            load(judged.radius_m, 0) + leaf.radius_m,
        )
        reach = minimum((metres + radii_m) * ticks_per_m + (1 + SPAN), longest - 1)
        heard = bits(load(judged.quiet_ticks, 0) <= reach)
        is_small = bits(radii_m < metres * where(metres + radii_m > kept_m, beyond, small))
        for k in range(count):
            index = intp(peek(found, (_WAITING, done + k)))
            opens, left = (heard & ~is_small) >> k & 1, min(index + 1, last)
            ends = intp(is_leaf(tree.nodes[np.uintp(world), np.uintp(index)], index))
            poke(found, (_POOLED, pooled), index)
            poke(found, (_OPENED, opened), index)
            poke(found, (_WAITING, waiting), left)
            poke(found, (_WAITING, waiting + 1), tree.nodes[np.uintp(world), np.uintp(left)].skip)
            pooled += (heard & is_small) >> k & 1
            opened += opens & ends
            waiting += 2 * (opens & ~ends)
        done += count
    return pooled, opened


@kernel
def _list(lists: Lists, which: int, at: int, ring: int, x: float, y: float, weight: float) -> None:
    row, k = np.uintp(which), np.uintp(at)
    lists.rings[row, k], lists.sources[row, WEIGHT, k] = ring, weight
    lists.sources[row, X_M, k], lists.sources[row, Y_M, k] = x, y


@kernel
def _list_speakers(state: State, world: int, lists: Lists) -> None:
    setup, air, places = state.setup[0], state.air, state.places
    lists.counts[NEARBY] = max(setup.voiced - setup.animals, 0)
    for at in range(lists.counts[NEARBY]):
        number = setup.animals + at
        x, y = peek(places, (world, X, number)), peek(places, (world, Y, number))
        _list(lists, intp(NEARBY), at, speaker_ring(state, world, number), x, y, 1.0)
        lists.sources[NEARBY, HEIGHT_M, at] = air.heights_m[number]
        lists.sources[NEARBY, TABLE, at] = air.voices[world, TABLE, number]


@kernel
def _list_node(
    air: Air, lists: Lists, which: int, at: int, ring: int, node: Record, squared: float
) -> None:
    """As heard from the root of `squared` away. Near members outweigh far ones."""
    _list(lists, which, at, ring, node.x_m, node.y_m, squared / (squared - node.spread_m2))
    if len(air.tables):  # nodes all have the last
        lists.sources[which, HEIGHT_M, at] = air.tables[-1].height_m
        lists.sources[which, TABLE, at] = air.tables[-1].voice


@kernel
def _list_nodes(
    state: State, tree: Tree, world: int, leaf: Record, lists: Lists, count: int, ticks: int
) -> None:
    air, first_ring = state.air, node_ring(state, world, 0)
    tick, ticks_per_m = state.worlds[world].tick, state.setup[0].ticks_per_m
    lists.counts[NODES] = count
    for at in range(count):
        index = peek(lists.nodes, (_POOLED, at))
        node = tree.nodes[np.uintp(world), np.uintp(index)]
        squared = (node.x_m - leaf.x_m) ** 2 + (node.y_m - leaf.y_m) ** 2
        _list_node(air, lists, intp(NODES), at, first_ring + index, node, squared)
        fetch_sound(
            air.pooled, first_ring + index, tick - int(math.sqrt(squared) * ticks_per_m), ticks
        )


@kernel
def _list_members(
    state: State, members: np.ndarray, world: int, index: int, lists: Lists, longest: int
) -> None:
    """Add those of a leaf who sounded in the last `longest` ticks. They come first in it."""
    first = 0
    for which in range(RINGING + 1 if len(state.air.fading) else RINGING):
        quiet = load(members, (world, index, (QUIET if which else PROMPT_QUIET) * WIDTH))
        at, stop = peek(lists.counts, which), bit_length(bits(quiet <= longest))
        for row in (TABLE, RING, X_M, Y_M, HEIGHT_M):
            values = load(members, (world, index, row * WIDTH + first))
            store(lists.sources, (which, row, at), values)
        numbers = load(members, (world, index, RING * WIDTH + first))
        store(lists.rings, (which, at), numbers + world * state.setup[0].sources)
        lists.counts[np.uintp(which)], first = at + stop - first, stop


@kernel
def _list_callers(
    state: State, callers: Callers, world: int, leaf: Record, lists: Lists, leaves: int, ticks: int
) -> None:
    """The members of the opened leaves; but a full leaf is left for each listener to judge."""
    small, ticks_per_m = callers.pooling[world].small, state.setup[0].ticks_per_m
    if len(state.air.tables):  # a reflection's loss changes too fast with distance
        small = 0.0
    lists.counts[CALLERS] = lists.counts[RINGING] = full = 0
    for listed in range(leaves):
        index = intp(peek(lists.nodes, (_OPENED, listed)))
        node = callers.tree.nodes[np.uintp(world), np.uintp(index)]
        metres = math.sqrt((node.x_m - leaf.x_m) ** 2 + (node.y_m - leaf.y_m) ** 2) + leaf.radius_m
        longest = int((metres + node.radius_m) * ticks_per_m) + 1 + ticks
        longest = min(longest, ring_ticks(state.air.emitted) - 1)
        is_tight = node.radius_m * ticks_per_m < _TIGHT_TICKS
        if node.calling >= _FULL and is_tight and node.radius_m < small * metres:
            _list(lists, intp(FULL), full, index, node.x_m, node.y_m, node.radius_m / small)
            lists.nodes[_WAITING, full] = longest
            full += 1
        else:
            _list_members(state, callers.members, world, index, lists, longest)
    lists.counts[FULL] = full


@routine
def _judge_full_leaves(
    state: State, callers: Callers, world: int, x: float, y: float, lists: Lists
) -> None:
    """For a listener at x and y, list the members of those that are near, and the others whole."""
    sources, count, first_ring = lists.sources, lists.counts[FULL], node_ring(state, world, 0)
    for first in range(0, count, WIDTH):
        east, north = load(sources, (FULL, X_M, first)) - x, load(sources, (FULL, Y_M, first)) - y
        near_m, squared = load(sources, (FULL, WEIGHT, first)), east * east + north * north
        listed = bits(lane_numbers() < count - first)
        near = bits(squared < near_m * near_m) & listed
        far = listed - near
        while near:
            at, near = first + trailing_zeros(near), near & (near - 1)
            index, longest = peek(lists.rings, (FULL, at)), peek(lists.nodes, (_WAITING, at))
            _list_members(state, callers.members, world, intp(index), lists, intp(longest))
        while far:
            k, far = trailing_zeros(far), far & (far - 1)
            index, at = peek(lists.rings, (FULL, first + k)), lists.counts[NEARBY]
            node = callers.tree.nodes[np.uintp(world), np.uintp(index)]
            _list_node(
                state.air, lists, intp(NEARBY), at, first_ring + index, node, lane(squared, k)
            )
            lists.counts[NEARBY] = at + 1


@kernel
def _fetch_callers(state: State, world: int, leaf: Record, lists: Lists, ticks: int) -> None:
    """All of their sound that is now crossing the leaf."""
    tick, ticks_per_m = state.worlds[world].tick, state.setup[0].ticks_per_m
    crossing = int(2 * leaf.radius_m * ticks_per_m) + ticks
    for at in range(lists.counts[CALLERS] if crossing <= _CROSSING_TICKS else 0):
        east = peek(lists.sources, (CALLERS, X_M, at)) - leaf.x_m
        north = peek(lists.sources, (CALLERS, Y_M, at)) - leaf.y_m
        lag = int(max(math.sqrt(east * east + north * north) - leaf.radius_m, 0) * ticks_per_m)
        fetch_sound(state.air.emitted, intp(lists.rings[CALLERS, at]), tick - lag, crossing)


@kernel
def _sum_list(
    state: State, lists: Lists, which: int, world: int, vector: int, ticks: int
) -> tuple[Lanes, Lanes]:
    air, tick, count = state.air, state.worlds[np.uintp(world)].tick, peek(lists.counts, which)
    rings = air.pooled if which >= NEARBY else air.emitted
    both = lean = splat(0.0)
    for at in range(0, count, WIDTH):
        paths = lists.paths[np.uintp(at >> 4)]
        for k in range(min(WIDTH, count - at)):
            ring = peek(lists.rings, (which, at + k))
            power = arriving(air, rings, vector, ring, paths, k, tick, ticks)
            both += power
            lean += power * peek(paths.sine, k)
    return both, lean


@routine
def _add_list(
    state: State, lists: Lists, which: int, world: int, vector: int, ticks: int, row: int
) -> None:
    if ticks == SPAN:  # the commonest cases as constants, for the shortest loops
        both, lean = _sum_list(state, lists, which, world, vector, intp(SPAN))
    elif ticks == 1:
        both, lean = _sum_list(state, lists, which, world, vector, intp(1))
    else:
        both, lean = _sum_list(state, lists, which, world, vector, ticks)
    receive(
        state.air, lists.afar if which == NODES else state.ears.gathered, row, vector, both, lean
    )


@routine
def _hear_list(
    state: State,
    lists: Lists,
    which: int,
    world: int,
    number: int,
    place: tuple[float, float, float, float],
    weights: tuple[float, float],
    ticks: int,
    row: int,
) -> None:
    """Add what the listener `number` would hear of a list to a `row` of the ears, or of `afar`.

    Its `place` is x, y, and the cosine and sine of its heading. `weights` are its own voice's, and
    those of others.
    """
    setup, air = state.setup[0], state.air
    sources, count, (x, y, cos, sin) = lists.sources, peek(lists.counts, which), place
    rings = air.pooled if which >= NEARBY else air.emitted
    for at in range(0, count, WIDTH):
        east, north = load(sources, (which, X_M, at)) - x, load(sources, (which, Y_M, at)) - y
        up = load(sources, (which, HEIGHT_M, at)) - peek(air.heights_m, number)
        weight = where(load(sources, (which, RING, at)) == number, weights[0], weights[1])
        if which >= NEARBY:
            weight = load(sources, (which, WEIGHT, at)) * weights[1]
        table = load(sources, (which, TABLE, at)) + ear_table(air, number)
        if which == RINGING:  # every table has the same reverberation, and the first is at hand
            table = splat(0.0)
        paths = lists.paths[np.uintp(at >> 4)]
        aim(rings, setup, paths, east, north, up, weight, table, cos, sin)
        if which == CALLERS and len(air.tables):
            fetch_losses(air, paths, min(WIDTH, count - at))
    for vector in range(prompt_vectors(air) if which == RINGING else 0, rings.shape[0]):
        _add_list(state, lists, which, world, vector, ticks, row)


@kernel
def _hear_afar(
    state: State, lists: Lists, world: int, leaf: Record, number: int, ticks: int
) -> None:
    """Fill `lists.afar`, for listeners as high as this one."""
    afar = lists.afar
    one: Any = np.float32(1.0)
    for facing in range(2):
        for band in range(0, afar.shape[2], WIDTH):
            store(afar, (facing, TOTAL, band), splat(0.0))
            store(afar, (facing, SIDEWAYS, band), splat(0.0))
        place = leaf.x_m, leaf.y_m, one - np.float32(facing), one * np.float32(facing)
        which = intp(NODES)
        _hear_list(state, lists, which, world, number, place, (one, one), ticks, facing)


@kernel
def listeners_together(callers: Tree, world: int) -> int:
    """How many may be taken as one leaf. More share the nodes, but hear more callers singly."""
    is_sparse = callers.nodes[world, 0].calling < _SPARSE * callers.order.shape[1]
    return 2 * WIDTH if is_sparse else WIDTH


@routine
def hear_crowd(
    state: State, callers: Callers, world: int, leaf: Record, ticks: int, lists: Lists
) -> None:
    """Bring the last `ticks` of sound to a leaf of `state.everyone`."""
    setup, air, gathered, afar = state.setup[0], state.air, state.ears.gathered, lists.afar
    for at in range(leaf.first, leaf.stop):
        fetch_listener(state, world, intp(peek(state.everyone.order, (world, at))))
    small = callers.pooling[world].small
    pooled, opened = _sort_nodes(state, callers.tree, world, leaf, small, lists)
    _list_nodes(state, callers.tree, world, leaf, lists, pooled, ticks)
    _list_callers(state, callers, world, leaf, lists, opened, ticks)
    _fetch_callers(state, world, leaf, lists, ticks)
    _list_speakers(state, world, lists)
    shared = lists.counts[CALLERS], lists.counts[RINGING], lists.counts[NEARBY]
    afar_m = -1.0  # the height for which `afar` holds
    for at in range(leaf.first, leaf.stop):
        number = intp(peek(state.everyone.order, (world, at)))
        slot = world * setup.sources + number
        animal = state.animals[np.uintp(slot)]
        if animal.status != ACTIVE or not animal.ear.works:
            continue
        if peek(air.heights_m, number) != afar_m:
            _hear_afar(state, lists, world, leaf, number, ticks)
            afar_m = peek(air.heights_m, number)
        x, y = peek(state.places, (world, X, number)), peek(state.places, (world, Y, number))
        cos, sin, others = animal.body.cos, animal.body.sin, peek(air.audible, (animal.group, 0))
        place, weights = (x, y, cos, sin), (animal.ear.own_weight, others)
        if lists.counts[FULL]:
            lists.counts[CALLERS], lists.counts[RINGING], lists.counts[NEARBY] = shared
            _judge_full_leaves(state, callers, world, x, y, lists)
        for which in range(NODES):
            if peek(lists.counts, which):
                _hear_list(state, lists, which, world, number, place, weights, ticks, slot)
        for band in range(0, gathered.shape[2], WIDTH):
            lean = load(afar, (0, SIDEWAYS, band)) * cos + load(afar, (1, SIDEWAYS, band)) * sin
            integrate(gathered, slot, band, load(afar, (0, TOTAL, band)) * others, lean * others)
