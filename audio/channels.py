"""Mixing a recording's channels down to one, so that none cancels another and no call is lost."""

from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np

_BLOCKS_AHEAD = 8  # that are read before one is mixed down: 12 s of stereo at 44.1 kHz
_FRAME = 1024  # samples, for each value of a channel's envelope
_DEAD = 1e-3  # of the loudest channel's power
_OWN = 10  # times another channel's power at about that moment
# Correlations with the loudest channel: of waveforms, and then of envelopes.
_OPPOSED, _COPY, _SAME_CALLS = -0.5, 0.999, 0.7


class _Likeness:
    """Of each pair of channels, in all that has been read."""

    def __init__(self, channels: int) -> None:
        self._waves, self._envelopes = np.zeros((2, channels, channels))  # scatter matrices
        self._lacks = np.zeros((channels, channels), bool)  # a row's, of some sound in a column's

    def add(self, rows: np.ndarray) -> None:
        centred = rows - rows.mean(axis=1, keepdims=True)
        self._waves += np.einsum("ik,jk->ij", centred, centred)
        if (count := (rows.shape[1] - 1) // _FRAME) < 2:
            return
        # Differences, in which wind and hum count for little.
        frames = np.diff(rows)[:, : count * _FRAME].reshape(len(rows), count, _FRAME)
        power = np.einsum("ijk,ijk->ij", frames, frames)
        self._envelopes += count * np.cov(power**0.5)
        nearby = np.maximum.reduce([power[:, :-2], power[:, 1:-1], power[:, 2:]])
        self._lacks |= (power[None, :, 1:-1] > _OWN * nearby[:, None]).any(axis=2)

    def weights(self, before: np.ndarray) -> np.ndarray:
        """They keep to the channels and the sign of `before`, lest the sound click.

        A microphone that has only the same calls, a moment later, would cancel some of their
        frequencies. One that is nearly dead is added, but does not dilute the others.
        """
        power = self._waves.diagonal()
        loudest = (power * np.where(before, 2, 1)).argmax()
        alike, in_step = (_correlations(each, loudest) for each in (self._waves, self._envelopes))
        delayed = (in_step > _SAME_CALLS) & (abs(alike) < _COPY) & ~self._lacks[loudest]
        kept = ~delayed & (power > 0)
        live = max((kept & (power >= _DEAD * power[loudest])).sum(), 1)
        weights = (np.where(alike < _OPPOSED, -1, 1) * kept / live).astype(np.float32)
        return -weights if weights @ before < 0 else weights


def mixed_down(blocks: Iterable[np.ndarray], channels: int) -> Iterator[np.ndarray]:
    """Each block by the weights that suit all that has been read, so a file is decoded once."""
    if channels == 1:
        yield from (block[:, 0] for block in blocks)
        return
    likeness, waiting = _Likeness(channels), deque[np.ndarray]()
    weights = np.zeros(channels, np.float32)
    for block in blocks:
        waiting.append(block.T.copy())
        likeness.add(waiting[-1])
        if len(waiting) > _BLOCKS_AHEAD:
            weights = likeness.weights(weights)
            yield np.einsum("i,ik->k", weights, waiting.popleft())
    weights = likeness.weights(weights)
    yield from (np.einsum("i,ik->k", weights, rows) for rows in waiting)


def _correlations(scatter: np.ndarray, channel: int) -> np.ndarray:
    spreads = scatter.diagonal() ** 0.5
    return scatter[channel] / np.maximum(spreads * spreads[channel], 1e-300)
