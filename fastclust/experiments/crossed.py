"""Every representation of a series, crossed with every clustering."""

import importlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from fastclust._runtime.progress import progress_bar
from fastclust.experiments.data import StudyData
from fastclust.experiments.runs import check_cluster_count
from fastclust.experiments.study import StudySettings, feature_makers
from fastclust.experiments.timing import timed_with_compile
from fastclust.features.normalize import Normalizer
from fastclust.metrics import accuracy, entropy, information_gain, majority_labels
from fastclust.ragged import Ragged, as_ragged
from fastclust.series import warping_window
from fastclust.warping.checks import in_float64
from fastclust.warping.partition import CLUSTERINGS, NearestRule, Partitioner
from fastclust.warping.table import UNBOUNDED

#: The cell that `cluster_series` computes by default.
DEFAULT = ("dtw-curves", "spectral")
_PAIRWISE = ("ward", "hdbscan")


@dataclass(frozen=True)
class CrossedRow:
    """One clustering of one representation. HDBSCAN finds its own number of `clusters`.

    `accuracy` is that of giving each test series the majority class of its cluster. `seconds`
    covers features, distances and clustering, but not compiling.
    """

    features: str
    clustering: str
    k: int
    clusters: int
    information_gain: float
    accuracy: float | None
    seconds: float


@dataclass(frozen=True)
class CrossedStudy:
    """All rows. `skipped` gives the reason for anything left out."""

    ceiling: float
    results: list[CrossedRow]
    skipped: dict[str, str]


@dataclass(frozen=True)
class _Representation:
    make: Callable[[Ragged], Ragged]
    window: int


def run_crossed(
    data: StudyData, settings: StudySettings, *, progress: bool = False
) -> CrossedStudy:
    """Cluster the training series once in each way, and score the clusters against the classes."""
    for k in settings.ks:
        check_cluster_count(k, len(data.train.series))
    importlib.import_module("sklearn.cluster")  # Loads SciPy too, so that no row is timed with it.
    study = CrossedStudy(entropy(data.train.labels), [], {})
    representations = _representations(data.train.series, settings)
    total = len(representations) * len(CLUSTERINGS) * len(settings.ks)
    with progress_bar(total, "study", progress) as bar:
        for name, representation in representations.items():
            try:
                trial = _Trial(name, representation, data, settings)
            except ValueError as error:  # The exact polynomial can overflow.
                study.skipped[name] = str(error)
                continue
            for clustering in CLUSTERINGS:
                try:
                    for row in trial.rows(clustering):
                        study.results.append(row)
                        bar.update()
                except ValueError as error:  # All pairs may not fit in memory.
                    study.skipped[f"{name} with {clustering}"] = str(error)
    return study


def _representations(train: Ragged, settings: StudySettings) -> dict[str, _Representation]:
    normalizer = Normalizer.fit(train, settings.n_threads)

    def as_frames(make: Callable[[Ragged], np.ndarray], series: Ragged) -> Ragged:
        return as_ragged(make(series)[:, None].astype(np.float64))

    def curves(series: Ragged) -> Ragged:
        return as_ragged(normalizer.transform(series, settings.n_threads))

    return {
        name: _Representation(partial(as_frames, make), 0)
        for name, make in feature_makers(settings).items()
    } | {
        "curves": _Representation(curves, 0),
        "dtw": _Representation(partial(in_float64, exponent=0), UNBOUNDED),
        "dtw-curves": _Representation(curves, warping_window(normalizer.points)),
    }


class _Trial:
    """One representation. Ward and HDBSCAN share its distances, and each is charged for them."""

    def __init__(
        self, name: str, representation: _Representation, data: StudyData, settings: StudySettings
    ) -> None:
        self.name, self.data, self.settings = name, data, settings
        make, window = representation.make, representation.window
        train, self.feature_seconds, _ = timed_with_compile(partial(make, data.train.series))
        self.test = make(data.test.series) if data.test else None
        self.partitioner = Partitioner(train, window, settings.seed, settings.n_threads)
        self.pair_seconds: float | None = None
        self.neighbours: np.ndarray | None = None

    def rows(self, clustering: str) -> Iterator[CrossedRow]:
        classes = self.data.train.labels
        shared = self.feature_seconds + (self._measure_pairs() if clustering in _PAIRWISE else 0)
        for k in self.settings.ks:
            found, seconds, _ = timed_with_compile(
                partial(self.partitioner.partition, clustering, k)
            )
            hits = None
            if self.data.test and self.test:
                if clustering in _PAIRWISE:
                    clusters = found.labels[self.neighbours]
                else:
                    clusters = found.rule.predict(self.test, self.settings.n_threads)
                names = majority_labels(classes, found.labels, max(k, found.labels.max() + 1))
                hits = accuracy(self.data.test.labels, names[clusters])
            gain, count = information_gain(classes, found.labels), len(np.unique(found.labels))
            yield CrossedRow(self.name, clustering, k, count, gain, hits, shared + seconds)

    def _measure_pairs(self) -> float:
        """Fill the distance matrix and find each test series' neighbour; give the matrix's time."""
        if self.pair_seconds is None:
            train, window = self.partitioner.batch, self.partitioner.window
            self.pair_seconds = timed_with_compile(lambda: self.partitioner.distances)[1]
            if self.test:
                rule = NearestRule(train, window, np.arange(len(train)))
                self.neighbours = rule.predict(self.test, self.settings.n_threads)
        return self.pair_seconds
