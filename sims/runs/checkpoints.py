"""Keeping a run in its folder, so that a kill at any moment loses only the latest work.

world.npz is replaced whole, and says how much of each table belongs to it.
"""

import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...core.archives import with_prefix
from ...core.errors import InputError
from ...envs import Scenario, World, load_scenario
from ...envs.config.saving import SCENARIO
from ...envs.snapshots import restore, snapshot
from ..folders import SUMMARY, own_version
from ..folders.names import CHECKPOINTS
from ..folders.resuming import check_unedited, checkpoint_arrays, settings_of, write_checkpoint
from ..report.folder import Folder

FORMAT = 1
CHECKPOINT = CHECKPOINTS["run"]
FREE = ("run.seconds", "description")  # no bearing on the course
_TAIL_BYTES = 4096  # of a table, by which to tell that it has not been edited


class Checkpoint(NamedTuple):
    folder: Path
    version: str  # of the tungara that saved it
    tick: int
    world: dict[str, np.ndarray]
    measures: dict[str, np.ndarray]
    tables: dict[str, tuple[int, str]]  # each file's length, and the hash of its end

    def restore(self, world: World, *, roomier: bool = False) -> None:
        try:
            restore(world, self.world, roomier=roomier)
        except InputError as error:
            raise InputError(
                f"{self.folder / CHECKPOINT} can't be continued: {error}; "
                f"use tungara {self.version:.20}, which saved it"
            ) from None

    def check_tables(self) -> None:
        for name, (length, tail) in self.tables.items():
            path = self.folder / name
            if not path.is_file() or path.stat().st_size < length or _tail(path, length) != tail:
                raise InputError(
                    f"{path} was changed or removed since the run wrote it; put it back"
                )


def save_checkpoint(
    folder: Path, world: World, measures: Mapping[str, np.ndarray], tables: list[Path]
) -> None:
    """The tables must hold all that has happened so far, and nothing else."""
    lengths = {}
    for path in tables:
        with path.open("rb+") as file:
            os.fsync(file.fileno())
        lengths[path.name] = (length := path.stat().st_size), _tail(path, length)
    about = {
        "version": own_version(),
        "tick": world.tick,
        "tables": lengths,
        "settings": settings_of(folder, FREE),
    }
    arrays: dict[str, Any] = {"about": np.array(json.dumps(about).encode())}
    arrays |= {f"world.{name}": array for name, array in snapshot(world).items()}
    arrays |= {f"measures.{name}": array for name, array in measures.items()}
    write_checkpoint(folder / CHECKPOINT, {"format": FORMAT, "digest": digest_of(arrays), **arrays})


def read_checkpoint(folder: Path) -> Checkpoint:
    path = folder / CHECKPOINT
    if not path.is_file():
        raise InputError(
            f"{folder} has no {CHECKPOINT}; `tungara run` saves one if its animals have a life, "
            "or if it stops early"
        )
    arrays = checkpoint_arrays(path, "a saved world", FORMAT)
    contents = {name: array for name, array in arrays.items() if name not in ("format", "digest")}
    # The state holds indices that kernels trust.
    if "about" not in arrays or str(arrays.get("digest")) != digest_of(contents):
        raise InputError(f"{path}: this is damaged, edited, or not a saved world")
    about = json.loads(arrays["about"].item())
    check_unedited(folder, about["settings"], FREE)
    parts = (with_prefix(arrays, prefix) for prefix in ("world.", "measures."))
    return Checkpoint(
        folder, about["version"], about["tick"], next(parts), next(parts), about["tables"]
    )


def finished_summary(folder: Path, scenario: Scenario) -> dict[str, Any] | None:
    """That of a run which ended and left no checkpoint, so that there is nothing to do."""
    if (folder / CHECKPOINT).exists() or not (folder / SUMMARY).exists():
        return None
    summary = Folder(folder).summary
    if round(summary.get("seconds", 0) * scenario.world.tick_hz) != scenario.ticks:
        raise InputError(
            f"the run in {folder} has ended and saved no {CHECKPOINT}; start a new one"
        )
    return summary


def resumable(folder: Path, scenario: Scenario) -> Checkpoint | None:
    """The checkpoint to go on from; or None, if the run was killed before its first."""
    if not (folder / CHECKPOINT).exists():
        return None
    saved, had = read_checkpoint(folder), load_scenario(folder / SCENARIO)
    if scenario.ticks != had.ticks and (scenario.ticks < saved.tick or scenario.task.cues):
        why = "its task's question is timed by its length"
        reached = f"it has already reached {saved.tick / scenario.world.tick_hz:g} s"
        raise InputError(f"{folder}: {why if scenario.task.cues else reached}; change --seconds")
    saved.check_tables()
    return saved


def digest_of(arrays: Mapping[str, np.ndarray]) -> str:
    digest = hashlib.sha256()
    for name in sorted(arrays):
        array = np.asarray(arrays[name])
        digest.update(f"{name}{array.dtype.str}{array.shape}".encode())
        flags: Any = ["external_loop", "buffered", "zerosize_ok"]
        for piece in np.nditer(array, flags, order="C", buffersize=2**18):
            digest.update(np.asarray(piece).tobytes())
    return digest.hexdigest()


def _tail(path: Path, length: int) -> str:
    with path.open("rb") as file:
        return hashlib.sha256(
            file.read(length - file.seek(max(length - _TAIL_BYTES, 0)))
        ).hexdigest()
