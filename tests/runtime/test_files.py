import os

import pytest

from fastclust._runtime.files import atomic_write
from fastclust._runtime.progress import progress_bar


def test_an_interrupted_write_keeps_the_old_file(tmp_path):
    path = tmp_path / "out"
    path.write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), atomic_write(path) as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert path.read_bytes() == b"old"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.skipif(os.name != "posix", reason="needs links and permission bits")
def test_a_replaced_file_keeps_its_link_and_permissions(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.touch(0o600)
    link.symlink_to(target)
    with atomic_write(link) as file:
        file.write(b"new")
    assert link.is_symlink()
    assert (target.read_bytes(), target.stat().st_mode & 0o777) == (b"new", 0o600)


@pytest.mark.parametrize(("name", "message"), [("none/out", "no folder"), (".", "is a folder")])
def test_an_impossible_path_is_named(tmp_path, name, message):
    with pytest.raises(OSError, match=message), atomic_write(tmp_path / name):
        pass


@pytest.mark.parametrize("enabled", [True, False])
def test_progress_goes_only_to_standard_error(monkeypatch, capsys, enabled):
    monkeypatch.setattr("fastclust._runtime.progress._DELAY_SECONDS", 0)
    with progress_bar(2, "sorting", enabled) as bar:
        bar.update()
    printed = capsys.readouterr()
    assert (printed.out, "sorting" in printed.err) == ("", enabled)
