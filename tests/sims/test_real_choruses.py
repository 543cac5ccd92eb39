"""Tables of real calls: who is compared with whom, lags, phase response, and `measure`."""

import json

import numpy as np
import pytest

from tungara.core.errors import InputError
from tungara.sims import measure, run
from tungara.sims.measures import (
    call_rate,
    lag_histogram,
    leader_share,
    mating_success,
    measure_chorus,
    overlap,
    phase,
    phase_response,
)

BEAT = np.arange(60.0)


def table(*callers):
    """From (onsets, columns) of each caller."""
    start_s = np.concatenate([onsets for onsets, _ in callers])
    names = callers[0][1]
    columns = {k: [own[k] for onsets, own in callers for _ in onsets] for k in names}
    return columns | {"start_s": start_s, "end_s": start_s + 0.2}


@pytest.mark.parametrize("column", ["species", "group"])
def test_callers_are_measured_against_their_own_kind(column):
    frogs = [(BEAT + k / 2, {"animal": f"f{k}", "x_m": 4 * k, column: "frog"}) for k in (0, 1)]
    others = [(BEAT + k / 2, {"animal": f"c{k}", "x_m": 4 * k + 1, column: "bug"}) for k in (0, 1)]
    chorus = measure_chorus(table(*frogs, *others))
    assert chorus.groups["frog"]["overlap"] == 0
    assert chorus.neighbours == "the nearest caller of its own kind"
    assert overlap(table(*frogs, *others), across_kinds=True, shuffles=0).observed == 1


def test_the_two_roles_of_a_duet_are_neighbours_but_two_species_are_not():
    def pair(column):
        roles = {"male": 0, "female": 0.25}
        return table(*((BEAT + lag, {"animal": 1, column: role}) for role, lag in roles.items()))

    duet = measure_chorus(pair("group"))
    assert duet.animals["female", 1]["phase_deg"] == pytest.approx(90)
    assert duet.groups["male"]["phase_deg"] == pytest.approx(270)
    assert np.isnan(phase(pair("species")).locking)


@pytest.mark.parametrize("column", ["night", "Begin File", "Recording ID", "date", "sound.files"])
def test_every_column_that_names_a_recording_keeps_recordings_apart(column):
    callers = [
        (BEAT + k / 2 + night / 10, {"animal": f"M{k}", "chorus": "north", column: night})
        for night in range(6)
        for k in (0, 1)
    ]
    chorus = measure_chorus(table(*callers))
    assert (len(chorus.animals), chorus.metrics["overlap"]) == (12, 0)


def test_a_file_or_a_site_for_each_animal_is_no_recording():
    callers = [(BEAT + k / 10, {"animal": k, "file": f"{k}.wav", "site": k}) for k in (0, 1)]
    assert measure_chorus(table(*callers)).metrics["overlap"] == 1


def test_case_and_spaces_make_no_second_animal_or_recording():
    spellings = [("M1", "North"), ("m1", "north"), ("M 1", "NORTH")]
    calls = table(
        *((BEAT[k::3], {"animal": name, "chorus": at}) for k, (name, at) in enumerate(spellings))
    )
    assert call_rate(calls) == {("North", "M1"): 1}
    assert mating_success({"choice": ["m1"], "chorus": ["north"]}, calls).mean == 1


def test_every_result_says_how_neighbours_were_chosen():
    placed = table(*((BEAT + k / 2, {"animal": k, "x_m": k}) for k in (0, 1)))
    unplaced = {key: column for key, column in placed.items() if key != "x_m"}
    for function in measure_chorus, overlap, phase, leader_share, lag_histogram, phase_response:
        assert function(placed).neighbours == "the nearest caller"
        assert "every other caller, as there are no positions" in repr(function(unplaced))


def test_gaps_in_ends_and_positions_are_filled_and_units_are_converted():
    whole = table(*((BEAT + k / 10, {"animal": k, "x_m": k**2}) for k in range(3)))
    holed = {key: np.array(column, float) for key, column in whole.items()}
    holed["end_s"][::7] = holed["x_m"][::5] = np.nan
    holed["Onset (ms)"] = 1000 * holed.pop("start_s")
    with pytest.warns(UserWarning, match="calls with no end"):
        assert measure_chorus(holed).metrics == pytest.approx(measure_chorus(whole).metrics)


def test_slow_callers_get_windows_that_hold_their_calls():
    calls = table(*((100 * BEAT + 25 * k, {"animal": k}) for k in (0, 1)))
    assert measure_chorus(calls).animals[1]["phase_deg"] == pytest.approx(90)


def test_the_lag_histogram_counts_every_pair_of_onsets_and_is_flat_by_chance():
    a, b = np.cumsum(np.random.default_rng(0).gamma(4, 0.25, (2, 2000)), axis=1).round(3)
    found = lag_histogram(
        table((a, {"animal": "a"}), (b, {"animal": "b"})), longest_s=2, step_s=0.2
    )
    lags_ms = np.abs(np.subtract.outer(a, b) * 1000).round()
    every = np.histogram(lags_ms, np.arange(0, 2001, 200) - 0.5)[0]
    np.testing.assert_allclose(found.counts, every, rtol=0.02)  # some lack a neighbour at the end
    np.testing.assert_allclose(found.counts, found.chance, rtol=0.12)


@pytest.mark.parametrize("slope", [0, 0.5])
def test_the_phase_response_shows_resetting_and_only_resetting(slope):
    rng = np.random.default_rng(1)
    heard, own = np.cumsum(rng.uniform(2, 4, 1500)), [0.0]
    while own[-1] < heard[-2]:
        delay, free = heard[np.searchsorted(heard, own[-1])] - own[-1], rng.normal(1, 0.1)
        own.append(own[-1] + free + slope * delay * (delay < free))
    calls = table((own, {"animal": 1, "group": "own"}), (heard, {"animal": 2, "group": "heard"}))
    curve = phase_response(calls, group="own")
    assert np.polyfit(curve.phase, curve.shift - curve.chance, 1)[0] == pytest.approx(
        0.8 * slope, abs=0.03 + slope / 5
    )


def test_a_run_and_its_own_tables_agree_among_two_species(tmp_path, write):
    text = """
        animals.a = {species = "tungara-male", positions_m = [[9, 10], [15, 10]]}
        animals.b = {species = "tungara-male", positions_m = [[11, 10]]}
        animals.c = {species = "field-cricket", level_db = 40, positions_m = [[9, 11], [11, 11]]}
        record.audio_hz = 16000
    """
    alike = {"period_s": {"mean": 2.25, "sd": 0.1}, "parameters.excitability": 0}
    settings = {f"animals.{name}.{k}": v for name in "ab" for k, v in alike.items()}
    file = write(text, "mixed.toml")
    ran = run(file, seconds=40, seed=1, settings=settings, audio=True, out=tmp_path / "run")
    assert ran.metrics["b.overlap_ratio"] < 0.3
    again = measure(ran.folder / "calls.csv", duration_s=40, out=tmp_path / "again")
    for key in "neighbours", "phase_counts", "lags", "phase_response":
        assert again.summary[key] == ran.summary[key]
    raven = measure_chorus(ran.folder / "calls.selections.txt", duration_s=40)
    for group, own in raven.groups.items():
        assert own["overlap"] == pytest.approx(ran.metrics[f"{group}.overlap"], abs=0.1)
    assert raven.neighbours == ran.summary["neighbours"]


def test_measure_writes_a_runs_files_and_keeps_text_as_text(tmp_path, write):
    rows = [f'=n,"<b>,{k % 2}",{k / 2 - 5},{k % 2 + 1}' for k in range(200)]
    result = measure(
        write("\n".join(["night,animal,onset,role", *rows]), "a.csv"), out=tmp_path / "m"
    )
    assert result.metrics["1.phase_deg"] == pytest.approx(180)
    assert json.loads((result.folder / "summary.json").read_text())["recordings"] == 1
    assert result.table("measures")["recording"].tolist() == ["'=n"] * 2
    page = (result.folder / "report.html").read_text(encoding="utf-8")
    assert "<b>,0" not in page
    for title in "Who called when", "Lags between neighbours: 2", "Phase response: 1", "no end_s":
        assert title in page


def test_measure_refuses_an_empty_table_and_writes_nothing(tmp_path, write):
    with pytest.raises(InputError, match="no calls"):
        measure(write("animal,start_s\n", "a.csv"), out=tmp_path / "m")
    assert not (tmp_path / "m").exists()


def test_recordings_under_an_unknown_column_are_noted_and_under_a_known_one_kept_apart():
    def nights(column):
        return table(
            *(
                (BEAT + k / 2 + night / 20, {"animal": f"m{k}", column: f"n{night}"})
                for k in (0, 1)
                for night in (0, 1)
            )
        )

    with pytest.warns(UserWarning, match="within another of the same animal, as at 0.05 s"):
        measure_chorus(nights("noche"))
    assert measure_chorus(nights("Plot No.")).metrics["call_rate_hz"] == 1


def test_a_raven_sequence_is_timed_by_its_files_and_views_without_times_are_skipped(write):
    rows = ["View\tBegin Time (s)\tEnd Time (s)\tBegin File\tFile Offset (s)\tAnnotation"]
    for file in 0, 1:
        for at_s in range(10):
            begin_s, male = 10 * file + at_s, "ab"[at_s % 2]
            rows.append(f"Waveform 1\t{begin_s}\t{begin_s + 0.2}\t{file}.wav\t\t{male}")
            rows.append(f"Spectrogram 1\t{begin_s}\t{begin_s + 0.2}\t{file}.wav\t{at_s}\t{male}")
            rows.append(f"Spectrum 1\t\t\t\t\t{male}")
    rates = call_rate(write("\n".join(rows), "t.txt"), duration_s=10)
    assert list(rates.values()) == [0.5] * 4
