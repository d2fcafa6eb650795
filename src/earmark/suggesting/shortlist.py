"""A sample of the candidates, of a fixed size however many there are, with the labels' verdicts."""

import heapq
import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from earmark.applying import Source
from earmark.labels.annotation import Annotation, Detection
from earmark.suggesting.selection import doubt, tempered

SAME_SOUND = 0.3  # the intersection over union from which two events are one sound
_MOST_ANSWERED = 200
_UNSURE = -1
# In this order: a mark holds inside a checked stretch.
_VERDICTS = {"absent": 0, "unknown": _UNSURE, "present": 1}


class Candidate(NamedTuple):
    source: Source
    event: Detection
    verdict: float  # 1 for right, 0 for wrong, NaN for none yet


class Shortlist:
    """Keeps `size` open candidates and some answered ones, drawn with `rng` by their doubt.

    It is a weighted reservoir sample (Efraimidis and Spirakis, 2006) of each class.
    """

    def __init__(self, size: int, rng: np.random.Generator) -> None:
        self._size, self._rng = size, rng
        self._kept: dict[tuple[str, bool], list[tuple[float, Candidate]]] = defaultdict(list)
        self.doubts: dict[str, float] = defaultdict(float)  # the sum over each class's open ones

    def add(self, source: Source, events: list[Detection], annotation: Annotation) -> None:
        """Offer the `events` in a `source`, about which the `annotation` is known."""
        if not events:
            return
        doubts = doubt(tempered(np.array([event.score for event in events])))
        keys = doubts**2 / self._rng.exponential(size=len(events))
        columns = verdicts_on(events, annotation).tolist(), doubts.tolist(), keys.tolist()
        for event, verdict, own, key in zip(events, *columns, strict=True):
            if verdict == _UNSURE:
                continue
            if is_open := math.isnan(verdict):
                self.doubts[event.label] += own
            kept = self._kept[event.label, is_open]
            if len(kept) < self._size:
                heapq.heappush(kept, (key, Candidate(source, event, verdict)))
            elif key > kept[0][0]:
                heapq.heapreplace(kept, (key, Candidate(source, event, verdict)))

    def candidates(self) -> list[Candidate]:
        """The sample, in which the classes take turns."""
        return self._in_turns(False)[:_MOST_ANSWERED] + self._in_turns(True)[: self._size]

    def _in_turns(self, is_open: bool) -> list[Candidate]:
        ranked = [
            (rank, -key, candidate)
            for (_, kind), kept in self._kept.items()
            if kind == is_open
            for rank, (key, candidate) in enumerate(sorted(kept, reverse=True))
        ]
        return [candidate for *_, candidate in sorted(ranked)]


def verdicts_on(events: list[Detection], annotation: Annotation) -> np.ndarray:
    """What the `annotation` says of each of the `events`: 1, 0, −1 for unsure, or NaN for nothing.

    A mark is about an event if either holds the other's middle.
    """
    verdicts = np.full(len(events), np.nan)
    if not (events and annotation):
        return verdicts
    onsets, offsets = np.transpose([event[:2] for event in events])
    middles, labels = (onsets + offsets) / 2, np.array([event.label for event in events])
    order, reach = np.argsort(middles), (offsets - onsets).max() / 2
    ordered, listed = middles[order], annotation.weak_labels
    for presence, verdict in _VERDICTS.items():
        for mark in annotation:
            if mark.presence != presence or (presence, mark.extent) == ("present", "somewhere"):
                continue
            first, last = np.searchsorted(ordered, [mark.onset - reach, mark.offset + reach])
            near, middle = order[first : last + 1], (mark.onset + mark.offset) / 2
            about = (mark.onset <= middles[near]) & (middles[near] <= mark.offset)
            about |= (onsets[near] <= middle) & (middle <= offsets[near])
            if mark.extent == "clip":  # it is one sound, and so of no other class
                verdicts[near[np.isnan(verdicts[near])]] = 0
            if mark.label and presence != "unknown":
                about &= labels[near] == mark.label
            elif math.isinf(mark.offset) and presence == "absent":
                about &= ~np.isin(labels[near], listed)  # those may still lie anywhere in it
            verdicts[near[about]] = verdict
    return verdicts
