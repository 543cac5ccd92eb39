"""Reverberation: scattered sound that comes late and dies away, at ears and microphones alike.

In both, the power at each frequency waits `WAIT_S` and then decays with `Medium.decay_s`.
"""

import numpy as np

from .propagation import Medium

WAIT_S = 0.024  # about the lag of the first echoes among trees


class Tail:
    """Turns scattered sound into its reverberation, however it is cut into blocks.

    Each frame has the spectrum that is due, with random phases. A fixed echo pattern would give
    each pitch a level of its own by chance, some 5 dB from what the animals hear. So channels are
    also unrelated, as in a diffuse field.
    """

    def __init__(self, medium: Medium, sr: int, channels: int, seed: int) -> None:
        from scipy.fft import next_fast_len

        # A frame is two hops late, and its steps of decay win back half of one.
        self._hop = hop = next_fast_len(round(WAIT_S * sr / 1.5), real=True)
        self._window = np.sin(np.pi * (np.arange(2 * hop, dtype=np.float32) + 0.5) / (2 * hop))
        self._kept = np.exp(-hop / sr / medium.decay_s(np.fft.rfftfreq(2 * hop, 1 / sr)))
        self._power = np.zeros((channels, hop + 1))
        self._rngs = np.random.default_rng(seed).spawn(channels)
        self._heard = np.zeros((channels, hop), np.float32)  # from the start of the next frame
        self._due = np.zeros((channels, 2 * hop), np.float32)  # its last hop is half made

    def feed(self, y: np.ndarray) -> np.ndarray:
        """The tail during the next (channels, samples)."""
        hop = self._hop
        heard = np.concatenate([self._heard, y], axis=1)
        frames, end = heard.shape[1] // hop - 1, self._due.shape[1] - hop
        due = np.pad(self._due, ((0, 0), (0, frames * hop)))
        for at in range(0, frames * hop, hop):
            due[:, end + at :][:, : 2 * hop] += self._frame(heard[:, at : at + 2 * hop])
        self._heard, self._due = heard[:, frames * hop :], due[:, y.shape[1] :]
        return due[:, : y.shape[1]]

    def _frame(self, y: np.ndarray) -> np.ndarray:
        self._power += (1 - self._kept) * (abs(np.fft.rfft(y * self._window)) ** 2 - self._power)
        self._power[self._power < 1e-40] = 0  # lest it turn denormal
        turns = np.stack([rng.random(self._hop + 1, np.float32) for rng in self._rngs])
        spectrum = np.sqrt(2 * self._power) * np.exp(2j * np.pi * turns)  # the window halves it
        return np.fft.irfft(spectrum) * self._window
