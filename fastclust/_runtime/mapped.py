"""Passes over the rows of an array that may be mapped from a file larger than memory."""

import mmap
import tempfile
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

_BLOCK_VALUES = 1 << 19


def mapping_of(X: Any) -> mmap.mmap | None:
    """The shared file mapping behind an array, whose pages can be dropped and read again."""
    while isinstance(X, np.ndarray):
        if isinstance(X.base, mmap.mmap):
            return X.base if getattr(X, "mode", "c") != "c" else None
        X = X.base
    return None


def row_blocks(values: np.ndarray, size: int | None = None) -> Iterator[tuple[int, np.ndarray]]:
    """Each block of `size` rows, after the number of its first. Mapped pages go once it is used."""
    mapping = mapping_of(values)
    size = size or max(1, _BLOCK_VALUES // max(1, values[:1].size))
    for start in range(0, len(values), size):
        yield start, values[start : start + size]
        if mapping is not None and hasattr(mmap, "MADV_DONTNEED"):
            mapping.madvise(mmap.MADV_DONTNEED)


def take_rows(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """``values[rows]`` for rising `rows`. Plain indexing would keep the pages around each one."""
    parts = []
    for start, block in row_blocks(values):
        first, last = np.searchsorted(rows, [start, start + len(block)])
        parts.append(block[rows[first:last] - start])
    return np.concatenate(parts)


def map_to_file(function: Callable[[np.ndarray], np.ndarray], values: np.ndarray) -> np.ndarray:
    """`function` of each block of rows, joined in a temporary file that goes with the result."""
    with tempfile.TemporaryFile() as file:
        try:
            for _, block in row_blocks(values):
                found = function(block)
                file.write(found.tobytes())
            file.flush()
        except OSError as error:
            raise OSError(
                f"the temporary copy of the rows cannot be written to {tempfile.gettempdir()} "
                f"({error.strerror}); name another folder in TMPDIR"
            ) from None
        return np.memmap(file, found.dtype, "r").reshape(-1, *found.shape[1:])
