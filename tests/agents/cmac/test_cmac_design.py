from itertools import product

import numpy as np
import pytest
from numpy import cos, exp, pi, sin, tanh

from tungara.agents import CMAC
from tungara.agents.cmac import search
from tungara.agents.cmac.displacement import AliasCost, evolve, replicas, survives
from tungara.agents.cmac.layout import Lattice
from tungara.agents.cmac.spectrum import Spectrum, by_pilot, direct


def franke(x, y):
    x, y = 9 * x, 9 * y
    hills = 0.75 * exp(-((x - 2) ** 2 + (y - 2) ** 2) / 4)
    hills += 0.75 * exp(-((x + 1) ** 2) / 49 - (y + 1) / 10)
    hills += 0.5 * exp(-((x - 7) ** 2 + (y - 3) ** 2) / 4)
    return hills - 0.2 * exp(-((x - 4) ** 2) - (y - 7) ** 2)


def arm(x, y, z):
    q, v, a = (2 * x - 1) * 0.75 * pi, 4 * y - 2, 4 * z - 2
    return (1 + 0.5 * cos(2 * q)) * a - 0.5 * sin(2 * q) * v**2 + 2 * sin(q) + 0.3 * v


def stripes(x, y):
    return sin(10 * pi * x) * cos(pi * y)


FUNCTIONS = {
    "isotropic 2": lambda x, y: sin(4 * pi * x) * sin(4 * pi * y),
    "Franke": franke,
    "anisotropic 2": stripes,
    "ridge": lambda x, y: sin(5 * pi * (x + y)),
    "additive": lambda x, y: sin(4 * pi * x) + cos(4 * pi * y),
    "isotropic 3": lambda x, y, z: sin(2 * pi * x) * sin(2 * pi * y) * sin(2 * pi * z),
    "anisotropic 3": lambda x, y, z: sin(6 * pi * x) * cos(pi * y) * (0.5 + z),
    "arm": arm,
}
FAMILIES = [
    "linear",
    "additive",
    "bumps",
    "ridge",
    "irrelevant",
    "chirp",
    "rational",
    "anisotropic",
]


def random_function(family, inputs, rng):
    a, b, c = rng.uniform(-1, 1, (3, inputs))
    centres, sizes = rng.random((3, 1, inputs)), rng.uniform(0.12, 0.35, (3, 1, inputs))
    cycles, axis = rng.uniform(4, 8), rng.integers(inputs)
    formula = {
        "linear": lambda u: u @ a + 0.1 * (u @ b) ** 2,
        "additive": lambda u: (sin(20 * a * u + 3 * b) + c * u**2).sum(1),
        "bumps": lambda u: exp(-(((u - centres) / sizes) ** 2).sum(2)).sum(0),
        "ridge": lambda u: tanh(6 * (u - 0.5) @ a / np.linalg.norm(a)),
        "irrelevant": lambda u: np.delete(cos(12 * a * u + b), axis, 1).prod(1),
        "chirp": lambda u: sin(u**2 @ (5 + 5 * a)),
        "rational": lambda u: (1 + u @ a) / (0.5 + u**2 @ (1 + b)),
        "anisotropic": lambda u: sin(2 * pi * cycles * u[:, axis] + u @ a) * (2 + u @ b / 2),
    }[family]
    return lambda *columns: formula(np.column_stack(columns))


def rmse(cmac, x, y):
    return np.sqrt(np.mean((cmac.predict(x) - y) ** 2))


def against_albus(function, x, rng, noise=0.02):
    """Held-out error over that of Albus's form: after one online pass, and after a batch fit."""
    test = rng.random((5000, x.shape[1]))
    truth = function(*test.T)
    y = function(*x.T) + noise * truth.std() * rng.normal(size=len(x))
    albus = CMAC.albus(x, 771 if x.shape[1] == 2 else 987)
    ours = CMAC.design(x, y, albus.n_weights)
    assert ours.n_weights <= albus.n_weights
    errors = [
        [rmse(cmac.partial_fit(x, y), test, truth), rmse(cmac.fit(x, y), test, truth)]
        for cmac in (ours, albus)
    ]
    return np.divide(*errors)


def trajectory(count, inputs, rng):
    time = np.linspace(0, 60, count)[:, None, None]
    path = sin(time * rng.uniform(1, 7, (inputs, 3)) + rng.uniform(0, 7, (inputs, 3))).sum(2)
    return (path - path.min(0)) / np.ptp(path, axis=0)


def cases(names, seeds, quick):
    """All but seed 0 of the `quick` ones are slow."""
    return [
        pytest.param(name, seed, marks=[pytest.mark.slow] * (seed > 0 or name not in quick))
        for name, seed in product(names, range(seeds))
    ]


@pytest.mark.parametrize(
    ("name", "seed"), cases(FUNCTIONS, 5, ["Franke", "anisotropic 2", "ridge", "additive", "arm"])
)
def test_the_design_beats_albus_on_standard_functions(name, seed):
    rng, function = np.random.default_rng(seed), FUNCTIONS[name]
    online, batch = against_albus(function, rng.random((8000, function.__code__.co_argcount)), rng)
    assert batch <= (0.08 if "anisotropic" in name else 0.30)
    assert online <= 0.70


@pytest.mark.slow
@pytest.mark.parametrize(("family", "inputs", "seed"), [*product(FAMILIES, (2, 3), range(5))])
def test_the_design_beats_albus_on_random_functions(family, inputs, seed):
    rng = np.random.default_rng(seed)
    function = random_function(family, inputs, rng)
    batch = against_albus(function, rng.random((8000, inputs)), rng)[1]
    assert batch <= (0.08 if family == "anisotropic" else 0.30)


@pytest.mark.parametrize("seed", [0, *(pytest.param(s, marks=pytest.mark.slow) for s in (1, 2))])
def test_the_design_narrows_its_fields_around_a_peak(seed):
    def runge(*columns):
        return 1 / (1 + 100 * ((np.array(columns) - 0.5) ** 2).sum(0))

    rng = np.random.default_rng(seed)
    assert against_albus(runge, rng.random((8000, 3)), rng)[1] <= 0.10


def test_few_samples_are_not_spent_on_fields_that_only_suit_online_learning():
    grid = np.indices((14, 14)).reshape(2, -1).T / 13
    ratios = against_albus(lambda x, y: sin(17 * x) + cos(15 * y), grid, np.random.default_rng(0))
    assert ratios[1] <= 0.15


def test_a_budget_beyond_the_normal_equations_is_used_where_it_helps(monkeypatch):
    monkeypatch.setattr(search, "_FIRST_BUDGET", 60)
    monkeypatch.setattr(search, "DENSE_LIMIT", 100)
    x = np.random.default_rng(0).random((2000, 2))
    y = sin(20 * x[:, 0] * x[:, 1])
    small, large = (CMAC.design(x, y, budget).fit(x, y) for budget in (100, 400))
    assert 100 < large.n_weights <= 400
    assert rmse(large, x, y) < 0.5 * rmse(small, x, y)


def test_a_design_from_a_grid_is_right_between_its_levels():
    grid = np.indices((14, 14, 14)).reshape(3, -1).T / 13
    ratios = against_albus(
        lambda x, y, z: (1 + x) / (1 + y + z * z), grid, np.random.default_rng(0)
    )
    assert ratios[1] <= 0.30


@pytest.mark.parametrize(
    ("estimator", "samples"),
    [
        (direct, lambda rng: rng.random((100, 2))),
        (direct, lambda rng: trajectory(2000, 2, rng)),
        (direct, lambda rng: np.indices((20, 20)).reshape(2, -1).T / 19),
        (by_pilot, lambda rng: rng.random((3000, 2))),
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_the_spectrum_finds_a_fast_and_a_slow_input(estimator, samples, seed):
    rng = np.random.default_rng(seed)
    u = np.ascontiguousarray(samples(rng))
    y = stripes(*u.T) + 0.01 * rng.normal(size=len(u))
    fast, slow = estimator(u, y[:, None], rng).bandwidths()
    assert fast == pytest.approx(5, abs=0.25)
    assert 0.4 < slow < 1.2


def test_noise_has_no_spectrum():
    rng = np.random.default_rng(0)
    assert direct(rng.random((2000, 2)), rng.normal(size=(2000, 1)), rng).power.sum() < 0.02


@pytest.mark.parametrize(
    ("overlays", "steps"), [(8, (1, 1)), (8, (1, 3)), (13, (2, 5)), (12, (1, 4))]
)
def test_the_replicas_that_survive_are_those_in_the_transform_of_the_centres(overlays, steps):
    centres = np.zeros((overlays, overlays))
    offsets = Lattice((1, 1), steps, overlays).offsets()
    np.add.at(centres, tuple(np.rint(offsets * overlays).astype(int).T), 1 / overlays)
    k = replicas(2)
    heights = np.abs(np.fft.fft2(centres))[tuple(k.T % overlays)]
    np.testing.assert_allclose(survives(k, np.array([steps]), overlays)[:, 0], heights, atol=1e-9)


@pytest.mark.parametrize(("step", "smoothness"), [*product((1, 3, 4, 7), (0, 1))])
def test_the_alias_cost_predicts_the_error(step, smoothness):
    x = np.random.default_rng(0).random((20_000, 2))
    y = 2**0.5 * sin(2 * pi * x @ [3, 2])
    cmac = CMAC([(0, 1)] * 2, 1 / 6, (1, step), smoothness=smoothness).fit(x, y, ridge=1e-6)
    cost = AliasCost(Spectrum(np.array([[3, 2]]), np.ones(1)), *cmac.layout.lattices, smoothness)
    assert cost(np.array([[1, step]]))[0] ** 0.5 == pytest.approx(rmse(cmac, x, y), rel=0.15)


def test_evolution_comes_close_to_the_best_of_all_displacements():
    signs = np.array(list(product([1], *[(1, -1)] * 3)))
    spectrum = Spectrum(signs * [0.6, 0.5, 0.7, 0.4], np.full(8, 1 / 8))
    cost = AliasCost(spectrum, Lattice((1.5,) * 4, (1,) * 4, 32), 1)
    every = np.array(list(product([1], *[range(1, 32)] * 3)))
    best = min(cost(part).min() for part in np.array_split(every, 30))
    found = cost(np.array([evolve(cost, 4, 32, np.random.default_rng(s)) for s in range(10)]))
    assert np.median(found) <= 1.1 * best
    assert found.max() < cost(np.array([[1, 3, 5, 7]]))[0]


def test_units_offsets_and_constant_columns_change_nothing():
    u = np.random.default_rng(0).random((1500, 2))
    x = np.c_[1e9 + 50 * u[:, 0], np.full(1500, 0.1), -1e-12 * u[:, 1]]
    y = np.c_[1e7 + franke(*u.T), 1e-20 * u[:, 0], np.full(1500, 0.3)]
    cmac = CMAC.design(x[:1000], y[:1000], 300).fit(x[:1000], y[:1000])
    misses = np.median(np.abs(cmac.predict(x[1000:]) - y[1000:]), 0)
    assert (misses < [3e-3, 3e-23, 1e-12]).all()
    assert np.isinf(cmac.layout.widths()[:, 1]).all()


@pytest.mark.parametrize(("count", "budget"), [(8, 800), (200, 4), (200, 30), (200, 10**6)])
def test_one_flat_input_keeps_to_any_budget(count, budget):
    x = np.linspace(-3, 5, count)
    cmac = CMAC.design(x, x**2, budget).fit(x, x**2)
    assert cmac.n_weights <= budget
    assert rmse(cmac, x[1:] - 0.02, (x[1:] - 0.02) ** 2) < 0.1 * np.std(x**2)


def test_a_constant_target_is_returned_as_it_is():
    x = np.random.default_rng(0).random((50, 2))
    assert rmse(CMAC.design(x, [7.1] * 50).fit(x, [7.1] * 50), x + 0.1, 7.1) < 1e-12


def test_ten_inputs_with_few_interactions_need_few_weights():
    x = np.random.default_rng(0).random((4000, 10))
    y = 10 * sin(pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2 + 10 * x[:, 3] + 5 * x[:, 4]
    cmac = CMAC.design(x[:3000], y[:3000], 400).fit(x[:3000], y[:3000])
    assert rmse(cmac, x[3000:], y[3000:]) < 0.02 * y.std()


def test_an_online_design_keeps_its_overlays_and_repeats_with_its_seed():
    x = trajectory(4000, 3, np.random.default_rng(0))
    y = arm(*x.T)
    ours, again = (CMAC.design(x, y, 300, overlays=16, online=True, seed=3) for _ in range(2))
    assert ours.recipe == again.recipe
    assert ours.recipe["overlays"] == 16
    errors = [rmse(cmac.partial_fit(x, y), x, y) for cmac in (ours, CMAC.albus(x, 300))]
    assert errors[0] < 0.7 * errors[1]


def test_the_plot_puts_the_target_at_its_frequency(tmp_path):
    x = np.random.default_rng(0).random((600, 2))
    figure = CMAC.design(x, stripes(*x.T), 200, overlays=16).plot_spectrum()
    figure.savefig(tmp_path / "spectrum.png")
    target, copies, _ = figure.axes[0].collections
    assert abs(target.get_offsets()[target.get_sizes().argmax(), 0]) == 5
    assert len(copies.get_offsets()) > len(target.get_offsets())
