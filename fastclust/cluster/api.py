"""K-means and its companions, as functions."""

from typing import Any

import numpy as np

from fastclust._runtime.threads import check_threads, thread_count
from fastclust.cluster.assigning import nearest_centers
from fastclust.cluster.blocks.source import is_dask_array, lies_in_blocks, open_source
from fastclust.cluster.checks import (
    as_centers,
    as_matrix,
    check_centers,
    check_weights,
    float_type,
    unit_length,
    weight_values,
)
from fastclust.cluster.distances import all_distances, own_squares
from fastclust.cluster.framing import exact_scale, scale_for_centers
from fastclust.cluster.matrix import Matrix, Sparse
from fastclust.cluster.narrowing import narrow_with
from fastclust.cluster.opening import open_problem
from fastclust.cluster.problem import true_inertia
from fastclust.cluster.restarts import run_restarts
from fastclust.cluster.results import KMeansResult
from fastclust.cluster.rules import RandomState, draw_seed, warn_if_few
lazy from fastclust.cluster.blocks.dask_array import sum_blocks


def kmeans(
    X: Any,
    n_clusters: int,
    *,
    init: Any = "k-means++",
    n_init: int | str = "auto",
    max_iter: int = 300,
    tol: float = 1e-4,
    sample_weight: Any = None,
    metric: str = "euclidean",
    random_state: RandomState = None,
    n_threads: int | None = None,
    progress: bool = False,
    client: Any = None,
) -> KMeansResult:
    """Cluster the rows of `X` by Lloyd's algorithm, exactly, and keep the best restart.

    Args:
        X: (rows, columns), dense or SciPy sparse. It is never modified. A Dask array is clustered
            where it lies, and gives lazy labels; a large memory-mapped array is streamed.
        n_clusters: How many centres to find.
        init: ``"k-means++"``, ``"random"``, one start (clusters, columns), or a stack of starts.
        n_init: The number of restarts. ``"auto"`` is 1 for k-means++ and 10 for random starts.
        max_iter: The most updates in one restart.
        tol: Stop when the centres' summed squared movement is at most this share of the columns'
            mean variance.
        sample_weight: A weight for each row.
        metric: ``"cosine"`` clusters directions; inertia is then the sum of 1 - cos.
        random_state: One seed gives the same bits for any number of threads.
        n_threads: By default, the cores that this process may use.
        progress: Show a bar over the restarts, on standard error.
        client: A ``distributed.Client`` whose workers run the restarts, or hold the Dask array.

    Returns:
        The best restart's `centers`, `labels`, `inertia` and `n_iter`; `restarts`, with those of
        every restart; and a `profile` of where the time went.
    """
    seed = draw_seed(random_state) if isinstance(init, str) else 0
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
        result = run_restarts(
            problem, n_clusters, init=init, n_init=n_init, seed=seed, progress=progress
        )
    warn_if_few(result.n_found, n_clusters)
    return result


def _fixed(
    centers: Any, n_columns: int, metric: str, given: Any = None
) -> tuple[np.ndarray, float]:
    """Checked centres and their peak. `given` is the type they had, if it has changed since."""
    values, peak = check_centers(centers, n_columns, "centers")
    if values.ndim != 2:
        raise ValueError(f"centers must be 2-D (clusters, columns), but has shape {values.shape}")
    if metric == "euclidean":
        return values, peak
    # Fitted centres are used as they are: rounding them again could change a label.
    lengths = np.sqrt(np.einsum("ij,ij->i", values, values, dtype=float))
    if np.abs(lengths - 1).max() <= 8 * np.finfo(values.dtype if given is None else given).eps:
        return values, 1.0
    return unit_length(values.astype(np.float64), "centers"), 1.0


def _against(
    X: Any, centers: Any, metric: str, n_threads: int | None
) -> tuple[Matrix, np.ndarray, Any]:
    """The rows and the centres, ready to be measured, and the type in which the centres came."""
    matrix, given = as_matrix(X, metric), as_centers(centers, "centers")
    if isinstance(matrix, Sparse):
        matrix, values = narrow_with(matrix, given, n_threads)
        values, peak = _fixed(values, matrix.n_columns, metric, given.dtype)
        scale = exact_scale(max(peak, matrix.peak))
    else:
        values, peak = _fixed(given, matrix.n_columns, metric)
        scale = scale_for_centers(peak)
    return matrix if scale == matrix.scale else matrix._replace(scale=scale), values, given.dtype


def assign(
    X: Any, centers: Any, *, metric: str = "euclidean", n_threads: int | None = None
) -> np.ndarray:
    """The index of each row's truly nearest centre; of equally near ones, the lowest."""
    n_threads = check_threads(n_threads)
    if lies_in_blocks(X):
        source = open_source(X, None, metric, thread_count(n_threads))
        values, peak = _fixed(centers, source.shape[1], metric)
        return source.labels(scale_for_centers(peak), values)
    matrix, values, _ = _against(X, centers, metric, n_threads)
    return nearest_centers(matrix, values, n_threads)


def inertia(
    X: Any,
    centers: Any,
    *,
    sample_weight: Any = None,
    metric: str = "euclidean",
    n_threads: int | None = None,
) -> float:
    """The weighted sum of each row's squared distance (or 1 - cos) to its nearest centre."""
    if is_dask_array(X):
        return sum_blocks(inertia, X, sample_weight, centers=centers, metric=metric, n_threads=1)
    n_threads = thread_count(n_threads)
    matrix, values, _ = _against(X, centers, metric, n_threads)
    if sample_weight is not None and not weight_values(sample_weight, matrix.n_rows).any():
        return 0.0  # Such as one block of a Dask array
    weights, exponent = check_weights(sample_weight, matrix.n_rows)
    squares = own_squares(matrix, values, nearest_centers(matrix, values, n_threads), n_threads)
    if weights.size:
        squares *= weights
    return float(true_inertia(squares.sum(), matrix.scale, exponent, metric))


def distances(
    X: Any, centers: Any, *, metric: str = "euclidean", n_threads: int | None = None
) -> np.ndarray:
    """The (rows, clusters) Euclidean distances, or 1 - cos."""
    if is_dask_array(X):
        chunks, options = (X.chunks[0], (len(centers),)), {"metric": metric, "n_threads": 1}
        meta = np.empty((0, 0), np.result_type(float_type(X.dtype), np.asarray(centers)))
        return X.rechunk({1: -1}).map_blocks(
            distances, centers=centers, **options, chunks=chunks, meta=meta
        )
    n_threads = thread_count(n_threads)
    matrix, values, given = _against(X, centers, metric, n_threads)
    found = all_distances(matrix, values, np.result_type(matrix.values, given), n_threads)
    if metric == "cosine":
        found *= found / 2
    return found
