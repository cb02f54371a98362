"""Making vectors, and rearranging their lanes."""

import functools
import itertools
import operator
from typing import Any

from llvmlite import ir
from numba.core import types
from numba.extending import lower_builtin, type_callable

from fastclust._runtime.simd.arithmetic import emit_maximum, emit_minimum
from fastclust._runtime.simd.vector import (
    I64,
    IS_X86,
    NATIVE,
    WIDTH,
    Vector,
    call,
    indices,
    join,
    lane_count,
    operation,
    permute,
    shuffle,
    split,
)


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
def swap_neighbours(_typing: Any, vector: Any) -> Any:
    """Lanes 1, 0, 3, 2, …"""

    def lower(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        parts, lanes = split(context, builder, args[0], vector, vector), range(vector.width)
        return join(builder, [shuffle(builder, p, None, [i ^ 1 for i in lanes]) for p in parts])

    return vector(vector), lower


@operation
def pick(_typing: Any, vector: Any, lanes: Any) -> Any:
    """``vector[lanes % WIDTH]``, for elements of four bytes."""

    def lower(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return join(builder, [permute(builder, *(builder.extract_value(v, 0) for v in args))])

    return vector(vector, lanes), lower


@operation
def interleave(_typing: Any, rows: Any) -> Any:
    """Every `WIDTH` parts of four lanes as four whole parts, in the order for `transpose`."""
    assert rows.width == 4

    def lower(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        def beside(parts: list[Any]) -> Any:
            if len(parts) == 1:
                return parts[0]
            halves = beside(parts[: len(parts) // 2]), beside(parts[len(parts) // 2 :])
            return shuffle(builder, *halves, range(4 * len(parts)))

        parts, firsts = split(context, builder, args[0], rows, rows), range(0, rows.count, WIDTH)
        tiles = (parts[first : first + WIDTH] for first in firsts)
        return join(builder, [beside(tile[i::4]) for tile in tiles for i in range(4)])

    return Vector(rows.dtype, rows.lanes)(rows), lower


def _deal(builder: Any, a: Any, b: Any, picks: tuple[int, ...]) -> Any:
    """Some of every four lanes from each, which never crosses a register's quarters."""
    starts = (at + side for at in range(0, WIDTH, 4) for side in (0, WIDTH))
    return shuffle(builder, a, b, [start + pick for start in starts for pick in picks])


@operation
def transpose(_typing: Any, rows: Any) -> Any:
    """From rows of four lanes, after `interleave`: every row's first lane, then the second…"""

    def lower(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        deal = functools.partial(_deal, builder)
        parts, tiles = split(context, builder, args[0], rows, rows), []
        for a, b, c, d in itertools.batched(parts, 4, strict=True):
            pairs = [(deal(a, b, picks), deal(c, d, picks)) for picks in ((0, 1), (2, 3))]
            tiles.append([deal(*pair, picks) for pair in pairs for picks in ((0, 2), (1, 3))])
        return join(builder, [tile[column] for column in range(4) for tile in tiles])

    return rows(rows), lower


def _narrow(builder: Any, a: Any, b: Any) -> Any:
    """Every four int32 from each in turn, as the nearest int16."""
    halves = ir.VectorType(ir.IntType(16), 2 * WIDTH)
    if NATIVE == WIDTH and IS_X86:
        name = "avx512.packssdw.512" if WIDTH == 16 else "avx2.packssdw"
        return builder.bitcast(call(builder, f"llvm.x86.{name}", halves, a, b), a.type)
    both = _deal(builder, a, b, (0, 1, 2, 3))
    both = emit_maximum(builder, emit_minimum(builder, both, both.type(32767)), both.type(-32768))
    return builder.bitcast(builder.trunc(both, halves), a.type)


@operation
def pair_columns(_typing: Any, rows: Any) -> Any:
    """`transpose` for one tile of int32, which become the nearest int16. Returns two vectors, whose
    lanes hold each row's first two and last two."""
    word = Vector(types.int32, WIDTH)
    result = types.UniTuple(word, 2)

    def lower(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        a, b, c, d = split(context, builder, args[0], rows, rows)
        pair = _narrow(builder, a, b), _narrow(builder, c, d)
        words = [join(builder, [_deal(builder, *pair, picks)]) for picks in ((0, 2), (1, 3))]
        return context.make_tuple(builder, result, words)

    return result(rows), lower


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


@operation
def counting(_typing: Any, first: Any, last: Any, lanes: Any = None) -> Any:
    """A tuple of integers that counts up from `first`, and stays at `last` if given."""
    if (count := lane_count(lanes)) is None:
        return None
    result, endless = types.UniTuple(types.int64, count), last == types.none

    def lower(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        numbers = [builder.add(args[0], I64(i)) for i in range(count)]
        if not endless:
            below = functools.partial(builder.icmp_signed, "<")
            numbers = [builder.select(below(n, args[1]), n, args[1]) for n in numbers]
        return context.make_tuple(builder, result, numbers)

    return result(types.int64, last if endless else types.int64, lanes or types.none), lower
