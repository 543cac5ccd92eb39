"""What one kind of animal inherits, as a vector in which one size of step suits every gene.

A champion is a `Brain` whose extras hold the rest of its genes.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..core.errors import InputError
from ..core.records import record
from .fuzzy import FuzzyController
from .nets.architecture import GENE_KINDS, Architecture
from .nets.brain import Brain
from .nets.growth import COUNTS, Growth, anatomy_of, count_all, grow_all

RATE = "activation_hz"
NET_GENES = dict(zip(("weights", "delays", "time_constants", "starts"), GENE_KINDS, strict=True))
SPAN = 2.0  # of a gene that has a range, so that the usual step is a tenth of it
LONGEST_TIME_CONSTANT_S = 2.0
_STEP = 0.2
_SHORT_S = 0.01  # times change by ratios above this, and by steps below it
_TRAIT = "trait."


@dataclass(frozen=True)
class Range:
    """Values from `low` to `high`: evenly, or with an `offset` by ratios of value plus offset."""

    low: float
    high: float
    offset: float | None = None

    @classmethod
    def of_trait(cls, name: str, low: float, high: float) -> "Range":
        return cls(low, high, 0.0 if low > 0 and not name.endswith("_db") else None)

    def _warped(self, values: Any) -> Any:
        return values if self.offset is None else np.log(values + self.offset)

    def encode(self, values: Any) -> Any:
        low, high = self._warped(self.low), self._warped(self.high)
        return SPAN * (self._warped(np.clip(values, self.low, self.high)) - low) / (high - low)

    def decode(self, genes: np.ndarray) -> np.ndarray:
        """A gene past either end is reflected, so that none drifts where it has no effect."""
        low, high = self._warped(self.low), self._warped(self.high)
        values = low + (high - low) * abs((genes.astype(float) / SPAN + 1) % 2 - 1)
        values = values if self.offset is None else np.exp(values) - self.offset
        return np.clip(values, self.low, self.high)


class Phenotypes(NamedTuple):
    """Some genomes as the world takes them. Every array has a row for each."""

    nets: np.ndarray  # the architecture's genes
    traits: dict[str, np.ndarray]
    reflexes: list[np.ndarray]  # each controller's parameters; none if they don't evolve


class Genome:
    """The genes of one group: some `kinds` of its net's, some traits, and its reflexes'.

    `traits` has each one's range and first value. What doesn't evolve stays as in `brain`.
    """

    def __init__(
        self,
        brain: Brain,
        kinds: Collection[str],
        traits: Mapping[str, tuple[Range, float]],
        reflexes: Sequence[FuzzyController] = (),
        growth: Growth | None = None,
    ) -> None:
        self.brain, self.reflexes, self.growth = brain, reflexes, growth
        self.ranges = {name: limits for name, (limits, _) in traits.items()}
        slices = brain.architecture.slices
        self._kinds = {
            kind: range_of_kind(kind, brain.architecture, brain.genes)
            for kind in kinds
            if slices[kind].stop > slices[kind].start
        }
        parts = {}
        for kind, limits in self._kinds.items():
            genes = brain.genes[slices[kind]]
            parts[kind] = limits.encode(genes) if limits else genes
        parts |= {name: np.array([each.encode(first)]) for name, (each, first) in traits.items()}
        parts |= {f"reflex {k}": np.zeros(len(each.parameters)) for k, each in enumerate(reflexes)}
        edges = np.cumsum([0, *map(len, parts.values())]).tolist()
        self.slices = dict(zip(parts, map(slice, edges, edges[1:]), strict=False))
        self.first = np.concatenate([[], *parts.values()], dtype=np.float32)

    def __len__(self) -> int:
        return len(self.first)

    def founders(self, rng: np.random.Generator, count: int, untrained: bool) -> np.ndarray:
        """(count, genes). They are alike, but for the random weights of `untrained` nets."""
        vectors, architecture = np.tile(self.first, (count, 1)), self.brain.architecture
        if untrained and "weights" in self._kinds:
            genes = random_nets(architecture, self.growth, rng, count)
            vectors[:, self.slices["weights"]] = genes[:, architecture.slices["weights"]]
        return vectors

    def regrow(self, parents: np.ndarray, young: np.ndarray, rng: np.random.Generator) -> None:
        """With `growth`: take back the mutations of absent links, and mutate the structure."""
        if self.growth:
            own = self.slices["weights"]
            weights = young[:, own] * (parents[:, own] != 0)
            grow_all(*self._anatomy(), weights, int(rng.integers(2**63)))
            young[:, own] = weights

    def counts(self, vectors: np.ndarray) -> dict[str, np.ndarray]:
        """With `growth`: how many links, hidden units, taps and loops each has."""
        if not self.growth:
            return {}
        counts = np.zeros(len(vectors), record(**dict.fromkeys(COUNTS, "f8")))
        count_all(*self._anatomy(), vectors[:, self.slices["weights"]].copy(), counts)
        return {name: counts[name] for name in COUNTS}

    def _anatomy(self) -> tuple[np.ndarray, np.ndarray]:
        assert self.growth
        anatomy = anatomy_of(self.brain.architecture)
        return anatomy.rules(self.growth)[None], anatomy.links[None]

    def express(self, vectors: np.ndarray) -> Phenotypes:
        nets = self.brain.genes[None].repeat(len(vectors), axis=0)
        for kind, limits in self._kinds.items():
            genes = vectors[:, self.slices[kind]]
            nets[:, self.brain.architecture.slices[kind]] = (
                limits.decode(genes) if limits else genes
            )
        traits = {k: r.decode(vectors[:, self.slices[k].start]) for k, r in self.ranges.items()}
        reflexes = [
            each.parameters + vectors[:, self.slices[f"reflex {k}"]] * each.parameter_scales / _STEP
            for k, each in enumerate(self.reflexes)
        ]
        return Phenotypes(nets, traits, reflexes)

    def champion(self, vector: np.ndarray, **extras: Any) -> Brain:
        """One genome as a brain that holds all of its genes."""
        nets, traits, parameters = self.express(vector[None])
        rate = traits.pop(RATE)[0] if RATE in traits else self.brain.activation_hz
        extras |= trait_extras({name: values[0] for name, values in traits.items()})
        if parameters:
            tuned = zip(self.reflexes, parameters, strict=True)
            extras |= reflex_extras([each.with_parameters(values[0]) for each, values in tuned])
        return Brain(self.brain.architecture, nets[0], rate, {**self.brain.extras, **extras})


def random_nets(
    net: Architecture, growth: Growth | None, rng: np.random.Generator, count: int
) -> np.ndarray:
    """(count, genes) of untrained nets. Those that grow start bare."""
    genes = net.random_genes(rng, count)
    return anatomy_of(net).bare(genes) if growth else genes


def range_of_kind(kind: str, net: Architecture, genes: np.ndarray) -> Range | None:
    """That within which one of GENE_KINDS evolves from `genes`. Weights have none."""
    largest = float(abs(genes[net.slices[kind]]).max(initial=0))
    return {
        "delays_s": Range(0, max(net.longest_delay_s, 1e-6), _SHORT_S),
        "time_constants_s": Range(0, max(LONGEST_TIME_CONSTANT_S, largest), _SHORT_S),
        "starts": Range(-max(1, largest), max(1, largest)),
    }.get(kind)


def no_net() -> Brain:
    """For an animal that follows a rule, and inherits only traits and reflexes."""
    return Brain(Architecture(inputs=()), np.zeros(0))


def trait_extras(traits: Mapping[str, float]) -> dict[str, float]:
    return {_TRAIT + name: value for name, value in traits.items()}


def traits_in(brain: Brain) -> dict[str, Any]:
    """The traits that a brain brings with it, its rate among them, by name."""
    traits = {k.removeprefix(_TRAIT): v for k, v in brain.extras.items() if k.startswith(_TRAIT)}
    for name, value in traits.items():
        if not isinstance(value, int | float):
            raise InputError(f"the brain's trait '{name}' should be one number")
    return traits | ({RATE: brain.activation_hz} if brain.activation_hz else {})


def _signature(reflex: FuzzyController) -> str:
    """What a reflex is known by, since its file may be copied under another name."""
    return " ".join(reflex.parameter_names)


def reflex_extras(reflexes: Sequence[FuzzyController]) -> dict[str, np.ndarray]:
    return {
        "reflex_names": np.array([_signature(each) for each in reflexes], str),
        "reflex_values": np.concatenate([[], *(each.parameters for each in reflexes)]),
    }


def _reflex_genes(brain: Brain) -> dict[str, list[np.ndarray]]:
    """The parameters of each evolved reflex, in order, by its signature."""
    signatures = [str(each) for each in np.ravel(brain.extras.get("reflex_names", ()))]
    values = np.ravel(brain.extras.get("reflex_values", ()))
    sizes = [len(each.split()) for each in signatures]
    if len(values) != sum(sizes) or values.dtype.kind != "f":
        raise InputError("the brain's reflex genes are damaged")
    genes: dict[str, list[np.ndarray]] = {}
    for signature, part in zip(
        signatures, np.split(values, np.cumsum(sizes, dtype=int)), strict=False
    ):
        genes.setdefault(signature, []).append(part)
    return genes


def reflexes_of(brain: Brain, reflexes: Sequence[FuzzyController]) -> list[FuzzyController]:
    """The reflexes, each with the parameters that evolved with a brain, if any did.

    Some may be left out, or others added. Both at once may be an edit, which would lose genes.
    """
    unused, tuned, added = _reflex_genes(brain), [], []
    for reflex in reflexes:
        if own := unused.get(_signature(reflex)):
            tuned.append(reflex.with_parameters(own.pop(0)))
        else:
            tuned.append(reflex)
            added.append(reflex)
    for reflex in reflexes:
        if unused.get(_signature(reflex)):
            raise InputError(
                f"its brain evolved with several reflexes that have the terms of {reflex.source}, "
                "and they can't be told apart; give all of them or none"
            )
    left_out = " ".join(signature for signature, own in unused.items() if own).split()
    if added and left_out:
        variables = dict.fromkeys(name.partition(".")[0] for name in left_out)
        raise InputError(
            f"{added[0].source} is not among the reflexes that its brain evolved with, and can't "
            f"take the genes of the one over {', '.join(variables)}; put that one back as it was, "
            "or only leave it out"
        )
    return tuned
