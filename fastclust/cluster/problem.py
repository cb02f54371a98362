"""Rows that are checked and packed once, to be clustered any number of times."""

import math
from typing import Any, NamedTuple

import numpy as np

from fastclust._runtime.threads import thread_count
from fastclust.cluster import plan, rules
from fastclust.cluster.checks import as_matrix, check_centers, check_weights, unit_length
from fastclust.cluster.crew import Crew
from fastclust.cluster.distances import own_squares
from fastclust.cluster.grouping import group_orders
from fastclust.cluster.labelling import label_rows
from fastclust.cluster.lloyd import Batch, Rows
from fastclust.cluster.matrix import Dense, Matrix
from fastclust.cluster.packing import pack_rows
from fastclust.cluster.sums import make_grid


class Run(NamedTuple):
    centers: np.ndarray
    labels: np.ndarray
    inertia: float
    n_iter: int


def true_inertia(scaled: Any, matrix: Matrix, weight_exponent: int, metric: str) -> Any:
    """Undo the scaling of weighted squares. Between unit vectors, 1 - cos is half the square."""
    exponent = weight_exponent - 2 * (math.frexp(matrix.scale)[1] - 1) - (metric == "cosine")
    if abs(exponent) < 1000 and exponent <= 0:
        return scaled * 2.0**exponent
    with np.errstate(over="ignore"):
        return np.ldexp(scaled, exponent)


class Problem:
    """The arguments mean what they mean in `kmeans`."""

    def __init__(
        self,
        X: Any,
        *,
        sample_weight: Any = None,
        metric: str = "euclidean",
        max_iter: int = 300,
        tol: float = 1e-4,
        n_threads: int | None = None,
    ) -> None:
        self.max_iter, self.tol = (
            rules.check_count("max_iter", max_iter),
            rules.check_tolerance(tol),
        )
        self.metric, self.n_threads = metric, thread_count(n_threads)
        matrix = as_matrix(X, metric)
        self.n_rows, self.n_columns, self.dtype = (
            matrix.n_rows,
            matrix.n_columns,
            matrix.values.dtype,
        )
        weights, self._weight_exponent = check_weights(sample_weight, self.n_rows)
        matrix, screen, self._survey = pack_rows(matrix, self.n_threads)
        self.rows = Rows(matrix, screen, weights, metric == "cosine", self.dtype.itemsize == 4)

        # Sums keep every bit of the type, and more where outliers or weights dwarf other rows.
        precision = (24 if self.rows.single else 53) + max(self._survey.span - 10, 2)
        if weights.size:
            precision += 16 - math.log2(weights.min(where=weights > 0, initial=1))
        self.grid = make_grid(self._survey.peaks, self.n_rows, precision)

    @property
    def weights(self) -> np.ndarray | None:
        return (
            np.ldexp(self.rows.weights, self._weight_exponent) if self.rows.weights.size else None
        )

    def take(self, rows: np.ndarray) -> np.ndarray:
        """The rows with these indices, dense and float64."""
        matrix = self.rows.matrix
        if isinstance(matrix, Dense):
            return matrix.values[rows].astype(np.float64, copy=False)
        from scipy.sparse import csr_array

        whole = csr_array(matrix[:3], shape=(self.n_rows, self.n_columns))
        return whole[np.ravel(rows)].toarray().astype(np.float64).reshape(*np.shape(rows), -1)

    def check_starts(self, starts: Any) -> np.ndarray:
        """A float64 copy, of shape (restarts, clusters, columns)."""
        checked = check_centers(starts, self.n_columns, "init").astype(np.float64)
        checked = checked.reshape(-1, *checked.shape[-2:])
        return unit_length(checked, "init") if self.rows.spherical else checked

    def new_batch(self, starts: np.ndarray, group_bits: int, max_iter: int, tol: float) -> Batch:
        """A batch that will overwrite `starts` with its results."""
        orders = group_orders(starts, group_bits, self.rows.screen.frame.scale)
        inertia, n_iter = np.empty(len(starts)), np.empty(len(starts), np.int64)
        return Batch(starts, orders, inertia, n_iter, max_iter, tol * self._survey.variance)

    def true_inertia(self, scaled: Any) -> Any:
        return true_inertia(scaled, self.rows.matrix, self._weight_exponent, self.metric)

    def run(self, start: Any, *, max_iter: int | None = None, tol: float | None = None) -> Run:
        """One Lloyd run from a (clusters, columns) start, on all threads."""
        starts = self.check_starts(start)
        k = rules.check_clusters(starts.shape[1], self.n_rows)
        strategy = plan.for_fit(self.rows.matrix, k, 1, self.n_threads)
        crew = Crew(self.rows, self.grid, k, strategy, once=True)
        max_iter, tol = (
            self.max_iter if max_iter is None else max_iter,
            self.tol if tol is None else tol,
        )
        batch = self.new_batch(starts, strategy.group_bits, max_iter, tol)
        crew.run(batch)
        inertia = float(self.true_inertia(batch.inertia[0]))
        return Run(starts[0].astype(self.dtype), crew.best.labels, inertia, int(batch.n_iter[0]))

    def nearest_two(self, centers: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each row's label, its squared distance to that centre, and roughly to the next nearest."""
        matrix = self.rows.matrix
        labels, second = label_rows(matrix, centers, self.n_threads, second=True)
        first = true_inertia(
            own_squares(matrix, centers, labels, self.n_threads), matrix, 0, "euclidean"
        )
        return labels, first, np.maximum(np.square(np.maximum(second, 0)), first)
