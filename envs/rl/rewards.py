"""A reward written in Python."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured
from numpy.typing import ArrayLike

from ...agents.animal import TALLIES
from ...core.errors import InputError, suggest
from ..world import World

_COLUMNS = {name: column for column, name in enumerate(TALLIES)}


class Gains(Mapping[str, np.ndarray]):
    """How much each tally rose. Only those that are read are worked out."""

    def __init__(self, now: np.ndarray, earlier: np.ndarray) -> None:
        self._now, self._earlier = now, earlier

    def __getitem__(self, name: str) -> np.ndarray:
        if (column := _COLUMNS.get(name)) is None:
            raise KeyError(f"there is no tally '{name}'; {suggest(str(name), TALLIES)}")
        return self._now[..., column] - self._earlier[..., column]

    def __iter__(self) -> Iterator[str]:
        return iter(TALLIES)

    def __len__(self) -> int:
        return len(TALLIES)


class Step(NamedTuple):
    """What a reward function is given. Arrays start with (worlds, controlled animals)."""

    gained: Gains
    reward: np.ndarray  # what the scenario's task would pay
    positions_m: np.ndarray  # (..., x or y) as the step ends
    earlier_positions_m: np.ndarray  # as it began
    world: World  # for all else


RewardFunction = Callable[[Step], ArrayLike]


class OwnReward:
    def __init__(self, function: RewardFunction, world: World, numbers: np.ndarray) -> None:
        if not callable(function):
            raise InputError(
                f"reward should be a function, not {function!r:.60}; "
                "weights on tallies go in settings={'task.reward': {...}}"
            )
        self._function, self._world = function, world
        in_a_row = (np.diff(numbers) == 1).all()  # a slice is copied much faster
        self._numbers = slice(numbers[0], numbers[-1] + 1) if in_a_row else numbers
        self._tallies, self._positions_m = self._look()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_views"}

    def begin(self, new: np.ndarray) -> None:
        """These (worlds,) have restarted, or these (worlds, agents) were born."""
        if new.any():
            self._tallies, positions_m = self._tallies.copy(), self._views[1][:, self._numbers]
            self._tallies[new], self._positions_m[new] = 0, positions_m[new]

    def pay(self, rewards: np.ndarray, stepped: np.ndarray) -> None:
        """Replace the (worlds, agents) `rewards` of the worlds that stepped."""
        tallies, positions_m = self._look()
        gained = Gains(tallies, self._tallies)
        step = Step(gained, rewards.copy(), positions_m.copy(), self._positions_m, self._world)
        self._tallies, self._positions_m = tallies, positions_m
        paid = np.asarray(self._function(step), np.float64)
        if paid.shape not in (rewards.shape, (len(rewards), 1)):
            raise InputError(
                f"the reward function should return shape {rewards.shape}, for worlds and "
                f"controlled animals, not {paid.shape}"
            )
        np.copyto(rewards, paid, where=stepped[:, None])
        if not np.isfinite(rewards).all():
            raise InputError("the reward function returned NaN or an infinite value")

    @cached_property
    def _views(self) -> tuple[np.ndarray, np.ndarray]:
        """Plain numbers, as NumPy would copy records field by field."""
        return structured_to_unstructured(self._world.tallies), self._world.positions_m

    def _look(self) -> tuple[np.ndarray, np.ndarray]:
        tallies, positions_m = self._views
        return tallies[:, self._numbers].copy(), positions_m[:, self._numbers].copy()
