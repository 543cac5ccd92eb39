"""A batch of worlds as plain arrays.

Every source of sound has a slot: slot = world * sources + its number in the world. Animals come
first, then speakers, then the stand-ins that replay another world.
"""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from ...agents.animal import MAX_OWN_TRAITS
from ...agents.body.actions import ACTIONS
from ...agents.body.motor import Motors
from ...agents.body.voice import REPERTOIRE, Bank
from ...agents.nets.growth import GROWTH
from ...agents.nets.recogniser import RECOGNISER
from ...agents.nets.state import Nets
from ...agents.nets.step_sparse import SparseNets
from ...agents.perception.ears import Ears
from ...agents.perception.senses import MAX_CUES, SENSES, WORK
from ...agents.reflexes import Reflexes
from ...core.jit import kernel
from ...core.lanes import WIDTH
from ...core.records import Record, record
from .kdtree import Tree


class Mind(IntEnum):
    """What decides for a group."""

    NET = 0
    POLICY = 1  # the user's, from outside
    BEHAVIOUR = 2
    SPEAKER = 3
    REPLAY = 4


GAITS = ("still", "hop", "walk", "fly")
STILL, HOP, WALK, FLY = range(len(GAITS))
CONTROLS = ("ideal", "feedback", "cmac")
IDEAL, FEEDBACK, LEARNED = range(len(CONTROLS))
X, Y, VX, VY = range(4)  # the rows of State.places
QUIET, PROMPT_QUIET, TABLE = range(3)  # the rows of Air.voices
MAX_FOODS = 16
MAX_SPEAKERS = 64
NO_LANDMARK = -1
_UNDER_PERCH = 0.8  # of its height: the radius within which a listener keeps overshooting it

BEHAVIOUR = record(
    run="i8",  # the addresses of its function, and of the one that finds why that failed
    explain="i8",
    traits="i4",  # how many of its own it has
    columns=("i2", (MAX_OWN_TRAITS,)),  # which of an animal's traits they are
    words="i4",  # that its traits and state fill, in `Behaviours.own`
    kept="i4",  # the first of those, which a failed step puts back
)

GROUP = record(
    first="i4",  # its numbers in a world
    stop="i4",
    vacant="i4",  # this many of its last slots start empty, for those who will be born
    name_key="i8",  # its draws go by its name, so that changing one group leaves the others' alone
    mind="i4",
    gait="i4",
    control="i4",
    architecture="i4",
    hears="?",
    moves="?",  # by itself, or to a new place after each choice
    **dict.fromkeys(WORK, "?"),
    hears_bands="?",
    judges="?",  # it challenges or tolerates calls
    predator="?",
    seeks="?",
    again="?",
    answers="?",
    windowed="?",  # it senses the cue and sounds for only a part of the episode
    inherits="?",  # traits, from its genome
    awaited="?",  # the episode is over once all such animals have chosen or died
    cue="i4",  # a speaker's, or 0
    plays="i8",
    jitter_s="f8",
    delay_s="f8",
    first_trigger="i4",  # the numbers of the animals whose calls set a speaker off
    stop_trigger="i4",
    spacing_m="f8",
    call_s="f8",
    period_factor="f8",  # from the temperature
    first_target="i4",  # the numbers within which are all whom it can reach
    stop_target="i4",
    widest_perch_m="f8",  # the most that `under_perch_m` gives for them
    repertoire=REPERTOIRE,
    recogniser=RECOGNISER,
    n_senses="i4",
    n_actions="i4",
    senses=("i1", (len(SENSES),)),  # which sense each of its brain's last inputs is
    actions=("i1", (len(ACTIONS),)),
    sets_repeats="?",  # its net does
    behaviour=BEHAVIOUR,
    growth=GROWTH,
)

SETUP = record(
    animals="i8",  # in each world
    sources="i8",
    replayed="i8",  # the number of the first stand-in
    voiced="i8",  # no source from this number on ever sounds
    landmarks="i8",
    recognisers="i8",  # animals that have one
    bands="i8",
    motor_ticks="i8",
    tick_s="f8",
    motor_s="f8",
    width_m="f8",
    height_m="f8",
    bank_m="f8",  # infinite where there is no water
    food_m="f8",
    food_share="f8",
    food_kinds="i8",  # 0 if all food suits all
    food_sizes=("f8", (MAX_FOODS,)),
    food_width="f8",
    stride_m="f8",  # more than anyone moves in a motor step
    first_band_hz="f8",
    octaves_per_band="f8",
    ticks_per_m="f4",
    rows_per_root_m="f4",  # of a loss table
    last_row="f4",
    moves="?",
    voices_move="?",
    predators="?",
    triggers="?",  # some speaker answers calls
    judges="?",
    behaved="?",  # some animal follows a behaviour
    cues="i8",
    cue_s="f8",
    cue_shares=("f8", (MAX_CUES,)),  # cumulative
    yes_to=("i1", (MAX_CUES + 1,)),
    yes_or_no="?",
    pools_max="?",
    ask_tick="i8",
    judge_tick="i8",
    landmark_cues=("i1", (MAX_SPEAKERS,)),  # for each speaker: see `landmark_cue`
)

WORLD = record(
    seed="i8",
    tick="i8",
    loop_ticks="i8",  # for how long looped noise and recordings had been running at its start
    motor_step="i8",
    next_motor_tick="i8",
    cue="i8",
    given_cue="i8",  # kept by a reset, which draws a cue only if this is 0
    over="?",
    disturbed="?",  # someone was moved from outside, so sound paths must be found again
    due="i8",  # how many animals have read their ears in this tick
    waiting="?",  # stopped after the ears, for a policy's actions
)


# From sixteen sources to one listener. The last two count values along Air's arrays.
PATHS = record(
    newer=("f4", (WIDTH,)),  # the gains on the two ticks around the delay
    older=("f4", (WIDTH,)),
    sine=("f4", (WIDTH,)),  # of the bearing
    lag=("i4", (WIDTH,)),
    loss=("i4", (WIDTH,)),
)

# A path's loss table starts, along `Air.kept`, at its listener's `ear` plus its source's `voice`.
TABLES = record(
    ear="i4",
    voice="i4",
    by_sound="?",  # its `voice` is in `Air.sound_tables` instead
    height_m="f4",
)


@kernel
def begins_motor_step(clock: Record) -> bool:
    return clock.tick == clock.next_motor_tick


@kernel
def ends_motor_step(setup: Record, clock: Record) -> bool:
    return clock.tick + 1 == clock.next_motor_tick or setup.motor_ticks == 1


@kernel
def landmark_cue(setup: Record, number: int) -> int:
    """The cue in which a source is a right choice, or 0 for all; or NO_LANDMARK.

    It is here so that a landmark's own record, which is seldom in the cache, need not be read.
    """
    if setup.landmarks and setup.animals <= number < setup.replayed:
        return setup.landmark_cues[number - setup.animals]
    return NO_LANDMARK


@kernel
def under_perch_m(own_height_m: Any, height_m: Any) -> Any:
    """The radius of the ground from which a caller at another height can be climbed to."""
    return _UNDER_PERCH * abs(height_m - own_height_m)


@kernel
def has_net(group: Record) -> bool:
    return group.mind <= Mind.POLICY


@kernel
def recogniser_row(setup: Record, group: Record, world: int, number: int) -> int:
    """An animal's row in `State.recognisers`."""
    return world * setup.recognisers + group.recogniser.first_row + number - group.first


class Air(NamedTuple):
    """Bands go by the vector of sixteen, so that a tick or a distance is one fixed step.

    The vectors come in layers that each hold all the bands: one, or those of `audio.band_loss`
    where the ground reflects; then one for reverberation, if there is any.
    """

    emitted: np.ndarray  # (vectors, slots, (1 + ring) * 16) power at 0.5 m; the last tick twice
    summed: np.ndarray  # the same, each tick added to the three before it; none for few listeners
    summed_until: np.ndarray  # (slots,) the last tick that it holds
    pooled: np.ndarray  # the same for each world's nodes and then speakers, in a crowd
    kept: np.ndarray  # (vectors, tables * distances * 16) the share that is let through
    paths: np.ndarray  # (slots, sources / 16) PATHS; none in a crowd
    sounding: np.ndarray  # (worlds, sources / 16) bits: who has prompt sound in its ring; then any
    voices: np.ndarray  # (worlds, QUIET or PROMPT_QUIET or TABLE, sources) copied from records
    noise: np.ndarray  # (ticks, bands), looped
    audible: np.ndarray  # (groups, sources) 1, or 0 where a control cuts the channel
    heights_m: np.ndarray  # (sources,)
    tables: np.ndarray  # (sources, then a crowd's nodes) TABLES; none if one table serves all
    sound_tables: np.ndarray  # (sounds,)
    fading: np.ndarray  # (bands,) the share of reverberation lost in a tick; none without it
    tail_ticks: int  # how long reverberation waits


class Behaviours(NamedTuple):
    """Empty if no group has one."""

    frames: np.ndarray  # (slots,) FRAME of `agents.behaviours.compiler.layout`
    own: np.ndarray  # (slots, words) each one's traits and state, as its behaviour lays them out
    firsts: np.ndarray  # (groups, words) the same at the start
    spectra: np.ndarray  # (slots, LEFT or RIGHT, bands) in dB SPL, if any behaviour reads them
    bands_hz: np.ndarray


class Tape(NamedTuple):
    """Frames of what sources did, in a ring."""

    frames: np.ndarray  # (taped worlds, capacity, animals and speakers) FRAME
    per_tick: float


class State(NamedTuple):
    setup: np.ndarray  # (1,) SETUP
    groups: np.ndarray  # (groups,) GROUP
    spreads: np.ndarray  # (rows, traits) SPREAD
    spread_rows: np.ndarray  # (sources,) a group whose members are drawn alike has just one
    inherited: np.ndarray  # (genomes, traits) what replaces a draw, or NaN
    links: np.ndarray  # (groups, weights) LINK, of the nets that grow
    targets: np.ndarray  # (groups, sources) 0 out of reach, 1 can be reached, 2 wanted
    worlds: np.ndarray  # (worlds,) WORLD
    animals: np.ndarray  # (slots,) ANIMAL
    places: np.ndarray  # (worlds, X or Y or VX or VY, sources)
    food: np.ndarray  # (worlds, patches, X or Y)
    due: np.ndarray  # (slots,) scratch: the slots that are activated now; later, who reached whom
    events: np.ndarray  # (capacity, slots) EVENT; the later rows are seldom touched
    everyone: Tree  # animals and speakers; a single leaf unless they are a crowd
    bank: Bank
    air: Air
    ears: Ears
    nets: Nets
    recognisers: SparseNets
    reflexes: Reflexes
    motors: Motors
    behaviours: Behaviours
    tracks: Tape
    trace: Tape
    replay: Tape


@kernel
def spread_of(state: State, number: int, trait: int) -> Record:
    return state.spreads[np.uintp(state.spread_rows[np.uintp(number)]), np.uintp(trait)]
