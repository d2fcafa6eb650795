"""The metrics of the DCASE 2013 event detection task.

- `frame`: each class in each 10 ms frame. An event covers every frame that it touches.
- `event`: an estimate of the right class whose onset is within 100 ms, matched one to one.
- `event-offset`: its offset must also be within 100 ms or half the true event's length.
- `class`, `class-offset`: those two for each class in the reference, then averaged.

Counts are summed over the files. Precision, recall and F are percentages, and 0 where there is
nothing to divide by. AEER is (misses + insertions + the smaller of the two) per reference event;
where there is no reference event, it is the number of insertions.
"""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from typing import NamedTuple, TypeVar

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching

from earmark.labels.annotation import Event

File = TypeVar("File", bound=Hashable)
Span = tuple[float, float]

METRICS = ("frame", "event", "event-offset", "class", "class-offset")
FRAME = 0.01
COLLAR = 0.1
_ROUND_OFF = 1e-7  # seconds; 1.1 − 1.0 is a little more than 0.1


class Score(NamedTuple):
    metric: str
    precision: float
    recall: float
    f: float
    aeer: float


def score_events(
    references: Mapping[File, Iterable[Event]], estimates: Mapping[File, Iterable[Event]]
) -> list[Score]:
    """The `METRICS` of `estimates` against `references`. A file that a side lacks has no events."""
    groups: dict[tuple[str, File], tuple[list[Span], list[Span]]] = defaultdict(lambda: ([], []))
    for side, files in enumerate([references, estimates]):
        for file, events in files.items():
            for onset, offset, label in events:
                groups[label, file][side].append((onset, offset))

    # Per class: frames, onsets, and onsets with offsets × hits, references and estimates.
    counts: dict[str, np.ndarray] = defaultdict(lambda: np.zeros((3, 3)))
    for (label, _), (true, found) in groups.items():
        true_frames, found_frames = _frames(true), _frames(found)
        counts[label] += [
            [true_frames + found_frames - _frames(true + found), true_frames, found_frames],
            *([hits, len(true), len(found)] for hits in _hits(true, sorted(found))),
        ]
    pooled = sum(counts.values(), np.zeros((3, 3)))
    present = [count for _, count in sorted(counts.items()) if count[1, 1]] or [pooled]
    rows = [_rates(*row) for row in pooled]
    rows += [np.mean([_rates(*count[kind]) for count in present], axis=0) for kind in (1, 2)]
    return [Score(metric, *row.tolist()) for metric, row in zip(METRICS, rows, strict=True)]


def _rates(hits: float, references: float, estimates: float) -> np.ndarray:
    misses, insertions = references - hits, estimates - hits
    errors = misses + insertions + min(misses, insertions)
    above = np.array([100 * hits, 100 * hits, 200 * hits, errors])
    return above / np.maximum([estimates, references, references + estimates, references], 1)


def _frames(spans: list[Span]) -> int:
    """The number of frames that any of the spans touches."""
    count, reached = 0, -(2**63)
    for onset, offset in sorted(spans):
        start = math.floor((onset + _ROUND_OFF) / FRAME)
        stop = max(start + 1, math.ceil((offset - _ROUND_OFF) / FRAME), reached)
        count, reached = count + stop - max(start, reached), stop
    return count


def _hits(true: list[Span], found: list[Span]) -> list[int]:
    """The sizes of the largest matchings, without offsets and with. `found` is sorted."""
    near, whole = [], []
    for row, (onset, offset) in enumerate(true):
        first = bisect_left(found, (onset - COLLAR - _ROUND_OFF,))
        for column in range(first, bisect_left(found, (onset + COLLAR + _ROUND_OFF,))):
            near.append((row, column))
            if abs(found[column][1] - offset) <= max(COLLAR, (offset - onset) / 2) + _ROUND_OFF:
                whole.append((row, column))
    return [_matching(near), _matching(whole)]


def _matching(pairs: list[tuple[int, int]]) -> int:
    if all(len(set(side)) == len(pairs) for side in zip(*pairs, strict=True)):
        return len(pairs)  # none compete, which is usual, and a grid search scores many times
    graph = csr_array((np.ones(len(pairs)), tuple(np.array(pairs, np.int32).T)))
    return int(np.sum(maximum_bipartite_matching(graph) >= 0))
