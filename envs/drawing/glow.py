"""Soft rings and dots of light, laid over a picture."""

import math

import numpy as np
import pygame
from numpy.typing import ArrayLike

from ...core.jit import entry, kernel
from ...core.records import Record, record
from .pen import pixels_of

# In pixels. It is brightest at its radius, and fades inward over its `tail`.
GLOW = record(
    **dict.fromkeys(("x", "y", "radius", "tail", "opacity", "red", "green", "blue"), "f4")
)
_EDGE = 1.3
_RUN = 8  # pixels that are worked as one vector


def shine(
    canvas: pygame.Surface,
    centres: np.ndarray,
    radius: np.ndarray | float,
    tail: np.ndarray | float,
    colours: ArrayLike,
    opacity: np.ndarray | float,
) -> None:
    """Draw a glow at each of `centres`, within the canvas's clip."""
    glows = np.zeros(len(centres), GLOW)
    glows["x"], glows["y"] = centres.T
    glows["red"], glows["green"], glows["blue"] = np.transpose(colours)
    glows["radius"], glows["tail"], glows["opacity"] = radius, tail, opacity
    clip, pixels = canvas.get_clip(), pixels_of(canvas).view(np.int32)[..., 0]
    if canvas.get_width() >= _RUN:
        _shine(pixels, glows, clip.left, clip.top, clip.right, clip.bottom)


@kernel
def _toward(pixel: int, shift: int, value: float, share: float) -> np.int32:
    """One of a pixel's colours, moved a share of the way to `value`."""
    own = np.int32(pixel >> shift & 255)
    return np.int32((own + np.int32(share * (value - np.float32(own)))) << shift)


@kernel
def _shine_row(pixels: np.ndarray, glow: Record, row: int, first: int, stop: int) -> None:
    """In runs of a fixed length and with no branch, so that the compiler makes them vectors."""
    zero, one, down = np.float32(0), np.float32(1), np.float32(row) - glow.y
    x, radius, opacity = glow.x, glow.radius, glow.opacity
    red, green, blue = glow.red, glow.green, glow.blue
    inward, outward = one / glow.tail, np.float32(-1 / _EDGE)
    while first < stop:
        start = min(first, pixels.shape[1] - _RUN)
        for step in range(_RUN):
            column = np.int32(start + step)
            across = np.float32(column) - x
            inside = radius - np.sqrt(across * across + down * down)
            share = max(one - max(inside * inward, inside * outward), zero)
            share *= (
                share
                * opacity
                * np.float32((np.int32(first) <= column) & (column < np.int32(stop)))
            )
            place = np.uintp(row), np.uintp(start + step)
            pixel = pixels[place]
            pixels[place] = (
                _toward(pixel, 0, blue, share)
                | _toward(pixel, 8, green, share)
                | _toward(pixel, 16, red, share)
            )
        first += _RUN


@entry
def _shine(
    pixels: np.ndarray, glows: np.ndarray, left: int, top: int, right: int, bottom: int
) -> None:
    for glow in glows:
        outer, inner = glow.radius + _EDGE, max(glow.radius - glow.tail, 0.0)
        for row in range(max(int(glow.y - outer), top), min(int(glow.y + outer) + 1, bottom)):
            down = (row - glow.y) ** 2
            far, near = math.sqrt(max(outer**2 - down, 0.0)), math.sqrt(max(inner**2 - down, 0.0))
            for side in range(1 + (near > 0)):  # a row that misses the hollow is one span
                start, end = (near, far) if side else (-far, -near if near else far)
                first, stop = math.ceil(glow.x + start), math.ceil(glow.x + end)
                _shine_row(pixels, glow, row, max(first, left), min(stop, right))
