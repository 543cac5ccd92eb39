"""Cutting a net's ways of handling time."""

import numpy as np
import pytest

from tungara.agents import RecurrentNet
from tungara.core.errors import InputError
from tungara.envs import World, load_scenario

CUTS = ("delays", "feedback", "time_constants")


def remembers(brain):
    x = np.random.default_rng(0).normal(size=(2, 30, 3))
    x[1, -1] = x[0, -1]
    return np.ptp(RecurrentNet.from_brain(brain).run(x, last=True)) > 0


@pytest.mark.parametrize("context", ["copy", 4])
def test_only_all_three_cuts_leave_a_net_no_memory(context):
    brain = RecurrentNet(3, 1, context=context, time_constant_s=0.1, taps=[0, 2], seed=0).brain()
    assert not remembers(brain.cut(*CUTS))
    assert all(remembers(brain.cut(*set(CUTS) - {spared})) for spared in CUTS)


def test_cut_delays_leave_the_answer_to_a_steady_input():
    whole = RecurrentNet(3, 1, context=0, taps_s=[0, 0.1], relays_s=[0, 0.2], seed=0)
    cut, x = RecurrentNet.from_brain(whole.brain().cut("delays")), np.ones((30, 3))
    assert cut.run(x)[0] == whole.run(x)[-1] != whole.run(x)[0]


def test_a_scenario_cuts_a_brain_from_a_file_and_a_random_one():
    def calls(cut):
        settings = {"animals.critters.brain.cut": cut, "run.seed": 1}
        world = World(load_scenario("critters", settings, brain="oscillator"))
        world.advance(800)
        return world.tallies["calls"].mean()

    assert calls([]) > 8
    assert calls(["feedback"]) == 0
    untrained = World(load_scenario("critters", {"animals.critters.brain.cut": CUTS}))
    links = untrained.cohorts["critters"].architecture.links
    assert not any(link.delay_s or link.name == "context" for link in links)


def test_a_misspelt_cut_is_refused():
    with pytest.raises(InputError, match="did you mean 'delays'"):
        RecurrentNet(3, 1).brain().cut("delay")
