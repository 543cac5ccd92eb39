"""All that changes in a running world, as plain arrays by name.

Each field of a record is an array of its own, so that a later version can add fields or move
them. Whatever follows from the scenario is left out, and is built again.
"""

from collections.abc import Iterator, Mapping

import numpy as np

from ..agents.nets.state import put_genes
from ..core.errors import InputError
from .build.genomes import genes_of
from .engine.air import UNSUMMED
from .migrations import migrated
from .world import World

_FIXED = ("group", "genome", "first_row", "architecture", "outputs", "first", "stop", "skip")
_NET_ROWS = ("nets.cursors", "nets.slots.stop_row")  # saved as counted from the slot's first row


def snapshot(world: World) -> dict[str, np.ndarray]:
    """Arrays with a row for every world, which hold only until the world next advances.

    They are mostly views, so that saving a world takes little more memory than running it.
    """
    arrays = {name: view.copy() if name in _NET_ROWS else view for name, view in _views(world)}
    _shift_rows(world, arrays, -1)
    for name, genomes in _own_genomes(world):
        cohort = world.cohorts[name]
        genes = genes_of(world, cohort, np.array(genomes))
        arrays[f"genes.{name}"] = genes.reshape(world.n_worlds, cohort.count, genes.shape[1])
    arrays["interventions"] = np.full(world.n_worlds, world.intervened)
    if world.twin:
        arrays |= {f"twin.{name}": array for name, array in snapshot(world.twin).items()}
    return arrays


def restore(world: World, saved: Mapping[str, np.ndarray], *, roomier: bool = False) -> None:
    """Make a new world of the same scenario go on from a snapshot.

    A field that the snapshot lacks is newer than it, and keeps its first value. A `roomier` world
    is a copy of only the first, and may have more speakers and room for faster nets.
    """
    views = dict(_views(world))
    genes = {
        f"genes.{name}": np.zeros((world.n_worlds, cohort.count, cohort.architecture.n_genes), "f4")
        for name, _ in _own_genomes(world)
        if (cohort := world.cohorts[name]).architecture
    }
    places = views | genes | {"interventions": np.zeros(world.n_worlds, int)}
    views["worlds.loop_ticks"][:] = 0  # where loops began in the versions that did not save it
    _shift_rows(world, views, -1)
    for name, array in migrated(saved, places, world).items():
        if not (name.startswith("twin.") or array.size == 0):
            _fill(places.get(name), array[:1] if roomier and array.ndim else array, name, roomier)
    _shift_rows(world, views, 1)
    for name, genomes in _own_genomes(world):
        if (net := world.cohorts[name].architecture) and f"genes.{name}" in saved:
            rows = genes[f"genes.{name}"].reshape(len(genomes), net.n_genes)
            put_genes(world.state.nets, net, genomes.start, rows)
    world.state.air.summed_until[:] = UNSUMMED
    world.intervened = int(places["interventions"][0])
    if world.ecology:
        world.ecology.forget_logs()
    if world.twin:
        own = {name[5:]: array for name, array in saved.items() if name.startswith("twin.")}
        restore(world.twin, own, roomier=roomier)


def _fill(place: np.ndarray | None, array: np.ndarray, name: str, roomier: bool) -> None:
    if place is None:
        raise InputError(f"it holds '{name}', which this version doesn't have")
    fits = array.ndim == place.ndim and (np.array(array.shape) <= place.shape).all()
    if (
        not (fits if roomier else array.shape == place.shape)
        or array.dtype.kind != place.dtype.kind
    ):
        raise InputError(
            f"its '{name}' is {array.dtype} {array.shape}, and this version's is "
            f"{place.dtype} {place.shape}"
        )
    place[tuple(map(slice, array.shape))] = array


def _own_genomes(world: World) -> Iterator[tuple[str, range]]:
    """The groups whose animals each have a genome, and not that of a file."""
    for name, genomes in world.genomes.items():
        if world.cohorts[name].is_untrained or world.cohorts[name].life:
            yield name, genomes


def _shift_rows(world: World, arrays: Mapping[str, np.ndarray], sign: int) -> None:
    firsts = world.state.nets.slots["first_row"].reshape(world.n_worlds, -1)
    for name in _NET_ROWS if firsts.size else ():
        arrays[name].T[...] += sign * firsts.T


def _views(world: World) -> Iterator[tuple[str, np.ndarray]]:
    for name, array in _arrays(world).items():
        if array.size:
            yield from _fields(name, array)


def _fields(name: str, array: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    if array.dtype.names is None:
        yield name, array
    for field in array.dtype.names or ():
        is_spare = name == "animals.traits" and field[1:].isdigit()
        if name.startswith("behaviours.") or not (field in _FIXED or is_spare):
            yield from _fields(f"{name}.{field}", array[field])


def _arrays(world: World) -> dict[str, np.ndarray]:
    """Views whose first axis is the world; if they belong to slots, their second is the slot."""
    state, worlds, sources = world.state, world.n_worlds, int(world.state.setup[0]["sources"])
    slots, air, nets = worlds * sources, state.air, state.nets
    of_slots = {
        "animals": world.named(state.animals),
        "air.emitted": air.emitted.swapaxes(0, 1),
        "air.paths": air.paths,
        "ears.gathered": state.ears.gathered,
        "ears.levels": state.ears.levels,
        "nets.slots": nets.slots,
        "nets.cursors": nets.cursors,
    }
    of_slots |= {f"motors.{k}": getattr(state.motors, k) for k in ("asked", "past")}
    arrays = {name: _split(array, worlds, sources) for name, array in of_slots.items()}
    in_rows = {f"motors.{k}": getattr(state.motors, k) for k in ("efforts", "cells", "shares")}
    for name, array in (in_rows | {"nets.units": nets.units}).items():
        arrays[name] = _split(array, worlds, sources, len(array) // max(slots, 1))
    arrays |= {
        "worlds": state.worlds,
        "places": state.places[..., :sources],
        "food": state.food,
        "air.sounding": air.sounding,
        "recognisers": _split(state.recognisers.units, worlds, state.setup[0]["recognisers"]),
        "reflexes.work": _split(state.reflexes.work, worlds, len(state.reflexes.blocks)),
    }
    for name, cohort in world.cohorts.items():
        if cohort.behaviour:
            frames = _split(state.behaviours.frames, worlds, sources)[:, cohort.numbers]
            arrays |= {f"behaviours.{name}.{k}": frames[k] for k in ("senses", "actions")}
            arrays[f"behaviours.{name}.state"] = world.behaviour_state(name)
    if crowd := world.crowd:
        callers, pooled = crowd.callers, _split(air.pooled.swapaxes(0, 1), worlds, -1)
        arrays["air.pooled"] = pooled[:, : callers.tree.nodes.shape[1]]
        arrays["air.relayed"] = pooled[:, pooled.shape[1] - (sources - world.n_animals) :]
        arrays["crowd.pooling"] = callers.pooling
        for name, tree in ("everyone", state.everyone), ("callers", callers.tree):
            arrays |= {f"crowd.{name}.order": tree.order, f"crowd.{name}.nodes": tree.nodes}
    if world.ecology:
        for name in "calendars", "individuals", "totals", "patches":
            arrays[f"lives.{name}"] = getattr(world.ecology.lives, name)
    for name in world.scenario.living:
        cohort, genomes = world.cohorts[name], world.genomes[name]
        inherited = _split(state.inherited[genomes.start : genomes.stop], worlds, cohort.count)
        arrays |= {
            f"inherited.{name}.{k}": inherited[..., world.trait_names.index(k)]
            for k in cohort.heritable
        }
        if world.ecology:
            alleles = world.ecology.lives.alleles[genomes.start : genomes.stop]
            arrays[f"alleles.{name}"] = _split(alleles, worlds, cohort.count)
    return arrays


def _split(array: np.ndarray, *lengths: int) -> np.ndarray:
    """A view with the first axis cut into several."""
    return array.reshape(*lengths, *array.shape[1:]) if array.size else array
