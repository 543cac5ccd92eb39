"""Animals are coloured by their genes."""

import numpy as np
import pytest

from tungara.envs import World, load_scenario
from tungara.envs.drawing.activity import voices_of
from tungara.envs.drawing.colours import PITCHES
from tungara.envs.drawing.kinship import Kinship


def pond_of(sizes):
    changes = {"run.seed": 1, "animals.critters.size": {"each": sizes}}
    world = World(load_scenario("speciation", changes), threads=1)
    kin = Kinship(world, world.cohorts["critters"], 0, PITCHES)
    kin.look()
    return world, kin


def test_two_sizes_get_two_colours_and_rings_and_the_legend_says_why():
    world, kin = pond_of([0.66, 1.52])
    small, large = kin.shades[0:160:2], kin.shades[1:160:2]
    assert np.ptp(small) == np.ptp(large) == 0
    assert abs(small[0] - large[0]) > 150
    assert kin.trait == "size"
    assert sorted(kin.ends) == pytest.approx([0.66, 1.52], rel=0.01)
    frames = np.zeros(world.sources.shape[1], world.state.trace.frames.dtype)
    frames["sound"], frames["power"] = -2, 1e8
    rings, _ = voices_of(world, 0, frames, 1400 * world.sources["traits"]["pitch"][0])
    assert int(rings[0]) - int(rings[1]) > 90


def test_clones_look_alike_until_a_new_net_sweeps_through_them():
    world, kin = pond_of([1])
    assert set(kin.shades[:160]) == {128}
    place = world.state.nets.weights[world.animals["genome"][0, 0]].argmax()
    for swept in range(20, 161, 20):
        world.ecology.individuals["id"][0, swept - 20 : swept] += 1000
        world.state.nets.weights[world.animals["genome"][0, swept - 20 : swept], place] += 1
        kin.look()
        assert (abs(kin.shades[:swept] - 128) > 60).all()
        assert (abs(kin.shades[swept:160] - kin.shades[0]) > 100).all()
    assert kin.trait is None
