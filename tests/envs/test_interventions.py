import csv

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from tungara.core.errors import InputError
from tungara.envs import Needs, World, load_scenario
from tungara.envs.config.intervention_schema import Intervention
from tungara.envs.engine.events import CALL
from tungara.sims import run


def world_with(changes, scenario="chorus", **settings):
    settings = {"run.seed": 3, "interventions": changes} | settings
    return World(load_scenario(scenario, settings), Needs(events=True), threads=1)


def call_ticks(stretch, number):
    own = (stretch.event_numbers == number) & (stretch.events["kind"] == CALL)
    return stretch.events["tick"][own].tolist()


def test_a_removed_male_is_silent_until_he_is_put_back():
    changes = [{"time_s": 9, "who": 2, "present": True}, {"time_s": 1, "who": 2, "present": False}]
    ticks = np.array(call_ticks(world_with(changes).advance(6000), 2))
    assert not ((ticks >= 200) & (ticks < 1800)).any()
    assert (ticks >= 1800).any()


def test_deafened_females_choose_nobody():
    hearing, deaf = world_with([]), world_with([{"time_s": 0, "who": "females", "deaf": True}])
    for world in hearing, deaf:
        world.advance(8000)
    assert hearing.tallies["choices"].sum() > 2
    assert deaf.tallies["choices"].sum() == 0


def test_a_new_rate_is_the_same_as_being_born_with_it():
    changed = world_with([{"time_s": 0, "who": "critters", "activation_hz": 125}], "critters")
    born = world_with([], "critters", **{"animals.critters.activation_hz": 125})
    for world in changed, born:
        world.advance(400)
    assert (changed.tallies["activations"] == 250).all()
    assert (changed.positions_m == born.positions_m).all()


def test_a_steered_male_calls_only_when_told_until_he_is_let_go():
    changes = [
        {"time_s": 0, "who": 0, "steer": {}},
        {"time_s": 5, "who": 0, "steer": {"call": 1}},
        {"time_s": 5, "who": 0, "steer": {}},  # a key that is let go within the tick
        {"time_s": 10, "who": 0, "steer": False},
    ]
    first, *later = call_ticks(world_with(changes).advance(6000), 0)
    assert first == 1000
    assert min(later) >= 2000


def test_a_steered_critter_goes_where_it_is_sent():
    changes = [{"time_s": 0, "who": 0, "position_m": [6, 6], "steer": {"speed": 1}}]
    world = world_with(changes, "critters")
    heading = world.animals["body"]["heading"][0, 0]
    world.advance(400)
    east, north = world.positions_m[0, 0] - 6
    assert east * np.cos(heading) + north * np.sin(heading) > 1.5


def test_a_late_speaker_changes_nothing_before_it_comes_and_makes_up_no_plays():
    late = {"speakers.late.species": "tungara-male", "speakers.late.present": False}
    late["speakers.late.period_s"] = 2
    plain, world = (
        world_with([]),
        world_with([{"time_s": 10, "who": "late", "present": True}], **late),
    )
    assert world.advance(2000).events.tolist() == plain.advance(2000).events.tolist()
    assert call_ticks(world.advance(1000), 24) == [2000, 2400, 2800]


@given(cuts=st.lists(st.integers(0, 300), max_size=5))
def test_the_course_does_not_depend_on_how_the_ticks_are_cut(scripted, cuts):
    world, seeds, expected = scripted
    world.reset(seeds)
    for ticks in np.diff([0, *sorted(cuts), 300]):
        world.advance(int(ticks))
    assert (world.positions_m == expected).all()


@pytest.fixture(scope="module")
def scripted():
    changes = [
        {"time_s": 0.3, "who": 1, "activation_hz": 7},
        {"time_s": 0.5, "who": 2, "position_m": [3, 3]},
        {"time_s": 0.5, "who": "critters", "deaf": True},
    ]
    world = world_with(changes, "critters", **{"run.worlds": 2})
    world.advance(300)
    return world, world.state.worlds["seed"].copy(), world.positions_m.copy()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"who": "24", "deaf": True}, r"interventions\[1\].who: there is no animal 24"),
        ({"who": "male", "deaf": True}, "did you mean 'males'"),
        ({"who": 0}, "give position_m"),
        ({"who": 0, "position_m": [99, 1]}, "outside the world"),
        ({"who": 0, "activation_hz": 500}, "above the tick rate"),
        ({"who": 0, "steer": {"sped": 1}}, "did you mean 'speed'"),
        ({"who": "box", "deaf": True}, "is a speaker"),
    ],
)
def test_a_bad_intervention_is_named(change, message):
    with pytest.raises(InputError, match=message):
        world_with([{"time_s": 1} | change], **{"speakers.box.species": "bullfrog"})


def test_a_rate_cannot_be_raised_in_a_world_with_no_room_for_it():
    with pytest.raises(InputError, match="any_rate"):
        world_with([], "critters").intervene(Intervention(time_s=0, who=0, activation_hz=200))


def test_a_speaker_falls_silent_when_it_is_taken_out_and_plays_when_put_back(tmp_path):
    soundfile.write(tmp_path / "road.wav", np.random.default_rng(0).normal(0, 0.1, 240_000), 8000)
    moves = [{"time_s": time_s, "who": "road", "present": time_s > 1} for time_s in (1, 2)]
    road = {"file": str(tmp_path / "road.wav"), "position_m": [4, 2]}
    changes = {"speakers.road": road, "animals.males.count": 0, "interventions": moves}
    changes |= {"task": {}, "run.seconds": 3, "run.seed": 1}
    folder = run(load_scenario("chorus", changes), audio=True, out=tmp_path / "run").folder
    y, sr = soundfile.read(folder / "audio.wav")
    before, during, after = (y[round((k + 0.2) * sr) :][: sr // 2].std() for k in range(3))
    assert during < before / 10
    assert after == pytest.approx(before, rel=0.1)
    first = next(csv.DictReader((folder / "playbacks.csv").read_text().splitlines()))
    assert float(first["end_s"]) == 1


def test_a_living_group_comes_back_as_large_as_it_was_founded():
    moves = [{"time_s": time_s, "who": "critters", "present": time_s > 1} for time_s in (1, 3)]
    world = world_with(moves, "pond")
    world.advance(round(3.5 * world.ear.tick_hz))
    critters = world.cohorts["critters"]
    alive = world.ecology.individuals["alive"][0, critters.numbers].sum()
    assert alive == pytest.approx(critters.settings.founders, abs=5)
