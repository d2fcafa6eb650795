"""Precision against recall for each class, as the threshold falls.

These are the counts of the `event` metric, summed over the recordings, for the found events that
score at least each threshold. Precision, recall and F are percentages.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from earmark.events.matching import Rule, Span, matched
from earmark.labels.annotation import Event


class Scored(NamedTuple):
    """An event, with its score if its table gives one."""

    onset: float
    offset: float
    label: str
    score: float | None = None


class Curve(NamedTuple):
    """One class. Each array has a value for each distinct score, from the highest down."""

    true: int
    scores: np.ndarray  # a single NaN if any event lacks a score
    found: np.ndarray
    hits: np.ndarray
    default: float  # the threshold to keep where no found event is worth dropping

    @property
    def precision(self) -> np.ndarray:
        return 100 * self.hits / self.found

    @property
    def recall(self) -> np.ndarray:
        return 100 * self.hits / max(1, self.true)

    @property
    def f(self) -> np.ndarray:
        return 200 * self.hits / (self.found + self.true)

    @property
    def best(self) -> int | None:
        """The place of the highest F, unless there is no hit or the scores are missing."""
        return int(self.f.argmax()) if self.hits.any() and not np.isnan(self.scores[0]) else None

    def threshold(self, place: int) -> float:
        """A threshold that gives the counts at `place`: midway to the next score, for a margin."""
        if place + 1 == len(self.scores):
            return min(float(self.scores[place]), self.default)
        return float(self.scores[place : place + 2].mean())


def class_curves[File: Hashable](
    references: Mapping[File, Iterable[Event]],
    estimates: Mapping[File, Iterable[Scored]],
    rule: Rule,
    default: float,
) -> dict[str, Curve]:
    """A curve for each class of either side, in the order of their names.

    Args:
        references: The true events, by recording.
        estimates: The found events, by recording.
        rule: When a found event counts as a true one.
        default: The threshold that applies unless a better one is found.
    """
    groups: dict[tuple[str, File], tuple[list[Span], list[tuple[float, float, float]]]]
    groups = defaultdict(lambda: ([], []))
    for file, events in references.items():
        for onset, offset, label in events:
            groups[label, file][0].append((onset, offset))
    for file, finds in estimates.items():
        for onset, offset, label, score in finds:
            groups[label, file][1].append((onset, offset, np.nan if score is None else score))

    counts: dict[str, int] = defaultdict(int)
    verdicts: dict[str, list[tuple[float, bool]]] = defaultdict(list)
    for (label, _), (true, found) in groups.items():
        found.sort()
        scores = [score for *_, score in found]
        pairs = list(rule.pairs(true, [one[:2] for one in found]))
        right = set(matched(pairs, sorted(range(len(found)), key=scores.__getitem__, reverse=True)))
        counts[label] += len(true)
        verdicts[label] += [(score, place in right) for place, score in enumerate(scores)]
    return {label: _curve(counts[label], verdicts[label], default) for label in sorted(counts)}


def _curve(true: int, verdicts: list[tuple[float, bool]], default: float) -> Curve:
    scores, right = np.array(verdicts, float).reshape(-1, 2).T
    if np.isnan(scores).any():
        scores[:] = np.nan
    distinct, places, sizes = np.unique(-scores, return_inverse=True, return_counts=True)
    hits = np.bincount(places, right).cumsum().astype(int)
    return Curve(true, -distinct, sizes.cumsum(), hits, default)
