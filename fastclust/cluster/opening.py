"""Choosing where a clustering runs: here, on a cluster's workers, or block by block."""

import contextlib
from collections.abc import Iterator
from typing import Any

from fastclust._runtime.extras import check_client
from fastclust._runtime.threads import thread_count
from fastclust.cluster.blocks.source import lies_in_blocks, open_source
from fastclust.cluster.problem import Problem
lazy from fastclust.cluster.blocks.problem import BlockProblem
lazy from fastclust.cluster.remote import RemoteProblem


def open_problem(
    X: Any,
    n_clusters: int,
    *,
    sample_weight: Any,
    metric: str,
    max_iter: int,
    tol: float,
    n_threads: int | None,
    client: Any,
) -> contextlib.AbstractContextManager[Any]:
    """A `Problem` or its like, which frees what it holds elsewhere however the work ends."""
    options = sample_weight, metric, max_iter, tol, n_threads
    if client is not None:
        check_client(client)
    if lies_in_blocks(X):
        return _open_blocks(X, client, *options)
    if client is None:
        return Problem(X, n_clusters, *options)
    return RemoteProblem(X, n_clusters, client, *options)


@contextlib.contextmanager
def _open_blocks(
    X: Any, client: Any, weights: Any, metric: str, max_iter: int, tol: float, n_threads: int | None
) -> Iterator[Any]:
    n_threads = thread_count(n_threads)
    with contextlib.closing(open_source(X, weights, metric, n_threads, client)) as source:
        yield BlockProblem(source, metric, max_iter, tol, n_threads)
