"""Running many restarts, a round at a time, and keeping the best."""

import time
import warnings
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from fastclust._runtime.checks import check_count
from fastclust._runtime.progress import progress_bar
from fastclust.cluster import rules
from fastclust.cluster.at_once import fit_at_once
from fastclust.cluster.checks import check_starts
from fastclust.cluster.problem import Problem, Run
from fastclust.cluster.results import KMeansResult, Profile, Restarts
from fastclust.cluster.spans import Span, Tally

#: Every restart's centres are kept while they fit in this many bytes.
CENTERS_BUDGET = 2**28
_ROUND_BYTES = 2**23


class Restartable(Protocol):
    """Rows in memory, on a cluster or in blocks."""

    n_rows: int
    n_columns: int
    dtype: np.dtype
    metric: str

    @property
    def n_threads(self) -> int: ...

    def run_span(
        self, k: int, init: Any, seed: int, restarts: range, advance: Callable[[int], object]
    ) -> Span:
        """Run some restarts, from a seeding method or from their own stack of starts."""

    def run(self, start: Any) -> Run: ...

    def labels(self, centers: np.ndarray) -> Any: ...

    def true_inertia(self, scaled: Any) -> Any: ...


def run_restarts(
    problem: Restartable,
    n_clusters: int,
    *,
    init: Any = "k-means++",
    n_init: int | str = "auto",
    seed: int = 0,
    progress: bool = False,
    keep_centers: bool = True,
    on_batch: Callable[[int, np.ndarray, np.ndarray], object] | None = None,
) -> KMeansResult:
    """Run K-means from many starts. Restart i depends only on `seed` and i.

    ``on_batch(first_index, centers, inertia)`` sees every restart, in order.
    """
    k, d = rules.check_clusters(n_clusters, problem.n_rows), problem.n_columns
    init, count = _check_init(problem, k, init, n_init)
    plain = type(problem) is Problem and not progress and not on_batch
    if plain and (result := fit_at_once(problem, k, init, count, seed)):  # type: ignore[arg-type]
        return result
    inertia, n_iter = np.empty(count), np.empty(count, np.int64)
    keep = keep_centers and count * k * d * problem.dtype.itemsize <= CENTERS_BUDGET
    size = count if keep else max(_ROUND_BYTES // (8 * k * d), 4 * problem.n_threads)
    least, tallies, seconds = None, [], 0.0
    with progress_bar(count, "restarts", progress) as bar:
        for first in range(0, count, size):
            part, began = slice(first, first + size), time.perf_counter()
            starts = init if isinstance(init, str) else init[part].copy()
            span = problem.run_span(k, starts, seed, range(count)[part], bar.update)
            seconds += time.perf_counter() - began
            inertia[part], n_iter[part] = problem.true_inertia(span.inertia), span.n_iter
            tallies.append(span.tally)
            i = int(span.inertia.argmin())
            if least is None or span.inertia[i] < least:
                least, best, centers = span.inertia[i], first + i, span.centers[i].copy()
                labels, n_found = span.labels, span.n_found
            if on_batch:
                on_batch(first, span.centers, inertia[part])

    tally = Tally.total(tallies).lasting(seconds)
    return KMeansResult(
        centers,
        problem.labels(centers) if labels is None else labels,
        float(inertia[best]),
        int(n_iter[best]),
        Restarts(span.centers if keep else None, inertia, n_iter),
        Profile(*tally[:3], 1 - tally.measured / tally.possible),
        n_found,
    )


def _check_init(problem: Restartable, k: int, init: Any, n_init: int | str) -> tuple[Any, int]:
    if isinstance(init, str):
        return init, rules.restart_count(init, n_init)
    starts = check_starts(init, problem.n_columns, problem.metric, problem.dtype)
    if starts.shape[1] != k:
        raise ValueError(f"init holds {starts.shape[1]} centres, but n_clusters is {k}")
    if n_init != "auto" and check_count(n_init, "n_init") != len(starts):
        message = f"n_init={n_init} is ignored: init holds the starts of {len(starts)} restart(s)"
        warnings.warn(message, RuntimeWarning, stacklevel=4)
    return starts, len(starts)
