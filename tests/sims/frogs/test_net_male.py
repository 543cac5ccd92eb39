"""The net male, against wild males and against his controls."""

import numpy as np
import pytest

from tungara.core.errors import InputError
from tungara.envs import World, load_scenario
from tungara.sims import experiment, teach
from tungara.sims.frogs.teaching import MAKERS


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    out = tmp_path_factory.mktemp("wild") / "males"
    result = experiment("wild-males", seeds=2, seed=11, out=out)
    return {name: each.mean for name, each in result.headlines.items()}


@pytest.mark.slow
@pytest.mark.parametrize("scenario", ["chorus", "frogs"])
def test_males_call_as_wild_ones_do_and_females_find_them(found, scenario):
    own = {key.removeprefix(f"{scenario}."): value for key, value in found.items()}
    assert own["together.period_s"] == pytest.approx(2.2, rel=0.1)
    assert own["together.period_s"] < own["alone.period_s"]
    assert 1.1 < own["together.chucks"] < 2.1
    assert max(own["alone.chucks"], own["deaf.chucks"]) < 0.5
    assert own["together.overlap_over_deaf"] < 0.6
    assert own["together.chose"] > 0.8 > 0.2 > own["deaf.chose"]


@pytest.mark.slow
def test_cutting_his_delay_lines_and_feedback_breaks_his_rhythm(found):
    assert found["frogs.together.irregularity"] < 0.25
    assert found["frogs.cut.irregularity"] > 0.5


def test_he_hops_away_from_a_near_rival_only_by_ear():
    def apart_m(deaf):
        males = {"positions_m": [[6, 6], [6.4, 6]], "deaf": deaf}
        settings = {f"animals.males.{key}": value for key, value in males.items()}
        settings |= {"animals.females.count": 0, "run.worlds": 6, "run.seed": 1}
        world = World(load_scenario("frogs", settings))
        world.advance(30 * 200)
        return np.linalg.norm(world.positions_m[:, 0] - world.positions_m[:, 1], axis=1)

    assert apart_m(False).min() > 0.9
    assert apart_m(True).max() < 0.6


def test_he_has_the_call_and_the_ears_of_the_rule_that_taught_him():
    net, rule = (load_scenario(name).animals["males"] for name in ("frogs", "chorus"))
    for table in "call", "ears", "attention", "level_db", "size":
        assert getattr(net, table) == getattr(rule, table)


@pytest.mark.slow
def test_a_briefly_taught_male_already_adds_chucks_among_rivals(tmp_path, monkeypatch):
    whole = MAKERS["male"]
    monkeypatch.setitem(MAKERS, "male", lambda seed, progress: whole(seed, effort=0.15))
    teach("male", out=tmp_path / "male.npz", seed=2)

    def call_s(count):
        settings = {"animals.males.count": count, "animals.females.count": 0}
        settings |= {"run.worlds": 12 // count, "run.seed": 1}
        world = World(load_scenario("frogs", settings, brain=tmp_path / "male.npz"))
        world.advance(40 * 200)
        assert 10 < world.tallies["calls"].mean() < 30
        return world.tallies["calling_s"].sum() / world.tallies["calls"].sum()

    assert call_s(12) > call_s(1) + 0.02  # a chuck lasts 0.047 s


def test_teaching_refuses_before_the_work(tmp_path):
    (taken := tmp_path / "taken.npz").write_text("mine")
    with pytest.raises(InputError, match="already exists"):
        teach("male", out=taken)
    with pytest.raises(InputError, match="did you mean 'male'"):
        teach("males", out=tmp_path / "new.npz")
