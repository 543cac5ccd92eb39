"""A world's sound in stereo at a comfortable level, from the microphones or an animal's ears."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...audio.frames import FRAME, MICROPHONE, SILENT
from ...audio.levels import REFERENCE_PA, to_power
from ...audio.propagation import NEAREST_M, REFERENCE_M
from ...audio.sample_rates import AUDIBLE_HZ, Lowered, octaves_too_high, top_hz
from ...audio.sounds import Sound
from ...envs import World
from ...envs.build.outdoors import heights_of, medium_of
from ...envs.mixing import mixer_of
from ..soundtrack import highest_hz, microphone_heights_m, microphones

SR = 44_100
_USUAL_RMS, _CEILING = 0.15, 0.7  # of full scale
_NEAR_M = 2.0  # nearer callers are left to the limiter
_OVER_NOISE_DB = 10.0
_ATTACK_S, _RELEASE_DB_PER_S = 0.004, 10.0


class _Audible(Sequence[Sound]):
    """A world's sounds, with those that are too high for people lowered. The list may grow."""

    def __init__(self, sounds: list[Sound], octaves: int) -> None:
        self._sounds, self._octaves = sounds, octaves
        self._played: dict[int, Sound] = {}

    def __len__(self) -> int:
        return len(self._sounds)

    def __getitem__(self, index: Any) -> Any:
        if index not in self._played:
            sound = self._sounds[index]
            too_high = self._octaves and top_hz(sound) > AUDIBLE_HZ
            self._played[index] = Lowered(sound, self._octaves) if too_high else sound
        return self._played[index]


class Listener:
    def __init__(self, world: World) -> None:
        too_high = {name: hz for name, hz in highest_hz(world).items() if hz > AUDIBLE_HZ}
        octaves = octaves_too_high(max(too_high.values(), default=0))
        self._tone_scale = np.ones(world.sources.shape[1], np.float32)
        for name, hz in too_high.items():
            self._tone_scale[world.cohorts[name].numbers] = 0.5**octaves
            warnings.warn(
                f"{world.cohorts[name].key} can call at {hz:,.0f} Hz, too high for people, so you "
                f"hear that at 1/{2**octaves} of its pitch; audio.wav has it as it is",
                stacklevel=2,
            )
        self._world, self._sounds = world, _Audible(world.sounds, octaves)
        self._heights_m: list[float] = []
        self._stand_at(None)
        self.microphones = np.resize(microphones(world.scenario), 2)
        self._gain = self._most_gain = self._comfortable_gain()
        self._number: int | None = None
        self._volume, self._moved = 1.0, False
        silence = np.zeros((1, world.sources.shape[1]), FRAME)
        silence["sound"] = SILENT
        mixer_of(world, self._heights_m, SR).mix(silence, self.microphones)  # compiles

    def hear(self, frames: np.ndarray, number: int | None) -> np.ndarray:
        """(samples, 2) from -1 to 1, at animal `number`'s ears, or else at the microphones."""
        frames = frames.copy()
        frames["pitch_hz"] *= self._tone_scale
        if self._number is None:
            y, deaf = self._mixer.mix(frames, self.microphones), False
        else:
            y = self._mixer.mix(*self._at_ears(frames, self._number))
            deaf = not self._world.animals["ear"]["works"][0, self._number]
        if not len(y):
            return y
        # Moving the microphones in one tick would click, so that is done in silence.
        moving = number != self._number
        volume = float(not (moving or self._moved or deaf))
        y *= np.linspace(self._volume, volume, len(y), dtype=np.float32)[:, None]
        self._volume, self._moved, self._number = volume, moving, number
        if moving:
            self._stand_at(number)
        return self._limited(y)

    def _stand_at(self, number: int | None) -> None:
        """A mixer's microphones keep their heights, so another height takes another mixer."""
        world, scenario = self._world, self._world.scenario
        wanted = microphone_heights_m(scenario) if number is None else heights_of(scenario)[number]
        heights_m = medium_of(scenario.world).raised(np.resize(wanted, 2)).tolist()
        if heights_m != self._heights_m:
            self._heights_m = heights_m
            self._mixer = mixer_of(world, heights_m, SR, world.tick, self._sounds)

    def _at_ears(self, frames: np.ndarray, number: int) -> tuple[np.ndarray, np.ndarray]:
        animal, own = self._world.animals[0, number], frames[:, number, None]
        ears = np.zeros((len(frames), 2), MICROPHONE)
        ears["x_m"], ears["y_m"] = own["x_m"], own["y_m"]
        ears["facing"] = np.nan_to_num(own["heading"]) + np.array([np.pi, -np.pi]) / 2
        ears["directionality"] = animal["ear"]["directionality"]
        own_gain = to_power(animal["traits"]["self_db"])
        frames["power"][:, number] *= own_gain * (NEAREST_M / REFERENCE_M) ** 2
        return frames, ears

    def _comfortable_gain(self) -> float:
        world, spot = self._world, self.microphones[0]
        away_m = np.hypot(*(world.positions_m[0] - (spot["x_m"], spot["y_m"])).T)
        spread_db = 20 * np.log10(np.maximum(away_m, _NEAR_M) / REFERENCE_M)
        levels_db = world.sources["traits"]["level_db"][0] - spread_db
        loudest_db = levels_db.max(initial=world.scenario.world.noise_db + _OVER_NOISE_DB)
        return float(_USUAL_RMS / (REFERENCE_PA * 10 ** (loudest_db / 20)))

    def _limited(self, y: np.ndarray) -> np.ndarray:
        released = self._gain * 10 ** (_RELEASE_DB_PER_S * len(y) / SR / 20)
        gain = min(self._most_gain, released, _CEILING / max(float(abs(y).max()), 1e-20))
        reached = min(_ATTACK_S * SR, len(y)) if gain < self._gain else len(y)
        y *= np.interp(np.arange(len(y)), [0, reached], [self._gain, gain])[:, None]
        self._gain = gain
        return np.tanh(y)
