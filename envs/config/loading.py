"""From a name or a file, and any changes to it, to a checked `Scenario`."""

import copy
import itertools
import math
import os
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ...agents.behaviours.base import (
    Behaviour,
    fields_of,
    find_behaviour,
    named_if_behaviour,
    parameters_of,
)
from ...agents.behaviours.built_in.chooser import BRIDGE_S, Chooser
from ...agents.body.voice import HIGHEST_TONE_HZ, LOWEST_TONE_HZ
from ...agents.genome import traits_in
from ...agents.nets.brain import Brain, load_brains, shipped_brains
from ...agents.nets.recogniser import Recogniser
from ...agents.species import SPECIES_FOLDER, Sounding, Species
from ...agents.traits import Distribution, stated_values, trait_keys
from ...core.errors import InputError, suggest
from ...core.files import built_in, find
from ...core.settings import PATH_MEND, check_limits, read_toml, validate
from .aliases import DEFENDS, apply_defends, resolve_aliases, usual_key
from .brain_files import check_fit, check_recogniser, refuse_recogniser
from .hints import full_key, misplaced_key, wrong_kind_of_file
from .notes import scenario_notes
from .plugin_files import with_kept_copy
from .scenario import Scenario
from .schema import WorldSettings
from .unused import no_effect, why_idle

SCENARIO_FOLDER = Path(__file__).parents[1] / "scenarios"
NONE = "none"  # as a change, it unsets a setting, as None does
Table = dict[str, Any]

# A change to one of these keys removes the scenario's own settings that would contradict it.
_DISPLACES = {
    "positions_m": ("count", "layout", "spacing_m", "centre_m", "area_m"),
    "layout": ("positions_m", "area_m"),
    "file": ("species", "call"),
    "species": ("file", "calls_s"),
    "trigger": ("period_s",),
    "taps": ("taps_s",),
    "taps_s": ("taps",),
}
# A change may add a named table only by giving one of these, so that a misspelling can't.
_DEFINED_BY = {
    "animals": ("species",),
    "speakers": ("file", "species", "landmark"),
    "microphones": ("position_m",),
}
_FIRST_WORLD_KEYS = {
    *("size_m", "tick_hz", "motor_hz", "life_hz", "temperature_c", "humidity_percent", "ground"),
    *("bank_m", "noise_db", "noise_weighting", "bands", "low_hz", "high_hz", "exact"),
}
_PLAYED_BY_SPEAKERS = ("call", "level_db", "period_s")


def file_settings(table: Table) -> Iterator[tuple[Any, Any]]:
    """Each setting that names one of the user's files, as the table that holds it and its key."""
    places: list[tuple[Any, Any, Any]] = [(table.get("world"), "noise_file", None)]
    species = built_in(SPECIES_FOLDER)
    for speaker in _named(table, "speakers").values():
        places += [(speaker, "file", None), (speaker, "species", species)]
    for group in _named(table, "animals").values():
        places += [(group, "species", species), (group.get("brain"), "file", shipped_brains())]
        places.append((group.get("recogniser"), "file", ()))
    places += [(source.get("call"), "file", None) for source in _sources(table)]
    named: list[tuple[Any, ...]] = [
        (h, key, h.get(key), shipped) for h, key, shipped in places if isinstance(h, dict)
    ]
    for group in _named(table, "animals").values():
        if isinstance(reflexes := group.get("reflexes"), list):
            named += [(reflexes, index, name, ()) for index, name in enumerate(reflexes)]
    for holder, key, name, shipped in named:
        if not (name and isinstance(name, str)):
            continue
        # No recording is built in. Of the other kinds, a name without a suffix is taken to be.
        if shipped is None or (name not in shipped and Path(name).suffix):
            yield holder, key
    for level in _named(table, "levels").values():
        yield from file_settings(level)


def load_scenario(
    source: str | Path | Scenario,
    settings: Mapping[str, Any] | None = None,
    *,
    brain: str | Path | None = None,
) -> Scenario:
    """A built-in scenario by name, or a TOML file, with `settings` changed by their dotted keys.

    None, or the word "none", unsets an optional setting. The key "level" picks one of its `levels`.
    `brain` is a brain file: for the groups in which it evolved, or else for those of the task.

    >>> load_scenario("chorus", {"animals.males.count": 4}).animals["males"].count
    4
    """
    table = _with_its_noise(read_scenario(source))
    label = "scenario" if isinstance(source, Scenario) else str(source)
    changes = dict(settings or {})
    check_limits(changes, label)
    if (level := changes.pop("level", None)) is not None:
        changes = _take_level(table, level, label) | changes
    if brain is not None:
        takers = _takers(_checked(copy.deepcopy(table), changes, label), str(brain), label)
        changes = {f"animals.{name}.brain.file": str(brain) for name in takers} | changes
    try:
        scenario = _checked(table, changes, label)
    except InputError as error:
        raise with_kept_copy(error, Path(label)) from None
    for name, group in scenario.animals.items():
        if group.brain.file:
            check_fit(scenario, name, Brain.load(group.brain.file, name), group.brain.file)
        if group.recogniser:
            check_recogniser(scenario, name, group.recogniser.file)
    # A scenario may keep the shape of a brain that its file replaces, but changing it is in vain.
    for key in (key for key in changes if ".brain." in key):
        if (why := why_idle(scenario, key)) and key not in "".join(scenario_notes(scenario)):
            warnings.warn(no_effect([key], why), stacklevel=2)
    return scenario


def _take_level(table: Table, level: Any, label: str) -> Table:
    """Its changes. The other levels go, since they are changes to the scenario as it was."""
    levels, name = _named(table, "levels"), f"{level:g}" if type(level) is float else str(level)
    if name not in levels:
        raise InputError(f"{label}: there is no level {level!r:.60}; {suggest('', levels)}")
    table["levels"] = {name: levels[name]}
    return dotted(levels[name])


def dotted(table: Table) -> Table:
    """Nested tables as changes by dotted keys."""
    changes: Table = {}
    for key, value in table.items():
        if isinstance(value, dict) and value and not _is_whole_trait(value):
            changes |= {f"{key}.{inner}": each for inner, each in dotted(value).items()}
        else:
            changes[key] = value
    return changes


def _with_its_noise(table: Table) -> Table:
    """A run saved before noise had a range of its own keeps the one that it had: the bands'."""
    world = table.get("world")
    if isinstance(world, dict) and world.keys() - {"noise_file"} == _FIRST_WORLD_KEYS:
        world |= {"noise_hz": [world["low_hz"], world["high_hz"]], "noise_edges": "sharp"}
    return table


def _takers(scenario: Scenario, file: str, label: str) -> list[str]:
    """The groups that get a brain file. A misfit is named before its traits can cause others."""
    brains = load_brains(file)
    refuse_recogniser(brains[0], file)
    names = [str(brain.extras.get("group")) for brain in brains]
    if not set(names) <= set(scenario.animals):
        if len(names) > 1:
            raise InputError(f"{label}: {file} needs groups named {' and '.join(names)}")
        is_net = bool(brains[0].architecture.outputs)
        groups = scenario.animals
        names = [n for n in scenario.task_groups if (groups[n].behaviour == "net") == is_net]
        if not names:
            kind = 'has behaviour = "net"' if is_net else "follows a rule"
            raise InputError(f"{label}: no group of its task {kind}, as {file} needs")
    for name, brain in zip(names, itertools.cycle(brains)):
        check_fit(scenario, name, brain, file)
    return names


def read_scenario(source: str | Path | Scenario) -> Table:
    """The settings that a scenario itself gives, with the paths of files made absolute."""
    if isinstance(source, Scenario):
        table = source.model_dump(mode="json", exclude_none=True)
        for name, group in source.animals.items():
            table["animals"][name]["behaviour"] = group.behaviour  # with its class
        return table
    path = find(source, SCENARIO_FOLDER, "scenario")
    table = read_toml(path)
    for own in _named(table, "animals").values():
        resolve_aliases(own)
    if fault := wrong_kind_of_file(table, str(source)) or misplaced_key(table):
        raise InputError(f"{source}: {fault}")
    return _anchored(table, path.parent)


def _checked(table: Table, changes: Table, label: str) -> Scenario:
    changes = {usual_key(key): _plain(value) for key, value in changes.items()}
    # A look's marks have a "none" of their own.
    changes |= {k: None for k, v in changes.items() if v == NONE and not k.endswith(".marks")}
    for key in changes:
        if meant := full_key(key, list(_named(table, "animals"))):
            raise InputError(f"{label}: unknown key '{key}'; did you mean '{meant}'?")
        _shed_species(table, key, changes[key])
    for key in changes:
        _change(table, key, changes, label)
    _anchored(table, Path.cwd())
    for group in _named(table, "animals").values():
        resolve_aliases(group)
    for kind in "animals", "speakers":
        for name, own in _named(table, kind).items():
            try:
                table[kind][name] = _over_species(own, kind, name)
            except InputError as error:
                raise InputError(f"{label}: {kind}.{name}: {error}") from None
    for group in _named(table, "animals").values():
        if (found := _recogniser_of(group)) and isinstance(table.setdefault("world", {}), dict):
            table["world"] = found[0].world_settings() | table["world"]
    _keep_up_with_pulses(table)
    return _taking_in_calls(validate(Scenario, table, label), table, label)


def _keep_up_with_pulses(table: Table) -> None:
    """Unless it is stated, the tick is as fast as those who listen for a pulse rate."""
    rates_hz = [
        group["activation_hz"]
        for group in _named(table, "animals").values()
        if isinstance(group.get("activation_hz"), int | float)
        and isinstance(group.get("parameters"), dict)
        and group["parameters"].get("best_pulse_hz")
    ]
    usual_hz = WorldSettings().tick_hz
    if max(rates_hz, default=0) > usual_hz and isinstance(table.setdefault("world", {}), dict):
        table["world"].setdefault("tick_hz", max(rates_hz))


def _taking_in_calls(scenario: Scenario, table: Table, label: str) -> Scenario:
    """With bands that reach each `call.band_hz`, unless the scenario or a brain has set them."""
    if any(group.brain.file for group in scenario.animals.values()):
        return scenario
    reached = [
        hz * pitch
        for source in (*scenario.animals.values(), *scenario.speakers.values())
        if source.call and source.call.band_hz
        for pitch in stated_values(source.pitch)
        for hz in source.call.band_hz
    ]
    world = scenario.world
    ends = {
        "low_hz": max(math.floor(min([world.low_hz, *reached])), LOWEST_TONE_HZ),
        "high_hz": min(math.ceil(max([world.high_hz, *reached])), HIGHEST_TONE_HZ),
    }
    wider = {
        end: hz
        for end, hz in ends.items()
        if end not in world.model_fields_set and hz != getattr(world, end)
    }
    if not wider:
        return scenario
    return validate(Scenario, table | {"world": table.get("world", {}) | wider}, label)


def _plain(value: Any) -> Any:
    """Paths and NumPy values as TOML would give them."""
    if isinstance(value, Path):
        return str(value)
    value = named_if_behaviour(value)
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return value.tolist() if hasattr(value, "tolist") else copy.deepcopy(value)


def _named(table: Table, kind: str) -> dict[str, Table]:
    """The well-formed tables under `kind`. Validation reports the others."""
    tables = table.get(kind)
    tables = tables if isinstance(tables, dict) else {}
    return {name: each for name, each in tables.items() if isinstance(each, dict)}


def _sources(table: Table) -> list[Table]:
    return [*_named(table, "animals").values(), *_named(table, "speakers").values()]


def _anchored(table: Table, folder: Path) -> Table:
    for holder, key in file_settings(table):
        if min(holder[key]) < " ":  # TOML took a backslash and a letter for a control character
            raise InputError(f"{holder[key]!r:.200} can't be a file's name; {PATH_MEND}")
        # Unlike pathlib's, this leaves a name such as ~old.wav as it is.
        holder[key] = str((folder / os.path.expanduser(holder[key])).absolute())  # noqa: PTH111
    return table


def _change(table: Table, key: str, changes: Table, label: str) -> None:
    *path, last = key.split(".")
    if (
        len(path) > 1
        and path[0] in _DEFINED_BY
        and path[1] not in (known := _named(table, path[0]))
    ):
        needed = _DEFINED_BY[path[0]]
        if not any(f"{path[0]}.{path[1]}.{each}" in changes for each in needed):
            raise InputError(
                f"{label}: {key}: there is no {path[0]}.{path[1]}; {suggest(path[1], known)} "
                f"(to add one, set its {' or '.join(needed)})"
            )
    holders = [table]
    for depth, step in enumerate(path):
        if not isinstance(holders[-1].setdefault(step, {}), dict):
            if last not in Distribution.model_fields or depth < len(path) - 1:
                raise InputError(f"{label}: {key}: {'.'.join(path[: depth + 1])} is not a table")
            holders[-1][step] = {"mean": holders[-1][step]} if last == "sd" else {}
        holders.append(holders[-1][step])
    for other in _DISPLACES.get(last, ()) if changes[key] is not None else ():
        if ".".join([*path, other]) not in changes:
            holders[-1].pop(other, None)
    if path[::2] == ["animals", "brain"] and last == "file":
        for trait, value in _brought_by(changes[key], path[1]).items():
            if f"animals.{path[1]}.{trait}" not in changes:
                holders[-2].update(_merged(holders[-2], _nested(trait, value)))
    if path[:1] == ["animals"] and len(path) == 2 and last == "behaviour":
        _shed_behaviour(holders[-1], changes[key], [k.split(".")[2:] for k in changes])
    holders[-1][last] = changes[key]


def _kind_of(behaviour: Any) -> type[Behaviour] | None:
    """Validation reports one that is unknown."""
    try:
        return find_behaviour(behaviour).kind
    except InputError:
        return None


def _shed_behaviour(group: Table, behaviour: Any, changed: list[list[str]]) -> None:
    """A saved scenario spells out the old behaviour's traits, which a new one may not know."""
    if group.get("behaviour") not in (None, behaviour) and not _kind_of(group["behaviour"]):
        kept = parameters_of(_kind_of(behaviour))
        for name in [*group["parameters"]] if isinstance(group.get("parameters"), dict) else ():
            if name not in kept and ["parameters", name] not in [key[:2] for key in changed]:
                del group["parameters"][name]
    if group.get(DEFENDS) is False and [DEFENDS] not in changed:
        del group[DEFENDS]


def _shed_species(table: Table, key: str, species: Any) -> None:
    """A saved scenario spells out each species' settings, which would mask those of a new one."""
    kind, name, last = [*key.split(".", 2), "", ""][:3]
    own = _named(table, kind).get(name, {})
    if last != "species" or own.get(last) in (None, species):
        return
    brought = _PLAYED_BY_SPEAKERS if kind == "speakers" else Species.model_fields
    schema = Sounding if kind == "speakers" else Species
    if all(each in own for each, default in schema() if default is not None):
        old = _species_settings(_read_species(str(own[last])), "species")
        usual = old.model_dump(mode="json", exclude_none=True, include=set(brought))
        if old.call and old.call.file and isinstance(own.get("call"), dict):
            usual["call"]["file"] = own["call"].get("file")  # saving moved it
        table[kind][name] = _unlike(own, usual)


def _unlike(own: Table, usual: Table) -> Table:
    """What `_merged` must lay over `usual` to give `own`."""
    unlike = {key: value for key, value in own.items() if value != usual.get(key)}
    for key, value in unlike.items():
        old = usual.get(key)
        if isinstance(value, dict) and isinstance(old, dict) and not _is_whole_trait(value):
            unlike[key] = _unlike(value, old)
    return unlike


def _over_species(own: Table, kind: str, group: str) -> Table:
    """A group's or a speaker's own settings, laid over those of its species and its brain."""
    name = own.get("species", "critter" if kind == "animals" else None)
    if not isinstance(name, str):
        return own
    species = _read_species(name)
    if kind == "speakers":
        return _merged({key: species[key] for key in _PLAYED_BY_SPEAKERS if key in species}, own)
    species = _for_behaviour(species, own.get("behaviour"))
    merged = _merged(species, own)
    file = merged["brain"].get("file") if isinstance(merged.get("brain"), dict) else None
    for trait, value in _brought_by(file, group).items():
        species = _merged(species, _nested(trait, value))
    if found := _recogniser_of(merged):
        brought = found[0].chooser_settings(found[1])
        # A species file that names the recogniser itself has the last word.
        species = (
            _merged(brought, species) if "recogniser" in species else _merged(species, brought)
        )
    defaults = parameters_of(_kind_of(merged.get("behaviour")))  # so that an `sd` has a mean
    usual = {"parameters": {name: float(each.default) for name, each in defaults.items()}}
    if issubclass(_kind_of(merged.get("behaviour")) or Behaviour, Chooser):
        usual["attention"] = {"bridge_s": BRIDGE_S}
    merged = _merged(_merged(usual, species), own)
    if fault := apply_defends(merged):
        raise InputError(fault)
    return merged


def _for_behaviour(species: Table, behaviour: Any) -> Table:
    """Without its own behaviour's traits, unless the one that replaces it has inherited them."""
    old, new = _kind_of(species.get("behaviour")), _kind_of(behaviour)
    if behaviour is None or not old:
        return species
    theirs, ours = fields_of(old), fields_of(new) if new else {}
    given = species.get("parameters", {}).items()
    kept = {k: value for k, value in given if k not in theirs or ours.get(k) is theirs[k]}
    return species | {"parameters": kept}


def _species_settings(table: Table, name: str) -> Species:
    table = dict(table)
    if fault := apply_defends(table):
        raise InputError(f"{name}: {fault}")
    return validate(Species, table, name)


def _read_species(name: str) -> Table:
    path = find(name, SPECIES_FOLDER, "species")
    species = _anchored({"animals": {"": read_toml(path)}}, path.parent)["animals"][""]
    resolve_aliases(species)
    _species_settings(species, name)
    return species


def _recogniser_of(group: Table) -> tuple[Recogniser, str] | None:
    """With its label, if both are well formed. Validation reports the others."""
    match group.get("recogniser"):
        case {"file": str(file), "label": str(label)}:
            recogniser = Recogniser.load(file)
            try:
                recogniser.number(label)
            except InputError as error:
                raise InputError(f"recogniser.label: {file}: {error}") from None
            return recogniser, label
    return None


def _brought_by(brain_file: Any, group: str) -> Table:
    """The traits in a brain file, by their dotted keys."""
    traits = traits_in(Brain.load(brain_file, group)) if isinstance(brain_file, str) else {}
    keys = {name: key for name, (key, _) in trait_keys(Species).items()}
    return {
        keys.get(name) or f"parameters.{name.removeprefix('parameters.')}": value
        for name, value in traits.items()
    }


def _nested(key: str, value: Any) -> Table:
    first, _, rest = key.partition(".")
    return {first: _nested(rest, value) if rest else value}


def _merged(under: Table, over: Table) -> Table:
    merged = {
        key: value
        for key, value in under.items()
        if not any(key in _DISPLACES.get(given, ()) for given in over)
    }
    for key, value in over.items():
        old = under.get(key)
        if value is None and old is not None:  # it would be back once saved and read again
            raise InputError(
                f"{key} can't be none, since its species gives it; use a species file without it"
            )
        if isinstance(value, dict) and set(value) == {"sd"} and isinstance(old, int | float):
            old = {"mean": old}
        if isinstance(old, dict) and isinstance(value, dict) and not _is_whole_trait(value):
            value = _merged(old, value)
        merged[key] = value
    return merged


def _is_whole_trait(table: Table) -> bool:
    keys = set(table)
    return "each" in keys or keys >= {"mean", "sd"} or keys == {"low", "high"}
