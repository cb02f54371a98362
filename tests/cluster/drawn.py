"""Drawn problems, and comparing a fit with scikit-learn's."""

import numpy as np
import pytest

HARD = {
    "far": lambda X, rng: X + 1e6,
    "off centre": lambda X, rng: X + 500,
    "tight": lambda X, rng: X * 1e-3 + 1e3 * rng.integers(-2, 3, (len(X), 1)),
    "outlier": lambda X, rng: np.concatenate([X[1:], X[:1] * 1e17]),
    "scales": lambda X, rng: X * 10.0 ** rng.integers(-8, 8, X.shape[1]),
    "heavy": lambda X, rng: X * np.exp(4 * rng.normal(size=(len(X), 1))),
    "spiky": lambda X, rng: X * np.where(abs(X) == abs(X).max(axis=1, keepdims=True), 1, 1e-3),
    "tiny": lambda X, rng: X * 1e-30,
    "mostly zero": lambda X, rng: X * (rng.random((len(X), 1)) < 0.1),
}


def draw(seed):
    rng = np.random.default_rng(seed)
    n, d = int(rng.integers(40, 2500)), int(rng.choice([1, 2, 3, 8, 13, 16, 17, 33, 64, 157]))
    k = int(np.exp(rng.uniform(0, np.log(min(n / 6, 200)))))
    blobs = rng.normal(size=(rng.integers(1, 30), d)) * rng.choice([0, 1, 30])
    X = blobs[rng.integers(len(blobs), size=n)] + rng.normal(size=(n, d))
    return rng, X, X[rng.choice(n, k, replace=False)]


def assert_same_fit(ours, theirs):
    np.testing.assert_array_equal(ours.labels, theirs.labels_)
    assert ours.n_iter == theirs.n_iter_
    assert ours.inertia == pytest.approx(theirs.inertia_, rel=1e-10)
    np.testing.assert_allclose(ours.centers, theirs.cluster_centers_, atol=1e-10)


def assert_bounds_hold(crew, distances):
    """For a crew whose centres lie in their own order."""
    true, (slots, upper, lower, _, bits, _) = distances * crew.rows.screen.frame.scale, crew.bounds
    n, k = true.shape
    np.testing.assert_array_equal(slots[:n], true.argmin(axis=1))
    assert (true.min(axis=1) <= upper[:n]).all()
    true[np.arange(n), true.argmin(axis=1)] = np.inf
    others = np.minimum.reduceat(true, np.arange(0, k, 1 << bits), axis=1)
    assert (np.hstack(lower).T[:n] <= others).all()
