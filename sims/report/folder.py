"""Reading a bounded part of an output folder, however large its files are."""

import itertools
import json
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import numpy as np

from ...core.errors import InputError
from ...core.files import read_text
from ...core.settings import read_toml
from ...envs.config.saving import SCENARIO
from ..folders import SUMMARY, parse_table
from ..folders.mark import read_mark

_MOST_ROWS, _MOST_LINES = 40_000, 2_000_000  # kept, and looked at
_SPREAD_BYTES, _BLOCK_BYTES = 3_000_000, 4000
_CURVE_POINTS = 500
_SUMMARY_BYTES = 10**8


class Excerpt(NamedTuple):
    columns: dict[str, np.ndarray]
    whole: bool  # no wanted row was left out


class View(NamedTuple):
    """What someone chose to see of a sweep."""

    measures: Sequence[str] = ()
    along: str | None = None
    figure_format: str = "png"


class Folder:
    def __init__(self, path: Path, view: View | None = None) -> None:
        self.path, self.view = path, view or View()
        file = path / SUMMARY
        try:
            self.summary: dict[str, Any] = json.loads(read_text(file, _SUMMARY_BYTES))
            self.metrics: dict[str, float] = dict(self.summary["metrics"])
        except (json.JSONDecodeError, KeyError, TypeError):
            raise InputError(f"{file}: this is damaged, or not a summary of tungara's") from None
        mark = read_mark(path)
        self._own = {SCENARIO, *mark.files} if mark and mark.kind == "run" else None
        self._excerpts: dict[tuple[str, ...], Excerpt | None] = {}

    @cached_property
    def scenario(self) -> dict[str, Any]:
        """scenario.toml as it stands, or nothing."""
        return read_toml(self.path / SCENARIO) if self.has(SCENARIO) else {}

    def has(self, name: str) -> bool:
        """A file that the user put in a run's folder is none of the run's."""
        return (self.path / name).is_file() and (not self._own or name in self._own)

    def rows(self, name: str, firsts: Collection[Any] = (0,)) -> Excerpt | None:
        """A table's early rows whose first cell is among `firsts`: by default, world 0's."""
        key = name, *(starts := tuple(f"{first}," for first in firsts))
        if key not in self._excerpts:
            self._excerpts[key] = self._read(name, starts) if self.has(name) else None
        return self._excerpts[key]

    def last_lines(self, name: str, size_bytes: int) -> tuple[str, list[bytes], bool]:
        """A table's header, world 0's lines among its last, and whether that is all of them."""
        with (self.path / name).open("rb") as file:
            header, start = file.readline(), (self.path / name).stat().st_size - size_bytes
            if cut := start > file.tell():
                file.seek(start)
                file.readline()
            return header.decode("utf-8-sig"), _own_lines(file), not cut

    def spread_rows(self, name: str) -> Excerpt | None:
        """World 0's rows, from evenly all through a table."""
        if not self.has(name):
            return None
        lines, size = [], (self.path / name).stat().st_size
        with (self.path / name).open(encoding="utf-8-sig") as text:
            header = _header(text)
        wanted = _SPREAD_BYTES * min(self.summary.get("worlds", 1), 16)
        with (self.path / name).open("rb") as file:
            for start in range(0, size, max(size * _BLOCK_BYTES // wanted, _BLOCK_BYTES)):
                file.seek(start)
                file.readline()
                lines += _own_lines(file.readlines(_BLOCK_BYTES))
        rows = [line.decode() for line in dict.fromkeys(lines)]  # blocks that touch share a line
        return Excerpt(parse_table([header, *rows]), size <= wanted) if rows else None

    def curves(self, name: str) -> dict[str, np.ndarray] | None:
        return thinned(self.path / name)

    def _read(self, name: str, starts: tuple[str, ...]) -> Excerpt | None:
        with (self.path / name).open(encoding="utf-8-sig") as file:
            header = _header(file)
            wanted = (
                line for line in itertools.islice(file, _MOST_LINES) if line.startswith(starts)
            )
            lines = list(itertools.islice(wanted, _MOST_ROWS))
            whole = next(file, None) is None
        return Excerpt(parse_table([header, *lines]), whole) if lines else None


def _own_lines(lines: Iterable[bytes]) -> list[bytes]:
    """World 0's. A run that is still going may end in mid-row."""
    return [line for line in lines if line.startswith(b"0,") and line.endswith(b"\n")]


def _header(file: TextIO) -> str:
    """Rows are picked by how they start, so those of another layout would be passed over."""
    if not re.match(r"\w+(,|$)", header := next(file, "")):
        raise InputError(f"{file.name}: it was emptied, or saved in another layout; put it back")
    return header


def thinned(
    path: Path, wanted: Callable[[str], bool] | None = None
) -> dict[str, np.ndarray] | None:
    """A table's `wanted` lines over time, thinned evenly to a few hundred and the last."""
    if not path.is_file():
        return None
    kept, step = [], 1
    with path.open(encoding="utf-8-sig") as file:
        header, last = _header(file), []
        for number, line in enumerate(filter(wanted, file)):
            last = [line] if number % step else []
            kept += [] if last else [line]
            if len(kept) > 2 * _CURVE_POINTS:
                kept, step = kept[::2], 2 * step
    return parse_table([header, *kept, *last]) if kept else None
