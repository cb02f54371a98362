"""A clustering of a table or of series, together with what it takes to apply it again."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fastclust._runtime.checks import check_choice
from fastclust._runtime.mapped import map_to_file
from fastclust.cluster.api import assign, kmeans
from fastclust.cluster.blocks.source import is_streamed
from fastclust.cluster.hierarchical import hierarchical_kmeans
from fastclust.io.headings import folded
from fastclust.io.model_file import damaged, read_model, write_model
from fastclust.io.options import SERIES_LAYOUTS
from fastclust.io.precedent import Precedent
from fastclust.io.records import SeriesSet, Table
from fastclust.io.text import FilePath, listed
from fastclust.ragged import Ragged
from fastclust.scaling import Scaling

if TYPE_CHECKING:
    from fastclust.series_model import SeriesModel

TABLE_METHODS = ("hierarchical", "kmeans")
_ROLES = ("columns", "id_column", "label_column", "time_column")
_MODEL_KIND = "clustering"
_KMEANS_RESTARTS = 10


@dataclass(frozen=True)
class Inputs:
    """What a clustering was fitted to, and so what it can be applied to and how that is read."""

    kind: str  # "table", "series" or "audio".
    columns: list[str] | None  # Of a table, or the channels of series, where they have headings.
    layout: str | None = None  # Of series in a table, where it was not worked out but given.
    precedent: Precedent = field(default_factory=Precedent)
    front_end: dict[str, Any] | None = None  # How audio became series.

    @classmethod
    def of(cls, data: Table | SeriesSet, options: Mapping[str, Any] | None = None) -> Inputs:
        """Describe data that was read with these options."""
        given = options or {}
        roles = {name: list(map(str, np.ravel(given[name]))) for name in _ROLES if name in given}
        if columns := columns_of(data):
            roles["columns"] = columns
        if isinstance(data, SeriesSet):
            return cls("series", data.channels, given.get("layout"), Precedent(roles))
        width = len({*data.columns, *data.beside})
        return cls("table", _headings_of(data), None, Precedent(roles, width))

    @classmethod
    def from_stored(cls, settings: Mapping[str, Any]) -> Inputs:
        kind, columns, layout = settings["kind"], settings["columns"], settings["layout"]
        check_choice(kind, "the kind of data", ("table", "series", "audio"))
        check_choice(layout or "series", "the layout", ("series", *SERIES_LAYOUTS))
        stored = settings["precedent"]["roles"]
        roles = {name: list(map(str, stored[name])) for name in _ROLES if name in stored}
        precedent = Precedent(roles, settings["precedent"]["width"])
        names = None if columns is None else list(map(str, columns))
        return cls(kind, names, layout, precedent, settings["front_end"])

    def check_headings(self, data: Table | SeriesSet, *, renamed: bool) -> None:
        """Refuse other columns than those fitted, unless they are said to be ``renamed``."""
        if not self.columns or not (found := _headings_of(data)):
            return
        fitted, present = list(map(folded, self.columns)), list(map(folded, found))
        if fitted != present and not (renamed and set(fitted) != set(present)):
            absent = [name for name in self.columns if folded(name) not in present]
            raise ValueError(
                f"the model needs the columns {listed(absent or self.columns)}, but the data gives "
                f"{listed(found)}; if they were renamed, list them in order with --columns"
            )


@dataclass(frozen=True)
class Clustering:
    """The features and the centres: all that ``fastclust predict`` needs."""

    inputs: Inputs
    scaling: Scaling | None
    rule: np.ndarray | SeriesModel  # A table's centres, after scaling; or a model of series.

    @property
    def centers(self) -> np.ndarray:
        """In the units of the data: ``(k, columns)``, or ``(k, points, channels)`` for series."""
        centers = self.rule if isinstance(self.rule, np.ndarray) else self.rule.centers
        return centers if self.scaling is None else self.scaling.undo(centers)

    def predict(self, data: Table | SeriesSet, *, renamed: bool = False) -> np.ndarray:
        """The cluster of each row or series, if the columns are those that were fitted."""
        self.inputs.check_headings(data, renamed=renamed)
        fitted, width = self.centers.shape[-1], values_of(data).shape[1]
        if width != fitted:
            what = "columns" if isinstance(data, Table) else "channels"
            raise ValueError(f"the model was fitted to {fitted} {what}, but the data has {width}")
        items = scaled_items(data, self.scaling)
        return (
            assign(items, self.rule)
            if isinstance(self.rule, np.ndarray)
            else self.rule.predict(items)
        )

    def save(self, path: FilePath) -> None:
        settings = asdict(self.inputs)
        arrays = {} if self.scaling is None else self.scaling._asdict()
        if isinstance(self.rule, np.ndarray):
            arrays["centers"] = self.rule
        else:
            settings["series"], stored = self.rule.to_stored()
            arrays |= stored
        write_model(path, _MODEL_KIND, settings, arrays)

    @classmethod
    def load(cls, path: FilePath) -> Clustering:
        settings, arrays = read_model(path, _MODEL_KIND)
        try:
            return cls._from_stored(settings, arrays)
        except (KeyError, TypeError, ValueError) as error:
            raise damaged(path, error) from None

    @classmethod
    def _from_stored(cls, settings: Mapping[str, Any], arrays: dict[str, np.ndarray]) -> Clustering:
        inputs = Inputs.from_stored(settings)
        rule: Any
        if inputs.kind == "table":
            rule = centers = arrays["centers"]
        else:
            from fastclust.series_model import SeriesModel

            rule = SeriesModel.from_stored(settings["series"], arrays)
            centers = rule.centers[:, 0]
        scaling = Scaling(arrays["mean"], arrays["deviation"]) if "mean" in arrays else None
        if not (
            centers.ndim == 2
            and all(part.shape == centers.shape[1:] for part in scaling or ())
            and all(_is_finite(part) for part in (centers, *(scaling or ())))
            and (scaling is None or scaling.deviation.min() > 0)
            and (inputs.columns is None or len(inputs.columns) == centers.shape[1])
        ):
            raise ValueError("its centres, columns and scaling do not fit together")
        return cls(inputs, scaling, rule)


class Fit(NamedTuple):
    """One clustering of the data. ``features`` has a row for each item, fit for silhouettes."""

    labels: np.ndarray
    inertia: float
    features: np.ndarray
    clustering: Clustering


class Fitter:
    """Clusters one table or set of series, for any number of clusters."""

    def __init__(
        self,
        data: Table | SeriesSet,
        *,
        method: str | None = None,
        standardize: bool = False,
        random_state: int | None = None,
        inputs: Inputs | None = None,
        progress: bool = False,
        client: Any = None,
    ) -> None:
        self.inputs = inputs or Inputs.of(data)
        self.method = _checked_method(method, self.inputs.kind)
        self.scaling = Scaling.fit(values_of(data)) if standardize else None
        self.items = scaled_items(data, self.scaling)
        self.random_state, self.progress, self.client = random_state, progress, client
        if client is not None and self.inputs.kind != "table":
            raise ValueError("a Dask cluster can take the restarts of a table, but not of series")

    def fit(self, k: int) -> Fit:
        if isinstance(self.items, Ragged):
            from fastclust.series import cluster_series

            found = cluster_series(
                self.items, k, method=self.method, random_state=self.random_state
            )
            clustering = Clustering(self.inputs, self.scaling, found.model)
            inertia = found.inertia
            if self.method.endswith("spectral"):
                # Its embedding, and so its inertia, changes with k.
                inertia = _spread(found.model.normalizer.transform(self.items), found.labels)
            return Fit(found.labels, inertia, found.features, clustering)
        options: dict[str, Any] = {
            "random_state": self.random_state,
            "progress": self.progress,
            "client": self.client,
        }
        if k == 1:  # Every restart would find the mean.
            result: Any = kmeans(self.items, k, n_init=1, **options)
        elif self.method == "kmeans":
            result = kmeans(self.items, k, n_init=_KMEANS_RESTARTS, **options)
        else:
            result = hierarchical_kmeans(self.items, k, **options)
        clustering = Clustering(self.inputs, self.scaling, result.centers)
        labels = result.labels.astype(np.min_scalar_type(-k))  # Kept while another k is fitted.
        return Fit(labels, result.inertia, self.items, clustering)


def values_of(data: Table | SeriesSet) -> np.ndarray:
    """The rows of a table, or the frames of all series."""
    return data.values if isinstance(data, Table) else data.series.values


def columns_of(data: Table | SeriesSet) -> list[str] | None:
    return data.columns if isinstance(data, Table) else data.channels


def _headings_of(data: Table | SeriesSet) -> list[str] | None:
    return None if isinstance(data, Table) and not data.named else columns_of(data)


def scaled_items(data: Table | SeriesSet, scaling: Scaling | None) -> Any:
    """The matrix or the `Ragged` that is clustered."""
    values = values_of(data)
    if scaling is not None:
        values = (
            map_to_file(scaling.apply, values) if is_streamed(values) else scaling.apply(values)
        )
    return values if isinstance(data, Table) else Ragged(values, data.series.offsets)


def _checked_method(method: str | None, kind: str) -> str:
    if kind == "table":
        check_choice(method or TABLE_METHODS[0], "the method for a table", TABLE_METHODS)
        return method or TABLE_METHODS[0]
    from fastclust.series import DEFAULT_METHOD, METHODS

    check_choice(method or DEFAULT_METHOD, "the method for series", METHODS)
    return method or DEFAULT_METHOD


def _spread(items: np.ndarray, labels: np.ndarray) -> float:
    """The summed squared distance of items to the mean of their cluster."""
    clusters = (items[labels == cluster] for cluster in np.unique(labels))
    return float(sum(len(own) * own.var(axis=0, dtype=np.float64).sum() for own in clusters))


def _is_finite(array: np.ndarray) -> bool:
    return array.dtype.kind == "f" and array.size > 0 and bool(np.isfinite(array).all())
