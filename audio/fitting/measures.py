"""What a listener would know a caller by."""

from dataclasses import dataclass

import numpy as np

from ..levels import to_power
from ..pulses import ENVELOPE_HZ, amplitude_of, pulse_rate, usual_rate
from .cleaning import Cut
from .notes import FASTEST_PULSE_HZ
from .spectra import spectrogram

_BAND_SHARE, _BAND_MARGIN = 0.03, 1.12  # of the energy, left out at each end; and the room added
_EDGE_DB, _PAUSE_DB = -25.0, -15.0


@dataclass(frozen=True)
class CallMeasures:
    """Each is the median over his calls."""

    frequency_hz: float
    """The peak of a call's spectrum."""
    band_hz: tuple[float, float]
    """The range that holds nearly all its energy, with a margin for other males."""
    pulse_hz: float | None
    """Pulses a second within a call, if most calls have regular ones."""
    duration_s: float
    """From where a call first comes within 25 dB of its peak to where it last does."""
    pause_s: float
    """The longest silence within a call."""
    period_s: float | None
    """From call to call. None if no recording has two."""
    jitter: float | None
    """The spread of that period, as a share of it. None with under four periods."""
    calls: int
    """How many were found."""


def measure_calls(cuts: list[Cut], onsets_s: list[list[float]], sr: int) -> CallMeasures:
    """`onsets_s` has a list for each recording."""
    peaks_hz, lows_hz, highs_hz, lengths_s, pauses_s, rates_hz = [], [], [], [], [], []
    for cut in cuts:
        power, hz = spectrogram(cut.clean, sr, 0.04)
        spectrum = power.sum(axis=1)
        low_hz, high_hz = np.interp(
            [_BAND_SHARE, 1 - _BAND_SHARE], spectrum.cumsum() / spectrum.sum(), hz
        )
        peaks_hz.append(hz[spectrum.argmax()])
        lows_hz.append(low_hz)
        highs_hz.append(high_hz)
        amplitude = amplitude_of(cut.clean, sr)
        sounding = np.flatnonzero(amplitude**2 >= amplitude.max() ** 2 * to_power(_EDGE_DB))
        amplitude = amplitude[sounding[0] : sounding[-1] + 1]
        loud = np.flatnonzero(amplitude**2 >= amplitude.max() ** 2 * to_power(_PAUSE_DB))
        pauses_s.append(np.diff(loud).max(initial=0) / ENVELOPE_HZ)
        lengths_s.append(len(amplitude) / ENVELOPE_HZ)
        rates_hz.append(pulse_rate(amplitude, min(FASTEST_PULSE_HZ, peaks_hz[-1] / 5)))
    pulse_hz = usual_rate(rates_hz)
    periods_s = np.concatenate([np.diff(each) for each in onsets_s])
    period_s = float(np.median(periods_s)) if len(periods_s) else None
    ratios = periods_s / (period_s or 1)
    # As an SD, but from the median deviation, since pauses between bouts are no jitter.
    spread = 1.48 * float(np.median(abs(ratios - 1))) if len(ratios) > 3 else None
    return CallMeasures(
        _rounded(np.median(peaks_hz)),
        (
            _rounded(max(np.median(lows_hz) / _BAND_MARGIN, 20)),
            _rounded(max(np.median(highs_hz) * _BAND_MARGIN, 40)),
        ),
        pulse_hz and _rounded(pulse_hz),
        _rounded(np.median(lengths_s)),
        _rounded(np.median(pauses_s)),
        period_s and _rounded(period_s),
        spread,
        sum(map(len, onsets_s)),
    )


def _rounded(value: float | np.floating) -> float:
    return float(f"{value:.3g}")
