import numpy as np
import pytest

from tungara.core.errors import InputError
from tungara.envs import World, load_scenario
from tungara.envs.config.intervention_schema import Intervention

OWN = """\
Engine: dawdle
InputVariable: energy
  range: 0 1
  term: full Ramp 0 1
OutputVariable: speed
  range: 0 1
  defuzzifier: WeightedAverage
  term: slow Constant 0.2
RuleBlock:
  rule: if energy is full then speed is slow with 0.5
"""


def world_of(name, settings, seconds=0, worlds=1):
    changes = {"run.seed": 1, "run.worlds": worlds, **settings}
    world = World(load_scenario(name, changes), threads=1)
    world.advance(round(seconds * 200))
    return world


def runners(reflexes, **settings):
    """Critters whose brains ask for top speed, straight on, calling."""
    own = {"reflexes": reflexes, "area_m": [6, 6], **settings}
    world = world_of("critters", {f"animals.critters.{k}": own[k] for k in own} | {"food": {}})
    world.intervene(Intervention(time_s=0, who="critters", steer={"speed": 1, "call": 1}))
    return world


def test_edge_keeps_runners_off_the_wall():
    def time_at_wall(reflexes):
        world, near = runners(reflexes), []
        for _ in range(600):
            world.advance(20)
            near.append(np.abs(world.positions_m - 6).max(-1) > 5.9)
        return np.mean(near)

    assert time_at_wall(["edge"]) < 0.1 * time_at_wall([])


def test_rest_stops_a_spent_animal_before_its_reserve_is_gone():
    resting, driven = (runners(own, energy={"reserve_j": 0.5}) for own in (["rest"], []))
    for world in resting, driven:
        world.advance(20 * 200)
    assert (driven.animals["reserve_j"] == 0).all()
    assert (resting.animals["reserve_j"] > 0).all()
    assert resting.animals["body"]["speed"].max() < 0.2 < driven.animals["body"]["speed"].min()
    assert (resting.tallies["voice_s"] < 0.4 * driven.tallies["voice_s"]).all()


def test_a_male_stays_exactly_put_until_a_bat_comes_then_falls_silent_and_flees():
    lone = {"animals.males.positions_m": [[10, 10]], "animals.males.heading_deg": 45}
    idle_bat = {"animals.bats.body.gait": "still", "animals.bats.positions_m": [[1, 1]]}
    world = world_of("bats", {**lone, **idle_bat, "animals.females.count": 0}, seconds=20)
    assert world.positions_m[0, 0].tolist() == [10, 10]
    world.place(1, [11, 10])
    world.advance(8)
    calls = world.tallies["calls"][0, 0]
    world.advance(3 * 200)
    assert world.tallies["calls"][0, 0] == calls > 5
    world.advance(20 * 200)
    assert np.linalg.norm(world.positions_m[0, 0] - [11, 10]) > 2.5
    world.place(1, [1, 1])
    world.advance(5 * 200)
    assert world.tallies["calls"][0, 0] > calls


def test_the_bat_hunts_by_ear_and_the_reflex_foils_it():
    def catches(settings):
        settings = {"animals.females.count": 0, **settings}
        return world_of("bats", settings, seconds=100, worlds=24).tallies["catches"].sum()

    hearing = catches({"animals.males.reflexes": []})
    assert hearing >= 48
    assert catches({"animals.males.reflexes": [], "animals.bats.deaf": True}) <= hearing / 3
    assert catches({}) <= hearing / 3


def test_a_users_file_overrides_by_degrees_and_a_later_file_wins(tmp_path):
    (tmp_path / "dawdle.fll").write_text(OWN)
    (tmp_path / "halt.fll").write_text(OWN.replace("0.2", "0").replace(" with 0.5", ""))
    for names, speed in (["dawdle"], 0.6), (["dawdle", "halt"], 0), (["halt", "dawdle"], 0.1):
        world = runners([tmp_path / f"{name}.fll" for name in names])
        world.advance(1)
        assert world.animals["command"]["speed"] == pytest.approx(speed, abs=1e-4)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("energy", "enrgy", "line 2: 'enrgy' is not a sense; did you mean 'energy'"),
        ("speed", "colour", "line 5: 'colour' is not a reflex output"),
        ("is slow", "is slo", "line 10.*slo"),
        ("  defuzzifier", "  lock-previous: true\n  defuzzifier", "can't use lock-previous"),
    ],
)
def test_a_faulty_file_is_refused_by_group_file_and_line(tmp_path, old, new, message):
    (tmp_path / "mine.fll").write_text(OWN.replace(old, new))
    with pytest.raises(InputError, match=rf"animals\.critters\.reflexes: .*mine\.fll.*{message}"):
        runners([tmp_path / "mine.fll"])


def test_a_misspelt_built_in_reflex_is_refused():
    with pytest.raises(InputError, match="did you mean 'flee'"):
        runners(["flea"])
