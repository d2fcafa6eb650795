"""From frames that are on or off to events."""

from collections.abc import Iterable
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


def find_runs(blocks: Iterable[tuple[np.ndarray, np.ndarray]]) -> list[Run]:
    """Join consecutive `blocks` of (on, scores), each classes × frames, into runs in time order."""
    runs: list[Run] = []
    latest: dict[int, int] = {}
    offset = 0
    for on, scores in blocks:
        for row in np.flatnonzero(on.any(axis=1)).tolist():
            for start, stop in spans(on[row]).tolist():
                run = Run(offset + start, offset + stop, row, float(scores[row, start:stop].mean()))
                if row in latest and (head := runs[latest[row]]).stop == run.start:
                    lengths = [head.stop - head.start, stop - start]
                    score = float(np.average([head.score, run.score], weights=lengths))
                    runs[latest[row]] = Run(head.start, run.stop, row, score)
                else:
                    latest[row] = len(runs)
                    runs.append(run)
        offset += on.shape[1]
    return sorted(runs)
