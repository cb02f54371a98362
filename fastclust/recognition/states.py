"""What a frame costs in a state: its distance to the state's codebook, in the state's metric."""

import numpy as np

from fastclust._runtime.jit import frozen, inline, kernel
from fastclust._runtime.simd import WIDTH, fma, load, minimum, splat, store

_LANES = 4 * WIDTH


def pack_frames(frames: np.ndarray) -> np.ndarray:
    """Frames (n, d) as zero-padded tiles (tiles, d, lanes)."""
    padded = np.zeros((len(frames) + -len(frames) % _LANES, frames.shape[1]), np.float32)
    padded[: len(frames)] = frames
    return np.ascontiguousarray(padded.reshape(-1, _LANES, frames.shape[1]).transpose(0, 2, 1))


def state_costs(
    tiles: np.ndarray, n_frames: int, metrics: np.ndarray, codebooks: np.ndarray
) -> np.ndarray:
    """``min |A x - c|² - 2 log det A`` for each packed frame ``x``: (words, frames, states).

    ``metrics`` (words, states, d, d) holds each lower-triangular ``A``, and ``codebooks``
    (words, states, codewords, d) each ``c``. The determinant lets broad and narrow states compete.
    """
    n_words, n_states, _, d = codebooks.shape
    metrics = frozen(metrics.reshape(-1, d, d))
    codebooks = frozen(codebooks.reshape(len(metrics), -1, d))
    distances = np.empty((len(metrics), len(tiles) * _LANES), np.float32)
    _distances(tiles, metrics, codebooks, np.empty_like(tiles[0]), distances)
    costs = (distances[:, :n_frames] + _log_volumes(metrics)[:, None]).reshape(
        n_words, n_states, n_frames
    )
    return np.ascontiguousarray(costs.transpose(0, 2, 1))


def poor_fit(metrics: np.ndarray, variance: float) -> float:
    """The cost, in an average state, of a frame that is off by `variance` in every direction."""
    return float(_log_volumes(metrics).mean()) + variance * metrics.shape[-1]


def _log_volumes(metrics: np.ndarray) -> np.ndarray:
    return -2 * np.log(np.diagonal(metrics, axis1=-2, axis2=-1)).sum(axis=-1)


@kernel
def _distances(
    tiles: np.ndarray,
    metrics: np.ndarray,
    codebooks: np.ndarray,
    whitened: np.ndarray,
    distances: np.ndarray,
) -> None:
    for tile in range(len(tiles)):
        for state in range(len(metrics)):
            _whiten(tiles[tile], metrics[state], whitened)
            nearest = splat(np.float32(np.inf), _LANES)
            for codeword in range(codebooks.shape[1]):
                distance = splat(np.float32(0), _LANES)
                for i in range(len(whitened)):
                    difference = load(whitened, i * _LANES, _LANES) - codebooks[state, codeword, i]
                    distance = fma(difference, difference, distance)
                nearest = minimum(distance, nearest)
            store(distances[state], tile * _LANES, nearest)


@inline
def _whiten(tile: np.ndarray, metric: np.ndarray, whitened: np.ndarray) -> None:
    for i in range(len(metric)):
        total = splat(np.float32(0), _LANES)
        for j in range(i + 1):
            total = fma(load(tile, j * _LANES, _LANES), metric[i, j], total)
        store(whitened, i * _LANES, total)
