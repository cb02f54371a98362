"""Small jobs that between them call the kernels, so that each is compiled and cached."""

import tempfile
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
lazy import soundfile
lazy from scipy.sparse import csr_array

import fastclust as fc
from fastclust.cluster.api import distances
from fastclust.cluster.blocks.mapped_file import FileSource
from fastclust.cluster.blocks.problem import BlockProblem
from fastclust.experiments.limits import least_seconds


def _tables(*widths: int) -> Iterator[np.ndarray]:
    for dtype in (np.float64, np.float32):
        for width in widths:
            yield np.random.default_rng(0).random((2000, width), dtype)


def _cluster(X: Any, k: int = 40) -> None:
    centers = fc.hierarchical_kmeans(X, k, n_init=2, random_state=0).centers
    fc.hierarchical_kmeans(X, k, n_init=2, linkage="average", refine=False, random_state=0)
    for init in ("random", "k-means++"):
        fc.kmeans(X, k, init=init, n_init=1, random_state=0)
    for rows in (X[:1], X):
        fc.assign(rows, centers)
    distances(X, centers)
    centers[0] = 100  # This one falls empty.
    fc.kmeans(X, k, init=centers)


def _cluster_by_sketches(X: np.ndarray) -> None:
    centers = fc.kmeans(X, 200, random_state=0, n_threads=1).centers
    centers[0] = 100  # This one falls empty.
    fc.kmeans(X, 200, init=centers, n_threads=1)


def _cluster_in_blocks(X: np.ndarray) -> None:
    problem = BlockProblem(FileSource(X, None, "euclidean", 1), "euclidean", 3, 0, 1)
    problem.run(np.vstack([X[:39], X[0] + 100]))


def _kmeans() -> None:
    for X in _tables(3, 40):
        _cluster(X)
        _cluster_in_blocks(X)
    for X in _tables(12):
        _cluster_by_sketches(np.tile(X, 30))
        _cluster(X, 2)  # So few centres that rows are not packed.
        wide = np.tile(X, (5, 4))  # Long enough to be labelled in place.
        fc.assign(wide, wide[:2], n_threads=2)
    least_seconds(X, 1, 1)


def _sparse() -> None:
    for X in _tables(8):
        rows = csr_array(X)
        _cluster(rows)
        parts = rows.data, rows.indices.astype(np.int64), rows.indptr.astype(np.int64)
        wide = csr_array(parts, shape=(len(X), 2**16))  # Unused columns are left out.
        for measure in (fc.assign, distances):
            measure(wide, wide[:2])


def _series() -> None:
    for values in _tables(1, 3):
        batch = fc.as_ragged(np.array_split(values, 67))
        fc.average(batch)
        fc.count_segments(batch)
        for method in ("rational", "linear", "exact"):
            fc.stretch(batch, method=method)
        fc.dtw(batch[0], batch[1])
        fc.dtw(batch[0], batch[1], return_path=True)
        fc.dtw_matrix(batch[:2])
        fc.dtw_matrix(batch)
        fc.dtw_kmeans(batch, 3, random_state=0)
        fc.dtw_kmeans(batch[:3], 2, random_state=0)  # A series alone in its cluster.
        fc.cluster_series(batch, 3, random_state=0).model.predict(batch)
    # Enough work to be screened in float32, and a pair too close for that.
    many = np.random.default_rng(0).random((200, 30, 13))
    many[1] = many[0]
    fc.dtw_matrix(many, window=1)
    for form in ("barycentric", "newton", "vandermonde"):
        fc.fit_polynomial([0, 1, 4], method=form)(np.arange(3.0))


def _speech() -> None:
    rate, time = 8000, np.linspace(0, 0.6, 4800)
    with tempfile.TemporaryDirectory(prefix="fastclust-") as folder:
        paths = [f"{folder}/{take}.wav" for take in range(12)]
        for take, path in enumerate(paths):
            tone = np.sin(2 * np.pi * (300 + 500 * (take % 2) + 9 * take) * time * (1 + time))
            soundfile.write(path, np.pad(0.5 * tone * np.hanning(time.size), 1600), rate)
        fc.mfcc(*fc.read_audio(paths[0]))
        for method in ("segmental", "codebook", "dtw"):
            fc.WordRecognizer(method=method, random_state=0).fit(paths, [0, 1] * 6).predict(paths)


PARTS: dict[str, Callable[[], None]] = {
    "kmeans": _kmeans,
    "sparse": _sparse,
    "series": _series,
    "speech": _speech,
}
