"""Plants, stones and food, seen from above by moonlight."""

import functools

import numpy as np
import pygame

from .colours import GROUPS, Colour, blend, shade
from .shading import Sculpture

VARIANTS = 4
_SIZE = 320
_FRUITS = ((238, 84, 76), (236, 236, 220), *GROUPS)
_EVEN = np.linspace(0, 1, 12)


class _Sheet:
    """Places are complex numbers within the unit circle."""

    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        self.picture = pygame.Surface((_SIZE, _SIZE), pygame.SRCALPHA)
        self.picture.fill((8, 20, 16, 0))

    def fill(self, points: np.ndarray, colour: tuple[int, ...]) -> None:
        corners = (np.c_[points.real, points.imag] + 1) * _SIZE / 2
        pygame.draw.polygon(self.picture, colour, corners.tolist())

    def disc(self, centre: complex, radius: float, colour: tuple[int, ...]) -> None:
        self.fill(centre + radius * np.exp(1j * np.linspace(0, 2 * np.pi, 40)), colour)

    def leaf(
        self, root: complex, reach: complex, width: float, bend: float, colour: Colour
    ) -> None:
        """With a lit half and a shaded one."""
        rib = root + reach * _EVEN * np.exp(1j * bend * _EVEN)
        half = 1j * reach / abs(reach) * width * np.sin(np.pi * (0.06 + 0.94 * _EVEN) ** 0.8)
        self.fill(np.r_[rib, (rib + half)[::-1]], colour)
        self.fill(np.r_[rib, (rib - half)[::-1]], shade(colour, 0.72))

    def spokes(self, count: int) -> np.ndarray:
        turns = (np.arange(count) + self.rng.uniform(-0.4, 0.4, count)) / count
        return np.exp(2j * np.pi * (turns + self.rng.random()))


def _tuft(sheet: _Sheet) -> None:
    for length, colour in (0.95, (28, 62, 44)), (0.62, (36, 76, 52)):
        for spoke in sheet.spokes(10):
            reach = spoke * length * sheet.rng.uniform(0.55, 1)
            sheet.leaf(0, reach, 0.03, sheet.rng.normal(0.3, 0.45), colour)


def _reeds(sheet: _Sheet) -> None:
    for length, colour in (0.98, (36, 82, 60)), (0.8, (58, 114, 76)), (0.5, (84, 140, 90)):
        for spoke in sheet.spokes(9):
            reach = spoke * length * sheet.rng.uniform(0.6, 1)
            sheet.leaf(0, reach, 0.036, sheet.rng.normal(0, 0.4), colour)
    for spoke in sheet.spokes(3)[:2]:
        sheet.leaf(0, spoke * 0.7, 0.014, 0, (110, 140, 84))
        for step in _EVEN:
            sheet.disc(spoke * (0.45 + 0.2 * step), 0.036, (112, 74, 46))


def _fern(sheet: _Sheet) -> None:
    for spoke in sheet.spokes(7):
        colour = shade((44, 100, 66), sheet.rng.uniform(0.7, 1.15))
        reach, bend = spoke * sheet.rng.uniform(0.7, 0.92), sheet.rng.normal(0, 0.3)
        for step in _EVEN[1:]:
            at, length = reach * step * np.exp(1j * bend * step), 0.2 * np.sin(0.5 + 2.4 * step)
            for side in (-1, 1):
                sheet.leaf(at, spoke * length * np.exp(1j * (side + bend * step)), 0.03, 0, colour)


def _bush(sheet: _Sheet) -> None:
    sheet.disc(0, 0.5, (8, 22, 18, 200))
    for count, length, colour in (9, 0.95, (24, 62, 48)), (6, 0.7, (36, 84, 60)):
        for spoke in sheet.spokes(count):
            reach, tone = spoke * length * sheet.rng.uniform(0.8, 1), sheet.rng.uniform(0.85, 1.2)
            sheet.leaf(0.04 * spoke, reach, 0.17, sheet.rng.normal(0, 0.15), shade(colour, tone))


def _litter(sheet: _Sheet) -> None:
    for spoke, turn in zip(sheet.spokes(5), sheet.spokes(5)[::-1], strict=True):
        colour = blend((72, 52, 32), (56, 60, 34), sheet.rng.random())
        sheet.leaf(spoke * sheet.rng.uniform(0.1, 0.55), turn * 0.42, 0.1, 0.2, colour)


def _pad(sheet: _Sheet) -> None:
    notch, colour = sheet.spokes(1)[0], shade((44, 104, 76), sheet.rng.uniform(0.8, 1.1))
    rim = notch * np.exp(1j * np.linspace(0.17, 2 * np.pi - 0.17, 48))
    outline = np.r_[0.08 * notch, 0.84 * rim]
    sheet.fill(outline + (0.05 + 0.08j), (2, 10, 16, 130))
    sheet.fill(outline, shade(colour, 1.3))
    sheet.fill(outline * 0.94, colour)
    for vein in rim[3::6]:
        sheet.leaf(0, 0.72 * vein, 0.016, 0, shade(colour, 1.45))


def _lily(sheet: _Sheet) -> None:
    _pad(sheet)
    for length, colour in (0.62, (206, 160, 196)), (0.42, (240, 218, 234)):
        for spoke in sheet.spokes(9):
            sheet.leaf(0, spoke * length, 0.1, 0, colour)
    sheet.disc(0, 0.1, (244, 204, 96))


def fruit_colour(kind: int) -> Colour:
    return _FRUITS[kind % len(_FRUITS)]


@functools.lru_cache(128)
def berries(kind: int, variant: int, size: int) -> pygame.Surface:
    """One kind of food, `size` pixels across."""
    sheet, colour = _Sheet(variant), fruit_colour(kind)
    for spoke in sheet.spokes(3):
        sheet.leaf(0, spoke * 0.95, 0.22, 0.2, (96, 150, 66))
    for spoke in sheet.spokes(3) * 0.28:
        sheet.disc(spoke, 0.3, shade(colour, 0.66))
        sheet.disc(spoke - 0.03 - 0.03j, 0.24, colour)
        sheet.disc(spoke - 0.1 - 0.1j, 0.07, blend(colour, (255, 255, 255), 0.75))
    return pygame.transform.smoothscale(sheet.picture, (size, size))


_KINDS = {
    "tuft": _tuft,
    "reeds": _reeds,
    "fern": _fern,
    "bush": _bush,
    "litter": _litter,
    "pad": _pad,
    "lily": _lily,
}


@functools.cache
def plant(kind: str, variant: int) -> pygame.Surface:
    sheet = _Sheet(variant)
    if kind == "stones":
        stones = Sculpture()
        for spoke, size in zip(sheet.spokes(3) * 0.36, (0.2, 0.28, 0.42), strict=True):
            wide = size * sheet.rng.uniform(0.7, 1)
            stones.ball(spoke.real, spoke.imag, size, wide, (66, 76, 84), 0.06)
        return stones.picture()
    _KINDS[kind](sheet)
    return sheet.picture
