"""The product of many series with one block of weights, on explicit vectors."""

import numpy as np

from fastclust._runtime.jit import frozen, kernel
from fastclust._runtime.simd import WIDTH, convert, fma, load, splat, spread, store

_CHANNELS = 4
_TILE = _CHANNELS * WIDTH


def pack(weights: np.ndarray) -> np.ndarray:
    """Weights ``(frames, points)`` as panels of one vector per frame, padded with zeros."""
    n_frames, n_points = weights.shape
    padded = np.zeros((n_frames, -(-n_points // WIDTH), WIDTH))
    padded.reshape(n_frames, -1)[:, :n_points] = weights
    return frozen(np.ascontiguousarray(padded.transpose(1, 0, 2)))


class Product:
    """Works out ``out[series, channel, point] = Σ values[frame, channel] * weight[frame, point]``.

    Each thread needs its own, since it holds scratch space.
    """

    def __init__(self, values: np.ndarray, offsets: np.ndarray, out: np.ndarray) -> None:
        n_channels = values.shape[1]
        # A tile that overhangs the last channel repeats it.
        channels = np.minimum(np.arange(n_channels + _CHANNELS), n_channels - 1)
        self._arrays = (
            frozen(values),
            frozen(offsets),
            channels,
            np.empty((_CHANNELS, WIDTH)),
            out,
        )

    def add(self, members: np.ndarray, panels: np.ndarray, frames: range, points: range) -> None:
        """Add the share of `frames` in `points`, for the series in `members`; frame 0 comes first."""
        _multiply(self._arrays, members, panels, frames.start, points.start, points.stop)


@kernel
def _multiply(
    arrays: tuple[np.ndarray, ...],
    members: np.ndarray,
    panels: np.ndarray,
    first_frame: int,
    first_point: int,
    stop_point: int,
) -> None:
    values, offsets, channels, tile, out = arrays
    n_channels = values.shape[1]
    for series in members:
        start = offsets[series] + first_frame
        for panel in range(len(panels)):
            weights, point = panels[panel], first_point + panel * WIDTH
            for channel in range(0, n_channels, _CHANNELS):
                columns = load(channels, channel, _CHANNELS)
                sums = splat(0.0, _TILE)
                for frame in range(len(weights)):
                    samples = spread(values, columns, (start + frame) * n_channels)
                    sums = fma(convert(samples, np.float64), load(weights, frame * WIDTH), sums)
                store(tile, 0, sums)
                for row in range(min(_CHANNELS, n_channels - channel)):
                    target = out[series, channel + row, point:stop_point]
                    for lane in range(min(WIDTH, len(target))):
                        target[lane] = tile[row, lane] + (target[lane] if first_frame else 0.0)
