"""Finding the calls in a labelled recording, and drawing patterns from them to learn from."""

import heapq
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ...agents.nets.recogniser import BANDS, NONE, TICK_HZ
from ...audio.annotations import Mark
from ...audio.ear import Ear
from ...audio.levels import to_db
from ...audio.recordings import read_header
from ...core.errors import InputError
from . import variation
from .labels import Entry
from .listening import AFTER_TICKS, SMOOTH_TICKS, Heard, Piece, listen, pieces, read_power, smoothed
from .network import SETTLE_TICKS, pattern_net

_MOST_PIECES = 4  # of one recording, for each of its labels
_CALLING, _QUIET = 0.4, 0.1  # shares of a recording's usual peak of salience
_ANSWER_S = (0.1, 0.3)  # after a mark's start and after its end: when the net is to name it
_ECHO_S = 1.5  # after a mark, the net may still be ringing
_PATTERNS, _QUIET_PATTERNS = 20, 2  # from each variation


class Example(NamedTuple):
    """One label in one recording. A frame is a pattern, and then its salience."""

    entry: Entry
    label: str
    frames: np.ndarray  # as it was recorded, to be tested on
    calls: np.ndarray  # patterns, varied, to learn from
    quiet: np.ndarray  # likewise, of what lies between the calls


def examples_of(entry: Entry, ear: Ear, variations: int, rng: np.random.Generator) -> list[Example]:
    if entry.marks and entry.marks[0].start_s > (length_s := read_header(entry.path).duration_s):
        raise InputError(
            f"{entry.path}: it lasts {length_s:.1f} s, and its first mark is at "
            f"{entry.marks[0].start_s:.1f} s; check that the annotations are this file's"
        )
    examples, marks = [], entry.marks or None
    for label, chosen in _richest_pieces(entry, ear).items():
        heard = [h for piece in chosen if len((h := listen(pattern_net(ear), ear, piece)).ticks)]
        tested = [
            np.ones(len(h.ticks), bool) if marks is None else _marked(marks, label, _seconds(h))
            for h in heard
        ]
        if any(mask.any() for mask in tested):
            frames = np.concatenate([h.outputs[m] for h, m in zip(heard, tested, strict=True)])
            drawn = _draw(heard, tested, marks, label, ear, variations, rng)
            examples.append(Example(entry, label, frames, *drawn))
    if not examples and entry.labels != (NONE,):
        raise InputError(f"{entry.path}: it is silent{' where it is marked' * bool(entry.marks)}")
    return examples


def noise_patterns(ear: Ear, count: int, rng: np.random.Generator) -> np.ndarray:
    """Of noise alone, and of silence."""
    frames = []
    for _ in range(count):
        outputs = _at_any_level(variation.background(ear, rng), ear, rng).outputs
        saliences = outputs[:, -1].astype(float)
        frames.append(rng.choice(outputs, _PATTERNS, p=saliences / saliences.sum()))
    silence = pattern_net(ear).run(np.zeros((count, BANDS)), np.arange(count))
    return np.concatenate([*frames, silence])[:, :-1]


def _at_any_level(piece: Piece, ear: Ear, rng: np.random.Generator) -> Heard:
    return listen(pattern_net(ear), ear, piece, rng.uniform(*variation.LOUDEST_DB))


def _richest_pieces(entry: Entry, ear: Ear) -> dict[str, list[Piece]]:
    """For each label, the minutes with most marks, or else those in which most stands out."""
    best: dict[str, list[tuple[float, int, Piece]]] = {label: [] for label in entry.labels}
    for piece in pieces(read_power(entry.path, ear)):
        for label, kept in best.items():
            if entry.marks:
                times_s = (piece.first_tick + np.arange(piece.own.stop - SETTLE_TICKS)) / TICK_HZ
                worth = float(_marked(entry.marks, label, times_s).sum())
            else:
                levels_db = to_db(smoothed(piece.power[piece.own], SMOOTH_TICKS))
                worth = float((levels_db - np.median(levels_db, axis=0)).max(axis=1).sum())
            heapq.heappush(kept, (worth, piece.first_tick, piece))
            if len(kept) > _MOST_PIECES:
                heapq.heappop(kept)
    return {label: [piece for *_, piece in kept] for label, kept in best.items()}


def _seconds(heard: Heard) -> np.ndarray:
    return (heard.piece.first_tick + heard.ticks - SETTLE_TICKS) / TICK_HZ


def _within(marks: Iterable[Mark], times_s: np.ndarray, lags_s: Sequence[float]) -> np.ndarray:
    """`times_s` must not fall."""
    inside = np.zeros(len(times_s), bool)
    for start_s, end_s, _ in marks:
        if start_s <= times_s[-1] and end_s + lags_s[1] >= times_s[0]:
            first, stop = np.searchsorted(times_s, [start_s + lags_s[0], end_s + lags_s[1]])
            inside[first:stop] = True
    return inside


def _marked(marks: Iterable[Mark], label: str, times_s: np.ndarray) -> np.ndarray:
    return _within((mark for mark in marks if mark.label == label), times_s, _ANSWER_S)


def _draw(
    heard: list[Heard],
    tested: list[np.ndarray],
    marks: Sequence[Mark] | None,
    label: str,
    ear: Ear,
    variations: int,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Patterns of the calls, and of what is between them, from variations on salient moments."""
    places = [(h.piece, tick) for h, m in zip(heard, tested, strict=True) for tick in h.ticks[m]]
    marked = np.concatenate([h.outputs[m] for h, m in zip(heard, tested, strict=True)])
    chances = np.maximum(marked[:, -1], 1e-9, dtype=float) ** (marks is None)
    calls, quiet = [], [marked[:0]]
    for place in rng.choice(len(places), variations, p=chances / chances.sum()):
        piece, centre = places[place]
        excerpt, sources = variation.varied(piece, centre, ear, rng)
        if not len((each := _at_any_level(excerpt, ear, rng)).ticks):
            continue
        if marks is None:
            share = each.outputs[:, -1] / np.quantile(each.outputs[:, -1], 0.9)
            calling, between = (share > _CALLING) | (label == NONE), share < _QUIET
        else:
            ticks = np.r_[sources, sources[-1] + 1 + np.arange(AFTER_TICKS)]
            times_s = (piece.first_tick + ticks[each.ticks - SETTLE_TICKS] - SETTLE_TICKS) / TICK_HZ
            calling = _marked(marks, label, times_s)
            between = ~_within(marks, times_s, (0, _ECHO_S))
        if calling.any():
            calls.append(rng.choice(each.outputs[calling], _PATTERNS))
        most = _QUIET_PATTERNS if marks is None else _PATTERNS // 2
        quiet.append(rng.permutation(each.outputs[between])[:most])
    # No variation may have kept a frame of a very short mark.
    return np.concatenate(calls or [marked])[:, :-1], np.concatenate(quiet)[:, :-1]
