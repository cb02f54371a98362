"""Filling one row of features per series, over threads."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastclust._runtime.jit import frozen, inline
from fastclust._runtime.simd import WIDTH, convert, load, load_first
from fastclust._runtime.threads import run_ranges
from fastclust.ragged import Ragged

MAX_FEATURE_VALUES = 2**32
_VALUES_PER_TASK = 2**19


def feature_array(batch: Ragged, n_points: int) -> np.ndarray:
    """Room for ``(series, channels, points)`` features."""
    if len(batch) * batch.n_channels * n_points > MAX_FEATURE_VALUES:
        raise ValueError(
            f"{len(batch):,} series × {batch.n_channels} channels × {n_points:,} points is more "
            f"than the limit of {MAX_FEATURE_VALUES:,} features; ask for fewer points"
        )
    return np.empty((len(batch), batch.n_channels, n_points))


def series_per_task(batch: Ragged) -> int:
    """How many series are worth handing to a thread."""
    return max(1, _VALUES_PER_TASK * len(batch) // batch.values.size)


def fill_rows(
    fill: Callable[..., None], batch: Ragged, out: np.ndarray, *extra: Any, n_threads: int | None
) -> np.ndarray:
    """Run the kernel ``fill(values, offsets, out, *extra)`` over ranges of series; give `out`.

    The kernel reads frames through `channels_at`. A single channel is passed as a 1-D array, and
    so gets code of its own, with no idle lanes.
    """
    values = frozen(batch.values.ravel() if batch.n_channels == 1 else batch.values)
    offsets = frozen(batch.offsets)

    def work(start: int, stop: int) -> None:
        fill(values, offsets[start : stop + 1], out[start:stop], *extra)

    run_ranges(work, len(batch), n_threads, grain=series_per_task(batch))
    return out


@inline
def channels_at(frames: np.ndarray, frame: int, first: int) -> Any:
    """One frame's channels from `first` on, as a vector of float64. Spare lanes are 0."""
    if frames.ndim == 1:
        return convert(load(frames, frame, 1), np.float64)
    n_channels = frames.shape[1]
    return convert(load_first(frames, frame * n_channels + first, n_channels - first), np.float64)


@inline
def zeros_for(frames: np.ndarray) -> Any:
    """Zeros in the lanes that `channels_at` gives."""
    return channels_at(frames, 0, 0) * 0.0


@inline
def put_channels(row: np.ndarray, first: int, vector: Any) -> None:
    """Write the lanes that stand for channels into `row`, which has one place per channel."""
    for lane in range(min(WIDTH, len(row) - first)):
        row[first + lane] = vector[lane]


def finish_rows(features: np.ndarray, batch: Ragged) -> np.ndarray:
    """Features worked out in float64, as one row per series in the batch's own type."""
    with np.errstate(over="ignore"):
        rows = features.reshape(len(batch), -1).astype(batch.values.dtype, copy=False)
    finite = np.isfinite(rows)
    if not finite.all():
        series = finite.all(axis=1).argmin()
        raise ValueError(f"the features of series {series} overflow {rows.dtype}")
    return rows
