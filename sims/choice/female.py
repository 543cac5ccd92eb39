"""A female for any male, whose preferences are what her own ears make of his calls."""

import math
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from ...agents.behaviours.built_in.rhythm import READINGS_PER_PULSE
from ...agents.traits import usual_value
from ...audio import Ear, Utterance
from ...audio.calls import Call
from ...audio.propagation import REFERENCE_M
from ...audio.pulses import amplitude_of, pulse_rate
from ...core.errors import InputError
from ...envs import load_scenario
from ...envs.build.sound_bank import ear_of
from ...envs.config.saving import toml_value
from .audition import audition
from .staging import stage

# All of these are modelling choices.
_RATES_HZ = 50 * 2 ** np.arange(6)  # of activation; each divides the next, and the usual tick
_FASTEST_PULSE_HZ = _RATES_HZ[-1] / READINGS_PER_PULSE  # a faster one is heard as pitch
_SEARCHED_HZ, _PLAIN_DEPTH = (10, 40, 160), 0.1  # if his waveform shows no pulses that she hears
_IN_BAND = 0.2  # of his power is left out at each end of her band
_MARGIN_OCT, _SKIRT_DB = 0.05, 40  # her tuning is flat a little beyond that, and falls in an octave
_BROAD_OCT = 0.8
_SOUNDING = 0.03  # of his peak power; under this is a gap, by her `fade_db`
_AGREE, _SAME_OCT = 0.6, 0.4  # this share of his calls must have a pulse rate this near the median
_WIDTHS_OCT = {"pitch": 0.3, "pulse": 0.4, "length": 0.4}
_LENIENT_OCT = 1.5
_BETWEEN = {"pitch": 0.02, "pulse": 0.04, "length": 0.1, "rate": 0.1}  # females' SD over their mean
_UNITS = {"pitch": "hz", "pulse": "hz", "length": "s", "rate": "hz"}
_SHORTEST, _SHALLOWEST = 0.5, 0.25  # of his usual length and depth, that she still accepts
_FORGETS_DB = 3.0  # in one cycle of a choice test, as a túngara female does
_SPEED_M_PER_S = 0.4


def female_lines(male: str | Path) -> list[str]:
    """The species file of a female for this male: a species file, or a built-in species."""
    cast = {"animals.males.species": str(male), "animals.males.count": 1}
    scenario = load_scenario("chorus", cast)
    his = scenario.animals["males"]
    if not his.call:
        raise InputError(f"{male}: it has no call for a female to prefer")
    call_s = float(np.median([his.call.duration_s(form) for form, _ in his.call.variants()]))
    period_s = max(usual_value(his.period_s), call_s)
    unbroken = period_s == call_s

    ear = ear_of(scenario.world)
    heard = [Utterance(his.call, form).bands(ear) for form, _ in his.call.variants()]
    pauses_s = [_pause_s(each, ear) for each in heard]
    pause_s = float(np.median(pauses_s))
    tuning = _tuning(heard, ear)
    ears = {"threshold_db": 30, "tuning": tuning}
    attention = {
        "bridge_s": round(min(max(usual_value(his.attention.bridge_s), 1.25 * pause_s), 10), 3),
        "background_s": 1000 if unbroken else max(3, round(5 * call_s)),  # lest he fade into it
    }
    for guess_hz in (*filter(None, [_pulse_hz(his.call)]), *_SEARCHED_HZ, 0):
        if not guess_hz:  # only length is left to tell his tempo by, so a slow call must stay whole
            slow_s = min(2.2 * max(pauses_s), (period_s - call_s) / 2, 10)
            attention["bridge_s"] = round(max(attention["bridge_s"], slow_s), 3)
            attention["fade_db"] = 25
        her = {"ears": ears, "attention": attention, "activation_hz": _activation_hz(guess_hz)}
        depth = {"pulse_depth": _PLAIN_DEPTH} if guess_hz in _SEARCHED_HZ else {}
        calls, gain_db = _heard(male, her | {"parameters": {"best_pulse_hz": guess_hz} | depth})
        if len(pulsed := _alike_in_pulses(calls)) >= _AGREE * len(calls):
            break
    measures = {"pitch": calls["pitch_hz"]} | ({"pulse": pulsed["pulse_hz"]} if guess_hz else {})
    if not unbroken:
        measures["length"] = calls["length_s"]

    lines = [
        f"description = {toml_value(f'A female for {Path(male).stem}')}",
        "# Her best values are what her ears measure in his calls. The rest is assumed: a",
        "# recording of a male says nothing of how choosy females are, or of how they differ.",
        'behaviour = "chooser"',
        f"activation_hz = {her['activation_hz']}"
        + "  # to follow his pulses" * ("pulse" in measures),
        'reflexes = ["flee"]',
        *_table("ears", ears),
        *_table("attention", attention),
        "",
        "[parameters]",
    ]
    # Her tuning draws any sound toward her band, so a narrow one needs a narrow preference.
    band_oct = math.log2(tuning[2][0] / tuning[1][0])
    widths_oct = _WIDTHS_OCT | {"pitch": min(round(band_oct / 3, 2), _WIDTHS_OCT["pitch"])}
    if guess_hz:  # pulses tell his tempo, and in a chorus she seldom hears a call whole
        widths_oct["length"] = _LENIENT_OCT
    for name, values in measures.items():
        lines += [_best(name, _middle(values)), f"{name}_width_oct = {widths_oct[name]}"]
    if not unbroken:
        lines.append(_best("rate", 2 / period_s) + "  # twice his, so the faster caller wins")
    if "pulse" in measures:
        lines.append(f"pulse_depth = {max(_SHALLOWEST * np.median(pulsed['_depth']), 0.03):.2g}")
    peak_db = usual_value(his.level_db) + gain_db
    return [
        *lines,
        f"shortest_s = {min(_SHORTEST * np.quantile(calls['_weighted_s'], 0.2), 0.1):.2g}",
        "respond_db = 50",
        f"expect_db = {min(max(peak_db, 0), 140):.0f}  # his peak at 0.5 m",
        f"forget_db_per_s = {_FORGETS_DB / max(min(period_s, 2), 1, 2 * call_s):.2g}",
        f"bout_m = {min(max(_SPEED_M_PER_S * period_s, 0.8), 1.4):.2g}",
        *(_table("q10", his.q10.model_dump()) if his.q10 else ()),
        *_table("body", {"gait": "hop", "speed_m_per_s": _SPEED_M_PER_S}),
    ]


def _alike_in_pulses(calls: np.ndarray) -> np.ndarray:
    pulsed = calls[calls["pulse_hz"] > 0]
    octaves = np.log2(pulsed["pulse_hz"])
    return pulsed[abs(octaves - np.median(octaves)) < _SAME_OCT] if len(pulsed) else pulsed


def _middle(values: np.ndarray) -> float:
    """Between the quartiles, which is steadier than the median if his calls are of two kinds."""
    return float(np.sqrt(np.prod(np.quantile(values, [0.25, 0.75]))))


def _table(name: str, values: dict[str, Any]) -> list[str]:
    return ["", f"[{name}]", *(f"{key} = {toml_value(value)}" for key, value in values.items())]


def _best(name: str, value: float) -> str:
    mean, sd = float(f"{value:.3g}"), float(f"{_BETWEEN[name] * value:.2g}")
    return f"best_{name}_{_UNITS[name]} = {{ mean = {mean:g}, sd = {sd:g} }}"


def _activation_hz(pulse_hz: float) -> int:
    return int(_RATES_HZ[np.searchsorted(_RATES_HZ[:-1], READINGS_PER_PULSE * pulse_hz)])


def _pause_s(heard: np.ndarray, ear: Ear) -> float:
    """The longest gap within a call of (ticks, bands)."""
    power = heard.sum(axis=1)
    sounding = np.flatnonzero(power > _SOUNDING * power.max())
    return float(np.diff(sounding).max(initial=0) / ear.tick_hz)


def _tuning(heard: list[np.ndarray], ear: Ear) -> list[list[int]]:
    """An audiogram that is best where his power is."""
    power = np.sum([each.sum(axis=0) / each.sum() for each in heard], axis=0)
    octaves = np.log2(ear.centres_hz)
    edges = np.r_[octaves, 2 * octaves[-1] - octaves[-2]] - (octaves[1] - octaves[0]) / 2
    low, high = np.interp(
        [_IN_BAND, 1 - _IN_BAND], np.r_[0, np.cumsum(power) / np.sum(power)], edges
    )
    # A broad call fills her band at any pitch, and its centre stays put, unless she hears beyond.
    margin = np.clip(high - low - _BROAD_OCT, _MARGIN_OCT, 1)
    low, high = low - margin, high + margin
    points = (low - 1, _SKIRT_DB), (low, 0), (high, 0), (high + 1, _SKIRT_DB)
    return [[max(round(2**octave), 10), db] for octave, db in points]


def _pulse_hz(call: Call) -> float:
    """Roughly where to listen for pulses, or 0."""
    stated = [
        note for note in call.notes.values() if (note.pulse_hz or math.inf) <= _FASTEST_PULSE_HZ
    ]
    if stated:
        return max(stated, key=lambda note: note.duration_s).pulse_hz or 0.0
    sr = 44_100
    amplitudes = (
        amplitude_of(Utterance(call, form).waveform(sr), sr) for form, _ in call.variants()
    )
    rates = sorted(filter(None, (pulse_rate(each, _FASTEST_PULSE_HZ) for each in amplitudes)))
    return rates[len(rates) // 2] if rates else 0.0


def _heard(male: str | Path, her: dict[str, Any]) -> tuple[np.ndarray, float]:
    """Her measures of his calls in a choice test, and their peak at 0.5 m over his `level_db`."""
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        file = Path(scratch, "female.toml")
        her = her | {"behaviour": "chooser"}
        file.write_text("\n".join(f"{key} = {toml_value(value)}" for key, value in her.items()))
        arena = stage((male, male), {"animals.females.species": file}, Path(scratch)).scenario
        calls = audition(arena, "a").calls
    if not len(calls):
        raise InputError(f"{male}: a female could pick no call of his out of the background")
    # Leave out fragments, and the pieces of a long call but for its last.
    calls = calls[calls["_level_db"] > calls["_level_db"].max() - 10]
    speaker, listener = arena.speakers["a"], arena.animals["females"]
    distance_m = np.linalg.norm(np.subtract(speaker.position_m or 0, listener.positions_m or 0))
    peak_db = np.median(calls["_level_db"]) + 20 * math.log10(distance_m / REFERENCE_M)
    whole = calls[calls["_whole"]] if calls["_whole"].any() else calls
    return whole, float(peak_db - usual_value(speaker.level_db))
