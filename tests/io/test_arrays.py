import io
import tracemalloc
import zipfile

import numpy as np
import pytest

from fastclust import read_series, read_table

SERIES = [[[1, 2], [3, 4], [5, 6]], [[7, 8]]]
PADDED = np.array([SERIES[0], SERIES[1] + [[np.nan] * 2] * 2])


def test_a_npy_table_is_mapped_and_not_copied(tmp_path):
    np.save(tmp_path / "x.npy", np.ones((500_000, 16), np.float32))
    read_table(tmp_path / "x.npy")
    tracemalloc.start()
    table = read_table(tmp_path / "x.npy")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert isinstance(table.values, np.memmap)
    assert (table.values.shape, table.values.dtype) == ((500_000, 16), np.float32)
    assert peak < table.values.nbytes / 8


def test_gaps_and_columns_of_a_npy_table(tmp_path):
    path = tmp_path / "x.npy"
    np.save(path, [[1, 10], [2, np.nan], [3, 30]])
    with pytest.raises(ValueError, match="row 1, column 1"):
        read_table(path)
    assert read_table(path, missing="interpolate").values[1].tolist() == [2, 20]
    assert read_table(path, missing="drop").ids.tolist() == [0, 2]
    assert read_table(path, columns=[1]).values.tolist() == [[1], [2], [3]]


def test_records_and_labelled_matrices(tmp_path):
    np.save(tmp_path / "r.npy", np.array([(7, 1.5), (9, 2.5)], [("id", int), ("x", ">f8")]))
    np.savez(tmp_path / "m.npz", X=[[1.5], [2.5]], ids=[7, 9], y=["a", "b"])
    for name in ("r.npy", "m.npz"):
        table = read_table(tmp_path / name)
        assert (table.values.tolist(), table.ids.tolist()) == ([[1.5], [2.5]], [7, 9])
    assert table.labels.tolist() == ["a", "b"]


@pytest.mark.parametrize(
    "arrays",
    [
        {"X": PADDED},
        {"anything": np.asfortranarray(PADDED)},
        {"series": np.nan_to_num(PADDED), "lengths": [3, 1]},
        {"values": np.concatenate(SERIES), "offsets": [0, 3, 4]},
        {"values": np.concatenate(SERIES), "lengths": [3, 1]},
        {"first": SERIES[0], "second": SERIES[1]},
    ],
)
def test_npz_layouts(tmp_path, arrays):
    np.savez_compressed(tmp_path / "s.npz", labels=[b"u", b"d"], **arrays)
    found = read_series(tmp_path / "s.npz")
    assert [frames.tolist() for frames in found.series] == SERIES
    assert found.labels.tolist() == ["u", "d"]


def test_each_row_of_a_2d_npy_is_a_series(tmp_path):
    np.save(tmp_path / "s.npy", PADDED[:, :, 0])
    assert [s[:, 0].tolist() for s in read_series(tmp_path / "s.npy").series] == [[1, 3, 5], [7]]


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"X": np.array([[1], "a"], object)}, "pickled"),
        ({"X": [1j]}, "not real numbers"),
        ({"X": np.ones((0, 2))}, "shape"),
        ({"X": PADDED, "y": [1, 2, 3]}, "2 labels are needed"),
        ({"values": [1, 2, 3], "offsets": [0, 2, 1]}, "offsets"),
        ({"values": [1, 2, 3], "offsets": [1, 2, 4]}, "offsets"),
        ({"values": [1, 2, 3], "lengths": [2**62] * 4 + [3]}, "lengths"),
        ({"a": PADDED, "b": PADDED}, "--sheet"),
        ({"X_train": np.ones((4, 3)), "X_test": np.ones((2, 3))}, "--sheet"),
    ],
)
def test_bad_arrays(tmp_path, arrays, message):
    np.savez(tmp_path / "s.npz", **arrays)
    with pytest.raises(ValueError, match=message):
        read_series(tmp_path / "s.npz")


@pytest.mark.parametrize("name", ["huge.npy", "huge.npz"])
def test_an_absurd_shape_is_refused_without_allocating_it(tmp_path, name):
    header = io.BytesIO()
    claim = {"descr": "<f8", "fortran_order": False, "shape": (10**9, 10**6)}
    np.lib.format.write_array_header_1_0(header, claim)
    (tmp_path / "huge.npy").write_bytes(header.getvalue() + bytes(64))
    with zipfile.ZipFile(tmp_path / "huge.npz", "w") as archive:
        archive.write(tmp_path / "huge.npy", "X.npy")
    with pytest.raises(ValueError, match=r"claims the shape \(1000000000, 1000000\)"):
        read_table(tmp_path / name)
