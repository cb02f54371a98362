from . import datasets as datasets
from .audio.mfcc import mfcc as mfcc
from .cluster.api import assign as assign
from .cluster.api import kmeans as kmeans
from .cluster.hierarchical import hierarchical_kmeans as hierarchical_kmeans
from .estimators import HierarchicalKMeans as HierarchicalKMeans
from .estimators import KMeans as KMeans
from .estimators import SeriesFeatures as SeriesFeatures
from .features.polynomial import fit_polynomial as fit_polynomial
from .features.stretch import stretch as stretch
from .features.summaries import average as average
from .features.summaries import count_segments as count_segments
from .io.audio import read_audio as read_audio
from .io.series import read_series as read_series
from .io.table import read_table as read_table
from .metrics import information_gain as information_gain
from .metrics import purity as purity
from .partitions import map_features as map_features
from .partitions import map_mfcc as map_mfcc
from .ragged import Ragged as Ragged
from .ragged import as_ragged as as_ragged
from .recognition.recognizer import WordRecognizer as WordRecognizer
from .series import cluster_series as cluster_series
from .warping.dtw import dtw as dtw
from .warping.dtw import dtw_matrix as dtw_matrix
from .warping.kmeans import dtw_kmeans as dtw_kmeans

__version__: str
