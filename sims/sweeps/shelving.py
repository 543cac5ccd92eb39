"""A sweep's folder: which sweep it belongs to, and who may write there."""

import contextlib
import json
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...core.errors import InputError
from ...core.files import read_text, replacing, write_text
from ..folders import (
    CELLS,
    DEFAULT_PARENT,
    PLAN,
    check_unused,
    condition_name,
    new_folder,
    own_version,
)
from ..resuming import DRAFT, remove_drafts
from ..runs.checkpoints import LOCK, occupy
from .cells import SCRATCH
from .grid import FITNESS, Grid

_DIFFERENCES = {
    "version": "another version of tungara",
    "kind": "another kind of cell",
    "grid": "another grid",
    "files": "other recordings, species, rules, brains or fitness function",
    "scenario": "other settings",
    "seed": "another seed",
}


def plan_of(grid: Grid, seed: int | None) -> dict[str, Any]:
    return {"version": own_version(), **grid.identity(), "seed": seed}


def earlier_sweep(
    out: str | Path | None, name: str, plan: dict[str, Any]
) -> tuple[Path, dict[str, Any]] | None:
    """The folder of the same sweep, and its plan, if there is one to go on with.

    A plan without a seed matches any. Under runs/, it then matches only an unfinished sweep.
    """
    if out is None:
        for path in sorted(DEFAULT_PARENT.glob(f"*-sweep-*/{PLAN}"), reverse=True):
            with contextlib.suppress(InputError):
                found = _read_plan(path)
                wanted = plan["seed"] is not None or not found.get("complete")
                if wanted and path.parent.name.startswith(name) and not _difference(found, plan):
                    return path.parent, found
        return None
    if not (path := Path(out) / PLAN).is_file():
        names = {path.name for path in Path(out).glob("*")} - {LOCK}
        if Path(out).is_file() or not all(map(DRAFT.fullmatch, names)):
            check_unused(out)
        return None
    if difference := _difference(found := _read_plan(path), plan):
        raise InputError(
            f"{out} holds a sweep with {difference}; give the same command to finish that one, "
            "or choose another --out"
        )
    return Path(out), found


@contextlib.contextmanager
def occupied(out: str | Path | None, name: str, grid: Grid, plan: dict[str, Any]) -> Iterator[Path]:
    """The folder, with the plan, conditions and inputs in it. No other sweep can enter."""
    folder = Path(out) if out and Path(out).is_dir() else new_folder(out, f"{name}-sweep")
    with contextlib.ExitStack() as held:
        occupy(folder, held, "sweep")
        earlier_sweep(folder, name, plan)  # another may have come and gone since the last look
        _clear_leftovers(folder)
        write_plan(folder, plan, complete=False)
        tomls = {condition_name(each.number): each.toml.encode() for each in grid.conditions}
        for place, data in (grid.files | tomls).items():
            if place != FITNESS:
                (folder / place).parent.mkdir(parents=True, exist_ok=True)
                with replacing(folder / place) as draft:
                    draft.write_bytes(data)
        for part in SCRATCH, CELLS:
            (folder / part).mkdir(exist_ok=True)
        try:
            yield folder
        finally:
            _clear_leftovers(folder)


def write_plan(folder: Path, plan: dict[str, Any], complete: bool) -> None:
    write_text(folder / PLAN, json.dumps(plan | {"complete": complete}, indent=2) + "\n")


def _read_plan(path: Path) -> dict[str, Any]:
    with contextlib.suppress(json.JSONDecodeError, KeyError, TypeError):
        plan = json.loads(read_text(path, 10**8))
        if isinstance(plan["seed"], int) and isinstance(plan["replicates"], int):
            return plan
    raise InputError(f"{path}: this is damaged, or not a sweep's; choose another --out")


def _difference(found: dict[str, Any], plan: dict[str, Any]) -> str | None:
    for key, words in _DIFFERENCES.items():
        if plan[key] is not None and found.get(key) != plan[key]:
            shown = key not in ("files", "scenario")
            return f"{words} ({found.get(key)!s:.200})" if shown else words
    return None


def _clear_leftovers(folder: Path) -> None:
    shutil.rmtree(folder / SCRATCH, ignore_errors=True)
    remove_drafts(folder)
