"""Cheap ways to measure rows, whose distances to a centre are off by no more than a proven margin.

A screen measures `ROWS` rows against a panel of `WIDTH` centres at a time. Rows are picked by
index, so those that bounds rule out cost nothing. Each kind has a module with the same functions,
of which `tiled` borrows some from `direct`:

- ``new(kind, matrix, offset, scale, capacity, arena)``: room for `capacity` rows.
- ``pack(screen, matrix, (start, stop), buffer)`` packs rows: `Direct` and `Integer` under their own
  numbers, and the others, which may hold just a block, from row 0.
  It returns their summed squared size, which is NaN or beyond `TRUSTED` if any is not finite.
  `InPlace` packs nothing and returns 0; it measures such a row as beyond `TRUSTED`.
- ``place(screen, centers, slot, buffer)`` packs a centre whose exact value has been set.
- ``measure(screen, rows, centers, panel, buffer, later)``: `WIDTH` squares for each of `ROWS` rows.
- ``sizes_of(screen, row, largest_center)``: bounds on the norms of the tile that starts at `row`.
"""

from typing import Any

import numpy as np

from fastclust._runtime import simd
from fastclust._runtime.arena import HEAP, Arena, aligned, empty, zeros
from fastclust._runtime.jit import by_kind, inline, is_kind, shared
from fastclust._runtime.simd import WIDTH
from fastclust.cluster.matrix import new_exact
from fastclust.cluster.screens import (
    direct,
    folding,
    in_place,
    integer,
    lined_up,
    scattered,
    tiled,
    tiled_integer,
)
from fastclust.cluster.screens.direct import Direct
from fastclust.cluster.screens.fetching import MOST_AT_ONCE, Later, fetch_whole
from fastclust.cluster.screens.frame import (
    ACROSS,
    ROOM_FOR_TWO,
    ROWS,
    STACK,
    TRUSTED,
    TYPICAL,
    Centers,
    Frame,
    room_for,
)
from fastclust.cluster.screens.in_place import InPlace
from fastclust.cluster.screens.integer import Integer
from fastclust.cluster.screens.scattered import Scattered
from fastclust.cluster.screens.tiled import TiledDirect
from fastclust.cluster.screens.tiled_integer import TiledInteger

__all__ = [
    "ACROSS",
    "ROOM_FOR_TWO",
    "ROWS",
    "STACK",
    "TRUSTED",
    "TYPICAL",
    "Centers",
    "Direct",
    "Frame",
    "InPlace",
    "Integer",
    "Scattered",
    "TiledDirect",
    "TiledInteger",
]

Screen = Direct | InPlace | Integer | Scattered | TiledInteger

_MODULES: dict[type, Any] = {
    Direct: direct,
    InPlace: in_place,
    Integer: integer,
    Scattered: scattered,
    TiledDirect: direct,
    TiledInteger: tiled_integer,
}


def _each(name: str, instead: dict[type, Any]) -> Any:
    return by_kind({kind: instead.get(kind) or getattr(m, name) for kind, m in _MODULES.items()})


new_screen = _each("new", {TiledDirect: tiled.new})
pack = _each("pack", {TiledDirect: tiled.pack})
#: `pack` from row 0, for every kind that labels.
pack_block = _each("pack", {TiledDirect: tiled.pack, Integer: integer.pack_block})
place = _each("place", {})
measure = _each("measure", {})
sizes_of = _each("sizes_of", dict.fromkeys((TiledDirect, TiledInteger), integer.sizes_of))

#: ``line_up(screen, (queue, at), buffer)``: the `Columns` of the next `ACROSS` rows.
line_up = by_kind(
    dict.fromkeys((TiledDirect, TiledInteger), tiled.line_up)
    | {Direct: direct.line_up, Integer: lined_up.line_up}
)
#: ``measure_across(screen, first_row, columns, centers, slot)``: their squares, or scores, to two
#: pairs of centres.
measure_across = by_kind(
    dict.fromkeys((Direct, TiledDirect), direct.measure_across)
    | {Integer: lined_up.measure_across, TiledInteger: tiled_integer.score_four}
)
#: The same for one pair of centres.
pair_across = by_kind(
    dict.fromkeys((Direct, TiledDirect), direct.pair_across)
    | {Integer: lined_up.pair_across, TiledInteger: tiled_integer.score_pair}
)


def _measure_in_turn(
    screen: Screen, rows: Any, centers: Centers, panel: int, buffer: Any, later: Later
) -> Any:
    left = measure(screen, rows, centers, panel, buffer, later)
    return left, measure(screen, rows, centers, panel + 1, buffer, (later[0], 0))


#: `measure` for a panel and the next, unless `folding.all_folded`.
measure_two = by_kind(
    dict.fromkeys(_MODULES, _measure_in_turn)
    | {Scattered: scattered.measure_two}
    | ({Integer: integer.measure_two} if ROOM_FOR_TWO else {})
)


#: ``from_row(screen, matrix, row)``: the screen of a block packed, to its start, from `row` on.
from_row = by_kind(
    dict.fromkeys(_MODULES, lambda screen, _matrix, _row: screen)
    | {InPlace: lambda screen, _matrix, row: InPlace(screen.points[row:], screen.frame)}
    | {Scattered: scattered.from_row, TiledInteger: tiled_integer.from_row}
)


@inline
def words_of(screen: Screen) -> int:
    """The length of a packed centre, in units of four bytes."""
    d = screen.frame.n_columns
    if is_kind(screen, InPlace):
        return -(-d // WIDTH) * WIDTH
    if is_kind(screen, TiledInteger):
        return (d + 1) // 2 + 1
    return folding.room_for_words((d + 1) // 2) if is_kind(screen, Integer) else d


@shared
def _count_up(numbers: np.ndarray) -> None:
    for at in range(0, numbers.size, WIDTH):
        simd.store(numbers, at, simd.lane_numbers() + at)


@inline
def new_centers(screen: Screen, n_clusters: int, arena: Arena = HEAP) -> Centers:
    """Room for centres. The slots that pad the last panel are infinitely far away."""
    n_panels, d = -(-n_clusters // WIDTH), screen.frame.n_columns
    sparse = is_kind(screen, Scattered)
    centers = Centers(
        new_exact(n_clusters, d, sparse, arena),
        empty((n_clusters,), np.int64, arena),
        aligned((n_panels, words_of(screen), WIDTH), np.float32, arena),
        zeros((n_panels * WIDTH,), np.float32, arena),
        zeros((n_panels * WIDTH,), np.float32, arena),
        zeros((n_panels * WIDTH,), np.int32, arena),
        empty((n_panels * WIDTH,), np.int32, arena),
        integer.new_points(n_clusters, d if is_kind(screen, Integer) else 1, arena),
        zeros((n_clusters * sparse, -(-d // WIDTH)), np.uint16, arena),
    )
    centers.norms[n_clusters:] = np.inf
    _count_up(centers.counting)
    return centers


@inline
def largest_size(centers: Centers) -> float:
    sizes = simd.splat(np.float32(0))
    for slot in range(0, centers.sizes.size, WIDTH):
        sizes = simd.maximum(sizes, simd.load(centers.sizes, slot))
    return simd.greatest(sizes)


@inline
def _in_lanes(screen: Screen) -> bool:
    return screen.points.ndim == 3 or (is_kind(screen, Direct) and not ROOM_FOR_TWO)


@inline
def rows_at_once(screen: Screen, centers: Centers) -> int:
    """How many rows a sweep screens together."""
    lined = is_kind(screen, Integer) and folding.lines_up(screen.points, centers)
    return ACROSS if lined or _in_lanes(screen) else ROWS


@inline
def new_buffer(screen: Screen, arena: Arena = HEAP) -> np.ndarray:
    """The scratch space that one thread needs: a stack of vectors, then room for points."""
    n_points = WIDTH if is_kind(screen, Integer) else ACROSS if _in_lanes(screen) else 1
    room = n_points * room_for(screen.frame.n_columns) + STACK * is_kind(screen, Scattered)
    return aligned((STACK + room,), np.float32, arena)


def _prefetch_all(screen: Screen, queue: np.ndarray, at: int, end: int) -> None:
    fetch_whole(screen.points, queue, at, end)


def _prefetch_short(screen: Integer, queue: np.ndarray, at: int, end: int) -> None:
    if screen.points.shape[1] <= MOST_AT_ONCE:
        fetch_whole(screen.points, queue, at, end)


#: ``prefetch_points(screen, queue, at, end)``, for the rows that `measure` will not fetch itself.
prefetch_points = by_kind(
    dict.fromkeys(_MODULES, _prefetch_all)
    | {Integer: _prefetch_short, InPlace: lambda _screen, _queue, _at, _end: None}
)
