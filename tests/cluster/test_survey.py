import numpy as np
import pytest
from scipy.sparse import csr_array

from fastclust.cluster.checks import as_matrix
from fastclust.cluster.packing import pack_rows


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "shape", [(1, 1), (7, 3), (1001, 5), (33, 64), (70, 65), (37, 263), (9000, 23), (1100, 129)]
)
@pytest.mark.parametrize("stored", [False, True])
def test_each_column_is_surveyed_apart_from_its_neighbours(stored, shape, dtype):
    rng = np.random.default_rng(shape)
    X = rng.normal(1, size=shape) * 10.0 ** rng.integers(-3, 4, shape[1])
    X = np.where(rng.random(shape) < 0.2, 0, X).astype(dtype)
    X[:, 1:2] = 0
    rows = csr_array(X) if stored else X
    if stored:
        rows.data[::7] = 0  # Zeros may be stored too.
        X = rows.toarray()
    matrix, screen, survey = pack_rows(as_matrix(rows, "euclidean"), 2, 20)
    X, unit = X.astype(float), matrix.scale**2
    assert survey.peaks.tolist() == np.abs(X).max(axis=0).tolist()
    assert survey.smallest.tolist() == np.abs(X).min(axis=0, where=X != 0, initial=np.inf).tolist()
    np.testing.assert_allclose(survey.mean, X.mean(axis=0), rtol=1e-11)
    assert survey.variance / unit == pytest.approx(X.var(axis=0).mean(), rel=1e-12)
    spread = np.square(X - screen.frame.offset[: shape[1]]).sum()
    assert survey.spread / unit == pytest.approx(0 if stored else spread, rel=1e-12)
