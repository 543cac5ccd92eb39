"""Two-speaker tests: the protocol, and what the default female does in it."""

import csv
import json

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from typer.testing import CliRunner

from tungara.audio import Ear, Utterance, to_db
from tungara.audio.recordings import read_mono
from tungara.core.errors import InputError
from tungara.envs import World, load_scenario
from tungara.sims import choose, experiment, run
from tungara.sims.choice.staging import stage
from tungara.sims.choice.stimuli import cut_calls
from tungara.sims.choice.trials import NEITHER, A, run_trials
from tungara.sims.cli import make_app
from tungara.sims.experiments import chucks as noise_study
from tungara.sims.statistics import share_interval, where

MALE = "tungara-male"
ARENA = load_scenario("arena")
FLAT_EARS = {"animals.females.ears.tuning": []}


def chucks(a, b):
    return {"a.call.notes.chuck.repeats": a, "b.call.notes.chuck.repeats": b}


def call(repeats, sr=44_100):
    y = Utterance(ARENA.speakers["a"].call, repeats).waveform(sr)
    return y * 5000


@pytest.fixture
def wav(tmp_path):
    def wav(name, y, sr=44_100):
        soundfile.write(tmp_path / name, y, sr)
        return tmp_path / name

    return wav


@pytest.fixture
def trials(tmp_path):
    def trials(changes=(), a=MALE, b=MALE, count=400):
        return run_trials(stage((a, b), dict(changes), tmp_path), count, seed=7, threads=1)

    return trials


@pytest.fixture
def share(trials):
    return lambda *args, **kwargs: trials(*args, **kwargs).share(A).mean


def test_two_copies_split_evenly_whatever_the_side_or_the_start(trials):
    test = trials(chucks(1, 1), count=1600)
    chose_a = test.choice == A
    assert test.tally(NEITHER) == 0
    assert np.bincount(2 * test.a_on_left + test.a_leads).tolist() == [400] * 4
    for chosen in chose_a, chose_a == test.a_on_left, chose_a == test.a_leads:
        assert chosen.mean() == pytest.approx(0.5, abs=0.04)


def test_chucks_are_compared_by_ratio_not_by_difference(share):
    def more(a, b):
        return share(chucks(a, b), count=800)

    assert more(1, 0) == pytest.approx(0.84, abs=0.05)
    assert more(4, 2) == pytest.approx(more(2, 1), abs=0.06)
    assert more(2, 1) > more(6, 5) + 0.06
    indifferent = chucks(1, 0) | {"animals.females.chooser.ornament_db": 0}
    assert share(indifferent) == pytest.approx(0.5, abs=0.07)


def test_a_lower_chuck_wins_because_of_her_tuning(share):
    pitches = chucks(1, 1) | {
        "a.call.notes.chuck.pitch_hz": 205,
        "b.call.notes.chuck.pitch_hz": 260,
    }
    assert share(pitches) > 0.62
    assert share(pitches | FLAT_EARS) == pytest.approx(0.5, abs=0.08)


def test_the_leaders_pull_fades_with_the_lag(share):
    def leader(lag_s, rivals_chucks=0, count=200):
        return share(chucks(0, rivals_chucks) | {"protocol.lag_s": lag_s}, count=count)

    assert leader(0.05, count=40) > 0.9
    assert leader(-0.05, count=40) < 0.1
    assert 0.9 > leader(0.2) > 0.6
    assert 0.6 > leader(0.6) > 0.35
    assert leader(0.4, rivals_chucks=3) < 0.35


@pytest.mark.parametrize("apart_deg", [30, 180])
def test_she_chooses_between_two_whines_at_any_lag(trials, apart_deg):
    x, y = 1.35 * np.sin(np.radians(apart_deg / 2)), 0.3 + 1.35 * np.cos(np.radians(apart_deg / 2))
    places = {"a.position_m": [1.5 - x, y], "b.position_m": [1.5 + x, y]}
    places["animals.females.positions_m"] = [[1.5, 0.3]]
    for lag_s in 0, 0.06, 0.15, 0.3, 0.35, 0.4, 0.45:
        test = trials(chucks(0, 0) | places | {"protocol.lag_s": lag_s}, count=20)
        assert test.share(NEITHER).mean < 0.2


def test_only_a_falling_whine_draws_her(trials, wav):
    whine, chuck = wav("whine.wav", call(0)), wav("chuck.wav", call(1)[len(call(0)) :])
    assert trials({"b.reverse": True}, whine, whine, 40).tally(A) == 40
    assert trials({}, whine, chuck, 40).tally(A) == 40
    assert trials({"a.reverse": True}, whine, chuck, 20).tally(NEITHER) == 20


def test_a_whine_that_dies_away_early_still_gets_its_chuck(share, wav):
    y, samples = call(1), len(call(0))
    y[:samples] *= np.exp(-np.maximum(np.arange(samples) / 44_100 - 0.06, 0) / 0.15)
    assert share({}, wav("with.wav", y), wav("without.wav", y[:samples])) > 0.75


@pytest.mark.parametrize(("level_db", "unmoved"), [(58, 1), (64, 0), (100, 0)])
def test_she_responds_from_about_61_db(trials, level_db, unmoved):
    test = trials({"both.level_db": level_db}, count=40)
    assert test.share(NEITHER).mean == pytest.approx(unmoved, abs=0.05)
    assert np.isnan(test.share(A).mean) == unmoved


def test_a_deaf_female_or_a_late_one_makes_no_choice(trials):
    assert trials({"animals.females.deaf": True}, count=10).tally(NEITHER) == 10
    free, hurried = (trials({"protocol.limit_s": limit_s}, count=60) for limit_s in (120, 8))
    assert 0 < hurried.tally(NEITHER) == np.sum(free.latency_s > 8) < 60
    for limit_s, median_s in (1.1, free.median_latency_s), (0.9, np.nan):
        cut = trials({"protocol.limit_s": limit_s * free.median_latency_s}, count=60)
        np.testing.assert_equal(cut.median_latency_s, median_s)  # not that of the quick ones
    assert free.latency_s.min() > 1.25 / 0.4  # the distance over her top speed


@pytest.mark.parametrize("ground", ["water", "forest"])
@pytest.mark.filterwarnings("ignore:.*bank_m has no effect")
def test_whines_arrive_equally_loud_whatever_follows_them(tmp_path, wav, ground):
    y = call(5)
    y[len(call(0)) :] *= 2
    changes = {"world.ground": ground, "b.position_m": [2, 1], "b.call.notes.chuck.repeats": 0}
    changes |= {"animals.females.ears.jitter_db": 0, "animals.females.ears.side_db": 0}
    world = World(stage((wav("loud.wav", y), MALE), changes, tmp_path).scenario)
    whine_db = []
    for _ in range(100):
        world.advance(4)
        whine_db.append(to_db(np.sum(10 ** (world.ears_db[0, 0, 0, 3:8] / 10))))
    assert [max(whine_db[:50]), max(whine_db[50:])] == pytest.approx([82, 82], abs=0.7)


def test_gain_rate_channels_silence_and_format_change_no_preference(share, wav):
    hiss = np.random.default_rng(0).normal(0, 1e-3, 80_000)
    quiet = 0.05 * (np.pad(call(1, 16_000), (50_000, 30_000))[:80_000] + hiss)
    other = wav("other.flac", np.c_[quiet, quiet], 16_000)
    assert share({}, other, wav("plain.wav", call(1)), 800) == pytest.approx(0.5, abs=0.06)


@settings(max_examples=10)
@given(
    st.lists(
        st.tuples(st.floats(0.4, 2), st.floats(0.5, 1), st.integers(0, 3)), min_size=1, max_size=4
    )
)
def test_every_call_of_a_recording_is_found_and_other_animals_are_not(tmp_path_factory, calls):
    faint = 0.01 * np.sin(np.arange(3000) / 2)
    parts = [np.pad(gain * call(n), (round(pause_s * 44_100), 0)) for pause_s, gain, n in calls]
    path = tmp_path_factory.mktemp("calls") / "long.wav"
    soundfile.write(path, np.concatenate([faint, *parts]), 44_100)
    found = cut_calls(path, Ear(), ARENA.animals["females"])
    assert list(map(len, found)) == pytest.approx([len(call(n)) for *_, n in calls], abs=3000)
    peaks = [abs(y[:10_000]).max() for y in found]
    assert max(peaks) < 1.05 * min(peaks)


def test_a_long_recording_takes_turns_at_the_others_rate(tmp_path, wav, share):
    long = wav("long.wav", np.tile(np.pad(call(1), (0, 30_000)), 3))
    with pytest.warns(UserWarning, match="its 3 calls at random"):
        assert share(chucks(1, 1) | {"a.file": long}) == pytest.approx(0.5, abs=0.07)
    played = stage((long, MALE), {"a.whole": True}, tmp_path).scenario.speakers["a"]
    assert (played.file, played.period_s) == (str(long), soundfile.info(long).duration)


def test_calls_too_long_to_alternate_lengthen_the_period(tmp_path, tone):
    with pytest.warns(UserWarning, match="to keep the two apart"):
        arena = stage((tone(700, 5), MALE), {}, tmp_path)
    a, b = arena.scenario.speakers.values()
    assert a.period_s == b.period_s == 2 * b.start_s > 10
    assert arena.limit_s == 15 * a.period_s


@pytest.mark.filterwarnings("error", "ignore:.*keep the two apart")
def test_an_evolved_receiver_makes_for_the_call_that_it_was_bred_for(tmp_path):
    def shares(name, settings):
        pair, out = ("gray-treefrog", MALE), tmp_path / name
        result = choose(*pair, trials=60, seed=1, brain="phonotaxis", settings=settings, out=out)
        return result.table()["choices"] / 60

    assert shares("hearing", {})[1] > 0.8
    assert shares("deaf", {"animals.females.deaf": True})[1] < 0.6


def test_the_command_prints_csv_and_its_folder_stands_alone(tmp_path, wav, monkeypatch):
    monkeypatch.chdir(tmp_path)
    wav("=one, two.wav", call(1))
    words = ["choose", "=one, two.wav", MALE, "--trials", "30", "--seed", "4"]
    first, again = (CliRunner().invoke(make_app(), [*words, "--threads", n]).stdout for n in "12")
    header, *rows = csv.reader(first.splitlines())
    assert header == ["stimulus", "choices", "share", "ci_low", "ci_high"]
    assert [row[0] for row in rows] == ["'=one, two.wav", MALE, "no choice"]
    assert sum(int(row[1]) for row in rows) == 30
    assert first == again
    assert json.loads((tmp_path / "runs/choose-001/summary.json").read_text())["seed"] == 4
    assert run("runs/choose-001/scenario.toml").metrics["females.choices"] == 1


def test_a_varied_trait_gives_a_preference_function(tmp_path):
    key = "a.call.notes.chuck.repeats"
    one = {"both.call.notes.chuck.repeats": 1}
    result = choose(
        MALE, MALE, trials=200, seed=1, settings=one, vary={key: np.array([0, 1, 4])}, out=tmp_path
    )
    rows = where(result.table(), stimulus=f"{MALE} (A)")
    assert rows[key].tolist() == [0, 1, 4]
    assert rows["share"] == pytest.approx([0.16, 0.5, 0.77], abs=0.09)
    assert rows["share"] == pytest.approx([each.mean for each in result.shares])
    assert np.sum(where(result.table("trials"), **{key: 4})["choice"] == "a") == rows["choices"][2]
    assert (tmp_path / "figure.png").stat().st_size


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"a": "missing.wav"}, "missing.wav: (No such file|.*not found|.*cannot find)"),
        ({"a": "tungara-mail"}, "did you mean 'tungara-male'"),
        ({"a": "tungara-female"}, "a species that has a call"),
        ({"brain": "recognition"}, "can't walk to a speaker"),
        ({"label": "toad"}, "--label needs --brain"),
        ({"trials": 0}, "trials is 0"),
        ({"settings": {"level_db": 70}}, "level_db: say whose"),
        ({"settings": {"a.pich": 2}}, "did you mean 'pitch'"),
        ({"settings": {"protocol.limit": 9}}, "did you mean 'limit_s'"),
        ({"settings": {"b.start_s": 1}}, "use protocol.lag_s"),
        ({"settings": {"both.period_s": 0.1}}, "a.period_s: 0.1 s is shorter"),
        ({"vary": {"a.pitch": [1, 99]}}, "should be from 0.25 to 4"),
        ({"vary": {"a.pitch": [1], "b.pitch": [1]}}, "one trait"),
        ({"vary": {"a.pitch": [1]}, "settings": {"a.pitch": 1}}, "both set and varied"),
    ],
)
def test_bad_input_is_named_and_leaves_no_folder(tmp_path, given, message):
    with pytest.raises(InputError, match=message):
        choose(**{"a": MALE, "b": MALE, "out": tmp_path / "out"} | given)
    assert not (tmp_path / "out").exists()


@given(st.integers(0, 500), st.integers(1, 500))
def test_the_interval_is_wilsons(count, others):
    expected = stats.binomtest(count, count + others).proportion_ci(method="wilson")
    assert share_interval(count, count + others)[1:] == pytest.approx(expected, abs=1e-9)


@pytest.mark.filterwarnings("error:.*is always 0")
def test_chorus_noise_wears_the_preference_away(tmp_path, monkeypatch):
    monkeypatch.setattr(noise_study, "NOISES_DB", (30, 75))
    metrics = experiment("chucks", seeds=2, seed=1, out=tmp_path).metrics
    assert metrics["share_at_30_db"] > 0.75
    assert metrics["share_at_75_db"] < 0.65
    assert metrics["no_choice_at_75_db"] < 0.1
    assert metrics["control_share"] == pytest.approx(0.5, abs=0.08)


def test_she_chooses_among_real_stimuli_within_ten_points_of_real_females(data, share):
    folder = data / "tungara"
    with (folder / "choices.csv").open() as file:
        for row in csv.DictReader(file):
            chose = share({}, folder / row["preferred"], folder / row["other"], 2000)
            assert 100 * chose == pytest.approx(float(row["percent_of_females"]), abs=10)


def test_a_real_whine_beats_its_reverse_and_a_real_chuck(data, share, wav):
    whine = data / "tungara/chucks-0.mp3"
    y, sr = read_mono(data / "tungara/chucks-1.mp3")
    chuck = wav("chuck.wav", y[round(0.37 * sr) :], sr)
    assert share({"b.reverse": True}, whine, whine, 40) > 0.9
    assert share({}, whine, chuck, 40) > 0.9


@pytest.mark.filterwarnings("ignore:.*calls at random")
def test_the_order_of_a_recordings_calls_makes_no_difference(wav, share):
    plain, adorned = (np.pad(call(n), (0, 15_000)) for n in (0, 3))
    orders = [plain] * 32 + [adorned] * 16, [adorned] * 16 + [plain] * 32
    files = [wav(f"{k}.wav", np.concatenate(calls)) for k, calls in enumerate(orders)]
    first, second = (share(chucks(0, 0) | {"a.file": file}) for file in files)
    assert first == pytest.approx(second, abs=0.07)
    assert first > 0.57


def test_a_raised_speaker_is_not_chosen_from_the_funnel(trials):
    test = trials(chucks(3, 0) | {"b.height_m": 2.8})
    assert test.share(A).mean > 0.6
    assert np.nanmin(test.latency_s) > 0


def test_the_report_keeps_decimal_values_whole_and_counts_the_trials(tmp_path):
    choose(MALE, MALE, vary={"b.tempo": [0.5, 1, 1.5, 2]}, trials=4, seed=1, out=tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    for words in "0.5: a.share", "4 trials", "5 more":
        assert words in page
    assert "1 females" not in page
