"""A shortcut past the tick, for a lone animal that only listens and answers.

Nothing that it does changes what it hears. So each episode's sound is computed once, the ears read
it once for each activation rate, and each net runs on 64 episodes at a time. Senses other than
hearing keep their first values, and the body, the voice and reflexes never run. So it is taken only
for the senses, actions and settings that are listed here: any other, even one added later, needs
the tick.
"""

import numpy as np
from pydantic import BaseModel

from ..agents.animal import ANIMAL
from ..agents.body.actions import ACTIONS
from ..agents.nets.architecture import Architecture
from ..agents.nets.state import make_nets, put_genes
from ..agents.nets.step_batch import TRIALS
from ..agents.perception.senses import MAX_CUES, SENSES
from ..core.lanes import aligned_zeros, padded
from ..core.threads import split
from .build.allocate import Needs
from .config.scenario import Scenario
from .engine.listening_only import TOLD, answer_all, make_workspace, record_sound
from .engine.reset import reset_worlds
from .world import World

__all__ = ["TOLD", "ListeningWorld", "is_supported"]

_CUES = range(1, MAX_CUES + 1)
_ANSWERS = {"answer", *(f"pick_{n}" for n in _CUES)}
SUPPORTED_ACTIONS = {*_ANSWERS, "speed", "turn", "pitch"}  # idle, for one that is still and silent
SUPPORTED_SENSES = {
    *("loudness", "side"),  # read from the ears
    *("calling", "speed", "water", "food", "edge", "edge_side", "threat", "threat_side"),  # steady
    *(f"cue_{n}" for n in _CUES),
}
_REFLEXES = {"edge", "flee", "rest"}  # which only move or silence it
# The settings that may differ from their defaults, by their table. Those of any other table that
# is named here all may, since neither way reads them.
_SETTINGS = {
    "scenario": "format description world animals speakers microphones task run record evolve"
    " levels",
    "world": "size_m tick_hz motor_hz life_hz temperature_c humidity_percent ground bank_m noise_db"
    " noise_hz noise_edges noise_file noise_weighting bands low_hz high_hz exact",
    "task": "groups reward sharing per_second cues yes_to answer_s pool",
    "speakers": "level_db pitch tempo call file calls_s species reverse position_m start_s period_s"
    " plays random_start cue present",
    "animals": "count positions_m layout spacing_m centre_m area_m heading_deg species description"
    " activation_hz deaf sight_m channel reflexes ears brain size size_exponent level_db pitch"
    " tempo call period_s q10 free_voice body motor look",
    "ears": "threshold_db tuning tuned_hz sharpness_db side_db self_db jitter_db listen_hz",
    "brain": "hidden context taps_s taps relays_s context_delay_s longest_delay_s time_constant_s"
    " context_time_constant_s output_time_constant_s start context_start output_kind weight_spread"
    " file cut hears_bands hears_sides senses actions",
}
_WHOLE = np.dtype((np.void, ANIMAL.itemsize))  # NumPy would copy a record field by field
_MOST_BYTES = 200_000_000  # of remembered sound
_HEARING_COST = 2  # about, of reading the ears at one more rate, in runs of a net


def is_supported(scenario: Scenario, net: Architecture) -> bool:
    """Whether a `ListeningWorld` gives what the tick would, for an animal with this net."""
    groups = [group for group in scenario.animals.values() if group.count]
    if sum(group.count for group in groups) != 1 or not scenario.task.cues:
        return False
    size = max(scenario.run.worlds, TRIALS) * scenario.ticks * 8 * padded(scenario.world.bands)
    return (
        _has_only_listed(scenario, "scenario")
        and SENSES.keys() & net.inputs <= SUPPORTED_SENSES
        and ACTIONS.keys() & net.outputs <= SUPPORTED_ACTIONS
        and bool(_ANSWERS.intersection(net.outputs))
        and len(net.weighted_layers) == len(net.layers)
        and set(groups[0].reflexes) <= _REFLEXES
        and groups[0].body.gait == "still"
        and groups[0].channel in ("intact", "muted")
        and size < _MOST_BYTES
    )


def _has_only_listed(settings: BaseModel, table: str) -> bool:
    for key, field in type(settings).model_fields.items():
        value = getattr(settings, key)
        if key not in _SETTINGS[table].split():
            if value != field.get_default(call_default_factory=True):
                return False
        elif key in _SETTINGS:
            tables = value.values() if isinstance(value, dict) else [value]
            if not all(_has_only_listed(each, key) for each in tables):
                return False
    return True


class ListeningWorld(World):
    """Each world is an episode, which up to `genomes` nets of one group all answer."""

    def __init__(
        self,
        scenario: Scenario,
        name: str,
        genomes: int,
        fastest_hz: float,
        whole: bool,
        threads: int | None,
    ) -> None:
        """Unless they are `whole`, episodes end once the answer has been read."""
        super().__init__(scenario, Needs(genomes={name: 1}), threads=threads)
        self.ticks = ticks = scenario.ticks if whole else self.answer_ticks.stop
        net = self.cohorts[name].architecture
        assert net
        self._net = net
        self._sound = aligned_zeros((self.n_worlds, ticks, 2, padded(scenario.world.bands)))
        self._nets = make_nets([net], slots=1, genomes=genomes, max_hz=[fastest_hz])
        self._workspaces = [
            make_workspace(self.state, net, self._nets, ticks)
            for _ in range(min(self.threads, genomes))
        ]

    def put_nets(self, genes: np.ndarray) -> None:
        put_genes(self._nets, self._net, 0, genes)

    def answer(self, seeds: np.ndarray, cues: np.ndarray, rates_hz: np.ndarray) -> np.ndarray:
        """(TOLD, nets, worlds), given each world's seed and cue, and each net's rate."""
        state, shares = self.state, _even_shares(rates_hz, len(self._workspaces))
        state.worlds["seed"], state.worlds["given_cue"] = seeds, cues
        listeners = self.sources[:, 0].view(_WHOLE)
        results = np.empty((len(TOLD), len(rates_hz), len(seeds)))

        def play_sounds(first: int, stop: int) -> None:
            reset_worlds(state, first, stop)
            record_sound(state, self._sound, first, stop)

        def run_nets(share: int, _: int) -> None:
            work = self._workspaces[share]
            work.listeners.view(_WHOLE)[:] = listeners
            tables = state.setup, state.groups, self._sound, cues
            answer_all(work, *tables, shares[share], rates_hz, results)

        split(play_sounds, len(seeds), self.threads)
        split(run_nets, len(shares), len(shares))
        return results


def _even_shares(rates: np.ndarray, count: int) -> list[np.ndarray]:
    """Genomes in order of rate, cut where the work is even. It goes with the rate."""
    order = np.argsort(rates)
    if count == 1:
        return [order]
    rising = rates[order]
    work = np.cumsum(rising * (1 + _HEARING_COST * (rising != np.roll(rising, 1))))
    return np.split(order, np.searchsorted(work, work[-1] / count * np.arange(1, count), "right"))
