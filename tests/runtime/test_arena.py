import numpy as np
import pytest

from fastclust._runtime.arena import HEAP, Full, aligned, empty, new_arena, new_memory, zeros
from fastclust._runtime.jit import inline, kernel
from fastclust._runtime.launch import drive
from fastclust._runtime.linking import Unlinked, linked


@inline
def _new_pair(n, arena):
    return zeros((n, 3), np.int16, arena), aligned((n,), np.float64, arena)


@kernel
def _count_up(memory, n, fresh):
    table, column = _new_pair(n, new_arena(memory, fresh))
    total = 0.0
    for i in range(n):
        table[i, 2] += 1
        column[i] += 0.5
        total += table[i, 0] + table[i, 2] + column[i]
    return total, table.ctypes.data, column.ctypes.data


def test_python_gets_numpy_arrays():
    table, column = _new_pair(5, HEAP)
    assert (table.shape, table.dtype, column.ctypes.data % 64) == ((5, 3), np.int16, 0)
    assert not table.any()
    assert not column.any()


@pytest.mark.parametrize("shift", range(8))
def test_arrays_lie_apart_on_cache_lines_inside_the_memory(shift):
    memory = np.full(200, -1)[shift:]
    total, first, second = _count_up(memory, 50, True)
    assert (total, first % 64, second % 64) == (75, 0, 0)
    assert memory.ctypes.data + 8 <= first <= second - 300
    assert second + 400 <= memory.ctypes.data + memory.nbytes


def test_an_arena_that_is_not_fresh_finds_its_arrays_as_they_were_left():
    memory = new_memory(1000)
    assert [_count_up(memory, 10, fresh)[0] for fresh in (True, False, True)] == [15, 30, 15]


def test_a_full_arena_raises_before_it_writes():
    memory = np.full(1000, -1)
    with pytest.raises(Full):
        _count_up(memory[:100], 200, True)
    assert (memory[1:] == -1).all()
    assert drive(_count_up, 100_000, True)[0] == 150_000


@linked
@kernel
def _halve(values):
    if values[0] < 0:
        raise IndexError
    values[0] /= 2


@kernel
def _quarter(memory, out):
    values = empty((1,), out.dtype, new_arena(memory, True))
    values[0] = out[0]
    _halve(values)
    _halve(values)
    out[0] = values[0]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_callee_is_linked_for_each_signature_when_a_call_reaches_it(dtype):
    out = np.array([12], dtype)
    with pytest.raises(Unlinked):
        _quarter(new_memory(100), out)
    drive(_quarter, out)
    _halve(out)
    assert out[0] == 1.5
    with pytest.raises(IndexError):
        _quarter(new_memory(100), -out)
