import errno
import json
import shutil
from pathlib import Path

import pytest
from filelock import FileLock

from tungara.core.errors import InputError
from tungara.sims import evolve, run, sweep
from tungara.sims.folders import Output, TableFile, read_table, reserve
from tungara.sims.report import studies, write_report
from tungara.sims.runs.recorder import Recorder

FROGS = """
[animals.males]
species = "frog.toml"
count = 2
[task]
reward = { calls = 1 }
[evolve]
population = 4
episodes = 1
test_episodes = 2
[run]
seconds = 2
seed = 4
"""
SPECIES = 'behaviour = "resetter"\ncall.notes.a = { duration_s = 0.1, pitch_hz = 900 }\n'
MINE = b"id,mass\nM1,2\n"


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(studies, "draw", lambda path, *_: path.write_text("a figure"))
    Path("frogs.toml").write_text(FROGS)
    Path("frog.toml").write_text(SPECIES)


def go(kind, source="frogs.toml", out="out", resume=False, **options):
    """Begin some work; or with `resume`, go further with it."""
    options |= {"out": out, "threads": 1}
    if kind == "run":  # out of time at once, so that it leaves a checkpoint
        return run(source, resume=resume, hours=None if resume else 1e-12, **options)
    if kind == "evolution":
        return evolve(source, resume=resume, generations=1 + resume, **options)
    return sweep(source, resume=resume, replicates=1 + resume, **options)


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def refused(kind, words, **options):
    before = contents("out")
    with pytest.raises(InputError, match=words):
        go(kind, resume=True, **options)
    assert contents("out") == before


def killed_run(monkeypatch):
    """Before its first checkpoint."""
    with monkeypatch.context() as patch:
        patch.setattr(Recorder, "_advance", lambda *_: shutil.copytree("dying", "out") / 0)
        with pytest.raises(TypeError):
            run("frogs.toml", out="dying")
    Path("out/.lock").unlink()


KINDS = pytest.mark.parametrize("kind", ["run", "evolution", "sweep"])


@KINDS
@pytest.mark.parametrize(
    "theirs", ["", "animals.csv", "history.csv", "checkpoint.npz", "world.npz"]
)
def test_a_folder_of_the_users_is_never_resumed_in(kind, theirs):
    """Not even with a scenario.toml that was copied from a run."""
    Path("out").mkdir()
    ours = go("run", out="ours").folder
    for name in "scenario.toml", "inputs":
        (ours / name).rename(f"out/{name}")
    if theirs:
        Path("out", theirs).write_bytes(MINE)
    refused(kind, "to resume|damaged", source="out/scenario.toml")


@pytest.mark.parametrize(("kind", "other"), [("run", "sweep"), ("evolution", "run")])
def test_one_kind_of_work_does_not_go_on_in_anothers_folder(kind, other):
    go(other)
    refused(kind, f"holds no {kind} to resume")


@KINDS
def test_the_users_files_in_our_folder_are_left_alone(kind):
    go(kind)
    theirs = [Path("out", name) for name in ("audio.wav", "choices.csv", "failures.csv", "a.txt")]
    for path in theirs:
        path.write_bytes(MINE)
    assert go(kind, resume=True).summary["complete"]
    assert {path.read_bytes() for path in theirs} == {MINE}


def test_a_killed_run_starts_again_around_the_users_files(monkeypatch):
    killed_run(monkeypatch)
    for name in "measures.csv", "report.html", "summary.json", "world.npz":
        Path("out", name).write_bytes(MINE)
        refused("run", f"{name} is not a file that the run wrote")
        Path("out", name).rename(name)
    Path("out/audio.wav").write_bytes(MINE)
    assert go("run", resume=True).metrics == run("frogs.toml").metrics
    assert Path("out/audio.wav").read_bytes() == MINE


def test_a_killed_run_of_the_first_release_starts_again(monkeypatch):
    killed_run(monkeypatch)
    Path("out/.tungara.json").unlink()
    Path("out/catches.csv").write_bytes(MINE)
    assert go("run", resume=True).metrics == run("frogs.toml").metrics
    assert Path("out/catches.csv").read_bytes() == MINE


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("run", "calls.csv"),
        ("run", "measures.csv"),
        ("evolution", "champion.npz"),
        ("sweep", "results.csv"),
        ("sweep", "conditions/1.toml"),
    ],
)
def test_what_the_user_added_to_a_file_of_ours_is_not_lost(kind, name):
    go(kind)
    with Path("out", name).open("ab") as file:
        file.write(MINE)
    refused(kind, "was changed since")


def test_a_cell_that_is_run_again_keeps_what_the_user_put_there():
    go("sweep")
    for name in "calls.csv", "notes.csv":
        Path("out/cells/1-1", name).write_bytes(MINE)
    assert go("sweep", resume=True).reused == 0
    assert [path.read_bytes() for path in contents("out")].count(MINE) == 2
    assert set(read_table("out/calls.csv")["replicate"]) == {1, 2}
    assert not Path("out/notes.csv").exists()


def test_a_report_replaces_its_own_files_and_not_the_users():
    go("sweep")
    write_report("out", measures=["calls"], figure_format="svg")
    Path("out/figure.pdf").write_bytes(MINE)
    with pytest.raises(InputError, match=r"figure\.pdf is not a file that the sweep wrote"):
        write_report("out", figure_format="pdf")
    assert go("sweep", resume=True).summary["complete"]


@KINDS
def test_only_one_works_in_a_folder_at_a_time(kind):
    go(kind)
    with FileLock("out/.lock"):
        refused(kind, f"the {kind} in out is still going")


def test_of_two_that_found_a_folder_empty_only_the_first_gets_it():
    first, second = Output("out", "experiment"), Output("out", "experiment")
    with first.open(), pytest.raises(InputError, match="still going"), second.open():
        pass
    with pytest.raises(InputError, match="not empty"), second.open():
        pass


@pytest.mark.parametrize("code", [errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP])
def test_a_disk_with_no_locks_will_do(monkeypatch, code):
    def lacking(*_):
        raise OSError(code, "no locks")

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", lacking)
    go("run")
    assert go("run", resume=True).summary["complete"]
    assert not Path("out/.lock").exists()


@KINDS
@pytest.mark.parametrize(
    ("name", "old", "new"), [("frog.toml", "900", "800"), ("frogs.toml", "count = 2", "count = 3")]
)
def test_an_edited_input_is_refused(kind, name, old, new):
    go(kind)
    Path(name).write_text(Path(name).read_text().replace(old, new))
    refused(kind, "is not as it was|holds a sweep with other")
    if kind != "sweep":
        assert go(kind, source="out", resume=True).summary["complete"]


@pytest.mark.parametrize("kind", ["evolution", "sweep"])
def test_an_edited_fitness_function_is_refused(kind):
    def scaled(by):
        return lambda tallies: by * tallies["calls"]

    options = {"generations": 1} if kind == "sweep" else {}
    go(kind, fitness=scaled(1), **options)
    refused(kind, "the fitness function is not as it was", fitness=scaled(-1), **options)
    assert go(kind, resume=True, fitness=scaled(1), **options).summary["complete"]


def test_a_mark_cannot_name_a_file_outside_its_folder():
    go("run")
    Path("out/.tungara.json").write_text(json.dumps({"kind": "run", "files": {"../a": None}}))
    refused("run", "damaged")


def test_a_table_goes_on_in_the_columns_that_an_earlier_version_gave_it():
    with Output("out", "run").open() as folder:
        reserve(folder, "a.csv")
        (path := folder / "a.csv").write_bytes(began := b"n,dropped,x\n1,2,3.0\n")
        table = TableFile(path, {"x": 1, "added": 1, "n": None}, len(began))
        table.add(n=[4], x=5, added=6)
        table.close()
    assert path.read_bytes() == began + b"4,,5.0\n"


def test_a_folder_that_cannot_be_made_is_refused_before_the_work():
    with pytest.raises(InputError, match="no folder that can be written to"):
        Output("frog.toml/night3", "fit")
