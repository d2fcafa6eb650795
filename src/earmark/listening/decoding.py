"""Compressed audio from a pipe or an address, through PyAV."""

import warnings
from itertools import groupby
from typing import Any

import av

from earmark.audio.compressed import FILE_FORMATS, OPEN_OPTIONS, decode_frames
from earmark.errors import InputError
from earmark.listening.pieces import Piece, Pieces

# By default FFmpeg would study seconds of live audio before it gave any.
_PROMPT = {"analyzeduration": "500000", "formatprobesize": "131072"}

# The options serve every format and protocol, so each of those leaves some unused.
warnings.filterwarnings("ignore", "The demuxer did not use these options", module=__name__)


def opened(source: Any, formats: str, options: dict[str, str], timeout: float | None = None) -> Any:
    """FFmpeg's container for the `source`, which has sound.

    Args:
        source: An address, or an object with `read`.
        formats: Those that are allowed besides the formats of files, with commas between.
        options: FFmpeg's.
        timeout: The seconds for which opening, and each read, may wait.
    """
    own = {"format_whitelist": f"{FILE_FORMATS},{formats}", "ignore_length": "1"}
    arguments: dict[str, Any] = OPEN_OPTIONS | {"container_options": _PROMPT | own | options}
    container = av.open(source, "r", timeout=timeout, **arguments)
    if not container.streams.audio or container.streams.audio[0].codec_context is None:
        container.close()
        raise InputError("has no sound track that can be decoded")
    return container


def decoded_pieces(container: Any) -> Pieces:
    """The first sound track of the `container`, whose rate and channels may change on the way."""
    frames = decode_frames(container, lambda packet: None)
    for _, alike in groupby(frames, lambda one: (one.format.name, one.layout.name, one.rate)):
        to_float = av.AudioResampler("flt")
        for frame in alike:
            for block in to_float.resample(frame):
                yield Piece(block.to_ndarray().reshape(block.samples, -1), block.rate)


def piped_pieces(pipe: Any) -> Pieces:
    """The audio in whatever `pipe.read` gives."""
    try:
        with opened(pipe, "au", {"protocol_whitelist": "none"}) as container:
            yield from decoded_pieces(container)
    except av.FFmpegError as error:
        raise InputError(
            f"cannot be read as audio ({error.strerror}). Raw samples need --rate, and an M4A or "
            "MP4 file must be named as SOURCE"
        ) from None
