"""Hierarchical K-means against breathing K-means, and at very many restarts."""

import gzip
import itertools
import os
from functools import cache

import numpy as np
import pytest

import fastclust as fc
from fastclust.experiments.data import load_study_data
from fastclust.experiments.machine import peak_memory_mb

SEEDS = 3
#: A quick few, and the rest under ``FASTCLUST_BENCH_FULL=1``.
QUICK = [("s1", 15), ("s3", 15), ("a3", 50), ("unbalance", 8), ("pendigits", 30), ("arabic", 10)]
NAMES = ("s1", "s3", "a3", "unbalance", "birch1", "pendigits", "arabic", "mnist")
FULL = sorted({*QUICK, *itertools.product(NAMES, (10, 30, 100))})
IS_FULL = bool(os.environ.get("FASTCLUST_BENCH_FULL"))


@cache
def load(data_dir, name):
    points = data_dir / "points"
    if name == "arabic":
        return fc.stretch(load_study_data(data_dir / "arabic-digits").train.series)
    if name == "pendigits":
        return np.loadtxt(points / "pendigits.tra", delimiter=",")[:, :-1].copy()
    if name == "mnist":
        pixels = gzip.decompress((points / "t10k-images-idx3-ubyte.gz").read_bytes())
        return np.frombuffer(pixels, np.uint8, offset=16).reshape(-1, 784).astype(float)
    return np.loadtxt(points / f"{name}.txt")


def ours(X, k, seed):
    return fc.hierarchical_kmeans(X, k, random_state=seed).inertia


def breathing(X, k, seed):
    bkmeans = pytest.importorskip("bkmeans")
    return bkmeans.BKMeans(n_clusters=k, random_state=seed).fit(X).inertia_


@pytest.mark.parametrize("fit", [ours, breathing], ids=["fastclust", "bkmeans"])
@pytest.mark.parametrize(("name", "k"), FULL if IS_FULL else QUICK)
def test_defaults(benchmark, data_dir, name, k, fit):
    """Each round has its own seed, so compare the mean times."""
    X = load(data_dir, name)
    fit(X if fit is ours else X[:500], k, 0)  # Compile, or load libraries.
    inertias = []
    benchmark.group = f"hierarchical: {name}, k={k}"
    benchmark.pedantic(lambda: inertias.append(fit(X, k, len(inertias))), rounds=SEEDS)
    benchmark.extra_info.update(mean_inertia=float(np.mean(inertias)), inertias=inertias)


@pytest.mark.parametrize(
    ("data", "k", "n_init"), [("arabic", 10, 1000), ("arabic", 10, 10_000), ("small", 3, 100_000)]
)
def test_many_restarts(benchmark, data_dir, data, k, n_init):
    X = load(data_dir, "pendigits")[:150, :4] if data == "small" else load(data_dir, data)
    fc.hierarchical_kmeans(X, k, n_init=700 if data == "small" else 210, random_state=0)
    benchmark.group = f"hierarchical: many restarts, {data}"
    options = {"n_init": n_init, "random_state": 0}
    result = benchmark.pedantic(fc.hierarchical_kmeans, (X, k), options, rounds=1)
    benchmark.extra_info.update(
        inertia=result.inertia,
        over_restarts_alone=sum(result.seconds) / result.seconds.restarts,
        process_peak_mb=peak_memory_mb(),
    )
