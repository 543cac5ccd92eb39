"""The tables of actions: a net's or a policy's, which run from -1 to 1, and a behaviour's."""

from typing import NamedTuple

from ...core.records import record
from ..perception.senses import MAX_CUES

NET_LEVEL_DB, NET_OCTAVES = 12.0, 0.5  # how far an action of 1 moves a call

ACTIONS = {
    "speed": "the speed asked of the body: -1 stands still, 1 is top speed",
    "turn": "the turn asked of the body: 1 is fastest to the left, -1 to the right",
    "call": "a free voice's amplitude, silent up to 0; with a species' call, above 0 starts one",
    "pitch": "a free voice's pitch: -1 is its lowest, 1 its highest",
    "repeats": "the repeats in its next species' call: -1 is the fewest, 1 the most",
    "level": "that call's level: from 12 dB under its own to 12 dB over",
    "call_pitch": "that call's pitch: from half an octave under its own to half an octave over",
    "tempo": "that call's tempo: from 0.71 to 1.41 times its own",
    "answer": "above 0 says yes to the task's question",
    **{f"pick_{n}": f"the largest pick names a cue: this is {n}" for n in range(1, MAX_CUES + 1)},
}
ACTION_VALUES = record(**dict.fromkeys(ACTIONS, "f4"))


class Action(NamedTuple):
    meaning: str
    effect: str  # "calls", "moves", "answers", "judges", "draws", or what it changes in a call


BEHAVIOUR_ACTIONS = {
    "call": Action(
        "1 asks for one call, as soon as its voice is free; the request is then spent. For a free "
        "voice it is the amplitude, from 0 to 1, and is held",
        "calls",
    ),
    "call_at_s": Action("with `call`: not before this time, to the nearest tick", "times"),
    "repeats": Action(
        "the repeats of its call's counted note, up to 7 or twice the species' number. It starts "
        "at -1, which draws them as its species does",
        "repeats",
    ),
    "repeats_bias": Action(
        "where repeats are drawn, each further one is exp(this) times as likely as its call's "
        "weights say. It starts at 0",
        "draws",
    ),
    "level_db": Action("its calls' level at 0.5 m. It starts as its trait `level_db`", "level"),
    "pitch": Action("a factor on its own pitch, from 0.5 to 2. It starts at 1", "pitch"),
    "tempo": Action("a factor on its own tempo, from 0.25 to 4. It starts at 1", "tempo"),
    "speed": Action("from 0, standing still, to 1, its top speed", "moves"),
    "turn": Action("from -1, fastest to the right, to 1, fastest to the left", "moves"),
    "pass_by": Action(
        "above 0, coming within reach of a caller is no choice; at 1, nor is staying under a "
        "perch. A predator still catches",
        "moves",
    ),
    "challenge": Action(
        "1 challenges the call that it has just heard, and -1 tolerates it. Either is logged, and "
        "is then spent",
        "judges",
    ),
    "answer": Action("above 0 says yes to the task's question", "answers"),
    "pick": Action("the number of the cue that it names", "answers"),
}
INTENT = record(**dict.fromkeys(BEHAVIOUR_ACTIONS, "f8"))

SHAPES = ("repeats", "level", "pitch", "tempo")  # the effects that change a species' call
NET_EFFECTS = {
    **dict.fromkeys(ACTIONS, "answers"),
    **{"speed": "moves", "turn": "moves", "call": "calls", "pitch": "glides"},
    **{"repeats": "repeats", "level": "level", "call_pitch": "pitch", "tempo": "tempo"},
}
