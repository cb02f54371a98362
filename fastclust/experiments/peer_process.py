"""Timing one library on one job, in a process of its own.

That gives a true peak memory, and keeps one library's idle threads out of the next one's time.
"""

import os
import pickle
import subprocess
import sys
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fastclust.experiments.libraries import LIBRARIES, OURS, Job, Outcome
from fastclust.experiments.machine import peak_memory_mb
from fastclust.experiments.timing import best_of, timed, timed_with_compile

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
# A peer's call this long gains nothing measurable from a second try.
_LONG_SECONDS = 2.0
_MINIATURE_ROWS = 64


class Measurement(NamedTuple):
    """`seconds` is the best call. The extra memory is the peak less that before the first call."""

    outcome: Outcome
    seconds: float
    first_call_seconds: float
    compile_seconds: float
    peak_memory_mb: float | None
    extra_memory_mb: float | None


def measure(library: str, job: Job, budget: float, folder: Path) -> Measurement:
    """Run `job` in a new process, repeating it for `budget` seconds. `folder` must be private."""
    exchange = folder / "exchange.pickle"
    with exchange.open("wb") as file:
        pickle.dump((library, job, budget), file, protocol=5)
    environment = os.environ | dict.fromkeys(_THREAD_VARIABLES, str(job.n_threads))
    environment["PYTHONPATH"] = os.pathsep.join(sys.path)
    finished = subprocess.run(
        [sys.executable, "-P", "-m", __name__, exchange],
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if finished.returncode:
        last_words = finished.stderr.strip().rpartition("\n")[2]
        raise ChildProcessError(last_words or f"ended with status {finished.returncode}")
    return Measurement(*pickle.loads(exchange.read_bytes()))


def _time(library: str, job: Job, budget: float) -> Measurement:
    prepare = LIBRARIES[library].prepare
    prepare(_miniature(job))()  # Whatever a library sets up once is not part of this job.
    call = prepare(job)
    before = peak_memory_mb()
    outcome, first = timed(call)
    peak = peak_memory_mb()
    again = library == OURS or first < _LONG_SECONDS
    best = min(first, best_of(call, budget)[1]) if again else first
    return Measurement(outcome, best, first, 0.0, peak, peak - before if peak and before else None)


def _miniature(job: Job) -> Job:
    rows = job.X[:_MINIATURE_ROWS]
    return job._replace(X=rows, n=min(job.n, len(rows)), start_rows=np.arange(len(rows))[None, :2])


def _serve(exchange: Path) -> None:
    with exchange.open("rb") as file:
        library, job, budget = pickle.load(file)
    if library == OURS:
        measured, _, compiling = timed_with_compile(lambda: _time(OURS, job, budget), loading=False)
        measured = measured._replace(compile_seconds=compiling)
    else:
        measured = _time(library, job, budget)
    exchange.write_bytes(pickle.dumps(tuple(measured)))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    _serve(Path(sys.argv[1]))
