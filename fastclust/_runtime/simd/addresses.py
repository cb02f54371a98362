"""Where vectors lie in an array. ``NUMBA_BOUNDSCHECK=1`` checks every address."""

import functools
from typing import Any

from numba.core import cgutils, types

from fastclust._runtime.arrays import field_of
from fastclust._runtime.simd.vector import (
    I32,
    I64,
    WIDTH,
    Emit,
    Vector,
    broadcast,
    call,
    indices,
    join,
    suffix,
)


class Memory:
    """The array that is an operation's first argument."""

    def __init__(self, context: Any, builder: Any, signature: Any, args: Any) -> None:
        self.context, self.builder = context, builder
        self.types, self.args = signature.args, args
        self.field = functools.partial(field_of, builder, self.types[0], args[0])
        self.alignment = self.types[0].dtype.bitwidth // 8

    def integer(self, position: int) -> Any:
        return self.context.cast(
            self.builder, self.args[position], self.types[position], types.intp
        )

    def address(self, index: Any, extent: Any) -> Any:
        """The address of the `extent` elements that start at `index`."""
        builder = self.builder
        if self.context.enable_boundscheck:
            beyond = builder.icmp_signed(">", builder.add(index, extent), self.field("nitems"))
            outside = builder.or_(builder.icmp_signed("<", index, I64(0)), beyond)
            touched = builder.icmp_signed(">", extent, I64(0))
            with cgutils.if_unlikely(builder, builder.and_(outside, touched)):
                self.context.call_conv.return_user_exc(builder, IndexError, ("out of bounds",))
        return builder.gep(self.field("data"), [index], inbounds=True)

    def parts(self, vector: Vector, extent: Any) -> list[Any]:
        """Pointers to the parts of a vector that lies at the second argument."""
        start = self.address(self.integer(1), extent)
        first = self.builder.bitcast(start, vector.part_type().as_pointer())
        return [self.builder.gep(first, [I64(i)]) for i in range(vector.count)]

    def on_first_lanes(self, vector: Vector, starts: list[Any], count: Any, *emit: Emit) -> None:
        """For the part at each of `starts`, emit ``whole(i, pointer)`` if `count` covers every
        lane, or else ``masked(i, pointer, alignment, mask)``."""
        builder, (whole, masked), kind = self.builder, emit, vector.part_type().as_pointer()
        width = I64(vector.width)
        with builder.if_else(builder.icmp_signed(">=", count, width), likely=True) as (full, short):
            with full:
                for i, start in enumerate(starts):
                    whole(i, builder.bitcast(self.address(start, width), kind))
            with short:
                limit = broadcast(builder, builder.trunc(count, I32), vector.width)
                mask = builder.icmp_signed("<", indices(range(vector.width)), limit)
                for i, start in enumerate(starts):
                    pointer = builder.bitcast(self.address(start, count), kind)
                    masked(i, pointer, I32(self.alignment), mask)

    def load_first(self, vector: Vector, starts: list[Any], count: Any) -> Any:
        """A part from each of `starts`, of which only `count` lanes are read."""
        builder, part = self.builder, vector.part_type()
        name = f"llvm.masked.load.{suffix(part)}.p0"
        loaded = [cgutils.alloca_once(builder, part) for _ in starts]
        self.on_first_lanes(
            vector,
            starts,
            count,
            lambda i, at: builder.store(builder.load(at, align=self.alignment), loaded[i]),
            lambda i, *at: builder.store(call(builder, name, part, *at, part(None)), loaded[i]),
        )
        return join(builder, [builder.load(each) for each in loaded])

    def in_rows(self) -> list[Any]:
        """The index of the column in the third argument, for each row in the second.

        A 3-D array holds its rows in tiles: it is (tiles, columns, `WIDTH`).
        """
        builder, ndim, column = self.builder, self.types[0].ndim, self.integer(2)
        step = builder.extract_value(self.field("shape"), 1) if ndim > 1 else I64(1)
        rows = cgutils.unpack_tuple(builder, self.args[1])
        if ndim == 3:
            column = builder.mul(column, I64(WIDTH))
            lanes = [builder.and_(row, I64(WIDTH - 1)) for row in rows]
            tiles = (builder.mul(builder.and_(row, I64(-WIDTH)), step) for row in rows)
            return [
                builder.add(start, column) for start in map(builder.add, tiles, lanes, strict=True)
            ]
        return [builder.add(builder.mul(row, step), column) for row in rows]
