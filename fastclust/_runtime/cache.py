"""The disk cache of compiled kernels.

numba's own cache misses edits to a callee in another file, ignores bounds checking, fails where
nothing is writable, and lets two processes claim one numbered file. Here each entry is one file,
written atomically and named by a hash of everything that the machine code depends on.
"""

import contextlib
import functools
import hashlib
import inspect
import os
import pickle
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite
import numba
import platformdirs
from numba.core import caching, compiler, serialize

from fastclust._runtime.files import atomic_write

_PACKAGE_PARENT = Path(__file__).parents[2]
_IMPORT = re.compile(rb"^from (fastclust[\w.]*) import (\([^)]*|.*)", re.MULTILINE)
_CHECKSUM_BYTES = hashlib.sha256().digest_size


def cache_folder() -> Path:
    """Where compiled kernels are kept."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return Path(chosen) / "fastclust"
    return platformdirs.user_cache_path("fastclust") / "kernels"


class KernelCache(caching.NullCache):
    """Stands in for numba's cache on one function. A cache that cannot be used is skipped."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            stored = self._path(signature, context.codegen()).read_bytes()
        except OSError:
            stored = b""
        checksum, payload = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        if hashlib.sha256(payload).digest() != checksum:
            _announce_compiling()
            return None
        return compiler.CompileResult._rebuild(context, *pickle.loads(payload))

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:
            return
        payload = serialize.dumps(result._reduce())
        with contextlib.suppress(OSError):
            path = self._path(signature, result.codegen)
            path.parent.mkdir(parents=True, exist_ok=True)
            with atomic_write(path) as file:
                file.write(hashlib.sha256(payload).digest() + payload)

    def _path(self, signature: Any, codegen: Any) -> Path:
        module, name = self._function.__module__, self._function.__qualname__
        key = (
            module,
            name,
            str(signature),
            _source_digest(module) or Path(self._function.__code__.co_filename).read_bytes(),
            [_lasting(cell.cell_contents) for cell in self._function.__closure__ or ()],
            codegen.magic_tuple(),
            (numba.config.BOUNDSCHECK, str(numba.config.OPT)),
            (sys.version, numba.__version__, llvmlite.__version__),
        )
        digest = hashlib.sha256(repr(key).encode()).hexdigest()[:32]
        return cache_folder() / f"{self._function.__name__}-{digest}"


def _lasting(value: Any) -> Any:
    """A function by its name, since its `repr` holds an address that differs in each process."""
    return (value.__module__, value.__qualname__) if inspect.isfunction(value) else value


@functools.cache
def _read_module(module: str) -> tuple[bytes, list[str]]:
    """A module's source, and the names that it imports from fastclust at its top level."""
    path = _PACKAGE_PARENT.joinpath(*module.split("."))
    path = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    if not path.is_file():
        return b"", []
    source = path.read_bytes()
    imported = []
    for parent, names in _IMPORT.findall(source):
        imported += [parent, *(parent + b"." + name for name in re.findall(rb"\w+", names))]
    return source, [name.decode() for name in imported]


@functools.cache
def _source_digest(module: str) -> str:
    """A hash of a module and all that it imports from fastclust; empty for other modules."""
    sources: dict[str, bytes] = {}
    pending = [module]
    while pending:
        if (name := pending.pop()) not in sources:
            sources[name], imported = _read_module(name)
            pending += imported
    joined = b"".join(sources[name] for name in sorted(sources))
    return hashlib.sha256(joined).hexdigest() if joined else ""


@functools.cache
def _announce_compiling() -> None:
    if sys.stderr is not None and sys.stderr.isatty():
        print("fastclust: compiling for this machine; later runs skip this.", file=sys.stderr)
