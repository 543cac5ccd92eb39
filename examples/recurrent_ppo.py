"""A recurrent PPO in one file: python examples/recurrent_ppo.py [TASK] [--level N]

Each role has an LSTM, which its animals share. It sees its observation, its last action and its
last reward. An update learns from one whole episode in each world, so no memory is ever cut short,
and the LSTM takes each batch in one fused call. Needs: pip install torch
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import nn

from tungara.envs import roles_env

WORLDS, HIDDEN, MINIBATCHES = 128, 32, 4
RATE, ENTROPY, CLIP, GAMMA = 0.01, 0.01, 0.2, 0.99
CHOICES = {"turn": 5, "pitch": 8}  # evenly from -1 to 1. Any other action is off or on


class Learner:
    """One role's policy and critic. Its tensors start with (steps, animals of all worlds)."""

    def __init__(self, sample: np.ndarray, actions: tuple[str, ...], gae_lambda: float) -> None:
        self.gae_lambda = gae_lambda
        self.middle, self.spread = sample.mean(axis=0), sample.std(axis=0) + 0.1
        self.choices = [CHOICES.get(name, 2) for name in actions]
        self.encoder = nn.Linear(sample.shape[1] + len(actions) + 1, HIDDEN)
        self.lstm = nn.LSTM(HIDDEN, HIDDEN)
        self.head = nn.Linear(HIDDEN, 1 + sum(self.choices))
        with torch.no_grad():
            self.lstm.bias_hh_l0[HIDDEN : 2 * HIDDEN] += 2  # it starts slow to forget
            self.head.weight *= 0.1
            self.head.bias.zero_()
        self.net = nn.ModuleDict({"encoder": self.encoder, "lstm": self.lstm, "head": self.head})
        for name in "middle", "spread":  # so that they are saved with the weights
            self.net.register_buffer(name, torch.from_numpy(getattr(self, name)))
        self.optimiser = torch.optim.Adam(self.net.parameters(), fused=True)
        self.weights = {name: each.numpy() for name, each in self.net.state_dict().items()}  # views

    def begin(self, animals: int) -> None:
        self.output, self.cell = np.zeros((2, HIDDEN, animals), np.float32)
        self.action, self.history = np.zeros((len(self.choices), animals), np.float32), []

    def act(self, seen: np.ndarray, paid: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """One step of the net in `loss`. NumPy takes it in a quarter of torch's time."""
        w = self.weights
        seen = (seen.reshape(paid.size, -1) - self.middle) / self.spread
        inputs = np.concatenate([seen, self.action.T, paid.reshape(-1, 1)], 1, dtype=np.float32)
        encoded = np.maximum(w["encoder.weight"] @ inputs.T + w["encoder.bias"][:, None], 0)
        gates = w["lstm.weight_ih_l0"] @ encoded + w["lstm.weight_hh_l0"] @ self.output
        gates += (w["lstm.bias_ih_l0"] + w["lstm.bias_hh_l0"])[:, None]
        write, keep, _, show = (0.5 + 0.5 * np.tanh(0.5 * gates)).reshape(4, HIDDEN, -1)
        self.cell = keep * self.cell + write * np.tanh(gates[2 * HIDDEN : 3 * HIDDEN])
        self.output = show * np.tanh(self.cell)
        outputs = w["head.weight"] @ (encoded + self.output) + w["head.bias"][:, None]
        chosen, log_p, first = [], 0.0, 1
        for k, count in enumerate(self.choices):
            logits, first = outputs[first : first + count], first + count
            logits -= logits.max(axis=0)
            odds = np.exp(logits).cumsum(axis=0)
            chosen.append((odds < odds[-1] * rng.random(paid.size, np.float32)).sum(axis=0))
            log_p += logits[chosen[k], np.arange(paid.size)] - np.log(odds[-1])
            self.action[k] = 2 * chosen[k] / (count - 1) - 1
        self.history.append((inputs, np.array(chosen).T, log_p, outputs[0]))
        return self.action.T.reshape(*paid.shape, -1)

    def learn(self, rewards: np.ndarray, playing: np.ndarray, rate: float, entropy: float) -> None:
        """The time limit is part of the task, so nothing is owed after it."""
        inputs, chosen, log_p, values = map(np.array, zip(*self.history, strict=True))
        values *= playing
        advantages = (rewards - values).astype(np.float32) * playing
        advantages[:-1] += GAMMA * values[1:]
        for step in reversed(range(len(rewards) - 1)):
            advantages[step] += GAMMA * self.gae_lambda * advantages[step + 1]
        counted = advantages[playing]
        scaled = (advantages - counted.mean()) / (counted.std() + 1e-8)
        batch = inputs, chosen, log_p, advantages + values, scaled, playing
        self.optimiser.param_groups[0]["lr"] = rate
        for some in torch.randperm(rewards.shape[1]).chunk(MINIBATCHES):  # one epoch
            parts = (torch.from_numpy(each).index_select(1, some) for each in batch)
            self.optimiser.zero_grad()
            self.loss(*parts, entropy).backward()
            nn.utils.clip_grad_norm_(self.net.parameters(), 0.5, foreach=True)
            self.optimiser.step()

    def loss(self, inputs, chosen, old_log_p, returns, advantages, playing, bonus):
        encoded = self.encoder(inputs).relu_()
        features = (encoded + self.lstm(encoded)[0]).flatten(0, 1)
        outputs = torch.addmm(self.head.bias[:, None], self.head.weight, features.T)
        values, *logits = outputs.split([1, *self.choices])  # softmax is slow on a short last axis
        log_ratio, entropy = -old_log_p.flatten(), 0.0
        for each, choice in zip(logits, chosen.flatten(0, 1).T, strict=True):
            log_p = each.log_softmax(0)
            log_ratio = log_ratio + log_p.gather(0, choice[None])[0]
            entropy = entropy - (each.softmax(0) * log_p).sum(0)
        ratio, better = log_ratio.exp(), advantages.flatten()
        gain = torch.min(ratio * better, ratio.clamp(1 - CLIP, 1 + CLIP) * better)
        losses = 0.5 * (values - returns.flatten()) ** 2 - gain - bonus * entropy
        return (losses * playing.flatten()).sum() / playing.sum()


class Team:
    """A learner for each role of a `roles_env` whose autoreset is disabled."""

    def __init__(self, env, seed: int, gae_lambda: float = 0.9) -> None:
        torch.manual_seed(seed)
        env.action_space.seed(seed)
        self.rng, self.learners = np.random.default_rng(seed), {}
        seen = [env.reset(seed=seed * env.num_worlds)[0]]
        ended = np.zeros(1, bool)
        while not ended.all():  # a random episode, from which the observations are scaled
            observations, _, terminated, truncated, _ = env.step(env.action_space.sample())
            seen.append(observations)
            ended = terminated | truncated
        for role, interface in env.interfaces.items():
            sample = np.array([each[role] for each in seen]).reshape(-1, interface.size)
            self.learners[role] = Learner(sample, interface.actions, gae_lambda)

    def play(self, env, seed: int | None = None) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """An episode in each world: each role's rewards by step, and which worlds were playing."""
        seen, ended = env.reset(seed=seed)[0], np.zeros(env.num_worlds, bool)
        paid = {role: np.zeros((env.num_worlds, count)) for role, count in env.roles.items()}
        for role, learner in self.learners.items():
            learner.begin(paid[role].size)
        rewards, playing = [], []
        while not ended.all():
            playing.append(~ended)
            actions = {r: each.act(seen[r], paid[r], self.rng) for r, each in self.learners.items()}
            seen, paid, terminated, truncated, _ = env.step(
                {role: env.interfaces[role].encode(each) for role, each in actions.items()}
            )
            rewards.append(paid)
            ended = terminated | truncated
        return {r: np.array([each[r] for each in rewards]) for r in paid}, np.array(playing)

    def train(
        self, env, steps: int, entropy: float = ENTROPY, rate: float = RATE
    ) -> Iterator[tuple[int, float]]:
        """Yields the steps so far and the mean return. A world that waits for others counts too.

        The learning rate and the bonus for entropy fall with the share of training that is left.
        """
        done = 0
        while done < steps:
            (rewards, playing), left = self.play(env), 1 - done / steps
            for role, learner in self.learners.items():
                own = playing.repeat(env.roles[role], axis=1)
                paid = rewards[role].reshape(own.shape)
                learner.learn(paid, own, rate * min(3 * left, 1), entropy * left)
            done += playing.size
            yield done, float(np.mean([each.sum(axis=0).mean() for each in rewards.values()]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Train on an id or a scenario, such as guide.")
    parser.add_argument("task", nargs="?", default="tungara/RecognitionEasy-v1")
    parser.add_argument("--level")
    parser.add_argument("--steps", type=int, default=300_000)
    parser.add_argument("--entropy", type=float, default=ENTROPY, help="the bonus for it, at first")
    parser.add_argument("--rate", type=float, default=RATE, help="of learning, at first")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--channel", help="muted or replayed, as a control")
    parser.add_argument("--save", help="a file for each role's weights and scaling")
    given = parser.parse_args()
    Path(given.save or "").parent.mkdir(parents=True, exist_ok=True)
    threadpool_limits(1)  # a net this small is fastest on one thread
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # gradients fade to nothing along an episode
    options = {"level": given.level, "channel": given.channel, "autoreset_mode": "Disabled"}
    team = Team(env := roles_env(given.task, WORLDS, taps_s=0, **options), given.seed)
    for update, (done, score) in enumerate(team.train(env, given.steps, given.entropy, given.rate)):
        if update % 20 == 0 or done >= given.steps:
            print(f"{done:>10,} steps: mean return {score:.2f}")
    if given.save:
        torch.save(
            {role: each.net.state_dict() for role, each in team.learners.items()}, given.save
        )
