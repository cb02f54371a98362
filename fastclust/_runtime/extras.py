"""Loading the optional Dask packages, or saying how to install them."""

import importlib
from types import ModuleType
from typing import Any


def require_dask(module: str = "distributed") -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        message = 'this needs Dask: run pip install ".[dask]" in a clone of fastclust'
        raise ImportError(message) from error


def check_client(client: Any) -> None:
    if not isinstance(client, require_dask().Client):
        raise TypeError(f"client must be a distributed.Client, not {client!r}")
