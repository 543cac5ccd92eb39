"""A scenario's air, ground, plants and weather, as the tables by which sound reaches the ears."""

import itertools
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ...agents.body.voice import STEPS_PER_OCTAVE, Bank
from ...audio.band_loss import (
    LAYERS,
    band_weights,
    binned,
    kept_in_layers,
    layered,
    prompt_shares,
    spectrum_of,
)
from ...audio.ear import Ear
from ...audio.frames import SILENT
from ...audio.levels import to_power
from ...audio.noise import LoopedRecording, MixedNoise, Noise, PinkNoise, WeightedNoise
from ...audio.propagation import NEAREST_M, Medium
from ...audio.reverberation import WAIT_S
from ...audio.sounds import Sound
from ...audio.weather import Gusts, Rain, Wind, rain_db, wind_db
from ...core.errors import InputError
from ...core.lanes import WIDTH, aligned, padded
from ...core.memory import check_memory
from ..config.scenario import Scenario
from ..config.schema import Group, WorldSettings
from ..engine.state import TABLES
from .groups import Cohort

MAX_HEIGHT_PAIRS = 100  # each takes up to two seconds to tabulate

# Between one tabulated distance and the next, about:
_LOSS_STEP_DB = 0.1  # of what air and plants take
_ROOT_M_STEP = 0.03  # of the distance's root, where the ground reflects
_LAG_STEP = 0.5  # radians of the reflection's lag
_MOST_ROWS = 1024  # for the sake of the last two
_LEAST_KEPT = 1e-20
_SPECTRUM_SOUNDS = 8  # of a voice's variants


def medium_of(world: WorldSettings) -> Medium:
    return Medium(
        world.temperature_c,
        world.humidity_percent,
        world.ground,
        world.habitat,
        world.reverberation_s,
        world.flow_resistivity,
    )


def noise_of(world: WorldSettings) -> Noise:
    """The whole background, for a `noise_db` of 0."""
    loop = LoopedRecording(world.noise_file) if world.noise_file else None
    noise: Noise = loop or PinkNoise(*world.noise_hz, world.noise_edges == "soft")
    if world.noise_weighting != "Z":
        noise = WeightedNoise(noise, world.noise_weighting, world.tick_hz)
    weather: list[tuple[Noise, float]] = []
    if world.wind_m_per_s:
        wind = Wind(leafy=medium_of(world).plants.db_per_m > 0)
        gusts = Gusts.beside(wind, loop.ticks(world.tick_hz) if loop else 1, world.tick_hz)
        weather.append((gusts, wind_db(world.wind_m_per_s) - world.noise_db))
    if world.rain_mm_per_h:
        weather.append((Rain(world.rain_mm_per_h), rain_db(world.rain_mm_per_h) - world.noise_db))
    return MixedNoise([(noise, 0.0), *weather]) if weather else noise


def heights_of(scenario: Scenario) -> np.ndarray:
    """Of each animal, and then each speaker, as sound has them."""
    groups, speakers = scenario.animals.values(), scenario.speakers.values()
    counts = [*(group.count for group in groups), *[1] * len(speakers)]
    heights_m = np.repeat([each.height_m for each in (*groups, *speakers)], counts or 0)
    return medium_of(scenario.world).raised(heights_m)


def prompt_layers(scenario: Scenario) -> int:
    """In how many layers the air carries all but reverberation."""
    return LAYERS if medium_of(scenario.world).reflects(heights_of(scenario)) else 1


def tail_ticks(world: WorldSettings) -> int:
    """How long reverberation waits; 0 if there is none."""
    return math.ceil(WAIT_S * world.tick_hz) * bool(medium_of(world).plants.reverberation_s)


def tabulated_m(scenario: Scenario) -> np.ndarray:
    """The distances of a loss table's rows. They are closer together nearby, where it is steep."""
    world, medium, heights_m = scenario.world, medium_of(scenario.world), heights_of(scenario)
    reach_m = math.hypot(world.diagonal_m, np.ptp(heights_m) if len(heights_m) else 0)
    kept = float(medium.unscattered(reach_m, world.high_hz))
    rows = 2 + math.ceil(2 * -10 * math.log10(max(kept, _LEAST_KEPT)) / _LOSS_STEP_DB)
    if medium.reflects(heights_m):
        # The most that the lag changes with the root of the distance.
        steepest = 0.8 * medium.wavenumbers(world.high_hz) * math.sqrt(2 * heights_m.max())
        step = min(_ROOT_M_STEP, _LAG_STEP / steepest)
        rows = min(max(rows, 2 + math.ceil(math.sqrt(reach_m) / step)), _MOST_ROWS)
    return np.linspace(0, math.sqrt(reach_m), rows) ** 2


class _Voice(NamedTuple):
    """What has a loss table of its own, to each height at which someone listens."""

    height_m: float
    shares: np.ndarray  # of its power, as `binned` gives them
    power: float  # of all who may have it, together
    layers: np.ndarray | None = None  # (layers, bands) of a call's energy, as the bank has it


def air_tables(
    scenario: Scenario,
    cohorts: Mapping[str, Cohort],
    repertoires: np.ndarray,
    sounds: list[Sound],
    bank: Bank,
    ear: Ear,
    sources: int,
) -> dict[str, Any]:
    """The fields of `Air` that say what a path does to sound."""
    world, medium = scenario.world, medium_of(scenario.world)
    heights_m, distance_m = np.resize(heights_of(scenario), sources), tabulated_m(scenario)
    tables, sound_tables = np.zeros(0, TABLES), np.zeros(0, np.int32)
    if medium.reflects(heights_m):
        voices, tables, sound_tables = _voices(cohorts, repertoires, sounds, bank, ear, heights_m)
        animals = sum(group.count for group in scenario.animals.values())
        ears_m, tables["ear"][:animals] = np.unique(heights_m[:animals], return_inverse=True)
        layers = _reflected(medium, ear, distance_m, voices, ears_m)
        tables["ear"] *= len(voices) + 1
        for starts in tables["ear"], tables["voice"], sound_tables:
            starts *= len(distance_m) * WIDTH
    else:
        layers = [medium.unscattered(distance_m[:, None], ear.centres_hz)]
    fading = np.zeros(0)
    if tail_ticks(world):
        late = medium.late(distance_m[:, None], ear.centres_hz)
        layers.append(np.resize(late, layers[0].shape))
        fading = -np.expm1(-1 / world.tick_hz / medium.decay_s(ear.centres_hz))
    return {
        "kept": aligned(np.concatenate([_by_vector(layer) for layer in layers])),
        "heights_m": aligned(heights_m),
        "tables": tables,
        "sound_tables": sound_tables,
        "fading": aligned(fading),
        "tail_ticks": tail_ticks(world),
    }


def _voices(
    cohorts: Mapping[str, Cohort],
    repertoires: np.ndarray,
    sounds: list[Sound],
    bank: Bank,
    ear: Ear,
    heights_m: np.ndarray,
) -> tuple[list[_Voice], np.ndarray, np.ndarray]:
    """One for each height, with no spectrum in particular, and one for each call at each pitch.

    With them, which is each source's, and each sound's.
    """
    levels_m, levels = np.unique(heights_m, return_inverse=True)
    powers = np.zeros(len(levels_m))
    tables, sound_tables = np.zeros(len(heights_m) + 1, TABLES), np.zeros(len(sounds), np.int32)
    tables["voice"][:-1] = levels
    calls: list[_Voice] = []
    for cohort, own in zip(cohorts.values(), repertoires, strict=False):
        if own["first_sound"] == SILENT or not cohort.count:
            continue
        first, steps, variants = (int(own[key]) for key in ("first_sound", "steps", "variants"))
        power = isinstance(cohort.settings, Group) * float(
            to_power(cohort.extremes("level_db").mean(axis=1)).sum()
        )
        if first < 0:
            powers[levels[cohort.first]] += power
            continue
        middle = sounds[first + steps // 2 * variants :][:variants]
        spectrum = spectrum_of(middle[:: -math.ceil(variants / _SPECTRUM_SOUNDS)], ear.sr)
        tables["by_sound"][cohort.numbers] = True
        for step in range(steps):
            alike = slice(first + step * variants, first + (step + 1) * variants)
            sound_tables[alike] = len(levels_m) + len(calls)
            rows, ticks = bank.sounds["row"][alike], bank.sounds["ticks"][alike]
            layers = bank.bands[rows[0] : rows[-1] + ticks[-1]].sum(axis=0, dtype=float)
            layers = layers.reshape(LAYERS, -1)[:, : ear.bands]
            pitch = 2 ** ((step - steps // 2) / STEPS_PER_OCTAVE)
            shares = binned(ear, spectrum, pitch, float(own["pitch_sd"]))
            calls.append(_Voice(heights_m[cohort.first], shares, power / steps, layers))
    plain = binned(ear, None)
    voices = [*map(_Voice, levels_m, itertools.repeat(plain), powers), *calls]
    tables["voice"][-1] = len(voices)
    tables["height_m"][:-1] = heights_m
    tables["height_m"][-1] = np.average(
        [voice.height_m for voice in voices], weights=[voice.power + 1e-30 for voice in voices]
    )
    return voices, tables, sound_tables


def _reflected(
    medium: Medium, ear: Ear, distance_m: np.ndarray, voices: list[_Voice], ears_m: np.ndarray
) -> list[np.ndarray]:
    """Each layer's (rows, bands). For each height of ears: each voice's table, then a crowd's."""
    from threadpoolctl import threadpool_limits

    levels_m = sorted({voice.height_m for voice in voices})
    if len(levels_m) * len(ears_m) > MAX_HEIGHT_PAIRS:
        raise InputError(
            f"height_m: sound is sent from {len(levels_m)} heights and heard at {len(ears_m)}, and "
            f"the limit is {MAX_HEIGHT_PAIRS} pairs; round them, so that more are the same"
        )
    shape = max(len(ears_m), 1), len(voices) + 1, len(distance_m), LAYERS, ear.bands
    what = "the ground's effect on each call at each pitch"
    check_memory(24 * math.prod(shape), what, "narrow the spread of pitch, or use fewer heights")
    kept = np.zeros(shape, np.float32)
    in_crowd = np.array([band_weights(ear, each.shares).sum(0) * each.power for each in voices])
    in_crowd /= np.maximum(in_crowd.sum(axis=0), 1e-300)
    # The product's rounding would otherwise depend on the number of threads.
    with threadpool_limits(1, "blas"):
        for (level, ear_m), height_m in itertools.product(enumerate(ears_m), levels_m):
            prompt = prompt_shares(medium, ear, distance_m, height_m, ear_m)
            prompt[distance_m < NEAREST_M] = 1  # an animal hears itself as its species says
            for index, voice in enumerate(voices):
                if voice.height_m == height_m:
                    kept[level, index] = kept_in_layers(ear, prompt, voice.shares, voice.layers)
                    kept[level, -1] += in_crowd[index] * kept[level, index]
    return list(kept.reshape(-1, LAYERS, ear.bands).swapaxes(0, 1))


def bank_for(scenario: Scenario, bank: Bank, ear: Ear) -> Bank:
    """The bank in the layers that the air carries."""
    if bank.bands.shape[1] > padded(ear.bands) or prompt_layers(scenario) == 1:
        return bank
    bands, tones = (
        aligned(layered(power[:, : ear.bands])).reshape(len(power), LAYERS * padded(ear.bands))
        for power in (bank.bands, bank.tones)
    )
    return bank._replace(bands=bands, tones=tones)


def _by_vector(kept: np.ndarray) -> np.ndarray:
    vectors = aligned(np.maximum(kept, _LEAST_KEPT)).reshape(len(kept), -1, WIDTH).swapaxes(0, 1)
    return vectors.reshape(len(vectors), -1)
