"""What every benchmark shares: fair timing, and one row for each comparison."""

import contextlib
import os
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple


class Row(NamedTuple):
    """One comparison, with both sides measured in the same run. Larger is better."""

    work: str
    unit: str
    ours: float
    peer: str
    theirs: float
    target: float | None = None  # for ours / theirs


def rates(
    *runs: Callable[[], float], rounds: int = 5, clock: Callable[[], float] = time.process_time
) -> list[float]:
    """Each run's best rate, taking turns after a warm-up. A run returns how much work it did.

    The default clock counts CPU seconds.
    """
    best = [0.0] * len(runs)
    for run in runs:
        run()
    for _ in range(rounds):
        for i, run in enumerate(runs):
            began = clock()
            work = run()
            best[i] = max(best[i], work / (clock() - began))
    return best


@contextlib.contextmanager
def one_core() -> Iterator[None]:
    """Threads that start inside, such as JAX's, stay on that core. Left to use several, JAX
    spends more CPU time on the same work, which would flatter us.
    """
    cores = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None
    if cores:
        os.sched_setaffinity(0, {max(cores)})
    yield
    if cores:
        os.sched_setaffinity(0, cores)


def show(rows: list[Row]) -> None:
    """Print rows of the table in docs/performance.md."""
    for row in rows:
        cells = [row.work, row.unit, f"{row.ours:,.0f}", row.peer, f"{row.theirs:,.0f}"]
        cells += [f"{row.ours / row.theirs:.2f}", f"{row.target or ''}"]
        print(f"| {' | '.join(cells)} |", flush=True)
