"""Changing what a speaker plays, in a world that is running."""

import dataclasses

from .build.sound_bank import joined_banks
from .config.schema import Speaker
from .world import World


def fit_speaker(world: World, name: str, speaker: Speaker) -> None:
    """Replace a speaker that has never been present, as if the scenario had given this one."""
    lone = {"animals": {}, "speakers": {name: speaker}, "interventions": ()}
    donor = World(world.scenario.model_copy(update=lone), threads=1)
    donor.reset(world.state.worlds["seed"])
    index, number = list(world.cohorts).index(name), world.cohorts[name].first
    groups, fitted = world.state.groups, donor.sources[:, 0]
    fitted["group"] = index
    fitted["voice"]["first_sound"] += len(world.sounds)
    donor.state.groups["repertoire"]["first_sound"] += len(world.sounds)
    for key in "repertoire", "plays", "cue":
        groups[key][index] = donor.state.groups[key][0]
    world.sources[:, number] = fitted
    world.state.spreads[number, : len(donor.trait_names)] = donor.state.spreads[0]
    world.place(number, donor.positions_m[:, 0])
    world.state = world.state._replace(bank=joined_banks(world.state.bank, donor.state.bank))
    world.sounds += donor.sounds
    world.cohorts[name] = dataclasses.replace(world.cohorts[name], settings=speaker)
    speakers = world.scenario.speakers | {name: speaker}
    world.scenario = world.scenario.model_copy(update={"speakers": speakers})
    if world.twin:
        fit_speaker(world.twin, name, speaker)
