"""Inertia, which comes from the clusters' sums unless too much would cancel."""

import math

import numpy as np
import pytest

import fastclust as fc

pytestmark = pytest.mark.usefixtures("either_path")


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("offset", [0, 1e5])
@pytest.mark.parametrize("gap", [0, 3, 10, 12, 1e3])
@pytest.mark.parametrize(("d", "k"), [(1, 5), (3, 40), (16, 2), (77, 20)])
def test_inertia_is_the_sum_over_the_rows(d, k, gap, offset, dtype):
    rng = np.random.default_rng(d)
    X = rng.normal(size=(3000, d)) + gap * rng.normal(size=(k, d))[np.arange(3000) % k]
    X = (X + offset).astype(dtype)
    for max_iter in (1, 300):
        result = fc.kmeans(X, k, init=X[:k], max_iter=max_iter)
        squares = (X.astype(float) - result.centers[result.labels]) ** 2
        assert result.inertia == pytest.approx(math.fsum(squares.ravel()), rel=5e-13)


@pytest.mark.parametrize("power", [100, 140, 170, 172.5, 200])
def test_a_few_small_values_beside_a_huge_constant(power):
    X = np.zeros((100_000, 2))
    X[:, 0], X[1:21, 1] = 10.0**power, np.linspace(1, 3, 20)
    result = fc.kmeans(X, 2, init=X[[0, 20]])
    squares = (X - result.centers[result.labels]) ** 2
    assert result.inertia == pytest.approx(squares.sum(), rel=1e-12)


@pytest.mark.parametrize("d", [2, 30])
def test_the_first_of_restarts_with_equal_clusters_wins(d):
    rng = np.random.default_rng(d)
    X = rng.normal(size=(2000, d))
    starts = np.stack([rng.permutation(X[:50]) for _ in range(12)])
    result = fc.kmeans(X, 50, init=starts)
    assert len(set(result.restarts.inertia)) == 1
    np.testing.assert_array_equal(result.centers, result.restarts.centers[0])
