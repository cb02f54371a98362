"""Whole-process times of a script that clusters 500 x 8 points, with a warm and an empty cache.

python benchmarks/startup.py [--runs N] [--first-runs N]
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

DATA = "import numpy as np; X = np.random.default_rng(0).normal(size=(500, 8))"
PEER = "scikit-learn"
SCRIPTS = {
    PEER: "from sklearn.cluster import KMeans; KMeans(5, random_state=0).fit(X)",
    "fc.kmeans": "import fastclust as fc; fc.kmeans(X, 5, random_state=0)",
    "fc.KMeans": "import fastclust as fc; fc.KMeans(5, random_state=0).fit(X)",
}


def seconds(name, folder, cache):
    command = [sys.executable, "-c", f"{DATA}; {SCRIPTS[name]}"]
    variables = os.environ | {"NUMBA_CACHE_DIR": str(Path(folder, cache))}
    start = time.perf_counter()
    subprocess.run(command, cwd=folder, env=variables, check=True)
    return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=9, help="with a warm cache")
    parser.add_argument("--first-runs", type=int, default=3, help="with an empty cache")
    args = parser.parse_args()
    times = {}
    with tempfile.TemporaryDirectory(prefix="fastclust-") as folder:
        for name in SCRIPTS:  # Fills the kernel cache, and Python's and the system's too.
            seconds(name, folder, "warm")
        # The scripts take turns, so that a busy spell slows all alike.
        for _ in range(args.runs):
            for name in SCRIPTS:
                times.setdefault((name, "warm"), []).append(seconds(name, folder, "warm"))
        for run in range(args.first_runs):
            for name in (name for name in SCRIPTS if name != PEER):
                times.setdefault((name, "empty"), []).append(seconds(name, folder, f"{name}{run}"))
    peer = statistics.median(times[PEER, "warm"])
    print(f"| Script | Cache | Median, s | Range, s | Time / {PEER}'s |\n|---|---|---|---|---|")
    for (name, cache), runs in times.items():
        median, spread = statistics.median(runs), f"{min(runs):.2f} to {max(runs):.2f}"
        print(f"| {name} | {cache} | {median:.2f} | {spread} | {median / peer:.2f} |")


if __name__ == "__main__":
    main()
