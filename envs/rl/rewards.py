"""A reward written in Python."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured
from numpy.typing import ArrayLike

from ...agents.animal import ABSENT, TALLIES
from ...core.errors import InputError, suggest
from ..build.groups import OTHERS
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


@dataclass(frozen=True)
class Step:
    """What a reward function is given. Arrays start with (worlds, controlled animals)."""

    gained: Gains
    reward: np.ndarray  # what the scenario's task would pay
    positions_m: np.ndarray  # (..., x or y) as the step ends
    earlier_positions_m: np.ndarray  # as it began
    world: World  # for all else, with no promise that it stays as it is
    numbers: np.ndarray  # (controlled animals,) in a world

    @property
    def headings(self) -> np.ndarray:
        """In radians, anticlockwise from +x."""
        return self.world.sources["body"]["heading"][:, self.numbers]

    @property
    def group_names(self) -> np.ndarray:
        """(controlled animals,): the group of each."""
        return np.array(list(self.world.cohorts))[self.world.sources["group"][0, self.numbers]]

    def group(self, name: str) -> "Members":
        """A speaker, or a whole group of the scenario, whether or not they are controlled."""
        cohorts = self.world.cohorts
        if name not in cohorts:
            raise InputError(
                f"reward: there is no group or speaker '{name}'; {suggest(name, cohorts)}"
            )
        singled_out = name in self.world.needs.policy and cohorts[name].count == 1
        names = (name, name + OTHERS) if singled_out else (name,)
        return Members(
            self, np.r_[tuple(cohorts[each].numbers for each in names if each in cohorts)]
        )


@dataclass(frozen=True)
class Members:
    """Those of one group as a step ends. Each array is worked out when it is read."""

    step: Step
    numbers: np.ndarray  # (members,) in a world

    @property
    def positions_m(self) -> np.ndarray:
        """(worlds, members, x or y)."""
        return self.step.world.positions_m[:, self.numbers]

    @property
    def headings(self) -> np.ndarray:
        """(worlds, members)."""
        return self.step.world.sources["body"]["heading"][:, self.numbers]

    @property
    def calling(self) -> np.ndarray:
        """(worlds, members)."""
        return (self.step.world.sources["voice"]["calling"][:, self.numbers] > 0) & self.present

    @property
    def present(self) -> np.ndarray:
        """(worlds, members): false for the dead, the unborn, and speakers of other cues."""
        return self.step.world.sources["status"][:, self.numbers] != ABSENT

    @property
    def distances_m(self) -> np.ndarray:
        """(worlds, controlled animals, members). Infinite to itself and to the absent."""
        return np.where(self._is_other, np.hypot(*self._offsets_m(self.step.positions_m)), np.inf)

    @property
    def bearings(self) -> np.ndarray:
        """(worlds, controlled animals, members): radians to the left of ahead, within +-pi."""
        east_m, north_m = self._offsets_m(self.step.positions_m)
        angles = np.arctan2(north_m, east_m) - self.step.headings[..., None]
        return np.where(self._is_other, (angles + np.pi) % (2 * np.pi) - np.pi, 0)

    @property
    def approach_m(self) -> np.ndarray:
        """(worlds, controlled animals, members): how much nearer its own move brought it."""
        ends = self.step.earlier_positions_m, self.step.positions_m
        before_m, now_m = (np.hypot(*self._offsets_m(end)) for end in ends)
        return np.where(self._is_other, before_m - now_m, 0)

    @property
    def _is_other(self) -> np.ndarray:
        return self.present[:, None] & (self.step.numbers[:, None] != self.numbers)

    def _offsets_m(self, from_m: np.ndarray) -> np.ndarray:
        """(x or y, worlds, controlled animals, members)."""
        return np.moveaxis(self.positions_m[:, None] - from_m[:, :, None], -1, 0)


RewardFunction = Callable[[Step], ArrayLike]


class OwnReward:
    def __init__(self, function: RewardFunction, world: World, numbers: np.ndarray) -> None:
        if not callable(function):
            raise InputError(
                f"reward should be a function, not {function!r:.60}; "
                "weights on tallies go in settings={'task.reward': {...}}"
            )
        self._function, self._world, self._controlled = function, world, numbers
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
        ends_m = positions_m.copy(), self._positions_m
        step = Step(gained, rewards.copy(), *ends_m, self._world, self._controlled)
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
