"""A reward that nobody can earn, and a cue that its level gives away, are named."""

import pytest

from tungara.agents.animal import TALLIES
from tungara.core.files import built_in
from tungara.envs import World, load_scenario
from tungara.envs.checks.task import task_notes, vain_tallies
from tungara.envs.checks.world import world_notes
from tungara.envs.config.loading import SCENARIO_FOLDER


@pytest.mark.parametrize("name", built_in(SCENARIO_FOLDER))
def test_no_built_in_task_draws_a_note_and_no_tally_that_rises_is_called_vain(name):
    world = World(load_scenario(name, {"run.seed": 1, "run.worlds": 2}), threads=1)
    assert not list(task_notes(world))
    world.advance(min(world.scenario.ticks, round(30 * world.ear.tick_hz)))
    for group in world.scenario.animals:
        tallies = world.tallies[:, world.cohorts[group].numbers]
        risen = [tally for tally in TALLIES if tallies[tally].any()]
        assert not list(vain_tallies(world, "reward", risen, [group]))


@pytest.mark.parametrize(
    ("name", "tally", "why"),
    [
        ("forage", "chosen", "no chooser"),
        ("forage", "caught", "no predator"),
        ("forage", "offspring", "no life"),
        ("forage", "right", "no cues"),
        ("forage", "approach_m", "`reaches`"),
        ("forage", "challenges", "not territorial"),
        ("pulse", "food_s", "food.patches"),
        ("pulse", "distance_m", "still"),
        ("pulse", "calls", "no voice"),
    ],
)
def test_a_reward_that_nobody_can_earn_is_named(name, tally, why):
    (note,) = world_notes(World(load_scenario(name, {f"task.reward.{tally}": 1})))
    assert note.startswith(f"task.reward: {tally} is always 0")
    assert why in note


def test_a_trill_too_fast_for_its_gaps_to_count_is_named_until_its_level_is_mended():
    fast = {"speakers.fast.call.notes.trill.pulse_hz": 50}
    (note,) = world_notes(World(load_scenario("pulse", fast)))
    assert note.startswith("speakers.fast is")
    mend = {"speakers.fast.call.notes.trill.level_db": -float(note.split()[2])}
    assert not world_notes(World(load_scenario("pulse", fast | mend)))
