"""Hearing in a crowd, at a cost that grows with its size and not with the square of it.

Each node of a tree of the callers sounds as one source, with its members' summed power, and its
sound takes time to travel like any other. For a leaf of listeners, a node that is small for its
distance is heard as that one source, once for the whole leaf. The callers that are left, and all
speakers, are heard one by one, exactly.
"""

import math

import numpy as np

from ...agents.animal import ACTIVE
from ...agents.perception.ears import SIDEWAYS, TOTAL, integrate
from ...core.jit import kernel
from ...core.lanes import WIDTH, Lanes, load, peek, splat, store, total, where
from ...core.records import Record, record
from .air import SPAN, aim, arriving, emitted_at, put, receive, ring_ticks, voice_table
from .kdtree import Tree, is_leaf
from .state import Air, State, X, Y

_FEW = 256  # with no more callers than this in the air, all are heard exactly
_WITH_REFLECTION = 0.8  # a factor on `small`, since loss then changes faster with distance
NEAR, FAR = 0, 1  # the two lists

POOLING = record(
    small="f8",  # a node is, if its radius plus the leaf's is under this share of their distance
    loudest="f8",  # the whole crowd's recent peak of power
    since_tick="i8",  # the first whose sound has not been gathered
)
LISTED = record(  # sixteen sources
    x_m=("f4", (WIDTH,)),
    y_m=("f4", (WIDTH,)),
    height_m=("f4", (WIDTH,)),
    table=("i4", (WIDTH,)),  # as `voice_table` gives it
    weight=("f4", (WIDTH,)),  # of a node
    number=("f4", (WIDTH,)),  # of a caller
    slot=("i4", (WIDTH,)),
)


@kernel
def node_slot(state: State, callers: Tree, world: int, index: int) -> int:
    """Nodes have the rings after those of all the worlds' sources."""
    return len(state.animals) + world * callers.nodes.shape[1] + index


@kernel
def _pool_leaf(
    state: State, callers: Tree, quiet: np.ndarray, world: int, index: int, ticks: int
) -> None:
    air, node, tick = state.air, callers.nodes[world, index], state.worlds[world].tick
    first_slot, slot = world * state.setup[0].sources, node_slot(state, callers, world, index)
    node.quiet_ticks, node.calling, node.in_air = ring_ticks(air), 0, 0
    for at in range(node.first, node.stop):
        caller = state.animals[np.uintp(first_slot + peek(callers.order, (world, at)))]
        quiet[world, at] = caller.voice.quiet_ticks
        node.calling += caller.voice.quiet_ticks == 0
        node.in_air += caller.voice.quiet_ticks < ring_ticks(air)
        node.quiet_ticks = min(node.quiet_ticks, caller.voice.quiet_ticks)
    for vector in range(air.emitted.shape[0]):
        for ago in range(ticks):
            power = splat(0.0)
            for at in range(node.first, node.stop):
                if peek(quiet, (world, at)) <= ago:
                    caller_slot = first_slot + peek(callers.order, (world, at))
                    power += emitted_at(air, vector, caller_slot, tick - ago)
            put(air, vector, slot, tick - ago, power)


@kernel
def _pool_branch(state: State, callers: Tree, world: int, index: int, ticks: int) -> None:
    air, node, tick = state.air, callers.nodes[world, index], state.worlds[world].tick
    left, slot = callers.nodes[world, index + 1], node_slot(state, callers, world, index)
    right = callers.nodes[world, left.skip]
    node.quiet_ticks = min(left.quiet_ticks, right.quiet_ticks)
    node.calling, node.in_air = left.calling + right.calling, left.in_air + right.in_air
    for vector in range(air.emitted.shape[0]):
        for then in range(tick + 1 - ticks, tick + 1):
            power = emitted_at(air, vector, slot + 1, then)
            power += emitted_at(air, vector, slot + left.skip - index, then)
            put(air, vector, slot, then, power)


@kernel
def pool_voices(
    state: State,
    callers: Tree,
    quiet: np.ndarray,
    world: int,
    nodes: np.ndarray,
    row: int,
    ticks: int,
) -> None:
    """Put the last `ticks` of sound into the air for one row of `share_out`'s `nodes`."""
    for at in range(nodes.shape[1]):
        index = nodes[row, at]
        if index < 0:
            break
        if is_leaf(callers.nodes[world, index], index):
            _pool_leaf(state, callers, quiet, world, index, ticks)
        else:
            _pool_branch(state, callers, world, index, ticks)


@kernel
def set_pooling(state: State, callers: Tree, world: int, pooling: Record, ticks: int) -> None:
    """Decide how freely to pool.

    The more are calling at once, the less any one distant caller matters. But in a lull, the
    sound still on its way from afar is all that is heard.
    """
    air, root, tick = state.air, callers.nodes[world, 0], state.worlds[world].tick
    loudness = 1e-30
    for vector in range(air.emitted.shape[0]):
        loudness += total(emitted_at(air, vector, node_slot(state, callers, world, 0), tick))
    pooling.loudest = max(loudness, pooling.loudest * (1 - ticks / ring_ticks(air)))
    busy = root.calling / max(callers.order.shape[1], 1) * loudness / pooling.loudest
    pooling.small = min(max(busy**0.3, 0.2), 0.7) if root.in_air > _FEW else 0.0
    if len(air.tables):
        pooling.small *= _WITH_REFLECTION
    pooling.since_tick = tick + 1


@kernel
def _list(lists: np.ndarray, which: int, at: int, x: float, y: float, slot: int) -> Record:
    block, k = lists[np.uintp(which), np.uintp(at >> 4)], np.uintp(at & (WIDTH - 1))
    block.x_m[k], block.y_m[k], block.slot[k] = x, y, slot
    return block


@kernel
def _find_tables(state: State, lists: np.ndarray, which: int, count: int) -> None:
    """Give listed sources their heights and loss tables. Nodes all have the last."""
    air = state.air
    for at in range(count):
        block, k = lists[np.uintp(which), np.uintp(at >> 4)], np.uintp(at & (WIDTH - 1))
        number = int(block.number[k]) if which == NEAR else len(air.tables) - 1
        source = state.animals[np.uintp(block.slot[k] if which == NEAR else 0)]
        block.height_m[k] = air.tables[np.uintp(number)].height_m
        block.table[k] = voice_table(air, number, source)


@kernel
def _choose_sources(
    state: State,
    callers: Tree,
    quiet: np.ndarray,
    world: int,
    leaf: Record,
    small: float,
    lists: np.ndarray,
) -> tuple[int, int]:
    """List what a leaf of listeners can hear. Returns the lists' lengths."""
    setup, places = state.setup[0], state.places
    first_slot, near, far, index = world * setup.sources, 0, 0, 0
    while index < callers.nodes.shape[1]:
        node = callers.nodes[np.uintp(world), np.uintp(index)]
        squared = (node.x_m - leaf.x_m) ** 2 + (node.y_m - leaf.y_m) ** 2
        metres, radii_m = math.sqrt(squared), node.radius_m + leaf.radius_m
        longest = min(
            int((metres + radii_m) * setup.ticks_per_m) + 1 + SPAN, ring_ticks(state.air) - 1
        )
        if node.quiet_ticks > longest:
            index = node.skip
        elif radii_m < small * metres:
            weight = squared / (squared - node.spread_m2)  # near members outweigh far ones
            slot = node_slot(state, callers, world, index)
            _list(lists, FAR, far, node.x_m, node.y_m, slot).weight[far & (WIDTH - 1)] = weight
            far, index = far + 1, node.skip
        else:
            for at in range(node.first, node.stop if is_leaf(node, index) else 0):
                number = peek(callers.order, (world, at))
                x, y = peek(places, (world, X, number)), peek(places, (world, Y, number))
                _list(lists, NEAR, near, x, y, first_slot + number).number[near & (WIDTH - 1)] = (
                    number
                )
                near += peek(quiet, (world, at)) <= longest
            index += 1
    for number in range(setup.animals, setup.sources):
        x, y = places[world, X, number], places[world, Y, number]
        _list(lists, NEAR, near, x, y, first_slot + number).number[near & (WIDTH - 1)] = number
        near += 1
    return near, far


@kernel
def _aim_listed(
    state: State,
    paths: Record,
    listed: Record,
    number: int,
    x: float,
    y: float,
    weight: Lanes,
    cos: float,
    sin: float,
) -> None:
    air = state.air
    east, north = load(listed.x_m, 0) - x, load(listed.y_m, 0) - y
    up = load(listed.height_m, 0) - peek(air.heights_m, number)
    aim(air, state.setup[0], paths, east, north, up, weight, cos, sin)
    if len(air.tables):
        ear = air.tables[np.uintp(number)].ear
        for k in range(WIDTH):
            paths.loss[k] += ear + listed.table[k]


@kernel
def _add_listed(
    air: Air,
    lists: np.ndarray,
    which: int,
    count: int,
    paths: np.ndarray,
    tick: int,
    ticks: int,
    into: np.ndarray,
    row: int,
) -> None:
    for vector in range(air.emitted.shape[0]):
        both = lean = splat(0.0)
        for block in range((count + WIDTH - 1) >> 4):
            listed, path = lists[np.uintp(which), np.uintp(block)], paths[np.uintp(block)]
            for k in range(min(WIDTH, count - block * WIDTH)):
                power = arriving(air, vector, peek(listed.slot, k), path, k, tick, ticks)
                both += power
                lean += power * peek(path.sine, k)
        receive(air, into, row, vector, both, lean)


@kernel
def _hear_afar(
    state: State,
    leaf: Record,
    number: int,
    lists: np.ndarray,
    count: int,
    paths: np.ndarray,
    tick: int,
    ticks: int,
    afar: np.ndarray,
) -> None:
    """Row 0 of `afar` is what `number` hears at the leaf's centre, facing east; row 1, north."""
    for facing in range(2):
        for band in range(0, afar.shape[2], WIDTH):
            store(afar, (facing, TOTAL, band), splat(0.0))
            store(afar, (facing, SIDEWAYS, band), splat(0.0))
        for block in range((count + WIDTH - 1) >> 4):
            listed = lists[FAR, block]
            weight, cos, sin = load(listed.weight, 0), 1.0 - facing, float(facing)
            _aim_listed(state, paths[block], listed, number, leaf.x_m, leaf.y_m, weight, cos, sin)
        _add_listed(state.air, lists, FAR, count, paths, tick, ticks, afar, facing)


@kernel
def hear_crowd(
    state: State,
    callers: Tree,
    quiet: np.ndarray,
    world: int,
    leaf: Record,
    small: float,
    ticks: int,
    lists: np.ndarray,
    paths: np.ndarray,
    afar: np.ndarray,
) -> None:
    """Bring the last `ticks` of sound to a leaf of `state.everyone`. The rest is scratch."""
    setup, gathered, tick = state.setup[0], state.ears.gathered, state.worlds[world].tick
    air, afar_m = state.air, -1.0  # the height for which `afar` holds
    near, far = _choose_sources(state, callers, quiet, world, leaf, small, lists)
    for which in range(2 if len(air.tables) else 0):
        _find_tables(state, lists, which, near if which == NEAR else far)
    for at in range(leaf.first, leaf.stop):
        number = peek(state.everyone.order, (world, at))
        slot = world * setup.sources + number
        animal = state.animals[np.uintp(slot)]
        if animal.status != ACTIVE or not animal.ear.works:
            continue
        x, y = peek(state.places, (world, X, number)), peek(state.places, (world, Y, number))
        cos, sin, height_m = animal.body.cos, animal.body.sin, peek(air.heights_m, number)
        others = peek(air.audible, (animal.group, 0))
        if height_m != afar_m:
            _hear_afar(state, leaf, number, lists, far, paths, tick, ticks, afar)
            afar_m = height_m
        for block in range((near + WIDTH - 1) >> 4):
            listed = lists[NEAR, np.uintp(block)]
            weight = where(load(listed.number, 0) == number, animal.ear.own_weight, others)
            _aim_listed(state, paths[np.uintp(block)], listed, number, x, y, weight, cos, sin)
        _add_listed(air, lists, NEAR, near, paths, tick, ticks, gathered, slot)
        for band in range(0, gathered.shape[2], WIDTH):
            lean = load(afar, (0, SIDEWAYS, band)) * cos + load(afar, (1, SIDEWAYS, band)) * sin
            integrate(gathered, slot, band, load(afar, (0, TOTAL, band)) * others, lean * others)
