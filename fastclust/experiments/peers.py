"""K-means side by side with other libraries: same rows, starts, iterations, type and threads."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from fastclust._runtime.checks import check_choice
from fastclust._runtime.progress import progress_bar
from fastclust._runtime.threads import thread_count
from fastclust.experiments.libraries import ELKAN, LIBRARIES, OURS, Job, Outcome
from fastclust.experiments.limits import least_seconds
from fastclust.experiments.peer_process import Measurement, measure
from fastclust.experiments.runs import check_cluster_count, random_start_rows
from fastclust.experiments.workloads import Workload

_MAX_ELKAN_BYTES = 2e9
_CHUNK_VALUES = 2**20


@dataclass(frozen=True)
class PeerRow:
    """One library on one workload, or the `error` that stopped it.

    `ratio` is its time over fastclust's, so above 1 fastclust is faster. `n_iter` is that of the
    best restart. `inertia` is worked out afresh from its centres, in float64. fastclust's
    `share_of_limit` is the machine's `least_seconds` for the work, over its own.
    """

    workload: str
    library: str
    task: str
    n: int
    d: int
    k: int
    dtype: str
    restarts: int
    exact: bool
    seconds: float | None = None
    ratio: float | None = None
    n_iter: int | None = None
    inertia: float | None = None
    peak_memory_mb: float | None = None
    extra_memory_mb: float | None = None
    first_call_seconds: float | None = None
    compile_seconds: float | None = None
    error: str | None = None
    share_of_limit: float | None = None


def installed_peers() -> list[str]:
    """The names of the other libraries that can be run here."""
    return [name for name, found in LIBRARIES.items() if name != OURS and found.is_installed()]


def bench_peers(
    workloads: Sequence[Workload],
    rows_of: Callable[[Workload], np.ndarray],
    *,
    peers: Sequence[str] | None = None,
    budget: float = 0.5,
    seed: int = 0,
    n_threads: int | None = None,
    progress: bool = False,
) -> list[PeerRow]:
    """Time fastclust and each peer on the rows that `rows_of` gives for each workload.

    After its first call, each library repeats the work for `budget` seconds; its best time counts.
    """
    peers = installed_peers() if peers is None else peers
    for peer in peers:
        check_choice(peer, "a peer", installed_peers())
    plan = [(work, [peer for peer in peers if can_run(peer, work)]) for work in workloads]
    results = []
    with (
        tempfile.TemporaryDirectory(prefix="fastclust-") as folder,
        progress_bar(sum(1 + len(rivals) for _, rivals in plan), "peers", progress) as bar,
    ):
        for workload, rivals in plan:
            job = make_job(workload, rows_of(workload), seed, n_threads)
            for row in _compare(workload, job, rivals, budget, Path(folder)):
                results.append(row)
                bar.update()
    return results


def make_job(workload: Workload, X: np.ndarray, seed: int, n_threads: int | None) -> Job:
    """The workload as every library gets it."""
    check_cluster_count(workload.k, len(X))
    max_iter, tol = (workload.iterations, 0.0) if workload.iterations else (300, 1e-4)
    return Job(
        task=workload.task,
        X=np.ascontiguousarray(X, workload.dtype),
        n=workload.n,
        start_rows=random_start_rows(len(X), workload.k, workload.restarts, seed),
        max_iter=max_iter,
        tol=tol,
        iterations=np.full(workload.restarts, max_iter),
        seed=seed,
        n_threads=thread_count(n_threads),
    )


def inertia_of(X: np.ndarray, centers: np.ndarray, labels: np.ndarray | None = None) -> float:
    """The summed squared distance to each row's labelled or nearest centre, by NumPy alone."""
    origin = X.mean(axis=0, dtype=np.float64)
    centers = centers - origin
    half_norms = (centers**2).sum(axis=1) / 2
    total, step = 0.0, max(1, _CHUNK_VALUES // max(centers.shape))
    for start in range(0, len(X), step):
        rows = X[start : start + step] - origin
        if labels is None:
            nearest = (half_norms - rows @ centers.T).argmin(axis=1)
        else:
            nearest = labels[start : start + step]
        total += float(((rows - centers[nearest]) ** 2).sum())
    return total


def can_run(peer: str, work: Workload) -> bool:
    """Whether the library offers this task in this precision."""
    library = LIBRARIES[peer]
    return work.task in library.tasks and work.dtype in library.dtypes


def _compare(
    work: Workload, job: Job, peers: list[str], budget: float, folder: Path
) -> Iterator[PeerRow]:
    ours = measure(OURS, job, budget, folder)
    if compiling := ours.compile_seconds:  # The compiler's memory is not the fit's.
        ours = measure(OURS, job, budget, folder)._replace(compile_seconds=compiling)
    if ours.outcome.iterations is not None:
        job = job._replace(iterations=ours.outcome.iterations)
    for name in [OURS, *peers]:
        shape = (work.task, work.n, work.d, work.k, work.dtype, work.restarts)
        row = PeerRow(work.name, name, *shape, LIBRARIES[name].exact)
        if name == OURS:
            row = replace(row, share_of_limit=_least_seconds(job, ours.outcome) / ours.seconds)
        if name == ELKAN and work.n * work.k * job.X.itemsize > _MAX_ELKAN_BYTES:
            yield replace(row, error="not run: its table of bounds would need over 2 GB")
            continue
        try:
            measured = ours if name == OURS else measure(name, job, budget, folder)
        except ChildProcessError as error:
            yield replace(row, error=str(error))
        else:
            yield _filled(row, measured, job, ours.seconds)


def _least_seconds(job: Job, outcome: Outcome) -> float:
    """Each restart sweeps the rows once for each iteration, and once more for its labels."""
    restarts, k = job.start_rows.shape
    iterations = int(job.iterations.sum()) if job.task == "fit" else outcome.n_iter or 0
    return least_seconds(job.X[: job.n], job.n * k * (iterations + restarts), job.n_threads)


def _filled(row: PeerRow, measured: Measurement, job: Job, our_seconds: float) -> PeerRow:
    figures = measured._asdict()
    outcome = figures.pop("outcome")
    return replace(
        row,
        **figures,
        ratio=measured.seconds / our_seconds,
        n_iter=outcome.n_iter,
        inertia=inertia_of(job.X[: job.n], outcome.centers, outcome.labels),
    )
