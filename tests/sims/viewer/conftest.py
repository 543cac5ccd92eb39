import contextlib
import itertools

import pygame
import pytest

from tungara.sims.viewer.session import Session
from tungara.sims.viewer.sources import prepare
from tungara.sims.viewer.window import Window


class Seat:
    """Someone at a window that is on SDL's dummy display, who says how time passes."""

    def __init__(self, window, session, folder):
        self.window, self.session, self.folder = window, session, folder
        self.world, self.player = session.world, window.player

    def wait(self, seconds):
        for _ in range(round(seconds * 10)):
            self.window.frame(0.1)

    def post(self, kind, **details):
        pygame.event.post(pygame.event.Event(kind, details))
        self.window.frame(0)

    def press(self, *keys, held_s=0):
        for key in keys:
            self.post(pygame.KEYDOWN, key=pygame.key.key_code(key))
            self.wait(held_s)
            self.post(pygame.KEYUP, key=pygame.key.key_code(key))

    def pixel(self, position_m):
        return tuple(self.window.view.scene.camera.to_px(position_m).round().astype(int).tolist())

    def drag(self, start_m, end_m):
        self.post(pygame.MOUSEBUTTONDOWN, button=1, pos=self.pixel(start_m))
        self.post(pygame.MOUSEMOTION, pos=self.pixel(end_m))
        self.post(pygame.MOUSEBUTTONUP, button=1, pos=self.pixel(end_m))

    def click(self, number):
        self.drag(*[self.world.positions_m[0, number]] * 2)


@pytest.fixture
def sit(monkeypatch, tmp_path):
    """Opens a window. There is no sound device unless the test names a driver."""
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    folders = (tmp_path / f"watched-{number}" for number in itertools.count())

    @contextlib.contextmanager
    def seat(scenario, settings=None, driver="none", policy=None, size=(900, 720)):
        monkeypatch.setenv("SDL_AUDIODRIVER", driver)
        show = prepare(scenario, {"run.seed": 2} | (settings or {}), None, policy)
        window, session = Window(size, closes=False), Session(show.world(live=True), show)
        (folder := next(folders)).mkdir()
        with contextlib.ExitStack() as stack:
            with pytest.warns(match="no sound") if driver == "none" else contextlib.nullcontext():
                stack.enter_context(window.showing(session))
            show.note_policy(folder)
            stack.enter_context(session.recording(folder))
            yield Seat(window, session, folder)

    return seat
