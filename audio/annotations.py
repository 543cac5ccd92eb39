"""Marked stretches of a recording: Raven selection tables and Audacity labels."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ..core.errors import InputError
from ..core.files import read_text
from ..core.tables import MAX_TABLE_BYTES, Row, inert, read_rows

_BEGIN, _END = "Begin Time (s)", "End Time (s)"
_OFFSET, _FILE = "File Offset (s)", "Begin File"
_ALIASES = {
    _BEGIN: ("start_s",),
    _END: ("end_s",),
    "Species": ("Annotation", "Label", "Common Name", "Species Code", "Class", "Tags"),
    _FILE: ("Begin Path",),
}
_TWO_TIMES = re.compile(r'^[ "]*\d[\d.,eE+-]*[ \t"]+\d[\d.,eE+-]*([\s"]|$)', re.MULTILINE)
_RAVEN_HEADER = re.compile(r"(?i)begin\W?time|start_s")


class Mark(NamedTuple):
    """A stretch of time, and its label, which may be empty."""

    start_s: float
    end_s: float
    label: str


class Detection(NamedTuple):
    """A call that was found. The frequencies are those usual for its label."""

    start_s: float
    end_s: float
    label: str
    score: float
    low_hz: float
    high_hz: float


def read_marks(path: str | Path, recording: str | None = None) -> list[Mark]:
    """The marks of a Raven table or an Audacity label file, in order of time.

    Of a Raven table that spans several sound files, only those in the file named `recording`.
    """
    path = Path(path)
    text = read_text(path, MAX_TABLE_BYTES)
    top = text.lstrip()[:10_000]
    if not top or (_TWO_TIMES.search(top) and not _RAVEN_HEADER.search(top)):
        marks = _audacity(path, text)
    else:
        marks = _raven(path, recording)
    return sorted(set(marks))  # Raven lists a selection once for each of its views


def raven_table(detections: Iterable[Detection]) -> str:
    """The text of a selection table."""
    header = "Selection", "View", "Channel", _BEGIN, _END, "Low Freq (Hz)", "High Freq (Hz)"
    lines = ["\t".join([*header, "Species", "Score"])]
    for number, call in enumerate(detections, 1):
        label = inert(" ".join(call.label.replace('"', "'").split()))
        lines.append(
            f"{number}\tSpectrogram 1\t1\t{call.start_s:.3f}\t{call.end_s:.3f}\t"
            f"{call.low_hz:.0f}\t{call.high_hz:.0f}\t{label}\t{call.score:.2f}"
        )
    return "\n".join(lines) + "\n"


def _audacity(path: Path, text: str) -> list[Mark]:
    marks = []
    for line, words in enumerate(text.split("\n"), 1):
        cells = [cell.strip().strip('"') for cell in words.split(None, 2)]
        if cells and cells[0] != "\\":  # a backslash leads the frequencies of the label above
            start, end, label = [*cells, "", ""][:3]
            row = Row(path, line, {"start": start, "end": end}, "," if "," in start + end else ".")
            marks.append(_mark(row, "start", "end", label))
    return marks


def _raven(path: Path, recording: str | None) -> list[Mark]:
    rows = read_rows(path, [_BEGIN, _END], ["Species", _OFFSET, _FILE], _ALIASES)
    files = [_stem(row.cells[_FILE]) for row in rows]
    if recording is None or len(set(files) - {""}) < 2:
        return [_mark(row, _BEGIN, _END, row.cells["Species"]) for row in rows]
    marks = []
    for row, file in zip(rows, files, strict=True):
        if file == _stem(recording):
            if not row.cells[_OFFSET]:
                raise row.error(f"the table spans several files; add the measurement '{_OFFSET}'")
            start_s, end_s, label = _mark(row, _BEGIN, _END, row.cells["Species"])
            offset_s = max(row.number(_OFFSET), 0)
            marks.append(Mark(offset_s, offset_s + end_s - start_s, label))
    if not marks:
        raise InputError(f"{path}: no row's '{_FILE}' is {recording}")
    return marks


def _stem(file: str) -> str:
    return Path(file.replace("\\", "/")).stem.casefold()


def _mark(row: Row, start: str, end: str, label: str) -> Mark:
    start_s, end_s = row.number(start), row.number(end)
    if not 0 <= start_s <= end_s:
        raise row.error(f"it runs from {start_s:g} to {end_s:g} s; times should rise from 0")
    return Mark(start_s, end_s, " ".join(label.split()))
