"""Threads that run one kernel together: a leader opens its stages, and all claim their items.

The leader waits only for followers that have joined a stage. So one that is asleep, or loses its
core between stages, holds nobody up. A team is an array of counters, in cache lines by their use.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba.core import cgutils, imputils, types
from numba.extending import lower_builtin, models, register_model

from fastclust._runtime.atomics import IDLE, NEEDED, add, read, wait
from fastclust._runtime.helpers import emit_call
from fastclust._runtime.jit import inline, subroutine
from fastclust._runtime.signals import handler_raises, nanoseconds
from fastclust._runtime.simd.vector import call, operation

_LINE = 16  # Some processors fetch lines in pairs.
_CANCELLED, FAILED, _LAUNCH, _INTERRUPTED, _NEXT_LOOK = range(5)
_BETWEEN_LOOKS = 10**8  # nanoseconds. A look for signals takes the GIL, which others may hold.
_UNTIMED = 1  # for the next look, before the clock has been read
#: The gate counts every opening and closing, so it is open when odd. Only the leader writes to it.
_GATE, _STAGE = _LINE, _LINE + 1
#: Each member's line has its claimed items, its mailbox's address, and whether it is in the stage.
_CLAIMS, _ADDRESS, _INSIDE = range(2 * _LINE, 2 * _LINE + 3)
_CLAIM_ARGUMENTS = (types.int64[::1], types.int64, types.int64)


Stage = tuple[int, int, int]


class Seat(NamedTuple):
    team: np.ndarray
    number: int  # 0 for the leader


def new_team(size: int) -> np.ndarray:
    return np.zeros(_CLAIMS + _LINE * size, np.int64)


def new_seats(size: int) -> list[Seat]:
    """The seats of a new team, which has at least its leader."""
    size = max(size, 1)
    team = new_team(size)
    return [Seat(team, number) for number in range(size)]


@inline
def size_of(team: np.ndarray) -> int:
    return (team.size - _CLAIMS) // _LINE


@inline
def address_of(number: int) -> int:
    """Where a team keeps the address of a member's mailbox, for a kernel that launches it."""
    return _ADDRESS + _LINE * number


def cancel(team: np.ndarray) -> None:
    """Make `claims` empty and `close_stage` fail from now on."""
    team[_CANCELLED] = 1


@inline
def fail(team: np.ndarray) -> None:
    team[FAILED] = team[_CANCELLED] = 1


@inline
def dismiss(team: np.ndarray) -> None:
    """Send away the followers of the present launch, including any that have yet to begin."""
    team[_LAUNCH] += 1


@operation
def ticks(_typing: Any) -> Any:
    """The processor's clock, in units of its own."""
    return types.int64(), lambda _c, b, _s, _a: call(b, "llvm.readcyclecounter", ir.IntType(64))


@inline
def cancelled(team: np.ndarray) -> bool:
    return read(team, _CANCELLED) != 0


def look_for_signals(team: np.ndarray) -> None:
    """Have the leader run Python's signal handlers now and then. One that raises cancels."""
    team[_NEXT_LOOK] = _UNTIMED


@inline
def must_stop(team: np.ndarray, member: int) -> bool:
    """`cancelled`, after any look for signals that is due."""
    if cancelled(team):
        return True
    if member == 0 and team[_NEXT_LOOK] and nanoseconds() > team[_NEXT_LOOK]:
        if team[_NEXT_LOOK] != _UNTIMED and handler_raises():
            team[_INTERRUPTED] = team[_CANCELLED] = 1
            return True
        team[_NEXT_LOOK] = nanoseconds() + _BETWEEN_LOOKS
    return False


@inline
def adjourn(team: np.ndarray) -> bool:
    """`dismiss`, and say whether a signal handler has raised in this launch."""
    dismiss(team)
    interrupted, team[_INTERRUPTED] = team[_INTERRUPTED], 0
    return interrupted != 0


@subroutine
def _claim(team: np.ndarray, member: int, n_items: int) -> int:
    size = size_of(team)
    if must_stop(team, member):
        return -1
    for turn in range(member, member + size):
        owner = turn if turn < size else turn - size
        start, stop = owner * n_items // size, (owner + 1) * n_items // size
        counter = _CLAIMS + _LINE * owner
        if start + read(team, counter) < stop:
            item = start + add(team, counter, 1)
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
    values = cgutils.unpack_tuple(builder, args[0], 3)
    item = emit_call(context, builder, _claim, _CLAIM_ARGUMENTS, values)
    result.set_valid(builder.icmp_signed(">=", item, item.type(0)))
    result.yield_(item)


@inline
def open_stage(team: np.ndarray, stage: Stage) -> None:
    """Let followers in. They learn what to do from `stage_of`."""
    for counter in range(_CLAIMS, team.size, _LINE):
        team[counter] = 0
    team[_STAGE], team[_STAGE + 1], team[_STAGE + 2] = stage
    add(team, _GATE, 1)


@inline
def stage_of(team: np.ndarray) -> Stage:
    return team[_STAGE], team[_STAGE + 1], team[_STAGE + 2]


@inline
def _count_inside(team: np.ndarray) -> int:
    count = 0
    for counter in range(_INSIDE + _LINE, team.size, _LINE):
        count += read(team, counter)
    return count


@subroutine
def close_stage(team: np.ndarray) -> bool:
    """Let no more followers in, and wait for those inside. False if the work was cancelled."""
    add(team, _GATE, 1)
    spins = 0
    while _count_inside(team):
        spins += 1
        wait(spins > NEEDED)
    return not cancelled(team)


@inline
def launch_of(team: np.ndarray) -> int:
    return read(team, _LAUNCH)


@subroutine
def join_stage(team: np.ndarray, number: int, launch: int, latest: int) -> int:
    """Enter the next stage after the `latest`, and return its number; or 0 once dismissed."""
    spins = 0
    while True:
        # The gate is read first, and its count never repeats, so a later launch is never entered.
        gate = read(team, _GATE)
        if launch_of(team) != launch:
            return 0
        if gate & 1 and gate != latest:
            add(team, _INSIDE + _LINE * number, 1)
            if read(team, _GATE) == gate:  # So the leader has yet to look for those inside.
                return gate
            leave_stage(team, number)
        spins += 1
        wait(spins > IDLE)


@inline
def leave_stage(team: np.ndarray, number: int) -> None:
    add(team, _INSIDE + _LINE * number, -1)
