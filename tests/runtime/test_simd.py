import numpy as np
import pytest

from fastclust._runtime import simd
from fastclust._runtime.jit import kernel
from fastclust._runtime.simd import WIDTH

TWO, FOUR = 2 * WIDTH, 4 * WIDTH
rng = np.random.default_rng(0)


@kernel
def _arithmetic(a, b, out):
    x, y = simd.load(a, 0, TWO), simd.load(b, 0)
    z = simd.fma(x, y, 2) - 1.5 * simd.sqrt(simd.maximum(x, 0))
    z += simd.select(x < y, simd.minimum(x, -y[1]), 7) / 2
    simd.store(out, 0, z)
    return simd.total(z), simd.least(z), simd.greatest(z)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_arithmetic_repeats_scalars_and_short_vectors(dtype):
    a, b, out = (rng.normal(size=n * WIDTH).astype(dtype) for n in (2, 1, 2))
    summary = _arithmetic(a, b, out)
    y = np.tile(b, 2)
    want = a * y + 2 - 1.5 * np.sqrt(a.clip(0)) + np.where(a < y, np.minimum(a, -b[1]), 7) / 2
    np.testing.assert_allclose(out, want, atol=1e-5)
    np.testing.assert_allclose(summary, [want.sum(), want.min(), want.max()], atol=1e-4)


@kernel
def _squeeze(values, flags, packed, restored, lanes):
    mask = simd.load(flags, 0) != 0
    chosen = simd.bits(mask)
    simd.store(lanes, 0, simd.chosen_lanes(chosen))
    simd.store(packed, 0, simd.compress(simd.load(values, 0), chosen))
    simd.store(restored, 0, simd.select(mask, simd.expand(simd.load(packed, 0), chosen), 0))
    return simd.count_bits(chosen), simd.lowest_bit(chosen | 1 << WIDTH)


def test_expand_undoes_compress():
    for _ in range(200):
        values, flags, packed, restored, lanes = rng.integers(1, 99, (5, WIDTH), dtype=np.int32)
        flags &= 1
        count, first = _squeeze(values, flags, packed, restored, lanes)
        assert lanes[:count].tolist() == np.flatnonzero(flags).tolist()
        assert packed[:count].tolist() == values[flags == 1].tolist()
        assert restored.tolist() == (values * flags).tolist()
        assert first == [*flags, 1].index(1)


@kernel
def _products(rows, starts, panel, out):
    zero = simd.splat(np.int32(0), FOUR)
    dots = simd.pair_dot(simd.spread(rows, simd.load(starts, 0, 4), 1), simd.load(panel, 0), zero)
    first, second = simd.two_least(dots, zero + (2**31 - 1))
    simd.store(out, 0, first)
    simd.store(out, 4, second)


def test_two_least_of_pair_products():
    rows, panel = (rng.integers(-30000, 30000, (n, 2), dtype=np.int16) for n in (20, WIDTH))
    starts, out = np.array([7, 0, 18, 3]), np.empty((2, 4), np.int32)
    _products(rows.view(np.int32), starts, panel.view(np.int32), out)
    want = np.sort(rows[starts + 1].astype(int) @ panel.T.astype(int))[:, :2]
    assert out.T.tolist() == want.tolist()


@kernel
def _crossed(words, start, out):
    a, b = simd.load(words, 0), simd.load(words, WIDTH)
    u, v = simd.load(words, TWO), simd.swap_neighbours(simd.load(words, 3 * WIDTH))
    simd.store(out, 0, simd.crossed_dot(a, b, u, v, simd.load(start, 0)))
    simd.store(out, WIDTH, simd.greatest_of_each(simd.load(words, 0, FOUR)))


def test_crossed_products_give_the_plain_ones_though_they_wrap_round():
    halves, out = rng.choice(np.int16([-16383, 16383, 7]), (4, WIDTH, 2)), np.empty(WIDTH + 4, "i4")
    a, b, u, v = halves.astype(int)
    v = v[np.arange(WIDTH) ^ 1]
    _crossed(halves.view(np.int32), (2**30 - (a * b + u * v).sum(axis=1)).astype(np.int32), out)
    assert out[:WIDTH].tolist() == (2**30 + (a * u + b * v).sum(axis=1)).tolist()
    assert out[WIDTH:].tolist() == halves.view(np.int32).max(axis=(1, 2)).tolist()


@kernel
def _round_some(values, count, table, where, out):
    rounded = simd.round_product(simd.convert(simd.load_first(values, 0, count), np.float32), 1)
    simd.store_first(out, 0, count, rounded + simd.lookup(table, where, 1))


@pytest.mark.parametrize("step", [1, 2, 20])
def test_partial_vectors_touch_only_their_lanes(step):
    out, table = np.full(4, 40, np.int32), np.arange(step * WIDTH, dtype=np.int32) * 10
    _round_some(
        np.array([-1.6, 0.4, 2.7]), 3, table, np.arange(-1, WIDTH, dtype=np.int32) * step, out
    )
    assert out.tolist() == [-2, 10 * step, 20 * step + 3, 40]


@kernel
def _row_totals(table, queue, column, count, out):
    x = simd.load_rows(table, simd.load_each(queue, 0, 4), column, count)
    sums, squares = simd.totals_of_each(x, x * x)
    simd.store(out, 0, sums)
    simd.store(out, 4, squares)
    simd.store(out, 8, simd.total_of_each(x))


@pytest.mark.parametrize("count", [1, WIDTH - 1, WIDTH, WIDTH + 5])
def test_parts_of_chosen_rows_are_loaded_and_summed(count):
    table, queue, out = rng.normal(size=(9, 3 + count)), np.int32([8, 0, 3, 3]), np.empty((3, 4))
    _row_totals(table, queue, 3, count, out)
    part = table[queue, 3 : 3 + WIDTH]
    np.testing.assert_allclose(out, [part.sum(1), (part**2).sum(1), part.sum(1)])


@kernel
def _copy_rows(table, first, last, out):
    rows = simd.load_rows(table, simd.counting(first, last, 4), 0, WIDTH)
    simd.store_rows(out, simd.counting(1, None, 4), 2, rows)


def test_counted_rows_stop_at_the_last_and_are_stored_apart():
    table, out = rng.normal(size=(9, WIDTH)), np.zeros((6, WIDTH + 3))
    _copy_rows(table, 5, 7, out)
    assert out.tolist() == np.pad(table[[5, 6, 7, 7]], ((1, 1), (2, 1))).tolist()


@kernel
def _short_rows(table, queue, limit, out):
    rows = simd.load_each(queue, 0, 4)
    simd.prefetch_rows(table, rows, 10**6)
    sizes = simd.absolute(simd.load_rows(table, rows, 1, 3, 4))
    simd.store(out, 0, simd.fold(simd.round_product(sizes, 1)))
    return simd.any_set(sizes > limit)


def test_short_rows_are_folded_and_compared():
    table, queue = rng.integers(-99, 99, (9, 4)).astype(np.float32), np.int32([8, 0, 3, 3])
    sizes, out = abs(table[queue, 1:]), np.empty(4, np.int32)
    assert [_short_rows(table, queue, sizes.max() - less, out) for less in (0, 1)] == [False, True]
    assert out.tolist() == [*sizes.sum(axis=0), 0]


@kernel
def _store_some(values, flags, count, chosen, first):
    simd.store_where(chosen, 1, simd.load(flags, 0) != 0, simd.load(values, 0))
    simd.store_first(first, 1, count, simd.load(values, 0))
    return simd.bits(simd.from_bits(simd.bits(simd.load(flags, 0) != 0)))


@pytest.mark.parametrize("dtype", [np.int32, np.float64])
def test_stores_leave_other_lanes_as_they_are(dtype):
    values = np.arange(1, WIDTH + 1).astype(dtype)
    for count in range(-2, WIDTH + 2):
        flags, (chosen, first) = rng.integers(2, size=WIDTH), np.full((2, WIDTH + 2), -1, dtype)
        assert _store_some(values, flags, count, chosen, first) == flags @ 2 ** np.arange(WIDTH)
        assert chosen.tolist() == [-1, *np.where(flags, values, -1), -1]
        assert first.tolist() == [-1, *np.where(values <= count, values, -1), -1]


@kernel
def _turn(table, queue, out):
    rows = simd.load_rows(table, simd.load_each(queue, 0, TWO), 1, 4, 4)
    columns = simd.transpose(simd.interleave(rows))
    simd.store(out, 0, simd.add_squared_gap(columns, 3, simd.splat(np.float32(1))))


def test_chosen_rows_become_columns():
    table, queue = rng.integers(99, size=(50, 6)).astype(np.float32), rng.integers(50, size=TWO)
    out = np.empty((4, TWO), np.float32)
    _turn(table, queue, out)
    assert out.tolist() == ((table[queue, 1:5].T - 3) ** 2 + 1).tolist()


@kernel
def _turn_into_words(table, out):
    rows = simd.interleave(simd.load_rows(table, simd.counting(0, None), 0, 4, 4))
    first, last = simd.pair_columns(simd.round_product(rows, 0.5))
    simd.store(out, 0, simd.chain(first, last))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_rows_become_words_and_any_value_out_of_range_saturates(dtype):
    table, out = rng.uniform(-7e4, 7e4, (WIDTH, 4)).astype(dtype), np.empty((2, WIDTH), np.int32)
    table[0], table[1] = (np.nan, -np.nan, np.inf, -np.inf), (-(2**25), -3e7, 2**33, -1e38)
    _turn_into_words(table, out)
    found = out.T.copy().view(np.int16).astype(int)
    assert (abs(found[:2]) >= 32767).all()
    assert found[2:].tolist() == np.float32(table[2:] / 2).round().clip(-32768, 32767).tolist()


@kernel
def _from_tiles(tiles, first, last, out):
    simd.store(out, 0, simd.spread_rows(tiles, simd.counting(first, last), 2))


def test_rows_are_found_in_tiles_up_to_the_last():
    table = rng.integers(99, size=(3 * WIDTH, 5), dtype=np.int32)
    tiles = table.reshape(3, WIDTH, 5).transpose(0, 2, 1).copy()
    for first in range(len(table)):
        out = np.empty((WIDTH, WIDTH), np.int32)
        _from_tiles(tiles, first, len(table) - 2, out)
        rows = np.minimum(first + np.arange(WIDTH), len(table) - 2)
        assert (out == table[rows, 2:3]).all()


@pytest.mark.parametrize(("run", "parts"), [(1, 1), (2, 1), (2, 2), (4, 1), (4, 2), (4, 3)])
def test_runs_take_turns_across_the_lanes_and_are_summed(run, parts):
    lanes = parts * WIDTH

    @kernel
    def weigh(table, queue, weights, out):
        runs = simd.spread_runs(table, simd.load_each(queue, 0, 2), 1, run, parts)
        simd.store(out, 0, simd.total_of_runs(runs * simd.load(weights, 0, lanes), run, parts))

    shapes = (5, run + 1), (lanes // run, run)
    table, weights = (rng.integers(-99, 99, shape, np.int32) for shape in shapes)
    out = np.empty((2, WIDTH), np.int32)
    weigh(table, np.int32([4, 1]), weights, out)
    assert out[:, : len(weights)].tolist() == (table[[4, 1], 1:] @ weights.T).tolist()


EIGHT = 8 * WIDTH


@kernel
def _reduce_eight(values, out):
    stack = simd.chain(simd.load(values, 0, FOUR), simd.load(values, FOUR, FOUR))
    first, second = simd.two_least(simd.load(values, 0, EIGHT), None)
    simd.store(out, 0, first)
    simd.store(out, 8, second)
    simd.store(out, 16, simd.total_of_each(stack))


def test_eight_parts_are_reduced_in_order():
    values, out = rng.integers(-999, 999, (8, WIDTH), np.int32), np.empty((3, 8), np.int32)
    _reduce_eight(values, out)
    assert out.tolist() == [*np.sort(values)[:, :2].T.tolist(), values.sum(axis=1).tolist()]


@kernel
def _step_down_and_up(values, below, above):
    simd.store(below, 0, simd.add_to_bits(simd.load(values, 0), -1))
    simd.store(above, 0, simd.add_to_bits(simd.load(below, 0), 1))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_floats_step_to_their_neighbours(dtype):
    values, below, above = np.ones((3, WIDTH), dtype)
    values[:4] = 0, np.inf, np.finfo(dtype).smallest_subnormal, 0.3
    _step_down_and_up(values, below, above)
    assert np.isnan(below[0])
    assert below[1:].tolist() == np.nextafter(values[1:], dtype(0)).tolist()
    assert above.tolist() == values.tolist()
