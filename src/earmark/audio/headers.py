"""Where the samples lie in WAV, RF64, W64, AIFF, CAF and AU files, whatever their sizes say.

A recorder writes the sizes last, so a power cut leaves them stale or zero, and some recorders
miscount. The samples therefore run to the end of the file, or to the metadata that follows them.
"""

import os
import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import BinaryIO, NamedTuple


class Encoding(NamedTuple):
    """How samples are stored. `kind` is NumPy's i, u or f, ULAW or ALAW, or None for a codec."""

    kind: str | None
    width: int  # bytes in a sample
    order: str  # < or >
    channels: int
    rate: float


class Header(NamedTuple):
    encoding: Encoding
    start: int  # the first byte of the samples
    size: int  # the bytes of samples that the file really has
    expansion: float = 1  # the factor of time expansion
    fault: str | None = None  # why those samples are not the whole recording
    # The recorder's metadata, as it stands in the chunks guan, LIST INFO and wamd.
    guano: bytes = b""
    info: bytes = b""
    wamd: bytes = b""


class _Container(NamedTuple):
    first: int  # where the first chunk starts
    chunk: struct.Struct  # a chunk's name and size
    align: int
    counted: int = 0  # bytes of a chunk's own header that its size includes


_RIFF = _Container(12, struct.Struct("<4sI"), 2)
_IFF = _Container(12, struct.Struct(">4sI"), 2)
_CONTAINERS = {
    **dict.fromkeys([b"RIFF", b"RF64", b"BW64"], _RIFF),
    **dict.fromkeys([b"RIFX", b"FORM"], _IFF),
    b"riff": _Container(40, struct.Struct("<4s12xQ"), 8, counted=24),
    b"caff": _Container(8, struct.Struct(">4sQ"), 1),
}
METADATA_CHUNK = re.compile(
    rb"LIST|list|guan|wamd|bext|iXML|axml|_PMX|id3 |ID3[ \2-\4]|cue |smpl|inst|acid|cart|fact|PEAK"
    rb"|peak|levl|JUNK|junk|PAD |FLLR|DISP|COMM|COMT|MARK|INST|NAME|AUTH|ANNO|APPL|info|free|mark"
    rb"|strg|uuid|APETAGEX"
)
_WAV_KINDS = {1: "i", 3: "f", 6: "ALAW", 7: "ULAW"}
_AIFF_KINDS = dict.fromkeys([b"", b"none", b"twos", b"sowt", b"in24", b"in32"], "i")
_AIFF_KINDS |= {b"raw ": "u", b"fl32": "f", b"fl64": "f", b"ulaw": "ULAW", b"alaw": "ALAW"}
_AU_KINDS = {1: ("ULAW", 1), 6: ("f", 4), 7: ("f", 8), 27: ("ALAW", 1)}
_AU_KINDS |= {code: ("i", code - 1) for code in (2, 3, 4, 5)}
_WIDTHS = {"i": (1, 2, 3, 4, 8), "u": (1,), "f": (4, 8), "ULAW": (1,), "ALAW": (1,)}
_MOST_CHUNKS = 1000
_MOST_METADATA = 1 << 21  # bytes that are searched for metadata, or read of one chunk
_SAFE_SEEK = 1 << 31
_SLACK = 64  # bytes by which programs miscount


def read_header(file: BinaryIO) -> Header | None:
    """What an uncompressed file really holds, or None if it has no header of those kinds.

    Args:
        file: Open, and at any position.
    """
    magic = _read(file, 0, 4)
    with suppress(struct.error, KeyError, OverflowError):  # a chunk is short, missing or absurd
        if magic == b".snd":
            return _au(file)
        if magic in _CONTAINERS:
            return _chunked(file, _CONTAINERS[magic])
    return None


def _au(file: BinaryIO) -> Header | None:
    start, stated, code, rate, channels = struct.unpack(">5I", _read(file, 4, 20))
    if start < 24:  # the samples cannot lie inside the header
        return None
    kind, width = _AU_KINDS.get(code, (None, 0))
    encoding = _encoding(kind, width, ">", channels, rate)
    size = max(0, _length(file) - start)
    return Header(encoding, start, size, fault=_size_fault(encoding, start, size, stated))


def _chunked(file: BinaryIO, container: _Container) -> Header:
    chunks: dict[bytes, bytes] = {}
    for name, start, stated in _chunks(file, container, container.first):
        if name in (b"data", b"SSND"):
            break
        if name != b"LIST" or not chunks.get(name):
            chunks[name] = _body(file, name, start, stated)
    else:
        raise KeyError("data")
    if b"ds64" in chunks:
        stated = struct.unpack_from("<8xQ", chunks[b"ds64"])[0]
    end = _end_of_samples(file, container, start, stated)
    for later, at, size in _chunks(file, container, end):
        chunks[later] = chunks.get(later) or _body(file, later, at, size)
    if name == b"SSND":
        encoding, lead = _aiff(chunks[b"COMM"]), 8 + int.from_bytes(_read(file, start, 4))
    elif b"desc" in chunks:
        encoding, lead = _caf(chunks[b"desc"]), 4
    else:
        encoding, lead = wav_encoding(chunks[b"fmt "], container.chunk.format[0]), 0
    size, frame = end - start, max(1, encoding.width * encoding.channels)
    if size == _padded(stated, container) and (stated - lead) % frame == 0:
        size = stated  # the padding after the samples is not one of them
    fault = _size_fault(encoding, start, size, stated)
    if chunks.keys() & _CONTAINERS.keys():
        fault = "has a second file joined to its end, which was not read; join them in an editor"
    guano, info, wamd = (chunks.get(name, b"") for name in (b"guan", b"LIST", b"wamd"))
    expansion = _expansion(guano, encoding.rate)
    return Header(encoding, start + lead, max(0, size - lead), expansion, fault, guano, info, wamd)


def _chunks(file: BinaryIO, container: _Container, at: int) -> Iterator[tuple[bytes, int, int]]:
    """The name, the first byte and the stated size of each chunk from `at` on."""
    for _ in range(_MOST_CHUNKS):
        head = _read(file, at, container.chunk.size)
        if len(head) < container.chunk.size or not re.match(rb"[ -~]{4}", head):
            return
        name, size = container.chunk.unpack(head)
        start, size = at + len(head), max(0, size - container.counted)
        yield name, start, size
        at = start + _padded(size, container)
        # Some programs leave out the padding.
        if at > start + size and re.match(rb"[ -~]{4}", _read(file, start + size, 4)):
            at = start + size


def _end_of_samples(file: BinaryIO, container: _Container, start: int, stated: int) -> int:
    """Where the first chunk or tag after the samples starts, or else the file's length."""
    length = _length(file)
    if _read(file, max(start, length - 128), 3) == b"TAG":  # ID3, version 1
        length = max(start, length - 128)

    def chunks_fill_the_rest(at: int) -> bool:
        ends = (first + size for _, first, size in islice(_chunks(file, container, at), 50))
        return any(0 <= length - end < max(2, container.align) for end in ends)

    for end in (start + stated, start + _padded(stated, container)):
        name = _read(file, end, 8)
        if METADATA_CHUNK.match(name) or name[:4] in _CONTAINERS or chunks_fill_the_rest(end):
            return end
    # Even a size that reaches the end of the file may wrongly count a small chunk in.
    first = max(start, length - (1024 if start + stated == length else _MOST_METADATA))
    names = islice(METADATA_CHUNK.finditer(_read(file, first, length - first)), _MOST_CHUNKS)
    for found in names:
        at = first + found.start()
        if chunks_fill_the_rest(at) or at + id3_size(_read(file, at, 10)) == length:
            return at
    return length


def id3_size(head: bytes) -> int:
    """The length of an ID3 tag of version 2, or 0 if there is none.

    Args:
        head: At least the first ten bytes of where the tag would be.
    """
    tag = re.match(rb"ID3[\2-\4]\0.([\0-\x7f]{4})", head, re.S)
    return 10 + sum(byte << 7 * place for place, byte in enumerate(tag[1][::-1])) if tag else 0


def _size_fault(encoding: Encoding, start: int, size: int, stated: int) -> str | None:
    # A program that writes to a pipe states about 2 or 4 GiB, or -1, for "unknown".
    if 0x7F00_0000 <= stated <= 0x8000_1000 or 0xFFFF_0000 <= stated < 1 << 32 or stated >> 62:
        return None
    if stated - size > _SLACK and abs(stated - size - start) > 8:  # some count the header in
        return f"is truncated: it has {size:,} of the {stated:,} bytes that its header states"
    if size - stated > _SLACK and encoding.kind is None:
        return "is longer than its header states, as after a power cut; repair the header"
    return None


def wav_encoding(chunk: bytes, order: str) -> Encoding:
    """What the format `chunk` of a WAV file states. `order` is < or >, as in `Encoding`."""
    code, channels, rate, frame, bits = struct.unpack_from(f"{order}HHI4xHH", chunk)
    if code == 0xFFFE:  # the extensible format has its code further on
        code = struct.unpack_from(f"{order}I", chunk, 24)[0]
    width, kind = -(-bits // 8), _WAV_KINDS.get(code)
    if frame != width * channels:  # libsndfile knows what the programs that write this mean
        kind = None
    return _encoding("u" if (kind, width) == ("i", 1) else kind, width, order, channels, rate)


def _aiff(chunk: bytes) -> Encoding:
    channels, bits, exponent, mantissa = struct.unpack_from(">H4xHHQ", chunk)
    codec = chunk[18:22].lower()
    kind = _AIFF_KINDS.get(codec)
    width = {b"ulaw": 1, b"alaw": 1, b"fl32": 4, b"fl64": 8}.get(codec, -(-bits // 8))
    rate = mantissa * 2.0 ** (exponent - 16383 - 63)  # an 80-bit float
    return _encoding(kind, width, "<" if codec == b"sowt" else ">", channels, rate)


def _caf(chunk: bytes) -> Encoding:
    rate, codec, flags, frame, channels = struct.unpack_from(">d4sII4xI", chunk)
    kind = {b"lpcm": "if"[flags & 1], b"ulaw": "ULAW", b"alaw": "ALAW"}.get(codec)
    return _encoding(kind, frame // max(1, channels), "<" if flags & 2 else ">", channels, rate)


def _encoding(kind: str | None, width: int, order: str, channels: int, rate: float) -> Encoding:
    plain = kind is not None and width in _WIDTHS[kind] and channels > 0
    return Encoding(kind if plain else None, width, order, channels, rate)


def _expansion(guano: bytes, rate: float) -> float:
    """GUANO's `TE`. Its `Samplerate` is the true rate: a header that has it is not slowed."""
    numbers = re.findall(rb"^[ \t]*(TE|Samplerate)[ \t]*:[ \t]*(\d{1,9}(?:\.\d+)?)", guano, re.M)
    stated = {key: float(value) for key, value in numbers}
    return 1 if stated.get(b"Samplerate") == rate else max(1, stated.get(b"TE", 1))


def _body(file: BinaryIO, name: bytes, start: int, size: int) -> bytes:
    wanted = name in (b"fmt ", b"ds64", b"COMM", b"desc", b"guan", b"wamd")
    wanted |= name == b"LIST" and _read(file, start, 4) == b"INFO"
    return _read(file, start, min(size, _MOST_METADATA)) if wanted else b""


def _padded(size: int, container: _Container) -> int:
    return size + -size % container.align


def _length(file: BinaryIO) -> int:
    return file.seek(0, os.SEEK_END)


def _read(file: BinaryIO, at: int, count: int) -> bytes:
    # A seek to an absurd place can fail, but asking for the length empties the file's buffer.
    file.seek(at if at < _SAFE_SEEK else min(at, _length(file)))
    return file.read(count)
