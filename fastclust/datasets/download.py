"""Fetching a data set into the user's cache."""

import os
import shutil
import tempfile
import zipfile
from collections.abc import Collection
from pathlib import Path, PurePosixPath

lazy import platformdirs
lazy import pooch

from fastclust._runtime.files import atomic_write

_TIMEOUT_SECONDS = 20


def cache_folder(name: str) -> Path:
    """Where the data set called `name` is kept."""
    root = os.environ.get("FASTCLUST_DATA") or platformdirs.user_cache_path("fastclust") / "data"
    return Path(root).expanduser() / name


def fetch_members(url: str, sha256: str, names: Collection[str], folder: Path) -> None:
    """Put the named files of a zip archive into `folder`, if the archive's checksum is right."""
    remedy = f"get {url} another way, and put its {' and '.join(names)} in {folder}"
    download = pooch.HTTPDownloader(progressbar=True, chunk_size=2**16, timeout=_TIMEOUT_SECONDS)
    with tempfile.TemporaryDirectory(prefix="fastclust-") as scratch:
        archive = os.path.join(scratch, "archive.zip")
        try:
            download(url, archive, None)
        except OSError as error:
            raise OSError(f"the download failed ({type(error).__name__}); {remedy}") from error
        if pooch.file_hash(archive) != sha256:
            raise OSError(f"the download has the wrong SHA-256 checksum; {remedy}")
        folder.mkdir(parents=True, exist_ok=True)
        with zipfile.ZipFile(archive) as packed:
            members = {PurePosixPath(member).name: member for member in packed.namelist()}
            for name in names:
                with packed.open(members[name]) as source, atomic_write(folder / name) as target:
                    shutil.copyfileobj(source, target)
