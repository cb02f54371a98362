"""Fetching queued rows before they are measured.

Long rows are asked for a line at a time, among the arithmetic, since a burst gains nothing.
"""

import numpy as np

from fastclust._runtime import simd
from fastclust._runtime.jit import inline
from fastclust.cluster.screens.frame import ROWS

LINE = 16  # words
#: The longest rows to ask for all at once.
MOST_AT_ONCE = 32
#: So few words stay in a near cache.
CACHED_WORDS = 2**18

#: A queue, and where `ROWS` rows lie in it that are to be fetched; or any int32 array and 0.
Later = tuple[np.ndarray, int]


@inline
def later_rows(queue: np.ndarray, at: int, end: int) -> Later:
    """Those after the next, if they lie before `end`. A constant `end` of 0 leaves no code."""
    return queue, at + 2 * ROWS if end and at + 2 * ROWS < end else 0


@inline
def fetch_line(points: np.ndarray, later: Later, t: int, stop: int) -> int:
    """At word `t` of a loop that runs to `stop`. Returns the word at which to call again."""
    if not later[1] or points.shape[1] <= MOST_AT_ONCE:
        return stop
    rows = simd.load_each(later[0], later[1], ROWS)
    simd.prefetch_rows(points, rows, t)
    if t + LINE < stop:
        return t + LINE
    simd.prefetch_rows(points, rows, points.shape[1] - 1)
    return stop


@inline
def fetch_whole(points: np.ndarray, queue: np.ndarray, at: int, end: int) -> None:
    """The `later_rows`, unless they are very short."""
    n_words = points.shape[-1]
    if points.ndim == 2 and n_words > 4 and at + 3 * ROWS <= end:
        for i in range(ROWS):
            row = simd.load_each(queue, at + 2 * ROWS + i, 1)[0]
            simd.prefetch(points, row * n_words, n_words + 12)
