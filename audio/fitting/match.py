"""How well one sound copies a real call."""

from typing import NamedTuple

import numpy as np

from ..levels import to_power
from .cleaning import Cut
from .spectra import HOP_S, db, in_bands

RANGE_DB = 40.0  # below the loudest, within which two sounds are compared

_STEPS = 12  # of time, across a call: real pulses drift against even ones
_MARGIN_S = 0.03


class Match(NamedTuple):
    """Each part runs from 0 to 1."""

    overlap: float
    """Of the two spectrograms' heights in dB: what they share, over what either has."""
    worst_db: float
    """The copy's mean level less the real one's, in the band where they differ most."""
    worst_hz: float
    delay_s: float
    """Where the copy starts in the real call."""

    @property
    def score(self) -> float:
        """No higher than its worst band allows, so that a missing band can't hide."""
        return min(self.overlap, max(1 - abs(self.worst_db) / RANGE_DB, 0))


class Picture(NamedTuple):
    """A sound's power in bands, with a margin of silence."""

    power: np.ndarray
    hz: np.ndarray


def picture(y: np.ndarray, sr: int) -> Picture:
    bands = in_bands(np.pad(y / max(abs(y).max(), 1e-30), round(_MARGIN_S * sr)), sr)
    return Picture(bands.power, bands.hz)


class Target:
    """A call as it was recorded. A copy is heard over the same background, at the same level."""

    def __init__(self, cut: Cut, sr: int) -> None:
        real, self._hz = picture(cut.raw, sr)
        clean = picture(cut.clean, sr).power
        self._real = real * abs(cut.raw).max() ** 2
        self._clean = clean * abs(cut.clean).max() ** 2
        self._behind = cut.behind[:, None]

    def match(self, copy: Picture) -> Match:
        from scipy.ndimage import uniform_filter1d

        frames, more = self._real.shape[1], copy.power.shape[1]
        his, its = (np.sqrt(power.sum(axis=0)) for power in (self._clean, copy.power))
        fits = np.correlate(his, its, "full")
        delay = int(fits.argmax()) - (more - 1)
        first, stop = min(delay, 0), max(frames, delay + more)
        real = np.pad(self._real, ((0, 0), (-first, stop - frames)))
        made = np.pad(copy.power, ((0, 0), (delay - first, stop - delay - more)))
        made *= self._clean.sum() / max(made.sum(), 1e-30)
        pair = [uniform_filter1d(x, max(frames // _STEPS, 3), axis=1) for x in (real, made)]
        # The background wavers, so only what is well above it counts.
        pair[0] = np.maximum(pair[0] - self._behind, 0)
        floor = np.maximum(2 * self._behind, pair[1].max() * to_power(-RANGE_DB))
        a, b = (np.maximum(db(x / floor), 0) for x in pair)
        overlap = np.minimum(a, b).sum() / max(np.maximum(a, b).sum(), 1e-30)
        means = [x.sum(axis=1) / frames for x in pair]
        floor = np.maximum(self._behind[:, 0], means[1].max() * to_power(-RANGE_DB))
        errors_db = db(np.maximum(means[1], floor) / np.maximum(means[0], floor))
        worst = abs(errors_db).argmax()
        return Match(float(overlap), float(errors_db[worst]), float(self._hz[worst]), delay * HOP_S)
