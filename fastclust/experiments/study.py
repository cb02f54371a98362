"""The experiment of Rahal, Hardy and Weiers (2015): which features cluster best?"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from fastclust._runtime.checks import check_count
from fastclust._runtime.progress import progress_bar
from fastclust.cluster.api import assign
from fastclust.experiments.data import StudyData
from fastclust.experiments.runs import centers_of_runs, check_cluster_count, random_start_rows
from fastclust.experiments.timing import timed_with_compile
from fastclust.features.stretch import stretch
from fastclust.features.summaries import average, count_segments
from fastclust.metrics import accuracy, entropy, information_gain, majority_labels
from fastclust.ragged import Ragged

_Features = tuple[np.ndarray, np.ndarray | None]  # Of the training and the test series.


@dataclass(frozen=True)
class StudySettings:
    """The paper's settings are the defaults."""

    ks: Sequence[int] = (10, 20, 30)
    runs: int = 20
    length: int = 60
    interval: int = 5
    seed: int = 0
    n_threads: int | None = None


@dataclass(frozen=True)
class StudyRow:
    """One kind of feature at one k, over all runs. Gains are in bits; times omit compiling.

    `accuracy` is that of giving each test series the majority class of its nearest centre.
    """

    features: str
    k: int
    n_features: int
    information_gain: float
    information_gain_std: float
    information_gain_min: float
    information_gain_max: float
    accuracy: float | None
    accuracy_std: float | None
    feature_seconds: float
    cluster_seconds: float
    score_seconds: float


@dataclass
class Study:
    """The rows of a study. `skipped` gives the reason for each kind of feature left out."""

    ceiling: float
    results: list[StudyRow] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    compile_seconds: float = 0.0

    def time[T](self, phase: Callable[[], T]) -> tuple[T, float]:
        """Run and time one phase, counting any compiling apart."""
        result, seconds, compiling = timed_with_compile(phase)
        self.compile_seconds += compiling
        return result, seconds


def run_study(
    data: StudyData, settings: StudySettings | None = None, *, progress: bool = False
) -> Study:
    """Run K-means from random starts on each kind of feature, and score it against the classes."""
    settings = settings or StudySettings()
    check_count(settings.runs, "runs")
    for k in settings.ks:
        check_cluster_count(k, len(data.train.series))
    study = Study(entropy(data.train.labels))
    makers = feature_makers(settings)
    with progress_bar(len(makers) * len(settings.ks), "study", progress) as bar:
        for name, make in makers.items():
            try:
                features, seconds = study.time(partial(_make_features, make, data))
            except ValueError as error:
                if name != "exact-polynomial":
                    raise
                study.skipped[name] = str(error)
                continue
            train = features[0]
            for k in settings.ks:
                runs, cluster_seconds = study.time(partial(_cluster, train, k, settings))
                score = partial(_score, runs, features, data, settings.n_threads)
                scores, score_seconds = study.time(score)
                times = (seconds, cluster_seconds, score_seconds)
                study.results.append(StudyRow(name, k, train.shape[1], *scores, *times))
                bar.update()
    return study


def feature_makers(settings: StudySettings) -> dict[str, Callable[[Ragged], np.ndarray]]:
    threads = settings.n_threads
    polynomial = partial(
        stretch, length=settings.length, interval=settings.interval, n_threads=threads
    )
    return {
        "average": partial(average, n_threads=threads),
        "segments": lambda series: count_segments(series, n_threads=threads).astype(np.float64),
        "polynomial": polynomial,
        # Its values outgrow float32.
        "exact-polynomial": lambda series: polynomial(
            Ragged(np.asarray(series.values, np.float64), series.offsets), method="exact"
        ),
    }


def _make_features(make: Callable[[Ragged], np.ndarray], data: StudyData) -> _Features:
    return make(data.train.series), make(data.test.series) if data.test else None


def _cluster(X: np.ndarray, k: int, settings: StudySettings) -> list[np.ndarray]:
    start_rows = random_start_rows(len(X), k, settings.runs, settings.seed)
    return list(centers_of_runs(X, start_rows, settings.n_threads))


def _score(
    runs: list[np.ndarray], features: _Features, data: StudyData, n_threads: int | None
) -> tuple[float, float, float, float, float | None, float | None]:
    """The mean, deviation, least and most of the gain; the mean and deviation of the accuracy."""
    (train, test), nearest = features, partial(assign, n_threads=n_threads)
    gains, hits = np.empty(len(runs)), np.empty(len(runs))
    for run, centers in enumerate(runs):
        clusters = nearest(train, centers)
        gains[run] = information_gain(data.train.labels, clusters)
        if data.test and test is not None:
            names = majority_labels(data.train.labels, clusters, len(centers))
            hits[run] = accuracy(data.test.labels, names[nearest(test, centers)])
    mean, deviation = (hits.mean(), hits.std()) if data.test else (None, None)
    return gains.mean(), gains.std(), gains.min(), gains.max(), mean, deviation
