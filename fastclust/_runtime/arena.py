"""Making arrays in code that both Python and kernels run.

In Python the arena is `HEAP`, and NumPy allocates. In a kernel, arrays are cut one after another
from the arena's memory, each on a cache line, for a hundredth of the cost.
"""

import ctypes
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import lower_builtin, type_callable
from numba.np.arrayobj import populate_array

from fastclust._runtime import helpers
from fastclust._runtime.arrays import field_of
from fastclust._runtime.jit import inline, subroutine

_LINE = 64
_I64 = ir.IntType(64)


class Arena(NamedTuple):
    memory: np.ndarray  # int64; the first element is the bytes that are taken
    fresh: bool  # False to find arrays again as they were left, so that zeros are not cleared


class Full(MemoryError):
    """The arena's first element says how many bytes would have been enough so far."""


HEAP = Arena(np.empty(0, np.int64), True)


def new_memory(n_bytes: int) -> np.ndarray:
    return np.empty(n_bytes // 8 + 3 * _LINE // 8, np.int64)


@inline
def new_arena(memory: np.ndarray, fresh: bool) -> Arena:
    memory[0] = 0
    return Arena(memory, fresh)


@inline
def mark(arena: Arena) -> int:
    return arena.memory[0]


@inline
def release(arena: Arena, marked: int) -> None:
    """Give back every array that was cut since `mark`."""
    arena.memory[0] = marked


def empty(shape: tuple[int, ...], dtype: Any, _arena: Arena) -> np.ndarray:
    return np.empty(shape, dtype)


def zeros(shape: tuple[int, ...], dtype: Any, _arena: Arena) -> np.ndarray:
    return np.zeros(shape, dtype)


def _on_a_line(make: Callable[..., np.ndarray], shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    raw = make(math.prod(shape) * np.dtype(dtype).itemsize + _LINE, np.uint8)
    start = -ctypes.addressof(ctypes.c_char.from_buffer(raw.data)) % _LINE
    return np.ndarray(shape, dtype, raw, start)


def aligned(shape: tuple[int, ...], dtype: Any, _arena: Arena = HEAP) -> np.ndarray:
    """Zeros that start on a cache line, so that no vector straddles two."""
    return _on_a_line(np.zeros, shape, dtype)


def aligned_empty(shape: tuple[int, ...], dtype: Any, _arena: Arena) -> np.ndarray:
    return _on_a_line(np.empty, shape, dtype)


def copy_into(out: np.ndarray, values: np.ndarray) -> None:
    """Fill the front of a 1-D array. numba's own slice assignment is slow to compile."""
    out[: values.size] = values


def _copy_each(out: np.ndarray, values: np.ndarray) -> None:
    for at in range(values.size):
        out[at] = values[at]


helpers.register(copy_into, lambda _: _copy_each, inline=True)


@subroutine
def _reserve(memory: np.ndarray, n_bytes: int) -> int:
    start = memory[0]
    memory[0] = start + (n_bytes + _LINE - 1 & -_LINE)
    if memory[0] + 2 * _LINE > memory.nbytes:
        raise Full
    return start


def array_at(context: Any, builder: Any, kind: Any, address: Any, shape: list[Any]) -> Any:
    """Emit a C-contiguous array of type `kind` that lies at an integer address."""
    array, strides = context.make_array(kind)(context, builder), [_I64(_size(context, kind))]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    populate_array(
        array, builder.inttoptr(address, array.data.type), shape, strides, strides[-1], None
    )
    return array._getvalue()


def _size(context: Any, kind: Any) -> int:
    return int(context.get_abi_sizeof(context.get_data_type(kind.dtype)))


def _compile(function: Callable[..., np.ndarray], *, clear: bool) -> None:
    @type_callable(function)
    def _type(_context: Any) -> Any:
        return lambda shape, dtype, _arena: types.Array(dtype.dtype, len(shape), "C")

    @lower_builtin(function, types.BaseTuple, types.Any, types.BaseNamedTuple)
    def _lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        (memory, fresh), counters = cgutils.unpack_tuple(builder, args[2]), signature.args[2][0]
        lengths = zip(cgutils.unpack_tuple(builder, args[0]), signature.args[0], strict=True)
        shape = [context.cast(builder, length, kind, types.int64) for length, kind in lengths]
        n_bytes = _I64(_size(context, signature.return_type))
        for length in shape:
            n_bytes = builder.mul(n_bytes, length)
        start = helpers.emit_call(
            context, builder, _reserve, (counters, types.int64), (memory, n_bytes)
        )
        base = builder.ptrtoint(field_of(builder, counters, memory, "data"), _I64)
        address = builder.add(builder.and_(builder.add(base, _I64(8 + _LINE)), _I64(-_LINE)), start)
        if clear:
            count = builder.select(fresh, n_bytes, _I64(0))
            cgutils.memset(builder, builder.inttoptr(address, cgutils.voidptr_t), count, 0)
        return array_at(context, builder, signature.return_type, address, shape)


_compile(empty, clear=False)
_compile(zeros, clear=True)
_compile(aligned, clear=True)
_compile(aligned_empty, clear=False)
