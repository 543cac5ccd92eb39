"""What microphones in world 0 pick up."""

from pathlib import Path
from typing import Self

import numpy as np

from ..audio.frames import MICROPHONE
from ..audio.mixer import Mixer
from ..envs.build.parameters import medium_of
from ..envs.build.sound_bank import noise_of
from ..envs.config.scenario import Scenario
from ..envs.world import World

_STEREO_M = 1.0  # between the default pair
_WAV_BYTES = 2**32 - 2**16  # beyond this a WAV needs the RF64 header
_SET_ADD_PEAK_CHUNK = 0x1050  # libsndfile's command


def microphones(scenario: Scenario) -> np.ndarray:
    x, y = np.divide(scenario.world.size_m, 2)
    pair = [(x - _STEREO_M / 2, y), (x + _STEREO_M / 2, y)]
    points = [microphone.position_m for microphone in scenario.microphones.values()] or pair
    rows = np.zeros(len(points), MICROPHONE)
    rows["x_m"], rows["y_m"] = np.transpose(points)
    return rows


def mixer_of(world: World, channels: int, sr: int) -> Mixer:
    settings = world.scenario.world
    return Mixer(
        world.sounds,
        medium_of(settings),
        tick_hz=settings.tick_hz,
        sr=sr,
        sources=world.sources.shape[1],
        channels=channels,
        reach_m=settings.diagonal_m,
        noise=noise_of(settings),
        noise_db=settings.noise_db,
        noise_start=int(world.state.worlds["loop_ticks"][0]) + world.tick,
        seed=world.seed,
    )


class Soundtrack:
    """audio.wav: 32-bit floats in pascals, one channel for each microphone."""

    def __init__(self, world: World) -> None:
        self._microphones, self._seconds = microphones(world.scenario), world.scenario.run.seconds
        self._mixer = mixer_of(
            world, len(self._microphones), world.scenario.record.audio_hz or 44_100
        )

    def open(self, path: Path) -> Self:
        import soundfile

        sr, channels = self._mixer.sr, self._mixer.channels
        kind = "WAV" if 4 * channels * sr * self._seconds < _WAV_BYTES else "RF64"
        self._file = soundfile.SoundFile(path, "x", sr, channels, "FLOAT", format=kind)
        # That chunk holds the time of writing, so that no two runs' files would be the same.
        soundfile._snd.sf_command(self._file._file, _SET_ADD_PEAK_CHUNK, soundfile._ffi.NULL, 0)
        return self

    def add(self, frames: np.ndarray) -> None:
        """(ticks, sources) of FRAME."""
        import soundfile

        try:
            self._file.write(self._mixer.mix(frames, self._microphones))
        except soundfile.LibsndfileError:
            raise OSError(f"{self._file.name} can't be written; is the disk full?") from None

    def close(self) -> None:
        self._file.close()
