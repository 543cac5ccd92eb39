"""How a kind of animal breeds, inherits and dies."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ...core.settings import Settings


class LifeSettings(Settings):
    """With this table they are born and die, and `count` is the most that can live at once.

    They starve when their reserve is spent. The defaults are modelling choices.
    """

    founders: int | None = Field(None, ge=0)
    """How many there are at the start. By default, half of `count`."""
    sites: bool = False
    """Whether `count` stands for roosts or nests. If not, a run notes it when that is the limit."""
    mature_s: float = Field(10.0, ge=0, le=1e9)
    """The age from which it can breed."""
    lifespan_s: float = Field(120.0, gt=0, le=1e9)
    """The age at which it dies, if nothing has killed it."""
    ready_share: float = Field(0.6, gt=0, le=1)
    """It is ready to breed while its reserve is at least this share of `energy.reserve_j`."""
    recover_s: float = Field(5.0, ge=0, le=1e9)
    """How long after breeding it is not ready."""
    immigrants_per_s: float = Field(0.0, ge=0, le=10_000)
    """How often one like a founder arrives, at a random place, if there is room for it."""
    mates: bool = True
    """Whether it needs a mate: another ready one of its group within `reach_m`. Each then bears
    young by the other. If false, it breeds alone."""
    clutch: int = Field(1, ge=1, le=1000)
    """How many young it bears at a time, as far as its reserve goes."""
    birth_share: float = Field(0.4, gt=0, lt=1)
    """The share of `energy.reserve_j` that it gives to each, which is all that they start with."""
    dispersal_m: float = Field(3.0, ge=0, le=100_000)
    """They are born anywhere within this distance of it."""
    catch_j: float = Field(0.0, ge=0, le=1e9)
    """What a predator gains by a catch."""
    crossover: float = Field(0.5, ge=0, le=1)
    """The chance that a gene comes from the father rather than the mother. With `growth`, a hidden
    unit or a tap comes whole from one of them."""
    mutating: tuple[Literal["weights", "delays", "time_constants", "starts"], ...] = (
        *("weights", "delays", "time_constants", "starts"),
    )
    """The kinds of a net's gene that mutate, within the same limits as in `evolve.genes`."""
    mutation_rate: float = Field(0.1, ge=0, le=1)
    """The chance that each of them mutates at birth."""
    weight_step: float = Field(0.2, ge=0, le=100)
    """The standard deviation of that mutation. For all but weights, 0.2 is a tenth of the range."""
    largest_weight: float = Field(5.0, gt=0, le=1000)
    """No mutation takes a weight further from 0 than this."""
    traits: dict[str, tuple[float, float]] = Field(default_factory=dict)
    """The traits that are inherited, each with its range: { activation_hz = [1, 20] }. With
    `level_db` among them, the cost of calling goes with the power of the call."""
    trait_step: float = Field(0.02, ge=0, le=1)
    """The standard deviation of every such trait's change at birth, as a share of its range."""
    loci: dict[str, Annotated[int, Field(ge=1, le=100)]] = Field(default_factory=dict)
    """Those of the traits that are the sum of several genes, so that hybrids lie between their
    parents: { size = 6 }. Any other is one gene."""

    @model_validator(mode="after")
    def _loci_are_of_traits(self) -> Self:
        for name in self.loci:
            if name not in self.traits:
                raise ValueError(f"loci.{name}: it is not inherited; give its range in life.traits")
        return self
