"""K-means driven from Python, for spaces in which one step costs far more than a call.

Draws, restarts and stopping come from `sampling` and `rules`, as in the compiled Euclidean loop.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from fastclust.cluster.rules import finished, trial_count
from fastclust.cluster.sampling import Urn, draw_rows, new_urn

Centers = list[np.ndarray]


class Space(Protocol):
    """Items, a squared distance, and a way to average under it."""

    n_items: int
    variance: float  # The mean over columns, which `tol` is relative to

    def center_at(self, item: int) -> np.ndarray:
        """A centre placed on one item."""

    def squared_distances(self, centers: Centers) -> np.ndarray:
        """``(items, centres)``; asked only of a few centres at a time."""

    def nearest(self, centers: Centers) -> tuple[np.ndarray, np.ndarray]:
        """Each item's nearest centre, the lowest on a tie, and the squared distance to it."""

    def average(self, centers: Centers, labels: np.ndarray) -> Centers:
        """Each centre moved to the middle of its items, in the same shape; unmoved without any."""


class Run(NamedTuple):
    """One restart. The labels and inertia belong to the final centres."""

    centers: Centers
    labels: np.ndarray
    inertia: float
    n_iter: int


def seeded_starts(
    space: Space, n_clusters: int, init: str, n_restarts: int, seed: int
) -> Iterator[Centers]:
    """The starting centres of each restart, by ``"k-means++"`` or at ``"random"``."""
    for restart in range(n_restarts):
        trials = trial_count(n_clusters) if init == "k-means++" else 1
        urn, least = new_urn(space.n_items), np.full(space.n_items, np.inf)
        odds, chosen = np.ones(space.n_items), list[int]()
        for step in range(n_clusters):
            drawn = _draw(urn, odds, (seed, restart, step * trials), trials if step else 1)
            candidates = drawn or chosen[:1]  # Nothing is left once every item is on a centre.
            winner = 0
            if init == "k-means++":
                squares = space.squared_distances([space.center_at(item) for item in candidates])
                squares = np.minimum(squares, least[:, None])
                winner = int(squares.sum(axis=0).argmin())
                odds = least = squares[:, winner]
            chosen.append(candidates[winner])
            odds[chosen[-1]] = 0
        yield [space.center_at(item) for item in chosen]


def _draw(urn: Urn, odds: np.ndarray, key: tuple[int, int, int], count: int) -> list[int]:
    urn.odds[: len(odds)] = odds / (odds.max() or 1)
    items = np.empty(count, np.int64)
    draw_rows(urn, *key, items)
    return items[items >= 0].tolist()


def run_lloyd(space: Space, start: Sequence[np.ndarray], max_iter: int, tol: float) -> Run:
    """Alternate averaging and assignment from `start`, until `finished` says so."""
    centers, n_iter, shift = list(start), 0, np.inf
    labels, squares = space.nearest(centers)
    while not finished(n_iter, max_iter, shift, tol * space.variance):
        relocated = _fill_empty_clusters(space, centers, labels, squares)
        moved = space.average(centers, labels)
        shift = sum(np.square(new - old).sum() for new, old in zip(moved, centers, strict=True))
        centers, n_iter, shift = moved, n_iter + 1, np.inf if relocated else shift
        labels, squares = space.nearest(centers)
    return Run(centers, labels, float(squares.sum()), n_iter)


def _fill_empty_clusters(
    space: Space, centers: Centers, labels: np.ndarray, squares: np.ndarray
) -> bool:
    """Move empty clusters onto the farthest items that others can spare; say whether any moved."""
    sizes = np.bincount(labels, minlength=len(centers))
    empty = np.flatnonzero(sizes == 0).tolist()
    relocated = False
    for item in np.argsort(-squares, kind="stable") if empty else ():
        if not empty or squares[item] == 0:
            break
        if sizes[labels[item]] > 1:
            sizes[labels[item]] -= 1
            labels[item] = cluster = empty.pop(0)
            centers[cluster], relocated = space.center_at(item), True
    return relocated
