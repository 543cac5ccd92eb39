"""What reflection does to a sound's bands.

Interference can change by 20 dB within one band. So each band's loss is weighted by what that
band gets of the caller's own spectrum, and a pure tone loses what it does in the waveform.
A sweep is in a band at one moment and only leaks into it at the next, with another loss. So a band
is carried in `LAYERS`: its own sound, what leaks from the band above, and from the one below.
"""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .ear import Ear
from .levels import to_power
from .propagation import Medium, reflected_path_m
from .sounds import Sound

LAYERS = 3

_LEAKING = 2.0  # a band is taken to hold its neighbour's sound when that has this much more power
_BINS_PER_OCTAVE = 192
_CHUNK = 1 << 15  # samples of a spectrum
_FLOOR = 1e-9  # of a sound's power, spread evenly, so that no band is empty


class Spectrum(NamedTuple):
    """The share of some sounds' power that lies below each frequency."""

    hz: np.ndarray
    below: np.ndarray


def spectrum_of(sounds: Sequence[Sound], sr: int) -> Spectrum:
    power = np.zeros(_CHUNK // 2 + 1)
    for sound in sounds:
        y = sound.waveform(sr)
        for first in range(0, len(y), _CHUNK):
            power += abs(np.fft.rfft(y[first : first + _CHUNK], _CHUNK)) ** 2
    hz = (np.arange(len(power)) + 0.5) * sr / _CHUNK
    return Spectrum(hz, np.cumsum(power) / max(power.sum(), 1e-300))


def layered(power: np.ndarray) -> np.ndarray:
    """(moments, bands) as (moments, layers, bands). At any moment, a band is in one layer."""
    around = np.pad(power, ((0, 0), (1, 1)))
    layers = np.argmax([_LEAKING * power, around[:, 2:], around[:, :-2]], axis=0)
    return power[:, None] * (layers[:, None] == np.arange(LAYERS)[:, None])


def binned(
    ear: Ear, spectrum: Spectrum | None, pitch: float = 1.0, pitch_sd: float = 0.0
) -> np.ndarray:
    """(frequencies,): the shares of a spectrum at some pitch, or else of pink noise."""
    from scipy.ndimage import gaussian_filter1d

    edges_hz, hz, _ = _grid(ear)
    if spectrum is None:
        return np.full(len(hz), 1 / len(hz))
    below = np.interp(edges_hz[1:-1], spectrum.hz * pitch, spectrum.below)
    shares = np.diff(below, prepend=0, append=1) + _FLOOR / len(hz)
    return gaussian_filter1d(shares, 1e-3 + _BINS_PER_OCTAVE * math.log2(1 + pitch_sd))


def band_weights(ear: Ear, shares: np.ndarray) -> np.ndarray:
    """(frequencies, layers, bands): what each gets of a `binned` spectrum."""
    return _grid(ear)[2] * shares[:, None, None]


def kept_in_layers(
    ear: Ear, kept: np.ndarray, shares: np.ndarray, energy: np.ndarray | None
) -> np.ndarray:
    """(distances, layers, bands), from (distances, frequencies) and a `binned` spectrum.

    A call's moments fall into layers only roughly as its frequencies do. Given the (layers, bands)
    of its `energy`, each band is scaled so that the whole call loses what its spectrum says.
    """
    weights = band_weights(ear, shares)
    arriving, sent = np.tensordot(kept, weights, 1), weights.sum(axis=0)
    layers = arriving / sent
    if energy is None:
        return layers
    energy = energy + 1e-30
    rough = (layers * energy).sum(axis=1) / energy.sum(axis=0)
    return layers * (arriving.sum(axis=1) / sent.sum(axis=0) / np.maximum(rough, 1e-30))[:, None]


def kept_of(
    sound: Sound, medium: Medium, ear: Ear, distance_m: float, source_m: float, listener_m: float
) -> np.ndarray:
    """(bands,): the share of a sound that arrives, apart from spreading."""
    if not medium.reflects(source_m):
        return to_power(-medium.loss_db(distance_m, ear.centres_hz)[0])
    weights = band_weights(ear, binned(ear, spectrum_of([sound], ear.sr))).sum(axis=1)
    kept = to_power(-medium.loss_db(distance_m, _grid(ear)[1], source_m, listener_m)[0])
    return np.average(np.broadcast_to(kept[:, None], weights.shape), 0, weights)


def prompt_shares(
    medium: Medium, ear: Ear, distance_m: np.ndarray, source_m: float, listener_m: float
) -> np.ndarray:
    """(distances, frequencies) of `Medium.prompt`, for `band_weights`.

    Each stands for the distances and frequencies around it, so a ripple too fine for those is
    averaged, and not sampled by chance.
    """
    edges_hz, hz, _ = _grid(ear)
    distance_m = distance_m[:, None]
    lag_m = reflected_path_m(distance_m, source_m, listener_m) - distance_m
    step_m = np.gradient(lag_m, axis=0) if len(lag_m) > 1 else 0.0
    steps = np.hypot(medium.wavenumbers(hz) * step_m, medium.wavenumbers(np.diff(edges_hz)) * lag_m)
    return medium.prompt(distance_m, hz, source_m, listener_m, steps / math.sqrt(12))


@functools.lru_cache(8)
def _grid(ear: Ear) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The edges and middles of narrow bins, and the ear's response to each."""
    low_hz, high_hz = ear.low_hz / 2, 2 * ear.high_hz
    bins = math.ceil(_BINS_PER_OCTAVE * math.log2(high_hz / low_hz))
    edges_hz = np.geomspace(low_hz, high_hz, bins + 1)
    hz = np.sqrt(edges_hz[1:] * edges_hz[:-1])
    response = ear.tone_response(hz)
    return edges_hz, hz, layered(response) + _FLOOR * response[:, None]
