"""A spectral embedding of the neighbour graph of some landmarks, from any squared distance.

Distances are first divided by the local scale at both ends (Zelnik-Manor and Perona, 2004), or
items in dense regions would be everyone's neighbours. Coordinates are the graph's leading
eigenvectors, damped by the heat kernel and scaled to unit length (Ng, Jordan and Weiss, 2001).
Any item, landmark or not, is then placed among its nearest landmarks.
"""

from dataclasses import dataclass

import numpy as np
lazy from scipy.linalg import eigh
lazy from scipy.sparse import csr_array

_SCALE_NEIGHBOURS = 20
_NEIGHBOUR_SHARE = 0.35  # of a cluster of average size
_FEWEST_NEIGHBOURS = 5
_MOST_SPARE_DIMENSIONS = 64
_BACKGROUND = 0.01  # The share of the weight that links all pairs, and so orders separate islands.
_TINY = 1e-12


@dataclass(frozen=True)
class Embedding:
    """The landmarks' local scales and coordinates, and how many of them place an item."""

    scales: np.ndarray  # (landmarks,)
    coordinates: np.ndarray  # (landmarks, dimensions)
    n_neighbours: int

    @classmethod
    def fit(cls, squares: np.ndarray, n_clusters: int) -> Embedding:
        """Embed landmarks, given all their squared distances, for `n_clusters` to be sought."""
        n = len(squares)
        n_neighbours = min(max(int(_NEIGHBOUR_SHARE * n / n_clusters), _FEWEST_NEIGHBOURS) + 1, n)
        scales = _local_scales(squares, n_neighbours)
        graph = _graph(squares, scales, n_neighbours)
        root_degrees = np.sqrt(graph.sum(axis=1))
        graph /= root_degrees
        graph /= root_degrees[:, None]
        dimensions = min(n_clusters + min(2 * n_clusters, _MOST_SPARE_DIMENSIONS), n)
        values, vectors = eigh(graph.T, subset_by_index=(n - dimensions, n - 1), overwrite_a=True)
        rates = np.maximum(1 - values[::-1], _TINY)
        # Diffuse for a time between the lifetimes of the last mode needed and the next, so that a
        # clear gap leaves only the modes needed, and without one their neighbours have a say.
        needed = min(n_clusters, dimensions)
        damping = np.exp(-rates / np.sqrt(rates[needed - 1] * rates[min(needed, dimensions - 1)]))
        return cls(scales, np.ascontiguousarray(vectors[:, ::-1] * damping), n_neighbours)

    def place(self, squares: np.ndarray) -> np.ndarray:
        """The coordinates of items, from their squared distances to the landmarks."""
        nearest, scaled = _neighbours(squares, self.scales, self.n_neighbours)
        weights = _weights(scaled - scaled[:, :1])
        starts = np.arange(len(squares) + 1) * self.n_neighbours
        places = (
            csr_array((weights.ravel(), nearest.ravel(), starts), squares.shape) @ self.coordinates
        )
        return places / np.maximum(np.linalg.norm(places, axis=1, keepdims=True), _TINY)


def _local_scales(squares: np.ndarray, n_neighbours: int) -> np.ndarray:
    """The root mean square distance from each row to its nearest columns; never 0."""
    count = min(n_neighbours, _SCALE_NEIGHBOURS)
    return np.sqrt(np.partition(squares, count - 1, axis=1)[:, :count].mean(axis=1)) + _TINY


def _neighbours(
    squares: np.ndarray, scales: np.ndarray, n_neighbours: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's nearest landmarks in order, and its locally scaled squared distances to them."""
    scaled = squares / scales
    nearest = np.argpartition(scaled, n_neighbours - 1, axis=1)[:, :n_neighbours]
    scaled = np.take_along_axis(scaled, nearest, axis=1)
    order = np.argsort(scaled, axis=1, kind="stable")
    scaled = (
        np.take_along_axis(scaled, order, axis=1) / _local_scales(squares, n_neighbours)[:, None]
    )
    return np.take_along_axis(nearest, order, axis=1), scaled


def _weights(scaled: np.ndarray) -> np.ndarray:
    """Weights that fall with both the scaled distance and the rank of a neighbour."""
    return np.exp(-scaled) / np.sqrt(np.arange(1, scaled.shape[1] + 1))


def _graph(squares: np.ndarray, scales: np.ndarray, n_neighbours: int) -> np.ndarray:
    """Symmetric weights: strong between neighbours, and faint between all pairs."""
    nearest, scaled = _neighbours(squares, scales, n_neighbours)
    weights = _weights(scaled[:, 1:] - scaled[:, 1:2])
    typical = np.median(squares) or squares.max() or 1.0
    graph = typical / (squares + typical)
    graph *= _BACKGROUND * max(weights.sum(), 1) / graph.sum()
    graph[np.arange(len(graph))[:, None], nearest[:, 1:]] += weights
    return graph + graph.T
