"""What passes in and out of a mind: named senses, named actions, and random draws."""

from enum import IntEnum

from ...core.jit import kernel
from ...core.random import branch
from ...core.records import Record, record

MAX_CUES = 8

SENSES = {
    "loudness": "the level in `ears.listen_hz`: dB above the threshold, over 30",
    "side": "left minus right in `ears.listen_hz`: dB over 3",
    "calling": "1 while its own voice sounds",
    "speed": "its speed, as a share of its top speed",
    "water": "1 in water, 0 on land",
    "food": "1 while on food",
    "energy": "its reserve: 1 when full, 0 when spent",
    "ready": "1 while it is ready to breed",
    "edge": "the nearest edge: 0 from `sight_m` away or when leaving it, 1 on touching it",
    "edge_side": "1 if that edge is to its left, -1 if to its right",
    "threat": "the nearest predator: 0 from `sight_m` away, 1 when on top of it",
    "threat_side": "that predator's bearing: 0 ahead, 0.5 left, -0.5 right, 1 or -1 behind",
    "asked": "1 while the task wants an answer",
    **{f"cue_{n}": f"1 if this episode's cue is number {n}" for n in range(1, MAX_CUES + 1)},
}
ACTIONS = {
    "speed": "the speed asked of the body: -1 stands still, 1 is top speed",
    "turn": "the turn asked of the body: 1 is fastest to the left, -1 to the right",
    "call": "a free voice's amplitude, silent up to 0; with a species' call, above 0 starts one",
    "pitch": "a free voice's pitch: -1 is its lowest, 1 its highest",
    "answer": "above 0 says yes to the task's question",
    **{f"pick_{n}": f"the largest pick names a cue: this is {n}" for n in range(1, MAX_CUES + 1)},
}
SENSE_VALUES = record(**dict.fromkeys(SENSES, "f4"))
ACTION_VALUES = record(**dict.fromkeys(ACTIONS, "f4"))


class Purpose(IntEnum):
    """What a random draw is for. Numbers are never reused, so that seeds keep their meaning."""

    EARS = 0
    REPEATS = 1
    PERIOD = 2
    HUSH = 3
    WANDER = 4
    TASTE = 5
    AIM = 6
    PLACE = 7
    TRAITS = 8
    BIRTH = 9


@kernel
def chance(animal: Record, tick: int, purpose: Purpose) -> int:
    """The random key for this animal, tick and purpose."""
    return branch(animal.key, tick * 32 + purpose.value)
