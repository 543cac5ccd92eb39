"""Túngara males among rivals, against the wild ones of Leavell and others (2022)."""

from pathlib import Path

import numpy as np
import pytest

from tungara.envs import Needs, World, load_scenario
from tungara.envs.engine.events import CALL

WILD = Path(__file__).parents[4] / "shared" / "data" / "tungara" / "wild-males.csv"


def calling(count, worlds, scenario="chorus", **males):
    """Each male's mean period and chucks."""
    settings = {"run.seed": 5, "run.worlds": worlds, "animals.females.count": 0}
    settings |= {f"animals.males.{k}": v for k, v in (males | {"count": count}).items()}
    world = World(load_scenario(scenario, settings), Needs(events=True))
    log = world.advance(60 * 200)
    calls = log.events["kind"] == CALL
    who, events = (log.event_worlds * count + log.event_numbers)[calls], log.events[calls]
    chucks = world.state.bank.sounds["repeats"][events["other"]]
    own = [who == male for male in range(count * worlds)]
    periods_s = [np.diff(np.sort(events["tick"][each])).mean() / 200 for each in own]
    return np.array(periods_s), np.array([chucks[each].mean() for each in own])


@pytest.fixture(scope="module")
def chorus():
    return calling(16, 6)


def test_rivals_make_a_male_add_chucks_and_do_not_slow_him(chorus):
    alone_s, alone_chucks = calling(1, 60)
    assert np.median(chorus[0]) == pytest.approx(2.2, rel=0.1)
    assert chorus[0].mean() < alone_s.mean()
    assert alone_chucks.mean() < 0.5
    assert 1.1 < chorus[1].mean() < 2.1


def test_a_deaf_male_stays_calm():
    assert calling(16, 2, deaf=True)[1].mean() < 0.5


@pytest.mark.parametrize(("repeats", "expected"), [(0, 0), (3, 3), ([1, 0, 0, 1], 3)])
def test_excitement_chooses_only_among_the_repeats_that_his_call_allows(repeats, expected):
    biases = {"parameters.calm_bias": 10, "parameters.excited_bias": 10}
    assert set(calling(2, 1, **biases, **{"call.notes.chuck.repeats": repeats})[1]) == {expected}


def test_a_bias_multiplies_the_odds_of_each_further_repeat():
    weights = np.array([53, 37, 10]) * np.exp(np.arange(3))
    _, chucks = calling(1, 60, **{"parameters.calm_bias": 1})
    assert chucks.mean() == pytest.approx(np.average(range(3), weights=weights), abs=0.06)


@pytest.mark.skipif(not WILD.exists(), reason="needs the wild males in ../shared/data")
def test_males_differ_as_the_wild_ones_do(chorus):
    wild = np.genfromtxt(WILD, delimiter=",", names=True, encoding="utf-8-sig")
    full = wild[wild["males_morethan1m"] == 3]
    for own, real in zip(chorus, (full["time"] / 49, full["chucks"] / 50), strict=True):
        quartiles = [np.percentile(each, [25, 50, 75]) for each in (own, real)]
        np.testing.assert_allclose(*quartiles, atol=0.3)
