"""Rows that are checked and packed once, to be clustered any number of times."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
lazy from scipy.sparse import csr_array

from fastclust._runtime.jit import inline
from fastclust._runtime.threads import check_threads, share_ranges, thread_count
from fastclust.cluster import plan, rules
from fastclust.cluster.checks import as_matrix, check_starts, check_weights
from fastclust.cluster.crew import Crew
from fastclust.cluster.distances import own_squares
from fastclust.cluster.labelling import label_rows
from fastclust.cluster.matrix import Dense
from fastclust.cluster.narrowing import narrow, widen
from fastclust.cluster.packing import pack_rows
from fastclust.cluster.sketching import Job, Sketcher, sweeps_in_run
from fastclust.cluster.spans import Span, Tally
from fastclust.cluster.state import Rows
from fastclust.cluster.sums import grid_for


class Run(NamedTuple):
    centers: np.ndarray
    labels: np.ndarray
    inertia: float
    n_iter: int
    n_found: int  # the clusters that hold rows


class Packed(NamedTuple):
    rows: Rows
    shape: plan.Shape
    grid: np.ndarray
    variance: float

    def threshold(self, tol: float) -> float:
        return rules.threshold_for(tol, self.variance, self.rows.matrix.scale, self.rows.spherical)


@inline
def inertia_exponent(scale: float, weight_exponent: int, spherical: bool) -> int:
    """Undoes the scaling of weighted squares. Between unit vectors, 1 - cos is half the square."""
    return weight_exponent - 2 * (math.frexp(scale)[1] - 1) - spherical


def true_inertia(scaled: Any, scale: float, weight_exponent: int, metric: str) -> Any:
    exponent = inertia_exponent(scale, weight_exponent, metric == "cosine")
    if -1000 < exponent <= 0:
        return scaled * 2.0**exponent
    with np.errstate(over="ignore"):
        return np.ldexp(scaled, exponent)


class Problem:
    """The arguments mean what they mean in `kmeans`. `n_clusters` only says what to pack for.

    Rows are packed, and found to be finite, when they are first needed.
    """

    _packed: Packed | None = None
    _scale: float | None = None  # of the rows, if only some columns have been packed

    def __init__(
        self,
        X: Any,
        n_clusters: int | None = None,
        sample_weight: Any = None,
        metric: str = "euclidean",
        max_iter: int = 300,
        tol: float = 1e-4,
        n_threads: int | None = None,
    ) -> None:
        self.max_iter, self.tol = rules.check_stopping(max_iter, tol)
        self.metric, self._given = metric, X
        self.threads_asked = check_threads(n_threads)
        self.matrix = matrix = as_matrix(X, metric)
        self.n_rows, self.n_columns = matrix.n_rows, matrix.n_columns
        self.dtype = matrix.values.dtype
        weights, self.weight_exponent = check_weights(sample_weight, self.n_rows)
        self.scaled_weights = weights
        self.lightest = float(weights.min(where=weights > 0, initial=1)) if weights.size else 1.0
        if n_clusters is not None:
            n_clusters = rules.check_clusters(n_clusters, self.n_rows)
        self._n_clusters = n_clusters

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        pass

    @functools.cached_property
    def n_threads(self) -> int:
        return thread_count(self.threads_asked)

    @property
    def packed(self) -> Packed:
        if self._packed is None:
            matrix, screen, survey = pack_rows(self.matrix, self.n_threads, self._n_clusters)
            single = self.dtype.itemsize == 4
            weights, spherical = self.scaled_weights, self.metric == "cosine"
            self._packed = Packed(
                Rows(matrix, screen, weights, spherical, single, survey.spread),
                plan.Shape.of(matrix, type(screen)),
                grid_for(survey, self.n_rows, single, self.lightest),
                survey.variance,
            )
        return self._packed

    @property
    def rows(self) -> Rows:
        return self.packed.rows

    @functools.cached_property
    def _sketcher(self) -> Sketcher:
        return Sketcher()

    def _job(self, k: int, init: Any, n_runs: int) -> Job:
        n_sweeps = sweeps_in_run(init, self.max_iter)
        return Job(self.n_rows, self.n_columns, k, n_runs, n_sweeps, self.n_threads)

    def worth_sketching(self, k: int, init: Any, n_runs: int) -> bool:
        return self._sketcher.directions_for(self.matrix, self._job(k, init, n_runs)) is not None

    def __reduce__(self) -> tuple[Any, ...]:
        """Only the rows travel. They are packed again on arrival, for one thread to use."""
        options: dict[str, Any] = dict(metric=self.metric, max_iter=self.max_iter, tol=self.tol)
        rebuild = functools.partial(Problem, sample_weight=self.weights, n_threads=1, **options)
        return rebuild, (self._given, self._n_clusters)

    @property
    def weights(self) -> np.ndarray | None:
        scaled = self.scaled_weights
        return np.ldexp(scaled, self.weight_exponent) if scaled.size else None

    def true_inertia(self, scaled: Any) -> Any:
        scale = self._scale or self.rows.matrix.scale
        return true_inertia(scaled, scale, self.weight_exponent, self.metric)

    def take(self, rows: np.ndarray) -> np.ndarray:
        """The rows with these indices, dense."""
        matrix = self.rows.matrix
        if isinstance(matrix, Dense):
            return matrix.values[rows]
        taken = csr_array(matrix[:3], shape=(self.n_rows, self.n_columns))[np.ravel(rows)]
        return taken.toarray().reshape(*np.shape(rows), self.n_columns)

    def labels(self, centers: np.ndarray) -> np.ndarray:
        return label_rows(self.rows.matrix, centers, self.n_threads).nearest

    def nearest_two(self, centers: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each row's label, its squared distance to that centre, and roughly to the next."""
        matrix = self.rows.matrix
        labels, second = label_rows(matrix, centers, self.n_threads, second=True)
        first = own_squares(matrix, centers, labels, self.n_threads)
        first = true_inertia(first, matrix.scale, 0, "euclidean")
        return labels, first, np.maximum(np.square(np.maximum(second, 0)), first)

    def run(self, start: Any, *, max_iter: int | None = None, tol: float | None = None) -> Run:
        """One Lloyd run from a (clusters, columns) start, on all threads."""
        starts = check_starts(start, self.n_columns, self.metric, self.dtype).copy()
        k = rules.check_clusters(starts.shape[1], self.n_rows)
        rows, shape, grid, _ = self.packed
        rows = self._sketcher.rows_for(rows, self._job(k, starts, 1))
        crew = Crew(rows, grid, k, plan.for_fit(shape, k, 1, self.n_threads))
        threshold = self.packed.threshold(self.tol if tol is None else tol)
        batch = crew.run(starts, self.max_iter if max_iter is None else max_iter, threshold)
        inertia = float(self.true_inertia(batch.inertia[0]))
        return Run(starts[0], crew.best.labels, inertia, int(batch.n_iter[0]), crew.n_found)

    def run_span(
        self, k: int, init: Any, seed: int, restarts: range, advance: Callable[[int], object]
    ) -> Span:
        """Share restarts among crews, in batches.

        `init` is a seeding method, or their starts, which the results may overwrite.
        """
        if not (narrowed := narrow(self.matrix, k, init)):
            return self._run_span(k, init, seed, restarts, advance)
        (matrix, kept), part = narrowed, object.__new__(Problem)
        tol = self.tol * kept.size / self.n_columns  # It is a share of the columns' mean variance.
        vars(part).update(vars(self), matrix=matrix, n_columns=kept.size, tol=tol, _packed=None)
        starts = init if isinstance(init, str) else init.take(kept, axis=2)
        span = part._run_span(k, starts, seed, restarts, advance)
        self._scale = part.rows.matrix.scale
        return span._replace(centers=widen(span.centers, kept, self.n_columns))

    def _run_span(
        self, k: int, init: Any, seed: int, restarts: range, advance: Callable[[int], object]
    ) -> Span:
        (rows, shape, grid, _), count = self.packed, len(restarts)
        rows = self._sketcher.rows_for(rows, self._job(k, init, count))
        strategy = plan.for_fit(shape, k, count, self.n_threads)
        crews = [Crew(rows, grid, k, strategy, many=count > 1) for _ in range(strategy.n_teams)]
        named = isinstance(init, str)
        centers = np.empty((count, k, self.n_columns), self.dtype) if named else init
        inertia, n_iter, ran_by = np.empty(count), np.empty(count, np.int64), np.empty(count, int)

        def cancel() -> None:
            for crew in crews:
                crew.cancel()

        def work(number: int, start: int, stop: int) -> None:
            crew, part = crews[number], slice(start, stop)
            if named:
                centers[part] = self.take(crew.seed(init, seed, restarts[part]))
            batch = crew.run(centers[part], self.max_iter, self.packed.threshold(self.tol))
            inertia[part], n_iter[part], ran_by[part] = batch.inertia, batch.n_iter, number
            advance(stop - start)

        share_ranges(work, count, len(crews), strategy.batch, cancel)
        best = crews[ran_by[inertia.argmin()]]
        tally = Tally.total([crew.take_tally() for crew in crews])
        return Span(centers, inertia, n_iter, best.best.labels, best.n_found, tally)
