"""Counters that threads share, in int64 arrays, and how to wait for one to change."""

import ctypes
import sys
from typing import Any

import llvmlite.binding
from llvmlite import ir
from numba.core import cgutils, types

from fastclust._runtime.simd.vector import I32, I64, IS_X86, call, operation

#: Spins before a thread with nothing to do lets others run: some microseconds.
IDLE = 200
#: The same for one that others wait for, since it may not get its core back for milliseconds.
NEEDED = 20_000

if sys.platform == "win32":
    _address = ctypes.cast(ctypes.windll.kernel32.SwitchToThread, ctypes.c_void_p).value
else:
    _address = ctypes.cast(ctypes.CDLL(None).sched_yield, ctypes.c_void_p).value
llvmlite.binding.add_symbol("fastclust_yield", _address)


def _counter(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.gep(
        context.make_array(signature.args[0])(context, builder, args[0]).data, [args[1]]
    )


@operation
def read(_typing: Any, counters: Any, index: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load_atomic(_counter(context, builder, signature, args), "seq_cst", 8)

    return types.int64(counters, types.intp), lower


@operation
def add(_typing: Any, counters: Any, index: Any, amount: Any) -> Any:
    """Returns the value before."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        counter = _counter(context, builder, signature, args)
        return builder.atomic_rmw("add", counter, args[2], "seq_cst")

    return types.int64(counters, types.intp, types.int64), lower


@operation
def replace(_typing: Any, counters: Any, index: Any, old: Any, new: Any) -> Any:
    """Set a counter to `new` if it is `old`, and say whether it was."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        counter = _counter(context, builder, signature, args)
        return builder.extract_value(builder.cmpxchg(counter, args[2], args[3], "seq_cst"), 1)

    return types.boolean(counters, types.intp, types.int64, types.int64), lower


@operation
def wait(_typing: Any, yielding: Any) -> Any:
    """Pause in a loop, and let other threads run if `yielding`."""

    def lower(_context: Any, builder: Any, _signature: Any, args: Any) -> None:
        if IS_X86:
            call(builder, "llvm.x86.sse2.pause", ir.VoidType())
        with builder.if_then(args[0]):
            call(builder, "fastclust_yield", I32)

    return types.none(types.boolean), lower


@operation
def new_lock(_typing: Any) -> Any:
    """The address of a lock from Python's C library, which needs no GIL. It is never freed."""
    return types.int64(), lambda _c, builder, _s, _a: builder.ptrtoint(
        call(builder, "PyThread_allocate_lock", cgutils.voidptr_t), I64
    )


@operation
def acquire(_typing: Any, _lock: Any) -> Any:
    def lower(_context: Any, builder: Any, _signature: Any, args: Any) -> None:
        lock = builder.inttoptr(args[0], cgutils.voidptr_t)
        call(builder, "PyThread_acquire_lock", I32, lock, I32(1))

    return types.none(types.int64), lower


@operation
def release(_typing: Any, _lock: Any) -> Any:
    """Any thread may."""

    def lower(_context: Any, builder: Any, _signature: Any, args: Any) -> None:
        lock = builder.inttoptr(args[0], cgutils.voidptr_t)
        call(builder, "PyThread_release_lock", ir.VoidType(), lock)

    return types.none(types.int64), lower
