"""Operations across the lanes of a vector."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import lower_builtin, type_callable

from fastclust._runtime.simd.arithmetic import emit_maximum, emit_minimum
from fastclust._runtime.simd.vector import (
    I32,
    NATIVE,
    WIDTH,
    Vector,
    broadcast,
    call,
    indices,
    join,
    lane_count,
    operation,
    permute,
    shuffle,
    split,
    suffix,
)

_I64 = ir.IntType(64)


@type_callable(operator.getitem)
def _type_lane(_context: Any) -> Any:
    return lambda vector, lane: vector.dtype if isinstance(vector, Vector) else None


@lower_builtin(operator.getitem, Vector, types.Integer)
def _lower_lane(_context: Any, builder: Any, signature: Any, args: Any) -> Any:
    assert signature.args[0].count == 1, "only a vector of one part can be indexed"
    return builder.extract_element(builder.extract_value(args[0], 0), args[1])


@operation
def splat(_typing: Any, value: Any, lanes: Any = None) -> Any:
    """A scalar, or a shorter vector, repeated over `lanes` lanes."""
    if (count := lane_count(lanes)) is None:
        return None
    result = Vector(value.dtype if isinstance(value, Vector) else types.unliteral(value), count)

    def lower(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return join(builder, split(context, builder, args[0], value, result))

    return result(value, lanes or types.none), lower


@operation
def chain(_typing: Any, first: Any, second: Any) -> Any:
    """Two vectors of whole parts, end to end."""
    result = Vector(first.dtype, first.lanes + second.lanes)

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        typed = zip(args, signature.args, strict=True)
        return join(
            builder, [p for v, kind in typed for p in split(context, builder, v, kind, kind)]
        )

    return result(first, second), lower


@operation
def transpose(_typing: Any, rows: Any) -> Any:
    """From a multiple of `WIDTH` parts of four lanes: every part's first lane, then the second…"""
    assert rows.width == 4

    def lower(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        def beside(parts: list[Any]) -> Any:
            if len(parts) == 1:
                return parts[0]
            halves = beside(parts[: len(parts) // 2]), beside(parts[len(parts) // 2 :])
            return shuffle(builder, *halves, range(4 * len(parts)))

        def deal(a: Any, b: Any, picks: tuple[int, int]) -> Any:
            """Two of every four lanes from each, which never crosses a register's quarters."""
            starts = (at + side for at in range(0, WIDTH, 4) for side in (0, WIDTH))
            return shuffle(builder, a, b, [start + pick for start in starts for pick in picks])

        parts, tiles = split(context, builder, args[0], rows, rows), []
        for first in range(0, len(parts), WIDTH):
            a, b, c, d = (beside(parts[first + i : first + WIDTH : 4]) for i in range(4))
            pairs = [(deal(a, b, picks), deal(c, d, picks)) for picks in ((0, 1), (2, 3))]
            tiles.append([deal(*pair, picks) for pair in pairs for picks in ((0, 2), (1, 3))])
        return join(builder, [tile[column] for column in range(4) for tile in tiles])

    return Vector(rows.dtype, rows.lanes)(rows), lower


@operation
def lane_numbers(_typing: Any, lanes: Any = None) -> Any:
    """0, 1, … as int32."""
    if (count := lane_count(lanes)) is None:
        return None
    result = Vector(types.int32, count)

    def lower(_context: Any, builder: Any, _signature: Any, _args: Any) -> Any:
        starts = range(0, count, result.width)
        return join(builder, [indices(range(i, i + result.width)) for i in starts])

    return result(lanes or types.none), lower


def _reduction(vector: Any, emit: Callable[..., Any]) -> Any:
    def lower(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        combine = functools.partial(emit, builder)
        part = functools.reduce(combine, split(context, builder, args[0], vector, vector))
        while half := part.type.count // 2:
            part = combine(*(shuffle(builder, part, None, range(i, i + half)) for i in (0, half)))
        return builder.extract_element(part, I32(0))

    return vector.dtype(vector), lower


@operation
def total(_typing: Any, vector: Any) -> Any:
    """The sum of the lanes."""
    real = isinstance(vector.dtype, types.Float)
    return _reduction(vector, ir.IRBuilder.fadd if real else ir.IRBuilder.add)


@operation
def fold(_typing: Any, vector: Any) -> Any:
    """A long vector summed down to one part."""

    def lower(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        parts = split(context, builder, args[0], vector, vector)
        add = builder.fadd if isinstance(vector.dtype, types.Float) else builder.add
        return join(builder, [functools.reduce(add, parts)])

    return Vector(vector.dtype, vector.width)(vector), lower


@operation
def add_pairs(_typing: Any, vector: Any) -> Any:
    """In each part, the sums of neighbouring integers, twice over."""

    def lower(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        sides = [[*range(side, vector.width, 2)] * 2 for side in (0, 1)]
        parts = split(context, builder, args[0], vector, vector)
        return join(
            builder, [builder.add(*(shuffle(builder, p, None, s) for s in sides)) for p in parts]
        )

    return vector(vector), lower


@operation
def least(_typing: Any, vector: Any) -> Any:
    return _reduction(vector, emit_minimum)


@operation
def greatest(_typing: Any, vector: Any) -> Any:
    return _reduction(vector, emit_maximum)


def _halves(builder: Any, parts: list[Any], run: int) -> list[tuple[Any, Any]]:
    """Deal each `run` lanes into two halves, packing those of neighbouring parts together."""
    pairs = zip(parts[::2], parts[1::2], strict=True) if len(parts) > 1 else [(parts[0], None)]
    lanes = range(parts[0].type.count * min(2, len(parts)))
    low, high = ([i for i in lanes if i % run // (run // 2) == side] for side in (0, 1))
    if NATIVE == 8 and len(parts) >= run:  # Only the last step crosses the register's two halves.
        starts = {8: (0, 8, 1, 9, 4, 12, 5, 13), 4: (0, 1, 8, 9, 4, 5, 12, 13)}
        low = list(starts.get(run, (0, 1, 2, 3, 8, 9, 10, 11)))
        high = [i + (2 if run > 2 else 4) for i in low]
    return [(shuffle(builder, a, b, low), shuffle(builder, a, b, high)) for a, b in pairs]


def _totals(context: Any, builder: Any, vector: Vector, values: Any) -> list[Any]:
    add = builder.fadd if isinstance(vector.dtype, types.Float) else builder.add
    parts = [part for value in values for part in split(context, builder, value, vector, vector)]
    for level in range(WIDTH.bit_length() - 1):
        parts = [add(*pair) for pair in _halves(builder, parts, WIDTH >> level)]
    return parts


@operation
def total_of_each(_typing: Any, vector: Any) -> Any:
    """The sum of every `WIDTH` lanes."""

    def lower(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return join(builder, _totals(context, builder, vector, args))

    return Vector(vector.dtype, vector.count)(vector), lower


@operation
def totals_of_each(_typing: Any, first: Any, second: Any) -> Any:
    """`total_of_each` of two vectors, which together fill the lanes better."""
    result = types.UniTuple(Vector(first.dtype, first.count), 2)

    def lower(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        parts, n = _totals(context, builder, first, args), first.count
        halves = [shuffle(builder, parts[0], parts[-1], range(i, i + n)) for i in (0, n)]
        return context.make_tuple(builder, result, [join(builder, [half]) for half in halves])

    return result(first, second), lower


@operation
def two_least(_typing: Any, first: Any, second: Any) -> Any:
    """The least and second least of every `WIDTH` lanes, given each lane's least and any second."""
    half = Vector(first.dtype, first.count)
    result = types.UniTuple(half, 2)

    def lower(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        low, high = (functools.partial(emit, builder) for emit in (emit_minimum, emit_maximum))
        winners, run = split(context, builder, args[0], first, first), WIDTH
        runners = split(context, builder, args[1], first, first) if second == first else []
        while run > 1:
            matches = _halves(builder, winners, run)
            winners, losers = (
                [low(*match) for match in matches],
                [high(*match) for match in matches],
            )
            if runners:
                rest = _halves(builder, runners, run)
                losers = [low(loser, low(*pair)) for loser, pair in zip(losers, rest, strict=True)]
            runners, run = losers, run // 2
        return context.make_tuple(builder, result, [join(builder, winners), join(builder, runners)])

    return result(first, second), lower


@operation
def bits(_typing: Any, mask: Any) -> Any:
    """A comparison as an integer, with lane 0 in the lowest bit."""

    def lower(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        packed = builder.bitcast(builder.extract_value(args[0], 0), ir.IntType(mask.width))
        return builder.zext(packed, _I64)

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


def _by_mask(name: str, vector: Any, mask: Any, sources: Callable[[np.ndarray], np.ndarray]) -> Any:
    """AVX-512 has an instruction for this; elsewhere a table gives each mask's permutation."""

    def lower(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        part, chosen = (builder.extract_value(value, 0) for value in args)
        if WIDTH == 16:
            function = f"llvm.x86.avx512.mask.{name}.{suffix(part.type)}"
            return join(builder, [call(builder, function, part.type, part, part, chosen)])
        table = sources(np.arange(256)[:, None] >> np.arange(8) & 1).astype(np.uint8).tobytes()
        row_type = ir.VectorType(ir.IntType(8), 8)
        data = context.insert_const_bytes(builder.module, table, f"{name}_table")
        number = builder.zext(builder.bitcast(chosen, ir.IntType(8)), I32)
        row = builder.load(
            builder.gep(builder.bitcast(data, row_type.as_pointer()), [number]), align=1
        )
        return join(builder, [permute(builder, part, builder.zext(row, ir.VectorType(I32, 8)))])

    return vector(vector, mask), lower


@operation
def compress(_typing: Any, vector: Any, mask: Any) -> Any:
    """The chosen lanes, of four bytes each, moved to the front."""
    return _by_mask("compress", vector, mask, lambda chosen: np.argsort(-chosen, kind="stable"))


@operation
def expand(_typing: Any, vector: Any, mask: Any) -> Any:
    """The inverse of `compress`: the front lanes moved to the chosen places."""
    return _by_mask("expand", vector, mask, lambda chosen: chosen.cumsum(axis=1) - chosen)
