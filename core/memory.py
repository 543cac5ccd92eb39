"""Refusing at once what would not fit."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from .errors import InputError

_ALWAYS_FITS = 10**8
_OWN_GROUPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
_LIMIT_FILES = {"": "memory.max", "memory": "memory.limit_in_bytes"}  # cgroup 2, and cgroup 1


def check_memory(size_bytes: float, what: str, mend: str = "work in smaller batches") -> None:
    if size_bytes > _ALWAYS_FITS and size_bytes > (free := _free_bytes()):
        raise InputError(
            f"{what} would need about {size_bytes / 1e9:,.1f} GB of memory, and "
            f"{free / 1e9:,.1f} GB is free; {mend}"
        )


def _free_bytes() -> int:
    import psutil

    used = psutil.Process().memory_info().rss
    return min([psutil.virtual_memory().available, *(max(most - used, 0) for most in _limits())])


def _limits() -> Iterator[int]:
    """Those of a container or a cluster's job, which psutil doesn't see."""
    for line in _OWN_GROUPS.read_text().splitlines() if _OWN_GROUPS.exists() else ():
        _, kind, group = line.split(":", 2)
        for each in (Path(group), *Path(group).parents) if kind in _LIMIT_FILES else ():
            with contextlib.suppress(OSError, ValueError):  # there is none, or it is "max"
                yield int((_GROUPS / kind / each.relative_to("/") / _LIMIT_FILES[kind]).read_text())
