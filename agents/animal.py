"""One animal's whole state as one record, with a field for each part."""

import functools
from collections.abc import Sequence

import numpy as np

from ..core.records import record
from .body.actions import ACTION_VALUES
from .body.dynamics import BODY
from .body.motor import MOTOR
from .body.voice import DELIVERY, VOICE
from .nets.growth import COUNTS
from .perception.call_detection import ATTENTION
from .perception.call_features import IMPRESSION
from .perception.ears import EAR
from .perception.senses import MAX_CUES, SENSE_VALUES
from .reflexes import COMMAND
from .species import PLACEMENT_TRAITS, SELF_TRAITS

TALLIES = {
    "activations": "times that it read its ears and decided",
    "calling_s": "time with its voice on",
    "voice_s": "time calling, weighted by power relative to its full level",
    "calls": "calls begun",
    "alive_s": "time alive",
    "food_s": "time on food, weighted by how well it suits its size",
    "voice_on_food_s": "the part of `voice_s` spent on food",
    "spent_j": "energy spent on thinking, calling, moving and challenges",
    "distance_m": "distance travelled",
    "effort_s": "time moving, weighted by the square of its share of top speed",
    "tracking_error": "the squared gap between planned and real speed and turn, times seconds",
    "approach_m": "how much nearer it has come to the nearest of those it `wants`",
    "choices": "callers or speakers that it reached",
    "right_choices": "those of them that it `wants`",
    "chosen": "times that a chooser reached it",
    "catches": "prey that it caught",
    "caught": "1 once a predator has caught it",
    "ready_s": "time for which it was ready to breed",
    "matings": "times that it bred",
    "offspring": "young that it bore",
    "judged": "calls that it challenged or tolerated",
    "challenges": "those that it challenged",
    "right": "1 if its pooled answer was right",
    "right_s": "time for which its answer was right, while it was asked",
    "answer_error": "its pooled answer's squared error, from 0 to 1",
    "away_s": "time when it could not call: caught, taken out, done choosing or outside its window",
    "tired_s": "time with under a fifth of its reserve",
}

MAX_OWN_TRAITS = 48  # of all the behaviours in one scenario
COMMON_TRAITS = (*SELF_TRAITS, *PLACEMENT_TRAITS, *COUNTS)


def traits_record(own: Sequence[str] = ()) -> np.dtype:
    """Every animal's traits, then those of the behaviours in its world. To the tick, which is
    compiled once for all scenarios, the latter are numbered."""
    spare = (f"_{number}" for number in range(len(own), MAX_OWN_TRAITS))
    return record(**dict.fromkeys([*COMMON_TRAITS, *own, *spare], "f8"))


TRAITS = traits_record()

ABSENT, RESTING, ACTIVE = range(3)  # absent is dead, or not in this episode; resting has chosen

# In order of use, so that a tick of a quiet animal reads few cache lines.
ANIMAL = record(
    key="i8",  # of its random draws
    clock="f8",  # it is activated on passing 1
    clock_step="f8",
    group="i4",
    status="i1",
    hushed="?",  # outside its window
    steered="?",  # its actions come from an intervention
    ear=EAR,
    events="i4",  # in its log
    voice=VOICE,
    delivery=DELIVERY,
    attention=ATTENTION,
    reserve_j="f8",
    since_tick="i8",  # when it last set out; while it rests, when it will
    goal_m="f4",
    climbed_m="f4",  # how far it has come toward `perch` while under it
    plays="i8",  # a speaker's, so far
    motor=MOTOR,
    tallies=record(**dict.fromkeys(TALLIES, "f8")),
    command=COMMAND,
    senses=SENSE_VALUES,
    body=BODY,
    actions=ACTION_VALUES,
    impression=IMPRESSION,
    genome="i4",
    caller_heard="i4",  # who really made the call that it is hearing; only the log reads this
    pooled=np.dtype(("f4", (1 + MAX_CUES,))),  # its answer, then its picks
    perch="i4",  # the caller that it was last under
    traits=TRAITS,  # last, since most of its spare fields are never read
)


@functools.cache
def with_own_traits(kind: np.dtype, own: tuple[str, ...]) -> np.dtype:
    """A record like `kind`, whose field `traits` has the names of these behaviours' traits."""
    fields = {name: kind[name] for name in kind.names or ()}
    return record(**fields | {"traits": traits_record(own)})
