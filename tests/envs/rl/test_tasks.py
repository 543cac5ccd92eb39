"""The registered ids: they can be solved by ear, and what they do stays as it was released.

`python tests/envs/rl/test_tasks.py` stores the trajectory of any id that has none. If a released
one has changed, give it a new version.
"""

import itertools
import re
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import tungara.envs
from tungara.core.errors import InputError
from tungara.envs.config.loading import load_scenario, read_scenario
from tungara.envs.rl.catalogue import ENTRIES
from tungara.envs.rl.scripted_roles import RULES, returns

STORED = Path(__file__).with_name("trajectories.npz")
WORLDS, SPANS, STEPS = 16, 21, 20  # longer than the longest episode
TASKS = "Recognition", "Pulse", "Phonotaxis", "Chorus", "Forage"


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
    """How many are as stored through the first 60 steps, and how many to the end."""
    with np.load(STORED) as stored:
        close = np.isclose(trajectory(name, **options), stored[name.split("/")[1]], atol=0.005)
    return close[:, :3].all(axis=(1, 2)).sum(), close.all(axis=(1, 2)).sum()


def test_an_id_does_what_it_did(any_id):
    # Another processor rounds differently, which in time tips a choice in a few worlds.
    early, late = worlds_as_stored(any_id)
    assert early >= 15, "its dynamics changed; see this file's docstring"
    assert late >= 10


def test_an_id_states_its_own_species_and_noise(any_id):
    file, changes, _ = ENTRIES[any_id]
    scenario = load_scenario(file, changes)
    sounding = [*scenario.animals.values(), *scenario.speakers.values()]
    assert {Path(each.species).parent.name for each in sounding if each.species} == {"tasks"}
    assert {"noise_db", "ground"} <= set(read_scenario(file)["world"])


@pytest.mark.parametrize(
    ("task", "change"),
    [
        ("Forage", {"animals.scouts.level_db": 75.2, "animals.shy_scouts.level_db": 75.2}),
        ("Chorus", {"animals.male.energy.reserve_j": 3.65}),
        ("Phonotaxis", {"animals.listener.body.speed_m_per_s": 1.01}),
        ("Pulse", {"speakers.short_long.call.notes.third.gap_s": 0.24}),
    ],
)
def test_a_small_change_is_noticed(task, change):
    assert worlds_as_stored(f"tungara/{task}-v1", settings=change)[0] <= 13


@pytest.mark.parametrize(
    "name",
    [name for name in ENTRIES if re.search("(Recognition|Pulse|Phonotaxis).*-v1", name)]
    + ["recognition", "pulse", "memory", "phonotaxis"],
)
def test_nothing_is_paid_until_it_is_too_late_to_act_on(name):
    options = {"groups": "listener", "autoreset_mode": "Disabled", "threads": 1}
    env = tungara.envs.AnimalVectorEnv(name, 32, **options)
    env.reset(seed=0)
    env.action_space.seed(0)
    actions, ended = env.action_space.sample(), np.zeros(1, bool)
    while not ended.all():
        _, rewards, terminated, truncated, _ = env.step(actions)
        ended = terminated | truncated
        assert not rewards[~ended].any()


def mean_return(name, make, worlds=96, **options):
    env = tungara.envs.roles_env(name, worlds, autoreset_mode="Disabled", threads=1, **options)
    env.action_space.seed(0)
    return returns(env, make, 500).mean()


def at_random(env):
    return lambda _: env.action_space.sample()


def metronome(period):
    def make(env):
        ((role, space),), steps = env.action_space.items(), itertools.count()
        return lambda _: {role: np.full(space.shape, -1.0 if next(steps) % period else 1.0)}

    return make


@pytest.mark.parametrize("level", [1, 2, 3])
@pytest.mark.parametrize("task", TASKS)
def test_a_rule_solves_each_level_and_the_deaf_get_under_a_quarter_of_the_way(task, level):
    name, worlds = f"tungara/{task}-v1", {"Chorus": 48, "Phonotaxis": 96}.get(task, 512)
    random, rule = (mean_return(name, m, worlds, level=level) for m in (at_random, RULES[task]))
    assert rule - random > {"Chorus": 2, "Forage": 2, "Phonotaxis": 0.7}.get(task, 0.35)
    for make in RULES[task], *map(metronome, (1, 9, 30) if task == "Chorus" else ()):
        deaf = mean_return(name, make, worlds, level=level, deaf=True)
        assert deaf - random < (rule - random) / 4


def test_a_forager_that_never_calls_does_no_better_than_a_deaf_one():
    def mute(env):
        rule = RULES["Forage"](env)
        return lambda seen: {"forager": np.minimum(rule(seen)["forager"], [1, 1, -1])}

    name = "tungara/ForageEasy-v1"
    assert mean_return(name, mute, 256) < mean_return(name, RULES["Forage"], 256) / 5


def test_a_shipped_champion_works_as_a_policy():
    def champion(env):
        policy = tungara.envs.BrainPolicy("phonotaxis", env)
        return lambda seen: {"listener": policy(seen["listener"][:, 0])[:, None]}

    assert mean_return("tungara/PhonotaxisEasy-v1", champion) > 0.7


def test_an_id_that_has_gone_names_the_one_that_took_its_place():
    with pytest.raises(InputError, match="did you mean 'tungara/Chorus-v1'"):
        tungara.envs.AnimalEnv("tungara/Chorus-v0")


if __name__ == "__main__":
    with np.load(STORED) as stored:
        keys = {name.split("/")[1]: name for name in ENTRIES}
        kept = {key: stored[key] if key in stored else trajectory(keys[key]) for key in keys}
    np.savez_compressed(STORED, **kept)
