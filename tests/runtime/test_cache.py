"""Cold starts, in copies of the package that can be edited and locked."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import fastclust

SCRIPT = """
import sys, numpy as np
from fastclust.cluster.sampling import draw_rows, new_urn
urn, rows = new_urn(1000), np.empty(4, sys.argv[1])
urn.odds[:] = 1
draw_rows(urn, 1, 2, 3, rows)
print(*rows, "loaded" if draw_rows.stats.cache_hits else "compiled")
"""


@pytest.fixture
def start(tmp_path):
    shutil.copytree(Path(fastclust.__file__).parent, tmp_path / "fastclust")

    def start(dtype="int64", cache=tmp_path / "cache"):
        return subprocess.Popen(
            [sys.executable, "-c", SCRIPT, dtype],
            cwd=tmp_path,
            env=os.environ | {"NUMBA_CACHE_DIR": str(cache)},
            stdout=subprocess.PIPE,
            text=True,
        )

    return start


def outcome(process):
    *rows, how = process.communicate(timeout=120)[0].split()
    return rows, how


def test_eight_processes_share_a_cold_cache(start):
    dtypes = ["int64", "int16"] * 4
    first = [outcome(process)[0] for process in [start(dtype) for dtype in dtypes]]
    assert first == first[:1] * 8
    assert [outcome(start(dtype)) for dtype in dtypes[:2]] == [(first[0], "loaded")] * 2


def test_an_edited_callee_or_a_damaged_entry_is_compiled_again(start, tmp_path):
    rows, how = outcome(start())
    assert how == "compiled"
    (entry,) = (tmp_path / "cache" / "fastclust").iterdir()
    entry.write_bytes(entry.read_bytes()[:-99])
    assert outcome(start()) == (rows, "compiled")
    with (tmp_path / "fastclust/_runtime/simd/lanes.py").open("a") as callee:
        callee.write("# a later release\n")
    assert outcome(start()) == (rows, "compiled")


def test_a_cache_that_cannot_be_written_is_skipped(start, tmp_path):
    (tmp_path / "file").touch()
    assert outcome(start(cache=tmp_path / "file" / "cache")) == outcome(start())


def test_import_loads_nothing_heavy():
    script = "import sys, fastclust; print({'numba', 'sklearn', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
