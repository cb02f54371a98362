"""Threads, forks, Ctrl-C and memory, as a fit meets them."""

import multiprocessing
import os
import signal
import subprocess
import sys
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import fastclust as fc
from fastclust._runtime import blas
from fastclust._runtime.threads import cpu_quota, run_ranges, thread_count

X = np.random.default_rng(0).normal(size=(20_000, 20))


def fit(n_threads=2, n_init=1):
    return fc.kmeans(X, 40, n_init=n_init, max_iter=20, random_state=0, n_threads=n_threads)[:5]


@pytest.mark.parametrize("n_init", [1, 3, 16])
def test_any_thread_count_gives_the_same_bits(n_init):
    np.testing.assert_equal([fit(2, n_init), fit(7, n_init)], [fit(1, n_init)] * 2)


def test_four_threads_fit_at_once():
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_equal(list(pool.map(fit, [2] * 4)), [fit(1)] * 4)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_fits():
    expected = fit()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_equal(pool.apply_async(fit).get(60), expected)


def test_one_thread_means_no_other_works():
    fit(1)
    process, thread = time.process_time(), time.thread_time()
    for _ in range(30):
        fit(1)
    assert time.process_time() - process < 1.5 * (time.thread_time() - thread)


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({"cpu.max": "200000 100000\n"}, 2),
        ({"cpu.max": "50000 100000\n"}, 1),
        ({"cpu/cpu.cfs_quota_us": "250000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 3),
        ({"cpu.max": "max 100000\n"}, 64),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 64),
    ],
)
def test_a_quota_caps_the_visible_cores(files, cores, tmp_path, monkeypatch):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(os, "process_cpu_count", lambda: 64)
    monkeypatch.setattr("fastclust._runtime.threads.cpu_quota", lambda *_: cpu_quota(tmp_path))
    assert thread_count() == cores
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert (thread_count(), thread_count(5)) == (1, 5)


def test_an_error_in_a_thread_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        run_ranges(lambda start, stop: 1 / (start - 70), 100, 3, grain=10)


LONG_FIT = """
import numpy as np, fastclust as fc
X = np.random.default_rng(0).normal(size=({rows}, 20))
fc.kmeans(X[:3000], 200, max_iter=1)
print("ready", flush=True)
try:
    fc.kmeans(X, {k}, n_init={restarts}, tol=0, max_iter=10**6, n_threads={threads})
except KeyboardInterrupt:
    print(fc.kmeans(X[:3], 3).inertia, flush=True)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize(
    ("rows", "k", "restarts", "threads"),
    [(10**6, 20_000, 1, 1), (10**6, 20_000, 1, 2), (3000, 9, 10**6, 2), (60_000, 900, 20, 1)],
)
def test_ctrl_c_stops_a_long_fit(rows, k, restarts, threads):
    script = LONG_FIT.format(rows=rows, k=k, restarts=restarts, threads=threads)
    with subprocess.Popen(
        [sys.executable, "-c", script], stdout=subprocess.PIPE, text=True
    ) as child:
        try:
            assert child.stdout.readline() == "ready\n"
            time.sleep(0.7)
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=10)[0] == "0.0\n"
        finally:
            child.kill()


def test_memory_is_small_and_flat():
    points = np.random.default_rng(0).normal(size=(250_000, 2))
    fc.kmeans(points[:9000], 600, init=points[:600], max_iter=1)
    tracemalloc.start()
    try:
        fc.kmeans(points, 6000, init=points[:6000], max_iter=2)
        assert tracemalloc.get_traced_memory()[1] < 30e6
        for _ in range(200):
            fc.kmeans(points[:5000], 9, init=points[:9], max_iter=2)
        assert tracemalloc.get_traced_memory()[0] < 1e6
    finally:
        tracemalloc.stop()


def test_overlapping_blas_limits_end_with_the_last():
    def counts():
        return {info["num_threads"] for info in blas._libraries().info()}

    if not counts():
        pytest.skip("this BLAS has no thread count to set")
    with blas._libraries().limit(limits=2):
        first, second = blas.one_blas_thread(), blas.one_blas_thread()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert counts() == {1}
        second.__exit__(None, None, None)
        assert counts() == {2}
