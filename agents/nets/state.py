"""Many nets as plain arrays, and the kernels that start and read them.

A slot is one living net: an architecture, a genome (which slots can share), a rate, and a ring of
its units' past activations. Write inputs at `input_row`, call `step_nets`, then read `output`.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ...core.errors import InputError
from ...core.jit import entry, kernel
from ...core.lanes import WIDTH, aligned_zeros, load, padded, peek, store
from ...core.records import record
from ..functional_link.expansion import TERM
from .architecture import MAX_LAG, Architecture
from .layout import BEFORE, BLOCK, FIRST_LINK, NEXT, NOW, READ, lay_out, longest_lag
from .step_dense import intp, step_nets

__all__ = [
    "Nets",
    "input_row",
    "lag_of",
    "make_nets",
    "nets_bytes",
    "output",
    "past_row",
    "put_genes",
    "retime_net",
    "start_net",
    "step_nets",
]

# The ring is the rows from `first_row` to `stop_row`. The row before it holds the share of its last
# value that each unit keeps, and `leaky` says whether any keeps some.
SLOT = record(
    first_row="i4", stop_row="i4", genome="i8", architecture="u4", outputs="u4", leaky="i8"
)
PLAN = record(
    max_hz="f8",
    longest_lag="i4",
    width="i4",
    links="i4",
    first_block="i4",
    stop_block="i4",
    outputs="i4",  # the first of their reads
    delays_at="i4",
    lags_at="i4",
    time_constants_at="i4",
    starts_at="i4",
)


class Nets(NamedTuple):
    units: np.ndarray  # (rows, columns): every slot's ring; a row starts with the inputs
    weights: np.ndarray  # (genomes, values), as `layout.py` arranges them
    slots: np.ndarray
    cursors: np.ndarray  # (slots, cursors)
    plans: np.ndarray  # one for each architecture
    blocks: np.ndarray
    reads: np.ndarray
    terms: np.ndarray


def _shapes(
    architectures: Sequence[Architecture], slots: int, genomes: int, max_hz: Sequence[float]
) -> list[tuple[tuple[int, ...], Any]]:
    layouts = [lay_out(architecture) for architecture in architectures]
    lag = 1
    for architecture, rate in zip(architectures, max_hz, strict=True):
        lag = max(lag, longest_lag(architecture, rate))
        if lag > MAX_LAG:
            raise InputError(
                f"brain: delays of up to {architecture.longest_delay_s:g} s at {rate:g} Hz are more"
                f" than the limit of {MAX_LAG:,} activations; shorten them or lower the rate"
            )
    # Odd strides spread the slots, and the genomes, over the sets of the processor's cache.
    rows = (lag + 2) | 1
    links = max((len(architecture.links) for architecture in architectures), default=0)
    vectors = max((len(layout.blank) // WIDTH for layout in layouts), default=0) | 1
    return [
        ((slots * rows, max((layout.width for layout in layouts), default=WIDTH)), np.float32),
        ((max(genomes, 1), vectors * WIDTH), np.float32),
        ((slots,), SLOT),
        ((slots, padded(FIRST_LINK + links)), np.int32),
        ((len(layouts),), PLAN),
        ((sum(len(layout.blocks) for layout in layouts),), BLOCK),
        ((sum(len(layout.reads) for layout in layouts),), READ),
        ((sum(len(layout.terms) for layout in layouts),), TERM),
    ]


def nets_bytes(
    architectures: Sequence[Architecture], *, slots: int, genomes: int, max_hz: Sequence[float]
) -> int:
    """The memory that `make_nets` would take."""
    shapes = _shapes(architectures, slots, genomes, max_hz)
    return sum(math.prod(shape) * np.dtype(dtype).itemsize for shape, dtype in shapes)


def make_nets(
    architectures: Sequence[Architecture], *, slots: int, genomes: int, max_hz: Sequence[float]
) -> Nets:
    """Empty slots and genomes. `max_hz` has each architecture's highest activation rate."""
    shapes = _shapes(architectures, slots, genomes, max_hz)
    rows = shapes[0][0][0]
    if rows >= 2**31:
        raise InputError(f"{slots:,} brains with these delays are too many; shorten the delays")
    nets = Nets(*(aligned_zeros(*each) for each in shapes))
    nets.slots["first_row"] = 1 + np.arange(slots) * (rows // max(slots, 1))
    nets.slots["stop_row"] = nets.slots["first_row"] + 1
    nets.cursors[:] = nets.slots["first_row"][:, None]
    block = read = term = 0
    for index, (architecture, rate) in enumerate(zip(architectures, max_hz, strict=True)):
        layout = lay_out(architecture)
        blocks = nets.blocks[block : block + len(layout.blocks)]
        blocks[:] = layout.blocks
        for edge in ("first", "stop"):
            blocks[f"{edge}_read"] += read
            blocks[f"{edge}_term"] += term
        nets.reads[read : read + len(layout.reads)] = layout.reads
        nets.terms[term : term + len(layout.terms)] = layout.terms
        nets.plans[index] = (
            *(rate, longest_lag(architecture, rate), layout.width, len(architecture.links)),
            *(block, block + len(blocks), read),
            *(layout.delays_at, layout.lags_at, layout.time_constants_at, layout.starts_at),
        )
        block, read, term = block + len(blocks), read + len(layout.reads), term + len(layout.terms)
    return nets


def put_genes(nets: Nets, architecture: Architecture, first_genome: int, genes: np.ndarray) -> None:
    """Fill genomes from `genes`, which are (count, n_genes). Start their slots afterwards."""
    layout = lay_out(architecture)
    if genes.ndim != 2 or genes.shape[1] != len(layout.places):
        raise InputError(f"genes should be (count, {len(layout.places)}), not {genes.shape}")
    rows = nets.weights[first_genome : first_genome + len(genes)]
    if first_genome < 0 or len(rows) < len(genes) or rows.shape[1] < len(layout.blank):
        raise InputError(f"these nets have no room for {len(genes)} genomes from {first_genome} on")
    genes = np.require(genes, np.float32, ("C", "W"))
    _scatter(rows, genes, layout.blank, layout.places, layout.low, layout.high)


@entry
def _scatter(
    rows: np.ndarray,
    genes: np.ndarray,
    blank: np.ndarray,
    places: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
) -> None:
    for genome in range(len(genes)):
        for at in range(0, len(blank), WIDTH):
            store(rows, (genome, at), load(blank, at))
        for i in range(len(places)):
            gene = genes[genome, i]
            if not low[i] <= gene <= high[i]:
                gene = low[i] if gene < 0 else high[i] if gene > 0 else np.float32(0)  # NaN
            rows[genome, places[i]] = gene


@kernel
def lag_of(delay_s: float, activation_hz: float) -> int:
    """A delay to the nearest activation. Halves round up, even when float32 fell just short."""
    activations = delay_s * activation_hz * (1 + 2e-7) + 0.5
    return int(min(activations, MAX_LAG)) if activations > 0 else 0


@kernel
def retime_net(nets: Nets, slot: int, activation_hz: float) -> None:
    """Change a slot's rate, up to its `max_hz`. Past activations stay as they were sampled."""
    state = nets.slots[slot]
    plan, weights, genome = nets.plans[state.architecture], nets.weights, state.genome
    for link in range(plan.links):
        lag = lag_of(peek(weights, (genome, plan.delays_at + link)), activation_hz)
        least = int(peek(weights, (genome, plan.lags_at + link)))
        nets.cursors[slot, FIRST_LINK + link] = past_row(nets, intp(slot), max(lag, least))
    state.leaky = 0
    for column in range(plan.width):
        activations = peek(weights, (genome, plan.time_constants_at + column)) * activation_hz
        kept = 0.0
        if activations > 0.02:  # below that, less than 1e-21 is kept
            kept, state.leaky = math.exp(-1 / activations), 1
        nets.units[state.first_row - 1, column] = kept


@kernel
def start_net(
    nets: Nets, slot: int, architecture_index: int, genome: int, activation_hz: float
) -> None:
    """Give a slot a new life, whose past is silence and its starting activations."""
    state, plan, weights = nets.slots[slot], nets.plans[architecture_index], nets.weights
    state.architecture, state.outputs, state.genome = architecture_index, plan.outputs, genome
    # Only as much of the ring as this genome can read is used, so that it stays in the cache.
    reach = 1 if plan.links else plan.longest_lag
    for link in range(plan.links):
        lag = lag_of(peek(weights, (genome, plan.delays_at + link)), plan.max_hz)
        reach = max(reach, lag, int(peek(weights, (genome, plan.lags_at + link))))
    state.stop_row = state.first_row + min(reach, plan.longest_lag) + 1
    nets.cursors[slot, NEXT] = state.first_row
    nets.cursors[slot, NOW] = state.stop_row - 1
    nets.cursors[slot, BEFORE] = state.stop_row - 2
    for row in range(state.first_row, state.stop_row):
        for column in range(0, plan.width, WIDTH):
            store(nets.units, (row, column), load(weights, (genome, plan.starts_at + column)))
    retime_net(nets, slot, activation_hz)


@kernel
def input_row(nets: Nets, slot: int) -> int:
    """The row of `nets.units` for the next inputs. Up to 15 finite values may follow them."""
    return intp(peek(nets.cursors, (slot, NEXT)))


@kernel
def past_row(nets: Nets, slot: int, lag: int) -> int:
    """The row of `nets.units` from `lag` activations before the latest, held within the ring."""
    state = nets.slots[np.uintp(slot)]
    size = state.stop_row - state.first_row
    row = peek(nets.cursors, (slot, NOW)) - min(max(lag, 0), size - 1)
    return row + size if row < state.first_row else row


@kernel
def output(nets: Nets, slot: int, k: int) -> float:
    """Output `k`, as the latest activation left it."""
    state = nets.slots[np.uintp(slot)]
    column = nets.reads[np.uintp(state.outputs + k)].column
    return peek(nets.units, (peek(nets.cursors, (slot, NOW)), column))
