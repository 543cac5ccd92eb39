"""A group's own settings, laid over those of its species, its behaviour and its brain file."""

import functools
import pickle
from pathlib import Path
from typing import Any

from ...agents.behaviours.base import (
    Behaviour,
    fields_of,
    find_behaviour,
    parameters_of,
)
from ...agents.behaviours.built_in.chooser import BRIDGE_S, Chooser
from ...agents.behaviours.usage import effects_of
from ...agents.genome import traits_in
from ...agents.nets.brain import Brain
from ...agents.nets.recogniser import Recogniser
from ...agents.species import SPECIES_FILES, SPECIES_FOLDER, Species
from ...agents.traits import trait_keys
from ...core.errors import InputError
from ...core.files import find, read_text
from ...core.settings import read_toml, validate
from .aliases import apply_defends, resolve_aliases
from .paths import anchored
from .tables import Table, merge, nested

PLAYED_BY_SPEAKERS = ("call", "level_db", "period_s")


def over_species(own: Table, kind: str, group: str) -> Table:
    """A group's or a speaker's own settings, laid over those of its species and its brain."""
    name = own.get("species", "critter" if kind == "animals" else None)
    if not isinstance(name, str):
        return own
    species = read_species(name)
    if kind == "speakers":
        return merge({key: species[key] for key in PLAYED_BY_SPEAKERS if key in species}, own)
    species = _for_behaviour(species, own.get("behaviour"))
    merged = merge(species, own)
    file = merged["brain"].get("file") if isinstance(merged.get("brain"), dict) else None
    for trait, value in brought_by(file, group).items():
        species = merge(species, nested(trait, value))
    if found := recogniser_of(merged):
        brought = found[0].chooser_settings(found[1])
        # A species file that names the recogniser itself has the last word.
        species = merge(brought, species) if "recogniser" in species else merge(species, brought)
    defaults = parameters_of(kind_of(merged.get("behaviour")))  # so that an `sd` has a mean
    usual: Table = {"parameters": {name: float(each.default) for name, each in defaults.items()}}
    if issubclass(kind_of(merged.get("behaviour")) or Behaviour, Chooser):
        usual["attention"] = {"bridge_s": BRIDGE_S}
    if (rule := kind_of(merged.get("behaviour"))) and "moves" in effects_of(rule):
        usual["body"] = {"gait": "hop"}
    merged = merge(merge(usual, species), own)
    if fault := apply_defends(merged):
        raise InputError(fault)
    return merged


def _for_behaviour(species: Table, behaviour: Any) -> Table:
    """Without its own behaviour's traits, unless the one that replaces it has inherited them."""
    old, new = kind_of(species.get("behaviour")), kind_of(behaviour)
    if behaviour is None or not old:
        return species
    theirs, ours = fields_of(old), fields_of(new) if new else {}
    given = species.get("parameters", {}).items()
    kept = {k: value for k, value in given if k not in theirs or ours.get(k) is theirs[k]}
    return species | {"parameters": kept}


def species_settings(table: Table, name: str) -> Species:
    table = dict(table)
    if fault := apply_defends(table):
        raise InputError(f"{name}: {fault}")
    return validate(Species, table, name)


def read_species(name: str) -> Table:
    path = SPECIES_FILES.get(name) or find(name, SPECIES_FOLDER, "species")
    return pickle.loads(_checked_species(name, path, Path.cwd(), read_text(path)))


@functools.lru_cache(64)
def _checked_species(name: str, path: Path, *_: object) -> bytes:
    """Pickled, as the quickest way to a copy. A sweep reads the same file for every condition."""
    species = anchored({"animals": {"": read_toml(path)}}, path.parent)["animals"][""]
    resolve_aliases(species)
    species_settings(species, name)
    return pickle.dumps(species)


def recogniser_of(group: Table) -> tuple[Recogniser, str] | None:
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


def brought_by(brain_file: Any, group: str) -> Table:
    """The traits in a brain file, by their dotted keys."""
    traits = traits_in(Brain.load(brain_file, group)) if isinstance(brain_file, str) else {}
    keys = {name: key for name, (key, _) in trait_keys(Species).items()}
    return {
        keys.get(name) or f"parameters.{name.removeprefix('parameters.')}": value
        for name, value in traits.items()
    }


def kind_of(behaviour: Any) -> type[Behaviour] | None:
    """Validation reports one that is unknown."""
    try:
        return find_behaviour(behaviour).kind
    except InputError:
        return None
