"""Every example runs. Those that learn need torch, and get only a few steps here."""

import json
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

from tungara.envs import roles_env

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def printed_by(monkeypatch, capsys):
    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out.splitlines()

    return run


def test_the_random_agent_plays_five_episodes(printed_by):
    assert printed_by("random_agent.py")[-1].startswith("seed 4: return")


def test_the_own_task_rewards_steering_by_ear(printed_by):
    at_random, by_ear = (float(line.split()[-1]) for line in printed_by("own_task.py"))
    assert by_ear > at_random + 3


@pytest.mark.slow
def test_the_sb3_example_runs(printed_by):
    pytest.importorskip("stable_baselines3")
    assert printed_by("sb3_ppo.py", "4000")[-1].endswith("of 100 new episodes.")


@pytest.fixture
def torch():
    yield (torch := pytest.importorskip("torch"))
    torch.set_flush_denormal(False)  # the learner turns it on, for the whole process


@pytest.mark.slow
def test_the_recurrent_ppo_learns_to_remember_a_call(torch, printed_by):
    first, *_, last = (float(line.split()[-1]) for line in printed_by("recurrent_ppo.py"))
    assert first < 0.65 < 0.9 < last


@pytest.mark.slow
def test_the_recurrent_ppo_acts_by_the_net_that_it_trains(torch):
    env = roles_env("guide", 16, autoreset_mode="Disabled")
    team = runpy.run_path(str(EXAMPLES / "recurrent_ppo.py"))["Team"](env, 0)
    list(team.train(env, 2000))
    team.play(env)
    for learner in team.learners.values():
        parts = zip(*learner.history, strict=True)
        inputs, chosen, log_p, values = (torch.from_numpy(np.array(each)) for each in parts)
        ones = torch.ones_like(values)  # with no error in the values, the loss is minus the ratio
        loss = learner.loss(inputs, chosen, log_p, values, ones, ones, 0)
        assert loss.item() == pytest.approx(-1, abs=1e-5)


@pytest.mark.slow
def test_the_baselines_resume_and_are_drawn(torch, tmp_path, monkeypatch, capsys):
    root = EXAMPLES.parent
    lines = (root / "docs/figures/baselines.csv").read_text().splitlines()
    kept = [line for line in lines if not line.startswith("Pulse,1,ppo,203,")]
    (tmp_path / "baselines.csv").write_text("\n".join(kept) + "\n")
    monkeypatch.setattr(sys, "argv", ["baselines.py", "pulse", "--out", str(tmp_path)])
    runpy.run_path(str(root / "benchmarks/baselines.py"), run_name="__main__")
    *old, new = (tmp_path / "baselines.csv").read_text().splitlines()
    assert old == kept
    assert float(new.removeprefix("Pulse,1,ppo,203,").split(",")[0]) > 0.95
    assert (tmp_path / "baselines.png").stat().st_size > 10_000
    assert capsys.readouterr().out.count("| Contest | 3 |") == 2


@pytest.mark.slow
def test_the_notebook_shows_and_sounds_one_episode(monkeypatch):
    pytest.importorskip("IPython")
    monkeypatch.setenv("MPLBACKEND", "Agg")
    names = {}
    for cell in json.loads((EXAMPLES / "see_and_hear.ipynb").read_text(encoding="utf-8"))["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    assert names["info"]["is_success"]
    assert names["world"].tallies["right_choices"][0, 0] == 1
    assert abs(names["sound"]).max() > 0.01
