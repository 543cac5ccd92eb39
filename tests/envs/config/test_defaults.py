"""Defaults that follow from the rest of a scenario."""

import pytest

from tungara.agents import Behaviour
from tungara.core.files import built_in
from tungara.envs import World, load_scenario
from tungara.envs.checks.world import world_notes
from tungara.envs.config.loading import SCENARIO_FOLDER
from tungara.sims import evolve

HIM, HER = "animals.males.", "animals.females."
PEEPERS = {HIM + "species": "spring-peeper", HER + "species": "spring-peeper-female"}
TREEFROGS = {HIM + "species": "gray-treefrog", HER + "species": "gray-treefrog-female"}


@pytest.fixture
def katydid(write):
    note = "{ duration_s = 0.1, pitch_hz = 6000, harmonics = [0.2, 1] }"
    return write(f'behaviour = "resetter"\ncall.notes.a = {note}', "katydid.toml")


def chose(changes, tally="choices"):
    changes = {"run.seed": 2, "run.worlds": 4, HIM + "count": 4, HIM + "spacing_m": 4} | changes
    world = World(load_scenario("chorus", changes), threads=1)
    world.advance(world.scenario.ticks)
    return world.tallies[tally][:, world.cohorts["females"].numbers].mean()


def test_the_bands_and_the_noise_take_in_a_call_of_notes(katydid):
    def scenario(**world):
        changes = {f"world.{key}": value for key, value in world.items()}
        return load_scenario("chorus", {HIM + "species": katydid, HIM + "count": 2} | changes)

    world = scenario().world
    assert world.low_hz == 200
    assert 13_000 < world.high_hz == world.noise_hz[1] < 14_000
    assert not world_notes(World(scenario()))
    assert scenario(high_hz=16_000).world.noise_hz == world.noise_hz
    stated = scenario(high_hz=6400, noise_hz=[100, 1000])
    assert (stated.world.high_hz, stated.world.noise_hz) == (6400, (100, 1000))


def test_no_built_in_scenario_has_its_noise_moved():
    for name, path in built_in(SCENARIO_FOLDER).items():
        assert "noise_hz" in path.read_text("utf-8") or (
            load_scenario(name).world.noise_hz == (200, 6400)
        )


@pytest.mark.slow
def test_a_champion_fits_the_widened_world_that_it_evolved_in(katydid, tmp_path):
    changes = {"speakers.s.species": katydid, "evolve.population": 4, "evolve.episodes": 1}
    changes |= {"run.seconds": 0.5, "task.reward.food_s": 1, "evolve.test_episodes": 2}
    result = evolve("critters", settings=changes, generations=1, seed=1, out=tmp_path / "out")
    assert load_scenario("critters", changes, brain=result.champion).world.high_hz > 13_000
    assert load_scenario("critters", changes, brain="relay").world.high_hz == 6400


def test_a_chooser_reads_her_ears_often_enough_for_the_pulse_rate_that_she_is_given():
    def rates_hz(**more):
        faster = TREEFROGS | {HER + "parameters.best_pulse_hz": 60} | more
        scenario = load_scenario("chorus", faster)
        return scenario.animals["females"].activation_hz, scenario.world.tick_hz

    assert rates_hz() == (400, 400)
    assert rates_hz(**{HER + "activation_hz": 100}) == (100, 200)
    assert rates_hz(**{"world.tick_hz": 250}) == (250, 250)
    assert rates_hz(**{HER + "parameters.best_pulse_hz": 30}) == (200, 200)


def test_a_rule_that_moves_has_a_body_that_can():
    class Restless(Behaviour):
        def step(self, senses, actions):
            actions.speed = 1

    def gait(**own):
        changes = {HIM + key: value for key, value in own.items()}
        return load_scenario("chorus", changes).animals["males"].body.gait

    assert gait(behaviour=Restless) == "hop"
    assert gait(behaviour=Restless, body={"gait": "still"}) == gait() == "still"
    assert gait(behaviour="territorial") == "still"


@pytest.mark.parametrize("others", [0, 4], ids=["alone", "among callers on the ground"])
def test_females_find_perched_males(others):
    perched = PEEPERS | {HIM + "height_m": 1.5, HER + "wants": ["males"]}
    perched |= {"animals.others": {"species": "bullfrog", "count": others}, "run.seconds": 120}
    assert chose(perched, "right_choices") > 0.85
    assert chose(perched | {HER + "deaf": True}, "right_choices") < 0.15


def test_females_under_a_high_perch_choose_only_a_caller_that_they_follow():
    high = {HIM + "height_m": 4, "run.seconds": 240}
    assert chose(high | PEEPERS) > 0.6
    assert chose(high | {HER + "deaf": True}) == 0
    lost = {HER + "deaf": True, HER + "parameters.cruise": 1, "run.seconds": 240}
    assert chose(lost | {HIM + "height_m": 2}) < chose(lost) + 0.15
    peepers = {"species": "spring-peeper", "count": 4, "height_m": 4}
    assert chose({"animals.peepers": peepers, HER + "wants": ["males"]}, "right_choices") > 0.85
