"""Lower the inertia of a K-means solution by moving whole centres.

Lloyd's algorithm cannot carry a centre across the data. A *relocation* does, in the manner of
Fritzke's breathing K-means: it splits the clusters with the largest error, lets them settle, and
takes away as many of the least useful centres. Relocations wander on from each other, better or
worse. After each pair the wanderer is *crossed* with the best solution so far, as in Fränti's
genetic algorithm, which keeps the regions where it did better and drops those where it did worse.
"""

from collections.abc import Callable

import numpy as np

from fastclust._runtime.progress import progress_bar
from fastclust.cluster.distances import own_squares
from fastclust.cluster.linkage import link
from fastclust.cluster.problem import Problem, Run
from fastclust.cluster.transfer import transfer_rows

_MAX_ROUNDS = 10
_PATIENCE = 4  # Rounds in a row without a gain
_GAIN = 1e-4  # The share of the inertia that counts as one
_MOST_MOVED = 8  # Centres in one relocation, or a tenth of them if that is more
_SETTLING_ITERATIONS = 30
_SPLIT_NOISE = 0.5  # Log-normal, so that a relocation that failed is not tried again as it was
_SPLIT_STEP = 0.25  # How far a new centre starts along the way from the old one to a row
_MAX_POLISHES = 3

_Shrink = Callable[[Problem, Run, int], np.ndarray]


def refine_run(problem: Problem, run: Run, seed: int, progress: bool = False) -> Run:
    """A run with as many centres as `run`, and an inertia that is no higher."""
    n_clusters, weights = len(run.centers), problem.weights
    spare_rows = (problem.n_rows if weights is None else np.count_nonzero(weights)) - n_clusters
    if n_clusters == 1 or spare_rows <= 0 or not 0 < run.inertia < np.inf:
        return run
    most_moved = min(max(_MOST_MOVED, n_clusters // 10), n_clusters, spare_rows)
    rng = np.random.default_rng(seed)
    best = wanderer = run
    idle_rounds = 0
    with progress_bar(_MAX_ROUNDS, "refining", progress) as bar:
        for _ in range(_MAX_ROUNDS):
            goal = best.inertia * (1 - _GAIN)
            for shrink in (_merge_closest, _drop_least_useful):
                n_moved = int(rng.integers(most_moved)) + 1
                wanderer = _relocate(problem, wanderer, n_moved, shrink, rng)
                best = better(best, wanderer)
            if wanderer.inertia > best.inertia * (1 + _GAIN) and spare_rows >= n_clusters:
                best = better(best, _cross(problem, best, wanderer))
            idle_rounds = 0 if best.inertia < goal else idle_rounds + 1
            if idle_rounds == _PATIENCE:
                break
            bar.update()
    return _polish(problem, best)


def better(holder: Run, challenger: Run) -> Run:
    """The run with the lower inertia; the holder keeps a tie."""
    return challenger if challenger.inertia < holder.inertia else holder


def merged_start(
    metric: str, centers: np.ndarray, weights: np.ndarray, k: int, linkage: str = "ward"
) -> np.ndarray:
    """A start of `k` centres: the means of the groups into which linkage merges `centers`."""
    means, groups = link(centers, weights, k, linkage)
    if metric == "cosine":
        for group in np.flatnonzero(~means.any(axis=1)):  # Opposite directions have no mean.
            means[group] = centers[groups == group][0]
    return means


def _weighted(problem: Problem, values: np.ndarray) -> np.ndarray:
    weights = problem.weights
    return values if weights is None else weights * values


def _relocate(
    problem: Problem, run: Run, n_moved: int, shrink: _Shrink, rng: np.random.Generator
) -> Run:
    start = np.concatenate([run.centers, _split_worst(problem, run, n_moved, rng)])
    grown = problem.run(start, max_iter=min(_SETTLING_ITERATIONS, problem.max_iter))
    return problem.run(shrink(problem, grown, len(run.centers)))


def _split_worst(problem: Problem, run: Run, n_split: int, rng: np.random.Generator) -> np.ndarray:
    """A second centre for each of the worst clusters, towards a row drawn by its error."""
    k, labels = len(run.centers), run.labels
    squares = own_squares(problem.rows.matrix, run.centers, labels, problem.n_threads)
    errors = _weighted(problem, squares)
    urgency = np.bincount(labels, errors, k) * rng.lognormal(0, _SPLIT_NOISE, k)
    worst = np.argsort(-urgency, kind="stable")[:n_split]
    worst = worst[urgency[worst] > 0]
    rows = np.empty(len(worst), np.intp)
    for i, cluster in enumerate(worst):
        members = np.flatnonzero(labels == cluster)
        running = errors[members].cumsum()
        rows[i] = members[running.searchsorted(rng.random() * running[-1])]
    old = run.centers[worst].astype(np.float64)
    return old + _SPLIT_STEP * (problem.take(rows) - old)


def _merge_closest(problem: Problem, run: Run, n_clusters: int) -> np.ndarray:
    """Shrink by Ward's rule, whose cost is exactly what a merge adds to the inertia."""
    masses = np.bincount(run.labels, problem.weights, len(run.centers))
    # An empty cluster merges first, and for nothing.
    shares = np.maximum(masses / masses.max(), 1e-30)
    return merged_start(problem.metric, run.centers, shares, n_clusters)


def _drop_least_useful(problem: Problem, run: Run, n_clusters: int) -> np.ndarray:
    """Shrink by dropping the centres whose rows lose least by going to their second nearest."""
    centers = run.centers.astype(np.float64)
    labels, first, second = problem.nearest_two(run.centers)
    use = np.bincount(labels, _weighted(problem, second - first), len(centers))
    kept = np.arange(len(centers))
    while len(kept) > n_clusters:
        dropped = kept[use[kept].argmin()]
        kept = kept[kept != dropped]
        # Two close centres each look useless only while the other stays.
        neighbour = kept[np.square(centers[kept] - centers[dropped]).sum(axis=1).argmin()]
        use[neighbour] = np.inf
    return centers[kept]


def _cross(problem: Problem, one: Run, other: Run) -> Run:
    """Share the rows among the centres of both runs, then merge back to as many as one has."""
    both = problem.run(np.concatenate([one.centers, other.centers]), max_iter=1)
    return problem.run(_merge_closest(problem, both, len(one.centers)))


def _polish(problem: Problem, run: Run) -> Run:
    """Run until no label changes, then go on from there with single-row transfers."""
    run = better(run, problem.run(run.centers, tol=0.0))
    for _ in range(_MAX_POLISHES):
        start = transfer_rows(problem, run.centers)
        if start is None or (polished := problem.run(start, tol=0.0)).inertia >= run.inertia:
            break
        run = polished
    return run
