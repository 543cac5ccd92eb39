"""The live window."""

import contextlib
import gc
import math
import threading
import time
from collections.abc import Iterator
from fractions import Fraction

import pygame

from ...agents.body.voice import NEVER
from ...envs.drawing.display import UNSEEN_DRIVERS, find_display, open_window
from .controls import KEYS, Controls
from .player import Player
from .session import Session
from .view import USUAL_SIZE, View

FPS = 60
_SMALLEST = (160, 120)


class Window:
    """Unless it `closes` at the run's end, it waits there."""

    def __init__(self, size: tuple[int, int] | None, closes: bool) -> None:
        find_display("add --video FILE.mp4 to film the run instead")
        self._size = size or _fitting(pygame.display.get_desktop_sizes()[0])
        self._closes = closes or pygame.display.get_driver() in UNSEEN_DRIVERS

    @contextlib.contextmanager
    def showing(self, session: Session) -> Iterator[None]:
        self._session, self.view = session, View(session, self._size)
        if session.questions and not self._closes:
            session.end_tick = NEVER
        self.view.draw()
        gc.freeze()  # a full collection among Numba's objects takes six frames
        try:
            with contextlib.closing(Player(session)) as self.player:
                self.controls = Controls(self.view, self.player)
                open_window(self._size, f"tungara: {session.name}")
                if session.world.n_animals:
                    self.controls.say("Click an animal to look inside it. H lists the keys")
                yield
        finally:
            gc.unfreeze()
            pygame.display.quit()

    def play(self, stop: threading.Event) -> None:
        clock, last_s = pygame.time.Clock(), time.perf_counter()
        while not (
            stop.is_set() or self.controls.quit or (self._closes and self._session.finished)
        ):
            now_s = time.perf_counter()
            self.frame(now_s - last_s)
            last_s = now_s
            clock.tick(FPS)

    def frame(self, passed_s: float) -> None:
        view, controls, window = self.view, self.controls, pygame.display.get_surface()
        for event in pygame.event.get():
            controls.handle(event)
        self.player.advance(passed_s)
        assert window
        size = max(window.get_width(), _SMALLEST[0]), max(window.get_height(), _SMALLEST[1])
        if size != view.canvas.get_size():
            view.resize(size)
        view.draw(self._pace(), (self._sound(), "H: keys"))
        if words := controls.notice or self._ending():
            view.announce(words)
        if controls.helping:
            view.list_keys(KEYS)
        window.blit(view.canvas, (0, 0))
        pygame.display.flip()

    def _pace(self) -> str:
        player = self.player
        if player.paused:
            return f"paused at tick {self._session.world.tick:,}"
        if player.speed == math.inf:
            return f"flat out: {float(f'{player.measured_speed:.2g}'):,g} times real time"
        return (
            ""
            if player.speed == 1
            else f"{Fraction(player.speed)} \N{MULTIPLICATION SIGN} real time"
        )

    def _sound(self) -> str:
        player = self.player
        if not player.loudspeaker:
            return "No sound device"
        if not player.audible:
            return "Muted" if player.muted else "Too fast to hear"
        if (ears := player.ears_of) is None:
            return "Hearing by the microphones"
        return f"Hearing by the ears of {self._session.id_of(ears)}"

    def _ending(self) -> str:
        if not self._session.finished or self._closes:
            return ""
        return f"The run is over. {'Space goes on, and ' * self._session.can_change_length}Q quits"


def _fitting(desktop: tuple[int, int]) -> tuple[int, int]:
    return min(USUAL_SIZE[0], desktop[0]), min(USUAL_SIZE[1], desktop[1])
