"""The whole picture: the pond, its legend, and the panel beside it."""

import math
import threading

import numpy as np
import pygame

from ...agents.animal import ABSENT, ACTIVE
from ...envs.drawing.activity import TRACK_S
from ...envs.drawing.colours import GOLD, PANEL, QUIET, RULE, TEXT
from ...envs.drawing.glow import shine
from ...envs.drawing.legend import draw_legend
from ...envs.drawing.pen import Pen, new_canvas
from ...envs.drawing.scene import Scene
from ...envs.inspection import state_of
from ..soundtrack import microphones
from .column import Column
from .inspector import draw_inspector
from .overview import draw_overview
from .question_panel import draw_banner
from .session import Session

USUAL_SIZE = (1280, 720)
LOOKS_HZ = 30  # for rings, however few the frames
_PANEL, _MARGIN, _FOOTER = 372, 16, 30
_SMALLEST_UNIT = 0.85


class View:
    def __init__(self, session: Session, size: tuple[int, int]) -> None:
        self.session, self.panel_wanted = session, True
        self.scene = Scene(session.world, pygame.Rect((0, 0), size))
        self.scene.warm_up()
        spots = microphones(session.world.scenario)
        self._microphones_m = np.c_[spots["x_m"], spots["y_m"]]
        self.resize(size)

    def resize(self, size: tuple[int, int]) -> None:
        unit = max(min(size[0] / USUAL_SIZE[0], size[1] / USUAL_SIZE[1]), _SMALLEST_UNIT)
        self.canvas = new_canvas(size)
        self.pen = Pen(self.canvas, unit)
        width = self.pen.px(_PANEL)
        width *= self.panel_wanted and size[0] > 2.2 * width
        self.panel = pygame.Rect(size[0] - width, 0, width, size[1])
        self.scene.camera.frame = pygame.Rect(0, 0, size[0] - width, size[1])

    def skip_to(self, start_s: float, stop: threading.Event) -> None:
        """Run unseen, and slowly enough at the last for rings, tracks and panels to fill."""
        world, tick_hz = self.session.world, self.session.world.ear.tick_hz
        tick = min(round(start_s * tick_hz), self.session.end_tick)
        while (left := tick - self.session.tick) > 0 and not stop.is_set():
            unseen = min(left - round(TRACK_S * tick_hz), world.buffered_ticks)
            self.session.advance(min(max(unseen, math.ceil(tick_hz / LOOKS_HZ)), left))
            self.scene.activity(0).look()

    def draw(self, note: str = "", footer: tuple[str, str] | None = None) -> None:
        """`note` goes beside the clock, and `footer` at the left and right under the panel."""
        self.scene.draw(self.pen, 0, self._microphones_m)
        if (number := self.session.selected) is not None:
            self._point_out(number)
        draw_legend(self.pen, self.scene, 0, note)
        if questions := self.session.questions:
            draw_banner(self.pen, self.scene.camera.frame, self.session.world, questions)
        if self.panel.width:
            self._draw_panel(footer)

    def announce(self, words: str) -> None:
        pen, frame = self.pen, self.scene.camera.frame
        width = min(pen.width(words, 14) + pen.px(32), frame.width)
        card = pygame.Rect(0, 0, width, pen.px(34))
        card.midbottom = frame.centerx, frame.bottom - pen.px(12)
        pen.card(card, 230)
        pen.text(words, card.center, 14, GOLD, anchor="center", room=width)

    def list_keys(self, sections: dict[str, dict[str, str]]) -> None:
        pen = self.pen
        lines = max(map(len, sections.values())) + 1
        card = pygame.Rect(0, 0, pen.px(410 * len(sections) + 20), pen.px(23 * lines + 44))
        card.center = self.scene.camera.frame.center
        card.topleft = max(card.left, 0), max(card.top, 0)
        pen.card(card, 245)
        for k, (title, keys) in enumerate(sections.items()):
            x, y = card.left + pen.px(24 + 410 * k), card.top + pen.px(18)
            pen.text(title, (x, y), 16, bold=True)
            for line, (key, effect) in enumerate(keys.items()):
                pen.text(key, (x, y + pen.px(32 + 23 * line)), 13, GOLD)
                pen.text(effect, (x + pen.px(84), y + pen.px(32 + 23 * line)), 13, TEXT)

    def _point_out(self, number: int) -> None:
        """Ring the selected one, and show where a chooser means to go."""
        world, camera = self.session.world, self.scene.camera
        source = world.sources[0, number]
        if source["status"] == ABSENT:
            return
        centre = self.scene.places_px(0)[number]
        radius = 0.95 * self.scene.lengths_px(0)[number]
        around = radius * np.exp(2j * np.pi * np.arange(28) / 28)
        state = state_of(world, number)
        way_m = state.get("stop_at_m", 0) - source["tallies"]["distance_m"]
        if (
            source["status"] == ACTIVE
            and way_m > 0
            and "goal_deg" in state
            and not source["steered"]
        ):
            ahead = np.arange(radius, radius + min(way_m * camera.px_per_m, 2000), 7)
            around = np.r_[around, ahead * np.exp(-1j * np.radians(state["goal_deg"]))]
        self.canvas.set_clip(camera.frame)
        shine(
            self.canvas,
            centre + np.c_[around.real, around.imag],
            self.pen.unit,
            99,
            GOLD,
            1,
        )
        self.canvas.set_clip(None)

    def _draw_panel(self, footer: tuple[str, str] | None) -> None:
        pen, panel = self.pen, self.panel
        self.canvas.fill(PANEL, panel)
        self.canvas.fill(RULE, (panel.left, 0, 1, panel.height))
        area = panel.inflate(-2 * pen.px(_MARGIN), -2 * pen.px(12))
        if footer:
            area.height -= pen.px(_FOOTER - 6)
            y = panel.bottom - pen.px(_FOOTER) // 2
            self.canvas.fill(RULE, (panel.left, panel.bottom - pen.px(_FOOTER), panel.width, 1))
            pen.text(footer[0], (area.left, y), 12, QUIET, anchor="midleft")
            pen.text(footer[1], (area.right, y), 12, GOLD, anchor="midright")
        self.canvas.set_clip(area.inflate(2 * pen.px(_MARGIN), pen.px(8)))
        if (number := self.session.selected) is not None:
            draw_inspector(Column(pen, area), self.session, self.scene, number)
        else:
            draw_overview(Column(pen, area), self.session, self.scene)
        self.canvas.set_clip(None)
