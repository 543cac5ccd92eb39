"""The experiments on motor control, reflexes, functional links and territorial memory."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tungara.agents.reflexes import REFLEX_FOLDER
from tungara.core.errors import InputError
from tungara.sims import experiment
from tungara.sims.experiments.functional_link import hear_trains
from tungara.sims.experiments.reflexes import ALWAYS_FLEEING, shuffled_rules

SEED = 7  # nothing was tuned on it


@given(st.integers(0, 2**32))
def test_shuffling_gives_every_rule_anothers_conclusion(seed):
    text = (REFLEX_FOLDER / "flee.fll").read_text(encoding="utf-8")
    before, after = (
        np.array([line.split(" then ") for line in each.splitlines() if "rule:" in line])
        for each in (text, shuffled_rules(text, np.random.default_rng(seed)))
    )
    assert (before[:, 0] == after[:, 0]).all()
    assert (before[:, 1] != after[:, 1]).all()
    assert sorted(before[:, 1]) == sorted(after[:, 1])


def test_heard_trains_of_the_wanted_period_repeat_after_50_ms():
    x, y = hear_trains(np.random.default_rng(0), 400)
    wanted, others = (np.corrcoef(x[y == kind, 0], x[y == kind, 5])[0, 1] for kind in (1, -1))
    assert wanted > 0.7
    assert others < 0.1


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("injury", {"world.ground": "grass"}, "sets this itself"),
        ("reflexes", {"animals.males.count": 6}, "a multiple of 4"),
        ("reflexes", {"animals.males.reflexes": ["rest"]}, "none reads the sense 'threat'"),
        ("reflexes", {"animals.males.reflexes": [ALWAYS_FLEEING]}, "at least two rules"),
        ("dear-enemy", {"animals.males.count": 1}, "at least 2"),
        ("functional-link", {"world.noise_db": 3}, "no use for --set"),
    ],
)
def test_settings_that_would_spoil_an_experiment_are_refused(tmp_path, name, settings, message):
    with pytest.raises(InputError, match=message):
        experiment(name, settings=settings, out=tmp_path)
    assert not any(tmp_path.iterdir())


@pytest.mark.slow
def test_the_cmac_halves_the_error_of_both_rivals_after_an_injury(tmp_path):
    found = experiment("injury", seed=SEED, out=tmp_path).headlines
    for medium in "land", "water":
        assert found[f"{medium}.cmac_over_frozen"].high <= 0.5
        assert found[f"{medium}.cmac_over_feedback"].high <= 0.5


@pytest.mark.slow
def test_the_reflex_saves_lives_and_wins_matings(tmp_path):
    found = experiment("reflexes", seed=SEED, out=tmp_path).headlines
    for control in "none", "shuffled":
        assert found[f"survival.reflex_minus_{control}"].low > 0.2
    for control in "none", "shuffled", "always":
        assert found[f"matings.reflex_minus_{control}"].low > 0
    assert found["hearing_bat.catches"].low > 3 * found["deaf_bat.catches"].high
    assert found["hearing_bat.catches_per_100_m"].low > found["deaf_bat.catches_per_100_m"].high


@pytest.mark.slow
def test_products_of_taps_learn_a_period_sooner_than_a_hidden_layer(tmp_path):
    found = experiment("functional-link", seed=SEED, out=tmp_path).headlines
    assert found["products.accuracy"].low > 0.95
    assert found["hidden.accuracy"].low > 0.95
    assert found["linear.accuracy"].high < 0.65
    assert found["examples.products_over_hidden"].high < 1


@pytest.mark.slow
def test_males_tolerate_only_neighbours_at_home(tmp_path):
    found = experiment("dear-enemy", seed=SEED, out=tmp_path).headlines
    assert found["intact.home"].high < 0.15
    assert found["intact.home_every_call"].high < 0.15
    for caller in "moved", "stranger", "usurper":
        assert found[f"intact.{caller}"].low > 0.75
    for control in "off", "shuffled":
        assert found[f"{control}.home"].low > 0.3
