"""How each K-means library is asked to do the same work.

Each function imports its library and gives the call to time, which returns an `Outcome`.
"""

import importlib.util
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np


class Job(NamedTuple):
    """Fit `X` from the rows `start_rows` ``(restarts, k)``, or predict its first `n` rows.

    A library with no tolerance of scikit-learn's kind runs `iterations[restart]` iterations.
    """

    task: str
    X: np.ndarray
    n: int
    start_rows: np.ndarray
    max_iter: int
    tol: float
    iterations: np.ndarray
    seed: int
    n_threads: int


class Outcome(NamedTuple):
    """The best restart's centres and iterations, or the labels predicted from given centres."""

    centers: np.ndarray
    n_iter: int | None = None
    labels: np.ndarray | None = None
    iterations: np.ndarray | None = None


Call = Callable[[], Outcome]


class Library(NamedTuple):
    """`extra` installs `module`; `caveat` says how its work differs from the others'."""

    module: str
    prepare: Callable[[Job], Call]
    tasks: tuple[str, ...] = ("fit", "default", "predict")
    dtypes: tuple[str, ...] = ("float32", "float64")
    exact: bool = True
    caveat: str | None = None
    extra: str = "bench"

    def is_installed(self) -> bool:
        return importlib.util.find_spec(self.module) is not None


def _fastclust(job: Job) -> Call:
    if job.task != "fit":
        from fastclust.estimators import KMeans

        return _estimator(KMeans, job)
    from fastclust.cluster.api import kmeans

    def fit() -> Outcome:
        result = kmeans(
            job.X,
            job.start_rows.shape[1],
            init=job.X[job.start_rows],
            max_iter=job.max_iter,
            tol=job.tol,
            n_threads=job.n_threads,
        )
        return Outcome(result.centers, result.n_iter, iterations=result.restarts.n_iter)

    return fit


def _sklearn(job: Job, algorithm: str = "lloyd") -> Call:
    from sklearn.cluster import KMeans

    return _estimator(partial(KMeans, algorithm=algorithm), job)


def _intelex(job: Job) -> Call:
    from sklearnex.cluster import KMeans

    return _estimator(partial(KMeans, n_jobs=job.n_threads), job)


def _estimator(make: Callable[..., Any], job: Job) -> Call:
    restarts, k = job.start_rows.shape
    if job.task == "predict":
        centers, rows = job.X[job.start_rows[0]], job.X[: job.n]
        # Each centre twice, since scikit-learn-intelex hands a fit of k rows to scikit-learn.
        model = make(k, init=centers, n_init=1, max_iter=1).fit(np.tile(centers, (2, 1)))
        return lambda: Outcome(model.cluster_centers_, labels=model.predict(rows))

    def fit() -> Outcome:
        if job.task == "default":
            model = make(k, random_state=job.seed)
        else:
            # One call with every restart, so that the rows are checked and centred only once.
            starts = iter(job.start_rows)
            init = job.X[next(starts)] if restarts == 1 else lambda X, *_, **__: X[next(starts)]
            model = make(k, init=init, n_init=restarts, max_iter=job.max_iter, tol=job.tol)
        model.fit(job.X)
        return Outcome(model.cluster_centers_, int(model.n_iter_))

    return fit


def _faiss(job: Job) -> Call:
    import faiss

    faiss.omp_set_num_threads(job.n_threads)
    (n, d), k = job.X.shape, job.start_rows.shape[1]

    def run(restart: int) -> tuple[float, Outcome]:
        # By default faiss trains on at most 256 rows per cluster.
        model: Any = faiss.Kmeans(
            d,
            k,
            niter=int(job.iterations[restart]),
            max_points_per_centroid=n // k + 1,
            min_points_per_centroid=1,
        )
        inertia = model.train(job.X, init_centroids=job.X[job.start_rows[restart]])
        return inertia, Outcome(model.centroids, len(model.obj))

    return partial(_best_restart, run, job)


def _superkmeans(job: Job) -> Call:
    from superkmeans import SuperKMeans

    (n, d), k = job.X.shape, job.start_rows.shape[1]

    def run(restart: int) -> tuple[float, Outcome]:
        # By default SuperKMeans samples the rows, stops early, and splits large jobs in two levels.
        model = SuperKMeans(
            k,
            d,
            hierarchical=False,
            iters=int(job.iterations[restart]),
            sampling_fraction=1.0,
            max_points_per_cluster=n // k + 1,
            early_termination=False,
            n_threads=job.n_threads,
            seed=(job.seed + restart) % 2**31,
        )
        centers = model.train(job.X)
        return model.iteration_stats[-1].objective, Outcome(centers, len(model.iteration_stats))

    return partial(_best_restart, run, job)


def _best_restart(run: Callable[[int], tuple[float, Outcome]], job: Job) -> Outcome:
    return min(map(run, range(len(job.start_rows))), key=lambda scored: scored[0])[1]


OURS = "fastclust"
ELKAN = "scikit-learn-elkan"
LIBRARIES = {
    OURS: Library("fastclust", _fastclust),
    "scikit-learn": Library("sklearn", _sklearn),
    ELKAN: Library("sklearn", partial(_sklearn, algorithm="elkan"), ("fit",)),
    "scikit-learn-intelex": Library("sklearnex", _intelex, extra="intelex"),
    "faiss": Library(
        "faiss", _faiss, ("fit",), ("float32",), caveat="float32 only; gives no final labels"
    ),
    "superkmeans": Library(
        "superkmeans",
        _superkmeans,
        ("fit",),
        ("float32",),
        exact=False,
        caveat="float32 only; approximate, and draws its own starts",
        extra="superkmeans",
    ),
}
