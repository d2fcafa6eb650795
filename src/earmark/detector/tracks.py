"""Training recordings in frames and class numbers, and how a model remembers them."""

import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from earmark.detector import cutting
from earmark.errors import InputError
from earmark.labels.annotation import Annotation

KINDS = ("clip", "weak", "timed")
UNSURE, OTHER = -1, -2  # in place of a class: it may be any class; it is none of them
EMBEDDING_FRAMES = 8  # frames to a row of an encoder's output
_MOST_FRAMES = 250_000
_EXCERPT_FRAMES = 1024
_STEPS_PER_NEPER = 18  # of the stored levels: half a decibel


class Track(NamedTuple):
    frames: np.ndarray  # frames × bands
    kind: str
    events: np.ndarray  # rows of start, stop, class; for weak labels, the method's own guess
    listed: tuple[int, ...]  # the weak labels
    embedded: np.ndarray  # an encoder's output; without one it has no columns
    fingerprint: int  # of the audio, so that new labels for it replace the old

    def known_events(self) -> np.ndarray:
        """The rows of `events` that have a class."""
        return self.events[self.events[:, 2] >= 0]


def as_events(rows: Sequence[Sequence[int]]) -> np.ndarray:
    return np.array(rows, np.int64).reshape(-1, 3)


def as_track(
    frames: np.ndarray, known: Annotation, classes: list[str], hop: float, embedded: np.ndarray
) -> Track:
    """A point label becomes the sound that it marks."""
    kind = "weak" if known.holds_none else known.kind
    rows, events = tuple(map(classes.index, known.labels)), []
    if kind == "clip":
        events.append((*cutting.trim(frames), rows[0]))
    points = any(onset == offset for onset, offset, _ in known.events)
    heard = cutting.Outline(frames).candidates() if points else []
    for onset, offset, label in known.events:
        start = min(round(onset / hop), len(frames) - 1)
        stop = min(max(start + 1, round(offset / hop)), len(frames))
        if onset == offset:
            near = (span for span in heard if span[0] - 20 <= start < span[1])
            start, stop = next(near, (start, min(start + 20, len(frames))))
        events.append((start, stop, classes.index(label)))
    listed = rows if kind == "weak" else ()
    fingerprint = zlib.crc32(_levels(frames[:: 1 + len(frames) // 10_000]).tobytes(), len(frames))
    return Track(frames, kind, as_events(events), listed, embedded, fingerprint)


def merged(
    old: list[Track], rows: list[int], new: list[Track], names: list[str]
) -> tuple[list[Track], list[str]]:
    """All tracks and the classes that they name. The old tracks' class c is `names[rows[c]]`.

    New labels for the same audio replace the old, and a class that loses all of its own is gone.
    """
    relabelled = {track.fingerprint for track in new}
    tracks = [_renumbered(t, rows) for t in old if t.fingerprint not in relabelled] + new
    tracks = [t._replace(events=t.events[:0]) if t.kind == "weak" else t for t in tracks]
    used = sorted({row for t in tracks for row in (*t.listed, *t.events[:, 2]) if row >= 0})
    if not used:
        raise InputError("no recording with a label is left to learn from")
    rows = np.searchsorted(used, range(len(names))).tolist()
    return [_renumbered(track, rows) for track in tracks], [names[row] for row in used]


def _renumbered(track: Track, rows: list[int]) -> Track:
    events = track.events.copy()
    events[:, 2] = np.array([*rows, OTHER, UNSURE])[events[:, 2]]
    return track._replace(events=events, listed=tuple(rows[row] for row in track.listed))


def condensed(tracks: list[Track], rng: np.random.Generator) -> list[Track]:
    """At most `_MOST_FRAMES` of the tracks: excerpts in which the classes take turns."""
    if sum(len(track.frames) for track in tracks) <= _MOST_FRAMES:
        return tracks
    excerpts = [excerpt for track in tracks for excerpt in _excerpts(track)]
    labels = [excerpt.known_events()[:, 2].tolist() for excerpt in excerpts]
    kept, frames, seen = [], 0, set[int]()
    for index in in_turns(labels, rng):
        if frames < _MOST_FRAMES or not seen.issuperset(labels[index]):
            kept.append(excerpts[index])
            frames += len(kept[-1].frames)
            seen.update(labels[index])
    return kept


def in_turns(labels: Sequence[Sequence[int]], rng: np.random.Generator) -> list[int]:
    """A random order of labelled items, any first part of which holds the classes evenly."""
    seen: Counter[int] = Counter()
    turns = {}
    for index in rng.permutation(len(labels)).tolist():
        rows = set(labels[index]) or {OTHER}
        turns[index] = min(seen[row] for row in rows)
        seen.update(rows)
    return sorted(turns, key=turns.__getitem__)


def _excerpts(track: Track) -> Iterator[Track]:
    """A part of a recording may lack a listed class, so the guessed events become its labels."""
    if len(track.frames) < 2 * _EXCERPT_FRAMES:
        yield track
        return
    for start in range(0, len(track.frames) - EMBEDDING_FRAMES, _EXCERPT_FRAMES):
        frames, events = track.frames[start : start + _EXCERPT_FRAMES], track.events.copy()
        events[:, :2] = np.clip(events[:, :2] - start, 0, len(frames))
        yield track._replace(
            frames=frames,
            kind="clip" if track.kind == "clip" else "timed",
            events=events[events[:, 0] < events[:, 1]],
            listed=(),
            embedded=track.embedded[start // EMBEDDING_FRAMES :][: embedding_rows(len(frames))],
        )


def pack(tracks: list[Track]) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The arrays that a model stores. A weak label is an event from frame 0 to frame 0."""
    labels = [np.vstack([t.events, as_events([(0, 0, row) for row in t.listed])]) for t in tracks]
    index = [
        (len(track.frames), len(rows), KINDS.index(track.kind), track.fingerprint)
        for track, rows in zip(tracks, labels, strict=True)
    ]
    levels = np.concatenate([_levels(track.frames) for track in tracks])
    embedded = np.concatenate([track.embedded for track in tracks])
    return np.array(index, np.int64), levels, np.concatenate(labels), embedded


def unpack(
    index: np.ndarray, levels: np.ndarray, labels: np.ndarray, embedded: np.ndarray
) -> Iterator[Track]:
    """The tracks from the arrays of `pack`, each scaled to a peak of one."""
    magnitudes = np.exp((np.arange(256, dtype=np.float32) - 255) / _STEPS_PER_NEPER)
    magnitudes[0] = 0
    frame = label = row = 0
    for frames, count, kind, fingerprint in index.tolist():
        rows, own = labels[label : label + count], embedded[row : row + embedding_rows(frames)]
        listed = tuple(rows[rows[:, 1] == 0, 2].tolist())
        yield Track(
            magnitudes[levels[frame : frame + frames]],
            KINDS[kind],
            rows[rows[:, 1] > 0],
            listed,
            own,
            fingerprint,
        )
        frame, label, row = frame + frames, label + count, row + embedding_rows(frames)


def _levels(frames: np.ndarray) -> np.ndarray:
    levels = np.log(frames / (frames.max(initial=0) or 1) + np.float32(1e-9))
    return np.clip(255.5 + _STEPS_PER_NEPER * levels, 0, 255).astype(np.uint8)


def embedding_rows(frames: int) -> int:
    return -(-frames // EMBEDDING_FRAMES)
