"""Ears whose best frequency is an individual's own."""

import numpy as np

from tungara.envs import World, load_scenario


def test_a_tuned_ear_loses_by_octaves_squared_from_a_frequency_that_follows_size():
    ears = {"tuned_hz": 1000, "sharpness_db": {"each": [0, 2, 2]}, "jitter_db": 0}
    critters = {"species": "critter", "count": 3, "ears": ears, "size": {"each": [1, 1, 2]}}
    critters["brain"] = {"actions": ["speed"]}
    settings = {"animals": {"critters": critters}, "world.noise_db": 80, "run.seed": 1}
    world = World(load_scenario("critters", settings))
    world.advance(20)
    flat, usual, large = world.ears_db[0, :, 0]
    for heard, best_hz in (usual, 1000), (large, 500):
        loss_db = 2 * np.log2(world.ear.centres_hz / best_hz) ** 2
        np.testing.assert_allclose(flat - heard, loss_db, atol=0.1)
