"""What a built world shows to be in vain: unheard sounds, idle rules, moves with no body."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...agents.nets.state import lag_of
from ...agents.perception.senses import SENSES
from ...agents.reflexes import REFLEX_FOLDER
from ...agents.reflexes.checks import idle_parts
from ...audio.levels import to_db, to_power
from ...core.files import built_in
from ..config.notes import scenario_notes
from ..world import World
from .choosers import bands_of, resolution_notes
from .task import task_notes

_LEAST_SHARE = 0.02  # of a sound's power
_MOVES = {"speed", "turn"}


def world_notes(world: World) -> list[str]:
    """The scenario's own notes too."""
    found = _unheard_notes(world), _stillness_notes(world), _reflex_notes(world), _tap_notes(world)
    stated = *scenario_notes(world.scenario), *resolution_notes(world.scenario)
    return [*stated, *itertools.chain(*found), *task_notes(world)]


def merged_delays(key: str, delays_s: Sequence[float], activation_hz: float) -> Iterator[str]:
    """A note, if rounding to whole activations makes a delay another's copy, or no delay at all."""
    earliest, merged = {0: 0.0}, []
    for delay_s in sorted(set(delays_s)):
        if (first_s := earliest.setdefault(lag_of(delay_s, activation_hz), delay_s)) != delay_s:
            merged.append(f"{delay_s:g} s gives the same as {first_s:g} s")
    if merged:
        more = f" (and {len(merged) - 1} more)" if merged[1:] else ""
        yield (
            f"{key}: {merged[0]}{more}, since delays go to the nearest of {activation_hz:g} "
            f"activations a second; use multiples of {1 / activation_hz:.3g} s, or raise "
            "activation_hz"
        )


def _tap_notes(world: World) -> Iterator[str]:
    """Only on delays that were asked for, in nets that all have one rate for good."""
    changing = any(change.activation_hz for change in world.scenario.interventions)
    for name, group in world.scenario.animals.items():
        cohort = world.cohorts[name]
        if cohort.is_untrained and not changing:
            rates = np.unique(cohort.extremes("activation_hz")).tolist()
            for key in ("taps_s", "relays_s") if len(rates) == 1 else ():
                delays_s = getattr(group.brain, key) or ()
                yield from merged_delays(f"{cohort.key}.brain.{key}", delays_s, rates[0])


def _reflex_notes(world: World) -> Iterator[str]:
    """A built-in reflex comes with its species, whether or not there is anything to react to."""
    scenario, shipped = world.scenario, built_in(REFLEX_FOLDER, ".fll")
    for name, group in scenario.animals.items():
        hunted = any(g.predator and g.count for n, g in scenario.animals.items() if n != name)
        lacking = {
            "predator": not hunted and "no other group is a predator",
            "food": not scenario.food.patches and "food.patches is 0",
            "life": not group.life and "they have no life table",
            "cues": not scenario.task.cues and "the task has no cues",
        }
        for file, reflex in zip(group.reflexes, world.cohorts[name].reflexes, strict=True):
            place = f"animals.{name}.reflexes: {Path(file).name}"
            yield from (place + remark for remark in idle_parts(reflex))
            yield from _blank_senses(place, () if file in shipped else reflex.inputs, lacking)
        if group.behaviour.kind:
            place = f"animals.{name}: {group.behaviour}"
            yield from _blank_senses(place, sorted(group.senses.intersection(SENSES)), lacking)


def _blank_senses(place: str, senses: Sequence[str], lacking: Mapping[str, Any]) -> Iterator[str]:
    for requirement, why in lacking.items():
        blank = [sense for sense in senses if SENSES[sense].requires == requirement]
        if why and blank:
            yield f"{place} reads {blank[0]}, which is always 0, since {why}"


def _stillness_notes(world: World) -> Iterator[str]:
    """A built-in reflex may be there only to silence a caller."""
    shipped = built_in(REFLEX_FOLDER, ".fll")
    for name, group in world.scenario.animals.items():
        cohort = world.cohorts[name]
        if group.body.gait != "still" or not group.count:
            continue
        movers = [f"the {group.behaviour}"] * bool(cohort.behaviour and "moves" in group.effects)
        for file, reflex in zip(group.reflexes, cohort.reflexes, strict=True):
            if file not in shipped and _MOVES & {*reflex.outputs}:
                movers.append(Path(file).name)
        if cohort.is_untrained and _MOVES & {*cohort.outputs} and world.scenario.food.patches:
            movers.append("the brain")
        if movers:
            yield (
                f'{cohort.key}: body.gait is "still", so {" and ".join(movers)} can\'t move them; '
                'set it to "hop", "walk" or "fly"'
            )


def _unheard_notes(world: World) -> list[str]:
    settings = world.scenario.world
    return [
        f"{key}: its level within the bands, from {settings.low_hz:g} to {settings.high_hz:g} Hz, "
        f"is {-to_db(max(share, 1e-12)):.0f} dB below the stated one, and animals hear no more "
        "than that; widen world.low_hz and world.high_hz"
        for key, share in _shares(world)
        if share < _LEAST_SHARE
    ]


def _shares(world: World) -> Iterator[tuple[str, float]]:
    """For a source, the power in the bands at its loudest moment; for noise, the mean."""
    state, settings = world.state, world.scenario.world
    if settings.noise_file:
        power = state.air.noise.sum(axis=1).mean()
        yield "world.noise_file", float(power / to_power(settings.noise_db))
    for name, cohort in world.cohorts.items():
        if (bands := bands_of(world, name)) is not None:
            yield cohort.key, float(np.max(bands.sum(axis=1)))
