"""Lloyd's algorithm across blocks. Each runs the usual loop a turn at a time; this adds their sums
and says where the centres go next."""

import time
import uuid
from typing import Any

import numpy as np

from fastclust._runtime.arena import HEAP
from fastclust._runtime.jit import frozen
from fastclust.cluster import rules
from fastclust.cluster.backlog import new_backlog
from fastclust.cluster.blocks.block import Block, Step, Summary, Terms
from fastclust.cluster.blocks.seeding import seed_blocks
from fastclust.cluster.blocks.source import Source
from fastclust.cluster.checks import check_starts, scale_weights, weight_exponent
from fastclust.cluster.matrix import Dense, new_exact
from fastclust.cluster.moving import move_centers
from fastclust.cluster.problem import Run, true_inertia
from fastclust.cluster.relocation import farthest_of, fill_empty
from fastclust.cluster.screens import Centers
from fastclust.cluster.spans import Span, Tally, join_spans
from fastclust.cluster.state import Rows, Update
from fastclust.cluster.sums import count_empty, grid_for, new_sums
from fastclust.cluster.trails import new_trails

#: Up to this many rows, empty clusters get the very rows that they would in memory. Beyond it they
#: get the same farthest rows, perhaps in another order.
_ROWS_TO_RANK_WHOLE = 2**23


def _add(steps: list[Step]) -> Step:
    return Step._make(map(sum, zip(*steps, strict=True)))


def _concatenate(answers: list[tuple[np.ndarray, ...]]) -> tuple[np.ndarray, ...]:
    return tuple(map(np.concatenate, zip(*answers, strict=True)))


def _merge(parts: list[Summary]) -> Summary:
    sizes, scales, surveys, lightest, heaviest = zip(*parts, strict=True)
    peaks = np.max([survey.peaks for survey in surveys], axis=0)
    scale = scales[np.argmax([survey.peaks.max() for survey in surveys])]
    shares, means = np.divide(sizes, sum(sizes)), np.array([survey.mean for survey in surveys])
    mean = shares @ means
    within = [
        survey.variance * min(scale / own, 1) ** 2
        for survey, own in zip(surveys, scales, strict=True)
    ]
    variance = shares @ (within + np.square((means - mean) * scale).mean(axis=1))
    smallest = np.min([survey.smallest for survey in surveys], axis=0)
    survey = surveys[0]._replace(peaks=peaks, smallest=smallest, mean=mean, variance=variance)
    return Summary(sum(sizes), scale, survey, min(lightest), max(heaviest))


class BlockProblem:
    """What `Problem` is to rows in memory."""

    def __init__(
        self, source: Source, metric: str, max_iter: int, tol: float, n_threads: int
    ) -> None:
        self.max_iter, self.tol = rules.check_stopping(max_iter, tol)
        self.source, self.metric, self.n_threads = source, metric, n_threads
        (self.n_rows, self.n_columns), self.dtype = source.shape, source.dtype
        summary = source.ask(Block.summarise, combine=_merge)
        weighted = not summary.lightest == summary.heaviest == 1
        exponent = weight_exponent(summary.heaviest) if weighted else 0
        lightest = scale_weights(np.array([summary.lightest]), exponent).item()
        grid = grid_for(summary.survey, self.n_rows, self.dtype.itemsize == 4, lightest)
        self._terms, variance = Terms(summary.scale, exponent, grid), summary.survey.variance
        self._threshold = rules.threshold_for(self.tol, variance, summary.scale, metric == "cosine")

    def true_inertia(self, scaled: Any) -> Any:
        return true_inertia(scaled, self._terms.scale, self._terms.weight_exponent, self.metric)

    def labels(self, centers: np.ndarray) -> Any:
        return self.source.labels(self._terms.scale, centers)

    def run(self, start: Any) -> Run:
        """One Lloyd run from a (clusters, columns) start."""
        span = self._run(check_starts(start, self.n_columns, self.metric, self.dtype)[0], 0.0)
        centers, inertia = span.centers[0], float(self.true_inertia(span.inertia[0]))
        return Run(centers, self.labels(centers), inertia, int(span.n_iter[0]), span.n_found)

    def run_span(self, k: int, init: Any, seed: int, restarts: range, advance: Any) -> Span:
        spans = []
        for i, restart in enumerate(restarts):
            began = time.perf_counter()
            named = isinstance(init, str)
            start = (
                seed_blocks(self.source, self._terms, k, init, (seed, restart))
                if named
                else init[i]
            )
            spans.append(self._run(start, time.perf_counter() - began))
            advance(1)
        return join_spans(spans)

    def _run(self, start: np.ndarray, seeding: float) -> Span:
        (k, d), terms, run, began = start.shape, self._terms, uuid.uuid4().int, time.perf_counter()
        sums = new_sums(terms.grid, k, 1)
        update = Update(
            sums, np.empty(k), new_backlog(0, 1, HEAP), None, None, new_trails(0, d, HEAP)
        )
        centers = Centers(new_exact(k, d, False), np.arange(k), *[np.empty(0)] * 7)
        centers.exact[:, :d] = start
        n_iter, last, n_empty, counts = 0, False, 0, []
        while True:
            sent = centers.exact[:, :d].copy()
            step = self.source.ask(Block.step, terms, run, sent, last, combine=_add)
            counts.append(step.tally)
            if last:
                break
            sums.limbs[0], sums.counts[0, :k], sums.changed[:] = step.sums, step.counts, True
            threshold = rules.after_filling(self._threshold, d) if n_empty else self._threshold
            stuck, n_empty = False, count_empty(sums)
            if n_empty:
                stuck = not self._fill_empty(centers, update)
            else:
                move_centers(self._rows(np.empty((0, d)), np.empty(0)), centers.exact, update)
            n_iter += 1
            last = stuck or rules.finished(n_iter, self.max_iter, update.shifts.sum(), threshold)
        tally = (
            Tally(*np.sum(counts, axis=0).tolist())
            .lasting(time.perf_counter() - began)
            ._replace(seeding=seeding)
        )
        found = centers.exact[None, :, :d].astype(self.dtype)
        return Span(
            found,
            np.array([step.inertia]),
            np.array([n_iter]),
            None,
            int(np.count_nonzero(step.counts)),
            tally,
        )

    def _rows(self, values: np.ndarray, weights: np.ndarray) -> Rows:
        """A few rows brought here, which are never screened."""
        matrix = Dense(frozen(values), len(values), self.n_columns, self._terms.scale)
        return Rows(matrix, None, weights, self.metric == "cosine", False)  # type: ignore[arg-type]

    def _fill_empty(self, centers: Centers, update: Update) -> bool:
        count = count_empty(update.sums)
        asked = self.n_rows if self.n_rows <= _ROWS_TO_RANK_WHOLE else count
        numbers, slots, squares = self.source.ask(
            Block.farthest,
            self._terms.scale,
            centers.exact[:, : self.n_columns].copy(),
            asked,
            combine=_concatenate,
        )
        chosen = farthest_of(squares, count)
        places, values, weights = self.source.ask(Block.take, numbers[chosen], combine=_concatenate)
        rows = self._rows(
            values.astype(np.float64), np.ldexp(weights, -self._terms.weight_exponent)
        )
        far = np.argsort(places), slots[chosen[places]], squares[chosen[places]]
        return fill_empty(rows, centers, update, far, np.empty((3, len(centers.exact)), np.int32))
