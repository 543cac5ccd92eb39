"""The tables of scores in docs/environments.md: python benchmarks/scores.py [PART...]

The parts are the five tasks, `variants`, `defaults` and `channels`. All of them take about twenty
minutes on one core. Needs: pip install ".[rl]"
"""

import sys
import tempfile
import time
from pathlib import Path

import gymnasium
import numpy as np
import torch
from stable_baselines3 import PPO

from tungara.envs import AnimalVectorEnv, BrainPolicy, sb3_env
from tungara.envs.rl import scripted
from tungara.envs.rl.catalogue import look_up
from tungara.sims import evolve

SEEDS = (0, 1, 2)
HELD_OUT_SEED, HELD_OUT = 1_000_000, 1024  # training worlds have seeds below 400
PPO_STEPS = {
    "Recognition": 100_000,
    "Phonotaxis": 100_000,
    "Chorus": 400_000,
    "Forage": 500_000,
    "Pulse": 100_000,
}
ASKED = {"evolve.reward": {"answer_error": -1}, "evolve.episodes": 32, "evolve.generations": 150}
EVOLUTION = {
    "Recognition": ASKED,
    "Phonotaxis": {"evolve.generations": 60},
    "Chorus": {"evolve.generations": 40, "evolve.relatedness": "clones"},
    "Forage": {"evolve.generations": 60, "animals.critters.brain": {"senses": ["food"]}},
    "Pulse": ASKED | {"animals.listener.brain.taps_s": [0, 0.1, 0.3]},
}
SHARED = {"shared_policy": True, "activation_hz": 4, "discrete": True}
SHARED_PPO = {
    "n_steps": 60,
    "batch_size": 3840,
    "n_epochs": 3,
    "learning_rate": 3e-3,
    "ent_coef": 0.01,
    "policy_kwargs": {"net_arch": [32, 32]},
}
VARIANTS = ("Easy", "Hard", "Discrete")
CHANNELS = ("intact", "muted", "replayed")


def held_out(name, make_policy, worlds=HELD_OUT, warm_up=False, **options):
    """Each slot's return and last info. A warm-up episode is what the next one replays."""
    env = AnimalVectorEnv(name, worlds, autoreset_mode="Disabled", threads=1, **options)
    env.action_space.seed(0)
    for seed in (HELD_OUT_SEED, None)[: 1 + warm_up]:
        policy, (observations, _) = make_policy(env), env.reset(seed=seed)
        returns, ended = np.zeros(env.num_envs), np.zeros(1, bool)
        while not ended.all():
            observations, rewards, terminated, truncated, info = env.step(policy(observations))
            returns, ended = returns + rewards, terminated | truncated
    return returns, info


def greedy(model):
    return lambda _: lambda observations: model.predict(observations, deterministic=True)[0]


def at_random(env):
    return lambda _: env.action_space.sample()


def following(rule):
    return lambda env: lambda observations: env.episodes.interface.encode(rule(observations))


def cell(*results):
    """One policy's mean and standard error, or each seed's mean. Then the share of successes."""
    text = ", ".join(f"{returns.mean():.2f}" for returns, _ in results)
    if len(results) == 1:
        text += f" ± {results[0][0].std() / np.sqrt(HELD_OUT):.2f}"
    if "is_success" in results[0][1]:
        text += f" ({', '.join(format(info['is_success'].mean(), '.0%') for _, info in results)})"
    return text


def learned(name, steps, **options):
    results = []
    for seed in SEEDS:
        began, env = time.process_time(), sb3_env(name, 64, threads=1, **options)
        model = PPO("MlpPolicy", env, n_steps=64, batch_size=512, seed=64 * seed).learn(steps)
        print(f"{name} {options}: {time.process_time() - began:.0f} s", file=sys.stderr)
        results.append(held_out(name, greedy(model), **options))
    return cell(*results)


def evolved(name, settings):
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "run"
        result = evolve(look_up(name).scenario, seed=0, settings=settings, threads=1, out=out)
        return cell(held_out(name, lambda env: BrainPolicy(result.champion, env)))


def task_row(task):
    name, steps = f"tungara/{task}-v0", PPO_STEPS[task]
    yield task
    yield cell(held_out(name, at_random))
    for deaf in False, True:
        yield cell(held_out(name, following(getattr(scripted, task.lower())), deaf=deaf))
    yield evolved(name, EVOLUTION[task])
    yield learned(name, steps)
    yield learned(name, steps, deaf=True)
    yield learned(name, steps, taps_s=[0]) if task in ("Recognition", "Pulse") else ""


def variant_row(task):
    """A hard id has no taps, so its rule is lent the plain one's, as late as its question."""
    rule, plain = getattr(scripted, task.lower()), look_up(f"tungara/{task}-v0").options
    yield task
    for name in (f"tungara/{task}{variant}-v0" for variant in VARIANTS):
        taps_s = np.add(plain.get("taps_s", [0]), look_up(name).options.get("memory_s", 0)).tolist()
        yield cell(held_out(name, at_random))
        for deaf in True, False:
            yield cell(held_out(name, following(rule), taps_s=taps_s, deaf=deaf))


def with_defaults(name="tungara/Phonotaxis-v0", steps=50_000):
    """PPO with no setting changed, on one plain environment."""
    began = time.process_time()
    model = PPO("MlpPolicy", gymnasium.make(name), seed=0).learn(steps)
    seconds = time.process_time() - began
    return f"{name}, all defaults, {seconds:.0f} s: {cell(held_out(name, greedy(model)))}"


def channel_row(trained_with):
    """The share of the time on food, for each channel at test."""
    shares = {channel: [] for channel in CHANNELS}
    for seed in SEEDS:
        env = sb3_env("forage", 128, channel=trained_with, threads=1, **SHARED)
        began = time.process_time()
        model = PPO("MlpPolicy", env, seed=128 * seed, **SHARED_PPO).learn(2_000_000)
        print(f"forage, {trained_with}: {time.process_time() - began:.0f} s", file=sys.stderr)
        for channel in CHANNELS if trained_with == "intact" else [trained_with]:
            _, info = held_out("forage", greedy(model), 256, True, channel=channel, **SHARED)
            shares[channel].append(info["food_s"].mean() / env.world.scenario.run.seconds)
    yield trained_with
    yield from (", ".join(f"{share:.2f}" for share in each) for each in shares.values())


def show(cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def head(*names):
    print(f"\n| {' | '.join(names)} |\n{'|---' * len(names)}|")


if __name__ == "__main__":
    torch.set_num_threads(1)
    known = [*PPO_STEPS, "variants", "defaults", "channels"]
    parts = sys.argv[1:] or known
    if unknown := set(parts) - set(known):
        sys.exit(f"There is no part {', '.join(unknown)}. {__doc__}")
    if tasks := [task for task in PPO_STEPS if task in parts]:
        rules = "Random", "Scripted", "Scripted, deaf"
        head("Task", *rules, "Evolved", "PPO", "PPO, deaf", "PPO, no taps")
        for task in tasks:
            show(task_row(task))
    if "variants" in parts:
        players = "random", "deaf", "scripted"
        head("Task", *(f"{kind}, {who}" for kind in VARIANTS for who in players))
        for task in PPO_STEPS:
            show(variant_row(task))
    if "defaults" in parts:
        print(f"\n{with_defaults()}")
    if "channels" in parts:
        head("Trained with", *(f"Tested {channel}" for channel in CHANNELS))
        for channel in CHANNELS:
            show(channel_row(channel))
