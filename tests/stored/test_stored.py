"""What users stored with each release opens whole, and goes on. `store.py` made the archives."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

from tungara.envs import load_scenario
from tungara.sims import classify, evolve, run, sweep
from tungara.sims.folders import read_table
from tungara.sims.report import write_report

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
FITNESS = "stored_fitness:loud"


@pytest.fixture(autouse=True, params=["0.1.0"])
def _unpacked(request, tmp_path, monkeypatch):
    """The inputs are in the working folder, and each output folder is within it."""
    monkeypatch.chdir(tmp_path)
    for archive in Path(__file__).with_name(request.param).glob("*.zip"):
        shutil.unpack_archive(archive, "." if archive.stem == "inputs" else archive.stem)


def tables_in(folder):
    return {path: path.read_text() for path in Path(folder).glob("*.csv")}


def test_a_scenario_and_its_species_keep_their_settings():
    scenario = load_scenario("scenario.toml")
    assert scenario.animals["toads"].period_s.mean == 1.1
    result = run(scenario, seconds=8, seed=1, audio=False)
    assert result.metrics["toads.calls"] > 3
    assert result.metrics["bullfrogs.judged"] > 0
    assert len(result.table("playbacks")["start_s"]) == 3


def test_a_brain_brings_its_evolved_rate():
    rate_hz = json.loads(Path("evolved-net/summary.json").read_text())["traits"]
    result = run("evolved-net/scenario.toml", brain="brain.npz", worlds=8, seed=1)
    expected = rate_hz["listener.activation_hz"] * result.summary["seconds"]
    assert result.metrics["listener.activations"] == pytest.approx(expected, abs=1.5)
    assert result.metrics == run("evolved-net", worlds=8, seed=1).metrics


def test_a_recogniser_still_names_its_species():
    assert [each.label for each in classify("recogniser.npz", ["low-0.wav", "high-0.wav"])] == [
        "low",
        "high",
    ]


def test_a_stopped_run_goes_on_from_where_it_was():
    calls, sound = Path("run/calls.csv").read_text(), soundfile.read("run/audio.wav")[0]
    before = read_table("run/tallies.csv")
    result = run("run", resume=True)
    assert result.summary["complete"]
    assert Path("run/calls.csv").read_text().startswith(calls)
    assert (result.table("tallies")["calls"] >= before["calls"]).all()
    # Each caller keeps its rhythm across the join, at 6.25 s.
    table = result.table("calls")
    for animal in range(6):
        starts_s = table["start_s"][table["animal"] == animal]
        gaps_s, join = np.diff(starts_s), np.searchsorted(starts_s, 6.25) - 1
        assert 0.6 < gaps_s[join] / np.median(gaps_s) < 1.7
    assert result.table("judgements")["time_s"].max() > 10
    whole, sr = soundfile.read("run/audio.wav")
    assert len(whole) == 20 * sr
    assert np.array_equal(whole[: 6 * sr], sound[: 6 * sr])
    assert whole[-5 * sr :].std() > 0.2 * sound.std()


def test_a_stopped_run_on_land_goes_on_with_reflection_and_reverberation(monkeypatch):
    """In 0.1.0 the ground had no bearing on a checkpoint's arrays, so the pond's stands for one."""
    monkeypatch.setattr("tungara.sims.runs.checkpoints.check_unedited", lambda *_: None)
    file = Path("run/scenario.toml")
    file.write_text(file.read_text().replace('ground = "water"', 'ground = "forest"'))
    result = run("run", resume=True)
    assert result.summary["complete"]
    assert result.table("judgements")["time_s"].max() > 10


@pytest.mark.parametrize("folder", ["pond", "earlier-pond"])
def test_a_pond_lives_on(folder):
    before = read_table(f"{folder}/lineages.csv")
    after = run(folder, resume=True, seconds=60).table("lineages")
    survivors = before["animal"][before["cause"] == ""]
    assert len(survivors)
    assert set(survivors) <= set(after["animal"][~(after["death_s"] <= 30)])
    assert set(before["animal"]) <= set(after["animal"])
    assert read_table(f"{folder}/population.csv")["time_s"].max() == 60


@pytest.mark.parametrize(
    ("folder", "fitness"), [("evolved-net", None), ("evolved-traits", FITNESS)]
)
def test_an_evolution_goes_on_for_more_generations(folder, fitness):
    history = Path(folder, "history.csv").read_text()
    result = evolve(folder, resume=True, generations=5, fitness=fitness)
    assert Path(folder, "history.csv").read_text().startswith(history)
    assert result.history["generation"].tolist() == [1, 2, 3, 4, 5]
    assert list(result.summary["traits"]) == [
        "males.reset_slope" if fitness else "listener.activation_hz"
    ]


def test_a_sweep_runs_only_its_missing_cells():
    kept = tables_in("sweep/cells/2-2")
    result = sweep("rivals.toml", {"world.noise_db": [30, 60]}, resume=True, threads=1, out="sweep")
    assert (result.reused, result.summary["complete"]) == (3, True)
    assert tables_in("sweep/cells/2-2") == kept
    assert result.table()["replicate"].tolist() == [1, 2, 1, 2]


@pytest.mark.parametrize("folder", ["run", "pond", "evolved-net", "evolved-traits", "sweep"])
def test_a_report_is_written_again(folder):
    page = write_report(folder).read_text(encoding="utf-8")
    assert ("Family tree" if folder == "pond" else "<figure") in page


@pytest.mark.parametrize("source", ["run", "pond", "evolved-traits", "sweep/conditions/1.toml"])
def test_a_folder_is_repeated(source):
    assert run(source, seconds=2, audio=False).summary["complete"]
