"""The Spoken Arabic Digit set.

By M. Bedda and N. Hammami, University of Badji-Mokhtar; UCI Machine Learning Repository, set 195.
"""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fastclust._runtime.checks import check_choice
from fastclust.datasets.download import cache_folder, fetch_members
from fastclust.io.blocks import read_blocks
from fastclust.ragged import Ragged

URL = "https://archive.ics.uci.edu/static/public/195/spoken+arabic+digit.zip"
SHA256 = "3c8c83404289c49631605421830872be337d92d887e61798385aacbe9423010d"
FILES = {"train": "Train_Arabic_Digit.txt", "test": "Test_Arabic_Digit.txt"}

_SPEAKERS = {"train": range(66), "test": range(66, 88)}
_DIGITS = 10
_TAKES = 10


@dataclass(frozen=True)
class ArabicDigits:
    """Records of 13 MFCCs per frame, the digit spoken in each, and its speaker.

    The training file has speakers 0 to 65 and the test file 66 to 87; in each, men come first.
    """

    series: Ragged
    labels: np.ndarray
    speakers: np.ndarray


def load_arabic_digits(
    split: str = "train", *, directory: str | os.PathLike[str] | None = None
) -> ArabicDigits:
    """Read the ``"train"`` (6,600 records) or ``"test"`` (2,200) file from `directory`.

    Without a directory, the files are downloaded once and kept in the user's cache folder, or
    under ``FASTCLUST_DATA`` if that is set.
    """
    check_choice(split, "split", FILES)
    path = Path(directory or cache_folder("arabic-digits")).expanduser() / FILES[split]
    if not directory and not path.is_file():
        fetch_members(URL, SHA256, FILES.values(), path.parent)
    if not path.is_file():
        raise FileNotFoundError(f"there is no {path.name} in {path.parent}; it comes from {URL}")
    series = read_blocks(path)
    speakers = np.tile(np.repeat(_SPEAKERS[split], _TAKES), _DIGITS)
    if len(series) != len(speakers):
        raise ValueError(
            f"{path} holds {len(series):,} records, not {len(speakers):,}: the file is damaged "
            "or cut short, and each record's digit follows from its position"
        )
    return ArabicDigits(series, np.repeat(np.arange(_DIGITS), len(series) // _DIGITS), speakers)
