"""Hierarchical K-means (Arai and Barakbah, 2007): one last run from the consensus of many."""

import time
from typing import Any, NamedTuple

import numpy as np

from fastclust._runtime.checks import check_choice
from fastclust.cluster import rules
from fastclust.cluster.linkage import LINKAGES, PAIRWISE_LINKAGES
from fastclust.cluster.opening import open_problem
from fastclust.cluster.pool import CenterPool
from fastclust.cluster.problem import Problem, Run
from fastclust.cluster.refine import better, merged_start, refine_run
from fastclust.cluster.restarts import Restartable, run_restarts
from fastclust.cluster.results import Profile, Restarts

DEFAULT_RESTARTS = 5
#: The linkages that keep all pairs need half a gigabyte for this many clusters.
MAX_PAIRWISE_CLUSTERS = 4096


class StageSeconds(NamedTuple):
    """Wall time. Linkage includes reducing the pool, and the run from the consensus."""

    restarts: float
    linkage: float
    refinement: float


class HierarchicalResult(NamedTuple):
    """What `kmeans` gives, and how the consensus went. `n_iter` counts the last run only."""

    centers: np.ndarray
    labels: np.ndarray
    inertia: float
    n_iter: int
    restarts: Restarts
    profile: Profile
    n_found: int
    consensus_inertia: float
    reduced: bool
    seconds: StageSeconds


def hierarchical_kmeans(
    X: Any,
    n_clusters: int,
    *,
    n_init: int | str = "auto",
    linkage: str = "ward",
    refine: bool = True,
    init: Any = "k-means++",
    max_iter: int = 300,
    tol: float = 1e-4,
    sample_weight: Any = None,
    metric: str = "euclidean",
    random_state: rules.RandomState = None,
    n_threads: int | None = None,
    progress: bool = False,
    client: Any = None,
) -> HierarchicalResult:
    """Run K-means `n_init` times, merge all their centres into `n_clusters`, and run once more.

    The other arguments mean what they mean in `kmeans`, and the restarts are the ones it makes.

    Args:
        n_init: The number of restarts. ``"auto"`` is 5, or as many as `init` holds.
        linkage: ``"ward"``, ``"average"``, ``"centroid"``, ``"complete"`` or ``"single"``.
        refine: Keep the best restart if it beats the consensus, and go on to move the least
            useful centres to where the error is largest. With ``refine=False, init="random"``
            this is the published algorithm and nothing more.

    Returns:
        What `kmeans` returns; `consensus_inertia`, from before the refinement; `reduced`, which is
        true if the pooled centres were too many (over 2,048) for exact linkage and were first
        reduced to weighted representatives; and the `seconds` of each stage.
    """
    with open_problem(
        X,
        n_clusters,
        sample_weight=sample_weight,
        metric=metric,
        max_iter=max_iter,
        tol=tol,
        n_threads=n_threads,
        client=client,
    ) as problem:
        result = find_consensus(
            problem,
            n_clusters,
            init=init,
            n_init=DEFAULT_RESTARTS if isinstance(init, str) and n_init == "auto" else n_init,
            linkage=linkage,
            refine=refine,
            seed=rules.draw_seed(random_state),
            progress=progress,
        )
    rules.warn_if_few(result.n_found, n_clusters)
    return result


def find_consensus(
    problem: Restartable,
    n_clusters: int,
    *,
    init: Any,
    n_init: int | str,
    linkage: str,
    refine: bool,
    seed: int,
    progress: bool,
) -> HierarchicalResult:
    """`hierarchical_kmeans` on rows that are already packed."""
    k = rules.check_clusters(n_clusters, problem.n_rows)
    _check_linkage(linkage, k)
    pool = CenterPool(k, problem.n_threads)
    pooling = 0.0

    def collect(_first: int, centers: np.ndarray, _inertia: np.ndarray) -> None:
        nonlocal pooling
        pooling -= time.perf_counter()
        pool.add(centers)
        pooling += time.perf_counter()

    began = time.perf_counter()
    best = run_restarts(
        problem, k, init=init, n_init=n_init, seed=seed, progress=progress, on_batch=collect
    )
    restarted = time.perf_counter() - pooling
    run = consensus = problem.run(merged_start(problem.metric, *pool.points(), k, linkage))
    linked = time.perf_counter()
    if refine:
        run = better(Run(*best[:4], best.n_found), consensus)
        if isinstance(problem, Problem):  # Moving centres needs every row at hand.
            run = refine_run(problem, run, seed, progress)
    seconds = StageSeconds(restarted - began, linked - restarted, time.perf_counter() - linked)
    return HierarchicalResult(
        *run[:4], best.restarts, best.profile, run.n_found, consensus.inertia, pool.reduced, seconds
    )


def _check_linkage(linkage: str, n_clusters: int) -> None:
    check_choice(linkage, "linkage", LINKAGES)
    if linkage in PAIRWISE_LINKAGES and n_clusters > MAX_PAIRWISE_CLUSTERS:
        raise ValueError(
            f"linkage={linkage!r} keeps every pair of centres, and takes at most "
            f"{MAX_PAIRWISE_CLUSTERS} clusters; 'ward' and 'centroid' take any number"
        )
