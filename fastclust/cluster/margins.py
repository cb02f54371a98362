"""From a screen's squared distances to what is certain about the true ones.

Rounding moves a point by at most `rounding` times its size, which is at least its norm. A centre's
size is at most the largest. Its norm is at most a row's size plus their distance, which is the
better bound for a small row. The screen's arithmetic adds the `Frame`'s other two errors. All
values are vectors over a tile of rows.
"""

from typing import Any, NamedTuple

import numpy as np

from fastclust._runtime import simd
from fastclust._runtime.jit import inline, is_kind
from fastclust.cluster.screens import TRUSTED, Integer, Screen, TiledInteger
from fastclust.cluster.screens.integer import STRETCH

#: Beyond every real distance, yet safe to add and subtract.
HUGE = 2.0**100
_UNDERFLOW = 2.0**-55
_SLACK = 2.0**-10  # the h of `well_apart`
_HEADROOM = 1.01  # for the rounding of sizes, and of the sums here


class Margins(NamedTuple):
    row_error: Any
    square_error: Any
    center_error: Any  # and so much more for each unit of distance:
    share: Any
    largest_center: Any
    coarse: bool  # the rounding is so large that sharpening its margin pays


@inline
def margins_for(screen: Screen, size: Any, largest_center: float, index_bits: int) -> Margins:
    """`index_bits` low bits of each square are given over to its slot."""
    frame, largest = screen.frame, np.float32(largest_center)
    rounding = np.float32(_HEADROOM * frame.rounding)
    relative = simd.splat(np.float32(frame.relative + ((1 << index_bits) + 8) * 2.0**-23))
    stretch = np.float32(STRETCH if is_kind(screen, Integer) else 1)  # a size over a norm, at most
    small = size * (2 * stretch) < largest
    return Margins(
        simd.select(size < TRUSTED, simd.fma(size, rounding, _UNDERFLOW), HUGE),
        size * (_HEADROOM * frame.cancellation) * size,
        simd.select(small, size * (stretch * rounding), largest * rounding),
        simd.select(small, relative + stretch * rounding, relative),
        largest,
        is_kind(screen, Integer) or is_kind(screen, TiledInteger),
    )


@inline
def _center_error(margins: Margins, distance: Any) -> Any:
    return simd.fma(distance, margins.share, margins.center_error)


@inline
def at_least(margins: Margins, square: Any) -> Any:
    """A lower bound on the distance to any centre that was screened at `square` or more."""
    distance = simd.sqrt(simd.minimum(simd.maximum(square - margins.square_error, 0), HUGE))
    return simd.fma(distance, 1 - margins.share, 0 - margins.center_error - margins.row_error)


@inline
def _from_packed_row(margins: Margins, square: Any) -> Any:
    distance = simd.sqrt(simd.maximum(square, 0) + margins.square_error)
    return simd.select(distance < TRUSTED, distance + _center_error(margins, distance), HUGE)


@inline
def at_most(margins: Margins, square: Any) -> Any:
    """An upper bound on the distance to a centre that was screened at `square`."""
    return _from_packed_row(margins, square) + margins.row_error


@inline
def well_apart(margins: Margins, near: Any, far: Any) -> Any:
    """A stricter test than ``at_most(near) < at_least(far)``, which takes no root.

    Each distance errs by a share of itself and a fixed part, and for any h > 0,
    ``(u + v)**2 <= (1 + h) u**2 + (1 + 1 / h) v**2``.
    """
    share, fixed = margins.share, 2 * (margins.center_error + margins.row_error)
    near = simd.maximum(near, 0) + margins.square_error
    growth = (1 + share) * (1 + share) * (1 + _SLACK)
    reach = simd.fma(fixed * (1 + 1 / _SLACK), fixed, near * growth)
    return (reach < (far - margins.square_error) * (1 - 2 * share)) & (reach < TRUSTED * TRUSTED)


@inline
def rival_limit(margins: Margins, square: Any) -> Any:
    """The square up to which other centres rival the one that was screened nearest, at `square`.

    The row's own error shifts its distances to two centres alike, but for a share that is at most
    their separation over their summed distances. That share is small in noisy, wide data.
    """
    error = margins.row_error
    if margins.coarse:
        lower = simd.maximum(at_least(margins, square), _UNDERFLOW)
        error *= simd.minimum(_HEADROOM * margins.largest_center / lower, 1)
    reach = _from_packed_row(margins, square) + 2 * (error + _UNDERFLOW)
    reach += _center_error(margins, 2 * (reach + margins.row_error))
    return simd.fma(reach, reach, margins.square_error)
