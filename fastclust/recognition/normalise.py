"""Taking the speaker and microphone out of a feature series, and adding its movement."""

import numpy as np

from fastclust._runtime.jit import frozen, kernel
from fastclust.ragged import Ragged

_LEAST_SPREAD = 1e-3


def half_normalise(series: Ragged, *, level: bool) -> Ragged:
    """``(x - mean / 2) / sqrt(std)`` for each channel of each series, in float32.

    A short recording's mean and spread come partly from the microphone and partly from the word,
    so half of each is removed. With ``level``, channel 0 is taken relative to its peak instead.
    """
    values = frozen(series.values.astype(np.float32, copy=False))
    normalised = np.empty_like(values)
    _half_normalise(values, frozen(series.offsets), level, normalised)
    return Ragged(normalised, series.offsets)


@kernel
def _half_normalise(values: np.ndarray, offsets: np.ndarray, level: bool, out: np.ndarray) -> None:
    for i in range(len(offsets) - 1):
        frames, normalised = values[offsets[i] : offsets[i + 1]], out[offsets[i] : offsets[i + 1]]
        for channel in range(values.shape[1]):
            total, squares, peak = 0.0, 0.0, -np.inf
            for t in range(len(frames)):
                value = np.float64(frames[t, channel])
                total, squares, peak = total + value, squares + value * value, max(peak, value)
            mean = total / len(frames)
            spread = np.sqrt(max(squares / len(frames) - mean * mean, 0.0))
            origin = peak if level and channel == 0 else mean / 2
            scale = 1 / np.sqrt(spread + _LEAST_SPREAD)
            for t in range(len(frames)):
                normalised[t, channel] = (frames[t, channel] - origin) * scale
