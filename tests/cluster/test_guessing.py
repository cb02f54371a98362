"""Guesses change no label, however bad they are, and are made only where they help."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import fastclust as fc
from fastclust.cluster import assigning, guessing
from fastclust.cluster.checks import as_matrix
from tests.cluster.drawn import HARD
from tests.naive import kmeans as naive


def blobs(n, d, k, spread=1.0):
    rng = np.random.default_rng(0)
    centers = rng.uniform(-10, 10, (k, d))
    return centers[rng.integers(k, size=n)] + spread * rng.normal(size=(n, d)), centers


@pytest.fixture
def always(monkeypatch):
    """Predictions guess by eight columns, in several parts."""
    monkeypatch.setattr(assigning, "leading_columns", lambda *_: 8)
    monkeypatch.setattr(assigning, "LEAST_PRODUCTS", 0)
    monkeypatch.setattr(assigning, "_PART_VALUES", 30_000)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("kind", HARD)
def test_hard_rows_get_their_nearest_centre(kind, dtype, always):
    X = HARD[kind](np.concatenate(blobs(1500, 41, 60)), np.random.default_rng(0)).astype(dtype)
    centers = np.concatenate([X[-60:], X[-3:], X[:3]])  # Some are repeated, or share a cluster.
    np.testing.assert_array_equal(fc.assign(X, centers), naive.assign(X, centers))


@pytest.mark.parametrize("unit", [1, 2.0**-900, 2.0**900])
def test_misleading_columns_lose_to_a_centre_nearer_by_a_hair(unit, always):
    rng = np.random.default_rng(0)
    centers = np.repeat(rng.uniform(-10, 10, (30, 40)), 2, axis=0)
    centers += rng.normal(size=centers.shape) * np.where(np.arange(40) < 8, 1e-7, 1)
    truth = rng.integers(60, size=3000)
    own, other = centers[truth], centers[truth ^ 1]
    X = (own + other) / 2 + (own - other) * 10.0 ** rng.uniform(-10, -1, (3000, 1))
    X[:, :8] = other[:, :8]
    np.testing.assert_array_equal(fc.assign(X * unit, centers * unit), truth)


def test_rows_midway_between_centres_go_to_the_lower(always):
    centers = np.zeros((20, 30))
    centers[:, 0], centers[:, 20] = np.arange(20) % 2 * 2, np.arange(20) * 2
    X = np.tile((centers[1:] + centers[:-1]) / 2, (50, 1))
    np.testing.assert_array_equal(fc.assign(X, centers), np.tile(np.arange(19), 50))


@pytest.mark.parametrize("d", [5, 90])
def test_a_reach_is_just_under_half_the_way_to_the_next_centre(d):
    centers = blobs(1, d, 300)[1]
    halves = np.sort(cdist(centers, centers))[:, 1] / 2
    reaches = np.sqrt(guessing.reaches_of(centers, 4.0, 2)) / 4
    assert (reaches < halves).all()
    np.testing.assert_allclose(reaches, halves, rtol=0.01)


@pytest.mark.parametrize("row", [0, 1000, 5999])  # The second is among those glanced at.
@pytest.mark.parametrize("column", [2, 150])
def test_a_bad_value_is_named(row, column):
    X, centers = blobs(6000, 200, 100)
    X[row, column] = np.nan
    with pytest.raises(ValueError, match=f"NaN at row {row}, column {column}"):
        fc.assign(X, centers, n_threads=1)


@pytest.mark.parametrize(
    ("spread", "n_centers", "blank", "counts"),
    [(1, 200, 0, [8]), (3, 200, 0, [16, 32]), (8, 200, 0, [0]), (1, 40, 0, [0]), (1, 200, 32, [0])],
    ids=["parted", "loose", "overlapping", "most have no centre", "blank leading columns"],
)
def test_rows_decide_whether_to_guess(spread, n_centers, blank, counts):
    X, centers = blobs(6000, 300, 200, spread)
    X[:, :blank] = centers[:, :blank] = 0
    assert guessing.leading_columns(as_matrix(X, "euclidean"), centers[:n_centers], 1) in counts


def test_parted_rows_are_not_measured_against_every_centre(monkeypatch):
    X, centers = blobs(6000, 200, 100)
    label_rows, sizes = guessing.label_rows, []

    def counted(matrix, *args, **options):
        sizes.append(matrix.values.size)
        return label_rows(matrix, *args, **options)

    monkeypatch.setattr(guessing, "label_rows", counted)
    np.testing.assert_array_equal(fc.assign(X, centers, n_threads=2), naive.assign(X, centers))
    assert 0 < sum(sizes) < X.size / 10
