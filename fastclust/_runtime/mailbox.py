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
from fastclust._runtime.atomics import IDLE, acquire, add, new_lock, read, release, replace, wait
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
    size_of,
)

_MOMENT = 2000  # spins: about half a millisecond
_SIZE = 1024
_POSTED, _OUT, _ASLEEP, _LOCK, _POSTED_IN, _NUMBER, _FUNCTION = range(7)
_TEAM, _ARGUMENTS = 8, 16  # where these longer fields begin
_ENTRY = ir.FunctionType(cgutils.bool_t, [cgutils.voidptr_t])  # True if it raised
_COUNTERS = types.int64[::1]


@inline
def new_mailbox(arena: Arena = HEAP) -> np.ndarray:
    mailbox = empty((_SIZE,), np.int64, arena)
    mailbox[_POSTED] = mailbox[_OUT] = mailbox[_ASLEEP] = 0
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


@operation
def _mailbox_at(_typing: Any, _address: Any) -> Any:
    return _COUNTERS(types.int64), lambda context, builder, _signature, args: array_at(
        context, builder, _COUNTERS, args[0], [ir.IntType(64)(_SIZE)]
    )


@inline
def _wake(mailbox: np.ndarray) -> None:
    if read(mailbox, _ASLEEP) and replace(mailbox, _ASLEEP, 1, 0):
        release(mailbox[_LOCK])


@inline
def _sleep(mailbox: np.ndarray) -> None:
    """Whoever else clears `_ASLEEP` releases the lock."""
    replace(mailbox, _ASLEEP, 0, 1)
    if not (read(mailbox, _POSTED) and replace(mailbox, _ASLEEP, 1, 0)):
        acquire(mailbox[_LOCK])


@inline
def post(mailbox: np.ndarray, number: int) -> None:
    """Ask the mailbox's thread to be this member of its team. The last is asked first.

    Waking a thread can take the waker tens of microseconds, so each follower wakes two more.
    """
    mailbox[_POSTED_IN], mailbox[_NUMBER] = launch_of(_team_in(mailbox)), number
    replace(mailbox, _POSTED, 0, 1)
    if number == 1:
        _wake(mailbox)


@inline
def _follow(mailbox: np.ndarray) -> None:
    """Outside a stage, only the team is looked at: the arguments may be gone, or be the next."""
    team, number, launch = _team_in(mailbox), mailbox[_NUMBER], read(mailbox, _POSTED_IN)
    for other in range(2 * number, min(2 * number + 2, size_of(team))):
        if team[address_of(other)]:
            _wake(_mailbox_at(team[address_of(other)]))
    stage = join_stage(team, number, launch, 0)
    while stage:
        if _call_raises(mailbox):
            fail(team)
        leave_stage(team, number)
        stage = join_stage(team, number, launch, stage)


@kernel
def serve(mailbox: np.ndarray) -> None:
    """Follow each team that is posted, for ever."""
    mailbox[_LOCK], spins = new_lock(), 0
    acquire(mailbox[_LOCK])
    while True:
        if read(mailbox, _POSTED):
            add(mailbox, _OUT, 1)
            if replace(mailbox, _POSTED, 1, 0):
                _follow(mailbox)
            add(mailbox, _OUT, -1)
            spins = 0
        spins += 1
        wait(spins > IDLE)
        if spins > _MOMENT:
            _sleep(mailbox)
            spins = 0


@brief
def withdraw(mailbox: np.ndarray) -> bool:
    """Free a mailbox for another team: take back its post, and wait briefly for its follower.

    False if that is still out.
    """
    replace(mailbox, _POSTED, 1, 0)
    for _ in range(IDLE):
        if not read(mailbox, _OUT):
            return True
        wait(False)
    return False


@subroutine
def mailbox_for(team: np.ndarray, number: int, arena: Arena) -> np.ndarray:
    """The mailbox with which a driver calls a team's kernel for a member, the leader last.

    A follower that was not to be had gets one that nobody serves.
    """
    address = team[address_of(number)]
    return _mailbox_at(address) if address else new_mailbox(arena)
