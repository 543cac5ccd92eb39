"""Asking for memory before it is needed."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_CACHE_LINE = 64
_READ, _KEEP, _DATA = (ir.IntType(32)(flag) for flag in (0, 3, 1))


@intrinsic
def prefetch(_: Any, array: Any, first: Any, stop: Any) -> Any:
    """Start loading these bytes of an array into the cache. Any outside it do no harm."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(array)(context, builder, args[0]).data
        start = builder.bitcast(data, cgutils.voidptr_t)
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[ir.IntType(32)] * 3])
        hint = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        with cgutils.for_range_slice(builder, *args[1:], cgutils.intp_t(_CACHE_LINE)) as (at, _):
            builder.call(hint, [builder.gep(start, [at]), _READ, _KEEP, _DATA])
        return context.get_dummy_value()

    return types.void(array, types.intp, types.intp), emit
