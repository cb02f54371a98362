"""Moving vectors to and from arrays."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from fastclust._runtime.simd.addresses import Memory
from fastclust._runtime.simd.vector import (
    I32,
    I64,
    NATIVE,
    WIDTH,
    Vector,
    broadcast,
    call,
    join,
    lane_count,
    operation,
    permute,
    shuffle,
    split,
    suffix,
)

_SHORT_TABLE = {4: 0, 8: 32, 16: 128}[NATIVE]


def _vector_in(array: Any, lanes: Any = None) -> Vector | None:
    count = lane_count(lanes)
    return Vector(array.dtype, count) if count and array.layout == "C" else None


@operation
def load(_typing: Any, array: Any, index: Any, lanes: Any = None) -> Any:
    """``array.flat[index:index + lanes]``."""
    if (result := _vector_in(array, lanes)) is None:
        return None

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        memory = Memory(context, builder, signature, args)
        pointers = memory.parts(result, I64(result.lanes))
        return join(builder, [builder.load(p, align=memory.alignment) for p in pointers])

    return result(array, index, lanes or types.none), lower


@operation
def store(_typing: Any, array: Any, index: Any, vector: Any) -> Any:
    """``array.flat[index:index + lanes] = vector``."""
    if array.dtype != vector.dtype or array.layout != "C":
        return None

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> None:
        memory = Memory(context, builder, signature, args)
        parts = split(context, builder, args[2], vector, vector)
        for part, pointer in zip(parts, memory.parts(vector, I64(vector.lanes)), strict=True):
            builder.store(part, pointer, align=memory.alignment)

    return types.none(array, index, vector), lower


@operation
def load_first(_typing: Any, array: Any, index: Any, count: Any, lanes: Any = None) -> Any:
    """Like `load`, but lanes from `count` on are zero, and their memory is not touched."""
    if (result := _vector_in(array, lanes)) is None or result.count > 1:
        return None

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        memory = Memory(context, builder, signature, args)
        return memory.load_first(result, [memory.integer(1)], memory.integer(2))

    return result(array, index, count, lanes or types.none), lower


@operation
def load_rows(
    _typing: Any, array: Any, rows: Any, column: Any, count: Any, lanes: Any = None
) -> Any:
    """`load_first` from ``array[row, column]`` for each of a tuple of `rows`, as one vector."""
    if (width := lane_count(lanes)) is None:
        return None
    result = Vector(array.dtype, len(rows) * width, width)

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        memory = Memory(context, builder, signature, args)
        return memory.load_first(result, memory.in_rows(), memory.integer(3))

    return result(array, rows, column, count, lanes or types.none), lower


@operation
def store_rows(_typing: Any, array: Any, rows: Any, column: Any, vector: Any) -> Any:
    """Store each part of a vector from ``array[row, column]`` on, for a tuple of `rows` in turn."""
    if array.dtype != vector.dtype or array.layout != "C" or vector.count != len(rows):
        return None

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> None:
        memory = Memory(context, builder, signature, args)
        parts = split(context, builder, args[3], vector, vector)
        for part, start in zip(parts, memory.in_rows(), strict=True):
            pointer = builder.bitcast(
                memory.address(start, I64(vector.width)), part.type.as_pointer()
            )
            builder.store(part, pointer, align=memory.alignment)

    return types.none(array, rows, column, vector), lower


@operation
def store_first(_typing: Any, array: Any, index: Any, count: Any, vector: Any) -> Any:
    """Like `store`, for the first `count` lanes alone."""
    if array.dtype != vector.dtype or array.layout != "C" or vector.count > 1:
        return None

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> None:
        memory, part = Memory(context, builder, signature, args), builder.extract_value(args[3], 0)
        name = f"llvm.masked.store.{suffix(part.type)}.p0"

        def short(_: int, pointer: Any, *masking: Any) -> None:
            if NATIVE == 16:
                call(builder, name, ir.VoidType(), part, pointer, *masking)
            else:
                _store_in_pieces(memory, part, pointer, memory.integer(2))

        memory.on_first_lanes(
            vector,
            [memory.integer(1)],
            memory.integer(2),
            lambda _, pointer: builder.store(part, pointer, align=memory.alignment),
            short,
        )

    return types.none(array, index, count, vector), lower


def _store_in_pieces(memory: Memory, part: Any, pointer: Any, count: Any) -> None:
    """Store a half, a quarter and so on. AVX2's masked store takes AMD some forty steps."""
    builder = memory.builder
    count = builder.select(builder.icmp_signed(">", count, I64(0)), count, I64(0))
    pointer = builder.bitcast(pointer, part.type.element.as_pointer())
    while half := part.type.count // 2:
        low, high = (shuffle(builder, part, None, range(i, i + half)) for i in (0, half))
        taken = builder.and_(count, I64(half))
        with builder.if_then(cgutils.is_not_null(builder, taken)):
            target = builder.bitcast(pointer, low.type.as_pointer())
            builder.store(low, target, align=memory.alignment)
        part = builder.select(cgutils.is_null(builder, taken), low, high)
        pointer = builder.gep(pointer, [taken])


@operation
def store_where(_typing: Any, array: Any, index: Any, mask: Any, vector: Any) -> Any:
    """Like `store`, for the lanes in `mask`. The others may be rewritten as they are."""
    if array.dtype != vector.dtype or array.layout != "C" or vector.count > 1:
        return None

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> None:
        memory = Memory(context, builder, signature, args)
        (pointer,) = memory.parts(vector, I64(vector.lanes))
        chosen, new = (builder.extract_value(value, 0) for value in args[2:])
        old = builder.load(pointer, align=memory.alignment)
        if NATIVE == 8 and memory.alignment == 4:  # Hidden, or LLVM would make a masked store.
            old = builder.asm(ir.FunctionType(old.type, [old.type]), "", "=x,0", [old], False)
        builder.store(builder.select(chosen, new, old), pointer, align=memory.alignment)

    return types.none(array, index, mask, vector), lower


def _elements(memory: Memory, starts: Vector, offset: Any) -> list[Any]:
    """The element `offset` places past each lane of the second argument."""
    builder, elements = memory.builder, []
    for part in split(memory.context, builder, memory.args[1], starts, starts):
        for lane in range(starts.width):
            start = builder.sext(builder.extract_element(part, I32(lane)), I64)
            elements.append(builder.load(memory.address(builder.add(start, offset), I64(1))))
    return elements


def _gather(memory: Memory, places: Any, result: Vector) -> Any:
    """Reading each index again is quicker than taking it out of a vector."""
    builder, part = memory.builder, result.part_type()(ir.Undefined)
    for lane in map(I32, range(WIDTH)):
        index = builder.sext(builder.load(builder.gep(places, [lane])), I64)
        part = builder.insert_element(part, builder.load(memory.address(index, I64(1))), lane)
    return part


@operation
def lookup(_typing: Any, table: Any, where: Any, at: Any) -> Any:
    """``table[where.flat[at:at + WIDTH]]``, for int32 indices and a table of whole vectors.

    A short table is searched in registers.
    """
    result = Vector(table.dtype, WIDTH)

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        memory, part = Memory(context, builder, signature, args), result.part_type()
        found, size = cgutils.alloca_once(builder, part), memory.field("nitems")
        listed = Memory(context, builder, types.none(*signature.args[1:]), args[1:])
        (places,) = listed.parts(result.of(types.int32), I64(WIDTH))
        is_short = builder.icmp_signed("<=", size, I64(_SHORT_TABLE))
        with builder.if_else(is_short) as (short, long):
            with short, cgutils.for_range_slice(builder, I64(0), size, I64(WIDTH)) as (at, _):
                pointer = builder.bitcast(memory.address(at, I64(WIDTH)), part.as_pointer())
                wanted = builder.load(places, align=listed.alignment)
                entries = permute(builder, builder.load(pointer, align=memory.alignment), wanted)
                here = builder.icmp_signed(
                    ">=", wanted, broadcast(builder, builder.trunc(at, I32), WIDTH)
                )
                builder.store(builder.select(here, entries, builder.load(found)), found)
            with long:
                builder.store(
                    _gather(memory, builder.bitcast(places, I32.as_pointer()), result), found
                )
        return join(builder, [builder.load(found)])

    return result(table, where, at), lower


@operation
def spread(_typing: Any, array: Any, starts: Any, offset: Any) -> Any:
    """``array.flat[start + offset]`` for each lane of `starts`, repeated `WIDTH` times."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        memory = Memory(context, builder, signature, args)
        elements = _elements(memory, starts, memory.integer(2))
        return join(builder, [broadcast(builder, element, WIDTH) for element in elements])

    return Vector(array.dtype, starts.lanes * WIDTH)(array, starts, offset), lower


@operation
def load_each(_typing: Any, array: Any, index: Any, count: Any) -> Any:
    """``array.flat[index:index + count]`` as a tuple of int64, which stays out of the vectors."""
    if (length := lane_count(count)) is None:
        return None
    result = types.UniTuple(types.int64, length)

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        memory = Memory(context, builder, signature, args)
        first = memory.address(memory.integer(1), I64(length))
        loaded = [builder.load(builder.gep(first, [I64(i)])) for i in range(length)]
        return context.make_tuple(builder, result, [builder.sext(value, I64) for value in loaded])

    return result(array, index, count), lower


@operation
def spread_rows(_typing: Any, array: Any, rows: Any, column: Any) -> Any:
    """``array[row, column]`` for each of a tuple of `rows`, repeated `WIDTH` times.

    In a 1-D array, `column` is added to the row.
    """

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        memory = Memory(context, builder, signature, args)
        elements = [builder.load(memory.address(index, I64(1))) for index in memory.in_rows()]
        return join(builder, [broadcast(builder, element, WIDTH) for element in elements])

    return Vector(array.dtype, len(rows) * WIDTH)(array, rows, column), lower


@operation
def spread_runs(_typing: Any, array: Any, rows: Any, column: Any, run: Any, parts: Any) -> Any:
    """Like `spread_rows`, for a `run` of neighbouring int32, which take turns across the lanes.

    Each row fills so many `parts`.
    """
    if (length := lane_count(run)) is None or (n_parts := lane_count(parts)) is None:
        return None
    result = Vector(array.dtype, len(rows) * n_parts * WIDTH)

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        memory, filled = Memory(context, builder, signature, args), []
        # AVX2 repeats pairs straight from memory.
        unit = ir.VectorType(I64, length // 2) if length > 1 else ir.VectorType(I32, 1)
        for index in memory.in_rows():
            pointer = builder.bitcast(memory.address(index, I64(length)), unit.as_pointer())
            loaded = builder.load(pointer, align=memory.alignment)
            repeated = shuffle(builder, loaded, None, [*range(unit.count)] * (WIDTH // length))
            filled += [builder.bitcast(repeated, result.part_type())] * n_parts
        return join(builder, filled)

    return result(array, rows, column, run, parts), lower
