"""Calls in time. The bands give each one's start and end, since the net's answer outlasts it."""

import numpy as np

from ...agents.nets.recogniser import TICK_HZ, Recogniser
from ...agents.perception.ears import LEVEL_UNIT_DB
from ...audio.annotations import Detection
from ...audio.levels import to_db
from .listening import FRAME_TICKS, SMOOTH_TICKS, STEP_TICKS, Heard
from .network import SETTLE_TICKS

LEAST_SCORE = 0.3

_LISTED = 0.2  # the least support for a label that is somewhere in the minute
_TAKEN_UP = 0.2  # what the net's naming another of those present counts for
_NEPERS = np.float32(LEVEL_UNIT_DB * np.log(10) / 10)  # of power, in a level of 1
_ABOVE_QUIET_DB, _BELOW_PEAK_DB = 6.0, 20.0
_BRIDGE_S, _SHORTEST_S = 0.1, 0.025
_ANSWER_TICKS = round(0.25 * TICK_HZ)
_UNBROKEN_TICKS = round(3 * TICK_HZ)


def detect(heard: Heard, recogniser: Recogniser, support: np.ndarray) -> list[Detection]:
    """`support` is (steps, labels): how surely each label is somewhere in the second around.

    That is too long to tell one call from its neighbours, and the net can't name two species at
    once. So a call needs some of each, though the net may be taken up with another.
    """
    found = []
    outputs, own = heard.outputs[:, :-1], heard.piece.own
    weights = np.sqrt(np.maximum(heard.outputs[:, -1], 0)) * (1 - outputs[:, -1]).clip(0.01, 1) ** 2
    listed = support.any(axis=0)
    for number in np.flatnonzero(listed & bool(len(outputs))):
        low_hz, high_hz = recogniser.ranges_hz[number].tolist()
        centres_hz = recogniser.ear.centres_hz
        levels = heard.levels[:, (low_hz <= centres_hz) & (centres_hz <= high_hz)]
        output = np.interp(np.arange(len(levels)), heard.ticks, outputs[:, number])
        answers = np.maximum(outputs[:, number], _TAKEN_UP * outputs[:, :-1] @ listed)
        for start, stop in _stretches(_sounding(levels, output)[own]) + SETTLE_TICKS:
            frames = slice(
                *np.searchsorted(heard.ticks, [start + FRAME_TICKS, stop + _ANSWER_TICKS])
            )
            answer = weights[frames] @ answers[frames] / max(weights[frames].sum(), 1e-30)
            first, last = (
                (start - SETTLE_TICKS) // STEP_TICKS,
                (stop - 1 - SETTLE_TICKS) // STEP_TICKS,
            )
            around = max(support[first : last + 1, number].mean(), _LISTED)
            score = float(np.sqrt(around * np.clip(answer, 0, 1)))
            if score >= LEAST_SCORE:
                late = heard.piece.first_tick - own.start
                start_s, end_s = int(start + late) / TICK_HZ, int(stop + late) / TICK_HZ
                label = recogniser.labels[number]
                found.append(Detection(start_s, end_s, label, score, low_hz, high_hz))
    return found


def joined(detections: list[Detection]) -> list[Detection]:
    """In order of time, with calls that were cut at the edge of a piece made whole."""
    whole: list[Detection] = []
    for call in sorted(detections, key=lambda call: (call.label, call.start_s)):
        if whole and whole[-1].label == call.label and call.start_s - whole[-1].end_s < _BRIDGE_S:
            last = whole.pop()
            call = last._replace(end_s=call.end_s, score=max(last.score, call.score))
        whole.append(call)
    return sorted(call for call in whole if call.end_s - call.start_s >= _SHORTEST_S)


def _sounding(levels: np.ndarray, output: np.ndarray) -> np.ndarray:
    """Where a label's bands stand out; or, in a chorus that never pauses, where it is named."""
    from scipy.ndimage import maximum_filter1d, uniform_filter1d

    power = 1 + np.exp(levels * _NEPERS).sum(axis=1)
    level_db = to_db(uniform_filter1d(power, SMOOTH_TICKS, mode="nearest"))
    loud = level_db > np.quantile(level_db, 0.1) + _ABOVE_QUIET_DB
    loud &= level_db > maximum_filter1d(level_db, round(TICK_HZ)) - _BELOW_PEAK_DB
    return loud | ((output > 0.5) & ~maximum_filter1d(loud, 2 * _UNBROKEN_TICKS))


def _stretches(sounding: np.ndarray) -> np.ndarray:
    """(stretches, start or stop), across short gaps."""
    ticks = np.flatnonzero(sounding)
    gaps = np.flatnonzero(np.diff(ticks) > _BRIDGE_S * TICK_HZ)
    return np.c_[np.r_[ticks[:1], ticks[gaps + 1]], np.r_[ticks[gaps], ticks[-1:]] + 1]
