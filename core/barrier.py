"""Threads that meet inside a kernel, thousands of times a second.

Waking a sleeping thread can take longer than a whole phase of work, so they spin.
"""

import contextlib
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .interrupts import deferred_stop
from .jit import kernel
from .lanes import aligned_zeros
from .threads import together

_YIELD = "SwitchToThread" if sys.platform == "win32" else "sched_yield"
_SPINS = 2000  # before giving the core to whoever else needs it
_BROKEN = 2**62


def in_step(work: Callable[[int, np.ndarray], object], shares: int) -> None:
    """Call `work(share, barrier)` on `shares` threads at once."""
    barrier = aligned_zeros(8, np.int64)  # a cache line to itself

    def guarded(function: Callable[..., object], *args: Any) -> None:
        try:
            function(*args)
        except BaseException:
            barrier[0] = _BROKEN  # so that the others don't wait for ever
            raise

    # Ctrl-C just as the helpers start would leave them to do their shares without the first.
    with deferred_stop() if shares > 1 else contextlib.nullcontext():
        guarded(together, lambda share: guarded(work, share, barrier), shares)


@intrinsic
def _count(_: Any, barrier: Any, arriving: Any) -> Any:
    """The number of arrivals, after this one if `arriving`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        counter = context.make_array(signature.args[0])(context, builder, args[0]).data
        with builder.if_then(args[1]):
            builder.atomic_rmw("add", counter, ir.IntType(64)(1), "seq_cst")
        return builder.load_atomic(counter, "acquire", 8)

    return types.int64(barrier, types.boolean), emit


@intrinsic
def _give_way(_: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        shape = ir.FunctionType(ir.IntType(32), [])
        return builder.call(cgutils.get_or_insert_function(builder.module, shape, _YIELD), [])

    return types.int32(), emit


@kernel
def meet_others(barrier: np.ndarray, meetings: int, shares: int) -> int:
    """Wait until all `shares` threads have come. Returns the count of `meetings`, from 0."""
    spins = 0
    while _count(barrier, spins == 0) < (meetings + 1) * shares:
        spins += 1
        if spins > _SPINS:
            _give_way()
    return meetings + 1
