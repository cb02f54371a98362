"""A transformer that lets series of different lengths into scikit-learn's pipelines."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from fastclust._runtime.checks import check_choice, check_count
from fastclust.features.grid import choose_points, resample
from fastclust.features.stretch import METHODS as STRETCH_METHODS
from fastclust.features.stretch import stretch
from fastclust.features.summaries import average, count_segments
from fastclust.ragged import Batch, Ragged, as_ragged

_SUMMARIES = {"average": average, "segments": count_segments}
METHODS = ("resample", *STRETCH_METHODS, *_SUMMARIES)


class SeriesFeatures(TransformerMixin, BaseEstimator):
    """Turn a batch of series into one row of features each.

    A batch is a `Ragged`, a list of arrays ``(frames, channels)`` or a 3-D array. A row holds
    all of channel 0's features first.

    Parameters
    ----------
    method : str, default="resample"
        "resample" reads each series at even steps from its first frame to its last, and averages
        where that shrinks it, so that no short event is lost. "rational", "exact",
        "least-squares" and "linear" read the curves of `stretch` at the same steps, without
        averaging. "average" and "segments" give one number per channel.
    points : int, optional
        Points per channel. By default `fit` chooses them from the lengths of the series.
    degree : int, optional
        The degree for "least-squares". Other methods ignore it.
    n_threads : int, optional

    Attributes
    ----------
    n_channels_ : int
    points_ : int
        Features per channel.
    """

    def __init__(
        self,
        method: str = "resample",
        *,
        points: int | None = None,
        degree: int | None = None,
        n_threads: int | None = None,
    ) -> None:
        self.method = method
        self.points = points
        self.degree = degree
        self.n_threads = n_threads

    def fit(self, X: Batch, y: Any = None) -> Self:
        """Choose the grid, which then serves every later batch; ignore `y`."""
        check_choice(self.method, "method", METHODS)
        batch = as_ragged(X)
        points = choose_points(batch) if self.points is None else check_count(self.points, "points")
        self.points_ = 1 if self.method in _SUMMARIES else points
        self.n_channels_ = batch.n_channels
        return self

    def transform(self, X: Batch) -> np.ndarray:
        """The features ``(series, n_channels_ * points_)``."""
        check_is_fitted(self)
        batch = as_ragged(X)
        if batch.n_channels != self.n_channels_:
            raise ValueError(
                f"the series have {batch.n_channels} channels, "
                f"but {type(self).__name__} was fitted on {self.n_channels_}"
            )
        return self._features(batch)

    def fit_transform(self, X: Batch, y: Any = None) -> np.ndarray:
        """Fit and transform, converting the batch only once."""
        batch = as_ragged(X)
        return self.fit(batch)._features(batch)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Names such as ``channel0_point3``. `input_features` may name the channels."""
        check_is_fitted(self)
        if input_features is None:
            input_features = [f"channel{channel}" for channel in range(self.n_channels_)]
        if len(input_features) != self.n_channels_:
            raise ValueError(
                f"input_features should have length equal to the {self.n_channels_} channels, "
                f"not {len(input_features)}"
            )
        summary = self.method in _SUMMARIES
        parts = [self.method] if summary else [f"point{i}" for i in range(self.points_)]
        return np.array([f"{name}_{part}" for name in input_features for part in parts], object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = True
        return tags

    def _features(self, batch: Ragged) -> np.ndarray:
        if self.method in _SUMMARIES:
            return _SUMMARIES[self.method](batch, n_threads=self.n_threads)
        if self.method == "resample":
            return resample(batch, self.points_, n_threads=self.n_threads)
        return stretch(
            batch,
            length=self.points_,
            interval=1,
            method=self.method,
            degree=self.degree if self.method == "least-squares" else None,
            n_threads=self.n_threads,
        )
