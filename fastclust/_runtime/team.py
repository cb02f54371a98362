"""Threads that run one kernel together: they claim its items and meet between its stages.

Meeting in compiled code costs far less than returning to Python, so even short iterations can be
shared. A team is an array of counters, one to a cache line.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, imputils, types
from numba.extending import lower_builtin, models, register_model

from fastclust._runtime.atomics import increment, read, wait
from fastclust._runtime.jit import inline, subroutine
from fastclust._runtime.simd.vector import call, operation

_LINE = 8
_CANCELLED, _ARRIVED, _MEETINGS, _CLAIMS = (_LINE * i for i in range(4))
_CLAIM_ARGUMENTS = (types.int64[::1], types.int64, types.int64)


def new_team(size: int) -> np.ndarray:
    return np.zeros(_CLAIMS + _LINE * size, np.int64)


def cancel(team: np.ndarray) -> None:
    """Make `claims` empty and `meet` fail from now on."""
    team[_CANCELLED] = 1


@operation
def ticks(_typing: Any) -> Any:
    """The processor's clock, in units of its own."""
    return types.int64(), lambda _c, b, _s, _a: call(b, "llvm.readcyclecounter", ir.IntType(64))


@inline
def cancelled(team: np.ndarray) -> bool:
    return read(team, _CANCELLED) != 0


@inline
def share_of(team: np.ndarray, member: int, n_items: int) -> tuple[int, int]:
    """The start and stop of a member's own share of a stage's items."""
    size = (team.size - _CLAIMS) // _LINE
    return member * n_items // size, (member + 1) * n_items // size


@subroutine
def _claim(team: np.ndarray, member: int, n_items: int) -> int:
    size = (team.size - _CLAIMS) // _LINE
    if cancelled(team):
        return -1
    for turn in range(member, member + size):
        owner = turn if turn < size else turn - size
        (start, stop), counter = share_of(team, owner, n_items), _CLAIMS + _LINE * owner
        if start + read(team, counter) < stop:
            item = start + increment(team, counter)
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
    meeting = read(team, _MEETINGS)
    if increment(team, _ARRIVED) == size - 1:
        team[_ARRIVED] = 0
        for member in range(size):
            team[_CLAIMS + _LINE * member] = 0
        increment(team, _MEETINGS)
    spins = 0
    while read(team, _MEETINGS) == meeting and not cancelled(team):
        spins += 1
        wait(spins)
    return not cancelled(team)
