"""Generated "words": a buzzing source under gliding formants, in a little noise."""

from pathlib import Path

import numpy as np
import soundfile

# Each formant's frequency in Hz at the start, middle and end.
FORMANTS = {
    "ai": ([750, 600, 300], [1200, 1700, 2300]),
    "ia": ([300, 600, 750], [2300, 1700, 1200]),
    "uou": ([320, 560, 320], [750, 1000, 750]),
    "unknown": ([1500, 1500, 1500], [2600, 3300, 2600]),
}
WORDS = ["ai", "ia", "uou"]


def say(word, speaker=0, take=0, *, rate=16000, silence=0.2, noise=0.002):
    voice, rng = np.random.default_rng(speaker), np.random.default_rng([speaker, take, 1])
    pitch, tract = voice.uniform(100, 200), voice.uniform(0.93, 1.07)
    time = np.arange(int(rng.uniform(0.35, 0.5) * rate)) / rate
    progress = time / time[-1]
    harmonics = pitch * np.arange(1, 3800 // pitch)[:, None]
    tracks = [tract * np.interp(progress, [0, 0.5, 1], track) for track in FORMANTS[word]]
    gains = sum(1 / (1 + ((harmonics - track) / 90) ** 2) for track in tracks)
    sound = (gains * np.sin(2 * np.pi * harmonics * time)).sum(axis=0)
    sound *= np.sin(np.pi * progress).clip(0) ** 0.5
    samples = np.pad(0.6 * sound / np.abs(sound).max(), int(silence * rate))
    return (samples + rng.normal(0, noise, len(samples))).astype(np.float32)


def save(path, samples, rate=16000, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate, **options)
    return path


def record(folder, speakers, takes=1):
    """Write ``word_speaker_take.wav`` files, and give their paths and words."""
    clips = [(w, s, t) for w in WORDS for s in speakers for t in range(takes)]
    paths = [save(folder / f"{w}_s{s}_{t}.wav", say(w, s, t)) for w, s, t in clips]
    return paths, [word for word, _, _ in clips]
