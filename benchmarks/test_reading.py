"""`read_table` beside `pandas.read_csv` on large files, and the block reader beside NumPy."""

import numpy as np
import pandas as pd
import pytest

from fastclust import read_table
from fastclust.io.blocks import read_blocks


def floats(rng):
    return pd.DataFrame(rng.normal(size=(300_000, 10)).round(6)).add_prefix("f")


def with_ids_and_labels(rng):
    frame = floats(rng).assign(label=rng.choice(["north", "south", "east"], 300_000))
    frame.insert(0, "id", [f"row{number}" for number in range(len(frame))])
    return frame


def pixels(rng):
    return pd.DataFrame(rng.integers(0, 256, size=(10_000, 784))).add_prefix("pixel")


@pytest.fixture(scope="module", params=[floats, with_ids_and_labels, pixels])
def table(request, tmp_path_factory):
    frame = request.param(np.random.default_rng(0))
    path = tmp_path_factory.mktemp("reading") / f"{request.param.__name__}.csv"
    frame.to_csv(path, index=False)
    return path, frame.select_dtypes("number").to_numpy()


@pytest.mark.parametrize("reader", ["fastclust", "pandas"])
def test_large_table(benchmark, table, reader):
    path, expected = table
    benchmark.group = f"read {path.name}"
    benchmark.extra_info["megabytes"] = round(path.stat().st_size / 1e6)
    read = read_table if reader == "fastclust" else pd.read_csv
    found = benchmark.pedantic(read, (path,), rounds=7, warmup_rounds=1)
    values = found.values if reader == "fastclust" else found.select_dtypes("number")
    np.testing.assert_allclose(values, expected, rtol=1e-12)


@pytest.mark.parametrize("reader", ["fastclust", "pandas"])
@pytest.mark.parametrize("flaw", ["title", "late gap"])
def test_untidy_table(benchmark, tmp_path, flaw, reader):
    frame, path = floats(np.random.default_rng(0)), tmp_path / "untidy.csv"
    title = "Measurements\n\n" * (flaw == "title")
    if not title:
        frame.iloc[200_000, 3] = np.nan
    path.write_text(title + frame.to_csv(index=False, na_rep="NA"))
    benchmark.group = f"read a table with a {flaw}"
    read = {
        "fastclust": lambda: read_table(path, missing="drop"),
        "pandas": lambda: pd.read_csv(path, skiprows=title.count("\n")).dropna(),
    }
    found = benchmark.pedantic(read[reader], rounds=7, warmup_rounds=1)
    np.testing.assert_allclose(found.values, frame.dropna(), rtol=1e-12)


@pytest.mark.benchmark(group="read the Arabic training file")
@pytest.mark.parametrize("read", [read_blocks, np.loadtxt], ids=["fastclust", "numpy-frames-only"])
def test_blocks(benchmark, data_dir, read):
    path = data_dir / "arabic-digits" / "Train_Arabic_Digit.txt"
    found = benchmark.pedantic(read, (path,), rounds=5)
    assert getattr(found, "values", found).shape == (263_256, 13)
