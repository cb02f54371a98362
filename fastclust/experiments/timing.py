"""Timing a call."""

import time
from collections.abc import Callable

lazy from numba.core import event


def timed[T](call: Callable[[], T]) -> tuple[T, float]:
    """What `call` gives, and the seconds that it took."""
    start = time.perf_counter()
    result = call()
    return result, time.perf_counter() - start


def best_of[T](call: Callable[[], T], budget: float) -> tuple[T, float]:
    """Like `timed`, but repeat the call for `budget` seconds and give its shortest time."""
    deadline = time.perf_counter() + budget
    result, best = timed(call)
    while time.perf_counter() < deadline:
        del result  # Two results at once would raise the peak memory.
        result, seconds = timed(call)
        best = min(best, seconds)
    return result, best


def timed_with_compile[T](call: Callable[[], T], *, loading: bool = True) -> tuple[T, float, float]:
    """What `call` gives, its seconds apart from compiling, and its seconds spent compiling.

    With `loading`, reading compiled code from the cache counts as compiling.
    """
    spells: list[float] = []
    with event.install_timer("numba:compiler_lock" if loading else "numba:compile", spells.append):
        result, seconds = timed(call)
    return result, seconds - sum(spells), sum(spells)


def warm_best_of[T](call: Callable[[], T], budget: float = 0.1) -> tuple[T, float]:
    """Like `best_of`, but measured again if any code had to be compiled or loaded."""
    measured, _, compiling = timed_with_compile(lambda: best_of(call, budget))
    return best_of(call, budget) if compiling else measured
