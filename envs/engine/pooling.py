"""A crowd's voices, summed up a tree of the callers, so that each node sounds as one source."""

from typing import NamedTuple

import numpy as np

from ...core.jit import bit_count, bit_length, kernel, routine, trailing_zeros
from ...core.lanes import (
    WIDTH,
    bits,
    lane,
    lane_numbers,
    largest,
    load,
    peek,
    poke,
    splat,
    store,
    total,
)
from ...core.records import Record, record
from .air import emitted_at, put, ring_ticks
from .kdtree import Tree, is_leaf
from .state import PROMPT_QUIET, QUIET, TABLE, State, X, Y

# A caller keeps the sound that it has in the air up to this many times the mean distance between
# callers. From farther off it is heard within a node, and nodes and speakers keep all of theirs.
NEAR_SPACINGS = 50
LEAST_SMALL, _MOST_SMALL = 0.2, 0.7
_FEW = 256  # with no more callers than this in the air, all are heard exactly
_WITH_REFLECTION = 0.8  # a factor on `small`, since loss then changes faster with distance
_NEVER_HEARD = 2.0**18  # ticks of quiet

# The rows of a list of sources, after those of `Air.voices`. The first is that of its ring.
RING, X_M, Y_M, HEIGHT_M, WEIGHT, LIST_ROWS = range(3, 9)

POOLING = record(
    small="f8",  # a node is, if its radius plus the leaf's is under this share of their distance
    loudest="f8",  # the whole crowd's recent peak of power
    since_tick="i8",  # the first whose sound has not been gathered
)


class Callers(NamedTuple):
    tree: Tree
    members: np.ndarray  # (worlds, nodes, LIST_ROWS * 16) of each leaf, the last to sound first
    pooling: np.ndarray  # (worlds,) POOLING


@kernel
def node_ring(state: State, world: int, index: int) -> int:
    """Its place in `Air.pooled`."""
    return world * (state.air.pooled.shape[1] // len(state.worlds)) + index


@kernel
def speaker_ring(state: State, world: int, number: int) -> int:
    return node_ring(state, world + 1, number - state.setup[0].sources)


@kernel
def _list_members(state: State, callers: Callers, world: int, index: int) -> None:
    air, members, node = state.air, callers.members, callers.tree.nodes[world, index]
    order = callers.tree.order
    store(members, (world, index, WEIGHT * WIDTH), splat(_NEVER_HEARD))
    for k in range(node.stop - node.first):
        number = peek(order, (world, node.first + k))
        quiet = peek(air.voices, (world, QUIET, number))
        quiet += peek(air.voices, (world, PROMPT_QUIET, number))
        poke(members, (world, index, WEIGHT * WIDTH + k), quiet)
    keys = load(members, (world, index, WEIGHT * WIDTH)) * WIDTH + lane_numbers()
    for row in (QUIET, PROMPT_QUIET):
        store(members, (world, index, row * WIDTH), splat(_NEVER_HEARD))
    in_air = bits(keys < 2 * ring_ticks(air.emitted) * WIDTH)
    while in_air:
        k, in_air = trailing_zeros(in_air), in_air & (in_air - 1)
        number = peek(order, (world, node.first + k))
        rank = bit_count(bits(keys < lane(keys, k)))
        poke(
            members, (world, index, QUIET * WIDTH + rank), peek(air.voices, (world, QUIET, number))
        )
        poke(
            members,
            (world, index, PROMPT_QUIET * WIDTH + rank),
            peek(air.voices, (world, PROMPT_QUIET, number)),
        )
        poke(members, (world, index, RING * WIDTH + rank), number)
        poke(members, (world, index, X_M * WIDTH + rank), peek(state.places, (world, X, number)))
        poke(members, (world, index, Y_M * WIDTH + rank), peek(state.places, (world, Y, number)))
        poke(members, (world, index, HEIGHT_M * WIDTH + rank), peek(air.heights_m, number))
        if len(air.tables):
            poke(
                members,
                (world, index, TABLE * WIDTH + rank),
                peek(air.voices, (world, TABLE, number)),
            )


@kernel
def _pool_leaf(state: State, callers: Callers, world: int, index: int, ticks: int) -> None:
    _list_members(state, callers, world, index)
    air, node, tick = state.air, callers.tree.nodes[world, index], state.worlds[world].tick
    first_slot, ring = world * state.setup[0].sources, node_ring(state, world, index)
    quiet, longest = load(callers.members, (world, index, QUIET * WIDTH)), ring_ticks(air.emitted)
    node.calling, node.in_air = bit_count(bits(quiet < 1)), bit_count(bits(quiet < longest))
    if node.in_air:
        node.quiet_ticks = -largest(-quiet)
    else:
        node.quiet_ticks = min(max(node.quiet_ticks + ticks, longest), ring_ticks(air.pooled))
    sounded = bit_length(bits(quiet < ticks))
    for vector in range(air.emitted.shape[0]):
        for then in range(tick + 1 - ticks, tick + 1):
            power = splat(0.0)
            for k in range(sounded):
                slot = first_slot + int(peek(callers.members, (world, index, RING * WIDTH + k)))
                power += emitted_at(air.emitted, vector, slot, then)
            put(air.pooled, vector, ring, then, power)


@kernel
def _pool_branch(state: State, tree: Tree, world: int, index: int, ticks: int) -> None:
    pooled, node, tick = state.air.pooled, tree.nodes[world, index], state.worlds[world].tick
    left, ring = tree.nodes[world, index + 1], node_ring(state, world, index)
    right = tree.nodes[world, left.skip]
    node.quiet_ticks = min(left.quiet_ticks, right.quiet_ticks)
    node.calling, node.in_air = left.calling + right.calling, left.in_air + right.in_air
    for vector in range(pooled.shape[0]):
        for then in range(tick + 1 - ticks, tick + 1):
            power = emitted_at(pooled, vector, ring + 1, then)
            power += emitted_at(pooled, vector, ring + left.skip - index, then)
            put(pooled, vector, ring, then, power)


@routine
def pool_voices(
    state: State, callers: Callers, world: int, nodes: np.ndarray, row: int, ticks: int
) -> None:
    """Put the last `ticks` of sound into the air for one row of `share_out`'s `nodes`."""
    for at in range(nodes.shape[1]):
        index = nodes[row, at]
        if index < 0:
            break
        if is_leaf(callers.tree.nodes[world, index], index):
            _pool_leaf(state, callers, world, index, ticks)
        else:
            _pool_branch(state, callers.tree, world, index, ticks)


@kernel
def relay_speakers(state: State, world: int, ticks: int) -> None:
    """Copy their last `ticks` to the long rings, so that they are heard exactly from anywhere."""
    setup, air, tick = state.setup[0], state.air, state.worlds[world].tick
    for number in range(setup.animals, setup.voiced):
        for vector in range(air.emitted.shape[0]):
            for then in range(tick + 1 - ticks, tick + 1):
                power = emitted_at(air.emitted, vector, world * setup.sources + number, then)
                put(air.pooled, vector, speaker_ring(state, world, number), then, power)


@kernel
def set_pooling(state: State, tree: Tree, world: int, pooling: Record, ticks: int) -> None:
    """Decide how freely to pool.

    The more are calling at once, the less any one distant caller matters. But in a lull, the
    sound still on its way from afar is all that is heard.
    """
    air, root, tick = state.air, tree.nodes[world, 0], state.worlds[world].tick
    loudness = 1e-30
    for vector in range(air.pooled.shape[0]):
        loudness += total(emitted_at(air.pooled, vector, node_ring(state, world, 0), tick))
    pooling.loudest = max(loudness, pooling.loudest * (1 - ticks / ring_ticks(air.pooled)))
    busy = root.calling / max(tree.order.shape[1], 1) * loudness / pooling.loudest
    pooling.small = min(max(busy**0.3, LEAST_SMALL), _MOST_SMALL) if root.in_air > _FEW else 0.0
    if len(air.tables):
        pooling.small *= _WITH_REFLECTION
    pooling.since_tick = tick + 1
