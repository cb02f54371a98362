"""A grid chosen from the data, which covers each series from end to end."""

import math

import numpy as np

from fastclust._runtime.checks import check_count
from fastclust._runtime.jit import kernel
from fastclust._runtime.simd import WIDTH
from fastclust.features.rows import (
    channels_at,
    feature_array,
    fill_rows,
    finish_rows,
    put_channels,
    zeros_for,
)
from fastclust.features.summaries import average
from fastclust.ragged import Batch, Ragged, as_ragged

_FEATURE_BUDGET = 256
_LEAST_CAP = 16


def choose_points(batch: Batch) -> int:
    """A number of points per channel for `resample`.

    One per frame of all but the longest tenth of the series, up to 256 features in all or
    16 points per channel, whichever is more.
    """
    batch = as_ragged(batch)
    frames = int(np.quantile(batch.lengths, 0.9, method="higher"))
    return min(max(frames, 2), max(_FEATURE_BUDGET // batch.n_channels, _LEAST_CAP))


def resample(batch: Batch, points: int, *, n_threads: int | None = None) -> np.ndarray:
    """Read each series at `points` even steps from its first frame to its last.

    A shorter series is interpolated linearly. A longer one is averaged under a triangle that
    reaches from each point to its neighbours, so that every frame counts. Gives
    ``(n, channels * points)``, with all of channel 0's points first.
    """
    batch = as_ragged(batch)
    points = check_count(points, "points")
    if points == 1:
        return average(batch, n_threads=n_threads)
    out = feature_array(batch, points)
    read_linearly(batch, out, np.arange(float(points)), points - 1, 1, n_threads)
    return finish_rows(out, batch)


def read_linearly(
    batch: Ragged, out: np.ndarray, ticks: np.ndarray, span: int, reach: int, n_threads: int | None
) -> None:
    """Stretch each series over ``[0, span]`` and read it at `ticks`, through a triangle filter.

    The triangle reaches `reach` either way, and at least one frame: then it interpolates.
    """
    fill_rows(_triangle_filter, batch, out, ticks, float(span), float(reach), n_threads=n_threads)


@kernel
def _triangle_filter(
    values: np.ndarray,
    offsets: np.ndarray,
    out: np.ndarray,
    ticks: np.ndarray,
    span: float,
    reach: float,
) -> None:
    for series in range(len(out)):
        frames = values[offsets[series] : offsets[series + 1]]
        last = len(frames) - 1
        radius = max(1.0, reach * last / span)
        slope = 1.0 / radius
        for point in range(len(ticks)):
            centre = min(ticks[point] * last / span, last)
            low = math.ceil(max(centre - radius, 0.0))
            high = math.floor(min(centre + radius, last))
            for first in range(0, out.shape[1], WIDTH):
                # Summing differences from one sample keeps a constant exactly constant.
                base = channels_at(frames, int(centre), first)
                total, weights = zeros_for(frames), 0.0
                for frame in range(low, high + 1):
                    weight = 1.0 - abs(frame - centre) * slope
                    total = total + (channels_at(frames, frame, first) - base) * weight
                    weights += weight
                put_channels(out[series, :, point], first, base + total / weights)
