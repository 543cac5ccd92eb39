"""The table of senses: all that a net, a reflex, a policy or a behaviour can know.

To add one, give it a row here, and set its field where the tick has the facts.
"""

from collections.abc import Iterable
from typing import NamedTuple

from ...core.records import record

MAX_CUES = 32  # each takes 12 bytes of every animal's record

# Work that the tick does only for groups with a sense that needs it, and the settings that it reads
WORK = {
    "sums_bands": "",
    "looks": "sight_m",
    "attends": "attention",
    "describes_calls": "attention.carrier_hz attention.ornament_hz",
    "reads_bands": "",
    "tosses": "",
    "navigates": "",
}
_LEVEL = ("sums_bands",)
_CALLS = (*_LEVEL, "attends")
_FEATURES = (*_CALLS, "describes_calls")


class Sense(NamedTuple):
    meaning: str
    needs: tuple[str, ...] = ()  # of WORK
    words: str = ""  # what the viewer says while it is above 0
    requires: str = ""  # what a scenario must have, or it is always 0


# Scaled to about 1, for any kind of mind.
SENSES = {
    "loudness": Sense("the level in `ears.listen_hz`: dB above the threshold, over 30", _LEVEL),
    "side": Sense("left minus right in `ears.listen_hz`: dB over 3", _LEVEL),
    "calling": Sense("1 while its own voice sounds"),
    "speed": Sense("its speed, as a share of its top speed"),
    "water": Sense("1 in water, 0 on land"),
    "food": Sense(
        "1 while on food, or less if the food doesn't suit its size",
        words="feeding",
        requires="food",
    ),
    "energy": Sense("its reserve: 1 when full, 0 when spent"),
    "ready": Sense("1 while it is ready to breed", words="ready to breed", requires="life"),
    "edge": Sense(
        "the nearest edge: 0 from `sight_m` away or when leaving it, 1 on touching it", ("looks",)
    ),
    "edge_side": Sense("1 if that edge is to its left, -1 if to its right", ("looks",)),
    "threat": Sense(
        "the nearest predator: 0 from `sight_m` away, 1 when on top of it",
        ("looks",),
        "sees a predator",
        "predator",
    ),
    "threat_side": Sense(
        "that predator's bearing: 0 ahead, 0.5 left, -0.5 right, 1 or -1 behind",
        ("looks",),
        requires="predator",
    ),
    "asked": Sense(
        "1 while the task wants an answer, and always in its last activation before that is judged",
        requires="cues",
    ),
    **{
        f"cue_{n}": Sense(f"1 if this episode's cue is number {n}", requires="cues")
        for n in range(1, MAX_CUES + 1)
    },
    "call_began": Sense("1 in the activation in which it first hears another's call", _CALLS),
    "hearing_call": Sense("1 for as long as it hears that call", _CALLS, "hears a call"),
    "call_ended": Sense("1 when that call is over, unless its own voice cut in", _CALLS),
    "own_call_began": Sense("1 in the first activation of each call of its own", _CALLS),
    "chance": Sense(
        "a new logistic random number in each activation, over 10: x + 10 `chance` is above 0 "
        "with probability 1 / (1 + exp(-x))",
        ("tosses",),
    ),
    "east": Sense("its place along x: -1 and 1 are the world's edges", ("navigates",)),
    "north": Sense("the same along y", ("navigates",)),
    "facing_east": Sense("the cosine of its heading", ("navigates",)),
    "facing_north": Sense("the sine of its heading", ("navigates",)),
}
# In natural units, for behaviours alone.
MEASUREMENTS = {
    "time_s": Sense("the time since the start"),
    "step_s": Sense("the time from one activation to the next"),
    "tick_s": Sense("the length of the world's tick, which is the finest step of a call's start"),
    "heading_deg": Sense("the way that it faces, anticlockwise from the x axis"),
    "distance_m": Sense("how far it has travelled"),
    "own_call_s": Sense("the length of its own shortest call"),
    "since_own_call_s": Sense("the time since its own voice last rang in its ears", _CALLS),
    "level_db": Sense("the level in `ears.listen_hz`, in dB SPL, own voice included", _LEVEL),
    "background_db": Sense("the level that it hears between calls, in dB SPL", _CALLS),
    "call_described": Sense(
        "1 when the senses below sum up a call: at its end, and after every 1.5 s of a long one. "
        "At `call_began` they describe its first moment",
        _FEATURES,
    ),
    "call_level_db": Sense("its peak in `attention.carrier_hz`, in dB SPL", _FEATURES),
    "call_mean_db": Sense("its mean level there", _FEATURES),
    "call_direction_deg": Sense(
        "its bearing in its first 70 ms: 0 ahead, 90 left, -90 right. Two ears take a sound from "
        "behind for one in front",
        _FEATURES,
    ),
    "call_mean_direction_deg": Sense("its bearing over its whole length", _FEATURES),
    "call_waver_db": Sense("the standard deviation of left minus right within it", _FEATURES),
    "call_length_s": Sense("its length", _FEATURES),
    "call_weighted_s": Sense("its length, with each moment weighted by amplitude", _FEATURES),
    "call_pitch_hz": Sense("the centre of its power in `attention.carrier_hz`", _FEATURES),
    "call_sweep": Sense("how fast that rises, in octaves a second", _FEATURES),
    "call_ornament_s": Sense("how long an ornament stood out in it", _FEATURES),
    "call_recognised": Sense("0 if the group's `recogniser` rejects it, or else 1", _FEATURES),
}
# Arrays with a value for each band, for behaviours alone.
SPECTRA = {
    "left_db": Sense("each band's level in the left ear, in dB SPL", ("reads_bands",)),
    "right_db": Sense(
        "the same in the right ear. Neither is below the threshold", ("reads_bands",)
    ),
    "bands_hz": Sense("the centre of each band"),
}
BEHAVIOUR_SENSES = SENSES | MEASUREMENTS | SPECTRA

SENSE_VALUES = record(**dict.fromkeys(SENSES, "f4"))
MEASURED_VALUES = record(**dict.fromkeys(MEASUREMENTS, "f8"))


def work_for(senses: Iterable[str]) -> set[str]:
    return {work for name in senses for work in BEHAVIOUR_SENSES[name].needs}
