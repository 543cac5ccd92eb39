"""A user's policy: importing it, and finding the options that it was trained with."""

import os
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from ...core.errors import InputError, suggest
from ...core.plugins import named_function
from ...envs import Scenario
from ...envs.rl.catalogue import ENTRIES, Entry, look_up

_UNWATCHED = ("reward", "render_mode", "threads")  # a maker's arguments that change no behaviour


def imported(policy: str) -> tuple[Callable, list[str]]:
    """The function "module:name", and the ids that its module registered."""
    driver, before = os.environ.get("SDL_AUDIODRIVER"), _own_ids()
    function = named_function(policy, "policy")
    if driver:  # importing pettingzoo overwrites it
        os.environ["SDL_AUDIODRIVER"] = driver
    return function, [name for name in _own_ids() if name not in before]


def with_options_of(source: str | Path | Scenario, ids: list[str], policy: Any) -> Entry:
    """What an id stands for; or a scenario, as one of the policy's `ids` has it."""
    own = _own_ids()
    if isinstance(source, str) and source in own:
        return _entry(own[source])
    if ids and str(source).rpartition("-v")[2].isdigit() and not Path(str(source)).exists():
        if source not in ENTRIES:
            raise InputError(f"'{source}' is no id that is known; {suggest(str(source), own)}")
        return look_up(source)
    entries = {name: _entry(own[name]) for name in ids if _is_same(own[name]["scenario"], source)}
    if not entries:
        return look_up(source)
    (name, entry), *others = entries.items()
    if any(other[1:] != entry[1:] for _, other in others):
        if hasattr(policy, "options"):
            return look_up(source)
        raise InputError(
            f"the policy's module registers {source} as {' and '.join(entries)}, with different "
            "options; give one of those ids in its place"
        )
    if entry.settings or entry.options:
        warnings.warn(f"using the options of {name}, which the policy registers", stacklevel=4)
    return entry


def _own_ids() -> dict[str, dict[str, Any]]:
    """The arguments of each id that a user registered."""
    return {
        name: spec.kwargs
        for name, spec in gymnasium.registry.items()
        if str(spec.entry_point).startswith("tungara.") and name not in ENTRIES
    }


def _entry(arguments: dict[str, Any]) -> Entry:
    own = {k: value for k, value in arguments.items() if k not in _UNWATCHED and value is not None}
    scenario, settings, options = look_up(own.pop("scenario"))
    settings = {**settings, **own.pop("settings", {})}
    return Entry(scenario, settings, options | own)


def _is_same(one: Any, other: Any) -> bool:
    named = isinstance(one, str) and isinstance(other, str | Path)
    return named and Path(one).resolve() == Path(other).resolve()


class Explained:
    """A policy, whose failure on its first observation says what it was given."""

    def __init__(self, policy: Callable, taps_s: Sequence[float]) -> None:
        self._policy, self._taps_s, self._has_acted = policy, list(taps_s), False

    def reset(self) -> None:
        if hasattr(self._policy, "reset"):
            self._policy.reset()

    def __call__(self, observations: np.ndarray) -> Any:
        try:
            actions = self._policy(observations)
        except Exception as error:
            if not self._has_acted:
                error.add_note(
                    f"\ntungara: the policy failed on its first observation, which has shape "
                    f"{observations.shape}: a row for each animal, with taps_s = {self._taps_s}. "
                    "If it was trained on another, watch the id that it was trained on, or give "
                    'it that environment\'s options, as in act.options = {"taps_s": [0, 0.1]}'
                )
            raise
        self._has_acted = True
        return actions
