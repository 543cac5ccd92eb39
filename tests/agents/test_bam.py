import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tungara.agents import BAM
from tungara.agents.bam import kernels as bam_kernels
from tungara.core.errors import InputError

# Percent of pairs recalled exactly by a plain NumPy memory: {pairs: (clean key, 10% flipped)}.
TABLES = {
    ("kosko", 32, 16): {
        2: (100, 100),
        4: (95, 91),
        5: (83, 78),
        6: (64, 59),
        8: (30, 23),
        16: (1, 1),
    },
    ("multiple", 32, 16): {4: (96, 94), 5: (84, 78), 6: (57, 47), 8: (15, 10), 12: (3, 2)},
    ("margin", 32, 16): {6: (100, 98), 8: (100, 87), 10: (100, 60), 12: (100, 31), 16: (85, 7)},
    ("pseudo-inverse", 32, 16): {8: (100, 99), 10: (100, 92), 12: (100, 76), 16: (100, 37)},
    ("kosko", 64, 64): {6: (99, 99), 8: (92, 92), 10: (75, 74), 12: (53, 50), 16: (21, 18)},
    ("multiple", 64, 64): {8: (98, 97), 10: (90, 81), 12: (35, 27), 16: (4, 2)},
    ("margin", 64, 64): {16: (100, 100), 24: (100, 77), 32: (100, 9), 48: (97, 0)},
    ("pseudo-inverse", 64, 64): {24: (100, 99), 32: (100, 84), 48: (100, 0)},
}


def bits(*words):
    return np.array([[int(bit) for bit in word] for word in words])


def patterns(rng, count, *sizes):
    return [rng.choice((-1, 1), (count, size)) for size in sizes]


def flipped(rng, rows, share):
    chosen = rng.random(rows.shape).argsort(1) < round(share * rows.shape[1])
    return np.where(chosen, -rows, rows)


def percent_recalled(rule, sizes, count, memories):
    """On every layer at once, from the first: clean, and with a tenth of its bits flipped."""
    rng, hits = np.random.default_rng(0), []
    for _ in range(memories):
        layers = patterns(rng, count, *sizes)
        memory = BAM(rule).fit(*layers)
        for cue in (layers[0], flipped(rng, layers[0], 0.1)):
            found = memory.recall(cue, *[None] * (len(sizes) - 1))
            hits.append((np.hstack(found) == np.hstack(layers)).all(1).mean())
    return 100 * np.reshape(hits, (-1, 2)).mean(0)


def test_the_worked_example():
    keys, values = bits("101010", "111000"), bits("1100", "1010")
    memory = BAM("kosko").fit(keys, values)
    a, b = np.array([2, 0, 0, -2]), np.array([0, -2, 2, 0])
    assert (memory.weights == [a, b, a, -a, -b, -a]).all()
    assert (memory.forward(keys) == values).all()
    assert (memory.backward(values) == keys).all()
    assert memory.forward(keys[0]).tolist() == [1, 1, 0, 0]
    assert memory.energy(keys[0], values[0]) == -24


def test_repeats_or_a_better_rule_mend_a_pair_that_kosko_loses():
    keys = bits("100111000", "011100111", "101011011")
    values = bits("111000010", "100000001", "010100101")
    memory = BAM("kosko").fit(keys, values)
    assert memory.energy(keys[1], values[1]) == -71
    assert memory.energy(*memory.recall(keys[1], None)) == -75
    assert (memory.forward(keys[1]) == bits("100011001")).all()
    assert (memory.fit(keys, values, repeats=(2, 2, 1)).forward(keys) == values).all()
    for rule in ("margin", "multiple", "pseudo-inverse"):
        assert (BAM(rule).fit(keys, values).familiarity(keys, values) == 1).all()


@given(st.sampled_from(["kosko", "margin"]), st.integers(2, 4), st.integers(0, 2**32))
def test_recall_never_raises_the_energy_and_ends_at_rest(rule, layers, seed):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(3, 20, layers)
    memory, start = BAM(rule).fit(*patterns(rng, 5, *sizes)), patterns(rng, 8, *sizes)
    end = memory.recall(*start)
    assert (memory.energy(*end) <= memory.energy(*start)).all()
    assert (np.hstack(memory.recall(*end)) == np.hstack(end)).all()


def test_similar_keys_defeat_only_koskos_rule():
    rng, hits = np.random.default_rng(0), {"kosko": [], "margin": [], "pseudo-inverse": []}
    for _ in range(40):
        prototype, values = patterns(rng, 5, 64, 32)
        keys = flipped(rng, prototype[[0] * 5], 0.2)
        for rule, found in hits.items():
            found += list(
                (BAM(rule).fit(keys, values).forward(flipped(rng, keys, 0.1)) == values).all(1)
            )
    assert np.mean(hits["kosko"]) < 0.5
    assert min(np.mean(hits["margin"]), np.mean(hits["pseudo-inverse"])) > 0.97


@pytest.mark.parametrize("rule", ["margin", "kosko", "pseudo-inverse"])
def test_any_one_of_three_layers_recalls_the_others_in_their_own_coding(rule):
    a, b, c = patterns(np.random.default_rng(0), 3, 40, 30, 50)
    layers = (a, b > 0, c)
    memory = BAM(rule).fit(*(rows[:2] for rows in layers)).partial_fit(*(r[2] for r in layers))
    half_known = np.where(np.arange(50) < 25, c, 0)
    for cues in ((a, None, None), (None, b > 0, None), (None, None, half_known)):
        assert (np.hstack(memory.recall(*cues)) == np.hstack(layers)).all()


def test_each_owner_learns_online_in_his_own_matrix_as_the_class_does():
    @numba.njit
    def work(weights, keys, values):
        for row in range(len(keys)):
            bam_kernels.store_pair(weights, 1, keys, values, row, 1.0)
        return [bam_kernels.match(weights, owner, keys, values, 0) for owner in range(2)]

    keys, values = (np.float32(rows) for rows in patterns(np.random.default_rng(0), 5, 40, 20))
    weights, memory = np.zeros((3, 40, 20), np.float32), BAM("kosko").fit(keys, values)
    assert work(weights, keys, values) == [
        0,
        keys[0] @ memory.weights @ values[0] / np.float64(800),
    ]
    assert (weights[1] == memory.weights).all()
    assert not weights[[0, 2]].any()


def test_margin_learning_follows_its_rule():
    keys, values = patterns(np.random.default_rng(0), 9, 37, 21)
    weights = 1.0 * keys.T @ values
    for key, value in [*zip(keys, values, strict=True)] * 200:
        weights += 0.25 * np.outer(key, value * (value * (key @ weights) < 37))
        weights += 0.25 * np.outer(key * (key * (weights @ value) < 21), value)
    assert (BAM().fit(keys, values).weights == weights).all()


def test_rows_are_recalled_together_as_each_is_alone():
    rng = np.random.default_rng(0)
    memory, (cues,) = BAM("kosko").fit(*patterns(rng, 9, 30, 20)), patterns(rng, 50, 30)
    alone = [np.hstack(memory.recall(cue, None)) for cue in cues]
    assert (np.hstack(memory.recall(cues, None)) == alone).all()


def test_familiarity_tells_neighbours_from_strangers_with_similar_calls():
    rng, scores = np.random.default_rng(0), []
    for _ in range(40):
        prototype, places = patterns(rng, 5, 64, 32)
        calls, strangers = (flipped(rng, prototype[[0] * 5], 0.2) for _ in range(2))
        memory = BAM().fit(calls, places)
        callers = (calls, np.roll(calls, 1, 0), strangers)
        scores.append([memory.familiarity(flipped(rng, c, 0.1), places) for c in callers])
    at_home, moved, strange = (np.array(scores) < 0.65).mean((0, 2))
    assert at_home < 0.02
    assert min(moved, strange) > 0.98


def test_a_lone_pair_matches_by_the_product_of_its_overlaps():
    rng = np.random.default_rng(0)
    key, value = patterns(rng, 1, 20, 10)
    found = BAM().fit(key, value).match(flipped(rng, key, 0.1), flipped(rng, value, 0.2))
    assert found == pytest.approx([0.8 * 0.6])


@pytest.mark.slow
@pytest.mark.parametrize(("rule", "n", "p"), TABLES)
def test_the_recall_tables(rule, n, p):
    expected = TABLES[rule, n, p]
    found = [percent_recalled(rule, (n, p), count, 200) for count in expected]
    np.testing.assert_allclose(found, list(expected.values()), atol=6)


@pytest.mark.slow
def test_the_recall_of_triples():
    found = [percent_recalled("kosko", (64,) * 3, count, 200)[1] for count in (8, 10, 12, 16, 24)]
    np.testing.assert_allclose(found, [100, 99, 94, 70, 15], atol=6)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda m: BAM("Kosko"), "did you mean 'kosko'"),
        (lambda m: BAM().forward([1, 0]), "call fit first"),
        (lambda m: m.fit([[1, 0]]), "two or more layers"),
        (lambda m: m.fit([[1, 0]], [[1], [0]]), "same number"),
        (lambda m: m.fit([[1, 0, -1]], [[1]]), "both 0 and -1"),
        (lambda m: m.fit([[1, 0], [1]], [[1], [0]]), "rows of one length"),
        (lambda m: m.fit(np.ones(20_000), np.ones(20_000)), "limit"),
        (lambda m: m.partial_fit([1, 0, 1], [1, 0], repeats=-1), "repeats"),
        (lambda m: m.forward([1, np.nan, 0]), "holds nan"),
        (lambda m: m.forward([1, 0]), "3 units, not 2"),
        (lambda m: m.recall([1, 0, 1]), "2 layers, not 1"),
        (lambda m: m.recall(None, None), "at least one"),
    ],
)
def test_bad_input_is_named_and_leaves_the_memory_whole(attempt, message):
    memory = BAM().fit([1, 0, 1], [0, 1])
    with pytest.raises(InputError, match=message):
        attempt(memory)
    assert memory.forward([1, 0, 1]).tolist() == [0, 1]
