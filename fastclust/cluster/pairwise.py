"""Ward and HDBSCAN over a full matrix of distances, by SciPy and scikit-learn."""

import numpy as np
lazy from scipy.cluster.hierarchy import fcluster, linkage
lazy from scipy.spatial.distance import squareform
lazy from sklearn.cluster import HDBSCAN

#: What the matrix and the libraries' copies of it take.
BYTES_PER_PAIR = 28
_SMALLEST_SHARE, _LARGEST_SHARE = 0.1, 3  # of a cluster of average size
_CORE_NEIGHBOURS = 5


def ward(distances: np.ndarray, n_clusters: int) -> np.ndarray:
    """Labels from Ward linkage, cut into `n_clusters`, or fewer if duplicates force that."""
    if len(distances) == 1:
        return np.zeros(1, np.intp)
    tree = linkage(squareform(distances, checks=False), "ward")
    # Ranks in place of heights, so that merges of equal height can be cut apart.
    tree[:, 2] = np.cumsum(tree[:, 2] > 0)
    height = tree[len(tree) - n_clusters, 2] if n_clusters <= len(tree) else 0
    return fcluster(tree, height, "distance").astype(np.intp) - 1


def hdbscan(distances: np.ndarray, n_clusters: int) -> tuple[np.ndarray, np.ndarray]:
    """Labels from HDBSCAN, and which items it held to be noise.

    It finds its own number of clusters; `n_clusters` only bounds their sizes. Noise takes the
    label of the nearest item that is not noise.
    """
    n = len(distances)
    smallest = max(int(_SMALLEST_SHARE * n / n_clusters), min(n // n_clusters, _CORE_NEIGHBOURS), 2)
    labels = np.full(n, -1)
    if n >= smallest:
        model = HDBSCAN(
            smallest,
            min_samples=min(smallest, _CORE_NEIGHBOURS),
            max_cluster_size=_LARGEST_SHARE * n // n_clusters,
            metric="precomputed",
            copy=True,
        )
        labels = model.fit_predict(distances)
    noise = labels < 0
    if noise.all():
        return np.zeros(n, np.intp), noise
    labels[noise] = labels[~noise][distances[np.ix_(noise, ~noise)].argmin(axis=1)]
    return labels.astype(np.intp), noise


def pairwise_inertia(distances: np.ndarray, labels: np.ndarray) -> float:
    """The summed squared distance to cluster means, as the distances alone imply it."""
    groups = (np.flatnonzero(labels == cluster) for cluster in np.unique(labels))
    return float(sum(np.square(distances[np.ix_(g, g)]).sum() / (2 * len(g)) for g in groups))
