"""Keeping BLAS to one thread. Its idle threads spin for a while, on cores that ours need."""

import contextlib
import functools
import os
import threading
from collections.abc import Iterator
from typing import Any

lazy from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_holders = 0
_limit = contextlib.ExitStack()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


@functools.cache
def _libraries() -> Any:
    return ThreadpoolController().select(user_api="blas")


@contextlib.contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is the whole process's, so the last of overlapping users lifts it."""
    global _holders
    with _lock:
        if not _holders:
            _limit.enter_context(_libraries().limit(limits=1))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _limit.close()
