"""Inertia from the clusters' sums, which saves a pass over the rows.

For any origin o, a cluster of n rows with centre c has

    sum |x - c|**2 = sum |x - o|**2 - (c - o) . (2 sum (x - o) - n (c - o)).

The first term, over all clusters, is the rows' spread. The second is what the centre explains.
"""

import numpy as np

from fastclust._runtime import simd
from fastclust._runtime.jit import inline, subroutine
from fastclust.cluster.matrix import LANES, add_carefully
from fastclust.cluster.state import Rows
from fastclust.cluster.sums import Sums, collect, mass_of, total_of

_LEAST_SHARE = 2.0**-7  # of the spread: so cancelling costs at most seven of 53 bits


@subroutine
def explained_by(rows: Rows, exact: np.ndarray, sums: Sums, slot: int) -> float:
    collect(sums, slot)
    d, scale = rows.matrix.n_columns, rows.matrix.scale
    n, explained = mass_of(sums, slot, d), simd.splat(0.0, LANES)
    for column in range(0, d, LANES):
        origin = simd.load_first(rows.screen.frame.offset, column, d - column, LANES)
        center = simd.load_first(exact, slot * exact.shape[1] + column, d - column, LANES)
        high, low = total_of(sums, slot, column)
        total, step = (simd.exact_fma(origin, -n, high) + low) * scale, (center - origin) * scale
        explained += simd.select(step != 0, step * (2 * total - n * step), 0)
    return simd.total(explained)


@inline
def inertia_left(spread: float, explained: np.ndarray) -> float:
    """The inertia, or -1 if too much cancels.

    It is summed in twice the precision, so that the same clusters in another order tie.
    """
    total, error = spread, 0.0
    for slot in range(explained.size):
        total, error = add_carefully(total, error, -explained[slot])
    return total + error if total >= spread * _LEAST_SHARE else -1.0
