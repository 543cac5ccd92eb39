"""Telling rain from calls by its timing, whatever it falls on.

Brief drops at random times are shot noise: the spectrum of a band's envelope is flat, until it
falls away at the rate at which one drop fades. Long notes, pulses, a beat or bouts all bend it. The
tolerances are modelling choices.
"""

import functools

import numpy as np

from ...agents.nets.recogniser import BANDS, TICK_HZ

_SEGMENT_TICKS = round(2 * TICK_HZ)  # less can't show it
_EDGES_HZ = np.array([1, 2, 3, 4, 5.5, 7.5, 10, 14, 20, 28, 40, 56])
_EDGES = (_EDGES_HZ * _SEGMENT_TICKS / TICK_HZ).astype(int)
_WIDTHS, _WIDTHS_HZ = np.diff(_EDGES), np.diff(_EDGES_HZ)
_SLOW = 7  # of the rates between those
_SLOWEST_FADE_HZ = 10.0
_ALLOWED_DB = 0.7  # beside what chance gives
_MISFIT, _MISFIT_IN_RAIN = 2.0, 5.0  # mean squares, in units of both
_MOSTLY, _IN_DOUBT = 0.5, 0.5
_THREE_BANDS = np.clip(np.arange(BANDS)[:, None] + [-1, 0, 1], 0, BANDS - 1)  # for a median


def pattering(envelopes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """How surely each of (bands, ticks) roots of amplitude holds only rain, or steady noise.

    `weights` says how much is heard in each. Unless most of that is like rain there is doubt, since
    a brief call at odd times is shot noise too.
    """
    if envelopes.shape[1] < _SEGMENT_TICKS:
        return np.zeros(len(envelopes), np.float32)
    misfits = _misfits(envelopes * envelopes)
    if weights @ (misfits < _MISFIT) > _MOSTLY * weights.sum():
        return (misfits < _MISFIT_IN_RAIN).astype(np.float32)
    return (misfits < _MISFIT) * np.float32(_IN_DOUBT)


def _misfits(envelopes: np.ndarray) -> np.ndarray:
    from scipy.fft import rfft

    length_s = envelopes.shape[1] / TICK_HZ
    spare, count = envelopes.shape[1] - _SEGMENT_TICKS, -(-envelopes.shape[1] // _SEGMENT_TICKS)
    starts = [k * spare // max(count - 1, 1) for k in range(count)]
    spectra = rfft([envelopes[:, start : start + _SEGMENT_TICKS] for start in starts])
    power = (abs(spectra[..., : _EDGES[-1]]) ** 2).sum(axis=0)
    found_db = 10 * np.log10(np.add.reduceat(power, _EDGES[:-1], 1) / _WIDTHS + 1e-30)
    variances = _ALLOWED_DB**2 + (10 / np.log(10)) ** 2 / (length_s * _WIDTHS_HZ)
    trust = 1 / variances[:_SLOW]
    errors = found_db[:, None, :_SLOW] - _fades_db()
    errors -= (errors @ trust / trust.sum())[..., None]
    # How it falls at faster rates depends on the drops and on the band, but it never rises.
    rises = np.maximum(found_db - np.minimum.accumulate(found_db, axis=1), 0)[:, _SLOW:]
    misfits = (errors**2 @ trust).min(axis=1) + rises**2 @ (1 / (variances[_SLOW:] + variances[1]))
    return np.sort(misfits[_THREE_BANDS])[:, 1] / _SLOW


@functools.cache
def _fades_db() -> np.ndarray:
    """(fades, slow rates): the spectra of drops that fade slowly or fast."""
    rates_hz = np.sqrt(_EDGES_HZ[:-1] * _EDGES_HZ[1:])[:_SLOW]
    return -10 * np.log10(1 + (rates_hz / np.geomspace(_SLOWEST_FADE_HZ, 100, 8)[:, None]) ** 2)
