"""Sums and extremes over the lanes of a vector."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba.core import types

from fastclust._runtime.simd.arithmetic import emit_maximum, emit_minimum
from fastclust._runtime.simd.vector import (
    I32,
    NATIVE,
    WIDTH,
    Vector,
    join,
    lane_count,
    operation,
    shuffle,
    split,
)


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
def total_of_runs(_typing: Any, vector: Any, run: Any, parts: Any) -> Any:
    """From every so many `parts`, one that starts with the sums of each `run` of integers."""
    if (length := lane_count(run)) is None or (n_parts := lane_count(parts)) is None:
        return None

    def lower(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        def add_neighbours(a: Any, b: Any = None) -> Any:
            sides = (range(side, 2 * WIDTH, 2) for side in (0, 1))
            return builder.add(*(shuffle(builder, a, b or a, side) for side in sides))

        def sums(group: Sequence[Any]) -> Any:
            for _ in range(length.bit_length() - 1):
                group = [add_neighbours(*group[i : i + 2]) for i in range(0, len(group), 2)]
            return group[0]

        given = split(context, builder, args[0], vector, vector)
        return join(builder, [*map(sums, itertools.batched(given, n_parts, strict=True))])

    return Vector(vector.dtype, vector.lanes // n_parts)(vector, run, parts), lower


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


def _each(context: Any, builder: Any, vector: Vector, values: Any, emit: Any = None) -> list[Any]:
    """Reduce every `WIDTH` lanes, by adding them unless `emit` is given."""
    real = isinstance(vector.dtype, types.Float)
    emit = emit or (ir.IRBuilder.fadd if real else ir.IRBuilder.add)
    parts = [part for value in values for part in split(context, builder, value, vector, vector)]
    for level in range(WIDTH.bit_length() - 1):
        parts = [emit(builder, *pair) for pair in _halves(builder, parts, WIDTH >> level)]
    return parts


def _reduction_of_each(vector: Any, emit: Any) -> Any:
    def lower(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return join(builder, _each(context, builder, vector, args, emit))

    return Vector(vector.dtype, vector.count)(vector), lower


@operation
def total_of_each(_typing: Any, vector: Any) -> Any:
    """The sum of every `WIDTH` lanes."""
    return _reduction_of_each(vector, None)


@operation
def greatest_of_each(_typing: Any, vector: Any) -> Any:
    return _reduction_of_each(vector, emit_maximum)


@operation
def totals_of_each(_typing: Any, first: Any, second: Any) -> Any:
    """`total_of_each` of two vectors, which together fill the lanes better."""
    result = types.UniTuple(Vector(first.dtype, first.count), 2)

    def lower(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        parts, n = _each(context, builder, first, args), first.count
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
