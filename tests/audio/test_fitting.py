import numpy as np
import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st
from scipy.signal import butter, sosfilt

from tungara.agents.species import SPECIES_FOLDER
from tungara.audio import Call, Utterance
from tungara.audio.fitting import cut_out, fit_voice
from tungara.audio.fitting.match import Target, picture
from tungara.audio.levels import REFERENCE_PA
from tungara.audio.recordings import read_mono
from tungara.audio.synthesis import pitch_curve, pulse_bend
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


def fit_of(y, sr=SR, **options):
    return fit_voice([cut_out(y, sr, **options)], sr)


def coloured(seed, seconds, slope, corner_hz=20):
    """Noise whose amplitude falls with frequency to this power, above a corner."""
    spectrum = np.fft.rfft(np.random.default_rng(seed).normal(size=seconds * SR))
    y = np.fft.irfft(spectrum / (1 + np.arange(len(spectrum)) / seconds / corner_hz) ** slope)
    return y / y.std()


def gusts(seed, seconds):
    return np.exp(1.2 * coloured(seed, seconds, 4, 1))


def strongest_hz(note, duration_s):
    times_s = np.array([0.2, 0.5, 0.8]) * duration_s
    return pitch_curve(note, times_s) * (1 + np.argmax(note.harmonics))


@pytest.mark.parametrize("above_noise_db", [100, 25, 10])
@pytest.mark.parametrize("name", CALLERS)
def test_every_built_in_call_is_recovered(name, above_noise_db):
    call = Call(**SPECIES[name]["call"])
    period_s = max(0.25, 2 * call.duration_s(call.variants()[-1][0]) + 0.15)
    fit = fit_of(recorded(call, period_s, above_noise_db))
    assert (fit.measures.calls, fit.measures.period_s) == (4, pytest.approx(period_s, rel=0.02))
    for found, true in zip(fit.notes.notes.values(), call.notes.values(), strict=True):
        if isinstance(true.repeats, int) and true.repeats > 3:  # these come back as pulses
            spacing_s = true.duration_s + true.gap_s
            assert found.pulse_hz == pytest.approx(1 / spacing_s, rel=0.02)
            assert fit.measures.pulse_hz == pytest.approx(1 / spacing_s, rel=0.02)
            assert np.ceil(found.duration_s * found.pulse_hz) == true.repeats
            pulse_s = found.pulse_duty / found.pulse_hz
            assert pulse_s == pytest.approx(true.duration_s, rel=0.08)
            times_s = np.array([0.4, 0.6, 0.8]) * true.duration_s
            ours = pitch_curve(found, times_s + spacing_s) * pulse_bend(found, times_s)
            assert ours == pytest.approx(pitch_curve(true, times_s), rel=0.02)
        else:
            assert [n for n, _ in fit.notes.variants()] == [n for n, _ in call.variants()]
            ours, theirs = (strongest_hz(note, true.duration_s) for note in (found, true))
            assert ours == pytest.approx(theirs, rel=0.02)
            assert found.duration_s == pytest.approx(true.duration_s, rel=0.08)
            assert (found.pulse_hz or 0) == pytest.approx(true.pulse_hz or 0, rel=0.02)
        assert found.level_db == pytest.approx(true.level_db, abs=1.5)
        if above_noise_db > 10:  # below that, a faint fundamental can be lost
            ours, theirs = (np.r_[n.harmonics, [0] * 64][:64] for n in (found, true))
            assert ours == pytest.approx(theirs / theirs.max(), abs=0.05)


@settings(max_examples=15, phases=[Phase.generate])
@given(
    st.floats(500, 4000), st.floats(0.7, 1.4), st.floats(0.3, 0.8), st.none() | st.floats(15, 120)
)
@example(500, 0.707, 0.7, 53)  # each pulse alone is like a knock
@example(2000, 2, 1.2, None)  # its ends are far in time from his loudest band
def test_any_sweep_and_pulse_rate_are_recovered(pitch_hz, ratio, duration_s, pulse_hz):
    note = {"duration_s": duration_s, "pitch_hz": pitch_hz, "end_hz": pitch_hz * ratio}
    call = Call(notes={"a": note | {"pulse_hz": pulse_hz, "harmonics": [1, 0.3]}})
    (found,) = fit_of(recorded(call, 1.5, 25)).notes.notes.values()
    ours, theirs = (strongest_hz(note, duration_s) for note in (found, call.notes["a"]))
    assert ours == pytest.approx(theirs, rel=0.03)
    assert (found.pulse_hz or 0) == pytest.approx(pulse_hz or 0, rel=0.03)
    assert found.duration_s == pytest.approx(duration_s, abs=0.04)


def test_a_sudden_start_is_not_smeared():
    note = {"duration_s": 0.3, "pitch_hz": 1000, "end_hz": 500, "attack_s": 0.002, "decay_s": 0.002}
    call = Call(notes={"a": note | {"envelope": [[0, 0.7], [0.2, 0.4], [0.4, 1], [1, 0.7]]}})
    fit = fit_of(recorded(call, 1, 50))
    assert fit.takes[0].span.start_s % 1 == pytest.approx(0.3, abs=0.005)
    assert fit.notes.notes["note1"].duration_s == pytest.approx(0.3, abs=0.002)


def test_a_clip_that_is_all_call_has_no_period():
    call = Call(**SPECIES["bullfrog"]["call"])
    fit = fit_of(Utterance(call, 1).waveform(SR))
    assert fit.measures.period_s is None
    assert fit.notes.notes["note1"].pitch_hz == pytest.approx(115, rel=0.02)
    assert fit.notes.notes["note1"].duration_s == pytest.approx(0.6, rel=0.08)


def test_a_range_picks_the_quieter_of_two_callers():
    low, high = (Call(notes={"a": {"duration_s": 0.2, "pitch_hz": hz}}) for hz in (800, 3000))
    y = recorded(low, 1, 40) + 0.2 * np.roll(recorded(high, 1, 100), SR // 2)
    pitches = [fit_of(y, low_hz=hz).notes.notes["note1"].pitch_hz for hz in (60, 2000)]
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
        (noise * gate, "hiss"),
        (knocks, "knock"),
    ]:
        with pytest.raises(InputError, match=cause):
            cut_out(y, SR)


@pytest.mark.parametrize(("slope", "corner_hz"), [(0.5, 20), (1, 20), (2, 100), (3, 400)])
@pytest.mark.parametrize("cut_hz", [0, 120, 250, 600])
def test_wind_is_refused_however_a_phone_filters_it(slope, corner_hz, cut_hz):
    wind = coloured(1, 8, slope, corner_hz) * gusts(2, 8) + 0.003 * coloured(3, 8, 0)
    if cut_hz:
        wind = sosfilt(butter(4, cut_hz, "highpass", fs=SR, output="sos"), wind)
    with pytest.raises(InputError, match="such as wind"):
        cut_out(wind, SR)


def test_the_faint_top_of_handling_noise_is_no_call(data):
    (file,) = (data / "frogs").glob("*/coastal-plains-leopard-frog-5.mp3")
    with pytest.raises(InputError, match="handling"):
        cut_out(*read_mono(file))


@pytest.mark.parametrize("name", ["bullfrog", "spring-peeper"])
def test_a_caller_is_found_and_cleaned_under_louder_wind(name):
    call = Call(**SPECIES[name]["call"])
    pure = recorded(call, 2, 100)[: 8 * SR]
    found = cut_out(pure + 0.03 * coloured(3, 8, 0) + coloured(1, 8, 2) * gusts(2, 8), SR)
    assert len(found.cuts) == 4
    for cut in found.cuts:
        true = pure[round(cut.span.start_s * SR) :][: len(cut.raw)]
        assert np.corrcoef(cut.clean, true)[0, 1] > max(0.95, np.corrcoef(cut.raw, true)[0, 1])


def test_a_song_that_never_pauses_is_the_caller():
    trill = Call(notes={"a": {"duration_s": 3, "pitch_hz": 2600, "pulse_hz": 45}})
    fit = fit_of(Utterance(trill, 1).waveform(SR) / REFERENCE_PA + 0.1 * coloured(0, 3, 0.5))
    assert fit.unbroken
    assert (fit.measures.frequency_hz, fit.measures.pulse_hz) == pytest.approx((2600, 45), 0.02)


def test_a_noisy_call_with_two_peaks_is_recovered():
    spectrum = [[800, -40], [1000, -6], [1200, -40], [2500, -40], [3000, 0], [3500, -40]]
    note = {"duration_s": 0.5, "pitch_hz": 3000, "noise": 1, "noise_spectrum": spectrum}
    fit = fit_of(recorded(Call(notes={"a": note | {"pulse_hz": 20}}), 1.2, 30))
    (found,) = fit.notes.notes.values()
    assert found.pulse_hz == pytest.approx(20, rel=0.03)
    assert abs(fit.notes_copy.example_match.worst_db) < 8


def test_a_trill_that_speeds_up_with_a_sweep_in_each_pulse_is_recovered():
    trill = {"pulse_hz": 12, "pulse_speedup": 2, "pulse_sweep": -0.3}
    call = Call(notes={"a": {"duration_s": 1.25, "pitch_hz": 4000} | trill})
    (found,) = fit_of(recorded(call, 2, 30)).notes.notes.values()
    assert found.model_dump(include=set(trill)) == pytest.approx(trill, rel=0.1)


@pytest.mark.parametrize("pulse_hz", [150, 280])
def test_fast_pulses_keep_their_rate_though_their_spectrum_is_a_stack(pulse_hz):
    since_s = np.arange(SR // 8) / SR % (1 / pulse_hz)
    call = np.sin(2 * np.pi * 3500 * since_s) * np.exp(-since_s * pulse_hz * 4)
    y = np.tile(np.pad(call, SR // 4), 3)
    (found,) = fit_of(y + np.random.default_rng(0).normal(0, 0.003, len(y))).notes.notes.values()
    assert found.pulse_hz == pytest.approx(pulse_hz, rel=0.03)


def test_a_missing_band_cannot_hide_in_the_match():
    def call(*harmonics):
        return Call(notes={"a": {"duration_s": 0.4, "pitch_hz": 1100, "harmonics": harmonics}})

    target = Target(cut_out(recorded(call(0.2, 1), 1, 50), SR).cuts[0], SR)
    whole, lacking = (
        target.match(picture(Utterance(call(low, 1), 1).waveform(SR), SR)) for low in (0.2, 0)
    )
    assert (whole.score > 0.9, lacking.score < 0.5) == (True, True)  # it lacks 4% of the power
    assert lacking.worst_hz == pytest.approx(1100, rel=0.1)


def test_the_real_whine_is_followed_within_five_percent(data):
    fit = fit_of(*read_mono(data / "tungara" / "three-calls.wav"))
    whine, chuck = fit.notes.notes.values()
    _, ms, hz, _ = np.loadtxt(data / "tungara" / "whine-tracks.csv", delimiter=",", skiprows=1).T
    errors = abs(pitch_curve(whine, ms / 1000) / hz - 1)
    assert errors.mean() < 0.012
    assert errors[ms != 30].max() < 0.05
    assert errors.max() < 0.055  # the sound all but stops at 30 ms, and the track dips
    assert pitch_curve(chuck, np.array([0.02])) == pytest.approx(233, rel=0.05)
    assert (fit.measures.calls, fit.measures.period_s) == (3, pytest.approx(2.25, abs=0.05))


def test_a_rounded_call_that_stops_short_gets_no_ramps_beyond_its_ends():
    times_s = np.arange(6 * SR) / SR
    swell = np.sin(np.pi * ((times_s - 0.6) % 1.5 / 0.5).clip(0, 1)).clip(0) ** 0.5
    y = swell * np.sin(2000 * np.pi * times_s) + np.random.default_rng(0).normal(0, 0.004, 6 * SR)
    (note,) = fit_of(y).notes.notes.values()
    assert note.duration_s == pytest.approx(0.5, rel=0.05)
