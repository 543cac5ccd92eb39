"""Where a living pond meets plug-ins, controls and the viewer."""

import csv

import pytest

from tungara.agents import Behaviour, trait
from tungara.core.errors import InputError
from tungara.envs import World, load_scenario
from tungara.envs.config.notes import scenario_notes
from tungara.sims import run, watch

BATS, CRITTERS = "animals.bats.", "animals.critters."


class Kid(Behaviour):
    energy: float = trait(0.25, low=0.1, high=0.9)

    def step(self, senses, actions):
        actions.speed = self.energy


class Boom(Behaviour):
    compiled = False

    def step(self, senses, actions):
        actions.speed = 1 / (senses.time_s < 20)


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_cutting_delays_leaves_growing_founders_as_bare_as_they_were():
    def links(cut):
        world = World(load_scenario("pond", {CRITTERS + "brain.cut": cut, "run.seed": 1}))
        return world.animals["traits"]["links"][0, world.cohorts["critters"].first]

    assert links(["delays"]) == links([]) > 0


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_an_inherited_trait_may_have_a_columns_name(tmp_path):
    ranges = {"parameters.energy": [0.1, 0.9]}
    scenario = load_scenario("pond", {BATS + "behaviour": Kid, BATS + "life.traits": ranges})
    folder = run(scenario, seconds=2, seed=1, out=tmp_path).folder
    bats = next(row for row in rows(folder / "population.csv") if row["group"] == "bats")
    assert float(bats["parameters.energy"]) == 0.25 != float(bats["energy"])


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_after_a_rule_fails_the_family_tree_names_only_listed_animals(tmp_path):
    with pytest.raises(InputError, match="Boom"):
        run(load_scenario("pond", {BATS + "behaviour": Boom}), seconds=60, seed=1, out=tmp_path)
    listed = {row["animal"] for row in rows(tmp_path / "animals.csv")}
    assert {row["animal"] for row in rows(tmp_path / "lineages.csv")} <= listed


def test_a_range_that_leaves_out_the_founders_value_is_noted():
    scenario = load_scenario("speciation", {CRITTERS + "life.traits.size": [1.4, 2]})
    assert "critters have 1, outside 1.4 to 2" in "".join(scenario_notes(scenario))


@pytest.mark.slow
def test_a_film_can_select_one_who_is_born_before_it_starts(tmp_path):
    lives = World(load_scenario("speciation", {"run.seed": 1}))
    lives.advance(round(20 * lives.ear.tick_hz))
    youngest = int(lives.ecology.individuals["id"].max())
    filming = {"seed": 1, "start": 20, "seconds": 20.2, "size": (640, 360)}
    watch("speciation", select=youngest, video=tmp_path / "a.gif", out=tmp_path / "a", **filming)
    assert (tmp_path / "a.gif").stat().st_size > 1000
    with pytest.raises(InputError, match="not alive"):
        watch("speciation", select=10**6, video=tmp_path / "b.gif", out=tmp_path / "b", **filming)
