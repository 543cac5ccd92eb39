"""Folders from the first release, which have no mark, are known by what their files hold."""

import re
from pathlib import Path

from ...envs.config.saving import SCENARIO
from .mark import Mark, read_mark
from .names import CHECKPOINTS, REPORT, SUMMARY

_SAVED_SCENARIO = rb"# Every setting of one run"
_TABLE = rb"(world,(animal|time_s|speaker)|generation,best|condition),"
_FIRST_TABLES = {"run": "animals.csv", "evolution": "history.csv"}
_OTHER_FILES = {
    "run": ("calls.selections.txt", "calls.labels.txt", "audio.wav"),
    "evolution": ("champion.npz",),
    "sweep": ("figure.png",),
}


def find_mark(folder: Path) -> Mark | None:
    """Its own, or else what it would be. A scenario.toml proves nothing, since users copy those."""
    if mark := read_mark(folder):
        return mark
    scenario = _start(folder / SCENARIO, 10**6)
    kinds = [kind for kind, name in CHECKPOINTS.items() if (folder / name).is_file()]
    if re.match(_SAVED_SCENARIO, scenario):  # it may have ended, or been killed before it saved
        kinds += [kind for kind, name in _FIRST_TABLES.items() if _is_table(folder / name)]
    if not kinds:
        return None
    names = [CHECKPOINTS[kind := kinds[0]]]
    if kind != "run" or re.search(rb"(?m)^audio = true", scenario):
        names += _OTHER_FILES[kind]
    names += [path.name for path in folder.glob("*.csv") if _is_table(path)]
    if re.match(rb'{\s+"format": 1,\s+"version"', _start(folder / SUMMARY)):
        names += [SUMMARY, REPORT]
    return Mark(kind=kind, files={name: None for name in names if (folder / name).is_file()})


def _is_table(path: Path) -> bool:
    return bool(re.match(_TABLE, _start(path)))


def _start(path: Path, size: int = 100) -> bytes:
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(size)
