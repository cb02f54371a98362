"""Writing a file whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


def check_writable(path: str | os.PathLike[str]) -> None:
    """Raise the error that writing to `path` would, so that it comes before long work."""
    target = Path(os.path.realpath(path))
    if target.is_dir():
        raise IsADirectoryError(f"cannot write {path}: it is a folder")
    if _is_stream(path):
        return
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: there is no folder {target.parent}")
    if not os.access(target.parent, os.W_OK) or (
        target.exists() and not os.access(target, os.W_OK)
    ):
        raise PermissionError(f"cannot write {path}: permission denied")


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Give a binary file that replaces `path` only if the block finishes.

    A symbolic link is followed, and a replaced file keeps its permissions. A pipe or a device
    cannot be replaced, so it is written in place.
    """
    check_writable(path)
    if _is_stream(path):
        with open(path, "ab") as stream:
            yield stream
        return
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".fastclust-{secrets.token_hex(8)}.part")
    try:
        with open(partial, "xb") as file:
            if target.exists():
                shutil.copymode(target, partial)
            yield file
        os.replace(partial, target)
    finally:
        partial.unlink(missing_ok=True)


def _is_stream(path: str | os.PathLike[str]) -> bool:
    if os.fspath(path).startswith(("/dev/std", "/dev/fd/")):  # even when redirected to a file
        return True
    return os.path.exists(path) and not os.path.isfile(path)
