"""Each row's two least keys in a group of centres.

A key is a square's bits with a slot in the lowest of them, so that one comparison carries both.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastclust._runtime import simd
from fastclust._runtime.jit import by_kind, inline
from fastclust._runtime.simd import WIDTH
from fastclust.cluster.screens import (
    ACROSS,
    ROOM_FOR_TWO,
    ROWS,
    STACK,
    Centers,
    Direct,
    InPlace,
    Integer,
    Scattered,
    Screen,
    TiledDirect,
    TiledInteger,
    line_up,
    measure,
    measure_across,
    measure_two,
    pair_across,
)
from fastclust.cluster.screens.fetching import later_rows
from fastclust.cluster.screens.folding import all_folded, lines_up
from fastclust.cluster.screens.frame import in_lanes
from fastclust.cluster.screens.in_place import measure_pair
from fastclust.cluster.screens.tiled_integer import NO_SCORE, score_eight, squares_of

NO_KEY = 0x7F800000  # infinity


@inline
def _with_places(squares: Any, places: Any, group_bits: int) -> Any:
    return (simd.reinterpret(squares, np.int32) & -(1 << group_bits)) | places


@inline
def keys_of(squares: Any, slots: Any, group_bits: int) -> Any:
    """Squares, each with its slot's place in the group."""
    return _with_places(squares, slots & ((1 << group_bits) - 1), group_bits)


@inline
def square_of(key: Any) -> Any:
    return simd.reinterpret(key, np.float32)


@inline
def _keep_two(least: Any, second: Any, left: Any, right: Any) -> tuple[Any, Any]:
    """Each lane's least and second least key, after two more."""
    winner, loser = simd.minimum(left, right), simd.maximum(left, right)
    second = simd.minimum(simd.minimum(second, loser), simd.maximum(least, winner))
    return simd.minimum(least, winner), second


@inline
def _panel_keys(screen: Screen, rows: Any, centers: Centers, group: Any, work: Any) -> Any:
    """The keys of a group's first panel. `work` is the buffer and the `Later` rows."""
    squares = measure(screen, rows, centers, group[0] // WIDTH, work[0], work[1])
    return keys_of(squares, simd.lane_numbers() + group[0], group[2])


@inline
def _by_panels(screen: Screen, queued: Any, centers: Centers, group: Any, buffer: Any) -> Any:
    (low, high, bits), rows = group, simd.load_each(queued[0], queued[1], ROWS)
    queue, later = later_rows(queued[0], queued[1], queued[2])
    least = second = simd.splat(np.int32(NO_KEY), STACK)
    if (high - low - 1) // WIDTH % 2 == 0:  # An odd panel goes first, and may be the only one.
        least = _panel_keys(screen, rows, centers, group, (buffer, (queue, later)))
        if high - low <= WIDTH:
            return simd.two_least(least, None)
        low, later = low + WIDTH, 0
    for slot in range(low, high, 2 * WIDTH):
        left, right = measure_two(screen, rows, centers, slot // WIDTH, buffer, (queue, later))
        slots, later = simd.lane_numbers() + slot, 0
        least, second = _keep_two(
            least, second, keys_of(left, slots, bits), keys_of(right, slots + WIDTH, bits)
        )
    return simd.two_least(least, second)


@inline
def _by_folds(screen: Integer, queued: Any, centers: Centers, group: Any, buffer: Any) -> Any:
    """A folded panel needs the registers for itself."""
    if not all_folded(screen.points):
        return _by_panels(screen, queued, centers, group, buffer)
    (low, high, bits), rows = group, simd.load_each(queued[0], queued[1], ROWS)
    queue, later = later_rows(queued[0], queued[1], queued[2])
    least = second = simd.splat(np.int32(NO_KEY), STACK)
    for slot in range(low, high, WIDTH):
        work = buffer, (queue, later * (slot == low))
        keys = _panel_keys(screen, rows, centers, (slot, high, bits), work)
        if high - low <= WIDTH:
            return simd.two_least(keys, None)
        least, second = simd.minimum(least, keys), simd.minimum(second, simd.maximum(least, keys))
    return simd.two_least(least, second)


@inline
def _by_pairs(screen: InPlace, queued: Any, centers: Centers, group: Any, _buffer: Any) -> Any:
    (low, high, bits), rows = group, simd.load_each(queued[0], queued[1], ROWS)
    later = later_rows(queued[0], queued[1], queued[2])
    least = second = simd.splat(np.int32(NO_KEY), ROWS)
    for slot in range(low, high, 2):
        left, right = measure_pair(screen, rows, centers, slot, later)
        least, second = _keep_two(
            least, second, keys_of(left, slot, bits), keys_of(right, slot + 1, bits)
        )
    return least, second


@inline
def _keep_of_pair(keys: Any, squares: Any, centers: Centers, slot: int, bits: int) -> Any:
    """Each row's least and second least key, after its squares to two centres."""
    place = slot & ((1 << bits) - 1)
    left = _with_places(squares[0], in_lanes(centers.counting, place), bits)
    right = _with_places(squares[1], in_lanes(centers.counting, place + 1), bits)
    return _keep_two(keys[0], keys[1], left, right)


@inline
def _keep_of_four(keys: Any, pairs: Any, centers: Centers, slot: int, bits: int) -> Any:
    keys = _keep_of_pair(keys, pairs[0], centers, slot, bits)
    return _keep_of_pair(keys, pairs[1], centers, slot + 2, bits)


@inline
def _keep_across(screen: Screen, place: Any, centers: Centers, group: Any, none: int) -> Any:
    """`place` is the first row and the `Columns`, and `none` is above every key."""
    (low, high, bits), (row, columns) = group, place
    rest = (high + 1) & -4
    keys = simd.splat(np.int32(none), ACROSS), simd.splat(np.int32(none), ACROSS)
    if low <= rest < high:
        keys = _keep_of_pair(
            keys, pair_across(screen, row, columns, centers, rest), centers, rest, bits
        )
    for slot in range(low, rest, 4):
        keys = _keep_of_four(
            keys, measure_across(screen, row, columns, centers, slot), centers, slot, bits
        )
    return keys


@inline
def _across(screen: Screen, queued: Any, centers: Centers, group: Any, buffer: Any) -> Any:
    """Each row has a lane: in tiles, or where the registers cannot hold a vector for each."""
    place = simd.load_each(queued[0], queued[1], 1)[0], line_up(screen, queued, buffer)
    return _keep_across(screen, place, centers, group, NO_KEY)


@inline
def _by_scores(screen: TiledInteger, queued: Any, centers: Centers, group: Any, buffer: Any) -> Any:
    """Keys are made of scores, and only the two least become squares."""
    (low, high, bits), row = group, simd.load_each(queued[0], queued[1], 1)[0]
    columns, rest = line_up(screen, queued, buffer), (high + 3) & -8 if WIDTH == 16 else low
    keys = _keep_across(screen, (row, columns), centers, (rest, high, bits), NO_SCORE)
    for slot in range(low, rest, 8):
        left, right = score_eight(screen, row, columns, centers, slot)
        keys = _keep_of_four(keys, left, centers, slot, bits)
        keys = _keep_of_four(keys, right, centers, slot + 4, bits)
    least = keys_of(squares_of(screen, row, keys[0]), keys[0], bits)
    if high - low == 1:
        return least, simd.splat(np.int32(NO_KEY), ACROSS)
    return least, keys_of(squares_of(screen, row, keys[1]), keys[1], bits)


def _noting(find: Callable[..., Any]) -> Callable[..., None]:
    @inline
    def note(screen: Screen, queued: Any, centers: Centers, group: Any, scratch: Any) -> None:
        least, second = find(screen, queued, centers, group, scratch.buffer)
        simd.store(scratch.firsts, queued[1], least)
        simd.store(scratch.seconds, queued[1], simd.minimum(second, NO_KEY))

    return note


_note_panels, _note_across = _noting(_by_panels), _noting(_across)


def _note_either(screen: Integer, queued: Any, centers: Centers, group: Any, scratch: Any) -> None:
    if lines_up(screen.points, centers):
        _note_across(screen, queued, centers, group, scratch)
    else:
        _note_panels(screen, queued, centers, group, scratch)


#: ``note_two_nearest(screen, (queue, at, end), centers, (low, high, bits), scratch)``: store at
#: `at` the least and second least key of each of the next `rows_at_once` rows, from slot `low` to
#: `high`. Rows before `end` are worth fetching.
note_two_nearest = by_kind(
    dict.fromkeys((Direct, Integer, Scattered), _note_panels)
    | {InPlace: _noting(_by_pairs), TiledDirect: _note_across, TiledInteger: _noting(_by_scores)}
    | ({Integer: _noting(_by_folds)} if WIDTH == 16 else {})
    | ({} if ROOM_FOR_TWO else {Direct: _note_across, Integer: _note_either})
)
