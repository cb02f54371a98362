"""Standardising columns at any magnitude, without copying a mapped table into memory."""

from typing import NamedTuple

import numpy as np

from fastclust._runtime.mapped import row_blocks


class Scaling(NamedTuple):
    """Each column's or channel's mean and standard deviation; a constant one is only centred."""

    mean: np.ndarray
    deviation: np.ndarray

    @classmethod
    def fit(cls, values: np.ndarray) -> Scaling:
        low, high = np.full(values.shape[1], np.inf), np.full(values.shape[1], -np.inf)
        for _, block in row_blocks(values):
            low, high = np.minimum(low, block.min(0)), np.maximum(high, block.max(0))
        unit = cls(low / 2 + high / 2, np.where(high > low, high / 2 - low / 2, 1))
        mean = sum(unit.apply(block).sum(0) for _, block in row_blocks(values)) / len(values)
        squares = sum(np.square(unit.apply(block) - mean).sum(0) for _, block in row_blocks(values))
        deviation = np.where(high > low, unit.deviation * np.sqrt(squares / len(values)), 1)
        return cls(unit.mean + unit.deviation * mean, deviation)

    def apply(self, values: np.ndarray) -> np.ndarray:
        scaled = values - self.mean
        scaled /= self.deviation
        return scaled

    def undo(self, values: np.ndarray) -> np.ndarray:
        return values * self.deviation + self.mean
