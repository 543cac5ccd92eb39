"""Keeping an evolution in its folder, so that a kill at any moment loses only the latest work.

checkpoint.npz is replaced whole, and says how much of history.csv belongs to it.
"""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ...core.errors import InputError
from ..folders import reserve
from ..folders.names import CHECKPOINTS
from ..folders.resuming import check_unedited, checkpoint_arrays, settings_of, write_checkpoint
from .population import Population

FORMAT = 1
CHECKPOINT, HISTORY = CHECKPOINTS["evolution"], "history.csv"
# These have no bearing on the course.
FREE = ("evolve.generations", "evolve.test_episodes", "description", "record", "run.worlds")


class Journal:
    """Takes up a folder's checkpoint, if it has one, and then saves new ones."""

    def __init__(self, folder: Path, population: Population, command: str) -> None:
        self.folder, self.population, self.command = folder, population, command
        self._settings = settings_of(folder, FREE)
        self._kept_bytes, self._unsaved = 0, bytearray()
        self._columns: list[str] = []  # those of the file, which an earlier version may have begun
        if (folder / CHECKPOINT).exists():
            self._restore()

    def add(self, row: Mapping[str, float]) -> None:
        if not self._columns:
            self._columns = list(row)
            self._unsaved += f"{','.join(row)}\n".encode()
        values = (row.get(column, np.nan) for column in self._columns)
        cells = (str(x) if isinstance(x, int) else f"{x:.7g}" for x in values)
        self._unsaved += f"{','.join(cells)}\n".encode()

    def save(self) -> None:
        reserve(self.folder, HISTORY)
        (self.folder / HISTORY).touch()
        with (self.folder / HISTORY).open("rb+") as history:
            history.seek(self._kept_bytes)
            history.write(self._unsaved)
            history.truncate()
            history.flush()
            os.fsync(history.fileno())
        self._kept_bytes, self._unsaved = self._kept_bytes + len(self._unsaved), bytearray()
        arrays: dict[str, Any] = {
            "format": FORMAT,
            "settings": np.bytes_(json.dumps(self._settings).encode()),
            "command": self.command,
            "history_bytes": self._kept_bytes,
            **self.population.state(),
        }
        write_checkpoint(self.folder / CHECKPOINT, arrays)

    def _restore(self) -> None:
        path, history = self.folder / CHECKPOINT, self.folder / HISTORY
        arrays = checkpoint_arrays(path, "a checkpoint", FORMAT)
        try:
            settings = dict(json.loads(arrays["settings"].item()))
            self._kept_bytes, self.command = int(arrays["history_bytes"]), str(arrays["command"])
            self.population.restore(arrays)
        except (KeyError, TypeError, ValueError):
            raise InputError(f"{path}: this is damaged, or not a checkpoint") from None
        check_unedited(self.folder, settings, FREE)
        if not _ends_generation(history, self._kept_bytes, self.population.generation):
            raise InputError(
                f"{history} was changed since the run wrote it; put it back, or start a new run "
                "from champion.npz with --brain"
            )
        with history.open(encoding="utf-8") as file:
            self._columns = file.readline().rstrip().split(",")


def _ends_generation(history: Path, length: int, generation: int) -> bool:
    if not history.is_file() or not 0 < length <= history.stat().st_size:
        return False
    with history.open("rb") as file:
        tail = file.read(length - file.seek(max(0, length - 100_000)))
    return tail.endswith(b"\n") and tail.splitlines()[-1].startswith(b"%d," % generation)
