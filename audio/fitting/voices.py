"""From recordings of a caller to two voices that copy him: his own calls, and notes."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..calls import Call
from ..sounds import Utterance
from .calls import candidates, pulsed_candidates, states_rate
from .cleaning import Cut, Found
from .match import Match, Picture, Target, picture
from .measures import CallMeasures, measure_calls
from .spectra import db

GOOD_MATCH = 0.5

_MOST_TAKES, _TAKES_S = 8, 12.0  # each is filtered at every pitch when a world is made
_LEAST_TAKES = 3  # however long they are, or he would always give the same call
_AKIN = 0.6  # a call this like the most typical is of the same kind
_USUAL_LENGTH = 0.45  # the shorter of two calls over the longer
_SHAPE_DB = 30.0
_CLEAR_DB = 100.0  # this much more clearance is worth as much as being wholly typical
_SURE_MATCH = 0.92  # notes this good end the search
_BETTER, _FAR_BETTER = 0.01, 1.5  # a difference of matches, and a ratio


class Copy(NamedTuple):
    """How a voice compares with the real calls."""

    match: float
    """The mean over them of the score of its nearest call."""
    example: np.ndarray
    """Its call that is nearest to the most typical real one."""
    example_match: Match


@dataclass(frozen=True)
class VoiceFit:
    measures: CallMeasures
    takes: list[Cut]
    """The real calls to use, most typical first."""
    sources: list[int]
    """Which recording each is from."""
    takes_copy: Copy
    notes: Call
    notes_copy: Copy
    unbroken: bool
    """Whether the takes are pieces of a song that never pauses."""
    sr: int


def fit_voice(recordings: list[Found], sr: int) -> VoiceFit:
    cuts = [cut for found in recordings for cut in found.cuts]
    sources = [number for number, found in enumerate(recordings) for _ in found.cuts]
    pictures = [picture(cut.clean, sr) for cut in cuts]
    order, akin = _by_typicality(cuts, pictures, sources)
    his = [k for k in order if akin[k]]
    # Each recording gives its best call before any gives a second.
    ranks = {k: [sources[j] for j in his[:place]].count(sources[k]) for place, k in enumerate(his)}
    taken: list[int] = []
    for k in sorted(his, key=ranks.__getitem__):
        room_s = _TAKES_S - sum(cuts[j].span.duration_s for j in taken)
        needed = ranks[k] == 0 or len(taken) < _LEAST_TAKES
        if len(taken) < _MOST_TAKES and (needed or cuts[k].span.duration_s <= room_s):
            taken.append(k)

    targets = [Target(cuts[k], sr) for k in his]
    onsets_s = [recordings[source].onsets_s for source in sorted({sources[k] for k in his})]
    measures = measure_calls([cuts[k] for k in his], onsets_s, sr)
    notes, notes_copy = _notes([cuts[k] for k in his], targets, sr, measures.pulse_hz)
    return VoiceFit(
        measures,
        [cuts[k] for k in taken],
        [sources[k] for k in taken],
        _copy(targets, [cuts[k].clean for k in taken], sr),
        notes,
        notes_copy,
        recordings[sources[his[0]]].unbroken,
        sr,
    )


def _notes(
    cuts: list[Cut], targets: list[Target], sr: int, pulse_hz: float | None
) -> tuple[Call, Copy]:
    """The match can't see pulses, so notes that lack his are kept only if they match far better."""
    notes, copy = _best(candidates(cuts, sr), targets, sr)
    if pulse_hz and not states_rate(notes, pulse_hz):
        pulsed, pulsed_copy = _best(pulsed_candidates(cuts, sr, pulse_hz), targets, sr)
        if copy.match < _FAR_BETTER * pulsed_copy.match:
            return pulsed, pulsed_copy
    return notes, copy


def _best(calls: Iterable[Call], targets: list[Target], sr: int) -> tuple[Call, Copy]:
    """A later call, or one of more notes, is taken only if it matches better."""
    copies = []
    for place, call in enumerate(calls):
        sounds = [Utterance(call, repeats).waveform(sr) for repeats, _ in call.variants()]
        copy = _copy(targets, sounds, sr)
        copies.append((copy.match - _BETTER * (place + len(call.notes)), call, copy))
        if copy.match > _SURE_MATCH:
            break
    return max(copies, key=lambda each: each[0])[1:]


def _by_typicality(
    cuts: list[Cut], pictures: list[Picture], sources: list[int]
) -> tuple[list[int], np.ndarray]:
    """The calls in order, by spectrum, length and clearance; and which are like the first."""
    from scipy.ndimage import uniform_filter1d

    # Smoothed over about half an octave, since males differ in pitch.
    spectra = abs(
        uniform_filter1d(np.array([each.power.sum(axis=1) for each in pictures]), 5, axis=1)
    )
    heights = np.maximum(db(spectra / spectra.max(axis=1, keepdims=True)) + _SHAPE_DB, 0)
    shared, either = (f(heights[:, None], heights).sum(axis=2) for f in (np.minimum, np.maximum))
    lengths = np.log([cut.span.duration_s for cut in cuts])
    ratios = np.exp(-abs(lengths[:, None] - lengths))
    votes = 1 / np.bincount(sources)[sources]  # each recording has one
    typical = (shared / either * ratios**0.5) @ votes / votes.sum()
    order = np.argsort(-typical - np.array([cut.span.clear_db for cut in cuts]) / _CLEAR_DB)
    # An ornament changes the spectrum a lot, and its strongest part little.
    amplitudes = np.sqrt(spectra / spectra.sum(axis=1, keepdims=True))
    akin = amplitudes @ amplitudes[order[0]] > _AKIN
    # Far longer calls are several that overlap, and far shorter ones are scraps, if most agree.
    usual = akin & (ratios[order[0]] > _USUAL_LENGTH)
    return order.tolist(), usual if usual.sum() >= 3 else akin


def _copy(targets: list[Target], sounds: list[np.ndarray], sr: int) -> Copy:
    pictures = [picture(y, sr) for y in sounds]
    matches = [[target.match(each) for each in pictures] for target in targets]
    scores = np.array([[match.score for match in row] for row in matches])
    nearest = int(scores[0].argmax())
    return Copy(float(scores.max(axis=1).mean()), sounds[nearest], matches[0][nearest])
