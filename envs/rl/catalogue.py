"""The registered ids. Each fixes a scenario, changes to it, and the options of a maker.

A change to what a released id does needs a new version: tests compare stored trajectories.
"""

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


def _each(table: str, names: str, **settings: Any) -> dict[str, Any]:
    return {f"{table}.{n}.{key}": value for n in names.split() for key, value in settings.items()}


def _variants(
    name: str, options: dict[str, Any], easy: dict[str, Any], hard: dict[str, Any], **harder: Any
) -> dict[str, Entry]:
    """A hard variant has no taps, so that its policy needs a memory of its own."""
    file = Path(__file__).with_name("tasks") / f"{name.lower()}.toml"
    return {
        f"tungara/{name}-v0": Entry(file, {}, options),
        f"tungara/{name}Easy-v0": Entry(file, easy, options),
        f"tungara/{name}Hard-v0": Entry(file, hard, harder),
        f"tungara/{name}Discrete-v0": Entry(file, {}, options | {"discrete": True}),
    }


ENTRIES = (
    _variants(
        "Recognition",
        _taps(0.8, 0.1),
        easy=_each("speakers", "whine reversed upward steady", level_db=72, pitch=1, tempo=1),
        hard={"world.noise_db": 55, "animals.listener.activation_hz": 20},
        memory_s=0.3,
    )
    | _variants(
        "Phonotaxis",
        _taps(0.2, 0.1),
        easy=_each("animals", "treefrog peeper", count=0),
        hard=_each("animals", "tungara treefrog peeper", period_s={"low": 1.5, "high": 2.5})
        | {"world.noise_db": 50, "task.reward.approach_m": 0, "run.seconds": 30},
        motor="cmac",
    )
    | _variants(
        "Chorus",
        _taps(0.2, 0.1),
        easy={"animals.bat.count": 0, "task.reward.caught": 0},
        hard={"animals.rivals.deaf": False},
    )
    | _variants(
        "Forage",
        {},
        easy={"world.size_m": [14, 14]},
        hard={"world.size_m": [30, 30], "run.seconds": 40, "task.sharing": 1},
    )
    | _variants(
        "Pulse",
        _taps(0.9, 0.05),
        easy=_each("speakers", "short_long long_short", level_db=66, tempo=1, start_s=0.1),
        hard={},
        memory_s=1.0,
    )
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
    if name.endswith("-v0") and not Path(name).is_file():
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
