"""A task's question: which cue was it? Answers are pooled over a window and then judged."""

from ...agents.perception.senses import ACTIONS
from ...core.jit import kernel
from ...core.records import Record, field
from .state import State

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
def take_answers(state: State, world: int, first: int, stop: int) -> None:
    """One tick inside the window."""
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
