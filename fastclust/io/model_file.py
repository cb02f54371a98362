"""The file in which every model is saved: JSON settings and plain arrays, never pickle.

It is an uncompressed zip archive, which ``numpy.load`` can open too. ``model.json`` holds the
format's name and version, the kind of model, its settings and its arrays' names; each array is a
``.npy`` member. The archive's checksums reveal damage.
"""

import io
import json
import os
import tokenize
import zipfile
from collections.abc import Mapping
from typing import Any

import numpy as np

from fastclust._runtime.files import atomic_write

FORMAT = "fastclust-model"
VERSION = 1
MAX_BYTES = 4 << 30
_HEADER = "model.json"
_MAX_HEADER_BYTES = 64 << 20
# What zipfile, json and numpy raise on bytes that they cannot make sense of.
_DAMAGE = (
    zipfile.BadZipFile,
    tokenize.TokenError,
    EOFError,
    KeyError,
    OSError,
    RuntimeError,
    SyntaxError,
    TypeError,
    ValueError,
)


def write_model(
    path: str | os.PathLike[str],
    kind: str,
    settings: Mapping[str, Any],
    arrays: Mapping[str, np.ndarray],
) -> None:
    """Save a model, replacing ``path`` only once the whole file is written.

    ``kind`` names the model in error messages ("word recogniser", "clustering"). ``settings``
    holds what JSON can; ``arrays`` hold numbers, booleans or fixed-width text.
    """
    content = {"format": FORMAT, "version": VERSION, "kind": kind, "arrays": list(arrays)}
    header = json.dumps({**content, "settings": dict(settings)}, default=_plain).encode()
    members = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    size = sum(array.nbytes + 1024 for array in members.values()) + len(header)
    if size > MAX_BYTES or len(header) > _MAX_HEADER_BYTES:
        raise ValueError(f"{path}: a model of {size:,} bytes is too large to save")
    with atomic_write(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_HEADER), header)
        for name, array in members.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, version=(1, 0), allow_pickle=False)


def read_model(
    path: str | os.PathLike[str], kind: str
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The settings and arrays of a model of this ``kind``.

    A damaged or newer file, or another kind of model, is a ``ValueError``. The arrays take no
    more memory than the file takes on disk, whatever sizes it claims.
    """
    with open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        if size > MAX_BYTES:
            raise ValueError(f"{path}: too large for a model file (over {MAX_BYTES >> 30} GiB)")
        try:
            with zipfile.ZipFile(file) as archive:
                header = _read_header(archive, size)
                objection = _objection(header, kind)
                if objection is None:
                    return dict(header["settings"]), _read_arrays(archive, header["arrays"])
        except _DAMAGE as error:
            raise damaged(path, error) from error
    raise ValueError(f"{path}: {objection}")


def damaged(path: str | os.PathLike[str], cause: object) -> ValueError:
    """The error for a file whose content is not that of a sound model."""
    detail = f"{cause} is missing" if isinstance(cause, KeyError) else str(cause)
    detail = detail.partition("\n")[0][:200]
    return ValueError(f"{path}: damaged, or not a fastclust model file ({detail})")


def _plain(value: object) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise TypeError(f"a model file cannot hold a value of type {type(value).__name__}")


def _read_header(archive: zipfile.ZipFile, file_size: int) -> dict[str, Any]:
    members = archive.infolist()
    if _HEADER not in archive.namelist():
        raise KeyError(_HEADER)
    if any(member.compress_type != zipfile.ZIP_STORED for member in members):
        raise ValueError("its content is compressed")
    claimed = sum(max(member.file_size, member.compress_size) for member in members)
    if claimed > file_size or archive.getinfo(_HEADER).file_size > _MAX_HEADER_BYTES:
        raise ValueError(f"it claims to hold {claimed:,} bytes")
    header = json.loads(archive.read(_HEADER))
    if header["format"] != FORMAT or not isinstance(header["version"], int):
        raise ValueError("unknown format")
    return header


def _objection(header: dict[str, Any], kind: str) -> str | None:
    """Why a sound file cannot serve as a model of this kind, if it cannot."""
    if header["version"] > VERSION:
        return (
            f"saved by a newer fastclust (model format version {header['version']}; "
            f"this release reads up to {VERSION}); upgrade fastclust to use it"
        )
    if header["kind"] != kind:
        return f"holds a {header['kind']!r} model, but a {kind!r} model is needed"
    return None


def _read_arrays(archive: zipfile.ZipFile, names: list[str]) -> dict[str, np.ndarray]:
    arrays = {}
    for name in dict.fromkeys(names):
        stream = io.BytesIO(content := archive.read(f"{name}.npy"))
        np.lib.format.read_magic(stream)
        shape, fortran_order, dtype = np.lib.format.read_array_header_1_0(stream)
        # A view of the bytes present, so that a false shape fails instead of being allocated.
        values = np.frombuffer(content, dtype, offset=stream.tell())
        values = values.reshape(shape, order="F" if fortran_order else "C")
        arrays[name] = values.astype(dtype.newbyteorder("="), order="C")
    return arrays
