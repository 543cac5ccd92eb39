import json
import pickle

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tungara.agents import CMAC
from tungara.agents.cmac import learn_pair, locate, recall_pair
from tungara.agents.cmac.batch import locate_all
from tungara.agents.cmac.regression import DENSE_LIMIT, Exact
from tungara.core.errors import InputError

UNIT = [(0, 1), (0, 1)]


def features(cmac, x):
    cells, shares = locate_all(cmac.tiling, np.ascontiguousarray(x, float))
    table = np.zeros((len(x), cmac.n_weights))
    np.add.at(table, (np.arange(len(x))[:, None], cells), shares)
    return table


def plain_features(x, lengths, widths, offsets, smoothness):
    """The addressing as it is written down, for inputs that start at zero."""
    blocks = []
    for offset in offsets:
        cells, within = np.divmod((x + offset) / widths, 1)
        counts = np.ceil((lengths + offset) / widths).astype(int)
        block = np.zeros((len(x), counts.prod()))
        address = np.ravel_multi_index(cells.astype(int).T, counts)
        block[np.arange(len(x)), address] = np.sin(np.pi * within).prod(1) ** smoothness
        blocks.append(block)
    return np.hstack(blocks) / np.hstack(blocks).sum(1, keepdims=True)


def waves(count, seed=0):
    x = np.random.default_rng(seed).random((count, 2))
    return x, np.sin(6 * x[:, 0]) * np.cos(4 * x[:, 1])


@given(st.integers(1, 4), st.integers(3, 40), st.integers(0, 4), st.integers(0, 2**32))
def test_addressing_follows_the_equations(inputs, overlays, smoothness, seed):
    rng = np.random.default_rng(seed)
    low, lengths = rng.normal(0, 100, inputs), 10 ** rng.uniform(-3, 3, inputs)
    widths, steps = lengths * rng.uniform(0.3, 2, inputs), rng.integers(1, overlays, inputs)
    cmac = CMAC(np.c_[low, low + lengths], widths, steps, overlays, smoothness=smoothness)
    x = rng.random((20, inputs)) * lengths
    offsets = widths * (np.outer(range(overlays), steps) % overlays) / overlays
    expected = plain_features(x, lengths, widths, offsets, smoothness)
    np.testing.assert_allclose(features(cmac, low + x), expected, atol=1e-3)


def test_the_integer_form_has_an_overlay_for_each_level_of_its_widest_field():
    levels, widths, steps = np.array([40, 13]), np.array([7, 3]), np.array([2, 1])
    x = np.indices(levels).reshape(2, -1).T
    expected = plain_features(x, levels, widths, np.outer(range(7), steps) % widths, 0)
    cmac = CMAC.integer(levels, widths, steps)
    np.testing.assert_allclose(features(cmac, x), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("inputs", "budget", "size", "levels"), [(2, 771, 771, 96), (3, 1000, 987, 48)]
)
def test_albus_gets_as_many_levels_as_the_budget_allows(inputs, budget, size, levels):
    cmac = CMAC.albus([[0] * inputs, [levels] * inputs], budget)
    assert cmac.n_weights == size
    assert cmac.recipe["widths"] == [16] * inputs
    assert (cmac.recipe["displacement"], cmac.recipe["smoothness"]) == ([1] * inputs, 0)


@given(
    st.lists(st.floats(), min_size=3, max_size=3), st.sampled_from([None, 23, 100]), st.booleans()
)
def test_any_input_at_all_stays_inside_the_table(x, max_weights, warped):
    options = {"max_weights": max_weights, "warps": [[0, 0.9, 1]] * 3 if warped else None}
    cmac = CMAC([(-1, 1)] * 3, [0.5, 1 / 3, np.inf], overlays=20, **options)
    cells, shares = locate_all(cmac.tiling, np.array([x]))
    assert 0 <= cells.min() <= cells.max() < cmac.n_weights
    assert shares.min() >= 0
    assert shares.sum() == pytest.approx(1, abs=1e-5)


def test_a_warp_moves_the_inputs_before_they_are_looked_up():
    x, warps = 3 * waves(50)[0] - 0.5, [[0, 0.7, 0.9, 1], [0, 0, 0.2, 1]]
    moved = [np.interp(k, np.linspace(0, 2, 4), warp) for k, warp in zip(x.T, warps, strict=True)]
    expected = features(CMAC(UNIT, 0.3), np.transpose(moved))
    np.testing.assert_allclose(
        features(CMAC([(0, 2)] * 2, 0.6, warps=warps), x), expected, atol=1e-5
    )


def test_online_learning_is_nlms_however_the_samples_are_batched():
    x, y = waves(200)
    cmac, weights = CMAC(UNIT, 0.4, overlays=20), 0
    for row, target in zip(features(cmac, x), y, strict=True):
        weights = weights + 0.3 * (target - np.sum(row * weights)) * row / (row @ row)
    cmac.partial_fit(x[0], y[0], rate=0.3).partial_fit(x[1:], y[1:], rate=0.3)
    np.testing.assert_allclose(cmac.weights[:, 0], weights, atol=1e-5)


def test_batch_learning_is_ridge_regression_and_knows_its_evidence():
    x, y = waves(60)
    cmac = CMAC(UNIT, 0.7, max_weights=50).fit(x, y, ridge=0.01)
    a, y = features(cmac, x), y - y.mean()
    penalty = 0.01 * np.sum(a**2) / 50
    weights = np.linalg.solve(a.T @ a + penalty * np.eye(50), a.T @ y)
    np.testing.assert_allclose(cmac.weights[:, 0] - waves(60)[1].mean(), weights, atol=1e-4)
    covariance = np.eye(60) + a @ a.T / penalty
    residuals, spare = np.linalg.solve(covariance, y), np.trace(np.linalg.inv(covariance))
    verdict = Exact(cmac.layout, x, y[:, None]).judge(0.01)
    assert verdict.error == pytest.approx(
        y @ residuals / 60 * np.linalg.det(covariance) ** (1 / 60)
    )
    assert verdict.left_out == pytest.approx(60 * residuals @ residuals / spare**2)


@pytest.mark.parametrize("outputs", [2, 3])
def test_each_of_several_outputs_learns_as_it_would_alone(outputs):
    x, y = waves(5000)  # more than one chunk
    y = y[:, None] ** np.arange(1, outputs + 1)
    for learned in (lambda c, y: c.fit(x, y, ridge=1e-3), lambda c, y: c.partial_fit(x, y)):
        together = learned(CMAC(UNIT, 0.3), y)
        alone = [learned(CMAC(UNIT, 0.3), column) for column in y.T]
        np.testing.assert_allclose(together.predict(x).T, [c.predict(x) for c in alone], atol=1e-5)
        np.testing.assert_allclose(together.weights.T, [c.weights[:, 0] for c in alone], atol=1e-5)
        assert np.std(together.predict(x) - y) < 0.02


def test_hashing_fits_ten_inputs_along_a_path_into_a_small_table():
    path = np.sin(np.outer(np.linspace(0, 6, 4000), np.arange(1, 11) ** 0.5))
    y = path[:, 0] * path[:, 9]
    cmac = CMAC([(-1, 1)] * 10, 0.4, max_weights=DENSE_LIMIT + 1000).fit(path[::2], y[::2])
    assert cmac.layout.n_cells > 1e8
    assert cmac.n_weights == DENSE_LIMIT + 1000
    assert np.std(cmac.predict(path[1::2]) - y[1::2]) < 0.02 * y.std()


def test_hashing_spreads_cells_over_the_table():
    cmac = CMAC(UNIT, 0.02, max_weights=1000)
    loads = np.bincount(locate_all(cmac.tiling, waves(20_000)[0])[0].ravel(), minlength=1000)
    assert 0.3 * loads.mean() < loads.min() < loads.max() < 2 * loads.mean()


def test_each_animal_learns_late_in_its_own_table():
    @numba.njit
    def work(tiling, x, tables, cells, shares):
        for row in range(2):
            locate(tiling, x, row, cells, shares, row)
        for at in (2, 0):  # the third row has never been written
            learn_pair(tables, 1, cells, shares, at, 0.5, -2.0)
        return [recall_pair(tables, 1, cells, shares, at) for at in range(2)]

    cmac = CMAC(UNIT, 0.3, overlays=20)
    tables = np.zeros((3, cmac.n_weights, 2), np.float32)
    ring = np.zeros((3, 32), np.int32), np.zeros((3, 32), np.float32)
    found = work(cmac.tiling, np.float32([[0.1, 0.2], [0.9, 0.9]]), tables, *ring)
    np.testing.assert_allclose(found, [[0.5, -2], [0, 0]], rtol=1e-5)
    assert not tables[[0, 2]].any()


@pytest.mark.parametrize(
    "cmac",
    [
        CMAC(UNIT, [[0.3, np.inf], [0.7, 0.6]], [[1, 1], [1, 5]], [4, 13], smoothness=2),
        CMAC(UNIT, 0.1, max_weights=200),
        CMAC(UNIT, 0.3, warps=[[0, 0.8, 1], [0, 0.1, 1]]),
        CMAC.integer([2, 49], [2, 5], smoothness=1),
    ],
)
def test_a_recipe_or_a_pickle_makes_the_same_cmac(cmac):
    x, y = waves(300)
    expected = cmac.fit(x, y).predict(x)
    again = CMAC(**json.loads(json.dumps(cmac.recipe))).fit(x, y)
    np.testing.assert_allclose(again.predict(x), expected, atol=1e-5)
    assert (pickle.loads(pickle.dumps(cmac)).predict(x) == expected).all()


def test_outputs_keep_their_shape_and_their_units():
    x, y = waves(500)
    plain = CMAC(UNIT, 0.4).fit(x, y).predict(x)
    both = CMAC(UNIT, 0.4).fit(np.asfortranarray(x), np.c_[1e9 + y, 1e-60 * y]).predict(x)
    assert plain.shape == (500,)
    np.testing.assert_allclose((both - [1e9, 0]) / [1, 1e-60], np.c_[plain, plain], atol=1e-5)
    assert CMAC(UNIT, 0.4).fit(x, y[:, None]).predict(x[0]).shape == (1, 1)
    assert CMAC(UNIT, 0.4).fit(x, y).predict(x[:0]).shape == (0,)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: CMAC([(1, 1)], 1), "range of input 0"),
        (lambda: CMAC(UNIT, [1, 1, 1]), "each of the 2 inputs"),
        (lambda: CMAC(UNIT, [1, np.nan]), "above zero"),
        (lambda: CMAC(UNIT, 1, [1, 0.5]), "whole numbers"),
        (lambda: CMAC(UNIT, 1, overlays=10**9), "overlays"),
        (lambda: CMAC(UNIT, 1, warps=[[0, 1]]), "2 rows"),
        (lambda: CMAC(UNIT, 1, warps=[[0, 2, 1]] * 2), "rising from 0 to 1"),
        (lambda: CMAC(UNIT, 1e-4), "max_weights to hash"),
        (lambda: CMAC.albus([[0], [1]], 5), "max_weights is 5"),
        (lambda: CMAC.integer([8, 2.5], 2), "levels"),
        (lambda: CMAC(UNIT, 1).predict([[1, 2, 3]]), r"\(samples, 2\)"),
        (lambda: CMAC(UNIT, 1).predict([["a", "b"]]), "real numbers"),
        (lambda: CMAC(UNIT, 1).fit([[0, 0], [1, np.nan]], [0, 1]), "nan in row 1, column 1"),
        (lambda: CMAC(UNIT, 1).fit([[0, 0], [1, 1]], [0, 1, 2]), "2 samples and y has 3"),
        (lambda: CMAC(UNIT, 1).fit(*waves(9), ridge=-1), "ridge"),
        (lambda: CMAC(UNIT, 1).partial_fit(*waves(9), rate=2), "between 0 and 2"),
        (lambda: CMAC(UNIT, 1).fit(*waves(9)).partial_fit(np.eye(2), np.eye(2)), "y has shape"),
        (lambda: CMAC(UNIT, 1).plot_spectrum(), "CMAC.design"),
        (lambda: CMAC.design(*waves(50), max_weights=2), "max_weights is 2"),
        (lambda: CMAC.design(*waves(50), spectrum="pilto"), "did you mean 'pilot'"),
        (lambda: CMAC.design(*waves(3)), "at least 8 samples"),
        (lambda: CMAC.design(np.ones((9, 2)), range(9)), "every row of x is the same"),
    ],
)
def test_bad_input_is_named(attempt, message):
    with pytest.raises(InputError, match=message):
        attempt()
