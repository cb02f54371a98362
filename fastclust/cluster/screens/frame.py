"""What screens share: the frame ``(x - offset) * scale``, clipped to a box, and the centres.

Clipping points, or their squares, leaves lower bounds true; `margins` distrusts the upper bounds
that it may have touched.
"""

from typing import Any, NamedTuple

import numpy as np

from fastclust._runtime import simd
from fastclust._runtime.arena import Arena, copy_into, empty
from fastclust._runtime.jit import inline, subroutine
from fastclust._runtime.simd import NATIVE, REGISTERS, WIDTH
from fastclust.cluster.matrix import Matrix

ROWS = 8 if NATIVE >= 8 else 4
STACK = ROWS * WIDTH
#: The rows measured together where they lie across the lanes.
ACROSS = 2 * WIDTH
#: Whether the registers hold two panels' sums.
ROOM_FOR_TWO = REGISTERS >= 4 * ROWS

#: Where `scale` puts the largest sampled value, how far a point may lie and still be trusted,
#: and where it is clipped.
TYPICAL, TRUSTED, CLIP = 2.0**36, 2.0**48, 2.0**50
#: No value whose square is at most this needs clipping.
MOST = CLIP**2
#: The relative error of one float32 operation.
ROUNDING = 2.0**-24
_AHEAD = 1024  # values, for prefetching

#: Rows that lie across the lanes: an array, where each half starts, and the step to the next word.
Columns = tuple[np.ndarray, int, int, int]


class Frame(NamedTuple):
    offset: np.ndarray  # repeated for WIDTH rows, where they are short
    row_offset: np.ndarray  # the same values, in the type of the rows
    scale: float
    n_columns: int
    #: A packed point is within this share of its size from the true one.
    rounding: float
    #: A squared distance is off by at most this share of the row's squared size,
    cancellation: float
    #: and then the distance by at most this share of itself.
    relative: float


class Centers(NamedTuple):
    """Centres in slots, which put neighbours in the same panel."""

    exact: np.ndarray  # (clusters, padded columns) float64
    numbers: np.ndarray  # the caller's number for the centre in each slot
    panels: np.ndarray  # (panels, words, WIDTH) float32, whose bits `Integer` reads as int32
    sizes: np.ndarray
    norms: np.ndarray
    crosses: np.ndarray  # as in `Integer`
    counting: np.ndarray  # 0, 1, …, which fill the lanes faster from memory
    points: np.ndarray  # for `Integer`, the centres packed as its rows are
    filled: np.ndarray  # for `Scattered`, a bit for each value that is not 0 in its panel


@inline
def new_frame(
    matrix: Matrix, offset: np.ndarray, scale: float, errors: tuple[float, ...], arena: Arena
) -> Frame:
    row_offset = empty(offset.shape, matrix.values.dtype, arena)
    copy_into(row_offset, offset)
    return Frame(offset, row_offset, scale, matrix.n_columns, errors[0], errors[1], errors[2])


@inline
def product_errors(n_roundings: int) -> tuple[float, float]:
    """`cancellation` and `relative` for squares expanded as ``|x|**2 - 2 x.c + |c|**2``.

    Each rounding errs by a share of ``(|x| + |c|)**2``, at most ``8 |x|**2 + 2 |x - c|**2``.
    """
    return 8 * n_roundings * ROUNDING, 2 * n_roundings * ROUNDING


@inline
def room_for(n_columns: int) -> int:
    """Room in a buffer for one point, and for vectors that run past its end."""
    return (n_columns // WIDTH + 3) * WIDTH


@inline
def clip(values: Any) -> Any:
    """As float32 within the box. NaN stays."""
    return simd.maximum(-CLIP, simd.minimum(CLIP, simd.convert(values, np.float32)))


@subroutine
def clip_stored(out: np.ndarray, start: int, count: int) -> Any:
    """Clip values where they lie. Returns each lane's summed squares."""
    squares = simd.splat(np.float32(0))
    for i in range(0, count, WIDTH):
        point = clip(simd.load_first(out, start + i, count - i))
        simd.store_first(out, start + i, count - i, point)
        squares += point * point
    return squares


@inline
def reframe(
    values: Any,
    span: tuple[int, int],
    offset: Any,
    scale: float,
    out: Any,
    to: int,
    spare: int,
) -> Any:
    """Write a (start, count) of values in the frame, then zeros over up to `spare` more.

    The result's lanes sum to their squares.
    """
    (start, count), whole = span, span[1] & -ACROSS
    pairs = simd.splat(np.float32(0), ACROSS)
    for i in range(0, whole, ACROSS):
        simd.prefetch(values, start + i + _AHEAD, ACROSS)
        x = simd.load(values, start + i, ACROSS) - simd.load(offset, i, ACROSS)
        points = simd.convert(x * scale, np.float32)
        simd.store(out, to + i, points)
        pairs = simd.fma(points, points, pairs)
    squares = simd.fold(pairs)
    for i in range(whole, count + 1, WIDTH):
        last = simd.load_first(values, start + i, count - i) - simd.load_first(offset, i, count - i)
        point = simd.convert(last * scale, np.float32)
        simd.store_first(out, to + i, count - i + spare, point)
        squares = simd.fma(point, point, squares)
    return clip_stored(out, to, count) if simd.any_set(squares > MOST) else squares


@inline
def first_word(centers: Centers, slot: int) -> int:
    """Where a centre begins in an unfolded panel."""
    return slot // WIDTH * centers.panels.shape[1] * WIDTH + slot % WIDTH


@inline
def lay_across(point: np.ndarray, start: int, centers: Centers, slot: int) -> None:
    first = first_word(centers, slot)
    for t in range(centers.panels.shape[1]):
        simd.store(centers.panels, first + t * WIDTH, simd.load(point, start + t, 1))


@inline
def place_floats(frame: Frame, centers: Centers, slot: int, buffer: np.ndarray) -> float:
    """Put a centre in its panel as float32, and return its squared norm."""
    span = (slot * centers.exact.shape[1], frame.n_columns)
    squares = reframe(centers.exact, span, frame.offset, frame.scale, buffer, 0, WIDTH)
    lay_across(buffer, 0, centers, slot)
    return simd.total(squares)


@inline
def in_lanes(array: np.ndarray, at: int) -> Any:
    """One value, for each of `ACROSS` rows."""
    return simd.splat(simd.load(array, at, 1)[0], ACROSS)


@inline
def across(columns: Columns, t: int) -> Any:
    """Word `t` of `ACROSS` rows."""
    array, first, second, step = columns
    return simd.chain(simd.load(array, first + t * step), simd.load(array, second + t * step))


@inline
def summed_norms(screen: Any, rows: Any, centers: Centers, panel: int) -> Any:
    return simd.spread_rows(screen.norms, rows, 0) + simd.load(centers.norms, panel * WIDTH)
