"""Kernels that a team runs, and starting its followers on threads."""

import os
import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fastclust._runtime.jit import inline, kernel
from fastclust._runtime.mailbox import (
    MOMENT,
    NEEDS_SERVER,
    new_mailbox,
    post,
    run_stage,
    serve,
    withdraw,
    writer,
)
from fastclust._runtime.team import FAILED, cancel, dismiss
from fastclust._runtime.threads import run_together, submit

#: A kernel that may run for more cycles than this is watched from another thread, for Ctrl-C.
PATIENCE = 2e9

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
            post(mailbox)
        else:
            lead(mailbox, *arguments)
            dismiss(arguments[0].team)

    def at_once(mailbox: np.ndarray, *arguments: Any) -> None:
        write(mailbox, arguments[0].team, arguments)
        if arguments[0].number:
            post(mailbox)
        else:
            run_stage(mailbox, (0, 0, 0))
            dismiss(arguments[0].team)

    call = in_stages if lead else at_once
    call.__qualname__ = source.__qualname__
    return kernel(call, source)


class _Follower:
    """A mailbox, and the team that it was last sent to, which its call may yet look at."""

    def __init__(self) -> None:
        self.mailbox = new_mailbox()
        self.team: np.ndarray | None = None
        # Load the kernel here: on a server's thread, numba's lock could be held across a fork.
        serve(self.mailbox, 0)

    def serve(self) -> None:
        serve(self.mailbox, MOMENT)

    def send(self, function: Work, arguments: Any) -> bool:
        """False if it has not come back from its last team."""
        if not withdraw(self.mailbox):
            return False
        self.team = arguments[0].team
        function(self.mailbox, *arguments)
        if self.mailbox[NEEDS_SERVER]:
            submit(self.serve)
        return True


_free: list[_Follower] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_free.clear)


def run_team(function: Work, members: Sequence[Any], cycles: float) -> None:
    """Run a team's kernel, given each member's arguments. `cycles` estimates the worst case."""
    team, followers = members[0][0].team, []
    try:
        for arguments in members[1:]:
            while True:
                try:
                    follower = _free.pop()
                except IndexError:
                    follower = _Follower()
                sent = follower.send(function, arguments)
                followers.append(follower)  # Sent or not, it is freed afterwards.
                if sent or cycles <= PATIENCE:  # A short job does without one that is late.
                    break
        if cycles > PATIENCE and threading.current_thread() is threading.main_thread():
            run_together(
                lambda _: function(new_mailbox(), *members[0]), 1, lambda: cancel(team), watch=True
            )
        else:
            function(new_mailbox(), *members[0])
    except BaseException:
        dismiss(team)
        raise
    finally:
        _free.extend(reversed(followers))
    if team[FAILED]:
        raise RuntimeError(f"the kernel {function.__qualname__} raised an error")
