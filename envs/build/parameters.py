"""A scenario as the tables that the tick reads."""

import math
from collections.abc import Collection

import numpy as np

from ...agents.body.actions import ACTIONS
from ...agents.nets.growth import LINK, anatomy_of
from ...agents.nets.layout import lay_out
from ...agents.perception.ears import CARRIER, LISTEN, ORNAMENT, UNHEARD_DB
from ...agents.perception.senses import SENSES
from ...audio.ear import Ear
from ...audio.frames import SILENT
from ...core.errors import InputError
from ...core.lanes import aligned_zeros, padded
from ..config.scenario import Scenario
from ..config.schema import Group, Speaker
from ..engine.state import (
    CONTROLS,
    GAITS,
    GROUP,
    MAX_FOODS,
    NO_LANDMARK,
    SETUP,
    Mind,
    under_perch_m,
)
from .groups import Cohort, name_key
from .outdoors import medium_of, tabulated_m


def setup_table(scenario: Scenario, ear: Ear, replays: bool) -> np.ndarray:
    world, task = scenario.world, scenario.task
    groups = scenario.animals.values()
    animals = sum(group.count for group in groups)
    real = animals + len(scenario.speakers)
    motor_ticks = max(1, round(world.tick_hz / world.motor_hz))
    rows_m = tabulated_m(scenario)
    values = {
        "animals": animals,
        "replayed": real,
        "sources": real * (2 if replays else 1),
        "landmarks": sum(speaker.landmark for speaker in scenario.speakers.values()),
        "recognisers": sum(group.count for group in groups if group.recogniser),
        "bands": world.bands,
        "motor_ticks": motor_ticks,
        "tick_s": 1 / world.tick_hz,
        "motor_s": motor_ticks / world.tick_hz,
        "width_m": world.size_m[0],
        "height_m": world.size_m[1],
        "bank_m": world.bank_m if world.ground == "water" else math.inf,
        "food_m": scenario.food.radius_m,
        "food_share": scenario.food.find_share,
        "food_kinds": len(scenario.food.sizes),
        "food_sizes": np.resize(scenario.food.sizes, MAX_FOODS),
        "food_width": scenario.food.size_width,
        "first_band_hz": ear.centres_hz[0],
        "octaves_per_band": np.ptp(np.log2(ear.centres_hz)) / max(world.bands - 1, 1),
        "ticks_per_m": world.tick_hz / medium_of(world).speed_m_per_s,
        "rows_per_root_m": (len(rows_m) - 1) / math.sqrt(rows_m[-1]),
        "last_row": len(rows_m) - 1,
        "predators": any(group.predator for group in groups),
        "triggers": any(speaker.trigger is not None for speaker in scenario.speakers.values()),
        "cues": len(task.cues),
        "cue_s": task.cue_s or math.inf,
        "yes_or_no": bool(task.yes_to),
        "pools_max": task.pool == "max",
    }
    setup = np.zeros(1, SETUP)
    for name, value in values.items():
        setup[name] = value
    for index, speaker in enumerate(scenario.speakers.values()):
        setup["landmark_cues"][0, index] = (speaker.cue or 0) if speaker.landmark else NO_LANDMARK
    if task.cues:
        setup["cue_shares"][0, : len(task.cues)] = np.cumsum(task.cues) / sum(task.cues)
        setup["yes_to"][0, list(task.yes_to)] = True
        setup["ask_tick"] = ask_tick = round(task.answer_s[0] * world.tick_hz)
        setup["judge_tick"] = np.clip(
            round(task.answer_s[1] * world.tick_hz), ask_tick + 1, scenario.ticks
        )
    return setup


def group_table(
    scenario: Scenario, cohorts: dict[str, Cohort], policy: Collection[str], real: int, sources: int
) -> np.ndarray:
    """One row for each cohort, and a last one for the stand-ins. Repertoires are left blank."""
    groups = np.zeros(len(cohorts) + 1, GROUP)
    groups["period_factor"] = 1
    groups[-1]["first"], groups[-1]["stop"], groups[-1]["mind"] = real, sources, Mind.REPLAY
    nets = [name for name, cohort in cohorts.items() if cohort.architecture]
    programs = rows = 0
    for row, (name, cohort) in zip(groups, cohorts.items(), strict=False):
        settings = cohort.settings
        row["first"], row["stop"] = cohort.numbers.start, cohort.numbers.stop
        row["name_key"] = name_key(name)
        if isinstance(settings, Speaker):
            cue = 0 if settings.landmark else settings.cue or 0
            row["mind"], row["cue"] = Mind.SPEAKER, cue if settings.present else -1
            row["plays"] = 2**62 if settings.plays is None else settings.plays
            row["jitter_s"], row["delay_s"] = settings.jitter_s, settings.delay_s
            row["first_trigger"], row["stop_trigger"] = _trigger_numbers(settings.trigger, cohorts)
            continue
        row["mind"] = (
            Mind.BEHAVIOUR if cohort.behaviour else Mind.POLICY if name in policy else Mind.NET
        )
        row["vacant"] = max(settings.count - settings.founders, 0)
        row["gait"] = GAITS.index(settings.body.gait)
        row["moves"] = cohort.count and (settings.body.gait != "still" or settings.again)
        row["control"] = CONTROLS.index(settings.control)
        for work in cohort.work:
            row[work] = True
        row["judges"], row["answers"] = "judges" in cohort.effects, "answers" in cohort.effects
        row["predator"], row["again"] = settings.predator, settings.again
        targets = [cohorts[other].numbers for other in scenario.reached_by(name)]
        row["seeks"] = bool(targets)
        row["first_target"] = min((each.start for each in targets), default=0)
        row["stop_target"] = max((each.stop for each in targets), default=0)
        heights_m = [cohorts[other].settings.height_m for other in scenario.reached_by(name)]
        perches_m = under_perch_m(settings.height_m, np.array(heights_m))
        row["widest_perch_m"] = 0 if settings.predator else perches_m.max(initial=0)
        row["windowed"] = settings.windowed or bool(scenario.task.cue_s)
        row["spacing_m"] = settings.spacing_m or 0
        row["period_factor"] = 1 / cohort.speed_ups[0]
        if settings.call:
            fewest = settings.call.variants()[0][0]
            row["call_s"] = settings.call.duration_s(fewest) / cohort.speed_ups[1]
        if cohort.architecture:
            row["architecture"] = nets.index(name)
            _wire(row, cohort.inputs, cohort.outputs)
            if cohort.growth:
                row["growth"] = anatomy_of(cohort.architecture).rules(cohort.growth)
        if cohort.recogniser and cohort.program and settings.recogniser:
            label = cohort.recogniser.number(settings.recogniser.label)
            outputs = len(cohort.recogniser.labels) + 1
            steps, readout = len(cohort.program.steps), cohort.program.readout
            row["recogniser"] = steps, programs, rows, label, outputs, *readout
            programs, rows = programs + 1, rows + cohort.count
        row["hears"] = not settings.deaf
    return groups


def sum_up_groups(setup: np.void, groups: np.ndarray) -> None:
    """Fill in what the tick asks of them all, once they have their repertoires."""
    sources = groups[groups["stop"] > groups["first"]]
    is_landmark = np.zeros(len(sources), bool)
    is_speaker = sources["mind"] == Mind.SPEAKER
    is_landmark[is_speaker] = setup["landmark_cues"][: is_speaker.sum()] != NO_LANDMARK
    # A speaker that is silent now may be given a sound later.
    has_voice = (sources["repertoire"]["first_sound"] != SILENT) | (sources["mind"] >= Mind.SPEAKER)
    voiced = sources[has_voice & ~is_landmark]
    setup["voiced"] = voiced["stop"].max(initial=0)
    setup["judges"], setup["moves"] = groups["judges"].any(), groups["moves"].any()
    setup["behaved"] = (sources["mind"] == Mind.BEHAVIOUR).any()
    replays = (voiced["mind"] == Mind.REPLAY).any()
    setup["voices_move"] = setup["moves"] if replays else voiced["moves"].any()


def _trigger_numbers(who: int | str | None, cohorts: dict[str, Cohort]) -> tuple[int, int]:
    if isinstance(who, str):
        return cohorts[who].numbers.start, cohorts[who].numbers.stop
    return (-1, -1) if who is None else (who, who + 1)


def _wire(row: np.void, inputs: tuple[str, ...], outputs: tuple[str, ...]) -> None:
    senses = [name for name in inputs if name in SENSES]
    row["hears_bands"] = len(senses) < len(inputs)
    row["n_senses"], row["n_actions"] = len(senses), len(outputs)
    row["senses"][: len(senses)] = [list(SENSES).index(name) for name in senses]
    row["actions"][: len(outputs)] = [list(ACTIONS).index(name) for name in outputs]
    row["sets_repeats"] = "repeats" in outputs


def link_table(cohorts: dict[str, Cohort], groups: np.ndarray) -> np.ndarray:
    links = np.zeros((len(groups), groups["growth"]["links"].max()), LINK)
    for row, cohort in zip(links, cohorts.values(), strict=False):
        if cohort.growth and cohort.architecture:
            own = anatomy_of(cohort.architecture).links
            row[: len(own)] = own
            row["place"][: len(own)] = lay_out(cohort.architecture).places[: len(own)]
    return links


def target_table(scenario: Scenario, cohorts: dict[str, Cohort], sources: int) -> np.ndarray:
    targets = np.zeros((len(cohorts) + 1, sources), np.int8)
    for row, (name, group) in zip(targets, scenario.animals.items(), strict=False):
        for other in scenario.reached_by(name):
            row[cohorts[other].numbers] = 2 if group.wants is None or other in group.wants else 1
    return targets


def audible_table(scenario: Scenario, groups: int, real: int, sources: int) -> np.ndarray:
    audible = aligned_zeros((groups, padded(sources)))
    for row, group in zip(audible, scenario.animals.values(), strict=False):
        row[:real], row[real:sources] = group.channel == "intact", group.channel == "replayed"
    return audible


def ear_tables(scenario: Scenario, ear: Ear, groups: int) -> tuple[np.ndarray, np.ndarray]:
    """Each group's tuning, and the bands in each of its ranges."""
    tuning_db = aligned_zeros((groups, padded(ear.bands)))
    tuning_db[:] = UNHEARD_DB
    ranges = aligned_zeros((groups, 3, padded(ear.bands)))
    for index, (name, group) in enumerate(scenario.animals.items()):
        tuning_db[index, : ear.bands] = group.ears.tuning_db(ear.centres_hz)
        for row, key, (low_hz, high_hz) in _ranges(group):
            inside = share_within(ear, low_hz, high_hz)
            if not inside.any():
                raise InputError(
                    f"animals.{name}.{key}: {low_hz:g} to {high_hz:g} Hz is outside the bands; "
                    "change it, or world.low_hz and world.high_hz"
                )
            ranges[index, row, : ear.bands] = inside
    return tuning_db, ranges


def share_within(ear: Ear, low_hz: float, high_hz: float) -> np.ndarray:
    """How much of each band lies in a range, so that a band count changes little."""
    centres = np.log(ear.centres_hz)
    width = centres[1] - centres[0] if ear.bands > 1 else math.log(ear.high_hz / ear.low_hz)
    low, high = (np.clip((math.log(hz) - centres) / width, -0.5, 0.5) for hz in (low_hz, high_hz))
    return high - low


def _ranges(group: Group) -> list[tuple[int, str, tuple[float, float]]]:
    listening, ornament_hz = ("ears.listen_hz", group.ears.listen_hz), group.attention.ornament_hz
    ornament = [(ORNAMENT, "attention.ornament_hz", ornament_hz)] if ornament_hz else []
    return [(LISTEN, *listening), (CARRIER, "attention.carrier_hz", group.carrier_hz), *ornament]
