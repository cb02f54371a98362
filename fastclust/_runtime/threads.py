"""How many threads to use, and a pool of them that survives ``fork``."""

import contextlib
import contextvars
import functools
import math
import operator
import os
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

MAX_THREADS = 1024
_CGROUP = Path("/sys/fs/cgroup")
_alone = contextvars.ContextVar("fastclust_one_thread", default=False)


def thread_count(n_threads: int | None = None) -> int:
    """The threads to use: as asked, or else the cores that this process may keep busy."""
    if n_threads is None or n_threads == -1:
        if _alone.get():
            return 1
        limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0]
        cores = _usable_cores()
        return min(int(limit), cores) if limit.isdecimal() and int(limit) > 0 else cores
    if not 1 <= operator.index(n_threads) <= MAX_THREADS:
        raise ValueError(f"n_threads must be None or from 1 to {MAX_THREADS}, not {n_threads}")
    return int(n_threads)


def check_threads(n_threads: int | None) -> int | None:
    """`thread_count`, but None stays: counting the cores takes a tenth of a tiny job's time."""
    return None if n_threads is None else thread_count(n_threads)


@contextlib.contextmanager
def one_thread() -> Iterator[None]:
    """Make one thread the default, for work that someone else has already spread over cores."""
    token = _alone.set(True)
    try:
        yield
    finally:
        _alone.reset(token)


def _usable_cores() -> int:
    return min(os.process_cpu_count() or 1, cpu_quota(_CGROUP))


@functools.cache
def cpu_quota(cgroup: Path) -> int:
    """The cores that a container's quota allows. joblib knows too, but is slow to import."""
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        try:
            quota, period = map(int, " ".join((cgroup / n).read_text() for n in names).split())
        except OSError, ValueError:
            continue
        if quota > 0:
            return math.ceil(quota / period)
    return MAX_THREADS


class _Worker:
    """A thread that sleeps on a lock between tasks, which wakes it sooner than a queue would."""

    def __init__(self) -> None:
        self._task: Callable[[], object] | None = None
        self._start = threading.Lock()
        self._start.acquire()
        threading.Thread(target=self._serve, name="fastclust", daemon=True).start()

    def submit(self, task: Callable[[], object]) -> None:
        self._task = task
        self._start.release()

    def _serve(self) -> None:
        while self._start.acquire():
            task, self._task = self._task, None
            assert task is not None
            task()
            del task
            _idle.append(self)


_idle: list[_Worker] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


def submit(task: Callable[[], object]) -> None:
    """Start a task on an idle thread, or on a new one."""
    try:
        worker = _idle.pop()
    except IndexError:
        worker = _Worker()
    worker.submit(task)


def run_together(
    work: Callable[[int], object], n_threads: int, cancel: Callable[[], object] = lambda: None
) -> None:
    """Call ``work(member)`` on `n_threads` threads that all run at once, and wait for them.

    An error or Ctrl-C calls `cancel`, which must make `work` return soon. The caller is member 0.
    """
    errors: list[BaseException] = []

    def attend(member: int, running: threading.Lock) -> None:
        try:
            work(member)
        except BaseException as error:
            errors.append(error)
            cancel()
        finally:
            running.release()

    locks = []
    try:
        for member in range(1, n_threads):
            running = threading.Lock()
            running.acquire()
            submit(functools.partial(attend, member, running))
            locks.append(running)
        work(0)
        _wait(locks)
    except BaseException:
        cancel()
        _wait(locks, patience=1)  # A member that is compiling cannot stop; do not wait it out.
        raise
    if errors:
        raise errors[0]


def _wait(locks: list[threading.Lock], patience: float = math.inf) -> None:
    # Waiting in short spells lets Ctrl-C through on every platform.
    while locks and patience > 0:
        if locks[-1].acquire(timeout=0.25):
            locks.pop()
        else:
            patience -= 1


def run_ranges(
    work: Callable[[int, int], object], n_items: int, n_threads: int | None, *, grain: int = 1
) -> None:
    """Call ``work(start, stop)`` on ranges of `grain` items, handed to threads as they come free.

    The ranges do not depend on the thread count. Ctrl-C is seen between them, so choose a grain
    worth between a tenth of a millisecond and a tenth of a second.
    """
    share_ranges(lambda _, start, stop: work(start, stop), n_items, thread_count(n_threads), grain)


def share_ranges(
    work: Callable[[int, int, int], object],
    n_items: int,
    n_threads: int,
    grain: int,
    cancel: Callable[[], object] = lambda: None,
) -> None:
    """`run_ranges` for ``work(member, start, stop)``, where threads have state of their own."""
    grain = max(1, grain)
    if n_threads == 1 or n_items <= grain:
        for start in range(0, n_items, grain):
            work(0, start, min(start + grain, n_items))
        return
    starts = iter(range(0, n_items, grain))
    stopped: list[bool] = []

    def drain(member: int) -> None:
        while not stopped and (start := next(starts, None)) is not None:
            work(member, start, min(start + grain, n_items))

    def stop() -> None:
        stopped.append(True)
        cancel()

    run_together(drain, min(n_threads, -(-n_items // grain)), stop)
