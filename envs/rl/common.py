"""What every environment offers beyond its library's interface."""

import numpy as np

from ...agents.animal import ACTIVE
from ..world import World
from .episodes import Episodes


class Face:
    episodes: Episodes

    @property
    def world(self) -> World:
        return self.episodes.world

    @property
    def activation_hz(self) -> float:
        """Steps in a simulated second."""
        return self.episodes.activation_hz

    @property
    def observation_slices(self) -> dict[str, slice]:
        return dict(self.episodes.interface.slices)

    @property
    def action_names(self) -> tuple[str, ...]:
        return self.episodes.interface.actions

    @property
    def state_slices(self) -> dict[str, slice]:
        at, parts = 0, _state_parts(self.world).items()
        return {name: slice(at, at := at + part.shape[1]) for name, part in parts}

    def state(self) -> np.ndarray:
        """(worlds, values): what no animal senses. `state_slices` names its parts."""
        return np.concatenate(list(_state_parts(self.world).values()), axis=1, dtype=np.float32)


class OneWorldFace(Face):
    def state(self) -> np.ndarray:
        """What no animal senses. `state_slices` names its parts."""
        return super().state()[0]

    def render(self) -> np.ndarray | None:
        return self.episodes.render(0)

    def close(self) -> None:
        self.episodes.close()


def _state_parts(world: World) -> dict[str, np.ndarray]:
    """Each is (worlds, values). Sources are animals, then speakers."""
    clocks, sources = world.state.worlds, world.sources
    parts = {
        "time_s": clocks["tick"] / world.scenario.world.tick_hz,
        "cue": clocks["cue"],
        "positions_m": world.positions_m,
        "headings": sources["body"]["heading"],
        "active": sources["status"] == ACTIVE,
        "calling": sources["voice"]["calling"],
        "energy": world.animals["senses"]["energy"],
        "food_m": world.state.food,
    }
    return {name: part.reshape(world.n_worlds, -1) for name, part in parts.items()}
