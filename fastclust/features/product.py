"""The product of many series with one block of weights, on explicit vectors."""

import numpy as np

from fastclust._runtime.jit import frozen, inline, kernel
from fastclust._runtime.simd import WIDTH, convert, fma, load, prefetch, splat, spread, store

_CHANNELS = 4
_TILE = _CHANNELS * WIDTH
# Series of one length lie scattered in memory, so a later one is fetched during each one's sums.
_LOOKAHEAD = 2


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
        """Add the share of `frames` in `points` for each of `members`, starting from frame 0."""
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
    _, n_channels, n_points = out.shape
    for position, series in enumerate(members):
        later = members[min(position + _LOOKAHEAD, len(members) - 1)]
        start = offsets[series] + first_frame
        for panel in range(len(panels)):
            weights, point = panels[panel], first_point + panel * WIDTH
            upcoming = (offsets[later] + first_frame) * n_channels
            for channel in range(0, n_channels, _CHANNELS):
                columns = load(channels, channel, _CHANNELS)
                rows = min(_CHANNELS, n_channels - channel)
                sums = splat(0.0, _TILE)
                for frame in range(len(weights)):
                    samples = spread(values, columns, (start + frame) * n_channels)
                    sums = fma(convert(samples, np.float64), load(weights, frame * WIDTH), sums)
                    prefetch(values, upcoming)
                    upcoming += rows
                store(tile, 0, sums)
                for row in range(rows):
                    prefetch(out, (later * n_channels + channel + row) * n_points + point)
                    _deposit(
                        tile[row], out[series, channel + row, point:stop_point], first_frame > 0
                    )


@inline
def _deposit(sums: np.ndarray, target: np.ndarray, add: bool) -> None:
    for lane in range(min(WIDTH, len(target))):
        target[lane] = sums[lane] + (target[lane] if add else 0.0)
