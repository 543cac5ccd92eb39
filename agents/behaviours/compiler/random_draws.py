"""The methods of `senses` that draw random numbers from the world's seed."""

from typing import Any

from ....core import random
from ....core.jit import entry, kernel
from ...draws import STREAMS, draw_key


@kernel
def _key(key: int, tick: int, purpose: int, earlier: int) -> int:
    key = draw_key(key, tick, purpose)
    return random.branch(key, earlier) if earlier else key


@entry
def _uniform(key: int, tick: int, purpose: int, earlier: int) -> float:
    return random.uniform(_key(key, tick, purpose, earlier))


@entry
def _normal(key: int, tick: int, purpose: int, earlier: int) -> float:
    return random.normal(_key(key, tick, purpose, earlier))


def uniform(senses: Any, stream: int = 0) -> float:
    """From 0 up to 1. A stream, from 0 to 3, is unmoved by how often the others are drawn from."""
    senses._drawn[stream] += 1
    return _uniform(senses._key, senses._tick, STREAMS[stream], int(senses._drawn[stream]) - 1)


def normal(senses: Any, stream: int = 0) -> float:
    """With mean 0 and standard deviation 1."""
    senses._drawn[stream] += 1
    return _normal(senses._key, senses._tick, STREAMS[stream], int(senses._drawn[stream]) - 1)
