import dataclasses

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tungara.agents import RecurrentNet
from tungara.agents.functional_link.expansion import Expansion
from tungara.agents.nets.architecture import Architecture
from tungara.agents.nets.brain import Brain
from tungara.agents.nets.recogniser import BANDS, Recogniser, level_names
from tungara.agents.nets.step_sparse import SparseNet
from tungara.core.errors import InputError
from tungara.sims.recognition.circuit import Circuit, Units


def assert_same_outputs(brain, ticks):
    levels = np.random.default_rng(0).uniform(0, 2, (ticks[-1] + 3, BANDS))
    expected = RecurrentNet.from_brain(brain).run(levels)[ticks]
    assert SparseNet(brain).run(levels, ticks) == pytest.approx(expected, rel=1e-3, abs=1e-4)


def test_a_recogniser_gives_what_the_dense_net_would(trained):
    for brain in trained.brain, Recogniser.load(trained.brain).chooser_brain():
        assert_same_outputs(brain, np.arange(10, 1500, 20))


def test_a_brain_with_delays_in_seconds_is_refused_since_they_would_be_ignored(trained):
    table, genes = trained.brain.architecture.model_dump(), trained.brain.genes
    table["links"][0]["delay_s"] = table["longest_delay_s"] = 0.1
    net = Architecture(**table)
    genes = np.insert(genes, net.slices["delays_s"].start, 0.1)
    with pytest.raises(InputError, match="not a recogniser"):
        Recogniser.load(Brain(net, genes, trained.brain.activation_hz, trained.brain.extras))


@settings(max_examples=25)
@given(st.integers(0, 10**6))
def test_so_it_does_for_any_wiring(seed):
    rng, circuit = np.random.default_rng(seed), Circuit(level_names())
    layers = [circuit.inputs]

    def earlier(size):
        units = layers[rng.integers(len(layers))]
        numbers = rng.integers(len(units.numbers)) + np.arange(size)
        return units.part(numbers % len(units.numbers)).ago(int(rng.choice([0, 0, 1, 5])))

    for name in "abcdef":
        size, kind = int(rng.integers(1, 40)), rng.integers(6)
        if kind == 0:
            layers.append(circuit.multiply(name, earlier(size), earlier(size)))
        elif kind == 1:
            terms = Expansion(harmonics=1, random_terms=3)
            layers.append(circuit.expand(name, terms, earlier(3)))
        else:
            drives = [(earlier(size), np.diag(rng.normal(0, 0.3, size))) for _ in range(kind - 1)]
            drives += [(earlier(7), rng.normal(0, 0.1, (7, size)))] * rng.integers(2)
            drives += [(Units(name, range(size), 2), 0.5)] * rng.integers(2)
            timing = {"tanh": kind % 2, "time_constant_s": rng.choice([0, 0.02])}
            layers.append(circuit.layer(name, size, *drives, bias=rng.normal(0, 0.3), **timing))
    brain = circuit.brain(*layers[-2:])
    genes = brain.genes.copy()
    for layer in brain.architecture.weighted_layers:
        brain.architecture.view(genes, f"{layer.name}.start")[:] = rng.uniform(-1, 1, layer.size)
    assert_same_outputs(dataclasses.replace(brain, genes=genes), np.array([0, 1, 9, 40]))
