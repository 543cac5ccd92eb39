"""The mark, which says that a folder is tungara's, and which of the files in it are.

A name is listed before its file is written, so that a kill leaves none of ours unlisted. Once the
file is finished it gets a digest. Whatever is not listed, or no longer matches, is the user's.
In a folder with no mark, such as a scratch one, nothing is listed or checked.
"""

import contextlib
import hashlib
import json
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError, field_validator

from ...core.errors import InputError
from ...core.files import read_text, write_text
from .names import CHECKPOINTS, MARK

_END_BYTES = 2**21  # a larger file is known by its size and its two ends


class Mark(BaseModel):
    model_config = ConfigDict(defer_build=True)

    kind: str
    inputs: dict[str, str] = {}  # the digests of those that must stay as they are
    files: dict[str, str | None] = {}  # None while it is being written

    @field_validator("files")
    @classmethod
    def _lie_within(cls, files: dict[str, str | None]) -> dict[str, str | None]:
        if any(Path(name).anchor or ".." in Path(name).parts for name in files):
            raise ValueError("a file is outside the folder")
        return files


def read_mark(folder: Path) -> Mark | None:
    if not (path := folder / MARK).is_file():
        return None
    try:
        return Mark.model_validate_json(read_text(path, 10**8))
    except ValidationError:
        raise InputError(f"{path}: this is damaged; put it back, or delete it") from None


def write_mark(folder: Path, mark: Mark) -> None:
    if mark != read_mark(folder):
        write_text(folder / MARK, json.dumps(mark.model_dump(), indent=1, sort_keys=True) + "\n")


def check_own(folder: Path, mark: Mark, names: Iterable[str]) -> None:
    """Refuse if writing these would lose anything of the user's."""
    for name in names:
        if not ((path := folder / name).exists() or path.is_symlink()):
            continue
        if name not in mark.files:
            raise InputError(
                f"{path} is not a file that the {mark.kind} wrote, and it needs that name; "
                "move the file elsewhere"
            )
        if mark.files[name] and mark.files[name] != _digest(path):
            raise InputError(
                f"{path} was changed since the {mark.kind} wrote it, and the change would be "
                "lost; move the file elsewhere, or put it back as it was"
            )


def reserve(folder: Path, *names: str) -> None:
    """Say which files are about to be written or replaced."""
    if mark := read_mark(folder):
        check_own(folder, mark, names)
        mark.files |= dict.fromkeys(names)
        write_mark(folder, mark)


def seal(folder: Path, names: Collection[str] | None = None) -> None:
    """Say that reserved files are finished: by default, all of them."""
    if mark := read_mark(folder):
        for name in [name for name, digest in mark.files.items() if not digest]:
            if names is not None and name not in names:
                continue
            if not (folder / name).is_file():
                del mark.files[name]
            elif name not in CHECKPOINTS.values():  # their readers say what is wrong with them
                mark.files[name] = _digest(folder / name)
        write_mark(folder, mark)


@contextlib.contextmanager
def writing(folder: Path, *names: str) -> Iterator[None]:
    """For files that are written in one go."""
    reserve(folder, *names)
    try:
        yield
    finally:
        with contextlib.suppress(OSError):  # on a full disk, they just stay reserved
            seal(folder, set(names))


def remove(folder: Path, *names: str) -> None:
    """Delete those of these files that are ours."""
    if mark := read_mark(folder):
        check_own(folder, mark, own := [name for name in names if name in mark.files])
        for name in own:
            (folder / name).unlink(missing_ok=True)
            del mark.files[name]
        write_mark(folder, mark)


def remove_all(folder: Path, but: Collection[str]) -> None:
    if mark := read_mark(folder):
        remove(folder, *(name for name in mark.files if name not in but))


def _digest(path: Path) -> str:
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        size, digest = path.stat().st_size, hashlib.sha256(file.read(_END_BYTES))
        file.seek(max(size - _END_BYTES, file.tell()))
        digest.update(file.read())
    return f"{size}-{digest.hexdigest()[:16]}"
