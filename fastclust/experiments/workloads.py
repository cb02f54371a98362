"""The work on which K-means libraries are compared."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from fastclust.datasets import make_warped_series
from fastclust.features.stretch import stretch
from fastclust.ragged import Ragged

_MAX_RANDOM_VALUES = 3e7
_MAX_RANDOM_WORK = 6e10


@dataclass(frozen=True)
class Workload:
    """One row of the comparison.

    `task` is ``"fit"`` (Lloyd's iterations from given starts), ``"default"`` (an estimator's fit
    with no options) or ``"predict"``. A fit runs `iterations` at most and ignores the tolerance;
    with `None` it runs to convergence. `data` names the source of the rows, as in `make_rows`.
    """

    name: str
    data: str
    n: int
    d: int
    k: int
    dtype: str = "float32"
    task: str = "fit"
    restarts: int = 1
    iterations: int | None = None

    def describe(self) -> str:
        """The shape and the work, in a few words."""
        work = {"default": "default fit", "predict": "predict"}.get(self.task)
        if work is None:
            work = f"{self.iterations} iterations" if self.iterations else "to convergence"
            work = f"{self.restarts} restarts, {work}" if self.restarts > 1 else work
        return f"{self.n:,}×{self.d} {self.dtype}, k={self.k}, {work}"


TABLE = (
    Workload("arabic-k10", "features", 6467, 156, 10, "float64", restarts=20),
    Workload("arabic-k30", "features", 6467, 156, 30, "float64", restarts=20),
    Workload("arabic-k30-f32", "features", 6467, 156, 30, restarts=20),
    Workload("frames", "frames", 263_256, 13, 256, iterations=25),
    Workload("narrow", "uniform", 1_000_000, 3, 64, iterations=25),
    Workload("wide", "embeddings", 50_000, 384, 512, iterations=15),
    Workload("default-fit", "features", 6467, 156, 30, "float64", "default"),
    Workload("predict-million", "clustered", 1_000_000, 13, 64, task="predict"),
    Workload("predict-one", "clustered", 1, 13, 64, task="predict"),
)
QUICK = (
    replace(TABLE[0], name="arabic-k10-small", n=2000),
    replace(TABLE[3], name="frames-small", n=25_000),
)


def random_workloads(count: int, seed: int) -> Iterator[Workload]:
    """Shapes drawn log-uniformly: 150 to 5 million rows, 1 to 1,209 columns, k from 2 to 4,096.

    A shape that would keep a slow peer busy for more than seconds is drawn again.
    """
    rng = np.random.default_rng(seed)

    def between(low: int, high: int) -> int:
        return round(math.exp(rng.uniform(math.log(low), math.log(high))))

    number = 0
    while number < count:
        n, d, k = between(150, 5_000_000), between(1, 1209), between(2, 4096)
        task = str(rng.choice(["fit", "default", "predict"], p=[0.7, 0.15, 0.15]))
        restarts = int(rng.choice([1, 1, 10])) if task == "fit" else 1
        passes = {"fit": 20 * restarts, "default": 100, "predict": 1}[task]
        work = n * (k + 8) * (d + 16) * passes
        if 4 * k > n or n * d > _MAX_RANDOM_VALUES or work > _MAX_RANDOM_WORK:
            continue
        number += 1
        data = str(rng.choice(["clustered", "noise", "embeddings"]))
        dtype = str(rng.choice(["float32", "float64"]))
        iterations = 20 if task == "fit" else None
        yield Workload(f"random-{number}", data, n, d, k, dtype, task, restarts, iterations)


def workloads_for(X: np.ndarray, k: int, restarts: int) -> list[Workload]:
    """Fits of a user's own rows in both precisions, since some peers have only float32."""
    n, d = X.shape
    fit = Workload("fit", "given", n, d, k, X.dtype.name, restarts=restarts)
    fits_float32 = X.dtype != np.float32 and max(X.max(), -X.min()) < 1e15
    return [
        fit,
        *([replace(fit, name="fit-f32", dtype="float32")] if fits_float32 else []),
        replace(fit, name="default-fit", task="default", restarts=1),
        replace(fit, name="predict", task="predict", restarts=1),
    ]


def make_rows(workload: Workload, seed: int, arabic: Ragged | None = None) -> np.ndarray:
    """The rows of a workload, and at least 4k of them, so that starts can be drawn.

    ``"features"`` and ``"frames"`` come from the Arabic training records if they are given, and
    from generated series otherwise.
    """
    n, d, rng = max(workload.n, 4 * workload.k), workload.d, np.random.default_rng(seed)

    def normal(*shape: int) -> np.ndarray:
        return rng.standard_normal(shape, np.dtype(workload.dtype))

    match workload.data:
        case "features":
            series = arabic or make_warped_series(n, random_state=rng).series
            rows = stretch(series[(series.lengths >= 20) & (series.lengths <= 60)])
        case "frames":
            rows = (arabic or make_warped_series(n // 35, random_state=rng).series).values
        case "uniform":
            rows = rng.random((n, d))
        case "noise":
            rows = normal(n, d)
        case "clustered":
            rows = normal(n, d) + 4 * normal(workload.k, d)[rng.integers(workload.k, size=n)]
        case "embeddings":  # A strong 32-dimensional part, noise, and one of 200 offsets.
            rows = normal(n, 32) @ normal(32, d) + normal(n, d)
            rows += 2 * normal(200, d)[rng.integers(200, size=n)]
        case _:
            raise ValueError(f"there is no source of rows called {workload.data!r}")
    return np.ascontiguousarray(rows[:n], workload.dtype)
