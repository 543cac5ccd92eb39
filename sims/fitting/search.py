"""The first stage of a rule's fit: finding about where its choruses are most like the real one."""

from collections.abc import Callable

import numpy as np

from .inference import Normal
from .patterns import Patterns
from .staging import Plays, Stage
from .stretches import Onsets

_GENERATIONS, _POPULATION = 24, 64
_PRIOR, _PACE, _RATE = 2.0, 10.0, 3.0  # weights, beside that of the patterns


def search(
    stage: Stage,
    play: Callable[[Plays, np.ndarray], Onsets],
    size: int,
    ticks: float,
    brevity: float,
    rng: np.random.Generator,
    progress: Callable[[float], None],
) -> Normal:
    """CMA-ES over `size` settings. Each generation plays a few stretches, drawn afresh.

    It takes about so many animal `ticks`, in a share `brevity` of the usual generations.
    """
    from cmaes import CMA

    real, describer = stage.observed.onsets, stage.describer
    exposure_s = stage.stretches.exposure_s()
    whole = describer.paced(real, 0 * real.play, exposure_s.sum(axis=0, keepdims=True))[1]
    strategy = CMA(
        np.zeros(size + 1), 1, seed=int(rng.integers(2**31)), population_size=_POPULATION
    )
    better, sets = [], np.arange(_POPULATION)
    generations = round(brevity * _GENERATIONS)
    for generation in range(generations):
        asked = np.array([strategy.ask() for _ in sets])  # one spare, since CMA needs two or more
        few = stage.plays(rng, 1, ticks / generations / _POPULATION)
        plays = Plays(*(np.tile(each, _POPULATION) for each in few[:2]), sets.repeat(len(few.sets)))
        onsets = play(plays, asked[:, :size])
        paces, made = describer.paced(onsets, plays.sets[onsets.play], stage.exposure_s(plays))
        chosen = np.where(np.isin(real.play, few.stretches), 0, -1)
        pace, seen = describer.paced(real, chosen, exposure_s[few.stretches].sum(0, keepdims=True))
        costs = _distance(made, seen, whole) + _PACE * (paces - pace) ** 2
        costs += _PRIOR * (asked**2).sum(axis=1) / len(real.play)
        strategy.tell(list(zip(asked, costs, strict=True)))
        better.append(asked[costs <= np.median(costs), :size])
        progress((generation + 1) / generations)
    return Normal.around(np.concatenate(better[-1 - generations // 5 :]))


def _distance(made: Patterns, seen: Patterns, whole: Patterns) -> np.ndarray:
    """Chi-square a call, less the part that is due to `made` having few calls."""
    costs = _RATE * (made.log_rates - seen.log_rates) ** 2
    for name in "tables", "lags":
        ours, theirs, usual = (getattr(each, name) for each in (made, seen, whole))
        ours, theirs, usual = (x.reshape(*x.shape[:3], -1) for x in (ours, theirs, usual))
        total = np.maximum(ours.sum(axis=3, keepdims=True), 2)
        squares = ours * (ours - 1) / total / (total - 1)
        gaps = squares - 2 * ours / total * _shares(theirs) + _shares(theirs) ** 2
        costs += (gaps / (_shares(usual) + 1 / usual.shape[3])).sum(axis=3).mean(axis=2)
    return costs.sum(axis=1)


def _shares(counts: np.ndarray) -> np.ndarray:
    return counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1)
