"""Heights, reflection, reverberation and weather, at the ears and in audio.wav."""

import numpy as np
import pytest
import soundfile
from scipy.optimize import least_squares
from scipy.signal import correlate, hilbert, welch

from tungara.audio.levels import to_db
from tungara.core.errors import InputError
from tungara.envs import World, load_scenario
from tungara.envs.snapshots import restore, snapshot
from tungara.sims import run

from .listening import caller, speaker


@pytest.fixture
def hiss(tmp_path):
    soundfile.write(tmp_path / "hiss.wav", np.random.default_rng(0).normal(0, 0.1, 88_200), 44_100)
    return tmp_path / "hiss.wav"


@pytest.fixture
def record(write, tmp_path):
    def record(settings, seconds):
        settings = {"world.noise_db": -100} | settings
        done = run(
            write("[world]"),
            seconds=seconds,
            seed=1,
            audio=True,
            settings=settings,
            out=tmp_path / "out",
        )
        return *soundfile.read(done.folder / "audio.wav"), done.summary

    return record


def microphones(points_m):
    return {
        f"microphones.m{k}": {"position_m": [x, y], "height_m": z}
        for k, (x, y, z) in enumerate(points_m)
    }


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:world.temperature_c changes neither")
def test_audio_has_the_dip_over_grass(record, hiss):
    """Salomons 2001 gives -12.7 dB at 395 Hz; the air takes another 0.2 dB."""
    settings = {"world.size_m": [102, 2], "world.ground": "grass", "world.temperature_c": 20}
    settings |= speaker("s", [1, 1], file=hiss, height_m=2, level_db=90)
    y, sr, _ = record(settings | microphones([[101, 1, 2]]), 4.5)
    (hz, far), (_, played) = (
        welch(each, sr, nperseg=4410)
        for each in (y[-4 * sr :], np.tile(soundfile.read(hiss)[0], 2))
    )
    free_db = 90 - 20 * np.log10(100 / 0.5) + to_db(played / played.sum() / 10 * 20e-6**2 * 1e12)
    around = (hz >= 330) & (hz <= 460)
    curve = np.polynomial.Polynomial.fit(hz[around], (to_db(far * 1e12) - free_db)[around], 3)
    fine_hz = np.arange(330, 460)
    assert curve(fine_hz).min() == pytest.approx(-12.9, abs=0.8)
    assert fine_hz[curve(fine_hz).argmin()] == pytest.approx(395, rel=0.04)


def test_a_click_comes_twice_over_water(record, tmp_path):
    soundfile.write(tmp_path / "click.wav", np.pad(np.diff(np.hanning(12)), 200), 44_100)
    settings = speaker("s", [1, 1], file=tmp_path / "click.wav", height_m=3, plays=1)
    y, sr, summary = record(settings | microphones([[9, 1, 3]]), 0.1)
    envelope = abs(hilbert(y))
    first = envelope.argmax()
    second = first + 50 + envelope[first + 50 :].argmax()
    assert (second - first) / sr * summary["speed_of_sound_m_per_s"] == pytest.approx(2, abs=0.02)
    assert envelope[second] / envelope[first] == pytest.approx(8 / 10, abs=0.1)


@pytest.mark.parametrize("height_m", [pytest.param(0, marks=pytest.mark.slow), 0.4])
def test_six_microphones_locate_a_caller_over_water(record, height_m):
    points_m = np.array(
        [[2, 2, 1.5], [18, 2, 1], [18, 18, 2], [2, 18, 0.5], [10, 1, 3], [9, 19, 1]]
    )
    settings = caller("tungara-male", [7, 12], height_m=height_m) | {"world.noise_db": 30}
    y, sr, summary = record(settings | microphones(points_m.tolist()), 5)
    lags_s = (np.array([correlate(each, y[:, 0]).argmax() for each in y.T]) - len(y) + 1) / sr

    def misses_m(place_m):
        distances_m = np.linalg.norm(points_m - [*place_m, height_m], axis=1)
        return distances_m - distances_m[0] - lags_s * summary["speed_of_sound_m_per_s"]

    assert np.linalg.norm(least_squares(misses_m, [10, 10]).x - [7, 12]) < 0.1


PERCHED = {"height_m": 1.2}
SCENES = {
    "water": ({}, caller("tungara-male", [3, 8], height_m=0.3), 0.3),
    "along grass": ({"world.ground": "grass"}, caller("tungara-male", [3, 8]), 0),
    "over grass": ({"world.ground": "grass"}, caller("gray-treefrog", [3, 8], **PERCHED), 0),
    "forest": ({"world.ground": "forest"}, caller("gray-treefrog", [30, 8], **PERCHED), 1.5),
    "forest pool": ({"world.habitat": "forest"}, caller("tungara-male", [30, 8]), 0),
    "scrub": ({"world.habitat": "scrub"}, caller("field-cricket", [20, 8]), 0),
}


@pytest.mark.parametrize(
    "scene",
    [
        pytest.param(name, marks=[] if name == "along grass" else pytest.mark.slow)
        for name in SCENES
    ],
)
def test_ears_and_waveform_agree(listen, scene):
    world, source, height_m = SCENES[scene]
    settings = (
        world | source | {"animals.ears.height_m": height_m, "microphones.m0.height_m": height_m}
    )
    heard, mixed = (
        to_db(power[0].reshape(-1, 10, 16).mean(1)) for power in listen([[10, 10]], settings, 8)
    )
    loud = np.maximum(heard, mixed) > heard.max() - 20
    assert loud.sum() > 50
    assert np.mean(abs(heard - mixed)[loud] < 2) >= 0.95


@pytest.mark.slow
def test_a_pure_tone_is_as_loud_for_ears_as_in_the_waveform_all_through_the_ripple(listen, tone):
    points = [[x, 10] for x in np.linspace(5, 12, 12).tolist()]
    settings = speaker("s", [1, 10], file=tone(4000), height_m=1) | {"animals.ears.height_m": 1}
    settings |= {f"microphones.m{k}.height_m": 1 for k in range(12)} | {"world.size_m": [13, 11]}
    heard, mixed = (to_db(power[:, 100:].sum(-1).mean(-1)) for power in listen(points, settings))
    assert np.ptp(mixed + 20 * np.log10(np.array(points)[:, 0] - 1)) > 10
    # The tone's own clicks fill a null for the ears, at some 30 dB down.
    np.testing.assert_array_less(abs(heard - mixed), np.where(mixed > mixed.max() - 30, 2, 3))


def test_forest_fills_the_gaps_between_pulses_more_with_distance(listen):
    def gaps_db(settings):
        """(ears or microphones, near or far): the gaps' level beside the pulses'."""
        pulses = {"duration_s": 1, "pitch_hz": 2000, "pulse_hz": 20, "pulse_duty": 0.4}
        played = {"position_m": [1, 10], "call": {"notes": {"trill": pulses}}, "level_db": 100}
        settings |= {"speakers.s": played}
        power = np.sum(listen([[4, 10], [41, 10]], settings), axis=-1)[..., 100:200]
        cycle = power.reshape(2, 2, -1, 10).mean(2)
        return to_db(np.sort(cycle)[..., :3].mean(-1) / cycle.max(-1))

    assert gaps_db({}).max() < -25
    ears, microphones = gaps_db({"world.habitat": "forest"})
    assert ears[0] < -15 < -8 < ears[1]
    np.testing.assert_allclose(ears, microphones, atol=2)


def test_reverberation_comes_from_no_side_and_ends(write, tone):
    settings = {"world.habitat": "forest", "world.noise_db": -100}
    settings |= caller(
        "critter", [1, 1], heading_deg=0, activation_hz=200, **{"brain.actions": ["answer"]}
    )
    settings |= {"animals.critter.ears": {"jitter_db": 0, "threshold_db": -20}}
    world = World(
        load_scenario(
            write("[world]"), settings | speaker("s", [1, 15], file=tone(800, 0.2), plays=1)
        )
    )
    sides_db = []
    for ticks in 12, 60:
        world.advance(ticks)
        sides_db.append(np.subtract(*world.ears_db[0, 0].max(-1)))
    assert sides_db == pytest.approx([6, 0], abs=0.1)
    world.advance(300)
    assert not world.state.air.sounding.any()


@pytest.mark.parametrize(
    ("weather", "level_db"), [({"world.wind_m_per_s": 5}, None), ({"world.rain_mm_per_h": 10}, 53)]
)
def test_weather_is_noise_for_ears_and_microphones_alike(listen, weather, level_db):
    heard, mixed = (power[0] for power in listen([[10, 10]], weather | {"world.noise_db": 30}, 6))
    np.testing.assert_allclose(to_db(heard.mean(0)), to_db(mixed.mean(0)), atol=1.5)
    by_second = [to_db(each.reshape(6, -1).mean(1) * 16) for each in (heard, mixed)]
    np.testing.assert_allclose(*by_second, atol=1.5)
    assert by_second[0].min() > 40
    assert level_db is None or by_second[0] == pytest.approx(level_db, abs=1)


@pytest.mark.parametrize("count", [4, pytest.param(450, marks=pytest.mark.slow)])
def test_a_snapshot_holds_the_reverberation_and_the_gusts(write, count):
    settings = {"world.ground": "forest", "world.wind_m_per_s": 2, "run.seed": 1}
    settings |= {"animals.males": {"species": "tungara-male", "count": count, "layout": "random"}}
    whole, resumed = (World(load_scenario(write("[world]"), settings), threads=1) for _ in range(2))
    whole.advance(400)
    restore(resumed, snapshot(whole))
    for world in whole, resumed:
        world.advance(20)
    assert whole.state.air.emitted[-1].any()
    np.testing.assert_array_equal(whole.ears_db, resumed.ears_db)


def test_too_many_heights_are_refused(write):
    groups = {f"animals.g{k}": {"species": "critter", "height_m": k} for k in range(11)}
    with pytest.raises(InputError, match="limit is 100 pairs"):
        World(load_scenario(write("[world]"), groups))
