"""scikit-learn estimators over the functions. They check and store, and do no arithmetic."""

from fastclust.estimators.hierarchical import HierarchicalKMeans
from fastclust.estimators.kmeans import KMeans
from fastclust.estimators.series import SeriesFeatures

__all__ = ["HierarchicalKMeans", "KMeans", "SeriesFeatures"]
