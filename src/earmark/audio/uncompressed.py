"""PCM from arrays and from files, and the older formats that only libsndfile reads."""

import io
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import BinaryIO

import numpy as np
import soundfile

from earmark.audio.headers import Encoding, Header
from earmark.audio.stream import IncompleteError, Stream, block_length, cut


def open_array(samples: np.ndarray, rate: int) -> Stream:
    """The samples as float32.

    Args:
        samples: Floats or integers, with time on the first axis.
        rate: In Hz.
    """
    channels, bits = samples.shape[1] if samples.ndim == 2 else 1, cache(lambda: bit_depth(samples))

    def stretch(start: int, stop: int) -> np.ndarray:
        return to_float(samples[start:stop], bits()).reshape(-1, channels)

    def blocks() -> Iterator[np.ndarray]:
        length = block_length(channels)
        return (stretch(start, start + length) for start in range(0, len(samples), length))

    return Stream(len(samples), rate, blocks, stretch)


def bit_depth(samples: np.ndarray) -> int:
    """The depth of integer samples. A wide type often holds narrow ones, as from a list."""
    own = 8 * samples.itemsize
    if samples.dtype.kind == "f" or own <= 16:
        return own
    used = max(int(samples.max(initial=0)), ~int(samples.min(initial=0))).bit_length()
    # Readers put 16 or 24 bits at the top of 32, which leaves the lowest byte empty.
    if samples.dtype.kind == "i" and not np.bitwise_or.reduce(samples, axis=None) & 0xFF:
        used = max(used, 31)
    return next(bits for bits in (16, 24, 32, 64) if used + (samples.dtype.kind == "i") <= bits)


def to_float(samples: np.ndarray, bits: int) -> np.ndarray:
    """As in a WAV file: full scale is 1, and unsigned samples rest at half of their range."""
    with np.errstate(over="ignore", invalid="ignore"):  # the caller refuses what is not finite
        block = np.asarray(samples, np.float32)
    if samples.dtype.kind in "iu":
        block *= 2.0 ** (1 - bits)
    return block - 1 if samples.dtype.kind == "u" else block


def open_pcm(path: Path, header: Header) -> Stream:
    """The samples where `header` found them.

    Args:
        path: The file.
        header: Its header, with an encoding of a known kind.
    """
    encoding = header.encoding
    frame, length = encoding.width * encoding.channels, block_length(encoding.channels)
    samples = header.size // frame

    def read(file: BinaryIO, start: int, stop: int) -> np.ndarray:
        file.seek(header.start + frame * start)
        if len(data := file.read(frame * (stop - start))) < frame * (stop - start):
            raise IncompleteError("was cut short while it was read")
        return decode_pcm(data, encoding).reshape(-1, encoding.channels)

    def stretch(start: int, stop: int) -> np.ndarray:
        with path.open("rb") as file:
            return read(file, start, stop)

    def blocks() -> Iterator[np.ndarray]:
        with path.open("rb") as file:
            for start in range(0, samples, length):
                yield read(file, start, min(start + length, samples))
        if header.fault:
            raise IncompleteError(header.fault)

    return Stream(samples, encoding.rate, blocks, stretch, header.expansion)


def decode_pcm(data: bytes, encoding: Encoding) -> np.ndarray:
    """The float32 samples in `data` of this `encoding`, with their channels interleaved."""
    kind, width, order, *_ = encoding
    if kind in ("ULAW", "ALAW"):
        raw = {"format": "RAW", "subtype": kind, "channels": 1, "samplerate": 1}
        return soundfile.read(io.BytesIO(data), dtype="float32", **raw)[0]
    if width == 3:  # NumPy has no such type: read four bytes at every third, and drop the extra one
        words = np.ndarray(len(data) // 3, f"{order}i4", data + b"\0", strides=3)
        return to_float(words << 8 if order == "<" else words & ~0xFF, 32)
    return to_float(np.frombuffer(bytearray(data), f"{order}{kind}{width}"), 8 * width)


def open_other(path: Path, header: Header | None) -> Stream | None:
    """The samples as libsndfile reads them. None if it cannot, or might stop early.

    Args:
        path: The file.
        header: Its header, if it is in a known container, as ADPCM in WAV is.
    """
    try:
        with _opened(path) as file:
            samples, rate, length = file.frames, file.samplerate, block_length(file.channels)
            if file.subtype.startswith("MPEG"):
                return None
    except soundfile.LibsndfileError:
        return None
    with path.open("rb") as raw:
        sphere = re.match(rb"NIST_1A.*?sample_count -i (\d{1,18})", raw.read(1024), re.S)
    stated = int(sphere[1]) if sphere else samples

    def blocks() -> Iterator[np.ndarray]:
        done = 0
        with _opened(path) as file:
            while len(block := file.read(length, dtype="float32", always_2d=True)):
                done += len(block)
                yield block
        if header and header.fault:
            raise IncompleteError(header.fault)
        if done < 0.999 * stated:
            raise IncompleteError.after(done / rate, stated / rate)

    stretch = partial(libsndfile_stretch, path, blocks)
    return Stream(samples, rate, blocks, stretch, header.expansion if header else 1)


def libsndfile_stretch(
    path: Path, blocks: Callable[[], Iterator[np.ndarray]], start: int, stop: int
) -> np.ndarray:
    """Samples × channels from a file in which libsndfile may be able to seek.

    Args:
        path: The file.
        blocks: Reads it from its start, for a codec that cannot seek, or a damaged stretch.
        start: The number of the first sample.
        stop: That of the one after the last.
    """
    with suppress(soundfile.LibsndfileError), _opened(path) as file:
        if file.seekable() and file.seek(start) == start:
            samples = file.read(stop - start, dtype="float32", always_2d=True)
            if len(samples) == stop - start:
                return samples
    return cut(blocks(), start, stop)


def _opened(path: Path) -> soundfile.SoundFile:
    return soundfile.SoundFile(path if os.name == "nt" else os.fsencode(path))
