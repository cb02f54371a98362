import multiprocessing
import subprocess
import sys
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pytest
from numba.core.errors import TypingError

from fastclust._runtime import launch, mailbox
from fastclust._runtime.team import claims, meet, new_team


@mailbox.postable
def _square_then_sum(values, squares, totals, team, number):
    for i in claims(team, number, values.size):
        squares[i] = values[i] * values[i]
    meet(team)
    for i in range(squares.size):
        totals[number] += squares[i]


@mailbox.postable
def _count(counts, team, number):
    for i in claims(team, number, counts.size):
        counts[i] += 1


def totals_seen(size, cycles=0):
    values, team, totals = np.arange(100.0), new_team(size), np.zeros(size)
    shared = (values, np.zeros(100), totals, team)
    launch.run_team(_square_then_sum, team, [(*shared, i) for i in range(size)], cycles)
    return totals.tolist()


@pytest.mark.parametrize("cycles", [0, 1e12])
@pytest.mark.parametrize("size", [1, 2, 5])
def test_every_member_runs_and_is_waited_for(size, cycles):
    assert totals_seen(size, cycles) == [328_350] * size


def test_no_call_is_lost_while_a_server_leaves():
    for pause in np.random.default_rng(0).uniform(0, 2e-3, 300):
        time.sleep(pause)
        assert totals_seen(2) == [328_350] * 2


def test_work_is_done_once_even_if_a_member_never_begins():
    counts = np.zeros(7, np.int64)
    for _ in range(300):
        team = new_team(3)
        launch.run_team(_count, team, [(counts, team, i) for i in range(3)], 0)
    assert counts.tolist() == [300] * 7


def test_teams_start_from_several_threads_and_reuse_them():
    before = threading.active_count()
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(totals_seen, [3] * 200)) == [[328_350] * 3] * 200
    assert threading.active_count() <= before + 24


def test_arguments_are_let_go():
    counts, team = np.zeros(7, np.int64), new_team(2)
    launch.run_team(_count, team, [(counts, team, i) for i in range(2)], 0)
    alive = weakref.ref(counts)
    del counts
    assert alive() is None


def test_a_member_that_fails_to_start_cancels_the_rest():
    team, shared = new_team(2), (np.arange(9.0), np.zeros(9), np.zeros(2))
    with pytest.raises(TypingError):
        launch.run_team(_square_then_sum, team, [(*shared, team, None), (*shared, team, 1)], 0)
    assert totals_seen(2) == [328_350] * 2


@pytest.mark.skipif(bool(numba.config.BOUNDSCHECK), reason="calls are not posted then")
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
    sys.exit(totals_seen(3) != [328_350] * 3)


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_has_servers_of_its_own():
    totals_seen(3)
    child = multiprocessing.get_context("fork").Process(target=_exit_with_a_total)
    child.start()
    child.join(60)
    assert child.exitcode == 0
