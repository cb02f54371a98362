"""Asking for memory ahead of its use."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from fastclust._runtime.simd.addresses import Memory
from fastclust._runtime.simd.vector import (
    I32,
    I64,
    call,
    operation,
)


def _fetch(memory: Memory, index: Any) -> None:
    builder = memory.builder
    pointer = builder.bitcast(builder.gep(memory.field("data"), [index]), cgutils.voidptr_t)
    call(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, I32(0), I32(3), I32(1))


@operation
def prefetch_rows(_typing: Any, array: Any, rows: Any, column: Any) -> Any:
    """Start fetching ``array[row, column]`` for each of a tuple of `rows`."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> None:
        memory = Memory(context, builder, signature, args)
        for index in memory.in_rows():
            _fetch(memory, index)

    return types.none(array, rows, column), lower


@operation
def prefetch(_typing: Any, array: Any, index: Any, count: Any = None) -> Any:
    """Start fetching ``array.flat[index]``, or `count` elements from there. Any index is safe."""
    given = isinstance(count, types.Integer)

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> None:
        memory = Memory(context, builder, signature, args)
        line = 64 // memory.alignment

        def fetch(offset: Any) -> None:
            _fetch(memory, builder.add(memory.integer(1), offset))

        if given and not isinstance(count, types.IntegerLiteral):
            with cgutils.for_range_slice(builder, I64(0), memory.integer(2), I64(line)) as (
                at,
                _,
            ):
                fetch(at)
        else:
            for at in range(0, count.literal_value if given else 1, line):
                fetch(I64(at))

    return types.none(array, index, count if given else types.none), lower
