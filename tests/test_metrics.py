import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mutual_info_score
from sklearn.metrics.cluster import contingency_matrix

from fastclust.metrics import accuracy, entropy, information_gain, majority_labels, purity


@pytest.mark.parametrize("seed", range(10))
def test_scores_match_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    classes = rng.integers(0, 6, 200) * rng.choice([1, 10**12])
    clusters = rng.integers(-(seed % 2), 9, 200)
    bits = mutual_info_score(classes, clusters) / np.log(2)
    assert information_gain(classes, clusters) == pytest.approx(bits)
    assert information_gain(classes.astype(str), clusters.tolist()) == pytest.approx(bits)
    assert purity(classes, clusters) == contingency_matrix(classes, clusters).max(0).sum() / 200


def test_the_extremes():
    assert information_gain(list("abcd"), [3, 2, 1, 0]) == entropy(list("abcd")) == 2
    assert information_gain([0, 1, 0, 1], [0, 0, 1, 1]) == 0


def test_labels_of_mixed_types_stay_distinct():
    assert entropy([1, "1", None, "a"]) == 2


def test_as_many_classes_as_items_needs_no_square_table():
    labels = np.arange(2**17)
    assert information_gain(labels, labels[::-1]) == pytest.approx(17)


def test_majority_labels_settle_ties_empty_clusters_and_noise():
    classes = ["b", "a", "c", "c", "b", "c"]
    assert majority_labels(classes, [0, 0, 2, 2, 2, -1], 4).tolist() == ["a", "c", "c", "c"]


def test_accuracy_counts_no_answer_as_wrong():
    assert accuracy(["a", "b", "c", "d"], ["a", None, "c", "a"]) == 0.5


@pytest.mark.parametrize(
    ("classes", "clusters", "message"),
    [
        ([0, 1], [0], "2 classes but 1"),
        ([], [], "non-empty"),
        ([[0, 1]], [[0, 1]], "1-D"),
        ([0, np.nan], [0, 1], "position 1"),
    ],
)
def test_bad_labels(classes, clusters, message):
    with pytest.raises(ValueError, match=message):
        information_gain(classes, clusters)


@pytest.mark.parametrize(
    "classes", [[2**63 + 1, 2**63 + 2, -1], [b"1", 1, 2], [(1, 2), (1, 3), (1,)], [True, 2.5, "a"]]
)
def test_distinct_labels_stay_distinct(classes):
    assert information_gain(classes, [0, 1, 2]) == pytest.approx(np.log2(3))


@pytest.mark.parametrize(
    "classes", [pd.Series(["a", None, "b"], dtype="string"), np.ma.array([1, 1, 2], mask=[0, 1, 0])]
)
def test_missing_labels_are_named(classes):
    with pytest.raises(ValueError, match=r"missing label .* position 1"):
        information_gain(classes, [0, 1, 1])
