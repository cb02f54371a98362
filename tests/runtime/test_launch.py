import math
import multiprocessing
import signal
import subprocess
import sys
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numba.core.errors import TypingError

from fastclust._runtime import launch
from fastclust._runtime.arena import new_arena
from fastclust._runtime.atomics import read, wait
from fastclust._runtime.jit import kernel
from fastclust._runtime.linking import Unlinked, linked
from fastclust._runtime.mailbox import mailbox_for
from fastclust._runtime.team import Seat, claims, new_team, stage_of


def _add_neighbours(seat, table):
    step = stage_of(seat.team)[0]
    for i in claims(seat.team, seat.number, table.shape[1]):
        table[step + 1, i] += table[step, i] + table[step, i - 1]


@launch.leading(_add_neighbours)
def _pascal(mailbox, _seat, table):
    for step in range(len(table) - 1):
        launch.run_stage(mailbox, (step, 0, 0))


@launch.one_stage
def _gather(seat, arrived, fail):
    """Each member stays until all have come, or for some seconds."""
    arrived[seat.number] = 1
    for member in range(arrived.size):
        for _ in range(10**7):
            if read(arrived, member):
                break
            wait(True)
    if fail and seat.number:
        raise IndexError


_gather_linked = linked(_gather)


def run(function, size, *arguments, cycles=0, team=None):
    team = new_team(size) if team is None else team
    launch.run_team(function, [(Seat(team, i), *arguments) for i in range(size)], cycles)


def pascal_is_right(size, **options):
    table = np.zeros((60, 64), np.int64)
    table[0, 0] = 1
    run(_pascal, size, table, **options)
    return table[-1].tolist() == [math.comb(59, i) for i in range(64)]


@pytest.mark.parametrize("cycles", [0, 1e12])
@pytest.mark.parametrize("size", [1, 2, 5])
def test_each_item_is_done_once_and_before_the_next_stage(size, cycles):
    assert all(pascal_is_right(size, cycles=cycles) for _ in range(100))


def test_a_late_follower_stays_out_of_the_next_launch():
    team = new_team(3)
    assert all(pascal_is_right(3, team=team) for _ in range(1000))


def test_a_long_job_gets_every_follower_however_long_they_have_waited():
    for pause in np.random.default_rng(0).uniform(0, 2e-3, 100):
        time.sleep(pause)
        run(_gather, 7, arrived := np.zeros(7, np.int64), False, cycles=1e12)
        assert arrived.all()


@kernel
def _gather_late(team, memory, arrived, go):
    while not read(go, 0):
        wait(True)
    arena = new_arena(memory, True)
    for each in range(len(arrived)):
        for number in range(arrived.shape[1] - 1, -1, -1):
            own = Seat(team, number), arrived[each], False
            _gather_linked(mailbox_for(team, number, arena), own)


@pytest.mark.parametrize("size", [2, 6])
def test_every_launch_of_a_driver_gets_its_followers_whether_asleep_or_still_out(size):
    for _ in range(3):
        arrived, go = np.zeros((20, size), np.int64), np.zeros(1, np.int64)
        threading.Timer(0.1, go.fill, [1]).start()
        launch.drive(launch.run_driver, _gather_late, size, 1e12, (arrived, go))
        assert arrived.all()


def _take_turns(seat, _go):
    for _ in claims(seat.team, seat.number, 8):
        wait(True)


@launch.leading(_take_turns)
def _until(mailbox, _seat, go):
    while not read(go, 0) and launch.run_stage(mailbox, (0, 0, 0)):
        pass


_until_linked = linked(_until)


@kernel
def _drive_until(team, memory, go):
    arena = new_arena(memory, True)
    for number in (1, 0):
        _until_linked(mailbox_for(team, number, arena), (Seat(team, number), go))
    go[1] = 1


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("driven", [False, True])
def test_a_long_kernel_runs_signal_handlers_and_ends_with_their_error(driven):
    def signalled(handler, go):
        previous = signal.signal(signal.SIGUSR1, handler)
        threading.Timer(0.05, signal.raise_signal, [signal.SIGUSR1]).start()
        try:
            start(go)
        finally:
            signal.signal(signal.SIGUSR1, previous)

    def start(go):
        if driven:
            launch.drive(launch.run_driver, _drive_until, 2, 1e12, (go,))
        else:
            run(_until, 3, go, cycles=1e12)

    start(np.ones(2, np.int64))
    go = np.zeros(2, np.int64)
    with pytest.raises(ZeroDivisionError):
        signalled(lambda *_: 1 / 0, go)
    assert not go.any()
    signalled(lambda *_: go.put(0, pascal_is_right(2)), go)
    assert go.tolist() == [1, driven]


def test_a_link_that_does_not_take_is_an_error_and_no_endless_loop(monkeypatch):
    def attempt(_memory):
        raise Unlinked("callee", ())

    monkeypatch.setattr(Unlinked, "link", lambda _: None)
    with pytest.raises(RuntimeError, match="callee cannot be linked"):
        launch.drive(attempt)


def test_teams_start_from_several_threads_and_reuse_them():
    before = threading.active_count()
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(pascal_is_right, [3] * 200))
    assert threading.active_count() <= before + 24


def test_arguments_are_let_go():
    run(_pascal, 2, table := np.zeros((3, 3), np.int64))
    alive = weakref.ref(table)
    del table
    assert alive() is None


def test_an_error_in_a_follower_is_raised():
    with pytest.raises(RuntimeError, match="_gather raised an error"):
        run(_gather, 2, np.zeros(2, np.int64), True, cycles=1e12)
    assert pascal_is_right(2)


def test_a_leader_that_fails_to_start_dismisses_the_rest():
    team, table = new_team(2), np.zeros((3, 3), np.int64)
    with pytest.raises(TypingError):
        launch.run_team(_pascal, [(Seat(team, 0), None), (Seat(team, 1), table)], 0)
    deadline = time.monotonic() + 10
    while not launch.withdraw(launch._free[-1].mailbox):
        assert time.monotonic() < deadline


def test_servers_never_take_the_compiler_lock():
    script = """
import threading, numpy as np, fastclust as fc
from numba.core.compiler_lock import global_compiler_lock as lock
takers, acquire = set(), lock.acquire
lock.acquire = lambda: (takers.add(threading.current_thread().name), acquire())
fc.kmeans(np.random.rand(20_000, 9), 5, n_threads=3, max_iter=3)
print(takers, threading.active_count() > 1)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "{'MainThread'} True\n", done.stderr


def _exit_with_a_total():
    sys.exit(not pascal_is_right(3))


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_has_servers_of_its_own():
    pascal_is_right(3)
    child = multiprocessing.get_context("fork").Process(target=_exit_with_a_total)
    child.start()
    child.join(60)
    assert child.exitcode == 0
