"""Your own scenario, with your own reward, under your own id: python examples/own_task.py"""

from pathlib import Path

import gymnasium
import numpy as np

from tungara.envs import register_env


def getting_away(step):
    """Metres gained on the road, less a cost of effort. Arrays are (worlds, animals, ...)."""
    return -step.group("road").approach_m[..., 0] - 0.1 * step.gained["effort_s"]


register_env("lab/Road-v0", Path(__file__).with_suffix(".toml"), reward=getting_away)
envs = gymnasium.make_vec("lab/Road-v0", 256)
envs.action_space.seed(0)


def at_random(observations):
    return envs.action_space.sample()


def away_from_the_louder_ear(observations):
    side = observations[:, envs.observation_slices["sides"]].mean(axis=1)
    return np.c_[np.ones(len(side)), -3 * side]


for policy in at_random, away_from_the_louder_ear:
    observations, _ = envs.reset(seed=0)
    returns, truncated = np.zeros(envs.num_envs), np.zeros(1, bool)
    while not truncated.all():
        observations, rewards, _, truncated, _ = envs.step(policy(observations))
        returns += rewards
    print(f"{policy.__name__}: mean return {returns.mean():.2f}")
