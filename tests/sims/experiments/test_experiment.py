import json
import signal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from typer.testing import CliRunner

from tungara.core.errors import InputError
from tungara.sims import experiment
from tungara.sims.cli import make_app
from tungara.sims.experiments import EXPERIMENTS, running
from tungara.sims.experiments.catalogue import find_study
from tungara.sims.experiments.study import Plan, Study
from tungara.sims.figures import dots, panels
from tungara.sims.folders import read_table
from tungara.sims.statistics import grouped, mean_interval, where


def throws(plan):
    plan.scenario("chorus", {"world.noise_db": 40})
    for sides in 6, 20:
        faces = [np.random.default_rng(seed).integers(sides) for seed in plan.seeds]
        yield from plan.rows(die=f"d{sides}", face=np.array(faces))


@pytest.fixture
def install(monkeypatch):
    def install(rows=throws):
        study = Study(
            rows,
            {"die": None, "seed": 0, "face": 0},
            2,
            lambda table: {"d6": mean_interval(where(table, die="d6")["face"])},
            lambda figure, table: dots(panels(figure)[0], grouped(table, "face", "die"), "Face"),
            takes=("set",),
        )
        monkeypatch.setitem(EXPERIMENTS, "dice", "Throws dice")
        monkeypatch.setattr(running, "find_study", lambda name: study)

    return install


def test_the_folder_holds_rows_headlines_and_a_figure(install, tmp_path):
    install()
    said = CliRunner().invoke(
        make_app(), ["experiment", "dice", "--seed", "3", "--out", str(tmp_path)]
    )
    assert said.stdout == f"{tmp_path}\n"
    table = read_table(tmp_path / "results.csv")
    summary = json.loads((tmp_path / "summary.json").read_text())
    estimate = mean_interval(where(table, die="d6")["face"])
    assert table["seed"].tolist() == 2 * Plan(3, 10).seeds
    assert summary["metrics"] == estimate.metrics("d6")
    assert summary["complete"]
    assert str(estimate) in said.stderr
    assert (tmp_path / "figure.png").read_bytes().startswith(b"\x89PNG")


def test_one_seed_gives_a_figure_without_an_interval(install, tmp_path):
    install()
    assert list(experiment("dice", seeds=1, out=tmp_path).metrics) == ["d6"]


def test_ctrl_c_leaves_readable_files(install, tmp_path):
    def interrupted(plan):
        for count, row in enumerate(throws(plan), 1):
            if count == 3:
                signal.raise_signal(signal.SIGINT)
            yield row

    install(interrupted)
    with pytest.raises(KeyboardInterrupt, match=r"after 3 of \d+ rows, with seed \d+. The files"):
        experiment("dice", out=tmp_path)
    assert len(read_table(tmp_path / "results.csv")["face"]) == 3
    assert not json.loads((tmp_path / "summary.json").read_text())["complete"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"data": "scores.csv"}, "no use for --data"),
        ({"threads": 2}, "no use for --threads"),
        ({"seeds": 0}, "seeds is 0"),
        ({"seed": -1}, "seed is -1"),
        ({"settings": {"world.noise_db": 3}}, "sets this itself"),
        ({"settings": {"world": {"noise_db": 3}}}, "sets this itself"),
        ({"settings": {"world.grund": "grass"}}, "did you mean 'ground'"),
    ],
)
def test_bad_options_are_refused_and_leave_no_folder(install, tmp_path, options, message):
    install()
    with pytest.raises(InputError, match=message):
        experiment("dice", out=tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_every_experiment_is_listed_and_has_a_seed_column():
    listing = CliRunner().invoke(make_app(), ["list"]).stdout
    for name, description in EXPERIMENTS.items():
        assert description in listing
        assert "seed" in find_study(name).columns
    with pytest.raises(InputError, match="no experiment 'os'"):
        find_study("os")


def test_more_seeds_extend_fewer_and_other_seeds_share_none():
    assert Plan(1, 50).seeds[:5] == Plan(1, 5).seeds
    assert len({*Plan(1, 50).seeds, *Plan(2, 50).seeds}) == 100


@given(st.lists(st.integers(-1000, 1000), min_size=2, unique=True))
def test_the_interval_is_students(values):
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert mean_interval([*values, np.nan]) == pytest.approx((np.mean(values), *expected))
