"""The native Gymnasium vector environment."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from ...core.errors import InputError, suggest
from .common import Face
from .episodes import METADATA, Episodes, Seeds
from .options import Source


class AnimalVectorEnv(Face, VectorEnv):
    """`num_envs` worlds in one kernel. It gives what `SyncVectorEnv` would over `AnimalEnv`.

    With `shared_policy`, each world has a slot for every controlled animal, and they end together.
    """

    metadata = METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        scenario: Source,
        num_envs: int = 1,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        shared_policy: bool = False,
        **options: Any,
    ) -> None:
        known = [mode.value for mode in AutoresetMode]
        if not isinstance(autoreset_mode, AutoresetMode) and autoreset_mode not in known:
            hint = suggest(str(autoreset_mode), known)
            raise InputError(f"autoreset_mode is {autoreset_mode!r}; {hint}")
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.episodes = episodes = Episodes(scenario, num_envs, alone=not shared_policy, **options)
        self.num_envs, self.num_worlds = episodes.rows, episodes.n_worlds
        self.metadata = episodes.metadata | {"autoreset_mode": self.autoreset_mode}
        self.render_mode = episodes.render_mode
        self.single_observation_space = episodes.interface.observation_space()
        self.single_action_space = episodes.interface.action_space()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(
        self, *, seed: Seeds = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """World k gets `seed` + k. `options["reset_mask"]` resets the worlds of the given slots."""
        chosen: Any = None
        if options and "reset_mask" in options:
            mask = np.asarray(options["reset_mask"])
            if mask.shape != (self.num_envs,) or mask.dtype != bool:
                raise InputError(
                    f"reset_mask should be {self.num_envs} booleans, not {mask.dtype} {mask.shape}"
                )
            chosen = mask.reshape(self.num_worlds, -1).any(axis=1)
        if isinstance(seed, int):
            super().reset(seed=seed)
        self.episodes.seed(seed, chosen)
        return self.episodes.reset(chosen), {}

    def step(
        self, actions: Any
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        episodes, slots = self.episodes, self.num_envs
        episodes.ledger.actions[:] = episodes.interface.decode(actions, (slots,))
        if episodes.n_over and self.autoreset_mode is AutoresetMode.NEXT_STEP:
            episodes.order_restart(episodes.over)
        observations, rewards = episodes.step(), episodes.ledger.rewards.copy()
        if not episodes.n_over:
            return observations, rewards, np.zeros(slots, bool), np.zeros(slots, bool), {}
        over = episodes.over
        terminated, truncated = episodes.endings()
        ended = np.repeat(over, episodes.n_agents)
        rows = np.flatnonzero(ended)
        info: dict[str, Any] = {}
        for name, values in episodes.outcomes(rows).items():
            info[name], info[f"_{name}"] = np.zeros(slots, values.dtype), ended.copy()
            info[name][rows] = values
        if self.autoreset_mode is AutoresetMode.SAME_STEP:
            last = np.full(slots, None, object)
            last[rows] = np.fromiter(observations[rows], object, len(rows))
            info = {"final_obs": last, "final_info": info}
            info |= {"_final_obs": ended.copy(), "_final_info": ended.copy()}
            observations = episodes.reset(over)
        return observations, rewards, terminated.ravel() & ended, truncated.ravel(), info

    @property
    def active(self) -> np.ndarray:
        """(slots,): whose next action counts. The others are caught or resting, and see zeros."""
        return self.episodes.ledger.awake.copy()

    def render(self) -> Any:
        """One frame for each slot, which shows its world. The `human` mode shows world 0."""
        if self.render_mode != "rgb_array":
            return self.episodes.render(0)
        frames = map(self.episodes.render, range(self.num_worlds))
        return tuple(frame for frame in frames for _ in range(self.episodes.n_agents))

    def close_extras(self, **kwargs: Any) -> None:
        if hasattr(self, "episodes"):  # gymnasium 1.2 also closes one that failed to be made
            self.episodes.close()


def shared_policy_env(scenario: Source, num_worlds: int = 1, **options: Any) -> AnimalVectorEnv:
    """A vector environment with one slot for each controlled animal, world by world.

    >>> shared_policy_env("forage", num_worlds=64).num_envs
    384
    """
    return AnimalVectorEnv(scenario, num_worlds, shared_policy=True, **options)
