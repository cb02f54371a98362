"""The product of many series with one block of weights, on explicit vectors."""

from typing import Any

import numpy as np

from fastclust._runtime.arena import aligned
from fastclust._runtime.jit import frozen, inline, kernel
from fastclust._runtime.simd import (
    WIDTH,
    convert,
    fma,
    load,
    load_each,
    load_first,
    prefetch,
    splat,
    spread_rows,
    store,
    store_first,
)

_CHANNELS = 4
_TILE = _CHANNELS * WIDTH
# Series of one length lie scattered in memory, so a later one is fetched during each one's sums.
_LOOKAHEAD = 2


def pack(weights: np.ndarray) -> np.ndarray:
    """Weights ``(frames, points)`` as panels of one vector per frame, padded with zeros."""
    n_frames, n_points = weights.shape
    padded = np.zeros((n_frames, -(-n_points // WIDTH), WIDTH))
    padded.reshape(n_frames, -1)[:, :n_points] = weights
    panels = aligned((padded.shape[1], n_frames, WIDTH), np.float64)
    panels[:] = padded.transpose(1, 0, 2)
    return frozen(panels)


class Product:
    """Works out ``out[series, channel, point] = Σ values[frame, channel] * weight[frame, point]``.

    Each thread needs its own, since it holds scratch space.
    """

    def __init__(self, values: np.ndarray, offsets: np.ndarray, out: np.ndarray) -> None:
        n_channels = values.shape[1]
        # A tile that overhangs the last channel repeats it.
        channels = np.minimum(np.arange(n_channels + _CHANNELS), n_channels - 1)
        self._arrays = (
            frozen(values).reshape(-1),
            frozen(offsets),
            channels,
            aligned((_CHANNELS, WIDTH), np.float64),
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
                columns = load_each(channels, channel, _CHANNELS)
                rows = min(_CHANNELS, n_channels - channel)
                sums = splat(0.0, _TILE)
                for frame in range(len(weights)):
                    samples = spread_rows(values, columns, (start + frame) * n_channels)
                    sums = fma(convert(samples, np.float64), load(weights, frame * WIDTH), sums)
                    prefetch(values, upcoming)
                    upcoming += rows
                store(tile, 0, sums)
                for row in range(rows):
                    prefetch(out, (later * n_channels + channel + row) * n_points + point)
                    place = (series * n_channels + channel + row) * n_points + point
                    _deposit(load(tile, row * WIDTH), out, place, stop_point - point, first_frame)


@inline
def _deposit(sums: Any, out: np.ndarray, place: int, count: int, first_frame: int) -> None:
    """Store `count` lanes, on top of the share of any frames before `first_frame`."""
    if first_frame:
        sums = sums + load_first(out, place, count)
    store_first(out, place, count, sums)
