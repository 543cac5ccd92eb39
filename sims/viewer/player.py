"""Time and sound in the window: how far the world goes on in each frame."""

import math
import time
import warnings

import pygame

from ...agents.animal import ABSENT
from .listening import Listener
from .loudspeaker import Loudspeaker
from .session import Session

SPEEDS = (1 / 16, 1 / 8, 1 / 4, 1 / 2, 1, 2, 4, 16, math.inf)
_FASTEST_HEARD = 2
_LONGEST_FRAME_S = 0.1  # a machine that is slower than this falls behind, and stays responsive
_BUSY_S = 0.025  # the most of a frame that goes on simulating faster than real time
_SOURCE_TICKS = 20_000  # between looks at the clock
_PULL = 0.15  # the share of the sound's lag or lead that a frame makes up


class Player:
    def __init__(self, session: Session) -> None:
        self.session, self.listener = session, Listener(session.world)
        self.speed, self.paused, self.muted, self.by_ears = 1.0, False, False, True
        self.measured_speed, self._owed_s = 1.0, 0.0
        self.loudspeaker: Loudspeaker | None = None
        try:
            self.loudspeaker = Loudspeaker()
        except (pygame.error, NotImplementedError) as error:
            warnings.warn(f"there is no sound device, so this is silent ({error})", stacklevel=2)

    @property
    def audible(self) -> bool:
        return bool(self.loudspeaker) and not self.muted and self.speed <= _FASTEST_HEARD

    @property
    def ears_of(self) -> int | None:
        """The animal whose ears the sound is from. None is the microphones."""
        world, number = self.session.world, self.session.selected
        if not self.by_ears or number is None or number >= world.n_animals:
            return None
        return None if world.animals["status"][0, number] == ABSENT else number

    def change_speed(self, steps: int) -> None:
        self.speed = SPEEDS[min(max(SPEEDS.index(self.speed) + steps, 0), len(SPEEDS) - 1)]

    def step(self) -> None:
        self.paused = True
        self.session.advance(1)

    def advance(self, passed_s: float) -> None:
        """`passed_s` is the time since the last frame."""
        world, tick = self.session.world, self.session.tick
        running = not (self.paused or self.session.finished)
        shortfall_s = self.loudspeaker.shortfall_s() if self.loudspeaker else None
        if self.loudspeaker and not (running and self.audible):
            self.loudspeaker.rest()
        if not running:
            return
        wanted_s = min(passed_s, _LONGEST_FRAME_S)
        if self.speed > _FASTEST_HEARD:
            self._hurry(wanted_s)
        else:
            if shortfall_s is not None:  # the device's clock leads, so that the two never drift
                unplayed_s = (1 / world.ear.tick_hz - self._owed_s) / self.speed
                wanted_s = max(wanted_s + _PULL * (shortfall_s + unplayed_s - wanted_s), 0)
            if ticks := self._ticks_for(wanted_s):
                frames = self.session.advance(ticks)
                if self.loudspeaker and self.audible:
                    self.loudspeaker.play(self.listener.hear(frames, self.ears_of), self.speed)
        speed = (self.session.tick - tick) / world.ear.tick_hz / max(passed_s, 1e-3)
        self.measured_speed += 0.1 * (speed - self.measured_speed)

    def close(self) -> None:
        if self.loudspeaker:
            self.loudspeaker.close()

    def _ticks_for(self, wall_s: float) -> int:
        tick_hz = self.session.world.ear.tick_hz
        ticks, rest = divmod((self._owed_s + wall_s * self.speed) * tick_hz, 1)
        self._owed_s = rest / tick_hz
        return int(ticks)

    def _hurry(self, wall_s: float) -> None:
        session, deadline = self.session, time.perf_counter() + _BUSY_S
        world = session.world
        stop = session.end_tick
        if self.speed < math.inf:
            stop = min(stop, session.tick + self._ticks_for(wall_s))
        lot = max(_SOURCE_TICKS // max(world.sources.size, 1), 1)
        while session.tick < stop and time.perf_counter() < deadline:
            session.advance(min(lot, stop - session.tick))
