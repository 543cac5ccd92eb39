"""Marked stretches of a recording: the tables and labels of Raven, Audacity and BirdNET."""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ..core.errors import InputError
from ..core.files import read_text
from ..core.tables import MAX_TABLE_BYTES, Row, find_columns, inert, read_rows

NO_CALL = "nocall"  # BirdNET's label for a file in which it found nothing

_BEGIN, _END = "Begin Time (s)", "End Time (s)"
_OFFSET, _PATH, _FILE = "File Offset (s)", "Begin Path", "Begin File"
_OWN_FILE = "File"  # in a table whose times start again with each file
_ALIASES = {
    _BEGIN: ("start_s", "start", "start_time_s", "start_time", "begin_time", "onset_s", "onset"),
    _END: ("end_s", "end", "end_time", "stop_s", "stop"),
    _OWN_FILE: ("filepath", "filename"),
}
_LABEL_COLUMNS = ("Species", "Annotation", "Label", "Common Name", "Species Code", "Class", "Tags")
_LIKE_A_LABEL = re.compile(r"(?i)sp[eèé]c|label|class|type|taxon|annot|scientific|^call$|^sound$")
_REMARKS = re.compile(r"(?i)note|comment|remark")
_MEASURED = re.compile(r"(?i)^(selection|channel)$|\b(file|path|date|time|clock)\b|\(.*\)|confid")
_TWO_TIMES = re.compile(r'^[ "]*-?\d[\d.,eE+-]*[ \t"]+\d[\d.,eE+-]*([\s"]|$)', re.MULTILINE)
_TIMES_BETWEEN_TABS = re.compile(r"\d+(\s\d{3})*[.,]\d+\t\d")  # a space may part thousands
_HEADER = re.compile(r"(?i)begin|start|onset")
_BIRDNET_NAMES = re.compile(r"([A-Z][a-z]+ [a-z-]+|(?P<twice>.+)(?=..?(?P=twice)$))(?:, |_)(.+)")
_OUTSIDE_BRACKETS = r"(?![^(]{0,200}\))"
_ALWAYS_BETWEEN = re.compile(rf"(?:[;|]|(?<=[\w )])\+(?= ?[^\W\d])){_OUTSIDE_BRACKETS}")
_PERHAPS_BETWEEN = re.compile(rf"(?:[,/&]| and ){_OUTSIDE_BRACKETS}")
_LONGEST_STEM = 200  # bytes, which leaves room for the ending
_EARLIEST_S = -1.0  # a box that is drawn from off the left edge starts a little before 0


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


def read_marks(path: str | Path, recording: str | Path | None = None) -> list[Mark]:
    """The marks of a table or a label file, in order of time.

    Of a table that names its sound files, only those in `recording`, timed from its start.
    """
    files = marks_by_file(path)
    if recording is None or "" in files:
        return sorted({mark for marks in files.values() for mark in marks})
    return files.get(match_files(path, files, [Path(recording)])[0], [])


def marks_by_file(path: str | Path, expected: str = "") -> dict[str, list[Mark]]:
    """The marks under each sound file's name as it is written, or under "" if none is.

    If a column holds the `expected` label, the labels are taken from that one.
    """
    path = Path(path)
    text = read_text(path, MAX_TABLE_BYTES)
    top = text.lstrip()[:10_000]
    times = _TWO_TIMES.search(top)
    if not top or (times and not _HEADER.search(top, 0, times.start())):
        found = [("", mark) for mark in _audacity(path, text, expected)]
    else:
        found = _table(path, expected)
    known = {mark.label.casefold() for _, mark in found} | {expected.casefold()}
    files: dict[str, set[Mark]] = defaultdict(set)  # Raven lists a selection once for each view
    for file, mark in found:
        labels = [name for name in split_labels(mark.label, known) if name.casefold() != NO_CALL]
        files[file].update(mark._replace(label=label) for label in labels)
    return {file: sorted(marks) for file, marks in files.items()} or {"": []}


def split_labels(cell: str, known: Collection[str]) -> list[str]:
    """The species in one cell.

    Names can have a comma, a slash or an "and" in them, so those separate only where one of the
    parts is among the `known` labels, which are in lower case.
    """
    labels = []
    for whole in _parts(_ALWAYS_BETWEEN, cell):
        parts = _parts(_PERHAPS_BETWEEN, whole)
        labels += parts if any(part.casefold() in known for part in parts) else [whole]
    return labels or [""]


def match_files(table: str | Path, names: Collection[str], recordings: Sequence[Path]) -> list[str]:
    """For each recording, which of a table's `names` it is, or "" for none.

    The table may come from another computer, so equal names are told apart by how many of their
    last folders agree. A recording may have been converted to another format since.
    """
    written = {name: _steps(name) for name in names if name}
    ours = [_steps(os.path.abspath(recording)) for recording in recordings]  # noqa: PTH100
    namesakes, rivals = defaultdict(list), defaultdict(list)
    for name, steps in written.items():
        namesakes[steps.stem].append(name)
    for steps in ours:
        rivals[steps.stem].append(steps)
    folders = {steps.parent for steps in written.values()}

    def fit(theirs: PurePosixPath, own: PurePosixPath) -> tuple[int, bool]:
        return _agreement(theirs.parent, own.parent), theirs.suffix == own.suffix

    matches = []
    for recording, own in zip(recordings, ours, strict=True):
        home = max((_agreement(folder, own.parent) for folder in folders), default=0)
        fits = {name: fit(written[name], own) for name in namesakes[own.stem]}
        best = [
            name
            for name, each in fits.items()
            if each == max(fits.values())
            and each[0] == home
            and each[0] >= max(fit(written[name], other)[0] for other in rivals[own.stem])
        ]
        if len(best) > 1:
            raise InputError(
                f"{table}: {recording} could be {best[0]} or {best[1]}; "
                "keep it in a folder of the same name as in the table"
            )
        matches.append(best[0] if best else "")
    return matches


def raven_table(detections: Iterable[Detection], recording: Path) -> str:
    """The text of a selection table."""
    header = "Selection", "View", "Channel", _BEGIN, _END, "Low Freq (Hz)", "High Freq (Hz)"
    lines = ["\t".join([*header, "Species", "Score", _PATH, _OFFSET])]
    file = re.sub(r"[\t\r\n]", " ", os.path.abspath(recording))  # noqa: PTH100 (keeps links)
    for number, call in enumerate(detections, 1):
        label = inert(" ".join(call.label.replace('"', "'").split()))
        lines.append(
            f"{number}\tSpectrogram 1\t1\t{call.start_s:.3f}\t{call.end_s:.3f}\t"
            f"{call.low_hz:.0f}\t{call.high_hz:.0f}\t{label}\t{call.score:.2f}\t"
            f"{file}\t{call.start_s:.3f}"
        )
    return "\n".join(lines) + "\n"


def table_names(recordings: Sequence[Path]) -> list[Path]:
    """A name for each one's table, as Raven gives it. Namesakes keep the folders that differ."""
    paths = [Path(os.path.abspath(recording)) for recording in recordings]  # noqa: PTH100
    folders, taken, names = defaultdict(list), Counter[str](), []
    for path in paths:
        folders[path.stem.casefold()].append(path.parent.parts[1:])
    shared = {stem: _alike_at_first(*own) for stem, own in folders.items()}
    for path in paths:
        stem = os.fsencode(path.stem)[:_LONGEST_STEM].decode(errors="ignore")
        name = Path(*path.parent.parts[1 + shared[path.stem.casefold()] :], f"{stem}.Table")
        taken[key := str(name).casefold()] += 1
        names.append(Path(f"{name}.{taken[key]}.selections.txt"))
    return names


def _parts(between: re.Pattern[str], cell: str) -> list[str]:
    return [part.strip() for part in between.split(cell) if part.strip()]


def _steps(file: str) -> PurePosixPath:
    tidy = unicodedata.normalize("NFC", " ".join(file.split()))
    return PurePosixPath(tidy.replace("\\", "/").casefold())


def _agreement(one: PurePosixPath, other: PurePosixPath) -> int:
    return _alike_at_first(one.parts[::-1], other.parts[::-1])


def _alike_at_first(*paths: Sequence[str]) -> int:
    alike = [len(set(steps)) == 1 for steps in zip(*paths, strict=False)]
    return [*alike, False].index(False)


def _audacity(path: Path, text: str, expected: str) -> list[Mark]:
    marks = []
    for line, words in enumerate(text.split("\n"), 1):
        between = "\t" if _TIMES_BETWEEN_TABS.match(words) else None
        start, end, rest = [*words.split(between, 2), "", "", ""][:3]
        label, _, confidence = rest.lstrip().partition("\t")
        start, end, label = (cell.strip().strip('"') for cell in (start, end, label))
        if start not in ("", "\\"):  # a backslash leads the frequencies of the label above
            if confidence.strip() and (names := _BIRDNET_NAMES.fullmatch(label[:200])):
                label = names[1] if names[1].casefold() == expected.casefold() else names[3]
            row = Row(path, line, {"start": start, "end": end}, "," if "," in start + end else ".")
            marks.append(_mark(row, "start", "end", label))
    return marks


def _table(path: Path, expected: str) -> list[tuple[str, Mark]]:
    optional = ["View", _OFFSET, _PATH, _FILE, _OWN_FILE]
    rows = read_rows(path, [_BEGIN, _END], optional, _ALIASES, others=True)
    # The view of a spectrum has no times, and a view may lack a measurement that another has.
    rows = [row for row in rows if row.cells[_BEGIN] or row.cells[_END] or not row.cells["View"]]
    placed = {(row.cells[_BEGIN], row.cells[_END]) for row in rows if row.cells[_OFFSET]}
    rows = [r for r in rows if r.cells[_OFFSET] or (r.cells[_BEGIN], r.cells[_END]) not in placed]
    if not rows:
        return []
    column = _label_column(rows, expected)
    naming = next((c for c in (_PATH, _FILE, _OWN_FILE) if any(r.cells[c] for r in rows)), None)
    files = [row.cells[naming] if naming else "" for row in rows]
    named = set(files) - {""}
    found = []
    for row, file in zip(rows, files, strict=True):
        if len(named) > 1 and not file:
            raise row.error(f"the table spans several files, and '{naming}' is empty; fill it in")
        if len(named) > 1 and naming != _OWN_FILE and not row.cells[_OFFSET]:
            raise row.error(f"the table spans several files; add the measurement '{_OFFSET}'")
        mark = _mark(row, _BEGIN, _END, row.others[column] if column else "")
        if row.cells[_OFFSET]:
            shift_s = row.number(_OFFSET) - row.number(_BEGIN)
            mark = Mark(max(row.number(_OFFSET), 0), max(mark.end_s + shift_s, 0), mark.label)
        found.append((file or min(named, default=""), mark))
    return found


def _label_column(rows: Sequence[Row], expected: str) -> str | None:
    """Raven lets each user name her own columns."""
    cells = {name: {row.others[name] for row in rows} - {""} for name in rows[0].others}
    filled = [name for name in cells if cells[name]]
    usual = [filled[at] for at in find_columns(filled, {n: [n] for n in _LABEL_COLUMNS}).values()]
    own = [name for name in filled if not _MEASURED.search(name.replace("_", " "))]
    if expected:
        wanted = [expected.casefold()]
        for name in (*usual, *own):
            if any(wanted[0] in split_labels(cell.casefold(), wanted) for cell in cells[name]):
                return name
    if usual or expected:
        return usual[0] if usual else None
    worded = [name for name in own if any(re.search(r"[^\W\deE]", cell) for cell in cells[name])]
    likely = (
        [name for name in own if _LIKE_A_LABEL.search(name)]
        or [name for name in worded if not _REMARKS.search(name)]
        or worded
    )
    if len(likely) > 1:
        raise InputError(
            f"{rows[0].path}: the labels could be under '{likely[0]}' or '{likely[1]}'; "
            "rename the right column to Species"
        )
    return likely[0] if likely else None


def _mark(row: Row, start: str, end: str, label: str) -> Mark:
    start_s, end_s = row.number(start), row.number(end)
    if not _EARLIEST_S <= start_s <= end_s or end_s < 0:
        raise row.error(f"it runs from {start_s:g} to {end_s:g} s; times should rise from 0")
    return Mark(max(start_s, 0.0), end_s, " ".join(label.split()))
