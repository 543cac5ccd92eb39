"""Room for the groups' behaviours, and linking their functions to the tick."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...agents.animal import ANIMAL
from ...agents.behaviours.base import Behaviour
from ...agents.behaviours.compiler.layout import FRAME, Layout, layout_of
from ...agents.behaviours.compiler.uncompiled import Interpreter
from ...agents.perception.ears import LEFT, RIGHT
from ...agents.species import SELF_TRAITS
from ...audio.ear import Ear
from ..engine.state import Behaviours, State
from .groups import Cohort

_WORD = 8


def layout_for(kind: type[Behaviour]) -> Layout:
    return layout_of(kind, ANIMAL, SELF_TRAITS)


def behaviour_shapes(
    cohorts: Mapping[str, Cohort], slots: int, bands: int
) -> dict[str, tuple[tuple[int, ...], Any]]:
    layouts = [layout_for(cohort.behaviour) for cohort in cohorts.values() if cohort.behaviour]
    words = max((each.own.itemsize for each in layouts), default=0) // _WORD
    reads_bands = any("reads_bands" in cohort.work for cohort in cohorts.values())
    return {
        "frames": ((slots * bool(layouts),), FRAME),
        "own": ((slots, words), np.float64),
        "firsts": ((len(cohorts), words), np.float64),
        "spectra": ((slots * reads_bands, 2, bands), np.float64),
    }


def make_behaviours(
    cohorts: Mapping[str, Cohort], groups: np.ndarray, arrays: Mapping[str, np.ndarray], ear: Ear
) -> Behaviours:
    """Also fills each group's BEHAVIOUR, but for its addresses."""
    for cohort, row, first in zip(cohorts.values(), groups, arrays["firsts"], strict=False):
        if cohort.behaviour:
            layout, own = layout_for(cohort.behaviour), row["behaviour"]
            names = (layout.own.names or ())[: len(cohort.own_traits)]
            own["traits"] = len(names)
            own["columns"][: len(names)] = [*map(cohort.trait_column, names)]
            own["words"], own["kept"] = layout.own.itemsize // _WORD, layout.kept_bytes // _WORD
            first[: own["words"]] = np.frombuffer(layout.first.tobytes())
    parts = (arrays[name] for name in Behaviours._fields[:-1])
    return Behaviours(*parts, np.array(ear.centres_hz, np.float64))  # type: ignore[call-arg]


def own_view(state: State, kind: type[Behaviour]) -> np.ndarray:
    """(slots,) records of a behaviour's traits and state. Only its own groups' mean anything."""
    own, layout = state.behaviours.own, layout_for(kind)
    if not layout.own.itemsize:
        return np.zeros(len(own), layout.own)
    return np.ndarray(len(own), layout.own, own, strides=own.strides[:1])


class Links:
    """The addresses in a state. They hold only in this process, and while this object lives."""

    def __init__(self, state: State, cohorts: Mapping[str, Cohort]) -> None:
        self._faults: list[BaseException] = []
        self._interpreters = []
        for cohort, row in zip(cohorts.values(), state.groups["behaviour"], strict=False):
            if kind := cohort.behaviour:
                self._interpreters.append(
                    python := Interpreter(kind, layout_for(kind), self._faults)
                )
                row["run"], row["explain"] = python.run, python.explain
                if kind.compiled and cohort.count:
                    from ...agents.behaviours.compiler.compiled import compiled_address

                    row["run"] = compiled_address(kind, layout_for(kind))
        behaviours, frames = state.behaviours, state.behaviours.frames
        for name, array in (
            ("animal", state.animals),
            ("own", behaviours.own),
            ("left_db", behaviours.spectra[:, LEFT]),
            ("right_db", behaviours.spectra[:, RIGHT]),
        ):
            frames[name] = array.ctypes.data + array.strides[0] * np.arange(len(frames))
        frames["bands_hz"], frames["bands"] = (
            behaviours.bands_hz.ctypes.data,
            len(behaviours.bands_hz),
        )

    def check(self) -> None:
        """Raise what went wrong in a behaviour, if anything has since the last check."""
        if self._faults:
            fault = self._faults[0]
            self._faults.clear()
            raise fault
