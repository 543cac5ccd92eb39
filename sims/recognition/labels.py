"""The table that says what each recording holds."""

import os
import unicodedata
from pathlib import Path
from typing import NamedTuple

from ...agents.nets.recogniser import NONE, SALIENCE
from ...audio.annotations import Mark, read_marks
from ...core.errors import InputError
from ...core.tables import Row, read_rows

MAX_LABELS = 64
MAX_ROWS = 5000
_LONGEST_LABEL = 200
_ALIASES = {
    "file": ("filename", "path", "recording"),
    "label": ("species",),
    "annotations": ("annotation", "marks", "selections"),
}


class Entry(NamedTuple):
    """One recording. Without `marks`, its calls are to be found."""

    path: Path
    labels: tuple[str, ...]
    group: str
    marks: tuple[Mark, ...] | None = None


def read_labels(path: str | Path) -> tuple[list[Entry], list[str]]:
    """The table's recordings, and what is wrong with each annotation file that was left out."""
    rows = read_rows(path, ["file"], ["label", "group", "annotations"], _ALIASES)
    if len(rows) > MAX_ROWS:
        raise InputError(f"{path}: it has {len(rows):,} rows, and the limit is {MAX_ROWS:,}")
    if not any(row.cells["label"] or row.cells["annotations"] for row in rows):
        raise InputError(f"{path}: no row has a label; give the columns file and label")
    spellings = {NONE: NONE}
    entries: dict[str, tuple[Row, Entry]] = {}
    faults = []
    for row in rows:
        file = _beside(row, "file")
        given = _label(row, row.cells["label"], spellings)
        group = _key(row.cells["group"]) or os.path.realpath(file)
        if not row.cells["annotations"]:
            row.text("label")
            entry = Entry(file, (given,), group)
        else:
            try:
                marks = _marks(row, file, given, spellings)
            except InputError as error:
                faults.append(str(error))
                continue
            labels = sorted({mark.label for mark in marks} - {""}) or [NONE]
            entry = Entry(file, tuple(labels), group, marks)
        earlier, same = entries.setdefault(os.path.realpath(file), (row, entry))
        if entry._replace(path=same.path) != same:
            raise row.error(
                f"{file.name} is also on line {earlier.line}; give each file one row, and use "
                "annotations for a file with several species"
            )
    found = sorted((entry for _, entry in entries.values()), key=lambda e: (e.labels, e.path))
    if (count := len({label for entry in found for label in entry.labels} - {NONE})) > MAX_LABELS:
        raise InputError(f"{path}: it has {count} labels, and the limit is {MAX_LABELS}")
    return found, faults


def _beside(row: Row, column: str) -> Path:
    name = row.text(column).replace("\\", "/")
    if "\0" in name:
        raise row.error(f"'{column}' is not a file's name")
    return row.path.parent / (Path.home() / name[2:] if name.startswith("~/") else name)


def _tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def _key(text: str) -> str:
    return unicodedata.normalize("NFKC", _tidy(text)).casefold()


def _label(row: Row, text: str, spellings: dict[str, str]) -> str:
    """As it was first spelled."""
    text = _tidy(text)
    controls = any(unicodedata.category(letter) == "Cc" for letter in text)
    if len(text) > _LONGEST_LABEL or text == SALIENCE or controls:
        raise row.error(f"{text!r:.60} can't be a label; give a short, plain name")
    return spellings.setdefault(_key(text), text)


def _marks(row: Row, file: Path, given: str, spellings: dict[str, str]) -> tuple[Mark, ...]:
    """Those with an empty label count neither as calls nor as background."""
    source = _beside(row, "annotations")
    marks = read_marks(source, file.name)
    if not marks and given not in ("", NONE):
        raise row.error(f"{source.name} marks no {given}; if there is none, label the file {NONE}")
    own = {mark.label.casefold(): mark.label for mark in marks if mark.label}
    if not given:
        if marks and not own:
            raise row.error(f"the marks in {source.name} have no labels; give one under 'label'")
        return tuple(mark._replace(label=_label(row, mark.label, spellings)) for mark in marks)
    if given.casefold() in own:
        return tuple(
            m._replace(label=given * (m.label.casefold() == given.casefold())) for m in marks
        )
    if len(own) > 1:
        raise row.error(
            f"{source.name} marks {', '.join(own.values()):.80}, but not '{given}'; "
            "name one of those, or leave 'label' empty to learn them all"
        )
    return tuple(mark._replace(label=given) for mark in marks)
