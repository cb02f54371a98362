"""What more restarts cost, and what they buy."""

import tracemalloc
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from fastclust._runtime.checks import check_choice, check_count
from fastclust._runtime.progress import progress_bar
from fastclust._runtime.threads import thread_count
from fastclust.cluster.api import kmeans
from fastclust.cluster.hierarchical import HierarchicalResult, hierarchical_kmeans
from fastclust.cluster.linkage import LINKAGES
from fastclust.experiments.runs import check_cluster_count
from fastclust.experiments.timing import timed, warm_best_of

COUNTS = (1, 10, 100, 1000, 10_000)
PEER_BUDGET = 5.0
#: Thread scaling is measured on at most this many of a row's restarts.
SCALING_RESTARTS = 200
#: Inertias that differ by less than this share count as one optimum.
SAME_OPTIMUM = 1e-9


@dataclass(frozen=True)
class RestartRow:
    """Hierarchical K-means with one count of restarts.

    `seconds` is the whole call. Its first part, `restarts_seconds`, is what `restarts_per_second`
    and the peer's time refer to, and holds seeding, assignment and update.
    `peak_memory_mb` is what the call allocates, beyond the data.
    """

    restarts: int
    seconds: float
    restarts_seconds: float
    seeding_seconds: float
    assignment_seconds: float
    update_seconds: float
    linkage_seconds: float
    refinement_seconds: float
    restarts_per_second: float
    peak_memory_mb: float
    threads: int
    thread_speedup: float
    skipped_share: float
    pool_reduced: bool
    distinct_optima: int
    worst_inertia: float
    median_inertia: float
    inertia_std: float
    best_inertia: float
    consensus_inertia: float
    refined_inertia: float
    peer_seconds: float | None = None
    peer_inertia: float | None = None
    peer_extrapolated: bool = False


def bench_restarts(
    X: np.ndarray,
    counts: Iterable[int] = COUNTS,
    *,
    k: int = 10,
    init: str = "k-means++",
    linkage: str = "ward",
    peer_budget: float = PEER_BUDGET,
    seed: int = 0,
    n_threads: int | None = None,
    progress: bool = False,
    client: Any = None,
) -> list[RestartRow]:
    """One record for each of `counts`, in rising order. Each run extends the one before.

    scikit-learn does as many restarts from its own starts. Where that would take more than
    `peer_budget` seconds its time is extrapolated, and with a budget of 0 it is left out.
    """
    counts = sorted({check_count(count, "a restart count") for count in counts})
    check_choice(linkage, "linkage", LINKAGES)
    check_cluster_count(k, len(X))
    threads = thread_count(n_threads)
    restart = partial(kmeans, X, k, init=init, random_state=seed)
    solve = partial(
        hierarchical_kmeans, X, k, init=init, linkage=linkage, random_state=seed, n_threads=threads
    )
    peer = _Peer(X, k, init, seed, threads, peer_budget)
    rows = []
    with progress_bar(len(counts), "restart counts", progress) as bar:
        for count in counts:
            call = partial(solve, n_init=count, progress=progress, client=client)
            # The total must come from the same warm call as its phases.
            (result, seconds), _ = warm_best_of(partial(timed, call))
            row = RestartRow(
                restarts=count,
                seconds=seconds,
                peak_memory_mb=_peak_mb(call),  # Tracing slows a call, so it gets its own.
                threads=threads,
                thread_speedup=_thread_speedup(restart, count, threads),
                **_phases(result),
                **_quality(result),
            )
            rows.append(row)
            bar.update()
    # The peer goes last, since its idle OpenMP threads keep spinning for a while.
    return [replace(row, **peer.measure(row.restarts)) for row in rows]


def _phases(result: HierarchicalResult) -> dict[str, Any]:
    profile, seconds = result.profile, result.seconds
    return {
        "restarts_seconds": seconds.restarts,
        "seeding_seconds": profile.seeding,
        "assignment_seconds": profile.assignment,
        "update_seconds": profile.update,
        "linkage_seconds": seconds.linkage,
        "refinement_seconds": seconds.refinement,
        "restarts_per_second": len(result.restarts.inertia) / seconds.restarts,
        "skipped_share": profile.skipped,
        "pool_reduced": result.reduced,
    }


def _quality(result: HierarchicalResult) -> dict[str, Any]:
    inertia = result.restarts.inertia
    return {
        "distinct_optima": count_optima(inertia),
        "worst_inertia": float(inertia.max()),
        "median_inertia": float(np.median(inertia)),
        "inertia_std": float(inertia.std()),
        "best_inertia": float(inertia.min()),
        "consensus_inertia": result.consensus_inertia,
        "refined_inertia": result.inertia,
    }


def count_optima(inertia: np.ndarray) -> int:
    """How many different solutions the restarts ended in, told apart by their inertia."""
    ordered = np.sort(inertia)
    return 1 + int(np.count_nonzero(np.diff(ordered) > SAME_OPTIMUM * ordered[1:]))


def _peak_mb(call: Callable[[], object]) -> float:
    """The most that `call` holds at once. Kernels do not allocate, so tracing sees all of it."""
    was_tracing = tracemalloc.is_tracing()
    tracemalloc.start()
    try:
        tracemalloc.reset_peak()
        before = tracemalloc.get_traced_memory()[0]
        call()
        return (tracemalloc.get_traced_memory()[1] - before) / 1e6
    finally:
        if not was_tracing:
            tracemalloc.stop()


def _thread_speedup(restart: Callable[..., object], count: int, threads: int) -> float:
    if threads == 1:
        return 1.0
    alone, together = (
        warm_best_of(partial(restart, n_init=min(count, SCALING_RESTARTS), n_threads=n))[1]
        for n in (1, threads)
    )
    return alone / together


@dataclass
class _Peer:
    """scikit-learn's K-means, asked for rising counts of restarts."""

    X: np.ndarray
    k: int
    init: str
    seed: int
    threads: int
    budget: float
    seconds_each: float = 0.0

    def measure(self, count: int) -> dict[str, Any]:
        if self.budget <= 0:
            return {}
        if not self.seconds_each:
            self._fit(1)  # The first fit of a process loads libraries.
            self._fit(1)
        if count > 1 and count * self.seconds_each > self.budget:
            return {"peer_seconds": count * self.seconds_each, "peer_extrapolated": True}
        inertia, seconds = self._fit(count)
        return {"peer_seconds": seconds, "peer_inertia": inertia}

    def _fit(self, count: int) -> tuple[float, float]:
        from sklearn.cluster import KMeans
        from threadpoolctl import threadpool_limits

        model = KMeans(self.k, init=self.init, n_init=count, random_state=self.seed)
        with threadpool_limits(self.threads):
            _, seconds = timed(partial(model.fit, self.X))
        self.seconds_each = seconds / count
        return float(model.inertia_), seconds
