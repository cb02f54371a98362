"""The door: users' arrays become what the kernels trust, or an error that says why not."""

import math
import sys
from typing import Any

import numpy as np

from fastclust._runtime.checks import check_choice
from fastclust._runtime.jit import frozen
from fastclust.cluster.matrix import NO_WEIGHTS, Dense, Matrix, Sparse
from fastclust.cluster.scans import longest_row, peak_of

MAX_ROWS = 2**31 - 2**16
MAX_VALUES_IN_ROW = 2**21
MAX_MAGNITUDE = 1e290
METRICS = ("euclidean", "cosine")

FLOATS = (np.dtype(np.float64), np.dtype(np.float32))
_LIMITS = {dtype: min(MAX_MAGNITUDE, float(np.finfo(dtype).max)) for dtype in FLOATS}
_INDICES = (np.dtype(np.int32), np.dtype(np.int64))
_READY = 0x101  # NumPy's flags for C-contiguous and aligned


class BadRow(ValueError):
    """Made from a message with ``{}`` for the row, and the row."""

    def __str__(self) -> str:
        return str(self.args[0]).format(self.args[1])

    def moved(self, first_row: int) -> BadRow:
        """The same error, for a block that starts at `first_row`."""
        return BadRow(self.args[0], self.args[1] + first_row)


def float_type(dtype: np.dtype) -> np.dtype:
    """The type in which values of `dtype` are clustered."""
    return dtype if dtype in FLOATS else FLOATS[0]


def check_metric(metric: str) -> None:
    check_choice(metric, "metric", METRICS)


def is_sparse(X: Any) -> bool:
    module = type(X) is not np.ndarray and sys.modules.get("scipy.sparse")
    return bool(module and module.issparse(X))


def as_floats(values: Any, name: str) -> np.ndarray:
    """C-contiguous float32 or float64, copied only if need be."""
    if (
        type(values) is np.ndarray
        and values.dtype in FLOATS
        and values.flags.num & _READY == _READY
    ):
        return values
    if np.ma.is_masked(values) if "numpy.ma" in sys.modules else False:
        raise ValueError(f"{name} has masked values; drop or fill them first")
    try:
        array = np.asarray(values)
        if array.dtype.kind in "cmM":
            raise TypeError(f"it is {array.dtype}")
        array = np.asarray(array, float_type(array.dtype), order="C")
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a rectangular array of real numbers: {error}") from None
    return array if array.flags.aligned else array.copy()


def as_matrix(X: Any, metric: str) -> Matrix:
    """Check all but finiteness, which is noticed while packing. The scale is left at 1."""
    check_choice(metric, "metric", METRICS)
    matrix: Matrix
    if is_sparse(X):
        check_shape(X.shape)
        matrix = _as_sparse(X)
        longest = matrix.longest
    else:
        X = as_floats(X, "X")
        n_rows, longest = check_shape(X.shape)
        matrix = Dense(frozen(X), n_rows, longest, 1.0)
    if longest > MAX_VALUES_IN_ROW:
        raise ValueError(f"a row of X has {longest:,} values; the limit is {MAX_VALUES_IN_ROW:,}")
    return _unit_rows(matrix) if metric == "cosine" else matrix


def check_shape(shape: tuple[int, ...], most_rows: float = MAX_ROWS) -> tuple[int, int]:
    if len(shape) != 2:
        hint = "; reshape one column with X[:, None], or one row with X[None]" * (len(shape) == 1)
        raise ValueError(f"X must be 2-D (rows, columns), but has shape {shape}{hint}")
    if 0 in shape:
        raise ValueError(f"X must have rows and a column, but has shape {shape}")
    if shape[0] > most_rows:
        raise ValueError(f"X has {shape[0]:,} rows; the limit in memory is {most_rows:,}")
    return shape[0], shape[1]


def _as_sparse(X: Any) -> Sparse:
    X = X.tocsr()
    if (matrix := _if_canonical(X)) is None:
        X = type(X)((X.data, X.indices, X.indptr), shape=X.shape, copy=True)
        X.check_format()
        X.sum_duplicates()
        if (matrix := _if_canonical(X)) is None:
            raise ValueError("X is not a valid CSR matrix")
    if not matrix.peak <= _LIMITS[matrix.values.dtype]:
        check_finite(matrix)
    return matrix


def _if_canonical(X: Any) -> Sparse | None:
    n, d = map(int, X.shape)
    values, columns, starts = X.data, X.indices, X.indptr
    if values.ndim != 1 or values.shape != columns.shape or starts.shape != (n + 1,):
        return None
    if columns.dtype not in _INDICES or starts.dtype not in _INDICES:
        return None
    parts = as_floats(values, "X"), np.ascontiguousarray(columns), starts.astype(np.int64)
    values, columns, starts = map(frozen, parts)
    longest = longest_row(columns, starts, d)
    if longest < 0:
        return None
    if d < 2**31:  # Each type of index would need its own kernels.
        columns = frozen(columns.astype(np.int32, copy=False))
    return Sparse(values, columns, starts, n, d, 1.0, longest, peak_of(values))


def check_finite(matrix: Matrix) -> None:
    """Raise if any value is NaN, infinite or past the limit, naming the first."""
    flat, step = matrix.values.reshape(-1), 2**20
    limit = _LIMITS[flat.dtype]
    for start in range(0, flat.size, step):
        fine = np.abs(flat[start : start + step]) <= limit
        if not fine.all():
            at = start + int(fine.argmin())
            row, column = divmod(at, matrix.n_columns)
            if isinstance(matrix, Sparse):
                row, column = int(matrix.starts.searchsorted(at, "right")) - 1, matrix.columns[at]
            raise BadRow(f"X contains {_describe(flat[at])} at row {{}}, column {column}", row)


def _describe(value: float) -> str:
    if np.isfinite(value):
        return f"a value too large to cluster ({value:g})"
    return "NaN" if np.isnan(value) else "infinity"


def _unit_rows(matrix: Matrix) -> Matrix:
    check_finite(matrix)
    if isinstance(matrix, Dense):
        return matrix._replace(values=frozen(unit_length(matrix.values, "X")))
    lengths = np.diff(matrix.starts)
    _check_direction(lengths, "X")
    peaks = np.maximum.reduceat(np.abs(matrix.values), matrix.starts[:-1])
    _check_direction(peaks, "X")
    values = matrix.values / peaks.repeat(lengths)
    values /= np.sqrt(np.add.reduceat(values**2, matrix.starts[:-1], dtype=float)).repeat(lengths)
    return matrix._replace(values=frozen(values), peak=peak_of(values))


def unit_length(rows: np.ndarray, name: str) -> np.ndarray:
    peaks = np.maximum(rows.max(axis=-1), -rows.min(axis=-1))
    _check_direction(peaks, name)
    unit = rows / peaks[..., None]
    unit /= np.sqrt(np.einsum("...i,...i", unit, unit, dtype=float))[..., None]
    return unit


def _check_direction(sizes: np.ndarray, name: str) -> None:
    if not sizes.all():
        row = np.argwhere(sizes == 0)[0, -1]
        raise BadRow(f"row {{}} of {name} is all zeros, so it has no cosine distance", row)


def as_centers(centers: Any, name: str) -> np.ndarray:
    return as_floats(centers.toarray() if is_sparse(centers) else centers, name)


def check_centers(
    centers: Any, n_columns: int, name: str, limit: float = MAX_MAGNITUDE
) -> tuple[np.ndarray, float]:
    """Finite centres of the right width (one set, or a stack of sets), and their peak."""
    array = as_centers(centers, name)
    if array.ndim not in (2, 3) or array.shape[-1] != n_columns or array.size == 0:
        raise ValueError(
            f"{name} must have shape (clusters, {n_columns}) to match X, but has {array.shape}"
        )
    if not (peak := peak_of(array)) <= limit:
        place = np.argwhere(~(np.abs(array, dtype=float) <= limit))[0]
        raise ValueError(f"{name} contains {_describe(array[tuple(place)])} at {place.tolist()}")
    return array, peak


def check_starts(starts: Any, n_columns: int, metric: str, dtype: np.dtype) -> np.ndarray:
    """(restarts, clusters, columns) in the type of the rows. It may be the caller's own array."""
    checked, _ = check_centers(starts, n_columns, "init", _LIMITS[dtype])
    checked = checked[None] if checked.ndim == 2 else checked
    checked = unit_length(checked, "init") if metric == "cosine" else checked
    return checked if checked.dtype is dtype else checked.astype(dtype)


def weight_values(sample_weight: Any, n_rows: int) -> np.ndarray:
    weights = np.asarray(as_floats(sample_weight, "sample_weight"), np.float64)
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight must have shape ({n_rows},), but has {weights.shape}")
    fine = np.isfinite(weights) & (weights >= 0)
    if not fine.all():
        row = int(fine.argmin())
        raise BadRow(
            f"sample_weight must be finite and not negative: row {{}} is {weights[row]}", row
        )
    return weights


def weight_exponent(heaviest: float) -> int:
    """The power of two that, divided out, brings the weights below 1."""
    if heaviest == 0:
        raise ValueError("sample_weight must contain at least one non-zero number")
    return math.frexp(heaviest)[1]


def scale_weights(weights: np.ndarray, exponent: int) -> np.ndarray:
    """Divide by ``2**exponent``. No positive weight becomes too small to divide by."""
    scaled = np.ldexp(weights, -exponent)
    return np.maximum(scaled, sys.float_info.min, out=scaled, where=weights > 0)


def check_weights(sample_weight: Any, n_rows: int) -> tuple[np.ndarray, int]:
    """The weights, brought below 1, and their `weight_exponent`."""
    if sample_weight is None:
        return NO_WEIGHTS, 0
    weights = weight_values(sample_weight, n_rows)
    exponent = weight_exponent(weights.max())
    return scale_weights(weights, exponent), exponent
