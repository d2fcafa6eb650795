"""The metrics of the DCASE 2013 event detection task.

- `frame`: each class in each 10 ms frame. An event covers every frame that it touches.
- `event`: an estimate of the right class whose onset is within 100 ms, matched one to one.
  Another `Rule` may take the place of that one.
- `event-offset`: its offset must also be within 100 ms or half the true event's length.
- `class`, `class-offset`: those two for each class in the reference, then averaged.

Counts are summed over the files. Precision, recall and F are percentages, and 0 where there is
nothing to divide by. AEER is (misses + insertions + the smaller of the two) per reference event;
where there is no reference event, it is the number of insertions.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from earmark.events.matching import COLLAR, ROUND_OFF, RULES, Pair, Rule, Span, matched
from earmark.labels.annotation import Event

METRICS = ("frame", "event", "event-offset", "class", "class-offset")
FRAME = 0.01


class Score(NamedTuple):
    metric: str
    precision: float
    recall: float
    f: float
    aeer: float


def score_events[File: Hashable](
    references: Mapping[File, Iterable[Event]],
    estimates: Mapping[File, Iterable[Event]],
    rule: Rule = RULES["onset"],
) -> list[Score]:
    """The `METRICS` of `estimates` against `references`, when events are matched by `rule`.

    A file that a side lacks has no events.
    """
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
            *([hits, len(true), len(found)] for hits in _hits(true, sorted(found), rule)),
        ]
    pooled = sum(counts.values(), np.zeros((3, 3)))
    present = [count for _, count in sorted(counts.items()) if count[1, 1]] or [pooled]
    rows = [rates(*row) for row in pooled]
    rows += [np.mean([rates(*count[kind]) for count in present], axis=0) for kind in (1, 2)]
    return [Score(metric, *row.tolist()) for metric, row in zip(METRICS, rows, strict=True)]


def rates(hits: float, references: float, estimates: float) -> np.ndarray:
    """Precision, recall, F and AEER, from the numbers of `hits`, `references` and `estimates`."""
    misses, insertions = references - hits, estimates - hits
    errors = misses + insertions + min(misses, insertions)
    above = np.array([100 * hits, 100 * hits, 200 * hits, errors])
    return above / np.maximum([estimates, references, references + estimates, references], 1)


def _frames(spans: list[Span]) -> int:
    """The number of frames that any of the spans touches."""
    count, reached = 0, -(2**63)
    for onset, offset in sorted(spans):
        start = math.floor((onset + ROUND_OFF) / FRAME)
        stop = max(start + 1, math.ceil((offset - ROUND_OFF) / FRAME), reached)
        count, reached = count + stop - max(start, reached), stop
    return count


def _hits(true: list[Span], found: list[Span], rule: Rule) -> list[int]:
    """The sizes of the largest matchings, without offsets and with. `found` is sorted."""

    def ends_alike(pair: Pair) -> bool:
        (onset, offset), (_, end) = true[pair[0]], found[pair[1]]
        return abs(end - offset) <= max(COLLAR, (offset - onset) / 2) + ROUND_OFF

    near = list(rule.pairs(true, found))
    return [_matching(pairs, len(found)) for pairs in (near, list(filter(ends_alike, near)))]


def _matching(pairs: list[Pair], found: int) -> int:
    if all(len(set(side)) == len(pairs) for side in zip(*pairs, strict=True)):
        return len(pairs)  # the usual case, in which no two pairs share an event
    return len(matched(pairs, range(found)))
