"""Settings that are valid and are read, but won't do what was probably meant."""

from collections.abc import Iterator
from pathlib import Path

from ...agents.behaviours.oversights import oversights_of
from ...agents.traits import stated_values, usual_value
from .plugin_files import plugins_of
from .scenario import Scenario
from .schema import USUAL_TEMPERATURE_C
from .unused import idle_notes

_SILENCE_DB = -60  # a lower level is surely meant as none


def scenario_notes(scenario: Scenario) -> list[str]:
    """With those on settings that nothing reads."""
    kinds = _temperature_notes, _unit_notes, _lateness_notes, _range_notes, _plugin_notes
    return [note for kind in (*kinds, idle_notes) for note in kind(scenario)]


def _plugin_notes(scenario: Scenario) -> Iterator[str]:
    for kind in plugins_of(scenario).values():
        yield from oversights_of(kind)


def _unit_notes(scenario: Scenario) -> Iterator[str]:
    world = scenario.world
    if 0 < world.humidity_percent <= 1:
        share = world.humidity_percent
        yield f"world.humidity_percent: {share:g}% is nearly dry air; did you mean {100 * share:g}?"
    if world.noise_file and "noise_db" not in world.model_fields_set:
        yield (
            f"world.noise_file plays at a faint {world.noise_db:g} dB SPL, whatever its own level; "
            "set world.noise_db"
        )
    levels = {f"speakers.{n}.level_db": s.level_db for n, s in scenario.speakers.items() if s.file}
    for key, level in (levels | {"world.noise_db": world.noise_db}).items():
        if _SILENCE_DB < (db := max(stated_values(level))) < 0:
            yield f"{key}: {db:g} can't be heard; levels are in dB SPL, not dB below full scale"


def _range_notes(scenario: Scenario) -> Iterator[str]:
    for name, group in scenario.animals.items():
        key, ranges = "evolve", scenario.evolve.traits if name in scenario.task_groups else {}
        if group.life:
            key, ranges = f"animals.{name}.life", group.life.traits
        for trait, value, _ in (each for each in group.traits() if each[0] in ranges):
            low, high = ranges[trait]
            if not low <= (usual := usual_value(value)) <= high:
                yield (
                    f"{key}.traits.{trait}: {name} have {usual:g}, outside {low:g} to {high:g}, so "
                    "their offspring jump to its edge; widen the range, or give them a value in it"
                )


def _lateness_notes(scenario: Scenario) -> Iterator[str]:
    starts = {f"animals.{name}": group.start_s for name, group in scenario.animals.items()}
    starts |= {f"speakers.{name}": each.start_s for name, each in scenario.speakers.items()}
    times = {f"{key}.start_s": min(stated_values(start_s)) for key, start_s in starts.items()}
    for place, change in enumerate(scenario.interventions, 1):
        times[f"interventions[{place}].time_s"] = change.time_s
    if late := [key for key, time_s in times.items() if time_s >= scenario.run.seconds]:
        others = f" (and {len(late) - 1} more)" * (len(late) > 1)
        yield (
            f"{late[0]}{others}: {times[late[0]]:g} s never comes, since run.seconds is "
            f"{scenario.run.seconds:g}"
        )


def _temperature_notes(scenario: Scenario) -> Iterator[str]:
    temperature_c = scenario.world.temperature_c
    if temperature_c == USUAL_TEMPERATURE_C:
        return
    if any(speaker.present for speaker in scenario.speakers.values()):
        yield (
            "world.temperature_c changes neither what speakers play nor what choosers with no q10 "
            "prefer; to warm a speaker's call, raise its tempo"
        )
    for name, group in scenario.animals.items():
        if not group.q10 and (group.call or group.behaviour == "net"):
            yield (
                f"animals.{name}: {Path(group.species).stem} has no q10, so "
                f"{temperature_c:g} C changes the air but not the timing of its calls"
            )
