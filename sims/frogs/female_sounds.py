"""Synthetic sounds for the female to learn from: túngara calls of many shapes, and other sounds.

The ranges are modelling choices, wide enough to take in real males. No recording is used, and no
other built-in species.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...audio import Ear, Note, to_power
from ...audio.synthesis import synthesize

_MOST_CHUCKS = 7
_LONGEST_S = 1.3
_FORMANT_OCTAVES = 0.35

Rng = np.random.Generator


class Example(NamedTuple):
    """A sound whose loudest tick, or its whine's, has a power of 1."""

    power: np.ndarray  # (ticks, bands)
    whine: bool = False  # it starts with one
    chucks_s: tuple[float, ...] = ()  # the middle of each that follows the whine


def draw_examples(rng: Rng, ear: Ear, count: int) -> tuple[list[Example], list[Example]]:
    """`count` calls, and about twice as many other sounds."""
    calls, foils = [], []
    for _ in range(count):
        whine = _whine(rng)
        y, chucks_s = _with_chucks(rng, ear, whine, _draw_chucks(rng))
        power = _power(ear, y)
        peak = power[: round(0.8 * whine["duration_s"] * ear.tick_hz)].sum(axis=1).max()
        calls.append(Example(power / peak, True, chucks_s))
        if rng.random() < 0.5:
            foils.append(Example(_power(ear, y[::-1]) / peak))
        for make in rng.choice(np.array(_FOILS), rng.integers(1, 3)):
            y = make(rng, ear)
            if y.any():
                power = _power(ear, y)
                foils.append(Example(power / power.sum(axis=1).max()))
    return calls, foils


def _by_ratio(rng: Rng, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def _sound(ear: Ear, note: dict[str, Any]) -> np.ndarray:
    return synthesize(Note(**note), ear.sr, 1.0, 1.0)


def _power(ear: Ear, y: np.ndarray) -> np.ndarray:
    y = np.pad(y[: round(_LONGEST_S * ear.sr)], (0, round(ear.ringing_s * ear.sr)))
    return ear.power(y, ear.sr, exact=True)


def _draw_chucks(rng: Rng) -> int:
    return min(int(rng.geometric(0.33)) - 1, _MOST_CHUCKS)


def _envelope(rng: Rng) -> list[tuple[float, float]]:
    """A rise to an early peak and a long fall, with ripples."""
    shares = np.linspace(0, 1, rng.integers(12, 30))
    peak = rng.uniform(0.02, 0.25)
    fall_db = rng.uniform(6, 26) * (np.maximum(shares - peak, 0) / (1 - peak)) ** rng.uniform(
        0.7, 2
    )
    rise_db = rng.uniform(0, 12) * np.maximum(1 - shares / peak, 0)
    ripple_db = rng.normal(0, rng.uniform(0, 3), len(shares))
    return list(zip(shares, to_power(ripple_db - fall_db - rise_db) ** 0.5, strict=True))


def _whine(rng: Rng) -> dict[str, Any]:
    size, duration_s = _by_ratio(rng, 0.88, 1.14), _by_ratio(rng, 0.26, 0.46)
    upper_db = rng.uniform(-30, -10) + rng.normal(0, 4, 5) - rng.uniform(0, 3) * np.arange(5)
    return {
        "duration_s": duration_s,
        "pitch_hz": size * rng.uniform(850, 1050),
        "end_hz": size * rng.uniform(380, 470),
        "time_constant_s": duration_s * _by_ratio(rng, 0.28, 0.65),
        "harmonics": [1, *to_power(np.minimum(upper_db, -5)) ** 0.5],
        "attack_s": _by_ratio(rng, 0.004, 0.03),
        "decay_s": _by_ratio(rng, 0.005, 0.05),
        "envelope": _envelope(rng),
    }


def _flickering_overtones(rng: Rng) -> dict[str, Any]:
    """The keys that leave only a whine's upper harmonics, which come and go but are no chuck."""
    shares = np.linspace(0, 1, rng.integers(10, 24))
    levels_db = rng.normal(0, 6, len(shares)) - rng.uniform(0, 20) * shares
    return {
        "harmonics": [0, 0, *rng.uniform(0.1, 1, 4)],
        "envelope": list(zip(shares, to_power(levels_db) ** 0.5, strict=True)),
        "level_db": rng.uniform(-26, -10),
    }


def _chuck(rng: Rng) -> dict[str, Any]:
    pitch_hz, duration_s = _by_ratio(rng, 180, 290), rng.uniform(0.026, 0.055)
    octaves = np.log2(pitch_hz * np.arange(1, 17) / _by_ratio(rng, 2000, 3100))
    skirt = to_power(rng.uniform(-28, -10)) ** 0.5
    harmonics = np.exp(-0.5 * (octaves / _FORMANT_OCTAVES) ** 2) + skirt * (octaves < 0)
    return {
        "duration_s": duration_s,
        "pitch_hz": pitch_hz,
        "harmonics": (harmonics * to_power(rng.normal(0, 3, 16)) ** 0.5).tolist(),
        "attack_s": duration_s * rng.uniform(0.1, 0.5),
        "decay_s": duration_s * rng.uniform(0.2, 0.6),
    }


def _with_chucks(
    rng: Rng, ear: Ear, note: dict[str, Any], count: int
) -> tuple[np.ndarray, tuple[float, ...]]:
    """A note and then chucks, and the middle of each. The note's last pitch may hum on."""
    first, chuck = _sound(ear, note), _chuck(rng)
    gap_s = rng.uniform(0.003, 0.012) if rng.random() < 0.4 else rng.uniform(0.012, 0.05)
    step_s = max(chuck["duration_s"] + gap_s, 0.042)
    starts_s = note["duration_s"] + rng.uniform(-0.02, 0.04) + step_s * np.arange(count)
    end_s = max([note["duration_s"], *(starts_s + chuck["duration_s"])]) + rng.uniform(0.001, 0.04)
    y = np.zeros(round(end_s * ear.sr), np.float32)
    y[: len(first)] = first
    loudest = abs(first).max()
    if "noise" not in note and rng.random() < 0.6:
        y[: len(first)] += _sound(ear, note | _flickering_overtones(rng))
    if count:
        samples, level_db, later_db = _sound(ear, chuck), rng.uniform(-9, 5), rng.uniform(-7, 2)
        for number, start_s in enumerate(starts_s):
            gain = to_power(level_db + later_db * (number > 0) + rng.normal(0, 1)) ** 0.5
            place = y[round(start_s * ear.sr) :][: len(samples)]
            place += samples[: len(place)] * (gain * loudest / (2**0.5 * samples.std()))
    if count and "end_hz" in note and rng.random() < 0.5:
        hum = {"duration_s": end_s - note["duration_s"] + 0.02, "harmonics": note["harmonics"]}
        samples = _sound(ear, hum | {"pitch_hz": note["end_hz"] * rng.uniform(1, 1.2)})
        y[-len(samples) :] += samples * to_power(rng.uniform(-26, -10)) ** 0.5
    if rng.random() < 0.5:  # what a microphone adds, and an editor cuts out with the call
        hiss = _sound(ear, {"duration_s": len(y) / ear.sr} | _noise(rng))
        y += hiss[: len(y)] * to_power(rng.uniform(-40, -14)) ** 0.5
    return y, tuple((starts_s + chuck["duration_s"] / 2).tolist())


def _noise(rng: Rng) -> dict[str, Any]:
    """The keys that make a note noise, with a random spectrum."""
    hz = np.geomspace(100, 9000, 9)
    levels_db = np.cumsum(rng.normal(rng.uniform(-3, 0), rng.uniform(0, 10), len(hz)))
    if rng.random() < 0.3:
        levels_db = -rng.uniform(10, 40) * abs(np.log2(hz / _by_ratio(rng, 400, 1200)))
    spectrum = zip(hz, np.maximum(levels_db - levels_db.max(), -100), strict=True)
    return {"pitch_hz": 100, "noise": 1, "noise_spectrum": list(spectrum)}


def _unlike_whine(rng: Rng, ear: Ear) -> np.ndarray:
    """A whine's envelope, and perhaps its chucks, on a sound that doesn't fall as a whine does."""
    whine = _whine(rng)
    high_hz, low_hz = whine["pitch_hz"], whine["end_hz"]
    steady_hz, shift = _by_ratio(rng, 300, 1300), _by_ratio(rng, 1.8, 4) ** rng.choice([-0.9, 1])
    changes = [
        _noise(rng),
        _noise(rng),
        {"random_pitch_s": _by_ratio(rng, 0.004, 0.03)},
        {"pitch_hz": steady_hz, "end_hz": steady_hz * rng.uniform(0.88, 1.2)},
        {"pitch_hz": low_hz, "end_hz": high_hz},
        {"pitch_hz": high_hz * shift, "end_hz": low_hz * shift},
    ]
    note = whine | changes[rng.integers(len(changes))]
    return _with_chucks(rng, ear, note, _draw_chucks(rng) * (rng.random() < 0.5))[0]


def _chucks_alone(rng: Rng, ear: Ear) -> np.ndarray:
    chuck = np.pad(_sound(ear, _chuck(rng)), (0, round(rng.uniform(0.003, 0.05) * ear.sr)))
    return np.tile(chuck, int(rng.integers(1, _MOST_CHUCKS + 1)))


def _any_note(rng: Rng) -> dict[str, Any]:
    duration_s = _by_ratio(rng, 0.03, 1.2)
    if rng.random() < 0.35:
        note = _noise(rng)
    else:
        pitch_hz = _by_ratio(rng, 90, 3500)
        count = int(np.clip(rng.uniform(1500, 5000) / pitch_hz, 1, 16))
        levels_db = np.cumsum(rng.normal(0, 7, count))
        # Only a brief note may fall far: a long one might be a whine.
        end_hz = pitch_hz * 2 ** rng.uniform(-1.2 if duration_s < 0.07 else -0.2, 0.6)
        note = {"pitch_hz": pitch_hz, "end_hz": end_hz if rng.random() < 0.6 else pitch_hz}
        note["harmonics"] = (to_power(levels_db - levels_db.max()) ** 0.5).tolist()
    if rng.random() < 0.5:
        note |= {"pulse_hz": _by_ratio(rng, 6, 120), "pulse_duty": rng.uniform(0.25, 1)}
        note |= {"pulse_depth": min(rng.uniform(0.5, 1.5), 1), "pulse_sweep": rng.normal(0, 0.2)}
    ramps = {key: duration_s * _by_ratio(rng, 0.01, 0.6) for key in ("attack_s", "decay_s")}
    return note | ramps | {"duration_s": duration_s}


def _other_animal(rng: Rng, ear: Ear) -> np.ndarray:
    """Peeps, croaks, trills and rasps, perhaps repeated, and perhaps over a hiss."""
    note = _sound(ear, _any_note(rng))
    y = np.tile(
        np.pad(note, (0, round(_by_ratio(rng, 0.01, 0.3) * ear.sr))), int(rng.integers(1, 5))
    )
    y = y[: round(_LONGEST_S * ear.sr)]
    if rng.random() < 0.4:
        hiss = _sound(ear, {"duration_s": len(y) / ear.sr} | _noise(rng))
        y += hiss[: len(y)] * to_power(rng.uniform(-30, 0)) ** 0.5
    return y


_FOILS: list[Callable[[Rng, Ear], np.ndarray]] = [
    *[_unlike_whine] * 4,
    *[_other_animal] * 5,
    _chucks_alone,
]
