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

from fastclust.experiments.libraries import LIBRARIES, OURS, Job, Outcome
from fastclust.experiments.machine import peak_memory_mb
from fastclust.experiments.timing import best_of, timed, timed_with_compile

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
# A peer's call this long gains nothing measurable from a second try.
_LONG_SECONDS = 2.0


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


def _serve(exchange: Path) -> None:
    with exchange.open("rb") as file:
        library, job, budget = pickle.load(file)
    prepare, compiling = LIBRARIES[library].prepare, 0.0
    if library == OURS:
        call, _, compiling = timed_with_compile(lambda: prepare(job))
        before = peak_memory_mb()
        outcome, first, more = timed_with_compile(call)
        compiling += more
    else:
        call = prepare(job)
        before = peak_memory_mb()
        outcome, first = timed(call)
    peak = peak_memory_mb()
    best = first if first > _LONG_SECONDS and not compiling else best_of(call, budget)[1]
    extra = peak - before if peak and before else None
    exchange.write_bytes(pickle.dumps((outcome, min(best, first), first, compiling, peak, extra)))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    _serve(Path(sys.argv[1]))
