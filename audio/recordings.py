"""Reading sound files as mono, whole or in blocks. Values are as stored, with full scale at 1."""

import contextlib
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..core.errors import InputError

MAX_WHOLE_S = 600.0
MAX_WHOLE_SAMPLES = 60_000_000
LOWEST_SR, HIGHEST_SR = 1000, 2_000_000

_BLOCK_VALUES = 1 << 17
_BLOCKS_AHEAD = 8  # that are read before one is mixed down: 12 s of stereo at 44.1 kHz
_LARGEST = 1e12  # float files can hold anything, and squares of this still fit in float32
_DEAD_CHANNEL = 1e-3  # of the loudest channel's power
_OPPOSED = -0.5  # correlation with the loudest channel


class Header(NamedTuple):
    """What a file says of itself."""

    sr: int
    duration_s: float


def read_header(path: str | Path) -> Header:
    with _opened(path) as file:
        return Header(file.samplerate, file.frames / file.samplerate)


def read_mono(path: str | Path, sr: int | None = None) -> tuple[np.ndarray, int]:
    """A whole file as float32 samples and their rate: `sr`, or else the file's own."""
    header = read_header(path)
    sr = sr or header.sr
    limit_s = min(MAX_WHOLE_S, MAX_WHOLE_SAMPLES / sr)
    if header.duration_s > limit_s:
        raise InputError(
            f"{path}: it lasts {header.duration_s:,.1f} s, and the limit for playback at "
            f"{sr:,} Hz is {limit_s:,.0f} s; cut out the part that you need"
        )
    return np.concatenate(list(stream_mono(path, sr))), sr


def stream_mono(path: str | Path, sr: int | None = None) -> Iterator[np.ndarray]:
    """A file of any length as float32 blocks, at `sr` or else at the file's own rate.

    Channels are averaged, leaving out dead ones and turning over any that would cancel the
    loudest.
    """
    with _opened(path) as file:
        blocks = _mixed_down(_blocks(file, path), file.channels)
        if sr is None or sr == file.samplerate:
            yield from blocks
            return
        import soxr

        resampler = soxr.ResampleStream(file.samplerate, sr, 1)
        yield from map(resampler.resample_chunk, blocks)
        yield resampler.resample_chunk(np.zeros(0, np.float32), last=True)


def resample(y: np.ndarray, from_sr: float, to_sr: float) -> np.ndarray:
    if from_sr == to_sr:
        return y
    import soxr

    return soxr.resample(y, from_sr, to_sr)


@contextlib.contextmanager
def _opened(path: str | Path) -> Iterator[Any]:
    import soundfile

    class Onward(soundfile.SoundFile):
        """soundfile seeks after each read where it can, and a seek can garble an MP3 frame."""

        def seekable(self) -> bool:
            return False

    path = Path(path)
    try:
        if path.stat().st_size == 0 and path.is_file():
            raise InputError(f"{path}: the file is empty")
        if not path.is_file():
            raise InputError(f"{path}: this is not a file; name a WAV, FLAC, OGG or MP3 file")
        path.open("rb").close()  # for the system's own word on why it can't be opened
        if path.suffix.lower() == ".raw":
            raise InputError(f"{path}: a raw file doesn't state its sample rate; save it as WAV")
        with Onward(path) as file:
            if not LOWEST_SR <= file.samplerate <= HIGHEST_SR:
                raise InputError(
                    f"{path}: its sample rate is {file.samplerate:,} Hz; "
                    f"resample it to between {LOWEST_SR:,} and {HIGHEST_SR:,} Hz"
                )
            yield file
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except soundfile.LibsndfileError as error:
        raise InputError(
            f"{path}: can't be read as sound ({error.error_string.rstrip('.')}); "
            "save it as WAV (8 to 32 bits, or float), FLAC, OGG or MP3"
        ) from None


def _blocks(file: Any, path: str | Path) -> Iterator[np.ndarray]:
    """The file as (samples, channels) blocks."""
    size, done = _BLOCK_VALUES // file.channels, 0
    while len(block := file.read(size, "float32", always_2d=True)):
        if not -_LARGEST < block.min() <= block.max() < _LARGEST:
            first = done + np.argmin((abs(block) < _LARGEST).all(axis=1))
            raise InputError(
                f"{path}: the sample at {first / file.samplerate:.3f} s is NaN, infinite or "
                "enormous; export the file again"
            )
        done += len(block)
        yield block
    if not done:
        raise InputError(f"{path}: the file holds no samples")


def _mixed_down(blocks: Iterable[np.ndarray], channels: int) -> Iterator[np.ndarray]:
    """Each block by the weights that suit all that has been read, so a file is decoded once."""
    if channels == 1:
        yield from (block[:, 0] for block in blocks)
        return
    scatter, waiting = np.zeros((channels, channels)), deque[np.ndarray]()
    weights = np.zeros(channels, np.float32)
    for block in blocks:
        rows = block.T.copy()
        centred = rows - rows.mean(axis=1, keepdims=True)
        scatter += np.einsum("ik,jk->ij", centred, centred)
        waiting.append(rows)
        if len(waiting) > _BLOCKS_AHEAD:
            weights = _channel_weights(scatter, weights)
            yield np.einsum("i,ik->k", weights, waiting.popleft())
    weights = _channel_weights(scatter, weights)
    yield from (np.einsum("i,ik->k", weights, rows) for rows in waiting)


def _channel_weights(scatter: np.ndarray, before: np.ndarray) -> np.ndarray:
    """The same way up as `before`, since turning the sound over would click."""
    power = scatter.diagonal()
    loudest = power.argmax()
    live = power >= _DEAD_CHANNEL * power[loudest]
    opposed = scatter[loudest] < _OPPOSED * np.sqrt(power * power[loudest])
    weights = (np.where(opposed, -1, 1) * live / live.sum()).astype(np.float32)
    return -weights if weights @ before < 0 else weights
