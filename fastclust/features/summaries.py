"""One number per channel: its average, or its count of rising and falling runs."""

import numpy as np

from fastclust._runtime.jit import kernel
from fastclust._runtime.simd import WIDTH, select
from fastclust.features.rows import channels_at, fill_rows, finish_rows, put_channels, zeros_for
from fastclust.ragged import Batch, as_ragged


def average(batch: Batch, *, n_threads: int | None = None) -> np.ndarray:
    """The mean of each channel of each series, ``(n, channels)``, summed in float64."""
    batch = as_ragged(batch)
    means = np.zeros((len(batch), batch.n_channels))
    fill_rows(_average, batch, means, n_threads=n_threads)
    for series in np.flatnonzero(np.isinf(means).any(axis=1)):  # The sum overflowed.
        means[series] = (batch[series] / len(batch[series])).sum(axis=0)
    return finish_rows(means, batch)


def count_segments(batch: Batch, *, n_threads: int | None = None) -> np.ndarray:
    """The number of rising and falling runs in each channel of each series, ``(n, channels)``.

    Equal neighbours neither start nor end a run: (1, 2, 2, 3, 1) has two, and a constant has none.
    """
    batch = as_ragged(batch)
    counts = np.zeros((len(batch), batch.n_channels), np.int64)
    return fill_rows(_count_segments, batch, counts, n_threads=n_threads)


@kernel
def _average(values: np.ndarray, offsets: np.ndarray, means: np.ndarray) -> None:
    for series in range(len(means)):
        frames = values[offsets[series] : offsets[series + 1]]
        for first in range(0, means.shape[1], WIDTH):
            total = zeros_for(frames)
            for frame in range(len(frames)):
                total = total + channels_at(frames, frame, first)
            put_channels(means[series], first, total / len(frames))


@kernel
def _count_segments(values: np.ndarray, offsets: np.ndarray, counts: np.ndarray) -> None:
    for series in range(len(counts)):
        frames = values[offsets[series] : offsets[series + 1]]
        rising, falling = zeros_for(frames) + 1.0, zeros_for(frames) - 1.0
        for first in range(0, counts.shape[1], WIDTH):
            count = direction = zeros_for(frames)
            before = channels_at(frames, 0, first)
            for frame in range(1, len(frames)):
                now = channels_at(frames, frame, first)
                step = select(now > before, rising, select(now < before, falling, direction))
                count = select(step != direction, count + 1.0, count)
                before, direction = now, step
            put_channels(counts[series], first, count)
