import itertools

import numpy as np

from fastclust._runtime.jit import kernel


def extremes(a, b, c):
    return min(a, b), max(a, b), min(a, b, c), max(c, 2, a)


def test_min_and_max_are_those_of_python():
    compiled = kernel(extremes)
    for kinds in [(int, int, int), (float, int, np.int32), (np.float32, float, float)]:
        for values in itertools.product([-3, 0, 2, 7], repeat=3):
            numbers = [kind(value) for kind, value in zip(kinds, values, strict=True)]
            assert compiled(*numbers) == extremes(*numbers)
    for numbers in itertools.product([np.nan, -np.inf, 1.5], repeat=3):
        np.testing.assert_equal(compiled(*numbers), extremes(*numbers))
