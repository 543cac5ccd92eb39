import json
import signal
import subprocess
import sys
import time
import tomllib
import tracemalloc

import numpy as np
import pytest
import soundfile

from tungara.agents.nets.brain import Brain
from tungara.core.errors import InputError
from tungara.sims import run
from tungara.sims.cli.options import parse_settings
from tungara.sims.folders import read_table

COMMAND = [sys.executable, "-c", "from tungara.sims.cli import main; main()"]
DATA_FILES = ("*.csv", "*.wav", "*.json", "*.toml")


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def contents(folder):
    return {path.name: path.read_bytes() for kind in DATA_FILES for path in folder.glob(kind)}


def tungara(*arguments):
    return subprocess.run([*COMMAND, *arguments], capture_output=True, encoding="utf-8")


def test_the_first_command_leaves_tables_sound_and_a_summary(tmp_path):
    done = tungara("run", "chorus", "--audio", "--seconds", "40", "--seed", "1")
    folder = tmp_path / done.stdout.strip()
    assert folder == tmp_path / "runs" / "chorus-001"
    summary = json.loads((folder / "summary.json").read_text())
    assert summary["animal_ticks"] == 24 * 8000
    assert summary["activations"] == read_table(folder / "tallies.csv")["activations"].sum()
    assert summary["metrics"]["males.activations"] == 2000
    calls, choices = (read_table(folder / f"{name}.csv") for name in ("calls", "choices"))
    assert len(calls["animal"]) == 16 * summary["metrics"]["males.calls"] > 200
    assert set(calls["repeats"]) == {0, 1, 2}
    assert sorted(choices["animal"]) == list(range(16, 24))
    assert np.isfinite(choices["latency_s"]).sum() == 16 * summary["metrics"]["score"] > 0
    assert len(read_table(folder / "tracks.csv")["x_m"]) == 24 * 40
    y, sr = soundfile.read(folder / "audio.wav")
    assert y.shape == (40 * sr, 2)
    assert 0.02 < abs(y).max() < 1


@pytest.mark.parametrize("name", ["chorus", "critters"])
def test_one_seed_gives_the_same_files_at_any_thread_count(name):
    one, three = (run(name, seconds=5, worlds=5, seed=2, audio=True, threads=n) for n in (1, 3))
    assert contents(one.folder) == contents(three.folder)
    assert one.metrics != run(name, seconds=5, worlds=5, seed=3).metrics


@pytest.mark.parametrize("name", ["chorus", "critters"])
def test_world_0_is_the_same_in_any_batch(name):
    small, large = (run(name, seconds=12, worlds=n, seed=2, audio=True) for n in (1, 70))
    for file, data in contents(small.folder).items():
        other = (large.folder / file).read_bytes()
        if file.endswith(".csv"):
            rows = [row for row in other.splitlines() if row.startswith(b"0,")]
            assert data.splitlines()[1:] == rows
        elif file.endswith(".wav"):
            assert data == other


def test_an_unseeded_run_repeats_from_its_folder_alone(tone, write):
    files = tone(700, 0.3), write("level_db = 70\n", "newt.toml")
    settings = {"speakers.s.file": files[0], "animals.newts.species": files[1]}
    first = run("chorus", seconds=5, audio=True, settings=settings)
    for file in files:
        file.unlink()
    moved = first.folder.rename("elsewhere")
    assert tomllib.loads((moved / "scenario.toml").read_text("utf-8"))["run"]["seed"] >= 0
    assert contents(run(moved / "scenario.toml").folder) == contents(moved)


def test_a_folder_stands_for_its_scenario_and_its_champion():
    first = run("forage", seconds=2)
    again = run(first.folder)
    assert (again.folder.name, contents(again.folder)) == ("forage-002", contents(first.folder))
    Brain.load("forage").save(first.folder / "champion.npz")
    champions = run("forage", seconds=2, seed=first.summary["seed"], brain="forage")
    assert run(first.folder).metrics == champions.metrics != first.metrics


def test_a_run_that_a_policy_drove_is_not_repeated_without_it(write):
    folder = run("critters", seconds=1, out="driven").folder
    write('name = "mine:act"', "driven/policy.toml")
    for source in folder, folder / "scenario.toml":
        with pytest.raises(InputError, match="add --policy mine:act"):
            run(source)
    assert run(folder, brain="oscillator").metrics["critters.calls"] > 1


def test_a_list_whose_quotes_the_shell_took_is_read():
    assert parse_settings(["a=[flee, my rule.fll]", "b=[1, 2]"]) == {
        "a": ["flee", "my rule.fll"],
        "b": [1, 2],
    }


@pytest.mark.parametrize(
    ("file", "option"),
    [("tracks.csv", ["--set", "animals.males.count=8"]), ("audio.wav", ["--audio"])],
)
def test_a_full_disk_names_the_file_and_leaves_whole_rows(tmp_path, file, option):
    resource = pytest.importorskip("resource")
    run("chorus", seconds=1, audio=True)  # so that the compiler's cache is written
    done = subprocess.run(
        [*COMMAND, "run", "chorus", "--seconds", "200", "--out", "out", *option],
        capture_output=True,
        encoding="utf-8",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000)),
    )
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
    assert file in done.stderr
    assert all(path.read_bytes().endswith(b"\n") for path in tmp_path.glob("out/*.csv"))


def test_a_table_that_is_not_there_names_the_nearest():
    with pytest.raises(InputError, match="did you mean 'calls'"):
        run("treefrogs", seconds=1).table("call")


def test_a_free_voices_calls_add_up_to_its_time_calling():
    result = run("critters", seconds=10, seed=1)
    calls, tallies = result.table("calls"), result.table("tallies")
    assert np.bincount(calls["animal"], minlength=12).tolist() == tallies["calls"].tolist()
    total_s = np.bincount(calls["animal"], calls["end_s"] - calls["start_s"], 12)
    np.testing.assert_allclose(total_s, tallies["calling_s"], atol=1e-3)


def test_an_earlier_result_is_never_overwritten():
    assert run("treefrogs", seconds=1).folder != run("treefrogs", seconds=1).folder
    folder = run("treefrogs", seconds=1, out="mine").folder
    before = contents(folder)
    with pytest.raises(InputError, match="mine already exists"):
        run("treefrogs", seconds=2, out="mine")
    assert contents(folder) == before


def test_bad_input_exits_with_2_and_leaves_nothing(tmp_path):
    done = tungara("run", "chorus", "--set", "speakers.s.file=gone.wav")
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)
    assert not list(tmp_path.iterdir())


def test_a_new_scenario_runs_as_printed(write):
    assert "treefrogs" in tungara("list").stdout
    assert run(write(tungara("new", "treefrogs").stdout), seconds=2).metrics["score"] > 3


def test_a_temperature_without_a_q10_is_said_aloud():
    with pytest.warns(UserWarning, match="critter has no q10"):
        result = run("critters", seconds=1, settings={"world.temperature_c": 10})
    assert "no q10" in result.summary["notes"][0]


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_leaves_readable_files(tmp_path):
    arguments = ["run", "chorus", "--audio", "--seconds", "9000", "--out", "out"]
    with subprocess.Popen([*COMMAND, *arguments], preexec_fn=_default_interrupt) as process:
        while not (tmp_path / "out/audio.wav").exists() and process.poll() is None:
            time.sleep(0.02)
        time.sleep(0.2)
        process.send_signal(signal.SIGINT)
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert process.returncode == 130
    assert not summary["complete"]
    assert soundfile.info(tmp_path / "out/audio.wav").duration == pytest.approx(summary["seconds"])
    calls = read_table(tmp_path / "out/calls.csv")
    assert len(calls["animal"]) == 16 * summary["metrics"]["males.calls"]


def _default_interrupt():
    """A shell's background jobs start with Ctrl-C ignored."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def test_memory_stays_flat_in_a_long_run(monkeypatch):
    # The report reads the start of each table. Both runs must go past that.
    monkeypatch.setattr("tungara.sims.report.folder._MOST_ROWS", 500)

    def peak(seconds):
        tracemalloc.start()
        run("treefrogs", seconds=seconds, audio=True, settings={"record.audio_hz": 10_000})
        return (tracemalloc.get_traced_memory()[1], tracemalloc.stop())[0]

    peak(1)
    assert peak(600) < 1.1 * peak(120)
