"""The drop-in for ``sklearn.cluster.KMeans``."""

import warnings
from typing import Any, ClassVar

import numpy as np
from sklearn.utils._param_validation import StrOptions

from fastclust.cluster.restarts import Restartable, run_restarts
from fastclust.cluster.results import KMeansResult
from fastclust.cluster.rules import restart_count
from fastclust.estimators.base import CenterEstimator


class KMeans(CenterEstimator):
    """Exact K-means, with the parameters, attributes and methods of scikit-learn's class.

    Parameters
    ----------
    n_clusters : int, default=8
    init : "k-means++", "random", array (n_clusters, n_features) or callable
        A callable is given ``(X, n_clusters, random_state=...)`` and returns one start.
    n_init : "auto" or int, default="auto"
        Restarts; the one with the lowest inertia is kept. "auto" is 10 for "random" or a
        callable, and 1 otherwise.
    max_iter : int, default=300
    tol : float, default=1e-4
        A run stops once the centres' summed squared shift is at most this share of the mean
        variance of the features.
    verbose : int, default=0
        Show progress, and print how each restart ended.
    random_state : None, int, RandomState or Generator
        One seed gives the same bits for any thread count, though not scikit-learn's starts.
    copy_x : bool, default=True
        Has no effect: `X` is never modified.
    algorithm : "lloyd" or "elkan", default="lloyd"
        Has no effect: both name the same result, and the way to it is chosen from the data.
    metric : "euclidean" or "cosine", default="euclidean"
        "cosine" is spherical K-means, in which only the direction of a row counts.
    n_threads : int, optional
        By default, the cores that this process may use.
    client : distributed.Client, optional
        Its workers run the restarts, or hold `X` if that is a Dask array.

    Attributes
    ----------
    cluster_centers_ : array (n_clusters, n_features)
    labels_ : int32 array (n_samples,)
    inertia_ : float
    n_iter_ : int
    n_features_in_ : int
    feature_names_in_ : array (n_features_in_,)
        Only if `X` has string column names.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **CenterEstimator._parameter_constraints,
        "copy_x": ["boolean"],
        "algorithm": [StrOptions({"lloyd", "elkan"})],
    }

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        verbose: int = 0,
        random_state: Any = None,
        copy_x: bool = True,
        algorithm: str = "lloyd",
        metric: str = "euclidean",
        n_threads: int | None = None,
        client: Any = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state
        self.copy_x = copy_x
        self.algorithm = algorithm
        self.metric = metric
        self.n_threads = n_threads
        self.client = client

    def _count_restarts(self) -> int:
        return restart_count(self.init if isinstance(self.init, str) else "random", self.n_init)

    def _solve(self, problem: Restartable, init: str | np.ndarray, seed: int) -> KMeansResult:
        if self.algorithm == "elkan" and self.n_clusters == 1:
            warnings.warn(
                "algorithm='elkan' doesn't make sense for a single cluster. Using 'lloyd' instead.",
                RuntimeWarning,
                stacklevel=3,
            )
        verbose = bool(self.verbose)
        result = run_restarts(
            problem,
            self.n_clusters,
            init=init,
            n_init=self._n_init,
            seed=seed,
            progress=verbose,
            keep_centers=False,
        )
        if verbose:
            for n_iter, inertia in zip(
                result.restarts.n_iter, result.restarts.inertia, strict=True
            ):
                self._print_restart(n_iter, inertia)
        return result

    def _print_restart(self, n_iter: int, inertia: float) -> None:
        """Report a restart's last iteration in scikit-learn's words, which count from 0."""
        print(f"Initialization complete\nIteration {n_iter - 1}, inertia {inertia}.")
        if n_iter < self.max_iter:
            within = f"center shift is within tolerance (tol={self.tol})"
            reason = within if self.tol else "strict convergence"
            print(f"Converged at iteration {n_iter - 1}: {reason}.")
