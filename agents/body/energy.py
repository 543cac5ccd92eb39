"""What living, thinking, calling and moving cost."""

from typing import Annotated

from ...core.jit import kernel
from ...core.records import Record
from ...core.settings import Settings
from ..traits import Trait, Within

USUAL_RESERVE_J = 50.0
ENDLESS_J = 1e30  # so large that every cost is lost in rounding
LOW_SHARE = 0.2  # of a full reserve; the `rest` reflex sets in here


class EnergySettings(Settings):
    """Its budget. The defaults are modelling choices."""

    reserve_j: Annotated[Trait | None, Within(1e-6, 1e9)] = None
    """Its reserve when full, as it is at the start. Without this it never runs out, unless it has
    a `life`, or a brain or a reflex of your own senses `energy`: then it is 50."""
    rest_w: Annotated[Trait, Within(-1e6, 1e6)] = 0.0
    """The cost of being alive. Negative, it is a steady recovery."""
    activation_j: Annotated[Trait, Within(0, 1e6)] = 2e-5
    """The cost of one activation."""
    voice_w: Annotated[Trait, Within(0, 1e6)] = 0.07
    """The cost of calling at its full level."""
    move_w: Annotated[Trait, Within(0, 1e6)] = 0.02
    """The cost of moving at top speed."""
    challenge_j: Annotated[Trait, Within(0, 1e6)] = 0.5
    """The cost of one challenge."""
    food_w: Annotated[Trait, Within(0, 1e6)] = 0.5
    """What it gains while on food."""


@kernel
def pay(animal: Record, step_s: float) -> None:
    """Charge the reserve for all that has been tallied since the last payment."""
    traits, tallies = animal.traits, animal.tallies
    spent_j = traits.activation_j * tallies.activations + traits.voice_w * tallies.voice_s
    spent_j += traits.move_w * tallies.effort_s + traits.challenge_j * tallies.challenges
    income_j = (traits.food_w * animal.senses.food - traits.rest_w) * step_s
    reserve_j = animal.reserve_j + income_j - (spent_j - tallies.spent_j)
    animal.reserve_j = min(max(reserve_j, 0.0), traits.reserve_j)
    animal.senses.energy = animal.reserve_j / traits.reserve_j
    tallies.spent_j = spent_j
    if animal.senses.energy < LOW_SHARE:
        tallies.tired_s += step_s
