"""Four clusterings of series under one distance, each with a rule for new series.

The distance is DTW within a window. Between series of one length, a window of 0 makes it Euclidean.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fastclust._runtime.threads import run_ranges
from fastclust.cluster import pairwise
from fastclust.cluster.api import assign, kmeans
from fastclust.cluster.rules import warn_if_few
from fastclust.cluster.spectral import Embedding
from fastclust.ragged import Ragged, as_ragged
from fastclust.warping.checks import check_memory
from fastclust.warping.kmeans import dtw_kmeans
from fastclust.warping.pairs import nearest_series, squared_dtw

CLUSTERINGS = ("kmeans", "ward", "hdbscan", "spectral")

_FEWEST_LANDMARKS, _MOST_LANDMARKS = 2000, 4000
_LANDMARKS_PER_CLUSTER = 40
_SERIES_PER_TASK = 64
_RESTARTS, _DTW_RESTARTS = 20, 3
_ALTERNATIVE = "the methods 'dtw-spectral', 'dtw-kmeans' and 'kmeans' need no such matrix"


@dataclass(frozen=True)
class NearestRule:
    """A series takes the label of the nearest reference: a centre, or a training series."""

    references: Ragged
    window: int
    labels: np.ndarray

    def predict(self, batch: Ragged, n_threads: int | None) -> np.ndarray:
        if self.window == 0:
            nearest = assign(_rows(batch), _rows(self.references), n_threads=n_threads)
        else:
            batch = Ragged(batch.values.astype(self.references.values.dtype), batch.offsets)
            nearest = nearest_series(batch, self.references, self.window, n_threads)[0]
        return self.labels[nearest]


@dataclass(frozen=True)
class SpectralRule:
    """A series is embedded by its distances to the references, and takes the nearest centre."""

    references: Ragged
    window: int
    embedding: Embedding
    centers: np.ndarray

    def predict(self, batch: Ragged, n_threads: int | None) -> np.ndarray:
        def squares(rows: slice) -> np.ndarray:
            return squared_dtw(batch[rows], self.references, self.window, 1)

        places = _place(self.embedding, squares, len(batch), n_threads)
        return assign(places, self.centers, n_threads=n_threads)


class Partition(NamedTuple):
    """Clusters of a batch. Only HDBSCAN gives `noise`, and only spectral clustering `places`."""

    labels: np.ndarray
    inertia: float
    rule: NearestRule | SpectralRule
    places: np.ndarray | None = None
    noise: np.ndarray | None = None


@dataclass
class Partitioner:
    """Clusters one batch in any of the `CLUSTERINGS`, measuring all its pairs at most once."""

    batch: Ragged
    window: int
    seed: int
    n_threads: int | None = None

    def partition(self, clustering: str, n_clusters: int) -> Partition:
        return getattr(self, f"_{clustering}")(n_clusters)

    @cached_property
    def distances(self) -> np.ndarray:
        n = len(self.batch)
        check_memory(
            pairwise.BYTES_PER_PAIR * n * n, f"linking all pairs of {n:,} series", _ALTERNATIVE
        )
        squares = squared_dtw(self.batch, None, self.window, self.n_threads)
        return np.sqrt(squares, out=squares)

    def _kmeans(self, k: int) -> Partition:
        options: dict[str, Any] = {"random_state": self.seed, "n_threads": self.n_threads}
        if self.window:
            warped = dtw_kmeans(self.batch, k, window=self.window, n_init=_DTW_RESTARTS, **options)
            rule = NearestRule(warped.centers, self.window, np.arange(k))
            return Partition(warped.labels, warped.inertia, rule)
        found = kmeans(_rows(self.batch), k, n_init=_RESTARTS, **options)
        centers = as_ragged(found.centers.reshape(k, -1, self.batch.n_channels))
        return Partition(found.labels, found.inertia, NearestRule(centers, 0, np.arange(k)))

    def _ward(self, k: int) -> Partition:
        labels = pairwise.ward(self.distances, k)
        warn_if_few(labels.max() + 1, k)
        return self._by_neighbour(labels)

    def _hdbscan(self, k: int) -> Partition:
        labels, noise = pairwise.hdbscan(self.distances, k)
        return self._by_neighbour(labels)._replace(noise=noise)

    def _by_neighbour(self, labels: np.ndarray) -> Partition:
        rule = NearestRule(self.batch, self.window, labels)
        return Partition(labels, pairwise.pairwise_inertia(self.distances, labels), rule)

    def _spectral(self, k: int) -> Partition:
        chosen = _landmarks(self.batch, k, self.seed)
        landmarks = self.batch[chosen]
        what = f"a graph for {k:,} clusters"
        check_memory(32 * len(landmarks) ** 2, what, "the method 'kmeans' needs none")
        squares = squared_dtw(landmarks, None, self.window, self.n_threads)
        embedding = Embedding.fit(squares, k)
        places = np.empty((len(self.batch), embedding.coordinates.shape[1]), np.float32)
        places[chosen] = _place(embedding, squares.__getitem__, len(chosen), self.n_threads)
        others = np.delete(np.arange(len(self.batch)), chosen)
        places[others] = _place(
            embedding,
            lambda rows: squared_dtw(self.batch[others[rows]], landmarks, self.window, 1),
            len(others),
            self.n_threads,
        )
        found = kmeans(
            places, k, n_init=_RESTARTS, random_state=self.seed, n_threads=self.n_threads
        )
        rule = SpectralRule(landmarks, self.window, embedding, found.centers)
        return Partition(found.labels, found.inertia, rule, places)


def _rows(batch: Ragged) -> np.ndarray:
    return batch.values.reshape(len(batch), -1)


def _landmarks(batch: Ragged, n_clusters: int, seed: int) -> list[int]:
    """The positions of distinct series, drawn at random if there are too many."""
    usual = min(max(_LANDMARKS_PER_CLUSTER * n_clusters, _FEWEST_LANDMARKS), _MOST_LANDMARKS)
    chosen: dict[bytes, int] = {}
    for index in np.random.default_rng(seed).permutation(len(batch)).tolist():
        chosen.setdefault(batch[index].tobytes(), index)
        if len(chosen) == max(usual, 2 * n_clusters):
            break
    return sorted(chosen.values())


def _place(
    embedding: Embedding, squares: Callable[[slice], np.ndarray], n: int, n_threads: int | None
) -> np.ndarray:
    """The coordinates of `n` series, given a few at a time as squared distances to landmarks."""
    places = np.empty((n, embedding.coordinates.shape[1]), np.float32)

    def work(start: int, stop: int) -> None:
        places[start:stop] = embedding.place(squares(slice(start, stop)))

    run_ranges(work, n, n_threads, grain=_SERIES_PER_TASK)
    return places
