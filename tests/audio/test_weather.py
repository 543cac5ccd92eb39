import numpy as np
import pytest
import soundfile

from tungara.audio import Ear, LoopedRecording, to_db
from tungara.audio.noise import MixedNoise, NoiseReader, PinkNoise
from tungara.audio.weather import Gusts, Rain, Wind

SR = 32_000


def waveform(noise, seconds, start=0, channels=1):
    y = np.zeros((seconds * SR, channels), np.float32)
    NoiseReader(noise.blocks(SR, 200, channels, 1, start), 0).add_to(y)
    return y


@pytest.mark.parametrize(
    "noise", [PinkNoise(200, 6400, soft=True), Wind(False), Wind(True), Rain(1), Rain(50)], ids=str
)
def test_bands_and_waveform_agree_in_the_long_run(noise):
    y = waveform(noise, 20)[:, 0]
    np.testing.assert_allclose(
        to_db(Ear().power(y, SR, exact=True).mean(0)), to_db(noise.bands(Ear())[0]), atol=1
    )
    assert to_db(np.mean((y / 20e-6) ** 2)) == pytest.approx(0, abs=0.5)


def test_soft_noise_goes_on_above_its_range():
    power = abs(np.fft.rfft(waveform(PinkNoise(200, 6400, soft=True), 2)[:, 0])) ** 2
    octaves_db = [to_db(power[2 * hz : 4 * hz].sum()) for hz in (1000, 7500)]
    assert octaves_db[0] - octaves_db[1] == pytest.approx(8.8, abs=1)


def test_gusts_come_at_the_same_times_in_bands_and_waveform_beside_a_loop(tmp_path):
    soundfile.write(tmp_path / "hum.wav", np.sin(np.arange(21_000) / 9) / 2, SR)
    loop, start = LoopedRecording(tmp_path / "hum.wav"), 10**9
    noise = MixedNoise([(loop, -20), (Gusts.beside(Wind(True), loop.ticks(200), 200), 0)])
    heard = noise.bands(Ear()).take(start + np.arange(4000), axis=0, mode="wrap")
    mixed = Ear().power(waveform(noise, 20, start)[:, 0], SR)
    heard_db, mixed_db = (to_db(each.reshape(40, -1).mean(1)) for each in (heard, mixed))
    assert np.ptp(heard_db) > 6
    np.testing.assert_allclose(heard_db, mixed_db, atol=1)


def test_light_rain_is_single_drops_and_differs_between_microphones():
    light, heavy = (waveform(Rain(mm_per_h), 3, channels=2) for mm_per_h in (0.5, 100))
    assert abs(light).max() / light.std() > 1.5 * abs(heavy).max() / heavy.std()
    assert abs(np.corrcoef(light.T)[0, 1]) < 0.05
