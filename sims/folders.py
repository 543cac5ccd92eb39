"""Output folders, and the tables in them."""

import contextlib
import functools
import itertools
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import InputError, suggest
from ..core.files import write_text
from .csv_rows import csv_rows, text_cell

FORMAT = 1
DEFAULT_PARENT = Path("runs")
SUMMARY = "summary.json"
PLAN, CELLS, RECEIPT = "sweep.json", "cells", "cell.json"  # in a sweep's folder, and in each cell


@dataclass(frozen=True)
class Result:
    """What a command made. Everything here is in `folder` too."""

    folder: Path
    summary: dict[str, Any]

    @property
    def metrics(self) -> dict[str, float]:
        return self.summary["metrics"]

    def table(self, name: str = "results") -> dict[str, np.ndarray]:
        """One of the folder's tables, such as "calls", as a column for each name."""
        if not (path := self.folder / f"{name}.csv").is_file():
            tables = sorted(each.stem for each in self.folder.glob("*.csv"))
            raise InputError(f"{self.folder} has no table '{name}'; {suggest(name, tables)}")
        return read_table(path)


def check_unused(out: str | Path | None, resumable_by: str | None = None) -> None:
    """`resumable_by` is the file from which this command could go on."""
    if out is not None and resumable_by and Path(out, resumable_by).is_file():
        raise InputError(
            f"{out} holds earlier work; add --resume to go on with it, or choose another --out"
        )
    if out is not None and (path := Path(out)).exists() and (path.is_file() or any(path.iterdir())):
        raise InputError(f"{path} already exists and is not empty; choose another folder")


def new_folder(out: str | Path | None, name: str) -> Path:
    """`out`, which must be empty or missing; or else the next free runs/NAME-001."""
    check_unused(out)
    try:
        if out is not None:
            Path(out).mkdir(parents=True, exist_ok=True)
            return Path(out)
        DEFAULT_PARENT.mkdir(exist_ok=True)
        for number in itertools.count(1):
            try:
                (folder := DEFAULT_PARENT / f"{name}-{number:03}").mkdir()
            except FileExistsError:
                continue
            break
    except OSError as error:
        raise InputError(f"{out or DEFAULT_PARENT}: {error.strerror}; choose another") from None
    return folder


def cell_name(condition: int, replicate: int) -> str:
    """Where a sweep keeps one cell, within its folder."""
    return f"{CELLS}/{condition}-{replicate}"


def condition_name(condition: int | str) -> str:
    """Where a sweep keeps one condition's scenario, within its folder."""
    return f"conditions/{condition}.toml"


@functools.cache
def own_version() -> str:
    return version("tungara")


def json_ready(value: Any) -> Any:
    """Users' settings as JSON holds them: NumPy values as lists or numbers, and paths as text."""
    return json.loads(json.dumps(value, default=lambda x: getattr(x, "tolist", x.__str__)()))


def write_summary(folder: Path, scratch: bool = False, **contents: Any) -> dict[str, Any]:
    """In a `scratch` folder, it doesn't wait for the disk."""
    summary = {"format": FORMAT, "version": own_version(), **contents}
    write = Path.write_text if scratch else write_text
    write(folder / SUMMARY, json.dumps(summary, indent=2, allow_nan=False) + "\n")
    return summary


class TableFile:
    """A CSV file that grows by whole rows. `columns` has each one's decimals, or None."""

    def __init__(
        self, path: Path, columns: Mapping[str, int | None], kept_bytes: int | None = None
    ) -> None:
        """With `kept_bytes`, it goes on from that much of the file that is there."""
        self.path, self.columns = path, columns
        self._file = path.open("ab" if kept_bytes else "xb", buffering=0)
        if kept_bytes:
            self._file.seek(self._file.truncate(kept_bytes))
        else:
            self._write(f"{','.join(map(text_cell, columns))}\n".encode())

    def add(self, **values: Any) -> None:
        """One array, or one value for all the rows, for each column. NaN is left empty."""
        for rows in csv_rows([values[name] for name in self.columns], [*self.columns.values()]):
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
