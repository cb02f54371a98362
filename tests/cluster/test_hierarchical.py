import tracemalloc
import warnings

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs

import fastclust as fc
from fastclust.cluster.linkage import LINKAGES
from fastclust.cluster.pool import EXACT_POOL_SIZE, CenterPool
from fastclust.cluster.problem import Problem
from fastclust.cluster.refine import refine_run
from fastclust.cluster.rules import FewClustersWarning
from fastclust.cluster.transfer import transfer_rows
from tests.naive.hierarchical import centroid_index, partition_error, scipy_groups

NOISE = np.random.default_rng(0).normal(size=(400, 3))
GRID = 10.0 * np.indices((6, 6)).reshape(2, -1).T
BLOBS = make_blobs(1800, centers=GRID, random_state=0)[0]


@pytest.mark.parametrize("linkage", LINKAGES)
def test_unrefined_is_the_papers_algorithm(linkage):
    result = fc.hierarchical_kmeans(
        NOISE, 7, n_init=12, init="random", linkage=linkage, refine=False, random_state=0
    )
    pool = result.restarts.centers.reshape(-1, 3)
    groups = scipy_groups(pool, 7, linkage)
    start = np.array([pool[groups == group].mean(axis=0) for group in range(7)])
    expected = KMeans(7, init=start).fit(NOISE)
    assert result.inertia == result.consensus_inertia == pytest.approx(expected.inertia_)
    assert cdist(result.centers, expected.cluster_centers_).min(axis=1).max() < 1e-9
    assert (result.n_iter, result.reduced) == (expected.n_iter_, False)


@pytest.mark.parametrize("seed", range(24))
def test_result_is_consistent_and_no_worse_than_any_restart(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.choice([3, 8, 30, 200]))
    k, dtype = int(rng.integers(1, min(n, 20) + 1)), [np.float64, np.float32][seed % 2]
    X = (rng.normal(size=(n, rng.integers(1, 9))) + 1000 * (seed % 4 == 1)).astype(dtype)
    weights = rng.uniform(0.1, 3, n) if seed % 3 else np.ones(n)
    result = fc.hierarchical_kmeans(
        X, k, linkage=LINKAGES[seed % 5], sample_weight=weights, random_state=seed
    )
    assert (result.centers.shape, result.centers.dtype) == ((k, X.shape[1]), dtype)
    squared = cdist(X, result.centers, "sqeuclidean")
    np.testing.assert_array_equal(result.labels, squared.argmin(axis=1))
    assert result.inertia == pytest.approx(weights @ squared.min(axis=1), rel=1e-6, abs=1e-20)
    assert result.inertia <= min(result.consensus_inertia, *result.restarts.inertia)


@pytest.mark.parametrize("seed", range(3))
def test_refinement_repairs_a_start_crowded_into_one_corner(seed):
    problem = Problem(BLOBS)
    stuck = problem.run(BLOBS[np.argsort(BLOBS.sum(axis=1))[:36]])
    assert centroid_index(stuck.centers, GRID) > 3
    assert centroid_index(refine_run(problem, stuck, seed).centers, GRID) == 0


def test_a_transfer_leaves_a_fixed_point_of_lloyds():
    X = np.array([[0.0], [4.0], [7.0]])
    np.testing.assert_allclose(transfer_rows(Problem(X), np.array([[2.0], [7.0]])), [[0], [5.5]])
    assert transfer_rows(Problem(X), np.array([[0.0], [5.5]])) is None


def test_no_single_row_can_move_with_profit_afterwards():
    X, weights = NOISE[:40], np.linspace(0.5, 2, 40)
    result = fc.hierarchical_kmeans(X, 6, sample_weight=weights, random_state=0)
    for row, target in np.ndindex(40, 6):
        moved = np.where(np.arange(40) == row, target, result.labels)
        assert partition_error(X, moved, weights) >= result.inertia * (1 - 1e-9)


@pytest.mark.parametrize("name", ["s1", "s3", "a3", "unbalance"])
def test_every_true_cluster_is_found(data_dir, name):
    X, truth = (np.loadtxt(data_dir / "points" / f"{name}{end}.txt") for end in ("", "-gt"))
    results = (fc.hierarchical_kmeans(X, len(truth), random_state=seed) for seed in range(20))
    assert sum(centroid_index(result.centers, truth) == 0 for result in results) >= 19


@pytest.mark.parametrize(("n_rows", "n_init"), [(20_000, 2), (300, 400)], ids=["rows", "pool"])
def test_threads_change_no_bit(n_rows, n_init):
    X = np.random.default_rng(1).normal(size=(n_rows, 6))
    one, *others = (
        fc.hierarchical_kmeans(X, 12, n_init=n_init, max_iter=10, random_state=4, n_threads=threads)
        for threads in (1, 2, 7)
    )
    for other in others:
        np.testing.assert_array_equal(other.centers, one.centers)
        np.testing.assert_array_equal(other.labels, one.labels)
        assert (other.inertia, other.consensus_inertia) == (one.inertia, one.consensus_inertia)


def test_a_longer_run_extends_a_shorter_one():
    short, long = (fc.hierarchical_kmeans(NOISE, 5, n_init=n, random_state=2) for n in (3, 40))
    np.testing.assert_array_equal(long.restarts.centers[:3], short.restarts.centers)
    plain = fc.kmeans(NOISE, 5, n_init=3, random_state=2)
    np.testing.assert_array_equal(plain.restarts.centers, short.restarts.centers)


@pytest.mark.parametrize("linkage", ["ward", "average"])
def test_a_large_pool_is_reduced_and_says_so(linkage):
    most = EXACT_POOL_SIZE // 36
    for n_init, reduced in [(most, False), (most + 1, True), (4 * most, True)]:
        result = fc.hierarchical_kmeans(
            BLOBS, 36, n_init=n_init, linkage=linkage, refine=False, random_state=0
        )
        assert result.reduced == reduced
        assert centroid_index(result.centers, GRID) == 0


def test_the_pool_keeps_its_mass_and_mean_whatever_the_batches():
    centers = np.random.default_rng(0).normal(size=(1500, 5, 2))
    outcomes = []
    for n_batches in (1, 7, 1500):
        pool = CenterPool(5)
        for batch in np.array_split(centers, n_batches):
            pool.add(batch)
        outcomes.append(pool.points())
    np.testing.assert_equal(outcomes[1:], outcomes[:1] * 2)
    points, weights = outcomes[0]
    assert (len(points), weights.sum()) == (EXACT_POOL_SIZE, 7500)
    np.testing.assert_allclose(weights @ points, centers.sum(axis=(0, 1)))


def test_the_pool_does_not_grow():
    pool, batch = CenterPool(10), np.random.default_rng(0).normal(size=(100, 10, 8))
    for _ in range(3):
        pool.add(batch)
    tracemalloc.start()
    for _ in range(200):
        pool.add(batch)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50 * batch.nbytes


@pytest.mark.parametrize("refine", [True, False])
@pytest.mark.parametrize("n_init", [1, 10, 1000])
def test_too_few_distinct_points_warn_once(refine, n_init):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        X = np.repeat([[0.0], [1.0]], 5, axis=0)
        result = fc.hierarchical_kmeans(X, 3, n_init=n_init, refine=refine, random_state=0)
    assert [w.category for w in caught] == [FewClustersWarning]
    assert (result.inertia, result.centers.shape) == (0, (3, 1))
    assert np.isfinite(result.centers).all()


@pytest.mark.filterwarnings("error")
def test_few_more_distinct_points_than_clusters():
    X = np.repeat([[0.0], [1.0], [10.0], [20.0]], 10, axis=0)
    assert fc.hierarchical_kmeans(X, 3, random_state=0).inertia == pytest.approx(5)


def test_a_row_of_no_weight_attracts_no_centre():
    X = np.array([[0.0], [2.0], [10.0], [1000.0]])
    result = fc.hierarchical_kmeans(X, 2, sample_weight=[1, 3, 2, 0], random_state=0)
    assert sorted(result.centers.ravel()) == pytest.approx([1.5, 10])
    assert result.inertia == pytest.approx(3)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scale", [1e-100, 1e100])
def test_range(scale):
    scaled, plain = (fc.hierarchical_kmeans(BLOBS * s, 36, random_state=0) for s in (scale, 1))
    assert scaled.inertia == pytest.approx(plain.inertia * scale**2, rel=1e-9, abs=0)
    np.testing.assert_array_equal(scaled.labels, plain.labels)


def test_sparse_rows():
    result = fc.hierarchical_kmeans(sparse.csr_array(BLOBS), 36, random_state=0)
    assert centroid_index(result.centers, GRID) == 0


def test_cosine_looks_only_at_directions():
    lengths = 2.0 ** np.random.default_rng(0).integers(-8, 8, (400, 1))
    scaled, plain = (
        fc.hierarchical_kmeans(X, 8, metric="cosine", random_state=0)
        for X in (NOISE * lengths, NOISE)
    )
    np.testing.assert_array_equal(scaled.labels, plain.labels)
    np.testing.assert_allclose(np.linalg.norm(plain.centers, axis=1), 1)
    assert plain.inertia <= plain.restarts.inertia.min()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"linkage": "median"}, "'ward', 'average', 'centroid', 'complete', 'single'"),
        ({"n_init": 0}, "n_init.*1"),
        ({"n_clusters": 0}, "n_clusters.*1"),
        ({"n_clusters": 20_000}, "n_clusters"),
        ({"n_clusters": 5000, "linkage": "single"}, "at most 4096.*'ward'"),
        ({"init": "first"}, "'random'"),
    ],
)
def test_bad_options_list_what_is_allowed(options, message):
    with pytest.raises(ValueError, match=message):
        fc.hierarchical_kmeans(np.arange(10_000.0)[:, None], **{"n_clusters": 3, **options})
