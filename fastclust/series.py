"""`cluster_series`: from series of any lengths to clusters, in one call."""

import math
from dataclasses import dataclass

import numpy as np

from fastclust._runtime.checks import check_choice, check_count
from fastclust.cluster.rules import RandomState, draw_seed
from fastclust.features.normalize import Normalizer
from fastclust.ragged import Batch, Ragged, as_ragged
from fastclust.series_model import SeriesModel
from fastclust.warping.barycentre import move_barycentres
from fastclust.warping.checks import safe_exponent
from fastclust.warping.partition import CLUSTERINGS, Partitioner

METHODS = (*(f"dtw-{name}" for name in CLUSTERINGS), *CLUSTERINGS)
DEFAULT_METHOD = "dtw-spectral"

_WINDOW_SHARE = 0.15
_MOST_AVERAGED = 500
_AVERAGING_STEPS = 5
_VALUES_WORTH_THREADS = 2**17


@dataclass(frozen=True)
class SeriesClustering:
    """The result of `cluster_series`.

    Attributes
    ----------
    labels : (n,) cluster numbers
    inertia : float
        The summed squared distance to the centres, in the space that the method clusters.
    features : (n, m)
        The spectral embedding, or else the normalised curves, one row per series.
    noise : (n,) bool
        The series that HDBSCAN left out. They still carry the label of the nearest cluster.
    model : SeriesModel
        Assigns new series, and holds a curve for each cluster.
    """

    labels: np.ndarray
    inertia: float
    features: np.ndarray
    noise: np.ndarray
    model: SeriesModel

    @property
    def centers(self) -> np.ndarray:
        """One curve per cluster in the units of the input: ``(clusters, points, channels)``."""
        return self.model.centers

    def predict(self, batch: Batch, *, n_threads: int | None = None) -> np.ndarray:
        """The cluster of each new series."""
        return self.model.predict(batch, n_threads=n_threads)


def cluster_series(
    batch: Batch,
    n_clusters: int,
    *,
    method: str = DEFAULT_METHOD,
    random_state: RandomState = None,
    n_threads: int | None = None,
) -> SeriesClustering:
    """Normalise series, put them on one grid with their slopes, and cluster them.

    `method` is ``"spectral"``, ``"kmeans"``, ``"ward"`` or ``"hdbscan"`` under Euclidean distance,
    or one of those after ``"dtw-"`` under dynamic time warping. The default runs K-means on a
    spectral embedding of each series' nearest landmarks, in time and memory linear in their number.
    Ward and HDBSCAN hold all pairs, and HDBSCAN takes `n_clusters` only as a hint.
    """
    check_choice(method, "method", METHODS)
    series = as_ragged(batch)
    if (k := check_count(n_clusters, "n_clusters")) > len(series):
        raise ValueError(f"n_clusters={k} is more than the {len(series)} series")
    seed = draw_seed(random_state)
    normalizer = Normalizer.fit(series, n_threads)
    curves = normalizer.transform(series, n_threads)
    window = warping_window(normalizer.points) if method.startswith("dtw-") else 0
    partitioner = Partitioner(as_ragged(curves), window, seed, n_threads)
    found = partitioner.partition(method.removeprefix("dtw-"), k)

    count = k if found.noise is None else found.labels.max() + 1
    centers = _centers(series, found.labels, count, normalizer, window, n_threads)
    return SeriesClustering(
        found.labels,
        found.inertia,
        curves.reshape(len(series), -1) if found.places is None else found.places,
        np.zeros(len(series), bool) if found.noise is None else found.noise,
        SeriesModel(method, normalizer, found.rule, centers),
    )


def warping_window(points: int) -> int:
    """The DTW radius for curves of `points` points."""
    return math.ceil(_WINDOW_SHARE * points)


def _centers(
    series: Ragged,
    labels: np.ndarray,
    count: int,
    normalizer: Normalizer,
    window: int,
    n_threads: int | None,
) -> np.ndarray:
    """A curve to draw for each cluster: the barycentre of members spread evenly through it.

    A cluster is empty only among duplicates, and then repeats the first series.
    """
    groups = [np.flatnonzero(labels == cluster) for cluster in range(count)]
    groups = [g[:: math.ceil(len(g) / _MOST_AVERAGED)] if len(g) else np.array([0]) for g in groups]
    sizes = np.array([len(group) for group in groups])
    grids = normalizer.on_grid(series[np.concatenate(groups)], n_threads)
    grids = np.ldexp(grids, -(exponent := safe_exponent(grids)), dtype=np.float64, order="C")
    centers = list(np.add.reduceat(grids, sizes.cumsum() - sizes) / sizes[:, None, None])
    if window:
        curves, owners = as_ragged(grids), np.repeat(np.arange(count), sizes)
        n_threads = 1 if grids.size < _VALUES_WORTH_THREADS else n_threads
        centers = move_barycentres(curves, centers, owners, window, _AVERAGING_STEPS, n_threads)
    return np.ldexp(centers, exponent)
