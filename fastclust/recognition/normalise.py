"""Taking the speaker and microphone out of a feature series, and adding its movement."""

from typing import NamedTuple

import numpy as np

from fastclust._runtime.jit import frozen, inline, kernel
from fastclust.ragged import Ragged

N_BLOCKS = 5
_LEAST_SPREAD = 1e-3


class Normalisation(NamedTuple):
    """``(x - mean_share * mean) / std ** spread_power``, for each channel of each series.

    A short recording's mean and spread come partly from the microphone and partly from the word,
    so only part of each is removed.
    """

    mean_share: float = 0.65
    spread_power: float = 0.4
    level: bool = False  # Channel 0 is a level, and is taken relative to its peak.
    reach: int = 6  # How many frames ahead and behind `add_context` looks.


def normalise(series: Ragged, rule: Normalisation) -> Ragged:
    """The normalised series, in float32."""
    values = frozen(series.values.astype(np.float32, copy=False))
    normalised = np.empty_like(values)
    _normalise(values, frozen(series.offsets), rule, normalised)
    return Ragged(normalised, series.offsets)


def add_context(series: Ragged, reach: int) -> Ragged:
    """Five blocks of channels: the values, two deltas, and the change ``reach`` frames each way."""
    blocks = np.empty((len(series.values), N_BLOCKS, series.n_channels), np.float32)
    _add_context(frozen(series.values), frozen(series.offsets), reach, blocks)
    return Ragged(blocks.reshape(len(blocks), N_BLOCKS * series.n_channels), series.offsets)


def with_deltas(features: Ragged, n_deltas: int) -> Ragged:
    """Only the values and the first deltas, out of what `add_context` gave."""
    n_columns = (1 + n_deltas) * features.n_channels // N_BLOCKS
    return Ragged(features.values[:, :n_columns], features.offsets)


@kernel
def _normalise(
    values: np.ndarray, offsets: np.ndarray, rule: Normalisation, out: np.ndarray
) -> None:
    for i in range(len(offsets) - 1):
        frames, normalised = values[offsets[i] : offsets[i + 1]], out[offsets[i] : offsets[i + 1]]
        for channel in range(values.shape[1]):
            total, squares, peak = 0.0, 0.0, -np.inf
            for t in range(len(frames)):
                value = np.float64(frames[t, channel])
                total, squares, peak = total + value, squares + value * value, max(peak, value)
            mean = total / len(frames)
            spread = np.sqrt(max(squares / len(frames) - mean * mean, 0.0))
            origin = peak if rule.level and channel == 0 else rule.mean_share * mean
            scale = (spread + _LEAST_SPREAD) ** -rule.spread_power
            for t in range(len(frames)):
                normalised[t, channel] = (frames[t, channel] - origin) * scale


@kernel
def _add_context(values: np.ndarray, offsets: np.ndarray, reach: int, out: np.ndarray) -> None:
    for i in range(len(offsets) - 1):
        frames, blocks = values[offsets[i] : offsets[i + 1]], out[offsets[i] : offsets[i + 1]]
        for t in range(len(frames)):
            ahead, behind = min(t + reach, len(frames) - 1), max(t - reach, 0)
            for channel in range(values.shape[1]):
                blocks[t, 0, channel] = frames[t, channel]
                blocks[t, 3, channel] = frames[ahead, channel] - frames[t, channel]
                blocks[t, 4, channel] = frames[behind, channel] - frames[t, channel]
        for block in range(2):
            _delta(blocks, block)


@inline
def _delta(blocks: np.ndarray, block: int) -> None:
    """Fill the next block with this one's least-squares slope over five frames."""
    last = len(blocks) - 1
    for t in range(len(blocks)):
        before, after = blocks[max(t - 1, 0), block], blocks[min(t + 1, last), block]
        earlier, later = blocks[max(t - 2, 0), block], blocks[min(t + 2, last), block]
        for channel in range(blocks.shape[2]):
            near, far = after[channel] - before[channel], later[channel] - earlier[channel]
            blocks[t, block + 1, channel] = (near + far + far) * np.float32(0.1)
