"""The table that says what each recording holds."""

import functools
import os
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from ...agents.nets.recogniser import NONE, SALIENCE
from ...audio.annotations import NO_CALL, Mark, marks_by_file, match_files, split_labels
from ...core.errors import InputError
from ...core.files import with_home
from ...core.tables import Row, read_rows

UNKNOWN = "unknown"  # a call of no species that was taught
MAX_LABELS = 64
MAX_ROWS = 5000
_LONGEST_LABEL = 200
_PLAIN = str.maketrans("\u2018\u2019\u2010\u2013", "''--")  # as they were before autocorrection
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
    marked, faults = _read_annotations([row for row in rows if row.cells["annotations"]])
    known = {row.cells["label"].casefold() for row in rows}
    known |= {mark.label.casefold() for marks in marked.values() for mark in marks}
    spellings = {NONE: NONE, NO_CALL: NONE, UNKNOWN: UNKNOWN}
    entries: dict[str, tuple[Row, Entry]] = {}
    for row in rows:
        file = _beside(row, "file")
        given = _labels(row, row.cells["label"], known, spellings)
        group = label_key(row.cells["group"]) or os.path.realpath(file)
        if not row.cells["annotations"]:
            row.text("label")
            entry = Entry(file, _species(given), group)
        elif row.line in marked:
            try:
                marks = _chosen(row, marked[row.line], given, known, spellings)
            except InputError as error:
                faults.append(str(error))
                continue
            entry = Entry(file, _species([mark.label for mark in marks]), group, marks)
        else:
            continue
        earlier, same = entries.setdefault(os.path.realpath(file), (row, entry))
        if entry._replace(path=same.path) != same:
            raise row.error(
                f"{file.name} is also on line {earlier.line}; give each file one row, "
                "with semicolons between its species"
            )
    found = sorted((entry for _, entry in entries.values()), key=lambda e: (e.labels, e.path))
    if (count := len({label for entry in found for label in entry.labels} - {NONE})) > MAX_LABELS:
        raise InputError(f"{path}: it has {count} labels, and the limit is {MAX_LABELS}")
    return found, list(dict.fromkeys(faults))


def _beside(row: Row, column: str) -> Path:
    name = row.text(column).replace("\\", "/")
    if "\0" in name:
        raise row.error(f"'{column}' is not a file's name")
    return row.path.parent / with_home(name)


def _tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def label_key(text: str) -> str:
    """The same for all spellings of one name."""
    return unicodedata.normalize("NFKC", _tidy(text)).casefold().translate(_PLAIN).rstrip(".")


def _species(labels: Collection[str]) -> tuple[str, ...]:
    return tuple(sorted(set(labels) - {"", NONE})) or (NONE,)


def _labels(row: Row, cell: str, known: Collection[str], spellings: dict[str, str]) -> list[str]:
    """Each as it was first spelled."""
    labels = []
    for text in filter(None, split_labels(_tidy(cell), known)):
        controls = any(unicodedata.category(letter) == "Cc" for letter in text)
        if len(text) > _LONGEST_LABEL or text == SALIENCE or controls:
            raise row.error(f"{text!r:.60} can't be a label; give a short, plain name")
        labels.append(spellings.setdefault(label_key(text), text))
    return labels


def _read_annotations(rows: Sequence[Row]) -> tuple[dict[int, list[Mark]], list[str]]:
    """The marks for each row's line, and the faults. Several rows may share one table."""
    sharing, marked, faults = defaultdict(list), {}, []
    for row in rows:
        sharing[_beside(row, "annotations")].append(row)
    for source, own in sharing.items():
        read = functools.cache(functools.partial(marks_by_file, source))
        try:
            tables = [read(split_labels(row.cells["label"], ())[0]) for row in own]
            recordings = [_beside(row, "file") for row in own]
            names = match_files(source, tables[0], recordings)
            if not any(names) and "" not in tables[0]:
                if len(tables[0]) > 1 or len(set(recordings)) > 1:
                    raise own[0].error(f"{source.name} names other files, not {recordings[0]}")
                names = [*tables[0]] * len(own)  # its one recording has been renamed since
        except InputError as error:
            faults.append(str(error))
            continue
        for row, table, name in zip(own, tables, names, strict=True):
            marked[row.line] = table.get(name, [])
    return marked, faults


def _chosen(
    row: Row,
    marks: Sequence[Mark],
    given: Sequence[str],
    known: Collection[str],
    spellings: dict[str, str],
) -> tuple[Mark, ...]:
    """Those left with an empty label count neither as calls nor as background."""
    source = _beside(row, "annotations").name
    if not marks and set(given) - {NONE}:
        raise row.error(f"{source} marks no {given[0]}; if there is none, label the file {NONE}")
    marks = [
        mark._replace(label=label)
        for mark in marks
        for label in _labels(row, mark.label, known, spellings) or [""]
    ]
    own = dict.fromkeys(mark.label for mark in marks if mark.label)
    if not given:
        if marks and not own:
            raise row.error(f"the marks in {source} have no labels; give one under 'label'")
        return tuple(marks)
    if not (absent := [label for label in given if label not in own]):
        return tuple(mark._replace(label=mark.label * (mark.label in given)) for mark in marks)
    if len(own) > 1 or len(given) > 1:
        raise row.error(
            f"{source} marks {', '.join(own) or 'no species by name':.80}, but not '{absent[0]}'; "
            "name one of those, or leave 'label' empty to learn them all"
        )
    return tuple(mark._replace(label=given[0]) for mark in marks)
