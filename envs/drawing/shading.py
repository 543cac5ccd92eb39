"""Small lit pictures of rounded things, seen from above."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pygame

from .colours import Colour
from .pen import picture_of

SIZE = 256
_PIXEL = 2 / SIZE
_AXIS = (np.arange(SIZE, dtype=np.float32) + 0.5) * _PIXEL - 1
_LIGHT = np.array([0.38, -0.3, 0.875], np.float32)
_SHADOW_REACH = 0.05

Window = tuple[slice, slice]


class Sculpture:
    """Parts are laid one over another, on a square from -1 to 1. A creature faces +x."""

    def __init__(self) -> None:
        self._colour = np.zeros((SIZE, SIZE, 3), np.float32)
        self._light, self._shine, self._cover, self._top = np.zeros((4, SIZE, SIZE), np.float32)

    def ball(
        self, x: float, y: float, long: float, wide: float, colour: Colour, gloss: float = 0.35
    ) -> None:
        window, xs, ys = _around([(x, y)], max(long, wide))
        out, radius = np.hypot((xs - x) / long, (ys - y) / wide), min(long, wide)
        self._lay(window, (1 - out) * radius, _dome(1 - out**2) * radius, colour, gloss)

    def limb(
        self, joints: Sequence[tuple[float, ...]], colour: Colour, gloss: float = 0.25
    ) -> None:
        """Through joints of x, y and radius."""
        window, xs, ys = _around([j[:2] for j in joints], max(j[2] for j in joints))
        depths, heights = [], []
        for (x0, y0, r0), (x1, y1, r1) in pairwise(joints):
            dx, dy = x1 - x0, y1 - y0
            along = np.clip(((xs - x0) * dx + (ys - y0) * dy) / (dx * dx + dy * dy), 0, 1)
            off, radius = (
                np.hypot(xs - x0 - along * dx, ys - y0 - along * dy),
                r0 + along * (r1 - r0),
            )
            depths.append(radius - off)
            heights.append(_dome(radius**2 - off**2))
        self._lay(window, np.max(depths, 0), np.max(heights, 0), colour, gloss)

    def trunk(
        self, outline: Sequence[tuple[float, float]], colour: Colour, gloss: float = 0.3
    ) -> None:
        """Along the x axis, through points of x and half its width. Its ends are rounded."""
        along, halves = np.transpose(outline)
        window, xs, ys = _around([(along[0], 0), (along[-1], 0)], halves.max())
        middle = (2 * xs - along[0] - along[-1]) / (along[-1] - along[0])
        smooth = np.mean([np.interp(xs + d, along, halves) for d in np.linspace(-0.07, 0.07, 9)], 0)
        squared = smooth**2 * (1 - np.minimum(middle**6, 4)) - ys**2
        steepness = np.hypot(*np.gradient(squared, _PIXEL)) + 1e-3
        depth = np.where(abs(middle) < 1.1, squared / steepness, -1)
        self._lay(window, depth, _dome(squared) * 0.8, colour, gloss)

    def sheet(self, corners: Sequence[tuple[float, float]], colour: Colour) -> None:
        """A flat polygon."""
        fine = pygame.Surface((2 * SIZE, 2 * SIZE), 0, 32)
        pygame.draw.polygon(fine, "white", ((np.array(corners) + 1) * SIZE).tolist())
        cover = pygame.surfarray.array_red(pygame.transform.smoothscale(fine, (SIZE, SIZE))).T / 255
        window, _, _ = _around(corners, 0)
        self._cover_with(window, cover[window], colour, 0.95, 0.0)

    def stain(self, x: float, y: float, long: float, wide: float, colour: Colour) -> None:
        """Colour a patch of the last part."""
        window, xs, ys = _around([(x, y)], max(long, wide))
        depth = (1 - np.hypot((xs - x) / long, (ys - y) / wide)) * min(long, wide)
        share = (np.clip(depth / (2 * _PIXEL) + 0.5, 0, 1) * self._top[window])[..., None]
        self._colour[window] += share * (colour - self._colour[window])

    def picture(self, shadow: float = 0.6) -> pygame.Surface:
        lit = self._colour * self._light[..., None] + 255 * self._shine[..., None]
        thing = picture_of(np.dstack([lit, 255 * self._cover]))
        under = pygame.transform.smoothscale(thing, (SIZE // 12, SIZE // 12))
        under.fill((0, 0, 0, round(255 * shadow)), special_flags=pygame.BLEND_RGBA_MULT)
        under = pygame.transform.smoothscale(under, (SIZE, SIZE))
        under.blit(thing, (0, 0))
        return under

    def _lay(
        self, window: Window, depth: np.ndarray, height: np.ndarray, colour: Colour, gloss: float
    ) -> None:
        """`depth` is the distance inside the part's outline."""
        down, across = np.gradient(height, _PIXEL)
        facing = _LIGHT[2] - across * _LIGHT[0] - down * _LIGHT[1]
        facing = np.maximum(facing / np.sqrt(1 + across**2 + down**2), 0)
        self._light[window] *= 1 - 0.4 * np.clip(1 + depth / _SHADOW_REACH, 0, 1) ** 2
        cover = np.clip(depth / _PIXEL + 0.5, 0, 1)
        self._cover_with(window, cover, colour, 0.42 + 0.66 * facing, gloss * facing**36)

    def _cover_with(
        self,
        window: Window,
        cover: np.ndarray,
        colour: Colour,
        light: np.ndarray | float,
        shine: np.ndarray | float,
    ) -> None:
        self._colour[window] += cover[..., None] * (
            np.array(colour, np.float32) - self._colour[window]
        )
        for layer, value in (self._light, light), (self._shine, shine), (self._cover, 1.0):
            layer[window] += cover * (value - layer[window])
        self._top[:] = 0
        self._top[window] = cover


def _dome(squared: np.ndarray) -> np.ndarray:
    return np.sqrt(np.maximum(squared, 0))


def _around(
    points: Sequence[tuple[float, ...]], reach: float
) -> tuple[Window, np.ndarray, np.ndarray]:
    """The pixels near some points, and their x as a row and y as a column."""
    reach += _SHADOW_REACH
    low = np.clip((np.min(points, 0) - reach + 1) / _PIXEL, 0, SIZE - 2).astype(int)
    high = np.clip((np.max(points, 0) + reach + 1) / _PIXEL + 1, low + 2, SIZE).astype(int)
    rows, columns = slice(low[1], high[1]), slice(low[0], high[0])
    return (rows, columns), _AXIS[None, columns], _AXIS[rows, None]
