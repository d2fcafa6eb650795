"""Arrays of spans and events: which overlap, and drawing the classes evenly."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence

import numpy as np


def as_events(rows: Iterable[Sequence[int]]) -> np.ndarray:
    """An array of (start, stop, class) `rows`, which keeps its shape when there are none."""
    return np.array(list(rows), np.int64).reshape(-1, 3)


def overlaps(some: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Every overlapping pair of `some` and `others`: both indices, and intersection over union."""
    order = np.argsort(others[:, 0], kind="stable")
    first = np.searchsorted(np.maximum.accumulate(others[order, 1]), some[:, 0], "right")
    counts = np.maximum(np.searchsorted(others[order, 0], some[:, 1]) - first, 0)
    own = np.repeat(np.arange(len(some)), counts)
    other = order[np.arange(len(own)) + np.repeat(first - counts.cumsum() + counts, counts)]
    starts, stops = np.stack([some[own, :2], others[other, :2]], axis=2).transpose(1, 0, 2)
    shares = (stops.min(axis=1) - starts.max(axis=1)) / (stops.max(axis=1) - starts.min(axis=1))
    return own[shares > 0], other[shares > 0], shares[shares > 0]


def matched(some: np.ndarray, others: np.ndarray, least: float) -> np.ndarray:
    """Which of `some` events overlap one of `others` of their class, by `least` or more."""
    own, other, shares = overlaps(some, others)
    alike = (shares >= least) & (some[own, 2] == others[other, 2])
    return np.bincount(own[alike], minlength=len(some)) > 0


def snapped(events: np.ndarray, others: np.ndarray, least: float) -> np.ndarray:
    """The `events`, but those of the `others` that match one by `least` replace all they touch."""
    agreed = others[matched(others, events, least)]
    return np.vstack([events[~matched(events, agreed, 0)], agreed])


def class_chances(
    spans: np.ndarray, events: np.ndarray, chances: np.ndarray, classes: int, least: float
) -> np.ndarray:
    """Spans × classes: the highest of the `chances` of the `events` that overlap by `least`."""
    own, other, shares = overlaps(spans, events)
    own, other = own[shares >= least], other[shares >= least]
    result = np.zeros((len(spans), classes), np.float32)
    np.maximum.at(result, (own, events[other, 2]), chances[other])
    return result


def in_turns(labels: Sequence[Sequence[Hashable]], rng: np.random.Generator) -> list[int]:
    """A random order of items with these `labels`, any first part of which holds them evenly."""
    seen: Counter[Hashable] = Counter()
    turns = {}
    for index in rng.permutation(len(labels)).tolist():
        own = set(labels[index]) or {-1}
        turns[index] = min(seen[label] for label in own)
        seen.update(own)
    return sorted(turns, key=turns.__getitem__)


def evenly(events: np.ndarray, most: int, rng: np.random.Generator) -> np.ndarray:
    """At `most` so many of the `events`, in a random order in which the classes take turns."""
    return events[in_turns(events[:, 2:].tolist(), rng)[:most]]
