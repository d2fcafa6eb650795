"""A sample of the candidates, of a fixed size however many there are, with the labels' verdicts."""

import heapq
import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from earmark.applying import Source
from earmark.labels.annotation import Annotation, Detection
from earmark.suggesting.answers import OPEN, RIGHT, UNSURE, WRONG, answers
from earmark.suggesting.selection import doubt, tempered

SAME_SOUND = 0.3  # the intersection over union from which two events are one sound
_MOST_ANSWERED = 200
_VERDICTS = {OPEN: math.nan, WRONG: 0.0, RIGHT: 1.0}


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
        columns = _answers_to(events, annotation).tolist(), doubts.tolist(), keys.tolist()
        for event, answer, own, key in zip(events, *columns, strict=True):
            if answer == UNSURE:
                continue
            if is_open := answer == OPEN:
                self.doubts[event.label] += own
            kept = self._kept[event.label, is_open]
            if len(kept) < self._size:
                heapq.heappush(kept, (key, Candidate(source, event, _VERDICTS[answer])))
            elif key > kept[0][0]:
                heapq.heapreplace(kept, (key, Candidate(source, event, _VERDICTS[answer])))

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


def _answers_to(events: list[Detection], annotation: Annotation) -> np.ndarray:
    """A sound of which someone was unsure is not asked again under another class either."""
    onsets, offsets, labels, *_ = zip(*events, strict=True)
    classes, rows = np.unique(labels, return_inverse=True)
    unsure = (mark._replace(label=None) for mark in annotation if mark.presence == "unknown")
    finds = {"onset": np.array(onsets), "offset": np.array(offsets), "row": rows}
    return answers(finds, annotation | unsure, classes.tolist())
