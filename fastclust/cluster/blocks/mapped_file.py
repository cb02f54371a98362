"""Blocks read in turn from a memory-mapped array, and dropped from memory after each question."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from fastclust._runtime.mapped import row_blocks
from fastclust.cluster.blocks.block import Block
from fastclust.cluster.checks import check_shape, float_type, weight_values

_BLOCK_BYTES = 2**24
_MOST_BLOCK_ROWS = 2**18


class FileSource:
    def __init__(self, X: np.ndarray, weights: Any, metric: str, n_threads: int) -> None:
        self.shape, self.dtype = check_shape(X.shape), float_type(X.dtype)
        self._X, self._metric, self._n_threads = X, metric, n_threads
        self._weights = None if weights is None else weight_values(weights, len(X))

    def _blocks(self) -> Iterator[tuple[slice, Block]]:
        size = min(max(_BLOCK_BYTES // (self.shape[1] * self.dtype.itemsize), 1), _MOST_BLOCK_ROWS)
        for start, values in row_blocks(self._X, size):
            rows = slice(start, start + size)
            weights = None if self._weights is None else self._weights[rows]
            yield rows, Block(values, weights, start, self._metric, self._n_threads)

    def ask(
        self, question: Callable[..., Any], *args: Any, combine: Callable[[list[Any]], Any]
    ) -> Any:
        answers: list[Any] = []
        for _, block in self._blocks():
            answers = [combine([*answers, question(block, *args)])]
        return answers[0]

    def labels(self, scale: float, centers: np.ndarray) -> np.ndarray:
        labels = np.empty(self.shape[0], np.int32)
        for rows, block in self._blocks():
            labels[rows] = block.labels(scale, centers)
        return labels

    def close(self) -> None:
        """Nothing is held between questions."""
