"""The rate at which a sound pulses."""

import numpy as np

ENVELOPE_HZ = 4000  # the sample rate of an amplitude that is searched for pulses

_SLOWEST_HZ, _LEAST_PULSES = 3.0, 3.5
_SAME_RATE = 0.3  # the log of a ratio
_PIECES_S = 1.5, 0.5  # real pulses drift, so a longer sound is judged in pieces
_REGULAR = 0.3  # the ripple's correlation with itself, one pulse later
_LEAST_IN_LINE, _LINE = 10, 25.0  # pulses; and a height that one in 30 million of noise reaches
_SHALLOWEST = 0.08  # the RMS of the pulsing, as a share of the mean amplitude


def smooth(values: np.ndarray, samples: float) -> np.ndarray:
    """Through a Hann window of this whole length."""
    window = np.hanning(2 * max(round(samples / 2), 1) + 1)
    size = 1 << (len(values) + len(window)).bit_length()
    real = np.isrealobj(values)
    forth, back = (np.fft.rfft, np.fft.irfft) if real else (np.fft.fft, np.fft.ifft)
    whole = back(forth(values, size) * forth(window / window.sum(), size))
    return whole[len(window) // 2 :][: len(values)]


def amplitude_of(y: np.ndarray, sr: float) -> np.ndarray:
    """A real waveform's running RMS, at `ENVELOPE_HZ`."""
    energy = np.cumsum(np.square(y, dtype=float))
    edges = np.arange(0, len(y) + sr / ENVELOPE_HZ, sr / ENVELOPE_HZ)
    cells = np.diff(np.interp(edges, np.arange(len(y) + 1), np.r_[0, energy]))
    return np.sqrt(np.maximum(smooth(cells, 0.002 * ENVELOPE_HZ), 0) * ENVELOPE_HZ / sr)


def pulse_rate(amplitude: np.ndarray, fastest_hz: float) -> float | None:
    """Pulses a second, if they are regular and deep enough to hear."""
    for count in sorted({max(round(len(amplitude) / ENVELOPE_HZ / s), 1) for s in _PIECES_S}):
        pieces = np.array_split(amplitude, count)
        if rate := usual_rate([_steady_rate(piece, fastest_hz) for piece in pieces]):
            return rate
    return None


def usual_rate(rates: list[float | None]) -> float | None:
    """The middle one, if at least half are near it."""
    known = sorted(rate for rate in rates if rate)
    near = [rate for rate in known if abs(np.log(rate / known[(len(known) - 1) // 2])) < _SAME_RATE]
    return float(np.median(near)) if 2 * len(near) >= len(rates) else None


def _steady_rate(amplitude: np.ndarray, fastest_hz: float) -> float | None:
    sr = ENVELOPE_HZ
    slowest_hz = max(_SLOWEST_HZ, _LEAST_PULSES * sr / len(amplitude))
    trend = smooth(amplitude, 2 * sr / slowest_hz)
    trend *= amplitude @ trend / max(trend @ trend, 1e-30)
    ripple = amplitude - trend
    size = 2 ** int(np.log2(len(ripple)) + 4)
    hz, power = np.fft.rfftfreq(size, 1 / sr), abs(np.fft.rfft(ripple, size)) ** 2
    power *= hz <= fastest_hz  # or every second beat of something faster would pass for a pulse
    alike = np.fft.irfft(power)[: round(sr / slowest_hz) + 2]
    if alike[0] <= len(ripple) * (_SHALLOWEST * amplitude.mean()) ** 2:
        return None
    alike /= alike[0]
    lags = 1 + np.flatnonzero((alike[1:-1] > alike[:-2]) & (alike[1:-1] >= alike[2:]))
    # A peak counts by its height over the trough before it, so that a slow swell is no pulse.
    rises = np.array([alike[lag] - alike[lag // 3 : lag].min() for lag in lags])
    regular = (alike[lags] > _REGULAR) & (rises > 1.3 * _REGULAR)
    if not regular.any():
        return _line_hz(hz, power, len(ripple), amplitude.mean())
    lag = lags[np.argmax(regular & (rises > 0.7 * rises[regular].max()))]
    # The spectrum's peak is the sharper measure.
    return float(hz[np.argmax(power * (abs(hz * lag / sr - 1) < 0.15))])


def _line_hz(hz: np.ndarray, power: np.ndarray, samples: int, mean: float) -> float | None:
    """Many even pulses show as a line in the spectrum, even through echoes and neighbours."""
    peak = np.argmax(power * (hz > _LEAST_IN_LINE * ENVELOPE_HZ / samples))
    half = np.argmax(power * (abs(2 * hz / hz[peak] - 1) < 0.1)) if peak else 0
    around = power[round(peak / 1.5) : round(peak * 1.5) + 1]
    deep = np.sqrt(2 * power[peak]) / samples > _SHALLOWEST * mean
    if not (deep and power[peak] > _LINE * np.median(around)):
        return None
    return float(hz[half if power[half] > power[peak] / 2 else peak])
