"""A mapped ``.npy`` file is never held whole. benchmarks/larger_than_memory.py shows full size."""

import json
import subprocess
import sys

import numpy as np
import pytest

from fastclust.cli.main import main
from fastclust.cluster.blocks import mapped_file, source

# Prints how far a command raises the peak resident memory, once a small file has loaded the code.
GROWTH = r"""
import re, sys
from pathlib import Path
from fastclust.cli.main import main
from fastclust.cluster.blocks import mapped_file, source

def peak():
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])

source.STREAM_BYTES, mapped_file._BLOCK_BYTES = 0, 2**20
for name in ("small.npy", "big.npy"):
    before = peak()
    options = [name, "--json", "--out", "out.csv", "--model", "m.npz"]
    assert main(["cluster", *options, "-k", "1..2", "--standardize"]) == 0
    assert main(["predict", *options]) == 0
assert not {"pandas", "sklearn"} & set(sys.modules)
Path("growth").write_text(str(peak() - before))
"""


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def two_groups(n_rows, n_columns):
    rows = np.random.default_rng(0).random((n_rows, n_columns), np.float32)
    rows[::2] += 5
    return rows


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_memory_grows_by_less_than_a_quarter_of_the_file(tmp_path):
    rows = two_groups(100_000, 128)
    np.save("big.npy", rows)
    np.save("small.npy", rows[:10_000])
    subprocess.run([sys.executable, "-c", GROWTH], check=True, stdout=subprocess.DEVNULL)
    assert int((tmp_path / "growth").read_text()) < rows.nbytes / 4


@pytest.mark.parametrize("options", [[], ["--standardize", "--report", "page.html"]])
def test_a_streamed_file_gives_the_result_of_a_loaded_one(monkeypatch, capsys, options):
    def run(*words):
        assert main([*words, "rows.npy", "--json", "--out", "out.csv", "--model", "m.npz"]) == 0
        return json.loads(capsys.readouterr().out)

    np.save("rows.npy", two_groups(40_000, 20))
    loaded = run("cluster", "-k", "2..3", *options)
    monkeypatch.setattr(source, "STREAM_BYTES", 0)
    monkeypatch.setattr(mapped_file, "_BLOCK_BYTES", 2**20)
    streamed = run("cluster", "-k", "2..3", *options)
    assert streamed["inertia"] == pytest.approx(loaded["inertia"])
    assert streamed["sizes"] == [20_000, 20_000] and len(set(streamed["labels"][::2])) == 1
    assert streamed["ids"] == list(range(40_000))
    assert run("predict")["labels"] == streamed["labels"]
    written = np.loadtxt("out.csv", int, delimiter=",", skiprows=1)
    assert written.T.tolist() == [streamed["ids"], streamed["labels"]]
