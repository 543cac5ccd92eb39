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
from .listening import (
    AFTER_TICKS,
    SMOOTH_TICKS,
    STEP_TICKS,
    Heard,
    Piece,
    listen,
    pieces,
    read_power,
    smoothed,
)
from .network import SETTLE_TICKS, pattern_net
from .patches import FEATURES, Patches, patches_of, prominence

_MOST_PIECES = 4  # of one recording, for each of its labels
_CALLING, _QUIET = 0.4, 0.1  # shares of a recording's usual peak of salience
_ANSWER_S = (0.1, 0.3)  # after a mark's start and after its end: when the net is to name it
_ECHO_S = 1.5  # after a mark, the net may still be ringing
_HOLDS_S, _TOUCHES_S = 0.25, 0.7  # from a mark to the middle of a patch
_PATTERNS, _QUIET_PATTERNS, _PATCHES = 20, 2, 25  # from each variation


class Sample(NamedTuple):
    """Some sound, as each of the two readouts gets it."""

    patterns: np.ndarray
    patches: np.ndarray


class Example(NamedTuple):
    """One label in one recording."""

    entry: Entry
    label: str
    trial: Patches  # as recorded, to be tested on
    calls: Sample  # varied, to learn from
    quiet: Sample  # likewise, of what lies between the calls
    excerpt: np.ndarray  # (ticks, bands) of one variation, to mix with others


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
            trial = _trial([h.piece for h in heard], marks, label, ear)
            calls, quiet, excerpt = _draw(heard, tested, marks, label, ear, variations, rng)
            # No variation may have kept any of a very short mark.
            plain = [h.outputs[mask, :-1] for h, mask in zip(heard, tested, strict=True)]
            patterns = calls.patterns if len(calls.patterns) else np.concatenate(plain)
            patches = calls.patches if len(calls.patches) else trial.features
            if len(patches) or label == NONE:
                examples.append(
                    Example(entry, label, trial, Sample(patterns, patches), quiet, excerpt)
                )
    if not examples and entry.labels != (NONE,):
        raise InputError(f"{entry.path}: it is silent{' where it is marked' * bool(entry.marks)}")
    return examples


def made_up_background(ear: Ear, count: int, rng: np.random.Generator) -> Sample:
    """Noise, rain and silence."""
    silence = pattern_net(ear).run(np.zeros((count // 2, BANDS)), np.arange(count // 2))
    samples = [Sample(silence[:, :-1], np.zeros((0, FEATURES), np.float32))]
    for number in range(count):
        piece = (variation.background if number % 2 else variation.rain)(ear, rng)
        outputs, patches = _at_any_level(piece, ear, rng).outputs, patches_of(piece, ear)
        patterns = weighted_draw(outputs[:, :-1], outputs[:, -1], _PATTERNS, rng)
        features = weighted_draw(patches.features, patches.salience.clip(0, 1), _PATCHES, rng)
        samples.append(Sample(patterns, features))
    return joined(samples)


def joined(samples: Iterable[Sample]) -> Sample:
    return Sample(*map(np.concatenate, zip(*samples, strict=True)))


def weighted_draw(
    rows: np.ndarray, weights: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """No rows if none has any weight."""
    total = weights.sum(dtype=float)
    return rng.choice(rows, count, p=weights.astype(float) / total) if total else rows[:0]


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
        if len(times_s) and start_s + lags_s[0] <= times_s[-1] and end_s + lags_s[1] >= times_s[0]:
            first, stop = np.searchsorted(times_s, [start_s + lags_s[0], end_s + lags_s[1]])
            inside[first:stop] = True
    return inside


def _marked(marks: Iterable[Mark], label: str, times_s: np.ndarray) -> np.ndarray:
    return _within((mark for mark in marks if mark.label == label), times_s, _ANSWER_S)


def _in_patches(marks: Sequence[Mark], label: str, times_s: np.ndarray) -> np.ndarray:
    """Those that hold a mark of the label; and if there are such, those that hold no other."""
    own, others = (
        _within((m for m in marks if (m.label == label) == same), times_s, (-_HOLDS_S, _HOLDS_S))
        for same in (True, False)
    )
    return own & ~others if (own & ~others).any() else own


def _middles(patches: Patches) -> np.ndarray:
    """In ticks from the start of the piece's own part."""
    return patches.steps * STEP_TICKS + STEP_TICKS // 2


def _trial(chosen: list[Piece], marks: Sequence[Mark] | None, label: str, ear: Ear) -> Patches:
    """The pieces end to end."""
    patches, done = [], 0
    for piece in chosen:
        own = patches_of(piece, ear)
        if marks:
            own = own.where(_in_patches(marks, label, (piece.first_tick + _middles(own)) / TICK_HZ))
        patches.append(own._replace(steps=done + own.steps))
        done += piece.steps
    return Patches(*map(np.concatenate, zip(*patches, strict=True)))


def _draw(
    heard: list[Heard],
    tested: list[np.ndarray],
    marks: Sequence[Mark] | None,
    label: str,
    ear: Ear,
    variations: int,
    rng: np.random.Generator,
) -> tuple[Sample, Sample, np.ndarray]:
    """The calls and what is between them, from variations on salient moments; and the last one."""
    places = [(h.piece, tick) for h, m in zip(heard, tested, strict=True) for tick in h.ticks[m]]
    salience = np.concatenate([h.outputs[m, -1] for h, m in zip(heard, tested, strict=True)])
    chances = np.maximum(salience, 1e-9, dtype=float) ** (marks is None)
    calls, quiet = [], []
    for place in rng.choice(len(places), variations, p=chances / chances.sum()):
        piece, centre = places[place]
        excerpt, sources = variation.varied(piece, centre, ear, rng)
        each, patches = _at_any_level(excerpt, ear, rng), patches_of(excerpt, ear)
        patterns, weights = each.outputs[:, :-1], prominence(patches.salience)
        if marks is None:
            share = each.outputs[:, -1] / (
                np.quantile(each.outputs[:, -1], 0.9) if len(patterns) else 1
            )
            calling, between = (share > _CALLING) | (label == NONE), share < _QUIET
            clear = np.zeros(len(weights), bool)
        else:
            ticks = np.r_[sources, sources[-1] + 1 + np.arange(AFTER_TICKS)]
            source_s = (piece.first_tick + ticks - SETTLE_TICKS) / TICK_HZ
            times_s, middles_s = source_s[each.ticks - SETTLE_TICKS], source_s[_middles(patches)]
            calling = _marked(marks, label, times_s)
            between = ~_within(marks, times_s, (0, _ECHO_S))
            weights *= _in_patches(marks, label, middles_s)
            clear = ~_within(marks, middles_s, (-_TOUCHES_S, _TOUCHES_S))
        features = weighted_draw(patches.features, weights, _PATCHES, rng)
        calls.append(Sample(weighted_draw(patterns, calling, _PATTERNS, rng), features))
        most = _QUIET_PATTERNS if marks is None else _PATTERNS // 2
        unmarked = patterns[between], patches.features[clear]
        quiet.append(Sample(*(rng.permutation(rows)[:most] for rows in unmarked)))
    return joined(calls), joined(quiet), excerpt.power[excerpt.own]
