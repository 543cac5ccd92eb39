"""Which sound in a recording is the caller, and which frequencies are his.

He is the loudest peak of the spectrum that comes and goes, or that stays and pulses. Wind and
hiss have no peak, or only a low one without a pitch.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...core.errors import InputError
from ..levels import to_power
from ..pulses import ENVELOPE_HZ, amplitude_of, pulse_rate
from .spectra import Bands, db, spectrogram

LEAST_ABOVE_DB = 10.0  # the loudest call over the background, in its own band

_CALM_FRAMES = 6  # over which levels are averaged
_CLIP_S = 1.5  # a shorter recording may be all call
_QUIET_SHARE, _QUIET_SHARE_OF_CLIP = 0.2, 0.07  # of the time
# A band is judged by this much of its loudest time. More would drown a few calls in a long file.
_LOUD_SHARE, _LOUD_S = 0.04, (0.2, 1.2)
_PEAK_DB, _STEADY_PEAK_DB = 5.0, 10.0  # over the frequencies on either side
_WIND_HZ = 300.0  # lower sound must be much louder to be taken for the caller
_NEEDS_PITCH_HZ, _PITCH_DB = 700.0, 13.0  # a line's height over the frequencies around it
_GUST_RATIO, _EDGE_DB = 4.0, 8.0  # two octaves; and a step that a gust is too slow to make
_UNBROKEN_DB = 12.0  # a song whose level ranges over less than this has no pauses
_STEADY_DB, _FAINT_DB = 10.0, 25.0
_RIVAL = 20.0  # another sound is worth mentioning unless he has this many times its power
_REACH_FRAMES = 15  # his other notes lie this near to his loudest
_CORE_DB, _RANGE_DB = 10.0, 50.0  # below his peak: surely his, and too faint to tell
_GAP_BANDS = 7  # a narrower gap between two of his bands is his too
_RISE_DB, _OTHER_NOTE_DB = 2.0, 6.0


class Caller(NamedTuple):
    own: np.ndarray  # (bands,) how surely each is his, from 0 to 1
    background: np.ndarray  # (bands,) power for each Hz
    spectrum: np.ndarray  # (bands,) the same of all that sounds with him
    peak: int  # his loudest band
    unbroken: bool  # whether he never pauses
    others_hz: tuple[float, ...] = ()  # of sounds that might have been meant instead


def find_caller(
    y: np.ndarray, sr: int, bands: Bands, wanted: np.ndarray, marked: np.ndarray | None
) -> Caller:
    """Among the `wanted` bands. If any frames are `marked`, he is whatever fills those."""
    from scipy.ndimage import percentile_filter, uniform_filter1d

    power = uniform_filter1d(bands.power, _CALM_FRAMES, axis=1) + 1e-9 * bands.power.max()
    is_clip = len(y) < _CLIP_S * sr
    quiet = np.quantile(power, _QUIET_SHARE_OF_CLIP if is_clip else _QUIET_SHARE, axis=1)
    # What lies under a sound that never stops shows only at the frequencies beside it.
    beside = np.minimum(quiet, 2 * percentile_filter(quiet, 20, 21, mode="nearest"))
    if is_clip or (marked is not None and marked.mean() > 1 - _QUIET_SHARE):
        quiet = beside
    calm = wanted * above_wind(bands.hz)
    if marked is not None:
        elsewhere = power[:, ~marked].mean(axis=1) if marked.mean() < 1 - _QUIET_SHARE else quiet
        inside = power[:, marked].mean(axis=1)
        peak = int(np.argmax(np.maximum(inside - 2 * elsewhere, 0.001 * inside) * calm))
        sounding = marked & (power[peak] >= inside[peak] / 2)
        caller = _caller(power, quiet, peak, sounding, wanted)
        return _without_wind(caller, y, sr, bands, sounding)

    loud_s = np.clip(_LOUD_SHARE * len(y) / sr, *_LOUD_S)
    count = min(round(loud_s / bands.hop_s), power.shape[1])
    loud = to_power(db(np.partition(power, -count, axis=1)[:, -count:]).mean(axis=1))
    rises_db = db(power.max(axis=1) / quiet) * wanted
    changing = [
        (max(loud[band] - quiet[band], 1e-30) * calm[band], band, False)
        for band in _peaks(loud, _PEAK_DB)
        if rises_db[band] >= LEAST_ABOVE_DB
    ]
    steady = [
        (loud[band] * calm[band], band, True)
        for band in _peaks(quiet, _PEAK_DB)
        if wanted[band]
        and db(quiet[band] / beside[band]) > _STEADY_PEAK_DB - 3
        and db(loud[band] / quiet[band]) < _UNBROKEN_DB
        and bands.hz[band] > _WIND_HZ
    ]
    # A steady band is more often the background than what was aimed at, so it must be much louder
    # than a clear call. Without pulses it is a far chorus or a machine, and must be louder still.
    best = max(changing, default=None)
    if best and db(loud[best[1]] / quiet[best[1]]) > _UNBROKEN_DB:
        for place, (level, band, _) in enumerate(steady):
            behind_db = _STEADY_DB * (1 if _pulses(y, sr, bands.hz[band]) else 2)
            steady[place] = level * to_power(-behind_db), band, True
    ranked = sorted(changing + steady, reverse=True)
    for place, (_, peak, unbroken) in enumerate(ranked):
        sounding = power[peak] >= (quiet[peak] if unbroken else loud[peak] / 4)
        windy = bands.hz[peak] < _NEEDS_PITCH_HZ or _is_gust(y, sr, bands.hz, power, loud, peak)
        if windy and not _has_pitch(y, sr, bands, peak, sounding):
            continue
        if unbroken:
            caller = Caller(_hill(quiet, peak) * wanted, beside, quiet, peak, True)
        else:
            caller = _caller(power, quiet, peak, sounding, wanted)
            for band, frames in _along_sweep(power, loud, peak, sounding):
                if bands.hz[band] > _WIND_HZ and _has_pitch(y, sr, bands, band, frames):
                    more = _caller(power, quiet, band, frames, wanted).own
                    caller = caller._replace(own=np.maximum(caller.own, more))
            caller = _without_wind(caller, y, sr, bands, sounding)
            # A thump reaches the highest bands too, and there it looks like a faint call.
            his = caller.spectrum * caller.own * calm
            if his.max() > his[peak] * to_power(_CORE_DB):
                continue
        others = [
            float(bands.hz[band])
            for _, band, _ in ranked[place:]
            if caller.own[band] < 0.5 and loud[band] * calm[band] > loud[peak] / _RIVAL
        ]
        return caller._replace(others_hz=tuple(dict.fromkeys(others)))
    if rises_db.max() < LEAST_ABOVE_DB:
        raise InputError(
            f"no call stands out: the loudest sound is {int(rises_db.max())} dB above the "
            f"background, and {LEAST_ABOVE_DB:.0f} are needed"
        )
    raise InputError("all that stands out is a rumble, knock or hiss, such as wind or handling")


def above_wind(hz: np.ndarray) -> np.ndarray:
    """A weight on power that plays down the frequencies of wind."""
    return hz**4 / (hz**4 + _WIND_HZ**4)


def _peaks(spectrum: np.ndarray, height_db: float) -> Iterator[int]:
    """A spectrum may rise to its top end, but one that rises to its bottom end is wind's."""
    from scipy.signal import find_peaks

    yield from find_peaks(np.r_[db(spectrum), -np.inf], prominence=height_db)[0].tolist()


def _pulses(y: np.ndarray, sr: int, hz: float) -> bool:
    from scipy.signal import butter, sosfilt

    edges_hz = hz / 1.15, min(hz * 1.15, 0.499 * sr)
    middle = y[max(len(y) // 2 - 5 * sr, 0) :][: 10 * sr]
    band = sosfilt(butter(3, edges_hz, "bandpass", fs=sr, output="sos"), middle)
    return pulse_rate(amplitude_of(band, sr), min(hz / 8, ENVELOPE_HZ / 8)) is not None


def _is_gust(
    y: np.ndarray, sr: int, hz: np.ndarray, power: np.ndarray, loud: np.ndarray, peak: int
) -> bool:
    """Whether a sound is broad, and swells and fades with no edge or pulse."""
    broad = _around(loud, peak, _CORE_DB)
    if hz[broad][-1] < _GUST_RATIO * hz[broad][0]:
        return False
    level_db = db(power[broad].sum(axis=0))
    level_db = np.maximum(level_db, level_db.max() - 2 * _EDGE_DB)[_REACH_FRAMES:-_REACH_FRAMES]
    steps_db = abs(level_db[_CALM_FRAMES:] - level_db[:-_CALM_FRAMES])
    return len(steps_db) > 0 and steps_db.max() < _EDGE_DB and not _pulses(y, sr, hz[peak])


def _has_pitch(y: np.ndarray, sr: int, bands: Bands, peak: int, sounding: np.ndarray) -> bool:
    """Whether a line stands out near this band. A sweep shows in the shorter window."""
    from scipy.ndimage import median_filter

    frames = np.flatnonzero(sounding)
    centres = (frames[:: 1 + len(frames) // 60] * bands.hop_s * sr).astype(int)
    centre_hz, heights_db = bands.hz[peak], []
    for window_s in 0.04, 0.12:
        half = round(window_s * sr / 2)
        padded = np.pad(y, half)
        spectra = [
            spectrogram(padded[k : k + 2 * half], sr, window_s, window_s / 2) for k in centres
        ]
        hz = spectra[0][1]
        levels = db(np.array([power[hz < 2 * centre_hz + 500, 1] for power, _ in spectra]))
        around = round(2 * max(0.4 * centre_hz, 100) / hz[1]) | 1
        lines = levels - median_filter(levels, (1, around), mode="mirror")
        near = abs(hz[: levels.shape[1]] - centre_hz) < max(0.15 * centre_hz, 50)
        heights_db.append(np.median(lines[:, near].max(axis=1)))
    return bool(max(heights_db) > _PITCH_DB)


def _caller(
    power: np.ndarray, background: np.ndarray, peak: int, sounding: np.ndarray, wanted: np.ndarray
) -> Caller:
    """His bands are those that rise when his loudest does, or that hold a note next to it."""
    from scipy.ndimage import grey_closing, maximum_filter1d, uniform_filter1d

    during = np.median(power[:, sounding], axis=1)
    resting = np.median(power[:, power[peak] <= np.quantile(power[peak], 0.4)], axis=1)
    nearby = maximum_filter1d(power, 2 * _REACH_FRAMES + 1, axis=1)
    his = np.quantile(nearby[:, sounding], 0.7, axis=1)
    away = ~maximum_filter1d(sounding, 2 * _REACH_FRAMES + 1)
    if away.mean() > 0.1:
        usual = np.quantile(nearby[:, away], 0.7, axis=1)
    else:
        usual = 2 * np.median(power, axis=1)
    if during[peak] < 4 * resting[peak]:  # the recording is all call
        resting = background
    rises_db = np.maximum(db(during / resting), db(his / usual) - _OTHER_NOTE_DB)
    own = np.clip(rises_db / _RISE_DB - 1, 0, 1) * (his > his[peak] * to_power(-_RANGE_DB))
    own[_around(his, peak, _CORE_DB)] = 1
    own = grey_closing(own, _GAP_BANDS)
    own = np.maximum(own, uniform_filter1d(own, 3))
    lowest = min([peak, *_peaks(his, _RISE_DB)])
    own[: his[: lowest + 1].argmin()] = 0  # the slope of wind and rumble
    spectrum = np.maximum(power[:, sounding].mean(axis=1) - background, 0)
    return Caller(own * wanted, background, spectrum, peak, False)


def _along_sweep(
    power: np.ndarray, loud: np.ndarray, peak: int, sounding: np.ndarray
) -> Iterator[tuple[int, np.ndarray]]:
    """Bands that a slow sweep passes long before or after his loudest, and the frames of each."""
    from scipy.ndimage import binary_propagation, maximum_filter1d

    swept = _around(loud, peak, _CORE_DB)
    on = power[swept] >= loud[swept, None] / 4
    calling = binary_propagation(sounding, mask=on.any(axis=0))
    for band, frames in enumerate(on & calling, swept.start):
        near = maximum_filter1d(sounding, _REACH_FRAMES)
        if frames.any() and near[frames].mean() < 0.2:
            yield band, frames
            sounding = sounding | frames


def _without_wind(
    caller: Caller, y: np.ndarray, sr: int, bands: Bands, sounding: np.ndarray
) -> Caller:
    """Low sound that came with his calls is his only if it has a pitch, or is far fainter."""
    low = bands.hz < min(_WIND_HZ, bands.hz[caller.peak] / 2)
    kept = caller.spectrum * caller.own * low
    if kept.max() < caller.spectrum[caller.peak] * to_power(-_FAINT_DB):
        return caller
    if _has_pitch(y, sr, bands, int(kept.argmax()), sounding):
        return caller
    return caller._replace(own=caller.own * ~low)


def _around(spectrum: np.ndarray, peak: int, range_db: float) -> slice:
    """The unbroken bands that are nearly as loud as one."""
    weaker = np.flatnonzero(spectrum < spectrum[peak] * to_power(-range_db))
    below, above = weaker[weaker < peak], weaker[weaker > peak]
    return slice(below.max(initial=-1) + 1, above.min(initial=len(spectrum)))


def _hill(spectrum: np.ndarray, peak: int) -> np.ndarray:
    """The bands of a song that never stops: from its peak down to the valley on each side."""
    rising = np.diff(spectrum) > 0
    low = np.flatnonzero(~rising[:peak]).max(initial=-1) + 1
    high = peak + np.flatnonzero(rising[peak:]).min(initial=len(rising) - peak)
    return np.isin(np.arange(len(spectrum)), range(low, high + 1)).astype(float)
