"""Pausing the garbage collector while importing or compiling."""

import contextlib
import gc
from collections.abc import Iterator


@contextlib.contextmanager
def collector_paused() -> Iterator[None]:
    """Both make many objects and little garbage, and would spend a sixth of their time in it."""
    was_running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_running:
            if not gc.get_freeze_count():  # Count them as old, without looking through them.
                gc.freeze()
                gc.unfreeze()
            gc.enable()
