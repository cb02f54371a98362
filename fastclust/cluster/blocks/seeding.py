"""Starts from a few passes over the blocks: at random, or by k-means|| (Bahmani et al.)."""

import functools
from typing import Any

import numpy as np

from fastclust.cluster.blocks.block import Block, Terms
from fastclust.cluster.blocks.source import Source
from fastclust.cluster.problem import Problem
from fastclust.cluster.restarts import run_restarts

_ROUNDS = 4
_OVERSAMPLING = 2
_LOCAL_RESTARTS = 10


def _earliest(count: int, answers: list[Any]) -> tuple[np.ndarray, np.ndarray]:
    times, values = map(np.concatenate, zip(*answers, strict=True))
    order = np.argsort(times, kind="stable")[:count]
    return times[order], values[order]


def seed_blocks(
    source: Source, terms: Terms, k: int, method: str, key: tuple[int, int]
) -> np.ndarray:
    """A (clusters, columns) start. `key` is the seed and the restart's number."""

    def draw(centers: np.ndarray | None, count: int, number: int) -> np.ndarray:
        combine = functools.partial(_earliest, count)
        return source.ask(Block.draw, terms.scale, centers, count, (*key, number), combine=combine)[
            1
        ]

    candidates = draw(None, k if method == "random" else 1, 0)
    if method != "random":
        for number in range(1, _ROUNDS + 1):
            candidates = np.concatenate([candidates, draw(candidates, _OVERSAMPLING * k, number)])
    if len(candidates) > k:
        weights = source.ask(Block.weigh, terms, candidates, combine=sum)
        problem, seed = Problem(candidates, sample_weight=weights), hash(key) % 2**63
        candidates = run_restarts(problem, k, n_init=_LOCAL_RESTARTS, seed=seed).centers
    return np.resize(candidates, (k, source.shape[1])).astype(np.float64)
