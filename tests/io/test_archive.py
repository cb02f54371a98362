import gzip

import numpy as np
import pandas as pd
import pytest

from fastclust import read_series, read_table

LABELLED = "@problemName p\n@classLabel true A a\n@data\n"
STAMPED = "@timeStamps true\n@classLabel false\n@data\n"
RELATIONAL = (
    "@relation r\n@attribute s relational\n@attribute t0 numeric\n@attribute t1 numeric\n"
    "@end s\n@attribute kind {'é b',c}\n@data\n"
)


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, name="set.ts", **options):
        data = content.encode()
        (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith("gz") else data)
        return read_series(tmp_path / name, **options)

    return write_and_read


def as_lists(found):
    return [frames.T.tolist() for frames in found.series]


@pytest.mark.parametrize("name", ["set.ts", "SET.TS", "set.ts.gz"])
def test_mixed_case_tags_crlf_padding_and_labels_that_differ_in_case(read, name):
    found = read(
        "\ufeff# note\r\n@PROBLEMNAME p\r\n@UniVariate FALSE\r\n@classlabel True A a\r\n@DATA\r\n"
        "1,2,3:4,5,6:A\r\n\r\n7, ?,?:8,?,NaN: a \r\n",
        name,
    )
    assert as_lists(found) == [[[1, 2, 3], [4, 5, 6]], [[7], [8]]]
    assert found.labels.tolist() == ["A", "a"]
    assert found.ids.tolist() == [0, 1]


def test_without_labels_the_last_field_is_a_channel(read):
    found = read("@classLabel false\n@data\n1,2:3,4\n5:6\n")
    assert as_lists(found) == [[[1, 2], [3, 4]], [[5], [6]]]
    assert found.labels is None


def test_regression_targets_are_floats(read):
    labels = read("@targetLabel true\n@data\n1,2:0.5\n3:2\n").labels
    assert (labels.dtype, labels.tolist()) == (np.float64, [0.5, 2])


@pytest.mark.parametrize("stamps", [(10, 9), ("2007-01-01 00:01:00", "2007-01-01 00:00:30")])
def test_timestamps_order_the_frames(read, stamps):
    line = "({0},1),({1},2):({0},3), ({1},4):a\n".format(*stamps)
    found = read("@timeStamps true\n" + LABELLED + line)
    assert (as_lists(found), found.labels.tolist()) == ([[[2, 1], [4, 3]]], ["a"])


def test_a_gap_inside_a_series(read):
    content = LABELLED + "1,2:A\n1,?,3,?:a\n"
    with pytest.raises(ValueError, match=r"line 5 \(series 1\), channel 1, value 2"):
        read(content)
    assert as_lists(read(content, missing="interpolate"))[1] == [[1, 2, 3]]
    assert as_lists(read(content, missing="drop"))[1] == [[1, 3]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("@sparse true\n@data\n1\n", "line 1: the tag '@sparse' is not supported"),
        ("@missing maybe\n@data\n1\n", "line 1: @missing is true or false"),
        ("@seriesLength 99999999999999\n@data\n1\n", "line 1: @serieslength is a whole number"),
        ("@dimensions 900000000\n@data\n1\n", "line 3: the series has 1 channels, not 900000000"),
        ("@seriesLength 3\n@data\n1,2,3\n1,2\n", "line 4: the series has 2 values"),
        ("1,2,3:A\n", "line 1: .* before @data"),
        ("@problemName p\n", "no @data"),
        (LABELLED, "no series"),
        (LABELLED + "1,2:A\n1,2\n", "line 5: the label .* is missing"),
        (LABELLED + "1,2:B\n", "line 4: the label 'B'"),
        (LABELLED + "1,x:A\n", "line 4: value 2, 'x', is not a number"),
        (LABELLED + "1,2:3:A\n", "line 4: channels of different lengths"),
        (LABELLED + "1:A\n1:2:A\n", "line 5: the series has 2 channels, not 1"),
        (LABELLED + "1:A\n?,?:A\n", "line 5 .* has no values"),
        (LABELLED + "(0,1):A\n", "line 4: it has timestamps"),
        (STAMPED + "(0,1):(1,1)\n", "line 4: channels with different timestamps"),
        (STAMPED + "(0,1),(1,\n", "line 4: .* pairs"),
        (STAMPED + "(0,1),(soon,2)\n", "line 4: 'soon' is not a time"),
    ],
)
def test_what_is_unsupported_is_named_with_its_line(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_options_for_tables_are_not_ignored(read):
    with pytest.raises(ValueError, match="no row or column can be chosen"):
        read(LABELLED + "1,2:A\n", columns=[1])


def test_relational_arff(read):
    found = read(RELATIONAL + "'1,2\\n3,4','é b'\n\"5,?\\n6,?\", c\n", "set.arff")
    assert as_lists(found) == [[[1, 2], [3, 4]], [[5], [6]]]
    assert found.labels.tolist() == ["é b", "c"]


def test_flat_arff_is_series_or_a_table(read, tmp_path):
    header = "@RELATION r\n@ATTRIBUTE 'a b' REAL\n@attribute c real\n@attribute kind{1,2}\n@DATA\n"
    found = read(header + "1,2,1\n% note\n3,?,2\n", "set.arff")
    assert (as_lists(found), found.labels.tolist()) == ([[[1, 2]], [[3]]], [1, 2])
    with pytest.raises(ValueError, match="row 8, column 'c'"):
        read_table(tmp_path / "set.arff")


@pytest.mark.parametrize(
    ("row", "message"),
    [("{0 1}", "sparse"), ("'1,2'", "1 values for 2"), ("'1,x',c", "'x', is not a number")],
)
def test_bad_arff_rows(read, row, message):
    with pytest.raises(ValueError, match=f"line 8: .*{message}"):
        read(RELATIONAL + row, "set.arff")


def assert_same(found, expected):
    np.testing.assert_array_equal(found.series.offsets, expected.series.offsets)
    np.testing.assert_array_equal(found.series.values, expected.series.values)
    assert found.labels.tolist() == expected.labels.tolist()


def test_every_archive_file_agrees_with_its_other_formats(data_dir):
    twins = [*data_dir.glob("series/*/*.arff"), *data_dir.glob("series/*/*.tsv")]
    assert len(twins) >= 7
    for path in twins:
        assert_same(read_series(path), read_series(path.with_suffix(".ts")))
    for path in data_dir.glob("series/*/*.ts"):
        rows = path.read_text(encoding="utf-8").lower().partition("@data")[2].split("\n")
        assert len(read_series(path).labels) == sum(bool(row.strip()) for row in rows)


def test_a_ragged_archive_set_as_a_long_table_and_as_arrays(data_dir, tmp_path):
    expected = read_series(data_dir / "series/JapaneseVowels/JapaneseVowels_TRAIN.ts")
    series, lengths = expected.series, expected.series.lengths
    frame = pd.DataFrame(series.values).assign(
        id=np.repeat(expected.ids, lengths), label=np.repeat(expected.labels, lengths)
    )
    frame.to_csv(tmp_path / "long.csv", sep=";", decimal=",")
    np.savez(tmp_path / "flat.npz", values=series.values, offsets=series.offsets, y=expected.labels)
    assert_same(read_series(tmp_path / "long.csv"), expected)
    assert_same(read_series(tmp_path / "flat.npz"), expected)
