"""Mixing a recording's channels down to one, so that none cancels another."""

from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np

_BLOCKS_AHEAD = 8  # that are read before one is mixed down: 12 s of stereo at 44.1 kHz
_FRAME = 256  # samples, for each value of a channel's envelope
_DEAD = 1e-3  # of the loudest channel's power
# Correlations with the loudest channel: of waveforms, and then of envelopes.
_OPPOSED, _COPY, _SAME_CALLS = -0.5, 0.999, 0.7


def mixed_down(blocks: Iterable[np.ndarray], channels: int) -> Iterator[np.ndarray]:
    """Each block by the weights that suit all that has been read, so a file is decoded once."""
    if channels == 1:
        yield from (block[:, 0] for block in blocks)
        return
    waves, envelopes = np.zeros((2, channels, channels))
    weights, waiting = np.zeros(channels, np.float32), deque[np.ndarray]()
    for block in blocks:
        rows = block.T.copy()
        centred = rows - rows.mean(axis=1, keepdims=True)
        waves += np.einsum("ik,jk->ij", centred, centred)
        if (count := len(block) // _FRAME) > 1:
            frames = centred[:, : count * _FRAME].reshape(channels, count, _FRAME)
            envelopes += count * np.cov(np.einsum("ijk,ijk->ij", frames, frames) ** 0.5)
        waiting.append(rows)
        if len(waiting) > _BLOCKS_AHEAD:
            weights = _weights(waves, envelopes, weights)
            yield np.einsum("i,ik->k", weights, waiting.popleft())
    weights = _weights(waves, envelopes, weights)
    yield from (np.einsum("i,ik->k", weights, rows) for rows in waiting)


def _weights(waves: np.ndarray, envelopes: np.ndarray, before: np.ndarray) -> np.ndarray:
    """From two scatter matrices. It keeps to the channels and the sign of `before`, lest it click.

    A microphone that has the same calls a moment later would cancel some of their frequencies.
    """
    power = waves.diagonal()
    loudest = (power * np.where(before, 2, 1)).argmax()
    alike = _correlations(waves, loudest)
    delayed = (_correlations(envelopes, loudest) > _SAME_CALLS) & (abs(alike) < _COPY)
    kept = (power >= _DEAD * power[loudest]) & ~delayed
    weights = (np.where(alike < _OPPOSED, -1, 1) * kept / kept.sum()).astype(np.float32)
    return -weights if weights @ before < 0 else weights


def _correlations(scatter: np.ndarray, channel: int) -> np.ndarray:
    spreads = scatter.diagonal() ** 0.5
    return scatter[channel] / np.maximum(spreads * spreads[channel], 1e-300)
