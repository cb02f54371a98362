"""From what a user names as DATA to the labelled series that experiments run on."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from fastclust.datasets import arabic, load_arabic_digits, make_warped_series
from fastclust.features.grid import choose_points, resample
from fastclust.ragged import Ragged
lazy from fastclust.io.data import read_data
lazy from fastclust.io.records import Table
lazy from fastclust.io.series import read_series

ARABIC = "arabic-digits"
PAPER_LENGTHS = (20, 60)
_GENERATED_TRAIN, _GENERATED_TEST = 2000, 600
_ARCHIVE_FORMATS = (".ts", ".tsv", ".arff")


@dataclass(frozen=True)
class Split:
    """Series and their classes."""

    series: Ragged
    labels: np.ndarray


@dataclass(frozen=True)
class StudyData:
    """Training series, test series if there are any, and where they came from.

    `dropped` counts the training series outside the length range. Without `labelled`, every
    label is 0. `notes` say what the reader used, left out or repaired.
    """

    name: str
    train: Split
    test: Split | None = None
    generated: bool = False
    dropped: int = 0
    labelled: bool = True
    notes: Sequence[str] = ()

    def summary(self) -> dict[str, Any]:
        """The facts that a report records about the data."""
        series = self.train.series
        return {
            "name": self.name,
            "generated": self.generated,
            "records": len(series),
            "dropped": self.dropped,
            "test_records": len(self.test.series) if self.test else 0,
            "channels": series.n_channels,
            "classes": len(set(self.train.labels.tolist())) if self.labelled else None,
            "frames": [int(series.lengths.min()), int(series.lengths.max())],
        }

    def describe(self) -> str:
        """The same in one line."""
        facts = self.summary()
        facts["frames"] = " to ".join(map(str, dict.fromkeys(facts["frames"])))
        text = "{name}: {records:,} series of {frames} frames, {channels} channel"
        text += "s" if facts["channels"] > 1 else ""
        text += ", {classes} classes" if self.labelled else ", no labels"
        text += "; {dropped:,} outside the length range dropped" if self.dropped else ""
        text += "; {test_records:,} test series" if self.test else ""
        return text.format(**facts)


def is_arabic(source: str | Path | None) -> bool:
    """Whether `source` names the Arabic digits: their folder, training file or download."""
    if source is None:
        return False
    path, name = Path(source), arabic.FILES["train"]
    return _is_download(source) or path.name == name or (path / name).is_file()


def load_study_data(
    source: str | Path | None = None,
    *,
    test: str | Path | None = None,
    min_length: int | None = None,
    max_length: int | None = None,
    require_labels: bool = True,
    read_options: Mapping[str, Any] | None = None,
) -> StudyData:
    """Load the generated sample (`None`), the Arabic digits, or anything `read_series` reads.

    The test series come from `test`, or else from the file beside the training one: the Arabic
    test file, or ``NAME_TEST`` for ``NAME_TRAIN``. Only the Arabic records have a default length
    range, the paper's 20 to 60 frames. `read_options` go to `read_series`.
    """
    low, high, options = 1, None, read_options or {}
    if source is None:
        data = _generated()
    elif is_arabic(source):
        data, (low, high) = _arabic(source), PAPER_LENGTHS
    else:
        path = _training_file(Path(source))
        data = _read(path, options, require_labels)
        test = test or (_test_file(path) if data.labelled else None)
    if test is not None:
        data = replace(data, test=_read_test(Path(test), options, data.train))
    return _keep_lengths(data, min_length or low, max_length or high)


def load_rows(source: str | Path, read_options: Mapping[str, Any] | None = None) -> np.ndarray:
    """A user's own file as a matrix: a table's numeric columns, or its series on a common grid."""
    found = read_data(_training_file(Path(source)), **(read_options or {}))
    if not isinstance(found, Table):
        return resample(found.series, choose_points(found.series))
    return np.asarray(found.values, np.float32 if found.values.dtype == np.float32 else np.float64)


def _is_download(source: str | Path) -> bool:
    return str(source) == ARABIC and not Path(source).exists()


def _generated() -> StudyData:
    sample = make_warped_series(_GENERATED_TRAIN + _GENERATED_TEST)
    parts = (slice(_GENERATED_TRAIN), slice(_GENERATED_TRAIN, None))
    train, test = (Split(sample.series[part], sample.labels[part]) for part in parts)
    return StudyData("Generated sample (not real data)", train, test, generated=True)


def _arabic(source: str | Path) -> StudyData:
    path = Path(source)
    folder = None if _is_download(source) else path if path.is_dir() else path.parent
    has_test = folder is None or (folder / arabic.FILES["test"]).is_file()
    splits = ["train", "test"] if has_test else ["train"]
    train, *test = (load_arabic_digits(split, directory=folder) for split in splits)
    return StudyData(
        "Spoken Arabic Digits",
        Split(train.series, train.labels),
        Split(test[0].series, test[0].labels) if test else None,
    )


def _training_file(path: Path) -> Path:
    """`path`, or the training file in it if it is a folder of the UEA and UCR archives."""
    files = (path / f"{path.resolve().name}_TRAIN{suffix}" for suffix in _ARCHIVE_FORMATS)
    return next((file for file in files if file.is_file()), path)


def _test_file(train: Path) -> Path | None:
    name = re.sub(r"_TRAIN(?=\.)", "_TEST", train.name)
    return train.with_name(name) if name != train.name and train.with_name(name).is_file() else None


def _read(path: Path, options: Mapping[str, Any], require_labels: bool) -> StudyData:
    found = read_series(path, **options)
    if found.labels is not None and found.labels.dtype.kind != "f":
        return StudyData(path.name, Split(found.series, found.labels), notes=found.notes)
    if require_labels:
        lack = "no labels" if found.labels is None else "regression targets, not classes"
        raise ValueError(
            f"{path} has {lack}, and the study scores clusters against classes: name them with "
            "--label-column, or use `fastclust cluster`, which needs none"
        )
    unlabelled = Split(found.series, np.zeros(len(found.series), np.int64))
    return StudyData(path.name, unlabelled, labelled=False, notes=found.notes)


def _read_test(path: Path, options: Mapping[str, Any], train: Split) -> Split:
    test = _read(path, options, require_labels=True).train
    if test.series.n_channels != train.series.n_channels:
        raise ValueError(
            f"{path} has {test.series.n_channels} channels, "
            f"but the training series have {train.series.n_channels}"
        )
    if test.labels.dtype.kind != train.labels.dtype.kind:  # One file alone has a label of text.
        labels = test.labels.astype(str).tolist()
        classes = {str(label): label for label in train.labels.tolist()}
        return Split(test.series, np.array([classes.get(x, x) for x in labels], dtype=object))
    return test


def _keep_lengths(data: StudyData, low: int, high: int | None) -> StudyData:
    def keep(split: Split) -> Split | None:
        lengths = split.series.lengths
        kept = (lengths >= low) & (lengths <= (high or np.inf))
        return Split(split.series[kept], split.labels[kept]) if kept.any() else None

    if (train := keep(data.train)) is None:
        lengths = data.train.series.lengths
        wanted = f"{low} to {high}" if high else f"{low} or more"
        raise ValueError(
            f"no series has {wanted} frames: they have {lengths.min()} to {lengths.max()}"
        )
    dropped = len(data.train.series) - len(train.series)
    return replace(data, train=train, test=data.test and keep(data.test), dropped=dropped)
