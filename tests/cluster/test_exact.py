"""K-means against scikit-learn and the naive twin, on drawn shapes and on hard data."""

import warnings

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

import fastclust as fc
from fastclust.cluster import at_once, plan
from fastclust.cluster.api import distances, inertia
from fastclust.cluster.problem import Problem
from fastclust.cluster.screens import InPlace, Integer
from tests.cluster.drawn import HARD, assert_same_fit, draw
from tests.naive import kmeans as naive

pytestmark = pytest.mark.usefixtures("either_path")


@pytest.mark.parametrize("seed", range(40))
def test_float64_matches_scikit_learn(seed):
    rng, X, start = draw(seed)
    options = {"tol": rng.choice([0, 1e-4, 1e-2]), "max_iter": int(rng.choice([1, 5, 300]))}
    weights = rng.exponential(size=len(X)) if seed % 3 == 0 else None
    ours = fc.kmeans(X, len(start), init=start, sample_weight=weights, **options)
    theirs = KMeans(len(start), init=start, **options).fit(X, sample_weight=weights)
    assert_same_fit(ours, theirs)


@pytest.mark.parametrize("d", [1, 5, 11, 31, 33, 35, 97, 98, 99, 100, 102, 104])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_every_filling_of_the_last_panel_and_the_last_tile(d, dtype):
    rng = np.random.default_rng(d)
    for k in range(2, 36):
        X = rng.normal(size=(600 + k, d)).astype(dtype)
        result = fc.kmeans(X, k, init=X[:k], max_iter=3)
        nearest = cdist(X, result.centers).argmin(axis=1)
        np.testing.assert_array_equal(result.labels, nearest)
        np.testing.assert_array_equal(fc.assign(X, result.centers), nearest)


@pytest.mark.float32
@pytest.mark.parametrize("k", [3, 4, 5, 6])
def test_long_rows_of_a_cluster_that_centres_share(k):
    rng = np.random.default_rng(k)
    X = np.float32(
        rng.normal(size=(1200, 451)) + 4 * rng.normal(size=(2, 451))[np.arange(1200) % 2]
    )
    assert isinstance(Problem(X, k).rows.screen, InPlace)
    assert isinstance(Problem(X + 1e5, k).rows.screen, Integer)
    assert isinstance(Problem(np.float32(rng.normal(size=(1200, 451))), 6).rows.screen, Integer)
    result = fc.kmeans(X, k, init=X[:k], max_iter=4, tol=0)
    np.testing.assert_array_equal(result.labels, naive.assign(X, result.centers))
    np.testing.assert_allclose(result.centers, naive.lloyd(X, X[:k], 4, 0)[0], rtol=1e-7)


@pytest.mark.parametrize("seed", range(10))
def test_empty_clusters_are_filled_as_in_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(600, rng.choice([2, 40])))
    start = X[:40] + 100 * (rng.random((40, 1)) < 0.2)
    assert_same_fit(fc.kmeans(X, 40, init=start), KMeans(40, init=start).fit(X))


@pytest.mark.parametrize("tol", [0, 1e-4])
@pytest.mark.parametrize("seed", range(4))
def test_a_row_that_stays_alone_in_the_cluster_it_filled_counts_as_a_change(seed, tol):
    X = np.random.default_rng(seed).normal(size=(300, 80))
    options = {"init": np.stack([X[0] + 100, X[1]]), "tol": tol}
    ours = fc.kmeans(X, 2, **options)
    assert np.bincount(ours.labels)[0] == 1
    assert_same_fit(ours, KMeans(2, **options).fit(X))


@pytest.mark.parametrize("d", [1, 3, 7, 13, 24])
def test_ties_go_to_the_lowest_index(d):
    X = np.random.default_rng(d).integers(0, 40 if d == 1 else 5, (1500, d))
    start = np.random.default_rng(0).permutation(np.unique(X, axis=0))[:35]
    centers, labels, total, n_iter = naive.lloyd(X, start)
    ours = fc.kmeans(X, 35, init=start)
    np.testing.assert_array_equal(ours.labels, labels)
    np.testing.assert_array_equal(ours.centers, centers)
    assert (ours.n_iter, ours.inertia) == (n_iter, pytest.approx(total))
    twice = np.concatenate([start, start])
    np.testing.assert_array_equal(fc.assign(X, twice), naive.assign(X, start))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("d", "k"), [(2, 50), (40, 50), (7, 2), (40, 2), (33, 3), (16, 7)])
@pytest.mark.parametrize("kind", HARD)
def test_every_label_is_the_truly_nearest_centre(kind, d, k, dtype):
    rng = np.random.default_rng(d)
    X = HARD[kind](rng.normal(size=(3000, d)), rng).astype(dtype)
    for max_iter in (2, 30):
        result = fc.kmeans(X, k, random_state=0, max_iter=max_iter, tol=0)
        squares = naive.squares(X, result.centers)
        assert result.centers.dtype == dtype
        np.testing.assert_array_equal(result.labels, squares.argmin(axis=1))
        np.testing.assert_array_equal(fc.assign(X, result.centers), result.labels)
        assert result.inertia == pytest.approx(squares.min(axis=1).sum(), rel=1e-12)
        assert inertia(X, result.centers) == pytest.approx(result.inertia, rel=1e-12)


@pytest.mark.parametrize("offset", [0, 300])
@pytest.mark.parametrize("k", [2, 5, 40])
@pytest.mark.parametrize("d", [2, 16, 17, 300])
def test_rows_a_hair_from_a_boundary(d, k, offset):
    rng = np.random.default_rng(d)
    centers = rng.normal(size=(k, d)) + offset
    a, b = centers[rng.integers(k, size=(2, 4000))]
    X = (a + b) / 2 + (a - b) * 10.0 ** rng.uniform(-12, -2, (4000, 1))
    np.testing.assert_array_equal(fc.assign(X, centers), naive.assign(X, centers))


@pytest.mark.parametrize(("d", "k"), [(3, 30), (40, 30), (40, 5)])
def test_rows_and_centres_far_beyond_the_rest(d, k):
    rng = np.random.default_rng(d)
    X, centers = (rng.normal(size=(n, d)) for n in (5000, k))
    X[1::97] *= 1e12
    X[2::97] *= 1e45
    for far in (1, 1e12, 1e40):
        centers[3] *= far
        np.testing.assert_array_equal(fc.assign(X, centers), naive.assign(X, centers))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_rows_that_are_not_packed_are_still_checked(bad, dtype):
    X = np.random.default_rng(0).normal(size=(5003, 37)).astype(dtype)
    X[5002, 20] = bad
    for call in (lambda: fc.assign(X, X[:3]), lambda: fc.kmeans(X, 2)):
        with pytest.raises(ValueError, match="row 5002, column 20"):
            call()


@pytest.mark.parametrize(
    ("scale", "offset", "in_place"), [(1, 0, True), (1e-12, 0, False), (1, 1e6, False)]
)
def test_few_centres_screen_ordinary_rows_in_place(scale, offset, in_place):
    X = np.random.default_rng(0).normal(size=(500, 20)) * scale + offset
    assert np.shares_memory(Problem(X, 2).rows.screen.points, X) == in_place


def test_an_outlier_that_the_sample_misses_has_the_rows_packed():
    X = np.random.default_rng(0).normal(size=(5000, 20))
    X[1, 3] = 999_999
    assert not np.shares_memory(Problem(X, 2).rows.screen.points, X)


def test_a_square_that_overflows_in_place_is_measured_again():
    X = np.random.default_rng(0).normal(size=(4000, 12))
    X[1234] = 1e200
    result = fc.kmeans(X, 2, init=X[[0, 1234]])
    assert np.flatnonzero(result.labels).tolist() == [1234]
    np.testing.assert_allclose(result.centers[0], np.delete(X, 1234, 0).mean(axis=0), rtol=1e-12)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("seed", range(6))
def test_the_mean_of_equal_rows_is_that_row(seed, dtype):
    rng = np.random.default_rng(seed)
    points = (rng.normal(size=(9, 11)) * 10.0 ** rng.uniform(-4 * seed, 0, (9, 11))).astype(dtype)
    result = fc.kmeans(points[rng.integers(9, size=20_000)], 9, init=points, tol=0)
    np.testing.assert_array_equal(result.centers, points)
    assert result.inertia == 0


@pytest.mark.parametrize(("spread", "kind"), [(1, "Integer"), (1000, "Direct")])
def test_tight_clusters_are_not_rounded_to_integers(spread, kind):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(8000, 20)) + spread * rng.normal(size=(5, 20))[rng.integers(5, size=8000)]
    assert type(Problem(X).rows.screen).__name__ == kind


def test_an_outlier_does_not_blur_the_other_means():
    X = np.random.default_rng(0).normal(size=(4000, 2))
    X[1234] = 1e36
    start = X[[0, 1, 2, 1234]]
    np.testing.assert_allclose(
        fc.kmeans(X, 4, init=start, tol=0).centers, naive.lloyd(X, start, tol=0)[0], rtol=1e-10
    )


@pytest.mark.parametrize("d", [5, 40])
def test_no_strategy_changes_a_bit(d, monkeypatch):
    X = np.random.default_rng(d).normal(size=(3001, d))
    expected = fc.kmeans(X, 70, n_init=3, random_state=1, n_threads=1)
    for teams, size, bits, block in [(1, 1, 4, 16), (1, 3, 5, 64), (2, 2, 7, 1024), (3, 1, 12, 48)]:
        way = plan.Plan(teams, size, bits, block, 1, 1e7, ordered=size > 1, trailed=teams == 1)
        monkeypatch.setattr(plan, "for_fit", lambda *_, way=way: way)
        at_once._ways.cache_clear()
        result = fc.kmeans(X, 70, n_init=3, random_state=1)
        np.testing.assert_equal(result[:5], expected[:5])


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_threads_that_share_their_sums_change_no_bit(container, weighted, monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20_000, 9))
    options = {
        "init": X[:60].reshape(2, 30, 9) + 50 * (np.arange(30) == 5)[:, None],
        "sample_weight": rng.random(len(X)).round(1) if weighted else None,
        "max_iter": 30,
    }
    expected = fc.kmeans(container(X), 30, n_threads=1, **options)
    monkeypatch.setattr(plan, "for_fit", lambda *_: plan.Plan(1, 3, 4, 256, 2, 1e7, deferred=True))
    at_once._ways.cache_clear()
    np.testing.assert_equal(fc.kmeans(container(X), 30, **options)[:5], expected[:5])


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_cosine_clusters_directions(container):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(900, 20))
    unit = X / np.linalg.norm(X, axis=1, keepdims=True)
    rows = container(X * 10.0 ** rng.integers(-200, 200, (900, 1)))
    centers, labels, _, n_iter = naive.lloyd(unit, unit[:9], spherical=True)
    result = fc.kmeans(rows, 9, init=X[:9], metric="cosine")
    np.testing.assert_array_equal(result.labels, labels)
    np.testing.assert_array_equal(fc.assign(rows, 3 * centers, metric="cosine"), labels)
    np.testing.assert_allclose(result.centers, centers, atol=1e-12)
    np.testing.assert_allclose(distances(rows, centers, metric="cosine"), 1 - unit @ centers.T)
    assert (result.n_iter, result.inertia) == (
        n_iter,
        pytest.approx((1 - (unit @ centers.T).max(1)).sum()),
    )


@pytest.mark.parametrize("seed", range(8))
def test_distances_and_runners_up(seed):
    _, X, start = draw(seed)
    start = np.concatenate([start, start[:1] + 1])
    squares = naive.squares(X, start)
    np.testing.assert_allclose(distances(X, start) ** 2, squares, rtol=1e-12)
    with warnings.catch_warnings(action="error"):
        labels, first, second = Problem(X).nearest_two(start)
    np.testing.assert_array_equal(labels, squares.argmin(axis=1))
    np.testing.assert_allclose(first, squares.min(axis=1), rtol=1e-12)
    np.testing.assert_allclose(second, np.sort(squares)[:, 1], rtol=0.05, atol=1e-3)


@pytest.mark.filterwarnings("ignore:Number of distinct")
@pytest.mark.parametrize("n_directions", [1, 3])
def test_rows_of_one_direction_do_not_go_round_for_ever(n_directions):
    for seed in range(150):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(n_directions, 9)).repeat(40, axis=0)
        X *= rng.uniform(0.1, 10, (len(X), 1))
        result = fc.kmeans(X, n_directions + 2, metric="cosine", tol=0, random_state=0)
        assert result.n_iter < 5
        assert result.inertia < 1e-25
