"""Which sample rate holds a sound, and how a sound too high for people is played to them."""

import math
from dataclasses import dataclass

import numpy as np

from .levels import to_power
from .sounds import Recording, Sound

USUAL_RATES = (44_100, 96_000, 192_000, 384_000, 768_000)
KEPT_SHARE, LOST_SHARE = 0.42, 0.46  # of its rate: the mixer keeps all below one, half at the other
AUDIBLE_HZ = 16_000.0  # for most adults, and for a video's codec

_WINDOW_S = 0.01
_LOUD_DB = -20.0  # moments fainter than this, beside the loudest, don't count
_MOST_SAMPLES = 4_000_000


def top_hz(sound: Sound) -> float:
    """How high a sound goes: the frequency that halves its power, at its highest loud moments.

    So a high note counts, though a low one is louder; faint harmonics and hiss don't.
    """
    sr = sound.sr if isinstance(sound, Recording) else USUAL_RATES[-1]
    y, size = sound.waveform(sr), round(_WINDOW_S * sr)
    moments = np.pad(y, (0, -len(y) % size)).reshape(-1, size)
    power = np.einsum("ij,ij->i", moments, moments)
    loud = np.flatnonzero(power >= power.max() * to_power(_LOUD_DB))
    loud = loud[:: math.ceil(len(loud) * size / _MOST_SAMPLES)]
    below = np.cumsum(abs(np.fft.rfft(moments[loud] * np.hanning(size))) ** 2, axis=1)
    return float(np.quantile((below < below[:, -1:] / 2).sum(axis=1), 0.97)) * sr / size


def rate_for(highest_hz: float) -> int:
    """The lowest of the usual rates at which the mixer keeps a frequency."""
    return next((sr for sr in USUAL_RATES if highest_hz <= KEPT_SHARE * sr), USUAL_RATES[-1])


def octaves_too_high(highest_hz: float) -> int:
    return math.ceil(math.log2(max(highest_hz / AUDIBLE_HZ, 1)))


@dataclass(frozen=True)
class Lowered(Sound):
    """A sound some octaves lower, with its timing as it was."""

    sound: Sound
    octaves: int

    @property
    def duration_s(self) -> float:
        return self.sound.duration_s

    def waveform(self, sr: int, tempo: float = 1.0) -> np.ndarray:
        return self.sound.waveform(sr << self.octaves, tempo * 2**self.octaves)
