"""What a fit returns."""

from typing import NamedTuple

import numpy as np


class Restarts(NamedTuple):
    """Every restart's outcome, in order. `centers` is None past `restarts.CENTERS_BUDGET`."""

    centers: np.ndarray | None
    inertia: np.ndarray
    n_iter: np.ndarray


class Profile(NamedTuple):
    """The restarts' wall time by phase, in seconds, and the share of distances skipped."""

    seeding: float
    assignment: float
    update: float
    skipped: float


class KMeansResult(NamedTuple):
    """The best restart, and a record of them all."""

    centers: np.ndarray
    labels: np.ndarray
    inertia: float
    n_iter: int
    restarts: Restarts
    profile: Profile
    n_found: int  # the clusters that hold rows
