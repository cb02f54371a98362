import json
import os
import subprocess
import sys

from fastclust.cli.main import main

# In a process of its own, where no other test has loaded kernels.
SCRIPT = """
import numpy as np, fastclust as fc
from fastclust.cli.main import main
from fastclust.experiments.timing import timed_with_compile

def use():
    for dtype in (np.float32, np.float64):
        for n_columns in (2, 8, 100):
            X = np.random.default_rng(1).normal(size=(700, n_columns)).astype(dtype)
            for k in (2, 9):
                fc.assign(X, fc.kmeans(X, k, n_init=2, random_state=0).centers)
        fc.kmeans(np.tile(X, (20, 1)), 9, n_threads=2, random_state=0)
        flat = np.tile(X[:, :10], (10, 30))  # Such rows are sketched.
        fc.assign(flat, fc.kmeans(flat, 300, n_threads=1, random_state=0).centers, n_threads=1)

assert main(["warm-up", "kmeans", "--json"]) == 0
assert timed_with_compile(use)[2] == 0
"""


def test_nothing_is_compiled_or_loaded_afterwards():
    report = json.loads(subprocess.check_output([sys.executable, "-c", SCRIPT]))
    assert list(report["seconds"]) == ["kmeans"]
    assert any(name.startswith("lloyd-") for name in os.listdir(report["cache"]))


def test_an_unknown_part_is_refused(capsys):
    assert main(["warm-up", "kmeans", "video"]) == 1
    assert "video" in capsys.readouterr().err


def test_a_cache_that_cannot_be_written_is_an_error(tmp_path, monkeypatch, capsys):
    (tmp_path / "file").touch()
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "file"))
    assert main(["warm-up"]) == 1
    assert "set NUMBA_CACHE_DIR" in capsys.readouterr().err


def test_the_next_process_finds_every_kernel_in_the_cache():
    script = """
from fastclust._runtime import cache
from fastclust.warm_up import PARTS
misses = []
cache._announce_compiling = lambda: misses.append(1)
PARTS["kmeans"]()
print(len(misses))
"""
    counts = (int(subprocess.check_output([sys.executable, "-c", script])) for _ in range(2))
    assert 0 in counts  # The first may have to compile.
