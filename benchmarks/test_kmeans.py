"""K-means beside its peers, on the workloads of ``fastclust bench peers``.

Here every library shares one process. The command gives each its own, runs Elkan's algorithm
too, and adds peak memory.
"""

import functools
import time

import pytest

from fastclust.datasets import load_arabic_digits
from fastclust.experiments.libraries import ELKAN, LIBRARIES, OURS
from fastclust.experiments.peers import can_run, inertia_of, installed_peers, make_job
from fastclust.experiments.timing import timed
from fastclust.experiments.workloads import TABLE, make_rows

CASES = [
    pytest.param(workload, library, id=f"{workload.name}-{library}")
    for workload in TABLE
    for library in [OURS, *installed_peers()]
    if library != ELKAN and can_run(library, workload)
]


@pytest.fixture(scope="module")
def job_for(data_dir):
    arabic = load_arabic_digits(directory=data_dir / "arabic-digits").series

    @functools.lru_cache(1)
    def prepare(workload):
        """The job, with the iterations that fastclust needs, and the inertia that it reaches."""
        job = make_job(workload, make_rows(workload, 0, arabic), seed=0, n_threads=None)
        ours = LIBRARIES[OURS].prepare(job)()
        if ours.iterations is not None:
            job = job._replace(iterations=ours.iterations)
        return job, inertia_of(job.X[: job.n], ours.centers, ours.labels)

    return prepare


@pytest.mark.parametrize(("workload", "library"), CASES)
def test_kmeans(benchmark, job_for, workload, library):
    job, our_inertia = job_for(workload)
    call = LIBRARIES[library].prepare(job)
    time.sleep(0.1)  # Let the last library's threads stop spinning.
    benchmark.group = f"{workload.name}: {workload.describe()}"
    if workload.task == "predict":
        rounds = min(1000, max(3, int(0.2 / timed(call)[1])))
    else:
        rounds = 3 if library == OURS or workload.task == "default" else 1
    outcome = benchmark.pedantic(call, rounds=rounds)
    inertia = inertia_of(job.X[: job.n], outcome.centers, outcome.labels)
    benchmark.extra_info.update(inertia=inertia, iterations=outcome.n_iter)
    same_starts = LIBRARIES[library].exact and workload.task != "default"
    assert inertia == pytest.approx(our_inertia, rel=1e-3 if same_starts else 0.25)
