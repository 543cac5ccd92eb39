"""The ear beside librosa's mel spectrogram, with the same bands and the same frame rate."""

import librosa
import numpy as np
from threadpoolctl import threadpool_limits
from timing import Row, rates, show

from tungara.audio import Ear


def compare(sr: int, seconds: float = 30, bands: int = 16, tick_hz: float = 200) -> Row:
    y = np.random.default_rng(0).normal(0, 0.1, round(seconds * sr)).astype(np.float32)
    ear = Ear(bands, tick_hz=tick_hz)
    # The shortest window that holds a whole period of the lowest band in each half.
    window = 2 ** int(np.ceil(np.log2(2 * sr / ear.low_hz)))

    def ours() -> float:
        ear.listen(y, sr)
        return seconds

    def mel() -> float:
        power = librosa.feature.melspectrogram(
            y=y,
            sr=sr,
            n_fft=window,
            hop_length=round(sr / ear.tick_hz),
            n_mels=ear.bands,
            fmin=ear.low_hz,
            fmax=min(ear.high_hz, sr / 2),
        )
        librosa.power_to_db(power, top_db=None)
        return seconds

    with threadpool_limits(1):  # idle BLAS threads spin, and would be billed to both sides
        mine, theirs = rates(ours, mel)
    work = f"{seconds:g} s of {sr / 1000:g} kHz audio into {bands} bands"
    work += f", {tick_hz:,} ticks a second" * (tick_hz != 200)
    return Row(work, "x real time", mine, f"librosa mel, window {window}", theirs, 2)


def measure() -> list[Row]:
    return [
        compare(16_000),
        compare(44_100),
        compare(8000, bands=12),
        compare(192_000, 10, bands=17),
        compare(44_100, bands=40),
        compare(44_100, 0.1),
        compare(44_100, 2, tick_hz=10_000),
    ]


if __name__ == "__main__":
    show(measure())
