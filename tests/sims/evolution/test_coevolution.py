from pathlib import Path

import pytest
from typer.testing import CliRunner

from tungara.core.errors import InputError
from tungara.envs import load_scenario
from tungara.sims import evolve, run, sweep
from tungara.sims.cli import make_app
from tungara.sims.evolution import Population
from tungara.sims.report import studies

HUNT = """
world.size_m = [2, 2]
task.reward = { catches = 1, caught = -1 }
run = { seconds = 3, seed = 1 }
evolve = { population = 4, episodes = 2, test_episodes = 16, generations = 2 }
[animals]
hunters = { count = 1, predator = true, reach_m = 0.5, again = true, again_s = 0.1 }
prey.count = 3
"""


@pytest.fixture(autouse=True)
def _hunt(tmp_path, monkeypatch, write):
    monkeypatch.chdir(tmp_path)
    write(HUNT, "hunt.toml")


def check_scores(metrics):
    assert metrics["hunters.score"] == pytest.approx(metrics["hunters.catches"])
    assert metrics["prey.score"] == pytest.approx(-metrics["prey.caught"])
    assert metrics["hunters.score"] > 0 > metrics["prey.score"]


def test_predators_and_prey_each_have_a_score_and_controls():
    said = CliRunner().invoke(make_app(["evolve"]), "evolve hunt.toml --out e --threads 1").stderr
    result = evolve("e", resume=True, threads=1)
    check_scores(metrics := result.metrics)
    page = Path("e/report.html").read_text("utf-8")
    for group in "hunters", "prey":
        own, starting = metrics[f"{group}.score"], metrics[f"{group}.starting_score"]
        assert f"{group}: score {own:.3g}, against {starting:.3g}" in said
        assert f"{group}: champion's score" in page
    assert "  score" not in said
    assert (result.history["hunters.score"] > result.history["prey.score"]).all()


def test_a_groups_starting_animals_meet_the_others_champion():
    population = Population(load_scenario("hunt.toml"), threads=1)
    champion = population.champion()
    among_all = population.test_founders(among=champion)
    assert among_all.groups == population.test(champion).groups
    assert among_all.groups != population.test_founders().groups


def test_enemies_are_unrelated_unless_their_checkpoint_says_otherwise():
    clones = Population(load_scenario("hunt.toml", {"evolve.relatedness": "clones"}), threads=1)
    clones.step()
    population = Population(load_scenario("hunt.toml"), threads=1)
    assert population.unrelated
    population.restore({k: array for k, array in clones.state().items() if k != "unrelated"})
    assert population.step() == clones.step()


def test_a_run_and_a_sweep_score_each_group(monkeypatch):
    check_scores(run("hunt.toml", worlds=8, out="r").metrics)
    assert "prey: score" in Path("r/report.html").read_text("utf-8")
    drawn = []
    monkeypatch.setattr(studies, "draw", lambda path, *rest: drawn.append(rest[1]) or path.touch())
    result = sweep("hunt.toml", {"animals.prey.count": [1, 5]}, replicates=3, threads=1)
    assert result.metrics["prey.score"] == pytest.approx(result.table()["prey.score"].mean())
    assert drawn[0][:2] == ["hunters.score", "prey.score"]


def test_each_group_is_scored_by_its_own_reward():
    own = {"hunters": {"distance_m": 2, "prey": {"caught": 3}}, "prey": {"voice_s": -1}}
    settings = {"task.reward": {}, "evolve.rewards": own}
    result = evolve("hunt.toml", settings=settings, threads=1, out="e")
    metrics = result.metrics
    assert metrics["prey.score"] == pytest.approx(-metrics["prey.voice_s"])
    assert metrics["prey.caught"] > 0
    assert metrics["hunters.fitness"] == pytest.approx(
        2 * metrics["hunters.distance_m"] + 3 * metrics["prey.caught"]
    )
    assert load_scenario("e/scenario.toml").evolve.rewards == result.scenario.evolve.rewards


def test_groups_with_opposite_rewards_evolve_apart():
    own = {"evolve.rewards.hunters.voice_s": 1, "evolve.rewards.prey.voice_s": -1}
    settings = own | {"task.groups": ["prey"], "evolve.population": 12, "run.seconds": 0.3}
    population = Population(load_scenario("hunt.toml", settings), threads=1)
    for _ in range(15):
        population.step()
    voice_s = population.test(population.champion()).results["voice_s"].mean(axis=0)
    assert voice_s[0] > 0.15 > 0.01 > voice_s[1:].max()


@pytest.mark.parametrize(
    ("own", "words"),
    [
        ({"hunter": {"catches": 1}}, "did you mean 'hunters'"),
        ({"hunters": {"pray.caught": 1}}, "did you mean 'prey'"),
        ({"hunters": {"catchs": 1}}, "did you mean 'catches'"),
        ({"hunters": {"catches": 1}}, "give prey one in evolve.rewards"),
    ],
)
def test_a_faulty_reward_of_a_group_is_named(own, words):
    with pytest.raises(InputError, match=words):
        Population(load_scenario("hunt.toml", {"task.reward": {}, "evolve.rewards": own}))
