"""Who is in a world: each group's numbers, traits and brain, worked out from the scenario."""

import zlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...agents.animal import COMMON_TRAITS, MAX_OWN_TRAITS
from ...agents.behaviours.base import Behaviour
from ...agents.body.actions import ACTIONS, NET_EFFECTS, SHAPES
from ...agents.body.energy import ENDLESS_J, USUAL_RESERVE_J
from ...agents.fuzzy import FuzzyController
from ...agents.genome import reflexes_of
from ...agents.nets.architecture import Architecture
from ...agents.nets.brain import Brain, load_brains
from ...agents.nets.cutting import cut_architecture
from ...agents.nets.growth import Growth
from ...agents.nets.recogniser import Recogniser
from ...agents.nets.sparse_program import Program
from ...agents.perception.senses import SENSES, work_for
from ...agents.reflexes import OUTPUTS, read_reflex
from ...agents.species import Species
from ...agents.species.life_history import LifeSettings
from ...agents.traits import SPREAD, Trait, Within, traits_of
from ...core.errors import InputError, suggest
from ..config.placement import Placement
from ..config.scenario import Scenario
from ..config.schema import Group, Speaker, WorldSettings

OTHERS = "_others"  # ends the name of the rest of a group, once a policy has taken one of it


def name_key(name: str) -> int:
    return zlib.crc32(name.encode())


@dataclass(frozen=True)
class Cohort:
    """One group of animals, or one speaker."""

    name: str
    settings: Group | Speaker
    first: int
    count: int
    world: WorldSettings
    trait_names: tuple[str, ...]  # of all in its scenario
    policy_memory_s: float | None = None  # if a policy decides for it: the age of its oldest tap
    cues: int = 0  # of the task

    @property
    def numbers(self) -> slice:
        return slice(self.first, self.first + self.count)

    @property
    def key(self) -> str:
        return f"{'animals' if isinstance(self.settings, Group) else 'speakers'}.{self.name}"

    @property
    def behaviour(self) -> type[Behaviour] | None:
        return self.settings.behaviour.kind if isinstance(self.settings, Group) else None

    @property
    def own_traits(self) -> list[str]:
        return self.settings.own_traits if isinstance(self.settings, Group) else []

    def trait_column(self, name: str) -> int:
        """Where in an animal's traits is the one that its behaviour knows by this name."""
        assert isinstance(self.settings, Group)
        return self.trait_names.index(self.settings.trait_name(name))

    @cached_property
    def senses(self) -> set[str]:
        """All that its behaviour, net or policy and its reflexes sense."""
        own = self.settings.senses if isinstance(self.settings, Group) and self.behaviour else ()
        reflexes = (name for reflex in self.reflexes for name in reflex.inputs)
        return {*own, *(name for name in self.inputs if name in SENSES), *reflexes}

    @property
    def work(self) -> set[str]:
        return work_for(self.senses)

    @cached_property
    def effects(self) -> set[str]:
        """What their actions do."""
        own = self.settings.effects if isinstance(self.settings, Group) and self.behaviour else ()
        shaping = {NET_EFFECTS[name] for name in self.outputs}
        shaping |= {OUTPUTS[name].effect for reflex in self.reflexes for name in reflex.outputs}
        if not self.settings.call and (idle := shaping.intersection(SHAPES)):
            raise InputError(
                f"{self.key}: their brain or a reflex sets the {min(idle)} of a species' call, "
                "and they have none; a free voice has the actions call and pitch"
            )
        return {*own, *shaping}

    @cached_property
    def _placement(self) -> Placement:
        if isinstance(self.settings, Group):
            return self.settings
        return Placement(positions_m=self.settings.position_m and (self.settings.position_m,))

    @cached_property
    def _traits(self) -> tuple[tuple[str, Trait, Within], ...]:
        own = (
            self.settings.traits() if isinstance(self.settings, Group) else traits_of(self.settings)
        )
        return (*traits_of(Species()), *own)

    @property
    def spread_rows(self) -> int:
        """One, if all its individuals are drawn from the same distributions."""
        listed = any(len(getattr(trait, "each", None) or ()) > 1 for _, trait, _ in self._traits)
        return min(self.count, 1) if self._placement.scattered and not listed else self.count

    @cached_property
    def spreads(self) -> np.ndarray:
        """(individuals, traits) of SPREAD, read-only."""
        spreads = np.zeros((self.spread_rows, len(self.trait_names)), SPREAD)
        reserves = spreads[:, self.trait_names.index("reserve_j")]
        reserves["low"] = reserves["high"] = USUAL_RESERVE_J if self._needs_reserve else ENDLESS_J
        for name, trait, limits in self._traits:
            spreads[:, self.trait_names.index(name)] = limits.spreads(trait, len(spreads))
        calls, pulses = self.speed_ups
        # A listener's preferences keep step with her males as they warm.
        warmed = {"best_rate_hz": calls, "best_pulse_hz": pulses, "best_length_s": 1 / pulses}
        for name in warmed.keys() & self.own_traits:
            for part in "mean", "sd", "low", "high":
                spreads[part][:, self.trait_names.index(name)] *= warmed[name]
        across = self.trait_names.index("x_m")
        place = spreads[:, across : across + 2]
        place["low"], place["high"] = (
            ends[: len(spreads)] for ends in self._placement.bounds(self.world.size_m)
        )
        rates = spreads[:, self.trait_names.index("activation_hz")]
        for end in "low", "high":
            rates[end] = np.minimum(rates[end], self.world.tick_hz)
        spreads["key"] = [name_key(name) for name in self.trait_names]
        return np.broadcast_to(spreads, (self.count, len(self.trait_names)))

    @property
    def _needs_reserve(self) -> bool:
        """Whether it lives on its energy or senses it. `rest` comes unasked, with a species."""
        if not isinstance(self.settings, Group):
            return False
        reflexes = zip(self.settings.reflexes, self.reflexes, strict=True)
        sensed = [sense for name, reflex in reflexes if name != "rest" for sense in reflex.inputs]
        return bool(self.life) or "energy" in (*self.inputs, *self.settings.senses, *sensed)

    def extremes(self, trait: str) -> np.ndarray:
        """(individuals, lowest or highest): what each one's trait can be."""
        spread = self.spreads[:, self.trait_names.index(trait)]
        low, high = spread["low"], spread["high"]
        if ends := self.heritable.get(trait):
            low, high = np.minimum(low, ends[0]), np.maximum(high, ends[1])
        return np.stack([low, high], axis=1)

    @property
    def life(self) -> LifeSettings | None:
        return self.settings.life if isinstance(self.settings, Group) and self.count else None

    @property
    def growth(self) -> Growth | None:
        has_net = isinstance(self.settings, Group) and self.policy_memory_s is None
        return getattr(self.settings, "growth", None) if has_net else None

    @property
    def heritable(self) -> dict[str, tuple[float, float]]:
        """The range of each trait that its young inherit. A policy's rate stays as it is."""
        fixed = () if self.policy_memory_s is None else ("activation_hz",)
        ranges = self.life.traits if self.life else {}
        if not (ranges and isinstance(self.settings, Group)):
            return {}
        named = {self.settings.trait_name(name): ends for name, ends in ranges.items()}
        return {k: ends for k, ends in named.items() if k in self.trait_names and k not in fixed}

    @property
    def speed_ups(self) -> tuple[float, float]:
        """The temperature's factors on call rate and on pulse rate."""
        if isinstance(self.settings, Group) and self.settings.q10:
            return self.settings.q10.speed_ups(self.world.temperature_c)
        return 1.0, 1.0

    @cached_property
    def recogniser(self) -> Recogniser | None:
        named = self.settings.recogniser if isinstance(self.settings, Group) else None
        return Recogniser.load(named.file) if named else None

    @cached_property
    def program(self) -> Program | None:
        """Its recogniser, as the tick steps it."""
        return self.recogniser.chooser_program() if self.recogniser else None

    @cached_property
    def brain(self) -> Brain | None:
        """The brain that its file holds, over the inputs that the world offers."""
        if not isinstance(self.settings, Group) or not self.settings.brain.file:
            return None
        file = self.settings.brain.file
        named = any(brain.extras.get("group") == self.name for brain in load_brains(file))
        brain = Brain.load(file, self.name if named else self.name.removesuffix(OTHERS))
        if cuts := self.settings.brain.cut:
            brain = brain.cut(*cuts)
        bands = band_names(self.world.bands)
        inputs = brain.architecture.inputs
        for kind, names, known in (
            ("input", inputs, [*SENSES, *bands]),
            ("output", brain.architecture.outputs, list(ACTIONS)),
        ):
            for name in names:
                if name not in known:
                    raise InputError(
                        f"{self.key}.brain.file: {file} has the {kind} '{name}', which no animal "
                        f"here has; {suggest(name, known)}"
                    )
        senses = [name for name in inputs if name in SENSES]
        return brain.with_inputs([*(bands if len(senses) < len(inputs) else ()), *senses])

    @cached_property
    def reflexes(self) -> list[FuzzyController]:
        names = self.settings.reflexes if isinstance(self.settings, Group) else ()
        try:
            reflexes = [read_reflex(name) for name in names]
            return reflexes_of(self.brain, reflexes) if self.brain else reflexes
        except InputError as error:
            raise InputError(f"{self.key}.reflexes: {error}") from None

    @cached_property
    def architecture(self) -> Architecture | None:
        """What the tick steps. A policy has only a delay line of its inputs."""
        if self.policy_memory_s is None:
            return self._net
        if not self._net:
            raise InputError(f'{self.key}: a policy replaces a net; set behaviour = "net"')
        return Architecture.delay_line(self._net.inputs, self.policy_memory_s)

    @property
    def inputs(self) -> tuple[str, ...]:
        return self._net.inputs if self._net else ()

    @property
    def outputs(self) -> tuple[str, ...]:
        return self._net.outputs if self._net else ()

    @property
    def is_untrained(self) -> bool:
        """Whether each individual has random weights of its own."""
        return bool(self._net) and not self.brain and self.policy_memory_s is None

    @cached_property
    def _net(self) -> Architecture | None:
        if not isinstance(self.settings, Group) or self.settings.behaviour != "net":
            return None
        if self.brain:
            return self.brain.architecture
        net = self.settings.brain
        bands = band_names(self.world.bands) if net.hears_bands else []
        heard = bands if net.hears_sides else bands[: self.world.bands]
        try:
            senses, actions = net.senses_for(self.cues), net.actions_for(self.cues)
            architecture = net.architecture([*heard, *senses], actions, bool(self.growth))
            if net.cut:
                architecture = cut_architecture(architecture, net.cut)
            return architecture.with_inputs([*bands, *senses])
        except InputError as error:
            raise InputError(f"{self.key}.{error}") from None


def band_names(bands: int) -> list[str]:
    return [f"{kind}_{band + 1}" for kind in ("level", "side") for band in range(bands)]


def cohorts_of(
    scenario: Scenario, policy: Collection[str] = (), memory_s: float = 0.0
) -> dict[str, Cohort]:
    """Groups in the file's order, then speakers."""
    for name in set(policy) - set(scenario.animals):
        raise InputError(f"there is no animals.{name}; {suggest(name, scenario.animals)}")
    cohorts: dict[str, Cohort] = {}
    own = dict.fromkeys(name for group in scenario.animals.values() for name in group.own_traits)
    if len(own) > MAX_OWN_TRAITS:
        raise InputError(
            f"the behaviours have {len(own)} traits in all, and the limit is {MAX_OWN_TRAITS}; "
            "make constants of some"
        )
    first, names = 0, (*COMMON_TRAITS, *own)
    sources: dict[str, Group | Speaker] = {**scenario.animals, **scenario.speakers}
    for name, settings in sources.items():
        count = settings.count if isinstance(settings, Group) else 1
        remembered_s = memory_s if name in policy else None
        cohorts[name] = Cohort(
            name,
            settings,
            first,
            count,
            scenario.world,
            names,
            remembered_s,
            len(scenario.task.cues),
        )
        first += count
    return cohorts


def trait_names(cohorts: Mapping[str, Cohort]) -> tuple[str, ...]:
    """Every animal's, then those of the scenario's behaviours."""
    return next((cohort.trait_names for cohort in cohorts.values()), COMMON_TRAITS)
