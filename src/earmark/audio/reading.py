"""Audio from files or arrays, as float32 blocks of samples × channels.

Rates and durations are those of the sound itself. A time-expanded file plays `expansion` times
slower, and only its labels and results are in that slower time.
"""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from earmark.audio.headers import read_header
from earmark.audio.stream import IncompleteError, Stream
from earmark.audio.uncompressed import open_array, open_other, open_pcm
from earmark.errors import InputError
from earmark.files import stamp

RATES = range(100, 2_000_001)
MOST_CHANNELS = 1024  # libsndfile's own limit
LOUDEST = 1e12  # far above any recording, and still safe to square in float32
_LONGEST_TRIMMED = 1 << 23
_COMPRESSED = (b"fLaC", b"OggS", b"ID3", b"\xff")  # libsndfile would read some of these in part


@dataclass
class Salvaged:
    """A file that is read as far as it goes. Reading sets `fault`, where a path would raise it."""

    path: Path
    fault: str | None = None

    def __str__(self) -> str:
        return str(self.path)


Audio = Path | Salvaged | tuple[np.ndarray, int]


def salvaged(audio: Audio) -> Audio:
    """The same audio, of which a truncated or damaged file gives what it has.

    Args:
        audio: A file or (samples, rate).
    """
    return Salvaged(audio) if isinstance(audio, Path) else audio


def from_array(samples: np.ndarray, rate: float) -> Audio:
    """A user's array as samples × channels.

    Args:
        samples: Floats or integers. Of two axes, the longer is taken for time.
        rate: In Hz.
    """
    samples = np.asarray(samples)
    if samples.ndim == 2 and len(samples) < samples.shape[1]:
        samples = samples.T
    channels = samples.shape[1] if samples.ndim == 2 else 1
    if samples.dtype.kind not in "fiu" or samples.ndim not in (1, 2) or channels > MOST_CHANNELS:
        raise InputError(
            f"samples must be real numbers with one axis for time and at most one for channels, "
            f"not {samples.dtype} of shape {samples.shape}"
        )
    if fault := shape_fault(samples.size, rate):
        raise InputError(f"the array {fault}")
    return samples, int(rate)


def measure(audio: Audio) -> tuple[int, int]:
    """The number of samples and the true sample rate. A file is looked at only once.

    Args:
        audio: A file or (samples, rate).
    """
    stream = _stream(audio)
    return stream.samples, round(stream.rate * stream.expansion)


def duration(audio: Audio) -> float:
    """How many seconds the sound lasted.

    Args:
        audio: A file or (samples, rate).
    """
    samples, rate = measure(audio)
    return samples / rate


def expansion(audio: Audio) -> float:
    """How many times slower than life the file plays: 1, unless its GUANO metadata states more.

    Args:
        audio: A file or (samples, rate).
    """
    return _stream(audio).expansion


def file_duration(audio: Audio) -> float:
    """The seconds that an editor shows, and that labels and results count in.

    Args:
        audio: A file or (samples, rate).
    """
    stream = _stream(audio)
    return stream.samples / stream.rate


def sample_blocks(audio: Audio) -> Iterator[np.ndarray]:
    """Consecutive blocks, each samples × channels.

    Args:
        audio: A file or (samples, rate). An incomplete file raises after its last block, unless
            it is `Salvaged`.
    """
    stream = _stream(audio)
    with _named(audio):
        try:
            yield from map(_sane, stream.blocks())
        except IncompleteError as fault:
            if not isinstance(audio, Salvaged):
                raise
            audio.fault = str(fault)


def _sane(block: np.ndarray) -> np.ndarray:
    if not -LOUDEST < block.min(initial=0) <= block.max(initial=0) < LOUDEST:
        raise InputError("holds samples that are NaN, infinite or absurdly large")
    return block


@contextmanager
def _named(audio: Audio) -> Iterator[None]:
    name = "the array" if isinstance(audio, tuple) else f"{audio}:"
    try:
        yield
    except InputError as error:
        raise InputError(f"{name} {error}") from None
    except OSError as error:
        raise InputError(f"{name} {error.strerror}") from None
    except soundfile.LibsndfileError as error:
        raise InputError(f"{name} is damaged ({error.error_string})") from None


def _stream(audio: Audio) -> Stream:
    if isinstance(audio, tuple):
        return open_array(*audio)
    path = audio.path if isinstance(audio, Salvaged) else audio
    with _named(audio):
        if path.is_dir():
            os.scandir(path).close()  # a folder that may not be read says so
            raise InputError("holds no audio files")
        if not stat.S_ISREG((status := path.stat()).st_mode):
            raise InputError("is a pipe or device, not a file")
        return _checked(path.absolute(), (status.st_ino, *stamp(path)))


@lru_cache(maxsize=1 << 14)
def _checked(path: Path, version: tuple[int, ...]) -> Stream:
    """`version` keeps a changed file from being served from the cache."""
    stream = _open(path)
    if fault := shape_fault(stream.samples, np.round(stream.rate * stream.expansion)):
        raise InputError(fault)
    return stream


def _open(path: Path) -> Stream:
    with path.open("rb") as file:
        magic, header = file.read(4), read_header(file)
    if header and header.encoding.channels > MOST_CHANNELS:
        raise InputError(f"has more than {MOST_CHANNELS:,} channels")
    if header and header.encoding.kind:
        return open_pcm(path, header)
    if path.suffix.lower() == ".raw":
        raise InputError("has no header; convert it to WAV or FLAC")
    if path.suffix.lower() in (".wac", ".w4v"):
        raise InputError("is in a format of Wildlife Acoustics; convert it to WAV")
    compressed = magic.startswith(_COMPRESSED) or path.suffix.lower() == ".mp3"
    if not compressed and (stream := open_other(path, header)):
        return stream
    from earmark.audio.compressed import open_compressed  # PyAV is slow to import

    return open_compressed(path)


def shape_fault(samples: int, rate: float) -> str | None:
    """Why so many `samples` at this `rate` cannot be used, or None if they can."""
    if not RATES[0] <= rate <= RATES[-1] or rate != int(rate):
        return f"has a rate of {rate:.10g}, not a whole number from {RATES[0]} to {RATES[-1]:,} Hz"
    return None if samples else "holds no samples"


def read_mono(audio: Audio) -> tuple[np.ndarray, int]:
    """The whole waveform with its channels averaged, and its rate.

    Args:
        audio: A file or (samples, rate).
    """
    blocks = [block.mean(axis=1) for block in sample_blocks(audio)]
    return np.concatenate([np.zeros(0, np.float32), *blocks]), measure(audio)[1]


def read_stretch(audio: Audio, start: int, stop: int) -> np.ndarray:
    """Samples × channels from `start` to `stop`, or as many of those as the audio has.

    It seeks, so the time that it takes does not grow with `start`. The samples are those of
    `sample_blocks`, except for the noise that AAC and Opus decoders make up as they go.

    Args:
        audio: A file or (samples, rate).
        start: The number of the first sample.
        stop: That of the one after the last.
    """
    stream = _stream(audio)
    start, stop = max(0, int(start)), min(int(stop), stream.samples)
    with _named(audio):
        if start >= stop:
            return stream.stretch(0, 1)[:0]
        samples = _sane(stream.stretch(start, stop))
    return samples.copy() if isinstance(audio, tuple) else samples  # never the caller's own array


def trimmed(audio: Audio) -> Audio:
    """A clip without the digital silence around it. Long audio is left to stream.

    Args:
        audio: A file or (samples, rate).
    """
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
    """From the first sample or frame that is `loud` to the last.

    Args:
        loud: A truth value for each sample or frame. At least one must be true.
    """
    loud = np.asarray(loud, bool)
    return slice(int(loud.argmax()), len(loud) - int(loud[::-1].argmax()))
