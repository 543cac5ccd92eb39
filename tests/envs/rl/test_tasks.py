"""The registered ids: they can be solved by ear, and what they do stays as it was released.

`python tests/envs/rl/test_tasks.py` stores the trajectories again. Do that for a new id. If a
released one has changed, give it a new version instead.
"""

from pathlib import Path

import gymnasium
import numpy as np
import pytest

import tungara.envs
from tungara.envs.config.loading import load_scenario, read_scenario
from tungara.envs.rl import scripted
from tungara.envs.rl.catalogue import ENTRIES

STORED = Path(__file__).with_name("trajectories.npz")
WORLDS, SPANS, STEPS = 16, 21, 20  # longer than the longest episode


def trajectory(name, **options):
    """(worlds, spans, 4): the reward, the endings, and mixes of the observations and the state."""
    env = gymnasium.make_vec(name, WORLDS, threads=1, **options)
    env.reset(seed=0)
    space, rng = env.single_action_space, np.random.default_rng(0)
    size = env.single_observation_space.shape[0]
    mix = np.cos(np.arange(size)) / np.sqrt(size)
    spans = np.zeros((WORLDS, SPANS, 4))
    for step in range(SPANS * STEPS):
        if step % 4 == 0:
            draws = rng.random((WORLDS, *space.shape))
            actions = 2 * draws - 1 if space.shape else (draws * space.n).astype(int)
        observations, rewards, terminated, truncated, _ = env.step(actions)
        span = spans[:, step // STEPS]
        span[:, :3] += np.c_[rewards, terminated + 2 * truncated, observations @ mix]
        if step % STEPS == 0:
            where = env.state()[:, env.state_slices["positions_m"]]
            span[:, 3] = where @ np.cos(np.arange(where.shape[1]))
    return spans.astype(np.float32)


def worlds_as_stored(name, **options):
    with np.load(STORED) as stored:
        close = np.isclose(trajectory(name, **options), stored[name.split("/")[1]], atol=0.005)
    return close.all(axis=(1, 2)).sum()


def test_an_id_does_what_it_did(any_id):
    # Another processor rounds differently, which can tip a choice in a few worlds. Foragers that
    # circle a caller magnify it, so that over half of their worlds drift apart in the end.
    least = 2 if "Forage" in any_id else 10
    assert worlds_as_stored(any_id) >= least, "its dynamics changed; see this file's docstring"


def test_an_id_states_its_own_species_and_noise(any_id):
    file, changes, _ = ENTRIES[any_id]
    scenario = load_scenario(file, changes)
    sounding = [*scenario.animals.values(), *scenario.speakers.values()]
    folders = {Path(each.species).parent for each in sounding if each.species}
    assert folders == {file.with_name("species").absolute()}
    assert {"noise_db", "ground"} <= set(read_scenario(file)["world"])


@pytest.mark.parametrize(
    ("task", "change"),
    [
        ("Forage", {"animals.critters.level_db": 70.2}),
        ("Chorus", {"task.reward.voice_s": -0.31}),
        ("Phonotaxis", {"animals.listener.body.speed_m_per_s": 1.01}),
        ("Pulse", {"speakers.short_long.call.notes.third.gap_s": 0.24}),
    ],
)
def test_a_small_change_is_noticed(task, change):
    assert worlds_as_stored(f"tungara/{task}-v0", settings=change) <= 1


def mean_return(name, policy, **options):
    env = gymnasium.make_vec(name, 96, autoreset_mode="Disabled", threads=1, **options)
    policy = tungara.envs.BrainPolicy(policy, env) if isinstance(policy, str) else policy
    (observations, _), total, ended = env.reset(seed=500), 0.0, np.zeros(1, bool)
    while not ended.all():
        observations, rewards, terminated, truncated, _ = env.step(policy(observations))
        total, ended = total + rewards.mean(), terminated | truncated
    return total


@pytest.mark.parametrize(
    ("task", "least", "most_when_deaf"),
    [
        ("Recognition", 0.95, 0.65),
        ("Phonotaxis", 1.7, 0.3),
        ("Chorus", 3.5, 1.5),
        ("Forage", 6, 6),
        ("Pulse", 0.95, 0.65),
    ],
)
def test_a_rule_solves_it_but_only_by_ear(task, least, most_when_deaf):
    name, rule = f"tungara/{task}-v0", getattr(scripted, task.lower())
    assert mean_return(name, rule) > least
    assert mean_return(name, rule, deaf=True) < most_when_deaf


@pytest.mark.parametrize(("task", "least"), [("Phonotaxis", 1.2), ("Forage", 5)])
def test_a_shipped_champion_works_as_a_policy(task, least):
    assert mean_return(f"tungara/{task}-v0", task.lower()) > least


if __name__ == "__main__":
    np.savez_compressed(STORED, **{name.split("/")[1]: trajectory(name) for name in ENTRIES})
