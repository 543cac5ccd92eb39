"""A species: every setting of one kind of animal."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, PlainSerializer, PlainValidator, field_validator, model_validator

from ...audio.calls import Call
from ...audio.propagation import MAX_HEIGHT_M
from ...core.errors import suggest
from ...core.files import built_in
from ...core.settings import Settings
from ..behaviours.base import (
    NET,
    Behaviour,
    BehaviourName,
    find_behaviour,
    known_behaviours,
    parameters_of,
    per_class,
)
from ..behaviours.usage import check_behaviour, effects_of, usage_of
from ..body.actions import ACTIONS, NET_EFFECTS
from ..body.dynamics import BodySettings
from ..body.energy import EnergySettings
from ..body.motor import MotorSettings
from ..body.voice import MAX_VARIANTS, FreeVoice, Variation
from ..nets.cutting import Cut
from ..nets.growth import COUNTS, Growth
from ..nets.recogniser import RecogniserSettings
from ..nets.settings import NetSettings
from ..perception.call_detection import AttentionSettings
from ..perception.ears import EarSettings
from ..perception.senses import MAX_CUES, SENSES
from ..reflexes import MAX_REFLEXES
from ..traits import Trait, Within, check_ranges, trait_keys, traits_of
from .appearance import Look
from .life_history import LifeSettings

SPECIES_FOLDER = Path(__file__).parent
# Those of the RL tasks never change. They are named like the others, but are not listed.
SPECIES_FILES = built_in(SPECIES_FOLDER) | {
    f"tasks/{name}": path for name, path in built_in(SPECIES_FOLDER / "tasks").items()
}
_OWN = "parameters."


class Q10(Settings):
    """How many times faster it calls for 10 C more. Without this, temperature changes no call."""

    at_c: float = Field(ge=-20, le=60)
    """The temperature at which `period_s` and the call hold as written."""
    call_rate: float = Field(ge=0.2, le=5)
    """The Q10 of calls per second."""
    pulse_rate: float = Field(1.0, ge=0.2, le=5)
    """The Q10 of everything inside a call: pulses, notes and gaps."""
    source: str = "assumed"
    """Where the figures come from."""

    def speed_ups(self, temperature_c: float) -> tuple[float, float]:
        """The factors on call rate and on pulse rate."""
        tens = (temperature_c - self.at_c) / 10
        return self.call_rate**tens, self.pulse_rate**tens


class BrainSettings(NetSettings):
    """The brain of a `net`. Without a `file`, each individual gets random weights."""

    file: str | None = None
    """A saved or hand-written brain, or a shipped one by name. It replaces the rest here, but
    for `chooses` and `cut`."""
    chooses: bool = False
    """Whether reaching a caller or a speaker counts as choosing it."""
    cut: tuple[Cut, ...] = ()
    """A control, for any net: "delays" makes every link instant, "feedback" removes those from the
    same or a later layer, and "time_constants" makes every unit follow at once."""
    hears_bands: bool = True
    """Whether each band's level and left-right difference are inputs."""
    hears_sides: bool = True
    """Without the differences, it has only each band's level."""
    senses: tuple[str, ...] = ()
    """Its other inputs. "cues" stands for `cue_1` and on, one for each of the task's cues."""
    actions: tuple[str, ...] = Field(("speed", "turn", "call", "pitch"), min_length=1)
    """Its outputs. "picks" likewise stands for `pick_1` and on."""

    def senses_for(self, cues: int) -> list[str]:
        return _spelled_out(self.senses, "cue", cues)

    def actions_for(self, cues: int) -> list[str]:
        return _spelled_out(self.actions, "pick", cues)

    @model_validator(mode="after")
    def _names_are_known(self) -> Self:
        for kind, names, known in (
            ("sense", self.senses_for(MAX_CUES), SENSES),
            ("action", self.actions_for(MAX_CUES), ACTIONS),
        ):
            for name in names:
                if name not in known:
                    raise ValueError(f"unknown {kind} '{name}'; {suggest(name, known)}")
                if names.count(name) > 1:
                    raise ValueError(f"the {kind} '{name}' is listed twice")
        return self


def _spelled_out(names: tuple[str, ...], stem: str, cues: int) -> list[str]:
    """In a task with no cues it is one, which does nothing, so that the net is still whole."""
    numbered = [f"{stem}_{k + 1}" for k in range(max(cues, 1))]
    return [each for name in names for each in (numbered if name == f"{stem}s" else [name])]


class Sounding(Settings):
    """What an animal and a speaker have in common."""

    level_db: Annotated[Trait, Within(-20, 160)] = 80.0
    """RMS dB SPL while sounding, at 0.5 m."""
    pitch: Annotated[Trait, Within(0.25, 4)] = 1.0
    """A factor on every frequency of its voice. It comes in steps of 0.7%."""
    tempo: Annotated[Trait, Within(0.25, 4)] = 1.0
    """A factor on the speed of its call, pulses included."""
    height_m: float = Field(0.0, ge=0, le=MAX_HEIGHT_M)
    """How far above the ground or the water it calls and listens. It bears only on sound."""
    call: Call | None = None
    """Its call: notes, or real calls."""

    @field_validator("call")
    @classmethod
    def _few_variants(cls, call: Call | None) -> Call | None:
        if call and len(call.variants()) > MAX_VARIANTS:
            raise ValueError(f"at most {MAX_VARIANTS} numbers of repeats may have a weight")
        return call


class Species(Sounding):
    """One kind of animal. A number marked as a trait may be a distribution instead."""

    description: str = ""
    """One line, for `tungara list`."""
    behaviour: Annotated[BehaviourName, PlainValidator(find_behaviour), PlainSerializer(str)] = (
        find_behaviour(NET)
    )
    """What decides: its `brain` ("net"), a [built-in behaviour](#behaviours), or a plug-in's."""
    parameters: dict[str, Trait] = Field(default_factory=dict)
    """The traits of that behaviour, by name."""
    activation_hz: Annotated[Trait, Within(0.01, 10_000)] = 50.0
    """How often it reads its ears and decides, up to the tick rate. By default a chooser does so
    often enough to follow her `best_pulse_hz`."""
    period_s: Annotated[Trait, Within(0.001, 86_400)] = 2.0
    """The time from call to call of a caller with a timer, when it hears nobody."""
    size: Annotated[Trait, Within(0.25, 4)] = 1.0
    """Body length, relative to the species' usual."""
    size_exponent: Annotated[Trait, Within(-2, 2)] = -1.0
    """Pitch goes with size to this power. The default is that of a simply scaled body."""
    deaf: bool = False
    """A control: it hears nothing at all."""
    predator: bool = False
    """Whether it catches what it reaches, rather than choosing it."""
    reach_m: Annotated[Trait, Within(0.001, 1000)] = 0.1
    """How near it must come, along the ground, to choose, to catch or to mate. A caller above
    or below it is chosen from half the difference in height, if that is more."""
    again: bool = False
    """Whether it starts again after that, from a newly drawn place."""
    again_s: Annotated[Trait, Within(0, 1e9)] = 5.0
    """How long it waits first."""
    sight_m: Annotated[Trait, Within(0.001, 1000)] = 1.5
    """The range of the `edge` and `threat` senses."""
    reflexes: tuple[str, ...] = Field((), max_length=MAX_REFLEXES)
    """Fuzzy rule files, or built-in ones by name. A later one overrides an earlier one."""
    variation: Variation | None = None
    q10: Q10 | None = None
    free_voice: FreeVoice = Field(default_factory=FreeVoice)
    ears: EarSettings = Field(default_factory=EarSettings)
    brain: BrainSettings = Field(default_factory=BrainSettings)
    attention: AttentionSettings = Field(default_factory=AttentionSettings)
    recogniser: RecogniserSettings | None = None
    """For a chooser: {file = "frogs.npz", label = "spring-peeper"}."""
    body: BodySettings = Field(default_factory=BodySettings)
    motor: MotorSettings = Field(default_factory=MotorSettings)
    energy: EnergySettings = Field(default_factory=EnergySettings)
    life: LifeSettings | None = None
    growth: Growth | None = None
    look: Look = Field(default_factory=Look)

    @property
    def control(self) -> str:
        """A body that never moves needs no motor control."""
        return "ideal" if self.body.gait == "still" else self.motor.control

    @property
    def carrier_hz(self) -> tuple[float, float]:
        return self.attention.carrier_hz or self.ears.listen_hz

    @property
    def senses(self) -> frozenset[str]:
        """What its behaviour senses, or its brain as far as the settings say."""
        kind = self.behaviour.kind
        return usage_of(kind).senses if kind else frozenset(self.brain.senses_for(MAX_CUES))

    @property
    def effects(self) -> set[str]:
        """The same, for what its actions do."""
        if kind := self.behaviour.kind:
            return effects_of(kind)
        return {NET_EFFECTS[name] for name in self.brain.actions_for(1)}

    @property
    def chooses(self) -> bool:
        return (self.behaviour.kind or self.brain).chooses

    def reads(self, trait: str) -> bool:
        """Whether its behaviour reads a trait, of its own or of every animal."""
        kind, name = self.behaviour.kind, trait.removeprefix(_OWN)
        return kind is not None and name in usage_of(kind).reads and self.trait_name(name) == trait

    def trait_name(self, name: str) -> str:
        """A trait's name in tables. One of its behaviour's may hide one that every animal has."""
        hides = name in parameters_of(self.behaviour.kind) and name in _TAKEN
        return _OWN * hides + name

    @property
    def own_traits(self) -> list[str]:
        return [self.trait_name(name) for name in parameters_of(self.behaviour.kind)]

    def trait_keys(self) -> dict[str, tuple[str, Within]]:
        """The dotted key and limits of each trait, with those of the behaviours that it lacks."""
        keys = _behaviour_keys(*known_behaviours().values()) | trait_keys(Species)
        own = _behaviour_keys(self.behaviour.kind)
        return keys | {self.trait_name(name): each for name, each in own.items()}

    def traits(self) -> Iterator[tuple[str, Trait, Within]]:
        """The name, value and limits of each trait that it has."""
        yield from traits_of(self)
        for name, (_, limits) in _behaviour_keys(self.behaviour.kind).items():
            yield self.trait_name(name), self.parameters[name], limits

    @model_validator(mode="before")
    @classmethod
    def _spell_out_parameters(cls, table: Any) -> Any:
        """Another behaviour's are kept, as for a sweep over behaviours, unless they are usual."""
        if not (isinstance(table, dict) and isinstance(given := table.get("parameters", {}), dict)):
            return table
        try:
            kind = find_behaviour(table.get("behaviour", NET)).kind
        except ValueError:  # the field reports it
            return table
        own = {name: float(each.default) for name, each in parameters_of(kind).items()}
        usual = [
            (name, each.default)
            for other in known_behaviours().values()
            for name, each in parameters_of(other).items()
        ]
        kept = {name: v for name, v in given.items() if name in own or (name, v) not in usual}
        return table | {"parameters": own | kept}

    @model_validator(mode="after")
    def _traits_are_sound(self) -> Self:
        kind = self.behaviour.kind
        known = _behaviour_keys(*known_behaviours().values(), kind)
        for name, value in self.parameters.items():
            if name not in known:
                every = trait_keys(Species).get(name)
                mend = f"set {every[0]}" if every else suggest(name, parameters_of(kind))
                raise ValueError(f"parameters: {self.behaviour} has no trait '{name}'; {mend}")
            try:
                known[name][1].check(value)
            except ValueError as error:
                raise ValueError(f"parameters.{name}: {error}") from None
        try:
            ranges = self.life.traits if self.life else {}
            check_ranges({self.trait_name(k): v for k, v in ranges.items()}, self.trait_keys())
        except ValueError as error:
            raise ValueError(f"life.traits: {error}") from None
        return self

    @model_validator(mode="after")
    def _can_do_its_job(self) -> Self:
        if kind := self.behaviour.kind:
            check_behaviour(kind, SELF_TRAITS)
            if not self.call and self.effects & {"times", "repeats", "tempo"}:
                raise ValueError(
                    f"a {self.behaviour} needs a call; give it one, or a species with one"
                )
        if self.growth and kind:
            raise ValueError(f"growth: only a net can grow, and a {self.behaviour} has none")
        if self.recogniser and "call_recognised" not in self.senses:
            raise ValueError(
                "a recogniser needs the behaviour 'chooser', or one that senses call_recognised"
            )
        return self


SELF_TRAITS = tuple(trait_keys(Species))  # those that a behaviour can read
PLACEMENT_TRAITS = ("x_m", "y_m", "heading_deg", "start_s", "window_s")  # from the scenario
_COLUMNS = (
    "world animal group mother father founder generation birth_s death_s cause offspring time_s "
    "alive born starved aged eaten removed founder_lines energy"
)
# In the tables that also have a column for each trait
_TAKEN = {*SELF_TRAITS, *PLACEMENT_TRAITS, *COUNTS, *_COLUMNS.split()}


@per_class
def _behaviour_keys(*kinds: type[Behaviour] | None) -> dict[str, tuple[str, Within]]:
    return {
        name: (_OWN + name, Within(each.low, each.high))
        for kind in kinds
        for name, each in parameters_of(kind).items()
    }
