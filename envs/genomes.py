"""Which genome each animal of a batch of worlds has, and what is in it."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..agents.layout import lay_out
from ..agents.net import put_genes
from ..core.errors import InputError
from ..core.lanes import WIDTH
from ..core.threads import split
from .roster import Cast, name_key

if TYPE_CHECKING:
    from .world import World

_WORTH_A_THREAD = 200_000  # genes


def genome_ranges(
    casts: Mapping[str, Cast], worlds: int, room: Mapping[str, int]
) -> dict[str, range]:
    """Each group's genomes. By default a net group has one that a file gives all, or one each.

    `room` says how many an outside caller wants to fill instead.
    """
    ranges, first = {}, 0
    for name, cast in casts.items():
        if cast.life and name in room:
            raise InputError(
                f"{cast.key} has a life, so it evolves by breeding, with no fitness function; "
                "use `tungara run`, or remove its life table"
            )
        if cast.architecture or cast.life or name in room:
            own = cast.is_untrained or cast.life
            count = room.get(name, worlds * cast.count if own else 1)
            ranges[name], first = range(first, first + count), first + count
    return ranges


def fill_genomes(world: "World") -> None:
    for name, genomes in world.genomes.items():
        cast, nets = world.casts[name], world.state.nets
        own = world.sources["genome"][:, cast.numbers]
        own[:] = genomes.start
        if name in world.needs.genomes:
            continue
        if cast.is_untrained or cast.life:
            own[:] = np.reshape(genomes, own.shape)
        elif cast.architecture and cast.brain and name not in world.needs.policy:
            put_genes(nets, cast.architecture, genomes.start, cast.brain.genes[None])


def draw_brains(world: "World", chosen: np.ndarray) -> None:
    """Give the untrained nets of the chosen worlds the random weights of their seeds."""
    for name in world.genomes:
        cast = world.casts[name]
        if cast.is_untrained and not cast.life and name not in world.needs.genomes:
            give_brains(world, name, chosen)


def give_brains(
    world: "World", name: str, chosen: np.ndarray, genes: np.ndarray | None = None
) -> None:
    """Fill a group's own genomes in the chosen worlds: with (count, genes), or at random."""
    cast, indices = world.casts[name], np.flatnonzero(chosen).tolist()
    if not (net := cast.architecture):
        return

    def fill(first: int, stop: int) -> None:
        for index in indices[first:stop]:
            rng = np.random.default_rng([int(world.state.worlds["seed"][index]), name_key(name)])
            own = net.random_genes(rng, cast.count) if genes is None else genes
            put_genes(world.state.nets, net, world.genomes[name].start + index * cast.count, own)

    worth = len(indices) * cast.count * net.n_genes // _WORTH_A_THREAD
    split(fill, len(indices), min(world.threads, worth))


def tune_reflexes(world: "World", name: str, parameters: Sequence[np.ndarray]) -> None:
    """Give each animal of a group its own (worlds, count, parameters), for each reflex."""
    cast, reflexes = world.casts[name], world.state.reflexes
    work = reflexes.work.reshape(world.n_worlds, len(reflexes.blocks), -1, WIDTH)
    firsts = reflexes.blocks["first"] - cast.first
    own = np.flatnonzero((firsts >= 0) & (firsts < cast.count))
    for reflex, vectors, blocks in zip(
        cast.reflexes, parameters, own.reshape(len(parameters), -1), strict=True
    ):
        lanes = np.minimum(firsts[blocks, None] + np.arange(WIDTH), cast.count - 1)
        reflex.write_parameters(work[:, blocks[0] : blocks[-1] + 1], vectors[:, lanes])
    if world.twin:
        tune_reflexes(world.twin, name, parameters)


def genes_of(world: "World", cast: Cast, genomes: np.ndarray) -> np.ndarray:
    """(genomes, genes) of a group's net."""
    return world.state.nets.weights[genomes[:, None], gene_places(cast)]


def gene_places(cast: Cast) -> np.ndarray:
    return lay_out(cast.architecture).places if cast.architecture else np.zeros(0, np.intp)
