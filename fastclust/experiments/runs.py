"""Repeated K-means runs from random starts."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fastclust._runtime.checks import check_count
from fastclust.cluster.api import kmeans

_RUNS_AT_ONCE = 100


def check_cluster_count(k: int, n_rows: int) -> None:
    """Refuse more clusters than there are rows."""
    if check_count(k, "k") > n_rows:
        raise ValueError(f"k={k} is more than the {n_rows} records; choose a smaller one with -k")


def random_start_rows(n_rows: int, k: int, runs: int, seed: int) -> np.ndarray:
    """For each run, `k` different rows to start from: ``(runs, k)``."""
    rng = np.random.default_rng(seed)
    return np.array([rng.choice(n_rows, k, replace=False) for _ in range(runs)])


def centers_of_runs(
    X: np.ndarray, start_rows: np.ndarray, n_threads: int | None, client: Any = None
) -> Iterator[np.ndarray]:
    """The final centres of one K-means run from each set of starting rows."""
    for first in range(0, len(start_rows), _RUNS_AT_ONCE):
        starts = X[start_rows[first : first + _RUNS_AT_ONCE]]
        kept = kmeans(
            X, starts.shape[1], init=starts, n_threads=n_threads, client=client
        ).restarts.centers
        if kept is not None:
            yield from kept
        else:  # They were too large to keep together.
            yield from (kmeans(X, len(s), init=s, n_threads=n_threads).centers for s in starts)
