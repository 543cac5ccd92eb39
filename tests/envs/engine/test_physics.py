"""Sound, as the animals' ears report it and as audio.wav holds it."""

from pathlib import Path

import numpy as np
import pytest
import soundfile

from tungara.audio import Ear
from tungara.audio.levels import to_db, to_power
from tungara.audio.propagation import Medium
from tungara.envs import World, load_scenario

from .listening import PERFECT_EARS, caller, speaker


def steady_db(power):
    return to_db(power[:, 100:190].sum(-1).mean(-1))


@pytest.mark.parametrize("activation_hz", [100, 60, 50, 7])
def test_slow_ears_read_the_mean_of_what_fast_ears_read(activation_hz):
    """Both stand at one place, in the far corner from the callers."""
    ears = {"species": "critter", "positions_m": [[0, 0]] * 2, "ears": PERFECT_EARS}
    ears |= {"activation_hz": {"each": [200, activation_hz]}, "body.gait": "still"}
    settings = {f"animals.ears.{key}": value for key, value in ears.items()}
    settings |= {"animals.ears.brain.actions": ["answer"], "animals.males.centre_m": [10, 10]}
    world = World(load_scenario("chorus", settings | {"run.seed": 1}))
    since, readings = [], 0
    for _ in range(300):
        world.advance(1)
        fast, slow = to_power(world.ears_db[0, -2:])
        since.append(fast)
        if world.tallies["activations"][0, -1] > readings:
            np.testing.assert_allclose(to_db(slow), to_db(np.mean(since, axis=0)), atol=0.02)
            since, readings = [], readings + 1
    assert readings == int(1.5 * activation_hz)


@pytest.mark.parametrize("bands", [1, 16, 40])
def test_level_falls_6_db_for_each_doubling_of_distance(listen, tone, bands):
    points = [[1 + metres, 10] for metres in (0.5, 1, 2, 4, 8, 16)]
    settings = speaker("s", [1, 10], file=tone(800), level_db=84) | {"world.bands": bands}
    for power in listen(points, settings):
        np.testing.assert_allclose(np.diff(steady_db(power)), -6.02, atol=0.15)
        assert steady_db(power)[0] == pytest.approx(84, abs=0.5)


@pytest.mark.parametrize("temperature_c", [5, 26])
@pytest.mark.filterwarnings("ignore:.*no q10", "ignore:world.temperature_c")
def test_delay_is_distance_over_the_speed_of_sound(listen, tone, temperature_c):
    metres = np.array([1, 2.3, 10, 33.3, 70])
    settings = speaker("s", [1, 10], file=tone(2000, 0.05), start_s=0.1, plays=1)
    points = [[1 + each, 10] for each in metres]
    for power in listen(points, settings | {"world.temperature_c": temperature_c}):
        energy = power.sum(-1)
        arrival_s = energy @ np.arange(200) / energy.sum(-1) / 200
        expected_s = (metres - metres[0]) / (331.3 * np.sqrt(1 + temperature_c / 273.15))
        np.testing.assert_allclose(arrival_s - arrival_s[0], expected_s, atol=2e-4)


def test_two_equal_incoherent_sources_are_3_db_up(listen, tmp_path):
    for seed in 0, 1:
        hiss = np.random.default_rng(seed).normal(0, 0.1, 16_000)
        soundfile.write(tmp_path / f"{seed}.wav", hiss, 16_000)
    one = speaker("a", [6, 10], file=tmp_path / "0.wav")
    two = one | speaker("b", [14, 10], file=tmp_path / "1.wav")
    for alone, together in zip(listen([[10, 10]], one), listen([[10, 10]], two), strict=True):
        assert steady_db(together) - steady_db(alone) == pytest.approx(3.01, abs=0.3)


@pytest.mark.parametrize("ground", ["grass", "forest"])
def test_land_takes_what_the_medium_says(listen, tone, ground):
    settings = speaker("s", [1, 10], file=tone(3200), level_db=110)
    settings |= {"world.ground": ground, "world.reverberation_s": 0}
    metres = np.array([1, 4, 30, 70])
    loss_db = Medium(ground=ground, reverberation_s=0).loss_db(metres, 3200)[:, 0]
    for power in listen([[1 + each, 10] for each in metres], settings):
        expected = 110 - 20 * np.log10(metres / 0.5) - loss_db
        np.testing.assert_allclose(steady_db(power), expected, atol=0.6)


BABBLER = Path(__file__).with_name("babbler.toml")
SOURCES = {
    "tungara": caller("tungara-male", [3, 8], **{"call.notes.chuck.repeats": [1, 1, 1, 1]}),
    "faster and larger": caller("gray-treefrog", [3, 8], tempo=1.2, size=1.1, period_s=1.5),
    "cricket far away": caller("field-cricket", [60, 2]),
    "two pitches": caller("bullfrog", [3, 8], period_s=1) | caller("field-cricket", [12, 15]),
    "free voice": caller("critter", [3, 8], **{"brain.file": "oscillator"}),
    "low free voice": caller("critter", [3, 8], pitch=0.25, **{"brain.file": "oscillator"}),
    "babbling": caller("critter", [3, 8], **{"brain.file": BABBLER}),
    "moving": caller("critter", [9, 9], **{"brain.file": BABBLER})
    | {"animals.critter.body.gait": "walk"},
}


@pytest.mark.parametrize("sources", SOURCES.values(), ids=SOURCES)
def test_the_world_and_the_waveform_agree_in_every_band(listen, sources):
    heard, mixed = (
        to_db(power[0].reshape(-1, 10, 16).mean(1)) for power in listen([[10, 10]], sources, 8)
    )
    loud = np.maximum(heard, mixed) > heard.max() - 20
    assert heard.max() > 20
    assert loud.sum() > 50
    assert np.mean(abs(heard - mixed)[loud] < 2) >= 0.95


@pytest.mark.parametrize("from_file", [False, True])
def test_noise_agrees_in_its_long_run_mean(listen, tmp_path, from_file):
    settings = {"world.noise_db": 55}
    if from_file:
        rumble = np.random.default_rng(0).normal(0, 0.1, (30_000, 2))
        soundfile.write(tmp_path / "road.flac", rumble, 12_000)
        settings["world.noise_file"] = tmp_path / "road.flac"
    heard, mixed = (power[0].mean(0) for power in listen([[10, 10]], settings, 10))
    np.testing.assert_allclose(to_db(heard), to_db(mixed), atol=0.6)
    assert to_db(heard.sum()) == pytest.approx(55, abs=0.7)


@pytest.mark.parametrize(("hz", "more_db"), [(250, 8.6), (1000, 0), (2000, -1.2)])
def test_noise_in_db_a_is_louder_by_the_standards_weighting(listen, tmp_path, hz, more_db):
    soundfile.write(tmp_path / "hum.wav", np.sin(np.arange(16_000) * np.pi * hz / 8000) / 2, 16_000)
    noise = {"world.noise_file": tmp_path / "hum.wav", "world.noise_db": 60}
    plain, metered = (listen([[1, 1]], noise | {"world.noise_weighting": w}) for w in "ZA")
    for unweighted, weighted in zip(plain, metered, strict=True):
        assert steady_db(weighted) - steady_db(unweighted) == pytest.approx(more_db, abs=0.15)


@pytest.fixture
def ears_db(write, tone):
    """What a listener at [10, 10], facing +x, makes of an 84 dB tone."""

    def ears_db(position_m, hz=800, **own):
        own = {"species": "critter", "positions_m": [[10, 10]], "heading_deg": 0} | own
        own = {"body.gait": "still", "brain.actions": ["answer"], "ears.jitter_db": 0} | own
        settings = {f"animals.it.{key}": value for key, value in own.items()}
        settings |= speaker("s", position_m, file=tone(hz), level_db=84)
        world = World(load_scenario(write("[world]"), settings))
        world.advance(100)
        return world.ears_db[0, 0, :, abs(Ear().centres_hz - hz).argmin()]

    return ears_db


def test_the_nearer_ear_hears_more(ears_db):
    assert np.subtract(*ears_db([10, 12])) == pytest.approx(6, abs=0.05)
    assert np.subtract(*ears_db([10, 8], **{"ears.side_db": 3})) == pytest.approx(-3, abs=0.05)
    assert np.subtract(*ears_db([12, 10])) == pytest.approx(0, abs=0.05)


def test_what_is_under_the_tuned_threshold_is_not_heard(ears_db):
    tuned = {"ears.threshold_db": 40, "ears.tuning": [[800, 0], [3200, 40]]}
    assert ears_db([12, 10], 800, **tuned) == pytest.approx(ears_db([12, 10], 800), abs=0.01)
    assert ears_db([12, 10], 3200, **tuned) == pytest.approx(80)
    assert (ears_db([12, 10], 3200) < 75).all()


def test_the_deaf_and_the_muted_hear_no_others(ears_db):
    assert (ears_db([12, 10]) > 60).all()
    assert ears_db([12, 10], deaf=True) == pytest.approx(30)
    assert ears_db([12, 10], channel="muted") == pytest.approx(30)


@pytest.mark.parametrize("channel", ["intact", "muted", "replayed"])
def test_an_animal_hears_its_own_voice(write, channel):
    own = {"brain.file": "oscillator", "ears.self_db": -10, "ears.threshold_db": 0}
    world = World(
        load_scenario(write("[world]"), caller("critter", [5, 5], channel=channel, **own))
    )
    levels = []
    for _ in range(50):
        world.advance(4)
        levels.append(to_db(to_power(world.ears_db[0, 0]).mean(0).sum()))
    assert max(levels) == pytest.approx(75 - 10, abs=1)
