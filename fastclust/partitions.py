"""Features and MFCCs over a Dask bag, computed where its partitions lie."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastclust._runtime.extras import require_dask
from fastclust._runtime.threads import one_thread
lazy from fastclust.audio.mfcc import mfcc
lazy from fastclust.io.audio import read_audio


def map_features(bag: Any, features: Callable[..., np.ndarray], **options: Any) -> Any:
    """A Dask array of ``features(series, **options)``, with a block for each partition of series.

    `features` must give each series a row that depends on it alone, as `average`,
    `count_segments` and `stretch` do. The rows are computed now and kept where they were made.
    """
    _check_bag(bag, "series")
    dask, da = require_dask("dask"), require_dask("dask.array")
    blocks = dask.persist(
        *(dask.delayed(_rows)(part, features, options) for part in bag.to_delayed())
    )
    forms = dask.compute(*(dask.delayed(_form)(block) for block in blocks))
    arrays = [
        da.from_delayed(block, *form) for block, form in zip(blocks, forms, strict=True) if form
    ]
    if len(widths := {array.shape[1] for array in arrays}) != 1:
        problem = f"give rows of {sorted(widths)} values" if arrays else "hold no series"
        raise ValueError(f"the partitions {problem}; all series must have the same channels")
    return da.concatenate(arrays)


def map_mfcc(paths: Any, **options: Any) -> Any:
    """A bag of each audio file's ``mfcc(samples, rate, **options)``, from a bag of paths."""
    _check_bag(paths, "paths")
    return paths.map(_mfcc, options)


def _check_bag(bag: Any, items: str) -> None:
    if not isinstance(bag, require_dask("dask.bag").Bag):
        raise TypeError(
            f"expected a Dask bag, not {type(bag).__name__}: use dask.bag.from_sequence({items})"
        )


def _rows(partition: Any, features: Callable[..., np.ndarray], options: dict[str, Any]) -> Any:
    series = list(partition)
    with one_thread():
        return features(series, **options) if series else None


def _form(rows: np.ndarray | None) -> tuple[Any, Any] | None:
    return None if rows is None else (rows.shape, rows.dtype)


def _mfcc(path: Any, options: dict[str, Any]) -> Any:
    with one_thread():
        return mfcc(*read_audio(path), **options)
