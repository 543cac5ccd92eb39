"""The PettingZoo parallel environment."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from ...agents.animal import ABSENT
from ...core.errors import InputError
from ...core.extras import needing
from ..lives import NOBODY
from .casting import Source
from .episodes import METADATA, Episodes, Face
from .interface import Interface

# Importing pettingzoo selects an audio driver that few desktops have, which would silence calls.
_audio_driver = os.environ.get("SDL_AUDIODRIVER")
try:
    with needing("multiagent", "parallel_env"):
        from pettingzoo import ParallelEnv
finally:
    os.environ.pop("SDL_AUDIODRIVER", None)
    if _audio_driver is not None:
        os.environ["SDL_AUDIODRIVER"] = _audio_driver


class AnimalParallelEnv(Face, ParallelEnv):
    """Every animal of the controlled groups is an agent, named like "critters_0".

    If they have a life, each newborn joins under a new name, and its first info names its parents.
    `possible_agents` then holds those of the episode so far.

    >>> env = parallel_env("forage")
    >>> observations, infos = env.reset(seed=0)
    """

    metadata = METADATA | {"name": "tungara_v0", "is_parallelizable": True}

    def __init__(
        self, scenario: Source = "forage", *, max_cycles: int | None = None, **options: Any
    ) -> None:
        options.setdefault("max_episode_steps", max_cycles)
        self.episodes = episodes = Episodes(scenario, 1, alone=False, births=True, **options)
        self.metadata, self.render_mode = self.metadata | episodes.metadata, episodes.render_mode
        self.agents: list[str] = []
        self.interfaces: dict[str, Interface] = {}
        self.observation_spaces, self.action_spaces = dict[str, Any](), dict[str, Any]()
        self._rows, self._sizes = dict[str, int](), dict[str, int]()
        present = episodes.world.animals["status"][0, episodes.ledger.numbers] != ABSENT
        self._founders = [episodes.names[row] for row in np.flatnonzero(present)]
        for row in np.flatnonzero(present).tolist():
            self._enter(episodes.names[row], row)
        self.possible_agents = list(self._founders)
        most = np.finfo(np.float32).max
        self.state_space = spaces.Box(-most, most, self.state().shape, np.float32)

    @property
    def max_cycles(self) -> int | None:
        return self.episodes.max_steps

    @max_cycles.setter
    def max_cycles(self, most: int | None) -> None:
        self.episodes.max_steps = most

    def observation_space(self, agent: str) -> spaces.Space:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict | None = None) -> tuple[dict, dict]:
        self.episodes.seed(seed)
        for name in self.possible_agents[len(self._founders) :]:
            for table in self._tables:
                del table[name]
        del self.possible_agents[len(self._founders) :]
        self.agents, self._ids = list(self._founders), self.episodes.ledger.numbers.copy()
        return self._by_agent(self.episodes.reset()), {name: {} for name in self.agents}

    def step(self, actions: Mapping[str, Any]) -> tuple[dict, dict, dict, dict, dict]:
        episodes, agents, rows = self.episodes, self.agents, self._rows
        for name in agents:
            if name not in actions:
                raise InputError(f"there is no action for {name}; give one for each of env.agents")
            try:
                values = self.interfaces[name].decode(actions[name])
            except InputError as error:
                raise InputError(f"{name}: {error}") from None
            episodes.ledger.actions[rows[name], : len(values)] = values
        observations = self._by_agent(seen := episodes.step())
        paid, out = episodes.ledger.rewards.tolist(), episodes.ledger.out.tolist()
        rewards = {name: paid[rows[name]] for name in agents}
        terminated, truncated = dict.fromkeys(agents, False), dict.fromkeys(agents, False)
        infos: dict[str, dict] = {name: {} for name in agents}
        if episodes.n_over or any(out[rows[name]] for name in agents):
            (ended,), (cut_short,) = (flags.tolist() for flags in episodes.endings())
            terminated = {name: ended[rows[name]] for name in agents}
            truncated = {name: cut_short[rows[name]] for name in agents}
            last = episodes.infos(np.arange(episodes.rows))
            self.agents = [name for name in agents if not (terminated[name] or truncated[name])]
            infos |= {name: last[rows[name]] for name in agents if name not in self.agents}
        for name, parents in self._newborn().items() if episodes.births else ():
            self.agents = [*self.agents, name]
            observations[name], infos[name] = seen[rows[name], : self._sizes[name]], parents
            rewards[name], terminated[name], truncated[name] = paid[rows[name]], False, False
        return observations, rewards, terminated, truncated, infos

    def state(self) -> np.ndarray:
        """What no animal senses. `state_slices` names its parts."""
        return self.episodes.state()[0]

    def render(self) -> np.ndarray | None:
        return self.episodes.render(0)

    def close(self) -> None:
        self.episodes.close()

    @property
    def _tables(self) -> tuple[dict[str, Any], ...]:
        return self.interfaces, self.observation_spaces, self.action_spaces, self._rows, self._sizes

    def _enter(self, name: str, row: int) -> None:
        face = self.episodes.interfaces[row]
        values = face, face.observation_space(), face.action_space(), row, face.size
        for table, value in zip(self._tables, values, strict=True):
            table[name] = value

    def _newborn(self) -> dict[str, dict[str, str]]:
        """Name those who were born in this step and will act in the next. Gives their parents."""
        episodes, world, newborn = self.episodes, self.world, {}
        assert world.ecology
        individuals = world.ecology.individuals[0, episodes.ledger.numbers]
        acts = individuals["alive"] & ~episodes.ledger.out & (not episodes.n_over)
        for row in np.flatnonzero(acts & (individuals["id"] != self._ids)).tolist():
            who, group = individuals[row], episodes.names[row].rpartition("_")[0]
            kin = {key: int(who[key]) for key in ("id", "mother", "father") if who[key] != NOBODY}
            first = world.casts[group].first
            names = {
                key: f"{group}_{each - first * (each < world.n_animals)}"
                for key, each in kin.items()
            }
            self._enter(name := names.pop("id"), row)
            self.possible_agents.append(name)
            # Nobody could seed this before, so its samples follow from the episode's seed.
            self.action_spaces[name].seed(int(world.state.worlds["seed"][0]) + kin["id"])
            self._ids[row], newborn[name] = who["id"], names
        return newborn

    def _by_agent(self, observations: np.ndarray) -> dict[str, np.ndarray]:
        return {name: observations[self._rows[name], : self._sizes[name]] for name in self.agents}


parallel_env = AnimalParallelEnv
