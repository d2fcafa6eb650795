"""What the marks say about a model's finds."""

from collections.abc import Iterable, Sequence

import numpy as np

from earmark.labels.annotation import Mark

# Where marks disagree, the later of these wins: an absence yields to the present marks in it.
OPEN, WRONG, UNSURE, RIGHT = range(4)
_SAID = {"absent": WRONG, "unknown": UNSURE, "present": RIGHT}


def answers(finds: np.ndarray, marks: Iterable[Mark], classes: Sequence[str]) -> np.ndarray:
    """For each find, `OPEN`, `WRONG`, `UNSURE` or `RIGHT`.

    A mark speaks of a find of its class if either holds the middle of the other.

    Args:
        finds: Those of one recording.
        marks: Those of the same recording.
        classes: The model's.
    """
    order = np.argsort(finds["onset"])
    onsets, offsets, rows = (finds[name][order] for name in ("onset", "offset", "row"))
    reaches, middles = np.maximum.accumulate(offsets), (onsets + offsets) / 2
    said = np.full(len(finds), OPEN, np.int8)
    for mark in marks:
        is_weak = mark.presence == "present" and mark.extent == "somewhere"
        if is_weak or (mark.label and mark.label not in classes):
            continue
        near = slice(reaches.searchsorted(mark.onset), onsets.searchsorted(mark.offset, "right"))
        meant = (mark.onset <= middles[near]) & (middles[near] <= mark.offset)
        if mark.label:
            middle = (mark.onset + mark.offset) / 2
            meant |= (onsets[near] <= middle) & (middle <= offsets[near])
            meant &= rows[near] == classes.index(mark.label)
        said[near] = np.maximum(said[near], meant * _SAID[mark.presence])
    return said[np.argsort(order)]
