"""From a path, plain or gzipped, to text."""

import gzip
import io
import os
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TextIO

MAX_TEXT_BYTES = 8 << 30
MAX_UNPACKED_BYTES = 1 << 30

FilePath = str | os.PathLike[str]


def format_suffix(path: FilePath) -> str:
    """The extension that names the format: ``.csv`` for ``DATA.CSV.GZ``."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def is_gzipped(path: FilePath) -> bool:
    return Path(path).suffix.lower() == ".gz"


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Put the name of ``source`` before the message of any ValueError raised inside."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{source}: {error}") from None


@contextmanager
def open_text(path: FilePath, encoding: str = "utf-8") -> Iterator[TextIO]:
    """A seekable text stream with ``\\n`` line ends and no byte-order mark."""
    try:
        codec = "utf-8-sig" if encoding == "utf-8" else encoding
        io.TextIOWrapper(io.BytesIO(), codec)
    except LookupError:
        raise ValueError(f"--encoding {encoding} is not a known text encoding") from None
    try:
        with io.TextIOWrapper(_open_bytes(path), codec) as stream:
            yield stream
    except UnicodeError:
        raise ValueError(
            f"not {encoding} text; name its encoding with --encoding, such as cp1252 or utf-16"
        ) from None


@contextmanager
def needs_formats_extra(format_name: str) -> Iterator[None]:
    """Turn the failed import of an optional reader into advice."""
    try:
        yield
    except ImportError as error:
        raise ImportError(
            f'reading {format_name} needs {error.name}: pip install ".[formats]" in the '
            "fastclust folder, or save the file as CSV"
        ) from None


def gist(error: Exception) -> str:
    """A library's error, cut to fit in a one-line message."""
    return str(error).partition("\n")[0][:200]


def listed(names: Sequence[object], limit: int = 12, width: int = 40) -> str:
    """Names for a one-line message."""
    shown = ", ".join(" ".join(str(name)[:width].split()) for name in names[:limit])
    return shown if len(names) <= limit else f"{shown} and {len(names) - limit:,} more"


def shorten(text: object, limit: int = 40) -> str:
    """A user's text, quoted and cut to fit in a one-line message."""
    text = str(text)
    return repr(text if len(text) <= limit else text[:limit] + "...")


def _open_bytes(path: FilePath) -> BinaryIO:
    if os.path.getsize(path) > MAX_TEXT_BYTES:
        raise ValueError(f"text files are limited to {MAX_TEXT_BYTES >> 30} GiB; save it as .npy")
    return _unpack(path) if is_gzipped(path) else open(path, "rb")


def _unpack(path: FilePath) -> BinaryIO:
    unpacked = io.BytesIO()
    try:
        with gzip.open(path) as packed:
            while chunk := packed.read(1 << 20):
                unpacked.write(chunk)
                if unpacked.tell() > MAX_UNPACKED_BYTES:
                    raise ValueError(
                        f"unpacks to more than {MAX_UNPACKED_BYTES >> 30} GiB; gunzip it first"
                    )
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError(f"not a whole gzip file ({error})") from None
    unpacked.seek(0)
    return unpacked
