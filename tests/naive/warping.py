"""Dynamic time warping and barycentre averaging, straight from their definitions."""

import numpy as np


def table(a, b, window=None):
    a, b = (np.asarray(x, float).reshape(len(x), -1) for x in (a, b))
    n, m = len(a), len(b)
    total = np.full((n + 1, m + 1), np.inf)
    total[0, 0] = 0
    costs = ((a[:, None] - b) ** 2).sum(axis=2)
    for i in range(n):
        for j in range(m):
            if window is None or min(m - n, 0) - window <= j - i <= max(m - n, 0) + window:
                best = min(total[i, j], total[i, j + 1], total[i + 1, j])
                total[i + 1, j + 1] = costs[i, j] + best
    return total


def dtw(a, b, window=None):
    return np.sqrt(table(a, b, window)[-1, -1])


def dtw_matrix(batch, other, window=None):
    return np.array([[dtw(a, b, window) for b in other] for a in batch])


def path(a, b, window=None):
    total = table(a, b, window)
    cells = [(len(a), len(b))]
    while cells[-1] != (1, 1):
        i, j = cells[-1]
        cells.append(min([(i - 1, j - 1), (i - 1, j), (i, j - 1)], key=total.__getitem__))
    return np.array(cells[::-1]) - 1


def barycentre_step(center, members, window=None):
    matched = [[] for _ in center]
    for series in members:
        for i, j in path(center, series, window):
            matched[i].append(series[j])
    return np.array([np.mean(frames, axis=0) for frames in matched])
