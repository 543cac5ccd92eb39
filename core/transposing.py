"""Between rows of an array and `Lanes` that hold one row in each lane."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .lanes import FLOATS, INTEGERS, WIDTH, broadcast, lanes, pointer_to

_PLACE = types.UniTuple(types.intp, 2)
_ALIGNMENT = ir.IntType(32)(4)


def _within_row(context: Any, builder: Any, array_type: Any, array: Any, *place: Any) -> Any:
    """A pointer to a vector at (row, column), and which of its lanes come before the row's end."""
    index = context.make_tuple(builder, _PLACE, place)
    pointer = pointer_to(context, builder, types.void(array_type, _PLACE), [array, index], width=1)
    length = builder.extract_value(context.make_array(array_type)(context, builder, array).shape, 1)
    left = _least(builder, builder.sub(length, place[1]), length.type(WIDTH))
    left = broadcast(builder, builder.trunc(left, ir.IntType(32)))
    mask = builder.icmp_signed("<", INTEGERS([*range(WIDTH)]), left)
    return builder.bitcast(pointer, FLOATS.as_pointer()), mask


def _least(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.icmp_signed("<", a, b), a, b)


def _masked(builder: Any, name: str, result: Any, *args: Any) -> Any:
    shape = ir.FunctionType(result, [each.type for each in args])
    name = f"llvm.masked.{name}.v{WIDTH}f32.p0"
    return builder.call(cgutils.get_or_insert_function(builder.module, shape, name), args)


@intrinsic
def load_columns(_: Any, array: Any, rows: Any, column: Any) -> Any:
    """Sixteen columns of a float32 table, from `column` on. Those past its edge are zero.

    `rows` is (first, step, last): the lanes take those rows, and any left over repeat the last.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        row, step, last = cgutils.unpack_tuple(builder, args[1])
        vectors = []
        for _ in range(WIDTH):
            pointer, mask = _within_row(context, builder, array, args[0], row, args[2])
            vectors.append(
                _masked(builder, "load", FLOATS, pointer, _ALIGNMENT, mask, FLOATS(None))
            )
            row = _least(builder, builder.add(row, step), last)
        half = WIDTH // 2
        for _ in range(4):  # each round of interleaving swaps one bit of row and column
            vectors = [
                builder.shuffle_vector(
                    a, b, INTEGERS([first + i // 2 + i % 2 * WIDTH for i in range(WIDTH)])
                )
                for a, b in zip(vectors[:half], vectors[half:], strict=True)
                for first in (0, half)
            ]
        return context.make_tuple(builder, signature.return_type, vectors)

    signature = types.UniTuple(lanes, WIDTH)(array, types.UniTuple(types.intp, 3), types.intp)
    return (signature, emit) if array.dtype == types.float32 else None


@intrinsic
def store_within_row(_: Any, array: Any, row: Any, column: Any, value: Any) -> Any:
    """Write those of sixteen values that fit in a float32 table's row, from `column` on."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer, mask = _within_row(context, builder, array, *args[:3])
        _masked(builder, "store", ir.VoidType(), args[3], pointer, _ALIGNMENT, mask)
        return context.get_dummy_value()

    signature = types.void(array, types.intp, types.intp, lanes)
    return (signature, emit) if array.dtype == types.float32 else None
