"""Quick passes with which the door looks over arrays that it cannot trust yet."""

import numpy as np

from fastclust._runtime import simd
from fastclust._runtime.jit import frozen, kernel
from fastclust._runtime.simd import WIDTH


@kernel
def _peak(values: np.ndarray) -> float:
    peaks = nans = simd.convert(simd.splat(0.0), values.dtype.type)
    for at in range(0, values.size, WIDTH):
        sizes = simd.absolute(simd.load_first(values, at, values.size - at))
        peaks, nans = simd.maximum(peaks, sizes), simd.select(sizes != sizes, sizes, nans)
    return simd.greatest(peaks) + simd.total(nans)


def peak_of(values: np.ndarray) -> float:
    """The largest magnitude among floats, or NaN."""
    return _peak(frozen(values.ravel()))


@kernel
def longest_row(columns: np.ndarray, starts: np.ndarray, n_columns: int) -> int:
    """The most values in a CSR row, or -1 if the matrix is not canonical.

    It is if the rows take up all of `columns`, and each row's rise and are in range.
    """
    size, longest, falls = columns.size, 0, 0
    if starts[0] != 0 or starts[starts.size - 1] != size:
        return -1
    for row in range(starts.size - 1):
        start, stop = starts[row], starts[row + 1]
        if not start <= stop <= size:
            return -1
        if start < stop:
            if columns[start] < 0 or columns[stop - 1] >= n_columns:
                return -1
            longest = max(longest, stop - start)
            falls -= start > 0 and columns[start] <= columns[start - 1]
    for at in range(1, size, WIDTH):
        count = size - at
        fall = simd.load_first(columns, at, count) <= simd.load_first(columns, at - 1, count)
        falls += simd.count_bits(simd.bits(fall & (simd.lane_numbers() < min(count, WIDTH))))
    return -1 if falls else longest
