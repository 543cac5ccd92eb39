"""Kernels on all cores.

They run on Python threads, because Numba's `parallel=True` kills forked workers.
"""

import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from .errors import InputError


def thread_count(threads: int | None) -> int:
    """`threads`, or for None the number of cores that this process may use."""
    if threads is None:
        return _cores()
    if threads < 1:
        raise InputError(f"threads is {threads}: give 1 or more")
    return threads


@functools.cache
def _cores() -> int:
    from loky import cpu_count  # unlike the standard library's, it heeds a container's quota

    return cpu_count()


_idle: list[ThreadPoolExecutor] = []  # of one thread each, so that no share waits for another
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)  # a child has none of its parent's threads


def _helper() -> ThreadPoolExecutor:
    try:
        return _idle.pop()
    except IndexError:
        return ThreadPoolExecutor(1, "tungara")


def together(work: Callable[[int], object], shares: int) -> None:
    """Call `work(share)` on `shares` threads at once. This one takes the first."""
    helpers = [_helper() for _ in range(1, shares)]
    others = [helper.submit(work, share) for share, helper in enumerate(helpers, 1)]
    try:
        work(0)
    finally:
        for other in others:
            other.exception()  # waits for it
        _idle.extend(reversed(helpers))
    for other in others:
        other.result()


def split(work: Callable[[int, int], object], count: int, threads: int) -> None:
    """Call `work(first, stop)` on even shares of `range(count)`, one share for each thread."""
    shares = min(threads, count)
    if shares <= 1:
        work(0, count)
    else:
        together(lambda share: work(count * share // shares, count * (share + 1) // shares), shares)
