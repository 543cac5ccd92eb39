"""Rules that solve the tasks for several learners, from their observations alone.

Each is made for one episode of a `roles_env` with continuous actions, and is called at every step.
Their numbers were fitted to the tasks.
"""

from collections.abc import Callable

import numpy as np

from .roles import ByRole, RolesEnv

_GOALS, _BANDS, _LOWEST_BAND = 8, 16, 4


def _switch(on: np.ndarray) -> np.ndarray:
    return np.where(on, 1.0, -1.0)


class Guide:
    """A word is a steady pitch; or, with a voice of one pitch, a length. It is said for 1 s."""

    def __init__(self, env: RolesEnv) -> None:
        voice = env.world.scenario.animals["guide"].free_voice
        self._by_length = voice.low_hz == voice.high_hz
        self._cues, self._heard = np.zeros(0), list[np.ndarray]()

    def __call__(self, observations: ByRole) -> ByRole:
        seen, step = observations["follower"][:, 0], len(self._heard)
        self._heard.append(seen[:, _LOWEST_BAND : _LOWEST_BAND + _GOALS])
        if not step:
            self._cues = observations["guide"].argmax(axis=2)
        calls = (step <= self._cues) | (not self._by_length)
        guide = np.stack([_switch(calls), 2 * self._cues / (_GOALS - 1) - 1], axis=2)
        if step < 10:
            return {"guide": guide, "follower": np.tile([-1.0, 0.0], (len(seen), 1, 1))}
        goal = np.exp(2j * np.pi * self._word() / _GOALS) * 0.8
        place, facing = (seen[:, at] + 1j * seen[:, at + 1] for at in (_BANDS, _BANDS + 2))
        off = np.angle((goal - place) * facing.conj(), deg=True)
        return {"guide": guide, "follower": np.c_[_switch(abs(off) < 36), off / 36][:, None]}

    def _word(self) -> np.ndarray:
        """Rivals come and go, so the guide's band is the one that is never quiet."""
        heard = np.array(self._heard[:10])
        if self._by_length:
            return (np.diff(heard[1:, :, 0], axis=0) < -0.08).argmax(axis=0)  # when it first fell
        return heard[1:].min(axis=0).argmax(axis=1)


class Rendezvous:
    """Call for 0.2 s, then listen for at least as long, and turn to what is heard.

    Each pause ends at random, so two that began together soon fall into turns.
    """

    def __init__(self, env: RolesEnv) -> None:
        shape = env.num_worlds, 2
        self._quiet, self._turn = np.full(shape, np.inf), np.zeros(shape)
        self._clock = np.full(shape, -2)  # the steps of calling that are left

    def __call__(self, observations: ByRole) -> ByRole:
        level, side, _, chance = np.moveaxis(observations["pair"], 2, 0)
        self._quiet = np.minimum(self._quiet, level)
        self._clock -= 1
        hearing = (self._clock < -1) & (level > self._quiet + 0.04)
        bored = (self._clock < -2) & (chance > 0.05)
        self._clock[np.where(hearing, chance > 0, bored)] = 2
        clear_share = 1 - 1000.0 ** (self._quiet - level)  # noise comes from no side
        off = np.arcsin((side / 2 / np.maximum(clear_share, 0.2)).clip(-1, 1))
        self._turn = np.where(hearing, off / np.radians(24), self._turn)  # in steps of turning
        turn = self._turn.clip(-1, 1)
        self._turn -= turn
        return {"pair": np.stack([np.ones_like(turn), turn, _switch(self._clock > 0)], axis=2)}


class Contest:
    """Call whenever nobody else is heard."""

    def __init__(self, env: RolesEnv) -> None:
        pass

    def __call__(self, observations: ByRole) -> ByRole:
        seen = observations["males"]
        quiet = seen[..., 3:7].max(axis=2) < 1.1
        return {"males": _switch(quiet)[..., None]}


RULES = {"guide": Guide, "rendezvous": Rendezvous, "contest": Contest}


def returns(env: RolesEnv, policy: Callable[[ByRole], ByRole], seed: int | None) -> ByRole:
    """Of one episode in each world, whose autoreset is disabled."""
    observations, ended = env.reset(seed=seed)[0], np.zeros(1, bool)
    totals = {name: np.zeros((env.num_worlds, count)) for name, count in env.roles.items()}
    while not ended.all():
        observations, rewards, terminated, truncated, _ = env.step(policy(observations))
        for name, paid in rewards.items():
            totals[name] += paid
        ended = terminated | truncated
    return totals
