"""Comparisons as bits, and moving the lanes that bits choose."""

import functools
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types

from fastclust._runtime.simd.vector import (
    I32,
    I64,
    WIDTH,
    Vector,
    broadcast,
    call,
    indices,
    join,
    operation,
    permute,
    split,
    suffix,
)

_CHOSEN = np.arange(256)[:, None] >> np.arange(8) & 1
#: For every choice of eight lanes, where each comes from. AVX-512 has instructions for this.
_SOURCES = {
    "compress": np.argsort(-_CHOSEN, kind="stable").astype(np.uint8).tobytes(),
    "expand": (_CHOSEN.cumsum(axis=1) - _CHOSEN).astype(np.uint8).tobytes(),
}


@operation
def bits(_typing: Any, mask: Any) -> Any:
    """A comparison as an integer, with lane 0 in the lowest bit."""

    def lower(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        packed = builder.bitcast(builder.extract_value(args[0], 0), ir.IntType(mask.width))
        return builder.zext(packed, I64)

    return (types.int64(mask), lower) if mask.count == 1 else None


@operation
def any_set(_typing: Any, mask: Any) -> Any:
    """Whether a comparison, of any length, holds in any lane."""

    def lower(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        joined = functools.reduce(builder.or_, split(context, builder, args[0], mask, mask))
        return cgutils.is_not_null(builder, builder.bitcast(joined, ir.IntType(mask.width)))

    return types.boolean(mask), lower


@operation
def bits_of_each(_typing: Any, mask: Any) -> Any:
    """The `bits` of every `WIDTH` lanes of a long comparison, as a vector of int32."""
    result = Vector(types.int32, mask.count)

    def lower(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        packed = result.part_type()(ir.Undefined)
        for lane, part in enumerate(split(context, builder, args[0], mask, mask)):
            number = builder.zext(builder.bitcast(part, ir.IntType(mask.width)), I32)
            packed = builder.insert_element(packed, number, I32(lane))
        return join(builder, [packed])

    return result(mask), lower


@operation
def from_bits(_typing: Any, value: Any) -> Any:
    """The inverse of `bits`."""
    result = Vector(types.boolean, WIDTH)

    def lower(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        if WIDTH == 16:
            packed = builder.trunc(args[0], ir.IntType(WIDTH))
            return join(builder, [builder.bitcast(packed, result.part_type())])
        repeated = broadcast(builder, builder.trunc(args[0], I32), WIDTH)
        own = indices([1 << lane for lane in range(WIDTH)])
        return join(builder, [builder.icmp_signed("==", builder.and_(repeated, own), own)])

    return result(types.int64), lower


@operation
def count_bits(_typing: Any, value: Any) -> Any:
    return types.int64(types.int64), lambda _c, builder, _s, args: builder.ctpop(args[0])


@operation
def lowest_bit(_typing: Any, value: Any) -> Any:
    """The position of the lowest set bit; there must be one."""
    return types.int64(types.int64), lambda _c, b, _s, args: b.cttz(args[0], cgutils.true_bit)


def _sources(context: Any, builder: Any, name: str, chosen: Any) -> Any:
    table = context.insert_const_bytes(builder.module, _SOURCES[name], f"{name}_table")
    rows = builder.bitcast(table, ir.VectorType(ir.IntType(8), 8).as_pointer())
    return builder.zext(builder.load(builder.gep(rows, [chosen]), align=1), ir.VectorType(I32, 8))


def _move(context: Any, builder: Any, name: str, part: Any, chosen: Any) -> Any:
    if WIDTH == 8:
        return permute(builder, part, _sources(context, builder, name, chosen))
    mask = builder.bitcast(builder.trunc(chosen, ir.IntType(16)), ir.VectorType(ir.IntType(1), 16))
    function = f"llvm.x86.avx512.mask.{name}.{suffix(part.type)}"
    return call(builder, function, part.type, part, part, mask)


def _moving(name: str, vector: Any) -> Any:
    def lower(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        part = builder.extract_value(args[0], 0)
        return join(builder, [_move(context, builder, name, part, args[1])])

    return vector(vector, types.int64), lower


@operation
def compress(_typing: Any, vector: Any, chosen: Any) -> Any:
    """The lanes, of four bytes each, that these `bits` choose, moved to the front."""
    return _moving("compress", vector)


@operation
def expand(_typing: Any, vector: Any, chosen: Any) -> Any:
    """The inverse of `compress`: the front lanes moved to the chosen places."""
    return _moving("expand", vector)


@operation
def chosen_lanes(_typing: Any, chosen: Any) -> Any:
    """`compress` of `lane_numbers`."""

    def lower(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        if WIDTH == 8:
            return join(builder, [_sources(context, builder, "compress", args[0])])
        return join(builder, [_move(context, builder, "compress", indices(range(WIDTH)), args[0])])

    return Vector(types.int32, WIDTH)(types.int64), lower
