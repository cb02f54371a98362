"""Running Python's signal handlers from a kernel on the main thread, so that Ctrl-C is seen."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from fastclust._runtime.simd.vector import I32, I64, call, operation


@operation
def nanoseconds(_typing: Any) -> Any:
    """What ``time.monotonic_ns`` gives."""

    def lower(_context: Any, builder: Any, _signature: Any, _args: Any) -> Any:
        now = cgutils.alloca_once(builder, I64)
        call(builder, "PyTime_MonotonicRaw", I32, now)
        return builder.load(now)

    return types.int64(), lower


@operation
def handler_raises(_typing: Any) -> Any:
    """Handle any signals that have come. If true, the kernel must end in `raise_pending`."""

    def lower(_context: Any, builder: Any, _signature: Any, _args: Any) -> Any:
        state = call(builder, "PyGILState_Ensure", I32)
        status = call(builder, "PyErr_CheckSignals", I32)
        call(builder, "PyGILState_Release", ir.VoidType(), state)
        return builder.icmp_signed("<", status, I32(0))

    return types.boolean(), lower


@operation
def raise_pending(_typing: Any, _pending: Any) -> Any:
    """If a handler's exception is `pending`, leave the kernel with it."""

    def lower(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        with builder.if_then(args[0], likely=False):
            context.call_conv.return_exc(builder)

    return types.none(types.boolean), lower
