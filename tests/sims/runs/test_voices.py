"""The calls that a pond keeps, and the family tree that they hang on."""

import numpy as np
import pytest
import soundfile

from tungara.envs import Needs, World, load_scenario
from tungara.sims import run
from tungara.sims.report.family import Genealogy
from tungara.sims.report.folder import Folder
from tungara.sims.runs.voices import VoiceSamples

pytestmark = pytest.mark.filterwarnings("ignore:animals.critters")
SMALL = {"animals.critters.count": 60, "animals.critters.life.founders": 40, "run.seed": 1}
SMALL |= {"world.size_m": [20, 20], "food.patches": 16}


@pytest.fixture(scope="module")
def pond(tmp_path_factory):
    settings = SMALL | {"record.calls": True}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("tungara.sims.runs.voices._GAP_S", 60)
        out = tmp_path_factory.mktemp("pond")
        return run("speciation", seconds=100, settings=settings, out=out)


def test_each_sound_has_the_pitch_and_the_timing_of_its_animals_calls(pond):
    (y, sr), calls = soundfile.read(pond.folder / "voices.flac"), pond.table("calls")
    voices = pond.table("voices")
    assert set(voices["time_s"]) == {30, 60, 100}
    for row, animal in enumerate(voices["animal"]):
        clip = y[round(voices["start_s"][row] * sr) :][: 6 * sr]
        assert abs(np.fft.rfft(clip)).argmax() / 6 == pytest.approx(
            1400 * voices["pitch"][row], rel=0.01
        )
        own = calls["animal"] == animal
        times_s = voices["time_s"][row] - 6 + np.arange(0.05, 6, 0.1)[:, None]
        calling = ((calls["start_s"][own] < times_s) & (times_s < calls["end_s"][own])).any(axis=1)
        assert np.mean((clip.reshape(60, -1).std(axis=1) > 0.05) == calling) > 0.9


def test_what_is_kept_is_bounded_and_the_same_however_the_run_is_cut(monkeypatch):
    monkeypatch.setattr("tungara.sims.runs.voices._GAP_S", 4)
    states = []
    for ticks in 1500, 25:
        world = World(load_scenario("speciation", SMALL), Needs(True, traced=1), threads=1)
        world.advance(0)
        samples = VoiceSamples(world, {})
        while world.tick < 1500:
            samples = VoiceSamples(world, samples.state())
            samples.add(world.advance(ticks), world.tick)
        states.append(samples.state())
    assert 4 < len(states[0]["voices.clips"]) <= 10
    for name, array in states[0].items():
        assert np.array_equal(array, states[1][name])


def test_the_tree_leads_from_each_animal_that_is_heard_back_to_its_founder(pond):
    heard = pond.table("voices")["animal"].tolist()
    tree = Genealogy(Folder(pond.folder)).tree("critters", heard)
    assert set(heard) <= set(tree["animal"])
    assert set(tree["mother"][tree["generation"] > 0]) <= set(tree["animal"])
    late = np.count_nonzero(pond.table("voices")["time_s"] == 100)
    page = (pond.folder / "report.html").read_text(encoding="utf-8")
    assert page.count("<audio") == len(heard) - late + min(late, 6)


def test_a_large_table_is_sampled_from_all_through_it(tmp_path, monkeypatch):
    monkeypatch.setattr("tungara.sims.report.folder._SPREAD_BYTES", 40_000)
    (tmp_path / "summary.json").write_text('{"metrics": {}}')
    rows = "".join(f"{animal % 2},{animal}\n" for animal in range(50_000))
    (tmp_path / "lineages.csv").write_text(f"world,animal\n{rows}")
    animals = Folder(tmp_path).spread_rows("lineages.csv").columns["animal"]
    assert not (animals % 2).any()
    assert len(animals) < 3000
    assert np.diff([0, *animals, 50_000]).max() < 6000


def test_frogs_that_follow_a_rule_are_heard_though_no_lineages_are_kept(tmp_path):
    life = {"founders": 4, "mates": False, "traits": {"pitch": [0.8, 1.2]}}
    settings = {"animals.males.life": life, "record.lineages": False, "animals.females.count": 0}
    settings |= {"animals.males.count": 6, "animals.males.energy.reserve_j": 100}
    settings |= {"task.reward": {}}
    result = run("chorus", seconds=6, seed=1, audio=False, settings=settings, out=tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert page.count("<audio") == len(result.table("voices")["animal"]) >= 4
    assert "<h3>pitch: males</h3>" in page
    assert "Family tree" not in page
