"""The CMAC against a vectorised NumPy tile coder with the same fields."""

import numpy as np
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits
from timing import Row, rates, show

from tungara.agents import CMAC
from tungara.agents.cmac import learn_pair, locate, recall_pair
from tungara.core.jit import entry
from tungara.core.lanes import WIDTH, aligned_zeros

ANIMALS, TICKS, DELAY, RATE, RIDGE = 256, 100, 3, 0.1, 1e-3


class TileCoder:
    """Half-sine fields over the unit box, in float32, a batch of samples at a time."""

    def __init__(self, cmac):
        (lattice,) = cmac.layout.lattices
        counts = lattice.counts()
        sizes = counts.prod(1)
        self.fields = np.float32(lattice.fields)
        self.offsets, self.counts = np.float32(lattice.offsets().T), np.float32(counts.T)
        self.starts = np.int32(sizes.cumsum() - sizes)

    def locate(self, x):
        address, height = np.float32(0), np.float32(1)
        for axis, column in enumerate(np.clip(x, 0, 1).T):
            position = (column * self.fields[axis])[:, None] + self.offsets[axis]
            cell = np.minimum(np.floor(position), self.counts[axis] - 1)
            address = address * self.counts[axis] + cell
            height = height * np.sin(np.float32(np.pi) * (position - cell))
        return address.astype(np.int32) + self.starts, height / height.sum(1, keepdims=True)

    def predict(self, weights, x):
        outputs = []
        for first in range(0, len(x), 2048):  # blocks that stay in cache
            cells, shares = self.locate(x[first : first + 2048])
            outputs.append(np.einsum("sk,sko->so", shares, weights.take(cells, 0)))
        return np.vstack(outputs)

    def control(self, weights, x, errors):
        """Every animal recalls now, and learns at the cells of `DELAY` ticks ago."""
        flat, ring, outputs = weights.reshape(-1, 2), [], []
        tables = np.arange(ANIMALS)[:, None] * weights.shape[1]
        for now, error in zip(np.split(x, TICKS), np.split(errors, TICKS), strict=True):
            cells, shares = self.locate(now)
            ring.append((cells + tables, shares))
            outputs.append(np.einsum("sk,sko->so", shares, flat.take(ring[-1][0], 0)))
            if len(ring) > DELAY:
                cells, shares = ring.pop(0)
                steps = RATE * error / np.einsum("sk,sk->s", shares, shares)[:, None]
                for output in range(2):
                    weights.ravel()[2 * cells + output] += shares * steps[:, output, None]
        return np.vstack(outputs)


@entry
def control(tiling, weights, x, errors, cells, shares):
    outputs = np.empty_like(errors)
    for tick in range(TICKS):
        for animal in range(ANIMALS):
            row, ring = tick * ANIMALS + animal, animal * (DELAY + 1)
            now, then = ring + tick % (DELAY + 1), ring + (tick + 1) % (DELAY + 1)
            locate(tiling, x, row, cells, shares, now)
            outputs[row, 0], outputs[row, 1] = recall_pair(weights, animal, cells, shares, now)
            left, right = RATE * errors[row, 0], RATE * errors[row, 1]
            learn_pair(weights, animal, cells, shares, then, left, right)
    return outputs


def measure() -> list[Row]:
    rng = np.random.default_rng(0)
    x = rng.random((ANIMALS * TICKS, 4), np.float32)
    y = np.sin(3 * x[:, :2] + x[:, 2:])
    cmac = CMAC([(0, 1)] * 4, 0.8).partial_fit(x, y)
    peer, weights = TileCoder(cmac), np.float32(cmac.weights)
    tables = (ANIMALS, cmac.n_weights, 2)
    rings = (ANIMALS * (DELAY + 1), WIDTH)

    cells, shares = aligned_zeros(rings, np.int32), aligned_zeros(rings)
    our_tables, their_tables = aligned_zeros(tables), aligned_zeros(tables)

    def our_control():
        shares[:] = 0
        return control(cmac.tiling, our_tables, x, y, cells, shares)

    def their_control():
        return peer.control(their_tables, x, y)

    rows = []
    for work, ours, theirs in (
        ("predict", lambda: cmac.predict(x), lambda: peer.predict(weights, x)),
        ("recall and learn, own weights", our_control, their_control),
    ):
        np.testing.assert_allclose(ours(), theirs(), atol=1e-3)
        fast, slow = rates(lambda run=ours: len(run()), lambda run=theirs: len(run()))
        work = f"CMAC, 4 inputs, 2 outputs, {cmac.n_weights} weights: {work}"
        rows.append(Row(work, "samples/s", fast, "NumPy tile coder", slow, 2))
    ours, theirs = rates(
        lambda: sum(len(cmac.predict(row)) for row in x[:1000]),
        lambda: sum(len(peer.predict(weights, row[None])) for row in x[:1000]),
    )
    rows.append(
        Row("The same, a sample at a time", "samples/s", ours, "NumPy tile coder", theirs, 2)
    )
    return [*rows, beside_sparse_ridge(cmac, peer, x, y)]


def beside_sparse_ridge(cmac, peer, x, y) -> Row:
    def by_hand():
        cells, shares = peer.locate(x)
        starts, size = np.arange(0, cells.size + 1, cells.shape[1]), cmac.n_weights
        matrix = csr_array((shares.astype(float).ravel(), cells.ravel(), starts), (len(x), size))
        normal = (matrix.T @ matrix).toarray()
        normal += np.eye(size) * RIDGE * normal.trace() / size
        return np.linalg.solve(normal, matrix.T @ (y - y.mean(0))) + y.mean(0)

    with threadpool_limits(1):
        np.testing.assert_allclose(cmac.fit(x, y, ridge=RIDGE).weights, by_hand(), atol=1e-2)
        ours, theirs = rates(
            lambda: (cmac.fit(x, y, ridge=RIDGE), len(x))[1], lambda: (by_hand(), len(x))[1]
        )
    return Row("The same, fitted in a batch", "samples/s", ours, "SciPy, sparse", theirs, 2)


if __name__ == "__main__":
    show(measure())
