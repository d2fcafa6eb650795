"""What a model remembers of its training data: spectrograms to half a decibel, and people's marks.

Training reads nothing else, so an update gives what training afresh on all the data would.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self, get_args

import numpy as np

from earmark.labels.annotation import Annotation, Extent, Mark, Presence

CHUNK = 512  # frames that are kept or dropped together
EMBEDDING_FRAMES = 8  # frames to a row of `frame_encoder`'s output
STEPS_PER_NEPER = 18
# The magnitude of each stored level, as a share of its recording's peak.
MAGNITUDES = np.exp((np.arange(256, dtype=np.float32) - 255) / STEPS_PER_NEPER)
MAGNITUDES[0] = 0
_PRESENCES, _EXTENTS = get_args(Presence), get_args(Extent)
_NONE = -1  # in the table of marks: every class, no end, or no frequency


class Take(NamedTuple):
    """One recording, or the chunks of it that were kept, end to end."""

    levels: np.ndarray  # frames × bands, indices into `MAGNITUDES`
    embedded: np.ndarray  # `frame_encoder`'s output, in older models; otherwise it has no columns
    chunks: np.ndarray  # the number of each chunk in the whole recording
    length: int  # frames in the whole recording
    rate: int
    fingerprint: int  # of the audio, so that new marks for it join the old
    annotation: Annotation  # in the whole recording's time

    @property
    def is_whole(self) -> bool:
        return len(self.levels) == self.length

    def position(self, frame: float) -> int:
        """Where the recording's `frame` lies in `levels`, or else the next frame that was kept."""
        chunk, rest = divmod(round(min(frame, self.length)), CHUNK)
        place = int(np.searchsorted(self.chunks, chunk))
        kept = place < len(self.chunks) and self.chunks[place] == chunk
        return min(place * CHUNK + rest * bool(kept), len(self.levels))

    def original(self, position: int) -> int:
        """The frame of the recording that lies at this `position` in `levels`."""
        return int(self.chunks[position // CHUNK]) * CHUNK + position % CHUNK


@dataclass(eq=False)
class Memory:
    """The takes as arrays, which a model file can hold."""

    takes: np.ndarray  # rows of kept frames, length, rate, fingerprint and number of marks
    levels: np.ndarray
    embedded: np.ndarray
    chunks: np.ndarray
    marks: np.ndarray  # rows of a `Mark`'s fields, as numbers
    labels: list[str]  # that the marks name, which may be more than the classes

    @classmethod
    def of(cls, takes: Sequence[Take]) -> Self:
        """The memory of these `takes`. Only people's marks are kept."""
        marks = [[mark for mark in take.annotation if mark.source == "person"] for take in takes]
        labels = sorted({mark.label for own in marks for mark in own if mark.label})
        numbers = {label: number for number, label in enumerate(labels)}
        rows = [
            (len(take.levels), take.length, take.rate, take.fingerprint, len(own))
            for take, own in zip(takes, marks, strict=True)
        ]
        return cls(
            takes=np.array(rows, np.int64),
            levels=np.concatenate([take.levels for take in takes]),
            embedded=np.concatenate([take.embedded for take in takes]),
            chunks=np.concatenate([take.chunks for take in takes]),
            marks=np.array([_row(m, numbers) for own in marks for m in own], float).reshape(-1, 8),
            labels=labels,
        )

    def __iter__(self) -> Iterator[Take]:
        frames, counts = self.takes[:, 0], self.takes[:, 4]
        columns = [
            (self.levels, frames),
            (self.embedded, embedding_rows(frames)),
            (self.chunks, -(-frames // CHUNK)),
            (self.marks, counts),
        ]
        parts = [np.split(column, np.cumsum(sizes)[:-1]) for column, sizes in columns]
        for levels, embedded, chunks, marks, row in zip(*parts, self.takes.tolist(), strict=True):
            annotation = Annotation(_mark(mark, self.labels) for mark in marks.tolist())
            yield Take(levels, embedded, chunks, row[1], row[2], row[3], annotation)


def log_levels(frames: np.ndarray) -> np.ndarray:
    """The magnitudes of `frames` in whole steps, before the recording's peak is known."""
    return np.rint(STEPS_PER_NEPER * np.log(frames + np.float32(1e-30))).astype(np.int16)


def below_peak(levels: np.ndarray) -> np.ndarray:
    """`log_levels` as they are stored, with the loudest at 255. Digital silence is 0."""
    peak = max(levels.max(), round(STEPS_PER_NEPER * math.log(1e-20)))
    return np.clip(levels + (255 - peak), 0, 255).astype(np.uint8)


def embedding_rows(frames: Any) -> Any:
    """How many rows an encoder gives for so many `frames`."""
    return -(-frames // EMBEDDING_FRAMES)


def _row(mark: Mark, numbers: dict[str, int]) -> list[float]:
    return [
        numbers[mark.label] if mark.label else _NONE,
        mark.onset,
        mark.offset if math.isfinite(mark.offset) else _NONE,
        _PRESENCES.index(mark.presence),
        _EXTENTS.index(mark.extent),
        _NONE if mark.low_freq is None else mark.low_freq,
        _NONE if mark.high_freq is None else mark.high_freq,
        mark.sampled,
    ]


def _mark(row: list[float], labels: list[str]) -> Mark:
    label, onset, offset, presence, extent, low, high, sampled = row
    return Mark(
        None if label == _NONE else labels[int(label)],
        onset,
        math.inf if offset == _NONE else offset,
        _PRESENCES[int(presence)],
        _EXTENTS[int(extent)],
        low_freq=None if low == _NONE else low,
        high_freq=None if high == _NONE else high,
        sampled=bool(sampled),
    )
