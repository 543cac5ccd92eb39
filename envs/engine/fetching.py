"""Asking early for the memory of a crowd or a large batch, which no cache holds."""

import numpy as np

from ...agents.animal import ANIMAL
from ...agents.behaviours.compiler.layout import offset_of
from ...core.jit import kernel
from ...core.lanes import WIDTH, peek
from ...core.prefetch import prefetch, prefetch_line
from ...core.records import Record
from .air import are_paths_fleeting, ring_ticks
from .state import Air, State, X, Y

_CACHED_SLOTS = 2000
_SMALL_WORLD = 64  # sources
_LONG_BYTES = 2048  # of one slot's ring, of which a tick then reads little
_OWN_BYTES = 192  # of a behaviour's traits and state: all of a caller's
_LINE = 4 * WIDTH  # bytes, of the cache and of a vector


def _lines(fields: str) -> tuple[int, ...]:
    """Where the cache lines of an animal's record begin, that hold the starts of these fields."""
    offsets = {offset_of(ANIMAL, *name.split(".")) for name in fields.split()}
    return tuple(sorted({offset - offset % _LINE for offset in offsets}))


_LISTENING = _lines("ear body.cos body.sin")
_SOUNDING = _lines("ear voice voice.next_tick")
_DECIDING = _lines(
    "ear voice.calling delivery attention tallies.activations tallies.distance_m senses.loudness "
    "senses.call_began body actions traits.activation_hz traits.threshold_db traits.dip_db"
)
_MOVING = _lines(
    "ear voice.calling reserve_j tallies.alive_s tallies.effort_s tallies.challenges command "
    "senses.energy actions traits.reserve_j traits.food_w"
)
_PROPELLED = _lines("traits.sight_m traits.wait_s traits.feedback_gain")
_THE_REST = tuple(sorted({*_MOVING, *_PROPELLED} - {*_DECIDING}))


@kernel
def _fetch_lines(animals: np.ndarray, slot: int, lines: tuple[int, ...]) -> None:
    for line in lines:
        prefetch_line(animals, slot * animals.itemsize + line)


@kernel
def _fetch_rows(array: np.ndarray, first: int, stop: int) -> None:
    prefetch(array, first * array.strides[0], min(stop, len(array)) * array.strides[0])


@kernel
def fetch_listener(state: State, world: int, number: int) -> None:
    slot = world * state.setup[0].sources + number
    _fetch_lines(state.animals, slot, _LISTENING)
    _fetch_rows(state.ears.gathered, slot, slot + 1)
    prefetch_line(state.air.heights_m, 4 * number)
    for row in (X, Y):
        at = world * state.places.strides[0] + row * state.places.strides[1] + 4 * number
        prefetch_line(state.places, at)


@kernel
def fetch_sound(rings: np.ndarray, ring: int, tick: int, ticks: int) -> None:
    """Some ticks before this one, and it. Any before the ring's start are left out."""
    for vector in range(rings.shape[0]):
        row = (tick & (ring_ticks(rings) - 1)) + 1
        last = vector * rings.strides[0] + ring * rings.strides[1] + row * _LINE
        prefetch(rings, last - ticks * _LINE, last + 1)


@kernel
def fetch_losses(air: Air, paths: Record, count: int) -> None:
    for vector in range(air.kept.shape[0]):
        for k in range(count):
            prefetch_line(air.kept, 4 * (vector * air.kept.shape[1] + peek(paths.loss, k)))


@kernel
def fetch_voices(state: State, first: int, stop: int) -> None:
    """What a range of slots needs to sound and to listen."""
    if len(state.animals) > _CACHED_SLOTS:
        for slot in range(first, stop):
            _fetch_lines(state.animals, slot, _SOUNDING)
        _fetch_rows(state.ears.gathered, first, stop)


@kernel
def fetch_minds(state: State, first: int, stop: int) -> None:
    """What it needs to hear and to decide."""
    if len(state.animals) > _CACHED_SLOTS:
        own, behaved = state.behaviours.own, state.setup[0].behaved
        for slot in range(first, stop):
            _fetch_lines(state.animals, slot, _DECIDING)
            prefetch(own, slot * own.strides[0], slot * own.strides[0] + _OWN_BYTES * behaved)
        _fetch_rows(state.ears.gathered, first, stop)
        _fetch_rows(state.ears.levels, first, stop)
        _fetch_rows(state.behaviours.frames, first, stop * behaved)


@kernel
def fetch_bodies(state: State, first: int, stop: int) -> None:
    """And to take a motor step."""
    for slot in range(first, stop if len(state.animals) > _CACHED_SLOTS else first):
        _fetch_lines(state.animals, slot, _MOVING)


@kernel
def _fetch_slots(array: np.ndarray, first: int, stop: int, slot_bytes: int) -> None:
    if slot_bytes <= _LONG_BYTES:
        prefetch(array, first * slot_bytes, stop * slot_bytes)


@kernel
def fetch_world(state: State, world: int) -> None:
    """What a small world needs for the tick or two of an RL step."""
    setup, air, nets = state.setup[0], state.air, state.nets
    if len(state.animals) <= _CACHED_SLOTS or setup.sources > _SMALL_WORLD:
        return
    first, rows = world * setup.sources, len(nets.units) // max(len(nets.slots), 1)
    stop = first + setup.sources - setup.landmarks
    fetch_minds(state, first, stop)
    for slot in range(first, stop):
        _fetch_lines(state.animals, slot, _THE_REST)
    if not are_paths_fleeting(setup):
        _fetch_slots(air.paths, first, stop, air.paths.strides[0])
    _fetch_slots(air.emitted, first, stop, air.emitted.strides[1])
    _fetch_slots(nets.cursors, first, stop, nets.cursors.strides[0])
    _fetch_slots(nets.units, first, stop, nets.units.strides[0] * rows)
