"""One cell, which is one replicate of one condition: running it on a worker, and keeping it."""

import errno
import filecmp
import itertools
import json
import pickle
import tempfile
import threading
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeAlias

from ...agents.behaviours.base import register
from ...core.errors import InputError
from ...core.random import spawn_seeds
from ...envs import Scenario, load_scenario
from ..evolution import evolve
from ..folders import RECEIPT, cell_name, condition_name, own_version
from ..runs.policies import driven_world
from ..runs.recorder import Recorder, recording_needs
from .grid import FUNCTION, PICKLED, Condition, Grid

_SEEDS = 2**31 - 1  # R's largest integer, and a prime
_SEED_STEP = 1_327_217_885
SCRATCH = ".scratch"  # in a sweep's folder
_CONDITION = condition_name("own")
_SMALL_WORLD = 2000  # animals, in all its worlds
_spare = threading.local()

# A cell's files that are still to be kept; or why it failed; or None, if Ctrl-C cut it short.
Outcome: TypeAlias = dict[str, bytes] | str | None


class Cell(NamedTuple):
    condition: Condition
    replicate: int  # from 1
    seed: int

    @property
    def name(self) -> str:
        return cell_name(self.condition.number, self.replicate)


class Failure(NamedTuple):
    condition: int
    replicate: int
    seed: int
    error: str


@dataclass(frozen=True)
class Job:
    """With its files, all that a worker needs."""

    toml: str
    seed: int
    evolves: bool
    version: str
    threads: int
    place: Path | None  # the cell's folder, if the worker shares the sweep's disk


def cells_of(grid: Grid, replicates: int, seed: int) -> list[Cell]:
    """No two seeds are the same, and more replicates leave the earlier ones' as they were."""
    first, count = int(spawn_seeds(seed, 1)[0]), len(grid.conditions)
    return [
        Cell(each, replicate, (first + (replicate * count + each.number) * _SEED_STEP) % _SEEDS)
        for each in grid.conditions
        for replicate in range(1, replicates + 1)
    ]


def run_job(job: Job, files: Mapping[str, bytes]) -> Outcome:
    if own_version() != job.version:
        return f"the worker has tungara {own_version()}; install {job.version} there"
    within = job.place and job.place.parent.with_name(SCRATCH)
    with tempfile.TemporaryDirectory(prefix="tungara-", dir=within) as scratch:
        (out := Path(scratch, "out")).mkdir()
        try:
            with warnings.catch_warnings(action="ignore"):  # the sweep has told of them, once
                if not _simulate(job, files, Path(scratch), out):
                    return None
        except Exception as error:
            if is_full_disk(error):
                raise
            kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
            return f"{kind}{error}".replace(f"{scratch}/conditions/../", "")
        # The receipt comes last, and lists what must be there for the cell to count.
        paths = [path for path in out.rglob("*") if path.is_file()]
        sizes = {path.relative_to(out).as_posix(): path.stat().st_size for path in paths}
        (out / RECEIPT).write_text(json.dumps({"seed": job.seed, "bytes": sizes}), "utf-8")
        if not job.place:
            return {name: (out / name).read_bytes() for name in (*sizes, RECEIPT)}
        _move_in(out, job.place)
        return {}


def is_full_disk(error: BaseException | None) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def _simulate(job: Job, files: Mapping[str, bytes], scratch: Path, out: Path) -> bool:
    """Returns whether it got to its end."""
    code = {name: data for name, data in files.items() if name.endswith(PICKLED)}
    function = pickle.loads(code.pop(FUNCTION)) if FUNCTION in code else None
    for behaviour in code.values():
        register(pickle.loads(behaviour))
    if job.evolves:
        scenario = _unpacked(job, files, scratch)
        evolved = evolve(scenario, seed=job.seed, fitness=function, threads=job.threads, out=out)
        return evolved.summary["complete"]
    # Making a small world takes as long as running it, so the last one is used again.
    made_for, world = vars(_spare).pop("world", (None, None))
    if made_for != (making := (job.toml, job.threads, function and function.roles, code)):
        scenario = _unpacked(job, files, scratch)
        world = driven_world(scenario, recording_needs(scenario, bare=True), function, job.threads)
    world.restart(job.seed)
    if function:
        function.drive(world)
    complete = Recorder(world, bare=True).run(out).summary["complete"]
    # The mixer would look for a noise file in a scratch folder that is gone.
    if world.sources.size <= _SMALL_WORLD and not world.scenario.record.audio:
        _spare.world = making, world
    return complete


def _unpacked(job: Job, files: Mapping[str, bytes], scratch: Path) -> Scenario:
    _write_files(scratch, {**files, _CONDITION: job.toml.encode()})
    return load_scenario(scratch / _CONDITION)


def _write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def keep(folder: Path, cell: Cell, files: Mapping[str, bytes]) -> None:
    """The files that a worker sent back."""
    if files:
        _write_files(made := folder / SCRATCH / cell.name, files)
        _move_in(made, folder / cell.name)


def _move_in(made: Path, place: Path) -> None:
    """A cell is run again if a file is damaged or edited. What was there is kept, as NAME.old1."""
    if not place.exists():
        place.parent.mkdir(exist_ok=True)
        made.rename(place)
        return
    files = (path for path in made.rglob("*") if path.is_file())
    for new in sorted(files, key=lambda path: path.name == RECEIPT):
        old = place / new.relative_to(made)
        if old.exists() and old.name != RECEIPT and not filecmp.cmp(old, new, shallow=False):
            spare = (old.with_name(f"{old.name}.old{n}") for n in itertools.count(1))
            old.rename(next(path for path in spare if not path.exists()))
        old.parent.mkdir(parents=True, exist_ok=True)
        new.replace(old)


def tables_of(folder: Path, cell: Cell) -> list[str]:
    """Those that a kept cell wrote itself."""
    names = json.loads((folder / cell.name / RECEIPT).read_bytes())["bytes"]
    return [name for name in names if name.endswith(".csv") and "/" not in name]


def is_kept(folder: Path, cell: Cell) -> bool:
    place = folder / cell.name
    try:
        receipt = json.loads((place / RECEIPT).read_bytes())
        sizes = {name: (place / name).stat().st_size for name in receipt["bytes"]}
    except (OSError, ValueError, KeyError, TypeError):
        return False
    return receipt == {"seed": cell.seed, "bytes": sizes}
