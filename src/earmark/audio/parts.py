"""The parts of an MP3, Ogg or FLAC file that is several files joined end to end.

FFmpeg stops where the rate of a chained Ogg changes, and takes the picture in a tag for damaged
sound. So each part is decoded as a file of its own.
"""

import io
import os
import re
from collections.abc import Iterator
from typing import BinaryIO

from earmark.audio.headers import id3_size

_TAG = rb"ID3[\2-\4]\0[\0\x10\x40\x80\xc0][\0-\x7f]{4}"
# By how a file starts: how a further one starts.
_STARTS = {rb"OggS": rb"OggS\0\x02", rb"fLaC": rb"fLaC[\0\x80]\0\0\x22", rb"\xff|\0{4}": _TAG}
_SMALLEST = 256  # bytes: less is a tag, or the first page of another track of the same part
_SEARCHED = 1 << 22
_LONGEST_OGG_PAGE = 65_307
_PROBES = (0.09, 0.23, 0.38, 0.47, 0.62, 0.76, 0.85, 1)  # uneven, so that equal parts cannot match
_PROBED = 1 << 15  # bytes, which hold the start of a FLAC frame


class Part(io.RawIOBase):
    """A stretch of a file, which reads as a whole one."""

    def __init__(self, file: BinaryIO, start: int, stop: int) -> None:
        """It is at its start.

        Args:
            file: Open for reading. Parts may share it.
            start: The first byte.
            stop: The byte after the last.
        """
        self._file, self._at, self.start, self.size = file, 0, start, stop - start

    def read(self, size: int = -1) -> bytes:
        left = max(0, self.size - self._at)
        self._file.seek(self.start + min(self._at, self.size))
        data = self._file.read(left if size < 0 else min(size, left))
        self._at += len(data)
        return data

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._at = max(0, offset + (0, self._at, self.size)[whence])
        return self._at

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True


def find_parts(file: BinaryIO) -> list[tuple[int, int]]:
    """The first byte and the end of each part, less its ID3 tags. Most files have one.

    Args:
        file: Open, and at any position.
    """
    length, start = file.seek(0, os.SEEK_END), _after_tags(file, 0)
    file.seek(start)
    magic, parts = file.read(4), []
    for pattern in (again for first, again in _STARTS.items() if re.match(first, magic)):
        for at in _matches(file, pattern, start):
            if at >= start + _SMALLEST:
                parts.append((start, at))
                start = _after_tags(file, at)
    return parts if parts and length - start < _SMALLEST else [*parts, (min(start, length), length)]


def is_joined_flac(file: BinaryIO) -> bool:
    """Whether a FLAC file has several parts. Of most files, it reads only a few places.

    Frames are numbered, and those of a further part count anew. So the whole file is searched
    only if the numbers do not rise throughout, or if the last stated sample is not at the end.

    Args:
        file: Positioned where a decoder left it after the last sample that the header states.
    """
    last, length = file.tell(), file.seek(0, os.SEEK_END)
    file.seek(0)
    # A frame starts with a sync code, its size and rate, its channels, and its number in UTF-8.
    first = re.search(rb"\xff[\xf8\xf9].(?=.\0)", file.read(_PROBED), re.S)
    if first and length - last < _PROBED:
        frame, numbers = re.compile(re.escape(first[0]) + rb".(.{7})", re.S), []
        for share in _PROBES:
            file.seek(int(share * max(0, length - _PROBED)))
            found = frame.search(probed := file.read(_PROBED))
            numbers.append(found[1] if found and b"fLaC" not in probed else b"")
        if length > len(_PROBES) * _PROBED and all(numbers) and numbers == sorted(set(numbers)):
            return False
    return len(find_parts(file)) > 1


def _after_tags(file: BinaryIO, at: int) -> int:
    file.seek(at)
    while size := id3_size(file.read(10)):
        at = file.seek(at + size)
    return at


def _matches(file: BinaryIO, pattern: bytes, start: int) -> Iterator[int]:
    for at in range(start, file.seek(0, os.SEEK_END), _SEARCHED):
        file.seek(at)
        yield from (at + found.start() for found in re.finditer(pattern, file.read(_SEARCHED + 16)))


def is_cut_short(part: Part) -> bool:
    """What FFmpeg does not report: an MP3 with fewer bytes than it states, or half an Ogg page.

    Args:
        part: At any position.
    """
    part.seek(0)
    head = part.read(64)
    if head.startswith(b"OggS"):
        part.seek(-_LONGEST_OGG_PAGE, os.SEEK_END)
        page = part.read().rpartition(b"OggS\0")[2]
        segments = int.from_bytes(page[21:22])
        return len(page) < 22 + segments + sum(page[22 : 22 + segments])
    count = rb"\xff.*?(?:(?:Xing|Info)\0\0\0[\3\7\x0b\x0f].{4}|VBRI.{6})(.{4})"
    stated = re.match(count, head, re.S)
    # Some encoders count the tags before and after the sound in.
    return stated is not None and int.from_bytes(stated[1]) > part.start + part.size + 128
