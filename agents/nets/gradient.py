"""Training a net's weights by gradient descent, with backpropagation through time."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...core.errors import InputError
from .architecture import INPUTS, Architecture, Layer, Link
from .recurrent import RecurrentNet
from .state import lag_of

# From outputs of (trials, steps, outputs) to the loss, and its gradient by those outputs.
Loss = Callable[[np.ndarray], tuple[float, np.ndarray]]

_MOMENTUM, _SMOOTHING = 0.9, 0.99  # Adam's
_WARM_UP = 50  # steps
_WHITEN_EVERY = 50  # steps
_DAMPING = 0.01  # a variance among a layer's sources that is too small to be worth magnifying


class Slope(NamedTuple):
    """One layer's part in a loss."""

    sources: np.ndarray  # (steps * trials, its links' sources and then a 1 for the bias)
    gradient: np.ndarray  # (those sources, its units)


class Backpropagation:
    """Gradients of the weights of a net of tanh and linear layers. The forward pass is its own."""

    def __init__(self, architecture: Architecture, genes: np.ndarray, activation_hz: float) -> None:
        if len(architecture.weighted_layers) < len(architecture.layers):
            raise InputError("a net with functional-link terms can't be trained by gradient")
        self.architecture = architecture
        units = [(layer.name, k) for layer in architecture.layers for k in range(layer.size)]
        laid_open = {field: getattr(architecture, field) for field in Architecture.model_fields}
        laid_open |= {"outputs": [str(unit) for unit in units], "output_units": units}
        self.net = RecurrentNet.from_genes(Architecture(**laid_open), genes, activation_hz)
        self._order = {name: place for place, name in enumerate(architecture.sizes)}

    def places(self, layer: Layer) -> np.ndarray:
        """Where a layer's weights lie among the genes, laid out as its `Slope.gradient` is."""
        net, numbers = self.architecture, np.arange(self.architecture.n_genes)
        names = [f"{link.name}.weights" for link in net.links_into(layer)]
        return np.vstack([net.view(numbers, name) for name in (*names, f"{layer.name}.bias")])

    def slopes(self, x: np.ndarray, loss: Loss) -> tuple[float, list[Slope]]:
        """The loss on inputs of (trials, steps, inputs), and each layer's slope."""
        net = self.architecture
        edges = np.cumsum([layer.size for layer in net.layers])[:-1]
        parts = [np.asarray(x, np.float32), *np.split(self.net.run(x, threads=1), edges, axis=2)]
        values = {k: part.swapaxes(0, 1).copy() for k, part in zip(net.sizes, parts, strict=True)}
        outputs = np.stack([values[name][..., unit].T for name, unit in net.output_units], axis=2)
        value, by_output = loss(outputs)
        errors = {layer.name: np.zeros_like(values[layer.name]) for layer in net.layers}
        for k, (name, unit) in enumerate(net.output_units):
            errors[name][..., unit] += by_output[..., k].T
        for layers in reversed(self._loops()):
            self._pass_back(layers, values, errors)
        slopes = []
        for layer in net.layers:
            sources = self._sources(layer, values)
            slopes.append(Slope(sources, sources.T @ errors[layer.name].reshape(-1, layer.size)))
        return value, slopes

    def _lag(self, link: Link) -> int:
        delay_s = 0.0 if link.delay_s is None else float(self.net[f"{link.name}.delay_s"])
        return max(self.architecture.least_lag(link), lag_of(delay_s, self.net.activation_hz))

    def _before(self, name: str) -> np.ndarray:
        """A layer's values before the first activation."""
        if name == INPUTS:
            return np.zeros(len(self.architecture.inputs), np.float32)
        return self.net[f"{name}.start"]

    def _loops(self) -> list[list[Layer]]:
        """The layers in order, with those that feedback joins taken together."""
        loops: list[list[Layer]] = []
        reach = 0
        for layer in self.architecture.layers:
            if self._order[layer.name] > reach:
                loops.append([])
            loops[-1].append(layer)
            links = self.architecture.links_into(layer)
            reach = max([reach, *(self._order[link.source] for link in links)])
        return loops

    def _pass_back(
        self, layers: list[Layer], values: dict[str, np.ndarray], errors: dict[str, np.ndarray]
    ) -> None:
        """Turn these layers' errors from those of their values into those of their drives."""
        names, steps = [layer.name for layer in layers], len(values[INPUTS])
        inner, outer = [], []
        for layer in reversed(layers):
            held, slope = self._response(layer, values[layer.name])
            loop = []
            for link in self.architecture.links_into(layer):
                if link.source != INPUTS and (lag := self._lag(link)) < steps:
                    back = np.zeros((layer.size, errors[link.source].shape[2]), np.float32)
                    weights = self.net[f"{link.name}.weights"]
                    np.add.at(back.T, list(self.architecture.sources(link)), weights)
                    way = errors[link.source], lag, back
                    if link.source in names:
                        loop.append(way)
                    else:
                        outer.append((errors[layer.name], *way))
            if loop or held.any() or len(layers) > 1:
                inner.append((errors[layer.name], held if held.any() else None, slope, loop))
            else:
                errors[layer.name] *= slope
        for step in reversed(range(steps if inner else 0)):
            for error, share, slope, loop in inner:
                now = error[step]
                if share is not None and step:
                    error[step - 1] += share * now
                now *= slope[step]
                for source, lag, back in loop:
                    if step >= lag:
                        source[step - lag] += now @ back
        for error, source, lag, back in outer:
            source[: steps - lag] += np.tensordot(error[lag:], back, 1)

    def _response(self, layer: Layer, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The share of its last value that each unit holds, and its slope by its drive."""
        steps = self.net[f"{layer.name}.time_constant_s"] * self.net.activation_hz
        held = np.exp(-1 / np.maximum(steps, 1e-6))
        if layer.kind == "linear":
            return held, np.broadcast_to(1 - held, values.shape)
        if held.any():
            before = np.roll(values, 1, axis=0)
            before[0] = self._before(layer.name)
            values = (values - held * before) / (1 - held)
        return held, (1 - held) * (1 - values * values)

    def _sources(self, layer: Layer, values: dict[str, np.ndarray]) -> np.ndarray:
        net, (steps, trials, _) = self.architecture, values[INPUTS].shape
        links = net.links_into(layer)
        edges = np.cumsum([0, *(len(net.sources(link)) for link in links)])
        sources = np.empty((steps, trials, edges[-1] + 1), np.float32)
        sources[..., -1] = 1
        for link, first, stop in zip(links, edges, edges[1:], strict=False):
            lag, units = min(self._lag(link), steps), list(link.units or ()) or slice(None)
            sources[:lag, :, first:stop] = self._before(link.source)[units]
            sources[lag:, :, first:stop] = values[link.source][: steps - lag, :, units]
        return sources.reshape(steps * trials, -1)


def descend(
    architecture: Architecture,
    genes: np.ndarray,
    activation_hz: float,
    batch: Callable[[], tuple[np.ndarray, Loss]],
    steps: int,
    *,
    rate: float = 0.01,
    decay: float = 0.01,
    report: Callable[[int, float], None] = lambda step, loss: None,
) -> np.ndarray:
    """The genes after `steps` of Adam on the weights, each on the inputs and loss of a new `batch`.

    The `rate` falls to 0 along a cosine, and a step takes `rate * decay` of each weight away. Steps
    are taken as if each layer's sources were uncorrelated: a delay line's taps are so alike that
    plain descent would be slow to find their differences.
    """
    model = Backpropagation(architecture, genes, activation_hz)
    genes, places = model.net.genes, [model.places(layer) for layer in architecture.layers]
    means, squares = ([np.zeros(each.shape) for each in places] for _ in range(2))
    for step in range(steps):
        loss, slopes = model.slopes(*batch())
        if step % _WHITEN_EVERY == 0:
            whiteners = [_whitener(slope.sources) for slope in slopes]
        size = rate * min((step + 1) / _WARM_UP, (1 + math.cos(math.pi * step / steps)) / 2)
        unbiased = math.sqrt(1 - _SMOOTHING ** (step + 1)) / (1 - _MOMENTUM ** (step + 1))
        for own, slope, whitener, mean, square in zip(
            places, slopes, whiteners, means, squares, strict=True
        ):
            gradient = whitener @ slope.gradient
            mean += (1 - _MOMENTUM) * (gradient - mean)
            square += (1 - _SMOOTHING) * (gradient**2 - square)
            change = whitener @ (unbiased * mean / (np.sqrt(square) + 1e-12))
            genes[own] -= size * (change + decay * genes[own])
        report(step + 1, loss)
    return genes


def _whitener(sources: np.ndarray) -> np.ndarray:
    variances, axes = np.linalg.eigh((sources.T @ sources).astype(float) / len(sources))
    return axes / np.sqrt(np.maximum(variances, 0) + _DAMPING) @ axes.T
