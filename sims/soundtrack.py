"""What microphones in world 0 pick up."""

import io
import warnings
from pathlib import Path
from typing import Self

import numpy as np

from ..agents.body.voice import HIGHEST_TONE_HZ
from ..audio.frames import MICROPHONE, TONE
from ..audio.sample_rates import LOST_SHARE, rate_for, top_hz
from ..core.errors import InputError
from ..envs.config.scenario import Scenario
from ..envs.config.schema import Group
from ..envs.mixing import mixer_of
from ..envs.world import World

_STEREO_M = 1.0  # between the default pair
_WAV_BYTES = 2**32 - 2**16  # beyond this a WAV needs the RF64 header
_HEADER_BYTES = 4096  # at most
_SET_ADD_PEAK_CHUNK = 0x1050  # libsndfile's command


def microphones(scenario: Scenario) -> np.ndarray:
    x, y = np.divide(scenario.world.size_m, 2)
    pair = [(x - _STEREO_M / 2, y), (x + _STEREO_M / 2, y)]
    points = [microphone.position_m for microphone in scenario.microphones.values()] or pair
    rows = np.zeros(len(points), MICROPHONE)
    rows["x_m"], rows["y_m"] = np.transpose(points)
    return rows


def microphone_heights_m(scenario: Scenario) -> list[float]:
    return [microphone.height_m for microphone in scenario.microphones.values()] or [0.0, 0.0]


def highest_hz(world: World) -> dict[str, float]:
    """How high each group or speaker that has a voice can call."""
    highest = {}
    for cohort, own in zip(world.cohorts.values(), world.groups["repertoire"], strict=False):
        if own["first_sound"] >= 0:  # the last has the highest pitch and the most notes
            last = own["first_sound"] + own["steps"] * own["variants"] - 1
            highest[cohort.name] = top_hz(world.sounds[last])
        elif own["first_sound"] == TONE and cohort.count:
            tone_hz = max(cohort.extremes(end).max() for end in ("low_hz", "high_hz"))
            sizes, exponents = cohort.extremes("size"), cohort.extremes("size_exponent")
            pitch = cohort.extremes("pitch").max() * np.max(sizes[..., None] ** exponents[:, None])
            highest[cohort.name] = min(tone_hz * pitch, HIGHEST_TONE_HZ)
    return highest


def sample_rate(world: World, begun: bool = False) -> int:
    """That of audio.wav. A stated one that would lose a species' call or a playback is refused."""
    highest, stated = highest_hz(world), world.scenario.record.audio_hz
    enough = rate_for(max(highest.values(), default=0))
    for name, hz in highest.items():
        if stated and hz > LOST_SHARE * stated and enough > stated:
            cohort = world.cohorts[name]
            free = isinstance(cohort.settings, Group) and not cohort.settings.call
            fault = (
                f"record.audio_hz: {stated:,} Hz holds sound up to {LOST_SHARE * stated:,.0f} Hz, "
                f"and {cohort.key} can call at {hz:,.0f} Hz, which audio.wav would lack; raise it, "
                f"or leave it unset for {enough:,}"
            )
            # A mind may never go so high, and a run that has begun must be able to go on.
            if hz > stated / 2 and not (begun or free or "pitch" in cohort.effects):
                raise InputError(fault)
            warnings.warn(fault, stacklevel=2)
    return stated or enough


def samples_in(path: Path) -> io.BufferedIOBase:
    """Those of a `Soundtrack`, as bytes. After a kill, its header says that there are none."""
    if not path.is_file():
        return io.BytesIO()
    file = path.open("rb")
    file.seek(file.read(_HEADER_BYTES).find(b"data") + 8)
    return file


class Soundtrack:
    """audio.wav: 32-bit floats in pascals, one channel for each microphone."""

    def __init__(self, world: World, begun: bool = False) -> None:
        self._microphones, self._seconds = microphones(world.scenario), world.scenario.run.seconds
        self._mixer = mixer_of(
            world, microphone_heights_m(world.scenario), sample_rate(world, begun)
        )

    def open(self, path: Path) -> Self:
        import soundfile

        sr, channels = self._mixer.sr, self._mixer.channels
        kind = "WAV" if 4 * channels * sr * self._seconds < _WAV_BYTES else "RF64"
        self._file = soundfile.SoundFile(path, "x", sr, channels, "FLOAT", format=kind)
        # That chunk holds the time of writing, so that no two runs' files would be the same.
        soundfile._snd.sf_command(self._file._file, _SET_ADD_PEAK_CHUNK, soundfile._ffi.NULL, 0)
        return self

    def add(self, frames: np.ndarray, earlier: io.BufferedIOBase | None = None) -> bool:
        """(ticks, sources) of FRAME. Returns whether `earlier` had all of their samples.

        What it has is kept in place of the new mix, which may differ in another version.
        """
        import soundfile

        y = self._mixer.mix(frames, self._microphones).astype("<f4", copy=False)
        kept_bytes = earlier.readinto(y.data) if earlier else 0
        try:
            self._file.write(y)
        except soundfile.LibsndfileError:
            raise OSError(f"{self._file.name} can't be written; is the disk full?") from None
        return kept_bytes == y.nbytes

    def close(self) -> None:
        self._file.close()
