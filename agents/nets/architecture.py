"""The shape of a net: its layers, its links, and where each parameter lies among the genes."""

import functools
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from ...core.errors import InputError, suggest
from ...core.settings import Settings, validate
from ..functional_link.expansion import MAX_VALUE, Expansion

MAX_UNITS = 12_000
MAX_LAYERS = 256
MAX_LINKS = 1024
MAX_GENES = 2_000_000
MAX_LAG = 65_535  # activations
MAX_DELAY_S = 60.0
MAX_TIME_CONSTANT_S = 3600.0
MAX_HZ = 1e6

INPUTS = "inputs"  # as the source of a link
GENE_KINDS = ("weights", "delays_s", "time_constants_s", "starts")

Name = Annotated[str, Field(min_length=1, max_length=200)]
Delay = Annotated[float, Field(ge=0, le=MAX_DELAY_S)]
Lag = Annotated[int, Field(ge=0, le=MAX_LAG)]
TimeConstant = Annotated[float, Field(ge=0, le=MAX_TIME_CONSTANT_S)]
Value = Annotated[float, Field(ge=-MAX_VALUE, le=MAX_VALUE)]
Rate = Annotated[float, Field(gt=0, le=MAX_HZ)]


class Layer(Settings):
    """Units that are computed together. Time constants and starts are a new genome's."""

    name: Name
    size: int = Field(ge=1, le=MAX_UNITS)
    kind: Literal["tanh", "linear"] | Expansion = "tanh"
    """An expansion has no genes: its operands are its links' sources, one after another."""
    time_constant_s: tuple[TimeConstant, ...] = (0.0,)
    """One for all units, or one each."""
    start: tuple[Value, ...] = (0.0,)
    """One for all units, or one each."""


class Link(Settings):
    """Weights from units of one layer, as they were some time ago, to all units of another."""

    name: Name
    source: Name
    target: Name
    units: tuple[Annotated[int, Field(ge=0)], ...] | None = Field(None, min_length=1)
    """Which of the source's units, if not all."""
    delay_s: Delay | None = None
    """A new genome's delay. Only a link that has one has a gene for it."""
    lag: Lag = 0
    """The least delay, in activations. From the same or a later layer it is at least one."""


class Parameter(NamedTuple):
    """A named array among the genes."""

    genes: slice
    shape: tuple[int, ...]


class Architecture(Settings):
    """Layers, which are computed in order, and the links between them."""

    inputs: tuple[Name, ...] = Field(max_length=MAX_UNITS)
    outputs: tuple[Name, ...] = Field((), max_length=MAX_UNITS)
    output_units: tuple[tuple[Name, int], ...] = ()
    """The layer and the unit of each output."""
    layers: tuple[Layer, ...] = Field((), max_length=MAX_LAYERS)
    links: tuple[Link, ...] = Field((), max_length=MAX_LINKS)
    longest_delay_s: Delay = 0.0
    """How far back the net can remember. Delay genes are held within it."""
    weight_spread: float = Field(1.0, ge=0, le=100)
    """Random weights have this standard deviation over the root of their unit's fan-in."""

    @classmethod
    def delay_line(cls, inputs: Sequence[str], longest_s: float) -> Self:
        """Inputs alone, remembered for `longest_s`, to be read with `net.past_row`."""
        return validate(cls, {"inputs": tuple(inputs), "longest_delay_s": longest_s}, "delay line")

    @functools.cached_property
    def sizes(self) -> dict[str, int]:
        """The number of units of the inputs and of each layer, in order."""
        return {INPUTS: len(self.inputs)} | {layer.name: layer.size for layer in self.layers}

    def links_into(self, layer: Layer) -> list[Link]:
        return [link for link in self.links if link.target == layer.name]

    def sources(self, link: Link) -> Sequence[int]:
        """The units of its source layer that a link reads."""
        return link.units or range(self.sizes[link.source])

    @property
    def inputs_read(self) -> set[str]:
        """The names of the inputs that some link reads."""
        links = [link for link in self.links if link.source == INPUTS]
        return {self.inputs[unit] for link in links for unit in self.sources(link)}

    def least_lag(self, link: Link) -> int:
        order = list(self.sizes)
        return max(link.lag, int(order.index(link.source) >= order.index(link.target)))

    @functools.cached_property
    def weighted_layers(self) -> list[Layer]:
        return [layer for layer in self.layers if isinstance(layer.kind, str)]

    @functools.cached_property
    def parameters(self) -> dict[str, Parameter]:
        """Every gene by name. A link's weights are (sources, targets)."""
        found, at = {}, 0
        for shapes in self._shapes():
            for name, shape in shapes.items():
                found[name] = Parameter(slice(at, at := at + math.prod(shape)), shape)
        return found

    @functools.cached_property
    def slices(self) -> dict[str, slice]:
        """The genes of each of `GENE_KINDS`. Biases count as weights."""
        edges = np.cumsum([0, *(sum(map(math.prod, kind.values())) for kind in self._shapes())])
        return dict(zip(GENE_KINDS, map(slice, edges.tolist(), edges[1:].tolist()), strict=True))

    @property
    def n_genes(self) -> int:
        return self.slices["starts"].stop

    def _shapes(self) -> list[dict[str, tuple[int, ...]]]:
        def for_each_unit(what: str) -> dict[str, tuple[int, ...]]:
            return {f"{layer.name}.{what}": (layer.size,) for layer in self.weighted_layers}

        weights: dict[str, tuple[int, ...]] = {
            f"{link.name}.weights": (len(self.sources(link)), layer.size)
            for layer in self.weighted_layers
            for link in self.links_into(layer)
        }
        return [
            weights | for_each_unit("bias"),
            {f"{link.name}.delay_s": () for link in self.links if link.delay_s is not None},
            for_each_unit("time_constant_s"),
            for_each_unit("start"),
        ]

    def view(self, genes: np.ndarray, name: str) -> np.ndarray:
        """One parameter of `genes`, which are (..., n_genes), sharing their memory."""
        if name not in self.parameters:
            raise InputError(f"there is no parameter '{name}'; {suggest(name, self.parameters)}")
        where, shape = self.parameters[name]
        return genes[..., where].reshape(genes.shape[:-1] + shape)

    def gene_bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """Each gene's lowest and highest value. One beyond them acts as the bound does."""
        low, high = np.outer([-MAX_VALUE, MAX_VALUE], np.ones(self.n_genes)).astype(np.float32)
        longest = {"delays_s": self.longest_delay_s, "time_constants_s": MAX_TIME_CONSTANT_S}
        for kind, limit in longest.items():
            low[self.slices[kind]], high[self.slices[kind]] = 0, limit
        return low, high

    def blank_genes(self) -> np.ndarray:
        """Zero weights, with the delays, time constants and starts as they were declared."""
        genes = np.zeros(self.n_genes, np.float32)
        genes[self.slices["delays_s"]] = [k.delay_s for k in self.links if k.delay_s is not None]
        for layer in self.weighted_layers:
            self.view(genes, f"{layer.name}.time_constant_s")[:] = layer.time_constant_s
            self.view(genes, f"{layer.name}.start")[:] = layer.start
        return genes

    def weight_scales(self) -> np.ndarray:
        """The standard deviation of each weight gene in a new genome."""
        scales = np.zeros(self.n_genes, np.float32)
        for layer in self.weighted_layers:
            links = self.links_into(layer)
            fan_in = 1 + sum(len(self.sources(link)) for link in links)
            for name in (f"{layer.name}.bias", *(f"{link.name}.weights" for link in links)):
                self.view(scales, name)[:] = self.weight_spread / math.sqrt(fan_in)
        return scales[self.slices["weights"]]

    def random_genes(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """(count, n_genes): random weights, and all else as declared."""
        genes, scales = np.tile(self.blank_genes(), (count, 1)), self.weight_scales()
        draws = rng.standard_normal((count, len(scales)), np.float32)
        np.multiply(draws, scales, out=genes[:, self.slices["weights"]])
        return genes

    def with_inputs(self, names: Sequence[str]) -> Self:
        """The same net, with the same genes, fed from a longer or reordered list of inputs."""
        place = {name: i for i, name in enumerate(names)}
        for name in self.inputs:
            if name not in place:
                raise InputError(f"the brain needs the input '{name}'; {suggest(name, names)}")
        if tuple(names) == self.inputs:
            return self
        links: list[Any] = [
            dict(link) | {"units": [place[self.inputs[unit]] for unit in self.sources(link)]}
            if link.source == INPUTS
            else link
            for link in self.links
        ]
        table = {field: getattr(self, field) for field in type(self).model_fields}
        return validate(type(self), table | {"inputs": tuple(names), "links": links}, "brain")

    @model_validator(mode="after")
    def _check(self) -> Self:
        _check_unique("input", self.inputs)
        _check_unique("output", self.outputs)
        _check_unique("layer", [INPUTS, *(layer.name for layer in self.layers)])
        _check_unique("link", [link.name for link in self.links])
        if sum(self.sizes.values()) > MAX_UNITS:
            raise ValueError(f"the net has more than the limit of {MAX_UNITS:,} units")
        if len(self.output_units) != len(self.outputs):
            raise ValueError("output_units should give one unit for each output")
        for name, unit in self.output_units:
            if name == INPUTS or not 0 <= unit < self.sizes.get(name, 0):
                raise ValueError(f"an output is unit {unit} of '{name}', which does not exist")
        for link in self.links:
            self._check_link(link)
        fixed_weights = sum(self._check_layer(layer) for layer in self.layers)
        if self.n_genes + fixed_weights > MAX_GENES:
            raise ValueError(f"the net has more than the limit of {MAX_GENES:,} weights")
        return self

    def _check_link(self, link: Link) -> None:
        if link.target == INPUTS or link.target not in self.sizes:
            raise ValueError(f"link '{link.name}' leads to '{link.target}', which is not a layer")
        if max(link.units or [0]) >= self.sizes.get(link.source, 0):
            raise ValueError(f"link '{link.name}' reads units that '{link.source}' does not have")
        if (link.delay_s or 0) > self.longest_delay_s:
            raise ValueError(f"link '{link.name}' has a delay beyond longest_delay_s")

    def _check_layer(self, layer: Layer) -> int:
        """Returns how many fixed random weights the layer holds."""
        for what in ("time_constant_s", "start"):
            if (given := len(getattr(layer, what))) not in (1, layer.size):
                raise ValueError(
                    f"{what} has {given} values for the {layer.size} units of '{layer.name}';"
                    " give one for all, or one each"
                )
        if isinstance(layer.kind, str):
            return 0
        widths = [len(self.sources(link)) for link in self.links_into(layer)]
        if not widths or (layer.kind.products == "taps" and len(set(widths)) > 1):
            raise ValueError(f"expansion '{layer.name}' needs links, and its taps equal widths")
        if (terms := layer.kind.count(sum(widths), len(widths))) != layer.size:
            raise ValueError(f"expansion '{layer.name}' has {terms} terms, not {layer.size}")
        return layer.kind.random_terms * sum(widths)


def _check_unique(what: str, names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"the {what} name '{name}' is used twice")
