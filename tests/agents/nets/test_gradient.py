import numpy as np
import pytest

from tungara.agents import RecurrentNet
from tungara.agents.nets.gradient import Backpropagation, descend
from tungara.core.errors import InputError

SHAPES = [
    {"context": 0, "taps_s": [0, 0.06], "output_kind": "linear", "time_constant_s": 0.05},
    {"context": "copy", "relays_s": [0, 0.04], "start": 0.3, "output_time_constant_s": 0.03},
    {"context": 3, "context_time_constant_s": 0.1, "context_start": -0.4, "context_delay_s": 0.06},
]


def squared_error(wanted):
    return lambda y: (float(np.mean((y - wanted) ** 2)), 2 * (y - wanted) / y.size)


@pytest.mark.parametrize("shape", SHAPES)
def test_the_gradient_is_that_of_small_changes_to_the_running_net(shape):
    rng, net = np.random.default_rng(0), RecurrentNet(3, 2, hidden=4, seed=1, **shape)
    x, loss = rng.normal(size=(5, 12, 3)), squared_error(rng.normal(size=(5, 12, 2)))
    model = Backpropagation(net.architecture, net.genes, net.activation_hz)
    for layer, slope in zip(net.architecture.layers, model.slopes(x, loss)[1], strict=True):
        nudges = 0.01 * np.eye(len(net.genes))[model.places(layer).ravel()]
        up, down = (
            [loss(y)[0] for y in RecurrentNet.from_genes(net.architecture, genes).run(x)]
            for genes in (net.genes + nudges, net.genes - nudges)
        )
        assert slope.gradient.ravel() == pytest.approx(np.subtract(up, down) / 0.02, abs=2e-4)


def test_descent_teaches_a_net_to_remember_what_no_tap_holds():
    rng, net = np.random.default_rng(0), RecurrentNet(1, 1, hidden=6, taps_s=[0], seed=1)

    def batch():
        x = rng.uniform(-0.5, 0.5, (16, 12, 1))
        return x, squared_error(np.pad(x, [(0, 0), (2, 0), (0, 0)])[:, :-2])

    x, loss = batch()
    before = loss(net.run(x))[0]
    net.genes = descend(net.architecture, net.genes, net.activation_hz, batch, 200, rate=0.02)
    assert loss(net.run(x))[0] < 0.003 < 0.05 < before


def test_functional_links_are_refused():
    net = RecurrentNet(2, 1, expand_inputs={"order": 2})
    with pytest.raises(InputError, match="functional-link"):
        Backpropagation(net.architecture, net.genes, 50)
