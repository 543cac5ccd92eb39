"""Reading users' text, and writing files without losing any."""

import contextlib
import functools
import os
from collections.abc import Iterator
from pathlib import Path

from .errors import InputError, suggest

MAX_TEXT_BYTES = 1_000_000
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def read_text(path: str | Path, limit: int = MAX_TEXT_BYTES) -> str:
    """A file of at most `limit` bytes, in UTF-8 or as Windows saves it, with any line endings."""
    from charset_normalizer import from_bytes

    path = Path(path)
    try:
        if path.stat().st_size > limit:
            raise InputError(f"{path}: the file is larger than the limit of {limit:,} bytes")
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    # With no sample to judge, it takes the first encoding that fits. Judged as prose, numbers and
    # symbols can seem likelier in the wrong one, or in none.
    text = from_bytes(
        data, steps=1, chunk_size=0, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    ).best()
    if text is None:
        raise InputError(f"{path}: this is not text in a known encoding; save it as UTF-8")
    return str(text).replace("\r\n", "\n").replace("\r", "\n")


def with_home(name: str | Path) -> str:
    """`~/a.wav` is in the home folder. `~old.wav` is a name, which Windows takes for a user's."""
    expand, parts = os.path.expanduser, Path(name).parts
    return expand(name) if parts and os.path.isdir(expand(parts[0])) else str(name)  # noqa: PTH112


@functools.cache
def built_in(folder: Path, suffix: str = ".toml") -> dict[str, Path]:
    """The files that come with tungara in one of its folders, by name."""
    return {path.stem: path for path in sorted(folder.glob(f"*{suffix}"))}


def find(source: str | Path, folder: Path, kind: str, suffix: str = ".toml") -> Path:
    """A built-in file by its name, or else the user's."""
    known = built_in(folder, suffix)
    path = known.get(source, Path(source)) if isinstance(source, str) else source
    if not path.suffix and not path.is_file():
        raise InputError(
            f"'{source}' is neither a built-in {kind} nor a {suffix} file; "
            f"{suggest(path.name, known)}"
        )
    return path


@contextlib.contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """A draft to write, which replaces `path` once whole. A kill or a full disk leaves the old."""
    path = Path(path)
    draft = path.with_name(f".{path.stem}.{os.getpid()}.part{path.suffix}")
    try:
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(path)
    except OSError as error:
        if not error.errno or error.filename not in (None, str(draft)):
            raise
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: str | Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, "utf-8", "backslashreplace")  # a file's name can be any bytes
