"""A species: every setting of one kind of animal."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from ...audio.calls import Call
from ...core.errors import suggest
from ...core.settings import Settings
from ..behaviours.callers import CallerSettings
from ..behaviours.chooser import ChooserSettings
from ..behaviours.territory import TerritorySettings
from ..body.dynamics import BodySettings
from ..body.energy import EnergySettings
from ..body.motor import MotorSettings
from ..body.voice import MAX_VARIANTS, FreeVoice
from ..nets.recogniser import RecogniserSettings
from ..nets.settings import NetSettings
from ..perception.call_detection import AttentionSettings
from ..perception.ears import EarSettings
from ..perception.senses import ACTIONS, SENSES
from ..reflexes import MAX_REFLEXES
from ..traits import Trait, Within, check_ranges, trait_keys
from .appearance import Look
from .life_history import LifeSettings

SPECIES_FOLDER = Path(__file__).parent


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
    """A saved or hand-written brain, or a shipped one by name. It replaces the rest here."""
    hears_bands: bool = True
    """Whether each band's level and left-right difference are inputs."""
    hears_sides: bool = True
    """Without the differences, it has only each band's level."""
    senses: tuple[str, ...] = ()
    """Its other inputs."""
    actions: tuple[str, ...] = Field(("speed", "turn", "call", "pitch"), min_length=1)
    """Its outputs."""

    @model_validator(mode="after")
    def _names_are_known(self) -> Self:
        for kind, names, known in ("sense", self.senses, SENSES), ("action", self.actions, ACTIONS):
            for name in names:
                if name not in known:
                    raise ValueError(f"unknown {kind} '{name}'; {suggest(name, known)}")
                if names.count(name) > 1:
                    raise ValueError(f"the {kind} '{name}' is listed twice")
        return self


class Sounding(Settings):
    """What an animal and a speaker have in common."""

    level_db: Annotated[Trait, Within(-20, 160)] = 80.0
    """RMS dB SPL while sounding, at 0.5 m."""
    pitch: Annotated[Trait, Within(0.25, 4)] = 1.0
    """A factor on every frequency of its voice. It comes in steps of 0.7%."""
    tempo: Annotated[Trait, Within(0.25, 4)] = 1.0
    """A factor on the speed of its call, pulses included."""
    call: Call | None = None
    """Its call, made of notes."""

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
    behaviour: Literal["net", "resetter", "oscillator", "chooser"] = "net"
    """What decides: its `brain`, one of the two classic `caller` rules, or the `chooser`."""
    activation_hz: Annotated[Trait, Within(0.01, 10_000)] = 50.0
    """How often it reads its ears and decides, up to the tick rate."""
    period_s: Annotated[Trait, Within(0.001, 86_400)] = 2.0
    """The time from call to call of a classic caller that hears nobody."""
    size: Annotated[Trait, Within(0.25, 4)] = 1.0
    """Body length, relative to the species' usual."""
    size_exponent: Annotated[Trait, Within(-2, 2)] = -1.0
    """Pitch goes with size to this power. The default is that of a simply scaled body."""
    deaf: bool = False
    """A control: it hears nothing at all."""
    predator: bool = False
    """Whether it catches what it reaches, rather than choosing it."""
    reach_m: Annotated[Trait, Within(0.001, 1000)] = 0.1
    """How near it must come to choose, to catch or to mate."""
    again: bool = False
    """Whether it starts again after that, from a newly drawn place."""
    again_s: Annotated[Trait, Within(0, 1e9)] = 5.0
    """How long it waits first."""
    sight_m: Annotated[Trait, Within(0.001, 1000)] = 1.5
    """The range of the `edge` and `threat` senses."""
    reflexes: tuple[str, ...] = Field((), max_length=MAX_REFLEXES)
    """Fuzzy rule files, or built-in ones by name. A later one overrides an earlier one."""
    q10: Q10 | None = None
    free_voice: FreeVoice = Field(default_factory=FreeVoice)
    ears: EarSettings = Field(default_factory=EarSettings)
    brain: BrainSettings = Field(default_factory=BrainSettings)
    attention: AttentionSettings = Field(default_factory=AttentionSettings)
    caller: CallerSettings = Field(default_factory=CallerSettings)
    chooser: ChooserSettings = Field(default_factory=ChooserSettings)
    recogniser: RecogniserSettings | None = None
    """For a chooser: {file = "frogs.npz", label = "spring-peeper"}."""
    territory: TerritorySettings = Field(default_factory=TerritorySettings)
    body: BodySettings = Field(default_factory=BodySettings)
    motor: MotorSettings = Field(default_factory=MotorSettings)
    energy: EnergySettings = Field(default_factory=EnergySettings)
    life: LifeSettings | None = None
    look: Look = Field(default_factory=Look)

    @property
    def control(self) -> str:
        """A body that never moves needs no motor control."""
        return "ideal" if self.body.gait == "still" else self.motor.control

    @field_validator("life")
    @classmethod
    def _inherits_traits(cls, life: LifeSettings | None) -> LifeSettings | None:
        check_ranges(life.traits if life else {}, trait_keys(Species))
        return life

    @model_validator(mode="after")
    def _can_do_its_job(self) -> Self:
        if self.behaviour in ("resetter", "oscillator") and not self.call:
            raise ValueError(f"a {self.behaviour} needs a call; give it one, or a species with one")
        if self.recogniser and self.behaviour != "chooser":
            raise ValueError("a recogniser needs the behaviour 'chooser'")
        if self.territory.defends and self.behaviour not in ("resetter", "oscillator"):
            raise ValueError("territory.defends needs the behaviour 'resetter' or 'oscillator'")
        return self
