"""Threads that run one kernel together: they claim its items and meet between its stages.

Meeting in compiled code costs far less than returning to Python, so even short iterations can be
shared. A team is an array of counters, one to a cache line.
"""

import ctypes
import sys
from typing import Any

import llvmlite.binding
import numpy as np
from llvmlite import ir
from numba.core import cgutils, imputils, types
from numba.extending import lower_builtin, models, register_model

from fastclust._runtime.jit import inline, subroutine
from fastclust._runtime.simd.vector import I32, IS_X86, call, operation

_LINE = 8
_CANCELLED, _ARRIVED, _MEETINGS, _CLAIMS = (_LINE * i for i in range(4))
_SPINS_BEFORE_YIELD = 200
_CLAIM_ARGUMENTS = (types.int64[::1], types.int64, types.int64)

if sys.platform == "win32":
    _address = ctypes.cast(ctypes.windll.kernel32.SwitchToThread, ctypes.c_void_p).value
else:
    _address = ctypes.cast(ctypes.CDLL(None).sched_yield, ctypes.c_void_p).value
llvmlite.binding.add_symbol("fastclust_yield", _address)


def new_team(size: int) -> np.ndarray:
    return np.zeros(_CLAIMS + _LINE * size, np.int64)


def cancel(team: np.ndarray) -> None:
    """Make `claims` empty and `meet` fail from now on."""
    team[_CANCELLED] = 1


def _counter(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.gep(
        context.make_array(signature.args[0])(context, builder, args[0]).data, [args[1]]
    )


@operation
def _read(_typing: Any, team: Any, index: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load_atomic(_counter(context, builder, signature, args), "acquire", 8)

    return types.int64(team, types.intp), lower


@operation
def _increment(_typing: Any, team: Any, index: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        counter = _counter(context, builder, signature, args)
        return builder.atomic_rmw("add", counter, ir.IntType(64)(1), "acq_rel")

    return types.int64(team, types.intp), lower


@operation
def _exchange(_typing: Any, locks: Any, index: Any, value: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        counter = _counter(context, builder, signature, args)
        return builder.atomic_rmw("xchg", counter, args[2], "acq_rel")

    return types.int64(locks, types.intp, types.int64), lower


@operation
def _wait(_typing: Any, long: Any) -> Any:
    def lower(_context: Any, builder: Any, _signature: Any, args: Any) -> None:
        if IS_X86:
            call(builder, "llvm.x86.sse2.pause", ir.VoidType())
        with builder.if_then(args[0]):
            call(builder, "fastclust_yield", I32)

    return types.none(types.boolean), lower


@operation
def ticks(_typing: Any) -> Any:
    """The processor's clock, in units of its own."""
    return types.int64(), lambda _c, b, _s, _a: call(b, "llvm.readcyclecounter", ir.IntType(64))


@inline
def cancelled(team: np.ndarray) -> bool:
    return _read(team, _CANCELLED) != 0


@inline
def lock(locks: np.ndarray, index: int) -> None:
    """Wait for one of an array of locks, which are zero when free. Take several in rising order."""
    spins = 0
    while _exchange(locks, index, 1):
        spins += 1
        _wait(spins > _SPINS_BEFORE_YIELD)


@inline
def unlock(locks: np.ndarray, index: int) -> None:
    _exchange(locks, index, 0)


@inline
def share_of(team: np.ndarray, member: int, n_items: int) -> range:
    """A member's own share of a stage's items."""
    size = (team.size - _CLAIMS) // _LINE
    return range(member * n_items // size, (member + 1) * n_items // size)


@subroutine
def _claim(team: np.ndarray, member: int, n_items: int) -> int:
    size = (team.size - _CLAIMS) // _LINE
    if cancelled(team):
        return -1
    for turn in range(member, member + size):
        owner = turn if turn < size else turn - size
        share, counter = share_of(team, owner, n_items), _CLAIMS + _LINE * owner
        start, stop = share.start, share.stop
        if start + _read(team, counter) < stop:
            item = start + _increment(team, counter)
            if item < stop:
                return item
    return -1


class _Claims(types.SimpleIteratorType):
    def __init__(self) -> None:
        super().__init__("Claims", types.int64)


@register_model(_Claims)
class _ClaimsModel(models.StructModel):
    def __init__(self, manager: Any, kind: _Claims) -> None:
        super().__init__(
            manager, kind, list(zip(("team", "member", "n_items"), _CLAIM_ARGUMENTS, strict=True))
        )


@operation
def claims(_typing: Any, team: Any, member: Any, n_items: Any) -> Any:
    """Iterate over the items of this stage that no other member gets to first.

    A member starts on its own share, which its cache may still hold, and then helps the others.
    """
    return _Claims()(*_CLAIM_ARGUMENTS), lambda _c, builder, _s, args: cgutils.pack_struct(
        builder, args
    )


@lower_builtin("iternext", _Claims)
@imputils.iternext_impl(imputils.RefType.UNTRACKED)
def _next_claim(context: Any, builder: Any, _signature: Any, args: Any, result: Any) -> None:
    function = context.typing_context.resolve_value_type(_claim)
    signature = function.get_call_type(context.typing_context, _CLAIM_ARGUMENTS, {})
    item = context.get_function(function, signature)(
        builder, cgutils.unpack_tuple(builder, args[0], 3)
    )
    result.set_valid(builder.icmp_signed(">=", item, item.type(0)))
    result.yield_(item)


@subroutine
def meet(team: np.ndarray) -> bool:
    """End a stage: wait for every member. False if the work was cancelled."""
    size = (team.size - _CLAIMS) // _LINE
    meeting = _read(team, _MEETINGS)
    if _increment(team, _ARRIVED) == size - 1:
        team[_ARRIVED] = 0
        for member in range(size):
            team[_CLAIMS + _LINE * member] = 0
        _increment(team, _MEETINGS)
    spins = 0
    while _read(team, _MEETINGS) == meeting and not cancelled(team):
        spins += 1
        _wait(spins > _SPINS_BEFORE_YIELD)
    return not cancelled(team)
