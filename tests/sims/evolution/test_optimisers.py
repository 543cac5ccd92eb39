import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tungara.agents.genome import Range
from tungara.envs.config.evolve_schema import Evolve
from tungara.sims.evolution.optimisers import make_optimiser


@pytest.mark.parametrize(
    ("name", "genes"), [("ga", 1), ("ga", 20), ("cma", 1), ("cma", 20), ("cma", 120)]
)
def test_an_optimiser_climbs_a_bowl(name, genes):
    rng = np.random.default_rng(0)
    optimiser = make_optimiser(Evolve(optimiser=name), np.zeros((48, genes), np.float32))
    for _ in range(150):
        vectors = optimiser.ask(rng)
        optimiser.tell(vectors, -((vectors - 1) ** 2).sum(axis=1), None)
    assert abs(optimiser.shortlist()[0] - 1).max() < 0.15


@pytest.mark.parametrize(("genes", "rate", "share"), [(500, 0.2, 0.2), (500, 1e-9, 1 / 500)])
def test_mutations_have_the_stated_rate_and_size_and_no_two_children_share_them(genes, rate, share):
    settings = Evolve(population=2000, mutation_rate=rate, step=0.3, elite_share=0)
    optimiser = make_optimiser(settings, founders := np.zeros((2000, genes), np.float32))
    optimiser.tell(founders, np.zeros(2000), None)
    children = optimiser.ask(np.random.default_rng(0))
    steps = children[children != 0]
    assert steps.size / children.size == pytest.approx(share, rel=0.1)
    assert (steps.mean(), steps.std()) == pytest.approx((0, 0.3), abs=0.03)
    assert len(np.unique(children, axis=0)) > 0.98 * children.any(axis=1).sum()


def test_the_best_of_a_poor_niche_survives():
    vectors = np.arange(48, dtype=np.float32)[:, None]
    optimiser = make_optimiser(Evolve(), vectors)
    optimiser.tell(vectors, vectors[:, 0], np.arange(48) // 8)
    assert optimiser.ask(np.random.default_rng(0))[:6, 0].tolist() == [47, 39, 31, 23, 15, 7]


@given(
    st.floats(0.01, 100),
    st.floats(1.01, 100),
    st.floats(-1e6, 1e6),
    st.sampled_from([None, 0.0, 0.01]),
)
def test_any_gene_decodes_within_its_range_and_back(low, ratio, gene, offset):
    limits = Range(low, low * ratio, offset)
    value = limits.decode(np.array([gene]))
    assert low <= value[0] <= low * ratio
    np.testing.assert_allclose(limits.decode(limits.encode(value)), value, rtol=1e-6)
