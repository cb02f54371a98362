"""Sketches change no bit of a fit, whatever their directions, and are used where they help."""

import numpy as np
import pytest
from numpy.linalg import norm
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

import fastclust as fc
from fastclust.cluster import assigning, plan, problem, sketching
from fastclust.cluster.crew import Crew
from fastclust.cluster.matrix import Dense
from fastclust.cluster.screens.integer import NORM
from fastclust.cluster.sketch import new_sketch, rounded_directions
from fastclust.cluster.sketching import Job, find_directions
from tests.cluster.drawn import HARD, assert_bounds_hold, assert_same_fit
from tests.naive import kmeans as naive

LONG_JOB = Job(10**6, 300, 1000, 10, 10, 1)


def flat_rows(rng, n, d, rank=12, noise=0.3):
    return rng.normal(size=(n, rank)) @ rng.normal(size=(rank, d)) + noise * rng.normal(size=(n, d))


def principal(X, count):
    units = X - np.median(X, axis=0)
    units = units / np.maximum(abs(units).max(axis=1, keepdims=True), 1e-37)
    return np.linalg.eigh(units.T @ units)[1].T[::-1][:count]


DIRECTIONS = {
    "principal": lambda X, count, rng: principal(X, count),
    "askew": lambda X, count, rng: principal(X, count) + rng.normal(size=(count, X.shape[1])) / 300,
    "random": lambda X, count, rng: rng.normal(size=(count, X.shape[1])),
    "repeated": lambda X, count, rng: principal(X, count)[np.arange(count) // 2],
    "zero": lambda X, count, rng: np.zeros((count, X.shape[1])),
}


@pytest.fixture
def fit_along(monkeypatch):
    """`fc.kmeans` with a sketch along the given directions, or with none."""

    def fit(directions, *args, **options):
        found = directions if directions is None else np.float32(directions)
        monkeypatch.setattr(sketching, "find_directions", lambda *_: found)
        monkeypatch.setattr("fastclust.cluster.restarts.fit_at_once", lambda *_: None)
        return fc.kmeans(*args, **options)

    return fit


@pytest.mark.parametrize("seed", range(40))
def test_no_directions_change_a_bit(seed, fit_along):
    rng = np.random.default_rng(seed)
    n, d, k = rng.integers((150, 64, 2), (1500, 200, 120))
    X = flat_rows(rng, n, d, noise=rng.choice([0, 0.01, 1]))
    directions = list(DIRECTIONS.values())[seed % 5](X, rng.choice([15, 23, 31, 39, 63]), rng)
    options = {
        "init": rng.choice(["random", "k-means++"]),
        "n_init": 2,
        "metric": rng.choice(["euclidean", "cosine"]),
        "sample_weight": rng.integers(4, size=n) + (np.arange(n) < k) if seed % 3 == 0 else None,
        "random_state": seed,
    }
    sketched, plain = (fit_along(each, X, k, **options) for each in (directions, None))
    np.testing.assert_equal(sketched[:5], plain[:5])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("kind", HARD)
def test_hard_rows_get_their_nearest_centre(kind, dtype, fit_along):
    rng = np.random.default_rng(0)
    X = HARD[kind](flat_rows(rng, 900, 81), rng).astype(dtype)
    for max_iter in (1, 30):
        options = {"max_iter": max_iter, "random_state": 0}
        result = fit_along(principal(np.float64(X), 23), X, 40, **options)
        np.testing.assert_array_equal(result.labels, cdist(X, result.centers).argmin(axis=1))
        np.testing.assert_equal(result[:5], fit_along(None, X, 40, **options)[:5])


def test_ties_and_empty_clusters_go_as_without_a_sketch(fit_along):
    rng = np.random.default_rng(0)
    X = rng.integers(3, size=(2000, 7)) @ rng.integers(-1, 2, (7, 70))
    start = X[:60] + 100 * (np.arange(60) % 9 == 0)[:, None]
    sketched, plain = (fit_along(each, X, 60, init=start) for each in (principal(X, 15), None))
    np.testing.assert_equal(sketched[:5], plain[:5])


@pytest.mark.parametrize("count", [15, 39, 127])
@pytest.mark.parametrize("noise", [0, 0.3])
@pytest.mark.parametrize("kind", DIRECTIONS)
def test_the_bounds_hold_after_every_sweep(kind, noise, count):
    rng, k = np.random.default_rng(count), 70
    X = flat_rows(rng, 333, 201, noise=noise)
    X[1:200:2] = X[:200:2] + 1e-4 * rng.normal(size=(100, 201))  # Rounding is all that parts these.
    rows, _, grid, _ = problem.Problem(X).packed
    sketch = new_sketch(rows.screen, rows.matrix, np.float32(DIRECTIONS[kind](X, count, rng)), 2)
    crew = Crew(rows._replace(sketch=sketch), grid, k, plan.Plan(1, 1, 4, 64, 1, 1e7, trailed=True))
    for turn, share in enumerate([1, 0.9, 0.89, 0.88]):
        centers = X[:k] * share
        crew.step(centers, first=turn == 0, last=False)
        assert_bounds_hold(crew, cdist(X, centers))


@pytest.mark.parametrize("count", [15, 39, 127])
@pytest.mark.parametrize("noise", [0, 0.3])
def test_a_sketch_is_within_its_rounding_of_the_true_one(noise, count):
    X = flat_rows(np.random.default_rng(count), 333, 201, noise=noise)
    rows, directions = problem.Problem(X).rows, principal(X, count)
    sketch = new_sketch(rows.screen, rows.matrix, np.float32(directions), 2)
    X = (X - rows.screen.frame.offset) * rows.screen.frame.scale
    rounded, sizes = rounded_directions(np.float32(directions)), norm(X, axis=1)
    positions = X @ rounded.T * (sketch.factor * NORM)
    true = np.column_stack([positions, np.sqrt(sizes**2 - norm(positions, axis=1) ** 2)])

    points, lengths, *_, frame = sketch.screen
    halves = points[: len(X)].view(np.int16)
    stored = np.hstack([halves[:, ::2], halves[:, 1::2]]) * lengths[: len(X), None] / NORM
    assert (norm(stored - true, axis=1) <= frame.rounding * sizes).all()
    assert frame.rounding < 1e-3
    assert (stored[:, -1] <= sketch.rests[: len(X)]).all()


def test_flat_rows_are_sketched_unasked_and_match_scikit_learn():
    X = flat_rows(np.random.default_rng(0), 4000, 300)
    ours = fc.kmeans(X, 200, init=X[:200], max_iter=3, n_threads=2)
    assert_same_fit(ours, KMeans(200, init=X[:200], max_iter=3).fit(X))
    assert ours.profile.skipped > 0.95


@pytest.fixture
def assign_along(monkeypatch):
    """`fc.assign` with a sketch along the given directions, in several parts."""

    def assign(directions, *args, **options):
        monkeypatch.setattr(assigning, "find_directions", lambda *_: np.float32(directions))
        monkeypatch.setattr(assigning, "LEAST_PRODUCTS", 0)
        monkeypatch.setattr(assigning, "_PART_VALUES", 30_000)
        return fc.assign(*args, **options)

    return assign


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("kind", HARD)
def test_hard_rows_are_assigned_exactly(kind, dtype, assign_along):
    rng = np.random.default_rng(0)
    X = HARD[kind](flat_rows(rng, 1000, 81), rng).astype(dtype)
    centers = np.concatenate([X[:40] / 2 + X[40:80] / 2, X[-9:], X[-9:]])
    found = assign_along(principal(np.float64(X), 15), X, centers)
    np.testing.assert_array_equal(found, naive.assign(X, centers))


@pytest.mark.parametrize("far", [1, 1e12, 1e40])
def test_rows_a_hair_from_a_boundary_or_far_from_the_rest(far, assign_along):
    rng = np.random.default_rng(0)
    centers = flat_rows(rng, 50, 90)
    a, b = centers[rng.integers(50, size=(2, 2000))]
    X = (a + b) / 2 + (a - b) * 10.0 ** rng.uniform(-12, -2, (2000, 1))
    directions = principal(X, 15)
    X[1::97] *= far
    for moved in (centers, centers * np.where(np.arange(50) == 3, far, 1)[:, None], centers * far):
        np.testing.assert_array_equal(assign_along(directions, X, moved), naive.assign(X, moved))


def test_a_bad_value_in_a_later_part_is_named(assign_along):
    X = flat_rows(np.random.default_rng(0), 1000, 81)
    directions, X[900, 3] = principal(X, 15), np.nan
    with pytest.raises(ValueError, match="NaN at row 900, column 3"):
        assign_along(directions, X, X[:20])


@pytest.mark.parametrize("noise", [0, 1])
def test_the_directions_hold_nearly_as_much_as_the_principal_ones(noise):
    X = flat_rows(np.random.default_rng(0), 3000, 300, rank=28, noise=noise) + 50
    found = find_directions(Dense(X, *X.shape, 1.0), LONG_JOB._replace(n_rows=3000))
    assert len(found) in (31, 39)
    products = found @ found.T
    np.testing.assert_allclose(products, np.diag(products.diagonal().round()), atol=1e-3)
    X -= X.mean(axis=0)
    assert np.square(X @ found.T).sum() > 0.98 * np.square(X @ principal(X, len(found)).T).sum()


@pytest.mark.parametrize("fill", [lambda X: X, np.zeros_like, lambda X: X * np.nan])
def test_noise_and_rows_with_nothing_in_them_are_not_sketched(fill):
    X = fill(np.random.default_rng(0).normal(size=(3000, 300)))
    assert find_directions(Dense(X, *X.shape, 1.0), LONG_JOB._replace(n_rows=3000)) is None


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_bad_value_in_flat_rows_is_named(bad):
    X = flat_rows(np.random.default_rng(0), 4000, 300)
    X[7::3, 5] = bad
    with pytest.raises(ValueError, match="row 7, column 5"):
        fc.kmeans(X, 200)
