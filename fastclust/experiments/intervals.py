"""What a finer sampling interval buys, and what it costs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fastclust._runtime.checks import check_count
from fastclust._runtime.progress import progress_bar
from fastclust._runtime.threads import thread_count
from fastclust.cluster.api import assign
from fastclust.experiments.data import StudyData
from fastclust.experiments.runs import centers_of_runs, check_cluster_count, random_start_rows
from fastclust.experiments.timing import warm_best_of
from fastclust.features.stretch import stretch
from fastclust.metrics import information_gain
from fastclust.ragged import Ragged

INTERVALS = (1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 30)
_FEATURE_TIMING_SECONDS = 0.25  # Long enough for a second call: the first meets untouched memory.


@dataclass(frozen=True)
class IntervalRow:
    """One interval. The peer is SciPy's interpolator, then scikit-learn from the same starts.

    Times cover all runs; gains are the mean over runs, and `None` for unlabelled series.
    """

    interval: int
    n_features: int
    feature_seconds: float
    cluster_seconds: float
    information_gain: float | None
    information_gain_std: float | None
    peer_feature_seconds: float | None = None
    peer_cluster_seconds: float | None = None
    peer_information_gain: float | None = None


class _Pipeline(NamedTuple):
    """Series and an interval to features; features to the centres of every run."""

    features: Callable[..., np.ndarray]
    cluster: Callable[[np.ndarray], list[np.ndarray]]


def bench_intervals(
    data: StudyData,
    intervals: Sequence[int] = INTERVALS,
    *,
    k: int = 10,
    runs: int = 20,
    length: int = 60,
    peer: bool = True,
    seed: int = 0,
    n_threads: int | None = None,
    progress: bool = False,
    client: Any = None,
) -> list[IntervalRow]:
    """Stretch the training series at each interval, run K-means `runs` times, and time both."""
    intervals = [check_count(interval, "interval") for interval in intervals]
    check_cluster_count(k, len(data.train.series))
    starts = random_start_rows(len(data.train.series), k, check_count(runs, "runs"), seed)
    ours = _Pipeline(
        partial(stretch, length=length, n_threads=n_threads),
        lambda X: list(centers_of_runs(X, starts, n_threads, client)),
    )
    with progress_bar(len(intervals) * (1 + peer), "intervals", progress) as bar:
        rows = _sweep(ours, data, intervals, bar.update)
        if not peer:
            return rows
        # The peer goes last, since its idle OpenMP threads keep spinning for a while.
        import sklearn.cluster  # noqa: F401 (threadpoolctl limits only what is already loaded)
        from threadpoolctl import threadpool_limits

        theirs = _Pipeline(partial(stretch_with_scipy, length=length), partial(_sklearn, starts))
        with threadpool_limits(thread_count(n_threads)):
            peer_rows = _sweep(theirs, data, intervals, bar.update)
    return [
        replace(
            row,
            peer_feature_seconds=other.feature_seconds,
            peer_cluster_seconds=other.cluster_seconds,
            peer_information_gain=other.information_gain,
        )
        for row, other in zip(rows, peer_rows, strict=True)
    ]


def stretch_with_scipy(series: Ragged, *, length: int = 60, interval: int = 5) -> np.ndarray:
    """`stretch` by SciPy, used at its best: one interpolator for all series of one length."""
    from scipy.interpolate import FloaterHormannInterpolator

    ticks, lengths = np.arange(0, length, interval), series.lengths
    out = np.empty((len(series), series.n_channels, len(ticks)), series.values.dtype)
    for n in np.unique(lengths):
        members = np.flatnonzero(lengths == n)
        frames = series.values[series.offsets[members] + np.arange(n)[:, None]]
        curve = FloaterHormannInterpolator(np.arange(n), frames, d=min(3, n - 1))
        out[members] = curve(ticks * (n - 1) / max(length - 1, 1)).transpose(1, 2, 0)
    return out.reshape(len(series), -1)


def _sklearn(start_rows: np.ndarray, X: np.ndarray) -> list[np.ndarray]:
    from sklearn.cluster import KMeans

    return [KMeans(len(rows), init=X[rows]).fit(X).cluster_centers_ for rows in start_rows]


def _sweep(
    pipeline: _Pipeline, data: StudyData, intervals: Sequence[int], done: Callable[[], object]
) -> list[IntervalRow]:
    rows = []
    for interval in intervals:
        features = partial(pipeline.features, data.train.series, interval=interval)
        X, feature_seconds = warm_best_of(features, _FEATURE_TIMING_SECONDS)
        runs, cluster_seconds = warm_best_of(partial(pipeline.cluster, X))
        gains = np.array([information_gain(data.train.labels, assign(X, c)) for c in runs])
        mean, spread = (gains.mean(), gains.std()) if data.labelled else (None, None)
        rows.append(
            IntervalRow(interval, X.shape[1], feature_seconds, cluster_seconds, mean, spread)
        )
        done()
    return rows
