"""Getting sounds ready for playback: finding the calls in a recording, and their level."""

from pathlib import Path

import numpy as np

from ...agents.species import Species
from ...agents.traits import usual_value
from ...audio import Ear, Recording, to_power
from ...audio.synthesis import ramp
from ...core.errors import InputError
from ...envs.build.parameters import share_within

_WINDOW_S = 0.02  # over which a level is read, unless she reads her ears more often
_CARRIER_SHARE = 0.1  # of a sound's energy; with less, it is taken to have no carrier
_EDGE_DB = -30.0  # a call begins and ends this far below the loudest moment,
_ABOVE_FLOOR_DB = 8.0  # or else this far above the recording's background,
_HIGHEST_EDGE_DB = -12.0  # but no higher than this
_FLOOR_QUANTILE = 0.1
_OTHERS_DB = -10.0  # sounds this much fainter than the loudest are other animals'
_PAUSE_S = 0.25  # a shorter silence is within a call
_MARGIN_S = 0.02  # kept on each side of a call, and faded
_IN_BANDS_DB = -30.0


def peak_power(bands: np.ndarray, ear: Ear, listener: Species, tempo: float = 1.0) -> float:
    """The power by which a sound of (ticks, bands) is set: her loudest reading of its carrier.

    So adding chucks leaves the whine as loud as it was, and short pulses are as loud to her as
    long ones. A sound with next to no carrier, such as a chuck alone or another species' call, is
    set by its own loudest reading.
    """
    ornament_hz = listener.attention.ornament_hz
    inside = share_within(ear, *ornament_hz) if ornament_hz else np.zeros(ear.bands)
    outside = share_within(ear, *listener.carrier_hz) * (1 - inside)
    window_s = min(_WINDOW_S, 1 / usual_value(listener.activation_hz))
    played, ticks = np.arange(0, len(bands), tempo), np.arange(len(bands))
    carrier, ornament, whole = (
        _smoothed(np.interp(played, ticks, power), ear, window_s)
        for power in (bands @ outside, bands @ inside, bands.sum(axis=1))
    )
    carrier *= carrier > ornament
    power = carrier if carrier.sum() > _CARRIER_SHARE * whole.sum() else whole
    phases = min(max(1, round(window_s * ear.tick_hz)), len(power))  # at which she may read it
    return float(np.mean([power[phase::phases].max() for phase in range(phases)]))


def cut_calls(path: str | Path, ear: Ear, listener: Species) -> list[np.ndarray]:
    """The calls in a recording, as waveforms at `ear.sr` that all have the same `peak_power`."""
    y = Recording(path).waveform(ear.sr)
    bands = ear.power(y, ear.sr, exact=True)
    power = _smoothed(bands.sum(axis=1), ear)
    if power.max() < to_power(_IN_BANDS_DB):
        raise InputError(
            f"{path}: it has next to no sound from {ear.low_hz:g} to {ear.high_hz:g} Hz; "
            "set world.low_hz and world.high_hz to its range"
        )
    calls = []
    for first, stop in _spans(power, ear.tick_hz):
        start_s, end_s = first / ear.tick_hz - _MARGIN_S, stop / ear.tick_hz + _MARGIN_S
        samples = np.arange(round(start_s * ear.sr), round(end_s * ear.sr))
        call = np.where((samples >= 0) & (samples < len(y)), y.take(samples, mode="clip"), 0)
        call *= ramp(np.minimum(samples - samples[0], samples[-1] - samples) / ear.sr / _MARGIN_S)
        calls.append(call / peak_power(bands[first:stop], ear, listener) ** 0.5)
    return calls


def write_calls(path: Path, calls: list[np.ndarray], sr: int) -> list[list[float]]:
    """A sound file with one call after another. Returns the start and end of each."""
    import soundfile

    y, edges_s = np.concatenate(calls), np.cumsum([0, *map(len, calls)]) / sr
    soundfile.write(path, 0.9 * y / abs(y).max(), sr, "PCM_24")
    return np.c_[edges_s[:-1], edges_s[1:]].round(7).tolist()


def _smoothed(power: np.ndarray, ear: Ear, window_s: float = _WINDOW_S) -> np.ndarray:
    ticks = max(1, round(window_s * ear.tick_hz))
    return np.convolve(power, np.full(ticks, 1 / ticks))[(ticks - 1) // 2 :][: len(power)]


def _spans(power: np.ndarray, tick_hz: float) -> list[tuple[int, int]]:
    """Each call's first tick, and the tick after its last."""
    loudest = power.max()
    edge = loudest * to_power(_EDGE_DB)
    # Only a recording with a pause in it shows its background, and padding is no part of that.
    recorded = np.sort(power[power > loudest * 1e-9])
    floor = recorded[int(_FLOOR_QUANTILE * len(recorded))] * to_power(_ABOVE_FLOOR_DB)
    if np.searchsorted(recorded, floor) > _PAUSE_S * tick_hz:
        edge = np.clip(floor, edge, loudest * to_power(_HIGHEST_EDGE_DB))
    sounding = np.flatnonzero(power >= edge)
    runs = np.split(sounding, 1 + np.flatnonzero(np.diff(sounding) > _PAUSE_S * tick_hz))
    loud = [run for run in runs if power[run].max() >= loudest * to_power(_OTHERS_DB)]
    return [(int(run[0]), int(run[-1]) + 1) for run in loud]
