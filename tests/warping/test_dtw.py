import itertools
import tracemalloc

import numpy as np
import pytest
from dtw import dtw as peer_dtw
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist, squareform

import fastclust as fc
from fastclust.warping import pairs, tiles
from tests.naive import warping as naive

WINDOWS = [None, 0, 1, 3, 10**30]


def random_batch(seed, n, channels, shortest=1, longest=24):
    rng = np.random.default_rng(seed)
    return [rng.normal(size=(m, channels)) for m in rng.integers(shortest, longest + 1, n)]


def peer_distance(a, b, window):
    costs = cdist(a, b, "sqeuclidean")
    if window is not None:
        low, high = sorted((0, len(b) - len(a)))
        costs[np.tri(*costs.shape, low - window - 1, bool)] = np.inf
        costs[~np.tri(*costs.shape, high + window, bool)] = np.inf
    return peer_dtw(costs, step_pattern="symmetric1", distance_only=True).distance ** 0.5


def test_unequal_lengths():
    assert fc.dtw([0, 1, 2], [0, 2]) == fc.dtw([0, 2], [0, 1, 2]) == 1
    assert fc.dtw(np.zeros(100), np.zeros(10), window=1) == 0
    assert not fc.dtw_matrix([np.zeros(100), np.zeros(10)], window=1).any()


@pytest.mark.parametrize("window", WINDOWS)
def test_distance_and_path_match_the_definition(window):
    batch = random_batch(0, 60, 2, longest=40)
    for a, b in zip(batch[::2], batch[1::2], strict=True):
        distance, path = fc.dtw(a, b, window=window, return_path=True)
        assert distance == fc.dtw(a, b, window=window) == fc.dtw(b, a, window=window)
        assert distance == pytest.approx(naive.dtw(a, b, window), rel=1e-12)
        assert_array_equal(path, naive.path(a, b, window))


def test_a_long_pair_is_filled_in_parts_with_little_memory():
    a, b = random_batch(1, 2, 3, 7000, 7100)
    expected = naive.dtw(a, b, 20)
    distance, path = fc.dtw(a, b, window=20, return_path=True)
    assert distance == pytest.approx(expected)
    assert np.linalg.norm(a[path[:, 0]] - b[path[:, 1]]) == pytest.approx(expected)
    tracemalloc.start()
    assert fc.dtw(a, b) <= distance
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200_000


@pytest.mark.parametrize("window", WINDOWS)
@pytest.mark.parametrize("channels", [1, 5])
def test_matrix_matches_the_definition(window, channels):
    batch, other = random_batch(2, 35, channels), random_batch(3, 4, channels)
    expected = naive.dtw_matrix(batch, other, window)
    assert_allclose(fc.dtw_matrix(batch, other, window=window), expected, rtol=1e-12)
    assert_allclose(fc.dtw_matrix(other, batch, window=window), expected.T, rtol=1e-12)


@pytest.mark.parametrize("window", [None, 0, 4])
def test_matrix_matches_dtw_python_with_very_uneven_lengths(window):
    batch = random_batch(4, 70, 2) + random_batch(5, 2, 2, 500, 900)
    expected = squareform([peer_distance(*p, window) for p in itertools.combinations(batch, 2)])
    assert_allclose(fc.dtw_matrix(batch, window=window), expected, rtol=1e-12)


def spoil(kind, batch):
    if kind == "far":
        return [x + 1e9 for x in batch]
    if kind == "two far groups":
        return [x + 1e7 * (i % 2) for i, x in enumerate(batch)]
    if kind == "near twins":
        return batch + [x + 1e-7 for x in batch[:20]] + batch[:3]
    return [*batch, np.full((5, 13), 1e30)] if kind == "outlier" else batch


@pytest.mark.parametrize("kind", ["plain", "far", "two far groups", "near twins", "outlier"])
def test_large_matrices_stay_within_the_tolerance(kind):
    batch = spoil(kind, random_batch(6, 160, 13, 20, 45))
    expected, found = naive.all_pairs(batch), fc.dtw_matrix(batch)
    assert_allclose(found, expected, rtol=1e-5)
    assert_array_equal(found, found.T)
    assert_allclose(fc.dtw_matrix(batch[5:], batch), expected[5:], rtol=1e-5)


def test_threads_do_not_change_the_result():
    batch = random_batch(7, 200, 13, 20, 45)
    assert_array_equal(fc.dtw_matrix(batch, n_threads=1), fc.dtw_matrix(batch, n_threads=7))


@pytest.mark.parametrize("scale", [1e-200, 1e-100, 1e100, 1e200])
def test_any_range(scale):
    batch = random_batch(8, 5, 2)
    scaled = [x * scale for x in batch]
    assert_allclose(fc.dtw_matrix(scaled), fc.dtw_matrix(batch) * scale)
    assert_allclose(fc.dtw(*scaled[:2]), fc.dtw(*batch[:2]) * scale)


def test_any_layout_and_type_and_the_input_stays_writable():
    a, b = np.arange(12.0).reshape(6, 2), np.arange(8.0).reshape(4, 2)
    expected = naive.dtw(a, b)
    assert fc.dtw(np.asfortranarray(a), b.astype(np.float32)) == pytest.approx(expected)
    assert fc.dtw(a.astype(np.uint8), b.tolist()) == pytest.approx(expected)
    assert fc.dtw(a[:, 0], b[:, :1]) == pytest.approx(naive.dtw(a[:, 0], b[:, 0]))
    assert fc.dtw(a, b) == pytest.approx(expected)
    assert a.flags.writeable


@pytest.mark.parametrize("window", [None, 0, 2])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_missing_value_anywhere_is_named(window, bad):
    for side in (0, 1):
        for frame in range(7):
            pair = [np.ones(7), np.zeros(9)]
            pair[side][frame] = bad
            with pytest.raises(ValueError, match=f"series {side} has .* at frame {frame}"):
                fc.dtw(*pair, window=window, return_path=frame % 2 == 0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fc.dtw(np.ones((3, 2)), np.ones((3, 4))), "4 channels"),
        (lambda: fc.dtw(np.ones(3), np.ones(0)), "series 1 is empty"),
        (lambda: fc.dtw([1], [1], window=-1), "window"),
        (lambda: fc.dtw_matrix([[1]], window=0.5), "window"),
        (lambda: fc.dtw_matrix([np.ones((3, 2))], [np.ones(3)]), "other has 1 channels"),
        (lambda: fc.dtw_matrix(np.ones((10**6, 1, 1))), "GB.*cluster_series"),
        (lambda: fc.dtw(np.ones(10**6), np.ones(10**6), return_path=True), "GB.*window"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("work_per_task", [1, 10**5, 10**6])
def test_every_pair_is_filled_however_the_work_is_cut(work_per_task, monkeypatch):
    for module in (pairs, tiles):
        monkeypatch.setattr(module, "WORK_PER_TASK", work_per_task)
    batch = random_batch(work_per_task, 150, 1, longest=12)
    assert_allclose(fc.dtw_matrix(batch), naive.all_pairs(batch), rtol=1e-12)


def test_one_huge_series_does_not_erase_the_distances_between_others():
    matrix = fc.dtw_matrix([[0, 1, 2], [0, 2], [1e250]])
    assert_allclose(matrix[0], [0, 1, 3**0.5 * 1e250])
