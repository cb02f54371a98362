import io
import zipfile

import numpy as np
import pytest

from fastclust.io import model_file
from fastclust.io.model_file import read_model, write_model

SETTINGS = {"k": 3, "names": ["é", None, 1.5]}
ARRAYS = {"centers": np.arange(6, dtype=np.float32).reshape(2, 3).T, "names": np.array(["a", "é"])}


@pytest.fixture
def path(tmp_path):
    write_model(tmp_path / "model.npz", "toy", SETTINGS, ARRAYS)
    return tmp_path / "model.npz"


def assert_intact(path):
    settings, arrays = read_model(path, "toy")
    assert settings == SETTINGS
    np.testing.assert_equal(arrays, ARRAYS)


def test_round_trip(path):
    assert_intact(path)
    with np.load(path) as archive:
        np.testing.assert_array_equal(archive["centers"], ARRAYS["centers"])


def test_damage_at_any_byte_is_reported_or_harmless(path):
    content = path.read_bytes()
    for place in range(len(content)):
        flipped = content[:place] + bytes([content[place] ^ 0x55]) + content[place + 1 :]
        for damaged in (content[:place], flipped):
            path.write_bytes(damaged)
            try:
                assert_intact(path)
            except ValueError as error:
                assert "model.npz: damaged" in str(error)


def test_newer_and_other_kinds_are_told_apart(path, monkeypatch):
    with pytest.raises(ValueError, match="holds a 'toy' model, but a 'clustering'"):
        read_model(path, "clustering")
    monkeypatch.setattr(model_file, "VERSION", 0)
    with pytest.raises(ValueError, match="newer fastclust"):
        read_model(path, "toy")


@pytest.mark.parametrize(("descr", "shape"), [("<f8", (10**12,)), ("|O", (1,))])
def test_absurd_sizes_and_pickles_are_refused(path, descr, shape):
    member = io.BytesIO()
    header = {"descr": descr, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(member, header)
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in {**members, "centers.npy": member.getvalue() + bytes(8)}.items():
            archive.writestr(name, content)
    with pytest.raises(ValueError, match="damaged"):
        read_model(path, "toy")


def test_a_failed_save_leaves_the_old_model(path):
    with pytest.raises(ValueError, match="allow_pickle"):
        write_model(path, "toy", {}, {"objects": np.array([None])})
    assert list(path.parent.iterdir()) == [path]
    assert_intact(path)
