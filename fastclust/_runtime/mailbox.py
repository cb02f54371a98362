"""Handing a team's work to another thread, which need not take the GIL to do it.

A mailbox is an array that holds a compiled function's address, its arguments and a team. A thread
that serves it stays a moment after each launch, since waking one can take longer than a small job.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types

from fastclust._runtime import helpers
from fastclust._runtime.arena import Arena, array_at, empty
from fastclust._runtime.atomics import IDLE, read, replace, wait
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

#: About half a millisecond of waiting.
MOMENT = 2000
#: While a mailbox is `HELD` for a job, its server waits this many times as long for a post.
_HELD_PATIENCE = 10_000
_SIZE = 1024
_JOB, _SERVED, NEEDS_SERVER, HELD, _POSTED_IN, _NUMBER, _FUNCTION = range(7)
_TEAM, _ARGUMENTS = 8, 16  # where these longer fields begin
_NONE, _POSTED, _TAKEN = range(3)
_ENTRY = ir.FunctionType(cgutils.bool_t, [cgutils.voidptr_t])  # True if it raised
_COUNTERS = types.int64[::1]


def new_mailbox() -> np.ndarray:
    mailbox = np.empty(_SIZE, np.int64)
    mailbox[_JOB] = mailbox[_SERVED] = mailbox[NEEDS_SERVER] = mailbox[HELD] = 0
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
def _summon(mailbox: np.ndarray) -> None:
    if replace(mailbox, _SERVED, 0, 1):
        mailbox[NEEDS_SERVER] = 1


@inline
def post(mailbox: np.ndarray, number: int) -> None:
    """Ask for a follower. If the mailbox then `NEEDS_SERVER`, clear that and start `serve`."""
    mailbox[_POSTED_IN], mailbox[_NUMBER] = launch_of(_team_in(mailbox)), number
    replace(mailbox, _JOB, _NONE, _POSTED)
    _summon(mailbox)


@kernel
def serve(mailbox: np.ndarray, patience: int) -> None:
    """Follow each team that is posted, until none has been for `patience` spins."""
    spins = 0
    while True:
        if read(mailbox, _JOB) == _POSTED and replace(mailbox, _JOB, _POSTED, _TAKEN):
            _follow(mailbox)
            replace(mailbox, _JOB, _TAKEN, _NONE)
            spins = 0
        spins += 1
        wait(spins > IDLE)
        held = read(mailbox, HELD)
        if spins > patience * (_HELD_PATIENCE if held else 1):
            replace(mailbox, _SERVED, 1, 0)
            # A job that came just before that has sent for no other server.
            wanted = read(mailbox, _JOB) == _POSTED or read(mailbox, HELD) > held
            if not wanted or not replace(mailbox, _SERVED, 0, 1):
                return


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

    The mailbox is then `HELD` until the caller clears that. As after `post` it may need a server,
    which is thus awake for the next post, even one that a driver makes much later.
    """
    replace(mailbox, HELD, 0, 1)
    _summon(mailbox)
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
    return empty((_SIZE,), np.int64, arena)
