"""Births and deaths through PettingZoo."""

import warnings

import numpy as np
import pytest

from tungara.core.errors import InputError
from tungara.envs import parallel_env
from tungara.envs.ecology.state import BORN

pettingzoo_test = pytest.importorskip("pettingzoo.test")

BRIEF = {
    "world.size_m": [10, 10],
    "food.patches": 8,
    "food.radius_m": 1.5,
    "food.find_share": 1,
    "animals.critters.energy.food_w": 20,
    "animals.bats.count": 2,
    "animals.bats.life.founders": 2,
    "animals.critters.reach_m": 2,
    "food.regrow_s": 0.5,
    "animals.bats.again_s": 1.5,
    "animals.bats.reach_m": 2,
    "animals.critters.count": 24,
    "animals.critters.life.founders": 12,
    "animals.critters.life.mature_s": 1,
    "animals.critters.life.lifespan_s": 40,
    "run.seconds": 60,
}


@pytest.mark.parametrize(
    "change", [{}, {"food.patches": 0}, {"world.life_hz": 10, "animals.critters.activation_hz": 1}]
)
def test_pettingzoos_own_checks_pass_without_a_warning(change):
    with warnings.catch_warnings(action="error"):
        warnings.filterwarnings("ignore", ".*since food.patches is 0")
        env = parallel_env("pond", settings=BRIEF | change)
        pettingzoo_test.parallel_api_test(env, 400)
        pettingzoo_test.parallel_seed_test(lambda: parallel_env("pond", settings=BRIEF | change))
    assert len(env.possible_agents) > 12


@pytest.mark.parametrize("reward", [None, lambda step: step.gained["offspring"]])
def test_each_newborn_has_a_new_name_and_its_mother_is_paid_for_it(reward):
    env, rng = parallel_env("pond", settings=BRIEF, reward=reward), np.random.default_rng(0)
    founders = list(env.reset(seed=1)[0])
    paid, borne, names = dict.fromkeys(founders, 0.0), dict.fromkeys(founders, 0), list(founders)
    for _ in range(250):
        acting = list(env.agents)
        seen, rewards, _, _, infos = env.step({name: rng.uniform(-1, 1, 4) for name in acting})
        for name in seen.keys() - acting:
            assert name not in names
            assert {infos[name]["mother"], infos[name]["father"]} <= set(acting)
            assert env.observation_space(name).contains(seen[name])
            names.append(name)
            paid[name], borne[name] = 0.0, 0
            borne[infos[name]["mother"]] += 1
        for name, value in rewards.items():
            paid[name] += value
    assert len(names) > 2 * 24  # so slots were used again
    assert sorted(env.possible_agents) == sorted(names)
    assert all(paid[name] >= borne[name] for name in names)  # some are eaten before they can act
    assert sum(paid.values()) == env.world.ecology.census()["fates"][0, BORN] - len(founders)
    assert list(env.reset(seed=1)[0]) == env.possible_agents == founders


def test_a_team_reward_is_refused():
    with pytest.raises(InputError, match="can't be a team"):
        parallel_env("pond", settings={"task.sharing": 1})


def test_with_fixed_agents_a_slot_stays_and_passes_to_the_newborn():
    env, rng = parallel_env("pond", settings=BRIEF, fixed_agents=True), np.random.default_rng(0)
    seen, infos = env.reset(seed=1)
    slots, paid, births = list(seen), 0.0, 0
    assert len(slots) == 24
    assert 0 < sum(info["active"] for info in infos.values()) <= 12  # some are eaten at once
    while env.agents:
        assert env.agents == env.possible_agents == slots
        seen, rewards, _, _, infos = env.step({name: rng.uniform(-1, 1, 4) for name in slots})
        assert list(seen) == list(rewards) == list(infos) == slots
        assert not any(seen[name].any() for name in slots if not infos[name]["active"])
        paid += sum(rewards.values())
        births += sum(info["born"] for info in infos.values())
    assert paid == births == env.world.ecology.census()["fates"][0, BORN] - 12 > 24
