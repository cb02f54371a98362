"""Slow, obvious twins of the feature kernels."""

from fractions import Fraction
from itertools import groupby, pairwise

import mpmath
import numpy as np


def count_segments(samples):
    rises = [b > a for a, b in pairwise(samples) if a != b]
    return len(list(groupby(rises)))


def lagrange(x, y, points, digits=200):
    """The polynomial through (x, y) at `points`, in mpmath."""
    with mpmath.workdps(digits):
        x, y = [mpmath.mpf(float(v)) for v in x], [mpmath.mpf(float(v)) for v in y]
        scaled = [b / mpmath.fprod(a - c for c in x if c != a) for a, b in zip(x, y, strict=True)]

        def value(t):
            if t in x:
                return y[x.index(t)]
            terms = (w / (t - a) for w, a in zip(scaled, x, strict=True))
            return mpmath.fprod(t - a for a in x) * mpmath.fsum(terms)

        return np.array([float(value(mpmath.mpf(float(t)))) for t in points])


def least_squares(y, degree, points):
    """The normal equations on frames 0, 1, …, solved with 300 digits."""
    with mpmath.workdps(300):
        powers = mpmath.matrix([[i**k for k in range(degree + 1)] for i in range(len(y))])
        c = mpmath.lu_solve(powers.T * powers, powers.T * mpmath.matrix(y.tolist()))
        return np.array(
            [float(sum(a * mpmath.mpf(float(t)) ** k for k, a in enumerate(c))) for t in points]
        )


def stretch(batch, curve, length=60, interval=5):
    """`curve(samples, positions)` for every channel of every series."""
    rows = []
    for series in batch:
        series = np.asarray(series, float).reshape(len(series), -1)
        step = Fraction(len(series) - 1, length - 1)
        positions = np.array([float(tick * step) for tick in range(0, length, interval)])
        rows.append(np.concatenate([curve(channel, positions) for channel in series.T]))
    return np.array(rows)


def triangle(samples, positions):
    radius = max(1, positions[1] - positions[0])
    weights = np.maximum(0, 1 - np.abs(np.arange(len(samples)) - positions[:, None]) / radius)
    return weights @ samples / weights.sum(axis=1)
