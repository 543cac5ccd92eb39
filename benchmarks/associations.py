"""The functional-link net beside scikit-learn, and the associative memory beside NumPy."""

import numpy as np
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from threadpoolctl import threadpool_limits
from timing import Row, rates, show

from tungara.agents import BAM, FunctionalLinkNet


def beside(work: str, count: int, ours, peer: str, theirs) -> Row:
    def counted(run):
        return lambda: (run(), count)[1]

    rate, other = rates(counted(ours), counted(theirs), rounds=3)
    return Row(work, "samples/s", rate, peer, other, 2)


def polynomial(inputs: int, order: int, count: int) -> list[Row]:
    x = np.random.default_rng(0).uniform(-1, 1, (count, inputs))
    y = np.sin(x.sum(1))
    net = FunctionalLinkNet(order, repeats=True).fit(x, y)
    peer = make_pipeline(PolynomialFeatures(order, include_bias=False), Ridge(1e-6)).fit(x, y)
    np.testing.assert_allclose(net.predict(x), peer.predict(x), atol=1e-4)
    title = f"Functional link of {net.n_terms} terms"
    return [
        beside(
            f"{title}: fit", count, lambda: net.fit(x, y), "scikit-learn", lambda: peer.fit(x, y)
        ),
        beside(
            f"{title}: predict",
            count,
            lambda: net.predict(x),
            "scikit-learn",
            lambda: peer.predict(x),
        ),
    ]


def recall(n: int, p: int, pairs: int, count: int) -> Row:
    rng = np.random.default_rng(0)
    keys, values = rng.choice((-1, 1), (pairs, n)), rng.choice((-1, 1), (pairs, p))
    cues = keys[rng.integers(pairs, size=count)] * rng.choice((-1, 1), (count, n), p=(0.1, 0.9))
    memory = BAM().fit(keys, values)
    weights = memory.weights

    def settled(drive, before):
        return np.where(drive == 0, before, np.sign(drive))

    def by_hand():
        a, b = cues.astype(np.float32), np.zeros((count, p), np.float32)
        while True:
            new_b = settled(a @ weights, b)
            new_a = settled(new_b @ weights.T, a)
            if (new_a == a).all() and (new_b == b).all():
                return b
            a, b = new_a, new_b

    np.testing.assert_array_equal(memory.forward(cues) > 0, by_hand() > 0)
    work = f"BAM of {n} x {p} with {pairs} pairs: recall"
    return beside(work, count, lambda: memory.forward(cues), "NumPy", by_hand)._replace(target=None)


def measure() -> list[Row]:
    with threadpool_limits(1):
        return [*polynomial(2, 2, 200_000), *polynomial(8, 3, 20_000), recall(64, 64, 24, 2000)]


if __name__ == "__main__":
    show(measure())
