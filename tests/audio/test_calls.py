from importlib.resources import files

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import hilbert

from tungara.audio import Call, Ear, Utterance, to_db
from tungara.audio.levels import REFERENCE_PA, sounding_rms
from tungara.core.errors import InputError
from tungara.core.settings import read_toml, validate

SR = 44100
SPECIES = ["tungara-male", "japanese-treefrog", "gray-treefrog"]
SPECIES += ["spring-peeper", "bullfrog", "field-cricket"]


def species(name):
    path = files("tungara.agents") / "species" / f"{name}.toml"
    return validate(Call, read_toml(path)["call"], path)


def one_note(**note):
    return validate(Call, {"notes": {"a": {"duration_s": 0.5, "pitch_hz": 1000} | note}}, "f.toml")


def pitch_at(y, times_s):
    """The strongest frequency in the 20 ms around each time."""
    y = np.pad(y, 441)
    windows = [y[round(t * SR) :][:882] * np.hanning(882) for t in times_s]
    return abs(np.fft.rfft(windows, SR)).argmax(axis=1)


def count_pulses(y):
    return np.count_nonzero(np.diff(abs(hilbert(y)) > 0.5 * REFERENCE_PA, prepend=False)) // 2


def test_the_whine_follows_a_real_ones_pitch(data):
    real = np.genfromtxt(data / "tungara" / "whine-tracks.csv", delimiter=",", names=True)
    whine = Utterance(species("tungara-male"), 0).waveform(SR)
    assert pitch_at(whine, real["t_ms"] / 1000) == pytest.approx(real["f0_hz"], rel=0.08)


def test_chucks_leave_the_whine_as_it_was():
    call = species("tungara-male")
    assert call.variants() == [(0, 0.53), (1, 0.37), (2, 0.1)]
    whine, longest = (Utterance(call, chucks).waveform(SR) for chucks in (0, 7))
    assert np.array_equal(longest[: len(whine)], whine)
    assert (len(longest) - len(whine)) / SR == pytest.approx(7 * 0.047, abs=1e-4)


def test_a_fixed_count_is_the_only_variant():
    table = species("tungara-male").model_dump()
    table["notes"]["chuck"]["repeats"] = 3
    assert validate(Call, table, "f.toml").variants() == [(3, 1.0)]


@pytest.mark.parametrize("name", SPECIES)
def test_a_species_call_is_at_its_level_in_the_ear_and_does_not_click(name):
    call, ear = species(name), Ear()
    sound = Utterance(call, call.variants()[-1][0])
    y, bands = sound.waveform(SR) / REFERENCE_PA, sound.bands(ear)
    assert len(y) / SR == pytest.approx(sound.duration_s, abs=1e-4)
    assert to_db(sounding_rms(y, SR) ** 2) == pytest.approx(0, abs=0.3)
    assert to_db(bands.sum() / 200 / (y @ y / SR)) == pytest.approx(0, abs=0.5)
    assert bands[-1].sum() < 1e-5
    spectrum = abs(np.fft.rfft(y, 2 * SR)) ** 2
    assert spectrum[20_000:].sum() < 1e-6 * spectrum.sum()


@pytest.mark.parametrize(
    ("note", "middle_hz"),
    [
        ({"end_hz": 4000}, 2000),
        ({"end_hz": 4000, "sweep": "linear"}, 2500),
        ({"end_hz": 500, "time_constant_s": 0.25}, 684),
        ({"pitch_hz": [[0, 500], [0.4, 3000], [0.6, 3000], [1, 500]]}, 3000),
        ({"harmonics": [0.1, 0, 1]}, 3000),
    ],
)
def test_pitch_follows_the_sweep(note, middle_hz):
    y = Utterance(one_note(**note), 1).waveform(SR)
    assert pitch_at(y, [0.25]) == pytest.approx(middle_hz, rel=0.005)


@given(pitch=st.floats(0.5, 2), tempo=st.floats(0.5, 2), faster=st.floats(0.5, 2))
def test_pitch_and_tempo_are_independent(pitch, tempo, faster):
    y = Utterance(one_note(pulse_hz=10), 1, pitch, tempo).waveform(SR, faster)
    assert len(y) / SR == pytest.approx(0.5 / tempo / faster, abs=1e-4)
    assert pitch_at(y, [0.025 / tempo / faster]) == pytest.approx(1000 * pitch, rel=0.01)
    assert count_pulses(y) == 5
    assert to_db((sounding_rms(y, SR) / REFERENCE_PA) ** 2) == pytest.approx(0, abs=0.2)


def test_envelope_points_and_relative_level_scale_the_amplitude():
    shaped = one_note(envelope=[[0.4, 1], [0.6, 0.25]], level_db=-6)
    y = Utterance(shaped, 1).waveform(SR)
    assert y[2205:6615].std() / y[-6615:-2205].std() == pytest.approx(4, rel=0.01)
    assert sounding_rms(y, SR) / REFERENCE_PA == pytest.approx(0.5, rel=0.02)


def test_a_reversed_whine_rises():
    y = Utterance(species("tungara-male"), 0, reverse=True).waveform(SR)
    assert (np.diff(pitch_at(y, [0.05, 0.15, 0.3])) > 0).all()


def test_harmonics_past_nyquist_are_dropped_and_the_rest_are_no_louder():
    y = Utterance(one_note(pitch_hz=3000, harmonics=[1, 1]), 1).waveform(8000)
    spectrum = abs(np.fft.rfft(y, 8000))
    assert spectrum[2000] < 1e-3 * spectrum[3000]
    assert sounding_rms(y, 8000) / REFERENCE_PA == pytest.approx(0.5**0.5, rel=0.02)


@pytest.mark.parametrize(
    ("note", "cause"),
    [
        ({"pich_hz": 1}, "did you mean 'pitch_hz'"),
        ({"duration_s": float("nan")}, "notes.a.duration_s"),
        ({"repeats": -1}, "notes.a.repeats"),
        ({"repeats": [0, 0]}, "all 0"),
        ({"repeats": [1, 1]}, "no notes"),
        ({"repeats": 1000}, "limit is 60 s"),
        ({"harmonics": [0]}, "all 0"),
        ({"envelope": [[1, 1], [0, 1]]}, "larger than the last"),
        ({"pitch_hz": [[0, 500], [1, 600]], "end_hz": 700}, "remove 'end_hz'"),
        ({"time_constant_s": 0.1}, "needs 'end_hz'"),
        ({"pulse_duty": 0.3}, "needs 'pulse_hz'"),
    ],
)
def test_a_bad_note_names_the_cause(note, cause):
    with pytest.raises(InputError, match=cause):
        one_note(**note)


def test_only_one_note_may_have_weights():
    note = {"duration_s": 0.1, "pitch_hz": 500, "repeats": [0, 1]}
    with pytest.raises(InputError, match="only one note"):
        validate(Call, {"notes": {"a": note, "b": note}}, "f.toml")


def test_a_noisy_note_has_its_level_and_is_one_sound_at_any_sample_rate():
    note = {
        "duration_s": 0.5,
        "pitch_hz": 500,
        "noise": 0.8,
        "noise_spectrum": [[2000, 0], [3000, 0]],
    }
    slow, fast = (Utterance(Call(notes={"a": note}), 1).waveform(sr) for sr in (16_000, 48_000))
    assert np.corrcoef(slow, fast[::3])[0, 1] > 0.98
    assert slow.std() == pytest.approx(20e-6, rel=0.03)
    power = abs(np.fft.rfft(slow)) ** 2
    assert power[1000:1501].sum() / power.sum() == pytest.approx(0.8, abs=0.02)
