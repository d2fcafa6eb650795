"""From frames that are on or off to events."""

from typing import NamedTuple

import numpy as np


class Run(NamedTuple):
    """Frames `start` to `stop` (exclusive) of class `row`, and their mean score."""

    start: int
    stop: int
    row: int
    score: float


def spans(on: np.ndarray) -> np.ndarray:
    """The (start, stop) of each stretch in which `on` is true."""
    return np.flatnonzero(np.diff(on, prepend=False, append=False)).reshape(-1, 2)


def find_runs(on: np.ndarray, scores: np.ndarray) -> list[Run]:
    """The stretches that are `on`, in time order. Both it and `scores` are classes × frames."""
    return sorted(
        Run(start, stop, row, float(scores[row, start:stop].mean()))
        for row in np.flatnonzero(on.any(axis=1)).tolist()
        for start, stop in spans(on[row]).tolist()
    )
