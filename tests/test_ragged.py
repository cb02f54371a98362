import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import train_test_split

import fastclust as fc

SERIES = [np.arange(n * 2.0).reshape(n, 2) + n for n in (3, 1, 4, 2)]


def lists(batch):
    return [series.tolist() for series in batch]


def test_a_list_keeps_its_series():
    batch = fc.as_ragged(SERIES)
    assert (len(batch), batch.n_channels) == (4, 2)
    assert batch.lengths.tolist() == [3, 1, 4, 2]
    assert batch.offsets.tolist() == [0, 3, 4, 8, 10]
    assert lists(batch) == lists(SERIES)
    assert fc.as_ragged(batch) is batch


@pytest.mark.parametrize(
    "form",
    [tuple, iter, pd.Series, lists, lambda s: np.array(s, object), lambda s: map(pd.DataFrame, s)],
)
def test_other_collections_of_series(form):
    assert lists(fc.as_ragged(form(SERIES))) == lists(SERIES)


def test_a_3d_array_in_any_memory_order():
    cube = np.arange(24.0).reshape(2, 4, 3)
    assert lists(fc.as_ragged(np.asfortranarray(cube))) == cube.tolist()
    assert np.shares_memory(fc.as_ragged(cube).values, cube)


@pytest.mark.parametrize(
    ("types", "wanted"),
    [("f4 f4", "f4"), ("f4 f8", "f8"), ("i2 i2", "f8"), ("? f2", "f8"), (">f4 >f4", "f4")],
)
def test_only_float32_stays_narrow(types, wanted):
    assert fc.as_ragged([np.ones(2, t) for t in types.split()]).values.dtype == wanted


@pytest.mark.parametrize(
    "key",
    [slice(1, 3), slice(None, None, -2), [3, 0, 0], [], np.array([-1, 1]), np.arange(4) % 2 == 0],
)
def test_indexing_follows_numpy(key):
    wanted = [SERIES[i] for i in np.arange(4)[key]]
    assert lists(fc.as_ragged(SERIES)[key]) == lists(wanted)
    assert lists(fc.as_ragged(SERIES)[key, ...]) == lists(wanted)


def test_an_integer_gives_one_series():
    batch = fc.as_ragged(SERIES)
    assert batch[np.int64(-1)].tolist() == SERIES[-1].tolist()
    with pytest.raises(IndexError, match="series 4"):
        batch[4]


def test_pickling_and_scikit_learn_splits():
    batch = pickle.loads(pickle.dumps(fc.as_ragged(SERIES)))
    train, _, chosen, _ = train_test_split(batch, range(4), random_state=0)
    assert lists(fc.as_ragged(train)) == lists(SERIES[i] for i in chosen)


@pytest.mark.parametrize(
    ("batch", "message"),
    [
        (np.ones((3, 2)), r"\[x\].*x\[:, :, None\]"),
        (pd.DataFrame(np.ones((3, 2))), r"\[x\].*x\[:, :, None\]"),
        (np.ones(3), r"\[x\]"),
        ([1.0, 2.0], r"series 0 .*\[x\]"),
        ([], "no series"),
        (np.ones((0, 3, 2)), "no series"),
        (np.ones((2, 0, 2)), "series 0 is empty"),
        ([np.ones((2, 3)), []], "series 1 is empty"),
        ([[1], [2], [3, np.nan]], "series 2 has NaN at frame 1"),
        ([[1], [np.inf]], "series 1 has an infinite value"),
        ([[1], np.ma.array([1, 2], mask=[0, 1])], "series 1 has NaN"),
        ([np.ones((2, 3)), np.ones((2, 4))], "series 1 has 4 channels"),
        ([[[1, 2], [3]]], "series 0 is not a rectangular"),
        ([[1], ["a"]], "series 1 must hold real numbers"),
        ([[1j]], "series 0 must hold real numbers"),
        ("file.ts", "not str"),
    ],
)
def test_bad_batches_are_named(batch, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fc.as_ragged(batch)


@pytest.mark.parametrize("offsets", [[0, 5], [1, 4], [0, 3, 2, 4], [0.0, 4.0], [], [0, 2, 2, 4]])
def test_offsets_that_would_mislead_a_kernel_are_refused(offsets):
    with pytest.raises(ValueError, match=r"offsets|empty"):
        fc.Ragged(np.ones((4, 1)), offsets)


def test_data_frames_with_moved_columns_are_refused():
    frame = pd.DataFrame({"x": [1, 2], "y": [3, 4]})
    assert len(fc.as_ragged([frame, frame, frame.add_prefix("other ")])) == 3
    with pytest.raises(ValueError, match=r"series 2 has the columns of series 0 in another order"):
        fc.as_ragged([frame, frame, frame[["y", "x"]]])
    with pytest.raises(TypeError, match="groupby as a list"):
        fc.as_ragged(frame.groupby("x"))


@pytest.mark.parametrize("key", [True, 1.0, (0, 1), "a"])
def test_other_keys_are_refused(key):
    with pytest.raises(TypeError, match="chosen by integer"):
        fc.as_ragged([[1], [2]])[key]
