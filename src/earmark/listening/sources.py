"""From the words on the command line to a `Source`."""

import os
import re
import stat
from functools import partial
from pathlib import Path

from earmark.audio.finding import is_audio
from earmark.audio.reading import expansion, measure, sample_blocks
from earmark.errors import InputError
from earmark.files import is_stream
from earmark.listening.pieces import Piece, Pieces, Source
from earmark.listening.pipes import pipe_source, raw_encoding


def choose_source(
    name: str | None, device: str | None, rate: int | None, channels: int, encoding: str
) -> Source:
    """The source that a user means. Nothing is opened yet.

    Args:
        name: `-`, `mic`, an address or a file. None is what is piped in, or else the microphone.
        device: The microphone's number, or part of its name.
        rate: Of the microphone, or of raw samples.
        channels: Of the same.
        encoding: Of raw samples, as FFmpeg names it.
    """
    name = name or ("mic" if device or not _has_input() else "-")
    if name == "mic":
        from earmark.listening.microphone import microphone_source

        return microphone_source(device, rate, channels)
    if device:
        raise InputError("--device chooses a microphone, and cannot go with another SOURCE")
    if re.match(r"[A-Za-z]\w+://", name):
        if rate:
            raise InputError(
                "--rate is for the microphone and raw samples; a stream states its own"
            )
        from earmark.listening.addresses import address_source  # PyAV is slow to import

        return address_source(name)
    raw = raw_encoding(encoding, channels, rate) if rate else None
    if name == "-":
        if os.isatty(0):
            raise InputError("standard input is a terminal; pipe audio in, or give another SOURCE")
        return pipe_source(None, raw)
    path = Path(name)
    if not path.exists() and re.search(r":.*@|\?.*=", name):
        raise InputError("SOURCE is no file, and an address must start as rtsp:// or http:// does")
    if is_stream(path) or (raw and not is_audio(path)):
        return pipe_source(path, raw)
    if path.is_dir():
        raise InputError(f"{path}: is a folder; listen takes one source, and detect takes folders")
    if path.suffix.lower() in (".raw", ".pcm"):
        raise InputError(f"{path}: raw samples need --rate, and maybe --channels and --encoding")
    measure(path)  # refuses what is not audio
    return Source(name, partial(_file_pieces, path), burst=0)


def _has_input() -> bool:
    """A terminal has none, and nor has the /dev/null that a service or a cron job gets."""
    return not stat.S_ISCHR(os.fstat(0).st_mode)


def _file_pieces(path: Path) -> Pieces:
    rate, slower = measure(path)[1], expansion(path)
    for block in sample_blocks(path):
        yield Piece(block, rate, slower)
