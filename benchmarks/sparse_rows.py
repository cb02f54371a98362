"""`KMeans` on wide sparse rows beside scikit-learn's: ``python benchmarks/sparse_rows.py``.

The rows are like those of TF-IDF: of unit length, with some columns far commoner than others.
Each library fits five iterations from the same start, in a process of its own.
"""

import importlib
import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from fastclust.experiments.machine import peak_memory_mb
from fastclust.experiments.timing import best_of

#: Rows, columns, values in a row, clusters and type
SHAPES = (
    (3_000, 5_000, 30, 8, "float32"),
    (11_000, 30_000, 100, 20, "float64"),
    (11_000, 100_000, 100, 100, "float64"),
    (20_000, 200_000, 60, 100, "float32"),
    (20_000, 200_000, 60, 200, "float32"),
    (5_000, 2**20, 50, 50, "float64"),
)


def documents(n, d, filled, dtype):
    rng = np.random.default_rng(0)
    columns = (d * rng.random(n * filled) ** 4).astype(np.int32)
    starts = np.arange(n + 1, dtype=np.int32) * filled
    X = sparse.csr_array((rng.random(n * filled, dtype), columns, starts), shape=(n, d))
    X.sum_duplicates()
    return normalize(X)


def measure(module, n, d, filled, k, dtype):
    """The seconds of a fit, of predicting all rows and of predicting one; peak MB; inertia."""
    KMeans = importlib.import_module(module).KMeans
    X = documents(n, d, filled, dtype)
    start, one = X[:k].toarray(), X[:1]
    model = KMeans(k, init=start, max_iter=5, tol=0)
    model.fit(X)
    peak = peak_memory_mb()
    calls = lambda: model.fit(X), lambda: model.predict(X), lambda: model.predict(one)
    for call in calls[1:]:
        call()
    return *(best_of(call, 1.0)[1] for call in calls), peak, model.inertia_


def main():
    print("| Work | Fit | `predict` | One row | Peak memory | Inertia |\n|---|---|---|---|---|---|")
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        for shape in SHAPES:
            _, ours, theirs = (  # The first run may compile, which takes memory of its own.
                np.array(pool.submit(measure, module, *shape).result())
                for module in ("fastclust", "fastclust", "sklearn.cluster")
            )
            n, d, _, k, dtype = shape
            leads = " | ".join(f"{lead:.1f}x" for lead in theirs[:3] / ours[:3])
            memory, inertia = ours[3:] / theirs[3:]
            print(f"| {n:,}×{d:,} {dtype}, k={k} | {leads} | {memory:.2f} | {inertia:.4f} |")


if __name__ == "__main__":
    main()
