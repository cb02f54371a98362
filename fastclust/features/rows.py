"""Filling one row of features per series, over threads."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastclust._runtime.jit import frozen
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
    """Run the kernel ``fill(values, offsets, out, *extra)`` over ranges of series; give `out`."""
    values, offsets = frozen(batch.values), frozen(batch.offsets)

    def work(start: int, stop: int) -> None:
        fill(values, offsets[start : stop + 1], out[start:stop], *extra)

    run_ranges(work, len(batch), n_threads, grain=series_per_task(batch))
    return out


def finish_rows(features: np.ndarray, batch: Ragged) -> np.ndarray:
    """Features worked out in float64, as one row per series in the batch's own type."""
    with np.errstate(over="ignore"):
        rows = features.reshape(len(batch), -1).astype(batch.values.dtype, copy=False)
    finite = np.isfinite(rows)
    if not finite.all():
        series = finite.all(axis=1).argmin()
        raise ValueError(f"the features of series {series} overflow {rows.dtype}")
    return rows
