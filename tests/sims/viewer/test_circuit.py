"""What is drawn of a net is what it has."""

from collections import Counter

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from tungara.agents.nets.settings import NetSettings
from tungara.envs import World, load_scenario
from tungara.envs.build.genomes import genes_of
from tungara.envs.inspection import remembered
from tungara.sims.viewer.circuit import circuit_of


def named(circuit):
    return {(e.source.name, e.target.name): (round(e.weight, 3), e.lag) for e in circuit.edges}


def test_a_written_brain_shows_its_names_weights_and_delays():
    world = World(load_scenario("critters", {"run.seed": 1}, brain="hold"), threads=1)
    cohort = world.cohorts["critters"]
    genes = genes_of(world, cohort, world.animals["genome"][0, :1])[0]
    circuit = circuit_of(cohort.architecture, genes, remembered(world, cohort, 0)[1], 50, 20, 60)
    assert named(circuit) == {
        ("loudness", "heard"): (1, 0),
        ("heard", "held"): (1, 1),
        ("heard", "call"): (4, 0),
        ("held", "call"): (-4, 0),
        ("always", "call"): (-1, 0),
    }


def test_a_grown_net_shows_only_the_terms_units_and_loops_that_it_has():
    largest = NetSettings(hidden=4, taps_s=(0, 0.4), expand_inputs={"order": 2})
    net = largest.architecture(["side", "ready"], ["turn", "call"], direct=True)
    genes, lags = net.blank_genes(), [{"tap1": 2, "context": 1}.get(k.name, 0) for k in net.links]
    net.view(genes, "input_terms.weights")[7, 2] = 0.5
    net.view(genes, "context.weights")[2, 2] = 0.9
    net.view(genes, "relay0.weights")[2, 0] = -2
    circuit = circuit_of(net, genes, lags, 5, 20, 60)
    term = "side \N{MULTIPLICATION SIGN} ready (0.4 s)"
    assert named(circuit) == {(term, ""): (0.5, 0), ("", ""): (0.9, 1), ("", "turn"): (-2, 0)}
    assert [edge.loops for edge in circuit.edges] == [False, True, False]
    assert [node.name for node in circuit.nodes] == [term, "", "turn", "call"]


@settings(max_examples=15, deadline=None)
@given(st.integers(1, 60), st.integers(1, 24), st.integers(4, 24), st.booleans())
def test_any_dense_net_fits_and_its_outputs_stay_connected(hidden, bands, rows, terms):
    readout = {"order": 1, "random_terms": 3} if terms else None
    inputs = [f"level_{band}" for band in range(bands)]
    net = NetSettings(hidden=hidden, expand_readout=readout).architecture(inputs, ["turn"])
    genes = net.random_genes(np.random.default_rng(0), 1)[0]
    circuit = circuit_of(net, genes, [1] * len(net.links), 50, rows, 3 * rows)
    assert max(Counter(node.depth for node in circuit.nodes).values()) <= rows
    assert len(circuit.edges) <= 3 * rows
    assert circuit.links == net.slices["weights"].stop
    assert "turn" in {edge.target.name for edge in circuit.edges}
