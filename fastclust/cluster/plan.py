"""Choosing a strategy for the work. No choice here changes the outcome of a Lloyd run."""

import functools
import math
from typing import NamedTuple

from fastclust._runtime.simd import WIDTH
from fastclust.cluster.matrix import Matrix
from fastclust.cluster.screens import (
    ACROSS,
    ROOM_FOR_TWO,
    Direct,
    InPlace,
    Integer,
    Scattered,
    TiledDirect,
    TiledInteger,
)
from fastclust.cluster.screens.tiled_integer import MOST_SLOT_BITS
from fastclust.cluster.trails import TRAIL_BYTES

#: The most memory that the lower bounds of one fit may take, beyond one bound for each row.
BOUNDS_BUDGET = 2**30
_MOST_PRIVATE_BYTES = 2**23
_ALWAYS_AFFORDABLE = 2**22
_PANEL_BITS = WIDTH.bit_length() - 1
_MAX_GROUP_BITS = 12  # Slots take this many of a square's 23 bits.
_MOST_DIRECT_COLUMNS = 11
_MOST_INTEGER_COLUMNS = 2**17
_FEW_VALUES = 2**17  # whose fits are too short for packing to pay
_MANY_VALUES = 2**19  # beside which a look at some rows costs little
_GROUP_WORDS = 4096  # of centres, when labelling
#: A block's usual bytes and least rows. Tiles share the cache with the next block, unpacked.
_BLOCK, _TILED_BLOCK = (2**19, 256), (2**17, 64)
_LONGEST_BLOCK = 1e9  # cycles at worst, since Ctrl-C is seen between blocks
_BATCH_CYCLES = 1e6
_BATCH_VALUES = 2**17
_CYCLES_PER_THREAD = 30_000
#: What it costs to have several teams, and for each, in cycles for each sweep of a restart.
_SHARING, _SHARING_AT_ONCE = (200_000, 30_000), (25_000, 10_000)
_CYCLES_PER_LABELLER, _WORTH_TWO_LABELLERS = 150_000, 80_000
_CACHED_WORDS = 2**20
_STRAGGLING = 0.25  # of a restart, since some take more iterations than others
_WORTH_GROUPING = 30_000  # cycles in a sweep
_WORTH_PAIRING = 18_000  # likewise, for a lone run: two threads meet more cheaply than many


class Shape(NamedTuple):
    """What a strategy depends on."""

    kind: type  # of screen
    n_rows: int
    n_columns: int
    n_values: int
    itemsize: int

    @classmethod
    def of(cls, matrix: Matrix, kind: type) -> Shape:
        return cls(
            kind, matrix.n_rows, matrix.n_columns, matrix.values.size, matrix.values.itemsize
        )

    @property
    def n_bytes(self) -> int:
        return self.n_values * self.itemsize

    @property
    def words(self) -> float:
        """The four-byte words in a packed row."""
        per_word = 2 if self.kind in (Integer, TiledInteger) else 1
        return max(self.n_values / self.n_rows / per_word, 1)

    def sweep_cycles(self, n_clusters: int) -> float:
        """A rough cost of one sweep with no pruning."""
        if self.kind is InPlace:
            return self.n_rows * ((n_clusters + 1) // 2 * (self.words / WIDTH + 3) + 5)
        per_word = 4 if self.kind is Scattered else 0.5
        return self.n_rows * (-(-n_clusters // WIDTH) * (self.words * per_word + 2) + 6)

    @staticmethod
    def _settling_cycles(n_clusters: int, row_values: float) -> float:
        return n_clusters * (row_values / 4 + 10)

    def worst_cycles(self, n_clusters: int) -> float:
        """The cost of a sweep that has to settle every distance exactly."""
        return (self.n_rows + 16) * self._settling_cycles(n_clusters, self.n_columns)

    def block(self, n_clusters: int, n_threads: int, size: tuple[int, int] = _BLOCK) -> int:
        row_bytes = self.words * (self.itemsize if self.kind is InPlace else 4)
        rows = min(2048 if self.words <= 16 else 1024, max(size[0] / row_bytes, size[1]))
        settling = self._settling_cycles(n_clusters, self.n_values / self.n_rows)
        rows = min(rows, 1 + _LONGEST_BLOCK / settling)
        if n_threads > 1:
            rows = min(rows, max(self.n_rows / (4 * n_threads), 96))
            rows = -(-self.n_rows // (n_threads * math.ceil(self.n_rows / rows / n_threads)))
        return WIDTH * -(-min(int(rows), self.n_rows) // WIDTH)


class Plan(NamedTuple):
    n_teams: int
    team_size: int
    group_bits: int
    block: int  # rows swept at a time
    batch: int  # restarts handed to a team at a time
    worst: float  # as in `Shape.worst_cycles`
    deferred: bool = False  # a team has one set of sums, and a `Backlog`
    ordered: bool = False  # centres are sorted so that each group holds neighbours
    recounted: bool = False  # sums are not kept, but come from a `Recount`
    tightened: bool = True  # by `tightening`, if the screen is `Integer`
    trailed: bool = False  # lower bounds follow the centres' `trails`


def _quickest_teams(
    cycles: float, center_values: int, n_init: int, threads: tuple[int, int], at_once: bool
) -> tuple[int, int]:
    """How many teams, and of what size. `threads` is the most in all, and in one team.

    Members lose time meeting after each stage and passing the centres round; teams, waiting for
    the last restart. Teams also take turns in Python, so the number that pays grows as the root of
    the work.
    """
    (n_threads, largest), (to_share, per_team) = threads, _SHARING_AT_ONCE if at_once else _SHARING
    most = min(n_init, max(int(math.sqrt(cycles * n_init / per_team)), 1))

    def cost(choice: tuple[int, int]) -> float:
        n_teams, size = choice
        rounds = max(-(-n_init // n_teams), n_init / n_teams + _STRAGGLING * (n_teams > 1))
        sweep = cycles / size + (_CYCLES_PER_THREAD + center_values) * math.log2(size)
        return rounds * sweep + to_share * (n_teams > 1)

    sizes = range(1, largest + 1)
    return min(((min(n, n_threads // size), size) for size in sizes for n in (1, most)), key=cost)


def _should_defer(shape: Shape, n_clusters: int, team_size: int) -> bool:
    """Shared sums save memory, but are added to by cluster, so too few leave members idle."""
    private = (team_size - 1) * 16 * n_clusters * shape.n_columns
    affordable = shape.n_bytes / 8 if n_clusters < 4 * team_size else 0
    return private > max(_MOST_PRIVATE_BYTES, affordable)


def _group_bits(shape: Shape, n_clusters: int, n_teams: int) -> int:
    """More groups prune more, but each costs upkeep, and memory that scikit-learn does not use."""
    n, n_panels = shape.n_rows, -(-n_clusters // WIDTH)
    spare = 1.5 * (shape.n_bytes + 16 * n) - n * (4 * shape.words + 16)
    affordable = min(max(spare, _ALWAYS_AFFORDABLE), BOUNDS_BUDGET) / (4 * n * n_teams)
    work = n_panels * (shape.words + 3)
    n_groups = min(affordable, work**0.5, work / 17, n_panels)
    if ROOM_FOR_TWO or shape.kind is Scattered:  # Panels are measured quickest in pairs.
        n_groups = min(n_groups, max(n_panels / 2, 8))
    if shape.sweep_cycles(n_clusters) <= _WORTH_GROUPING:
        n_groups = 1
    bits = _PANEL_BITS
    while -(-n_clusters >> bits) > max(n_groups, 1) and bits < _MAX_GROUP_BITS:
        bits += 1
    return bits


@functools.lru_cache(256)
def for_fit(
    shape: Shape, n_clusters: int, n_init: int, n_threads: int, at_once: bool = False
) -> Plan:
    """With `at_once`, each team is to run its share of the restarts in one compiled call."""
    n, words, cycles = shape.n_rows, shape.words, shape.sweep_cycles(n_clusters)
    center_values = n_clusters * shape.n_columns
    paired = n_init == 1 and n_threads > 1 and n >= 128 and cycles > _WORTH_PAIRING + center_values

    n_threads = max(1, min(n_threads, int(cycles * n_init / _CYCLES_PER_THREAD)))
    team_size = max(1, int(min(n_threads, cycles / _CYCLES_PER_THREAD, n / 64)))
    if n * (words + 4) < _CACHED_WORDS:  # More rows are best read by all threads for one restart.
        threads = n_threads, team_size
        n_teams, team_size = _quickest_teams(cycles, center_values, n_init, threads, at_once)
    else:
        n_teams = min(n_init, n_threads // team_size)
    team_size = max(team_size, 2 * paired)
    recounted = shape.kind is Scattered and center_values > shape.n_values
    deferred = not recounted and _should_defer(shape, n_clusters, team_size)

    bits = _group_bits(shape, n_clusters, n_teams)

    share = (
        n_init / (4 * n_teams)
        if n_teams > 1 and cycles * n_init > _BATCH_CYCLES
        else -(-n_init // n_teams)
    )
    # Teams take turns at the GIL between batches.
    worth = _BATCH_CYCLES * max(n_teams / 2, 1) / cycles
    batch = min(worth, _BATCH_VALUES / center_values, share)
    # Sorting costs more than it saves if clusters have few rows and many columns.
    ordered = shape.kind is not Scattered and (n >= 24 * n_clusters or shape.n_columns < 16)
    sizes = n_teams, team_size, bits, shape.block(n_clusters, team_size), max(int(batch), 1)
    # Both pay only by sparing several groups. Few rows converge before trails have paid.
    tightened = n_clusters > max(1 << bits, 5 * WIDTH // 2 - 1)
    small = n_teams * TRAIL_BYTES * center_values <= max(shape.n_bytes / 4, _ALWAYS_AFFORDABLE)
    lasting = n >= max(3000, 8 * n_clusters) and shape.n_columns > 2
    trailed = tightened and small and lasting and shape.kind is not Scattered
    flags = deferred, ordered, recounted, tightened, trailed
    return Plan(*sizes, shape.worst_cycles(n_clusters), *flags)


def bytes_for(shape: Shape, n_clusters: int, n_init: int, plan: Plan) -> int:
    """Somewhat more memory than a team usually needs for dense rows, the packed ones included."""
    n_groups, width = -(-n_clusters >> plan.group_bits), shape.n_columns + 16
    rows = 4 * shape.n_rows * (shape.words * (shape.kind is not InPlace) + n_groups + 8)
    per_value = 14 + 24 * (1 if plan.deferred else plan.team_size) + TRAIL_BYTES * plan.trailed
    centers = (n_clusters + 16) * width * per_value
    scratch = plan.team_size * ((plan.block + 64) * (13 * n_groups + 40) + 160 * width)
    return int(rows + centers + scratch + shape.n_values / 2 + 8 * n_init * n_clusters) + 2**16


def parting_matters(n: int, d: int, itemsize: int, n_clusters: int | None) -> bool:
    """Whether rows are best read in place if their clusters are well parted.

    `Integer` would have to settle most of a cluster of long rows that two centres share.
    """
    return d >= 400 and n * d > _MANY_VALUES and itemsize == 4 and 2 < (n_clusters or 0) <= 6


def screens_for_fit(
    n: int, d: int, itemsize: int, n_clusters: int | None, parted: bool = False
) -> tuple[type, ...]:
    """The kinds of screen worth trying, the fastest first. `parted` is for `parting_matters`.

    Seeding sees the screen's rounding, so this must not depend on threads or restarts.
    """
    most_pairs = 2 if itemsize == 4 else 32 // d  # Packing shrinks long float64 rows fourfold.
    if not ROOM_FOR_TWO and d > 32 and n * d > _FEW_VALUES:  # A folded panel takes two pairs.
        most_pairs = min(most_pairs, 1)
    few = n_clusters is not None and (n_clusters + 1) // 2 <= min(d // 6, most_pairs)
    rounding_pays = _MOST_DIRECT_COLUMNS < d <= _MOST_INTEGER_COLUMNS
    return (InPlace,) * (few or parted) + (Integer,) * rounding_pays + (Direct,)


def screens_for_labelling(d: int, itemsize: int, n_clusters: int, second: bool) -> tuple[type, ...]:
    """The same for a single sweep, in which packing has less time to pay.

    `TiledInteger` cannot tell every row's distance to its `second` nearest centre.
    """
    spare = d - 12 * (d % WIDTH > 0)  # A part of a vector is dear to read in place.
    few = max(n_clusters, 2) ** 2 <= min(spare / 2, 64 / itemsize + d / 32, 144 / itemsize)
    rounding_pays = (d - 3) * n_clusters >= 24 and d <= _MOST_INTEGER_COLUMNS
    without_tiles = d > 32 and d * n_clusters >= 768
    rounded = (TiledInteger,) * (not second) + (Integer,) * without_tiles
    return (InPlace,) * few + rounded * rounding_pays + (TiledDirect,)


def for_labelling(shape: Shape, n_clusters: int, n_threads: int) -> Plan:
    """The plan of one sweep, in which groups keep to the nearest cache, and narrow the settling."""
    span = min(n_clusters, max(int(_GROUP_WORDS / shape.words), 2 * WIDTH), 2**MOST_SLOT_BITS)
    cycles = shape.sweep_cycles(n_clusters) + shape.n_bytes / 16
    worth = max(cycles / _CYCLES_PER_LABELLER, 2 * (cycles > _WORTH_TWO_LABELLERS))
    size = max(int(min(n_threads, worth, shape.n_rows / 64)), 1)
    bits = max((span - 1).bit_length(), _PANEL_BITS)
    block = shape.block(n_clusters, size)
    if shape.kind is TiledInteger:
        block = ACROSS * -(-shape.block(n_clusters, size, _TILED_BLOCK) // ACROSS)
    return Plan(1, size, bits, block, 1, shape.worst_cycles(n_clusters))
