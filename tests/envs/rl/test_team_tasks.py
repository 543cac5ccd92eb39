"""The tasks for several learners: rules solve them, only by ear, and they stay as released.

`python tests/envs/rl/test_team_tasks.py` stores the trajectories again. Do that for a new level.
If a released one has changed, give the task a new version instead.
"""

from pathlib import Path

import numpy as np
import pytest

from tungara.envs import load_scenario, parallel_env, roles_env
from tungara.envs.rl.scripted_roles import RULES, returns

pytestmark = pytest.mark.filterwarnings("error", "ignore:The old environment creation API")
STORED = Path(__file__).with_name("team_trajectories.npz")
TEAMS = "guide", "rendezvous", "contest"
LEVELS = [(name, level) for name in TEAMS for level in load_scenario(name).levels]


def made(name, worlds, **options):
    return roles_env(f"tungara/{name.title()}-v0", worlds, threads=1, **options)


def score(name, level, **options):
    worlds = 24 if name == "contest" else 128
    env = made(name, worlds, level=level, autoreset_mode="Disabled", **options)
    return returns(env, RULES[name.title()], 0).mean()


@pytest.mark.parametrize(("name", "level"), LEVELS)
def test_a_rule_solves_each_level_and_falls_far_short_without_the_channel(name, level):
    intact = score(name, level)
    assert intact > (0.3 if (name, level) == ("contest", "3") else 0.75)
    for channel in ("muted", "replayed")[: 1 + (level == "1")]:
        assert score(name, level, channel=channel) < intact / 2


@pytest.mark.parametrize("level", [1, 2, 3])
def test_a_deaf_follower_is_told_nothing_of_the_cue_until_it_is_over(level):
    env = made("guide", 64, level=level, deaf=True, settings={"animals.follower.heading_deg": 10})
    env.reset(seed=0)
    assert len(set(env.world.cues)) == 8
    for _ in range(60):
        actions = env.action_space.sample() | {"follower": np.tile([1.0, 0.0], (64, 1, 1))}
        seen, paid, terminated, _, _ = env.step(actions)
        assert (seen["follower"] == seen["follower"][0]).all()
        if terminated.any():
            break
        assert not paid["follower"].any()
    assert terminated.all()
    assert np.array_equal(paid["follower"][:, 0], env.world.cues == 1)
    assert np.array_equal(paid["guide"], paid["follower"])


def test_deaf_males_who_keep_a_timetable_and_heed_their_reward_fall_far_short():
    env = made("contest", 512, level=1, deaf=True, autoreset_mode="Disabled")
    env.reset(seed=0)
    due, calling = np.tile([0, 7, 14], (512, 1)), np.zeros((512, 3), bool)
    calls, won = np.zeros((2, 512, 3))
    for step in range(170):
        seen, paid, *_ = env.step({"males": np.where((step >= due) & ~calling, 1, -1)[..., None]})
        was, calling = calling, seen["males"][..., 16] > 0
        calls, won = calls + (calling & ~was), won + paid["males"]
        due = np.where(calling & ~was, step + 21, due)
        due[paid["males"] > 0] = step + 29
    assert calls.max() == 3
    assert 0.5 < won.mean() < 0.82  # a quarter of the way from random, 0.3, to the rule's 2.4


def test_one_that_calls_hears_nothing_of_the_others_side():
    places = {"positions_m": [[7, 5], [7, 7]], "heading_deg": 0, "ears.jitter_db": 0}
    env = made(
        "rendezvous", 1, level=1, settings={f"animals.pair.{k}": v for k, v in places.items()}
    )
    for call, side in (1, 0), (-1, 2):
        env.reset(seed=0)
        for _ in range(3):
            seen = env.step({"pair": [[[-1, 0, call], [-1, 0, 1]]]})[0]
        assert seen["pair"][0, 0, 1] == pytest.approx(side, abs=0.05)


@pytest.mark.parametrize("name", TEAMS)
def test_pettingzoos_own_checks_pass(name):
    checks = pytest.importorskip("pettingzoo.test")
    checks.parallel_api_test(parallel_env(name), 60)
    checks.parallel_seed_test(lambda: parallel_env(name, level=3), 60)


def trajectory(name, level):
    """(worlds, spans): a mix of the observations, the rewards and the endings."""
    env, rng = made(name, 8, level=level), np.random.default_rng(0)
    env.reset(seed=0)
    spans = np.zeros((8, 11))
    for step in range(220 if name == "contest" else 110):
        if step % 4 == 0:
            actions = {role: rng.uniform(-1, 1, s.shape) for role, s in env.action_space.items()}
        seen, paid, terminated, truncated, _ = env.step(actions)
        values = np.c_[*(each.reshape(8, -1) for each in (*seen.values(), *paid.values()))]
        spans[:, step % 110 // 10] += values @ np.cos(np.arange(values.shape[1]))
        spans[:, step % 110 // 10] += terminated + 2 * truncated
    return spans.astype(np.float32)


@pytest.mark.parametrize(("name", "level"), LEVELS)
def test_a_level_does_what_it_did(name, level):
    with np.load(STORED) as stored:
        same = np.isclose(trajectory(name, level), stored[name + level], atol=0.01).all(axis=1)
    assert same.sum() >= 5  # another processor's rounding can tip a choice in a few worlds


if __name__ == "__main__":
    np.savez_compressed(STORED, **{name + level: trajectory(name, level) for name, level in LEVELS})
