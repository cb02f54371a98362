"""Handing a team's work to another thread, which need not take the GIL to do it.

A mailbox is an array that holds a compiled function's address, its arguments and a team. The thread
that serves it stays awake a moment after each launch, since a small job is quicker than waking.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types

from fastclust._runtime import helpers
from fastclust._runtime.arena import HEAP, Arena, array_at, empty
from fastclust._runtime.atomics import IDLE, acquire, new_lock, read, release, replace, wait
from fastclust._runtime.jit import brief, inline, kernel, subroutine
from fastclust._runtime.passes import for_inlining
from fastclust._runtime.simd.vector import operation
from fastclust._runtime.team import (
    Stage,
    address_of,
    close_stage,
    fail,
    join_stage,
    launch_of,
    leave_stage,
    open_stage,
)

_MOMENT = 2000  # spins: about half a millisecond
_SIZE = 1024
_JOB, _ASLEEP, _LOCK, _POSTED_IN, _NUMBER, _FUNCTION = range(6)
_TEAM, _ARGUMENTS = 8, 16  # where these longer fields begin
_NONE, _POSTED, _TAKEN = range(3)
_ENTRY = ir.FunctionType(cgutils.bool_t, [cgutils.voidptr_t])  # True if it raised
_COUNTERS = types.int64[::1]


@inline
def new_mailbox(arena: Arena = HEAP) -> np.ndarray:
    mailbox = empty((_SIZE,), np.int64, arena)
    mailbox[_JOB] = mailbox[_ASLEEP] = 0
    return mailbox


def _field(context: Any, builder: Any, mailbox: Any, index: int, of: Any) -> Any:
    data = context.make_array(_COUNTERS)(context, builder, mailbox).data
    return builder.bitcast(builder.gep(data, [ir.IntType(64)(index)]), of.as_pointer())


def writer(function: Callable[..., Any]) -> Any:
    """An operation ``write(mailbox, team, arguments)``, which puts in a call of `function`."""

    def write(_typing: Any, _mailbox: Any, _team: Any, arguments: Any) -> Any:
        body = helpers.translate(function, tuple(arguments), True)

        def lower(context: Any, builder: Any, _signature: Any, args: Any) -> None:
            stored = context.get_value_type(arguments)
            assert context.get_abi_sizeof(stored) <= 8 * (_SIZE - _ARGUMENTS)
            context.add_linking_libs([body.library])
            entry = ir.Function(builder.module, _ENTRY, builder.module.get_unique_name("work"))
            entry.linkage = "internal"
            inner = ir.IRBuilder(entry.append_basic_block())
            source = inner.bitcast(entry.args[0], stored.as_pointer())
            values = cgutils.unpack_tuple(inner, inner.load(source))
            status, _ = for_inlining(context).call_internal_no_propagate(
                inner, body.fndesc, body.signature, values
            )
            inner.ret(status.is_error)

            field = functools.partial(_field, context, builder, args[0])
            builder.store(entry, field(_FUNCTION, entry.type))
            builder.store(args[1], field(_TEAM, args[1].type))
            builder.store(args[2], field(_ARGUMENTS, stored))

        return types.none(_COUNTERS, _COUNTERS, arguments), lower

    return operation(write)


@operation
def _team_in(_typing: Any, _mailbox: Any) -> Any:
    def lower(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        kind = context.get_value_type(_COUNTERS)
        return builder.load(_field(context, builder, args[0], _TEAM, kind))

    return _COUNTERS(_COUNTERS), lower


@operation
def _call_raises(_typing: Any, _mailbox: Any) -> Any:
    def lower(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        field = functools.partial(_field, context, builder, args[0])
        entry = builder.load(field(_FUNCTION, _ENTRY.as_pointer()))
        return builder.call(entry, [field(_ARGUMENTS, ir.IntType(8))])

    return types.boolean(_COUNTERS), lower


@subroutine
def run_stage(mailbox: np.ndarray, stage: Stage) -> bool:
    """As the leader, do a stage with whoever joins it. False if the work was cancelled."""
    team = _team_in(mailbox)
    open_stage(team, stage)
    if _call_raises(mailbox):
        fail(team)
    return close_stage(team)


@inline
def _follow(mailbox: np.ndarray) -> None:
    """Outside a stage, only the team is looked at: the arguments may be gone."""
    team, number, launch = _team_in(mailbox), mailbox[_NUMBER], mailbox[_POSTED_IN]
    stage = join_stage(team, number, launch, 0)
    while stage:
        if _call_raises(mailbox):
            fail(team)
        leave_stage(team, number)
        stage = join_stage(team, number, launch, stage)


@inline
def _wake(mailbox: np.ndarray) -> None:
    if read(mailbox, _ASLEEP) and replace(mailbox, _ASLEEP, 1, 0):
        release(mailbox[_LOCK])


@inline
def _sleep(mailbox: np.ndarray) -> None:
    """Whoever else clears `_ASLEEP` releases the lock."""
    replace(mailbox, _ASLEEP, 0, 1)
    if read(mailbox, _JOB) != _POSTED or not replace(mailbox, _ASLEEP, 1, 0):
        acquire(mailbox[_LOCK])


@inline
def post(mailbox: np.ndarray, number: int) -> None:
    """Ask the mailbox's thread to be this member of its team."""
    mailbox[_POSTED_IN], mailbox[_NUMBER] = launch_of(_team_in(mailbox)), number
    replace(mailbox, _JOB, _NONE, _POSTED)
    _wake(mailbox)


@kernel
def serve(mailbox: np.ndarray) -> None:
    """Follow each team that is posted, for ever."""
    mailbox[_LOCK], spins = new_lock(), 0
    acquire(mailbox[_LOCK])
    while True:
        if read(mailbox, _JOB) == _POSTED and replace(mailbox, _JOB, _POSTED, _TAKEN):
            _follow(mailbox)
            replace(mailbox, _JOB, _TAKEN, _NONE)
            spins = 0
        spins += 1
        wait(spins > IDLE)
        if spins > _MOMENT:
            _sleep(mailbox)
            spins = 0


@inline
def _clear(mailbox: np.ndarray) -> bool:
    replace(mailbox, _JOB, _POSTED, _NONE)
    for _ in range(IDLE):
        if read(mailbox, _JOB) == _NONE:
            return True
        wait(False)
    return False


@brief
def withdraw(mailbox: np.ndarray) -> bool:
    """Clear the last post: take it back, or wait briefly for its follower. False if still out.

    Its thread is woken, to be ready for the next.
    """
    _wake(mailbox)
    return _clear(mailbox)


@operation
def _mailbox_at(_typing: Any, _address: Any) -> Any:
    return _COUNTERS(types.int64), lambda context, builder, _signature, args: array_at(
        context, builder, _COUNTERS, args[0], [ir.IntType(64)(_SIZE)]
    )


@subroutine
def mailbox_for(team: np.ndarray, number: int, arena: Arena) -> np.ndarray:
    """The mailbox with which a driver calls a team's kernel for a member, the leader last.

    A follower that is not to be had gets one that nobody serves.
    """
    address = team[address_of(number)]
    if address and _clear(_mailbox_at(address)):
        return _mailbox_at(address)
    return new_mailbox(arena)
