"""Audio from standard input or a named pipe, which can be read only once and in order.

A program that writes WAV to a pipe cannot know its length, and states 0, 2 GB or 4 GB. So samples
run until the pipe ends, or until another header comes, as when the recorder is started again.
"""

import os
import re
import struct
from collections.abc import Generator
from functools import partial
from pathlib import Path

from earmark.audio.headers import METADATA_CHUNK, Encoding, wav_encoding
from earmark.audio.uncompressed import decode_pcm
from earmark.errors import InputError
from earmark.listening.pieces import Piece, Pieces, Source

_WAV_START = re.compile(rb"R(?:IFF|F64).{4}WAVE", re.S)
_START_BYTES = 12
_CHUNK = struct.Struct("<4sI")
_LONGEST_HEADER = 1 << 24  # bytes, with a picture in its tags
_READ_BYTES = 1 << 18
_BURST = 5.0  # seconds; a pipe's 64 kB hold 4 s at 8 kHz


class Pipe:
    """The bytes of the open file `descriptor`. Those that have come can be looked at first."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor, self._held = descriptor, b""

    def peek(self, least: int) -> bytes:
        """All that has come. It waits for the `least` number of bytes, unless the pipe ends."""
        while len(self._held) < least and (more := os.read(self._descriptor, _READ_BYTES)):
            self._held += more
        return self._held

    def read(self, most: int) -> bytes:
        """What has come, up to the `most` bytes. It is empty only at the end."""
        data, self._held = self.peek(1)[:most], self._held[most:]
        return data


def raw_encoding(name: str, channels: int, rate: int) -> Encoding:
    """For samples of so many `channels` at this `rate`, whose type has FFmpeg's `name`."""
    kind, bits = name[0].replace("s", "i"), int(name[1:3])
    return Encoding(kind, bits // 8, ">" if name.endswith("be") else "<", channels, rate)


def pipe_source(path: Path | None, raw: Encoding | None) -> Source:
    """The pipe at `path`, or standard input. Bytes without a WAV header are `raw`, if given."""
    name = str(path or "standard input")
    return Source(name, partial(_pieces, path, raw), _BURST, cannot_wait=True)


def _pieces(path: Path | None, raw: Encoding | None) -> Pieces:
    with open(path or 0, "rb", buffering=0, closefd=bool(path)) as file:
        pipe = Pipe(file.fileno())
        while start := pipe.peek(_START_BYTES):
            encoding, stated = _header(pipe) if _WAV_START.match(start) else (raw, 0)
            if not encoding:
                from earmark.listening.decoding import piped_pieces  # PyAV is slow to import

                yield from piped_pieces(pipe)
                return
            yield from _samples(pipe, encoding, stated)


def _header(pipe: Pipe) -> tuple[Encoding | None, int]:
    """The encoding and the stated bytes of samples. A codec's header is left for FFmpeg to read."""
    at, chunks = _START_BYTES, dict[bytes, bytes]()
    try:
        while at < _LONGEST_HEADER:
            name, size = _CHUNK.unpack_from(pipe.peek(at + _CHUNK.size), at)
            at += _CHUNK.size
            if name == b"data":
                if not (encoding := wav_encoding(chunks[b"fmt "], "<")).kind:
                    return None, 0
                pipe.read(at)
                return encoding, size
            chunks[name] = pipe.peek(min(at + size, _LONGEST_HEADER))[at : at + size]
            at += size + size % 2
    except struct.error, KeyError:
        pass
    raise InputError("has a WAV header that is damaged or cut short")


def _samples(pipe: Pipe, encoding: Encoding, stated: int) -> Generator[Piece]:
    """Up to the next header. Metadata that follows the `stated` bytes is left out."""
    frame, done = encoding.width * encoding.channels, 0
    while True:
        if done == stated:
            _skip_metadata(pipe, stated % 2)
        data = pipe.peek(frame + _START_BYTES)
        header = _WAV_START.search(data)
        is_last = header or len(data) < frame + _START_BYTES
        # The last few bytes may be the start of a header, so they wait for the next ones.
        size = header.start() if header else len(data) if is_last else len(data) - _START_BYTES
        if frame <= stated - done < size:
            size, is_last = stated - done, False
        if whole := size // frame * frame:
            samples = decode_pcm(pipe.read(whole), encoding).reshape(-1, encoding.channels)
            yield Piece(samples, int(encoding.rate))
            done += whole
        if is_last:
            pipe.read(size - whole)
            return


def _skip_metadata(pipe: Pipe, padding: int) -> None:
    at = padding
    while len(data := pipe.peek(at + _START_BYTES)) >= at + _CHUNK.size:
        size = _CHUNK.unpack_from(data, at)[1]
        if not METADATA_CHUNK.match(data, at) or size > _LONGEST_HEADER:
            break
        at += _CHUNK.size + size + size % 2
    if at > padding or len(data) == padding or _WAV_START.match(data, at):
        pipe.read(at)
