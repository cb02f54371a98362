import numpy as np
import pytest
from scipy.cluster import hierarchy

from fastclust.cluster import linkage as linkage_module
from fastclust.cluster.linkage import LINKAGES, link
from tests.naive.hierarchical import scipy_groups


def same_partition(a, b):
    return np.array_equal(a[:, None] == a, b[:, None] == b)


@pytest.mark.parametrize("linkage", LINKAGES)
@pytest.mark.parametrize("seed", range(12))
def test_groups_are_scipys(linkage, seed):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(2, 150))
    points = rng.normal(size=(n, rng.integers(1, 20)))
    for k in {1, n, int(rng.integers(1, n + 1))}:
        means, groups = link(points, np.ones(n), k, linkage)
        assert same_partition(groups, scipy_groups(points, k, linkage))
        expected = [points[groups == group].mean(axis=0) for group in range(k)]
        np.testing.assert_allclose(means, expected, atol=1e-12)


@pytest.mark.parametrize("linkage", LINKAGES)
def test_a_weight_counts_as_copies(linkage):
    rng = np.random.default_rng(0)
    points, copies = rng.normal(size=(60, 3)), rng.integers(1, 9, 60)
    _, groups = link(points, copies, 7, linkage)
    expected = scipy_groups(np.repeat(points, copies, axis=0), 7, linkage)
    assert same_partition(np.repeat(groups, copies), expected)


@pytest.mark.parametrize("linkage", LINKAGES)
@pytest.mark.parametrize(
    "points", [np.zeros((9, 2)), np.arange(9.0)[:, None]], ids=["same", "even"]
)
def test_ties_still_give_the_groups_asked_for(linkage, points):
    for k in range(1, 10):
        means, groups = link(points, np.ones(9), k, linkage)
        assert len(means) == k
        assert set(groups) == set(range(k))


def test_an_inversion_still_gives_the_groups_asked_for():
    triangle = np.array([[0, 0], [1, 0], [0.5, 0.9]])
    assert not hierarchy.is_monotonic(hierarchy.centroid(triangle))
    assert link(triangle, np.ones(3), 2, "centroid")[1].tolist() == [0, 0, 1]


@pytest.mark.parametrize("linkage", LINKAGES)
@pytest.mark.parametrize(("scale", "shift"), [(1e-200, 0), (1e200, 0), (1, 1e8)])
def test_scale_and_origin_do_not_matter(linkage, scale, shift):
    points, ones = np.random.default_rng(1).normal(size=(50, 4)), np.ones(50)
    moved = link(points * scale + shift, ones, 6, linkage)[1]
    np.testing.assert_array_equal(moved, link(points, ones, 6, linkage)[1])


@pytest.mark.parametrize("linkage", LINKAGES)
def test_pausing_for_signals_changes_nothing(linkage, monkeypatch):
    points, ones = np.random.default_rng(2).normal(size=(40, 2)), np.ones(40)
    whole = link(points, ones, 5, linkage)
    monkeypatch.setattr(linkage_module, "_WORK_PER_CALL", 0)
    np.testing.assert_equal(link(points, ones, 5, linkage), whole)
