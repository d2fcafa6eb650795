"""What the marks say about a model's finds."""

import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from earmark.labels.annotation import Annotation, Mark

# Where marks disagree, the later of these wins: an absence yields to the present marks in it.
OPEN, WRONG, UNSURE, RIGHT = range(4)
_SAID = {"absent": WRONG, "unknown": UNSURE, "present": RIGHT}


def answers(
    finds: np.ndarray | Mapping[str, np.ndarray], marks: Iterable[Mark], classes: Sequence[str]
) -> np.ndarray:
    """For each find, `OPEN`, `WRONG`, `UNSURE` or `RIGHT`.

    A mark speaks of a find of its class if either holds the middle of the other.

    Args:
        finds: Those of one recording, with the columns `onset`, `offset` and `row`, for the class.
        marks: Those of the same recording.
        classes: The model's.
    """
    order = np.argsort(finds["onset"])
    onsets, offsets, rows = (finds[name][order] for name in ("onset", "offset", "row"))
    reaches, middles = np.maximum.accumulate(offsets), (onsets + offsets) / 2
    said, known = np.full(len(order), OPEN, np.int8), Annotation(marks)
    numbers = {label: row for row, label in enumerate(classes)}
    listed = [numbers[label] for label in known.weak_labels if label in numbers]
    for mark in known:
        is_weak = mark.presence == "present" and mark.extent == "somewhere"
        if is_weak or (mark.label and mark.label not in numbers):
            continue
        near = slice(reaches.searchsorted(mark.onset), onsets.searchsorted(mark.offset, "right"))
        meant = (mark.onset <= middles[near]) & (middles[near] <= mark.offset)
        if mark.label:
            middle = (mark.onset + mark.offset) / 2
            meant |= (onsets[near] <= middle) & (middle <= offsets[near])
            meant &= rows[near] == numbers[mark.label]
        elif math.isinf(mark.offset):  # a class on the list may still lie anywhere in it
            meant &= ~np.isin(rows[near], listed)
        # A clip is one sound, and so of no other class.
        others = WRONG if mark.extent == "clip" else OPEN
        said[near] = np.maximum(said[near], np.where(meant, _SAID[mark.presence], others))
    return said[np.argsort(order)]
