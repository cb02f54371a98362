"""Labelling by fixed centres, through each screen in turn."""

import numpy as np
import pytest

import fastclust as fc
from fastclust.cluster import labelling, plan
from fastclust.cluster.screens import InPlace, TiledDirect, TiledInteger
from tests.naive import kmeans as naive

pytestmark = pytest.mark.parametrize("dtype", [np.float32, np.float64])


@pytest.fixture(params=[InPlace, TiledDirect, TiledInteger], autouse=True)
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
