"""Audio from files or arrays, as float32 blocks of samples × channels."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from earmark.audio.damage import header_fault, length_fault
from earmark.audio.finding import UNREADABLE
from earmark.errors import InputError

Audio = Path | tuple[np.ndarray, int]

BLOCK_SAMPLES = 1 << 18
RATES = range(100, 2_000_001)
MOST_CHANNELS = 1024  # libsndfile's own limit
_LOUDEST = 1e12  # far above any recording, and still safe to square in float32
_LONGEST_TRIMMED = 1 << 23


class _Stream(soundfile.SoundFile):
    def seekable(self) -> bool:
        """Keeps soundfile from seeking after each block, which puts a click into an MP3."""
        return False


@contextmanager
def _opened(path: Path) -> Iterator[soundfile.SoundFile]:
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            fault = "holds no audio files" if path.is_dir() else "is a pipe or device, not a file"
            raise InputError(f"{path}: {fault}")
        path.open("rb").close()  # libsndfile would only say "system error"
        with _Stream(path if os.name == "nt" else os.fsencode(path)) as file:
            if damage := header_fault(path, file) or _shape_fault(file.frames, file.samplerate):
                raise InputError(f"{path}: {damage}")
            yield file
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except TypeError:  # soundfile asks for the rate of a .raw file
        raise InputError(f"{path}: has no header; convert it to WAV or FLAC") from None
    except soundfile.LibsndfileError as error:
        if path.suffix.lower() in UNREADABLE:
            raise InputError(f"{path}: libsndfile lacks this format; convert it to WAV") from None
        reason = error.error_string.removeprefix("Error : ").rstrip(".")
        raise InputError(f"{path}: is damaged, truncated or not audio ({reason})") from None


def _shape_fault(samples: int, rate: float) -> str | None:
    if not RATES[0] <= rate <= RATES[-1] or rate != int(rate):
        return f"has a rate of {rate}, not a whole number from {RATES[0]} to {RATES[-1]:,} Hz"
    return None if samples else "holds no samples"


def from_array(samples: np.ndarray, rate: float) -> Audio:
    """A user's array as samples × channels. The longer axis is taken for time."""
    samples = np.asarray(samples)
    if samples.ndim == 2 and len(samples) < samples.shape[1]:
        samples = samples.T
    channels = samples.shape[1] if samples.ndim == 2 else 1
    if samples.dtype.kind not in "fiu" or samples.ndim not in (1, 2) or channels > MOST_CHANNELS:
        raise InputError(
            f"samples must be real numbers with one axis for time and at most one for channels, "
            f"not {samples.dtype} of shape {samples.shape}"
        )
    if fault := _shape_fault(samples.size, rate):
        raise InputError(f"the array {fault}")
    return samples, int(rate)


def measure(audio: Audio) -> tuple[int, int]:
    """The number of samples and the sample rate, from the header alone."""
    if isinstance(audio, tuple):
        return len(audio[0]), audio[1]
    with _opened(audio) as file:
        return file.frames, file.samplerate


def duration(audio: Audio) -> float:
    samples, rate = measure(audio)
    return samples / rate


def sample_blocks(audio: Audio) -> Iterator[np.ndarray]:
    """Consecutive blocks, each samples × channels."""
    for block in _array_blocks(audio[0]) if isinstance(audio, tuple) else _file_blocks(audio):
        if not -_LOUDEST < block.min() <= block.max() < _LOUDEST:
            name = "the array" if isinstance(audio, tuple) else f"{audio}:"
            raise InputError(f"{name} holds samples that are NaN, infinite or absurdly large")
        yield block


def _block_length(channels: int) -> int:
    return BLOCK_SAMPLES // max(1, channels // 2)


def _array_blocks(samples: np.ndarray) -> Iterator[np.ndarray]:
    length = _block_length(samples.shape[1] if samples.ndim == 2 else 1)
    for start in range(0, len(samples), length):
        block = np.asarray(samples[start : start + length], np.float32)
        if samples.dtype.kind in "iu":
            # As in a WAV file: full scale is 1, and unsigned samples rest at half of their range.
            block = block / 2.0 ** (8 * samples.itemsize - 1) - (samples.dtype.kind == "u")
        yield block.reshape(len(block), -1)


def _file_blocks(path: Path) -> Iterator[np.ndarray]:
    with _opened(path) as file:
        samples, length = 0, _block_length(file.channels)
        while len(block := file.read(length, dtype="float32", always_2d=True)):
            samples += len(block)
            yield block
        if fault := length_fault(path, file, samples):
            raise InputError(f"{path}: {fault}")


def read_mono(audio: Audio) -> tuple[np.ndarray, int]:
    """The whole waveform with its channels averaged, and its rate."""
    blocks = [block.mean(axis=1) for block in sample_blocks(audio)]
    return np.concatenate([np.zeros(0, np.float32), *blocks]), measure(audio)[1]


def trimmed(audio: Audio) -> Audio:
    """A clip without the digital silence around it. Long audio is left to stream."""
    blocks: list[np.ndarray] = []
    size = 0
    for block in sample_blocks(audio):
        if blocks or block.any():
            blocks.append(block)
            if (size := size + block.size) > _LONGEST_TRIMMED:
                return audio
    if not blocks:
        return audio
    samples = np.concatenate(blocks)
    return samples[sounding(samples.any(axis=1))], measure(audio)[1]


def sounding(loud: Any) -> slice:
    """From the first sample or frame that is `loud` (not zero) to the last. There must be one."""
    loud = np.asarray(loud, bool)
    return slice(int(loud.argmax()), len(loud) - int(loud[::-1].argmax()))
