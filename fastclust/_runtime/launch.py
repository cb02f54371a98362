"""Kernels that a team runs, and starting its followers on threads."""

import os
import threading
from collections.abc import Callable, Sequence
from typing import Any

import numba
import numpy as np

from fastclust._runtime.arena import Full, new_memory
from fastclust._runtime.jit import inline, kernel
from fastclust._runtime.linking import Unlinked
from fastclust._runtime.mailbox import new_mailbox, post, run_stage, serve, withdraw, writer
from fastclust._runtime.signals import raise_pending
from fastclust._runtime.team import (
    FAILED,
    address_of,
    adjourn,
    dismiss,
    look_for_signals,
    new_team,
)

#: A kernel that may run for more cycles than this looks out for Ctrl-C.
PATIENCE = 2e9
#: The largest arena that is kept, which saves later calls' page faults.
MOST_KEPT_BYTES = 2**24
_FIRST_BYTES = 2**18

Work = Callable[..., None]


def leading(work: Work) -> Callable[[Work], Work]:
    """Make a kernel for `run_team`, of a function that passes its mailbox to `run_stage`.

    In each stage the members call `work`. The function takes the mailbox, then the same arguments,
    of which the first has a `team` and the member's `number`.
    """
    return lambda lead: _team_kernel(work, inline(lead), lead)


def one_stage(work: Work) -> Work:
    """Make a kernel for `run_team`, of a function that each member calls at most once."""
    return _team_kernel(work, None, work)


def _team_kernel(work: Work, lead: Any, source: Work) -> Work:
    write = writer(work)

    def in_stages(mailbox: np.ndarray, *arguments: Any) -> None:
        write(mailbox, arguments[0].team, arguments)
        if arguments[0].number:
            post(mailbox, arguments[0].number)
        else:
            lead(mailbox, *arguments)
            raise_pending(adjourn(arguments[0].team))

    def in_one_stage(mailbox: np.ndarray, *arguments: Any) -> None:
        write(mailbox, arguments[0].team, arguments)
        if arguments[0].number:
            post(mailbox, arguments[0].number)
        else:
            run_stage(mailbox, (0, 0, 0))
            raise_pending(adjourn(arguments[0].team))

    call = in_stages if lead else in_one_stage
    call.__qualname__ = source.__qualname__
    return kernel(call, source)


class _Follower:
    """A thread's mailbox, and the team that it was last sent to, which its call may yet look at."""

    def __init__(self) -> None:
        self.mailbox = new_mailbox()
        self.address = self.mailbox.ctypes.data
        self.team: np.ndarray | None = None
        # Load the kernel here: on the new thread, numba's lock could be held across a fork.
        serve.compile((numba.typeof(self.mailbox),))  # type: ignore[attr-defined]
        threading.Thread(target=self._serve, name="fastclust", daemon=True).start()

    def _serve(self) -> None:
        """As a method, this keeps `team` alive even if the follower is lost."""
        serve(self.mailbox)


_free: list[_Follower] = []
_memories: list[np.ndarray] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_free.clear)


def _enlist(team: np.ndarray, size: int, taken: list[_Follower], cycles: float) -> list[_Follower]:
    """The team's followers, in order. A short job does without any that are late from the last."""
    followers: list[_Follower] = []
    for _ in range(1, size):
        while True:
            try:
                follower = _free.pop()
            except IndexError:
                follower = _Follower()
            taken.append(follower)
            if withdraw(follower.mailbox):
                followers.append(follower)
                follower.team, team[address_of(len(followers))] = team, follower.address
                break
            if cycles <= PATIENCE:
                break
    return followers


def _lead(function: Callable[..., Any], arguments: Any, team: np.ndarray, cycles: float) -> Any:
    if cycles > PATIENCE and threading.current_thread() is threading.main_thread():
        look_for_signals(team)
    result = function(*arguments)
    if team.item(FAILED):
        raise RuntimeError(f"the kernel {function.__qualname__} raised an error")
    return result


def run_team(function: Work, members: Sequence[Any], cycles: float) -> None:
    """Run a team's kernel, given each member's arguments. `cycles` estimates the worst case."""
    team = members[0][0].team
    taken: list[_Follower] = []
    try:
        followers = _enlist(team, len(members), taken, cycles)
        for number in range(len(followers), 0, -1):
            function(followers[number - 1].mailbox, *members[number])
        _lead(function, (new_mailbox(), *members[0]), team, cycles)
    except BaseException:
        dismiss(team)
        raise
    finally:
        _free.extend(reversed(taken))


def drive[T](attempt: Callable[..., T], *arguments: Any, n_bytes: int = 0) -> T:
    """Call ``attempt(memory, *arguments)`` until its kernels are linked and their arena fits.

    A fair guess at its `n_bytes` saves repeats.
    """
    try:
        memory = _memories.pop()
    except IndexError:
        memory = new_memory(_FIRST_BYTES)
    if memory.nbytes < n_bytes:
        memory = new_memory(n_bytes)
    linked: tuple[Any, ...] = ()
    while True:
        try:
            result = attempt(memory, *arguments)
            break
        except Unlinked as missing:
            if missing.args in linked:
                raise RuntimeError(f"{missing.args[0]} cannot be linked on this platform") from None
            missing.link()
            linked += (missing.args,)
        except Full:
            memory = new_memory(2 * int(memory[0]))
    if memory.nbytes <= MOST_KEPT_BYTES:
        _memories.append(memory)
    return result


def run_driver(
    memory: np.ndarray, driver: Callable[..., Any], size: int, cycles: float, arguments: Any
) -> Any:
    """Call ``driver(team, memory, *arguments)``, which launches teams itself by `mailbox_for`."""
    team = new_team(size)
    taken: list[_Follower] = []
    try:
        if size > 1:
            _enlist(team, size, taken, cycles)
        return _lead(driver, (team, memory, *arguments), team, cycles)
    except BaseException:
        dismiss(team)
        raise
    finally:
        _free.extend(reversed(taken))
