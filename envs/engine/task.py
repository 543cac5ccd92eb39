"""What an observer records: answers to the task's question, and challenges.

It knows what no animal does, such as the cue and who really called, and changes no action.
"""

from typing import Any

import numpy as np

from ...agents.body.actions import ACTIONS
from ...audio.frames import SILENT
from ...core.jit import kernel
from ...core.lanes import peek
from ...core.records import Record, field
from .events import CHALLENGE, TOLERANCE, log
from .state import State, X, Y

_ANSWER = list(ACTIONS).index("answer")  # the picks follow it


@kernel
def grade(setup: Record, cue: int, animal: Record, pooled: bool) -> tuple[bool, float]:
    """Whether the pooled or the present answer is right, and its squared error from 0 to 1."""
    first, stop = (0, 1) if setup.yes_or_no else (1, setup.cues + 1)
    best, best_value, error = 0, -2.0, 0.0
    for k in range(first, stop):
        value = animal.pooled[k] if pooled else field(animal.actions, _ANSWER + k)
        wanted = setup.yes_to[cue] > 0 if setup.yes_or_no else k == cue
        error += (value - (1.0 if wanted else -1.0)) ** 2 / (4 * (stop - first))
        if value > best_value:
            best, best_value = k, value
    right = (best_value > 0) == setup.yes_to[cue] if setup.yes_or_no else best == cue
    return right, error


@kernel
def _take_answers(state: State, world: int, first: int, stop: int) -> None:
    """One tick inside the window. Answers are pooled over it, and then judged."""
    setup, clock = state.setup[0], state.worlds[world]
    asked = clock.tick - setup.ask_tick + 1
    for number in range(first, stop):
        animal = state.animals[world * setup.sources + number]
        if not state.groups[animal.group].answers:
            continue
        for k in range(1 if setup.yes_or_no else setup.cues + 1):
            value = field(animal.actions, _ANSWER + k)
            if not setup.pools_max:
                animal.pooled[k] += (value - animal.pooled[k]) / asked
            elif asked == 1 or value > animal.pooled[k]:
                animal.pooled[k] = value
        for final in range(1 + (clock.tick == setup.judge_tick - 1)):
            right, error = grade(setup, clock.cue, animal, final > 0)
            if final:
                animal.tallies.right, animal.tallies.answer_error = right, error
            else:
                animal.tallies.right_s += right * setup.tick_s


@kernel
def _loudest_caller(state: State, world: int, slot: int) -> int:
    first_slot, places, loudest, most = world * state.setup[0].sources, state.places, -1, 0.0
    x, y = places[world, X, slot - first_slot], places[world, Y, slot - first_slot]
    for number in range(state.setup[0].replayed):
        voice = state.animals[first_slot + number].voice
        if voice.sound != SILENT and first_slot + number != slot:
            squared = (places[world, X, number] - x) ** 2 + (places[world, Y, number] - y) ** 2
            if voice.power > most * squared:
                loudest, most = number, voice.power / squared
    return loudest


@kernel
def _take_challenge(state: State, world: int, slot: int, animal: Record) -> None:
    asked, number = state.behaviours.frames[slot].actions, slot - world * state.setup[0].sources
    if asked.challenge:
        kind, tick = CHALLENGE if asked.challenge > 0 else TOLERANCE, state.worlds[world].tick
        log(
            state.events, state.places, world, number, slot, animal, tick, kind, animal.caller_heard
        )
        animal.tallies.judged += 1
        animal.tallies.challenges += asked.challenge > 0
        asked.challenge = 0.0
    if animal.senses.call_began:
        animal.caller_heard = _loudest_caller(state, world, slot)


@kernel
def observe(state: State, world: int, first: int, stop: int, due: int) -> None:
    """After `act`, for the same animals."""
    setup, begin = state.setup[0], world * state.setup[0].sources + first
    if setup.ask_tick <= state.worlds[world].tick < setup.judge_tick:
        _take_answers(state, world, first, stop)
    for listed in range(begin, begin + due * setup.judges):
        slot: Any = np.int64(peek(state.due, listed))
        if state.groups[state.animals[slot].group].judges:
            _take_challenge(state, world, slot, state.animals[slot])
