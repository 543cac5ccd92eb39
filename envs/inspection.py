"""What goes on inside one animal of world 0."""

import numpy as np

from ..agents.nets.architecture import INPUTS
from ..agents.nets.layout import FIRST_LINK, NOW
from ..agents.nets.state import lag_of
from .build.groups import Cohort
from .world import World


def remembered(world: World, cohort: Cohort, number: int) -> tuple[np.ndarray, list[int]]:
    """(activations ago, columns) of a net's values, as far back as it reads its inputs; and the
    lags at which it does."""
    assert cohort.architecture
    nets = world.state.nets
    slot, cursors = nets.slots[number], nets.cursors[number]
    size = slot["stop_row"] - slot["first_row"]
    links = enumerate(cohort.architecture.links, FIRST_LINK)
    taps = [int((cursors[NOW] - cursors[k]) % size) for k, link in links if link.source == INPUTS]
    if cohort.name in world.needs.policy:
        hz = world.animals["traits"]["activation_hz"][0, number]
        taps = [min(lag_of(tap_s, hz), size - 1) for tap_s in world.needs.taps_s]
    rows = (cursors[NOW] - slot["first_row"] - np.arange(max(taps, default=0) + 1)) % size
    return nets.units[slot["first_row"] + rows], taps


def firing(world: World, cohort: Cohort, number: int) -> list[tuple[str, float]]:
    """Each of an animal's fuzzy rules, and its strength in the last motor step."""
    reflexes = world.state.reflexes
    lanes = number - reflexes.blocks["first"]
    own = np.flatnonzero((lanes >= 0) & (lanes < reflexes.blocks["count"]))
    return [
        (rule, float(np.nan_to_num(reflexes.work[block, row, lanes[block]])))
        for reflex, block in zip(cohort.reflexes, own, strict=True)
        for rule, row in zip(reflex.rules, reflex.strength_rows, strict=True)
    ]
