"""Two single-threaded workers, beside two local threads and beside dask-ml."""

import time

import numpy as np
import pytest

import fastclust as fc
from fastclust.experiments.workloads import TABLE, make_rows

da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")

ROWS, COLUMNS, CLUSTERS, BLOCKS = 5_000_000, 32, 64, 8


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": 0}
    with distributed.Client(n_workers=2, threads_per_worker=1, **options) as client:
        yield client


@pytest.mark.benchmark(group="2,000 restarts, Arabic features, k=10")
@pytest.mark.parametrize("where", ["two threads", "two workers"])
def test_restarts(benchmark, client, data_dir, where):
    series = fc.datasets.load_arabic_digits(directory=data_dir / "arabic-digits").series
    X = make_rows(TABLE[0], 0, series)
    options = {"client": client} if where == "two workers" else {"n_threads": 2}
    result = benchmark.pedantic(
        lambda: fc.kmeans(X, 10, n_init=2000, random_state=0, **options), rounds=2, warmup_rounds=1
    )
    benchmark.extra_info["inertia"] = result.inertia


def generated(client, n_rows):
    """Overlapping clusters, which keep K-means moving for many iterations."""

    def block(block_id):
        means = np.random.default_rng(0).normal(size=(CLUSTERS, COLUMNS))
        rng, size = np.random.default_rng([1, *block_id]), n_rows // BLOCKS
        return rng.normal(size=(size, COLUMNS)) + means[rng.integers(CLUSTERS, size=size)]

    chunks = ((n_rows // BLOCKS,) * BLOCKS, (COLUMNS,))
    X = da.map_blocks(block, chunks=chunks, meta=np.empty((0, 0))).persist()
    distributed.wait(X)
    return X, X[:CLUSTERS].compute()


@pytest.mark.benchmark(group="5 million x 32, k=64, 10 iterations")
@pytest.mark.parametrize("library", ["fastclust", "dask-ml"])
def test_rows(benchmark, client, library):
    X, start = generated(client, ROWS)

    def fit(X):
        if library == "fastclust":
            result = fc.kmeans(X, CLUSTERS, init=start, max_iter=10, tol=0)
            return result.centers, result.n_iter
        KMeans = pytest.importorskip("dask_ml.cluster").KMeans
        model = KMeans(CLUSTERS, init=start.copy(), max_iter=10, tol=0).fit(X)
        return model.cluster_centers_, model.n_iter_

    fit(generated(client, 80_000)[0])
    centers, n_iter = benchmark.pedantic(fit, (X,))
    labels = fc.assign(X, centers)
    errors = da.map_blocks(lambda x, j: x - centers[j[:, 0]], X, labels[:, None], dtype=float)
    benchmark.extra_info.update(n_iter=int(n_iter), inertia=float((errors**2).sum().compute()))


@pytest.mark.benchmark(group="overhead: 8 blocks too small to take time")
def test_overhead(benchmark, client):
    X, start = generated(client, 16_000)
    psutil = pytest.importorskip("psutil")

    def cost(max_iter):
        """Iterations, seconds, and bytes over the loopback interface, with Dask's own messages."""
        began, sent = time.perf_counter(), psutil.net_io_counters().bytes_sent
        n_iter = fc.kmeans(
            X / 30 + da.sin(X * 99), CLUSTERS, init=start / 9, max_iter=max_iter, tol=0
        ).n_iter
        return np.array(
            [n_iter, time.perf_counter() - began, psutil.net_io_counters().bytes_sent - sent]
        )

    cost(2)
    n_iter, seconds, sent = benchmark.pedantic(cost, (42,)) - cost(2)
    benchmark.extra_info.update(
        seconds_per_iteration=seconds / n_iter, bytes_per_iteration=sent / n_iter
    )
