"""One block of rows, answering questions where it lies.

Every answer depends on its arguments alone. Packed rows and bounds are only a cache, so a block
can be lost, copied or asked twice without changing a result.
"""

import contextlib
import functools
import threading
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from fastclust.cluster import plan
from fastclust.cluster.assigning import nearest_centers
from fastclust.cluster.checks import BadRow, as_matrix, is_sparse, scale_weights, weight_values
from fastclust.cluster.crew import Crew
from fastclust.cluster.distances import own_squares
from fastclust.cluster.matrix import NO_WEIGHTS, Matrix
from fastclust.cluster.packing import Survey, pack_rows
from fastclust.cluster.screens import Screen
from fastclust.cluster.state import Rows
from fastclust.cluster.sums import uncollected_totals


class Terms(NamedTuple):
    """The units that all blocks of one problem agree on."""

    scale: float
    weight_exponent: int
    grid: np.ndarray


class Summary(NamedTuple):
    n_rows: int
    scale: float
    survey: Survey
    lightest: float  # of the positive weights
    heaviest: float


class Step(NamedTuple):
    """What one sweep found. Steps of different blocks add up, field by field."""

    sums: Any  # as in `Sums.limbs`; 0 after the last sweep
    inertia: float  # 0 until then
    counts: Any  # of each cluster's rows with weight; after the last sweep, above 0 if it has any
    tally: np.ndarray  # a `Tally`


class Block:
    def __init__(
        self, values: Any, weights: Any, first_row: int, metric: str, n_threads: int = 1
    ) -> None:
        if is_sparse(values):
            raise TypeError("a Dask array must have dense NumPy blocks, but this one's are sparse")
        self._arguments = (values, weights, first_row, metric, n_threads)
        self._first_row, self._spherical, self._n_threads = first_row, metric == "cosine", n_threads
        with self._naming_rows():
            self._matrix = as_matrix(values, metric)
            self._weights = (
                NO_WEIGHTS if weights is None else weight_values(weights, self._matrix.n_rows)
            )
        self._lock = threading.Lock()
        self._running: tuple[object, Crew] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Block, self._arguments

    def __sizeof__(self) -> int:
        """Dask places and spills by this; the cache is about as large as the rows."""
        return 2 * self._matrix.values.nbytes

    @contextlib.contextmanager
    def _naming_rows(self) -> Iterator[None]:
        try:
            yield
        except BadRow as error:
            raise error.moved(self._first_row) from None

    @functools.cached_property
    def _packed(self) -> tuple[Matrix, Screen, Survey]:
        with self._naming_rows():
            return pack_rows(self._matrix, self._n_threads)

    def summarise(self) -> Summary:
        matrix, _, survey = self._packed
        weights = self._weights if self._weights.size else np.ones(1)
        lightest = weights.min(where=weights > 0, initial=np.inf)
        return Summary(matrix.n_rows, matrix.scale, survey, lightest, weights.max())

    def step(self, terms: Terms, run: object, centers: np.ndarray, last: bool) -> Step:
        """One turn of the Lloyd loop from `centers`. Bounds are kept while `run` is the same."""
        with self._lock:
            running, self._running = self._running, None
            kept = running[1] if running and running[0] == run else None
            crew = kept or self._new_crew(terms, len(centers))
            inertia = crew.step(centers, first=kept is None, last=last)
            if last:
                return Step(0, inertia, crew.best.used.astype(int), np.array(crew.take_tally()))
            self._running = run, crew
            sums, slots = crew.update.sums, np.argsort(crew.centers.numbers)
            limbs, counts = uncollected_totals(sums)[slots], sums.counts.sum(axis=0)[slots]
            return Step(limbs, 0.0, counts, np.array(crew.take_tally()))

    def _new_crew(self, terms: Terms, n_clusters: int) -> Crew:
        matrix, screen, _ = self._packed
        weights = scale_weights(self._weights, terms.weight_exponent)
        matrix = matrix._replace(scale=terms.scale)
        rows = Rows(matrix, screen, weights, self._spherical, matrix.values.itemsize == 4)
        strategy = plan.for_fit(plan.Shape.of(matrix, type(screen)), n_clusters, 1, self._n_threads)
        return Crew(rows, terms.grid, n_clusters, strategy)

    def labels(self, scale: float, centers: np.ndarray) -> np.ndarray:
        with self._naming_rows():
            return nearest_centers(self._matrix._replace(scale=scale), centers, self._n_threads)

    def _nearest(self, scale: float, centers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        labels = self.labels(scale, centers)
        return labels, own_squares(
            self._matrix._replace(scale=scale), centers, labels, self._n_threads
        )

    def farthest(self, scale: float, centers: np.ndarray, count: int) -> tuple[np.ndarray, ...]:
        """The `count` rows farthest from a centre, in order: numbers, labels and squares."""
        labels, squares = self._nearest(scale, centers)
        if self._weights.size:
            squares[self._weights == 0] = 0
        rows = np.sort(_least(-squares, count))
        return rows + self._first_row, labels[rows], squares[rows]

    def take(self, rows: np.ndarray) -> tuple[np.ndarray, ...]:
        """Those of `rows` that lie here: their places in `rows`, their values and their weights."""
        local = rows - self._first_row
        places = np.flatnonzero((local >= 0) & (local < self._matrix.n_rows))
        weights = self._weights[local[places]] if self._weights.size else np.ones(places.size)
        return places, self._matrix.values[local[places]], weights

    def draw(
        self, scale: float, centers: np.ndarray | None, count: int, key: tuple[int, ...]
    ) -> tuple[np.ndarray, ...]:
        """Enter `count` rows in a race, with odds of weight times squared distance from `centers`.

        Returns their finishing times and values. The earliest of all blocks' rows are a weighted
        sample without replacement (Efraimidis and Spirakis).
        """
        rng = np.random.default_rng([*key, self._first_row])
        with np.errstate(divide="ignore", invalid="ignore"):
            times = np.log(rng.standard_exponential(self._matrix.n_rows))
            if self._weights.size:
                times -= np.log(self._weights)
            if centers is not None:
                times -= np.log(self._nearest(scale, centers)[1])
        rows = _least(times, count)
        rows = rows[times[rows] < np.inf]
        return times[rows], self._matrix.values[rows]

    def weigh(self, terms: Terms, centers: np.ndarray) -> np.ndarray:
        """The weight of the rows nearest each centre."""
        labels = self.labels(terms.scale, centers)
        weights = scale_weights(self._weights, terms.weight_exponent)
        return np.bincount(labels, weights if weights.size else None, len(centers))


def _least(values: np.ndarray, count: int) -> np.ndarray:
    return np.argpartition(values, count)[:count] if count < values.size else np.arange(values.size)
