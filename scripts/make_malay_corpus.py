"""Make a synthetic stand-in for the Malay digit corpus, and run the paper's experiment on it.

    python scripts/make_malay_corpus.py synthetic-malay

Needs espeak-ng. Each "speaker" is one of its voice variants, so the result says how the
recogniser does on synthetic speech, and nothing about Malay speakers.
"""

import argparse
import hashlib
import io
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

import numpy as np
import soundfile
import soxr

from fastclust._runtime.threads import thread_count
from fastclust.cli.main import main as fastclust
from fastclust.cli.options import positive_int, seed
from fastclust.cli.output import write_csv

DIGITS = ["kosong", "satu", "dua", "tiga", "empat", "lima", "enam", "tujuh", "lapan", "sembilan"]
RATE = 48_000
EXPERIMENTS = {
    "the paper's codebooks": ["--method", "codebook", "--codewords", "2", "3"],
    "the default recogniser": [],
}


def espeak(*arguments: str) -> bytes:
    return subprocess.run(["espeak-ng", *arguments], capture_output=True, check=True).stdout


def distinct_variants() -> Iterator[str]:
    """Variants that really sound different: an unknown one silently gives the plain voice."""
    listing = espeak("--voices=variant").decode(errors="replace")
    heard = {hashlib.sha256(espeak("-v", "ms", "--stdout", DIGITS[-1])).digest()}
    for variant in sorted(re.findall(r"!v/([A-Za-z0-9]+)[ \t]*$", listing, re.MULTILINE)):
        digest = hashlib.sha256(espeak("-v", f"ms+{variant}", "--stdout", DIGITS[-1])).digest()
        if digest not in heard:
            heard.add(digest)
            yield variant


def say(word: str, variant: str, rng: np.random.Generator) -> np.ndarray:
    """One take, with its own pitch, speed, pauses, loudness and noise."""
    pitch, speed = rng.integers(30, 71), rng.integers(120, 191)
    wav = espeak("-v", f"ms+{variant}", "-p", str(pitch), "-s", str(speed), "--stdout", word)
    samples, rate = soundfile.read(io.BytesIO(wav), dtype="float32")
    speech = soxr.resample(samples, rate, RATE)
    noise_level = speech.std() * 10 ** (-rng.uniform(15, 35) / 20)
    take = np.pad(speech, (rng.uniform(0.05, 0.3, 2) * RATE).astype(int))
    take = take + rng.normal(0, noise_level, len(take))
    return take * rng.uniform(0.3, 0.9) / np.abs(take).max()


def make_corpus(folder: Path, n_speakers: int, n_takes: int, random_state: int) -> None:
    variants = list(islice(distinct_variants(), n_speakers))
    if len(variants) < n_speakers:
        sys.exit(f"espeak-ng has {len(variants)} distinct variants, not {n_speakers}")

    def record(speaker: int) -> list[tuple[str, str, str]]:
        rng, name = np.random.default_rng([random_state, speaker]), f"synthetic-{variants[speaker]}"
        rows = []
        for word in DIGITS:
            for take in range(n_takes):
                path = f"{word}/{word}_{name}_{take}.wav"
                soundfile.write(folder / path, say(word, variants[speaker], rng), RATE, "PCM_16")
                rows.append((path, word, name))
        return rows

    for word in DIGITS:
        (folder / word).mkdir(parents=True)
    with ThreadPoolExecutor(thread_count()) as pool:
        rows = [row for rows in pool.map(record, range(n_speakers)) for row in rows]
    write_csv(folder / "index.csv", ["path", "word", "speaker"], rows)
    (folder / "README.txt").write_text("Synthetic speech: Malay digits spoken by espeak-ng.\n")


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="a new or empty folder; takes about 600 MB")
    parser.add_argument("--speakers", type=positive_int, default=50, help="(default: 50)")
    parser.add_argument("--takes", type=positive_int, default=10, help="(default: 10)")
    parser.add_argument("--seed", type=seed, default=0, help="(default: 0)")
    args = parser.parse_args()
    if not shutil.which("espeak-ng"):
        sys.exit("espeak-ng is not installed; on Debian: apt-get install espeak-ng")
    if args.folder.exists() and (not args.folder.is_dir() or any(args.folder.iterdir())):
        sys.exit(f"{args.folder} is in use; name a new or empty folder")
    make_corpus(args.folder, args.speakers, args.takes, args.seed)
    status = 0
    for title, options in EXPERIMENTS.items():
        print(f"\nSynthetic speech (espeak-ng, Malay digits): {title}\n")
        status |= fastclust(["evaluate", str(args.folder), "--seed", str(args.seed), *options])
    print("\nAll of these figures are for synthetic speech.")
    return status


if __name__ == "__main__":
    sys.exit(main())
