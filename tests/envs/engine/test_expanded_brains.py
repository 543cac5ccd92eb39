import numpy as np
import pytest

from tungara.agents import RecurrentNet
from tungara.envs import World, load_scenario

EXPANSIONS = {"expand_inputs": {"products": "taps"}, "expand_readout": {"order": 2}}


def test_a_scenario_can_expand_inputs_and_readout():
    settings = {f"animals.critters.brain.{key}": value for key, value in EXPANSIONS.items()}
    world = World(load_scenario("critters", settings | {"run.seed": 1}), threads=1)
    world.advance(400)
    assert {"input_terms.weights", "readout_terms.weights"} <= set(
        world.cohorts["critters"].architecture.parameters
    )
    assert np.isfinite(world.positions_m).all()
    assert world.tallies["distance_m"].all()


def test_an_expanded_brain_acts_in_the_world_as_it_does_on_arrays(tmp_path):
    options = {"hidden": 4, "activation_hz": 50, "seed": 3, **EXPANSIONS}
    net = RecurrentNet(["loudness", "side"], ["turn"], **options)
    net.brain().save(tmp_path / "expanded.npz")
    settings = {
        "run.seed": 1,
        "animals.critters.count": 1,
        "speakers.trill": {"species": "gray-treefrog", "level_db": 70},
        "speakers.trill.species": "gray-treefrog",
    }
    world = World(load_scenario("critters", settings, brain=tmp_path / "expanded.npz"))
    critter, turns = world.animals[0, 0], []
    for _ in range(100):
        world.advance(4)
        expected = net.step([critter["senses"]["loudness"], critter["senses"]["side"]])
        turns.append(critter["actions"]["turn"])
        assert turns[-1] == pytest.approx(expected.item(), abs=1e-5)
    assert np.std(turns) > 0.01
