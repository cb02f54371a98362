"""A trained recogniser, and its place in a model file."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np

from fastclust.audio.endpoints import Endpointing
from fastclust.io.model_file import damaged, read_model, write_model
from fastclust.io.text import FilePath
from fastclust.recognition.codebook import Codebooks
from fastclust.recognition.encoder import Encoder
from fastclust.recognition.frontend import FrontEnd
from fastclust.recognition.normalise import Normalisation
from fastclust.recognition.segmental import Segmental
from fastclust.recognition.templates import Templates

KIND = "word recogniser"
METHODS: dict[str, type[Segmental | Codebooks | Templates]] = {
    "segmental": Segmental,
    "codebook": Codebooks,
    "dtw": Templates,
}


class Trained(NamedTuple):
    method: str
    words: list[Any]
    encoder: Encoder
    model: Segmental | Codebooks | Templates


def save_trained(path: FilePath, trained: Trained, options: dict[str, Any]) -> None:
    """Write a recogniser, with the `options` that it was made with."""
    method, words, encoder, model = trained
    for word in words:
        if not isinstance(word, str | int | float):
            raise TypeError(f"cannot save the word {word!r}: words must be text or numbers")
    front_end = encoder.front_end and {
        **dataclasses.asdict(encoder.front_end),
        "endpointing": encoder.front_end.endpointing._asdict(),
    }
    settings = {
        "method": method,
        "words": words,
        "options": options,
        "front_end": front_end,
        "normalisation": encoder.normalisation._asdict(),
    }
    arrays = {"origin": encoder.origin, "unit": encoder.unit, **model._asdict()}
    write_model(path, KIND, settings, arrays)


def load_trained(path: FilePath) -> tuple[Trained, dict[str, Any]]:
    """Read what `save_trained` wrote. Kernels trust shapes, so every one is checked here."""
    settings, arrays = read_model(path, KIND)
    try:
        for name, array in arrays.items():
            if array.dtype.kind not in "fi" or not array.size or not np.isfinite(array).all():
                raise ValueError(f"{name} is empty or not finite")
        method, words = settings["method"], list(settings["words"])
        encoder = _encoder(settings, arrays)
        kind = METHODS[method]
        model = kind(*(_single_precision(arrays[name]) for name in kind._fields))
        if len(words) < 2 or not model.fits(len(words), encoder.n_features):
            raise ValueError("its arrays do not fit each other")
        return Trained(method, words, encoder, model), dict(settings["options"])
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise damaged(path, error) from error


def _encoder(settings: dict[str, Any], arrays: dict[str, np.ndarray]) -> Encoder:
    origin, unit, front_end = arrays["origin"], arrays["unit"], settings["front_end"]
    if front_end is not None:
        front_end = stored_front_end(front_end)
    n_channels = front_end.n_coefficients if front_end else origin.size
    if not origin.shape == unit.shape == (n_channels,) or unit.min() <= 0:
        raise ValueError("its units do not fit its channels")
    return Encoder(front_end, _settings(Normalisation, settings["normalisation"]), origin, unit)


def stored_front_end(saved: dict[str, Any]) -> FrontEnd:
    """The front end that a model file describes."""
    return FrontEnd(**{**saved, "endpointing": _settings(Endpointing, saved["endpointing"])})


def _settings[Settings: (Endpointing, Normalisation)](
    kind: type[Settings], saved: dict[str, Any]
) -> Settings:
    values: dict[str, Any] = {}
    for name, default in kind._field_defaults.items():
        if not 0 <= saved[name] <= 1e6:
            raise ValueError(f"{name} is out of range")
        values[name] = type(default)(saved[name])
    return kind(**values)


def _single_precision(array: np.ndarray) -> np.ndarray:
    return array.astype(np.float32, copy=False) if array.dtype.kind == "f" else array
