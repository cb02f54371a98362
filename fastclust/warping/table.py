"""The DTW recurrence, for one query against a tile of series that lie across vector lanes.

``D[i, j] = |query[i] - series[j]|² + min(D[i - 1, j], D[i, j - 1], D[i - 1, j - 1])``

Four rows advance together, so that each frame of the tile is loaded once for all four and their
chains of dependent additions overlap. The same code serves a lone series, as a tile of one lane.
"""

from typing import Any, NamedTuple

import numpy as np

from fastclust._runtime.jit import by_kind, inline, subroutine
from fastclust._runtime.simd import WIDTH, fma, load, maximum, minimum, select, store

ROWS = 4
#: A window that no series reaches.
UNBOUNDED = 2**40


class Tile(NamedTuple):
    """Scratch space for `WIDTH` series, longest first."""

    frames: np.ndarray  # (longest, channels, lanes)
    lengths: np.ndarray  # (lanes,), in the type of the frames
    table: np.ndarray  # (cells, lanes); D[i, j] is cell i * pitch + j
    window: int
    pitch: int  # 0 keeps only the latest row


class Lone(NamedTuple):
    """A `Tile` of one lane."""

    frames: np.ndarray
    lengths: np.ndarray
    table: np.ndarray
    window: int
    pitch: int


AnyTile = Tile | Lone


def _read_wide(tile: AnyTile, array: np.ndarray, index: int) -> Any:
    return load(array, index * WIDTH)


def _read_lone(tile: AnyTile, array: np.ndarray, index: int) -> Any:
    return load(array, index, 1)


def _write_wide(tile: AnyTile, cell: int, value: Any) -> None:
    store(tile.table, cell * WIDTH, value)


def _write_lone(tile: AnyTile, cell: int, value: Any) -> None:
    store(tile.table, cell, value)


_read = by_kind({Tile: _read_wide, Lone: _read_lone})
_write = by_kind({Tile: _write_wide, Lone: _write_lone})


@inline
def band(n: int, m: int, window: int) -> tuple[int, int]:
    """The least and greatest ``j - i`` on a path between series of `n` and `m` frames."""
    return min(m - n, 0) - window, max(m - n, 0) + window


def path_pitch(n: int, shortest: int, longest: int, window: int) -> int:
    """A pitch at which every row of the table is kept, as tracing a path needs."""
    low, high = band(n, shortest, window)[0], band(n, longest, window)[1]
    return min(longest, high - low + 3 * ROWS)


@subroutine
def pack(tile: AnyTile, values: np.ndarray, offsets: np.ndarray, members: np.ndarray) -> None:
    """Lay the first `members` across the lanes. Spare lanes repeat the last member."""
    for lane in range(len(tile.lengths)):
        series = members[min(lane, len(members) - 1)]
        start, stop = offsets[series], offsets[series + 1]
        tile.lengths[lane] = stop - start
        for j in range(stop - start):
            for channel in range(values.shape[1]):
                tile.frames[j, channel, lane] = values[start + j, channel]


@inline
def squared_distance(tile: AnyTile, n: int, lane: int) -> float:
    """The table's last cell for one lane, once all `n` rows are filled."""
    return tile.table[(n - 1) * tile.pitch + int(tile.lengths[lane]) - 1, lane]


@subroutine
def fill_rows(tile: AnyTile, query: np.ndarray, start: int, stop: int) -> None:
    """Fill rows `start` (a multiple of `ROWS`) to `stop`, given the rows before them."""
    n, pitch = len(query), tile.pitch
    longest, shortest = int(tile.lengths[0]), int(tile.lengths[-1])
    # The bands of all lanes lie within low..high, and all of them cover inner_low..inner_high.
    low, inner_high = band(n, shortest, tile.window)
    inner_low, high = band(n, longest, tile.window)
    gaps = _read(tile, tile.lengths, 0) - n
    lows, highs = minimum(gaps, 0) - tile.window, maximum(gaps, 0) + tile.window
    zero = minimum(maximum(gaps, 0), 0)
    never = zero + np.inf

    for i in range(start, stop, ROWS):
        above = max(i - 1, 0) * pitch
        first, last = max(i + low, 0), min(i + ROWS + high, longest)
        for j in range(i + high if i else 0, last):
            _write(tile, above + j, never)
        corner = _read(tile, tile.table, above + first - 1) if first else never if i else zero
        d0 = d1 = d2 = d3 = never
        for j in range(first, last):
            c0, c1, c2, c3 = _costs(tile, query, i, j, zero)
            if j - i < inner_low + ROWS or j - i > inner_high:
                c0 = _within(lows, highs, j - i, c0)
                c1 = _within(lows, highs, j - i - 1, c1)
                c2 = _within(lows, highs, j - i - 2, c2)
                c3 = _within(lows, highs, j - i - 3, c3)
            up = _read(tile, tile.table, above + j)
            d0, corner = _cell(c0, d0, minimum(corner, up)), d0
            d1, corner = _cell(c1, d1, minimum(corner, d0)), d1
            d2, corner = _cell(c2, d2, minimum(corner, d1)), d2
            d3, corner = _cell(c3, d3, minimum(corner, d2)), up
            _write(tile, i * pitch + j, d0)
            if i + 1 < n:
                _write(tile, (i + 1) * pitch + j, d1)
            if i + 2 < n:
                _write(tile, (i + 2) * pitch + j, d2)
            if i + 3 < n:
                _write(tile, (i + 3) * pitch + j, d3)


@inline
def _cell(cost: Any, left: Any, above: Any) -> Any:
    return cost + minimum(left, above)


@inline
def _within(lows: Any, highs: Any, diagonal: int, cost: Any) -> Any:
    return select((lows <= diagonal) & (highs >= diagonal), cost, np.inf)


@inline
def _costs(tile: AnyTile, query: np.ndarray, i: int, j: int, zero: Any) -> tuple[Any, ...]:
    """Squared distances from frame `j` of each lane to query frames `i` to ``i + 3``."""
    final, channels = len(query) - 1, query.shape[1]
    i1, i2, i3 = min(i + 1, final), min(i + 2, final), min(i + 3, final)
    c0 = c1 = c2 = c3 = zero
    for channel in range(channels):
        x = _read(tile, tile.frames, j * channels + channel)
        c0 = _add_square(c0, x - query[np.uintp(i), channel])
        c1 = _add_square(c1, x - query[np.uintp(i1), channel])
        c2 = _add_square(c2, x - query[np.uintp(i2), channel])
        c3 = _add_square(c3, x - query[np.uintp(i3), channel])
    return c0, c1, c2, c3


@inline
def _add_square(total: Any, x: Any) -> Any:
    return fma(x, x, total)


@subroutine
def trace(tile: AnyTile, n: int, lane: int, path: np.ndarray) -> int:
    """Write one lane's best path into the end of `path`; give the row at which it starts.

    Ties prefer the diagonal.
    """
    table, pitch, m = tile.table, tile.pitch, int(tile.lengths[lane])
    low, high = band(n, m, tile.window)
    i, j, row = n - 1, m - 1, len(path) - 1
    while True:
        path[row, 0], path[row, 1] = i, j
        if i == 0 and j == 0:
            return row
        row -= 1
        if i == 0 or j == 0:
            i, j = max(i - 1, 0), max(j - 1, 0)
            continue
        cell = i * pitch + j
        corner = table[cell - pitch - 1, lane]
        up = table[cell - pitch, lane] if j - i < high else np.inf
        left = table[cell - 1, lane] if j - i > low else np.inf
        # Written so that a NaN in the table still leads back to the first cell.
        sideways = left < corner and left < up
        upwards = up < corner and not sideways
        i, j = i - (not sideways), j - (not upwards)
