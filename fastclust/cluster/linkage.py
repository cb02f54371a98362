"""Agglomerative clustering of weighted points, stopped at a given number of groups.

One loop serves all five linkages: Müllner's generic algorithm (arXiv:1109.2378), in which each
group remembers its nearest later group and looks again only when that matters. Counting merges,
where a cut at some height would not, gives exactly the groups asked for under ties and under
centroid linkage's inversions.
"""

from typing import NamedTuple

import numpy as np

from fastclust._runtime.jit import inline, kernel, subroutine
from fastclust.cluster.columnwise import as_columns, move_towards, squared_distances

LINKAGES = ("ward", "average", "centroid", "complete", "single")
_WARD, _AVERAGE, _CENTROID, _COMPLETE, _SINGLE = range(len(LINKAGES))

#: The linkages that are no function of two means, and so keep a table of all pairs.
PAIRWISE_LINKAGES = ("average", "complete", "single")

_UNKNOWN = -1
_WORK_PER_CALL = 1 << 26  # Values read between two chances for Ctrl-C.


class _Groups(NamedTuple):
    """Group ``i`` starts as point ``i``. A merge keeps the later index of the two."""

    means: np.ndarray  # (d, n)
    weights: np.ndarray  # 0 once merged away
    pairs: np.ndarray  # (n, n) linkage distances, or (0, 0) where the means give them
    partner: np.ndarray  # The nearest later group, or _UNKNOWN
    cost: np.ndarray  # The distance to the partner; a lower bound while that is unknown
    parent: np.ndarray
    distances: np.ndarray  # Scratch: from one group to the others


def link(
    points: np.ndarray, weights: np.ndarray, n_groups: int, linkage: str = "ward"
) -> tuple[np.ndarray, np.ndarray]:
    """Merge `points` ``(n, d)`` into `n_groups`; give the groups' means and each point's group.

    A point of weight ``w > 0`` counts as ``w`` copies of itself. Ward and centroid linkage need
    memory in proportion to ``n``, the others to its square.
    """
    n, d = points.shape
    n_paired = n if linkage in PAIRWISE_LINKAGES else 0
    exponent = np.frexp(np.abs(points).max())[1]  # Scaled to about 1, squares stay in range.
    groups = _Groups(
        means=np.ldexp(as_columns(points), -exponent),
        weights=np.array(weights, dtype=np.float64),
        pairs=np.empty((n_paired, n_paired)),
        partner=np.full(n, _UNKNOWN),
        cost=np.zeros(n),
        parent=np.arange(n),
        distances=np.empty(n),
    )
    steps = 1 + _WORK_PER_CALL // (n * d)
    for start in range(0, n_paired, steps):
        _fill_pairs(groups, start, min(start + steps, n))
    merges = n - n_groups
    while merges > 0:
        merges -= _agglomerate(groups, LINKAGES.index(linkage), merges, steps)

    roots = groups.parent
    while not np.array_equal(above := roots[roots], roots):
        roots = above
    survivors = np.flatnonzero(groups.weights)
    return np.ldexp(groups.means.T[survivors], exponent, order="C"), np.searchsorted(
        survivors, roots
    )


@kernel
def _fill_pairs(groups: _Groups, start: int, stop: int) -> None:
    pairs = groups.pairs
    for i in range(start, stop):
        squared_distances(groups.means[:, i], groups.means, i, pairs[i])
        for j in range(i, len(pairs)):
            pairs[i, j] = pairs[j, i] = np.sqrt(pairs[i, j])


@kernel
def _agglomerate(groups: _Groups, linkage: int, max_merges: int, max_steps: int) -> int:
    """Merge the closest pair again and again, within both limits; give the number of merges."""
    merges = 0
    for _ in range(max_steps):
        i = _cheapest(groups)
        j = groups.partner[i]
        if j == _UNKNOWN:
            _find_partner(groups, linkage, i)
            continue
        _merge(groups, linkage, i, j)
        _review_partners(groups, linkage, i, j)
        merges += 1
        if merges == max_merges:
            break
    return merges


@inline
def _cheapest(groups: _Groups) -> int:
    """The living group with the least cost. The last always lives, and has no later partner."""
    cheapest, least = _UNKNOWN, np.inf
    for i in range(len(groups.cost) - 1):
        if groups.weights[i] > 0 and (cheapest == _UNKNOWN or groups.cost[i] < least):
            cheapest, least = i, groups.cost[i]
    return cheapest


@subroutine
def _measure_from(groups: _Groups, linkage: int, i: int, first: int) -> None:
    """Fill ``distances[first:]`` with values that rank as the linkage distances from `i` do."""
    distances, weights = groups.distances, groups.weights
    if len(groups.pairs):
        for j in range(first, len(distances)):
            distances[j] = groups.pairs[i, j]
        return
    squared_distances(groups.means[:, i], groups.means, first, distances)
    if linkage == _WARD:
        for j in range(first, len(distances)):
            distances[j] *= weights[j] * (weights[i] / (weights[i] + weights[j]))


@inline
def _find_partner(groups: _Groups, linkage: int, i: int) -> None:
    _measure_from(groups, linkage, i, i)
    distances = groups.distances
    partner, cost = _UNKNOWN, np.inf
    for j in range(i + 1, len(distances)):
        if groups.weights[j] > 0 and (partner == _UNKNOWN or distances[j] < cost):
            partner, cost = j, distances[j]
    groups.partner[i], groups.cost[i] = partner, cost


@inline
def _merge(groups: _Groups, linkage: int, i: int, j: int) -> None:
    """Move group `i` into group `j`, with the Lance–Williams update of the table of pairs."""
    pairs, weights = groups.pairs, groups.weights
    share = weights[i] / (weights[i] + weights[j])
    for other in range(len(pairs)):
        to_i, to_j = pairs[i, other], pairs[j, other]
        if linkage == _AVERAGE:
            merged = to_j + share * (to_i - to_j)
        else:
            merged = max(to_i, to_j) if linkage == _COMPLETE else min(to_i, to_j)
        pairs[j, other] = pairs[other, j] = merged
    move_towards(groups.means, j, groups.means[:, i], share)
    weights[j] += weights[i]
    weights[i], groups.parent[i] = 0.0, j


@inline
def _review_partners(groups: _Groups, linkage: int, i: int, j: int) -> None:
    """Bring partners and their bounds up to date after group `i` has moved into group `j`."""
    _measure_from(groups, linkage, j, 0)
    distances = groups.distances
    for other in range(j):
        if groups.weights[other] > 0 and distances[other] <= groups.cost[other]:
            groups.partner[other], groups.cost[other] = j, distances[other]
        elif groups.partner[other] == i or groups.partner[other] == j:
            groups.partner[other] = _UNKNOWN
    groups.partner[j], groups.cost[j] = _UNKNOWN, 0.0
