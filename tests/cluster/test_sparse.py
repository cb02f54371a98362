"""Sparse rows against dense ones, scikit-learn and the naive twin."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

import fastclust as fc
from fastclust.cluster import plan
from fastclust.cluster.api import distances, inertia
from tests.cluster.drawn import assert_same_fit, draw
from tests.naive import kmeans as naive


@pytest.mark.parametrize("seed", range(10))
def test_sparse_rows_give_the_dense_result(seed):
    rng, X, _ = draw(seed)
    X[rng.random(X.shape) < 0.7] = 0
    start, rows = rng.normal(size=(20, X.shape[1])), sparse.coo_array(X)
    ours, dense = fc.kmeans(rows, 20, init=start), fc.kmeans(X, 20, init=start)
    np.testing.assert_array_equal(ours.labels, dense.labels)
    np.testing.assert_array_equal(fc.assign(rows, dense.centers), dense.labels)
    assert ours.inertia == pytest.approx(dense.inertia, rel=1e-10)
    np.testing.assert_allclose(distances(rows, start) ** 2, naive.squares(X, start), rtol=1e-10)


@pytest.mark.filterwarnings("ignore:Number of distinct")
@pytest.mark.parametrize("seed", range(10))
def test_sparse_centres_whose_rows_change_but_whose_means_do_not(seed):
    rng = np.random.default_rng(seed)
    X = (rng.random((12, 5)) * (rng.random((12, 5)) < 0.6))[rng.integers(12, size=300)]
    start = X[:10] + 9 * (rng.random((10, 1)) < 0.4)
    result = fc.kmeans(sparse.csr_array(X), 10, init=start, tol=0)
    assert result.inertia == pytest.approx(naive.squares(X, result.centers).min(axis=1).sum())


@pytest.mark.parametrize("seed", range(6))
def test_unused_sparse_columns_change_nothing(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(300, 900)) * (rng.random((300, 900)) < 0.3) * (rng.random(900) < 0.03)
    start = X[:9] + (rng.random((9, 900)) < 0.01 * (seed % 2))
    options = {"init": start, "tol": [0, 1, 10][seed % 3]}
    assert_same_fit(fc.kmeans(sparse.csr_array(X), 9, **options), KMeans(9, **options).fit(X))
    seeded = fc.kmeans(sparse.csr_array(X * 1e100), 9, n_init=3, random_state=0)
    assert seeded.restarts.centers.shape == (3, 9, 900)
    assert seeded.inertia == pytest.approx(naive.squares(X * 1e100, seeded.centers).min(1).sum())


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("seed", range(8))
def test_a_few_sparse_rows_measure_as_they_do_among_many(seed, dtype):
    rng = np.random.default_rng(seed)
    X, centers = (
        rng.integers(-3, 4, (n, 3001)) * (rng.random((n, 3001)) < 0.003) for n in (15, 14)
    )
    centers[:4] = X[:4]
    centers[3, [0, -1][seed % 2]] += 1
    size = 1 if seed < 4 else np.finfo(dtype).max ** rng.uniform(-0.8, 0.8)
    X, centers = (X * size).astype(dtype), (centers * size).astype(dtype)
    rows, many = sparse.csr_array(X), sparse.csr_array(np.vstack([X, np.full(3001, size, dtype)]))
    found = distances(rows, centers)
    assert found.dtype == dtype
    expected = naive.squares(X / np.float64(size), centers / np.float64(size))
    np.testing.assert_allclose((found / size) ** 2, expected, rtol=1e-6)
    labels = fc.assign(many, centers)[:-1]
    np.testing.assert_array_equal(fc.assign(rows, centers), labels)
    assert [fc.assign(rows[[row]], centers)[0] for row in range(15)] == labels.tolist()
    if size == 1:
        np.testing.assert_array_equal(labels, expected.argmin(axis=1))
        assert inertia(rows, centers) == expected.min(axis=1).sum()


@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e300])
def test_a_bad_centre_is_named_in_a_column_that_no_row_uses(bad):
    rows, centers = sparse.eye_array(3, 50_000), np.ones((2, 50_000))
    centers[1, 777] = bad
    with pytest.raises(ValueError, match=r"centers contains .* at \[1, 777\]"):
        fc.assign(rows, centers)


@pytest.mark.parametrize("size", [1e-200, 1e-3, 1, 1e200])
def test_sparse_cosine_distances_count_the_columns_that_no_row_uses(size):
    rng = np.random.default_rng(0)
    X, centers = rng.random((9, 9000)) * (rng.random((9, 9000)) < 0.01), rng.random((5, 9000))
    found = distances(sparse.csr_array(X), centers * size, metric="cosine")
    np.testing.assert_allclose(found, cdist(X, centers, "cosine"), rtol=1e-12)


def test_sparse_rows_are_not_densified():
    X = sparse.random_array((20_000, 200_000), density=2e-5, format="csr", rng=0)
    result = fc.kmeans(X, 3, random_state=0, max_iter=3)
    assert result.inertia == pytest.approx(
        -KMeans(3, init=result.centers, max_iter=1).fit(X).score(X), rel=1e-3
    )


@pytest.mark.filterwarnings("ignore:Number of distinct")
@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_sparse_sums_made_afresh_change_no_bit(seed, dtype, monkeypatch):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(501, 60)) * (rng.random((501, 60)) < 0.2) + np.eye(60)[0]
    X = X[rng.integers(9, size=501)] if seed >= 8 else X
    rows = sparse.csr_array(X.astype(dtype))
    options = {
        "init": X[:40].reshape(2, 20, 60) - 50 * (rng.random((2, 20, 1)) < 0.2),
        "sample_weight": rng.random(len(X)).round(1) if seed % 3 == 0 else None,
        "metric": "cosine" if seed % 4 == 1 else "euclidean",
    }
    results = []
    for way in (plan.Plan(1, 1, 4, 64, 2, 1e7), plan.Plan(1, 3, 4, 64, 2, 1e7, recounted=True)):
        monkeypatch.setattr(plan, "for_fit", lambda *_, way=way: way)
        results.append(fc.kmeans(rows, 20, **options)[:5])
    np.testing.assert_equal(*results)


@pytest.mark.float32
def test_wide_sparse_centres_are_held_without_their_sums():
    X = sparse.random_array((2000, 20_000), density=0.003, format="csr", dtype=np.float32, rng=0)
    start = X[:100].toarray()
    fc.kmeans(X, 100, init=start, max_iter=2, n_threads=2)
    tracemalloc.start()
    fc.kmeans(X, 100, init=start, max_iter=2, n_threads=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5 * start.nbytes


def test_long_indices_give_the_same_result_and_stay_as_they_are():
    short = sparse.random_array((300, 50), density=0.2, format="csr", rng=0)
    parts = short.data, short.indices.astype(np.int64), short.indptr.astype(np.int64)
    long = sparse.csr_array(parts, shape=short.shape)
    np.testing.assert_equal(*(fc.kmeans(X, 5, random_state=0)[:5] for X in (long, short)))
    assert long.indices.dtype == np.int64
