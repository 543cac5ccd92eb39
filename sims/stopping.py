"""What Ctrl-C leaves behind."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Work:
    folder: Path | None = None  # once there is one
    reached: str = ""  # such as "12 of 30 cells", once its files are finished


class Stopped(KeyboardInterrupt):
    """Ctrl-C, when there are files to show for the work."""

    def __init__(self, folder: Path, reached: str = "") -> None:
        when = f"after {reached}" if reached else "before the latest work was saved"
        super().__init__(f"Stopped {when}. The files are in {folder}")
        self.folder = folder


@contextlib.contextmanager
def stoppable() -> Iterator[Work]:
    """Ctrl-C leaves as `Stopped`, with what was noted here. Enter it before `deferred_stop`."""
    work = Work()
    try:
        yield work
    except KeyboardInterrupt:
        # Any that came from within speaks of a scratch folder.
        raise (Stopped(work.folder, work.reached) if work.folder else KeyboardInterrupt) from None
