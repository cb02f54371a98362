"""Comparing numbers of clusters, and scoring a clustering against true labels."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fastclust import metrics
from fastclust._runtime.mapped import row_blocks, take_rows
from fastclust._runtime.progress import progress_bar
from fastclust.clustering import Fit, Fitter

SILHOUETTE_ROWS = 3000


class Candidate(NamedTuple):
    k: int
    inertia: float
    silhouette: float  # NaN where it is undefined, as for one cluster.


class Agreement(NamedTuple):
    """How well clusters match the true labels of the ``labelled`` items that have one."""

    information_gain: float
    entropy: float
    purity: float
    labelled: int


def choose_k(fitter: Fitter, ks: Sequence[int]) -> tuple[Fit, list[Candidate]]:
    """Fit every k to all the data, and keep the highest silhouette; of equals, the first."""
    best, best_score, candidates = None, -math.inf, []
    with progress_bar(len(ks), "comparing k", fitter.progress) as bar:
        for k in ks:
            fit = fitter.fit(k)
            score = sampled_silhouette(fit.features, fit.labels, fitter.random_state)
            candidates.append(Candidate(k, fit.inertia, score))
            if best is None or score > best_score:
                best, best_score = fit, -math.inf if math.isnan(score) else score
            bar.update()
    if best is None:
        raise ValueError("there is no k to compare")
    return best, candidates


def sampled_silhouette(features: np.ndarray, labels: np.ndarray, seed: int | None = None) -> float:
    """The mean silhouette within a sample of rows, which is the same for every call with a seed."""
    rows = sample_rows(len(labels), SILHOUETTE_ROWS, seed)
    _, own, sizes = np.unique(labels[rows], return_inverse=True, return_counts=True)
    if not 1 < len(sizes) < len(rows):
        return math.nan
    # scikit-learn's takes longer to import than this to run, and more memory than a streamed fit.
    sums, each = _summed_distances(centred(take_rows(features, rows)), own), np.arange(len(rows))
    within = sums[each, own] / np.maximum(sizes[own] - 1, 1)
    sums[each, own] = np.inf
    nearest = (sums / sizes).min(axis=1)
    larger = np.maximum(within, nearest)
    defined = (sizes[own] > 1) & (larger > 0)
    return float(((nearest - within)[defined] / larger[defined]).sum() / len(rows))


def _summed_distances(points: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """``(points, clusters)``: each point's total distance to the members of each cluster."""
    squares, sums = np.einsum("ij,ij->i", points, points), []
    for start, block in row_blocks(points, 128):
        apart = squares[start : start + len(block), None] + squares - 2 * (block @ points.T)
        np.fill_diagonal(apart[:, start:], 0)
        sums += [np.bincount(clusters, row) for row in np.sqrt(apart.clip(0))]
    return np.array(sums)


def sample_rows(n_rows: int, size: int, seed: int | None) -> np.ndarray:
    """Up to ``size`` distinct row numbers, in order."""
    return np.sort(np.random.default_rng(seed).choice(n_rows, min(size, n_rows), replace=False))


def centred(rows: np.ndarray) -> np.ndarray:
    """Rows about their mean and at most 1 in size, so that dot products lose nothing to offsets."""
    shifted = rows - rows.mean(axis=0, dtype=np.float64)
    shifted /= max(shifted.max(), -shifted.min()) or 1
    return shifted


def labelled_rows(truth: np.ndarray | None) -> np.ndarray:
    """The positions of the items that have a class. Regression targets are not classes."""
    if truth is None or truth.dtype.kind == "f":
        return np.zeros(0, np.intp)
    return np.flatnonzero(truth != "") if truth.dtype == object else np.arange(len(truth))


def agreement(truth: np.ndarray | None, clusters: np.ndarray) -> Agreement | None:
    rows = labelled_rows(truth)
    if truth is None or not len(rows):
        return None
    classes, found = truth[rows], clusters[rows]
    gain, purity = metrics.information_gain(classes, found), metrics.purity(classes, found)
    return Agreement(gain, metrics.entropy(classes), purity, len(rows))
