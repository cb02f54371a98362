"""Which recordings a folder or an index holds, and the word and speaker of each."""

import csv
import itertools
import os
import re
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from fastclust.io.text import FilePath, naming, open_text

_READABLE = "wav wave flac ogg oga opus mp3 aif aiff au caf w64 rf64 sph"
# libsndfile cannot read these, but they are recordings: better named as such than passed over.
_UNREADABLE = "m4a aac wma amr webm"
AUDIO_SUFFIXES = frozenset(f".{suffix}" for suffix in f"{_READABLE} {_UNREADABLE}".split())

_NAME = re.compile(r"(?P<word>.+)_(?P<speaker>[^_]+)_(?P<take>[^_]+)")
_SPLITS = frozenset(["train", "training", "test", "testing", "dev", "val", "valid", "validation"])
_COLUMNS = {
    "path": ("path", "file", "filename"),
    "word": ("word", "label"),
    "speaker": ("speaker",),
}
_SEPARATORS = ",;\t|"
_MAX_TITLE_LINES = 50


class Recording(NamedTuple):
    path: Path
    word: str
    speaker: str | None


def list_audio(folder: FilePath) -> list[Path]:
    """The audio files in and below a folder, sorted. Hidden files and folders are passed over."""
    found, seen = [], set()
    for parent, folders, names in os.walk(folder, onerror=_raise, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        found += [Path(parent, n) for n in sorted(names) if _is_audio(n) and not n.startswith(".")]
    if not found:
        raise ValueError(f"{folder}: holds no audio files (WAV, FLAC, OGG, MP3...)")
    return found


def list_corpus(source: FilePath, *, encoding: str = "utf-8") -> list[Recording]:
    """The labelled recordings of a CSV index, or of a folder.

    A folder is read through its ``index.csv`` if it has one; otherwise it holds a folder per
    word, or files named ``word_speaker_take``. Audio that gets no label is named in a warning.
    """
    source = Path(source)
    if not source.is_dir():
        return _read_index(source, encoding)
    index = next((path for path in source.iterdir() if path.name.lower() == "index.csv"), None)
    if index:
        return _read_index(index, encoding)
    paths = list_audio(source)
    recordings = _label(paths)
    if not recordings:
        raise ValueError(
            f"{source}: cannot tell which word each recording is; use a folder per word, "
            "names such as yes_anna_1.wav, or a CSV index with the columns path,word,speaker"
        )
    if unlabelled := sorted(set(paths) - {recording.path for recording in recordings}):
        warnings.warn(
            f"left out {len(unlabelled)} recording(s) whose word cannot be told from the folder "
            f"or name: {', '.join(map(str, unlabelled[:5]))}{', ...' * (len(unlabelled) > 5)}",
            stacklevel=2,
        )
    return recordings


def _raise(error: OSError) -> None:
    raise error


def _is_audio(name: str) -> bool:
    return os.path.splitext(name)[1].lower() in AUDIO_SUFFIXES


def _label(paths: list[Path]) -> list[Recording]:
    """Label by folder, unless there are none or they only repeat the speakers in the names."""
    depth = len(Path(os.path.commonpath([path.parent for path in paths])).parts)
    folders = {path: path.parts[depth:-1] for path in paths}
    if all(parts[0].lower() in _SPLITS for parts in folders.values() if parts):
        folders = {path: parts[1:] for path, parts in folders.items()}
    folders = {path: parts for path, parts in folders.items() if parts}
    names = {path: match for path in paths if (match := _NAME.fullmatch(path.stem))}
    if len({parts[0] for parts in folders.values()}) < 2 or _are_speakers(folders, names):
        return [Recording(path, name["word"], name["speaker"]) for path, name in names.items()]
    speakers = _speakers_in_names(folders, names)
    return [
        Recording(path, parts[0], parts[1] if len(parts) > 1 else speakers.get(path))
        for path, parts in folders.items()
    ]


def _are_speakers(folders: dict[Path, tuple[str, ...]], names: dict[Path, re.Match]) -> bool:
    named = [(parts[0], names[path]) for path, parts in folders.items() if path in names]
    repeat = all(folder.casefold() == name["speaker"].casefold() for folder, name in named)
    if not repeat or len({name["word"] for _, name in named}) < 2:
        return False
    warnings.warn(
        "reading the names as word_speaker_take, so the folders are speakers; "
        "if they are words, list the recordings in a CSV index",
        stacklevel=4,
    )
    return True


def _speakers_in_names(
    folders: dict[Path, tuple[str, ...]], names: dict[Path, re.Match]
) -> dict[Path, str]:
    """Names give speakers only if their first fields and the word folders pair off one to one."""
    names = {path: name for path, name in names.items() if path in folders}
    pairs = {(folders[path][0], name["word"].casefold()) for path, name in names.items()}
    if len(pairs) == len({folder for folder, _ in pairs}) == len({word for _, word in pairs}):
        return {path: name["speaker"] for path, name in names.items()}
    return {}


def _read_index(index: Path, encoding: str) -> list[Recording]:
    if _is_audio(index.name):
        raise ValueError(f"{index}: is one recording; give a folder of them, or a CSV index")
    with naming(index), open_text(index, encoding) as text:
        try:
            skipped, separator, columns = _find_columns(text)
            text.seek(0)
            lines = itertools.islice(text, skipped, None)
            rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
            recordings = [
                _index_row(index.parent, row, columns, skipped + rows.line_num)
                for row in rows
                if any(cell.strip() for cell in row)
            ]
        except csv.Error as error:
            raise ValueError(f"not a CSV index ({error})") from None
        if not recordings:
            raise ValueError("lists no recordings")
    return recordings


def _find_columns(lines: Iterable[str]) -> tuple[int, str, list[int | None]]:
    """The lines before the first recording, the separator, and where each of `_COLUMNS` is."""
    for number, line in enumerate(itertools.islice(lines, _MAX_TITLE_LINES)):
        for separator in _SEPARATORS:
            row = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            cells = [cell.strip().lower() for cell in row]
            columns = [
                next((cells.index(title) for title in titles if title in cells), None)
                for titles in _COLUMNS.values()
            ]
            if None not in columns[:2]:
                return number + 1, separator, columns
            if len(cells) > 1 and _is_audio(cells[0]):
                return number, separator, [0, 1, 2]
    raise ValueError("a CSV index needs the columns path and word, and may have speaker")


def _index_row(folder: Path, row: list[str], columns: list[int | None], line: int) -> Recording:
    path, word, speaker = (
        row[i].strip() if i is not None and i < len(row) else "" for i in columns
    )
    if not path or not word:
        raise ValueError(f"line {line} has no {'word' if path else 'path'}")
    return Recording(folder / path.replace("\\", "/"), word, speaker or None)
