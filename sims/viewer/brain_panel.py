"""A net at work: its delay line, its units and its actions."""

import numpy as np
import pygame

from ...agents.body.actions import ACTIONS
from ...agents.nets.layout import lay_out
from ...envs import World
from ...envs.build.groups import Cohort
from ...envs.drawing.colours import GOLD, QUIET, WELL, ramp
from ...envs.inspection import remembered
from .column import Column, fill_bar, heat_map

_SIGNED = ramp((110, 200, 255), (40, 90, 160), WELL, (190, 104, 40), (255, 220, 130))
_GUTTER = 62
_MOST_LAYERS, _MOST_ACTIONS = 4, 5


def draw_brain(column: Column, world: World, cohort: Cohort, number: int) -> None:
    assert cohort.architecture
    pen, net, animal = column.pen, cohort.architecture, world.animals[0, number]
    values, taps = remembered(world, cohort, number)
    shades = 128 + 127 * np.nan_to_num(values)
    outside = cohort.name in world.needs.policy
    reach_ms = 1000 * (len(values) - 1) / animal["traits"]["activation_hz"]
    column.heading("Its policy" if outside else "Its net", f"▲ taps, up to {reach_ms:.0f} ms ago")
    if net.inputs:
        place = _labelled(column, "delay line", 44)
        heat_map(pen, place, shades[::-1, : len(net.inputs)][:, ::-1], _SIGNED)
        marks = column.take(12)
        for lag in set(taps):
            x = place.right - (lag + 0.5) * place.width / len(values)
            pen.text("▲", (x, marks.top - 1), 9, GOLD, anchor="midtop")
    for layer in () if outside else net.layers[:_MOST_LAYERS]:
        place, first = _labelled(column, layer.name, 12), lay_out(net).columns[layer.name]
        heat_map(pen, place, shades[0, first : first + layer.size, None], _SIGNED)
        for unit in range(1, layer.size if layer.size <= 64 else 0):
            x = place.left + unit * place.width // layer.size
            pen.canvas.fill(WELL, (x - 1, place.top, 2, place.height))
        column.take(3)
    group, place = world.groups[animal["group"]], column.take(24, _GUTTER)
    names = [list(ACTIONS)[k] for k in group["actions"][: min(group["n_actions"], _MOST_ACTIONS)]]
    pen.text("actions", (column.area.left, place.top - 1), 11, QUIET)
    for k, name in enumerate(names):
        width = place.width // len(names)
        bar = pygame.Rect(place.left + k * width, place.top + 2, width - pen.px(6), pen.px(8))
        fill_bar(pen, bar, 0.5, 0.5 + float(animal["actions"][name]) / 2, GOLD)
        pen.text(name, bar.midbottom, 11, QUIET, anchor="midtop")


def _labelled(column: Column, words: str, height: int) -> pygame.Rect:
    place, pen = column.take(height, _GUTTER), column.pen
    at = column.area.left, place.centery
    pen.text(words, at, 11, QUIET, anchor="midleft", room=pen.px(_GUTTER - 2))
    return place
