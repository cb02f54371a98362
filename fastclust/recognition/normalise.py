"""Taking the speaker and microphone out of a feature series, and adding its movement."""

from typing import NamedTuple

import numpy as np

from fastclust._runtime.jit import frozen, inline, kernel
from fastclust._runtime.simd import WIDTH, load_first, store_first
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
    features = blocks.reshape(len(blocks), N_BLOCKS * series.n_channels)
    return Ragged.unchecked(features, series.offsets)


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
    d = values.shape[1]
    for i in range(len(offsets) - 1):
        first, last = offsets[i], offsets[i + 1] - 1
        for channel in range(0, d, WIDTH):
            count = d - channel
            for t in range(first, last + 1):
                now = load_first(values, t * d + channel, count)
                ahead = load_first(values, min(t + reach, last) * d + channel, count)
                behind = load_first(values, max(t - reach, first) * d + channel, count)
                at = t * N_BLOCKS * d + channel
                store_first(out, at, count, now)
                store_first(out, at + 3 * d, count, ahead - now)
                store_first(out, at + 4 * d, count, behind - now)
            for block in range(2):
                _delta(out, first, last, block * d + channel, count)


@inline
def _delta(blocks: np.ndarray, first: int, last: int, column: int, count: int) -> None:
    """Put the least-squares slope over five frames of some columns into the next block."""
    d = blocks.shape[2]
    step = N_BLOCKS * d
    for t in range(first, last + 1):
        before = load_first(blocks, max(t - 1, first) * step + column, count)
        after = load_first(blocks, min(t + 1, last) * step + column, count)
        earlier = load_first(blocks, max(t - 2, first) * step + column, count)
        later = load_first(blocks, min(t + 2, last) * step + column, count)
        near, far = after - before, later - earlier
        store_first(blocks, t * step + column + d, count, (near + far + far) * np.float32(0.1))
