import gzip
import re
import zipfile

import numpy as np
import pandas as pd
import pytest

from fastclust import read_table
from fastclust.io import delimited, text

VALUES = [[1234.5, -2.25], [0.5, 4.0], [3.125, 6.0]]
CLEAN = "name,x,y,label\nann,1234.5,-2.25,up\nbob,0.5,4,down\ncy,3.125,6,up\n"
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, name="table.csv", **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, **options)

    return write_and_read


def blobs(n=40):
    rng = np.random.default_rng(0)
    return pd.DataFrame(rng.normal(size=(n, 3)), columns=["a", "b", "c"])


AS_PEOPLE_SAVE_IT = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "blanks": CLEAN.replace(",", "   "),
    "space after comma": CLEAN.replace(",", ", "),
    "decimal commas": SEMICOLONS,
    "decimal commas and tabs": SEMICOLONS.replace(";", "\t"),
    "quoted decimal commas": re.sub(r"(-?\d+)\.(\d+)", r'"\1,\2"', CLEAN),
    "thousands points": SEMICOLONS.replace("1234", "1.234"),
    "thousands spaces": SEMICOLONS.replace("1234", "1\xa0234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "money": CLEAN.replace("1234.5", "$1234.5").replace("-2.25", "(2.25)"),
    "percent": CLEAN.replace("0.5", "50%"),
    "typographic minus": CLEAN.replace("-", "−"),
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "all quoted": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN),
    "title": "Survey of 2024\n\n" + CLEAN,
    "padded title": "Survey, final,,,\n,,,\n" + CLEAN,
    "export details": "Exported:,2024-01-05\nRows,3\n\n" + CLEAN,
    "separator line": "sep=;\n" + SEMICOLONS,
    "comments": "# made by a tool\n# on 5 January\n" + CLEAN,
    "code fence": f"```csv\n{CLEAN}```\n",
    "group names": ",place,,\n" + CLEAN,
    "units": CLEAN.replace("\n", "\n,[m],(kg),\n", 1),
    "empty rows": CLEAN.replace("bob", "\n,,,\n  \nbob") + ",,,\n\n",
    "empty last column": CLEAN.replace("\n", ",\n"),
    "totals": CLEAN + "Total,1238.125,7.75,\n",
    "footnote": CLEAN + "\nSource: a survey\n",
    "row index": ",name,x,y,label\n0,ann,1234.5,-2.25,up\n1,bob,0.5,4,down\n2,cy,3.125,6,up\n",
    "R row names": 'name x y label\n"1" ann 1234.5 -2.25 up\n"2" bob .5 4 down\n"3" cy 3.125 6 up',
}


@pytest.mark.parametrize("content", AS_PEOPLE_SAVE_IT.values(), ids=AS_PEOPLE_SAVE_IT)
def test_every_spelling_gives_the_clean_table(read, content):
    table = read(content)
    assert table.values.tolist() == VALUES
    assert table.columns == ["x", "y"]
    assert table.ids.tolist() == ["ann", "bob", "cy"]
    assert table.labels.tolist() == ["up", "down", "up"]


@pytest.mark.parametrize("name", ["t.csv", "t.TSV", "t.csv.gz", "t.parquet", "t.xlsx", "frame"])
def test_formats_agree(tmp_path, name):
    frame = blobs().round(12).assign(id=np.arange(100, 140), label=["NA", "None"] * 20)
    path = tmp_path / name
    if name.endswith("parquet"):
        frame.to_parquet(path)
    elif name.endswith("xlsx"):
        frame.to_excel(path, startrow=2, startcol=1)
    else:
        frame.to_csv(path, sep="\t" if "TSV" in name else ",")
    table = read_table(frame if name == "frame" else path)
    np.testing.assert_array_equal(table.values, frame[["a", "b", "c"]])
    assert table.ids.tolist() == frame["id"].tolist()
    assert table.labels.tolist() == frame["label"].tolist()
    assert {"id", "label"} <= set(table.other)


@pytest.mark.parametrize(
    ("content", "values"),
    [
        ("1,2\n3,4\n", [[1, 2], [3, 4]]),
        ("0,1,2\n3,4,5\n6,7,8\n9,10,11\n", np.arange(12).reshape(4, 3).tolist()),
        ("5\n7.5\n", [[5], [7.5]]),
        ("x\n5\n\n7.5\n", [[5], [7.5]]),
        ("  1   2.5\n 30   4\n", [[1, 2.5], [30, 4]]),
        ("1,5;2,5\n3;4\n", [[1.5, 2.5], [3, 4]]),
        ("1,5 2,5\n3,5 4,5\n", [[1.5, 2.5], [3.5, 4.5]]),
        ("Points of the survey\n1 2\n3 4\n", [[1, 2], [3, 4]]),
        ("# x y\n1 2\n# a remark of some words\n3 4\n", [[1, 2], [3, 4]]),
        ("0,1\n.5,.25\n1.5,2.5\n3.5,4.5\n", [[0.5, 0.25], [1.5, 2.5], [3.5, 4.5]]),
        (",0,1\n0,7,8\n1,5,3\n", [[7, 8], [5, 3]]),
        ("id,1990,1991\n4,7,8\n9,5,3\n", [[7, 8], [5, 3]]),
        ("name,10,20\nann,7,8\nbob,5,3\n", [[7, 8], [5, 3]]),
        ('"a, b","c;d"\n1,2\n3,4\n', [[1, 2], [3, 4]]),
        ("place,x\nrun 100 a,1\nrun 200 b,2\n", [[1], [2]]),
        ("x,x\n1,2\n3,4\n", [[1, 2], [3, 4]]),
    ],
)
def test_first_row_is_neither_lost_nor_made_up(read, content, values):
    assert read(content).values.tolist() == values


@pytest.mark.parametrize(
    "heading",
    [
        *("id", "ID", "customer_id", "CustomerId", "userid", "Sample No", "subject", "index"),
        *("Unnamed: 0", "label", "Class", "target", "true_label", "class_id", "cluster", "date"),
        "created_at",
    ],
)
def test_numbered_ids_and_labels_are_not_features(read, heading):
    frame = blobs().assign(**{heading: np.random.default_rng(1).integers(1, 900, 40)})
    table = read(frame.to_csv(index=False))
    assert table.columns == ["a", "b", "c"]
    assert heading in table.other
    assert heading in " ".join(table.notes)


@pytest.mark.parametrize("heading", ["humid", "heat_index", "class_size", "NO", "time", "y", "%"])
def test_measurements_with_similar_names_are_features(read, heading):
    assert read(blobs().rename(columns={"c": heading}).to_csv(index=False)).values.shape == (40, 3)


def test_without_headings_a_counter_and_classes_are_recognised(read):
    content = blobs().assign(kind=[0, 1] * 20).to_csv(header=False)
    table = read(content)
    np.testing.assert_allclose(table.values, blobs())
    assert table.labels.tolist() == [0, 1] * 20
    assert read(content, columns=[2, 5]).values[:, 1].tolist() == [0, 1] * 20


def test_ids_keep_their_spelling(read):
    assert read("id,x\n007,1\n7,2\n1e3,3\n").ids.tolist() == ["007", "7", "1e3"]
    long_ids = [12345678901234567891, 12345678901234567892]
    assert read("id,x\n{},1\n\n{},2\n".format(*long_ids)).ids.tolist() == list(map(str, long_ids))


def test_options_choose_columns(read):
    table = read("p,q,r,s\n1,2,3,4\n5,6,7,8\n", columns=["S", 1], id_column="q", label_column="r")
    assert table.values.tolist() == [[4, 1], [8, 5]]
    assert (table.ids.tolist(), table.labels.tolist()) == ([2, 6], [3, 7])


@pytest.mark.parametrize("gap", ["", "NaN", "NA", "n/a", "?", "#DIV/0!", "-", "inf"])
def test_missing_values(read, gap):
    content = f"x,y\n1,10\n\n2,{gap}\n3,30\n"
    with pytest.raises(ValueError, match=r"row 4, column 'y'.*--missing drop"):
        read(content)
    dropped = read(content, missing="drop")
    assert (dropped.values.tolist(), dropped.ids.tolist()) == ([[1, 10], [3, 30]], [0, 2])
    assert read(content, missing="interpolate").values[:, 1].tolist() == [10, 20, 30]


@pytest.mark.parametrize(
    ("content", "message", "option", "values"),
    [
        ("x;y\n1.234;5\n2.500;6\n", "--decimal", {"decimal": ","}, [[1234, 5], [2500, 6]]),
        ("x\ty\n1,234\t5\n2,500\t6\n", "--decimal", {"decimal": "."}, [[1234, 5], [2500, 6]]),
        ("x\n1,5\n2,5\n", "--decimal", {"decimal": ","}, [[1.5], [2.5]]),
        ("x,y\nm,kg\n1,2\n3,4\n", "--ignore-rows 2", {"ignore_rows": [2]}, [[1, 2], [3, 4]]),
        ("n,x\na,1\nb,3\nMean,2\n", "--ignore-rows 4", {"ignore_rows": [4]}, [[1], [3]]),
        ("0,1,2\n5,1,9\n4,4,1\n7,2,2\n", "--header", {"header": True}, [[5, 1, 9], [4, 4, 1]]),
        ("é,y\n1,2\n".encode("cp1252"), "--encoding", {"encoding": "cp1252"}, [[1, 2]]),
        ("x,y\n1,2\n".encode("utf-16"), "--encoding", {"encoding": "utf-16"}, [[1, 2]]),
    ],
)
def test_ambiguity_names_the_option_that_settles_it(read, content, message, option, values):
    with pytest.raises(ValueError, match=message):
        read(content)
    assert read(content, **option).values.tolist()[:2] == values


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("x,y\n", "no row of numbers"),
        ("x,y\n1,2\n3,about 4\n5,6\n", "row 3, column 'y': 'about 4' is not a number"),
        ("1.5,oops,2\n1,2,3\n4,5,6\n", "row 1, column 2: 'oops'"),
        ("x,y\n1,2\nnan,nan\n5,6\n", "row 3, column 'x'"),
        ("x,y\n1,2\n1,234.5,6\n3,4\n", "row 3 has more than the table's 2 columns"),
        ("x,y\n1,2\ny,x\n3,4\n", "row 3, column 'x'"),
        ('x,y\n1,2\n3,4\n"5,6\n7,8\n', "row 4 opens a quote"),
        ("id,label\n1,2\n3,4\n", "no column of numbers"),
    ],
)
def test_bad_content_is_named(read, content, message):
    with pytest.raises(ValueError, match=rf"table\.csv: .*{message}"):
        read(content)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1,oops", "row 5002, column 'y'"),
        ("1,NA", "row 5002, column 'y'"),
        ("1,2,3,4", "row 5002 has more"),
        ("1,2\x005", "line 5002 holds a NUL"),
    ],
)
def test_damage_far_below_the_head_is_named(read, row, message):
    with pytest.raises(ValueError, match=message):
        read("x,y\n" + "1,2\n" * 5000 + row + "\n3,4\n")


def test_spellings_first_met_far_below_the_head(read):
    table = read("x;y\n" + "1;2\n" * 5000 + "  \n1,5;2\n")
    assert table.values[-2:].tolist() == [[1, 2], [1.5, 2]]


def test_workbook_sheets(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"About": ["A survey", "of points"]}).to_excel(book, sheet_name="notes")
        blobs().to_excel(book, sheet_name="first")
    assert read_table(path).values.shape == (40, 3)
    with pd.ExcelWriter(path, mode="a") as book:
        blobs(5).to_excel(book, sheet_name="second")
    with pytest.raises(ValueError, match=r"first, second.*--sheet"):
        read_table(path)
    assert read_table(path, sheet="second").values.shape == (5, 3)


def test_a_far_off_cell_is_refused_before_the_sheet_is_built(tmp_path):
    blobs().to_excel(tmp_path / "near.xlsx")
    with (
        zipfile.ZipFile(tmp_path / "near.xlsx") as near,
        zipfile.ZipFile(tmp_path / "far.xlsx", "w") as far,
    ):
        for name in near.namelist():
            far.writestr(name, near.read(name).replace(b'r="D41"', b'r="XFD1048576"'))
    with pytest.raises(ValueError, match="1,048,576 rows by 16,384 columns"):
        read_table(tmp_path / "far.xlsx")


def test_size_limits(read, monkeypatch):
    with pytest.raises(ValueError, match="row 20001 has 20,000 cells"):
        read("1,2\n" * 20000 + ",".join("1" * 20000))
    with pytest.raises(ValueError, match="more than 200,000 cells"):
        read("1," * (delimited.MAX_COLUMNS + 1))
    monkeypatch.setattr(text, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(ValueError, match="gunzip"):
        read(gzip.compress(b"1,2\n" * 1000), "bomb.csv.gz")


@pytest.mark.parametrize("name", ["t.csv.gz", "t.xlsx", "t.parquet", "t.npy", "t.npz"])
def test_a_file_of_another_format_is_a_clear_error(read, name):
    with pytest.raises(ValueError, match=name):
        read(CLEAN, name)


def test_real_point_sets(data_dir):
    points = data_dir / "points"
    np.testing.assert_array_equal(
        read_table(points / "s1.txt").values, np.loadtxt(points / "s1.txt")
    )
    digits = read_table(points / "pendigits.tra")
    assert digits.values.shape == (7494, 16)
    assert len(set(digits.labels)) == 10


def test_dates_saved_as_day_numbers_are_not_features(read):
    days = np.random.default_rng(0).integers(45000, 45400, 40)
    assert read(blobs().assign(joined=days, salary=days).to_csv()).columns[3:] == ["salary"]


def test_a_nullable_column_with_a_gap():
    frame = pd.DataFrame({"x": [1.5, 2.5], "y": pd.array([1, None], "Int64")})
    with pytest.raises(ValueError, match="row 1, column 'y'"):
        read_table(frame)


@pytest.mark.parametrize("rows", [slice(5), slice(3, None, 2), np.r_[20:40, :20]])
def test_a_short_filtered_or_shuffled_index_without_headings(read, rows):
    frame = blobs().iloc[rows]
    table = read(frame.to_csv(header=False))
    np.testing.assert_allclose(table.values, frame)
    assert table.ids.tolist() == frame.index.tolist()


def test_text_columns_that_are_neither_ids_nor_labels(read):
    table = read("mass,x,note\n" + "12 kg,1.5,\n" * 401 + "13 kg,2.5,odd\n" + "9 kg,1,\n" * 600)
    assert (table.columns, table.id_column, table.labels) == (["x"], None, None)
    assert "mass (numbers with units" in table.notes[-1] and "note (not numbers)" in table.notes[-1]


@pytest.mark.parametrize(
    ("heading", "is_feature"),
    [
        *((heading, False) for heading in ("custid", "Serial No.", "InvoiceNo", "zip", "truth")),
        *((heading, True) for heading in ("amount_paid", "price index", "number of visits")),
    ],
)
def test_serial_numbers_and_codes_are_not_amounts(read, heading, is_feature):
    rows = "".join(f"{row / 7},{row * 7919 % 1000}\n" for row in range(30))
    assert (heading in read(f"x,{heading}\n{rows}").columns) == is_feature


def test_a_printed_data_frame_keeps_its_names(read):
    assert read(pd.DataFrame({"a": [1.5, 2, 7], "b": [3.5, 4, 1]}).to_string()).columns == [
        "a",
        "b",
    ]


def test_files_joined_end_to_end(read):
    table = read("name,x,y\np,1.5,2\nq,3,4\n" + "name,x,y\nr,5,6\n")
    assert table.values.tolist() == [[1.5, 2], [3, 4], [5, 6]]
    assert table.ids.tolist() == ["p", "q", "r"]


def test_a_bare_column_of_decimal_commas_is_not_split(read):
    with pytest.raises(ValueError, match="--decimal"):
        read("1,5\n2,05\n3,25\n")
    assert read("1,5\n2,05\n", decimal=",").values.tolist() == [[1.5], [2.05]]


@pytest.mark.parametrize("at", [1, 150])
def test_a_wide_table_tells_gaps_from_words_and_from_empty_rows(read, at):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(1000, size=(200, 120))).add_prefix("p").astype(float)
    labels = rng.choice(["EU", "AS"], 200)
    labels[at] = "NA"
    assert read(frame.assign(label=labels).to_csv(index=False)).labels.tolist() == labels.tolist()

    lines = frame.to_csv(index=False).splitlines()
    lines.insert(at + 1, "")
    np.testing.assert_array_equal(read("\n".join(lines) + "\n").values, frame)
    lines[at + 1] = ",".join(["NaN"] * 120)
    with pytest.raises(ValueError, match=f"row {at + 2}, column 'p0': the value is missing"):
        read("\n".join(lines) + "\n")


def test_an_arrow_table_keeps_ids_that_no_float_holds():
    ids = [1234567890123456789 + i for i in range(3)]
    frame = pd.DataFrame({"id": ids, "x": [1.5, 2.5, 0.5], "y": [2.5, 3.5, 1.5]})
    table = read_table(frame.convert_dtypes(dtype_backend="pyarrow"))
    assert list(table.row_ids) == ids
    np.testing.assert_array_equal(table.values, frame[["x", "y"]])
