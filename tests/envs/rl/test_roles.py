"""Roles that differ in senses, actions and reward: in one world and in batches."""

import copy

import numpy as np
import pytest

from tungara.core.errors import InputError
from tungara.envs import AnimalEnv, World, load_scenario, parallel_env, roles_env, shared_policy_env

pytestmark = pytest.mark.filterwarnings("error", "ignore:The old environment creation API")


@pytest.mark.parametrize("name", ["guide", "rendezvous", "signals"])
def test_each_world_of_a_batch_is_what_pettingzoo_gives_across_episodes(name):
    batch, zoo = roles_env(name, 3, threads=2, autoreset_mode="SameStep"), parallel_env(name)

    def last_world(by_role):
        return [row for values in by_role.values() for row in values[2].tolist()]

    def plain(by_agent):
        return [np.asarray(value).tolist() for value in by_agent.values()]

    assert last_world(batch.reset(seed=5)[0]) == plain(zoo.reset(seed=7)[0])
    batch.action_space.seed(0)
    ends = 0
    for _ in range(140):
        actions = batch.action_space.sample()
        seen, paid, terminated, truncated, info = batch.step(actions)
        theirs = zoo.step(dict(zip(zoo.agents, last_world(actions), strict=True)))
        assert seen in batch.observation_space
        assert last_world(paid) == plain(theirs[1])
        assert ({terminated[2]}, {truncated[2]}) == tuple(set(plain(t)) for t in theirs[2:4])
        if not zoo.agents:
            assert last_world(info["final_obs"]) == plain(theirs[0])
            assert last_world(info["is_success"]) == [i["is_success"] for i in theirs[4].values()]
            theirs, ends = zoo.reset(), ends + 1
        assert last_world(seen) == plain(theirs[0])
    assert ends >= 2


def test_one_role_is_what_the_shared_vector_gives():
    options = {"discrete": True, "settings": {"run.seconds": 0.5}}
    batch, shared = roles_env("forage", 2, **options), shared_policy_env("forage", 2, **options)
    batch.reset(seed=0), shared.reset(seed=0)
    for _ in range(25):
        actions = batch.action_space.sample()
        ours, theirs = batch.step(actions), shared.step(actions["critters"].ravel())
        assert np.array_equal(ours[0]["critters"].reshape(12, -1), theirs[0])
        assert np.array_equal(ours[3].repeat(6), theirs[3])


def test_signals_controls_both_roles_and_pays_both():
    env, totals = parallel_env("signals"), []
    assert env.possible_agents == ["sender_0", "listener_0"]
    for seed in range(12):
        cue, total = env.reset(seed=seed) and env.world.cues[0], np.zeros(2)
        while env.agents:
            total += list(env.step({"sender_0": [1], "listener_0": [1, 0, 0, 0]})[1].values())
        assert total.tolist() == [cue == 1] * 2
        totals.append(total[0])
    assert 0 < sum(totals) < 12


def test_each_group_has_its_own_reward_in_environments_and_in_runs():
    own = {"guide": {"follower.distance_m": 2, "alive_s": -1}}
    settings = {"task.rewards": own, "task.reward": {"distance_m": 1}, "run.seconds": 0.5}
    for sharing, expected in (0, [1.5, 1]), (0.5, [1.375, 1.125]):
        env = roles_env("guide", settings=settings | {"task.sharing": sharing})
        env.reset(seed=0)
        actions = dict.fromkeys(env.roles, np.array([[[1.0, 0.0]]]))
        paid = np.sum([list(env.step(actions)[1].values()) for _ in range(5)], axis=0).ravel()
        assert paid == pytest.approx(expected, abs=1e-5)
        assert env.world.scores[0] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("actions", "message"),
    [
        ({"guide": np.zeros((2, 1, 2))}, r"dict of \['guide', 'follower'\], not \['guide'\]"),
        (np.zeros((2, 2, 2)), "not ndarray"),
        ({"guide": np.zeros((2, 2)), "follower": 0}, r"guide: .*shape \(2, 1, 2\)"),
        (dict.fromkeys(["guide", "follower"], np.full((2, 1, 2), np.nan)), "guide_0 in world 0"),
    ],
)
def test_a_bad_action_is_named(actions, message):
    env = roles_env("guide", 2)
    env.reset(seed=0)
    with pytest.raises(InputError, match=message):
        env.step(actions)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"task.rewards": {"guide": {"folower.choices": 1}}}, "did you mean 'follower'"),
        ({"task.rewards": {"guide": {"surprise_bits": 1}}}, "only evolution"),
        ({"task.ends_with": ["goal_1"]}, "task.ends_with"),
        ({"speakers.goal_1.species": "tungara-male"}, "a landmark is silent"),
    ],
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises(InputError, match=message):
        load_scenario("guide", settings)


def test_a_landmark_is_silent_and_is_placed_anew_from_each_seed():
    settings = {"speakers.nest.landmark": True, "run.worlds": 2}
    marked = World(load_scenario("chorus", settings), threads=1)
    plain = World(load_scenario("chorus", {"run.worlds": 2}), threads=1)
    places = []
    for seeds in [1, 2], [2, 1]:
        for world in marked, plain:
            world.reset(seeds)
            world.advance(300)
        assert np.array_equal(marked.ears_db, plain.ears_db)
        places.append(marked.positions_m[:, -1].tolist())
    assert places[0] == places[1][::-1] != places[1]


def eastern(step):
    return step.positions_m[..., 0] > 5.5


def with_cue_and_step(step, observations):
    moved_m = (step.positions_m - step.earlier_positions_m)[..., :1]
    return np.concatenate([observations[..., -4:], step.cue[..., None], moved_m], axis=2)


def test_hooks_end_an_episode_and_make_each_roles_observation():
    hooks = {"terminate": eastern, "observe": with_cue_and_step, "autoreset_mode": "SameStep"}
    env = roles_env("guide", 2, **hooks)
    first, _ = env.reset(seed=0)
    assert np.allclose(first["follower"][:, 0], [[0, 0, 1, 0, cue, 0] for cue in env.world.cues])
    actions = {"guide": np.zeros((2, 1, 2)), "follower": [[[1, 0]], [[0, 0]]]}
    for step in range(3):
        env = copy.deepcopy(env)
        seen, _, terminated, truncated, info = env.step(actions)
        assert seen in env.observation_space
        assert (terminated.tolist(), truncated.any()) == ([step == 2, False], False)
    assert info["final_obs"]["follower"][:, 0, -1] == pytest.approx([0.2, 0.1], abs=1e-5)
    assert seen["follower"][:, 0, -1] == pytest.approx([0, 0.1], abs=1e-5)
    assert not seen["guide"][..., -1].any()


@pytest.mark.parametrize(
    ("hook", "message"),
    [
        ({"terminate": lambda step: step.time_s}, "booleans"),
        ({"terminate": 5}, "should be a function"),
        ({"observe": lambda step, seen: seen[0]}, r"shape \(1, 1, values\)"),
        ({"observe": lambda step, seen: seen * np.nan}, "NaN"),
        ({"waveform_hz": 100}, "from 8000"),
        ({"waveform_hz": 8000, "channel": "replayed"}, "muted"),
    ],
)
def test_a_faulty_hook_is_named(hook, message):
    with pytest.raises(InputError, match=message):  # noqa: PT012
        env = AnimalEnv("tungara/Forage-v1", **hook)
        env.reset(seed=0)
        env.step([0, 0, 0])


def test_an_episode_with_a_waveform_can_end_in_a_choice():
    env = roles_env("guide", 16, level=1, waveform_hz=16_000, autoreset_mode="Disabled")
    env.reset(seed=0)
    actions, terminated = dict.fromkeys(env.roles, np.tile([1.0, 0.0], (16, 1, 1))), np.zeros(1)
    while not terminated.all():
        seen, paid, terminated, _, _ = env.step(actions)
    assert np.array_equal(paid["follower"][:, 0], env.world.cues == 1)
    assert not seen["follower"].any()


def heard_waveform(pitch, **options):
    left = {"animals.guide.positions_m": [[5, 7]], "world.noise_db": 0}
    env = roles_env("guide", waveform_hz=16_000, settings=left, **options)
    env.reset(seed=0)
    actions = {"guide": [[[1, pitch]]], "follower": [[[-1, 0]]]}
    steps = [env.step(actions)[0] for _ in range(3)]
    assert steps[-1] in env.observation_space
    assert steps[-1]["guide"].shape == (1, 1, 8)
    assert copy.deepcopy(env).step(actions)[0] in env.observation_space
    slices = env.interfaces["follower"].slices
    assert steps[-1]["follower"][0, 0, slices["facing_east"]] == pytest.approx(1)
    return np.array(
        [[s["follower"][0, 0, slices[ear]] for ear in ("left", "right")] for s in steps]
    )


def test_the_waveform_has_the_voices_pitch_level_and_side_with_no_lag():
    for pitch, hz in (-1, 504), (1, 2540):
        first, _, last = heard_waveform(pitch)
        assert np.abs(np.fft.rfft(last[0])).argmax() * 10 == pytest.approx(hz, abs=15)
        left_db, right_db = 20 * np.log10(last.std(axis=1) / 20e-6)
        assert left_db - right_db == pytest.approx(6, abs=0.7)
        assert (left_db + right_db) / 2 == pytest.approx(75 - 12 - 1, abs=1)  # at 2 m
        assert first.std() > 0.3 * last.std()
    assert heard_waveform(1, channel="muted").std() < 0.01 * last.std()
    assert not heard_waveform(1, deaf=True).any()
