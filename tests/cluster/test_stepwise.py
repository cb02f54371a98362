import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

import fastclust as fc
from fastclust.cluster.rules import draw_seed
from fastclust.cluster.stepwise import run_lloyd, seeded_starts


class Euclidean:
    def __init__(self, X):
        self.X = np.asarray(X, float).reshape(len(X), -1)
        self.n_items, self.variance = len(X), self.X.var(axis=0).mean()

    def center_at(self, item):
        return self.X[item]

    def squared_distances(self, centers):
        return cdist(self.X, centers, "sqeuclidean")

    def nearest(self, centers):
        squares = self.squared_distances(centers)
        return squares.argmin(axis=1), squares.min(axis=1)

    def average(self, centers, labels):
        return [self.X[labels == i].mean(0) if i in labels else c for i, c in enumerate(centers)]


@pytest.mark.parametrize("init", ["k-means++", "random"])
@pytest.mark.parametrize("tol", [0, 1e-2])
def test_one_seed_gives_the_runs_of_the_compiled_loop(init, tol):
    X = np.random.default_rng(0).normal(size=(300, 3))
    expected = fc.kmeans(X, 6, init=init, n_init=4, tol=tol, random_state=5).restarts
    space = Euclidean(X)
    runs = [run_lloyd(space, s, 300, tol) for s in seeded_starts(space, 6, init, 4, draw_seed(5))]
    assert_allclose([run.centers for run in runs], expected.centers)
    assert_allclose([run.inertia for run in runs], expected.inertia)
    assert_array_equal([run.n_iter for run in runs], expected.n_iter)


def test_an_empty_cluster_is_put_to_use():
    run = run_lloyd(Euclidean([0, 1, 10, 11]), np.array([[0.5], [10.5], [100]]), 300, 1e-4)
    assert len(set(run.labels)) == 3
    assert run.inertia == 0.5


def test_labels_belong_to_the_final_centres():
    run = run_lloyd(Euclidean([0, 2, 3, 10]), np.array([[0.0], [2.0]]), 1, 0)
    assert_array_equal(run.centers, [[0], [5]])
    assert_array_equal(run.labels, [0, 0, 1, 1])
    assert run.inertia == 33
