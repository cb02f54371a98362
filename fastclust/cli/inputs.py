"""The data of ``cluster`` and ``predict``: a table, a file of series or recordings."""

import argparse
import os
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

lazy import numpy as np

from fastclust.cli.reading import reading_options
from fastclust.io.corpus import AUDIO_SUFFIXES, list_audio, list_corpus
from fastclust.io.text import listed
lazy from fastclust.io.data import read_data
lazy from fastclust.io.names import as_names
lazy from fastclust.io.records import SeriesSet, Table
lazy from fastclust.recognition.frontend import FrontEnd
lazy from fastclust.recognition.speech import recording_features


def is_audio(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in AUDIO_SUFFIXES


def refuse_overwriting(data: Path, outputs: Mapping[str, Path | None], *also_read: Path) -> None:
    """Stop if an output is an input, under any of its names, or another output."""
    inputs = [data, *also_read]
    if data.is_dir():
        inputs += [*list_audio(data), *data.glob("[iI][nN][dD][eE][xX].[cC][sS][vV]")]
    written: dict[str, str] = {}
    for option, path in outputs.items():
        if path is None:
            continue
        if path.exists() and any(other.exists() and path.samefile(other) for other in inputs):
            raise ValueError(f"{option} {path} would overwrite the input; name another file")
        if (earlier := written.setdefault(os.path.realpath(path), option)) != option:
            raise ValueError(f"{earlier} and {option} both name {path}")


def read_file(args: argparse.Namespace, **defaults: Any) -> Table | SeriesSet:
    return read_data(args.data, **defaults | reading_options(args))


def read_recordings(args: argparse.Namespace, front_end: FrontEnd) -> SeriesSet:
    """Feature series; the ids are paths below the folder, and the labels any known words."""
    folder = args.data if args.data.is_dir() else args.data.parent
    paths = list_audio(folder) if args.data.is_dir() else [args.data]
    speech = recording_features(paths, front_end, progress=True)
    if speech.errors and args.missing != "drop":
        first = next(iter(speech.errors.values()))
        raise ValueError(f"{first}; --missing drop leaves out what cannot be read")
    if not speech.has_speech.any():
        raise ValueError(f"{args.data}: no recording holds speech")
    names = np.array([path.relative_to(folder).as_posix() for path in paths], object)
    unread = np.isin(np.arange(len(paths)), list(speech.errors))
    notes = [
        f"Left out {mask.sum():,} {reason}: {listed(names[mask].tolist(), width=200)}."
        for reason, mask in (
            ("unreadable", unread),
            ("without speech", ~speech.has_speech & ~unread),
        )
        if mask.any()
    ]
    words = _words(args.data, args.encoding or "utf-8") if args.data.is_dir() else {}
    labels = as_names([words.get(path, "") for path in paths])[speech.has_speech] if words else None
    return SeriesSet(speech.series, labels, names[speech.has_speech], notes=notes)


def _words(folder: Path, encoding: str) -> dict[Path, str]:
    """The word of each recording, where an index or the names tell it."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return {entry.path: entry.word for entry in list_corpus(folder, encoding=encoding)}
    except ValueError as error:
        if any(path.name.lower() == "index.csv" for path in folder.iterdir()):
            warnings.warn(f"clustering without labels: {error}", stacklevel=2)
        return {}
