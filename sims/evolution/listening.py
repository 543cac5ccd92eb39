"""A faster arena for a lone animal that only listens and answers.

Nothing that it does changes what it hears. So each episode's sound is computed once, the ears read
it once for each activation rate, and each net runs on 64 episodes at a time.
"""

from collections.abc import Collection, Mapping

import numpy as np

from ...agents.animal import ANIMAL
from ...agents.genome import RATE, Genome
from ...agents.nets.state import make_nets, put_genes
from ...agents.nets.step_batch import TRIALS
from ...core.lanes import aligned_zeros, padded
from ...core.threads import split
from ...envs import Needs, Scenario, World
from ...envs.engine.reset import reset_worlds
from .arena import Match, Played, ticks_needed, with_worlds
from .listening_kernels import TOLD, answer_all, make_booth, record_sound

_WHOLE = np.dtype((np.void, ANIMAL.itemsize))  # NumPy would copy a record field by field
_MOST_BYTES = 200_000_000  # of remembered sound
_HEARING_COST = 2  # about, of reading the ears at one more rate, in runs of a net


def only_listens(
    scenario: Scenario, genomes: Mapping[str, Genome], wanted: Collection[str]
) -> bool:
    if sum(group.count for group in scenario.animals.values()) != 1 or not scenario.task.cues:
        return False
    ((name, genome),) = genomes.items()
    group, architecture = scenario.animals[name], genome.brain.architecture
    size = max(scenario.evolve.episodes, TRIALS) * scenario.ticks * 8 * padded(scenario.world.bands)
    return (
        set(wanted) <= set(TOLD)
        and set(genome.ranges) <= {RATE}
        and bool(genome.ranges or genome.brain.activation_hz)
        and any(output.startswith(("answer", "pick")) for output in architecture.outputs)
        and "call" not in architecture.outputs
        and not {"asked", "energy"} & set(architecture.inputs)
        and len(architecture.weighted_layers) == len(architecture.layers)
        and group.body.gait == "still"
        and group.channel != "replayed"
        and not (scenario.reached_by(name) or scenario.interventions or group.windowed)
        and size < _MOST_BYTES
    )


class ListeningArena:
    def __init__(
        self,
        scenario: Scenario,
        name: str,
        genome: Genome,
        wanted: Collection[str],
        threads: int | None,
    ) -> None:
        self.name, self.brain, self.wanted = name, genome.brain, wanted
        settings, needs = scenario.evolve, Needs(genomes={name: 1})
        self.world = World(with_worlds(scenario, settings.episodes), needs, threads=threads)
        self.ticks = ticks_needed(self.world, wanted)
        self.sound = aligned_zeros((settings.episodes, self.ticks, 2, padded(scenario.world.bands)))
        fastest = [scenario.world.tick_hz if genome.ranges else genome.brain.activation_hz or 1]
        self.nets = make_nets(
            [self.brain.architecture], slots=1, genomes=settings.population, max_hz=fastest
        )
        self._booths = [
            make_booth(self.world.state, self.brain.architecture, self.nets, self.ticks)
            for _ in range(min(self.world.threads, settings.population))
        ]

    def play(self, match: Match) -> Played:
        phenotypes, teams = match.phenotypes[self.name], match.lineups[self.name][:, :, 0]
        put_genes(self.nets, self.brain.architecture, 0, phenotypes.nets)
        rates = phenotypes.traits.get(RATE, np.full(len(teams), self.brain.activation_hz))
        batch, count = self.world.n_worlds, len(match.episodes.seeds)
        parts, (seeds, cues) = [], match.episodes
        for first in range(0, count, batch):
            chosen = np.arange(first, first + batch) % count
            parts.append(self._play_batch(seeds[chosen], cues[chosen], rates))
        results = (np.concatenate(parts, axis=2) if len(parts) > 1 else parts[0])[:, :, :count]
        if teams.ravel().tolist() != [*range(len(teams))]:  # clones are in order already
            results = np.take_along_axis(results, teams[None], axis=1)
        told = dict(zip(TOLD, results[..., None], strict=True))
        wanted = {name: told[name] for name in self.wanted}
        return Played(wanted, self.ticks * count * len(teams), int(told["activations"].sum()))

    def _play_batch(self, seeds: np.ndarray, cues: np.ndarray, rates: np.ndarray) -> np.ndarray:
        state, shares = self.world.state, _even_shares(rates, len(self._booths))
        state.worlds["seed"], state.worlds["given_cue"] = seeds, cues
        listeners = self.world.sources[:, 0].view(_WHOLE)
        results = np.empty((len(TOLD), len(rates), len(seeds)))

        def play_sounds(first: int, stop: int) -> None:
            reset_worlds(state, first, stop)
            record_sound(state, self.sound, first, stop)

        def answer(share: int, _: int) -> None:
            booth = self._booths[share]
            booth.listeners.view(_WHOLE)[:] = listeners
            tables = state.setup, state.groups, self.sound, cues
            answer_all(booth, *tables, shares[share], rates, results)

        split(play_sounds, len(seeds), self.world.threads)
        split(answer, len(shares), len(shares))
        return results


def _even_shares(rates: np.ndarray, count: int) -> list[np.ndarray]:
    """Genomes in order of rate, cut where the work is even. It goes with the rate."""
    order = np.argsort(rates)
    if count == 1:
        return [order]
    rising = rates[order]
    work = np.cumsum(rising * (1 + _HEARING_COST * (rising != np.roll(rising, 1))))
    return np.split(order, np.searchsorted(work, work[-1] / count * np.arange(1, count), "right"))
