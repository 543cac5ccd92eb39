"""Reading sound files as mono, whole or in blocks. Values are as stored, with full scale at 1."""

import contextlib
import os
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..core.errors import InputError
from .channels import mixed_down
from .decoding import FORMATS, Decoder, decoding

MAX_WHOLE_S = 600.0
MAX_WHOLE_SAMPLES = 60_000_000
LOWEST_SR, HIGHEST_SR = 100, 2_000_000
SUFFIXES = (
    *(".wav", ".wave", ".bwf", ".rf64", ".w64", ".aif", ".aiff", ".aifc", ".au", ".caf"),
    *(".flac", ".wv", ".ogg", ".oga", ".opus", ".mp3", ".m4a", ".aac", ".wma", ".amr", ".3gp"),
    *(".mp4", ".mov", ".webm"),
)

# Windows and macOS hide these without a dot.
_SYSTEM_NAMES = (
    "$recycle.bin",
    "system volume information",
    "__macosx",
    "thumbs.db",
    "desktop.ini",
)
_MOST_NAMED = 5  # of the files of one kind that are passed over
_LARGEST = 1e12  # float files can hold anything, and squares of this still fit in float32


class Header(NamedTuple):
    """A file's rate and length. A compressed file's length includes its encoder's padding."""

    sr: int
    duration_s: float


def read_header(path: str | Path) -> Header:
    """The length is measured, since a file may not say it or may be wrong."""
    with _opened(path) as file:
        return Header(file.sr, file.duration_s())


def sample_rate(path: str | Path) -> int:
    with _opened(path) as file:
        return file.sr


def read_mono(path: str | Path, sr: int | None = None) -> tuple[np.ndarray, int]:
    """A whole file as float32 samples and their rate: `sr`, or else the file's own."""
    sr = sr or sample_rate(path)
    limit_s = min(MAX_WHOLE_S, MAX_WHOLE_SAMPLES / sr)
    blocks, count = [], 0
    for block in stream_mono(path, sr):
        blocks.append(block)
        if (count := count + len(block)) > limit_s * sr:
            raise InputError(
                f"{path}: it is longer than the limit for playback at {sr:,} Hz, which is "
                f"{limit_s:,.0f} s; cut out the part that you need"
            )
    return np.concatenate(blocks), sr


def sound_files(files: str | Path | Iterable[str | Path]) -> list[Path]:
    """`files`, with each folder replaced by the recordings under it.

    What is hidden is skipped, and a warning names whatever else is passed over.
    """
    paths = map(Path, [files] if isinstance(files, str | Path) else files)
    # os.path.isdir never raises.
    return [f for p in paths for f in (_inside(p) if os.path.isdir(p) else [p])]  # noqa: PTH112


def stream_mono(path: str | Path, sr: int | None = None) -> Iterator[np.ndarray]:
    """A file of any length as float32 blocks, at `sr` or else at the file's own rate."""
    with open_mono(path) as (own_sr, blocks):
        if sr is None or sr == own_sr:
            yield from blocks
            return
        import soxr

        resampler = soxr.ResampleStream(own_sr, sr, 1)
        yield from map(resampler.resample_chunk, blocks)
        yield resampler.resample_chunk(np.zeros(0, np.float32), last=True)


@contextlib.contextmanager
def open_mono(path: str | Path) -> Iterator[tuple[int, Iterator[np.ndarray]]]:
    """A file's own rate, and the blocks of `stream_mono`, for the cost of opening it once."""
    with _opened(path) as file:
        yield file.sr, mixed_down(_checked(file, path), file.channels)


def resample(y: np.ndarray, from_sr: float, to_sr: float) -> np.ndarray:
    if from_sr == to_sr:
        return y
    import soxr

    return soxr.resample(y, from_sr, to_sr)


def _inside(folder: Path) -> list[Path]:
    """With no recording in it, the folder itself, which will be refused when it is read."""

    def unlisted(error: OSError) -> None:
        warnings.warn(f"{error.filename}: passed over: {error.strerror}", stacklevel=1)

    def visible(names: list[str]) -> list[str]:
        return sorted(n for n in names if n[0] != "." and n.casefold() not in _SYSTEM_NAMES)

    found, others, seen = list[Path](), defaultdict[str, list[Path]](list), set()
    for place, folders, names in os.walk(folder, onerror=unlisted, followlinks=True):
        if (real := os.path.realpath(place)) in seen:  # by another link
            folders.clear()
            continue
        seen.add(real)
        folders[:] = visible(folders)
        for path in map(Path(place).joinpath, visible(names)):
            suffix = path.suffix.lower()
            (found if suffix in SUFFIXES else others[suffix]).append(path)
    for paths in others.values():
        more = f" and {len(paths) - _MOST_NAMED:,} more like them" * (len(paths) > _MOST_NAMED)
        named = ", ".join(map(str, paths[:_MOST_NAMED]))
        warnings.warn(f"passed over, as not named like a recording: {named}{more}", stacklevel=1)
    return sorted(found) or [folder]


@contextlib.contextmanager
def _opened(path: str | Path) -> Iterator[Decoder]:
    path = Path(path)
    try:
        if path.stat().st_size == 0 and path.is_file():
            raise InputError(f"{path}: the file is empty")
        if not path.is_file():
            raise InputError(f"{path}: this is not a file of sound; give {FORMATS}")
        if path.suffix.lower() == ".raw":
            raise InputError(f"{path}: a raw file doesn't state its sample rate; save it as WAV")
        with decoding(path) as file:
            if not LOWEST_SR <= file.sr <= HIGHEST_SR:
                raise InputError(
                    f"{path}: its sample rate is {file.sr:,} Hz; "
                    f"resample it to between {LOWEST_SR:,} and {HIGHEST_SR:,} Hz"
                )
            yield file
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def _checked(file: Decoder, path: str | Path) -> Iterator[np.ndarray]:
    done = 0
    for block in file.blocks:
        if not -_LARGEST < block.min() <= block.max() < _LARGEST:
            first = done + np.argmin((abs(block) < _LARGEST).all(axis=1))
            raise InputError(
                f"{path}: the sample at {first / file.sr:.3f} s is NaN, infinite or "
                "enormous; export the file again"
            )
        done += len(block)
        yield block
    if not done:
        raise InputError(f"{path}: the file holds no samples")
