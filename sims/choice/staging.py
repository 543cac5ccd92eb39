"""From two stimuli and the user's settings to an arena that is ready for trials."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from ...agents.traits import usual_value
from ...audio import Sound, to_db
from ...audio.band_loss import kept_of
from ...audio.propagation import NEAREST_M, REFERENCE_M
from ...core.errors import InputError, suggest
from ...core.settings import Settings, validate
from ...envs import Scenario, load_scenario
from ...envs.build.groups import cohorts_of
from ...envs.build.outdoors import medium_of
from ...envs.build.sound_bank import ear_of, repertoires
from ...envs.checks.choosers import is_chooser, resolution_notes
from ...envs.config.notes import scenario_notes
from ...envs.config.schema import Speaker
from .stimuli import cut_calls, peak_power, write_calls

SPEAKERS = ("a", "b")
USUAL_PERIOD_S = 2.0
HOLD_S = 8.0
USUAL_LIMIT_S, FEWEST_PERIODS = 120.0, 15  # she moves only once for each call

_LONGEST_S = 3600  # of a trial
_GAP_S = 0.1  # between one speaker's call and the other's, beyond a gap that she would bridge
_PERIODS_HELD = 3  # at least, so that she has heard both, and timed them
_LEVEL_SAMPLES = 9  # of a species' calls, from which its level is set
_TABLES = ("a", "b", "both", "protocol", "animals", "world", "speakers")
_WAIT = "animals.females.body.wait_s"
_SET_BY_THE_TEST = {
    "run.seed": "--seed",
    "run.worlds": "--trials",
    "run.seconds": "protocol.limit_s",
    "animals.females.count": "--trials",
    **{f"speakers.{name}.start_s": "protocol.lag_s" for name in SPEAKERS},
}


class Playback(Settings):
    """How one stimulus is played: `a.KEY`, `b.KEY` or `both.KEY`. A speaker's keys work too."""

    level_db: float = Field(82.0, ge=0, le=130)
    """The loudest moment of the carrier (the whine), in dB SPL where the female starts."""
    period_s: float | None = Field(None, ge=0.01, le=600)
    """From one call to its next. By default 2 s, or long enough for the two not to overlap."""
    whole: bool = False
    """Play a recording as it is, with its own timing, instead of cutting out its calls."""


class Protocol(Settings):
    """What both stimuli share: `protocol.KEY`."""

    lag_s: float | None = Field(None, ge=-600, le=600)
    """B starts this long after A in every trial. By default they alternate evenly."""
    limit_s: float | None = Field(None, gt=0, le=_LONGEST_S)
    """The time from her release within which a female must choose. By default 120 s, or 15
    periods if that is longer."""


@dataclass(frozen=True)
class Stage:
    """An arena whose speakers have their sounds, levels and periods."""

    scenario: Scenario
    alternates: bool  # evenly, so that either may call first
    limit_s: float


def stage(
    stimuli: tuple[str | Path, str | Path], settings: Mapping[str, Any], scratch: Path
) -> Stage:
    """The scenario names files that this writes in the folder `scratch`."""
    protocol, playbacks, changes = _sorted(settings)
    arena = load_scenario("arena")
    base: dict[str, Any] = {"animals.females.again": False}
    for name, stimulus in zip(SPEAKERS, stimuli, strict=True):
        place = arena.speakers[name].position_m
        base[f"speakers.{name}"] = {_kind(stimulus): str(stimulus), "position_m": place}
    changes = base | changes | {f"speakers.{name}.period_s": 0 for name in SPEAKERS}
    draft = load_scenario("arena", changes)
    for note in *scenario_notes(draft), *resolution_notes(draft):
        warnings.warn(note, stacklevel=2)
    if draft.animals["females"].count != 1 or not draft.animals["females"].positions_m:
        raise InputError("animals.females.positions_m: a trial has one female; give one [[x, y]]")
    ear, listener = ear_of(draft.world), draft.animals["females"]
    if is_chooser(listener):  # whatever she expects, coming within reach is the test's criterion
        changes = {"animals.females.parameters.near_m": 1e6} | changes
    if listener.q10 and "world.temperature_c" not in changes:  # speakers play as if at hers
        changes = {"animals.females.q10.at_c": draft.world.temperature_c} | changes
    cuts = {
        name: cut_calls(recording, ear, listener)
        for name in SPEAKERS
        if (recording := draft.speakers[name].file)
        and not (playbacks[name].whole or draft.speakers[name].calls_s)
    }
    longest_s = {
        name: max(map(len, cuts[name])) / ear.sr if name in cuts else _longest_s(draft, name)
        for name in SPEAKERS
    }
    periods_s = _periods_s(playbacks, longest_s, _GAP_S + usual_value(listener.attention.bridge_s))
    grown_s = max((periods_s[name] for name in cuts if not playbacks[name].period_s), default=0)
    if grown_s > USUAL_PERIOD_S:
        warnings.warn(
            f"a call lasts {max(longest_s.values()):.3g} s, so the period is {grown_s:g} s to keep "
            "the two apart; cut one call out of a crowded recording, or set both.period_s",
            stacklevel=2,
        )
    for name, period_s in periods_s.items():
        calls = cuts.get(name, [])
        if calls:
            source = Path(draft.speakers[name].file or "")
            changes[f"speakers.{name}.file"] = file = scratch / f"{name}-{source.stem[:100]}.wav"
            changes[f"speakers.{name}.calls_s"] = write_calls(file, calls, ear.sr)
            if len(calls) > 1:
                warnings.warn(
                    f"{source.name}: playing its {len(calls)} calls at random, one every "
                    f"{period_s:g} s; {name}.whole=true plays it as it is",
                    stacklevel=2,
                )
        changes[f"speakers.{name}.period_s"] = period_s
    # Both come in part-way or neither does, so that they keep their lag.
    part_way = any(playback.whole for playback in playbacks.values())
    changes = {f"speakers.{name}.random_start": part_way for name in SPEAKERS} | changes
    timed = load_scenario("arena", changes)
    for name in SPEAKERS:
        changes[f"speakers.{name}.level_db"] = playbacks[name].level_db - _arriving_db(timed, name)
    period_s = min(periods_s.values())
    lag_s = period_s / 2 if protocol.lag_s is None else protocol.lag_s
    changes |= {"speakers.a.start_s": max(-lag_s, 0), "speakers.b.start_s": max(lag_s, 0)}
    # Letting go at any point of the cycle favours neither speaker for having called last.
    cycle_s = USUAL_PERIOD_S if part_way else max(periods_s.values())
    hold_s = max(HOLD_S, _PERIODS_HELD * cycle_s) + abs(lag_s)
    hold = {"low": hold_s, "high": hold_s + cycle_s}
    changes = {_WAIT: hold} | changes
    limit_s = protocol.limit_s or min(max(USUAL_LIMIT_S, FEWEST_PERIODS * period_s), _LONGEST_S)
    return Stage(load_scenario("arena", changes), protocol.lag_s is None, limit_s)


def _kind(stimulus: str | Path) -> str:
    """Which of a speaker's keys takes this stimulus."""
    path = Path(stimulus)
    named = not path.suffix and not path.is_file()
    return "species" if named or path.suffix.lower() == ".toml" else "file"


def _sorted(settings: Mapping[str, Any]) -> tuple[Protocol, dict[str, Playback], dict[str, Any]]:
    """The user's settings, as those of the protocol, of each playback, and of the scenario."""
    protocol, changes = {}, {}
    playbacks: dict[str, dict[str, Any]] = {name: {} for name in SPEAKERS}
    for key in sorted(settings, key=lambda key: not key.startswith("both.")):
        value = getattr(settings[key], "tolist", lambda key=key: settings[key])()
        short = key.removeprefix("speakers.")
        table, _, rest = (short if short.split(".")[0] in SPEAKERS else key).partition(".")
        if table == "protocol":
            protocol[rest] = value
        elif table in (*SPEAKERS, "both") and rest:
            for name in SPEAKERS if table == "both" else (table,):
                if rest.split(".")[0] in Playback.model_fields:
                    playbacks[name][rest] = value
                else:
                    changes[f"speakers.{name}.{rest}"] = value
        elif key in _SET_BY_THE_TEST or (table in _TABLES and rest):
            changes[key] = value
        elif table in (*Playback.model_fields, *Speaker.model_fields):
            raise InputError(f"{key}: say whose it is, as in a.{key}, b.{key} or both.{key}")
        else:
            raise InputError(f"{key}: give TABLE.KEY, as in a.pitch; {suggest(table, _TABLES)}")
    for key in changes.keys() & _SET_BY_THE_TEST.keys():
        raise InputError(f"{key}: the test sets this itself; use {_SET_BY_THE_TEST[key]}")
    played = {name: validate(Playback, table, name) for name, table in playbacks.items()}
    return validate(Protocol, protocol, "protocol"), played, changes


def _sounds(scenario: Scenario, name: str) -> list[Sound]:
    return repertoires([cohorts_of(scenario)[name]])[0]


def _longest_s(scenario: Scenario, name: str) -> float:
    slowest = cohorts_of(scenario)[name].extremes("tempo").min()
    return max(sound.duration_s for sound in _sounds(scenario, name)) / float(slowest)


def _periods_s(
    playbacks: Mapping[str, Playback], longest_s: Mapping[str, float], gap_s: float
) -> dict[str, float]:
    calls_s = [longest_s[name] for name in SPEAKERS if not playbacks[name].whole]
    usual_s = max(USUAL_PERIOD_S, round(2 * (max(calls_s, default=0) + gap_s), 1))
    periods_s = {}
    for name, playback in playbacks.items():
        periods_s[name] = playback.period_s or max(usual_s, longest_s[name])
        if periods_s[name] < longest_s[name]:
            raise InputError(
                f"{name}.period_s: {playback.period_s:g} s is shorter than its sound, which lasts "
                f"{longest_s[name]:.3g} s; lengthen it"
            )
    return periods_s


def _arriving_db(scenario: Scenario, name: str) -> float:
    """A speaker's level where the female starts, if its own `level_db` were 0."""
    female, ear = scenario.animals["females"], ear_of(scenario.world)
    speaker, medium = scenario.speakers[name], medium_of(scenario.world)
    heights_m = medium.raised([speaker.height_m, female.height_m])
    way_m = np.subtract(speaker.position_m or 0, female.positions_m or 0)
    distance_m = max(float(np.hypot(np.linalg.norm(way_m), np.ptp(heights_m))), NEAREST_M)
    sounds = _sounds(scenario, name)
    tempo = usual_value(scenario.speakers[name].tempo)
    picks = np.unique(np.linspace(0, len(sounds) - 1, _LEVEL_SAMPLES).astype(int))
    arriving = (
        sounds[i].bands(ear) * kept_of(sounds[i], medium, ear, distance_m, *heights_m)
        for i in picks
    )
    power = np.median([peak_power(bands, ear, female, tempo) for bands in arriving])
    return float(to_db(power * (REFERENCE_M / distance_m) ** 2))
