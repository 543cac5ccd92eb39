"""Small brains written by hand, as TOML with named nodes and weighted, delayed links."""

import graphlib
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from ...core.errors import InputError, suggest
from ...core.settings import Settings, validate
from .architecture import (
    INPUTS,
    MAX_LAYERS,
    MAX_LINKS,
    MAX_UNITS,
    Architecture,
    Delay,
    Lag,
    Name,
    Rate,
    TimeConstant,
    Value,
)


class Node(Settings):
    """One unit."""

    kind: Literal["tanh", "linear"] = "tanh"
    """Whether its sum is squashed into +-1."""
    bias: Value = 0.0
    """Added to its sum."""
    time_constant_s: TimeConstant = 0.0
    """How slowly it follows its drive. 0 is at once."""
    start: Value = 0.0
    """Its activation before the first input."""


class Wire(Settings):
    """One link."""

    source: Name
    """An input or a node."""
    target: Name
    """A node."""
    weight: Value = 1.0
    """What the source is multiplied by."""
    delay_s: Delay = 0.0
    """A delay in seconds, taken to the nearest activation."""
    lag: Lag = 0
    """A delay in activations. With `delay_s` too, the longer one counts."""


class Wiring(Settings):
    """A whole brain."""

    inputs: tuple[Name, ...] = Field((), max_length=MAX_UNITS)
    """The senses that it reads."""
    outputs: tuple[Name, ...] = Field(min_length=1, max_length=MAX_LAYERS)
    """The nodes that are actions."""
    activation_hz: Rate | None = None
    """The rate that it was made for."""
    longest_delay_s: Delay = 0.25
    """The longest delay that evolution may reach. A link with a longer one raises it."""
    nodes: dict[Name, Node] = Field(min_length=1, max_length=MAX_LAYERS)
    links: tuple[Wire, ...] = Field((), max_length=MAX_LINKS)

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        for name in self.nodes:
            if name == INPUTS or name in self.inputs:
                raise ValueError(f"nodes.{name}: that name belongs to the inputs; choose another")
        uses = [("outputs", name, [*self.nodes]) for name in self.outputs]
        for number, wire in enumerate(self.links, 1):
            uses.append((f"links[{number}].source", wire.source, [*self.inputs, *self.nodes]))
            uses.append((f"links[{number}].target", wire.target, [*self.nodes]))
        for key, name, known in uses:
            if name not in known:
                what = "an input or a node" if key.endswith("source") else "a node"
                raise ValueError(f"{key}: '{name}' is not {what}; {suggest(name, known)}")
        return self

    def build(self, source: str | Path) -> tuple[Architecture, np.ndarray]:
        """The architecture, in which each node is a layer, and its genes."""
        links: dict[str, dict[str, Any]] = {}
        for number, wire in enumerate(self.links, 1):
            name = f"{wire.source}>{wire.target}"
            name += f"#{number}" * (name in links)
            links[name] = {"name": name, "source": wire.source, "target": wire.target}
            links[name] |= {"delay_s": wire.delay_s or None, "lag": wire.lag}
            if wire.source in self.inputs:
                links[name] |= {"source": INPUTS, "units": [self.inputs.index(wire.source)]}
        layers = [
            {"name": name, "size": 1, "kind": node.kind}
            | {"time_constant_s": [node.time_constant_s], "start": [node.start]}
            for name, node in self._in_order(source).items()
        ]
        table = {
            "inputs": self.inputs,
            "outputs": self.outputs,
            "output_units": [(name, 0) for name in self.outputs],
            "layers": layers,
            "links": list(links.values()),
            "longest_delay_s": max([self.longest_delay_s, *(w.delay_s for w in self.links)]),
        }
        architecture = validate(Architecture, table, source)
        genes = architecture.blank_genes()
        for name, wire in zip(links, self.links, strict=True):
            architecture.view(genes, f"{name}.weights")[:] = wire.weight
        for name, node in self.nodes.items():
            architecture.view(genes, f"{name}.bias")[:] = node.bias
        return architecture, genes

    def _in_order(self, source: str | Path) -> dict[str, Node]:
        """The nodes, each after all that it reads with no delay."""
        order = graphlib.TopologicalSorter[str]({name: [] for name in self.nodes})
        for wire in self.links:
            if wire.source in self.nodes and not wire.delay_s and not wire.lag:
                order.add(wire.target, wire.source)
        try:
            return {name: self.nodes[name] for name in order.static_order()}
        except graphlib.CycleError as error:
            raise InputError(
                f"{source}: the loop {' -> '.join(error.args[1])} has no delay;"
                " give one of its links a delay_s, or lag = 1"
            ) from None
