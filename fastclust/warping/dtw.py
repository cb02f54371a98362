"""Dynamic time warping between two series, and between all pairs of many."""

import math
from typing import Literal, overload

import numpy as np
from numpy.typing import ArrayLike

from fastclust._runtime.jit import frozen, inline, kernel
from fastclust.ragged import Batch, as_ragged
from fastclust.warping.checks import (
    check_channels,
    check_memory,
    check_window,
    in_float64,
    safe_exponent,
)
from fastclust.warping.screen import screened_squared_dtw
from fastclust.warping.table import ROWS, Lone, fill_rows, path_pitch, squared_distance, trace
from fastclust.warping.tiles import WORK_PER_TASK

_SMALLEST_SAFE_SQUARE = 1e-250


@overload
def dtw(
    a: ArrayLike, b: ArrayLike, *, window: int | None = None, return_path: Literal[False] = False
) -> float: ...
@overload
def dtw(
    a: ArrayLike, b: ArrayLike, *, window: int | None = None, return_path: Literal[True]
) -> tuple[float, np.ndarray]: ...
def dtw(
    a: ArrayLike, b: ArrayLike, *, window: int | None = None, return_path: bool = False
) -> float | tuple[float, np.ndarray]:
    """The root of the least summed squared distance between matched frames of `a` and `b`.

    Parameters
    ----------
    a, b : arrays (frames, channels) or (frames,)
        Lengths may differ.
    window : int, optional
        The Sakoe–Chiba radius. It is widened by the difference in length, so a path always exists.
    return_path : bool
        Give ``(distance, path)``, where each row of `path` is a frame of `a` and its match in
        `b`. This keeps every cell within the band; the distance alone keeps one row.
    """
    radius = check_window(window)
    if not _plainly_paired(a, b):
        a, b = as_ragged([a, b])
    a, b = _as_frames(a), _as_frames(b)
    square, path = _align(a, b, radius, return_path)
    distance = math.sqrt(square)
    # Every path visits every frame, so a missing value always shows in the result.
    if not _SMALLEST_SAFE_SQUARE < square < math.inf:
        pair = as_ragged([a, b])
        if exponent := safe_exponent(pair.values):
            a, b = map(frozen, in_float64(pair, exponent))
            square, path = _align(a, b, radius, return_path)
            distance = float(np.ldexp(math.sqrt(square), exponent))
    return distance if path is None else (distance, path)


def dtw_matrix(
    batch: Batch,
    other: Batch | None = None,
    *,
    window: int | None = None,
    n_threads: int | None = None,
) -> np.ndarray:
    """`dtw` from each series of `batch` (rows) to each of `other` (columns), or of `batch`.

    The result is float64, within a relative 1e-5 of `dtw`. One that would take more than half
    the memory is refused.
    """
    radius = check_window(window)
    rows = as_ragged(batch)
    columns = rows if other is None else as_ragged(other)
    check_channels(columns.n_channels, "other", rows.n_channels, "batch")
    check_memory(
        9 * len(rows) * len(columns),
        f"a {len(rows):,} x {len(columns):,} distance matrix",
        "cluster_series and dtw_kmeans need no matrix, or take a block of rows at a time "
        "with dtw_matrix(batch[start:stop], batch)",
    )
    exponent = safe_exponent(rows.values, columns.values)
    second = None if other is None else in_float64(columns, exponent)
    out = screened_squared_dtw(in_float64(rows, exponent), second, radius, n_threads)
    np.sqrt(out, out=out)
    return np.ldexp(out, exponent, out=out) if exponent else out


def _plainly_paired(a: ArrayLike, b: ArrayLike) -> bool:
    """Whether the pair can skip `as_ragged`, which costs more than aligning short series."""
    return (
        type(a) is np.ndarray
        and type(b) is np.ndarray
        and a.dtype.kind == b.dtype.kind == "f"
        and 0 < a.ndim == b.ndim < 3
        and a.shape[1:] == b.shape[1:]
        and a.size * b.size > 0
    )


def _as_frames(series: ArrayLike) -> np.ndarray:
    array = np.ascontiguousarray(series, np.float64)
    frames = array.reshape(len(array), -1)
    frames.setflags(write=False)
    return frames


def _align(
    a: np.ndarray, b: np.ndarray, window: int, with_path: bool
) -> tuple[float, np.ndarray | None]:
    n, m = len(a), len(b)
    pitch = path_pitch(n, m, m, window) if with_path else 0
    if with_path:
        what = f"the warping path between {n:,} and {m:,} frames"
        check_memory(8 * n * pitch, what, "give a narrower window, or ask only for the distance")
    scratch = np.empty((n * pitch + m + 1, 1))
    rows = ROWS * (1 + WORK_PER_TASK // b.size)  # Ctrl-C is seen between calls.
    for start in range(0, n, rows):
        square = _fill(a, b, scratch, window, pitch, start, min(start + rows, n))
    if not with_path:
        return square, None
    path = np.empty((n + m - 1, 2), np.intp)
    return square, path[_trace(n, b, scratch, window, pitch, path) :]


@inline
def _lone(b: np.ndarray, scratch: np.ndarray, window: int, pitch: int) -> Lone:
    """`b` as a tile. Made here, since a named tuple is slow to pass from Python."""
    scratch[0, 0] = len(b)
    return Lone(b, scratch[0], scratch[1:], window, pitch)


@kernel
def _fill(
    a: np.ndarray,
    b: np.ndarray,
    scratch: np.ndarray,
    window: int,
    pitch: int,
    start: int,
    stop: int,
) -> float:
    lone = _lone(b, scratch, window, pitch)
    fill_rows(lone, a, start, stop)
    return squared_distance(lone, len(a), 0)


@kernel
def _trace(
    n: int, b: np.ndarray, scratch: np.ndarray, window: int, pitch: int, path: np.ndarray
) -> int:
    return trace(_lone(b, scratch, window, pitch), n, 0, path)
