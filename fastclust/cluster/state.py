"""What a team reads and writes while it runs the Lloyd loop."""

from typing import NamedTuple

import numpy as np

from fastclust.cluster.bounds import Bounds
from fastclust.cluster.matrix import Matrix
from fastclust.cluster.screens import Centers, Screen
from fastclust.cluster.sums import Sums
from fastclust.cluster.sweep import Scratch

#: Inertia is summed over blocks of this many rows, then over the blocks.
INERTIA_BLOCK = 1024
#: A member's `tally`: ticks in two phases, distances measured and possible, and where it stopped.
ASSIGNMENT, UPDATE, MEASURED, POSSIBLE, RESTART, ITERATION = range(6)


class Rows(NamedTuple):
    """What every restart reads."""

    matrix: Matrix
    screen: Screen
    weights: np.ndarray
    spherical: bool  # centres have unit length
    single: bool  # final centres are float32


class Update(NamedTuple):
    """Where the centres go next."""

    sums: Sums
    targets: np.ndarray  # like Centers.exact
    shifts: np.ndarray  # each centre's squared distance from its target
    masses: np.ndarray


class Member(NamedTuple):
    """One thread's place in its team."""

    team: np.ndarray
    number: int
    scratch: Scratch
    moves: np.ndarray  # for `move_rows`
    tally: np.ndarray


class Batch(NamedTuple):
    """Restarts for a team to run in turn."""

    centers: np.ndarray  # (restarts, clusters, columns): the starts, replaced by the results
    orders: np.ndarray  # (restarts, clusters): the centre to put in each slot
    inertia: np.ndarray
    n_iter: np.ndarray
    max_iter: int
    threshold: float
    pause: bool  # return after every update, for the caller to add other blocks' sums


class Resume(NamedTuple):
    """Where in a batch to go on. Past iteration 0, the targets are already set."""

    restart: int = 0
    iteration: int = 0
    stop: bool = False  # make this turn the restart's last


class Best(NamedTuple):
    """The best restart that a team has run."""

    labels: np.ndarray  # may be Bounds.slots itself, if there is to be only one restart
    used: np.ndarray  # whether each cluster has a row
    partials: np.ndarray  # scratch for each block's inertia; the last is the best restart's total


State = tuple[Centers, Bounds, Update, Best]
