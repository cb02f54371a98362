"""Hierarchical K-means as a scikit-learn estimator."""

from typing import Any, ClassVar

import numpy as np
from sklearn.utils._param_validation import StrOptions

from fastclust.cluster.hierarchical import DEFAULT_RESTARTS, HierarchicalResult, find_consensus
from fastclust.cluster.linkage import LINKAGES
from fastclust.cluster.restarts import Restartable
from fastclust.estimators.base import CenterEstimator


class HierarchicalKMeans(CenterEstimator):
    """K-means started from the consensus of many restarts, and then refined.

    It has the methods and attributes of `KMeans`, and the same `n_clusters`, `init`, `max_iter`,
    `tol`, `random_state`, `metric`, `n_threads` and `client`.

    Parameters
    ----------
    n_init : "auto" or int, default="auto"
        The restarts whose centres are pooled. "auto" is 5, or 1 for an array `init`.
    linkage : "ward", "average", "centroid", "complete" or "single", default="ward"
    refine : bool, default=True
        Keep the best restart if it beats the consensus, and go on to move the least useful
        centres to where the error is largest. False is Arai and Barakbah's algorithm alone.
    verbose : int, default=0
        Show progress on standard error.

    Attributes
    ----------
    restart_inertia_ : array (n_init,)
    consensus_inertia_ : float
        The inertia of the run from the consensus, before any refinement.
    reduced_ : bool
        Whether the pool was too large for exact linkage, and was reduced to representatives.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **CenterEstimator._parameter_constraints,
        "linkage": [StrOptions(set(LINKAGES))],
        "refine": ["boolean"],
    }

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        n_init: int | str = "auto",
        linkage: str = "ward",
        refine: bool = True,
        init: Any = "k-means++",
        max_iter: int = 300,
        tol: float = 1e-4,
        metric: str = "euclidean",
        random_state: Any = None,
        n_threads: int | None = None,
        client: Any = None,
        verbose: int = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_init = n_init
        self.linkage = linkage
        self.refine = refine
        self.init = init
        self.max_iter = max_iter
        self.tol = tol
        self.metric = metric
        self.random_state = random_state
        self.n_threads = n_threads
        self.client = client
        self.verbose = verbose

    def _count_restarts(self) -> int:
        return DEFAULT_RESTARTS if self.n_init == "auto" else int(self.n_init)

    def _solve(self, problem: Restartable, init: str | np.ndarray, seed: int) -> HierarchicalResult:
        result = find_consensus(
            problem,
            self.n_clusters,
            init=init,
            n_init=self._n_init,
            linkage=self.linkage,
            refine=self.refine,
            seed=seed,
            progress=bool(self.verbose),
        )
        self.restart_inertia_ = result.restarts.inertia
        self.consensus_inertia_ = result.consensus_inertia
        self.reduced_ = result.reduced
        return result
