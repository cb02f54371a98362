import numpy as np
import pytest

from fastclust._runtime import simd
from fastclust._runtime.jit import kernel
from fastclust._runtime.simd import WIDTH
from fastclust.cluster.margins import at_least, at_most, margins_for, well_apart
from fastclust.cluster.problem import Problem


@kernel
def _compare(screen, sizes, near, far, largest, out):
    for at in range(0, sizes.size, WIDTH):
        margins = margins_for(screen, simd.load(sizes, at), largest, 4)
        a, b = simd.load(near, at), simd.load(far, at)
        out[0, at // WIDTH] = simd.bits(well_apart(margins, a, b))
        out[1, at // WIDTH] = simd.bits(at_most(margins, a) < at_least(margins, b))


@pytest.mark.parametrize("d", [3, 40, 2000])
def test_squares_that_are_well_apart_have_bounds_that_do_not_meet(d):
    rng, n = np.random.default_rng(d), 2**16
    screen = Problem(rng.normal(size=(50, d))).rows.screen
    sizes = 2 ** rng.uniform(-60, 52, n)
    near = sizes**2 * 2 ** rng.uniform(-45, 10, n)
    far = near * (1 + 2 ** rng.uniform(-20, 8, n))
    out = np.empty((2, n // WIDTH), np.int64)
    _compare(screen, *np.float32([sizes, near, far]), 2.0**50, out)
    assert not (out[0] & ~out[1]).any()
    strict, loose = np.bitwise_count(out).sum(axis=1)
    assert loose / 2 < strict < loose
