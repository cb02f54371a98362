"""Cluster a ``.npy`` file under a memory cap a quarter of its size, from Python and the command.

    python benchmarks/larger_than_memory.py [--rows 10000000] [--folder DIR]

Each job is a process of its own under ``RLIMIT_DATA``, so this needs Linux. The exit status is 1
if a job fails or its peak resident memory passes the cap. The folder needs room for three times
the file.
"""

import argparse
import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

COLUMNS, K = 32, 8
MAKE = f"""
import sys, numpy as np
rng, n = np.random.default_rng(0), int(sys.argv[2])
centers = 4 * rng.standard_normal(({K}, {COLUMNS}), np.float32)
X = np.lib.format.open_memmap(sys.argv[1], "w+", np.float32, (n, {COLUMNS}))
for block in np.array_split(X, 1 + n // 100_000):
    block[:] = rng.standard_normal(block.shape, np.float32) + rng.choice(centers, len(block))
"""
FIT = f"""
import sys, numpy as np, fastclust as fc
fit = getattr(fc, sys.argv[2])(np.load(sys.argv[1], mmap_mode="r"), {K}, random_state=0)
print('"inertia":', fit.inertia)
"""


def jobs(file: str) -> dict[str, list[str]]:
    commands = [
        f"cluster {file} -k {K} --json --out out.csv --model model.npz",
        f"cluster {file} -k {K - 1}..{K} --json",
        f"cluster {file} -k {K} --json --standardize",
        f"predict {file} --model model.npz --json --out out.csv",
    ]
    calls = {f"fc.{name}": ["-c", FIT, file, name] for name in ("kmeans", "hierarchical_kmeans")}
    return calls | {f"fastclust {line}": ["-m", "fastclust", *line.split()] for line in commands}


def measure(words: list[str], folder: str, cap: int) -> tuple[int, int, float, str]:
    """One job's exit status, peak resident bytes, seconds and inertia."""
    began = time.perf_counter()
    with open(Path(folder, "printed"), "w+") as printed:
        job = subprocess.Popen(
            [sys.executable, *words],
            cwd=folder,
            stdout=printed,
            # OpenBLAS reserves a buffer for each core, which counts against the cap though unused.
            env=os.environ | {"TMPDIR": folder, "OPENBLAS_NUM_THREADS": "1"},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (cap, cap)),
        )
        _, status, usage = os.wait4(job.pid, 0)
        job.returncode = os.waitstatus_to_exitcode(status)
        printed.seek(0)
        found = re.search(r'"inertia": ([^,\s]+)', printed.read(10_000))
    inertia = f"{float(found[1]):.7g}" if found else "-"
    return job.returncode, usage.ru_maxrss * 1024, time.perf_counter() - began, inertia


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--folder", help="for the files, which are removed afterwards")
    args = parser.parse_args()
    size = args.rows * COLUMNS * 4
    cap, failed = size // 4, False
    with tempfile.TemporaryDirectory(dir=args.folder and os.path.abspath(args.folder)) as folder:
        for name, rows in (("small.npy", 1_600_000), ("big.npy", args.rows)):
            subprocess.run([sys.executable, "-c", MAKE, name, str(rows)], cwd=folder, check=True)
        for words in jobs("small.npy").values():  # The compiler's memory is not the job's.
            measure(words, folder, resource.getrlimit(resource.RLIMIT_DATA)[1])
        print(f"{args.rows:,} x {COLUMNS} float32: {size / 1e6:,.0f} MB; cap {cap / 1e6:,.0f} MB")
        print("peak MB  seconds       inertia  job")
        for name, words in jobs("big.npy").items():
            status, peak, seconds, inertia = measure(words, folder, cap)
            fault = " FAILED" if status else " OVER THE CAP" * (peak > cap)
            print(f"{peak / 1e6:7.0f}  {seconds:7.1f}  {inertia:>12}  {name}{fault}", flush=True)
            failed |= bool(fault)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
