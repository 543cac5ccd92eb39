import numpy as np
import pytest
import soundfile

from tungara.audio.levels import to_power
from tungara.envs import World, load_scenario
from tungara.sims import run

from .listening import PERFECT_EARS


@pytest.fixture
def listen(tmp_path, write):
    """Band power at some points, tick by tick: from ears, and from microphones there."""

    def listen(points, settings, seconds=1.0):
        settings = {
            "world.size_m": [80, 20],
            "world.noise_db": -100,
            "run.seed": 1,
            "animals.ears.species": "critter",
            "animals.ears.positions_m": points,
            "animals.ears.activation_hz": 200,
            "animals.ears.body.gait": "still",
            "animals.ears.brain.actions": ["answer"],
            "animals.ears.ears": PERFECT_EARS,
            **{f"microphones.m{i}.position_m": point for i, point in enumerate(points)},
            **settings,
        }
        scenario = load_scenario(write("[world]"), settings)
        world, heard = World(scenario), []
        for _ in range(round(seconds * 200)):
            world.advance(1)
            heard.append(to_power(world.ears_db[0, : len(points), 0]))
        out = tmp_path / f"out{len(list(tmp_path.iterdir()))}"
        y, sr = soundfile.read(
            run(scenario, seconds=seconds, audio=True, out=out).folder / "audio.wav"
        )
        mixed = [world.ear.power(channel, sr) for channel in y.reshape(len(y), -1).T]
        return np.swapaxes(heard, 0, 1), np.array(mixed)

    return listen
