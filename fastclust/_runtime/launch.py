"""Starting a team's members on threads, and waiting for them."""

import functools
import os
import threading
from collections.abc import Callable, Sequence
from typing import Any

import numba
import numpy as np

from fastclust._runtime.mailbox import HERE, MOMENT, NEEDS_SERVER, new_mailbox, serve, withdraw
from fastclust._runtime.team import cancel
from fastclust._runtime.threads import run_together, submit

#: A kernel that may run for more cycles than this is watched from another thread, for Ctrl-C.
PATIENCE = 2e9


class _Post:
    """A mailbox, and the arguments that its call is using."""

    def __init__(self) -> None:
        self.mailbox = new_mailbox()
        self.arguments: Any = None
        serve(self.mailbox, 0)  # A server that loaded this could hold numba's lock across a fork.

    def serve(self) -> None:
        serve(self.mailbox, MOMENT)


_free: list[_Post] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_free.clear)


def run_team(
    function: Callable[..., None], team: np.ndarray, members: Sequence[Any], cycles: float
) -> None:
    """Call a `postable` kernel with each member's arguments, all at once, for at most `cycles`.

    When the first member returns, the others must have begun, or have nothing left to claim.
    """
    watch = cycles > PATIENCE and threading.current_thread() is threading.main_thread()
    if len(members) == 1 and not watch:
        function(HERE, *members[0])
    elif watch or numba.config.BOUNDSCHECK:  # Errors come back only through Python.
        stop = functools.partial(cancel, team)
        run_together(lambda i: function(HERE, *members[i]), len(members), stop, watch=watch)
    else:
        _run_posted(function, team, members)


def _run_posted(function: Callable[..., None], team: np.ndarray, members: Sequence[Any]) -> None:
    posts, n_served = [], 0
    try:
        for arguments in members[1:]:
            try:
                post = _free.pop()
            except IndexError:
                post = _Post()
            posts.append(post)
            post.arguments = arguments
            function(post.mailbox, *arguments)
            if post.mailbox[NEEDS_SERVER]:
                submit(post.serve)
            n_served += 1
        function(HERE, *members[0])
    except BaseException:
        cancel(team)
        raise
    finally:
        for post in posts:
            while not withdraw(post.mailbox):
                pass
            post.arguments = None
        _free.extend(reversed(posts[:n_served]))  # One that lacks its server is never used again.
