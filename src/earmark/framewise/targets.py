"""Marks as frame-scoring methods need them: one kind to an example, and times as frames.

Frames are `hop` seconds apart.
"""

from collections.abc import Iterator

import numpy as np
from scipy.ndimage import binary_closing

from earmark.events.runs import spans
from earmark.examples import Example
from earmark.labels.annotation import Annotation, Event

_POINT_REACH = 100  # frames on each side of a point label in which its sound is sought
_POINT_FRAMES = 20  # the length of a sound that does not stand out


def by_kind(example: Example, hop: float) -> Iterator[Example]:
    """`example` as examples that are each one clip, a weak list, timed events or background.

    Whatever is unmarked among timed events counts as background. So if the recording holds a class
    at unknown times, it becomes a weak list of all its classes, and its events are cut out.
    """
    frames, annotation = example
    for clip in annotation.present("clip"):
        yield Example(frames, Annotation([clip]))
    if annotation.kind == "weak":
        listed = Annotation.of_labels(annotation.labels, "somewhere")
        yield Example(_without_unsure(example, hop), listed)
    if annotation.kind in ("weak", "clip"):
        yield from _cut_out(example, hop)
    elif annotation.labels or annotation.holds_none:
        yield Example(_without_unsure(example, hop), annotation)


def event_frames(frames: np.ndarray, event: Event, hop: float) -> slice:
    """Where `event` lies in `frames`. A point label stands for the sound that stands out there."""
    start = round(event.onset / hop)
    if event.offset > event.onset or start >= len(frames):
        return slice(start, max(start + 1, round(event.offset / hop)))
    first = max(0, start - _POINT_REACH)
    level, point = frames[first : start + _POINT_REACH].sum(axis=1), start - first
    least = max(1.5 * np.quantile(level, 0.1), level[point : point + _POINT_FRAMES].max() / 30)
    loud = (level > least) | binary_closing(level > least, np.ones(_POINT_FRAMES // 4))
    near = [(a, b) for a, b in spans(loud).tolist() if a < point + _POINT_FRAMES // 2 and b > point]
    start, stop = near[0] if near else (point, point + _POINT_FRAMES)
    return slice(first + start, first + stop)


def _cut_out(example: Example, hop: float) -> Iterator[Example]:
    """Each timed event as a clip."""
    frames, annotation = example
    for event in annotation.events:
        span = event_frames(frames, event, hop)
        if frames[span].any():
            yield Example(frames[span], Annotation.of_labels([event.label], "clip"))


def _without_unsure(example: Example, hop: float) -> np.ndarray:
    """Silence the unsure stretches. Rejected ones go too if a weak label could land on them."""
    frames, annotation = example
    hidden = ("unknown", "absent") if annotation.kind == "weak" else ("unknown",)
    keep = np.ones(len(frames), bool)
    for mark in annotation:
        if mark.presence in hidden and np.isfinite(mark.offset):
            keep[event_frames(frames, Event(mark.onset, mark.offset, ""), hop)] = False
    for event in annotation.events:
        keep[event_frames(frames, event, hop)] = True
    return frames if keep.all() else frames * keep[:, None]
