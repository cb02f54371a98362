"""Dynamic time warping and barycentre averaging, straight from their definitions."""

import numpy as np
from scipy.spatial.distance import cdist


def table(a, b, window=None):
    a, b = (np.asarray(x, float).reshape(len(x), -1) for x in (a, b))
    n, m = len(a), len(b)
    total = np.full((n + 1, m + 1), np.inf)
    total[0, 0] = 0
    window = n + m if window is None else window
    for i in range(n):
        low, high = max(i + min(m - n, 0) - window, 0), i + max(m - n, 0) + window + 1
        for j, cost in enumerate(((a[i] - b[low:high]) ** 2).sum(axis=1), low):
            total[i + 1, j + 1] = cost + min(total[i, j], total[i, j + 1], total[i + 1, j])
    return total


def dtw(a, b, window=None):
    return np.sqrt(table(a, b, window)[-1, -1])


def dtw_matrix(batch, other, window=None):
    return np.array([[dtw(a, b, window) for b in other] for a in batch])


def all_pairs(batch):
    """`dtw_matrix` of a batch with itself, with each cell filled for every pair at once."""
    lengths = np.array([len(x) for x in batch])
    frames = [np.array([x[min(i, len(x) - 1)] for x in batch]) for i in range(lengths.max())]
    above = np.full((len(frames) + 1, len(batch), len(batch)), np.inf)
    above[0], ends = 0, np.empty_like(above[0])
    for i, left in enumerate(frames):
        total = np.full_like(above, np.inf)
        for j, right in enumerate(frames):
            best = np.minimum(np.minimum(above[j], above[j + 1]), total[j])
            total[j + 1] = cdist(left, right, "sqeuclidean") + best
        ends[lengths == i + 1] = total[lengths, :, np.arange(len(batch))].T[lengths == i + 1]
        above = total
    return np.sqrt(ends)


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
