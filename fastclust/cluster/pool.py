"""The centres of any number of restarts, held in bounded memory for linkage."""

import numpy as np

from fastclust.cluster.api import assign

#: Linkage sees every pooled centre up to this many, or up to two restarts' worth if that is more.
EXACT_POOL_SIZE = 2048


def pool_capacity(n_clusters: int) -> int:
    """The most points that linkage is given."""
    return max(EXACT_POOL_SIZE, 2 * n_clusters)


class CenterPool:
    """Keeps centres as they are until it is full, and as weighted representatives from then on.

    The centres that fill it become anchors. Each later one joins its nearest anchor, which then
    stands for the mean of its members and weighs as much as they do. Anchors never move and
    members are added in order, so the result does not depend on how the centres were batched.
    """

    def __init__(self, n_clusters: int, n_threads: int | None = None) -> None:
        self.n_centers = 0
        self._n_clusters = n_clusters
        self._capacity = pool_capacity(n_clusters)
        self._n_threads = n_threads
        self._waiting: list[np.ndarray] = []
        self._n_waiting = 0
        self._anchors = self._offsets = self._weights = np.empty(0)

    @property
    def reduced(self) -> bool:
        """Whether some centres are known only through their representatives."""
        return self.n_centers > self._capacity

    def add(self, centers: np.ndarray) -> None:
        """Take in the centres ``(restarts, k, d)`` of the next restarts."""
        rows = centers.reshape(-1, centers.shape[-1])
        self.n_centers += len(rows)
        for start in range(0, len(rows), self._capacity):
            self._waiting.append(rows[start : start + self._capacity].astype(np.float64))
            self._n_waiting += len(self._waiting[-1])
            if self._n_waiting > self._capacity:
                self._absorb()

    def points(self) -> tuple[np.ndarray, np.ndarray]:
        """At least ``n_clusters`` points, and the number of centres that each stands for."""
        if not self.reduced:
            return np.concatenate(self._waiting), np.ones(self.n_centers)
        if self._waiting:
            self._absorb()
        return self._anchors + self._offsets / self._weights[:, None], self._weights

    def _absorb(self) -> None:
        rows = np.concatenate(self._waiting)
        self._waiting, self._n_waiting = [], 0
        if not len(self._anchors):
            self._set_anchors(rows[: self._capacity])
            rows = rows[self._capacity :]
        nearest = assign(rows, self._anchors, n_threads=self._n_threads)
        np.add.at(self._offsets, nearest, rows - self._anchors[nearest])
        np.add.at(self._weights, nearest, 1.0)

    def _set_anchors(self, rows: np.ndarray) -> None:
        anchors, copies = np.unique(rows, axis=0, return_counts=True)
        if len(anchors) < self._n_clusters:
            anchors, copies = rows.copy(), np.ones(len(rows), np.intp)
        self._anchors, self._weights = anchors, copies.astype(np.float64)
        self._offsets = np.zeros_like(anchors)
