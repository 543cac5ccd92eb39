"""Laying out a brain whose weights are worked out rather than drawn."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...agents.functional_link.expansion import Expansion
from ...agents.nets.architecture import Architecture, Layer, Link
from ...agents.nets.brain import Brain
from ...agents.nets.recogniser import TICK_HZ

_CURVE_UNITS = 12


class Units(NamedTuple):
    """Some units of a layer, as they were some activations ago, or some time ago."""

    layer: str
    numbers: Sequence[int]
    lag: int = 0
    delay_s: float | None = None  # a gene, unlike the lag

    def ago(self, lag: int) -> "Units":
        return self._replace(lag=lag)

    def delayed(self, delay_s: float) -> "Units":
        return self._replace(delay_s=delay_s or None)

    def part(self, numbers: ArrayLike) -> "Units":
        return self._replace(numbers=np.asarray(self.numbers)[np.asarray(numbers)].tolist())


Drive = tuple[Units, ArrayLike]  # weights as (sources, targets), or one number for unit to unit


class Circuit:
    """Layers are added in the order in which they are computed. Feedback names a later one."""

    def __init__(self, inputs: Sequence[str]) -> None:
        self._inputs, self.inputs = tuple(inputs), Units("inputs", range(len(inputs)))
        self._layers: list[Layer] = []
        self._links: list[Link] = []
        self._genes: dict[str, ArrayLike] = {}

    def layer(
        self,
        name: str,
        size: int,
        *drives: Drive,
        bias: ArrayLike = 0.0,
        tanh: bool = False,
        time_constant_s: ArrayLike = 0.0,
        start: float = 0.0,
    ) -> Units:
        self._layers.append(
            Layer(
                name=name,
                size=size,
                kind="tanh" if tanh else "linear",
                time_constant_s=np.ravel(time_constant_s).tolist(),
                start=(start,),
            )
        )
        self._genes[f"{name}.bias"] = bias
        for source, weights in drives:
            matrix = weights if np.ndim(weights) else np.eye(size) * np.asarray(weights)
            self._genes[f"{self._link(source, name)}.weights"] = matrix
        return Units(name, range(size))

    def expand(self, name: str, expansion: Expansion, *sources: Units) -> Units:
        size = expansion.count(sum(len(source.numbers) for source in sources), len(sources))
        self._layers.append(Layer(name=name, size=size, kind=expansion))
        for source in sources:
            self._link(source, name)
        return Units(name, range(size))

    def multiply(self, name: str, left: Units, right: Units) -> Units:
        """Unit by unit."""
        terms = self.expand(name, Expansion(products="taps"), left, right)
        return terms._replace(numbers=terms.numbers[2 * len(left.numbers) :])

    def square(self, name: str, source: Units) -> Units:
        terms = self.expand(name, Expansion(products="taps", repeats=True), source)
        return terms._replace(numbers=terms.numbers[len(source.numbers) :])

    def curve(
        self, name: str, source: Units, shape: Callable, low: float, high: float, size: int
    ) -> Units:
        """`size` copies of a smooth, positive function of one unit, between `low` and `high`."""
        gains = 1 / np.geomspace(low, high, _CURVE_UNITS)
        x = np.geomspace(low / 30, high, 400)
        basis = np.c_[np.tanh(np.outer(x, gains)), np.ones_like(x)] / shape(x)[:, None]
        weights = np.linalg.lstsq(basis, np.ones_like(x), rcond=1e-5)[0]
        steps = self.layer(f"{name}_steps", _CURVE_UNITS, (source, gains[None]), tanh=True)
        return self.layer(name, size, (steps, np.outer(weights[:-1], [1] * size)), bias=weights[-1])

    def brain(
        self, *outputs: Units, names: Sequence[str] = (), activation_hz: float = TICK_HZ
    ) -> Brain:
        places = tuple((units.layer, number) for units in outputs for number in units.numbers)
        architecture = Architecture(
            inputs=self._inputs,
            outputs=tuple(names or (f"{layer}.{number}" for layer, number in places)),
            output_units=places,
            layers=tuple(self._layers),
            links=tuple(self._links),
            longest_delay_s=2 * max((link.delay_s or 0.0 for link in self._links), default=0.0),
        )
        genes = architecture.blank_genes()
        for name, values in self._genes.items():
            architecture.view(genes, name)[...] = values
        return Brain(architecture, genes, activation_hz)

    def _link(self, source: Units, target: str) -> str:
        name = f"{target}_{sum(link.target == target for link in self._links)}"
        units, timing = tuple(source.numbers), {"lag": source.lag, "delay_s": source.delay_s}
        self._links.append(
            Link(name=name, source=source.layer, target=target, units=units, **timing)
        )
        return name
