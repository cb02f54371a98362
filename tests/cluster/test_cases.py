"""Small inputs that K-means libraries are known to get wrong, and input that must be refused."""

import numpy as np
import pytest
from scipy import sparse

import fastclust as fc
from fastclust.cluster import restarts
from fastclust.cluster.api import inertia
from fastclust.cluster.rules import FewClustersWarning

pytestmark = pytest.mark.usefixtures("either_path")


def column(*values, dtype=float):
    return np.array(values, dtype)[:, None]


@pytest.mark.float32
def test_cancellation():
    X = column(*(sign * (1e6 + x) for sign in (1, -1) for x in (0, 1, 10, 11)), dtype=np.float32)
    result = fc.kmeans(X, 4, init=(X[::2] + X[1::2]) / 2)
    assert result.inertia == 2
    singly = [fc.assign(row[None], result.centers)[0] for row in X]
    assert singly == fc.assign(np.tile(X, (900, 1)), result.centers)[:8].tolist()
    assert singly == result.labels.tolist() == [0, 0, 1, 1, 2, 2, 3, 3]


@pytest.mark.float32
def test_inertia_of_tight_clusters():
    X = column(-1.0001, -0.9999, 0.9999, 1.0001, dtype=np.float32)
    assert fc.kmeans(X, 2, random_state=0).inertia == pytest.approx(4e-8, rel=1e-2)


@pytest.mark.parametrize("d", [3, 30])
@pytest.mark.parametrize("factor", [1e-280, 1e-100, 1e100, 1e280])
@pytest.mark.filterwarnings("error")
def test_range(factor, d):
    X = np.random.default_rng(0).normal(size=(2000, d))
    plain, scaled = (fc.kmeans(rows, 40, random_state=0) for rows in (X, X * factor))
    np.testing.assert_array_equal(scaled.labels, plain.labels)
    np.testing.assert_array_equal(fc.assign(X * factor, scaled.centers), plain.labels)
    assert scaled.inertia == pytest.approx(plain.inertia * factor * factor, rel=1e-12, abs=0)


@pytest.mark.parametrize("init", ["k-means++", "random"])
@pytest.mark.parametrize("values", [(0, 1), (0.1, 1 / 3), (7, 7)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_too_few_distinct_points(init, values, dtype):
    with pytest.warns(FewClustersWarning) as caught:
        result = fc.kmeans(column(*values * 5, dtype=dtype), 3, init=init, tol=0, random_state=0)
    assert len(caught) == 1
    assert result.inertia == 0 and result.restarts.n_iter.max() <= (1 if init != "random" else 3)
    assert np.isfinite(result.centers).all()


def test_empty_cluster():
    result = fc.kmeans(column(0, 1, 10, 11), 3, init=column(0.5, 10.5, 100))
    assert (len(set(result.labels)), result.inertia) == (3, 0.5)


@pytest.mark.parametrize("init", ["k-means++", "random"])
@pytest.mark.parametrize("unit", [1, 1e-200, 1e200])
def test_weights(init, unit):
    weights = np.array([1, 3, 2, 0]) * unit
    result = fc.kmeans(column(0, 2, 10, 1000), 2, init=init, n_init=50, sample_weight=weights)
    np.testing.assert_allclose(np.sort(result.centers[:, 0]), [1.5, 10])
    assert result.inertia == pytest.approx(3 * unit, rel=1e-12, abs=0)
    assert result.restarts.centers.max() < 11


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("dtype", "huge"), [(np.float32, 1e15), (np.float32, 1e38), (float, 1e30), (float, 1e280)]
)
def test_an_outlier_in_a_column_of_zeros(container, dtype, huge):
    X = column(*[0] * 4000, 1, 2, 10, 11, huge, dtype=dtype)
    result = fc.kmeans(container(X), 4, init=X[[0, -5, -3, -1]], tol=0)
    assert result.centers.ravel().tolist() == [0, 1.5, 10.5, X[-1, 0]]
    assert result.inertia == 1
    np.testing.assert_array_equal(fc.assign(container(X), result.centers), result.labels)


def test_weights_of_very_different_sizes():
    X = column(0, 1, 10, 11)
    result = fc.kmeans(X, 2, init=X[::2], sample_weight=[1, 1, 1e-150, 1e-150])
    np.testing.assert_allclose(result.centers, [[0.5], [10.5]])


@pytest.mark.parametrize(("heavy", "light"), [(1, 1e-320), (1e200, 1e-200)])
def test_weights_too_light_to_divide_by(heavy, light):
    X = column(0, 2, 10, 14)
    result = fc.kmeans(X, 2, init=X[::2], sample_weight=[heavy, heavy, light, light])
    np.testing.assert_array_equal(result.centers, column(1, 12))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_weighted_duplicates_stop_when_every_row_sits_on_a_centre(container, dtype):
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(6, 3)).astype(dtype)[rng.integers(6, size=200)]
        weights = rng.choice([0, 0.3, 1, 7], 200)
        with pytest.warns(fc.FewClustersWarning):
            assert fc.kmeans(container(X), 9, init=X[:9], sample_weight=weights).n_iter < 20


def test_sparse_ties_go_to_the_lowest_index():
    for rest in np.random.default_rng(0).random((100, 20)):
        centers = np.c_[[0.25, 0.75], [rest, rest]]
        assert fc.assign(sparse.csr_array(np.eye(1, 21) / 2), centers) == [0]


def test_a_weightless_row_never_fills_an_empty_cluster():
    X, weights = column(0, 1, 10, 12, 50), [1, 1, 1, 1, 0]
    result = fc.kmeans(X, 3, init=column(0.4, 10.8, -100), sample_weight=weights)
    assert (result.labels.tolist(), result.inertia) == ([0, 0, 1, 2, 2], 0.5)


def test_a_cluster_that_lends_its_only_row_stays_put():
    result = fc.kmeans(column(46, 66, 80, 87), 3, init=column(16.7, 86.7, -21.3))
    assert (result.labels.tolist(), result.inertia) == ([2, 0, 1, 1], 24.5)


def test_stale_labels():
    result = fc.kmeans(column(0, 2, 3, 10), 2, init=column(0, 2), max_iter=1)
    assert result.centers.tolist() == [[0], [5]]
    assert (result.labels.tolist(), result.inertia) == ([0, 0, 1, 1], 33)


@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_as_many_clusters_as_rows(init):
    result = fc.kmeans(np.random.default_rng(0).normal(size=(300, 20)), 300, init=init, n_init=2)
    assert (result.inertia, len(set(result.labels))) == (0, 300)


def test_a_longer_run_extends_a_shorter_one(monkeypatch):
    X = np.random.default_rng(0).normal(size=(200, 3))
    short, long = (fc.kmeans(X, 5, n_init=n, random_state=3) for n in (7, 500))
    np.testing.assert_array_equal(short.restarts.centers, long.restarts.centers[:7])
    np.testing.assert_array_equal(
        long.centers, long.restarts.centers[long.restarts.inertia.argmin()]
    )
    np.testing.assert_array_equal(long.labels, fc.assign(X, long.centers))
    monkeypatch.setattr(restarts, "fit_at_once", lambda *_: None)
    monkeypatch.setattr(restarts, "CENTERS_BUDGET", 1000)
    monkeypatch.setattr(restarts, "_ROUND_BYTES", 5000)
    lean = fc.kmeans(X, 5, n_init=500, random_state=3)
    assert lean.restarts.centers is None
    np.testing.assert_equal((lean[:4], lean.restarts[1:]), (long[:4], long.restarts[1:]))


def test_inputs_of_any_layout_are_left_alone(tmp_path):
    X = np.random.default_rng(0).normal(size=(300, 4))
    start, weights = X[:6].reshape(2, 3, 4).copy(), np.full(300, 8.0)
    np.save(tmp_path / "x.npy", X)
    mapped = np.load(tmp_path / "x.npy", mmap_mode="r")
    labels = fc.kmeans(X, 3, init=start, sample_weight=weights).labels
    for rows in (mapped, np.asfortranarray(X), X.repeat(2, 0)[::2], X.astype(">f8"), X.tolist()):
        np.testing.assert_array_equal(fc.kmeans(rows, 3, init=start).labels, labels)
    np.testing.assert_equal((X, start.reshape(6, 4), weights), (mapped, X[:6], np.full(300, 8)))


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("shape", [(5, 2), (9000, 2), (9000, 40)])
@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "infinity")])
@pytest.mark.filterwarnings("error")
def test_a_bad_value_is_named(container, shape, value, word):
    for row in (0, shape[0] - 2):
        X = np.random.default_rng(0).normal(size=shape)
        X[row, 1] = value
        for call in (lambda X: fc.kmeans(X, 2), lambda X: fc.assign(X, np.eye(2, shape[1]))):
            with pytest.raises(ValueError, match=f"{word} at row {row}, column 1"):
                call(container(X))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": [1, 2, 3]}, "2-D"),
        ({"X": np.empty((0, 2))}, "rows and a column"),
        ({"X": [[1, 2], [3]]}, "rectangular"),
        ({"X": [["a"], ["b"]]}, "real numbers"),
        ({"X": np.eye(3) * 1j}, "complex"),
        ({"X": np.eye(3) * 1e300}, "too large"),
        ({"X": np.ma.masked_equal(np.eye(3), 1)}, "masked"),
        ({"X": [[1, 1], [0, 0]], "metric": "cosine"}, "row 1 of X is all zeros"),
        ({"n_clusters": 4}, "n_samples=3 should be >= n_clusters=4"),
        ({"n_clusters": 0}, "n_clusters must be"),
        ({"n_clusters": 2.5}, "n_clusters must be"),
        ({"init": "best"}, "'k-means\\+\\+', 'random'"),
        ({"init": np.eye(3)}, "3 centres"),
        ({"init": np.eye(2)}, "to match X"),
        ({"init": np.full((2, 3), np.nan)}, "init contains NaN"),
        ({"n_init": 0}, "n_init must be"),
        ({"n_init": 10**12}, "at most"),
        ({"max_iter": 0}, "max_iter must be"),
        ({"tol": -1}, "tol must be"),
        ({"metric": "manhattan"}, "'euclidean', 'cosine'"),
        ({"sample_weight": [1, 1]}, "shape"),
        ({"sample_weight": [1, -1, 1]}, "row 1 is -1"),
        ({"sample_weight": [0, 0, 0]}, "non-zero"),
        ({"n_threads": 0}, "n_threads must be"),
        ({"random_state": "x"}, "random_state must be"),
    ],
)
def test_bad_input_is_refused(change, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fc.kmeans(**{"X": np.eye(3), "n_clusters": 2} | change)


def test_inertia_checks_weights_even_if_all_are_zero():
    assert inertia(np.eye(3), np.eye(1, 3), sample_weight=np.zeros(3)) == 0
    with pytest.raises(ValueError, match="shape"):
        inertia(np.eye(3), np.eye(1, 3), sample_weight=np.zeros(2))
