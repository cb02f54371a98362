"""Choosing where a clustering runs: here, on a cluster's workers, or block by block."""

import contextlib
from collections.abc import Iterator
from typing import Any

from fastclust._runtime.extras import check_client
from fastclust._runtime.threads import thread_count
from fastclust.cluster.blocks.source import lies_in_blocks, open_source
from fastclust.cluster.problem import Problem


@contextlib.contextmanager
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
) -> Iterator[Any]:
    """A `Problem` or its like, which frees what it holds elsewhere however the work ends."""
    if client is not None:
        check_client(client)
    if lies_in_blocks(X):
        from fastclust.cluster.blocks.problem import BlockProblem

        n_threads = thread_count(n_threads)
        with contextlib.closing(open_source(X, sample_weight, metric, n_threads, client)) as source:
            yield BlockProblem(source, metric, max_iter, tol, n_threads)
        return
    options: dict[str, Any] = dict(
        sample_weight=sample_weight, metric=metric, max_iter=max_iter, tol=tol, n_threads=n_threads
    )
    if client is None:
        yield Problem(X, n_clusters, **options)
    else:
        from fastclust.cluster.remote import RemoteProblem

        with contextlib.closing(RemoteProblem(X, n_clusters, client, **options)) as problem:
            yield problem
