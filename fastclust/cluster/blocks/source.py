"""Where blocks come from, and which inputs have them."""

import sys
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from fastclust._runtime.mapped import mapping_of
from fastclust.cluster.checks import check_metric
lazy from fastclust.cluster.blocks.dask_array import DaskSource
lazy from fastclust.cluster.blocks.mapped_file import FileSource

#: A memory-mapped array of more bytes than this is streamed from its file.
STREAM_BYTES = 200_000_000


class Source(Protocol):
    shape: tuple[int, int]
    dtype: np.dtype

    def ask(
        self, question: Callable[..., Any], *args: Any, combine: Callable[[list[Any]], Any]
    ) -> Any:
        """`combine` every block's answer, in order. It must take its own results as answers too."""

    def labels(self, scale: float, centers: np.ndarray) -> Any:
        """Every row's nearest centre."""

    def close(self) -> None:
        """Let go of whatever the blocks hold."""


def is_dask_array(X: Any) -> bool:
    return "dask.array" in sys.modules and isinstance(X, sys.modules["dask.array"].Array)


def is_streamed(X: Any) -> bool:
    return isinstance(X, np.ndarray) and X.nbytes > STREAM_BYTES and mapping_of(X) is not None


def lies_in_blocks(X: Any) -> bool:
    return is_streamed(X) if isinstance(X, np.ndarray) else is_dask_array(X)


def open_source(X: Any, weights: Any, metric: str, n_threads: int, client: Any = None) -> Source:
    check_metric(metric)
    if is_dask_array(X):
        return DaskSource(X, weights, metric, client)
    return FileSource(X, weights, metric, n_threads)
