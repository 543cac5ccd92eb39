"""Colours for the animals of a living group, in which kin look alike.

An animal's colour is its place along the direction in which the genes of the living differ most:
their first principal component. That direction, and the middle of the scale, follow the group
more slowly than it breeds. So a split shows as two colours, and a sweep as one taking over.
"""

import colorsys

import numpy as np

from ...agents.genome import Range
from ..build.genomes import gene_places
from ..build.groups import Cohort
from ..world import World
from .colours import Colour, ramp

_MOST_GENES, _MOST_ANIMALS = 1024, 400  # that are looked at, to find the direction
_TURNING, _CENTRING = 2, 8  # how many times the group is replaced, while each catches up
_FULL_SDS = 1.5  # from the middle of the scale to an end
_LEAST_SD = 0.15  # in genes' units, so that near clones look alike
_MOSTLY = 0.5  # of the colours' variance, for a trait to be named as their meaning


def palette(colour: Colour, turns: float, vividness: float) -> np.ndarray:
    """A ramp through a group's own hue, and `turns` of the colour wheel to either side."""
    hue, _, _ = colorsys.rgb_to_hsv(*colour)
    stops = [
        colorsys.hsv_to_rgb(
            (hue + step * turns) % 1, vividness * (0.5 + 0.25 * abs(step)), 255 * vividness**0.5
        )
        for step in np.linspace(-1, 1, 7)
    ]
    return ramp(*((int(red), int(green), int(blue)) for red, green, blue in stops))


class Kinship:
    """`shades` has each slot's place in `palette`, as of the last `look`."""

    def __init__(self, world: World, cohort: Cohort, index: int, palette: np.ndarray) -> None:
        self._world, self._index, self.cohort, self.palette = world, index, cohort, palette
        places = gene_places(cohort)
        self._places = places[:: len(places) // _MOST_GENES + 1]
        self._ranges = {k: Range.of_trait(k, *ends) for k, ends in cohort.heritable.items()}
        self._genes = np.zeros((cohort.count, len(self._ranges) + len(self._places)), np.float32)
        self._ids, self._seed = np.full(cohort.count, -1), None
        self._middle = self._axis = np.zeros(self._genes.shape[1], np.float32)
        self._variance = 0.0
        self.shades = np.full(cohort.count, 128)
        self.trait: str | None = None  # the one that the colours mostly show
        self.ends = 0.0, 0.0  # its values among the living at the two ends of the palette

    def look(self) -> None:
        world, index = self._world, self._index
        assert world.ecology
        who = world.ecology.individuals[index, self.cohort.numbers]
        if (seed := world.state.worlds["seed"][index]) != self._seed:
            self._seed, self._ids[:] = seed, -1
        if not (new := who["alive"] & (who["id"] != self._ids)).any():
            return
        self._ids[new] = who["id"][new]
        self._read(new)
        alive = np.flatnonzero(who["alive"])
        sample = alive[:: len(alive) // _MOST_ANIMALS + 1]
        self._follow(self._genes[sample], int(new.sum()) / len(alive))
        sd = max(self._variance**0.5, _LEAST_SD)
        places = (self._genes - self._middle) @ self._axis / (_FULL_SDS * sd)
        self.shades = np.round(127.5 * (1 + np.clip(places, -1, 1))).astype(int)
        self._explain(sample)

    def _read(self, slots: np.ndarray) -> None:
        world, state = self._world, self._world.state
        genomes = world.animals["genome"][self._index, self.cohort.numbers][slots]
        traits = [
            limits.encode(state.inherited[genomes, world.trait_names.index(name)])
            for name, limits in self._ranges.items()
        ]
        nets = state.nets.weights[genomes[:, None], self._places]
        self._genes[slots] = np.nan_to_num(np.column_stack([*traits, nets]))

    def _follow(self, genes: np.ndarray, replaced: float) -> None:
        """By power iteration. If all are new, it starts afresh."""
        afresh = replaced == 1
        turning, centring = (1.0, 1.0) if afresh else (replaced / _TURNING, replaced / _CENTRING)
        self._middle = self._middle + np.float32(centring) * (genes.mean(axis=0) - self._middle)
        offsets = genes - self._middle
        # The last direction counts for as much as the genes varied along it.
        before, axis = self._axis * np.float32((1 - turning) * self._variance), self._axis
        if afresh or self._variance < 1e-9:
            axis = _unit(offsets[np.square(offsets).sum(axis=1).argmax()])
        for _ in range(20 if afresh else 2):
            pulled = before * (self._axis @ axis) + turning / len(genes) * (
                offsets @ axis @ offsets
            )
            axis = _unit(pulled)
        self._axis, self._variance = axis, float(np.linalg.norm(pulled))

    def _explain(self, slots: np.ndarray) -> None:
        self.trait, shades = None, self.shades[slots] - self.shades[slots].mean()
        if not (self._ranges and shades.any()):
            return
        traits = self._genes[slots, : len(self._ranges)]
        offsets = traits - traits.mean(axis=0)
        slopes = shades @ offsets / (shades @ shades)
        shares = slopes**2 * (shades @ shades) / (np.square(offsets).sum(axis=0) + 1e-9)
        if shares[best := int(shares.argmax())] > _MOSTLY:
            self.trait, limits = list(self._ranges.items())[best]
            ends = traits[:, best].mean() + slopes[best] * ([0, 255] - self.shades[slots].mean())
            low, high = limits.decode(np.clip(ends, traits[:, best].min(), traits[:, best].max()))
            self.ends = low, high


def _unit(vector: np.ndarray) -> np.ndarray:
    return vector / (np.linalg.norm(vector) or np.float32(1))
