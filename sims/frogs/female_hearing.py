"""The learned part of the female's net, which reports whines and their chucks.

It is in the style of Phelps and Ryan: bands feed a hidden group, which feeds the output and a
context group, which feeds back. Here the bands come through a delay line and a layer of features.
"""

import functools
from collections.abc import Callable, Iterator

import numpy as np

from ...agents.nets.brain import Brain
from ...agents.nets.gradient import Loss, descend
from ...agents.perception.ears import EarSettings
from ...audio import Ear
from ...envs.build.groups import band_names
from ..recognition.circuit import Circuit, Units
from .female_scenes import ACTIVATION_HZ, draw_scenes
from .female_sounds import Rng, draw_examples

STEPS = 5000

_TAPS_S = (0.0, 0.02, 0.04, 0.06, 0.08, 0.12, 0.18)
_FEATURES, _HIDDEN, _CONTEXT = 32, 24, 12
_CONTEXT_S = np.geomspace(0.03, 0.4, _CONTEXT)  # time constants
_STEPS_PER_CALL = 4  # that is synthesized
_BATCH, _SCENES, _USES = 24, 480, 6  # scenes in a step, and drawn at once; steps that each is in


def add_hearing(circuit: Circuit, bands: int) -> Units:
    """The layers, with no weights yet. Their result is the log odds of a whine, and of a chuck."""
    levels = circuit.inputs.part(range(bands))
    taps = [(levels.delayed(tap_s), np.zeros((bands, _FEATURES))) for tap_s in _TAPS_S]
    features = circuit.layer("features", _FEATURES, *taps, tanh=True)
    fed_back = Units("context", range(_CONTEXT)), np.zeros((_CONTEXT, _HIDDEN))
    fed = features, np.zeros((_FEATURES, _HIDDEN))
    hidden = circuit.layer("hidden", _HIDDEN, fed, fed_back, tanh=True)
    fed = hidden, np.zeros((_HIDDEN, _CONTEXT))
    circuit.layer("context", _CONTEXT, fed, tanh=True, time_constant_s=_CONTEXT_S)
    return circuit.layer("evidence", 2, (hidden, np.zeros((_HIDDEN, 2))))


def learn_hearing(
    rng: Rng, ear: Ear, ears: EarSettings, steps: int, report: Callable[[int, float], None]
) -> Brain:
    circuit = Circuit(band_names(ear.bands)[: ear.bands])
    net = circuit.brain(add_hearing(circuit, ear.bands)).architecture
    genes = net.random_genes(rng, 1)[0]
    net.view(genes, "evidence.bias")[:] = -3  # both are rare
    examples = draw_examples(rng, ear, max(steps // _STEPS_PER_CALL, 1))

    def batches() -> Iterator[tuple[np.ndarray, Loss]]:
        while True:
            scenes = draw_scenes(rng, ear, ears, *examples, _SCENES)
            for _ in range(_USES):
                for chosen in rng.permutation(_SCENES).reshape(-1, _BATCH):
                    yield scenes.levels[chosen], functools.partial(_surprise, scenes.wanted[chosen])

    genes = descend(net, genes, ACTIVATION_HZ, batches().__next__, steps, rate=0.006, report=report)
    return Brain(net, genes, ACTIVATION_HZ)


def _surprise(wanted: np.ndarray, log_odds: np.ndarray) -> tuple[float, np.ndarray]:
    """Cross-entropy, and its gradient."""
    loss = np.mean(np.logaddexp(0, log_odds) - wanted * log_odds)
    return float(loss), ((1 + np.tanh(log_odds / 2)) / 2 - wanted) / wanted.size
