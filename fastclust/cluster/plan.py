"""Choosing a strategy from the shape of the work. No choice here changes a label or a centre."""

from typing import NamedTuple

from fastclust._runtime.simd import WIDTH
from fastclust.cluster.matrix import Matrix, Sparse
from fastclust.cluster.screens import Direct, Integer, Scattered

#: The most memory that the lower bounds of one fit may take, beyond one bound for each row.
BOUNDS_BUDGET = 2**30
_ALWAYS_AFFORDABLE = 2**22
_PANEL_BITS = WIDTH.bit_length() - 1
_MAX_GROUP_BITS = 12  # Slots take this many of a square's 23 bits.
_MOST_DIRECT_COLUMNS = 16
_MOST_INTEGER_COLUMNS = 2**17
_BLOCK_BYTES = 2**18
_BATCH_CYCLES = 1e6
_BATCH_VALUES = 2**17
_CYCLES_PER_THREAD = 40_000


class Plan(NamedTuple):
    n_teams: int
    team_size: int
    group_bits: int
    block: int  # rows swept at a time
    batch: int  # restarts handed to a team at a time
    cycles: float  # a rough cost of one sweep with no pruning


def screen_kind(matrix: Matrix) -> type:
    if isinstance(matrix, Sparse):
        return Scattered
    return Integer if _MOST_DIRECT_COLUMNS < matrix.n_columns <= _MOST_INTEGER_COLUMNS else Direct


def _words(matrix: Matrix) -> float:
    """The four-byte words in a packed row."""
    per_row = matrix.values.size / matrix.n_rows
    return max(per_row / 2 if screen_kind(matrix) is Integer else per_row, 1)


def _block(matrix: Matrix, n_threads: int) -> int:
    rows = min(1024, max(_BLOCK_BYTES / (4 * _words(matrix)), 256))
    if n_threads > 1:
        rows = min(rows, max(matrix.n_rows / (4 * n_threads), 64))
    return WIDTH * -(-min(int(rows), matrix.n_rows) // WIDTH)


def sweep_cycles(matrix: Matrix, n_clusters: int) -> float:
    per_word = 4 if isinstance(matrix, Sparse) else 0.5
    return matrix.n_rows * (-(-n_clusters // WIDTH) * (_words(matrix) * per_word + 2) + 6)


def for_fit(matrix: Matrix, n_clusters: int, n_init: int, n_threads: int) -> Plan:
    n, words, cycles = matrix.n_rows, _words(matrix), sweep_cycles(matrix, n_clusters)

    # Threads share a restart when its rows outgrow their caches, or restarts are too few to go
    # round. Each member keeps sums of its own, which must not outgrow the data.
    n_threads = max(1, min(n_threads, int(cycles * n_init / _CYCLES_PER_THREAD)))
    room = max(2, max(matrix.values.nbytes, 2**26) / (16 * n_clusters * matrix.n_columns))
    team_size = max(1, int(min(n_threads, cycles / _CYCLES_PER_THREAD, n / 64, room)))
    if n_init >= 2 * n_threads and n * (words + 4) < 2**20:
        team_size = 1
    n_teams = min(n_init, n_threads // team_size)

    # More groups prune more, but each costs upkeep, and memory that scikit-learn does not use.
    spare = 1.5 * (matrix.values.nbytes + 16 * n) - n * (4 * words + 16)
    affordable = min(max(spare, _ALWAYS_AFFORDABLE), BOUNDS_BUDGET) / (4 * n * n_teams)
    n_groups = max(1, min(affordable, 0.75 * (-(-n_clusters // WIDTH) * (words + 4)) ** 0.5))
    bits = _PANEL_BITS
    while -(-n_clusters >> bits) > n_groups and bits < _MAX_GROUP_BITS:
        bits += 1
    share = n_init / (4 * n_teams) if n_teams > 1 else n_init
    batch = min(_BATCH_CYCLES / cycles, _BATCH_VALUES / (n_clusters * matrix.n_columns), share)
    return Plan(n_teams, team_size, bits, _block(matrix, team_size), max(int(batch), 1), cycles)


def for_labelling(matrix: Matrix, n_clusters: int) -> tuple[int, int, float]:
    """Group bits, block size and cost for a single sweep, where a group need only fit the cache."""
    bits = _PANEL_BITS
    while 1 << bits < min(n_clusters, _BLOCK_BYTES / (4 * _words(matrix)), 1024):
        bits += 1
    return bits, _block(matrix, 1), sweep_cycles(matrix, n_clusters) + matrix.values.size
