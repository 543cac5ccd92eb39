"""The clock, who is who, what the rings' colours mean, and the scale."""

import functools
import math

import numpy as np
import pygame

from ...agents.animal import ABSENT
from .colours import PITCHES, QUIET, TEXT
from .pen import Pen, picture_of
from .scene import Scene
from .sprites import HEADINGS, SPEAKER

_WIDTH, _MARGIN, _ROW = 148, 10, 27
_MOST_ROWS = 8


def clock_time(seconds: float) -> str:
    minutes, tenths = divmod(int(seconds * 10 + 1e-6), 600)
    return f"{minutes}:{tenths / 10:04.1f}"


def hertz(hz: float) -> str:
    return f"{hz / 1000:.3g} kHz" if hz >= 1000 else f"{hz:.3g} Hz"


def draw_legend(pen: Pen, scene: Scene, index: int = 0, note: str = "") -> None:
    """`note` goes beside the clock."""
    frame, margin = scene.camera.frame, pen.px(_MARGIN)
    time = clock_time(scene.activity(index).now_s)
    width = pen.width("0" * (len(time) - 1), 20, bold=True) + 2 * margin
    card = pygame.Rect(frame.left + margin, frame.top + margin, width, pen.px(36))
    card.width += pen.width(note) + margin if note else 0
    pen.card(card)
    pen.text(time, (card.left + margin, card.centery), 20, anchor="midleft", bold=True)
    pen.text(note, (card.right - margin, card.centery), 13, QUIET, anchor="midright")
    _draw_key(pen, scene, index)
    _draw_scale(pen, scene)


def _draw_key(pen: Pen, scene: Scene, index: int) -> None:
    world, frame, margin = scene.world, scene.camera.frame, pen.px(_MARGIN)
    present = world.sources["status"][index] != ABSENT
    rows = [
        (scene.costumes[group], name, int(present[cohort.numbers].sum()))
        for group, (name, cohort) in enumerate(world.cohorts.items())
        if cohort.count and name in world.scenario.animals
    ][:_MOST_ROWS]
    if speakers := int(present[world.n_animals :].sum()):
        rows.append((SPEAKER, "speakers", speakers))
    card = pygame.Rect(0, 0, pen.px(_WIDTH), pen.px(_ROW * len(rows) + 62))
    card.bottomleft = frame.left + margin, frame.bottom - margin
    pen.card(card)
    inside = card.inflate(-2 * margin, -margin)
    for row, (costume, name, count) in enumerate(rows):
        y = inside.top + pen.px(_ROW * (row + 0.5))
        picture = scene.wardrobe.picture(
            costume, pen.px(15 if costume.shape == "bat" else 19), HEADINGS // 4
        )
        pen.canvas.blit(picture, picture.get_rect(center=(inside.left + pen.px(11), y)))
        tally = pen.text(str(count), (inside.right, y), 12, QUIET, anchor="midright")
        left = inside.left + pen.px(30)
        pen.text(name, (left, y), anchor="midleft", room=tally.left - left - 3)
    y = inside.top + pen.px(_ROW * len(rows) + 5)
    pen.text("rings show pitch", (inside.left, y), 11, QUIET)
    pen.canvas.blit(_spectrum(inside.width, pen.px(7)), (inside.left, y + pen.px(17)))
    pen.text(hertz(world.ear.low_hz), (inside.left, y + pen.px(28)), 11, QUIET)
    pen.text(hertz(world.ear.high_hz), (inside.right, y + pen.px(28)), 11, QUIET, anchor="topright")


@functools.lru_cache(4)
def _spectrum(width: int, height: int) -> pygame.Surface:
    return pygame.transform.smoothscale(picture_of(PITCHES[None].repeat(2, 0)), (width, height))


def _draw_scale(pen: Pen, scene: Scene) -> None:
    camera = scene.camera
    most_m = pen.px(110) / camera.px_per_m
    steps_m = 10.0 ** math.floor(math.log10(most_m)) * np.array([1, 2, 5])
    length_m = steps_m[np.searchsorted(steps_m, most_m) - 1]
    right, y = np.subtract(camera.frame.bottomright, pen.px(18)).tolist()
    left, tick = right - round(length_m * camera.px_per_m), pen.px(4)
    pygame.draw.lines(
        pen.canvas, TEXT, False, [(left, y - tick), (left, y), (right, y), (right, y - tick)]
    )
    pen.text(f"{length_m:g} m", ((left + right) / 2, y - tick), 12, anchor="midbottom")
