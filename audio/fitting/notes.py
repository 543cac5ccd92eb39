"""From a run of like sounds to one note."""

from typing import Any, NamedTuple

import numpy as np

from ...core.errors import InputError
from ..levels import sounding_rms, to_db
from ..recordings import resample
from .envelope import fit_shape, pulse_rate
from .foreground import Foreground, smooth
from .pitch import fitted_pitch, follow_tone
from .segments import Run, alike

_ENVELOPE_HZ = 4000
_MOST_UNPULSED = 3  # more like sounds than this are pulses, unless each has a sweep of its own
_OWN_SWEEP = 0.03
_EDGE, _EDGE_IN_ECHO = 0.035, 0.12  # shares of the peak amplitude at which a note starts and ends


class Measured(NamedTuple):
    """A note's keys, less those that place it in a call."""

    keys: dict[str, Any]
    start_s: float
    level_db: float
    repeated: bool  # whether it is one of the run's sounds, rather than all of them


def measure_run(heard: Foreground, run: Run, opens_call: bool) -> Measured:
    if len(run) > 1 and _is_regular(run) and alike(heard, run[0], run[-1]):
        try:
            if repeated := _as_repeats(heard, run):
                return repeated
        except InputError:  # one pulse of a low trill is as brief as a knock
            if len(run) <= _MOST_UNPULSED:
                raise
    return _measure(heard, run[0].start_s, run[-1].end_s, _EDGE if opens_call else _EDGE_IN_ECHO)


def _as_repeats(heard: Foreground, run: Run) -> Measured | None:
    """One of the run's sounds, unless they are better taken for the pulses of one note."""
    loud = sorted(run, key=lambda sound: sound.peak)[len(run) * 2 // 3]
    one = _measure(heard, loud.start_s, loud.end_s, _EDGE_IN_ECHO)
    pitches_hz = np.atleast_2d(one.keys["pitch_hz"])[:, -1].tolist()
    pitches_hz.append(one.keys.get("end_hz", pitches_hz[0]))
    swept = max(pitches_hz) > (1 + _OWN_SWEEP) * min(pitches_hz)
    if len(run) <= _MOST_UNPULSED or swept or "pulse_hz" in one.keys:
        return one._replace(start_s=one.start_s - run.index(loud) * spacing_s(run), repeated=True)
    return None


def _is_regular(run: Run) -> bool:
    """Whether most of its sounds are of about one length, and evenly spaced."""

    def mostly_within(values: np.ndarray, reach: float) -> bool:
        return bool(np.mean(abs(np.log(values / np.median(values))) < reach) >= 0.7)

    lengths_s, centres_s = np.transpose([(sound.duration_s, sound.peak_s) for sound in run])
    return mostly_within(lengths_s, 0.45) and mostly_within(np.diff(centres_s), 0.2)


def spacing_s(run: Run) -> float:
    steps_s = np.diff([sound.peak_s for sound in run])
    return float(
        steps_s[abs(steps_s - np.quantile(steps_s, 0.5, method="lower")) < 0.2 * steps_s].mean()
    )


def _measure(heard: Foreground, start_s: float, end_s: float, edge: float) -> Measured:
    sr, span = heard.sr, heard.span(start_s, end_s)
    tone = follow_tone(heard, span)
    fundamental_hz = float(np.average(tone.line.hz, weights=tone.line.weights)) / tone.number
    # Harmonics beat at the fundamental, which is pitch and not loudness.
    power = smooth(abs(heard.clear[span]) ** 2, 2 * sr / fundamental_hz)
    fine = np.sqrt(np.maximum(resample(power, sr, _ENVELOPE_HZ), 0))
    pulse_hz = pulse_rate(fine, _ENVELOPE_HZ, fundamental_hz)
    calm_s = 0.1 / pulse_hz if pulse_hz else min((end_s - start_s) / 15, 0.015)
    power = smooth(fine, calm_s * _ENVELOPE_HZ) ** 2
    amplitude = np.sqrt(np.maximum(power - min(heard.floor, power.max() / 4), 0))
    # Calming spreads a sudden start or end outward, so the fine envelope must pass the edge too.
    inside = np.minimum(amplitude, fine) >= edge * amplitude.max()
    shape = fit_shape(amplitude, inside, _ENVELOPE_HZ, pulse_hz, 2 / fundamental_hz)
    line = tone.line._replace(
        times_s=tone.line.times_s - shape.start_s, hz=tone.line.hz / tone.number
    )
    pitch = fitted_pitch(line, shape.keys["duration_s"])
    keys = {"duration_s": 0} | pitch | {"harmonics": tone.harmonics} | shape.keys
    level_db = float(to_db(sounding_rms(amplitude, _ENVELOPE_HZ) ** 2))
    return Measured(keys, span.start / sr + shape.start_s, level_db, False)
