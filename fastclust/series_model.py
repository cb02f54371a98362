"""What `cluster_series` learns: enough to assign new series, and to store."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastclust._runtime.checks import check_count
from fastclust.cluster.spectral import Embedding
from fastclust.features.normalize import Normalizer
from fastclust.ragged import Batch, as_ragged
from fastclust.warping.checks import check_channels, check_window
from fastclust.warping.partition import NearestRule, SpectralRule


@dataclass(frozen=True)
class SeriesModel:
    """A fitted clustering of series.

    `centers` are ``(clusters, points, channels)`` curves in the units of the input. They are for
    drawing; `rule` decides where a series belongs.
    """

    method: str
    normalizer: Normalizer
    rule: NearestRule | SpectralRule
    centers: np.ndarray

    def predict(self, batch: Batch, *, n_threads: int | None = None) -> np.ndarray:
        """The cluster of each series, which does not depend on the others in the batch."""
        series = as_ragged(batch)
        check_channels(series.n_channels, "the data", self.centers.shape[2], "the model")
        curves = as_ragged(self.normalizer.transform(series, n_threads))
        return self.rule.predict(curves, n_threads)

    def to_stored(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """The model as JSON-ready settings and named arrays."""
        rule, normalizer = self.rule, self.normalizer
        settings = {"method": self.method, "window": rule.window}
        arrays = {
            "centers": self.centers,
            "origin": normalizer.origin,
            "unit": normalizer.unit,
            "references": rule.references.values.reshape(
                len(rule.references), normalizer.points, -1
            ),
        }
        if isinstance(rule, NearestRule):
            return settings, arrays | {"reference_labels": rule.labels}
        return settings | {"n_neighbours": rule.embedding.n_neighbours}, arrays | {
            "scales": rule.embedding.scales,
            "coordinates": rule.embedding.coordinates,
            "embedded_centers": rule.centers,
        }

    @classmethod
    def from_stored(
        cls, settings: Mapping[str, Any], arrays: Mapping[str, np.ndarray]
    ) -> SeriesModel:
        """The inverse of `to_stored`. A missing part is a KeyError, and a misfit a ValueError."""
        centers = _stored(arrays, "centers", None, None, None)
        k, points, channels = centers.shape
        origin, unit = (_stored(arrays, name, channels) for name in ("origin", "unit"))
        references = as_ragged(_stored(arrays, "references", None, points, 2 * channels))
        n, window, method = len(references), check_window(settings["window"]), settings["method"]
        rule: NearestRule | SpectralRule
        if str(method).endswith("spectral"):
            scales, coordinates = (
                _stored(arrays, "scales", n),
                _stored(arrays, "coordinates", n, None),
            )
            n_neighbours = check_count(settings["n_neighbours"], "n_neighbours")
            embedded = _stored(arrays, "embedded_centers", k, coordinates.shape[1])
            rule = SpectralRule(
                references, window, Embedding(scales, coordinates, n_neighbours), embedded
            )
            sound = n_neighbours <= n and scales.min() > 0 and references.values.dtype == np.float32
        else:
            labels = _stored(arrays, "reference_labels", n)
            rule = NearestRule(references, window, labels)
            sound = labels.dtype.kind == "i" and labels.min() >= 0 and labels.max() < k
        if not sound or unit.min() <= 0:
            raise ValueError("the parts of the series model do not fit together")
        return cls(method, Normalizer(points, origin, unit), rule, centers)


def _stored(arrays: Mapping[str, np.ndarray], name: str, *shape: int | None) -> np.ndarray:
    """A finite, non-empty array of `shape`, in which None stands for any size."""
    array = arrays[name]
    fits = array.ndim == len(shape) and all(
        wanted in (None, size) for wanted, size in zip(shape, array.shape, strict=True)
    )
    if not (fits and array.size and array.dtype.kind in "if" and np.isfinite(array).all()):
        raise ValueError(f"the array {name!r} does not fit the series model")
    return array
