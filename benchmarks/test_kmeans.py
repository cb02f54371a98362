"""K-means beside its peers, on the workloads of ``fastclust bench peers``.

Here every library shares one process. The command gives each its own, runs Elkan's algorithm
too, and adds peak memory.
"""

import functools
import time

import numpy as np
import pytest
from sklearn.datasets import make_blobs

import fastclust as fc
from fastclust.datasets import load_arabic_digits
from fastclust.experiments.libraries import ELKAN, LIBRARIES, OURS
from fastclust.experiments.peers import can_run, inertia_of, installed_peers, make_job
from fastclust.experiments.timing import timed
from fastclust.experiments.workloads import TABLE, Workload, make_rows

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


@pytest.mark.parametrize("library", [OURS, "scikit-learn"])
@pytest.mark.parametrize(
    ("n", "d", "k"),
    [(1_000_000, 30, 8), (1_000_000, 50, 100), (50_000, 128, 256), (20_000, 768, 100)],
)
def test_predict_parted(benchmark, n, d, k, library):
    """Blobs, against fitted centres. The table's predictions take random rows as centres."""
    X = make_blobs(n, d, centers=k, random_state=0)[0].astype(np.float32)
    centers = fc.kmeans(X[:20_000], k, random_state=0).centers
    workload = Workload("parted", "given", n, d, k, task="predict")
    job = make_job(workload, np.vstack([X, centers]), seed=0, n_threads=None)
    call = LIBRARIES[library].prepare(job._replace(start_rows=n + np.arange(k)[None]))
    time.sleep(0.1)
    benchmark.group = f"parted: {workload.describe()}"
    outcome = benchmark.pedantic(call, rounds=7, warmup_rounds=1)
    inertia = benchmark.extra_info["inertia"] = inertia_of(X, outcome.centers, outcome.labels)
    assert inertia == pytest.approx(inertia_of(X, centers), rel=1e-5)
