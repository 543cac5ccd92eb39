"""Nets whose structure evolves, within the largest size that their architecture allows.

A weight of exactly 0 is an absent link, and a hidden unit or a tap is present while some link needs
it. So a grown net is an ordinary brain, which the vector kernels step and any file holds.
"""

import functools
import operator
import re
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from ...core.errors import InputError
from ...core.jit import entry, kernel
from ...core.random import branch, normal, uniform
from ...core.records import Record, record
from ...core.settings import Settings
from ..functional_link.expansion import Expansion, plan_terms
from .architecture import Architecture

MAX_PARTS = 63  # hidden units and taps, which are the bits of one integer
COUNTS = ("links", "units", "taps", "loops")


class Growth(Settings):
    """With this table a net's links, hidden units and taps appear and vanish as it evolves.

    `brain` is then the largest that it can become, and its taps also reach its outputs. Untrained
    founders are bare: only their present inputs reach their outputs. These are modelling choices.
    """

    link_rate: float = Field(0.4, ge=0, le=1)
    """The chance that an offspring gains a link, among the units and taps that it has."""
    unit_rate: float = Field(0.1, ge=0, le=0.5)
    """The chance that it gains a hidden unit, with one link in and one out."""
    tap_rate: float = Field(0.1, ge=0, le=0.5)
    """The chance that it gains a tap, with one link."""
    loss_share: float = Field(0.5, ge=0, le=1)
    """The chances of losing each, as a share of those three."""
    new_weight: float = Field(0.5, gt=0, le=100)
    """The standard deviation of a new link's weight."""
    link_j: float = Field(1e-6, ge=0, le=1e6)
    """What each link, biases included, adds to `energy.activation_j`."""
    unit_j: float = Field(4e-6, ge=0, le=1e6)
    """What each hidden unit adds."""
    tap_j: float = Field(4e-6, ge=0, le=1e6)
    """What each tap adds."""


# How many weights a net has room for, and the bits of its parts. All 0 if it doesn't grow.
GROWTH = record(links="i8", units="i8", taps="i8", **dict.fromkeys(Growth.model_fields, "f8"))
# One weight: where it lies, the parts that it needs at each end, and how readily it appears.
LINK = record(place="i8", source="i8", target="i8", odds="f4", loops="?")


class Anatomy(NamedTuple):
    links: np.ndarray  # (weights,) LINK, whose places are among the genes
    units: int
    taps: int
    parts: np.ndarray  # (genes,) the bit of the part that each belongs to, or 0
    bare_scales: np.ndarray  # (weights,) 0, or what makes up for the links that are left out

    def rules(self, growth: Growth) -> np.ndarray:
        return np.array((len(self.links), self.units, self.taps, *dict(growth).values()), GROWTH)

    def bare(self, genes: np.ndarray) -> np.ndarray:
        """Random nets of (count, genes), with only the links that need no unit, tap or loop."""
        bare = genes.copy()
        bare[:, : len(self.links)] *= self.bare_scales
        return bare


@functools.lru_cache(64)
def anatomy_of(net: Architecture) -> Anatomy:
    outputs = set(net.output_units)
    hidden = [(k.name, unit) for k in net.weighted_layers for unit in range(k.size)]
    hidden = [unit for unit in hidden if unit not in outputs]
    # A tap whose delay was cut is still a part to grow and pay for, beside the first of its kind.
    first = {(link.source, link.target, link.units): link for link in reversed(net.links)}
    delayed = [
        link.name
        for link in net.links
        if link.delay_s is not None or link.lag or link not in first.values()
    ]
    if len(hidden) + len(delayed) > MAX_PARTS:
        raise InputError(
            f"growth: the largest net has {len(hidden)} hidden units and {len(delayed)} delayed "
            f"pathways, and the limit is {MAX_PARTS} in all; lower brain.hidden or give fewer taps"
        )
    bits = {part: 1 << number for number, part in enumerate([*hidden, *delayed])}
    needs = {
        name: np.array([bits.get((name, unit), 0) for unit in range(size)], np.int64)
        for name, size in net.sizes.items()
    }
    links, parts = np.zeros(net.n_genes, LINK), np.zeros(net.n_genes, np.int64)
    links["place"], order = range(net.n_genes), list(net.sizes)
    links["odds"], odds = 1, {name: np.ones(size) for name, size in net.sizes.items()}
    for layer in net.layers:
        into = net.links_into(layer)
        sources = [needs[k.source][[*net.sources(k)]] | bits.get(k.name, 0) for k in into]
        if not isinstance(layer.kind, str):
            needs[layer.name] = _needs_of_terms(layer.kind, sources)
            plain = sum(map(len, sources))  # the many other terms would crowd these out
            odds[layer.name][plain:] = min(plain / max(layer.size - plain, 1), 1)
            continue
        own = needs[layer.name]
        net.view(links, f"{layer.name}.bias")["target"] = own
        for what in "time_constant_s", "start":
            net.view(parts, f"{layer.name}.{what}")[:] = own
        for link, source in zip(into, sources, strict=True):
            weights = net.view(links, f"{link.name}.weights")
            weights["source"], weights["target"] = source[:, None], own
            weights["odds"] = odds[link.source][[*net.sources(link)], None]
            weights["loops"] = order.index(link.source) >= order.index(link.target)
    for link in net.links:
        if link.delay_s is not None:
            net.view(parts, f"{link.name}.delay_s")[...] = bits[link.name]
    parts |= np.where(links["target"], links["target"], links["source"] & -links["source"])
    units = (1 << len(hidden)) - 1
    links, taps = links[net.slices["weights"]], (1 << len(bits)) - 1 - units
    return Anatomy(links, units, taps, parts, _bare_scales(net, links))


def _bare_scales(net: Architecture, links: np.ndarray) -> np.ndarray:
    scales = ((links["source"] | links["target"] | links["loops"]) == 0).astype(np.float32)
    for layer in net.weighted_layers:
        names = [f"{layer.name}.bias", *(f"{k.name}.weights" for k in net.links_into(layer))]
        own = [net.view(scales, name) for name in names]
        kept = np.vstack(own)
        for each in own:
            each *= np.sqrt(len(kept) / np.maximum(kept.sum(axis=0), 1))
    return scales


def _needs_of_terms(expansion: Expansion, sources: list[np.ndarray]) -> np.ndarray:
    """A term needs all that its operands do. Its name says which those are, unless it has all."""
    operands = [f"<{needs}>" for needs in np.concatenate(sources).tolist()]
    names = plan_terms(expansion, operands, len(sources)).names
    named = (re.findall(r"<(\d+)>", name if "<" in name else "".join(operands)) for name in names)
    return np.array([functools.reduce(operator.or_, map(int, each)) for each in named], np.int64)


@kernel
def _ones(bits: int) -> int:
    count = 0
    while bits:
        bits, count = bits & (bits - 1), count + 1
    return count


@kernel
def _any_bit(bits: int, key: int) -> int:
    for _ in range(int(uniform(key) * _ones(bits))):
        bits &= bits - 1
    return bits & -bits


@kernel
def census(
    rules: Record, links: np.ndarray, kind: int, weights: np.ndarray, row: int
) -> tuple[int, int, int]:
    """The parts, links and loops of the net in `weights[row]`, whose table is `links[kind]`."""
    parts = count = loops = 0
    for number in range(rules.links):
        link = links[kind, number]
        if weights[row, link.place]:
            parts, count, loops = parts | link.source | link.target, count + 1, loops + link.loops
    return parts, count, loops


@kernel
def count_parts(
    rules: Record, links: np.ndarray, kind: int, weights: np.ndarray, row: int, counts: Record
) -> float:
    """Fill the COUNTS. Returns what they add to the cost of an activation."""
    parts, counts.links, counts.loops = census(rules, links, kind, weights, row)
    counts.units, counts.taps = _ones(parts & rules.units), _ones(parts & rules.taps)
    return rules.link_j * counts.links + rules.unit_j * counts.units + rules.tap_j * counts.taps


@kernel
def _add_link(
    rules: Record,
    links: np.ndarray,
    kind: int,
    weights: np.ndarray,
    row: int,
    needs: tuple[int, int, int],
    key: int,
) -> bool:
    """Add one of the absent links that `needs` allows: (parts at most, source, target)."""
    allowed, source, target = needs
    place, seen = -1, 0.0
    for number in range(rules.links):
        link = links[kind, number]
        fits = not (link.source | link.target) & ~allowed and not weights[row, link.place]
        ends = link.source & source == source and link.target & target == target
        if fits and ends and not link.source & link.target & (source | target):
            seen += link.odds
            if uniform(branch(key, 1 + number)) * seen < link.odds:
                place = link.place
    if seen:
        weights[row, place] = rules.new_weight * normal(key)
    return seen > 0


@kernel
def grow(
    rules: Record, links: np.ndarray, kind: int, weights: np.ndarray, row: int, key: int
) -> None:
    """Mutate the structure of the net in `weights[row]`."""
    parts, count, _ = census(rules, links, kind, weights, row)
    none: Any = np.int64(0)
    lost_parts, lost_link = 0, -1
    if uniform(branch(key, 0)) < rules.link_rate * rules.loss_share:
        lost_link = int(uniform(branch(key, 1)) * count)
    for turn in range(2):
        every, rate = (rules.taps, rules.tap_rate) if turn else (rules.units, rules.unit_rate)
        if uniform(branch(key, 2 + turn)) < rate * rules.loss_share:
            lost_parts |= _any_bit(every & parts, branch(key, 4 + turn))
    for number in range(rules.links if lost_parts or lost_link >= 0 else 0):
        link = links[kind, number]
        if weights[row, link.place]:
            if lost_link == 0 or (link.source | link.target) & lost_parts:
                weights[row, link.place] = 0
            lost_link -= 1
    parts &= ~lost_parts
    for turn in range(3):
        own = branch(key, 6 + turn)
        if uniform(own) >= (rules.unit_rate, rules.tap_rate, rules.link_rate)[turn]:
            continue
        new = _any_bit((rules.units, rules.taps, none)[turn] & ~parts, branch(own, 0))
        if not new and turn < 2:
            continue
        for end in range(1 + (turn == 0)):  # a unit gets a link in only once it has one out
            needs = (parts | new, none, new) if end else (parts | new, new, none)
            if not _add_link(rules, links, kind, weights, row, needs, branch(own, 1 + end)):
                break
            parts |= new


@entry
def grow_all(rules: np.ndarray, links: np.ndarray, weights: np.ndarray, key: int) -> None:
    for row in range(len(weights)):
        grow(rules[0], links, 0, weights, row, branch(key, row))


@entry
def count_all(
    rules: np.ndarray, links: np.ndarray, weights: np.ndarray, counts: np.ndarray
) -> None:
    for row in range(len(weights)):
        count_parts(rules[0], links, 0, weights, row, counts[row])
