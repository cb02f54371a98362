"""The least time in which this machine could measure every distance, or read every row."""

import numpy as np

from fastclust._runtime import simd
from fastclust._runtime.jit import frozen, kernel
from fastclust._runtime.simd import NATIVE, WIDTH
from fastclust._runtime.threads import run_together
from fastclust.experiments.timing import warm_best_of

_BUSY_LANES = 12 * NATIVE  # enough to keep every unit of a core busy
_STEPS = 2**20
_READ_LANES = 4 * WIDTH
_LEAST_READ = 2**26  # bytes for each thread, beside which starting it takes no time
_AHEAD = 1024  # values, for prefetching
_best_rates: dict[int, float] = {}  # by the number of threads


@kernel
def _multiply_add(values: np.ndarray, n_steps: int) -> float:
    totals, factor = simd.load(values, 0, _BUSY_LANES), simd.load(values, _BUSY_LANES)
    for _ in range(n_steps):
        totals = simd.fma(totals, factor, factor)
    return simd.total(totals)


@kernel
def _read(words: np.ndarray, n_passes: int) -> int:
    totals = simd.splat(np.int32(0), _READ_LANES)
    for _ in range(n_passes):
        for at in range(0, words.size - _READ_LANES + 1, _READ_LANES):
            simd.prefetch(words, at + _AHEAD, _READ_LANES)
            totals += simd.load(words, at, _READ_LANES)
    return simd.total(totals)


def multiply_add_rate(n_threads: int) -> float:
    """The float32 multiply-adds that these threads manage in a second, within their registers.

    It is the best yet, since a busy host can halve one reading, and so flatter a share of it.
    """
    values = np.full(_BUSY_LANES + WIDTH, 0.5, np.float32)
    _, seconds = warm_best_of(
        lambda: run_together(lambda _: _multiply_add(values, _STEPS), n_threads)
    )
    rate = max(n_threads * _STEPS * _BUSY_LANES / seconds, _best_rates.get(n_threads, 0))
    _best_rates[n_threads] = rate
    return rate


def reading_seconds(X: np.ndarray, n_threads: int) -> float:
    """The time to read these rows once, from whichever cache or memory holds them."""
    parts = np.array_split(frozen(X).reshape(-1).view(np.int32), n_threads)
    n_passes = _LEAST_READ * n_threads // (X.nbytes + 1024) + 1
    _, seconds = warm_best_of(
        lambda: run_together(lambda member: _read(parts[member], n_passes), n_threads), 0.05
    )
    return seconds / n_passes


def least_seconds(X: np.ndarray, n_distances: int, n_threads: int) -> float:
    """The longer of reading `X` once, and a multiply-add for each column of each distance."""
    arithmetic = n_distances * X.shape[1] / multiply_add_rate(n_threads)
    return max(arithmetic, reading_seconds(X, n_threads))
