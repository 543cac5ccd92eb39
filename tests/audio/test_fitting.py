import numpy as np
import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

from tungara.agents.species import SPECIES_FOLDER
from tungara.audio import Call, Utterance
from tungara.audio.fitting import fit_call
from tungara.audio.levels import REFERENCE_PA
from tungara.audio.recordings import read_mono
from tungara.audio.synthesis import pitch_curve
from tungara.core.errors import InputError
from tungara.core.files import built_in
from tungara.core.settings import read_toml

SR = 22_050
SPECIES = {name: read_toml(path) for name, path in built_in(SPECIES_FOLDER).items()}
CALLERS = [name for name, species in SPECIES.items() if "call" in species]


def recorded(call, period_s, above_noise_db):
    """Four calls, which take the variants in turn, in white noise."""
    y = np.random.default_rng(0).normal(0, 10 ** (-above_noise_db / 20), round(4.2 * period_s * SR))
    variants = call.variants()
    for k in range(4):
        one = Utterance(call, variants[k % len(variants)][0]).waveform(SR) / REFERENCE_PA
        y[round((k + 0.3) * period_s * SR) :][: len(one)] += one
    return y


def strongest_hz(note, duration_s):
    times_s = np.array([0.2, 0.5, 0.8]) * duration_s
    return pitch_curve(note, times_s) * (1 + np.argmax(note.harmonics))


@pytest.mark.parametrize("above_noise_db", [100, 25, 10])
@pytest.mark.parametrize("name", CALLERS)
def test_every_built_in_call_is_recovered(name, above_noise_db):
    call = Call(**SPECIES[name]["call"])
    period_s = max(0.25, 2 * call.duration_s(call.variants()[-1][0]) + 0.15)
    fit = fit_call(recorded(call, period_s, above_noise_db), SR)
    assert (fit.calls, fit.period_s) == (4, pytest.approx(period_s, rel=0.02))
    assert [n for n, _ in fit.call.variants()] == [n for n, _ in call.variants()]
    for found, true in zip(fit.call.notes.values(), call.notes.values(), strict=True):
        ours, theirs = (strongest_hz(note, true.duration_s) for note in (found, true))
        assert ours == pytest.approx(theirs, rel=0.02)
        assert found.duration_s == pytest.approx(true.duration_s, rel=0.08)
        assert (found.pulse_hz or 0) == pytest.approx(true.pulse_hz or 0, rel=0.02)
        assert found.level_db == pytest.approx(true.level_db, abs=1.5)
        if true.repeats != 1 and isinstance(true.repeats, int):
            spacing_s = true.duration_s + true.gap_s
            assert found.duration_s + found.gap_s == pytest.approx(spacing_s, rel=0.02)
        if above_noise_db > 10:  # below that, a faint fundamental can be lost
            ours, theirs = (np.r_[n.harmonics, [0] * 64][:64] for n in (found, true))
            assert ours == pytest.approx(theirs / theirs.max(), abs=0.05)


@settings(max_examples=15, phases=[Phase.generate])
@given(
    st.floats(500, 4000), st.floats(0.7, 1.4), st.floats(0.3, 0.8), st.none() | st.floats(15, 120)
)
@example(500, 0.707, 0.7, 53)  # each pulse alone is like a knock
def test_any_sweep_and_pulse_rate_are_recovered(pitch_hz, ratio, duration_s, pulse_hz):
    note = {"duration_s": duration_s, "pitch_hz": pitch_hz, "end_hz": pitch_hz * ratio}
    call = Call(notes={"a": note | {"pulse_hz": pulse_hz, "harmonics": [1, 0.3]}})
    (found,) = fit_call(recorded(call, 1.5, 25), SR).call.notes.values()
    ours, theirs = (strongest_hz(note, duration_s) for note in (found, call.notes["a"]))
    assert ours == pytest.approx(theirs, rel=0.03)
    assert (found.pulse_hz or 0) == pytest.approx(pulse_hz or 0, rel=0.03)
    assert found.duration_s == pytest.approx(duration_s, abs=0.04)


def test_a_sudden_start_is_not_smeared():
    note = {"duration_s": 0.3, "pitch_hz": 1000, "end_hz": 500, "attack_s": 0.002, "decay_s": 0.002}
    call = Call(notes={"a": note | {"envelope": [[0, 0.7], [0.2, 0.4], [0.4, 1], [1, 0.7]]}})
    fit = fit_call(recorded(call, 1, 50), SR)
    assert fit.start_s % 1 == pytest.approx(0.3, abs=0.001)
    assert fit.call.notes["note1"].duration_s == pytest.approx(0.3, abs=0.002)


def test_a_clip_that_is_all_call_has_no_period():
    call = Call(**SPECIES["bullfrog"]["call"])
    fit = fit_call(Utterance(call, 1).waveform(SR), SR)
    assert fit.period_s is None
    assert fit.call.notes["note1"].pitch_hz == pytest.approx(115, rel=0.02)
    assert fit.call.notes["note1"].duration_s == pytest.approx(0.6, rel=0.08)


def test_a_range_picks_the_quieter_of_two_callers():
    low, high = (Call(notes={"a": {"duration_s": 0.2, "pitch_hz": hz}}) for hz in (800, 3000))
    y = recorded(low, 1, 40) + 0.2 * np.roll(recorded(high, 1, 100), SR // 2)
    pitches = [fit_call(y, SR, low_hz=hz).call.notes["note1"].pitch_hz for hz in (60, 2000)]
    assert pitches == pytest.approx([800, 3000], rel=0.01)


def test_what_is_no_call_is_refused_with_the_cause():
    noise = np.random.default_rng(1).normal(size=4 * SR)
    gate = np.where(np.arange(4 * SR) % SR > 0.7 * SR, 1, 0.01)
    since_s = (np.arange(4 * SR) / SR + 0.5) % 1
    knocks = np.sin(2 * np.pi * 220 * since_s) * np.exp(-since_s / 0.008) + 0.001 * noise
    for y, cause in [
        (np.zeros(SR), "silent"),
        (noise[:50], "too short"),
        (noise, "no call stands out"),
        (noise * gate, "too noisy or irregular"),
        (knocks, "rumble or knock"),
    ]:
        with pytest.raises(InputError, match=cause):
            fit_call(y, SR)


def test_the_real_whine_is_followed_within_five_percent(data):
    fit = fit_call(*read_mono(data / "tungara" / "three-calls.wav"))
    whine, chuck = fit.call.notes.values()
    _, ms, hz, _ = np.loadtxt(data / "tungara" / "whine-tracks.csv", delimiter=",", skiprows=1).T
    errors = abs(pitch_curve(whine, ms / 1000) / hz - 1)
    assert errors.mean() < 0.012
    assert errors[ms != 30].max() < 0.05
    assert errors.max() < 0.055  # the sound all but stops at 30 ms, and the track dips
    assert pitch_curve(chuck, np.array([0.02])) == pytest.approx(233, rel=0.05)
    assert (fit.calls, fit.period_s) == (3, pytest.approx(2.25, abs=0.05))
