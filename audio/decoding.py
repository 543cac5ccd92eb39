"""All the sound that a file holds, whatever its header says. Damage is named in a warning.

libsndfile reads WAV, which it does fastest and in either byte order. FFmpeg reads the rest, and any
WAV that holds more than it admits.
"""

import contextlib
import itertools
import os
import re
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from ..core.errors import InputError

FORMATS = "WAV (8 to 32 bits, or float), FLAC, AIFF, OGG, Opus, MP3 or M4A"

_BLOCK_VALUES = 1 << 17
# FFmpeg also knows playlists, which would have it open other files and addresses.
_CONTAINERS = "aac,aiff,amr,asf,au,caf,flac,matroska,mov,mp3,nistsphere,ogg,w64,wav,wv"
_LENGTH_GUESSED = ("mp3", "aac", "amr")  # from the file's size, where there is no index
_SLACK_S = 0.1  # encoders pad the ends by less than this
_LONGEST_GAP_S = 60.0  # a greater leap in time is itself damage
_TAG_BYTES = 256  # fewer after a WAV's sound are padding, or a tag
_MOST_CHUNKS = 1000


class Decoder(NamedTuple):
    """An open file. Use either `blocks`, which are (samples, channels), or `duration_s`."""

    sr: int
    channels: int
    blocks: Iterator[np.ndarray]
    duration_s: Callable[[], float]


@contextlib.contextmanager
def decoding(path: Path) -> Iterator[Decoder]:
    with path.open("rb") as start:
        magic = start.read(4)
        is_wav = magic in (b"RIFF", b"RIFX", b"RF64")
        is_plain = is_wav and not _holds_more(start, magic, path)
    # By its descriptor, since the libraries take some names for addresses and can't encode others.
    with (
        path.open("rb", buffering=0) as raw,
        open(raw.fileno(), "rb", 0, closefd=False) as file,
        _libsndfile(file, path) if is_plain else _ffmpeg(file, path, is_wav) as decoder,
    ):
        yield decoder


def _note(path: Path, damage: str) -> None:
    warnings.warn(f"{path}: {damage}", stacklevel=1)


def _unreadable(path: Path, cause: str) -> InputError:
    return InputError(f"{path}: can't be read as sound ({cause.rstrip('.')}); save it as {FORMATS}")


def _holds_more(file: BinaryIO, magic: bytes, path: Path) -> bool:
    """Whether a WAV's sound runs past its stated end, as when a recorder loses power."""

    def chunk(at: int) -> tuple[bytes, int]:
        file.seek(at)
        return file.read(4), int.from_bytes(file.read(4), "big" if magic == b"RIFX" else "little")

    total, at = file.seek(0, os.SEEK_END), 12
    for _ in range(_MOST_CHUNKS):
        name, size = chunk(at)
        if name == b"data" or not name:
            break
        at += 8 + size + size % 2
    if name != b"data":
        return False
    if magic == b"RF64":
        file.seek(28)
        size = int.from_bytes(file.read(8), "little")
    end = at + 8 + size
    if end > total and size < 0x7FFF_F000:  # more is what programs write for "unknown"
        _note(path, f"it is cut off, at {(total - at - 8) / size:.0%} of its stated length")
    if total - end < _TAG_BYTES:
        return False
    following = [chunk(end), chunk(end + size % 2)]  # not every program pads to an even length
    for name, size in following:
        if name == magic:
            _note(path, "another WAV file is joined to its end, and was not read")
        if name[:3] == b"ID3" or (re.fullmatch(rb"[\w ]{4}", name) and end + size <= total):
            return False
    read = "the rest was not read" if magic == b"RIFX" else "all of it was read"
    _note(path, f"it holds more sound than its header says, as if it was never closed; {read}")
    return magic != b"RIFX"  # which FFmpeg misreads


@contextlib.contextmanager
def _libsndfile(file: BinaryIO, path: Path) -> Iterator[Decoder]:
    import soundfile

    def blocks() -> Iterator[np.ndarray]:
        kind = "int16" if sound.subtype == "PCM_16" else "float32"  # NumPy converts far sooner
        while len(block := sound.read(_BLOCK_VALUES // sound.channels, kind, always_2d=True)):
            yield block * np.float32(2**-15) if kind == "int16" else block

    try:
        # Through Python's file it takes twice as long, but on Windows it can't share a descriptor.
        with soundfile.SoundFile(os.dup(file.fileno()) if os.name == "posix" else file) as sound:
            sr = sound.samplerate
            yield Decoder(sr, sound.channels, blocks(), lambda: sound.frames / sr)
    except soundfile.LibsndfileError as error:
        raise _unreadable(path, error.error_string) from None


@contextlib.contextmanager
def _ffmpeg(file: BinaryIO, path: Path, is_wav: bool) -> Iterator[Decoder]:
    import av

    def duration_s() -> float:
        packets = _packets(container, stream, [])
        return float(sum(packet.duration or 0 for packet in packets) * stream.time_base)

    options = {"format_whitelist": _CONTAINERS} | ({"ignore_length": "1"} if is_wav else {})
    # Before version 19, a tag that is not UTF-8 was an error unless PyAV was told otherwise.
    lenient: Any = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
    try:
        with av.open(file, "r", container_options=options, **lenient) as container:
            stream: Any = next(iter(container.streams.audio), None)
            if stream is None or not (codec := stream.codec_context) or not codec.channels:
                raise _unreadable(path, "it has no sound track")
            yield Decoder(codec.rate, codec.channels, _blocks(container, stream, path), duration_s)
    except av.FFmpegError:
        file.seek(4)
        unfinished = file.read(4) == b"ftyp"
        cause = "its index is missing or damaged" if unfinished else "its format is not known"
        raise _unreadable(path, cause) from None


def _packets(container: Any, stream: Any, faults: list[None]) -> Iterator[Any]:
    import av

    try:
        yield from container.demux(stream)
    except av.FFmpegError:
        faults.append(None)


def _blocks(container: Any, stream: Any, path: Path) -> Iterator[np.ndarray]:
    """At the rate and with the channels that the file starts with: joined files may change them."""
    import av

    codec = stream.codec_context
    sr, layout, channels = codec.rate, codec.layout, codec.channels
    frames = _frames(container, stream, path)
    for _, alike in itertools.groupby(frames, lambda f: (f.rate, f.layout.name, f.format.name)):
        resampler = av.AudioResampler("flt", layout, sr, _BLOCK_VALUES // channels)
        for frame in itertools.chain(alike, [None]):
            for block in resampler.resample(frame):
                yield block.to_ndarray().reshape(-1, channels)


def _frames(container: Any, stream: Any, path: Path) -> Iterator[Any]:
    """With silence for what is lost, so that later calls keep their times."""
    import av

    stated_s = float((stream.duration or 0) * stream.time_base)
    if container.format.name == "wav" or (
        container.format.name in _LENGTH_GUESSED
        and stated_s * (stream.codec_context.bit_rate or 0) / 8 < 1.01 * container.size
    ):
        stated_s = 0.0
    if stream.codec_context.name == "flac":  # or a damaged frame is played as a loud burst
        stream.codec_context.options = {"err_detect": "crccheck+explode"}
    faults: list[None] = []
    done_s, damaged_s, due_s = 0.0, [], None
    for packet in _packets(container, stream, faults):
        try:
            frames = packet.decode()
        except av.FFmpegError:
            damaged_s.append(done_s)
            continue
        for frame in frames:
            start_s = frame.time
            if None not in (start_s, due_s) and start_s - due_s > 0.5 * frame.samples / frame.rate:
                damaged_s.append(done_s)
                if (gap_s := start_s - due_s) < _LONGEST_GAP_S:
                    yield _silence(frame, gap_s)
                    done_s += gap_s
            done_s += frame.samples / frame.rate
            due_s = None if start_s is None else start_s + frame.samples / frame.rate
            frame.pts = None
            yield frame
    if not done_s:
        return
    if faults or done_s < stated_s - _SLACK_S or damaged_s[-1:] == [done_s]:
        of = f" of the {stated_s:,.2f} s that its header states" * (stated_s > done_s)
        _note(path, f"it is cut off or damaged, and holds {done_s:,.2f} s{of}")
    if inside := sorted(set(damaged_s) - {done_s}):
        more = f" and in {len(inside) - 1} more places" * (len(inside) > 1)
        _note(path, f"it is damaged or joined at {inside[0]:,.2f} s{more}; the rest was read")


def _silence(like: Any, seconds: float) -> Any:
    frame = type(like)(like.format.name, like.layout, max(round(seconds * like.rate), 1))
    frame.rate = like.rate
    for plane in frame.planes:
        plane.update(bytes(plane.buffer_size))
    return frame
