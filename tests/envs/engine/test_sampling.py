"""Whatever stands for a population of sounds is sampled by each world."""

import numpy as np
import pytest
import soundfile
import tomlkit

from tungara.audio.levels import to_db, to_power
from tungara.core.errors import InputError
from tungara.envs import Needs, World, load_scenario
from tungara.envs.engine.listening_only import record_sound
from tungara.envs.snapshots import restore, snapshot
from tungara.sims import run

SR = 16_000
LISTENER = """
[animals.ears]
species = "critter"
positions_m = [[10, 10]]
activation_hz = 200
body.gait = "still"
brain.actions = ["answer"]
ears = { threshold_db = -20, jitter_db = 0, side_db = 0 }
[microphones.there]
position_m = [10, 10]
[run]
seed = 1
"""


@pytest.fixture
def scene(write):
    return lambda settings: load_scenario(write(LISTENER), settings)


@pytest.fixture
def swell(tmp_path):
    """Four seconds of a tone that grows by 40 dB, so that its level tells the time."""
    t = np.arange(4 * SR) / SR
    soundfile.write(
        tmp_path / "swell.wav", 10 ** (t / 2 - 2) * np.sin(2000 * np.pi * t), SR, "FLOAT"
    )
    return tmp_path / "swell.wav"


@pytest.fixture(params=["noise", "speaker"])
def looped(request, swell):
    if request.param == "noise":
        return {"world.noise_file": swell, "world.noise_db": 70}
    played = {"file": str(swell), "position_m": [11, 10], "level_db": 76}
    return {"world.noise_db": -100, "speakers.road": played}


def heard_db(world, ticks=10):
    world.advance(ticks)
    return to_db(to_power(world.ears_db[:, 0, 0]).sum(-1))


def test_worlds_come_in_all_through_a_loop_whatever_the_batch(scene, looped):
    levels_db = heard_db(World(scene(looped | {"run.worlds": 200})))
    assert np.ptp(levels_db) > 37
    assert np.histogram(levels_db, 4)[0].min() > 30
    assert (heard_db(World(scene(looped | {"run.worlds": 3}))) == levels_db[:3]).all()


def test_each_episode_comes_in_anew_and_evolutions_shortcut_hears_the_same(scene, looped):
    world = World(scene(looped | {"run.worlds": 8}))
    first = heard_db(world)
    world.reset(np.arange(8))
    second = heard_db(world)
    assert np.ptp(first - second) > 10
    world.reset(np.arange(8))
    sound = np.zeros((8, 10, 2, 16), np.float32)
    record_sound(world.state, sound, 0, 8)
    np.testing.assert_allclose(to_db(sound[:, -1, 0].sum(-1)), second, atol=0.1)


@pytest.mark.parametrize("seed", [1, 2])
def test_the_soundtrack_has_what_world_0_heard(scene, looped, tmp_path, seed):
    scenario = scene(looped | {"run.seed": seed})
    folder = run(scenario, seconds=5, audio=True, out=tmp_path / "out").folder
    world = World(scenario)
    mixed = to_db(world.ear.power(*soundfile.read(folder / "audio.wav")).sum(-1))[19::20]
    assert np.median(abs([heard_db(world, 20)[0] for _ in mixed] - mixed)) < 0.3


@pytest.mark.parametrize(
    ("changes", "part_way"),
    [
        ({}, True),
        ({"period_s": 4.2}, True),
        ({"period_s": 10}, False),
        ({"period_s": 10, "random_start": True}, True),
        ({"plays": 1}, False),
        ({"random_start": False}, False),
    ],
)
def test_a_timed_playback_starts_at_its_start(scene, swell, changes, part_way):
    played = {"file": str(swell), "position_m": [11, 10], "start_s": 0.5} | changes
    world = World(scene({"speakers.s": played, "run.worlds": 8, "world.noise_db": -100}))
    assert heard_db(world, 100).max() < 0
    assert (np.ptp(heard_db(world)) > 1) == part_way


def test_speakers_with_one_period_stay_in_step(scene, swell):
    played = {"file": str(swell), "period_s": 4.2}
    settings = {"speakers.a": played, "speakers.b": played | {"start_s": 1}, "run.worlds": 6}
    results = World(scene(settings), Needs(events=True)).advance(2000)
    began, worlds = results.events["since_tick"], results.event_worlds
    for world in range(6):
        a, b = (began[(worlds == world) & (results.event_numbers == n)] for n in (1, 2))
        assert set(np.diff(a)) == {840}
        assert (b[0] - a[0]) % 840 == 200


def test_a_speaker_draws_among_all_the_marked_calls(scene, swell):
    spans_s = [[k / 10, k / 10 + 0.05] for k in range(40)]
    played = {"file": str(swell), "calls_s": spans_s, "period_s": 0.1}
    world = World(scene({"speakers.s": played, "run.worlds": 100}), Needs(events=True))
    assert np.bincount(world.advance(400).events["other"], minlength=40).min() > 25
    with pytest.raises(InputError, match="no sound from 5 to 6 s"):
        World(scene({"speakers.s": played | {"calls_s": [[5, 6]]}}))


def test_a_snapshot_from_before_loops_were_sampled_goes_on_where_it_was(scene, swell):
    scenario = scene({"world.noise_file": swell, "world.noise_db": 70})
    old, new = World(scenario), World(scenario)
    old.state.worlds["loop_ticks"] = 0
    old.advance(100)
    restore(new, {name: each for name, each in snapshot(old).items() if "loop_" not in name})
    assert heard_db(new) == heard_db(old)


def test_wider_ears_hear_the_same_noise(scene):
    usual, wide = World(scene({})), World(scene({"world.low_hz": 25, "world.bands": 25}))
    usual.advance(1), wide.advance(1)
    np.testing.assert_allclose(wide.ears_db[0, 0, 0, 11:], usual.ears_db[0, 0, 0, 2:], atol=0.5)


def test_a_run_saved_when_noise_followed_the_bands_keeps_its_noise(write):
    world = {"size_m": [9, 9], "tick_hz": 200, "motor_hz": 25, "life_hz": 2, "temperature_c": 26}
    world |= {"humidity_percent": 80, "ground": "water", "bank_m": 0, "noise_db": 30, "bands": 16}
    world |= {"noise_weighting": "Z", "low_hz": 80, "high_hz": 2560, "exact": False}
    saved = load_scenario(write(tomlkit.dumps({"world": world})), {"world.low_hz": 40}).world
    assert (saved.noise_hz, saved.noise_edges) == ((80, 2560), "sharp")
