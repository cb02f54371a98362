"""Hartigan's single-row transfers, which improve on a fixed point of Lloyd's algorithm.

Lloyd's step compares a row's distances to centres that stand still. Moving the row also moves
both centres, so a row near a border can lower the inertia by leaving its nearest centre.
"""

from typing import NamedTuple

import numpy as np

from fastclust._runtime.jit import inline, kernel
from fastclust.cluster.columnwise import as_columns, move_towards, squared_distances
from fastclust.cluster.problem import Problem

_BORDER_SHARE = 8  # One row in this many is tried,
_LEAST_BORDER = 256  # but at least this many,
_BORDER_VALUES = 1 << 22  # as far as they fit in this many float64 values.
_MAX_SWEEPS = 8
_WORK_PER_CALL = 1 << 26  # Values read between two chances for Ctrl-C.
_ROUNDING = 1e-9


class _Clusters(NamedTuple):
    means: np.ndarray  # (d, k)
    masses: np.ndarray
    distances: np.ndarray  # Scratch: from one row to the means


def transfer_rows(problem: Problem, centers: np.ndarray) -> np.ndarray | None:
    """The centres after border rows have moved wherever that pays, or `None` if none moved.

    `centers` should be the means of their clusters, as after a run to convergence.
    """
    labels, first, second = problem.nearest_two(centers)
    weights = np.ones(problem.n_rows) if (given := problem.weights) is None else given
    masses = np.bincount(labels, weights, len(centers))
    clusters = _Clusters(as_columns(centers), masses, np.empty(len(centers)))

    size = max(problem.n_rows // _BORDER_SHARE, _LEAST_BORDER)
    size = min(size, problem.n_rows, 1 + _BORDER_VALUES // problem.n_columns)
    closeness = np.divide(first, second, out=np.zeros(len(first)), where=second > 0)
    border = np.sort(np.argpartition(closeness * (weights > 0), -size)[-size:])
    rows = problem.take(border).astype(np.float64, copy=False)
    weights, labels = weights[border], labels[border].astype(np.intp)

    step = 1 + _WORK_PER_CALL // centers.size
    blocks = [slice(start, start + step) for start in range(0, size, step)]
    for sweep in range(_MAX_SWEEPS):
        if not sum(_sweep(clusters, rows[b], weights[b], labels[b]) for b in blocks):
            if sweep == 0:
                return None
            break
    return np.ascontiguousarray(clusters.means.T)


@kernel
def _sweep(clusters: _Clusters, rows: np.ndarray, weights: np.ndarray, labels: np.ndarray) -> int:
    """Move each row in turn to the cluster where it costs least; give the number that moved."""
    means, masses = clusters.means, clusters.masses
    moved = 0
    for i in range(len(rows)):
        weight, home = weights[i], labels[i]
        if weight == 0 or masses[home] - weight <= _ROUNDING * masses[home]:
            continue
        squared_distances(rows[i], means, 0, clusters.distances)
        target = _cheapest_cluster(clusters, weight, home)
        if target != home:
            masses[home] -= weight
            masses[target] += weight
            move_towards(means, home, rows[i], -weight / masses[home])
            move_towards(means, target, rows[i], weight / masses[target])
            labels[i] = target
            moved += 1
    return moved


@inline
def _cheapest_cluster(clusters: _Clusters, weight: float, home: int) -> int:
    """Joining mass m at squared distance s costs s·m/(m + w) a unit; leaving saves s·m/(m − w)."""
    masses, distances = clusters.masses, clusters.distances
    cheapest = home
    least = distances[home] * (masses[home] / (masses[home] - weight)) * (1 - _ROUNDING)
    for j in range(len(masses)):
        cost = distances[j] * (masses[j] / (masses[j] + weight))
        if j != home and cost < least:
            cheapest, least = j, cost
    return cheapest
