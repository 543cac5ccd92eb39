"""`voice`, and the species that it writes."""

import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

from tungara.audio import Call, Utterance
from tungara.audio.annotations import read_marks
from tungara.audio.levels import REFERENCE_PA, to_db
from tungara.audio.recordings import read_mono
from tungara.core.errors import InputError
from tungara.envs import World, load_scenario
from tungara.sims import run, voice
from tungara.sims.cli import main
from tungara.sims.folders import read_table
from tungara.sims.voicing.excerpts import read_excerpt

SR = 16_000
TOAD = {"duration_s": 0.15, "pitch_hz": 1350, "decay_s": 0.1}
TRILL = {"duration_s": 0.4, "pitch_hz": 3000, "pulse_hz": 30}


def record(path, *callers):
    """Each caller is a note, its amplitude and its onsets."""
    y = np.random.default_rng(0).normal(0, 0.001, 5 * SR)
    for note, amplitude, onsets_s in callers:
        for k, onset_s in enumerate(onsets_s):
            one = Utterance(Call(notes={"a": note}), 1, 1, 1 + 0.1 * k).waveform(SR)
            y[round(onset_s * SR) :][: len(one)] += amplitude * one / REFERENCE_PA
    soundfile.write(path, y, SR)
    return path


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def toad(tmp_path_factory):
    folder = tmp_path_factory.mktemp("toad")
    recording = record(folder / "pond.wav", (TOAD, 0.1, [0.5, 2, 3.5]))
    return voice(recording, out=folder / "toad.toml", kind="real")


def test_the_result_has_what_a_female_would_know_him_by(toad):
    measures = toad.measures
    assert (measures.frequency_hz, measures.period_s) == pytest.approx((1350, 1.5), rel=0.02)
    assert measures.duration_s == pytest.approx(0.125, abs=0.01)
    assert 1000 < measures.band_hz[0] < 1350 < measures.band_hz[1] < 1700
    assert (measures.calls, measures.pulse_hz, len(toad.call.spans_s)) == (3, None, 3)


def test_he_is_heard_and_labelled_in_his_band(toad):
    settings = {"animals.males.species": toad.file, "animals.males.count": 1}
    run("chorus", settings=settings, seconds=4, seed=1, audio=True, out="run")
    y, sr = read_mono("run/audio.wav")
    for mark in read_marks("run/calls.selections.txt")[:2]:
        call = y[round(mark.start_s * sr) : round(mark.end_s * sr)]
        assert abs(np.fft.rfft(call, sr)).argmax() == pytest.approx(1350, rel=0.08)


def test_his_calls_differ_in_level_length_and_pitch_unless_that_is_turned_off(toad):
    def spreads(**sds):
        settings = {"species": toad.file, "count": 1, "call.spans_s": toad.call.spans_s[:1]}
        settings |= {f"variation.{key}": sd for key, sd in sds.items()}
        settings = {f"animals.males.{key}": value for key, value in settings.items()}
        world = World(load_scenario("chorus", settings | {"animals.females.count": 0}), threads=1)
        world.reset(0)
        voices = []
        for _ in range(1200):
            world.advance(20)
            if (voice := world.animals["voice"][0, 0])["calling"]:
                pitch = world.sounds[voice["sound"]].pitch
                voices.append((np.log(pitch), np.log(voice["tempo"]), to_db(voice["power"])))
        return np.std(voices, axis=0)

    assert spreads() == pytest.approx([0.01, 0.02, 1], rel=0.3)
    assert spreads(pitch_sd=0, tempo_sd=0, level_sd_db=0) == pytest.approx([0] * 3, abs=1e-5)


def test_he_yields_to_his_own_kind_and_not_to_a_cricket(toad):
    def calls(name, species, **more):
        settings = {
            "animals.males.species": toad.file,
            "animals.males.positions_m": [[7, 7]],
            "animals.females.count": 0,
            "task": {},
            "speakers.other": {"species": str(species), "position_m": [9, 7], "period_s": 0.6},
        } | {f"animals.males.{key}": value for key, value in more.items()}
        return run("chorus", settings=settings, seconds=60, seed=0, out=name).metrics["males.calls"]

    assert calls("cricket", "field-cricket") == pytest.approx(40, abs=1)
    assert calls("wide", "field-cricket", **{"ears.listen_hz": [200, 6400]}) < 36
    assert calls("toad", toad.file) < 36


def test_marks_pick_out_a_quieter_caller():
    record("two.wav", (TOAD, 0.2, [0.2, 1.7, 3.2]), (TRILL, 0.02, [0.8, 2.3, 3.8]))
    Path("two.txt").write_text("0.2\t0.4\ttoad\n0.7\t1.3\ttrill 1\n2.2\t2.8\ttrill 2\n")
    with pytest.raises(InputError, match="pick with --label"):
        voice("two.wav", annotations="two.txt")
    result = voice("two.wav", annotations="two.txt", label="trill*", kind="notes")
    (note,) = (
        load_scenario("chorus", {"animals.males.species": result.file})
        .animals["males"]
        .call.notes.values()
    )
    assert (note.pitch_hz, note.pulse_hz) == pytest.approx((3000, 31.5), rel=0.06)
    assert (result.measures.calls, result.sounds) == (2, None)


def test_marks_are_those_of_the_recordings_own_folder():
    for site in "north", "south":
        Path(site).mkdir()
        record(f"{site}/dusk.wav", (TOAD, 0.2, [1]))
    rows = "1\t1.2\t1\tD:\\north\\dusk.wav\n8\t8.2\t3\tD:\\south\\dusk.wav\n"
    Path("t.txt").write_text(f"Begin Time (s)\tEnd Time (s)\tFile Offset (s)\tBegin Path\n{rows}")
    for site, start_s in ("north", 1), ("south", 3):
        found = read_excerpt(Path(site, "dusk.wav"), SR, 0, None, Path("t.txt"), None, (60, 8000))
        assert found.start_s + found.marks_s[0][0] == start_s


def test_one_recordings_marks_are_not_laid_on_another():
    files = [record(f"{name}.wav", (TOAD, 0.1, [at_s])) for name, at_s in (("a", 1), ("b", 3))]
    Path("a.txt").write_text("1\t1.2\ttoad\n")
    with pytest.raises(InputError, match="which of the 2 recordings"):
        voice(files, annotations="a.txt")


def test_a_bat_is_refused_and_not_taken_for_the_cricket_behind_it():
    t = np.arange(2 * 192_000) / 192_000
    bat, cricket = (np.sin(2 * np.pi * hz * t) for hz in (45_000, 4_500))
    y = 0.5 * bat * (t % 0.1 < 0.005) + 0.01 * cricket * (t % 0.5 < 0.1)
    soundfile.write("bat.wav", y + np.random.default_rng(0).normal(0, 0.001, len(t)), 192_000)
    with pytest.raises(InputError, match=r"near 4\d,000 Hz.*--high-hz 20000"):
        voice("bat.wav")
    assert len(read_excerpt(Path("bat.wav"), SR, 0, None, None, None, (60, 20_000)).y) == 2 * SR


def test_each_recording_of_the_species_gives_calls_and_others_are_named():
    notes = {"a": TOAD, "b": TOAD | {"pitch_hz": 1420}, "c": TRILL}
    files = [record(f"{name}.wav", (note, 0.1, [1, 3])) for name, note in notes.items()]
    with pytest.warns(UserWarning, match="left out c.wav: its loudest caller is unlike"):
        result = voice(files, kind="real")
    assert sorted(result.fit.sources) == [0, 0, 1, 1]


def test_a_long_recording_is_searched_for_its_calls_and_not_its_loudest_noise():
    calls = soundfile.read(record("calls.wav", (TOAD, 0.02, [0.5, 2, 3.5])))[0]
    y = np.random.default_rng(1).normal(0, 0.001, 300 * SR)
    y[20 * SR : 30 * SR] *= 100
    y[250 * SR :][: len(calls)] = calls
    soundfile.write("night.wav", y, SR)
    with pytest.warns(UserWarning, match="only its clearest part"):
        fit = voice("night.wav").fit
    starts_s = sorted(take.span.start_s for take in fit.takes)
    assert starts_s == pytest.approx([250.5, 252, 253.5], abs=0.05)


@pytest.mark.parametrize("name", ["~it's a=b $HOME", pytest.param("1 #2", marks=pytest.mark.slow)])
def test_the_printed_command_brings_females_to_him(name, monkeypatch, capsys):
    monkeypatch.setattr("warnings.formatwarning", None)  # so that `main`'s is taken back

    def tungara(*words):
        monkeypatch.setattr(sys, "argv", ["tungara", *words])
        with pytest.raises(SystemExit, match="0"):
            main()
        return capsys.readouterr().err

    record("pond.wav", (TRILL, 0.1, [0.5, 2, 3.5]))
    told = tungara("voice", "pond.wav", "--kind", "real", "--out", f"{name}.toml")
    assert Path(f"{name}.toml").exists()
    words = shlex.split(told.partition("together: tungara ")[2])
    assert "note:" not in told + tungara(*words, "--seconds", "30", "--seed", "1", "--out", "run")
    assert len(read_table("run/choices.csv")["time_s"]) >= 4


def test_a_females_file_is_not_replaced_unasked():
    Path("pond-female.toml").write_text("mine")
    with pytest.raises(InputError, match=r"pond-female\.toml already exists"):
        voice(record("pond.wav", (TOAD, 0.1, [1, 3])))
    assert Path("pond-female.toml").read_text() == "mine"
    assert not Path("pond.toml").exists()


def test_a_recording_is_never_replaced(toad):
    shutil.copy(toad.sounds, "frog-calls.wav")
    with pytest.raises(InputError, match="is a recording, and would be replaced"):
        voice("frog-calls.wav", out="frog.toml", force=True)
