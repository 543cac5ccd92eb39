"""What Gymnasium and PettingZoo expect, by their own checkers and beyond them."""

import copy
import os
import pickle
import subprocess
import sys
from multiprocessing import get_all_start_methods

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode
from hypothesis import given
from hypothesis import strategies as st

from tungara.core.errors import InputError
from tungara.envs import AnimalEnv, parallel_env, register_env, shared_policy_env
from tungara.envs.rl.stepping import step_worlds

pytestmark = pytest.mark.filterwarnings(
    "error",
    "ignore:The old environment creation API",  # pettingzoo.test warns of its own imports
    "ignore:.*use of fork",  # Python 3.12 warns whenever there are threads
)
SHORT = {"run.seconds": 2}


def same(a, b):
    return data_equivalence(a, b, exact=True)


def test_gymnasiums_checker_passes(any_id):
    drawn = any_id.endswith("Discrete-v1")  # the others draw the same things
    check_env(gymnasium.make(any_id).unwrapped, skip_render_check=not drawn)


@pytest.mark.parametrize(
    ("scenario", "options"),
    [
        ("forage", {}),
        ("forage", {"channel": "replayed", "discrete": True}),
        ("chorus", {"groups": ["males", "females"], "settings": {"animals.males.count": 3}}),
        ("tungara/Chorus-v1", {}),
        ("tungara/Pulse-v1", {}),
    ],
)
def test_pettingzoos_api_and_seed_tests_pass(scenario, options):
    checks = pytest.importorskip("pettingzoo.test")

    checks.parallel_api_test(parallel_env(scenario, **options), num_cycles=60)
    checks.parallel_seed_test(lambda: parallel_env(scenario, **options), num_cycles=60)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("PhonotaxisDiscrete", {"settings": {"animals.listener.reach_m": 2.8, "run.seconds": 2}}),
        ("Recognition", {"channel": "replayed"}),
        ("Forage", {"settings": {"run.seconds": 2.2}}),
    ],
)
def test_the_native_vector_equals_sync_across_episode_ends(name, options, mode):
    name = f"tungara/{name}-v1"
    native = gymnasium.make_vec(name, 3, autoreset_mode=mode, **options)
    sync = gymnasium.make_vec(name, 3, "sync", {"autoreset_mode": mode}, **options)
    assert type(native).__module__.startswith("tungara")
    assert same(native.reset(seed=5), sync.reset(seed=5))
    native.action_space.seed(0)
    ends = 0
    for _ in range(70):
        actions = native.action_space.sample()
        ours, theirs = native.step(actions), sync.step(actions)
        ended = ours[2] | ours[3]
        assert same(ours, theirs)
        ends += ended.sum()
        if mode is AutoresetMode.DISABLED and ended.any():
            assert same(*(env.reset(options={"reset_mask": ended}) for env in (native, sync)))
    assert ends >= 9
    assert same(native.reset(seed=[9, None, 2]), sync.reset(seed=[9, None, 2]))


def test_a_limit_in_steps_acts_as_gymnasiums_wrapper_does(play):
    courses = []
    for kind in "vector_entry_point", "sync":
        env = gymnasium.make_vec("tungara/Forage-v1", 2, kind, max_episode_steps=4)
        env.reset(seed=0)
        courses.append([step[:4] for step in play(env, 10)])
    assert same(*courses)
    assert [step[3].all() for step in courses[0]] == [False, False, False, True, False] * 2


@pytest.mark.parametrize("channel", ["intact", "replayed"])
def test_a_world_depends_on_neither_the_batch_nor_the_threads(channel):
    options = {"channel": channel, "settings": SHORT}
    many = shared_policy_env("forage", 5, threads=3, **options)
    one = shared_policy_env("forage", 1, threads=1, **options)
    assert same(many.reset(seed=10)[0][18:24], one.reset(seed=13)[0])
    many.action_space.seed(0)
    for _ in range(100):
        actions = many.action_space.sample()
        ours, theirs = many.step(actions), one.step(actions[18:24])
        assert same([part[18:24] for part in ours[:4]], list(theirs[:4]))


def test_a_batch_too_large_for_the_cache_gives_what_a_small_one_does():
    many, one = (shared_policy_env("forage", worlds, threads=1) for worlds in (1700, 1))
    many.reset(seed=0), one.reset(seed=1699)
    for _ in range(3):
        ours, theirs = many.step(np.ones((10_200, 3))), one.step(np.ones((6, 3)))
    assert same(ours[0][-6:], theirs[0])


def test_the_parallel_and_shared_faces_agree():
    zoo, shared = parallel_env("forage"), shared_policy_env("forage")
    zoo.reset(seed=3), shared.reset(seed=3)
    while zoo.agents:
        actions = shared.action_space.sample()
        ours = zoo.step(dict(zip(zoo.agents, actions, strict=True)))
        for by_name, rows in zip(ours[:4], shared.step(actions), strict=False):
            assert np.array_equal(list(by_name.values()), rows)
    assert all(ours[3].values())
    assert zoo.state() in zoo.state_space


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize("channel", ["intact", "replayed"])
def test_a_copy_made_in_mid_call_after_rendering_has_the_same_future(duplicate, channel, play):
    options = {"channel": channel, "render_mode": "rgb_array", "settings": SHORT}
    env = gymnasium.make("tungara/Chorus-v1", **options)
    env.reset(seed=1)
    for _ in range(2):
        env.step(np.ones(1, np.float32))
    assert env.unwrapped.world.animals["voice"]["calling"][0, 0]
    frame = env.render()
    twin = duplicate(env)
    assert twin.render().shape == frame.shape
    assert same(play(twin, 50), play(env, 50))
    assert twin.unwrapped.world.state.air.emitted.ctypes.data % 64 == 0
    assert len(step_worlds.signatures) == 1


@pytest.mark.parametrize("context", sorted({"fork", "spawn"} & set(get_all_start_methods())))
def test_workers_run_after_the_parent_has_stepped(context, play):
    name = "tungara.envs:tungara/Pulse-v1"
    native = gymnasium.make_vec(name, 2, threads=2)
    native.reset(seed=0)
    expected = play(native, 25)
    workers = gymnasium.make_vec(name, 2, "async", {"context": context})
    workers.reset(seed=0)
    assert same(play(workers, 25), expected)
    workers.close()


@pytest.mark.parametrize("mode", [None, *AutoresetMode])
def test_nothing_returned_changes_later(mode):
    name = "tungara/Recognition-v1"
    env = gymnasium.make_vec(name, 2, autoreset_mode=mode) if mode else gymnasium.make(name)
    kept = [env.reset(seed=0)]
    copies = [copy.deepcopy(kept[0])]
    for _ in range(20):
        kept.append(env.step(env.action_space.sample()))
        copies.append(copy.deepcopy(kept[-1]))
        if not mode and kept[-1][2]:
            env.reset()
    assert same(kept, copies)


@pytest.mark.parametrize(
    ("action", "message"),
    [
        ([0, np.nan], "'turn' of listener_0 is NaN"),
        ([0, 0, 0], r"shape \(2,\) \(speed, turn\)"),
        (np.zeros((1, 2)), r"not float64 in shape \(1, 2\)"),
        (0.5, "shape"),
        (None, "shape"),
        (["a", "b"], "numbers"),
        ([0, [1]], "numbers"),
    ],
)
def test_a_bad_action_is_named_and_changes_nothing(action, message):
    env, other = AnimalEnv("tungara/Phonotaxis-v1"), AnimalEnv("tungara/Phonotaxis-v1")
    env.reset(seed=0), other.reset(seed=0)
    with pytest.raises(InputError, match=message):
        env.step(action)
    assert same(env.step([1, 0]), other.step([1, 0]))


@pytest.mark.parametrize("action", [-1, 6, 1.5, np.nan, [1, 2]])
def test_a_bad_choice_is_refused(action):
    env = AnimalEnv("tungara/PhonotaxisDiscrete-v1")
    env.reset(seed=0)
    with pytest.raises(InputError, match="whole number from 0 to 5"):
        env.step(action)


def test_one_nan_in_a_batch_stops_every_world():
    env = shared_policy_env("forage", 4, threads=2)
    env.reset(seed=0)
    before, actions = env.state(), np.ones((24, 3))
    actions[20, 2] = np.nan
    with pytest.raises(InputError, match="'call' of critters_2 in world 3"):
        env.step(actions)
    assert same(env.state(), before)


def test_parallel_actions_are_checked_by_name():
    env = parallel_env("forage")
    env.reset(seed=0)
    actions = dict.fromkeys(env.agents, np.zeros(3))
    with pytest.raises(InputError, match="critters_4: the action should be"):
        env.step(actions | {"critters_4": 0.0})
    with pytest.raises(InputError, match="no action for critters_0"):
        env.step({})


def test_actions_out_of_range_are_clipped():
    env = AnimalEnv("tungara/Forage-v1")

    def course(action):
        env.reset(seed=0)
        return [env.step(action) for _ in range(5)]

    @given(st.lists(st.floats(allow_nan=False), min_size=3, max_size=3))
    def check(action):
        steps = course(action)
        assert same(steps, course(np.clip(action, -1, 1)))
        assert steps[-1][0] in env.observation_space

    check()


def test_stepping_before_reset_or_after_the_end_says_so():
    env = AnimalEnv("tungara/Pulse-v1", max_episode_steps=1)
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step([0])
    env.reset()
    assert env.step([0])[2:4] == (False, True)
    with pytest.warns(UserWarning, match="call reset"):
        assert env.step([0])[1:4] == (0.0, False, True)


@pytest.mark.parametrize(
    ("scenario", "options", "message"),
    [
        ("tungara/Phonotaxes-v1", {}, "did you mean 'tungara/Phonotaxis-v1'"),
        ("forage", {"level": 2}, "no level 2; it has no table"),
        ("forage", {"activation_hz": 50, "tick_hz": 20}, "raise world.tick_hz"),
        ("forage", {"activation_hz": 0}, "activation_hz"),
        ("forage", {"channel": "mute"}, "'muted'"),
        ("forage", {"groups": "criters"}, "did you mean 'critters'"),
        ("forage", {"taps_s": [-1]}, "taps_s"),
        ("forage", {"memory_s": 1}, "asks none"),
        ("forage", {"render_mode": "rgb"}, "rgb_array"),
        ("forage", {"settings": "world.noise_db=50"}, "should be like"),
        ("forage", {"num_worlds": 0}, "1 or more"),
        ("forage", {"num_worlds": 10**9}, "memory"),
        ("forage", {"reward": {"food_s": 1}}, "task.reward"),
        ("forage", {"settings": {"animals.critters.count": 0}}, "no animal"),
        ("forage", {"settings": {"animals.critters.activation_hz": {"each": [5, 9]}}}, "one rate"),
        ("chorus", {"groups": ["males", "females"]}, "roles_env"),
    ],
)
def test_a_bad_option_names_its_mend(scenario, options, message):
    with pytest.raises(InputError, match=message):
        shared_policy_env(scenario, **options)


@pytest.mark.parametrize("maker", [gymnasium.make, gymnasium.make_vec, parallel_env])
def test_an_unknown_keyword_raises_pythons_usual_error(maker):
    with pytest.raises(TypeError, match=r"unexpected keyword argument 'tick'.*mean 'tick_hz'"):
        maker("tungara/Pulse-v1", tick=5)


def test_a_users_file_gets_an_id(tmp_path):
    file = tmp_path / "pond.toml"
    file.write_text('task.reward.calls = 1\n[animals.frogs]\nspecies = "spring-peeper"\ncount = 3')
    register_env("lab/Pond-v0", file, activation_hz=10)
    env = gymnasium.make("lab/Pond-v0").unwrapped
    check_env(env, skip_render_check=True)
    assert (env.action_names, env.activation_hz) == (("call",), 10)
    assert gymnasium.make_vec("lab/Pond-v0", 2).reset()[0].shape == (2, 32)
    with pytest.raises(InputError, match="for Gymnasium alone"):
        AnimalEnv("lab/Pond-v0")
    del gymnasium.registry["lab/Pond-v0"]


def test_importing_loads_no_extra_and_pettingzoo_leaves_the_audio_driver_alone():
    pytest.importorskip("pettingzoo")
    script = (
        "import os, sys, tungara.envs\n"
        "assert not {'torch', 'pettingzoo', 'pygame', 'scipy.signal'} & set(sys.modules)\n"
        "tungara.envs.parallel_env\n"
        "assert os.environ['SDL_AUDIODRIVER'] == 'dummy'\n"
    )
    subprocess.run([sys.executable, "-c", script], check=True, env=os.environ)
