"""Slow, obvious twins and scores for hierarchical K-means."""

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist


def scipy_groups(points, n_groups, linkage):
    """Each point's group after the first ``n - n_groups`` of SciPy's merges."""
    n = len(points)
    groups = np.arange(n)
    for step, merge in enumerate(hierarchy.linkage(points, linkage)[: n - n_groups]):
        groups[np.isin(groups, merge[:2])] = n + step
    return np.unique(groups, return_inverse=True)[1]


def partition_error(X, labels, weights):
    """The weighted squared distance of the rows from the means of their clusters."""
    total = 0.0
    for label in np.unique(labels):
        rows, w = X[labels == label], weights[labels == label]
        total += w @ ((rows - np.average(rows, axis=0, weights=w)) ** 2).sum(axis=1)
    return total


def centroid_index(centers, truth):
    """Fränti's count of true clusters without a centre, or centres without a true cluster."""
    distances = cdist(centers, truth)
    return max(
        len(truth) - len(set(distances.argmin(axis=1))),
        len(centers) - len(set(distances.argmin(axis=0))),
    )
