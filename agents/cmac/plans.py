"""Candidate designs: those that the spectrum proposes, and the steps from one to the next."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np

from .spectrum import Spectrum
from .widths import covered, proportions, structures

OVERLAYS = (1, 2, 3, 5, 8, 12, 16, 23, 32, 47, 64)
_SMOOTHEST = 5
_WARP_GAPS, _WARP_BLUR = 48, 4.0  # the blur is in gaps
_UNEVEN = 1.5  # the least ratio of an input's worst error to the mean, for a warp to be tried
_WIDEST = 0.05  # fields to a range


class Plan(NamedTuple):
    """A layout before it is held to the budget and given its displacements."""

    fields: np.ndarray  # (lattices, inputs): the range over the field width, or 0
    overlays: tuple[int, ...]
    smoothness: int
    full: bool = False  # whether the widths are then scaled to use the whole budget
    rank: int = 0  # of its displacements, among the best
    warps: tuple[tuple[float, ...], ...] = ()


Step = Callable[[Plan, int], Plan]  # the integer is the direction, 1 or -1


def proposals(
    spectrum: Spectrum, varying: np.ndarray, budget: int, overlays: int | None
) -> Iterator[Plan]:
    """One plan for each likely structure. Given `overlays`, each has a single lattice."""
    for structure in structures(spectrum, varying):
        if len(structure) > (1 if overlays else budget):
            continue
        inputs = structure.sum(1)
        counts = [8 if n < 2 else 16 if n < 3 else 23 if n < 4 else 32 for n in inputs]
        while 4 * sum(counts) > budget and max(counts) > 1:
            counts = [_next_count(count, -1) for count in counts]
        counts = [overlays] if overlays else counts
        bandwidths = np.array([proportions(spectrum, axes) for axes in structure])
        # About five centres to a cycle along each input, however many overlays share them.
        density = 5 / np.array(counts) ** (1 / np.maximum(inputs, 1))
        fields = bandwidths * np.maximum(density, 1)[:, None]
        yield Plan(fields, tuple(counts), 1 if inputs.max() > 3 else 2)


def steps(plan: Plan, fixed_overlays: bool) -> list[Step]:
    """The ways to change `plan`, those that usually matter most coming first."""
    lattices = range(len(plan.fields)) if len(plan.fields) > 1 else ()
    found: list[Step] = [refined, smoothed]
    if not fixed_overlays:
        found += [overlaid, lambda plan, way: smoothed(overlaid(plan, way), way)]
    found += [partial(refined, part=lattice) for lattice in lattices]
    found += [
        partial(refined, part=(lattice, axis))
        for lattice, axis in np.argwhere(plan.fields).tolist()
        if np.count_nonzero(plan.fields[lattice]) > 1
    ]
    return found + [partial(overlaid, part=lattice) for lattice in lattices]


def refined(plan: Plan, way: float, part: slice | int | tuple[int, int] = slice(None)) -> Plan:
    """With narrower fields: everywhere, in one lattice, or along one of its inputs."""
    fields = plan.fields.copy()
    fields[part] *= 1.35**way
    fields = np.where(fields > 0, np.maximum(fields, _WIDEST), 0)
    return plan._replace(fields=fields, full=plan.full and part != slice(None))


def warped(plan: Plan, u: np.ndarray, errors: np.ndarray, power: float) -> Plan:
    """With narrower fields in those stretches of each input where the squared errors are high."""
    from scipy.ndimage import gaussian_filter1d

    gaps = np.minimum(u.T * _WARP_GAPS, _WARP_GAPS - 1).astype(int)
    sums = [[np.bincount(own, each, _WARP_GAPS) for own in gaps] for each in (errors, None)]
    summed, counts = gaussian_filter1d(np.array(sums, float), _WARP_BLUR)
    ratios = (summed + errors.mean() + 1e-300) / (counts + 1) / (errors.mean() + 1e-300)
    if ratios.max() < _UNEVEN:
        return plan
    slopes = (np.diff(plan.warps) if plan.warps else 1) * np.maximum(ratios, 0.05) ** power
    places = np.cumsum(np.pad(slopes, ((0, 0), (1, 0))), axis=1)
    return plan._replace(warps=tuple(map(tuple, (places / places[:, -1:]).round(6).tolist())))


def filled(plan: Plan) -> Plan:
    return plan._replace(full=True)


def pruned(plan: Plan) -> Plan:
    """Without the lattices whose inputs another one covers."""
    kept = ~covered(plan.fields > 0)
    return plan._replace(fields=plan.fields[kept], overlays=tuple(compress(plan.overlays, kept)))


def smoothed(plan: Plan, way: int) -> Plan:
    return plan._replace(smoothness=min(max(plan.smoothness + way, 0), _SMOOTHEST))


def overlaid(plan: Plan, way: int, part: slice | int = slice(None)) -> Plan:
    """With more overlays of wider fields, so that the centres stay as dense."""
    before = np.array(plan.overlays)
    after = before.copy()
    after[part] = np.array([_next_count(count, way) for count in plan.overlays])[part]
    inputs = np.maximum(np.count_nonzero(plan.fields, axis=1), 1)
    fields = plan.fields * ((before / after) ** (1 / inputs))[:, None]
    return plan._replace(fields=fields, overlays=tuple(after.tolist()))


def _next_count(overlays: int, way: int) -> int:
    return OVERLAYS[min(max(OVERLAYS.index(overlays) + way, 0), len(OVERLAYS) - 1)]
