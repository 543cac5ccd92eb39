"""The CSV tables in an output folder."""

import contextlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..csv_rows import csv_rows, text_cell
from .mark import reserve


class TableFile:
    """A CSV file that grows by whole rows. `columns` has each one's decimals, or None."""

    def __init__(
        self, path: Path, columns: Mapping[str, int | None], kept_bytes: int | None = None
    ) -> None:
        """With `kept_bytes`, it goes on from that much of the file, in the columns that it has."""
        self.path, self.columns = path, columns
        reserve(path.parent, path.name)
        self._file = path.open("ab" if kept_bytes else "xb", buffering=0)
        if kept_bytes:
            self._file.seek(self._file.truncate(kept_bytes))
            with path.open(encoding="utf-8") as file:
                self._header = file.readline().rstrip().split(",")
        else:
            self._header = list(columns)
            self._write(f"{','.join(map(text_cell, columns))}\n".encode())

    def add(self, **values: Any) -> None:
        """One array, or one value for all the rows, for each column. NaN is left empty."""
        cells = [values[name] if name in self.columns else "" for name in self._header]
        for rows in csv_rows(cells, [self.columns.get(name) for name in self._header]):
            self._write(rows)

    def _write(self, rows: bytes | memoryview) -> None:
        """All of them or none, since half of a number would still read as a number."""
        data, whole = memoryview(rows), self._file.tell()
        try:
            while data:
                data = data[self._file.write(data) :]
        except OSError as error:
            self._file.seek(self._file.truncate(whole))
            raise OSError(error.errno, error.strerror, str(self.path)) from None

    def close(self) -> None:
        self._file.close()


def read_table(path: str | Path) -> dict[str, np.ndarray]:
    """One of tungara's own tables, by column. Empty numbers are NaN."""
    with Path(path).open(newline="", encoding="utf-8") as file:
        return parse_table(file)


def parse_table(lines: Iterable[str]) -> dict[str, np.ndarray]:
    cells = np.loadtxt(lines, object, comments=None, delimiter=",", quotechar='"', ndmin=2)
    return {column[0]: _column(column[1:]) for column in cells.T}


def _column(cells: np.ndarray) -> np.ndarray:
    with contextlib.suppress(ValueError, OverflowError):
        return cells.astype(int)
    with contextlib.suppress(ValueError):
        return np.where(cells == "", "nan", cells).astype(float)
    return cells.astype(str)
