"""Restarts mapped over a Dask cluster: the rows are sent once, then only restart numbers."""

import concurrent.futures
import copy
from collections.abc import Callable
from typing import Any

from fastclust._runtime.extras import require_dask
from fastclust.cluster.problem import Problem
from fastclust.cluster.spans import Span, join_spans

_TASK_CYCLES = 1e8  # of one unpruned sweep for each restart: about half a second in all
_TASKS_PER_THREAD = 8
_ATTEMPTS = 4


def _run_span(problem: Problem, k: int, init: Any, seed: int, restarts: range) -> Span:
    init = init if isinstance(init, str) else init.copy()  # A task must leave its arguments alone.
    return problem.run_span(k, init, seed, restarts, lambda _: None)._replace(labels=None)


class RemoteProblem(Problem):
    """A `Problem` whose restarts run on `client`'s workers, one thread to a task."""

    def __init__(self, X: Any, n_clusters: int, client: Any, *options: Any) -> None:
        super().__init__(X, n_clusters, *options)
        self._client, self._sent = client, None

    def __exit__(self, *_error: object) -> None:
        self.close()

    def close(self) -> None:
        """Free the rows on the workers."""
        sent, self._sent = self._sent, None
        if sent is not None:
            sent.release()

    def run_span(
        self, k: int, init: Any, seed: int, restarts: range, advance: Callable[[int], object]
    ) -> Span:
        threads = max(sum(self._client.nthreads().values()), 1)
        by_time = _TASK_CYCLES / self.packed.shape.sweep_cycles(k)
        size = max(1, int(min(by_time, len(restarts) / (_TASKS_PER_THREAD * threads))))
        parts = [slice(i, i + size) for i in range(0, len(restarts), size)]
        tasks = {
            i: (k, init if isinstance(init, str) else init[part], seed, restarts[part])
            for i, part in enumerate(parts)
        }
        done: dict[int, Span] = {}
        for _ in range(_ATTEMPTS):
            # Dask reruns a lost task by itself, but not once every copy of the rows is lost.
            try:
                self._map({i: task for i, task in tasks.items() if i not in done}, done, advance)
                return join_spans([done[i] for i in tasks])
            except (concurrent.futures.CancelledError, OSError) as error:
                self.close()
                lost = error
        raise RuntimeError(f"the cluster lost the rows {_ATTEMPTS} times") from lost

    def _map(
        self, tasks: dict[int, Any], done: dict[int, Span], advance: Callable[[int], object]
    ) -> None:
        client = self._client
        if self._sent is None:
            client.wait_for_workers(1)
            # A copy is a plain `Problem`, even for workers in this process.
            self._sent = client.scatter(copy.copy(self), broadcast=True, hash=False)
        futures = client.map(
            _run_span, [self._sent] * len(tasks), *zip(*tasks.values(), strict=True), pure=False
        )
        numbers = {future.key: i for future, i in zip(futures, tasks, strict=True)}
        try:
            for future in require_dask().as_completed(futures, loop=client.loop):
                span = done[numbers[future.key]] = future.result()
                advance(span.inertia.size)
        finally:
            for future in futures:
                future.release()
