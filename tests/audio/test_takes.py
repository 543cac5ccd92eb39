"""A species whose call is real calls from a sound file."""

import shutil

import numpy as np
import pytest
import soundfile

from tungara.audio import Call, Ear, Utterance
from tungara.audio.levels import REFERENCE_PA, sounding_rms
from tungara.audio.pulses import amplitude_of, pulse_rate
from tungara.core.errors import InputError
from tungara.envs import load_scenario
from tungara.sims import run

SR = 22_050
SPANS_S = [[0, 1], [1, 1.6]]


def recorded(path, **note):
    notes = [Call(notes={"a": note | {"duration_s": end - start}}) for start, end in SPANS_S]
    y = np.concatenate([Utterance(call, 1).waveform(SR) for call in notes])
    soundfile.write(path, 0.5 * y / abs(y).max(), SR)
    return Call(file=str(path), spans_s=SPANS_S)


def peak_hz(y, sr):
    return np.fft.rfftfreq(8 * len(y), 1 / sr)[abs(np.fft.rfft(y, 8 * len(y))).argmax()]


@pytest.mark.parametrize(("pitch", "tempo"), [(1, 1), (1.03, 0.98), (1, 0.5), (1, 2), (1.9, 1)])
@pytest.mark.parametrize("pulse_hz", [12, 50])
def test_pitch_and_tempo_change_apart(tmp_path, pitch, tempo, pulse_hz):
    call = recorded(tmp_path / "a.wav", pitch_hz=2000, pulse_hz=pulse_hz)
    y = Utterance(call, 0, pitch, tempo).waveform(44_100)
    assert len(y) == round(44_100 / tempo)
    assert peak_hz(y, 44_100) == pytest.approx(2000 * pitch, abs=pulse_hz * tempo)
    assert pulse_rate(amplitude_of(y, 44_100), 300) == pytest.approx(pulse_hz * tempo, rel=0.03)
    assert sounding_rms(y, 44_100) == pytest.approx(REFERENCE_PA, rel=0.03)


def test_a_deep_voice_keeps_its_pitch_at_another_tempo(tmp_path):
    call = recorded(tmp_path / "a.wav", pitch_hz=115, harmonics=[0.1, 1, 0.7, 0.2, 0.3])
    assert peak_hz(Utterance(call, 0).waveform(SR, 0.6), SR) == pytest.approx(230, rel=0.01)


def test_the_waveform_at_a_tempo_has_the_bands_that_ears_get(tmp_path):
    sound, ear = Utterance(recorded(tmp_path / "a.wav", pitch_hz=900, end_hz=2500), 0), Ear()
    heard = sound.bands(ear)[:200].reshape(10, 20, -1).mean(axis=1)
    mixed = ear.power(sound.waveform(ear.sr, 1.25), ear.sr)[:160].reshape(10, 16, -1).mean(axis=1)
    loud = heard > 0.05 * heard.max()
    assert abs(10 * np.log10(mixed[loud] / heard[loud])).max() < 2


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"file": "a.wav"}, "go together"),
        ({"file": "a.wav", "spans_s": [[1, 0.5]]}, "a start and an end"),
        ({"file": "a.wav", "spans_s": [[0, 1]], "notes": {"a": {"pulse_hz": 9}}}, "no notes"),
        ({}, "at least one"),
    ],
)
def test_a_call_is_notes_or_a_file_with_spans(table, cause):
    with pytest.raises(ValueError, match=cause):
        Call(**table)


def test_a_span_beyond_its_file_is_named(tmp_path):
    file = recorded(tmp_path / "a.wav", pitch_hz=900).file
    with pytest.raises(InputError, match=r"a.wav: call.spans_s has 1 to 3 s, and the file lasts"):
        Utterance(Call(file=file, spans_s=[[1, 3]]), 0).waveform(SR)


@pytest.fixture
def species(tmp_path):
    (home := tmp_path / "home").mkdir()
    recorded(home / "calls.wav", pitch_hz=7500)
    (home / "frog.toml").write_text(
        f'behaviour = "resetter"\n[call]\nfile = "calls.wav"\nspans_s = {SPANS_S}\n'
        "band_hz = [7000, 8000]"
    )
    return home / "frog.toml"


def test_a_world_widens_to_a_calls_band_unless_it_states_its_own(species):
    def ends(**more):
        world = load_scenario("chorus", {"animals.males.species": species} | more).world
        return world.low_hz, world.high_hz

    assert ends() == (200, 8000)
    assert ends(**{"animals.males.pitch": 1.5}) == (200, 12_000)
    assert ends(**{"world.high_hz": 5000}) == (200, 5000)


def test_a_run_draws_each_call_and_its_folder_stands_alone(species, tmp_path):
    settings = {"animals.males.species": species, "animals.males.count": 1}
    settings |= {"animals.females.count": 0, "task": {}}
    run("chorus", settings=settings, seconds=30, seed=0, out=tmp_path / "first")
    shutil.rmtree(species.parent)
    run(tmp_path / "first" / "scenario.toml", out=tmp_path / "again")
    first, again = ((tmp_path / name / "calls.csv").read_text() for name in ("first", "again"))
    assert first == again
    calls = np.genfromtxt(first.splitlines(), delimiter=",", names=True)
    assert set((calls["end_s"] - calls["start_s"]).round(2)) == {0.6, 1}
    changed = {"animals.males.species": "spring-peeper"}
    assert not load_scenario(tmp_path / "first/scenario.toml", changed).animals["males"].call.file
