import numpy as np
import pandas as pd
import pytest

from fastclust import read_series
from fastclust.io.blocks import read_blocks
from fastclust.io.data import read_data
from fastclust.io.records import SeriesSet, Table

DAYS = pd.to_datetime(["2023-12-30", "2024-01-02", "2024-01-13", "2024-02-01"])


@pytest.fixture
def write(tmp_path):
    def write_file(content, name="series.csv"):
        (tmp_path / name).write_text(content, encoding="utf-8")
        return tmp_path / name

    return write_file


def long_frame(times=(1, 2, 10, 11)):
    rows = [
        (name, times[step], 10 * number + step + 0.5, -step - 0.25, label)
        for number, (name, length, label) in enumerate(
            [("b", 4, "u"), ("a", 3, "d"), ("c", 4, "u")]
        )
        for step in range(length)
    ]
    return pd.DataFrame(rows, columns=["id", "time", "x", "y", "label"])


def by_id(found):
    labels = [None] * len(found.ids) if found.labels is None else found.labels.tolist()
    series = [frames.tolist() for frames in found.series]
    return dict(zip(found.ids.tolist(), zip(series, labels, strict=True), strict=True))


def as_lists(series):
    return [frames[:, 0].tolist() for frames in series]


LONG = {
    name: (rows[["x", "y"]].to_numpy().tolist(), rows["label"].iloc[0])
    for name, rows in long_frame().groupby("id")
}


@pytest.mark.parametrize(
    "times",
    [
        (1, 2, 10, 11),
        (-0.5, 0.25, 1.5, 10.0),
        ("9:59", "10:00", "10:00:30", "23:00"),
        ("2024-01-01T02:00+03:00", "2024-01-01T00:00Z", "2024-01-01T01:00Z", "2024-01-02"),
        *(
            DAYS.strftime(pattern)
            for pattern in ("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y %H:%M", "%d %b %Y")
        ),
        *(DAYS.strftime(pattern) for pattern in ("%b %d, %Y", "%Y%m%d", "%m/%d/%y %I:%M %p")),
    ],
    ids=lambda times: str(times[0]),
)
def test_long_rows_in_any_order(write, times):
    shuffled = long_frame(times).sample(frac=1, random_state=0)
    found = read_series(write(shuffled.to_csv()))
    assert by_id(found) == LONG
    assert found.ids.tolist() == shuffled["id"].unique().tolist()
    assert found.channels == ["x", "y"]


LONG_FORMS = {
    "frame": lambda frame: frame,
    "dates": lambda frame: long_frame(DAYS.tz_localize("UTC"))[::-1],
    "multi-index": lambda frame: frame.set_index(["id", "time"])[::-1],
    "nameless multi-index": lambda frame: frame.set_index(["id", "time"]).rename_axis([None] * 2),
    "no time": lambda frame: frame.drop(columns="time"),
    "other names": lambda frame: frame.set_axis(["Walker", "Time (s)", "x", "y", "Class"], axis=1),
    "coarser id": lambda frame: frame.assign(site_id=frame["label"], row_id=range(len(frame))),
    "label once": lambda frame: frame.assign(label=frame["label"].where(frame["time"] == 2)),
    "categories": lambda frame: frame.astype(
        {"id": "category", "label": "category", "x": "Float64"}
    ),
    "year and month": lambda frame: frame.assign(
        month=frame["time"].map({1: 11, 2: 12, 10: 1, 11: 2}), year=2023 + frame.pop("time") // 10
    )[::-1],
}


@pytest.mark.parametrize("form", LONG_FORMS.values(), ids=LONG_FORMS)
def test_long_data_frames(form):
    assert by_id(read_series(form(long_frame()))) == LONG


@pytest.mark.parametrize("numbers", [{}, {"a": 1, "b": 2, "c": 3, "u": 0, "d": 1}])
def test_long_table_without_headings(write, numbers):
    frame = long_frame().map(lambda cell: numbers.get(cell, cell))
    found = read_series(write(frame[::-1].to_csv(index=False, header=False)))
    assert by_id(found) == by_id(read_series(frame))


def test_two_id_columns_name_a_series_together():
    frame = pd.DataFrame({"subject": [1, 1, 2, 2] * 2, "trial": [1, 2] * 4, "x": np.arange(8) / 2})
    found = read_series(frame)
    assert found.ids.tolist() == ["1 / 1", "1 / 2", "2 / 1", "2 / 2"]
    assert as_lists(found.series)[1] == [0.5, 2.5]


def test_day_and_month_are_not_guessed(write):
    path = write("id,date,x\na,01/02/2024,1\na,02/01/2024,2\n")
    with pytest.raises(ValueError, match="--date-format"):
        read_series(path)
    assert as_lists(read_series(path, date_format="%d/%m/%Y").series) == [[2, 1]]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,1,5,u\na,1,6,u", "rows 2 and 3 give series 'a' the same time"),
        ("a,1,5,u\na,2,6,d", "row 3, column 'label': series 'a' is labelled both"),
        ("a,1,5,u\na,2,,u", r"row 3, column 'x' \(series 'a'\)"),
        ("a,1,5,u\na,,6,u", "row 3, column 'time': the time is missing"),
        ("a,1,5,u\na,2,5,u\n,3,6,u", "row 4, column 'id': the id is missing"),
        ("a,2024-01-31,5,u\na,2024-02-31,6,u", "row 3, column 'time': '2024-02-31'"),
    ],
)
def test_bad_long_tables(write, rows, message):
    with pytest.raises(ValueError, match=message):
        read_series(write(f"id,time,x,label\n{rows}\n"))


def test_gaps_are_interpolated_in_time_and_within_their_series(write):
    path = write("id,t,x\na,0,0\na,1,\na,4,8\na,5,\nb,0,\nb,1,100\n")
    assert as_lists(read_series(path, missing="interpolate").series) == [[0, 2, 8, 8], [100, 100]]
    assert as_lists(read_series(path, missing="drop").series) == [[0, 8], [100]]


@pytest.mark.parametrize(
    ("content", "ids", "labels"),
    [
        ("1.5,2,3\n4.5,5\n6.5\n", [0, 1, 2], None),
        ("1.5,2,3\n4.5,5,\n6.5,NaN,NaN\n", [0, 1, 2], None),
        ("p,1.5,2,3\nq,4.5,5\nr,6.5\n", ["p", "q", "r"], None),
        ("id,label,values\n7,u,1.5,2,3\n8,u,4.5,5\n9,d,6.5\n", [7, 8, 9], ["u", "u", "d"]),
        ("t0,t1,t2,class\n1.5,2,3,1\n4.5,5,,1\n6.5,,,2\n", [0, 1, 2], [1, 1, 2]),
        ("t2,t1,t0,subject\n3,2,1.5,1\n,5,4.5,1\n,,6.5,2\n", [1, 1, 2], None),
        (",0,1,2\n0,1.5,2,3\n1,4.5,5,\n2,6.5,,\n", [0, 1, 2], None),
        ("2\t1.5\t2\t3\n-1\t4.5\t5\tNaN\n2\t6.5\tNaN\tNaN\n", [0, 1, 2], [2, -1, 2]),
    ],
)
def test_wide_tables_with_ragged_ends(write, content, ids, labels):
    found = read_series(write(content))
    assert as_lists(found.series) == [[1.5, 2, 3], [4.5, 5], [6.5]]
    assert found.ids.tolist() == ids
    assert (None if found.labels is None else found.labels.tolist()) == labels


def test_a_longer_row_far_below_the_head(write):
    found = read_series(write("1.5,2.5\n" * 3000 + "1.5,2,3,4,5\n"))
    assert found.series.lengths[-2:].tolist() == [2, 5]


def test_a_gap_inside_a_wide_row_is_no_padding(write):
    path = write("t0,t1,t2,t3\n1.5,2,3,4\n1.5,,2.5,\n")
    with pytest.raises(ValueError, match="row 3, column 't1'"):
        read_series(path)
    assert as_lists(read_series(path, missing="interpolate").series)[1] == [1.5, 2, 2.5]


def test_a_repeated_word_could_be_an_id_or_a_label(write):
    path = write("a,1.5,2\na,3.5,4\nb,5.5,6\nb,7.5,8\n")
    with pytest.raises(ValueError, match="--layout wide or --layout long"):
        read_series(path)
    assert len(read_series(path, layout="long").series) == 2
    assert read_series(path, layout="wide").labels.tolist() == ["a", "a", "b", "b"]


@pytest.mark.parametrize("read", [read_blocks, lambda path: read_series(path).series])
def test_blocks(write, read):
    series = read(write("   \n1 2\n3 4\r\n \n\n5\t6\n\n", "blocks.txt"))
    assert [frames.tolist() for frames in series] == [[[1, 2], [3, 4]], [[5, 6]]]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("5 x", "line 4, column 2: 'x'"),
        ("nan 1", "line 4, column 1: 'nan'"),
        ("5 6 7", "line 4 has 3 values, but the other lines have 2"),
    ],
)
def test_a_damaged_block_line_is_named(write, line, message):
    path = write(f"1 2\n3 4\n\n{line}\n7 8\n", "blocks.txt")
    with pytest.raises(ValueError, match=message):
        read_blocks(path)
    with pytest.raises(ValueError, match="row 4"):
        read_series(path)


def test_both_block_readers_agree_on_the_arabic_digits(data_dir):
    path = data_dir / "arabic-digits" / "Test_Arabic_Digit.txt"
    blocks, found = read_blocks(path), read_data(path)
    assert len(blocks) == 2200
    np.testing.assert_array_equal(blocks.offsets, found.series.offsets)
    np.testing.assert_allclose(blocks.values, found.series.values, rtol=1e-15)


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        (long_frame().to_csv(), SeriesSet),
        (long_frame().rename(columns={"id": "town"}).to_csv(), SeriesSet),
        (long_frame().drop(columns="time").to_csv(), SeriesSet),
        (long_frame().drop(columns=["id", "time"]).to_csv(), Table),
        (long_frame().assign(id=range(11)).to_csv(), Table),
        (long_frame().drop(columns="id").assign(time=range(11)).to_csv(), Table),
        ("1.5,2,3,4\n4.5,5\n6.5,1,2\n", SeriesSet),
        ("1 2\n3 4\n\n5 6\n7 8\n\n9 1\n2 3\n", SeriesSet),
        ("1 2\n3 4\n\n5 6\n7 8\n", Table),
        ("1,2\n3,4\n\n5,6\n7,8\n\n9,1\n2,3\n", Table),
    ],
)
def test_a_table_is_told_from_series(write, content, kind):
    assert isinstance(read_data(write(content)), kind)


def test_a_missing_last_value_does_not_turn_a_table_into_series(write):
    with pytest.raises(ValueError, match="row 3, column 'x3'"):
        read_data(write("x1,x2,x3\n1.5,2,3\n4.5,5,\n6.5,7,8\n"))


def test_an_id_that_is_only_an_attribute_does_not_make_series():
    frame = pd.DataFrame({"store_id": [1, 1, 1, 2, 2, 2], "spent": np.arange(6) / 2})
    assert read_data(frame).columns == ["spent"]
    orders = frame.assign(order_id=range(10, 16), date=DAYS[:3].tolist() * 2)
    assert read_data(orders).ids.tolist() == list(range(10, 16))
    assert isinstance(read_data(orders.drop(columns="order_id")), SeriesSet)
    with pytest.raises(ValueError, match="--layout table"):
        read_data(frame.assign(id=[1, 2] * 3))


def test_parts_of_the_date_and_a_temperature_do_not_order_the_frames():
    frame = pd.DataFrame({"id": 1, "month": DAYS.month, "date": DAYS, "T": [9, 7, 8, 6]})
    assert as_lists(read_series(frame[::-1]).series) == [[9, 7, 8, 6]]


def test_empty_rows_in_a_wide_table_are_not_blocks(write):
    row = ",".join(f"{value}.5" for value in range(9)) + "\n"
    assert read_series(write(2 * row + "\n" + 2 * row)).series.lengths.tolist() == [9] * 4
    assert (
        read_series(write("1.5,2\r\r\n3.5,4\r\r\n5.5,6\r\r\n")).series.lengths.tolist() == [2] * 3
    )
    with pytest.raises(ValueError, match="--layout blocks or --layout wide"):
        read_series(write("1.5,2\n3.5,4\n\n5.5,6\n"))


def test_blocks_under_headings(write):
    found = read_series(write("x y\n1.5 2\n3.5 4\n\n5.5 6\n"))
    assert (found.series.lengths.tolist(), found.channels) == ([2, 1], ["x", "y"])
