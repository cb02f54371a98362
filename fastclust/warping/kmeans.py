"""K-means under dynamic time warping, directly on series of different lengths."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from fastclust._runtime.progress import progress_bar
from fastclust.cluster import rules
from fastclust.cluster.results import Restarts
from fastclust.cluster.stepwise import Centers, run_lloyd, seeded_starts
from fastclust.ragged import Batch, Ragged, as_ragged
from fastclust.warping.barycentre import move_barycentres
from fastclust.warping.checks import check_channels, check_window, in_float64, safe_exponent
from fastclust.warping.pairs import nearest_series, squared_dtw

_STEPS_PER_ITERATION = 2


@dataclass(frozen=True)
class DtwKMeansResult:
    """The best restart. `inertia` is the summed squared DTW distance to the nearest centre.

    `restarts` has the `inertia` and `n_iter` of every restart, but not their centres.
    """

    centers: Ragged
    labels: np.ndarray
    inertia: float
    n_iter: int
    restarts: Restarts
    window: int | None

    def predict(self, batch: Batch, *, n_threads: int | None = None) -> np.ndarray:
        """The nearest centre to each series."""
        series = as_ragged(batch)
        check_channels(series.n_channels, "the batch", self.centers.n_channels, "each centre")
        exponent = safe_exponent(series.values, self.centers.values)
        series, centers = in_float64(series, exponent), in_float64(self.centers, exponent)
        return nearest_series(series, centers, check_window(self.window), n_threads)[0]


def dtw_kmeans(
    batch: Batch,
    n_clusters: int,
    *,
    window: int | None = None,
    init: str | Batch = "k-means++",
    n_init: int | str = "auto",
    max_iter: int = 300,
    tol: float = 1e-4,
    random_state: rules.RandomState = None,
    n_threads: int | None = None,
    progress: bool = False,
) -> DtwKMeansResult:
    """Cluster series around their DTW barycentres.

    `window` is that of `dtw`, and the other options are those of `kmeans`. `init` may be a batch
    of `n_clusters` starting centres. Each centre keeps the length of its start.
    """
    series = as_ragged(batch)
    k = rules.check_clusters(n_clusters, len(series))
    max_iter, tol = rules.check_stopping(max_iter, tol)
    exponent = safe_exponent(series.values)
    space = _WarpedSpace(in_float64(series, exponent), check_window(window), n_threads)
    starts: Iterable[Centers]
    if isinstance(init, str):
        n_restarts = rules.restart_count(init, n_init)
        starts = seeded_starts(space, k, init, n_restarts, rules.draw_seed(random_state))
    else:
        n_restarts, starts = 1, [list(in_float64(_given_start(init, k, series), exponent))]

    best, inertias, n_iters = None, [], []
    with progress_bar(n_restarts, "restarts", progress) as bar:
        for start in starts:
            run = run_lloyd(space, start, max_iter, tol)
            best = run if best is None or run.inertia < best.inertia else best
            inertias.append(run.inertia)
            n_iters.append(run.n_iter)
            bar.update()
    assert best is not None
    rules.warn_if_few(len(np.unique(best.labels)), k)
    restarts = Restarts(None, np.ldexp(inertias, 2 * exponent), np.array(n_iters))
    centers = in_float64(as_ragged(best.centers), -exponent)
    inertia = float(restarts.inertia.min())
    return DtwKMeansResult(centers, best.labels, inertia, best.n_iter, restarts, window)


def _given_start(init: Batch, n_clusters: int, series: Ragged) -> Ragged:
    start = as_ragged(init)
    check_channels(start.n_channels, "init", series.n_channels, "the batch")
    if len(start) != n_clusters:
        raise ValueError(f"init holds {len(start)} centres, but n_clusters is {n_clusters}")
    return start


class _WarpedSpace:
    """A batch as a `stepwise.Space`."""

    def __init__(self, batch: Ragged, window: int, n_threads: int | None) -> None:
        self.batch, self.window, self.n_threads = batch, window, n_threads
        self.n_items = len(batch)
        self.variance = float(np.mean([channel.var() for channel in batch.values.T]))

    def center_at(self, item: int) -> np.ndarray:
        return self.batch[item]

    def squared_distances(self, centers: Centers) -> np.ndarray:
        return squared_dtw(self.batch, as_ragged(centers), self.window, self.n_threads)

    def nearest(self, centers: Centers) -> tuple[np.ndarray, np.ndarray]:
        return nearest_series(self.batch, as_ragged(centers), self.window, self.n_threads)

    def average(self, centers: Centers, labels: np.ndarray) -> Centers:
        return move_barycentres(
            self.batch, centers, labels, self.window, _STEPS_PER_ITERATION, self.n_threads
        )
