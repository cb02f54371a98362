"""Labelling by fixed centres, through each screen in turn."""

import numpy as np
import pytest

import fastclust as fc
from fastclust.cluster import labelling, plan
from fastclust.cluster.screens import InPlace, Integer, TiledDirect, TiledInteger
from tests.cluster.drawn import HARD
from tests.naive import kmeans as naive

pytestmark = pytest.mark.parametrize("dtype", [np.float32, np.float64])


@pytest.fixture(params=[InPlace, Integer, TiledDirect, TiledInteger], autouse=True)
def each_screen(request, monkeypatch):
    """The screen is tried first, whatever the shape, if rows have a pair of columns to round."""

    def screens(d, *_):
        return (request.param,) * (d > 1) + (TiledDirect,)

    monkeypatch.setattr(plan, "screens_for_labelling", screens)
    monkeypatch.setattr(labelling, "_TOO_SMALL_TO_SCREEN", 0)
    labelling._ways.cache_clear()
    yield
    labelling._ways.cache_clear()


@pytest.mark.parametrize("d", [1, 2, 3, 4, 5, 31, 70])
def test_every_count_of_last_rows_and_last_centres(d, dtype):
    rng = np.random.default_rng(d)
    for n in range(8, 75):
        X, centers = (rng.normal(size=(count, d)).astype(dtype) + 9 for count in (n, n // 2 - 3))
        np.testing.assert_array_equal(fc.assign(X, centers), naive.assign(X, centers))


@pytest.mark.parametrize(("d", "k"), [(1, 9), (6, 1100), (300, 500)])
def test_ties_go_to_the_lowest_index_in_any_group(d, k, dtype):
    rng = np.random.default_rng(d)
    X, centers = (rng.integers(4, size=(count, d)).astype(dtype) for count in (301, k))
    centers[-4:] = centers[:4] = X[:4]
    np.testing.assert_array_equal(fc.assign(X, centers), naive.assign(X, centers))


@pytest.mark.parametrize("d", [1, 7, 40])
def test_a_row_too_large_for_the_frame_leaves_its_neighbours_right(d, dtype):
    rng = np.random.default_rng(d)
    X, centers = (rng.normal(size=(count, d)).astype(dtype) for count in (999, 20))
    X[5::41, -1] *= 1e14
    X[-1] = np.finfo(np.float32).max
    np.testing.assert_array_equal(fc.assign(X, centers), naive.assign(X, centers))


@pytest.mark.parametrize(("d", "k"), [(2, 3), (13, 64), (64, 9), (6, 1030)])
def test_a_few_rows_of_every_size_beyond_the_rest(d, k, dtype):
    """They lie where no sample looks, along one column or all, and some between two centres."""
    rng = np.random.default_rng(d)
    X, centers = (rng.normal(size=(count, d)).astype(dtype) for count in (40_000, k))
    growth = np.geomspace(0.5, 300, 300)[:, None]
    X[:300] *= growth
    X[-300:] = np.eye(d)[rng.integers(d, size=300)] * growth * rng.choice([-2, 2], (300, 1))
    a, b = centers[rng.integers(k, size=(2, 300))]
    X[700:1000] = (a + b) / 2 + (a - b) * 10.0 ** rng.uniform(-7, -2, (300, 1))
    chosen = np.r_[-300:1000]
    np.testing.assert_array_equal(fc.assign(X, centers)[chosen], naive.assign(X[chosen], centers))


def test_rows_too_long_for_int32_though_no_column_is_large(dtype):
    rng = np.random.default_rng(0)
    X, centers = (rng.choice([-1, 1], (count, 200)).astype(dtype) for count in (20_000, 40))
    X[:100] = centers[rng.integers(40, size=100)] * np.linspace(1, 4, 100)[:, None]
    np.testing.assert_array_equal(fc.assign(X, centers)[:200], naive.assign(X[:200], centers))


@pytest.mark.parametrize("d", [4, 13, 50])
def test_rows_and_centres_that_lie_along_the_axes(d, dtype):
    rng = np.random.default_rng(d)
    X, centers = (HARD["spiky"](rng.normal(size=(n, d)), rng).astype(dtype) for n in (3000, 99))
    np.testing.assert_array_equal(fc.assign(X, centers), naive.assign(X, centers))


@pytest.mark.parametrize("size", [0, 1e-30, 1e-5, 1, 30])
def test_centres_of_any_size_beside_the_rows(size, dtype):
    rng = np.random.default_rng(0)
    X, centers = rng.normal(size=(3000, 21)).astype(dtype), size * rng.normal(size=(37, 21))
    expected = (np.square(centers).sum(axis=1) / 2 - X @ centers.T).argmin(axis=1)
    found = fc.assign(X, centers)
    np.testing.assert_array_equal(found, naive.assign(X, centers) if size < 1e-9 else expected)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("d", [1, 7])
def test_a_bad_value_is_named_in_any_lane(d, bad, dtype):
    clean = np.random.default_rng(0).normal(size=(37, d)).astype(dtype)
    for row in range(len(clean)):
        X = clean.copy()
        X[row, -1] = bad
        with pytest.raises(ValueError, match=f"row {row}, column {d - 1}"):
            fc.assign(X, clean[:5])


@pytest.mark.parametrize("d", [2, 3, 5, 7, 30])
def test_a_huge_row_leaves_the_one_before_it_alone(d, dtype):
    rng = np.random.default_rng(d)
    X, centers = (rng.normal(size=(n, d)).astype(dtype) for n in (2049, 20))
    expected = fc.assign(X, centers)
    X[1::2] *= 1e37
    np.testing.assert_array_equal(fc.assign(X, centers)[::2], expected[::2])
