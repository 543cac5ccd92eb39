"""What a source can play, and background noise. Each is made for a stated level of 0 dB."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from ..core.errors import InputError
from .calls import Call
from .ear import Ear
from .filters import tick_starts
from .levels import REFERENCE_PA, sounding_rms
from .recordings import read_mono, resample
from .synthesis import fade_edges, synthesize
from .takes import play_take

_SHORTEST_S = 0.001  # of a recording
_SEAM_S = 0.01  # the crossfade where a loop starts again


class Sound(Protocol):
    """Anything that a source can play."""

    @property
    def duration_s(self) -> float: ...

    def waveform(self, sr: int, tempo: float = 1.0) -> np.ndarray:
        """Float32 pascals. `tempo` speeds it up without changing its pitch."""

    def bands(self, ear: Ear) -> np.ndarray:
        """(ticks, bands) of float32 power, until the ear has stopped ringing."""
        y = self.waveform(ear.sr)
        ticks = math.ceil((len(y) / ear.sr + ear.ringing_s) * ear.tick_hz)
        silence = np.zeros(tick_starts(ticks, ear.sr, ear.tick_hz) - len(y), np.float32)
        return ear.power(np.concatenate([y, silence]), ear.sr, exact=True)


class Noise(Protocol):
    """A background that is the same everywhere. Its level is its long-run RMS."""

    def bands(self, ear: Ear) -> np.ndarray:
        """(ticks, bands) of float32 power, to be repeated for ever."""

    def blocks(self, sr: int, tick_hz: float, channels: int, seed: int) -> Iterator[np.ndarray]:
        """The endless waveform, as (samples, channels) blocks of float32 pascals."""


@dataclass(frozen=True)
class Utterance(Sound):
    """One variant of a call, in one individual's voice.

    `pitch` scales every frequency; `tempo` speeds up all timing, pulses included. Each note has
    its own level, so that adding notes leaves the others as they were.
    """

    call: Call
    repeats: int
    pitch: float = 1.0
    tempo: float = 1.0
    reverse: bool = False

    def __post_init__(self) -> None:
        for name, value in (("pitch", self.pitch), ("tempo", self.tempo)):
            if not 0.01 <= value <= 100:
                raise InputError(f"a call's {name} is scaled by {value:g}: give 0.01 to 100")

    @property
    def duration_s(self) -> float:
        return self.call.duration_s(self.repeats) / self.tempo

    def waveform(self, sr: int, tempo: float = 1.0) -> np.ndarray:
        y = np.zeros(max(1, round(self.duration_s / tempo * sr)), np.float32)
        tempo *= self.tempo
        if self.call.file and self.call.spans_s:
            span_s = self.call.spans_s[self.repeats]
            take = play_take(self.call.file, span_s, sr, self.pitch, tempo)
            y[: len(take)] = take[: len(y)]
        for note, repeats in itertools.groupby(self.call.sequence(self.repeats), lambda n: n[1]):
            samples = synthesize(note, sr, self.pitch, tempo)
            for start_s, _ in repeats:
                place = y[round(start_s / tempo * sr) :][: len(samples)]
                place += samples[: len(place)]
        return y[::-1].copy() if self.reverse else y


class Recording(Sound):
    """A sound file, played whole. Its level is its RMS while sounding."""

    def __init__(self, path: str | Path, reverse: bool = False) -> None:
        self.path, self.reverse = Path(path), reverse
        y, self._sr, span = _read_centred(path)
        fade_edges(y[span], self._sr)
        y *= REFERENCE_PA / sounding_rms(y[span], self._sr)
        self._y = y[::-1].copy() if reverse else y
        self._y.flags.writeable = False

    @property
    def duration_s(self) -> float:
        return len(self._y) / self._sr

    def waveform(self, sr: int, tempo: float = 1.0) -> np.ndarray:
        return resample(self._y if tempo == 1 else self._stretched(tempo), self._sr, sr)

    def _stretched(self, tempo: float) -> np.ndarray:
        import librosa

        window = 2 ** round(math.log2(0.02 * self._sr))
        y = librosa.effects.time_stretch(np.pad(self._y, (0, window)), rate=tempo, n_fft=window)
        y = y[: math.ceil(len(self._y) / tempo)]
        fade_edges(y, self._sr)
        return y * (REFERENCE_PA / sounding_rms(y, self._sr))


@dataclass(frozen=True)
class PinkNoise(Noise):
    """Equal power in each octave from `low_hz` to `high_hz`, independent at each microphone."""

    low_hz: float
    high_hz: float

    def __post_init__(self) -> None:
        if not 0 < self.low_hz < self.high_hz < math.inf:
            raise InputError(
                f"noise from {self.low_hz} to {self.high_hz} Hz: give 0 < low_hz < high_hz"
            )

    def bands(self, ear: Ear) -> np.ndarray:
        edges_hz = np.geomspace(self.low_hz, self.high_hz, 2049)
        response = ear.tone_response(np.sqrt(edges_hz[1:] * edges_hz[:-1]))
        return response.mean(axis=0, keepdims=True).astype(np.float32)

    def blocks(self, sr: int, tick_hz: float, channels: int, seed: int) -> Iterator[np.ndarray]:
        half = 2 ** math.ceil(math.log2(sr / 8))
        edges_hz = (np.arange(half + 2) - 0.5) * sr / (2 * half)
        shares = np.diff(np.log(np.clip(edges_hz, self.low_hz, self.high_hz)))
        shares /= math.log(self.high_hz / self.low_hz)
        amplitudes = (REFERENCE_PA * half * np.sqrt(shares)).astype(np.float32)
        amplitudes = amplitudes[: math.ceil(self.high_hz * 2 * half / sr) + 1]  # the rest are zero
        # Halves of a sine window overlap to a steady power.
        window = np.sin(np.pi * (np.arange(2 * half, dtype=np.float32) + 0.5) / (2 * half))
        streams = np.random.default_rng(seed).spawn(channels)

        def burst() -> np.ndarray:
            draws = np.stack([rng.standard_normal(2 * len(amplitudes), "f4") for rng in streams])
            return (np.fft.irfft(draws.view(np.complex64) * amplitudes, 2 * half) * window).T

        for earlier, later in itertools.pairwise(burst() for _ in itertools.count()):
            yield earlier[half:] + later[:half]


class LoopedRecording(Noise):
    """A sound file, repeated for ever and the same at each microphone.

    The loop is cut to whole ticks, so that its bands and its waveform never drift apart.
    """

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self._y, self._sr, _ = _read_centred(path)

    def ticks(self, tick_hz: float) -> int:
        """The length of the loop."""
        return max(1, math.floor(len(self._y) / self._sr * tick_hz + 1e-6))

    def bands(self, ear: Ear) -> np.ndarray:
        ticks = self.ticks(ear.tick_hz)
        stream, passes = ear.stream(ear.sr, exact=True), self.blocks(ear.sr, ear.tick_hz, 1, 0)
        for _ in range(math.ceil(ear.ringing_s * ear.tick_hz / ticks)):
            stream.feed(next(passes))  # the loop's end rings on into its start
        return stream.feed(next(passes))

    def blocks(self, sr: int, tick_hz: float, channels: int, seed: int) -> Iterator[np.ndarray]:
        ticks = self.ticks(tick_hz)
        length = int(tick_starts(ticks, sr, tick_hz))
        y = np.resize(resample(self._y, self._sr, sr), length)
        seam = min(round(_SEAM_S * sr), length // 4)
        # The start takes over from the end's reflection, which continues it without a step.
        rising = np.sin(np.pi / 2 * (np.arange(seam) + 0.5) / max(seam, 1))
        y[:seam] = y[:seam] * rising + y[::-1][:seam] * rising[::-1]
        if rms := math.sqrt(np.einsum("i,i", y, y, dtype=float) / length):
            y *= REFERENCE_PA / rms
        for first in itertools.count(0, ticks):
            start, stop = tick_starts([first, first + ticks], sr, tick_hz)
            one_pass = y if stop - start == length else np.resize(y, stop - start)
            yield np.broadcast_to(one_pass[:, None], (stop - start, channels))


def _read_centred(path: str | Path) -> tuple[np.ndarray, int, slice]:
    """A file without its DC offset, its rate, and the span between any padding at its ends."""
    y, sr = read_mono(path)
    if len(y) < _SHORTEST_S * sr:
        raise InputError(
            f"{path}: it holds {len(y)} samples, too short to play; give at least {_SHORTEST_S} s"
        )
    first, after = int(np.argmax(y != y[0])), int(np.argmax(y[::-1] != y[-1]))
    span = slice(first if first > 1 else 0, len(y) - (after if after > 1 else 0))
    if span.start >= span.stop or y[span].min() == y[span].max():
        span = slice(0, len(y))  # a lone click or step is all padding but for its edges
    centred = np.zeros_like(y)
    centred[span] = y[span] - y[span].mean(dtype=float)
    if y.min() == y.max() or (peak := abs(centred).max()) < 1e-30:
        raise InputError(f"{path}: it is silent, so it can't be played at a level")
    centred /= peak
    return centred, sr, span
