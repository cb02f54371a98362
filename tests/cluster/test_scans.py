"""The door's pass over sparse rows, which may be in any state."""

from itertools import pairwise

import numpy as np
import pytest
from scipy import sparse

import fastclust as fc
from fastclust.cluster.scans import longest_row


def rows(seed):
    rng = np.random.default_rng(seed)
    X = rng.random((rng.integers(2, 30), 25))
    return rng, sparse.csr_array(X * (rng.choice([0, 0.05, 0.9], (len(X), 1)) > X))


@pytest.mark.parametrize("index", [np.int32, np.int64])
def test_longest_row_against_a_loop(index):
    outcomes = set()
    for seed in range(400):
        rng, X = rows(seed)
        columns, starts = X.indices.astype(index), X.indptr.astype(np.int64)
        if (damaged := [columns, starts, starts[:0]][seed % 3]).size:
            damaged[rng.integers(damaged.size)] += rng.integers(-26, 27)
        spans = list(pairwise(starts))
        fine = starts[0] == 0 and starts[-1] == columns.size and all(a <= b for a, b in spans)
        fine = fine and all((np.diff([-1, *columns[a:b], 25]) > 0).all() for a, b in spans)
        assert longest_row(columns, starts, 25) == (np.diff(starts).max() if fine else -1)
        outcomes.add(bool(fine))
    assert outcomes == {False, True}


def test_unsorted_repeated_and_spare_values_are_tidied_in_a_copy():
    X = sparse.csr_array(([1.0, 2, 3, 4, 5], [2, 0, 2, 1, 0], [0, 3, 4, 5]), shape=(3, 3))
    X.data, X.indices = np.append(X.data, np.nan), np.append(X.indices, 7).astype(np.int32)
    result = fc.kmeans(X, 3, init=5 * np.eye(3))
    np.testing.assert_array_equal(result.centers, [[5, 0, 0], [0, 4, 0], [2, 0, 4]])
    assert X.indices.tolist() == [2, 0, 2, 1, 0, 7]


@pytest.mark.parametrize(
    ("part", "at", "value"),
    [("indices", 0, -1), ("indices", 3, 4), ("indptr", 0, 1), ("indptr", 1, 9), ("indptr", 4, 9)],
)
def test_a_damaged_matrix_is_refused(part, at, value):
    X = sparse.csr_array(np.eye(4))
    getattr(X, part)[at] = value
    with pytest.raises(ValueError, match="ind"):
        fc.kmeans(X, 2)
