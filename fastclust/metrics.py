"""How well clusters agree with known classes.

Labels may be numbers, text or any other hashable values.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike


class _Cells(NamedTuple):
    """The filled cells of the table of clusters against classes, ordered by cluster."""

    classes: np.ndarray
    clusters: np.ndarray
    counts: np.ndarray


def information_gain(classes: ArrayLike, clusters: ArrayLike) -> float:
    """Bits that knowing the cluster tells about the class: ``H(class) - H(class | cluster)``.

    It runs from 0 to ``entropy(classes)``, and equals the mutual information.
    """
    cells = _count_cells(_encode(classes, "classes"), _encode(clusters, "clusters"))
    class_sizes = np.bincount(cells.classes, cells.counts)
    cluster_sizes = np.bincount(cells.clusters, cells.counts)
    n = cells.counts.sum()
    expected = class_sizes[cells.classes] * cluster_sizes[cells.clusters] / n
    return max(0.0, float((cells.counts * np.log2(cells.counts / expected)).sum() / n))


def entropy(classes: ArrayLike) -> float:
    """The entropy of the classes in bits: the most that any clustering can gain."""
    return information_gain(classes, classes)


def purity(classes: ArrayLike, clusters: ArrayLike) -> float:
    """The share of items that belong to the commonest class of their cluster."""
    cells = _count_cells(_encode(classes, "classes"), _encode(clusters, "clusters"))
    return float(cells.counts[_commonest(cells)].sum() / cells.counts.sum())


def majority_labels(
    classes: ArrayLike, clusters: ArrayLike, n_clusters: int | None = None
) -> np.ndarray:
    """The commonest class in each of the clusters ``0, 1, …, n_clusters - 1``.

    Index it with cluster numbers to predict classes. Ties go to the class that sorts first, and
    an empty cluster gets the commonest class of all. Negative numbers (noise) are left out.
    """
    codes, numbers = _encode(classes, "classes"), _as_labels(clusters, "clusters")
    if numbers.dtype.kind not in "iu":
        raise TypeError(f"clusters must be integers, not {numbers.dtype.name}")
    cells = _count_cells(codes, numbers.astype(np.int64))
    size = int(numbers.max()) + 1 if n_clusters is None else n_clusters
    if numbers.max() >= size:
        raise ValueError(f"cluster {numbers.max()} is out of range for n_clusters={size}")
    winners = _commonest(cells)
    winners = winners[cells.clusters[winners] >= 0]
    majority = np.full(size, np.bincount(codes).argmax())
    majority[cells.clusters[winners]] = cells.classes[winners]
    _, examples = np.unique(codes, return_index=True)
    return _as_labels(classes, "classes")[examples[majority]]


def accuracy(classes: ArrayLike, predicted: ArrayLike) -> float:
    """The share of predictions that equal the true class."""
    truth, guess = _as_labels(classes, "classes"), _as_labels(predicted, "predicted")
    _check_paired(truth, guess)
    return float(np.mean(truth == guess))


def is_missing(label: Any) -> bool:
    """Whether a label is NaN, NaT or pandas' NA: none of them is equal to itself."""
    try:
        return bool(label != label)
    except TypeError:  # NA is neither true nor false.
        return True


def _refuse_missing(missing: np.ndarray, name: str) -> None:
    if missing.any():
        raise ValueError(f"{name} has a missing label (NaN) at position {missing.argmax()}")


def _as_labels(labels: Any, name: str) -> np.ndarray:
    if np.ma.is_masked(labels):
        _refuse_missing(labels.mask, name)
    array = _from_list(labels) if isinstance(labels, list | tuple) else np.asarray(labels)
    if array.ndim != 1 or not array.size:
        raise ValueError(f"{name} must be a non-empty 1-D list of labels, not shape {array.shape}")
    return array


def _from_list(labels: Sequence[Any]) -> np.ndarray:
    """Keep objects where NumPy would make rows of tuples, merge 1 with "1" or round an integer."""
    if labels and isinstance(labels[0], tuple | str):
        return np.fromiter(labels, object)
    array = np.asarray(labels)
    lossy = array.dtype.kind in "US" or (
        array.dtype.kind == "f" and (abs(array) >= np.float64(2**53)).any()
    )
    return np.asarray(labels, object) if lossy else array


def _encode(labels: ArrayLike, name: str) -> np.ndarray:
    """A small non-negative integer for each label, in the labels' sorted order."""
    array = _as_labels(labels, name)
    if array.dtype.kind in "iu" and array.min() >= 0 and array.max() < len(array):
        return (np.cumsum(np.bincount(array.astype(np.int64)) > 0) - 1)[array]
    if array.dtype.kind not in "OU":
        _refuse_missing(array != array, name)
        return np.unique(array, return_inverse=True)[1]
    listed = array.tolist()
    distinct = dict.fromkeys(listed)
    if any(map(is_missing, distinct)):
        _refuse_missing(np.array([is_missing(label) for label in array]), name)
    try:
        ordered = sorted(distinct)
    except TypeError:  # Mixed types have no order but that of their first appearance.
        ordered = list(distinct)
    codes = {label: code for code, label in enumerate(ordered)}
    return np.fromiter(map(codes.__getitem__, listed), np.intp)


def _check_paired(classes: np.ndarray, others: np.ndarray) -> None:
    if len(classes) != len(others):
        raise ValueError(f"there are {len(classes)} classes but {len(others)} labels to compare")


def _count_cells(classes: np.ndarray, clusters: np.ndarray) -> _Cells:
    _check_paired(classes, clusters)
    n_classes = int(classes.max()) + 1
    cells, counts = np.unique(clusters * n_classes + classes, return_counts=True)
    return _Cells(cells % n_classes, cells // n_classes, counts)


def _commonest(cells: _Cells) -> np.ndarray:
    """The index of each cluster's largest cell."""
    order = np.lexsort((-cells.counts, cells.clusters))
    return order[np.unique(cells.clusters[order], return_index=True)[1]]
