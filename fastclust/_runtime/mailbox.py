"""Handing a compiled call to another thread, which need not take the GIL to run it.

A mailbox is an array that holds a function's address and its arguments. A thread that serves it
stays a moment after each call, since waking one can take longer than a small job does.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types

from fastclust._runtime import helpers
from fastclust._runtime.atomics import IDLE, read, replace, wait
from fastclust._runtime.jit import brief, inline, kernel
from fastclust._runtime.simd.vector import operation

_SIZE = 1024
_JOB, _SERVED, NEEDS_SERVER, _FUNCTION, _ARGUMENTS = 0, 1, 2, 3, 8
_NONE, _POSTED, _TAKEN = range(3)
_ENTRY = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t])

#: About half a millisecond of waiting.
MOMENT = 2000


def new_mailbox() -> np.ndarray:
    return np.zeros(_SIZE, np.int64)


def _field(context: Any, builder: Any, kind: Any, mailbox: Any, index: int, of: Any) -> Any:
    data = context.make_array(kind)(context, builder, mailbox).data
    return builder.bitcast(builder.gep(data, [ir.IntType(64)(index)]), of.as_pointer())


def writer(function: Callable[..., Any]) -> Any:
    """An operation ``write(mailbox, arguments)``, which readies a call of `function` to `post`."""

    def write(_typing: Any, mailbox: Any, arguments: Any) -> Any:
        body = helpers.translate(function, tuple(arguments), False)

        def lower(context: Any, builder: Any, _signature: Any, args: Any) -> None:
            stored = context.get_data_type(arguments)
            assert context.get_abi_sizeof(stored) <= 8 * (_SIZE - _ARGUMENTS)
            context.add_linking_libs([body.library])
            entry = ir.Function(builder.module, _ENTRY, builder.module.get_unique_name("posted"))
            entry.linkage = "internal"
            inner = ir.IRBuilder(entry.append_basic_block())
            source = inner.bitcast(entry.args[0], stored.as_pointer())
            values = cgutils.unpack_tuple(inner, context.unpack_value(inner, arguments, source))
            context.call_internal_no_propagate(inner, body.fndesc, body.signature, values)
            inner.ret_void()

            field = functools.partial(_field, context, builder, mailbox, args[0])
            builder.store(entry, field(_FUNCTION, entry.type))
            context.pack_value(builder, arguments, args[1], field(_ARGUMENTS, stored))

        return types.none(mailbox, arguments), lower

    return operation(write)


@operation
def _run(_typing: Any, mailbox: Any) -> Any:
    def lower(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        field = functools.partial(_field, context, builder, mailbox, args[0])
        entry = builder.load(field(_FUNCTION, _ENTRY.as_pointer()))
        builder.call(entry, [field(_ARGUMENTS, ir.IntType(8))])

    return types.none(mailbox), lower


@inline
def post(mailbox: np.ndarray) -> None:
    """Afterwards, start `serve` on a thread if the mailbox `NEEDS_SERVER`."""
    replace(mailbox, _JOB, _NONE, _POSTED)
    mailbox[NEEDS_SERVER] = replace(mailbox, _SERVED, 0, 1)


@kernel
def serve(mailbox: np.ndarray, patience: int) -> None:
    """Run what is posted, until nothing has been for `patience` spins."""
    spins = 0
    while True:
        if read(mailbox, _JOB) == _POSTED and replace(mailbox, _JOB, _POSTED, _TAKEN):
            _run(mailbox)
            replace(mailbox, _JOB, _TAKEN, _NONE)
            spins = 0
        spins += 1
        wait(spins > IDLE)
        if spins > patience:
            replace(mailbox, _SERVED, 1, 0)
            # A call posted just before that has sent for no other server.
            if read(mailbox, _JOB) != _POSTED or not replace(mailbox, _SERVED, 0, 1):
                return


@brief
def withdraw(mailbox: np.ndarray) -> bool:
    """Take back a call that has not begun, or wait briefly for it. False if it still runs."""
    replace(mailbox, _JOB, _POSTED, _NONE)
    for _ in range(IDLE):
        if read(mailbox, _JOB) == _NONE:
            return True
        wait(False)
    return False
