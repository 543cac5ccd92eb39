"""A call rate is of the time for which an animal could call, and energy runs out only if asked."""

import pytest

from tungara.envs import World, load_scenario
from tungara.sims import run

CLOCKS = {
    "animals.males.count": 4,
    "animals.males.period_s": 2,
    "animals.males.deaf": True,
    "animals.females.count": 0,
    "record.tracks_hz": 0,
    "task.reward": {"calls": 1},
}
COSTLY = {"animals.males.energy.voice_w": 20}  # 50 J would last for seven calls


def chorus(folder, changes):
    return run("chorus", seconds=100, seed=1, settings=CLOCKS | changes, out=folder / "run")


def test_without_a_reserve_a_chorus_never_tires(tmp_path):
    result = chorus(tmp_path, COSTLY)
    assert result.metrics["males.spent_j"] > 200
    assert result.metrics["males.call_rate_hz"] == pytest.approx(0.5, rel=0.05)
    assert result.metrics["males.tired_s"] == 0
    assert load_scenario(result.folder / "scenario.toml").animals["males"].energy.reserve_j is None


def test_a_run_reports_a_reserve_that_ran_out(tmp_path):
    with pytest.warns(UserWarning, match="animals.males: 4 of 4 ran low on energy"):
        result = chorus(tmp_path, COSTLY | {"animals.males.energy.reserve_j": 50})
    assert result.metrics["males.calls"] < 10
    assert result.metrics["males.tired_s"] > 80
    assert any("ran low on energy" in note for note in result.summary["notes"])


@pytest.mark.parametrize(
    ("changes", "limited"),
    [
        ({}, False),
        ({"animals.critters.brain.senses": ["energy"]}, True),
        ({"animals.critters.life.founders": 4}, True),
    ],
)
def test_what_lives_on_energy_or_senses_it_has_a_reserve(changes, limited):
    world = World(load_scenario("critters", changes))
    assert (world.animals["traits"]["reserve_j"] == 50).all() == limited


@pytest.mark.parametrize(
    "changes",
    [
        {"animals.males.start_s": 20, "animals.males.window_s": 40},
        {"animals.males.start_s": {"each": [0, 0, 50, 500]}},
        {"interventions": [{"time_s": 30, "who": "males", "present": False}]},
    ],
)
@pytest.mark.filterwarnings("ignore:.*start_s")
def test_time_away_is_no_part_of_a_call_rate(tmp_path, changes):
    metrics = chorus(tmp_path, changes).metrics
    assert metrics["males.away_s"] > 30
    assert metrics["males.call_rate_hz"] == pytest.approx(0.5, rel=0.06)
