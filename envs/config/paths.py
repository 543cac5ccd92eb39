"""The settings that name files, and making their paths absolute."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...agents.nets.brain import shipped_brains
from ...agents.species import SPECIES_FILES
from ...core.errors import InputError
from ...core.files import with_home
from ...core.settings import PATH_MEND
from .tables import Table, named_tables, source_tables


def file_settings(table: Table) -> Iterator[tuple[Any, Any]]:
    """Each setting that names one of the user's files, as the table that holds it and its key."""
    places: list[tuple[Any, Any, Any]] = [(table.get("world"), "noise_file", None)]
    for speaker in named_tables(table, "speakers").values():
        places += [(speaker, "file", None), (speaker, "species", SPECIES_FILES)]
    for group in named_tables(table, "animals").values():
        places.append((group, "species", SPECIES_FILES))
        places.append((group.get("brain"), "file", shipped_brains()))
        places.append((group.get("recogniser"), "file", ()))
    places += [(source.get("call"), "file", None) for source in source_tables(table)]
    named: list[tuple[Any, ...]] = [
        (h, key, h.get(key), shipped) for h, key, shipped in places if isinstance(h, dict)
    ]
    for group in named_tables(table, "animals").values():
        if isinstance(reflexes := group.get("reflexes"), list):
            named += [(reflexes, index, name, ()) for index, name in enumerate(reflexes)]
    for holder, key, name, shipped in named:
        if not (name and isinstance(name, str)):
            continue
        # No recording is built in. Of the other kinds, a name without a suffix is taken to be.
        if shipped is None or (name not in shipped and Path(name).suffix):
            yield holder, key
    for level in named_tables(table, "levels").values():
        yield from file_settings(level)


def anchored(table: Table, folder: Path) -> Table:
    for holder, key in file_settings(table):
        if min(holder[key]) < " ":  # TOML took a backslash and a letter for a control character
            raise InputError(f"{holder[key]!r:.200} can't be a file's name; {PATH_MEND}")
        holder[key] = str((folder / with_home(holder[key])).absolute())
    return table
