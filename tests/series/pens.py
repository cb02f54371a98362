"""Generated pen trajectories: the velocity and force of single-stroke letters."""

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.ndimage import gaussian_filter1d

# The points that each stroke passes through, as x y x y ...
LETTERS = {
    "a": "8 8 3 8 1 3 4 1 8 7 8 2 10 0",
    "b": "1 16 1 7 1 0 3 7 7 6 6 1 1 0",
    "c": "8 7 4 8 1 4 3 0 8 1",
    "d": "7 7 3 7 1 2 5 1 8 15 8 6 9 0",
    "e": "1 4 7 5 6 8 2 7 1 2 4 0 8 1",
    "g": "8 8 3 8 1 3 5 2 8 7 7 -5 2 -6",
    "h": "1 16 1 7 1 0 3 7 7 6 8 0",
    "l": "2 16 1 8 1 1 4 0",
    "m": "0 8 1 0 3 8 5 0 8 8 10 0",
    "n": "1 8 1 0 3 7 7 7 8 0",
    "o": "5 8 1 6 2 1 6 0 8 5 4 8",
    "p": "1 8 1 -8 1 3 4 8 8 5 5 0 1 1",
    "q": "8 8 3 8 1 3 5 2 8 7 7 -7 10 -4",
    "r": "1 8 1 0 2 6 5 8 8 7",
    "s": "7 8 2 7 4 4 7 2 4 0 1 1",
    "u": "1 8 1 2 4 0 8 8 8 2 10 0",
    "v": "1 8 3 3 4 0 6 4 8 8",
    "w": "0 8 2 0 5 6 8 0 10 8",
    "y": "1 8 2 2 5 2 8 8 7 -5 2 -6",
    "z": "1 8 8 8 4 4 1 0 8 0",
}


def pen_trajectories(n, seed=0):
    rng = np.random.default_rng(seed)
    strokes = {}
    for letter, text in LETTERS.items():
        points = np.array(text.split(), float).reshape(-1, 2)
        strokes[letter] = np.c_[points, np.pad(rng.normal(6, 1.5, len(points) - 2), 1)]
    letters = rng.choice(list(LETTERS), n)
    return [write(strokes[letter], rng) for letter in letters], letters


def write(stroke, rng):
    """The stroke with its own shape, slant, pace and pauses at both ends."""
    points = stroke + rng.normal(0, 0.8, stroke.shape)
    points[:, :2] = points[:, :2] @ (np.eye(2) + rng.normal(0, 0.1, (2, 2)))
    times = np.r_[0, rng.lognormal(0, 0.35, len(points) - 1).cumsum()]
    ticks = np.linspace(-rng.random(), times[-1] + rng.random(), int(60 + 6 * times[-1]))
    path = CubicSpline(times, points, bc_type="clamped")(ticks.clip(0, times[-1]))
    return gaussian_filter1d(np.gradient(path, axis=0), 2, axis=0)
