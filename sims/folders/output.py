"""Taking a folder, new or begun, and keeping others out of it."""

import contextlib
import itertools
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from ...core.errors import InputError
from .mark import Mark, check_own, seal, write_mark
from .names import CHECKPOINTS, DEFAULT_PARENT, LOCK, MARK, REPORT, SUMMARY
from .unmarked import find_mark

_DRAFT = re.compile(r"\..+\.\d+\.part\.\w+")  # what a kill leaves of `core.files.replacing`


class Output:
    """Where one command writes. Making one refuses a folder that won't do, and writes nothing.

    The folder is `out`, or else the next free runs/NAME-001. It must be new or empty; with
    `resume`, it may also hold earlier work of this `kind`, and `begun` is then that folder.
    `inputs` has a digest, such as `code_digest` gives, for each thing that must not be edited in
    between, under the words by which the user knows it. Those that both goes give are compared.

    >>> with Output(None, "choice test", "choose").open() as folder:
    ...     write_summary(folder, metrics={})
    """

    def __init__(
        self,
        out: str | Path | None,
        kind: str,
        name: str = "",
        *,
        resume: bool = False,
        inputs: Mapping[str, str] | None = None,
    ) -> None:
        self._out = None if out is None else Path(out)
        self._kind, self._name, self._resume = kind, name or kind, resume
        self._inputs = dict(inputs or {})
        self.place = self._out or DEFAULT_PARENT  # the folder, or else where it will be made
        self.begun = self._out if self._out and self._earlier(self._out) else None
        _check_writable(self.place)

    @contextlib.contextmanager
    def open(self, *names: str) -> Iterator[Path]:
        """The folder, marked and locked. `names` will be written, so the user's must not be there.

        In a folder that can be resumed, each file must also be reserved before it is written.
        """
        with _locked(folder := self.begun or self._make(), self._kind):
            # Another may have come and gone since the first look.
            if (earlier := self._earlier(folder)) and not self.begun:
                raise InputError(f"another {self._kind} has just begun in {folder}; try again")
            mark = earlier or Mark(kind=self._kind)
            check_own(folder, mark, [*mark.files, SUMMARY, REPORT, *names])
            was_unmarked = earlier and not (folder / MARK).exists()
            for path in folder.iterdir():
                if _DRAFT.fullmatch(path.name):
                    path.unlink()
            mark.inputs |= self._inputs
            write_mark(folder, mark)
            try:
                yield folder
            except InputError:
                if was_unmarked:  # it may not have been ours after all
                    (folder / MARK).unlink()
                raise
            finally:
                with contextlib.suppress(OSError):  # on a full disk, files just stay reserved
                    seal(folder)

    def _earlier(self, folder: Path) -> Mark | None:
        """The mark of the work to go on with; or None, if the folder is free."""
        if not folder.exists() or (folder.is_dir() and all(map(_is_leftover, folder.iterdir()))):
            return None
        mark = find_mark(folder)
        resumable = mark and mark.kind == self._kind and mark.kind in CHECKPOINTS
        if resumable and not self._resume:  # a run that has ended has nothing to go on with
            resumable = (folder / CHECKPOINTS[self._kind]).exists() or not (
                folder / SUMMARY
            ).exists()
        if not (mark and resumable):
            held = f"is not empty, and holds no {self._kind} to resume" * self._resume
            raise InputError(
                f"{folder} {held or 'already exists and is not empty'}; choose another folder"
            )
        if not self._resume:
            raise InputError(
                f"{folder} holds earlier work; add --resume to go on with it, "
                "or choose another --out"
            )
        for words, digest in self._inputs.items():
            if mark.inputs.get(words, digest) != digest:
                raise InputError(
                    f"{words} is not as it was when the {self._kind} in {folder} began; "
                    "put it back, or start afresh in another folder"
                )
        return mark

    def _make(self) -> Path:
        try:
            if self._out:
                self._out.mkdir(parents=True, exist_ok=True)
                return self._out
            DEFAULT_PARENT.mkdir(exist_ok=True)
            for number in itertools.count(1):
                with contextlib.suppress(FileExistsError):
                    (folder := DEFAULT_PARENT / f"{self._name}-{number:03}").mkdir()
                    break
        except OSError as error:
            raise InputError(f"{self.place}: {error.strerror}; choose another folder") from None
        return folder


def _check_writable(place: Path) -> None:
    """Now, since some commands open their folder only after minutes of work."""
    nearest = next(each for each in (place, *place.absolute().parents) if os.path.lexists(each))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise InputError(f"{place}: {nearest} is no folder that can be written to; choose another")


def _is_leftover(path: Path) -> bool:
    return (path.name == LOCK and not path.stat().st_size) or bool(_DRAFT.fullmatch(path.name))


@contextlib.contextmanager
def _locked(folder: Path, kind: str) -> Iterator[None]:
    """The system frees the lock when its process dies, so a kill never leaves one in the way."""
    from filelock import FileLock, Timeout

    lock = FileLock(folder / LOCK, timeout=0, fallback_to_soft=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"the {kind} in {folder} is still going; stop it first") from None
    except OSError:
        pass  # the disks of many clusters have no locks
    try:
        yield
    finally:
        with contextlib.suppress(OSError):  # Windows can't while it is held, and does on release
            (folder / LOCK).unlink()
        lock.release()
