"""Saving one animal's brain, with the traits that it would pass on."""

from pathlib import Path

import numpy as np

from ..agents.genome import RATE, no_net, trait_extras
from ..agents.nets.brain import Brain
from ..core.errors import InputError
from ..core.random import spawn_seeds
from ..envs import World, load_scenario
from ..envs.build.genomes import genes_of, inherited_trait
from ..envs.config.saving import SCENARIO
from ..envs.engine.state import Mind
from ..envs.inspection import cohort_of
from .folders import POLICY
from .outputs import check_new
from .progress import progress_bar
from .runs.checkpoints import CHECKPOINT, read_checkpoint


def brain_of(world: World, number: int, index: int = 0) -> Brain:
    """That of whoever is in one slot of one world."""
    animal = world.animals[index, number]
    cohort = cohort_of(world, number, index)
    has_net = world.scenario.animals[cohort.name].behaviour == "net"
    if cohort.name in world.needs.policy or not (has_net or cohort.heritable):
        raise InputError(f"animals.{cohort.name} have no net of their own, and inherit no traits")
    traits = {k: inherited_trait(world, animal["genome"], k) for k in cohort.heritable}
    if "level_db" in traits:
        traits["voice_w"] = animal["traits"]["voice_w"]
    rate = traits.pop(RATE, animal["traits"][RATE] if has_net else None)
    extras = {"group": cohort.name, "low_hz": cohort.world.low_hz, "high_hz": cohort.world.high_hz}
    extras = {**(cohort.brain.extras if cohort.brain else {}), **extras, **trait_extras(traits)}
    if not (has_net and cohort.architecture):
        return Brain(no_net().architecture, np.zeros(0), rate, extras)
    return Brain(
        cohort.architecture, genes_of(world, cohort, animal["genome"][None])[0], rate, extras
    )


def save_brain(
    folder: str | Path,
    animal: int | None = None,
    *,
    out: str | Path,
    world: int = 0,
    force: bool = False,
    progress: bool = False,
) -> int:
    """Write the brain of one animal of a run to `out`, as a file for `brain=`. Returns its id.

    By default it is the living net with the most offspring. The genes of the dead are not kept,
    so for one of them the run is repeated up to its birth.

    >>> save_brain("runs/pond-001", 1234, out="frog.npz")
    """
    folder = Path(folder)
    check_new(out, ".npz", force)
    if not (folder / "animals.csv").is_file():
        raise InputError(f"{folder} has no animals.csv; give the folder of a run")
    if (folder / POLICY).exists():
        raise InputError(f"a policy drove the run in {folder}, so it can't be repeated from there")
    scenario = load_scenario(folder / SCENARIO)
    if not 0 <= world < scenario.run.worlds:
        raise InputError(f"there is no world {world}; there are {scenario.run.worlds}, from 0")
    ponds, end_tick = World(scenario, threads=1), scenario.ticks
    if scenario.living and (folder / CHECKPOINT).is_file():
        read_checkpoint(folder).restore(ponds)
        end_tick = ponds.tick
    elif animal is None and scenario.living:
        ponds.advance(end_tick)
    animal = _with_most_offspring(ponds, world) if animal is None else animal
    if (number := slot_of(ponds, world, animal)) is None:
        if not scenario.living or animal < 0 or (ponds.tick and animal >= _next_id(ponds, world)):
            raise InputError(f"world {world} had no animal {animal}; animals.csv lists them")
        ponds, number = _repeat_until_born(ponds, world, animal, end_tick, progress)
        _check_repeated(folder, ponds, number, world)
        world = 0
    brain_of(ponds, number, world).save(out)
    return animal


def _next_id(ponds: World, index: int) -> int:
    return int(ponds.ecology.lives.calendars["next_id"][index]) if ponds.ecology else 0


def _with_most_offspring(ponds: World, index: int) -> int:
    if not (ponds.ecology and (who := ponds.ecology.individuals[index])["alive"].any()):
        raise InputError("no animal with a life is left in this run; give one's number")
    has_net = ponds.groups["mind"][ponds.animals["group"][index]] == Mind.NET
    inherits = ponds.groups["inherits"][ponds.animals["group"][index]]
    ranks = np.lexsort([ponds.tallies["offspring"][index], inherits, has_net, who["alive"]])
    return int(who["id"][ranks[-1]])


def slot_of(ponds: World, index: int, animal: int) -> int | None:
    """The slot that an animal has in one world, or has left to nobody else."""
    ids = ponds.ecology.individuals["id"][index] if ponds.ecology else np.arange(ponds.n_animals)
    groups = ponds.groups[ponds.animals["group"][index]]
    never_born = (ids == np.arange(len(ids))) & (ids >= groups["stop"] - groups["vacant"])
    return next(iter(np.flatnonzero((ids == animal) & ~never_born).tolist()), None)


def _repeat_until_born(
    ponds: World, index: int, animal: int, end_tick: int, progress: bool
) -> tuple[World, int]:
    """That one world alone, at the life step in which the animal is born."""
    pond = World(load_scenario(ponds.scenario, {"run.worlds": 1}), threads=1)
    pond.reset(spawn_seeds(ponds.seed, index + 1)[index:], new_brains=True)
    assert pond.ecology
    with progress_bar("Repeating the run", max(animal, 1), progress) as report:
        while _next_id(pond, 0) <= animal and pond.tick < end_tick:
            # No more can be born in a step than there are slots, and none is gone in the next.
            steps = max((animal - _next_id(pond, 0)) // pond.n_animals, 1)
            pond.advance(min(steps * pond.ecology.step_ticks, pond.buffered_ticks))
            report(_next_id(pond, 0))
    if (number := slot_of(pond, 0, animal)) is None:
        raise InputError(f"world {index} had no animal {animal}; animals.csv lists them")
    return pond, number


def _check_repeated(folder: Path, pond: World, number: int, index: int) -> None:
    """Another processor or version may round differently, and so breed other animals."""
    assert pond.ecology
    start = f"{index},{pond.ecology.individuals['id'][0, number]},"
    with (folder / "animals.csv").open(encoding="utf-8") as file:
        row = next((line.split(",") for line in file if line.startswith(start)), None)
    place_m = pond.animals["traits"][["x_m", "y_m"]][0, number].tolist()
    if row and not np.allclose([float(cell) for cell in row[3:5]], place_m, 0, 1e-5):
        raise InputError(
            f"repeating {folder} here breeds other animals, so only the living can be saved; "
            "use the machine and the version that ran it"
        )
