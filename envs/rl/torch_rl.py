"""A batch of worlds with roles, as a native TorchRL environment."""

from typing import Any

import numpy as np
from gymnasium import spaces

from ...core.extras import needing
from .options import Source
from .roles import ByRole, RolesEnv

with needing("torchrl", "torchrl_env"):
    import torch
    from tensordict import TensorDict
    from torchrl.data import Bounded, Categorical, Composite, Unbounded
    from torchrl.envs import EnvBase


class TorchRLEnv(EnvBase):
    """Its keys are those of TorchRL's VMAS wrapper: (role, "observation"), (role, "action") and
    (role, "reward") are (worlds, the role's animals, ...), and "done" is (worlds, 1).

    >>> torchrl_env("guide", 1024).rollout(100, break_when_any_done=False)
    """

    def __init__(self, scenario: Source, num_worlds: int = 1, **options: Any) -> None:
        env = RolesEnv(scenario, num_worlds, autoreset_mode="Disabled", **options)
        super().__init__(batch_size=torch.Size([num_worlds]))
        self.roles_env = env
        self._next_seed: int | None = None
        names = env.episodes.names
        self.group_map = {name: names[role.agents] for name, role in env.episodes.roles.items()}
        self.full_observation_spec = self._specs("observation", env.single_observation_spaces)
        self.full_action_spec = self._specs("action", env.single_action_spaces)
        self.full_reward_spec = self._specs("reward", dict.fromkeys(env.roles))
        flag = Categorical(2, (num_worlds, 1), dtype=torch.bool)
        flags = {key: flag.clone() for key in ("done", "terminated", "truncated")}
        self.full_done_spec = Composite(flags, shape=self.batch_size)

    def _specs(self, key: str, single: dict[str, Any]) -> Composite:
        specs = Composite(shape=self.batch_size)
        for name, space in single.items():
            shape = (*self.batch_size, self.roles_env.roles[name])
            if isinstance(space, spaces.Box):
                spec = Bounded(float(space.low[0]), float(space.high[0]), (*shape, *space.shape))
            else:
                spec = Categorical(int(space.n), shape) if space else Unbounded((*shape, 1))
            specs[name] = Composite({key: spec}, shape=shape)
        return specs

    def _set_seed(self, seed: int | None) -> None:
        self._next_seed = seed

    def _reset(self, tensordict: TensorDict | None = None, **_: Any) -> TensorDict:
        mask = None if tensordict is None else tensordict.get("_reset", None)
        options = None if mask is None else {"reset_mask": mask.cpu().numpy().ravel()}
        observations, _ = self.roles_env.reset(seed=self._next_seed, options=options)
        self._next_seed = None
        return self._packed(observation=observations)

    def _step(self, tensordict: TensorDict) -> TensorDict:
        env = self.roles_env
        actions = {name: tensordict[name, "action"].detach().cpu().numpy() for name in env.roles}
        observations, rewards, terminated, truncated, _ = env.step(actions)
        paid = {name: each[..., None].astype(np.float32) for name, each in rewards.items()}
        packed = self._packed(observation=observations, reward=paid)
        flags = {"done": terminated | truncated, "terminated": terminated, "truncated": truncated}
        return packed.update({key: torch.tensor(each[:, None]) for key, each in flags.items()})

    def _packed(self, **arrays: ByRole) -> TensorDict:
        roles = {
            name: TensorDict(
                {key: torch.tensor(each[name]) for key, each in arrays.items()},
                (*self.batch_size, members),
            )
            for name, members in self.roles_env.roles.items()
        }
        return TensorDict(roles, self.batch_size)

    def close(self, *, raise_if_closed: bool = True) -> None:
        self.roles_env.close()
        super().close(raise_if_closed=raise_if_closed)


torchrl_env = TorchRLEnv
