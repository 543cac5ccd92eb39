"""Links, units and taps that appear and vanish."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tungara.agents import Brain, RecurrentNet
from tungara.agents.genome import Genome
from tungara.agents.nets.growth import Growth, anatomy_of
from tungara.agents.nets.settings import NetSettings
from tungara.core.errors import InputError

GAINS = {"link_rate": 1, "unit_rate": 0.5, "tap_rate": 0.5, "loss_share": 0}


def genome_of(growth, **net):
    net = {"hidden": 3, "taps_s": [0, 0.1, 0.2]} | net
    architecture = NetSettings(**net).architecture(["a", "b"], ["x", "y"], direct=True)
    brain = Brain(architecture, architecture.blank_genes())
    return Genome(brain, ["weights"], {}, growth=Growth(**growth))


def descend(genome, generations, seed=0, vectors=None):
    rng = np.random.default_rng(seed)
    vectors = genome.founders(rng, 16, True) if vectors is None else vectors.copy()
    for _ in range(generations):
        genome.regrow(vectors.copy(), vectors, rng)
    return vectors


def remembers(genome, vector):
    """Whether an early input changes any later output."""
    net, sound = RecurrentNet.from_brain(genome.champion(vector), 20), np.zeros((2, 12, 2))
    sound[1, 0] = 1
    outputs = np.reshape(net.run(sound), (2, 12, -1))
    return not np.array_equal(outputs[0, 1:], outputs[1, 1:])


nets = st.fixed_dictionaries(
    {
        "hidden": st.integers(0, 5),
        "context": st.sampled_from(["copy", 0, 2]),
        "expand_inputs": st.sampled_from([None, {"order": 2}, {"order": 1, "random_terms": 2}]),
    }
)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(nets, st.integers(0, 12), st.integers(0, 2**32))
def test_a_net_has_no_memory_unless_it_counts_a_tap_or_a_loop(net, generations, seed):
    genome = genome_of(GAINS | {"loss_share": 0.5}, **net)
    vectors = descend(genome, generations, seed)[:4]
    counts = genome.counts(vectors)
    np.testing.assert_array_equal(counts["links"], np.count_nonzero(vectors, axis=1))
    for vector, memory in zip(vectors, counts["taps"] + counts["loops"], strict=True):
        assert memory or not remembers(genome, vector)


def test_founders_are_bare_and_their_descendants_fill_the_largest_net():
    genome = genome_of(GAINS)
    first, last = (genome.counts(descend(genome, generations)) for generations in (0, 200))
    assert [set(first[part]) for part in first] == [{6}, {0}, {0}, {0}]
    assert [set(last[part]) for part in last] == [{len(genome)}, {3}, {4}, {9}]
    assert remembers(genome, descend(genome, 200)[0])


def test_a_new_unit_has_one_link_in_and_one_out_and_is_lost_with_them():
    genome = genome_of({"link_rate": 0, "tap_rate": 0, "unit_rate": 0.5, "loss_share": 1})
    vectors = descend(genome, 1)
    counts, links = genome.counts(vectors), anatomy_of(genome.brain.architecture).links
    assert 0 < counts["units"].sum() < 16
    for end in "source", "target":
        np.testing.assert_array_equal((vectors[:, links[end] != 0] != 0).sum(1), counts["units"])
    later = genome.counts(descend(genome, 1, seed=1, vectors=vectors))
    assert (later["units"] < counts["units"]).any()
    np.testing.assert_array_equal(later["links"][later["units"] == 0], 6)


def test_mutation_leaves_absent_links_absent():
    genome = genome_of({"link_rate": 0, "tap_rate": 0, "unit_rate": 0})
    parents = descend(genome, 0)
    young = parents + 1
    genome.regrow(parents, young, np.random.default_rng(0))
    np.testing.assert_array_equal(young, np.where(parents, parents + 1, 0))


def test_too_large_a_net_is_refused():
    with pytest.raises(InputError, match="limit is 63"):
        descend(genome_of({}, hidden=60), 0)
