"""Which frequencies a recogniser should hear, from where its recordings' calls are.

Every constant is a modelling choice.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from statistics import median_high, median_low

import numpy as np

from ...agents.nets.recogniser import NONE, TICK_HZ
from ...audio.ear import HIGHEST_HZ, LOWEST_HZ, Ear
from ...audio.levels import to_db
from ...audio.recordings import sample_rate
from ...core.errors import InputError
from .labels import Entry
from .listening import read_power

USUAL_HZ = (125.0, 8000.0)  # of frogs and birds: kept wherever it holds the calls

_FLAT_SHARE = 0.4  # of the sample rate: recorders and codecs leave lower sound alone
_BANDS_AN_OCTAVE = 6
_MOST_RECORDINGS = 7  # of one label
_STRETCH_TICKS = round(20 * TICK_HZ)
_MOST_STRETCHES = 30  # of a recording with no marks
_WINDY_HZ, _TONAL_DB = 250.0, 12.0  # lower sound must be this much of a peak, or it may be wind
_ULTRASOUND_HZ, _ULTRASONIC_SR, _FAINTER_DB = 20_000.0, 100_000, 30.0


def ear_range(entries: Sequence[Entry], each: Callable = map) -> tuple[float, float]:
    """The lowest and highest band. `each` maps a function over the recordings."""
    by_label = defaultdict(list)
    for entry in entries:
        for label in set(entry.labels) - {NONE}:
            by_label[label].append(entry)
    asked = [
        (label, entry)
        for label, own in sorted(by_label.items())
        for entry in own[:: math.ceil(len(own) / _MOST_RECORDINGS)]
    ]
    rates, pitches = defaultdict[str, list](list), defaultdict[str, list](list)
    for (label, _), (sr, found) in zip(asked, each(lambda a: _survey(*a), asked), strict=True):
        rates[label] += [sr] * bool(sr)
        pitches[label] += [found] * bool(found)
    best_rates = [max(own) for own in rates.values() if own] or [math.inf]
    # Most of a label's recordings must agree, since any one may hold a louder stranger.
    spans = [np.transpose(own).tolist() for own in pitches.values() if own]
    lowest = min((median_high(lows) for lows, _ in spans), default=math.inf)
    highest = max((median_low(highs) for _, highs in spans), default=0.0)
    low_hz, high_hz = USUAL_HZ
    if lowest < 1.2 * low_hz or highest > 1.1 * high_hz:
        low_hz, high_hz = lowest / 3, max(2 * highest, min(8 * highest, high_hz))
        # A world's bands stay within human hearing, and so should a recogniser's if they can.
        low_hz = max(low_hz, 20.0 if lowest > 25 else LOWEST_HZ)
        high_hz = min(high_hz, _ULTRASOUND_HZ if highest < 16_000 else HIGHEST_HZ)
    # Bands that only some labels' recordings reach would tell the recorders apart, not the calls.
    high_hz = min(high_hz, max(_FLAT_SHARE * min(best_rates), 1.5 * highest), max(best_rates) / 2)
    return float(f"{max(min(low_hz, high_hz / 4), LOWEST_HZ):.3g}"), float(f"{high_hz:.3g}")


def _survey(label: str, entry: Entry) -> tuple[int, tuple[float, float] | None]:
    """A recording's sample rate, and its calls' lowest and highest pitch if any stand out."""
    try:
        sr = sample_rate(entry.path)
        top_hz = min(0.45 * sr, HIGHEST_HZ)
        ear = Ear(round(_BANDS_AN_OCTAVE * math.log2(top_hz / LOWEST_HZ)), LOWEST_HZ, top_hz)
        calls_db = np.max([*_calls_db(label, entry, ear), np.full(ear.bands, -np.inf)], axis=0)
    except InputError:  # it is named when it is listened to
        return 0, None
    if np.isinf(calls_db).all():
        return sr, None
    # The loudest sound may be an insect's above a frog, or a bird's below a bat. High rates are
    # used only for ultrasound.
    hz, found = ear.centres_hz, [calls_db.argmax()]
    around_db = np.pad(calls_db, 1, constant_values=-np.inf)
    rivals = calls_db >= np.maximum(around_db[:-2], around_db[2:])
    rivals &= calls_db > calls_db.max() - _FAINTER_DB
    usual = (USUAL_HZ[0] < hz) & (hz < USUAL_HZ[1])
    for zone in usual, (hz > _ULTRASOUND_HZ) & (sr > _ULTRASONIC_SR):
        if (rivals & zone).any():
            found.append(np.where(rivals & zone, calls_db, -np.inf).argmax())
    return sr, (hz[min(found)], hz[max(found)])


def _calls_db(label: str, entry: Entry, ear: Ear) -> Iterator[np.ndarray]:
    """For each stretch, the level of each band's loud moments, or -inf if noise could give it."""
    from scipy.signal import find_peaks

    # Noise wanders less in a band that is wide enough to average it within a tick.
    chance_db = 5 + 12 / np.sqrt(np.maximum(ear.centres_hz / _BANDS_AN_OCTAVE / TICK_HZ, 1))
    first = 0
    for power in itertools.islice(_stretches(entry, ear), None if entry.marks else _MOST_STRETCHES):
        marked = np.full(len(power), not entry.marks)
        for start_s, end_s, name in entry.marks or ():
            start, stop = (max(round(s * TICK_HZ) - first, 0) for s in (start_s, end_s))
            marked[start : stop + 1] |= name == label and stop > 0
        first += len(power)
        if marked.any():
            loud_db = to_db(np.quantile(power[marked], 0.99, axis=0))
            tonal = np.zeros(ear.bands, bool)
            tonal[find_peaks(loud_db, prominence=_TONAL_DB, wlen=2 * _BANDS_AN_OCTAVE)[0]] = True
            stands_out = loud_db > to_db(np.quantile(power, 0.25, axis=0)) + chance_db
            yield np.where(stands_out & (tonal | (ear.centres_hz > _WINDY_HZ)), loud_db, -np.inf)


def _stretches(entry: Entry, ear: Ear) -> Iterator[np.ndarray]:
    held: list[np.ndarray] = []
    for block in read_power(entry.path, ear):
        if sum(map(len, held)) >= _STRETCH_TICKS:
            yield np.concatenate(held)
            held = []
        held.append(block)
    yield np.concatenate(held)
