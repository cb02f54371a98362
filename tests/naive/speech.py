"""Slow, obvious twins of the speech kernels."""

from itertools import combinations_with_replacement

import numpy as np


def power_spectrum(samples, width, hop, n_fft, pre_emphasis):
    samples = np.asarray(samples, np.float64)
    emphasised = samples - pre_emphasis * np.append(0, samples)[:-1]
    spectra, start = [], 0
    while True:
        frame = emphasised[start : start + width]
        frame = np.pad(frame, (0, width - len(frame))) * np.hamming(width)
        spectra.append(np.abs(np.fft.rfft(frame, n_fft)) ** 2 / n_fft)
        if start + width >= len(samples):
            return np.array(spectra)
        start += hop


def best_path(costs, skip_cost):
    """Try every path that never goes back."""
    n_frames, n_states = costs.shape
    return min(
        (costs[range(n_frames), path].sum() + skip_cost * (n_states - len(set(path))), path)
        for path in combinations_with_replacement(range(n_states), n_frames)
    )


def state_costs(frames, metrics, codebooks):
    return np.array(
        [
            ((frames @ metric.T - codebook[:, None]) ** 2).sum(axis=2).min(axis=0)
            - 2 * np.linalg.slogdet(metric)[1]
            for metric, codebook in zip(metrics, codebooks, strict=True)
        ]
    ).T


def normalise(frames, rule):
    origin = rule.mean_share * frames.mean(axis=0)
    if rule.level:
        origin[0] = frames[:, 0].max()
    return (frames - origin) / (frames.std(axis=0) + 1e-3) ** rule.spread_power


def echo(frames, gain, decay):
    lags = np.subtract.outer(np.arange(len(frames)), np.arange(len(frames)))
    return frames + np.where(lags > 0, gain * (1 - decay) * decay ** (lags - 1.0), 0) @ frames
