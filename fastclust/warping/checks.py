"""What the warping functions check at the door."""

import contextlib
import math
import os
from pathlib import Path

import numpy as np

from fastclust._runtime.checks import check_count
from fastclust.ragged import Ragged
from fastclust.warping.table import UNBOUNDED

_ALWAYS_FITS = 2**26
_MEMORY_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_ASSUMED_MEMORY = 2**34
_SAFE_EXPONENT = 200
_LARGEST_EXPONENT = 480  # Squares of this size can still be summed along any path.


def check_window(window: int | None) -> int:
    """The band's radius as kernels take it."""
    if window is None or (isinstance(window, int) and window > UNBOUNDED):
        return UNBOUNDED
    return min(check_count(window, "window", 0), UNBOUNDED)


def check_channels(given: int, name: str, expected: int, source: str) -> None:
    """Refuse series whose channels differ from those they are compared with."""
    if given != expected:
        raise ValueError(
            f"{name} has {given} channels, but {source} has {expected}; "
            "a series is (frames, channels), time first"
        )


def check_memory(n_bytes: int, what: str, alternative: str) -> None:
    """Refuse an allocation of more than half the memory, before it is made."""
    if n_bytes > _ALWAYS_FITS and n_bytes > (total := _total_memory()) / 2:
        raise ValueError(
            f"{what} needs {n_bytes / 1e9:,.1f} GB, more than half of the {total / 1e9:.1f} GB "
            f"of memory; {alternative}"
        )


def _total_memory() -> int:
    """The machine's memory, or a container's share of it."""
    if not hasattr(os, "sysconf"):
        return _ASSUMED_MEMORY
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for path in _MEMORY_LIMITS:
        with contextlib.suppress(OSError, ValueError):
            limits.append(int(Path(path).read_text()))
    return min(limits)


def safe_exponent(*arrays: np.ndarray) -> int:
    """The power of two to divide by, so that squares neither overflow nor vanish; usually 0.

    It leaves the largest value as large as is safe, so that far smaller series keep their squares.
    """
    exponent = math.frexp(max(max(array.max(), -array.min()) for array in arrays))[1]
    return exponent - _LARGEST_EXPONENT if abs(exponent) > _SAFE_EXPONENT else 0


def in_float64(batch: Ragged, exponent: int) -> Ragged:
    """`batch` in float64, divided by ``2**exponent``."""
    if batch.values.dtype == np.float64 and not exponent:
        return batch
    return Ragged(np.ldexp(batch.values, -exponent, dtype=np.float64), batch.offsets)
