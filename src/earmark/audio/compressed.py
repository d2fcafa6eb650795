"""Compressed audio and the sound of videos, through PyAV.

The length that such a file states is often a guess, or that of the first of several joined files.
So every packet is decoded, and a stated length serves only to tell that a file was cut short.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain, groupby, islice
from pathlib import Path
from typing import Any

import av
import numpy as np

from earmark.audio.parts import Part, find_parts, is_cut_short
from earmark.audio.stream import IncompleteError, Stream, block_length
from earmark.errors import InputError

# FFmpeg goes by content, and some formats, such as playlists, name further files and addresses.
_FORMATS = "aac,ac3,aiff,amr,ape,asf,avi,caf,flac,matroska,mov,mp3,mpeg,mpegts,ogg,w64,wav,wv"
_OPTIONS: dict[str, Any] = {
    "container_options": {"format_whitelist": _FORMATS, "protocol_whitelist": "none"},
    "buffer_size": 1 << 17,
}
if int(av.__version__.split(".")[0]) < 19:  # those fail on a tag that is not UTF-8
    _OPTIONS["metadata_errors"] = "ignore"
# The formats that state a true length, and by how many seconds their packets may fall short of it.
_SLACK = {"flac": 0.001, "wv": 0.001, "ape": 0.25, "mov": 0.25, "matroska": 0.25, "asf": 1.0}
_GAPS = (0.01, 600)  # seconds: less is rounding, and more is a clock that was set anew
_NO_SOUND = re.compile(rb"APETAGEX|ID3[\2-\4]\0|\A\0*(TAG|\Z)")  # tags and padding


def open_compressed(path: Path) -> Stream:
    """The first sound track. It is decoded once to count its samples, unless it is a whole FLAC.

    Args:
        path: The file.
    """
    with path.open("rb") as file:
        parts = find_parts(file)
        with _opened(Part(file, *parts[0])) as container:
            rate = container.streams.audio[0].codec_context.rate
            samples = _flac_length(container) if len(parts) == 1 else 0
    if not samples:
        seconds = 0.0
        for frame in _frames(path, parts, []):
            rate = rate if seconds else frame.rate
            seconds += frame.samples / frame.rate
        samples = round(seconds * rate)
    if not samples:
        raise InputError("is damaged, truncated or not audio (no sound could be decoded)")
    return Stream(samples, rate, partial(_blocks, path, parts, rate))


@contextmanager
def _opened(part: Part) -> Iterator[Any]:
    try:
        with av.open(part, "r", **_OPTIONS) as container:
            if not container.streams.audio:
                raise InputError("has no sound track")
            if container.streams.audio[0].codec_context is None:
                raise InputError("has sound in an unknown format; convert it to WAV")
            yield container
    except av.FFmpegError as error:
        raise InputError(f"is damaged, truncated or not audio ({error.strerror})") from None


def _flac_length(container: Any) -> int:
    """The stated length of a FLAC file if its last frame ends there, or else 0."""
    stream = container.streams.audio[0]
    if container.format.name == "flac" and stream.duration:
        with suppress(av.FFmpegError):
            container.seek(stream.duration - 1, stream=stream)
            frames = list(islice(container.decode(stream), 100))
            starts = [frame.pts for frame in frames]
            if frames and None not in starts and starts == sorted(set(starts)):
                return stream.duration * (starts[-1] + frames[-1].samples == stream.duration)
    return 0


def _blocks(path: Path, parts: list[tuple[int, int]], rate: int) -> Iterator[np.ndarray]:
    """Joined files may differ in rate and channels. All get those of the first."""
    faults: list[InputError] = []
    frames = _frames(path, parts, faults)
    layout = None
    for _, alike in groupby(frames, lambda one: (one.format.name, one.layout.name, one.rate)):
        first = next(alike)
        layout = layout or first.layout
        channels = len(layout.channels)
        resampler = av.AudioResampler("flt", layout, rate, frame_size=block_length(channels))
        try:
            for frame in chain([first], alike, [None]):
                for block in resampler.resample(frame):
                    yield block.to_ndarray().reshape(-1, channels)
        except av.FFmpegError as error:
            raise InputError(f"is damaged ({error.strerror})") from None
    if faults:
        raise IncompleteError(str(faults[0]))


def _frames(
    path: Path, parts: list[tuple[int, int]], faults: list[InputError]
) -> Iterator[av.AudioFrame]:
    """All that can be decoded. What is wrong with the rest is added to `faults`."""
    with path.open("rb") as file:
        for start, stop in parts:
            try:
                with _opened(part := Part(file, start, stop)) as container:
                    yield from _decoded(container)
                if is_cut_short(part):
                    raise IncompleteError("is truncated: its end is missing")
            except InputError as fault:
                faults.append(fault)


def _decoded(container: Any) -> Iterator[av.AudioFrame]:
    """Silence stands for what is lost, so that later times stay right."""
    form, stream = container.format.name.split(",")[0], container.streams.audio[0]
    if form == "flac":
        stream.codec_context.options = {"err_detect": "crccheck+explode"}
    seconds = reached = lost = due = damaged_at = 0.0
    for packet in container.demux():
        if packet.pts is not None:  # of any track, as a video's picture may outlast its sound
            reached = max(reached, float((packet.pts + (packet.duration or 0)) * packet.time_base))
        try:
            frames = stream.decode(packet) if packet.stream.index == stream.index else []
        except av.FFmpegError:
            if not _NO_SOUND.search(bytes(packet)):
                lost += float((packet.duration or 1) * stream.time_base)
            continue
        for frame in frames:
            start = due if frame.time is None else frame.time
            gap = start - due if seconds else 0
            gap = gap if _GAPS[0] < gap < _GAPS[1] and form in ("flac", "ogg") else 0
            if seconds and (lost or gap):
                damaged_at = damaged_at or seconds
            due = start + frame.samples / frame.rate
            for one in chain(_silence(min(gap or lost, _GAPS[1]), frame), [frame]):
                seconds += one.samples / one.rate
                one.pts = None  # joined files count time anew
                yield one
            lost = 0
    stated = (container.duration or 0) / av.time_base
    if (seconds if form == "flac" else reached) < stated - _SLACK.get(form, np.inf):
        raise IncompleteError.after(seconds, stated)
    if damaged_at:
        raise IncompleteError(f"is damaged: some sound is lost after {damaged_at:.2f} s")
    if lost and form != "mp3":  # an MP3 often ends in bytes that are no sound
        raise IncompleteError(f"is truncated: it breaks off after {seconds:.2f} s")


def _silence(seconds: float, like: av.AudioFrame) -> Iterator[av.AudioFrame]:
    samples = round(seconds * like.rate)
    for done in range(0, samples, like.rate):
        frame = av.AudioFrame(like.format, like.layout, min(like.rate, samples - done))
        frame.rate = like.rate
        for plane in frame.planes:
            plane.update(bytes(plane.buffer_size))
        yield frame
