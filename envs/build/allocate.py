"""Making the arrays of a batch of worlds, once it is known that they fit in memory."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...agents.animal import ANIMAL
from ...agents.body.motor import make_motors, motor_shapes
from ...agents.nets.state import make_nets, nets_bytes
from ...agents.nets.step_sparse import make_sparse_nets
from ...agents.perception.ears import Ears
from ...agents.reflexes import make_reflexes, reflex_bytes
from ...agents.traits import SPREAD
from ...audio.frames import FRAME, SILENT
from ...audio.levels import to_power
from ...audio.sounds import Sound
from ...core.errors import InputError
from ...core.lanes import WIDTH, aligned, aligned_zeros, padded
from ...core.memory import check_memory
from ..config.scenario import Scenario
from ..config.schema import CROWD
from ..engine.air import SPAN
from ..engine.events import EVENT, EVENTS_PER_TICK
from ..engine.kdtree import make_tree, node_count
from ..engine.pooling import NEAR_SPACINGS
from ..engine.state import PATHS, WORLD, Air, State, Tape
from . import parameters
from .behaviours import behaviour_shapes, make_behaviours
from .groups import Cohort, trait_names
from .outdoors import air_tables, bank_for, noise_of, prompt_layers, tabulated_m, tail_ticks
from .sound_bank import bank_bytes, ear_of, make_bank, repertoires

_OVERSHOOT = 4  # a hop's flight, or an overshooting body, is faster than its top speed
_WORKING_BYTES = 3000  # for each animal: its rows in a table, while they are being written
_MANY_LISTENERS = 32  # with fewer, adding up each voice's ticks beforehand saves no time
_MEND = "use fewer worlds or animals, fewer bands, or a lower tick rate"
_ANIMAL_TICKS = 1_000_000  # in one call of the tick: enough to hide Python, quick enough to stop


@dataclass(frozen=True)
class Needs:
    """What a user of the tick wants of it, beyond the scenario."""

    events: bool = False
    tracks_hz: float = 0.0
    traced: int = 0  # this many worlds have a frame taken in every tick
    policy: tuple[str, ...] = ()  # the groups whose actions come from outside
    taps_s: tuple[float, ...] = (0.0,)  # how long ago were the senses that the policy is shown
    twin: bool = True  # if not, whoever asks for the replayed channel also supplies its tape
    genomes: Mapping[str, int] = field(default_factory=dict)  # room for each group's own genes
    awaited: tuple[str, ...] = ()  # a world stands still once these have all chosen or died
    any_rate: bool = False  # activation rates may be changed, up to the tick rate


def buffered_ticks(slots: int) -> int:
    """The most ticks between two emptyings of the logs and tapes."""
    return min(max(_ANIMAL_TICKS // max(slots, 1), 64), 2048)


def is_crowd(scenario: Scenario, needs: Needs) -> bool:
    """Whether distant callers are pooled."""
    groups = scenario.animals.values()
    special = needs.awaited or any(group.channel == "replayed" for group in groups)
    return sum(group.count for group in groups) > CROWD and not (special or scenario.world.exact)


def genome_ranges(
    cohorts: Mapping[str, Cohort], worlds: int, room: Mapping[str, int]
) -> dict[str, range]:
    """Each group's genomes. By default a net group has one that a file gives all, or one each.

    `room` says how many an outside caller wants to fill instead.
    """
    ranges, first = {}, 0
    for name, cohort in cohorts.items():
        if cohort.life and name in room:
            raise InputError(
                f"{cohort.key} has a life, so it evolves by breeding, with no fitness function; "
                "use `tungara run`, or remove its life table"
            )
        if cohort.architecture or cohort.life or name in room:
            own = cohort.is_untrained or cohort.life
            count = room.get(name, worlds * cohort.count if own else 1)
            ranges[name], first = range(first, first + count), first + count
    return ranges


def _shapes(
    scenario: Scenario, cohorts: dict[str, Cohort], setup: np.void, worlds: int, needs: Needs
) -> dict[str, tuple[tuple[int, ...], Any]]:
    """Every array that grows with the batch."""
    sources, real = int(setup["sources"]), int(setup["replayed"])
    slots, lanes, bands = worlds * sources, padded(sources), padded(scenario.world.bands)
    ticks = buffered_ticks(worlds * real)
    tail = tail_ticks(scenario.world)
    vectors = bands // WIDTH * (prompt_layers(scenario) + bool(tail))
    groups = scenario.animals.values()
    steered = slots * any(group.control != "ideal" for group in groups)
    learned = slots * any(group.control == "cmac" for group in groups)
    evolving = scenario.evolve.traits, *(life.traits for life in scenario.living.values())
    evolved_s = [end for each in evolving for end in each.get("feedback_delay_s", (0.0,))]
    delay_s = max([*evolved_s, *(group.motor.longest_delay_s for group in groups)])
    crowded = is_crowd(scenario, needs)
    callers = sum(each.count for each in cohorts.values() if "calls" in each.effects)
    pooled = worlds * crowded * (node_count(int(setup["animals"]), WIDTH) + len(scenario.speakers))
    far_m = tabulated_m(scenario)[-1]
    spacing_m = math.sqrt(math.prod(scenario.world.size_m) / max(callers, 1))
    near_m = min(far_m, NEAR_SPACINGS * spacing_m) if crowded else far_m
    short, long = (
        (1 + (1 << max(int(metres * setup["ticks_per_m"]) + SPAN, tail).bit_length())) * WIDTH
        for metres in (near_m, far_m)
    )
    summed = slots * (not crowded and setup["animals"] >= _MANY_LISTENERS)
    spread_rows = sum(cohort.spread_rows for cohort in cohorts.values())
    copied = worlds if crowded or prompt_layers(scenario) > 1 else 0
    tracks = math.ceil(ticks * needs.tracks_hz / scenario.world.tick_hz) + 1
    return (
        motor_shapes(steered, learned, delay_s / setup["motor_s"])
        | behaviour_shapes(cohorts, slots, scenario.world.bands)
        | {
            "spreads": ((spread_rows, len(trait_names(cohorts))), SPREAD),
            "spread_rows": ((sources,), np.int32),
            "worlds": ((worlds,), WORLD),
            "animals": ((slots,), ANIMAL),
            "places": ((worlds, 4, lanes), np.float32),
            "food": ((worlds, scenario.food.patches, 2), np.float32),
            "due": ((slots,), np.int32),
            "events": ((needs.events * EVENTS_PER_TICK * ticks, slots), EVENT),
            "emitted": ((vectors, slots, short), np.float32),
            "summed": ((vectors, summed, short), np.float32),
            "summed_until": ((summed,), np.int64),
            "pooled": ((vectors, pooled, long), np.float32),
            "voices": ((copied, 3, lanes), np.float32),
            "paths": ((slots, 0 if crowded else lanes // WIDTH), PATHS),
            "sounding": ((worlds, lanes // WIDTH), np.int32),
            "gathered": ((slots, 2, bands), np.float32),
            "levels": ((slots, 2, bands), np.float32),
            "tracks": ((worlds if needs.tracks_hz else 0, tracks, real), FRAME),
            "trace": ((needs.traced, ticks, real), FRAME),
        }
    )


def build_state(
    scenario: Scenario, cohorts: dict[str, Cohort], worlds: int, needs: Needs, replays: bool
) -> tuple[State, list[Sound]]:
    """Blank worlds with blank genomes, and the sounds that their frames refer to."""
    world, ear = scenario.world, ear_of(scenario.world)
    setup = parameters.setup_table(scenario, ear, replays)
    real, sources = int(setup[0]["replayed"]), int(setup[0]["sources"])
    what = f"{worlds:,} world{'s' * (worlds > 1)} of {setup[0]['animals']:,} animals"
    shapes = _shapes(scenario, cohorts, setup[0], worlds, needs)
    size = sum(math.prod(shape) * np.dtype(kind).itemsize for shape, kind in shapes.values())
    size += _WORKING_BYTES * worlds * sources + math.prod(shapes["spreads"][0]) * SPREAD.itemsize
    check_memory(size, what, _MEND)
    thinkers = [cohort for cohort in cohorts.values() if cohort.architecture]
    architectures = [cohort.architecture for cohort in thinkers if cohort.architecture]
    room: dict[str, Any] = {
        "slots": worlds * sources if thinkers else 0,
        "genomes": sum(map(len, genome_ranges(cohorts, worlds, needs.genomes).values())),
        "max_hz": [
            world.tick_hz if needs.any_rate else cohort.extremes("activation_hz").max(initial=1)
            for cohort in thinkers
        ],
    }
    inherited = (
        room["genomes"] if needs.genomes or scenario.living else 0,
        len(trait_names(cohorts)),
    )
    size += 8 * math.prod(inherited)
    reflexes = [(cohort.numbers, cohort.reflexes) for cohort in cohorts.values()]
    size += worlds * reflex_bytes(reflexes)
    programs = [cohort.program for cohort in cohorts.values() if cohort.program]
    recognisers = worlds * int(setup[0]["recognisers"])
    size += 4 * recognisers * max((program.width for program in programs), default=0)
    sounds, voices = repertoires(cohorts.values())
    size += prompt_layers(scenario) * bank_bytes(sounds, ear)
    check_memory(size + nets_bytes(architectures, **room), what, _MEND)

    arrays = {name: aligned_zeros(shape, kind) for name, (shape, kind) in shapes.items()}
    fastest = [cohort.extremes("speed_m_per_s").max(initial=0) for cohort in cohorts.values()]
    setup["stride_m"] = _OVERSHOOT * max(fastest, default=0) * setup["motor_s"]
    groups = parameters.group_table(scenario, cohorts, needs.policy, real, sources)
    groups["repertoire"]["first_sound"], row = SILENT, 0
    for index, (cohort, voice) in enumerate(zip(cohorts.values(), voices, strict=True)):
        groups["repertoire"][index] = voice
        groups["inherits"][index] = cohort.name in needs.genomes or bool(cohort.life)
        groups["awaited"][index] = cohort.name in needs.awaited
        rows, row = row + np.arange(cohort.spread_rows), row + cohort.spread_rows
        arrays["spreads"][rows] = cohort.spreads[: len(rows)]
        arrays["spread_rows"][cohort.numbers] = rows
    arrays["spread_rows"][real:] = arrays["spread_rows"][: sources - real]
    parameters.sum_up_groups(setup[0], groups)
    numbers = np.repeat(np.arange(len(groups)), groups["stop"] - groups["first"])
    arrays["animals"]["group"] = np.tile(numbers, worlds)

    def taken(*names: str) -> dict[str, Any]:
        return {name: arrays[name] for name in names}

    tuning_db, ranges = parameters.ear_tables(scenario, ear, len(groups))
    bank = bank_for(scenario, make_bank(sounds, ear), ear)
    state = State(
        **taken("spreads", "spread_rows"),
        **taken("worlds", "animals", "places", "food", "due", "events"),
        setup=setup,
        groups=groups,
        inherited=np.full(inherited, np.nan),
        links=parameters.link_table(cohorts, groups),
        targets=parameters.target_table(scenario, cohorts, sources),
        everyone=make_tree(np.arange(real), worlds, WIDTH if is_crowd(scenario, needs) else real),
        bank=bank,
        air=Air(
            **taken("emitted", "summed", "summed_until", "pooled", "paths", "sounding", "voices"),
            **air_tables(scenario, cohorts, groups["repertoire"], sounds, bank, ear, sources),
            noise=aligned(noise_of(world).bands(ear) * to_power(world.noise_db)),
            audible=parameters.audible_table(scenario, len(groups), real, sources),
        ),
        ears=Ears(**taken("gathered", "levels"), tuning_db=tuning_db, ranges=ranges),
        nets=make_nets(architectures, **room),
        recognisers=make_sparse_nets(programs, recognisers),
        reflexes=make_reflexes(reflexes, worlds),
        motors=make_motors(arrays, float(setup[0]["motor_s"])),
        behaviours=make_behaviours(cohorts, groups, arrays, ear),
        tracks=Tape(arrays["tracks"], needs.tracks_hz / world.tick_hz),
        trace=Tape(arrays["trace"], 1.0),
        replay=Tape(np.zeros((0, 1, real), FRAME), 1.0),
    )
    return state, sounds
