"""The tables of docs/teams.md: rules, deaf controls and trained pairs, on held-out episodes.

    python benchmarks/teams.py rules [TASK]...
    python benchmarks/teams.py guide|rendezvous [SEED]...

The second trains a pair on level 1 by PPO, with a net for each role. Needs: pip install torch
"""

import itertools
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from tungara.envs import load_scenario, roles_env
from tungara.envs.rl.roles import ByRole, RolesEnv
from tungara.envs.rl.scripted_teams import RULES, returns

Policy = Callable[[ByRole], ByRole]
TEST_SEED, EPISODES = 10**6, 1024
TRAINING = {"guide": (200, {}), "rendezvous": (150, {"taps_s": [0, 0.1, 0.2]})}  # updates, options
WORLDS, STEPS, HIDDEN = 512, 32, 48
EPOCHS, MINIBATCHES, CLIP, GAMMA, LAMBDA, RATE = 2, 4, 0.2, 0.99, 0.95, 3e-3


def score(
    name: str,
    make: Callable[[RolesEnv], Policy],
    episodes: int = EPISODES,
    seed: int = TEST_SEED,
    **options: Any,
) -> np.ndarray:
    """The mean return of each of the last role's animals. A replay is of the policy's own calls."""
    env = roles_env(name, episodes, autoreset_mode="Disabled", threads=1, **options)
    env.action_space.seed(0)
    totals = returns(env, make(env), seed)
    if options.get("channel") == "replayed":
        totals = returns(env, make(env), None)
    return totals[list(env.roles)[-1]].mean(axis=0)


def at_random(env: RolesEnv) -> Policy:
    return lambda _: env.action_space.sample()


def deaf_rules(name: str) -> Iterator[Callable[[RolesEnv], Policy]]:
    """Constant actions; or in `contest`, metronomes that are in step or at random phases."""

    def constant(env: RolesEnv, turn: float) -> Policy:
        own = {r: np.ones(space.shape) for r, space in env.action_space.items()}
        own[list(env.roles)[-1]][..., 1] = turn
        return lambda _: own

    def metronome(env: RolesEnv, period: int, apart: bool) -> Policy:
        phases = np.random.default_rng(0).integers(period, size=env.action_space["males"].shape)
        steps = itertools.count()
        return lambda _: {"males": np.where((next(steps) + phases * apart) % period, -1.0, 1.0)}

    if name == "contest":
        kinds = [(1, False), *itertools.product((5, 6, 7, 9, 14), (False, True))]
        yield from (lambda env, kind=kind: metronome(env, *kind) for kind in kinds)
    else:
        yield from (lambda env, t=t: constant(env, t) for t in (0, 0.03, 0.1))


def against_the_rule(make: Callable[[RolesEnv], Policy]) -> Callable[[RolesEnv], Policy]:
    """In `contest`: it plays the first male, and the rule plays his rivals."""

    def mixed(env: RolesEnv) -> Policy:
        own, rule = make(env), RULES["contest"](env)
        return lambda seen: {
            "males": np.concatenate([own(seen)["males"][:, :1], rule(seen)["males"][:, 1:]], axis=1)
        }

    return mixed


def rule_row(name: str, level: str, one_male: bool) -> list[float]:
    """The best deaf rule is chosen on other episodes than those that score it."""
    episodes, rule = EPISODES // 2 if name == "contest" else EPISODES, RULES[name]

    def mean(make: Callable[[RolesEnv], Policy], episodes: int = episodes, **more: Any) -> float:
        each = score(
            name, against_the_rule(make) if one_male else make, episodes, level=level, **more
        )
        return each[0] if one_male else each.mean()

    deaf = max(deaf_rules(name), key=lambda make: mean(make, episodes // 5, seed=0))
    cut = [] if one_male else [mean(rule, channel=each) for each in ("muted", "replayed")]
    return [mean(at_random), mean(deaf), mean(rule), *cut]


def show_rules(names: list[str]) -> None:
    print("| Task | Level | Random | Best deaf | Rule | Rule, muted | Rule, replayed |")
    for name in names or RULES:
        sides = (False, True) if name == "contest" else (False,)
        for one_male, level in itertools.product(sides, load_scenario(name).levels or ()):
            row = " | ".join(f"{x:.2f}" for x in rule_row(name, level, one_male))
            print(f"| `{name}`{', one male' * one_male} | {level} | {row} |", flush=True)


def train(name: str, seed: int) -> Policy:
    """Independent PPO. Each role's critic sees only what its policy does."""
    import torch
    from torch import nn

    torch.manual_seed(seed)
    torch.set_num_threads(1)
    updates, options = TRAINING[name]
    env = roles_env(name, WORLDS, autoreset_mode="SameStep", threads=1, **options)
    seen, _ = env.reset(seed=seed * WORLDS)
    sample = [env.step(env.action_space.sample())[0] for _ in range(STEPS)]

    class Learner(nn.Module):
        def __init__(self, role: str) -> None:
            super().__init__()
            values = torch.tensor(np.concatenate([each[role] for each in sample])).flatten(0, 1)
            self.middle, self.spread = values.mean(0), values.std(0) + 0.1
            actions = env.single_action_spaces[role].shape[0]
            sizes = itertools.pairwise([values.shape[1], HIDDEN, HIDDEN])
            layers = [part for pair in sizes for part in (nn.Linear(*pair), nn.Tanh())]
            self.net = nn.Sequential(*layers, nn.Linear(HIDDEN, actions + 1))
            self.log_sd = nn.Parameter(torch.full((actions,), -0.5))
            self.optimiser = torch.optim.Adam(self.parameters(), RATE)

        def forward(self, observations: Any) -> tuple[Any, Any]:
            out = self.net((observations - self.middle) / self.spread)
            policy = torch.distributions.Normal(
                out[..., 1:], self.log_sd.exp(), validate_args=False
            )
            return policy, out[..., 0]

        def learn(self, rollout: list[tuple], ends: Any, last: Any) -> None:
            """The time limit is part of the task, so nothing is owed after it."""
            states, actions, log_p, values, paid = map(torch.stack, zip(*rollout, strict=True))
            gains, gain, following = torch.zeros_like(paid), 0.0, self(last)[1].detach()
            for t in reversed(range(STEPS)):
                kept = GAMMA * ~ends[t, :, None]
                gains[t] = gain = paid[t] + kept * following - values[t] + kept * LAMBDA * gain
                following = values[t]
            scaled = (gains - gains.mean()) / (gains.std() + 1e-8)
            flat = [x.flatten(0, 2) for x in (states, actions, log_p, gains + values, scaled)]
            for _ in range(EPOCHS):
                for some in torch.randperm(len(flat[0])).chunk(MINIBATCHES):
                    state, action, old, wanted, better = (x[some] for x in flat)
                    policy, value = self(state)
                    ratio = (policy.log_prob(action).sum(-1) - old).exp()
                    gain = torch.min(ratio * better, ratio.clamp(1 - CLIP, 1 + CLIP) * better)
                    self.optimiser.zero_grad()
                    ((value - wanted) ** 2 - gain).mean().backward()
                    nn.utils.clip_grad_norm_(self.parameters(), 0.5)
                    self.optimiser.step()

    learners = {role: Learner(role) for role in env.roles}

    @torch.no_grad()
    def decide(observations: ByRole) -> dict[str, tuple]:
        made = {}
        for role, learner in learners.items():
            policy, value = learner(state := torch.tensor(observations[role]))
            made[role] = state, (action := policy.sample()), policy.log_prob(action).sum(-1), value
        return made

    seen = sample[-1]
    for update in range(1, updates + 1):
        rollouts, ends, total = {role: list[tuple]() for role in learners}, [], 0.0
        for _ in range(STEPS):
            made = decide(seen)
            seen, paid, terminated, truncated, _ = env.step({r: made[r][1].numpy() for r in made})
            ends.append(torch.tensor(terminated | truncated))
            for role, rollout in rollouts.items():
                rollout.append((*made[role], torch.tensor(paid[role], dtype=torch.float32)))
            total += paid[role][:, 0].sum()
        for role, learner in learners.items():
            learner.learn(rollouts[role], torch.stack(ends), torch.tensor(seen[role]))
        if update % 25 == 0:
            mean = total / max(int(torch.stack(ends).sum()), 1)
            print(f"{update * WORLDS * STEPS:>10,} steps: {mean:.2f}", file=sys.stderr, flush=True)
    return lambda observations: {r: made[1].numpy() for r, made in decide(observations).items()}


def show_training(name: str, seeds: list[int]) -> None:
    print("| Task | Seed | Random | Trained | Muted | Replayed | CPU s |")
    random = score(name, at_random).mean()
    for seed in seeds:
        began, policy = time.process_time(), train(name, seed)
        seconds, options = time.process_time() - began, TRAINING[name][1]
        found = [
            score(name, lambda _, policy=policy: policy, channel=channel, **options).mean()
            for channel in ("intact", "muted", "replayed")
        ]
        row = " | ".join(f"{x:.2f}" for x in (random, *found))
        print(f"| {name} | {seed} | {row} | {seconds:.0f} |", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] in (["guide"], ["rendezvous"]):
        show_training(sys.argv[1], [int(seed) for seed in sys.argv[2:]] or [0, 1, 2])
    else:
        show_rules(sys.argv[2:])
