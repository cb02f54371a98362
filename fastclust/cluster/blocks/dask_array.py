"""Blocks that stay on the workers that hold a Dask array's chunks."""

import functools
from collections.abc import Callable
from typing import Any

import dask
import dask.array as da
import numpy as np

from fastclust.cluster.blocks.block import Block
from fastclust.cluster.checks import check_shape, float_type

_FAN_IN = 16


def _call(function: Callable[..., Any], *args: Any) -> Any:
    """A task that is new each time, and whose arguments Dask does not take apart."""
    return dask.delayed(function, pure=False)(*args)


class _Question:
    def __init__(self, question: Callable[..., Any], args: tuple[Any, ...]) -> None:
        self.question, self.args, self.__name__ = question, args, f"fastclust-{question.__name__}"

    def __call__(self, block: Block) -> Any:
        return self.question(block, *self.args)


def _labels(
    values: np.ndarray, first_row: int, metric: str, scale: float, centers: Any
) -> np.ndarray:
    return Block(values, None, first_row, metric).labels(scale, centers)


def sum_blocks(function: Callable[..., float], X: Any, weights: Any, **options: Any) -> float:
    """The sum of ``function(rows, sample_weight=weights, **options)`` over the blocks."""
    chunks = DaskSource(X, weights, "euclidean", None).chunks
    parts = [dask.delayed(function)(rows, sample_weight=w, **options) for rows, w, _, _ in chunks]
    return sum(dask.compute(*parts))


class DaskSource:
    """Each task uses one thread, so that a worker is as busy as it was set up to be."""

    def __init__(self, X: Any, weights: Any, metric: str, client: Any) -> None:
        self._client, self._metric = client, metric
        if np.isnan(X.shape).any():
            with dask.config.set({"scheduler": client} if client else {}):
                X = X.copy().compute_chunk_sizes()
        self.shape, self.dtype = check_shape(X.shape, most_rows=np.inf), float_type(X.dtype)
        X = X.rechunk({1: -1})
        sizes = np.array(X.chunks[0])
        weight_chunks = [None] * len(sizes)
        if weights is not None:
            weights = (
                da.broadcast_to(weights, X.shape[:1])
                if np.ndim(weights) == 0
                else da.asarray(weights)
            )
            if weights.shape != X.shape[:1]:
                raise ValueError(
                    f"sample_weight must have shape ({len(X)},), but has {weights.shape}"
                )
            weight_chunks = weights.rechunk(X.chunks[:1]).to_delayed()
        chunks = zip(
            X.to_delayed()[:, 0], weight_chunks, sizes.cumsum() - sizes, sizes, strict=True
        )
        self.chunks = [(rows, w, int(first), int(size)) for rows, w, first, size in chunks if size]

    @functools.cached_property
    def _blocks(self) -> tuple[Any, ...]:
        blocks = [_call(Block, rows, w, first, self._metric) for rows, w, first, _ in self.chunks]
        if self._client:
            return tuple(self._client.persist(blocks))
        return dask.persist(*blocks)

    def ask(
        self, question: Callable[..., Any], *args: Any, combine: Callable[[list[Any]], Any]
    ) -> Any:
        task = _Question(question, args)
        answers = [_call(task, block) for block in self._blocks]
        while len(answers) > _FAN_IN:
            answers = [
                _call(combine, answers[i : i + _FAN_IN]) for i in range(0, len(answers), _FAN_IN)
            ]
        return combine(list(dask.compute(*answers, scheduler=self._client, optimize_graph=False)))

    def labels(self, scale: float, centers: np.ndarray) -> Any:
        """A lazy array, which depends on the user's array and not on the blocks."""
        shared = dask.delayed(centers.copy(), pure=False)
        return da.concatenate(
            [
                da.from_delayed(
                    _call(_labels, rows, first, self._metric, scale, shared), (size,), np.int32
                )
                for rows, _, first, size in self.chunks
            ]
        )

    def close(self) -> None:
        # A traceback may keep references alive, so the cluster is told outright.
        for block in self.__dict__.pop("_blocks", ()):
            for value in block.dask.values():
                if hasattr(value, "release"):
                    value.release()
