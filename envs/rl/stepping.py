"""The one kernel under every RL face: act, advance, reward, restart and observe.

It calls the tick and the reset by their addresses, so they are the very code that a run uses.
"""

import math
from typing import NamedTuple

import numpy as np

from ...agents.animal import ABSENT, ACTIVE
from ...agents.body.voice import NEVER
from ...agents.nets.state import input_row, past_row
from ...core.boxes import Box
from ...core.jit import entry, keep_loops_short, kernel, reordering_kernel
from ...core.lanemath import clip
from ...core.lanes import WIDTH, load, peek, splat, store
from ...core.linking import call_entry, opened
from ...core.partial import load_some, store_some
from ...core.prefetch import prefetch_line
from ...core.records import Record, field, set_field
from ..engine.state import State
from .ledger import EARLY, OBSERVATION_LIMIT, Ledger

NAN_ACTION = -1
CHECK, BEGIN, TICK, END = 1, 2, 4, 8  # the stages of a step, as bits
_BLOCK_ANIMALS = 128  # they go through all the stages together, while they are in the cache
_LONG_ROWS = 32  # of one slot's delay line, of which a step then reads little


class Stepping(NamedTuple):
    state: State
    ledger: Ledger
    reset_worlds: int  # its address, as is the next
    advance_worlds: int


@kernel
def _apply_actions(state: State, ledger: Ledger, world: int) -> None:
    first_slot, first_row = world * state.setup[0].sources, world * len(ledger.agents)
    for index in range(len(ledger.agents)):
        row, animal = (
            first_row + index,
            state.animals[np.uintp(first_slot + ledger.agents[index].number)],
        )
        if ledger.awake[np.uintp(row)] and animal.status == ACTIVE and not animal.steered:
            group = state.groups[np.uintp(animal.group)]
            for k in range(group.n_actions):
                value = min(max(peek(ledger.actions, (row, k)), -1.0), 1.0)
                set_field(animal.actions, peek(group.actions, k), value)


@kernel
def _set_clocks(state: State, ledger: Ledger, world: int, from_tick: int) -> None:
    """Set the agents' clocks to strike together, when a net's would, or as the episode ends."""
    rules, episode = ledger.rules[0], ledger.episodes[np.uintp(world)]
    per_tick, first_slot = rules.per_tick, world * state.setup[0].sources
    activation = np.floor(from_tick * per_tick + EARLY) + 1
    due_tick = math.ceil((activation - EARLY) / per_tick) - 1
    episode.from_tick, episode.due_tick = from_tick, max(min(due_tick, rules.end_tick), from_tick)
    phase = 1.0 - (episode.due_tick + 1 - from_tick) * per_tick
    for index in range(len(ledger.agents)):
        animal = state.animals[np.uintp(first_slot + ledger.agents[index].number)]
        animal.clock, animal.clock_step = phase, per_tick


@kernel
def _begin(state: State, ledger: Ledger, world: int, acting: bool) -> None:
    episode, clock = ledger.episodes[np.uintp(world)], state.worlds[np.uintp(world)]
    episode.moving, stop_tick = episode.restart or (acting and not episode.over), -1
    if episode.moving:
        if clock.waiting:
            _apply_actions(state, ledger, world)
        from_tick = clock.tick + clock.waiting
        if from_tick == 0 or from_tick > episode.due_tick:
            _set_clocks(state, ledger, world, from_tick)
        stop_tick = min(episode.due_tick + 1, ledger.rules[0].pause_tick)
    elif acting:
        for row in range(world * len(ledger.agents), (world + 1) * len(ledger.agents)):
            ledger.rewards[row] = 0.0
    ledger.stop_ticks[np.uintp(world)] = stop_tick


@kernel
def _pooled_score(state: State, ledger: Ledger, first_slot: int, agent: Record) -> float:
    score = 0.0
    for index in range(agent.first_term, agent.first_own_term):
        term = ledger.terms[np.uintp(index)]
        for slot in range(first_slot + term.first, first_slot + term.stop):
            score += term.weight * field(state.animals[np.uintp(slot)].tallies, term.tally)
    return score


@kernel
def _own_score(ledger: Ledger, animal: Record, agent: Record) -> float:
    score = 0.0
    for index in range(agent.first_own_term, agent.stop_term):
        term = ledger.terms[np.uintp(index)]
        score += term.weight * field(animal.tallies, term.tally)
    return score


@kernel
def _settle(state: State, ledger: Ledger, world: int) -> None:
    """Pay the change in each score, and see who is still in. A first step pays from the start."""
    rules, episode = ledger.rules[0], ledger.episodes[np.uintp(world)]
    first_slot, first_row = world * state.setup[0].sources, world * len(ledger.agents)
    clock, restarted, all_out, pooled = state.worlds[np.uintp(world)], episode.restart, True, 0.0
    heard_from, over = episode.from_tick if clock.waiting else -NEVER, clock.over
    for index in range(len(ledger.agents)):
        agent, row = ledger.agents[index], np.uintp(first_row + index)
        animal = state.animals[np.uintp(first_slot + agent.number)]
        status, since_tick = animal.status, animal.since_tick
        ledger.awake[row] = (status == ACTIVE) & (since_tick <= heard_from)
        if restarted:
            ledger.rewards[row], ledger.scores[row], ledger.out[row] = 0.0, 0.0, False
            continue
        if agent.leads:
            pooled = _pooled_score(state, ledger, first_slot, agent)
        score, out = (
            pooled + _own_score(ledger, animal, agent),
            over or status == ABSENT or since_tick == NEVER,
        )
        ledger.rewards[row], ledger.scores[row] = score - ledger.scores[row], score
        ledger.out[row] = out
        all_out &= out
    episode.steps = 0 if restarted else episode.steps + 1
    late = episode.due_tick >= rules.end_tick or episode.steps >= rules.max_steps
    episode.restart, episode.over = False, not restarted and (all_out or late)


@kernel
def _observe(state: State, ledger: Ledger, world: int, observations: np.ndarray) -> None:
    """Each agent's inputs at each tap, from its delay line. One that is not awake gets zeros."""
    first_slot, first_row = world * state.setup[0].sources, world * len(ledger.agents)
    nets, limit = state.nets, OBSERVATION_LIMIT
    for index in range(len(ledger.agents)):
        agent, row = ledger.agents[index], first_row + index
        slot, awake = first_slot + agent.number, ledger.awake[np.uintp(row)]
        for listed in range(agent.first_piece, agent.stop_piece):
            piece = ledger.pieces[np.uintp(listed)]
            to, count, lag = (row, piece.column), piece.count, piece.lag
            at = past_row(nets, slot, lag - 1) if lag else input_row(nets, slot), piece.first
            if not awake:
                store_some(observations, to, count, splat(0.0))
            elif count == WIDTH:  # some processors are slow to store a part of a vector
                store(observations, to, clip(load(nets.units, at), -limit, limit))
            else:
                store_some(
                    observations, to, count, clip(load_some(nets.units, at, count), -limit, limit)
                )


@kernel
def _fetch_taps(state: State, ledger: Ledger, world: int) -> None:
    """Ask early for the rows of long delay lines that the coming step will write and show."""
    nets, row_bytes = state.nets, state.nets.units.strides[0]
    for index in range(len(ledger.agents) if len(nets.units) > _LONG_ROWS * len(nets.slots) else 0):
        agent = ledger.agents[index]
        slot = world * state.setup[0].sources + agent.number
        for listed in range(agent.first_piece, agent.stop_piece):
            piece = ledger.pieces[listed]
            row = past_row(nets, slot, piece.lag - 2) if piece.lag else input_row(nets, slot) + 1
            prefetch_line(nets.units, row * row_bytes + piece.first * nets.units.itemsize)


@kernel
def _begin_block(
    state: State, ledger: Ledger, first: int, stop: int, acting: bool, reset_worlds: int
) -> None:
    for world in range(first, stop):
        _fetch_taps(state, ledger, world)
        if ledger.episodes[np.uintp(world)].restart:
            call_entry(reset_worlds, (state, world, world + 1))
        _begin(state, ledger, world, acting)


@kernel
def _end_block(
    state: State, ledger: Ledger, first: int, stop: int, observations: np.ndarray
) -> int:
    over = 0
    for world in range(first, stop):
        if ledger.episodes[np.uintp(world)].moving:
            _settle(state, ledger, world)
        _observe(state, ledger, world, observations)
        over += ledger.episodes[np.uintp(world)].over
    return over


@reordering_kernel
def _has_nan(actions: np.ndarray) -> bool:
    found = False
    for at in range(actions.size):
        found |= math.isnan(actions.flat[at])
    return found


@entry
def box_for_steps(stepping: Stepping) -> Box:
    """Unlike that of `boxed`, this one's cache follows the ledger."""
    return Box(stepping)


@entry
def step_worlds(
    box: Box, observations: np.ndarray, first: int, stop: int, acting: bool, stages: int
) -> int:
    """Restart the worlds that ask for it; if `acting`, step those whose episodes go on.

    The END stage returns how many episodes are over. If CHECK finds a NaN among all the worlds'
    actions, it returns NAN_ACTION, and no world has changed.
    """
    keep_loops_short()
    stepping = opened(box)
    state, ledger = stepping.state, stepping.ledger
    if stages & CHECK and acting and _has_nan(ledger.actions):
        return NAN_ACTION
    over, block = 0, max(_BLOCK_ANIMALS // state.setup[0].animals, 1)
    for begin in range(first, stop, block):
        end = min(begin + block, stop)
        if stages & BEGIN:
            _begin_block(state, ledger, begin, end, acting, stepping.reset_worlds)
        if stages & TICK:
            call_entry(stepping.advance_worlds, (state, begin, end, ledger.stop_ticks))
        if stages & END:
            over += _end_block(state, ledger, begin, end, observations)
    return over
