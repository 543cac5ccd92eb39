"""What a step, an observation, a reward and a channel mean."""

import copy
import dataclasses
import re
import warnings

import numpy as np
import pytest

from tungara.agents.nets.brain import Brain, save_brains
from tungara.core.errors import InputError
from tungara.envs import (
    AnimalEnv,
    AnimalVectorEnv,
    BrainPolicy,
    Needs,
    World,
    load_scenario,
    parallel_env,
    policy_world,
    shared_policy_env,
)
from tungara.envs.results import joined

QUIET, CALLING = [-1, 0, -1], [-1, 0, 1]


def episode(env, policy, seed=0):
    """The observations, including the first and the last, and the rewards."""
    observations, rewards, ended = [env.reset(seed=seed)[0]], [], False
    while not ended:
        observation, reward, terminated, truncated, _ = env.step(policy(observations[-1]))
        observations.append(observation), rewards.append(reward)
        ended = np.all(terminated | truncated)
    return np.array(observations), np.array(rewards)


@pytest.mark.parametrize("rate", [1, 7.3, 20, 200])
def test_a_step_is_an_activation_and_reward_per_second_ignores_the_rate(rate):
    settings = {"task.reward": {"alive_s": 3}, "task.per_second": False, "run.seconds": 10}
    env = AnimalEnv("forage", activation_hz=rate, tick_hz=200, settings=settings)
    _, rewards = episode(env, lambda _: QUIET)
    assert len(rewards) == env.world.tallies["activations"][0, 0] == round(10 * rate)
    assert rewards.sum() == pytest.approx(30)


def test_the_tick_keeps_up_with_the_steps_and_partners_keep_within_the_tick():
    fast = AnimalEnv("tungara/ForageHard-v1", activation_hz=55).world
    assert fast.scenario.world.tick_hz == 60
    assert fast.animals["traits"]["activation_hz"].tolist() == [[55] + [10] * 5]
    slow = AnimalEnv("tungara/ForageHard-v1", tick_hz=4).world
    assert slow.animals["traits"]["activation_hz"].tolist() == [[4] * 6]


def test_rewards_add_up_to_the_worlds_scores():
    env = shared_policy_env("forage", 8, settings={"task.sharing": 0.5, "task.per_second": False})
    env.action_space.seed(0)
    _, rewards = episode(env, lambda _: env.action_space.sample())
    tallies = env.world.tallies
    own = tallies["food_s"] - 0.02 * tallies["voice_s"]
    assert own.max() > 1
    assert rewards.sum(axis=0) == pytest.approx(env.world.scores.ravel())
    assert env.world.scores == pytest.approx((own + own.mean(axis=1, keepdims=True)) / 2)


def test_the_named_slices_hold_the_ears_and_the_senses():
    env = AnimalEnv("tungara/Chorus-v1", settings={"animals.male.brain.hears_sides": True})
    env.reset(seed=0)
    seen, at = [env.step([1])[0] for _ in range(3)][-1], env.observation_slices
    animal = env.world.animals[0, 0]
    left, right = env.world.state.ears.levels[0]
    assert seen[at["levels"]] == pytest.approx((left + right) / 60)
    assert seen[at["sides"]] == pytest.approx((left - right) / 3)
    assert seen[at["calling"]] == 1
    assert seen[at["energy"]] == animal["senses"]["energy"] < 1
    assert sum(part.stop - part.start for part in at.values()) == len(seen)
    where = env.state()[env.state_slices["positions_m"]]
    assert np.array_equal(where, env.world.positions_m.ravel())


@pytest.mark.parametrize("bands", [1, 9, 16, 20])
def test_taps_hold_earlier_observations(bands):
    settings = {"world.bands": bands, "run.seconds": 3}
    env = AnimalEnv("tungara/PhonotaxisEasy-v1", taps_s=[0.3, 0, 0.1], settings=settings)
    seen, at = episode(env, lambda _: [-1, 1])[0], env.observation_slices
    for name in "levels", "sides":
        assert np.ptp(seen[:, at[name]]) > 0.5
        assert np.array_equal(seen[3:, at[f"{name}@0.3"]], seen[:-3, at[name]])
        assert np.array_equal(seen[1:, at[f"{name}@0.1"]], seen[:-1, at[name]])
    env.reset()
    assert not env.step([0, 0])[0][at["levels@0.3"]].any()


@pytest.mark.parametrize("task", ["Recognition", "Pulse", "Phonotaxis"])
def test_deaf_observations_are_the_same_in_every_episode(task):
    env = AnimalVectorEnv(f"tungara/{task}Easy-v1", 16, deaf=True, settings={"run.seconds": 0.99})
    seen, _ = episode(env, lambda _: np.zeros(env.action_space.shape))
    assert (seen == seen[:, :1]).all()


@pytest.mark.parametrize("task", ["Recognition", "Pulse"])
@pytest.mark.parametrize("memory_s", [0, 0.5])
def test_without_taps_nothing_can_be_heard_once_the_question_is_asked(task, memory_s):
    env = AnimalVectorEnv(f"tungara/{task}Easy-v1", 256, taps_s=0, memory_s=memory_s)
    seen, rewards = episode(env, lambda _: np.ones((256, 1)))
    asked = seen[:-1, 0, -1] == 1
    assert asked.argmax() + 2 == round((1 + memory_s) * env.activation_hz)
    assert not rewards[~asked].any()
    assert seen[:-1][asked][..., :-1].max() == 0 < seen[:-1][~asked].max()
    assert rewards.sum(axis=0) == pytest.approx(1.0 * (env.state()[:, 1] == 1))


@pytest.mark.parametrize("activation_hz", [2, 3, 5, 7.3])
def test_an_agent_that_is_slower_than_the_question_is_still_asked_it(activation_hz):
    env = AnimalVectorEnv("tungara/PulseEasy-v1", 64, taps_s=0, activation_hz=activation_hz)
    seen, rewards = episode(env, lambda seen: 2 * seen[:, -1:] - 1)
    assert seen[:, 0, -1].tolist() == [0] * (len(seen) - 2) + [1, 0]
    assert rewards.sum(axis=0) == pytest.approx(1.0 * (env.state()[:, 1] == 1))


def test_a_choice_is_its_row_of_continuous_actions():
    discrete, plain = AnimalEnv("tungara/ForageDiscrete-v1"), AnimalEnv("tungara/Forage-v1")
    choices = discrete.episodes.interface.choices
    assert len(np.unique(choices, axis=0)) == discrete.action_space.n == 12
    discrete.reset(seed=0), plain.reset(seed=0)
    for choice, action in enumerate(choices):
        assert np.array_equal(discrete.step(choice)[0], plain.step(action)[0])
    picks = {"animals.listener.brain.actions": ["picks"], "task.yes_to": []}
    picker = AnimalEnv("tungara/PulseDiscrete-v1", settings=picks)
    assert np.array_equal(picker.episodes.interface.choices, 2 * np.eye(4) - 1)


@pytest.fixture
def brain_file(tmp_path):
    changes = {"animals.critters.brain.taps_s": [0, 0.3]}
    net = World(load_scenario("forage", changes)).cohorts["critters"].architecture
    Brain(net, 2 * net.random_genes(np.random.default_rng(4), 1)[0]).save(tmp_path / "brain.npz")
    return tmp_path / "brain.npz"


@pytest.mark.parametrize("rate", [20, 7.3])
def test_a_brain_does_as_a_policy_just_what_it_does_inside(brain_file, rate):
    settings = {"run.seconds": 5, "animals.critters.activation_hz": rate}
    env = shared_policy_env("forage", 2, settings=settings)
    policy = BrainPolicy(brain_file, env)
    episode(env, policy, seed=1)
    policy.reset(np.ones(12, bool))
    episode(env, policy)
    inside = World(load_scenario("forage", settings | {"run.worlds": 2}, brain=brain_file))
    inside.reset(env.world.state.worlds["seed"])
    inside.advance(inside.scenario.ticks)
    assert inside.tallies["distance_m"].min() > 0.1
    assert np.array_equal(env.world.positions_m, inside.positions_m)


def test_a_brain_that_does_not_fit_says_why(brain_file):
    with pytest.raises(InputError, match="needs the input 'food'"):
        BrainPolicy(brain_file, AnimalEnv("tungara/Pulse-v1"))
    with pytest.raises(InputError, match="hears 1 bands"):
        BrainPolicy(brain_file, AnimalEnv("tungara/PhonotaxisEasy-v1"))


def test_partners_keep_their_brain_from_a_file_of_several(brain_file):
    brain = Brain.load(brain_file)
    both = [dataclasses.replace(brain, extras={"group": name}) for name in ("other", "critters")]
    save_brains(brain_file, both)
    env = AnimalEnv("forage", settings={"animals.critters.brain.file": brain_file})
    assert env.world.cohorts["critters_others"].brain.extras["group"] == "critters"


@pytest.mark.parametrize("channel", ["intact", "replayed"])
def test_a_driven_world_records_as_if_the_brain_were_inside(brain_file, channel):
    settings = {"run.seed": 2, "run.worlds": 2, "animals.critters.activation_hz": 7.3}
    settings |= {"animals.critters.channel": channel, "animals.critters.brain.file": brain_file}
    rate = {"animals.critters.activation_hz": 7.3}
    policy = BrainPolicy(brain_file, shared_policy_env("forage", settings=rate))
    driven = policy_world("forage", policy, Needs(traced=2), settings=settings)
    first = driven.advance(7)
    driven = copy.deepcopy(driven)
    frames = joined([first, *(driven.advance(ticks) for ticks in (1, 0, 2, 50))]).trace
    inside = World(load_scenario("forage", settings), Needs(traced=2))
    assert np.array_equal(frames, inside.advance(60).trace)


def heard_by_the_first(channel, first, others, episodes=1):
    env = shared_policy_env("forage", channel=channel, settings={"run.seconds": 1})
    env.reset(seed=0)
    for action in others[:episodes]:
        levels = episode(env, lambda _, a=action: [first, *[a] * 5], seed=None)[0][:, 0, 0]
    return levels


def test_muting_cuts_the_others_and_keeps_ones_own_voice():
    assert heard_by_the_first("intact", QUIET, [CALLING])[5:].min() > 0.3
    assert not heard_by_the_first("muted", QUIET, [CALLING]).any()
    assert heard_by_the_first("muted", CALLING, [QUIET])[5:].min() > 0.3


def test_replay_is_of_the_previous_episode_and_not_of_this_one():
    after_calls = heard_by_the_first("replayed", QUIET, [CALLING, QUIET], 2)
    assert after_calls[5:].min() > 0.3
    assert np.array_equal(after_calls, heard_by_the_first("replayed", QUIET, [CALLING] * 2, 2))
    assert not heard_by_the_first("replayed", QUIET, [QUIET, CALLING], 2).any()


def test_a_seeded_reset_replays_a_rehearsal_whatever_came_before():
    env = shared_policy_env("forage", channel="replayed", settings={"run.seconds": 2})
    first, _ = episode(env, lambda _: [QUIET] * 6)
    episode(env, lambda _: [CALLING] * 6, seed=None)
    assert first[..., 0].max() > 0.3
    assert np.array_equal(episode(env, lambda _: [QUIET] * 6)[0], first)


def test_partners_random_brains_follow_the_episodes_seed():
    one, other = (AnimalEnv("forage", settings={"run.seconds": 2}) for _ in range(2))
    episode(other, lambda _: QUIET, seed=8)
    weights = other.world.state.nets.weights.copy()
    assert np.array_equal(*(episode(env, lambda _: QUIET)[0] for env in (one, other)))
    assert np.array_equal(one.state(), other.state())
    assert not np.array_equal(weights, other.world.state.nets.weights)


def test_one_animal_of_a_group_is_controlled_and_the_rest_keep_their_place_and_rule():
    settings = {"animals.males.count": 4, "animals.males.level_db": {"each": [70, 80, 90]}}
    settings["run.seconds"] = 5
    env, plain = AnimalEnv("chorus", settings=settings), World(load_scenario("chorus", settings))
    episode(env, lambda _: [-1])
    males = env.world.animals[0, :4]
    assert males["traits"]["level_db"].tolist() == [70, 80, 90, 70]
    assert np.array_equal(env.world.positions_m[0, :4], plain.positions_m[0, :4])
    assert (males["tallies"]["calls"] > 0).tolist() == [False, True, True, True]
    assert set(env.world.scenario.reached_by("females")) == {"males", "males_others"}


def test_reflexes_and_the_cmac_can_be_switched():
    def heading_at_the_edge(**options):
        place = {"animals.critters.positions_m": [[11.5, 6]], "animals.critters.heading_deg": 10}
        env = AnimalEnv("critters", settings=place | {"run.seconds": 0.5}, **options)
        episode(env, lambda _: [-1, 0, -1, 0])
        return np.degrees(env.state()[env.state_slices["headings"]][0]), env.world.state.motors

    turned, motors = heading_at_the_edge()
    assert abs(turned - 10) > 20
    assert len(motors.efforts)
    straight, motors = heading_at_the_edge(reflexes=False, motor="ideal")
    assert straight == pytest.approx(10, abs=0.01)
    assert not len(motors.efforts)


def test_an_animal_that_is_out_leaves_the_parallel_face_and_keeps_its_shared_slot():
    settings = {"run.seconds": 1, "interventions": [{"time_s": 0.5, "who": 2, "present": False}]}
    zoo = parallel_env("forage", settings=settings)
    for seed in range(2):
        zoo.reset(seed=seed)
        counts = []
        while zoo.agents:
            counts.append(len(zoo.agents))
            _, _, terminated, truncated, _ = zoo.step(dict.fromkeys(zoo.agents, CALLING))
        assert counts == [6] * 11 + [5] * 9
        assert all(truncated.values())
    shared = shared_policy_env("forage", 2, settings=settings, autoreset_mode="Disabled")
    shared.reset(seed=0)
    for step in range(20):
        seen, _, terminated, truncated, _ = shared.step([CALLING] * 12)
        assert truncated[:6].any() == terminated.any() == (step == 19)
        if step == 14:
            shared.reset(options={"reset_mask": np.arange(12) == 7})
    assert np.flatnonzero(terminated).tolist() == np.flatnonzero(~shared.active).tolist() == [2]
    assert np.flatnonzero(~seen.any(axis=1)).tolist() == [2]


def test_an_animal_that_sets_out_again_rejoins_the_others_steps():
    settings = {"run.seconds": 6, "animals.females.again_s": 0.33, "animals.females.reach_m": 1.2}
    with pytest.warns(UserWarning, match="always 0 for animals.females"):
        env = shared_policy_env("tungara/ChorusEasy-v1", groups="females", settings=settings)
    _, rewards = episode(env, lambda _: [[1, 0.1]] * 3)
    assert len(rewards) == 6 * 20
    assert env.world.tallies["choices"].max() > 1


def test_partners_are_born_and_die_and_a_controlled_animal_only_dies():
    life = {"founders": 3, "mature_s": 0.5, "lifespan_s": 3, "recover_s": 0.5, "mates": False}
    settings = {"animals.critters.life": life, "run.seconds": 10}
    env = AnimalEnv("forage", settings=settings)
    env.reset(seed=0)
    assert env.state()[env.state_slices["active"]].tolist() == [1, 1, 1, 0, 0, 0]
    seen, rewards = episode(env, lambda _: QUIET)
    assert len(rewards) == 3 * 20 + 1
    assert env.world.ecology.individuals["generation"].max() > 0
    assert np.array_equal(episode(env, lambda _: QUIET)[0], seen)
    everyone = shared_policy_env("forage", settings=settings)
    assert episode(everyone, lambda _: [QUIET] * 3)[1].shape == (3 * 20 + 1, 3)


def test_a_python_reward_replaces_the_tasks_and_survives_resets():
    def eastward(step):
        moved_m = step.positions_m - step.earlier_positions_m
        return moved_m[..., 0] + 100 * step.gained["alive_s"]

    env = shared_policy_env("forage", 2, reward=eastward, settings={"run.seconds": 1})
    env.reset(seed=0)
    for _ in range(2):
        began = env.world.positions_m[..., 0].copy()
        total = sum(env.step(np.ones((12, 3)))[1] for _ in range(20))
        assert total == pytest.approx((env.world.positions_m[..., 0] - began).ravel() + 100)
        assert not env.step(np.ones((12, 3)))[1].any()


@pytest.mark.parametrize(("paid", "message"), [(1.0, "shape"), ([[np.nan]], "NaN")])
def test_a_faulty_python_reward_is_named(paid, message):
    env = AnimalEnv("forage", reward=lambda _: paid)
    env.reset()
    with pytest.raises(InputError, match=message):
        env.step(QUIET)


def test_a_python_reward_reads_groups_that_are_apart_and_survives_a_copy():
    options = {"groups": ["male", "females"], "activation_hz": 10}
    env = parallel_env("tungara/Chorus-v1", reward=lambda s: s.gained["distance_m"], **options)
    env.reset(seed=0)
    actions = {name: np.ones(env.action_space(name).shape) for name in env.agents}
    env.step(actions)
    for each in env, copy.deepcopy(env):
        assert list(each.step(actions)[1].values()) == pytest.approx([0] + [0.2] * 3, abs=0.025)


@pytest.mark.parametrize(
    ("scenario", "settings", "note"),
    [
        ("forage", {"world.temperature_c": 10}, "critter has no q10"),
        ("forage", {"animals.critters.body.hop_s": 2}, "hop_s has no effect"),
        ("forage", {"food.patches": 0, "food.radius_m": 1}, "food_s is always 0"),
        ("forage", {"run.seed": 1}, r"reset\(seed"),
        ("forage", {"record.audio": True}, "neither records"),
        ("forage", {"task.reward": {}}, "every reward is 0"),
        ("tungara/Pulse-v1", {"world.low_hz": 4000}, "animals hear no more"),
    ],
)
def test_what_will_do_nothing_is_said_aloud(scenario, settings, note):
    with warnings.catch_warnings(record=True, action="always") as notes:
        shared_policy_env(scenario, settings=settings)
    assert any(re.search(note, str(each.message)) for each in notes)


@pytest.mark.filterwarnings("error")
def test_replacing_a_rule_or_a_motor_draws_no_note():
    AnimalEnv("chorus", settings={"animals.males.period_s": 3})
    AnimalEnv("forage", motor="cmac", settings={"animals.critters.motor.learning_per_s": 2})


def test_taps_that_come_to_the_same_step_are_noted():
    options = {"activation_hz": 5, "taps_s": [0, 0.05]}
    note = r"0\.05 s gives the same as 0 s.*multiples of 0\.2 s"
    with pytest.warns(UserWarning, match=note):
        AnimalEnv("forage", **options)
    with pytest.warns(UserWarning, match=note):
        policy_world("forage", lambda _: QUIET, **options)


@pytest.mark.filterwarnings("error")
def test_no_id_draws_a_note(any_id):
    AnimalEnv(any_id)


@pytest.mark.parametrize("maker", [AnimalVectorEnv, shared_policy_env])
def test_a_reward_sees_a_whole_group_from_where_each_animal_stands(maker):
    def reward(step):
        all_of = step.group("critters")
        assert set(step.group_names) == {"critters"}
        assert all_of.present.tolist() == [[True, True, True, False]]
        assert all_of.calling[0, 0]
        assert step.headings[0, 0] == all_of.headings[0, 0] == pytest.approx(np.pi / 2, abs=1e-3)
        x_m, y_m = step.positions_m[0, 0]
        assert (x_m, all_of.positions_m[0, 0, 1]) == pytest.approx((5, y_m), abs=1e-3)
        moved_m = float(y_m - step.earlier_positions_m[0, 0, 1])
        assert moved_m > 0.01
        (_, ahead_m, west_m, _), gone_m = all_of.distances_m[0, 0], all_of.distances_m[0, 0, ::3]
        assert (ahead_m, west_m) == pytest.approx((9 - y_m, 3), abs=0.3)
        assert np.isinf(gone_m).all()
        assert all_of.bearings[0, 0] == pytest.approx([0, 0, np.pi / 2, 0], abs=0.1)
        assert all_of.approach_m[0, 0] == pytest.approx([0, moved_m, 0, 0], abs=0.1 * moved_m)
        return all_of.distances_m.min(axis=-1)

    own = {"positions_m": [[5, 5], [5, 9], [2, 5], [5, 6]], "heading_deg": 90, "body.wander_deg": 0}
    settings = {f"animals.critters.{key}": value for key, value in own.items()}
    settings["interventions"] = [{"time_s": 0, "who": 3, "present": False}]
    env = maker("forage", 1, reward=reward, settings=settings)
    env.reset(seed=0)
    assert env.step([[1, 0, 1]] * env.num_envs)[1][0] == pytest.approx(3, abs=0.3)


def test_a_reward_tells_controlled_groups_apart_and_is_told_of_a_misspelt_one():
    def reward(step):
        assert step.group_names.tolist() == ["male"] + ["females"] * 3
        return step.group("female").distances_m

    options = {"groups": ["male", "females"], "activation_hz": 10}
    env = parallel_env("tungara/Chorus-v1", reward=reward, **options)
    env.reset(seed=0)
    with pytest.raises(InputError, match="did you mean 'females'"):
        env.step({name: np.ones(env.action_space(name).shape) for name in env.agents})


@pytest.mark.parametrize("bands", [3, 16, 20])
def test_without_sides_a_policy_observes_all_the_rest(bands):
    settings = {"world.bands": bands, "animals.listener.brain.senses": ["energy", "edge"]}
    sideless = settings | {"animals.listener.brain.hears_sides": False}
    full, plain = (AnimalEnv("tungara/PhonotaxisEasy-v1", settings=s) for s in (settings, sideless))
    kept = {name: at for name, at in full.observation_slices.items() if "sides" not in name}
    assert list(plain.observation_slices) == list(kept)
    seen, expected = (episode(env, lambda _: [1, 0.3])[0] for env in (plain, full))
    assert np.array_equal(seen, np.asarray(expected)[:, np.r_[*kept.values()]])


def test_a_champion_that_reads_no_sides_plays_without_them():
    env = AnimalEnv("pulse")
    assert "sides" not in env.observation_slices
    assert BrainPolicy("pulse", env)(env.reset(seed=0)[0]) in env.action_space


@pytest.mark.parametrize(
    ("key", "value", "why"),
    [
        ("brain.taps_s", [0, 0.2], "give the option taps_s"),
        ("brain.hidden", 4, "a policy takes the place"),
        ("brain.expand_inputs.products", "taps", "a policy takes the place"),
    ],
)
def test_a_change_to_the_net_that_a_policy_replaces_is_named(key, value, why):
    with pytest.warns(UserWarning, match=f"listener.{key} has no effect.*{why}"):
        AnimalEnv("tungara/PhonotaxisEasy-v1", settings={f"animals.listener.{key}": value})


def test_a_change_to_a_rule_is_named_only_if_nobody_still_follows_it():
    options = {"groups": "males", "settings": {"animals.males.period_s": 1}, "reward": lambda *_: 0}
    with pytest.warns(UserWarning, match="period_s has no effect, since a policy"):
        shared_policy_env("chorus", **options)
    with warnings.catch_warnings(action="error"):
        AnimalEnv("chorus", **options)


def test_a_shared_world_gives_its_frame_for_each_slot():
    env = shared_policy_env("forage", 2, render_mode="rgb_array")
    env.reset(seed=0)
    frames = env.render()
    assert len(frames) == env.num_envs  # as Gymnasium's vector wrappers demand
    assert [np.array_equal(frame, frames[0]) for frame in frames] == [True] * 6 + [False] * 6
