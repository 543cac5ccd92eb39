"""Where each attribute of `self`, `senses` and `actions` lies in memory.

The tick hands a behaviour the address of one FRAME, which holds the addresses of all the rest.
"""

from typing import NamedTuple

import numpy as np

from ....core.records import record
from ...body.actions import INTENT
from ...draws import STREAMS
from ...perception.senses import MEASURED_VALUES, SPECTRA
from ..base import Behaviour, fields_of, per_class

SMALL_BYTES = 1024  # of state, which is copied before each step so that a fault can be repeated

FRAME = record(
    animal="i8",  # addresses: of its record,
    own="i8",  # of its own traits and state,
    left_db="i8",  # and of each of SPECTRA
    right_db="i8",
    bands_hz="i8",
    bands="i8",
    starting="i8",
    key="i8",  # with the next two, of its random draws
    tick="i8",
    drawn=("i4", (len(STREAMS),)),
    senses=MEASURED_VALUES,
    actions=INTENT,
)
PITCH_IN_HZ = 20.0  # a factor this large was meant as a frequency, and is refused, not clipped
ANY_LENGTH = (-1,)  # the shape of a value for each band


class Place(NamedTuple):
    base: int | None  # where in the frame an address is; None for the frame itself
    offset: int  # from that address
    stored: np.dtype
    shape: tuple[int, ...] = ()
    seen: str = "f"  # the kind of number that a single value is widened to
    writable: bool = False


class Layout(NamedTuple):
    own: np.dtype  # traits, then small state, then large arrays
    first: np.ndarray  # a record of first values
    kept_bytes: int  # all but the large arrays
    places: dict[str, dict[str, Place]]  # for "self", "senses" and "actions"
    described: str  # those, as text, which is slow to make


def offset_of(dtype: np.dtype, *path: str) -> int:
    kind, offset = dict(dtype.fields or {})[path[0]][:2]
    return offset + (offset_of(kind, *path[1:]) if path[1:] else 0)


def _places(dtype: np.dtype, part: str, base: int | None, writable: bool) -> dict[str, Place]:
    return {
        name: Place(base, offset_of(dtype, part, name), dtype[part][name], writable=writable)
        for name in dtype[part].names or ()
    }


@per_class
def layout_of(kind: type[Behaviour], animal: np.dtype, traits: tuple[str, ...]) -> Layout:
    """`animal` is the type of an animal's record, and `traits` those of it that `self` has."""
    fields = fields_of(kind)
    order = sorted(fields, key=lambda name: (not fields[name].parameter, fields[name].first.nbytes))
    own = record(
        **{
            name: "f8" if field.parameter else (field.first.dtype, field.first.shape)
            for name in order
            if (field := fields[name])
        },
        _end=("f8", (0,)),  # so that it fills whole words
    )
    first, mine, base = np.zeros((), own), {}, offset_of(FRAME, "own")
    for name, field in fields.items():
        first[name], seen = field.first, field.first.dtype.kind
        at = offset_of(own, name)
        mine[name] = Place(base, at, own[name].base, own[name].shape, seen, not field.parameter)
    ends = [mine[name].offset + own[name].itemsize for name in order]
    kept_bytes = max((-(-end // 8) * 8 for end in ends if end <= SMALL_BYTES), default=0)
    of_animal = offset_of(FRAME, "animal")
    common = _places(animal, "traits", of_animal, False)
    spectra = {
        name: Place(offset_of(FRAME, name), 0, np.dtype("f8"), ANY_LENGTH) for name in SPECTRA
    }
    senses = _places(animal, "senses", of_animal, False) | _places(FRAME, "senses", None, False)
    hidden = {
        f"_{name}": Place(
            None, offset_of(FRAME, name), FRAME[name].base, FRAME[name].shape, "i", name == "drawn"
        )
        for name in ("starting", "key", "tick", "drawn")
    }
    places = {
        "self": {name: common[name] for name in traits} | mine,
        "senses": senses | spectra | hidden,
        "actions": _places(FRAME, "actions", None, True),
    }
    return Layout(own, first, kept_bytes, places, repr(places))
