"""Int16 products of `ACROSS` rows, each in a lane, with a few centres of an unfolded panel.

`rows` is their `Columns`, their number of words, and an `Ahead` or None. With `SLOW_PRODUCTS`, the
sums must start with the crosses of both the row and the centre.
"""

from types import NoneType
from typing import Any, NamedTuple

import numpy as np

from fastclust._runtime import simd
from fastclust._runtime.jit import by_kind, inline
from fastclust._runtime.simd import SLOW_PRODUCTS, WIDTH
from fastclust.cluster.screens.frame import Centers, across, first_word, in_lanes


class Ahead(NamedTuple):
    """What to fetch evenly, behind the arithmetic."""

    values: np.ndarray
    start: int
    step: int  # for each word


def _fetch_part(ahead: Ahead, t: int) -> None:
    simd.prefetch(ahead.values, ahead.start + t * ahead.step)


_fetch = by_kind({Ahead: _fetch_part, NoneType: lambda _ahead, _t: None})


@inline
def word_in_lanes(centers: Centers, at: int) -> Any:
    return simd.reinterpret(in_lanes(centers.panels, at), np.int32)


@inline
def _word(rows: Any, t: int) -> Any:
    _fetch(rows[2], t)
    return simd.reinterpret(across(rows[0], t), np.int32)


@inline
def _add_pair(x: Any, centers: Centers, at: int, sums: Any) -> tuple[Any, Any]:
    left = simd.pair_dot(x, word_in_lanes(centers, at), sums[0])
    return left, simd.pair_dot(x, word_in_lanes(centers, at + 1), sums[1])


@inline
def _cross(x: Any, y: Any, centers: Centers, at: int, total: Any) -> Any:
    even, odd = word_in_lanes(centers, at), word_in_lanes(centers, at + WIDTH)
    return simd.crossed_dot(x, y, even, odd, total)


@inline
def _cross_pair(x: Any, y: Any, centers: Centers, at: int, sums: Any) -> tuple[Any, Any]:
    return _cross(x, y, centers, at, sums[0]), _cross(x, y, centers, at + 1, sums[1])


@inline
def _add_four(rows: Any, centers: Centers, slot: int, t: int, sums: Any) -> Any:
    x, at = _word(rows, t), first_word(centers, slot) + t * WIDTH
    return _add_pair(x, centers, at, sums[0]), _add_pair(x, centers, at + 2, sums[1])


@inline
def dots_of_two(rows: Any, centers: Centers, slot: int, sums: Any) -> tuple[Any, Any]:
    crossed, first = rows[1] & -2 if SLOW_PRODUCTS else 0, first_word(centers, slot)
    for t in range(0, crossed, 2):
        sums = _cross_pair(_word(rows, t), _word(rows, t + 1), centers, first + t * WIDTH, sums)
    for t in range(crossed, rows[1]):
        sums = _add_pair(_word(rows, t), centers, first + t * WIDTH, sums)
    return sums


@inline
def dots_of_four(rows: Any, centers: Centers, slot: int, sums: Any) -> Any:
    """`sums` is two pairs."""
    crossed, first = rows[1] & -2 if SLOW_PRODUCTS else 0, first_word(centers, slot)
    for t in range(0, crossed, 2):
        x, y, at = _word(rows, t), _word(rows, t + 1), first + t * WIDTH
        sums = _cross_pair(x, y, centers, at, sums[0]), _cross_pair(x, y, centers, at + 2, sums[1])
    for t in range(crossed, rows[1]):
        sums = _add_four(rows, centers, slot, t, sums)
    return sums


@inline
def dots_of_eight(rows: Any, centers: Centers, slot: int, sums: Any) -> Any:
    """`dots_of_four` twice, uncrossed. Long rows leave the nearest cache, and this reads them once.

    `rows` and `sums` have an entry for each four.
    """
    (left, right), stride = sums, centers.panels.shape[1]
    for t in range(rows[0][1]):
        simd.prefetch(centers.panels, (slot // WIDTH * stride + t + 8) * WIDTH)
        left = _add_four(rows[0], centers, slot, t, left)
        right = _add_four(rows[1], centers, slot + 4, t, right)
    return left, right
