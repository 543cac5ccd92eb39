"""Food that runs out, and grows again somewhere else."""

from ...core.jit import kernel
from ...core.random import branch
from ..engine.reset import place_patch
from ..engine.sensing import nearest_patch
from ..engine.state import State, X, Y
from .state import Lives

NOWHERE_M = -20_000.0  # where a patch is kept while it is gone: beyond the reach of any radius
_STREAM = -2  # of the world's seed


@kernel
def graze(state: State, lives: Lives, world: int) -> None:
    """Take what has been eaten since the last life step from the patches."""
    setup, clock, rules = state.setup[0], state.worlds[world], lives.rules[0]
    for number in range(setup.animals):
        animal, who = (
            state.animals[world * setup.sources + number],
            lives.individuals[world, number],
        )
        if animal.tallies.food_s > who.food_s:
            eaten_j = (animal.tallies.food_s - who.food_s) * animal.traits.food_w
            lives.patches[world, nearest_patch(state, world, number)].eaten_j += eaten_j
            who.food_s = animal.tallies.food_s
    for index in range(lives.patches.shape[1]):
        patch = lives.patches[world, index]
        if not patch.back_tick and patch.eaten_j >= rules.holds_j:
            # One that was overgrazed between two steps takes longer, so that the supply is fixed.
            wait = min(rules.regrow_ticks * patch.eaten_j / rules.holds_j, 1e18)
            patch.back_tick = clock.tick + round(wait)
            state.food[world, index, X] = state.food[world, index, Y] = NOWHERE_M
        if 0 < patch.back_tick <= clock.tick:
            patch.eaten_j, patch.back_tick = 0.0, 0
            place_patch(state, world, index, branch(branch(clock.seed, _STREAM), clock.tick))
