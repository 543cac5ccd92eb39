"""Asking for memory before it is needed."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .jit import kernel

_CACHE_LINE = 64
_READ, _KEEP, _DATA = (ir.IntType(32)(flag) for flag in (0, 3, 1))


@intrinsic
def prefetch_line(_: Any, array: Any, byte: Any) -> Any:
    """Start loading a byte of an array into the cache. One never written is slow, but harmless."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(array)(context, builder, args[0]).data
        start = builder.bitcast(data, cgutils.voidptr_t)
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[ir.IntType(32)] * 3])
        hint = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        builder.call(hint, [builder.gep(start, [args[1]]), _READ, _KEEP, _DATA])
        return context.get_dummy_value()

    return types.void(array, types.intp), emit


@kernel
def prefetch(array: np.ndarray, first: int, stop: int) -> None:
    """The same for a range of bytes."""
    while first < stop:
        prefetch_line(array, first)
        first += _CACHE_LINE
