"""The kernels, used as the world's tick uses them."""

import numba
import numpy as np
import pytest

from tungara.agents import RecurrentNet
from tungara.agents.nets.architecture import Architecture
from tungara.agents.nets.brain import Brain
from tungara.agents.nets.settings import NetSettings
from tungara.agents.nets.state import (
    input_row,
    make_nets,
    nets_bytes,
    output,
    past_row,
    put_genes,
    retime_net,
    start_net,
    step_nets,
)
from tungara.core.errors import InputError
from tungara.core.lanes import splat, store

START, RETIME, STEP, READ, PAST = range(5)


@numba.njit(boundscheck=True, error_model="numpy", fastmath={"contract"})
def _drive(nets, action, due, x, a, b, rate):
    if action == START:
        start_net(nets, due[0], a, b, rate)
    elif action == RETIME:
        retime_net(nets, due[0], rate)
    elif action == STEP:
        for slot in due:
            row = input_row(nets, slot)
            store(nets.units, (row, len(x) - 1), splat(3e38))  # the worst spill allowed
            for k in range(len(x)):
                nets.units[row, k] = x[k]
        step_nets(nets, due, 0, len(due))
    elif action == PAST:
        return nets.units[past_row(nets, due[0], a), 0]
    return output(nets, due[0], a) if action == READ else 0.0


def drive(nets, action, due, x=(), a=0, b=0, rate=50.0):
    return _drive(nets, action, np.array(due, np.int32), np.array(x, np.float32), a, b, float(rate))


def brain(seed, **settings):
    architecture = NetSettings(**settings).architecture(list("abcde"), ["left", "right"])
    return Brain(architecture, architecture.random_genes(np.random.default_rng(seed), 1)[0])


def test_mixed_architectures_rates_and_batches_match_each_net_alone():
    brains = [
        brain(0, time_constant_s=0.1, start=0.5),
        brain(1, hidden=20, context=7, relays_s=[0, 0.1], expand_readout={"random_terms": 5}),
        brain(2, hidden=0, taps=range(20), expand_inputs={"products": "taps", "harmonics": 1}),
    ]
    nets = make_nets([b.architecture for b in brains], slots=18, genomes=3, max_hz=[200] * 3)
    rng = np.random.default_rng(0)
    alone = []
    for slot in range(18):
        kind, rate = slot % 3, rng.uniform(5, 200)
        put_genes(nets, brains[kind].architecture, kind, brains[kind].genes[None])
        drive(nets, START, [slot], a=kind, b=kind, rate=rate)
        alone.append(RecurrentNet.from_brain(brains[kind], rate))
    for step in range(180):
        due = rng.permutation(range(step % 3, 18, 3))[: rng.integers(7)]
        x = rng.uniform(-1, 1, 5)
        drive(nets, STEP, due, x)
        for slot in due:
            held = [drive(nets, READ, [slot], a=k) for k in range(2)]
            assert held == alone[slot].step(x).tolist()


def test_a_change_of_rate_keeps_the_past_and_a_start_forgets_it():
    line = brain(0, hidden=0, context=0, taps_s=[0.1], output_kind="linear", weight_spread=0)
    line["tap0.weights"][0, 0] = 1
    nets = make_nets([line.architecture], slots=1, genomes=1, max_hz=[100])
    put_genes(nets, line.architecture, 0, line.genes[None])
    drive(nets, START, [0], rate=20)

    def heard(value):
        drive(nets, STEP, [0], [value, 0, 0, 0, 0])
        return drive(nets, READ, [0])

    assert [heard(value) for value in range(30)][-1] == 27
    drive(nets, RETIME, [0], rate=100)
    assert heard(30) == 20
    drive(nets, RETIME, [0], rate=1e9)  # held within the ring
    assert heard(31) == 21
    drive(nets, START, [0], rate=20)
    assert [heard(5), heard(6), heard(7)] == [0, 0, 5]


def test_a_delay_line_remembers_as_long_as_it_was_asked_to():
    nets = make_nets([Architecture.delay_line(["a"], 0.2)], slots=2, genomes=0, max_hz=[50])
    drive(nets, START, [1])
    for value in range(1, 26):
        drive(nets, STEP, [1], [value])
        past = [drive(nets, PAST, [1], a=lag) for lag in range(11)]
        assert past == [max(value - lag, 0) for lag in range(11)]
    assert [drive(nets, PAST, [1], a=lag) for lag in (-4, 10**9)] == [25, 15]


@pytest.mark.parametrize("gene", [np.nan, np.inf, -np.inf, 1e30, -1e30, 1e-40])
def test_wild_genes_give_finite_units(gene):
    wild = brain(0, output_kind="linear", expand_readout={"order": 3, "harmonics": 1}, hidden=4)
    nets = make_nets([wild.architecture], slots=1, genomes=1, max_hz=[50])
    put_genes(nets, wild.architecture, 0, np.full((1, len(wild.genes)), gene))
    drive(nets, START, [0])
    for _ in range(40):
        drive(nets, STEP, [0], np.ones(5))
    assert np.isfinite(nets.units).all()


def test_empty_nets_have_the_same_type_and_sizes_are_foretold():
    sizes = {"slots": 7, "genomes": 3, "max_hz": [50]}
    architectures = [brain(0).architecture]
    nets, empty = make_nets(architectures, **sizes), make_nets([], slots=0, genomes=0, max_hz=[])
    assert numba.typeof(empty) == numba.typeof(nets)
    assert nets_bytes(architectures, **sizes) == sum(array.nbytes for array in nets)


def test_genes_that_do_not_fit_are_refused():
    small, large = brain(0, hidden=2), brain(0)
    nets = make_nets([small.architecture], slots=1, genomes=2, max_hz=[50])
    for owner, first, genes in [(small, 2, small), (small, -1, small), (large, 0, large)]:
        with pytest.raises(InputError, match="no room"):
            put_genes(nets, owner.architecture, first, genes.genes[None])
    with pytest.raises(InputError, match="genes should be"):
        put_genes(nets, small.architecture, 0, large.genes[None])
