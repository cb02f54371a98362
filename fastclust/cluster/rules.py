"""The rules that every K-means here follows, whatever it measures distance by."""

import math
import numbers
import warnings

import numpy as np

from fastclust._runtime.checks import check_count
from fastclust._runtime.jit import inline

RandomState = int | np.random.RandomState | np.random.Generator | None

INIT_METHODS = ("k-means++", "random")
MAX_CLUSTERS = 2**24
MAX_RESTARTS = 10**8
#: The most candidates that k-means++ weighs for one centre: one vector on any target.
MAX_TRIALS = 8
_UNIT_ROUNDING = 2.0**-46
_REALS = float, numbers.Real  # The first is quicker to ask.


class FewClustersWarning(UserWarning):
    """Fewer clusters hold rows than were asked for."""


def check_clusters(n_clusters: object, n_rows: int) -> int:
    k = check_count(n_clusters, "n_clusters", 1, MAX_CLUSTERS)
    if k > n_rows:
        raise ValueError(f"n_samples={n_rows} should be >= n_clusters={k}: too few rows")
    return k


def check_stopping(max_iter: int, tol: float) -> tuple[int, float]:
    if not isinstance(tol, _REALS) or not 0 <= tol < math.inf:
        raise ValueError(f"tol must be a finite number of 0 or more, not {tol!r}")
    return min(check_count(max_iter, "max_iter", 1, math.inf), 2**62), float(tol)


def restart_count(init: str, n_init: int | str) -> int:
    """How many restarts a named seeding method gets; ``"auto"`` is scikit-learn's choice."""
    if init not in INIT_METHODS:
        raise ValueError(f"init must be 'k-means++', 'random' or an array of starts, not {init!r}")
    if n_init == "auto":
        return 1 if init == "k-means++" else 10
    return check_count(n_init, "n_init", most=MAX_RESTARTS)


@inline
def trial_count(n_clusters: int) -> int:
    """How many candidates greedy k-means++ weighs for each centre."""
    return min(2 + int(math.log(n_clusters)), MAX_TRIALS)


def draw_seed(random_state: RandomState) -> int:
    """The number from which every restart's random draws follow.

    None draws from NumPy's global generator, as in scikit-learn.
    """
    if isinstance(random_state, (int, np.integer)):
        if random_state < 0:
            raise ValueError(f"random_state must not be negative, but is {random_state}")
        return int(random_state) % 2**63
    if random_state is None:
        return int(np.random.random() * 2**53)
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int(random_state.random() * 2**53)
    raise TypeError(f"random_state must be None, an int or a NumPy generator, not {random_state!r}")


@inline
def threshold_for(tol: float, variance: float, scale: float, spherical: bool) -> float:
    """`tol` times the columns' mean variance, in the matrix's `scale`.

    Bringing centres to unit length rounds them, which could pass rows of one direction round for
    ever. So moves of that size never count.
    """
    rounding = _UNIT_ROUNDING * scale * spherical
    return max(tol * variance, rounding * rounding)


@inline
def after_filling(threshold: float, n_columns: int) -> float:
    """The threshold for the update after one that filled empty clusters.

    The rows that filled them have changed labels since, though no centre need move. With no
    tolerance, scikit-learn goes on unless its means round alike twice, as in few columns they may.
    """
    return -1.0 if threshold == 0 and n_columns > 2 else threshold


@inline
def finished(iteration: int, max_iter: int, shift: float, threshold: float) -> bool:
    """Whether to stop after `iteration` updates, the last of which moved the centres by `shift`.

    `shift` is the summed squared movement. Unchanged labels move nothing, so they stop a run too.
    """
    return iteration >= max_iter or (iteration > 0 and shift <= threshold)


def warn_if_few(found: int, n_clusters: int, category: type[Warning] = FewClustersWarning) -> None:
    if found < n_clusters:
        message = (
            f"Number of distinct clusters ({found}) found smaller than n_clusters ({n_clusters})."
            " Possibly due to duplicate points in X."
        )
        warnings.warn(message, category, stacklevel=3)
