"""The registered ids. Each fixes a scenario, changes to it, and the options of a maker.

A change to what a released id does needs a new version: tests compare stored trajectories.
"""

import re
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium

from ...core.errors import InputError, suggest


class Entry(NamedTuple):
    scenario: Any
    settings: dict[str, Any]
    options: dict[str, Any]


def _taps(last_s: float, step_s: float) -> dict[str, Any]:
    return {"taps_s": [round(tap * step_s, 6) for tap in range(round(last_s / step_s) + 1)]}


def _variants(name: str, **easy: Any) -> dict[str, Entry]:
    """Names for a task's levels. Only the easy one has taps, for a policy with no memory."""
    file = Path(__file__).with_name("tasks") / f"{name.lower()}.toml"
    return {
        f"tungara/{name}-v1": Entry(file, {}, {}),
        f"tungara/{name}Easy-v1": Entry(file, {}, {"level": 1, **easy}),
        f"tungara/{name}Hard-v1": Entry(file, {}, {"level": 3}),
        f"tungara/{name}Discrete-v1": Entry(file, {}, {"discrete": True}),
    }


ENTRIES = (
    _variants("Recognition", **_taps(0.8, 0.1))
    | _variants("Phonotaxis", **_taps(0.2, 0.1))
    | _variants("Chorus", **_taps(0.2, 0.1))
    | _variants("Forage")
    | _variants("Pulse", **_taps(0.9, 0.05))
)
# This id never leaked, so it stays as it was released, apart from the ladder.
_CALLERS = ["tungara", "treefrog", "peeper"]
_REWARD = {"right_choices": 2, "choices": -1, "approach_m": 0, "alive_s": -0.02}
ENTRIES["tungara/PhonotaxisHard-v0"] = Entry(
    ENTRIES.pop("tungara/PhonotaxisHard-v1").scenario,
    {f"animals.{name}.period_s": {"low": 1.5, "high": 2.5} for name in _CALLERS}
    | {"speakers": {}, "animals.listener.reaches": _CALLERS}
    | {"world.noise_db": 50, "task.reward": _REWARD, "run.seconds": 30},
    {"motor": "cmac"},
)

# For several learners. Gymnasium has only one, so these are not registered with it.
TEAM_ENTRIES = {
    f"tungara/{name.title()}-v0": Entry(name, {}, {}) for name in ("guide", "rendezvous", "contest")
}


def look_up(source: Any) -> Entry:
    """What an id stands for. Any other scenario stands for itself."""
    name = source.removeprefix("tungara.envs:") if isinstance(source, str) else ""
    if name in (known := ENTRIES | TEAM_ENTRIES):
        return known[name]
    if name in gymnasium.registry:
        raise InputError(f"'{name}' is an id for Gymnasium alone; give its scenario and options")
    if re.search(r"-v\d+$", name) and not Path(name).is_file():
        raise InputError(f"'{name}' is not one of tungara's ids; {suggest(name, known)}")
    return Entry(source, {}, {})


def register_env(name: str, scenario: Any, **options: Any) -> None:
    """Give a scenario an id, for `gymnasium.make` and `make_vec`.

    >>> register_env("lab/Pond-v0", "pond.toml", activation_hz=10)
    """
    gymnasium.register(
        name,
        entry_point="tungara.envs.rl.single:AnimalEnv",
        vector_entry_point="tungara.envs.rl.vector:AnimalVectorEnv",
        kwargs={"scenario": str(scenario) if isinstance(scenario, Path) else scenario, **options},
    )


for _name in ENTRIES:
    register_env(_name, _name)
