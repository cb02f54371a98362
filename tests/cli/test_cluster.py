import base64
import csv
import json
import os
import re
from functools import partial
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import soundfile

from fastclust.cli.main import main
from fastclust.recognition import frontend

TRUTH = np.arange(90) % 3
HOSTILE = ["<script>alert(1)</script>", '=HYPERLINK("x")', '"><img src=x> $a^{$ 鬼']


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(capsys):
    def run_for_json(*words):
        assert main([*words, "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run_for_json


@pytest.fixture
def fails(capsys):
    def error_of(*words):
        assert main(list(words)) == 1
        printed = capsys.readouterr()
        assert printed.out == "" and printed.err.count("\n") == 1
        return printed.err

    return error_of


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(90, 3)) + 20 * np.eye(3)[TRUTH], columns=["a", "b", "c"])
    frame.insert(0, "id", rng.permutation(90) * 1000)
    frame["label"] = np.array(["u", "v", "w"])[TRUTH]
    frame.to_csv("table.csv", index=False)
    return frame


@pytest.fixture
def long():
    rng = np.random.default_rng(0)
    parts = []
    for number, kind in enumerate(TRUTH[:45]):
        phase = np.linspace(0, 2 * np.pi, rng.integers(20, 40))
        wave = np.sin((kind + 1) * phase) + 0.05 * rng.normal(size=len(phase))
        parts.append(pd.DataFrame({"who": number, "at": phase, "x": wave, "y": 100 * wave**2}))
    frame = pd.concat(parts, ignore_index=True)
    frame.rename(columns={"who": "id", "at": "time"}).to_csv("long.csv", index=False)
    return frame


def same_groups(labels, truth):
    return len(set(zip(labels, truth, strict=True))) == len(set(labels)) == len(set(truth))


def rows_of(path):
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize("method", ["hierarchical", "kmeans"])
def test_a_table_is_clustered_scored_and_written_in_input_order(run, table, method):
    result = run("cluster", "table.csv", "-k", "3", "--method", method, "--out", "out.csv")
    assert same_groups(result["labels"], TRUTH)
    assert (result["sizes"], result["columns"]) == ([30, 30, 30], ["a", "b", "c"])
    assert (result["information_gain"], result["purity"]) == pytest.approx((np.log2(3), 1))
    expected = [[str(i), str(c)] for i, c in zip(table["id"], result["labels"], strict=True)]
    assert rows_of("out.csv") == [["id", "cluster"], *expected]


def test_a_range_is_compared_and_the_text_says_what_was_used(table, capsys):
    assert main(["cluster", "table.csv", "-k", "1..6"]) == 0
    text = capsys.readouterr().out
    assert "90 rows in 3 clusters" in text
    assert "Columns used: a, b, c." in text and "id (id), label (label)" in text
    assert re.search(r"^3 .* chosen$", text, re.MULTILINE)
    assert "information gain 1.585 of 1.585 bits, purity 100.0%" in text


def test_standardize_uncovers_groups_behind_a_large_column(run, table):
    table.assign(noise=np.random.default_rng(1).normal(0, 1e4, 90), flat=7).to_csv("table.csv")
    plain = run("cluster", "table.csv", "-k", "3")
    assert plain["purity"] < 0.6 and "--standardize" in plain["notes"][-1]
    assert run("cluster", "table.csv", "-k", "3", "--standardize")["purity"] == 1


def test_dropped_rows_keep_their_positions_as_ids(run, fails, table):
    table.loc[1, "b"] = np.nan
    table.drop(columns="id").to_csv("table.csv", index=False)
    assert "row 3, column 'b'" in fails("cluster", "table.csv", "-k", "3")
    assert run("cluster", "table.csv", "-k", "3", "--missing", "drop")["ids"][:3] == [0, 2, 3]


def test_predict_matches_columns_by_name_and_scales_as_fitted(run, fails, table):
    labels = run("cluster", "table.csv", "-k", "3", "--standardize", "--model", "m.npz")["labels"]
    new = table[TRUTH == 1].assign(extra=5.5)[["c", "extra", "a", "b"]]
    new.rename(columns=str.upper).to_csv("new.csv", sep=";", decimal=",")
    assert run("predict", "--model", "m.npz", "new.csv")["labels"] == labels[1::3]
    np.save("one.npy", table[["a", "b", "c"]][:1])
    assert run("predict", "--model", "m.npz", "one.npy")["labels"] == labels[:1]

    table.rename(columns={"b": "d"}).to_csv("new.csv")
    assert "needs the columns b" in fails("predict", "--model", "m.npz", "new.csv")
    assert run("predict", "--model", "m.npz", "new.csv", "--columns", "a,d,c")["labels"] == labels
    assert "a, b, c" in fails("predict", "--model", "m.npz", "table.csv", "--columns", "c,b,a")


def test_predict_reads_a_few_rows_without_headings_as_the_many_were_read(run, table):
    bare = table[["a", "b", "c"]].assign(kind=TRUTH)
    bare.to_csv("bare.csv", header=False)
    labels = run("cluster", "bare.csv", "-k", "3", "--model", "m.npz")["labels"]
    bare[:2].to_csv("few.csv", header=False)
    bare.iloc[:2, :3].to_csv("features.csv", header=False, index=False)
    for name in ("few.csv", "features.csv"):
        assert run("predict", "--model", "m.npz", name)["labels"] == labels[:2]


def test_predict_takes_the_columns_of_an_array_that_were_fitted(run, table):
    np.save("x.npy", table[["id", "a", "b", "c"]])
    labels = run("cluster", "x.npy", "-k", "3", "--id-column", "1", "--model", "m.npz")["labels"]
    again = run("predict", "--model", "m.npz", "x.npy")
    assert (again["labels"], again["ids"]) == (labels, table["id"].tolist())


def test_series_and_the_columns_that_were_named_for_them(run, long):
    long.to_csv("own.csv")
    named = ["--id-column", "who", "--time-column", "at", "--standardize"]
    result = run("cluster", "own.csv", "-k", "3", *named, "--model", "m.npz")
    assert result["kind"] == "series" and same_groups(result["labels"], TRUTH[:45])
    long.sample(frac=1, random_state=0).iloc[:, ::-1].to_csv("new.csv", index=False)
    again = run("predict", "--model", "m.npz", "new.csv")
    assert again["labels"] == [result["labels"][i] for i in again["ids"]]


def test_a_folder_of_audio(run, fails, tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    for word, (start, stop) in {"fall": (2000, 400), "rise": (400, 2000)}.items():
        (tmp_path / "words" / word).mkdir(parents=True)
        for take in range(12):
            pitch = np.linspace(start, stop, rng.integers(3000, 4000)) * rng.uniform(0.95, 1.05)
            sound = np.pad(0.5 * np.sin(2 * np.pi * np.cumsum(pitch) / 8000), 1500)
            soundfile.write(f"words/{word}/{take:02}.wav", sound, 8000)
    soundfile.write("words/rise/quiet.wav", np.zeros(4000), 8000)
    with monkeypatch.context() as another_release:
        another_release.setattr(frontend, "FrontEnd", partial(frontend.FrontEnd, n_coefficients=9))
        result = run("cluster", "words", "-k", "2", "--model", "m.npz")
    assert (result["purity"], result["ids"][0]) == (1, "fall/00.wav")
    assert result["notes"] == ["Left out 1 without speech: rise/quiet.wav."]
    assert (
        run("predict", "--model", "m.npz", "words/rise/11.wav")["labels"] == result["labels"][-1:]
    )
    assert "overwrite" in fails("cluster", "words", "--out", "words/fall/00.wav")
    (tmp_path / "words/fall/broken.wav").write_text("not audio")
    assert "broken.wav" in fails("cluster", "words", "-k", "2")
    assert len(run("cluster", "words", "-k", "2", "--missing", "drop")["labels"]) == 24


@pytest.mark.parametrize("option", ["--out", "--model", "--report"])
def test_the_input_is_never_overwritten(fails, table, tmp_path, option):
    before = (tmp_path / "table.csv").read_bytes()
    os.link("table.csv", "link.csv")
    for name in ("./table.csv", "link.csv"):
        assert "would overwrite the input" in fails("cluster", "table.csv", option, name)
    assert (tmp_path / "table.csv").read_bytes() == before


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["cluster", "absent.csv"], "absent.csv: No such file"),
        (["cluster", "table.csv", "-k", "91"], "more than the 90 rows"),
        (["cluster", "table.csv", "--method", "dtw-ward"], "'hierarchical', 'kmeans'"),
        (["cluster", "table.csv", "--columns", "a,z"], "no column 'z'"),
        (["cluster", "table.csv", "--out", "x", "--report", "./x"], "both name"),
        (["predict", "--model", "table.csv", "table.csv"], "not a fastclust model"),
        (["predict", "--model", "table.csv", "new.csv", "--out", "table.csv"], "overwrite"),
    ],
)
def test_errors_are_one_line(fails, table, words, message):
    assert message in fails(*words)


@pytest.mark.parametrize("k", ["0", "5..2", "two", "2..999999999", "2.5"])
def test_a_bad_k_is_refused(table, capsys, k):
    with pytest.raises(SystemExit):
        main(["cluster", "table.csv", "-k", k])
    assert "argument -k" in capsys.readouterr().err


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.pictures, self.text = set(), [], ""
        with open(path, encoding="utf-8") as file:
            self.feed(file.read())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        for name, value in attributes:
            if name in ("src", "href"):
                kind, content = value.split(",")
                assert kind == "data:image/svg+xml;base64"
                self.pictures.append(ElementTree.fromstring(base64.b64decode(content)))

    def handle_data(self, data):
        self.text += data


def test_users_text_stays_text_in_the_page_and_the_csv(run, table):
    hostile = table.drop(columns="c").assign(label=np.array(HOSTILE)[TRUTH])
    hostile["id"] = [*HOSTILE, *range(87)]
    hostile.rename(columns={"a": HOSTILE[0], "b": HOSTILE[2]}).to_csv("in.csv", index=False)
    run("cluster", "in.csv", "-k", "2..4", "--report", "page.html", "--out", "out.csv")
    page = Page("page.html")
    assert "script" not in page.tags and len(page.pictures) == 2
    assert all(words in page.text for words in [*HOSTILE, "Choice of k", "against labels"])
    assert HOSTILE[2] in "".join(page.pictures[0].itertext())
    assert rows_of("out.csv")[2][0] == "'" + HOSTILE[1]


def test_the_report_draws_each_centre_of_series(run, long):
    run("cluster", "long.csv", "-k", "3", "--report", "page.html")
    page = Page("page.html")
    assert len(page.pictures) == 3 and "Cluster 2: 15 series" in page.text


@pytest.mark.parametrize(
    ("name", "content", "sizes"),
    [
        ("column.csv", "x\n1\n2\n10\n11\n", [2, 2]),
        ("row.csv", "x,y,z\n1,2,3\n", [1]),
        ("same.csv", "x,y,z\n" + "1,2,3\n" * 5, [0, 5]),
        ("huge.csv", "x,y,z\n1e100,0,1\n1.1e100,0,1\n9e100,0,1\n9.1e100,1,1\n", [2, 2]),
        ("frames.ts", "@targetLabel true\n@data\n1:0.5\n1.1:1.5\n9:2.5\n9.1:3.5\n", None),
    ],
)
@pytest.mark.filterwarnings("ignore:.*distinct")
def test_reports_of_the_smallest_data(run, tmp_path, name, content, sizes):
    (tmp_path / name).write_text(content)
    result = run("cluster", name, "-k", "1" if sizes == [1] else "2..3", "--report", "page.html")
    assert sizes is None or sorted(result["sizes"]) == sizes
    assert "purity" not in result and Page("page.html").pictures


def test_the_number_of_clusters_in_s1_is_found(run, data_dir):
    assert run("cluster", str(data_dir / "points/s1.txt"), "-k", "13..17")["k"] == 15


def test_csv_is_not_written_under_another_formats_name(table, capsys):
    with pytest.raises(SystemExit):
        main(["cluster", "table.csv", "--out", "clusters.xlsx"])
    assert "name a .csv" in capsys.readouterr().err
