"""An architecture as tables for `step_batch.py`: units in teams, and weights in order of use."""

import functools
from typing import NamedTuple

import numpy as np

from ...core.lanes import WIDTH
from ...core.quads import QUAD
from ...core.records import record
from .architecture import Architecture
from .layout import Layout, lay_out

# A team's sums fill the processor's registers, and it loads each source once.
LARGE, SMALL = 6, 4

# The columns of a layer from `first` to `stop`, to be computed `each` at a time.
TEAMS = record(
    first="i8",
    stop="i8",
    each="i8",
    kind="i8",
    first_read="i8",
    stop_read="i8",
    weights_at="i8",
    linked="i8",  # whether any link reads the layer
)


class Lineup(NamedTuple):
    teams: np.ndarray
    order: np.ndarray  # where each weight lies in a genome's row
    places: np.ndarray  # the reverse, with values that no team uses sent past the end


@functools.lru_cache(64)
def line_up(architecture: Architecture) -> Lineup:
    """Each team has its biases, and then for each quad of sources four weights for each unit."""
    layout, sources = lay_out(architecture), {link.source for link in architecture.links}
    teams, order = [], list[int]()
    for layer in architecture.layers:
        column = layout.columns[layer.name]
        block = layout.blocks[layout.blocks["column"] <= column][-1]
        common = block["kind"], block["first_read"], block["stop_read"]
        for each, count in _team_counts(layer.size).items():
            if count:
                stop = column + each * count
                teams.append((column, stop, each, *common, len(order), layer.name in sources))
            for _ in range(count):
                order += _weights_of(layout, np.arange(column, column := column + each))
    places = np.full(len(layout.blank), len(order), np.uint32)
    places[order] = range(len(order))
    return Lineup(np.array(teams, TEAMS), np.array(order, np.uint32), places)


def _team_counts(units: int) -> dict[int, int]:
    alone = units if units < SMALL else units % 2
    small = next(n for n in range(3) if (units - alone - n * SMALL) % LARGE == 0)
    return {LARGE: (units - alone - small * SMALL) // LARGE, SMALL: small, 1: alone}


def _weights_of(layout: Layout, columns: np.ndarray) -> list[int]:
    blocks = layout.blocks[np.searchsorted(layout.blocks["column"], columns, "right") - 1]
    counts = layout.reads["count"][blocks["first_read"][0] : blocks["stop_read"][0]]
    biases = blocks["weights_at"] + (columns - blocks["column"]) * QUAD
    tiles = np.arange(1, 1 + np.sum(-(-counts // QUAD)))[:, None] * blocks["quads"] * WIDTH
    return [*biases.tolist(), *((biases + tiles)[..., None] + np.arange(QUAD)).ravel().tolist()]
