"""Kernels that a team runs, and starting its followers on threads."""

import os
import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fastclust._runtime.jit import inline, kernel, subroutine
from fastclust._runtime.mailbox import (
    MOMENT,
    NEEDS_SERVER,
    new_mailbox,
    post,
    serve,
    withdraw,
    writer,
)
from fastclust._runtime.team import (
    FAILED,
    cancel,
    close_stage,
    dismiss,
    join_stage,
    launch_of,
    leave_stage,
    open_stage,
)
from fastclust._runtime.threads import run_together, submit

#: A kernel that may run for more cycles than this is watched from another thread, for Ctrl-C.
PATIENCE = 2e9
_NO_MAILBOX = np.zeros(0, np.int64)

Work = Callable[..., None]


def leading(work: Work) -> Callable[[Work], Work]:
    """Make a kernel for `run_team`, of a function that opens stages and closes them.

    Followers call the subroutine `work` in each. Both take the same arguments, of which the first
    has a `team` and a member's `number`.
    """
    return lambda lead: _team_kernel(inline(lead), work, lead)


def one_stage(work: Work) -> Work:
    """Make a kernel for `run_team`, of a function that every member runs once."""
    subroutine(work)
    return _team_kernel(None, work, work)


def _team_kernel(lead: Any, work: Work, source: Work) -> Work:
    def follow(launch: int, arguments: Any) -> None:
        team = arguments[0].team
        stage = join_stage(team, launch, 0)
        while stage:
            try:
                work(*arguments)
            except Exception:
                team[FAILED] = 1
                cancel(team)
            leave_stage(team)
            stage = join_stage(team, launch, stage)

    def lead_once(arguments: Any) -> None:
        open_stage(arguments[0].team, (0, 0, 0))
        work(*arguments)
        close_stage(arguments[0].team)

    begin = inline(lead_once if lead is None else lambda arguments: lead(*arguments))
    write = writer(follow)

    def call(mailbox: np.ndarray, *arguments: Any) -> None:
        if mailbox.size:
            write(mailbox, (launch_of(arguments[0].team), arguments))
            post(mailbox)
        else:
            begin(arguments)

    call.__qualname__ = source.__qualname__
    return kernel(call, source)


class _Follower:
    """A mailbox, and the team that it was last sent to, which its call may yet look at."""

    def __init__(self) -> None:
        self.mailbox = new_mailbox()
        self.team: np.ndarray | None = None
        serve(self.mailbox, 0)  # A server that loaded this could hold numba's lock across a fork.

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
    """Run a team's kernel for at most `cycles`, given the arguments of each member."""
    team, followers = members[0][0].team, []
    try:
        for arguments in members[1:]:
            while True:
                try:
                    follower = _free.pop()
                except IndexError:
                    follower = _Follower()
                sent = follower.send(function, arguments)
                followers.append(follower)
                if sent or cycles <= PATIENCE:  # A short job does without one that is late.
                    break
        if cycles > PATIENCE and threading.current_thread() is threading.main_thread():
            run_together(
                lambda _: function(_NO_MAILBOX, *members[0]), 1, lambda: cancel(team), watch=True
            )
        else:
            function(_NO_MAILBOX, *members[0])
    finally:
        if len(members) > 1:
            dismiss(team)
            _free.extend(reversed(followers))
    if team[FAILED]:
        raise RuntimeError(f"{function.__qualname__} failed on another thread")
