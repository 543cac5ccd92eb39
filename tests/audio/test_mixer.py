import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from tungara.audio import (
    Call,
    Ear,
    LoopedRecording,
    Medium,
    Mixer,
    PinkNoise,
    Recording,
    Utterance,
    to_db,
    to_power,
)
from tungara.audio.frames import FRAME, MICROPHONE, SILENT, TONE
from tungara.audio.levels import REFERENCE_PA
from tungara.core.errors import InputError

SR = 44100
WATER = Medium(26, 80, "water")


def utterance(**note):
    return Utterance(Call(notes={"note": note}), 1)


SWEEP = utterance(duration_s=0.3, pitch_hz=900, end_hz=400, harmonics=[1, 0.3, 0.2])
STEADY = utterance(duration_s=0.3, pitch_hz=1000)


def script(ticks, sources, sound=0, level_db=80, pitch_hz=1000):
    """Sources at the origin, which all start at once."""
    frames = np.zeros((ticks, sources), FRAME)
    frames["sound"], frames["tempo"], frames["pitch_hz"] = sound, 1, pitch_hz
    frames["power"], frames["at_ticks"] = to_power(level_db), np.arange(ticks)[:, None]
    return frames


def along_x(*distances_m):
    microphones = np.zeros(len(distances_m), MICROPHONE)
    microphones["x_m"] = distances_m
    return microphones


def mixer(frames, microphones, sounds=(SWEEP,), medium=WATER, **options):
    options = {"tick_hz": 200, "sr": SR, "reach_m": 60} | options
    return Mixer(sounds, medium, sources=frames.shape[1], channels=microphones.shape[-1], **options)


def mix(frames, microphones, *more, **options):
    return mixer(frames, microphones, *more, **options).mix(frames, microphones)


def level_db(y):
    return to_db(np.mean(np.square(y / REFERENCE_PA, dtype=float), axis=0))


def share_above(y, hz):
    """Of the power, in dB. A click spreads over all frequencies."""
    power = abs(np.fft.rfft(y * np.blackman(len(y)))) ** 2
    return 10 * np.log10(power[np.fft.rfftfreq(len(y), 1 / SR) > hz].sum() / power.sum())


@pytest.fixture
def hiss(tmp_path):
    y = np.random.default_rng(0).normal(0, 0.1, 4937)
    soundfile.write(tmp_path / "hiss.wav", y, 16000)
    return tmp_path / "hiss.wav"


@pytest.mark.parametrize("sound", [0, TONE])
def test_level_is_as_stated_at_half_a_metre_and_falls_6_db_a_doubling(sound):
    y = mix(script(60, 1, sound), along_x(0, 0.125, 0.25, 0.5, 1, 2, 4, 8), [STEADY])
    expected = [93.98, 92.04, 86.02, 80, 73.98, 67.96, 61.94, 55.92]
    assert level_db(y[2205:11025]) == pytest.approx(expected, abs=0.1)


@pytest.mark.parametrize("distance_m", [0.15, 0.5, 3.217, 40])
def test_delay_is_distance_over_speed_to_a_fraction_of_a_sample(distance_m, hiss):
    sound = Recording(hiss)
    y = mix(script(100, 1), along_x(distance_m), [sound])[:, 0]
    cross = np.fft.rfft(y, 2**15) * np.fft.rfft(sound.waveform(SR), 2**15).conj()
    lag = np.fft.irfft(cross, 2**20).argmax() / 32
    assert lag == pytest.approx(distance_m / WATER.speed_m_per_s * SR, abs=0.05)


@pytest.mark.parametrize("count", [2, 3, 16])
@pytest.mark.parametrize("kind", ["sweep", "steady", "tone", "recording"])
def test_equal_sources_add_in_power(kind, count, hiss):
    sounds = [{"steady": STEADY, "recording": Recording(hiss)}.get(kind, SWEEP)]
    for seed in range(3):
        one, many = (
            level_db(
                mix(script(70, n, TONE if kind == "tone" else 0), along_x(2), sounds, seed=seed)
            )
            for n in (1, count)
        )
        assert many - one == pytest.approx(10 * np.log10(count), abs=0.1)


@pytest.mark.parametrize("lag_ticks", [0, 1])
def test_calls_that_overlap_out_of_step_add_in_power_on_average(lag_ticks):
    frames = script(8000, 2)
    frames["at_ticks"] = (np.arange(8000)[:, None] + [0, lag_ticks]) % 10
    frames["x_m"] = 0, 0.087  # a quarter of a wavelength
    sounds = [utterance(duration_s=0.045, pitch_hz=1000)]
    one, two = (level_db(mix(frames[:, :n], along_x(30), sounds, sr=8000)) for n in (1, 2))
    assert two - one == pytest.approx(3, abs=0.4)


@pytest.mark.parametrize("sr", [16000, 44100, 96000])
@pytest.mark.parametrize("heights_m", [(0, 0), (0.3, 1.5)])
@pytest.mark.parametrize("ground", ["water", "grass", "forest"])
def test_each_frequency_loses_what_the_medium_says(ground, heights_m, sr):
    medium, along_m = Medium(15, 40, ground, reverberation_s=0), np.array([0.5, 1.3, 8, 55])
    options = {"sr": sr, "heights_m": heights_m[0], "microphone_heights_m": heights_m[1]}
    distances_m, pitches_hz = np.hypot(along_m, np.ptp(heights_m)), [200, 1000, 3000, 6400]
    frames = script(80, 4, TONE, 80, pitches_hz)
    y = mix(frames, along_x(*along_m), [], medium, **options)[-sr // 5 :]
    pressures = abs(np.fft.rfft(y, axis=0)[np.floor_divide(pitches_hz, 5)]).T * 2**0.5 / len(y)
    expected = 80 - 20 * np.log10(distances_m / 0.5)[:, None]
    loss_db = medium.loss_db(distances_m, pitches_hz, *heights_m)
    misses_db = abs(20 * np.log10(pressures / REFERENCE_PA) - expected + loss_db)
    bound_db = np.where(loss_db > 25, 2, 0.5) if medium.reflects(heights_m[0]) else 0.2
    np.testing.assert_array_less(misses_db, bound_db)


def test_a_directional_microphone_favours_what_it_faces():
    microphones = along_x(2, 2, 2)
    microphones["facing"], microphones["directionality"] = (np.pi, np.pi / 2, 0), 0.5
    levels = level_db(mix(script(60, 1, TONE), microphones)[4410:])
    assert levels - 67.96 == pytest.approx(to_db([1.5, 1, 0.5]), abs=0.05)


@pytest.mark.parametrize("mover", ["source", "microphone"])
def test_movement_shifts_pitch_and_does_not_click(mover):
    frames, microphones = script(200, 1, TONE, 80, 3000), np.tile(along_x(10), (200, 1))
    closed_m = np.arange(200) / 200 * 3.47  # at 1% of the speed of sound
    if mover == "source":
        frames["x_m"][:, 0] = closed_m
    else:
        microphones["x_m"][:, 0] -= closed_m
    y = mix(frames, microphones)[4410:, 0]
    assert abs(np.fft.rfft(y, SR)).argmax() == pytest.approx(3030, abs=1)
    assert share_above(y, 3500) < -50


@pytest.mark.parametrize("sound", [0, TONE])
def test_cuts_and_jumps_in_level_do_not_click(sound):
    frames = script(60, 1, sound)
    frames["sound"][20:27] = SILENT
    frames["power"][35:] *= 10
    assert share_above(mix(frames, along_x(1), [STEADY])[:, 0], 5000) < -70


def test_a_tone_glides_between_pitches_and_never_aliases():
    frames = script(100, 1, TONE)
    frames["pitch_hz"][1::2] = 1300
    assert share_above(mix(frames, along_x(1))[:, 0], 4000) < -70
    assert not mix(script(20, 1, TONE, 80, 30000), along_x(1)).any()


def test_tempo_shortens_a_call_and_keeps_its_pitch():
    frames = script(80, 1)
    frames["tempo"] = 2
    y = mix(frames, along_x(0.5), [STEADY])[:, 0]
    assert np.flatnonzero(abs(y) > 1e-3)[-1] / SR == pytest.approx(0.1515, abs=0.001)
    assert abs(np.fft.rfft(y, SR)).argmax() == 1000


def test_the_mixed_waveform_has_the_sounds_bands():
    ear, distance_m = Ear(), WATER.speed_m_per_s / 100  # two ticks away
    heard = ear.power(mix(script(80, 1), along_x(distance_m))[:, 0], SR)[2:62]
    expected = SWEEP.bands(ear)[:60] * to_power(80) * (0.5 / distance_m) ** 2
    heard, expected = (to_db(p.reshape(6, 10, 16).mean(axis=1)) for p in (heard, expected))
    assert abs(heard - expected)[expected > expected.max() - 30].max() < 0.3


def test_pink_noise_has_its_bands_and_differs_between_channels():
    ear, noise = Ear(), PinkNoise(200, 6400)
    y = mix(script(4000, 0), along_x(0, 0), noise=noise, noise_db=50)
    assert level_db(y) == pytest.approx([50, 50], abs=0.1)
    assert abs(np.corrcoef(y.T)[0, 1]) < 0.02
    heard = to_db(ear.power(y[:, 0], SR).mean(axis=0))
    assert heard == pytest.approx(50 + to_db(noise.bands(ear)[0]), abs=0.4)


@pytest.mark.parametrize(("sr", "tick_hz"), [(22050, 200), (48000, 77.7)])
def test_a_loop_keeps_step_with_its_bands(sr, tick_hz, tmp_path):
    time_s = np.arange(4937) / 16000
    soundfile.write(tmp_path / "hum.wav", np.sin(9000 * time_s) * np.sin(30 * time_s) ** 2, 16000)
    ear, noise = Ear(tick_hz=tick_hz), LoopedRecording(tmp_path / "hum.wav")
    bands = noise.bands(ear).sum(axis=1)
    frames = script(100 * len(bands), 0)
    y = mix(frames, along_x(0, 5), noise=noise, noise_db=50, sr=sr, tick_hz=tick_hz)
    assert np.array_equal(y[:, 0], y[:, 1])
    assert level_db(y[:, 0]) == pytest.approx(50, abs=0.05)
    last = ear.power(y[:, 0], sr).sum(axis=1)[-len(bands) :]
    assert last / to_power(50) == pytest.approx(bands, abs=0.05)


@settings(max_examples=25)
@given(
    seed=st.integers(0, 1000),
    tick_hz=st.sampled_from([9, 200, 333.3, 8000]),
    sr=st.sampled_from([8000, 44100]),
    reach_m=st.sampled_from([0, 2, 30]),
    cuts=st.lists(st.integers(0, 60), max_size=12),
    ground=st.sampled_from(["water", "forest"]),
)
def test_chunks_do_not_change_the_samples(seed, tick_hz, sr, reach_m, cuts, ground):
    rng = np.random.default_rng(seed)
    frames, microphones = script(60, 4), np.tile(along_x(0, 3), (60, 1))
    frames["sound"] = rng.integers(TONE, 2, (12, 4)).repeat(5, axis=0)
    frames["at_ticks"] %= 20
    for name, low, high in (("power", 0, 1e8), ("pitch_hz", 0, 5000), ("x_m", -2, 2)):
        frames[name] = rng.uniform(low, high, (20, 4)).repeat(3, axis=0)
    frames["x_m"][:, 0] = 0
    microphones["y_m"][30:, 1] = 50
    options = {"sr": sr, "tick_hz": tick_hz, "reach_m": reach_m, "noise": PinkNoise(100, 3000)}
    options["medium"] = Medium(ground=ground)
    whole = mix(frames, microphones, [SWEEP, STEADY], **options)
    chunked = mixer(frames, microphones, [SWEEP, STEADY], **options)
    chunks = zip(np.split(frames, sorted(cuts)), np.split(microphones, sorted(cuts)), strict=True)
    assert np.array_equal(np.concatenate([chunked.mix(*chunk) for chunk in chunks]), whole)
    assert np.isfinite(whole).all()


def test_a_distant_call_arrives_whole_after_its_source_is_silent():
    frames = script(300, 1)
    frames["sound"][60:] = SILENT
    near, far = level_db(mix(frames, along_x(0.5, 200), [STEADY], reach_m=200))
    assert near - far == pytest.approx(52.04 + WATER.loss_db(200, 1000).item(), abs=0.1)


@pytest.mark.parametrize(
    ("field", "value"),
    [("sound", 1), ("sound", -3), ("x_m", np.nan), ("power", -1), ("tempo", 0), ("at_ticks", -1)],
)
def test_a_bad_frame_is_refused(field, value):
    frames = script(5, 1)
    frames[field][3] = value
    with pytest.raises(InputError, match="position" if field == "x_m" else field):
        mix(frames, along_x(1))


def test_a_mix_too_large_for_memory_is_refused():
    with pytest.raises(InputError, match="GB"):
        mixer(script(1, 10_000), along_x(1), reach_m=5000)
