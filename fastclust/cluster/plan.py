"""Choosing a strategy for the work. No choice here changes the outcome of a Lloyd run."""

import functools
from typing import NamedTuple

import numpy as np

from fastclust._runtime.jit import frozen
from fastclust._runtime.simd import WIDTH
from fastclust.cluster.distances import exact_squares
from fastclust.cluster.matrix import Dense, Matrix, Sparse
from fastclust.cluster.screens import Direct, Integer, Scattered, integer

#: The most memory that the lower bounds of one fit may take, beyond one bound for each row.
BOUNDS_BUDGET = 2**30
_ALWAYS_AFFORDABLE = 2**22
_PANEL_BITS = WIDTH.bit_length() - 1
_MAX_GROUP_BITS = 12  # Slots take this many of a square's 23 bits.
_MOST_DIRECT_COLUMNS = 11
_MOST_DIRECT_WORDS = 56  # measured in a row's only sweep, when rounding it would cost more
_MOST_INTEGER_COLUMNS = 2**17
_WORTH_PROBING = 200_000  # values
_PROBES = 8
_COARSE = 3e-3  # a rounding error this large, beside the distance to a neighbour
_BLOCK_BYTES = 2**19
_BATCH_CYCLES = 1e6
_BATCH_VALUES = 2**17
_CYCLES_PER_THREAD = 40_000
_WORTH_GROUPING = 30_000  # cycles in a sweep


class Shape(NamedTuple):
    """What a strategy depends on."""

    kind: type  # of screen
    n_rows: int
    n_columns: int
    n_values: int
    itemsize: int

    @classmethod
    def of(cls, matrix: Matrix, kind: type) -> "Shape":
        return cls(
            kind, matrix.n_rows, matrix.n_columns, matrix.values.size, matrix.values.itemsize
        )

    @property
    def words(self) -> float:
        """The four-byte words in a packed row."""
        return max(self.n_values / self.n_rows / (2 if self.kind is Integer else 1), 1)

    def sweep_cycles(self, n_clusters: int) -> float:
        """A rough cost of one sweep with no pruning."""
        per_word = 4 if self.kind is Scattered else 0.5
        return self.n_rows * (-(-n_clusters // WIDTH) * (self.words * per_word + 2) + 6)

    def block(self, n_threads: int) -> int:
        rows = min(2048 if self.words <= 16 else 1024, max(_BLOCK_BYTES / (4 * self.words), 256))
        if n_threads > 1:
            rows = min(rows, max(self.n_rows / (4 * n_threads), 64))
        return WIDTH * -(-min(int(rows), self.n_rows) // WIDTH)


class Plan(NamedTuple):
    n_teams: int
    team_size: int
    group_bits: int
    block: int  # rows swept at a time
    batch: int  # restarts handed to a team at a time
    worst: float  # cycles in a sweep that has to settle every distance exactly


def screen_kind(matrix: Matrix, sample: np.ndarray, least_columns: int = 0) -> type:
    """int16 for all but short rows, unless `sample` shows clusters too tight for it to resolve."""
    if isinstance(matrix, Sparse):
        return Scattered
    if not max(_MOST_DIRECT_COLUMNS, least_columns) < matrix.n_columns <= _MOST_INTEGER_COLUMNS:
        return Direct
    if matrix.values.size < _WORTH_PROBING:
        return Integer
    points = sample[:: len(sample) // min(max(matrix.n_rows // 64, 16), 512) + 1]
    with np.errstate(all="ignore"):
        points = np.subtract(points, np.add.reduce(points, dtype=float) / len(points), order="C")
        points /= np.abs(points).max()
    if not np.isfinite(points).all():
        return Integer
    probes = points[:: len(points) // _PROBES + 1]
    squares = exact_squares(Dense(frozen(points), len(points), matrix.n_columns, 1.0), probes)
    neighbours = squares.min(axis=0, where=squares > 0, initial=np.inf)
    errors = np.einsum("ij,ij->i", probes, probes) * integer.rounding(matrix.n_columns) ** 2
    return (
        Direct if 2 * np.count_nonzero(errors > _COARSE**2 * neighbours) > len(probes) else Integer
    )


@functools.lru_cache(256)
def for_fit(shape: Shape, n_clusters: int, n_init: int, n_threads: int) -> Plan:
    n, words, cycles = shape.n_rows, shape.words, shape.sweep_cycles(n_clusters)
    n_bytes = shape.n_values * shape.itemsize

    # Threads share a restart when its rows outgrow their caches, or restarts are too few to go
    # round. Each member keeps sums of its own, which must not outgrow the data.
    n_threads = max(1, min(n_threads, int(cycles * n_init / _CYCLES_PER_THREAD)))
    room = max(2, max(n_bytes, 2**26) / (16 * n_clusters * shape.n_columns))
    team_size = max(1, int(min(n_threads, cycles / _CYCLES_PER_THREAD, n / 64, room)))
    if n_init >= 2 * n_threads and n * (words + 4) < 2**20:
        team_size = 1
    n_teams = min(n_init, n_threads // team_size)

    # More groups prune more, but each costs upkeep, and memory that scikit-learn does not use.
    spare = 1.5 * (n_bytes + 16 * n) - n * (4 * words + 16)
    affordable = min(max(spare, _ALWAYS_AFFORDABLE), BOUNDS_BUDGET) / (4 * n * n_teams)
    n_panels = -(-n_clusters // WIDTH)
    work = n_panels * (words + 3)
    n_groups = min(affordable, 0.8 * work**0.5, work / 22, max(n_panels / 2, 8))
    bits = _PANEL_BITS
    while (
        -(-n_clusters >> bits) > max(n_groups * (cycles > _WORTH_GROUPING), 1)
        and bits < _MAX_GROUP_BITS
    ):
        bits += 1

    share = (
        n_init / (4 * n_teams)
        if n_teams > 1 and cycles * n_init > _BATCH_CYCLES
        else -(-n_init // n_teams)
    )
    batch = min(_BATCH_CYCLES / cycles, _BATCH_VALUES / (n_clusters * shape.n_columns), share)
    worst = (n + 16) * n_clusters * (shape.n_columns / 4 + 10)
    return Plan(n_teams, team_size, bits, shape.block(team_size), max(int(batch), 1), worst)


def for_labelling(matrix: Matrix, centers: np.ndarray) -> tuple[type, int, int, float]:
    """Screen, group bits, block and cost for one sweep, where a group need only fit the cache."""
    k = len(centers)
    shape = Shape.of(matrix, screen_kind(matrix, centers, _MOST_DIRECT_WORDS // -(-k // WIDTH)))
    span = min(k, int(_BLOCK_BYTES / (8 * shape.words)), 1024)
    bits = max((span - 1).bit_length(), _PANEL_BITS)
    return shape.kind, bits, shape.block(1), shape.sweep_cycles(k) + shape.n_values
