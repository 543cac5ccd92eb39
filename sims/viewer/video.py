"""Filming a run, with no display and no sound device."""

import contextlib
import math
import re
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from ...audio.frames import FRAME
from ...core.errors import InputError
from ...core.files import replacing, with_home
from ...envs.drawing.pen import pixels_of
from ..progress import progress_bar
from .listening import SR, Listener
from .session import Session
from .view import LOOKS_HZ, USUAL_SIZE, View

_PALETTE_S = 2  # a GIF's colours are chosen from its start, so that memory stays flat
# A still picture packs small at little cost. A busy one would take three times as long.
_CALM = {"preset": "veryfast", "crf": "21"}
_BUSY = {"preset": "ultrafast", "crf": "23", "x264-params": "deblock=1:subme=1"}
_MOST_CALM = 50  # animals
_ABANDONED_S = 600


class _Mp4:
    """`see` and `hear` return packets, and may each run on a thread of its own."""

    fps, size = 30, USUAL_SIZE

    def __init__(self, av: Any, path: Path, session: Session, size: tuple[int, int]) -> None:
        self._av, self._session, self._listener = av, session, Listener(session.world)
        self.file = av.open(str(path), "w", "mp4", options={"movflags": "faststart"})
        effort = _CALM if session.world.n_animals <= _MOST_CALM else _BUSY
        self._video = self.file.add_stream("libx264", self.fps, effort)
        codec = self._video.codec_context
        codec.width, codec.height, codec.pix_fmt = *size, "yuv420p"
        codec.colorspace = 6  # BT.601, which the conversion uses
        self._audio = self.file.add_stream("aac", SR, {"aac_coder": "fast"}, layout="stereo")
        self._audio.codec_context.bit_rate = 160_000
        self._unsent, self._samples, self._frames = np.zeros((0, 2), np.float32), 0, 0
        self.file.start_encoding()

    def see(self, picture: Any) -> list:
        return self._video.encode(picture)

    def hear(self, frames: np.ndarray) -> list:
        """The world's frames from one picture until the next."""
        self._frames += 1
        return self._sound(self._listener.hear(frames, self._session.selected))

    def finish(self) -> list:
        silence = np.zeros((self._frames * SR // self.fps - self._samples, 2), np.float32)
        return [*self._sound(silence), *self.see(None), *self._audio.encode(None)]

    def _sound(self, more: np.ndarray) -> list:
        """Never past the last picture's end."""
        due = self._frames * SR // self.fps - self._samples
        y, self._unsent = np.split(np.concatenate([self._unsent, more]), [due])
        if not len(y):
            return []
        sound = self._av.AudioFrame.from_ndarray(y.T.copy(), "fltp", "stereo")
        sound.sample_rate, sound.pts, sound.time_base = SR, self._samples, Fraction(1, SR)
        self._samples += len(y)
        return self._audio.encode(sound)


class _Gif:
    fps, size = 12.5, (800, 450)

    def __init__(self, av: Any, path: Path, session: Session, size: tuple[int, int]) -> None:
        self._av, self.file = av, av.open(str(path), "w", "gif")
        self._video = self.file.add_stream("gif", Fraction(self.fps))
        codec = self._video.codec_context
        codec.width, codec.height, codec.pix_fmt = *size, "pal8"
        self._graph = graph = av.filter.Graph()
        self._source = graph.add_buffer(
            width=size[0], height=size[1], format="rgb24", time_base=1 / Fraction(self.fps)
        )
        split, use = graph.add("split"), graph.add("paletteuse", "dither=none")
        start, choose = graph.add("trim", f"duration={_PALETTE_S}"), graph.add("palettegen")
        self._sink = graph.add("buffersink")
        graph.link_nodes(self._source, split, use, self._sink)
        split.link_to(start, 1)
        start.link_to(choose)
        choose.link_to(use, 0, 1)
        graph.configure()

    def see(self, picture: Any) -> list:
        self._source.push(picture and picture.reformat(format="rgb24"))
        packets = []
        with contextlib.suppress(self._av.BlockingIOError, self._av.EOFError):
            while True:
                packets += self._video.encode(self._sink.pull())
        return packets

    def hear(self, frames: np.ndarray) -> list:
        return []

    def finish(self) -> list:
        return [*self.see(None), *self._video.encode(None)]


_KINDS: dict[str, type[_Mp4] | type[_Gif]] = {".mp4": _Mp4, ".gif": _Gif}


def _remove_abandoned(video: Path) -> None:
    """The drafts that killed filmings left beside it. A fresh one may be another machine's."""
    import psutil

    for path in video.parent.glob(".*.part.*"):
        found = re.fullmatch(r"\.(.+)\.(\d{1,9})\.part(\.mp4|\.gif)", path.name, re.IGNORECASE)
        if found and not psutil.pid_exists(int(found[2])):
            with contextlib.suppress(OSError):
                stale = time.time() - path.stat().st_mtime > _ABANDONED_S
                if stale or found[1] + found[3] == video.name:
                    path.unlink()


class Film:
    """Frame k shows the world at k / fps seconds, and the sound runs on from there."""

    def __init__(self, path: str | Path, size: tuple[int, int] | None, progress: bool) -> None:
        self._path, self._progress = Path(with_home(path)), progress
        if self._path.suffix.lower() not in _KINDS:
            raise InputError(f"{path}: a video's name should end in {' or '.join(_KINDS)}")
        if self._path.exists():
            raise InputError(f"{path} already exists; remove it or choose another name")
        import av

        self._av, self._kind = av, _KINDS[self._path.suffix.lower()]
        width, height = size or self._kind.size
        self._size = width - width % 2, height - height % 2  # as H.264 needs

    @contextlib.contextmanager
    def showing(self, session: Session) -> Iterator[None]:
        self._session, self.view = session, View(session, self._size)
        self.view.draw()
        with contextlib.ExitStack() as stack:
            try:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                _remove_abandoned(self._path)
                (draft := stack.enter_context(replacing(self._path))).touch()
            except OSError as error:
                raise InputError(f"{self._path}: {error.strerror}; choose another place") from None
            self._encoder = self._kind(self._av, draft, session, self._size)
            with self._encoder.file as file:
                yield
                file.mux(self._encoder.finish())

    def play(self, stop: threading.Event) -> None:
        """While one picture is drawn, the last is encoded and its sound is mixed."""
        session, view, encoder = self._session, self.view, self._encoder
        first, per_frame = session.tick, session.world.ear.tick_hz / encoder.fps
        count = max(math.ceil((session.end_tick - first) / per_frame - 1e-6), 1)
        looks = math.ceil(LOOKS_HZ / encoder.fps)
        busy: list[Future] = []
        with (
            progress_bar("Filming", count, self._progress) as report,
            ThreadPoolExecutor(2) as pool,
        ):
            for frame in range(count):
                view.draw()
                picture = self._av.VideoFrame.from_numpy_buffer(
                    pixels_of(view.canvas).copy(), "bgra"
                )
                picture.pts, picture.time_base = frame, 1 / Fraction(encoder.fps)
                self._write(busy)  # before the world goes on, since hearing reads it
                busy, parts = [pool.submit(encoder.see, picture)], []
                for look in range(1, looks + 1):
                    tick = first + math.ceil((frame + look / looks) * per_frame - 1e-6)
                    parts.append(session.advance(tick - session.tick))
                    view.scene.activity(0).look()
                busy.append(pool.submit(encoder.hear, np.concatenate(parts, dtype=FRAME)))
                report(frame + 1)
                if stop.is_set():
                    break
            self._write(busy)

    def _write(self, encodings: list[Future]) -> None:
        self._encoder.file.mux([packet for each in encodings for packet in each.result()])
