"""Two folds of the training audio. Each network learns from one, and judges the other.

A recording stays in one fold, so that it is judged as a new recording would be. Only one that holds
most of a class's events is dealt out in pieces.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from earmark.detector.settings import Settings
from earmark.detector.training_set import TrainingSet

FOLDS = 2
_MOST_OF_A_CLASS = 2 / 3


class Folds(NamedTuple):
    """The takes in pieces that are short enough to work on at once."""

    edges: np.ndarray  # each piece's start, and the end of the last
    groups: np.ndarray  # of each piece; the pieces of a group are held out together
    folds: np.ndarray  # of each piece

    def piece_of(self, frames: np.ndarray) -> np.ndarray:
        """The number of the piece that holds each of the `frames`."""
        return np.searchsorted(self.edges, frames, "right") - 1

    def fold_of(self, spans: np.ndarray) -> np.ndarray:
        """The fold in which each of the `spans` starts."""
        return self.folds[self.piece_of(spans[:, 0])]

    def group_of(self, spans: np.ndarray) -> np.ndarray:
        """The group in which each of the `spans` starts."""
        return self.groups[self.piece_of(spans[:, 0])]


def make_folds(data: TrainingSet, events: np.ndarray, settings: Settings) -> Folds:
    """Folds that share each class's `events`, and the rest of the `data`, as evenly as can be."""
    classes, events = len(data.classes), events[np.argsort(events[:, 0], kind="stable")]
    totals = np.maximum(np.bincount(events[:, 2], minlength=classes), 1)
    by_take = np.split(events, np.searchsorted(events[:, 0], data.starts[1:-1]))
    # Cutting costs a frame's loudness, and far more inside an event.
    costs = data.memory.levels.max(axis=1).astype(np.int16)
    for start, stop, _ in events.tolist():
        costs[start:stop] = 1000
    starts, opens_group = [], []
    for (first, last), own, kind in zip(pairwise(data.starts), by_take, data.kinds, strict=True):
        counts = np.bincount(own[:, 2], minlength=classes)
        shares = counts / totals * (counts > 1)
        is_dealt = kind != "clip" and shares.max() > _MOST_OF_A_CLASS
        bounds = [first, last]
        if is_dealt:
            crowded = own[own[:, 2] == shares.argmax()]
            before, after = crowded[len(crowded) // 2 - 1 :][:2, 0]
            bounds = sorted({first, _cheapest(costs, before + 1, after + 1), last})
        longest = 2 * settings.shortest_piece if is_dealt else settings.longest_piece
        cuts = [cut for span in pairwise(bounds) for cut in _cuts(costs, *span, longest)]
        starts += cuts
        opens_group += [True] + [bool(is_dealt)] * (len(cuts) - 1)
    edges, groups = np.array([*starts, data.starts[-1]]), np.cumsum(opens_group) - 1

    # Each group's share of each class's events, and of the frames.
    loads = np.zeros((groups[-1] + 1, classes + 1))
    pieces = np.searchsorted(edges, events[:, 0], "right") - 1
    np.add.at(loads, (groups[pieces], events[:, 2]), 1 / totals[events[:, 2]])
    np.add.at(loads[:, -1], groups, np.diff(edges) / edges[-1])
    excess, folds = np.zeros(classes + 1), np.zeros(len(loads), int)
    for group in np.argsort(-np.square(loads).sum(axis=1), kind="stable"):
        folds[group] = excess @ loads[group] > 0
        excess += -loads[group] if folds[group] else loads[group]
    return Folds(edges, groups, folds[groups])


def _cuts(costs: np.ndarray, first: int, last: int, longest: int) -> list[int]:
    """The starts of pieces of about equal length, moved to where it is quiet."""
    count = -(-(last - first) // longest)
    even, reach = first + np.arange(count) * (last - first) // count, (last - first) // count // 4
    return [first, *(_cheapest(costs, at - reach, at + reach) for at in even[1:])]


def _cheapest(costs: np.ndarray, start: int, stop: int) -> int:
    return int(start + costs[start:stop].argmin()) if start < stop else int(start - 1)
