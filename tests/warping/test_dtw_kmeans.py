import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastclust as fc
from fastclust.cluster.rules import FewClustersWarning
from fastclust.warping import barycentre
from fastclust.warping.checks import check_window
from tests.naive import warping as naive
from tests.warping.test_dtw import random_batch


@pytest.fixture(scope="module")
def bumps():
    """One, two or three bumps, anywhere in a series of any length."""
    rng = np.random.default_rng(0)
    classes = np.arange(90) % 3
    batch = []
    for kind in classes:
        t = np.linspace(0, 1, rng.integers(50, 80))
        peaks = 0.2 * np.arange(kind + 1) + rng.uniform(0.15, 0.85 - 0.2 * kind)
        batch.append(np.exp(-(((t[:, None] - peaks) / 0.04) ** 2)).sum(axis=1))
    return batch, classes


@pytest.mark.parametrize("window", [None, 0, 2])
@pytest.mark.parametrize("most_cells", [0, 2**23])
def test_a_barycentre_step_matches_the_definition(window, most_cells, monkeypatch):
    monkeypatch.setattr(barycentre, "_MOST_TILE_CELLS", most_cells)
    batch = fc.as_ragged(random_batch(0, 50, 2, longest=45))
    centers, labels = random_batch(1, 3, 2, 20, 45), np.arange(50) % 2 * 2
    moved = barycentre.move_barycentres(batch, centers, labels, check_window(window), 1, 2)
    for cluster in (0, 2):
        expected = naive.barycentre_step(centers[cluster], batch[labels == cluster], window)
        assert_allclose(moved[cluster], expected, atol=1e-12)
    assert_array_equal(moved[1], centers[1])


def test_finds_shifted_shapes_and_reports_its_own_inertia(bumps):
    batch, classes = bumps
    result = fc.dtw_kmeans(batch, 3, n_init=4, random_state=0)
    distances = fc.dtw_matrix(batch, result.centers)
    assert fc.purity(classes, result.labels) == 1
    assert_array_equal(result.labels, distances.argmin(axis=1))
    assert_array_equal(result.labels, result.predict(batch))
    assert result.inertia == pytest.approx(np.square(distances.min(axis=1)).sum())
    assert result.inertia == result.restarts.inertia.min()
    assert len(result.restarts.n_iter) == 4


def test_inertia_never_rises():
    batch = random_batch(2, 60, 2, 5)
    inertias = [fc.dtw_kmeans(batch, 4, init=batch[:4], max_iter=n).inertia for n in range(1, 8)]
    assert inertias == sorted(inertias, reverse=True)
    assert inertias[-1] < inertias[0]


def test_without_warping_it_is_euclidean_kmeans():
    X = np.random.default_rng(3).normal(size=(200, 6))
    warped = fc.dtw_kmeans(X[:, :, None], 5, window=0, tol=0, random_state=1)
    plain = fc.kmeans(X, 5, tol=0, random_state=1)
    assert_array_equal(warped.labels, plain.labels)
    assert_allclose(warped.centers.values.reshape(5, 6), plain.centers)


def test_threads_and_scale_do_not_change_the_result():
    batch = random_batch(4, 120, 3, 5)
    one, many = (fc.dtw_kmeans(batch, 4, random_state=0, n_threads=n) for n in (1, 7))
    assert_array_equal(one.centers.values, many.centers.values)
    for scale in (1e-100, 1e100):
        scaled = fc.dtw_kmeans([x * scale for x in batch], 4, random_state=0)
        assert_array_equal(scaled.labels, one.labels)
        assert_allclose(scaled.centers.values, one.centers.values * scale)
        assert_allclose(scaled.inertia, one.inertia * scale**2)


def test_too_few_distinct_series():
    with pytest.warns(FewClustersWarning) as caught:
        result = fc.dtw_kmeans([np.zeros(n) + n % 2 for n in range(1, 11)], 3, random_state=0)
    assert (result.inertia, result.n_iter, len(caught)) == (0, 1, 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_clusters": 4}, "n_clusters=4"),
        ({"window": -1}, "window"),
        ({"init": "best"}, "init"),
        ({"init": [[1.0]]}, "1 centres"),
        ({"init": np.ones((2, 3, 2))}, "init has 2 channels"),
        ({"max_iter": 0}, "max_iter"),
        ({"tol": -1}, "tol"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(ValueError, match=message):
        fc.dtw_kmeans([[0, 1], [2], [3, 4, 5]], **{"n_clusters": 2} | options)
