"""The layers that learn: units tuned to typical patterns, and a functional-link readout."""

import contextlib
import warnings
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...agents.functional_link.model import FunctionalLinkNet
from .circuit import Circuit, Units

_TUNING = 2.5  # a tuned unit is tanh(this * (the cosine to its pattern - 1))
_RIDGE = 0.002  # of the terms' summed variance
_TUNED_UNITS = (8, 24)  # for one label: the least, and the most that many recordings can earn
_ALL_TUNED_UNITS = 320
_ALL_PATTERNS = 8000


class Readout(NamedTuple):
    """It weighs the pattern itself, the tuned units, and a sine and cosine of each of those."""

    typical: np.ndarray  # (tuned units, pattern), each of length 1
    weighing: FunctionalLinkNet

    def outputs(self, patterns: np.ndarray) -> np.ndarray:
        return self.weighing.predict(_terms(patterns, self.typical))

    def add_to(self, circuit: Circuit, pattern: Sequence[Units]) -> Units:
        edges = np.cumsum([len(units.numbers) for units in pattern])
        drives = zip(pattern, np.split(_TUNING * self.typical.T, edges[:-1]), strict=True)
        tuned = circuit.layer("tuned", len(self.typical), *drives, bias=-_TUNING, tanh=True)
        terms = circuit.expand("readout_terms", _waves().expansion, tuned)
        drives = zip([*pattern, terms], np.split(self.weighing.weights, edges), strict=True)
        return circuit.layer("output", len(self.weighing.bias), *drives, bias=self.weighing.bias)


@contextlib.contextmanager
def fitting_on_threads() -> Iterator[None]:
    """BLAS's own threads would only spin against ours, and warning filters are shared by all."""
    import scipy.cluster.vq  # noqa: F401 (it brings a second BLAS)
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "One of the clusters is empty")  # it keeps its pattern
        yield


def fit_readout(classes: Sequence[Sequence[np.ndarray]], rng: np.random.Generator) -> Readout:
    """`classes` has, for each label and then for none, the patterns from each of its sources.

    Every output counts equally, and so does every source within it, however long.
    """
    each = _ALL_PATTERNS // max(len(classes), 8)
    drawn = [drawn_evenly(sources, each, rng) for sources in classes]
    most = min(_TUNED_UNITS[1], _ALL_TUNED_UNITS // len(classes))
    counts = [min(max(2 * len(sources), _TUNED_UNITS[0]), most) for sources in classes]
    counts[-1] = most  # the background is the most varied of all
    typical = np.concatenate([*map(_typical, drawn, counts)])
    terms = _terms(np.concatenate(drawn), typical)
    ridge = float(_RIDGE * terms.var(axis=0).sum() * len(terms))
    weighing = FunctionalLinkNet(order=1, input_range=(-1, 1), ridge=ridge)
    return Readout(typical, weighing.fit(terms, np.repeat(np.eye(len(classes)), each, axis=0)))


def drawn_evenly(sources: Sequence[np.ndarray], count: int, rng: np.random.Generator) -> np.ndarray:
    """So many rows, in random order, and equally many from each source that has any."""
    sources = [source for source in sources if len(source)]
    rows = np.concatenate([_some(source, -(-count // len(sources)), rng) for source in sources])
    return _some(rows, count, rng)


def centres_of(rows: np.ndarray, count: int) -> np.ndarray:
    """Of clusters among shuffled rows."""
    from scipy.cluster.vq import kmeans2

    return kmeans2(rows, rows[:count], iter=5, minit="matrix")[0]


def _some(rows: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """In random order, and each as nearly equally often as can be."""
    return rows[np.resize(rng.permutation(len(rows)), count)]


def _typical(patterns: np.ndarray, count: int) -> np.ndarray:
    centres = centres_of(patterns, count)
    return centres / np.maximum(np.linalg.norm(centres, axis=1, keepdims=True), 1e-6)


def _waves() -> FunctionalLinkNet:
    return FunctionalLinkNet(order=1, harmonics=1, input_range=(-1, 1))


def _terms(patterns: np.ndarray, typical: np.ndarray) -> np.ndarray:
    return np.c_[patterns, _waves().expand(np.tanh(_TUNING * (patterns @ typical.T - 1)))]
