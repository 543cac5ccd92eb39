"""Defaults that follow from the rest of a scenario. What it states itself always holds."""

import math
from collections.abc import Collection, Iterator

from ...agents.behaviours.built_in.rhythm import FASTEST, READINGS_PER_PULSE
from ...agents.body.voice import HIGHEST_TONE_HZ, LOWEST_TONE_HZ
from ...agents.nets.brain import Brain
from ...agents.traits import stated_values, usual_value
from ...audio.calls import Call, Note
from ...core.settings import validate
from .scenario import Scenario
from .schema import Group, WorldSettings
from .tables import Table, merge, named_tables, nested

_MARGIN = 1.12  # around a note's frequency, as `voice` leaves around a real call's band
_FAINT_DB = 10  # below a call's loudest note

Setting = tuple[str, object]  # a dotted key, and its value


def retuned_groups(table: Table) -> list[str]:
    """Those that change their species' best pulse rate, and leave its `activation_hz` alone."""
    return [
        name
        for name, own in named_tables(table, "animals").items()
        if "activation_hz" not in own and _best_pulse_hz(own)
    ]


def with_defaults(table: Table, retuned: Collection[str], label: str) -> Scenario:
    """`table` has each group laid over its species."""
    scenario = validate(Scenario, _keeping_up(table), label)
    suited = [
        *_ranges(scenario),
        *_rates(scenario, retuned, table.get("world", {}).get("tick_hz", math.inf)),
    ]
    for key, value in suited:
        table = merge(table, nested(key, value))
    return validate(Scenario, _keeping_up(table), label) if suited else scenario


def _best_pulse_hz(group: Table) -> object:
    return isinstance(own := group.get("parameters"), dict) and own.get("best_pulse_hz")


def _keeping_up(table: Table) -> Table:
    """With a tick as fast as those who listen for a pulse rate."""
    rates_hz = [
        group["activation_hz"]
        for group in named_tables(table, "animals").values()
        if isinstance(group.get("activation_hz"), int | float) and _best_pulse_hz(group)
    ]
    if max(rates_hz, default=0) <= WorldSettings.model_fields["tick_hz"].default:
        return table
    return merge({"world": {"tick_hz": max(rates_hz)}}, table)


def follows_pulses(group: Group) -> bool:
    """Whether it reads its ears often enough to tell its best pulse rate from twice that."""
    best_hz = usual_value(group.parameters["best_pulse_hz"]) if group.reads("best_pulse_hz") else 0
    return 2 * best_hz <= FASTEST * usual_value(group.activation_hz)


def _rates(scenario: Scenario, retuned: Collection[str], tick_hz: float) -> Iterator[Setting]:
    """A listener's is doubled, so that it still divides the tick's, until she follows pulses."""
    for name, group in scenario.animals.items():
        is_free = name in retuned or "activation_hz" not in group.model_fields_set
        if is_free and not (group.recogniser or follows_pulses(group)):
            needed_hz = READINGS_PER_PULSE * usual_value(group.parameters["best_pulse_hz"])
            own_hz = usual_value(group.activation_hz)
            rate_hz = own_hz * 2 ** math.ceil(math.log2(needed_hz / own_hz))
            yield f"animals.{name}.activation_hz", min(rate_hz, tick_hz, 10_000)


def _ranges(scenario: Scenario) -> Iterator[Setting]:
    """The bands and the noise each widen to take in every species' call."""
    world, stated = scenario.world, scenario.world.model_fields_set
    low_hz, high_hz = _taking_in_calls(scenario, world.low_hz, world.high_hz)
    for end, hz in ("low_hz", low_hz), ("high_hz", high_hz):
        if end not in stated and hz != getattr(world, end) and _suits_brains(scenario, end, hz):
            yield f"world.{end}", hz
    if not stated & {"noise_hz", "noise_edges"} and not world.noise_file:
        noise_hz = _taking_in_calls(scenario, *world.noise_hz)
        yield from [("world.noise_hz", noise_hz)] * (noise_hz != world.noise_hz)


def _suits_brains(scenario: Scenario, end: str, hz: float) -> bool:
    """A saved brain's inputs are the bands that it was made for."""
    files = {name: group.brain.file for name, group in scenario.animals.items()}
    return all(Brain.load(file, name).extras.get(end) == hz for name, file in files.items() if file)


def _taking_in_calls(scenario: Scenario, low_hz: float, high_hz: float) -> tuple[float, float]:
    ends = [low_hz, high_hz]
    for source in *scenario.animals.values(), *scenario.speakers.values():
        if not (call := source.call):
            continue
        for pitch in stated_values(source.pitch):
            ends += [hz * pitch for hz in call.band_hz or ()]
            for hz in (hz * pitch for hz in _strongest_hz(call)):
                if LOWEST_TONE_HZ <= hz <= HIGHEST_TONE_HZ and not low_hz <= hz <= high_hz:
                    ends += [hz / _MARGIN, hz * _MARGIN]
    return (
        min(low_hz, max(math.floor(min(ends)), LOWEST_TONE_HZ)),
        max(high_hz, min(math.ceil(max(ends)), HIGHEST_TONE_HZ)),
    )


def _strongest_hz(call: Call) -> list[float]:
    """Along each loud note of a call that states no band."""
    notes = [] if call.band_hz else call.notes.values()
    least_db = max((note.level_db for note in notes), default=0) - _FAINT_DB
    return [hz for note in notes if note.level_db >= least_db for hz in _peaks_hz(note)]


def _peaks_hz(note: Note) -> list[float]:
    if note.noise_spectrum and (note.noise or 0) > 0.5:
        return [max(note.noise_spectrum, key=lambda point: point[1])[0]]
    curve = note.pitch_hz if isinstance(note.pitch_hz, tuple) else [(0, note.pitch_hz)]
    harmonic = 1 + note.harmonics.index(max(note.harmonics))
    return [harmonic * hz for _, hz in (*curve, (1, note.end_hz)) if hz]
