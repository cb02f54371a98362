"""How K-means scales with threads: ``python benchmarks/threads.py [arabic-digits]``.

It runs the workloads of ``fastclust bench peers`` on 1, 2, 4... threads, up to the cores, and
fails if any result differs by a bit. Without the Arabic digits' folder it uses generated series.
"""

import sys

import numpy as np

import fastclust as fc
from fastclust._runtime.threads import thread_count
from fastclust.experiments.peers import make_job
from fastclust.experiments.timing import warm_best_of
from fastclust.experiments.workloads import TABLE, make_rows


def call_for(job, n_threads):
    X, starts = job.X, job.X[job.start_rows]
    if job.task == "predict":
        return lambda: fc.assign(X, starts[0], n_threads=n_threads)
    given = {"init": starts, "max_iter": job.max_iter, "tol": job.tol} if job.task == "fit" else {}
    return lambda: fc.kmeans(X, starts.shape[1], random_state=0, n_threads=n_threads, **given)[:5]


def main(folder=None):
    arabic = folder and fc.datasets.load_arabic_digits(directory=folder).series
    counts = [2**i for i in range(thread_count().bit_length())]
    print("| Work | One thread", *counts[1:], sep=" | ", end=" |\n")
    print("|---" * (len(counts) + 1) + "|")
    for workload in (workload for workload in TABLE if workload.n > 1):
        job = make_job(workload, make_rows(workload, 0, arabic), 0, None)
        (expected, alone), *others = (warm_best_of(call_for(job, n), 0.3) for n in counts)
        for result, _ in others:
            np.testing.assert_equal(result, expected)
        gains = (f"{alone / seconds:.1f}x" for _, seconds in others)
        print(f"| {workload.describe()} | {alone * 1e3:.0f} ms", *gains, sep=" | ", end=" |\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
