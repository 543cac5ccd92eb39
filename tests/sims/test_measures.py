import itertools
import math
import signal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tungara.core.errors import InputError
from tungara.sims import run
from tungara.sims.measures import (
    call_rate,
    leader_share,
    mating_success,
    measure_chorus,
    overlap,
    phase,
)
from tungara.sims.measures.neighbours import TIE, Company, neighbours
from tungara.sims.measures.timing import Timing
from tungara.sims.runs.recorder import Recorder


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def table(length_s=0.2, **onsets):
    start_s = np.concatenate(list(onsets.values()))
    names = [name for name, times in onsets.items() for _ in times]
    return {"animal": names, "start_s": start_s, "end_s": start_s + length_s}


def duet(lag_s, seconds=90):
    return table(a=np.arange(seconds) + 0.1, b=np.arange(seconds) + 0.1 + lag_s)


def test_alternating_callers_never_overlap_and_nobody_leads():
    found = overlap(duet(0.5), duration_s=90)
    assert (found.observed, found.ratio) == (0, 0)
    assert found.chance == pytest.approx(0.4, abs=0.002)
    assert phase(duet(0.5))[:2] == pytest.approx((180, 1))
    assert phase(duet(0.5)).counts[12] == 178
    assert np.isnan(list(leader_share(duet(0.5)).values())).all()


def test_a_follower_overlaps_every_call_and_never_leads():
    chorus = measure_chorus(duet(0.1))
    assert chorus.metrics["overlap"] == 1
    assert [each["phase_deg"] for each in chorus.animals.values()] == pytest.approx([324, 36])
    assert chorus.metrics["synchrony"] == pytest.approx(math.cos(math.radians(36)))
    assert leader_share(duet(0.1)) == {"a": 1, "b": 0}
    assert leader_share(duet(0)) == {"a": 0.5, "b": 0.5}
    assert leader_share(duet(np.resize([0.05, 0.05, 0.05, -0.05], 80), 80))["a"] == 0.75


def test_calls_that_touch_do_not_overlap_but_those_across_a_windows_edge_do():
    assert measure_chorus(duet(0.2)).metrics["overlap"] == 0
    calls = table(a=np.arange(89) + 0.95, b=np.arange(89) + 1.05)
    assert measure_chorus(calls, duration_s=90).metrics["overlap"] == 1


def test_call_rate_is_over_the_recording_or_else_from_first_call_to_last():
    calls = table(a=np.arange(10) * 2.0, b=np.arange(5) * 0.25)
    assert call_rate(calls) == {"a": 0.5, "b": 4}
    assert call_rate(calls, duration_s=100) == {"a": 0.1, "b": 0.05}


def test_pauses_between_bouts_have_no_phase():
    onsets = (np.arange(5)[:, None] * 12 + np.arange(4)).ravel()
    assert phase(table(a=onsets, b=onsets + 0.5)).locking == pytest.approx(1)


def test_positions_choose_the_neighbour_and_worlds_keep_callers_apart():
    beat = np.arange(40.0)
    calls = table(a=beat, b=beat + 0.5, c=beat, d=beat + 0.5)
    assert measure_chorus(calls).metrics["overlap"] == pytest.approx(1 / 3)
    for x_m, expected in ([0, 1, 10, 11], 0), ([0, 10, 1, 11], 1):
        for origin in 0, 4e8:
            placed = calls | {"x_m": np.repeat(x_m, 40) + origin}
            assert measure_chorus(placed).metrics["overlap"] == expected
    apart = measure_chorus(calls | {"world": np.repeat([1, 2, 1, 2], 40)})
    assert apart.animals[2, "d"]["overlap"] == apart.metrics["overlap"] == 1


@given(st.integers(0, 10**6), st.integers(0, 40))
def test_neighbours_are_the_nearest_and_any_as_near(seed, count):
    rng = np.random.default_rng(seed)
    worlds, places = rng.integers(3, size=count), rng.integers(6, size=(count, 2)) @ [1, 1j]
    apart = np.where(worlds[:, None] == worlds, abs(places[:, None] - places), np.inf)
    np.fill_diagonal(apart, np.inf)
    near = np.isfinite(apart) & (apart <= TIE * apart.min(1, keepdims=True, initial=np.inf))
    np.testing.assert_array_equal(neighbours(worlds, places), np.nonzero(near))


def random_calls(seed, callers=3, seconds=25, count=60):
    """On a grid of 10 ms, with calls of all lengths, some inside others."""
    rng = np.random.default_rng(seed)
    starts = rng.choice(100 * seconds, count, replace=False)
    return rng.integers(callers, size=count), starts, starts + rng.integers(1, 200, count)


@given(st.integers(0, 10**6))
@pytest.mark.filterwarnings("ignore:some calls")  # random ones, which overlap their own
def test_overlap_and_chance_match_trying_every_shift(seed):
    callers, starts, ends = random_calls(seed)
    observed, chance = [], []
    for (who, start, end), other in itertools.product(
        zip(callers, starts, ends, strict=True), range(3)
    ):
        theirs, opens = callers == other, start // 1000 * 1000
        if other != who and (starts[theirs] // 1000 == start // 1000).any():
            tried = np.append(start, np.arange(opens, min(opens + 1000, 2500)) + 0.5)[:, None]
            hits = ((tried < ends[theirs]) & (tried + end - start > starts[theirs])).any(axis=1)
            observed.append(hits[0])
            chance.append(hits[1:].mean())
    calls = {"animal": callers, "start_s": starts / 100, "end_s": ends / 100}
    found = overlap(calls, duration_s=25, window_s=10, shuffles=0)
    assert found[:2] == pytest.approx((np.mean(observed), np.mean(chance)))


@given(st.integers(0, 10**6), st.lists(st.floats(0, 27), max_size=12))
def test_the_sums_do_not_depend_on_how_calls_arrive(seed, cuts_s):
    callers, starts, ends = random_calls(seed)
    columns = callers, starts / 100, ends / 100, np.sin(starts), np.cos(starts)
    one_kind = Company(np.zeros(3, int), np.zeros(3, int), np.zeros(3, bool))
    whole, parts = (Timing(one_kind, np.zeros(3, int), 1.5) for _ in range(2))
    whole.add(*columns)
    for since_s, now_s in itertools.pairwise([0, *sorted(cuts_s), 27]):
        ended = (since_s <= ends / 100) & (ends / 100 < now_s)
        parts.add(*(column[ended] for column in columns))
        parts.reach(now_s)
    whole.finish(27)
    parts.finish(27)
    assert whole.sums.tolist() == parts.sums.tolist()
    np.testing.assert_equal(whole.curves.arrays, parts.curves.arrays)


def test_shuffles_reject_avoidance_but_not_independent_rhythms():
    def pair(seed, answering):
        rng = np.random.default_rng(seed)
        a, b = np.cumsum(rng.normal(1, 0.1, (2, 100)), axis=1) + rng.random((2, 1))
        return table(a=a, b=a + 0.5 if answering else b)

    assert overlap(pair(0, True), shuffles=199).p_value < 0.1
    assert sum(overlap(pair(seed, False), shuffles=99).p_value <= 0.1 for seed in range(40)) <= 9
    chorus = measure_chorus(pair(0, True), shuffles=999)
    assert chorus.shuffled.mean() == pytest.approx(chorus.metrics["overlap_chance"], abs=0.02)


def test_a_spreadsheets_table_gives_what_columns_do(write):
    text = "Night 3\n\nMale;Onset (s);Duration;Notes\nM1;0,5;0,2;\nM2;0,6;0,2;x\nM1;1,5;0,2;\n"
    columns = table(M1=[0.5, 1.5], M2=[0.6])
    np.testing.assert_equal(
        measure_chorus(write(text, "a.csv")).animals, measure_chorus(columns).animals
    )
    frame = pytest.importorskip("pandas").DataFrame(columns).iloc[::-1]
    assert leader_share(frame) == {"M1": 1, "M2": 0}


def test_what_cannot_be_measured_is_nan():
    onsets = {key: column for key, column in duet(0.25).items() if key != "end_s"}
    assert np.isnan(overlap(onsets)).all()
    assert measure_chorus(onsets).animals["b"]["phase_deg"] == pytest.approx(90)
    assert np.isnan(overlap(table(a=[0.0, 1.0]))).all()
    assert np.isnan(list(measure_chorus(table(a=[])).metrics.values())).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"end_s": [1, 0]}, "row 2: the call ends before"),
        ({"start_s": [0, np.nan]}, "row 2: 'start_s' is missing"),
        ({"start_s": ["0", "soon"]}, "should hold numbers"),
        ({"animal": ["a", None]}, "row 2: 'animal' is empty"),
        ({"animal": ["a", "Total"]}, "row 2: this row sums up"),
        ({"x_m": [1]}, "one value for each row"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(change, message):
    with pytest.raises(InputError, match=message):
        measure_chorus(table(a=[0.0, 1.0]) | change)


def test_mating_success_counts_the_males_who_were_never_chosen():
    males = {"animal": [1, 2, 3, 4]}
    found = mating_success({"choice": [1.0, 1.0, 1.0, 2.0, np.nan]}, males)
    assert found == ({1: 3, 2: 1, 3: 0, 4: 0}, 1, 0.5, 1.5)
    assert mating_success({"choice": ["Zoe\u0308"]}, {"animal": ["Zo\xeb"]}).mean == 1
    with pytest.raises(InputError, match="row 1: the choice 7 is not among"):
        mating_success({"choice": [7]}, males)


@pytest.mark.parametrize(("name", "group"), [("chorus", "males"), ("critters", "critters")])
def test_a_runs_summary_is_what_its_tables_give(name, group):
    result = run(name, seconds=130, worlds=2, seed=1, settings={"record.tracks_hz": 0})
    calls = result.folder / "calls.csv"
    for key, value in measure_chorus(calls, duration_s=130).metrics.items():
        if key != "call_rate_hz" or name == "chorus":  # some critters never call
            assert result.metrics[f"{group}.{key}"] == pytest.approx(value, abs=1e-9)
    if name == "chorus":
        mated = mating_success(result.folder / "choices.csv", calls)
        assert result.metrics["males.mated_share"] == mated.mated_share > 0
        assert result.metrics["males.selection_opportunity"] == pytest.approx(mated[-1])
        unlisted = run(name, seconds=130, worlds=2, seed=1, settings={"record.calls": False})
        assert unlisted.metrics == result.metrics


@pytest.mark.filterwarnings("ignore:.*chosen is always 0")
def test_deaf_males_overlap_as_often_as_chance_and_hearing_ones_less():
    def measured(deaf):
        settings = {"animals.males.deaf": deaf, "animals.males.count": 2}
        settings |= {"animals.females.count": 0, "record.tracks_hz": 0}
        settings["animals.males.period_s"] = {"mean": 2.25, "sd": 0.1}  # so that they can alternate
        return run("chorus", seconds=60, worlds=100, seed=5, settings=settings).metrics

    deaf, hearing = measured(True), measured(False)
    assert deaf["males.overlap_ratio"] == pytest.approx(1, abs=0.1)
    assert deaf["males.phase_locking"] < 0.1
    assert hearing["males.overlap_ratio"] < 0.2
    assert hearing["males.phase_deg"] == pytest.approx(180, abs=10)


@pytest.mark.parametrize("again", [False, True])
def test_latency_is_to_the_first_choice_and_counts_those_that_never_chose(again, tmp_path):
    settings = {"animals.females.again": again, "run.worlds": 4, "run.seed": 1}
    settings["animals.females.body.wait_s"] = {"each": [0, 0, 0, 50]}  # some never set out
    result = run("chorus", seconds=40, settings=settings, out=tmp_path / "whole")
    choices, firsts = result.table("choices"), {}
    for *who, latency_s in zip(
        *(choices[k] for k in ("world", "animal", "latency_s")), strict=True
    ):
        firsts.setdefault(tuple(who), latency_s)
    latencies_s = np.array([*firsts.values()])
    assert (len(latencies_s), len(choices["world"]) > 32) == (32, again)
    assert 0 < result.metrics["females.chose_share"] == np.isfinite(latencies_s).mean() < 1
    restricted_s = np.nan_to_num(latencies_s, nan=40).mean()
    assert result.metrics["females.choice_latency_s"] == pytest.approx(restricted_s)
    assert "males.choice_latency_s" not in result.metrics


def test_latencies_survive_a_checkpoint(tmp_path, monkeypatch):
    whole, advance = run("chorus", seconds=40, seed=1, out=tmp_path / "whole"), Recorder._advance

    def stopping(recorder, most, writer):
        advance(recorder, 6000, writer)
        signal.raise_signal(signal.SIGINT)

    with monkeypatch.context() as patched:
        patched.setattr(Recorder, "_advance", stopping)
        with pytest.raises(KeyboardInterrupt, match="after 30 of 40 s"):
            run("chorus", seconds=40, seed=1, out=tmp_path / "cut")
    assert np.nanmin(whole.table("choices")["time_s"]) < 30
    assert run(tmp_path / "cut", resume=True).metrics == whole.metrics
