import dataclasses

import numpy as np
import pytest
import soundfile

from tungara.agents.nets.recogniser import Recogniser
from tungara.core.errors import InputError
from tungara.envs import load_scenario
from tungara.sims import classify, train
from tungara.sims.recognition.ear_range import USUAL_HZ, ear_range
from tungara.sims.recognition.labels import Entry


def recording(path, sr, *callers, wind=0.0, seed=0):
    """Each caller is (pitch, seconds, amplitude), and calls six times."""
    rng = np.random.default_rng(seed)
    count = round(sr * max(18 * max(seconds for _, seconds, _ in callers), 1))
    gusts = np.fft.irfft(np.fft.rfft(rng.normal(size=count)) / (1 + np.arange(count // 2 + 1) / 50))
    gusts *= 10 ** np.interp(np.arange(count), np.linspace(0, count, 12), rng.random(12))
    y = rng.normal(0, 0.002, count) + wind * gusts / gusts.std()
    for number, (hz, seconds, amplitude) in enumerate(callers):
        t = np.arange(round(seconds * sr)) / sr
        call = (
            amplitude * np.hanning(len(t)) * np.sin(2 * np.pi * hz * t * (1 - 0.05 * t / seconds))
        )
        for start in (np.arange(6) + 0.2 + 0.3 * number) * count / 6:
            y[int(start) :][: len(call)] += call
    soundfile.write(path, y, sr, "FLOAT")
    return path


def range_for(tmp_path, *recordings, **options):
    paths = [recording(tmp_path / f"{n}.wav", *r, **options) for n, r in enumerate(recordings)]
    return ear_range([Entry(path, (path.stem,), "") for path in paths])


FROG = 2000, 0.2, 0.1


@pytest.mark.parametrize("seed", range(3))
def test_wind_does_not_move_the_usual_range(tmp_path, seed):
    assert range_for(tmp_path, (22_050, FROG), wind=0.5, seed=seed) == USUAL_HZ


@pytest.mark.parametrize(
    ("recordings", "calls_hz", "octaves"),
    [
        ([(256_000, (45_000, 0.005, 0.3))], [45_000], 3),
        ([(256_000, (45_000, 0.005, 0.03), (3000, 0.05, 0.3))], [3000, 45_000], 7),
        ([(500, (18, 2, 0.3))], [18], 4),
        ([(8000, (60, 0.5, 0.3))], [60], 5),
        ([(44_100, (14_000, 0.1, 0.5), FROG)], [2000, 14_000], 5.5),
        ([(8000, FROG), (96_000, (30_000, 0.02, 0.3))], [2000, 30_000], 6.5),
    ],
)
def test_the_range_holds_the_calls_and_little_else(tmp_path, recordings, calls_hz, octaves):
    low_hz, high_hz = range_for(tmp_path, *recordings)
    assert 1.2 * low_hz < min(calls_hz) <= max(calls_hz) < high_hz / 1.2
    assert np.log2(high_hz / low_hz) < octaves


def test_it_stops_where_one_labels_recordings_do(tmp_path):
    assert range_for(tmp_path, (8000, FROG), (48_000, FROG)) == (125, 3200)


@pytest.mark.slow
@pytest.mark.parametrize(("sr", "hz", "seconds"), [(256_000, 40_000, 0.005), (1000, 16, 2)])
def test_calls_beyond_human_hearing_are_learned(tmp_path, write, sr, hz, seconds):
    files = [
        recording(tmp_path / f"{n}.wav", sr, (hz * (1 + n % 2), seconds, 0.3), seed=n)
        for n in range(4)
    ]
    brain = train(write("file,label\n0.wav,low\n1.wav,high", "labels.csv")).brain
    assert [each.label for each in classify(brain, files[2:])] == ["low", "high"]


def test_a_file_whose_rate_cannot_hold_the_calls_is_not_called_empty(brain, tone):
    (found,) = classify(brain, tone(100, sr=500))
    assert "500 Hz, is too low for calls of gray-treefrog, spring-peeper, tungara" in found.fault
    with pytest.warns(UserWarning, match="4,000 Hz, is too low for calls of .*spring-peeper"):
        assert classify(brain, tone(100, sr=4000))[0].fault is None


def test_a_world_refuses_a_recogniser_for_ultrasound(brain, tmp_path):
    own = Recogniser.load(brain).brain
    dataclasses.replace(own, extras={**own.extras, "high_hz": 9e4}).save(tmp_path / "bats.npz")
    recogniser = {"file": str(tmp_path / "bats.npz"), "label": "spring-peeper"}
    with pytest.raises(InputError, match="hears 125 to 90,000 Hz, and a world carries only 20 to"):
        load_scenario("arena", {"animals.females.recogniser": recogniser})
