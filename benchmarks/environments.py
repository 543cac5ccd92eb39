"""The RL faces against other environments, stepped with actions drawn beforehand.

The peers are optional, and none of them computes sound:

    pip install mpe2 vmas jaxmarl

JaxMARL may replace gymnasium with an older release, so give them a virtual environment of their
own. On Linux, a comparison runs on one core unless it says otherwise.
"""

import contextlib
import importlib.util
import itertools
import sys
import time
from collections.abc import Callable
from typing import Any

import gymnasium
from timing import Row, one_core, rates, show

from tungara.envs import World, load_scenario, parallel_env, roles_env, shared_policy_env

Run = Callable[[], float]
PEER_WORLDS = 1024
TASKS = ("Recognition", "Phonotaxis", "Chorus", "Forage", "Pulse")
SMALLEST = {"hidden": 0, "context": 0, "taps_s": [0]}


def drawn(space: gymnasium.Space, steps: int) -> list[Any]:
    space.seed(0)
    samples = [space.sample() for _ in range(min(steps, 37))]
    return list(itertools.islice(itertools.cycle(samples), steps))


def single(name: str, steps: int = 10_000, **options: Any) -> Run:
    env = gymnasium.make(name, **options)
    env.reset(seed=0)
    actions = drawn(env.action_space, steps)

    def run() -> float:
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()
        return steps

    return run


def vector(env: gymnasium.vector.VectorEnv, steps: int) -> Run:
    env.reset(seed=0)
    actions = drawn(env.action_space, steps)

    def run() -> float:
        for action in actions:
            env.step(action)
        return steps * env.num_envs

    return run


def parallel(env: Any, steps: int) -> Run:
    env.reset(seed=0)
    columns = [drawn(env.action_space(name), steps) for name in env.agents]
    actions = [dict(zip(env.agents, row, strict=True)) for row in zip(*columns, strict=True)]

    def run() -> float:
        for action in actions:
            env.step(action)
            if not env.agents:
                env.reset()
        return steps * len(columns)

    return run


def vmas(threads: int = 1, steps: int = 100, task: str = "simple_reference") -> Run:
    import torch
    from vmas import make_env

    torch.set_num_threads(threads)
    env = make_env(task, PEER_WORLDS, seed=0)
    actions = env.get_random_actions()

    def run() -> float:
        for _ in range(steps):
            env.step(actions)
        return steps * PEER_WORLDS * env.n_agents

    return run


def jaxmarl(steps: int = 50) -> Run:
    """All the steps are in one compiled scan, which is its fastest use."""
    import jax

    with contextlib.redirect_stdout(sys.stderr):
        from jaxmarl import make

    env = make("MPE_simple_spread_v3")
    keys = jax.random.split(jax.random.key(0), (steps, PEER_WORLDS))
    _, start = jax.vmap(env.reset)(keys[0])
    moves = jax.random.randint(keys[0, 0], (steps, PEER_WORLDS), 0, 5)

    def step(state: Any, given: Any) -> Any:
        seen, state, paid, _, _ = jax.vmap(env.step)(
            given[0], state, dict.fromkeys(env.agents, given[1])
        )
        return state, (seen, paid)

    scan = jax.jit(lambda state: jax.lax.scan(step, state, (keys, moves)))

    def run() -> float:
        jax.block_until_ready(scan(start))
        return steps * PEER_WORLDS * env.num_agents

    return run


def installed(peer: str) -> bool:
    if not (found := importlib.util.find_spec(peer)):
        print(f"Left out {peer}; to compare with it: pip install {peer}", file=sys.stderr)
    return bool(found)


def forage(worlds: int, threads: int = 1) -> Run:
    """Its default is one tick a step. A run is one whole episode, with its reset."""
    return vector(shared_policy_env("forage", worlds, threads=threads), 601)


def shared_rows() -> list[Row]:
    peers = {"VMAS simple_reference": vmas, "JaxMARL simple_spread": jaxmarl}
    runs = {name: peer() for name, peer in peers.items() if installed(peer.__name__)}
    ours, *found = rates(forage(PEER_WORLDS), *runs.values(), rounds=3)
    return [
        Row("shared_policy_env forage, 1,024 worlds", "agent-steps/s", ours, peer, theirs, 2)
        for peer, theirs in zip(runs, found, strict=True)
    ]


def roles_rows() -> list[Row]:
    """Ours starts a new episode every 40 steps or sooner. VMAS is never reset."""
    if not installed("vmas"):
        return []
    env = roles_env("guide", PEER_WORLDS, threads=1)
    env.reset(seed=0)
    actions = drawn(env.action_space, 400)

    def run() -> float:
        for action in actions:
            env.step(action)
        return len(actions) * PEER_WORLDS * sum(env.roles.values())

    ours, theirs = rates(run, vmas(steps=400, task="simple_speaker_listener"), rounds=3)
    peer = "VMAS simple_speaker_listener"
    return [Row("roles_env guide, 1,024 worlds", "agent-steps/s", ours, peer, theirs, 2)]


def parallel_rows() -> list[Row]:
    if not installed("mpe2"):
        return []
    from mpe2 import simple_reference_v3

    runs = parallel(parallel_env("forage"), 3000), parallel(simple_reference_v3.parallel_env(), 500)
    ours, theirs = rates(*runs, rounds=3)
    return [Row("parallel_env forage", "agent-steps/s", ours, "mpe2 simple_reference", theirs, 10)]


def single_rows() -> list[Row]:
    names = [f"tungara/{task}-v0" for task in TASKS]
    runs: dict[tuple[str, float | None], Run] = {}
    for name in names:
        tick_hz = gymnasium.make(name).unwrapped.world.scenario.world.tick_hz
        runs[f"{name}, one tick a step", 0.5] = single(name, activation_hz=tick_hz)
        runs[f"{name}, as registered", None] = single(name)
    *ours, theirs = rates(*runs.values(), single("CartPole-v1"), rounds=3)
    return [
        Row(work, "steps/s", rate, "CartPole", theirs, target)
        for (work, target), rate in zip(runs, ours, strict=True)
    ]


def bare_tick(env: Any) -> Run:
    """Whole episodes of the same worlds, with the smallest net in the policy's place."""
    (group,), scenario = env.world.needs.policy, env.world.scenario
    smallest = {f"animals.{group}.brain.{k}": v for k, v in SMALLEST.items()}
    own = {} if scenario.animals[group].brain.file else smallest
    world = World(load_scenario(scenario, own | {"run.seed": 0}), threads=1)

    def run() -> float:
        world.reset(world.state.worlds["seed"])
        world.advance(scenario.ticks)
        return env.num_envs * scenario.run.seconds * env.activation_hz

    return run


def native_rows() -> list[Row]:
    """A step is 4 to 10 ticks of 3 to 12 sources, so the bare tick is its limit."""
    rows, cart_pole = [], vector(gymnasium.make_vec("CartPole-v1", 256), 1000)
    for task in TASKS:
        env = gymnasium.make_vec(f"tungara/{task}-v0", 256, threads=1)
        ours, bare, theirs = rates(vector(env, 200), bare_tick(env), cart_pole, rounds=2)
        work = f"tungara/{task}-v0, native vector of 256"
        rows.append(Row(work, "steps/s", ours, "CartPole, native", theirs))
        rows.append(Row(work, "steps/s", ours, "the bare tick", bare))
    return rows


def cliff_rows() -> list[Row]:
    """`forage` at sizes that nothing was tuned to, beside its 128 worlds of 6."""
    cases: dict[str, tuple[int, dict[str, Any]]] = {
        "1 world": (1, {}),
        "17 worlds": (17, {}),
        "8,192 worlds": (8192, {}),
        "1 world of 1,000": (1, {"settings": {"animals.critters.count": 1000}}),
        "128 worlds, 16 bands": (128, {"settings": {"world.bands": 16}}),
        "128 worlds, 40 bands": (128, {"settings": {"world.bands": 40}}),
        "128 worlds, taps to 20 s": (128, {"taps_s": [0, 1, 5, 20]}),
        "128 worlds, a Python reward": (128, {"reward": lambda step: step.gained["food_s"]}),
    }
    envs = [shared_policy_env("forage", n, threads=1, **given) for n, given in cases.values()]
    runs = [vector(env, 10 + 100_000 // env.num_envs) for env in envs]
    usual, *found = rates(forage(128), *runs, rounds=2)
    return [
        Row(f"shared_policy_env forage, {what}", "agent-steps/s", rate, "128 worlds", usual)
        for what, rate in zip(cases, found, strict=True)
    ]


def two_core_rows() -> list[Row]:
    runs = forage(PEER_WORLDS, threads=2), forage(PEER_WORLDS)
    two, one = rates(*runs, rounds=3, clock=time.perf_counter)
    work = "shared_policy_env forage, 1,024 worlds, two cores"
    return [Row(work, "agent-steps/s", two, "itself on one core", one)]


def measure() -> list[Row]:
    rows = two_core_rows()
    with one_core():
        several = shared_rows() + roles_rows()
        return several + cliff_rows() + parallel_rows() + single_rows() + native_rows() + rows


if __name__ == "__main__":
    show(measure())
