"""Compressed audio and the sound of videos, through PyAV.

The length that such a file states is often a guess, or that of the first of several joined files.
So every packet is decoded, and a stated length serves only to tell that a file was cut short.

Time stamps are no better, so that first pass also notes landmarks: packets whose place in the file
and in the sound are both known. A stretch is decoded from the landmark before it.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain, groupby, islice
from pathlib import Path
from typing import Any

import av
import numpy as np

from earmark.audio.parts import Part, find_parts, is_cut_short
from earmark.audio.stream import IncompleteError, Stream, block_length, cut
from earmark.audio.uncompressed import libsndfile_stretch
from earmark.errors import InputError

# FFmpeg goes by content, and some formats, such as playlists, name further files and addresses.
FILE_FORMATS = "aac,ac3,aiff,amr,ape,asf,avi,caf,flac,matroska,mov,mp3,mpeg,mpegts,ogg,w64,wav,wv"
OPEN_OPTIONS: dict[str, Any] = {
    "container_options": {"format_whitelist": FILE_FORMATS, "protocol_whitelist": "none"},
    "buffer_size": 1 << 17,
}
# The formats that state a true length, and by how many seconds their packets may fall short of it.
_SLACK = {"flac": 0.001, "wv": 0.001, "ape": 0.25, "mov": 0.25, "matroska": 0.25, "asf": 1.0}
_GAPS = (0.01, 600)  # seconds: less is rounding, and more is a clock that was set anew
_NO_SOUND = re.compile(rb"APETAGEX|ID3[\2-\4]\0|\A\0*(TAG|\Z)")  # tags and padding
_UNINDEXED = ("mp3", "aac", "ac3")  # FFmpeg would read these from the start to find a time
_LANDMARK_SECONDS = 0.5  # apart, which is also how long a decoder gets to settle after a seek
_STRETCH_BLOCK = 4096  # samples, so that little is decoded past the end of a stretch
_LANDMARK = np.dtype([(name, np.int64) for name in ("sample", "part", "byte", "pts")])

Parts = list[tuple[int, int]]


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
    if samples:
        blocks = partial(_blocks, path, parts, rate)
        return Stream(samples, rate, blocks, partial(libsndfile_stretch, path, blocks))
    samples, rate, layout, landmarks = _survey(path, parts)
    stretch = partial(_stretch, path, parts, rate, layout, landmarks)
    return Stream(samples, rate, partial(_blocks, path, parts, rate), stretch)


def _survey(path: Path, parts: Parts) -> tuple[int, int, av.AudioLayout, np.ndarray]:
    """The number of samples, the first frame's rate and layout, and the landmarks."""
    seconds, first, last_byte = 0.0, None, None
    noted: list[tuple[float, int, int, int]] = []

    def note(packet: av.Packet) -> None:
        nonlocal last_byte
        # The packets of an Ogg page share a position, which therefore stands for the first.
        is_new, last_byte = packet.pos != last_byte, packet.pos
        is_due = seconds >= noted[-1][0] + _LANDMARK_SECONDS
        if is_due and is_new and packet.pos is not None and packet.pts is not None:
            noted.append((seconds, number, packet.pos, packet.pts))

    for number, part in enumerate(parts):
        noted.append((seconds, number, -1, 0))
        for frame in _frames(path, [part], [], note):
            first = first or frame
            seconds += frame.samples / frame.rate
    if not (first and seconds):
        raise InputError("is damaged, truncated or not audio (no sound could be decoded)")
    landmarks = np.array([(round(at * first.rate), *rest) for at, *rest in noted], _LANDMARK)
    return round(seconds * first.rate), first.rate, first.layout, landmarks


def _stretch(
    path: Path,
    parts: Parts,
    rate: int,
    layout: av.AudioLayout,
    landmarks: np.ndarray,
    start: int,
    stop: int,
) -> np.ndarray:
    """Each part's share is fitted to its known length: after a seek, its padding is not cut off."""
    samples = np.zeros((stop - start, len(layout.channels)), np.float32)
    at = start
    while at < stop:
        index = bisect_right(landmarks["sample"], at) - 1
        first, number = int(landmarks[index]["sample"]), landmarks[index]["part"]
        following = bisect_right(landmarks["part"], number)
        end = min([stop, *landmarks["sample"][following : following + 1].tolist()])
        frames = _frames_from(path, parts[number], landmarks, index)
        if (head := next(frames, None)) is None:  # the seek missed, so the part is read in order
            first = int(landmarks["sample"][bisect_left(landmarks["part"], number)])
            frames = _frames(path, [parts[number]], [])
        blocks = _resampled(chain(filter(None, [head]), frames), rate, layout, _STRETCH_BLOCK)
        share = cut(chain([samples[:0]], blocks), at - first, end - first)
        samples[at - start :][: len(share)] = share
        at = end
    return samples


def _frames_from(
    path: Path, part: tuple[int, int], landmarks: np.ndarray, index: int
) -> Iterator[av.AudioFrame]:
    """The frames from a landmark to the end of its part, or none if a seek does not find it."""
    byte = landmarks[index]["byte"]
    before = landmarks[index - (byte >= 0)]
    arrived = byte < 0

    def watch(packet: av.Packet) -> None:
        nonlocal arrived
        if not arrived and (packet.pos or 0) > byte:
            raise IncompleteError("has no packet at the landmark")
        arrived = arrived or packet.pos == byte

    with path.open("rb") as file, suppress(InputError), _opened(Part(file, *part)) as container:
        if before["byte"] >= 0 and container.format.name in _UNINDEXED:
            container.seek(int(before["byte"]), unsupported_byte_offset=True)
        elif before["byte"] >= 0:
            container.seek(int(before["pts"]), stream=container.streams.audio[0])
        yield from (frame for frame in decode_frames(container, watch) if arrived)


@contextmanager
def _opened(part: Part) -> Iterator[Any]:
    try:
        with av.open(part, "r", **OPEN_OPTIONS) as container:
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


def _blocks(path: Path, parts: Parts, rate: int) -> Iterator[np.ndarray]:
    faults: list[InputError] = []
    yield from _resampled(_frames(path, parts, faults), rate)
    if faults:
        raise IncompleteError(str(faults[0]))


def _resampled(
    frames: Iterable[av.AudioFrame],
    rate: int,
    layout: av.AudioLayout | None = None,
    length: int | None = None,
) -> Iterator[np.ndarray]:
    """Joined files may differ in rate and channels. All get those of the first."""
    for _, alike in groupby(frames, lambda one: (one.format.name, one.layout.name, one.rate)):
        first = next(alike)
        layout = layout or first.layout
        channels = len(layout.channels)
        resampler = av.AudioResampler("flt", layout, rate, length or block_length(channels))
        try:
            for frame in chain([first], alike, [None]):
                for block in resampler.resample(frame):
                    yield block.to_ndarray().reshape(-1, channels)
        except av.FFmpegError as error:
            raise InputError(f"is damaged ({error.strerror})") from None


def _frames(
    path: Path,
    parts: Parts,
    faults: list[InputError],
    watch: Callable[[av.Packet], None] = lambda packet: None,
) -> Iterator[av.AudioFrame]:
    """All that can be decoded. What is wrong with the rest is added to `faults`."""
    with path.open("rb") as file:
        for start, stop in parts:
            try:
                with _opened(part := Part(file, start, stop)) as container:
                    yield from decode_frames(container, watch)
                if is_cut_short(part):
                    raise IncompleteError("is truncated: its end is missing")
            except InputError as fault:
                faults.append(fault)


def decode_frames(container: Any, watch: Callable[[av.Packet], None]) -> Iterator[av.AudioFrame]:
    """The sound in the `container`. Silence stands for what is lost, so later times stay right.

    `watch` sees each packet of the sound track before it is decoded.
    """
    form, stream = container.format.name.split(",")[0], container.streams.audio[0]
    if form == "flac":
        stream.codec_context.options = {"err_detect": "crccheck+explode"}
    seconds = reached = lost = due = damaged_at = 0.0
    # As fractions, the time stamps would take almost as long as the decoding.
    ticks = [float(track.time_base or 0) for track in container.streams]
    for packet in container.demux():
        track = packet.stream.index
        if packet.pts is not None:  # of any track, as a video's picture may outlast its sound
            reached = max(reached, (packet.pts + (packet.duration or 0)) * ticks[track])
        if track != stream.index:
            continue
        watch(packet)
        try:
            frames = stream.decode(packet)
        except av.FFmpegError:
            if not _NO_SOUND.search(bytes(packet)):
                lost += (packet.duration or 1) * ticks[track]
            continue
        for frame in frames:
            start = due if frame.time is None else frame.time
            gap = start - due if seconds else 0
            gap = gap if _GAPS[0] < gap < _GAPS[1] and form in ("flac", "ogg") else 0
            due = start + frame.samples / frame.rate
            filler: Iterable[av.AudioFrame] = ()
            if lost or gap:
                damaged_at = damaged_at or seconds
                filler = _silence(min(gap or lost, _GAPS[1]), frame)
            for one in chain(filler, [frame]):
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
