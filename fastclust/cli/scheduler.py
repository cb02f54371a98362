"""``--scheduler ADDRESS``: running a command's restarts on a Dask cluster."""

import argparse
import contextlib
from typing import Any

from fastclust._runtime.extras import require_dask

_CONNECT_SECONDS = 10


def add_scheduler_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--scheduler", metavar="ADDRESS", help="run the restarts on this Dask scheduler's workers"
    )


def connected(args: argparse.Namespace) -> contextlib.AbstractContextManager[Any]:
    """A client for the scheduler, or None if the command names none."""
    if not getattr(args, "scheduler", None):
        return contextlib.nullcontext()
    return require_dask().Client(args.scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
