"""Refusing at once what the disk could not hold."""

import shutil
from pathlib import Path

from .errors import InputError

_ALWAYS_FITS = 10**8


def check_disk(size_bytes: float, place: Path, what: str, mend: str) -> None:
    """`place` is where it would be written. It need not exist yet."""
    if size_bytes > _ALWAYS_FITS:
        usage = shutil.disk_usage(next(filter(Path.exists, (place, *place.absolute().parents))))
        if usage.total and size_bytes > usage.free:  # some network disks don't tell
            raise InputError(
                f"{what} would write at least {size_bytes / 1e9:,.1f} GB, and the disk of {place} "
                f"has {usage.free / 1e9:,.1f} GB free; {mend}"
            )
