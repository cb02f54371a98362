"""Damaged files give a sound result or a one-line ValueError, and nothing else."""

import gzip
import io
import random

import numpy as np
import pandas as pd
import pytest

from fastclust.io.data import read_data
from fastclust.io.records import Table

pytestmark = pytest.mark.filterwarnings("error")

FRAME = pd.DataFrame({"id": ["ann", "bob"], "x": [1.5, 2.5]})
PIECES = [
    *(bytes([mark]) for mark in b",;\n\r\"'\t :?-.#()\0\xff\\"),
    *(word.encode() for word in ("nan", "1e999", "9" * 400, "²", "id", "Total", "@data\n")),
]


def saved(save):
    save(buffer := io.BytesIO())
    return buffer.getvalue()


SAMPLES = {
    "long.csv": b"Title\n\nid;date;x\na;31/01/2024;1,5\na;01/02/2024;2,5\nb;31/01/2024;1.234,5\n",
    "table.csv": b"id,x,y,label\na,1.5,2,u\nb,3,4.5,d\nc,5,6,u\nTotal,9.5,12.5,\n",
    "set_TRAIN.tsv": b"1\t0.5\t1.5\t2.5\n2\t3.5\t4.5\tNaN\n",
    "blocks.txt": b"# x y\n1 2\n3 4\n\n5 6\n",
    "plain.ts": b"@dimensions 2\n@classLabel true A a\n@data\n1,2,3:4,5,6:A\n7,?:8,?:a\n",
    "stamped.ts": b"@timeStamps true\n@targetLabel true\n@data\n(2007-01-01 00:00,2),(2008,1):.5\n",
    "flat.arff": b"@attribute a real\n@attribute c real\n@attribute k {1,2}\n@data\n1,2,1\n3,?,2\n",
    "nested.arff": b"@attribute s relational\n@end s\n@attribute k {c}\n@data\n'1,2\\n3,4',c\n",
    "table.csv.gz": gzip.compress(b"x,y\n1,2\n", mtime=0),
    "table.npy": saved(lambda file: np.save(file, np.ones((3, 2)))),
    "set.npz": saved(lambda file: np.savez(file, values=np.ones(4), offsets=[0, 1, 4])),
    "table.parquet": saved(FRAME.to_parquet),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_mutated_files(tmp_path, name):
    rng = random.Random(name)
    for _ in range(60):
        content = bytearray(SAMPLES[name])
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(content) + 1)
            content[at : at + rng.choice([0, 1, 1, 9])] = rng.choice(PIECES)
        (tmp_path / name).write_bytes(content)
        layout = rng.choice([None, "table", "series", "long", "wide", "blocks"])
        try:
            data = read_data(tmp_path / name, layout=layout, missing=rng.choice(["error", "drop"]))
        except ValueError as error:
            assert str(error).startswith(str(tmp_path / name)) and "\n" not in str(error)
        else:
            items = data.values if isinstance(data, Table) else data.series
            assert len(items) == len(data.ids) > 0
            assert all(np.isfinite(item).all() for item in items)


FINDS = [
    ("a_TRAIN.tsv", b"1e999\t1.5\t2.5\n1\t3.5\t4.5\n", "interpolate"),
    ("a.txt", b"n x\n" + b"1e999 1.5\n" * 4 + b"1 2.5\n" * 5, "drop"),
    ("a.csv", b"x,y\n1,2\n" + b"9" * 400 + b",4\n5,6\n", "drop"),
]


@pytest.mark.parametrize(("name", "content", "missing"), FINDS, ids=range(len(FINDS)))
def test_numbers_beyond_float64_count_as_missing(tmp_path, name, content, missing):
    (tmp_path / name).write_bytes(content)
    data = read_data(tmp_path / name, missing=missing)
    assert np.isfinite(data.values if isinstance(data, Table) else data.series.values).all()


def test_parquet_with_text_that_is_not_utf8(tmp_path):
    content = saved(lambda file: FRAME.to_parquet(file, compression=None))
    (tmp_path / "a.parquet").write_bytes(content.replace(b"ann", b"a\xffn"))
    with pytest.raises(ValueError, match="damaged"):
        read_data(tmp_path / "a.parquet")
