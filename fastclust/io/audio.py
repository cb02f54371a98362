"""Audio files to mono samples."""

import os
import stat
import struct

import numpy as np
import soundfile
import soxr

MAX_RATE = 1_000_000
_BLOCK_SAMPLES = 1 << 20
_STEP_OF_INT16 = np.float32(2**-15)
_WAV_BYTE_ORDER = {b"RIFF": "<", b"RF64": "<", b"RIFX": ">"}


class _SoundFile(soundfile.SoundFile):
    def seekable(self) -> bool:
        """soundfile seeks after every read where it can, and an MP3 decodes wrongly after that."""
        return self.format != "MP3" and super().seekable()


def read_audio(
    path: str | os.PathLike[str], *, rate: int | None = None, max_seconds: float | None = None
) -> tuple[np.ndarray, int]:
    """Read a WAV, FLAC, OGG, MP3 or other file that libsndfile knows, as ``(samples, rate)``.

    The samples are float32, with full scale at ±1, and the channels are averaged. A WAV file
    that was cut off gives the audio that is there. ``rate`` resamples to that many Hz, and a
    recording longer than ``max_seconds`` is refused without being read to its end.
    """
    name = os.fsdecode(path)
    if rate is not None and not 0 < rate <= MAX_RATE:
        raise ValueError(f"rate must be from 1 to {MAX_RATE:,} Hz, not {rate}")
    if not stat.S_ISREG(os.stat(name).st_mode):
        raise ValueError(f"{name}: not an audio file, but a folder, pipe or device")
    if name.lower().endswith(".raw"):
        raise ValueError(f"{name}: raw audio does not state its rate or encoding; save it as WAV")
    try:
        with _SoundFile(name if os.name == "nt" else os.fsencode(name)) as file:
            pcm16, stored_rate = file.subtype == "PCM_16", file.samplerate
            samples = _read_mono(file, name, max_seconds, pcm16)
    except soundfile.LibsndfileError as error:
        raise ValueError(f"{name}: cannot read audio: {_cause(name, error)}") from None
    if not pcm16 and not np.isfinite(samples).all():
        raise ValueError(f"{name}: sample {np.isfinite(samples).argmin()} is NaN or infinite")
    if rate is None or rate == stored_rate:
        return samples, stored_rate
    samples = soxr.resample(samples, stored_rate, rate)
    if not np.isfinite(samples).all():
        raise ValueError(f"{name}: its samples are too large to resample; it may be damaged")
    return samples, rate


def _read_mono(
    file: soundfile.SoundFile, name: str, max_seconds: float | None, pcm16: bool
) -> np.ndarray:
    """Read block by block, so that memory follows the audio present, not the header's claim.

    `pcm16` samples are scaled here, which is quicker than in libsndfile.
    """
    if file.samplerate > MAX_RATE:
        raise ValueError(f"{name}: its rate, {file.samplerate:,} Hz, is over {MAX_RATE:,} Hz")
    block_frames = _BLOCK_SAMPLES // file.channels
    blocks, n_frames = [], 0
    while True:
        block = file.read(block_frames, dtype="int16" if pcm16 else "float32")
        if pcm16:
            block = block * _STEP_OF_INT16
        blocks.append(block if block.ndim == 1 else _mix_down(block))
        n_frames += len(block)
        if max_seconds is not None and n_frames > max_seconds * file.samplerate:
            raise ValueError(f"{name}: longer than the limit of {max_seconds:g} seconds")
        if not n_frames and file.format == "OGG":
            raise ValueError(f"{name}: cannot read audio: empty, or cut off in its first page")
        if len(block) < block_frames:
            return np.concatenate(blocks) if len(blocks) > 1 or not pcm16 else blocks[0]


def _mix_down(block: np.ndarray) -> np.ndarray:
    # Summing whole channels is many times faster than a mean along the short axis.
    return np.asarray(sum(channel / block.shape[1] for channel in block.T))


def _cause(name: str, error: soundfile.LibsndfileError) -> str:
    """Why libsndfile gave up, in plainer words than its own where the header tells."""
    with open(name, "rb") as file:
        head = file.read(4096)
    if not head:
        return "the file is empty"
    order, chunk = _WAV_BYTE_ORDER.get(head[:4]), head.find(b"fmt ")
    if order and 0 < chunk <= len(head) - 24:
        encoding, bits = struct.unpack_from(f"{order}8xH12xH", head, chunk)
        if bits > 32 and encoding in (0x0001, 0xFFFE):
            return f"{bits}-bit integer samples are not supported; save it with 32 bits or fewer"
    return f"damaged, cut off or not audio ({error.error_string.rstrip('.')})"
