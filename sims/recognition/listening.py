"""Playing a recording of any length and level to a net, piece by piece."""

import functools
import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...agents.nets.recogniser import BANDS, TICK_HZ
from ...agents.nets.step_sparse import SparseNet
from ...agents.perception.ears import LEVEL_UNIT_DB
from ...audio.ear import Ear
from ...audio.levels import to_db
from ...audio.recordings import open_mono
from ...core.errors import InputError
from ...core.jit import entry
from ...core.lanemath import decibels
from ...core.lanes import WIDTH, largest, load, maximum, splat, store
from .network import SETTLE_TICKS, noise_power

SHORTEST_S = 0.05
FRAME_TICKS = 20  # the net's outputs change slowly, and are read this often
STEP_TICKS = 3 * FRAME_TICKS  # species are looked for this often
PIECE_TICKS = round(60 * TICK_HZ)
AFTER_TICKS = round(0.5 * TICK_HZ)  # the net's answer to a piece's last call comes in these
LOUDEST_DB = 60.0  # above the threshold, as a pond's callers are from nearby
SMOOTH_TICKS = 10

_FLUTTER_FROM = 10 / LEVEL_UNIT_DB  # a background nearer the threshold flutters less


class Piece(NamedTuple):
    """Part of a recording, with `SETTLE_TICKS` of what came before and `AFTER_TICKS` after."""

    first_tick: int
    power: np.ndarray  # (ticks, bands)

    @property
    def own(self) -> slice:
        return slice(SETTLE_TICKS, len(self.power) - AFTER_TICKS)

    @property
    def steps(self) -> int:
        return -((self.own.start - self.own.stop) // STEP_TICKS)


class Heard(NamedTuple):
    """What a net made of a piece."""

    piece: Piece
    levels: np.ndarray  # (ticks, bands), as the net got them
    ticks: np.ndarray  # of each frame, counted in the piece
    outputs: np.ndarray  # (frames, outputs)

    @property
    def steps(self) -> np.ndarray:
        """Of each frame. Those after the piece's end answer its last sound."""
        return np.minimum((self.ticks - SETTLE_TICKS) // STEP_TICKS, self.piece.steps - 1)


def read_power(path: Path, ear: Ear) -> Iterator[np.ndarray]:
    """A file as blocks of (ticks, bands)."""
    with open_mono(path) as (sr, blocks):
        yield from power_of(long_enough(path, blocks, sr), sr, ear)


def long_enough(path: Path, blocks: Iterator[np.ndarray], sr: int) -> Iterator[np.ndarray]:
    """The blocks of a file, unless it is too short."""
    first = [*itertools.islice(blocks, 2)]
    if len(first) == 1 and (length_s := len(first[0]) / sr) < SHORTEST_S:
        raise InputError(
            f"{path}: it lasts {length_s:.2g} s, too short to hold a call; "
            f"give at least {SHORTEST_S} s"
        )
    return itertools.chain(first, blocks)


def power_of(blocks: Iterable[np.ndarray], sr: int, ear: Ear) -> Iterator[np.ndarray]:
    stream, rest = ear.stream(sr), iter(blocks)
    held = next(rest)
    offset = held[0]  # or a DC offset would start with a click
    for block in rest:
        yield stream.feed(held - offset)
        held = block
    yield stream.finish(held - offset)


def pieces(blocks: Iterable[np.ndarray]) -> Iterator[Piece]:
    held, first_tick = [np.zeros((SETTLE_TICKS, BANDS), np.float32)], 0
    whole = SETTLE_TICKS + PIECE_TICKS + AFTER_TICKS
    for block in itertools.chain(blocks, [np.zeros((AFTER_TICKS, BANDS), np.float32)]):
        held.append(block)
        while sum(map(len, held)) > whole:
            power = np.concatenate(held)
            yield Piece(first_tick, power[:whole])
            held, first_tick = [power[PIECE_TICKS:]], first_tick + PIECE_TICKS
    yield Piece(first_tick, np.concatenate(held))


def smoothed(values: np.ndarray, every: int = 1) -> np.ndarray:
    """(ticks, bands) over 50 ms, at every so many ticks."""
    means = np.empty((-(-len(values) // every), BANDS), np.float32)
    _smooth(np.ascontiguousarray(values, np.float32), every, means)
    return means


def listen(net: SparseNet, ear: Ear, piece: Piece, loudest_db: float = LOUDEST_DB) -> Heard:
    """A silent piece has no frames."""
    levels, span = _coded(piece.power, ear, loudest_db)
    first = max(span.start, SETTLE_TICKS) + FRAME_TICKS // 2
    stop = min(span.stop + AFTER_TICKS, len(levels)) if span.stop > SETTLE_TICKS else 0
    ticks = np.arange(first, stop, FRAME_TICKS)
    return Heard(piece, levels, ticks, net.run(levels, ticks))


def _coded(power: np.ndarray, ear: Ear, loudest_db: float) -> tuple[np.ndarray, slice]:
    """A brain's inputs, and the span of them that is audible.

    Recordings are not calibrated, so the threshold is set by the loudest moment. Silence at either
    end becomes the recording's own background, which would otherwise seem to start like a call.
    """
    if not (loudest := smoothed(power).max()):
        return np.zeros_like(power), slice(0, 0)
    levels = np.empty_like(power)
    span = slice(*_code(power, float(10 * np.log10(loudest)) - loudest_db, levels))
    # A short clip may be all call, so that only its quietest moment can stand for the background.
    share = np.interp((span.stop - span.start) / TICK_HZ, [1, 4], [0, 0.5])
    ranked = np.sort(smoothed(levels[span], SMOOTH_TICKS // 2).T.copy())
    lowest, usual = (ranked[:, int(each * (ranked.shape[1] - 1))] for each in (share, 0.5))
    flutter, spread = _flutter(ear)
    quiet = np.minimum(usual, lowest + (lowest > 0) * 2 * spread)
    background = quiet + flutter * np.minimum(quiet / _FLUTTER_FROM, 1)
    levels[: span.start] = background.take(np.arange(-span.start, 0), axis=0, mode="wrap")
    levels[span.stop :] = background.take(np.arange(len(levels) - span.stop), axis=0, mode="wrap")
    return levels, span


@functools.lru_cache(4)
def _flutter(ear: Ear) -> tuple[np.ndarray, np.ndarray]:
    """How noise wanders about its mean level while the net settles; and how far, once smoothed."""
    levels = to_db(noise_power(ear)[:SETTLE_TICKS]) / LEVEL_UNIT_DB
    return levels - levels.mean(axis=0), smoothed(levels).std(axis=0)


@entry
def _smooth(values: np.ndarray, every: int, means: np.ndarray) -> None:
    for row in range(len(means)):
        for band in range(0, BANDS, WIDTH):
            summed = splat(0.0)
            for k in range(-(SMOOTH_TICKS // 2), SMOOTH_TICKS // 2):
                summed += load(values, (min(max(row * every + k, 0), len(values) - 1), band))
            store(means, (row, band), summed * (1 / SMOOTH_TICKS))


@entry
def _code(power: np.ndarray, threshold_db: float, levels: np.ndarray) -> tuple[int, int]:
    """Fill `levels`. Returns the first tick above the threshold, and the one after the last."""
    first, stop = len(power), 0
    for tick in range(len(power)):
        highest = splat(0.0)
        for band in range(0, BANDS, WIDTH):
            above_db = maximum(decibels(load(power, (tick, band))) - threshold_db, 0.0)
            store(levels, (tick, band), above_db * (1 / LEVEL_UNIT_DB))
            highest = maximum(highest, above_db)
        if largest(highest) > 0:
            first, stop = min(first, tick), tick + 1
    return first, stop
