import numpy as np
import pytest
from sklearn.cluster import kmeans_plusplus

from fastclust.cluster import plan
from fastclust.cluster.crew import Crew
from fastclust.cluster.problem import Problem
from tests.naive import kmeans as naive


def seeds(X, k, method, count, weights=None):
    problem = Problem(X, sample_weight=weights)
    rows, shape, grid, _ = problem.packed
    crew = Crew(rows, grid, k, plan.for_fit(shape, k, 1, 2))
    return crew.seed(method, 0, range(count))


@pytest.mark.parametrize("method", ["random", "k-means++"])
def test_the_first_row_is_drawn_by_weight(method):
    weights = np.zeros(700)
    weights[[0, 255, 256, 699]] = 1, 2, 3, 4
    chosen = seeds(np.arange(700.0)[:, None], 4, method, 4000, weights)
    np.testing.assert_allclose(np.bincount(chosen[:, 0]) / 4000, weights / 10, atol=0.03)
    assert (np.sort(chosen) == [0, 255, 256, 699]).all()


@pytest.mark.parametrize("d", [2, 30])
def test_greedy_seeds_are_as_good_as_scikit_learns(d):
    rng = np.random.default_rng(0)
    X = 6 * rng.normal(size=(25, d)).repeat(60, axis=0) + rng.normal(size=(1500, d))
    ours = [X[rows] for rows in seeds(X, 25, "k-means++", 60)]
    theirs = [kmeans_plusplus(X, 25, random_state=seed)[0] for seed in range(60)]
    a, b = ([naive.squares(X, c).min(axis=1).sum() for c in starts] for starts in (ours, theirs))
    assert abs(np.mean(a) - np.mean(b)) < 3 * np.sqrt((np.var(a) + np.var(b)) / 60)
