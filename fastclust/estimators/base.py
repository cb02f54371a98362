"""What the two K-means estimators share: scikit-learn's checks, attributes and methods."""

import copy
import warnings
from abc import ABC, abstractmethod
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_array, check_random_state
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_is_fitted, validate_data

from fastclust.cluster.api import assign, distances, inertia
from fastclust.cluster.blocks.source import lies_in_blocks
from fastclust.cluster.checks import FLOATS, check_shape, float_type, is_sparse
from fastclust.cluster.opening import open_problem
from fastclust.cluster.restarts import Restartable
from fastclust.cluster.rules import check_clusters, draw_seed, warn_if_few
from fastclust.estimators.parameters import check_parameters

COUNT = Interval(Integral, 1, None, closed="left")


class CenterEstimator(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator, ABC
):
    """A clusterer whose model is a set of centres. Subclasses say how to find them."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "n_clusters": [COUNT],
        "init": [StrOptions({"k-means++", "random"}), callable, "array-like"],
        "n_init": [StrOptions({"auto"}), COUNT],
        "max_iter": [COUNT],
        "tol": [Interval(Real, 0, None, closed="left")],
        "verbose": ["verbose"],
        "random_state": ["random_state", np.random.Generator],
        "metric": [StrOptions({"euclidean", "cosine"})],
        "n_threads": [None, Integral],
        "client": "no_validation",
    }

    @abstractmethod
    def _count_restarts(self) -> int:
        """The number of restarts that `n_init` asks for, with "auto" resolved."""

    @abstractmethod
    def _solve(self, problem: Restartable, init: str | np.ndarray, seed: int) -> Any:
        """The result of ``self._n_init`` restarts from `init`."""

    def fit(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Find the centres of `X`, a dense or sparse ``(n_samples, n_features)``; ignore `y`."""
        check_parameters(self)
        rows = self._check_rows(X, reset=True)
        self._n_init = self._count_restarts()
        with open_problem(
            rows,
            self.n_clusters,
            sample_weight=sample_weight,
            metric=self.metric,
            max_iter=self.max_iter,
            tol=self.tol,
            n_threads=self.n_threads,
            client=self.client,
        ) as problem:
            check_clusters(self.n_clusters, problem.n_rows)
            result = self._solve(problem, self._check_init(rows), draw_seed(self.random_state))

        self.cluster_centers_, self.labels_ = result.centers, result.labels
        self.inertia_, self.n_iter_ = result.inertia, result.n_iter
        self._n_features_out = self.n_clusters
        warn_if_few(result.n_found, self.n_clusters, ConvergenceWarning)
        return self

    def fit_predict(
        self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None
    ) -> np.ndarray:
        """Fit, and give the cluster of each row."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def fit_transform(
        self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None
    ) -> np.ndarray:
        """Fit, and give the distances ``(n_samples, n_clusters)`` to the centres."""
        return self.fit(X, sample_weight=sample_weight).transform(X)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The index of the nearest centre for each row."""
        rows = self._check_rows(X)
        return assign(rows, self.cluster_centers_, metric=self.metric, n_threads=self.n_threads)

    def transform(self, X: ArrayLike) -> np.ndarray:
        """The distances ``(n_samples, n_clusters)`` from the rows to the centres."""
        rows = self._check_rows(X)
        return distances(rows, self.cluster_centers_, metric=self.metric, n_threads=self.n_threads)

    def score(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> float:
        """Minus the inertia of `X`, so that higher is better."""
        rows = self._check_rows(X)
        return -inertia(
            rows,
            self.cluster_centers_,
            sample_weight=sample_weight,
            metric=self.metric,
            n_threads=self.n_threads,
        )

    def __getstate__(self) -> dict[str, Any]:
        """A connection cannot be stored, so a pickled estimator has no client."""
        return super().__getstate__() | {"client": None}

    def __sklearn_clone__(self) -> Self:
        return BaseEstimator.__sklearn_clone__(copy.copy(self)).set_params(client=self.client)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "cluster_centers_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _check_rows(self, X: Any, *, reset: bool = False) -> Any:
        """`X` as a float array or CSR matrix. The core finds NaN and infinity in its own pass.

        scikit-learn's validation takes longer than a small prediction, so a plain float matrix,
        on which it would have nothing to say, goes round it.
        """
        if not reset and not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        known = type(X) is np.ndarray or (is_sparse(X) and X.format == "csr")
        plain = known and X.ndim == 2 and X.size and X.dtype in FLOATS
        if plain and not hasattr(self, "feature_names_in_"):
            if reset:
                self.n_features_in_ = X.shape[1]
            if X.shape[1] == getattr(self, "n_features_in_", None):
                return X
        if lies_in_blocks(X):
            check_shape(X.shape, most_rows=np.inf)
            validate_data(self, np.empty((1, X.shape[1])), reset=reset, skip_check_array=True)
            return X
        return validate_data(
            self, X, reset=reset, accept_sparse="csr", dtype=FLOATS, ensure_all_finite=False
        )

    def _check_init(self, rows: Any) -> str | np.ndarray:
        """The name of a seeding, or a stack of ``self._n_init`` starts."""
        if isinstance(self.init, str):
            return str(self.init)
        if callable(self.init):
            rng = self.random_state
            rng = rng if isinstance(rng, np.random.Generator) else check_random_state(rng)
            drawn = (
                self.init(rows, self.n_clusters, random_state=rng) for _ in range(self._n_init)
            )
            return np.stack([self._check_start(start, rows) for start in drawn])
        if self._n_init != 1 and self.n_init != "auto":
            warnings.warn(
                "Explicit initial center position passed: performing only one init in "
                f"{type(self).__name__} instead of n_init={self._n_init}.",
                RuntimeWarning,
                stacklevel=3,
            )
        self._n_init = 1
        return self._check_start(self.init, rows)[None]

    def _check_start(self, start: Any, rows: Any) -> np.ndarray:
        if type(start) is np.ndarray and start.ndim == 2 and start.dtype in FLOATS:
            start = start.astype(float_type(rows.dtype), copy=False)
        else:
            start = check_array(start, dtype=float_type(rows.dtype), copy=True, input_name="init")
        mismatch = f"The shape of the initial centers {start.shape} does not match the number of"
        if len(start) != self.n_clusters:
            raise ValueError(f"{mismatch} clusters {self.n_clusters}.")
        if start.shape[1] != rows.shape[1]:
            raise ValueError(f"{mismatch} features of the data {rows.shape[1]}.")
        return start
