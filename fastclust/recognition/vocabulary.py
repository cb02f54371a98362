"""Users' labels, as plain values and as numbers."""

from collections.abc import Hashable, Iterable
from contextlib import suppress
from typing import Any

import numpy as np

from fastclust.metrics import is_missing


def as_words(words: Iterable[Any], n_items: int) -> list[Any]:
    """One plain Python label for each item."""
    if isinstance(words, str | bytes) or getattr(words, "ndim", 1) != 1:
        raise TypeError("words must be a flat list with one label for each item")
    plain = [word.item() if isinstance(word, np.generic) else word for word in words]
    if len(plain) != n_items:
        raise ValueError(f"there are {n_items} items but {len(plain)} words")
    for index, word in enumerate(plain):
        if not isinstance(word, Hashable):
            raise TypeError(f"the word of item {index} is a {type(word).__name__}, not a label")
    if not plain:
        raise ValueError("there are no items")
    return plain


def number_words(words: list[Any]) -> tuple[list[Any], np.ndarray]:
    """The distinct words, sorted if they can be, and each word's place among them."""
    for index, word in enumerate(words):
        if word is None or is_missing(word):
            raise ValueError(f"the word of item {index} is missing ({word})")
    vocabulary = list(dict.fromkeys(words))
    if len(vocabulary) < 2:
        raise ValueError(f"training needs at least two different words, not only {words[0]!r}")
    with suppress(TypeError):
        vocabulary = sorted(vocabulary)
    places = {word: place for place, word in enumerate(vocabulary)}
    return vocabulary, np.array([places[word] for word in words])
