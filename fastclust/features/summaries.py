"""One number per channel: its average, or its count of rising and falling runs."""

import numpy as np

from fastclust._runtime.jit import kernel
from fastclust.features.rows import fill_rows, finish_rows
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
        start, stop = offsets[series], offsets[series + 1]
        for channel in range(values.shape[1]):
            total = 0.0
            for value in values[start:stop, channel]:
                total += value
            means[series, channel] = total / (stop - start)


@kernel
def _count_segments(values: np.ndarray, offsets: np.ndarray, counts: np.ndarray) -> None:
    for series in range(len(counts)):
        for channel in range(values.shape[1]):
            samples = values[offsets[series] : offsets[series + 1], channel]
            count = direction = 0
            for frame in range(1, len(samples)):
                before, now = samples[frame - 1], samples[frame]
                step = int(now > before) - int(now < before)
                count += (step != 0) & (step != direction)
                direction = step if step else direction
            counts[series, channel] = count
