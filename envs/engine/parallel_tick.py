"""The tick for one large world, phase by phase, so that several threads can share each phase."""

import functools
from typing import NamedTuple

import numpy as np

from ...audio.frames import SILENT
from ...core.barrier import in_step, meet_others
from ...core.boxes import Box
from ...core.jit import entry, intp, keep_loops_short, kernel
from ...core.lanes import WIDTH, aligned_zeros
from ...core.linking import opened
from ...core.threads import split, thread_count
from .air import SPAN
from .encounters import seek
from .far_field import Lists, hear_crowd, listeners_together, make_lists
from .fetching import fetch_bodies, fetch_minds, fetch_voices
from .hearing import hear, listen
from .kdtree import fit_circles, make_tree, share_out, sort_tree
from .movement import glide
from .pooling import LIST_ROWS, POOLING, Callers, pool_voices, relay_speakers, set_pooling
from .state import Mind, State, begins_motor_step, ends_motor_step
from .task import observe
from .tick import act, close_tick, idle_ticks, open_tick, take_frames

_SORT_S = 2.0  # how often moving animals are sorted again
_LEAST_SHARE = 250  # animals for a thread


class Crowd(NamedTuple):
    callers: Callers
    # The sources are cut into runs of sixteen, each of which goes through several phases while it
    # is in the cache. Reflexes run on just these blocks, counted from each group's start.
    edges: np.ndarray
    due: np.ndarray  # (worlds, runs) how many animals each activates in the present tick
    has_policy: bool


class Share(NamedTuple):
    """What one thread works with."""

    number: int
    of: int
    found: np.ndarray  # (shares, 2) the two results of `listen`, for each thread's animals
    nodes: np.ndarray  # of the callers, as `share_out` gives them
    lists: Lists


class Work(NamedTuple):
    state: State
    crowd: Crowd
    share: Share


Kept = dict[tuple[int, int], list[Box]]  # by a range's first world and its number of shares


def make_crowd(state: State) -> Crowd:
    groups, worlds, animals = state.groups, len(state.worlds), state.setup[0]["animals"]
    voiced, counts = groups["repertoire"]["first_sound"] != SILENT, groups["stop"] - groups["first"]
    tree = make_tree(np.flatnonzero(np.repeat(voiced, counts)[:animals]), worlds, WIDTH)
    members = aligned_zeros((*tree.nodes.shape, LIST_ROWS * WIDTH))
    firsts = [np.arange(first, stop, WIDTH) for first, stop in groups[["first", "stop"]].tolist()]
    edges = np.concatenate([*firsts, state.setup["sources"]]).astype(np.int64)
    return Crowd(
        Callers(tree, members, np.zeros(worlds, POOLING)),
        edges,
        np.zeros((worlds, len(edges)), np.int64),
        bool((groups["mind"] == Mind.POLICY).any()),
    )


def advance_crowds(
    state: State, crowd: Crowd, stop_ticks: np.ndarray, threads: int, kept: Kept | None = None
) -> None:
    """Run each world until its stop, or until a policy must act. The next call goes on from there.

    Many worlds get a thread each; with few, the threads share every phase of each. To make
    their scratch takes a third as long as a tick, so who calls often gives a dict to keep it in.
    """
    worlds, works = len(state.worlds), {} if kept is None else kept
    cores = thread_count(None)  # spinning threads must each have one
    shares = min(threads, cores, max(int(state.setup[0]["animals"]) // _LEAST_SHARE, 1))

    def advance(first: int, stop: int, shares: int = 1) -> None:
        if (first, shares) not in works:
            works[first, shares] = _make_works(state, crowd, shares)
        for world in range(first, stop):
            _advance(state, crowd, world, int(stop_ticks[world]), works[first, shares])

    if worlds < shares:
        advance(0, worlds, shares)
    else:
        split(advance, worlds, threads)


def _make_works(state: State, crowd: Crowd, shares: int) -> list[Box]:
    tree = crowd.callers.tree
    common = shares, np.zeros((shares, 2), np.int64), share_out(tree, shares)
    each = [Share(number, *common, make_lists(state, tree)) for number in range(shares)]
    return [_boxed(Work(state, crowd, share)) for share in each]


def _advance(state: State, crowd: Crowd, world: int, stop: int, works: list[Box]) -> None:
    setup, clock, callers = state.setup[0], state.worlds[world], crowd.callers
    sort_ticks = max(1, round(_SORT_S / setup["tick_s"]))

    def run(ticks: int, heard: bool, share: int, barrier: np.ndarray) -> None:
        _run_share(works[share], world, ticks, heard, barrier)

    if stop == clock["tick"]:
        in_step(functools.partial(run, 0, False), 1)
    while (tick := int(clock["tick"])) < stop:
        heard, clock["waiting"] = bool(clock["waiting"]), False
        if tick == 0 and not heard:
            _clear_pools(state, callers, world)
        if tick % sort_ticks == 0 and (tick == 0 or setup["moves"]) and not heard:
            for tree in (state.everyone, callers.tree)[: 1 + (tick == 0 or setup["voices_move"])]:
                sort_tree(tree, state.places, world, afresh=tick == 0)
            clock["disturbed"] = True
        span = min(stop - tick, sort_ticks - tick % sort_ticks)
        in_step(functools.partial(run, span, heard), len(works))
        if clock["waiting"]:
            return


def _clear_pools(state: State, callers: Callers, world: int) -> None:
    rings = state.air.pooled.shape[1] // len(state.worlds)
    state.air.pooled[:, world * rings : (world + 1) * rings] = 0
    callers.tree.nodes["quiet_ticks"][world] = state.air.pooled.shape[2] // WIDTH
    callers.pooling[world] = 0


@kernel
def _part(count: int, share: Share) -> tuple[int, int]:
    return count * share.number // share.of, count * (share.number + 1) // share.of


@kernel
def _carry_sound(
    state: State, crowd: Crowd, share: Share, world: int, barrier: np.ndarray, met: int
) -> int:
    """Pool the sound that has not been gathered, and bring it to the ears. Counts on from `met`."""
    clock, callers, nodes = state.worlds[world], crowd.callers, state.everyone.nodes
    setup, pooling = state.setup[0], callers.pooling[world]
    ticks, disturbed = clock.tick + 1 - pooling.since_tick, clock.disturbed
    moved = setup.moves and pooling.since_tick % setup.motor_ticks == 0
    for top in range(2):  # the first thread alone pools the top of the tree
        for which in range(2 if disturbed or (moved and setup.voices_move) else moved):
            tree = callers.tree if which else state.everyone
            first, stop = _part(tree.nodes.shape[1], share)
            fit_circles(tree, state.places, world, top > 0, first, stop)
        if not (top and share.number):
            pool_voices(
                state, callers, world, share.nodes, share.of if top else share.number, ticks
            )
        if top and share.number == 0:
            relay_speakers(state, world, ticks)
            set_pooling(state, callers.tree, world, pooling, ticks)
            clock.disturbed = False
        met = meet_others(barrier, met, share.of)
    (first, stop), index = _part(nodes.shape[1], share), 0
    most = listeners_together(callers.tree, world)
    while index < stop:
        node = nodes[world, index]
        if node.stop - node.first > most:
            index += 1
            continue
        if index >= first:
            hear_crowd(state, callers, world, node, ticks, share.lists)
        index = intp(node.skip)
    return meet_others(barrier, met, share.of)


@kernel
def _run_of(state: State, crowd: Crowd, run: int) -> tuple[int, int, int]:
    """The number of its first source, and where its animals and its sources stop."""
    first, stop = crowd.edges[run], crowd.edges[min(run + 1, len(crowd.edges) - 1)]
    return first, max(first, min(stop, state.setup[0].animals)), stop


@kernel
def _sound_and_listen(state: State, crowd: Crowd, share: Share, world: int, idle: int) -> None:
    first_slot, activated, spare = world * state.setup[0].sources, 0, SPAN
    first_run, stop_run = _part(len(crowd.edges) - 1, share)
    for run in range(first_run, stop_run):
        first, _, stop = _run_of(state, crowd, run + 1)
        fetch_voices(state, first_slot + first, first_slot + stop)
        first, last, stop = _run_of(state, crowd, run)
        open_tick(state, world, first, stop, idle)
        crowd.due[world, run], own_spare = listen(state, world, first, last, idle)
        activated, spare = activated + crowd.due[world, run], min(spare, own_spare)
    share.found[share.number, 0], share.found[share.number, 1] = activated, spare


@kernel
def _hear_and_act(
    state: State, crowd: Crowd, share: Share, world: int, hears: bool, acts: bool
) -> None:
    first_slot = world * state.setup[0].sources
    first_run, stop_run = _part(len(crowd.edges) - 1, share)
    for run in range(first_run, stop_run):
        first, last, _ = _run_of(state, crowd, run + 1)
        if crowd.due[world, run + 1]:
            fetch_minds(state, first_slot + first, first_slot + last)
        if begins_motor_step(state.worlds[world]):
            fetch_bodies(state, first_slot + first, first_slot + last)
        (first, last, stop), due = _run_of(state, crowd, run), crowd.due[world, run]
        if hears and due:
            hear(state, world, first, due)
        take_frames(state, world, first, stop)
        if acts:
            act(state, world, first, last, due)
            observe(state, world, first, last, due)


@kernel
def _run_ticks(
    state: State,
    crowd: Crowd,
    share: Share,
    world: int,
    ticks: int,
    heard: bool,
    barrier: np.ndarray,
) -> None:
    setup, clock, places = state.setup[0], state.worlds[world], state.places
    met = intp(0)  # not a literal, for which Numba would compile the helpers again
    idle, spare, stop_tick = met, met, clock.tick + ticks
    first_run, stop_run = _part(len(crowd.edges) - 1, share)
    first, stop = crowd.edges[first_run], min(crowd.edges[stop_run], setup.animals)
    first_vector, stop_vector = _part((setup.animals + WIDTH - 1) // WIDTH, share)
    while clock.tick < stop_tick:
        ending = ends_motor_step(setup, clock)
        if not heard:
            _sound_and_listen(state, crowd, share, world, idle)
            spare = SPAN - (clock.tick + 2 - crowd.callers.pooling[world].since_tick)
            needed = ending or spare < 0
            met = meet_others(barrier, met, share.of)
            for other in range(share.of):
                needed |= share.found[other, 0] > 0
            spare = SPAN if needed else spare
            for other in range(share.of):
                spare = min(spare, share.found[other, 1])
            if idle and setup.moves:
                glide(setup, places, world, first_vector * WIDTH, stop_vector * WIDTH, idle)
                met = meet_others(barrier, met, share.of)
            if needed:
                met = _carry_sound(state, crowd, share, world, barrier, met)
        acts = heard or not crowd.has_policy
        _hear_and_act(state, crowd, share, world, not heard, acts)
        idle, heard = idle_ticks(state, world, spare, stop_tick), not acts
        met = meet_others(barrier, met, share.of)
        if clock.waiting:
            return
        if not acts:
            continue
        glide(setup, places, world, first_vector * WIDTH, stop_vector * WIDTH, intp(1))
        if ending:
            met = meet_others(barrier, met, share.of)
            seek(state, world, first, stop)
            met = meet_others(barrier, met, share.of)
        if share.number == 0:
            close_tick(state, world, idle)
        met = meet_others(barrier, met, share.of)


@entry
def _boxed(work: Work) -> Box:
    return Box(work)


@entry
def _run_share(box: Box, world: int, ticks: int, heard: bool, barrier: np.ndarray) -> None:
    """One thread's share of some ticks. If `heard`, the first had stopped for a policy."""
    keep_loops_short()
    work = opened(box)
    _run_ticks(work.state, work.crowd, work.share, world, ticks, heard, barrier)
