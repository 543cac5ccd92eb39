"""The ground, the water and the plants. Plants are only for the eye: no animal meets them."""

import functools
import math
from typing import NamedTuple

import numpy as np
import pygame

from ..config.schema import WorldSettings
from .camera import Camera
from .colours import NIGHT
from .pen import new_canvas, picture_of
from .plants import VARIANTS, plant

_TEXELS = 900
_SPAN = 2.0  # the painted square's side, over the world's longer side
_LIGHTS = 5  # steps in which plants fade into the night
_SOILS = {
    "water": ((15, 32, 26), (27, 52, 36)),
    "grass": ((17, 38, 30), (30, 60, 40)),
    "forest": ((20, 22, 20), (34, 40, 28)),
}
# A kind, how many to a square pace, its width in paces, and from where to where it grows: in paces
# inland from the shore, or else outward from the world's edge.
_BY_THE_SHORE = (
    ("pad", 0.9, 0.62, (-1.0, -0.3)),
    ("lily", 0.1, 0.7, (-1.0, -0.35)),
    ("stones", 0.6, 0.55, (-0.05, 0.4)),
    ("tuft", 2.0, 1.1, (0.45, 99)),
    ("fern", 0.3, 1.6, (0.7, 3)),
    ("reeds", 2.4, 1.5, (0.0, 0.55)),
)
_BY_THE_EDGE = {
    "water": (("fern", 0.25, 2.0, (0.3, 99)), ("bush", 0.4, 2.2, (0.4, 99))),
    "grass": (
        ("stones", 0.04, 0.5, (-99, 1)),
        ("tuft", 2.4, 0.95, (-99, 99)),
        ("reeds", 1.2, 1.5, (0.3, 2)),
        ("bush", 0.3, 2.0, (0.8, 99)),
    ),
    "forest": (
        ("litter", 1.6, 1.0, (-99, 2)),
        ("stones", 0.04, 0.6, (-99, 1)),
        ("fern", 0.05, 1.4, (-99, 0)),
        ("fern", 0.35, 2.2, (0.4, 99)),
        ("bush", 0.3, 2.4, (0.9, 99)),
    ),
}


class _Sprig(NamedTuple):
    kind: str
    variant: int
    light: int
    width_m: float


class Backdrop:
    def __init__(self, world: WorldSettings) -> None:
        self._world, self._size_m = world, np.array(world.size_m)
        longer_m = max(world.size_m)
        self._pace_m = max(math.sqrt(math.prod(world.size_m)), longer_m / 1.6) / 14
        self._side_m = _SPAN * longer_m
        self._corner_m = (self._size_m - self._side_m) / 2
        self._rng = np.random.default_rng(11)
        along = (np.arange(_TEXELS, dtype=np.float32) + 0.5) / _TEXELS - 0.5
        x, y = (
            along[None] * self._side_m / self._pace_m,
            -along[:, None] * self._side_m / self._pace_m,
        )
        half = self._size_m / 2 / self._pace_m
        outside = _beyond_box(x, y, half, 0.0)
        inland = self._inland(x, y, half - world.bank_m / self._pace_m)
        light = (1 - 0.3 * _step(outside, 0, 0.6)) * (
            1 - _step(outside, 0, 0.5 * longer_m / self._pace_m)
        )
        colour = self._paint(x / half[0], y / half[1], inland)
        self._ground = picture_of(np.moveaxis(_mix(NIGHT, colour, light), 0, 2))
        self._sow(inland, outside, light)
        self._view: tuple | None = None

    def draw(self, canvas: pygame.Surface, camera: Camera) -> None:
        view = (*camera.frame, *camera.centre_m, camera.zoom)
        if view != self._view:
            if self._view is None or view[:4] + view[6:] != self._view[:4] + self._view[6:]:
                self._scaled = functools.cache(_scaled)
                self._picture = new_canvas(camera.frame.size)
            self._view = view
            self._draw_ground(camera)
            self._draw_plants(camera)
        canvas.blit(self._picture, camera.frame)

    def _noise(self, across: float, down: float | None = None) -> np.ndarray:
        """From 0 to 1, in lumps of so many paces."""
        paces = self._side_m / self._pace_m
        cells = [min(round(paces / size) + 2, _TEXELS) for size in (down or across, across)]
        coarse = picture_of(self._rng.uniform(0, 255, (*cells, 1)).repeat(3, 2))
        for size in np.minimum(np.multiply(cells[::-1], 2.5), _TEXELS).astype(int), (_TEXELS,) * 2:
            coarse = pygame.transform.smoothscale(coarse, tuple(size))
        return pygame.surfarray.array_red(coarse).T.astype(np.float32, order="C") / 255

    def _inland(self, x: np.ndarray, y: np.ndarray, half: np.ndarray) -> np.ndarray:
        """Paces from the shore. The true one is a rectangle, about which this one wanders."""
        if self._world.ground != "water" or min(half) <= 0:
            return np.full((_TEXELS, _TEXELS), 50, np.float32)
        wander = min(1.0, min(half) / 3)
        lumps = 1.3 * (self._noise(2.6) - 0.5) + 0.3 * (self._noise(0.7) - 0.5)
        spill = 0.3 if self._world.bank_m else 1.3  # with no bank, even the corners are wet
        return _beyond_box(x, y, half + spill * wander, 3.0 * wander) + wander * lumps

    def _paint(self, x: np.ndarray, y: np.ndarray, inland: np.ndarray) -> np.ndarray:
        """`x` and `y` run from -1 to 1 over the world."""
        grain = 0.55 * self._noise(2.0) + 0.3 * self._noise(0.5) + 0.15 * self._noise(0.1)
        dark, pale = _SOILS[self._world.ground]
        land = _mix(dark, pale, _step(grain, 0.25, 0.75))
        moon = np.exp(-((x - 0.3) ** 2 + (y - 0.35) ** 2) * 3.5)
        if inland.min() > 1:
            return _mix(land, (52, 84, 76), 0.3 * moon)
        land = _mix((42, 50, 40), land, _step(inland + grain - 0.5, 0, 0.6))
        waves = 0.6 * self._noise(1.1, 0.13) + 0.4 * self._noise(0.45, 0.07)
        water = _mix((22, 62, 68), (9, 28, 52), _step(-inland, 0, 2.2))
        water = _mix(water, (46, 88, 128), moon * 0.42 + 0.14 * (waves - 0.5))
        water = _mix(water, (150, 186, 214), 0.3 * moon**3 * _step(waves, 0.52, 0.8))
        water = _mix(water, (74, 118, 120), 0.5 * _step(inland, -0.14, 0))
        return _mix(water, land, _step(inland, -0.025, 0.025))

    def _sow(self, inland: np.ndarray, outside: np.ndarray, light: np.ndarray) -> None:
        rng, ground, clumps = self._rng, self._world.ground, self._noise(1.8)
        beds = [(bed, inland) for bed in _BY_THE_SHORE if ground == "water"]
        beds += [(bed, np.minimum(outside, inland)) for bed in _BY_THE_EDGE[ground]]
        self._sprigs: list[_Sprig] = []
        places = []
        for (kind, density, width, (nearest, farthest)), paces in beds:
            count = round(2 * density * (self._side_m / self._pace_m) ** 2)
            texels = rng.uniform(0, _TEXELS, (count, 2))
            at = tuple(texels.astype(int).T)
            grows = (nearest < paces[at]) & (paces[at] < farthest) & (light[at] > 0.5 / _LIGHTS)
            grows &= rng.random(count) < 0.12 + _step(clumps[at], 0.35, 0.65)
            for lit in np.round(light[at][grows] * _LIGHTS).astype(int).tolist():
                variant = int(rng.integers(VARIANTS))
                width_m = width * self._pace_m * (0.7 + 0.6 * variant / VARIANTS)
                self._sprigs.append(_Sprig(kind, variant, lit, width_m))
            places.append(np.c_[texels[grows, 1], _TEXELS - texels[grows, 0]])
        self._places_m = self._corner_m + np.concatenate(places) * self._side_m / _TEXELS

    def _draw_ground(self, camera: Camera) -> None:
        self._picture.fill(NIGHT)
        origin = camera.to_px(self._corner_m + np.array([0, self._side_m])) - camera.frame.topleft
        texel_px = self._side_m * camera.px_per_m / _TEXELS
        low = np.clip(np.floor(-origin / texel_px), 0, _TEXELS - 1)
        high = np.clip(np.ceil((camera.frame.size - origin) / texel_px) + 1, low + 1, _TEXELS)
        part = self._ground.subsurface([*low, *(high - low)])
        size = np.ceil((high - low) * texel_px).tolist()
        self._picture.blit(
            pygame.transform.smoothscale(part, size), (origin + low * texel_px).tolist()
        )

    def _draw_plants(self, camera: Camera) -> None:
        pixels, scale = camera.to_px(self._places_m) - camera.frame.topleft, camera.px_per_m
        margin = 1.5 * self._pace_m * scale
        seen = ((pixels > -margin) & (pixels < np.add(camera.frame.size, margin))).all(axis=1)
        for index, (x, y) in zip(np.flatnonzero(seen).tolist(), pixels[seen].tolist(), strict=True):
            picture = self._scaled(self._sprigs[index], scale)
            half = picture.get_width() / 2
            self._picture.blit(picture, (x - half, y - half))


def _scaled(sprig: _Sprig, px_per_m: float) -> pygame.Surface:
    size = max(2, round(sprig.width_m * px_per_m))
    picture = pygame.transform.smoothscale(plant(sprig.kind, sprig.variant), (size, size))
    picture.fill([255 * sprig.light // _LIGHTS] * 3, special_flags=pygame.BLEND_RGB_MULT)
    return picture


def _beyond_box(x: np.ndarray, y: np.ndarray, half: np.ndarray, radius: float) -> np.ndarray:
    """The distance outside a centred box with round corners; negative inside."""
    across, along = abs(x) - float(half[0] - radius), abs(y) - float(half[1] - radius)
    inside = np.minimum(np.maximum(across, along), 0)
    return np.hypot(np.maximum(across, 0), np.maximum(along, 0)) + inside - float(radius)


def _step(x: np.ndarray, low: float, high: float) -> np.ndarray:
    share = np.clip((x - low) / (high - low), 0, 1)
    return share * share * (3 - 2 * share)


def _mix(under: np.ndarray | tuple, over: np.ndarray | tuple, share: np.ndarray) -> np.ndarray:
    """Each is one colour or (RGB, height, width), like the result."""
    first, second = (
        np.array(each, np.float32)[:, None, None] if isinstance(each, tuple) else each
        for each in (under, over)
    )
    return first + (second - first) * share.astype(np.float32, copy=False)
