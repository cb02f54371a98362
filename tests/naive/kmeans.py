"""K-means as a textbook has it, in float64."""

import numpy as np


def squares(X, centers):
    X = np.asarray(X, float)
    return np.stack([((X - center) ** 2).sum(axis=1) for center in np.asarray(centers, float)], 1)


def assign(X, centers):
    return squares(X, centers).argmin(axis=1)


def lloyd(X, start, max_iter=300, tol=1e-4, weights=None, spherical=False):
    """Centres, labels, inertia and iterations. No cluster may fall empty."""
    X, centers = np.asarray(X, float), np.asarray(start, float)
    weights = np.ones(len(X)) if weights is None else weights
    n_iter, shift = 0, np.inf
    while n_iter < max_iter and shift > tol * X.var(axis=0).mean():
        labels = assign(X, centers)
        groups = [labels == j for j in range(len(centers))]
        means = np.array([np.average(X[group], axis=0, weights=weights[group]) for group in groups])
        if spherical:
            means /= np.linalg.norm(means, axis=1, keepdims=True)
        n_iter, shift, centers = n_iter + 1, ((means - centers) ** 2).sum(), means
    return centers, assign(X, centers), weights @ squares(X, centers).min(axis=1), n_iter
