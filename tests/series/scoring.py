"""The labelled sets that `cluster_series` is judged on, and the rival it must match."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

import fastclust as fc

ARCHIVE_SETS = [
    "ArrowHead",
    "AsphaltObstacles",
    "BasicMotions",
    "GunPoint",
    "JapaneseVowels",
    "PickupGestureWiimoteZ",
    "UnitTest",
]


def archive_set(data_dir, name, splits=("TRAIN", "TEST")):
    parts = [fc.read_series(data_dir / "series" / name / f"{name}_{s}.ts") for s in splits]
    return [x for part in parts for x in part.series], np.concatenate([p.labels for p in parts])


def ward_over_dtw(batch, k):
    return fcluster(linkage(squareform(fc.dtw_matrix(batch)), "ward"), k, "maxclust")


def lead_over_ward(batch, classes):
    k = len(set(classes))
    ours = fc.information_gain(classes, fc.cluster_series(batch, k, random_state=0).labels)
    return ours - fc.information_gain(classes, ward_over_dtw(batch, k))
