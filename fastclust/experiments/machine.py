"""What a measurement ran on, and how much memory this process has used."""

import platform
import re
import sys
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any
lazy import resource

from fastclust import __version__
from fastclust._runtime.threads import thread_count
lazy from fastclust._runtime.simd.vector import NATIVE

_PACKAGES = (
    "numpy",
    "numba",
    "scipy",
    "scikit-learn",
    "scikit-learn-intelex",
    "faiss-cpu",
    "superkmeans",
)


def machine_record(n_threads: int | None = None) -> dict[str, Any]:
    """The processor, the threads in use and the versions of the libraries."""
    versions = {"python": platform.python_version(), "fastclust": __version__}
    for package in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    return {
        "processor": _proc_field("cpuinfo", "model name") or platform.machine(),
        "vector_bits": 32 * NATIVE,
        "threads": thread_count(n_threads),
        "system": f"{platform.system()} {platform.machine()}",
        "versions": versions,
    }


def describe_machine(record: dict[str, Any]) -> str:
    """`machine_record` in one line."""
    versions = ", ".join(f"{name} {version}" for name, version in record["versions"].items())
    hardware = "{processor}, {vector_bits}-bit vectors, threads: {threads}, {system}"
    return f"{hardware.format(**record)}; {versions}"


def peak_memory_mb() -> float | None:
    """The most memory that this process has held, or `None` where the system does not say."""
    # On Linux, getrusage would also count the parent's peak from before exec.
    if peak := _proc_field("self/status", "VmHWM"):
        return int(peak.split()[0]) * 1024 / 1e6
    if sys.platform != "darwin":
        return None
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def _proc_field(file: str, name: str) -> str | None:
    with suppress(OSError):
        if match := re.search(rf"^{name}\s*:\s*(.+)$", Path("/proc", file).read_text(), re.M):
            return match[1]
    return None
